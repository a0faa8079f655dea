"""An HTTP server on loopback, and what the stand-ins share of tokens, keys and pages."""

import base64
import contextlib
import json
import secrets
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from clouds.fleet import Unanswered

TOKEN_LIFE = 6  # So that every case sees renewals.
TOKEN_GRACE = 10  # For a call that a busy machine holds up.


@dataclass
class Call:
    method: str
    target: str  # The path and the query, as they were sent.
    headers: dict[str, str]  # In lower case.
    body: bytes

    @property
    def path(self) -> list[str]:
        return [unquote(segment) for segment in urlsplit(self.target).path.split("/")[1:]]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode()))

    @property
    def json(self) -> Any:
        return json.loads(self.body or "{}")

    @property
    def bearer(self) -> str:
        return self.headers.get("authorization", "").removeprefix("Bearer ")


@dataclass
class Reply(Exception):
    """A refusal is raised."""

    body: Any = None  # Text is sent as it is, and all else as JSON.
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


def serve(answer: Callable[[Call], Reply], tls: ssl.SSLContext | None = None) -> str:
    """Returns the server's origin. It lasts as long as the case's process."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with contextlib.suppress(OSError):  # The caller was killed.
                super().handle()

        def exchange(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            try:
                reply = answer(
                    Call(self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
                )
            except Unanswered as silence:
                self.close_connection = True
                self.rfile.read(silence.hang)  # Until the caller gives up.
                return
            is_text = isinstance(reply.body, str)
            body = (reply.body if is_text else "" if reply.body is None else json.dumps(reply.body)).encode()
            self.send_response(reply.status)
            kind = "text/plain" if is_text else "application/json"
            for name, value in {"Content-Type": kind, "Content-Length": str(len(body)), **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = exchange

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    server = Server(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"


class Tokens[T]:
    """Each stands for a value, and expires."""

    def __init__(self) -> None:
        self.issued: dict[str, tuple[float, T]] = {}

    def issue(self, value: T, token: str | None = None) -> str:
        token = token or f"token{secrets.token_hex(12)}"
        self.issued[token] = (time.time() + TOKEN_LIFE, value)
        return token

    def get(self, token: str) -> T | None:
        expiry, value = self.issued.get(token, (0, None))
        return value if time.time() < expiry + TOKEN_GRACE else None


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def new_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


def key_pem(key: rsa.RSAPrivateKey, password: str | None = None, traditional: bool = False) -> str:
    form = serialization.PrivateFormat.TraditionalOpenSSL if traditional else serialization.PrivateFormat.PKCS8
    lock = serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, form, lock).decode()


def self_signed(key: rsa.RSAPrivateKey, subject: str) -> x509.Certificate:
    name, now = x509.Name.from_rfc4514_string(subject), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    return builder.sign(key, hashes.SHA256())


def certificate_pem(certificate: x509.Certificate) -> str:
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


def is_signed(key: rsa.RSAPublicKey, signature: bytes, message: str) -> bool:
    try:
        key.verify(signature, message.encode(), padding.PKCS1v15(), hashes.SHA256())
    except InvalidSignature:
        return False
    return True


def open_jwt(token: str, key: rsa.RSAPublicKey) -> Any:
    """Its header and claims together, or nothing if it is forged or has expired."""
    header, claims, signature = (base64.urlsafe_b64decode(f"{part}==") for part in token.split("."))
    fields = json.loads(header) | json.loads(claims)
    return fields if is_signed(key, signature, token.rpartition(".")[0]) and fields["exp"] > time.time() else {}
