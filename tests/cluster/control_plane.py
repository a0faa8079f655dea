"""A real Kubernetes control plane on loopback, and a small client for it."""

import http.client
import json
import socket
import ssl
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

Json = dict[str, Any]

TOKEN = "rig-admin"
LIMITED_USER = "rig-autoscaler"  # Also its token. It may do only what a case grants it.
CONTROLLERS = "deployment,replicaset,daemonset,statefulset,job,disruption,garbagecollector,persistentvolume-binder"
RESOURCES = {  # kind: (API prefix, plural, namespaced)
    "Namespace": ("/api/v1", "namespaces", False),
    "Node": ("/api/v1", "nodes", False),
    "Pod": ("/api/v1", "pods", True),
    "ConfigMap": ("/api/v1", "configmaps", True),
    "Secret": ("/api/v1", "secrets", True),
    "ServiceAccount": ("/api/v1", "serviceaccounts", True),
    "PersistentVolume": ("/api/v1", "persistentvolumes", False),
    "PersistentVolumeClaim": ("/api/v1", "persistentvolumeclaims", True),
    "Deployment": ("/apis/apps/v1", "deployments", True),
    "ReplicaSet": ("/apis/apps/v1", "replicasets", True),
    "DaemonSet": ("/apis/apps/v1", "daemonsets", True),
    "StatefulSet": ("/apis/apps/v1", "statefulsets", True),
    "PodDisruptionBudget": ("/apis/policy/v1", "poddisruptionbudgets", True),
    "PriorityClass": ("/apis/scheduling.k8s.io/v1", "priorityclasses", False),
    "RuntimeClass": ("/apis/node.k8s.io/v1", "runtimeclasses", False),
    "ClusterRole": ("/apis/rbac.authorization.k8s.io/v1", "clusterroles", False),
    "ClusterRoleBinding": ("/apis/rbac.authorization.k8s.io/v1", "clusterrolebindings", False),
    "Role": ("/apis/rbac.authorization.k8s.io/v1", "roles", True),
    "RoleBinding": ("/apis/rbac.authorization.k8s.io/v1", "rolebindings", True),
    "StorageClass": ("/apis/storage.k8s.io/v1", "storageclasses", False),
    "CSINode": ("/apis/storage.k8s.io/v1", "csinodes", False),
    "CSIDriver": ("/apis/storage.k8s.io/v1", "csidrivers", False),
    "CSIStorageCapacity": ("/apis/storage.k8s.io/v1", "csistoragecapacities", True),
    "VolumeAttachment": ("/apis/storage.k8s.io/v1", "volumeattachments", False),
}
JSON = "application/json"


class Failure(Exception):
    """An expectation that did not hold."""


class ApiError(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"HTTP {status}: {body[:400].decode(errors='replace')}")
        self.status = status


class NotFound(ApiError):
    pass


class Conflict(ApiError):
    pass


class Unavailable(ApiError):
    pass


API_ERRORS = {404: NotFound, 409: Conflict, 429: Unavailable, 500: Unavailable, 503: Unavailable}
AWAY = (OSError, http.client.HTTPException, Unavailable)  # What a call raises while the API server is down or starting.

_reservations: list[socket.socket] = []


def free_port() -> int:
    """A port that stays bound without listening: a server can still take it, and no other case is given it."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    _reservations.append(reservation)
    return int(reservation.getsockname()[1])


def wait_for(holds: Callable[[], object], seconds: float, describe: Callable[[], str]) -> float:
    """Polls until `holds`; returns how long that took."""
    start = time.monotonic()
    while not holds():
        if time.monotonic() - start > seconds:
            raise Failure(f"after {seconds:g} s: {describe()}")
        time.sleep(0.05)
    return time.monotonic() - start


def path_of(obj: Json) -> str:
    prefix, plural, namespaced = RESOURCES[obj["kind"]]
    scope = f"/namespaces/{obj['metadata'].get('namespace', 'default')}" if namespaced else ""
    return f"{prefix}{scope}/{plural}"


class ControlPlane:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.kubeconfig = folder / "kubeconfig"
        self.limited_kubeconfig = folder / "limited-kubeconfig"
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self.stopped = False
        self._local = threading.local()

    def start_api(self, *flags: str) -> None:
        key, tokens, certs = self.folder / "sa.key", self.folder / "tokens.csv", self.folder / "certs"
        key.write_bytes(
            rsa.generate_private_key(65537, 2048).private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
            )
        )
        tokens.write_text(f"{TOKEN},admin,admin,system:masters\n{LIMITED_USER},{LIMITED_USER},{LIMITED_USER}\n")
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.spawn(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
            "--quota-backend-bytes=8000000000",
        )
        self._api_command = (
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--cert-dir={certs}",
            f"--secure-port={self.port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=rig",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--disable-admission-plugins=TaintNodesByCondition",
            *flags,
        )
        self.resume_api()
        for file, token in ((self.kubeconfig, TOKEN), (self.limited_kubeconfig, LIMITED_USER)):
            file.write_text(
                json.dumps(
                    {
                        "apiVersion": "v1",
                        "kind": "Config",
                        "current-context": "rig",
                        "clusters": [
                            {
                                "name": "rig",
                                "cluster": {
                                    "server": f"https://127.0.0.1:{self.port}",
                                    "certificate-authority": str(certs / "apiserver.crt"),
                                },
                            }
                        ],
                        "users": [{"name": "rig", "user": {"token": token}}],
                        "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": "rig"}}],
                    }
                )
            )
        for namespace in ("default", "kube-system"):
            self.apply({"kind": "ServiceAccount", "metadata": {"name": "default", "namespace": namespace}})

    def kill_api(self) -> None:
        self.kill("kube-apiserver")

    def resume_api(self) -> None:
        self.spawn(*self._api_command)
        wait_for(self._ready, 90, lambda: "kube-apiserver is not ready")

    def restart(self) -> None:
        """All but etcd, as when their machine reboots."""
        for program in ("kube-apiserver", "kube-scheduler", "kube-controller-manager"):
            self.kill(program)
        self.resume_api()
        self.start_controllers()

    def start_controllers(self) -> None:
        common = (
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        )
        self.spawn("kube-scheduler", *common)
        self.spawn("kube-controller-manager", *common, f"--controllers={CONTROLLERS}")

    def spawn(self, *command: str) -> None:
        with open(self.folder / f"{command[0]}.log", "ab") as log:
            self._processes[command[0]] = subprocess.Popen(command, stdout=log, stderr=log)

    def kill(self, program: str) -> None:
        process = self._processes.pop(program)
        process.kill()
        process.wait()

    def stop(self) -> None:
        self.stopped = True
        for program in reversed(list(self._processes)):
            self.kill(program)

    def call(
        self, method: str, path: str, body: Json | None = None, content_type: str = JSON, accept: str = JSON
    ) -> Any:
        if not hasattr(self._local, "connection"):
            self._local.connection = self._connect()
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": content_type, "Accept": accept}
        payload = None if body is None else json.dumps(body)
        for last_try in (False, True):  # The server closes a connection that has been idle.
            try:
                self._local.connection.request(method, path, payload, headers)
                response = self._local.connection.getresponse()
                data = response.read()
                break
            except OSError, http.client.HTTPException:
                self._local.connection.close()
                if last_try:
                    raise
        if response.status >= 300:
            raise API_ERRORS.get(response.status, ApiError)(response.status, data)
        return json.loads(data) if data.startswith(b"{") else data

    def create(self, obj: Json) -> Json:
        return dict(self.call("POST", path_of(obj), obj))

    def apply(self, *objects: Json) -> None:
        for obj in objects:
            version = RESOURCES[obj["kind"]][0].split("/", 2)[2]
            self.call(
                "PATCH",
                f"{path_of(obj)}/{obj['metadata']['name']}?fieldManager=rig&force=true",
                {"apiVersion": version, **obj},
                "application/apply-patch+yaml",
            )

    def patch(self, path: str, body: Json) -> Json:
        return dict(self.call("PATCH", path, body, "application/merge-patch+json"))

    def watch(self, path: str, version: str = "0", seconds: int = 3600) -> Iterator[Json]:
        connection = self._connect()
        query = f"watch=1&resourceVersion={version}&timeoutSeconds={seconds}"
        connection.request("GET", f"{path}?{query}", headers={"Authorization": f"Bearer {TOKEN}"})
        for line in connection.getresponse():
            yield json.loads(line)

    def kubectl(self, *args: str) -> str:
        command = ["kubectl", f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'cache'}", *args]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def _connect(self) -> http.client.HTTPSConnection:
        trust = ssl.create_default_context(cafile=self.folder / "certs/apiserver.crt")
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=trust)

    def _ready(self) -> bool:
        try:
            return bool(self.call("GET", "/readyz") and self.call("GET", "/api/v1/namespaces/default"))
        except OSError, ApiError:
            return False
