"""Secrets that are planted around tidelog must be in nothing that it writes or answers."""

import contextlib
import ctypes
import ctypes.util
import json
import socket
import sqlite3
import subprocess
from pathlib import Path

from cloud import CREATING, Group, Message, put
from cluster import Autoscaler, Cluster, check
from control_plane import TOKEN, Json, free_port
from expectations import expect_events, expect_line
from manifests import daemon_set, deployment

SECRET = "hunter2"  # Each planted secret is this, followed by its place.
# Harmless markers, planted beside the secrets. A search that cannot find them proves nothing.
LABEL, FLAG, ERROR, GROUP = "marker-label", "marker-flag", "marker-error", "marker-group"
MUST_HOLD = {
    "stderr": [ERROR, GROUP],
    "batches": [LABEL, FLAG, ERROR],
    "files": [ERROR, GROUP],
    "metrics": [GROUP],
    "status": [ERROR, GROUP],
    "events": [ERROR],
    "api": [LABEL, FLAG, ERROR],
    "commands": [ERROR, GROUP],
    "export": [LABEL, FLAG, ERROR],
    "exported batches": [LABEL, FLAG, ERROR],
}
PROVIDER_ERROR = (
    f"{ERROR}: POST https://app:{SECRET}-login@127.0.0.1/v1?X-Amz-Signature={SECRET}-query failed with "
    f'{{"client_secret": "{SECRET}-json"}} password={SECRET}-pair, Authorization: Bearer {SECRET}-header'
)
SUBJECTS = ("deploy/works", "deploy/refuses", "deploy/runs-out", "node/works-1")
JOBS = ("verify", "replay diff", "replay what-if", "replay tune")


def secrets_in_pods_flags_and_provider_errors_are_nowhere(c: Cluster) -> None:
    _plant(c)
    server = f"https://app:{SECRET}-url@127.0.0.1:{c.plane.port}"
    flags = (f"--status-taint={FLAG}", f"--user-agent=tidelog/{SECRET}-flag", f"--kubernetes={server}")
    idle = (f"--grpc-expander-cert={SECRET}-idle-flag", f"{SECRET}-stray")
    autoscaler = c.start("--v=10", "--emit-per-nodegroup-metrics", *flags, *idle)
    c.expect(works=2, within=60)

    def unreported() -> list[str]:
        outputs = _cluster_outputs(c)
        lacking = [name for name, text in outputs.items() if ERROR.encode() not in text]
        return lacking + [place for place in ("refuses", "runs-out", GROUP) if not autoscaler.lines(f"{place} {ERROR}")]

    c.until(lambda: not unreported(), 60, lambda: f"no error is told of for {unreported()}")
    outputs = _cluster_outputs(c) | _answers(c, autoscaler) | {"files": _files(autoscaler.folder)}
    autoscaler.process.terminate()
    check(autoscaler.expect_exit() == 0, "it did not stop cleanly")
    outputs["stderr"] = "\n".join(autoscaler.lines()).encode()
    outputs["files"] += _files(autoscaler.folder)
    outputs["batches"] = _batches(autoscaler.folder / "tidelog.db")

    for name, markers in MUST_HOLD.items():
        for marker in markers:
            check(marker.encode() in outputs[name], f"the search is blind: {marker} is not in the {name}")
    for name, text in outputs.items():
        _check_clean(name, text)


def secret_in_a_store_url_is_never_repeated(c: Cluster) -> None:
    c.boot(Group("pool"), controllers=False)
    c.logs_expected = False
    with socket.create_server(("127.0.0.1", free_port())) as database:
        port = database.getsockname()[1]
        url = f"postgres://app:{SECRET}-store@127.0.0.1:{port}/log"
        for number, flags in enumerate(([f"--store={url}"], ["--store", url])):
            autoscaler = c.start("--v=10", *flags, replica=f"waiting-{number}")
            expect_line(c, autoscaler, f"postgres://127.0.0.1:{port}/log cannot be reached")
            expect_events(c, "GrowOnly")
            for name, text in (_cluster_outputs(c) | {"files": _files(autoscaler.folder)}).items():
                _check_clean(name, text)
            autoscaler.kill()
        mistakes = ([f"--store {url}"], [f"--store=host=127.0.0.1 port={port} password={SECRET}-store"])
        for number, flags in enumerate(mistakes):
            autoscaler = c.start("--v=10", *flags, replica=f"replica-{number}")
            check(autoscaler.expect_exit() == 1, f"{flags} was not refused")
            check("--store" in autoscaler.lines()[-1], f"the refusal does not name the flag: {autoscaler.lines()}")
            check([file.name for file in autoscaler.folder.iterdir()] == ["autoscaler.log"], f"{flags} left a file")
            _check_clean("refusal", _files(autoscaler.folder))


def _check_clean(name: str, text: bytes) -> None:
    for secret in (SECRET, TOKEN):
        at = text.find(secret.encode())
        check(at < 0, f"a secret is in the {name}: {text[max(0, at - 100) : at + 40]!r}")


def _plant(c: Cluster) -> None:
    """One group works, one refuses to grow, one's instances fail, and one cannot be read."""
    pools = ("works", "refuses", "runs-out")
    groups = [Group(name, size=int(name == "works"), labels={"pool": name}) for name in pools]
    groups[2].fault = "silent"
    c.boot(*groups, Group(GROUP))
    _make_provider_fail(c)
    c.plane.patch("/api/v1/nodes/works-1", {"metadata": {"annotations": {"example.com/key": f"{SECRET}-node"}}})
    c.apply(_with_secrets(daemon_set("agent", "100m")))
    c.apply(*(_with_secrets(deployment(name, 2, "3", nodeSelector={"pool": name})) for name in pools))


def _with_secrets(workload: Json) -> Json:
    pod = workload["spec"]["template"]
    workload["metadata"]["annotations"] = {"example.com/key": f"{SECRET}-workload"}
    pod["metadata"]["annotations"] = {"example.com/key": f"{SECRET}-annotation"}
    pod["metadata"]["labels"]["planted"] = LABEL
    secrets = {
        "image": f"example.com/{SECRET}-image",
        "command": [f"{SECRET}-command"],
        "args": [f"{SECRET}-argument"],
        "env": [{"name": "KEY", "value": f"{SECRET}-env"}],
    }
    pod["spec"]["containers"][0] |= secrets
    pod["spec"]["initContainers"] = [{"name": "init", **secrets}]
    return workload


def _make_provider_fail(c: Cluster) -> None:
    methods = c.cloud._methods
    increase, instances = methods["NodeGroupIncreaseSize"], methods["NodeGroupNodes"]

    def refusing_increase(request: Message) -> bytes:
        if request[2][0] == b"refuses":
            raise ValueError(f"refuses {PROVIDER_ERROR}")
        return increase(request)

    def failing_instances(request: Message) -> bytes:
        group = request[1][0].decode()
        if group == GROUP:
            raise ConnectionError(f"{group} {PROVIDER_ERROR}")
        if group != "runs-out":
            return instances(request)
        status = put(1, CREATING) + put(2, put(1, f"token={SECRET}-code") + put(2, f"{group} {PROVIDER_ERROR}"))
        names = c.cloud.groups[group].instances
        return b"".join(put(1, put(1, f"rig://{group}/{name}") + put(2, status)) for name in names)

    c.cloud.hang_up()
    methods |= {"NodeGroupIncreaseSize": refusing_increase, "NodeGroupNodes": failing_instances}
    c.cloud.serve()


def _cluster_outputs(c: Cluster) -> dict[str, bytes]:
    paths = {"status": "/api/v1/namespaces/kube-system/configmaps", "events": "/api/v1/events"}
    return {name: json.dumps(c.plane.call("GET", path)).encode() for name, path in paths.items()}


def _answers(c: Cluster, autoscaler: Autoscaler) -> dict[str, bytes]:
    """Every question in the API's own catalog, every job, and every form of export."""

    def command(words: str) -> bytes:
        server = f"--server=http://127.0.0.1:{autoscaler.api_port}"
        result = subprocess.run([c.command[0], *words.split(), server], cwd=c.folder, capture_output=True)
        check(result.returncode == 0, f"tidelog {words}: {result.stderr!r}")
        return result.stdout + result.stderr

    decisions = [row["id"] for row in autoscaler.api("/v1/decisions")["items"]]
    special = {
        "/v1/explain": [f"/v1/explain?subject={subject}" for subject in SUBJECTS],
        "/v1/decisions/{id}": [f"/v1/decisions/{decision}" for decision in decisions],
        "/v1/decisions/{id}/why": [f"/v1/decisions/{decision}/why" for decision in decisions],
        "/v1/find": ["/v1/find?text=e"],
        "/v1/events": ["/v1/events?limit=1000&level=trace"],
        "/v1/stream": [],  # It never ends, and holds what /v1/events does.
    }
    catalog = [path for path, methods in autoscaler.api("/openapi.json")["paths"].items() if "get" in methods]
    paths = [asked for path in catalog if "/jobs/" not in path for asked in special.get(path, [path])]
    questions = ["status", "state", "decisions", "history", "audit incident", *(f"explain {it}" for it in SUBJECTS)]
    command("export --to=excerpt.db")
    return {
        "commands": b"".join(map(command, [*questions, *JOBS, *(f"{job} -o json" for job in JOBS)])),
        "api": "".join(autoscaler.get(path, autoscaler.api_port) for path in paths).encode(),
        "metrics": (autoscaler.get("/metrics") + autoscaler.get("/health-check")).encode(),
        "export": command("export") + command("export -o csv") + (c.folder / "excerpt.db").read_bytes(),
        "exported batches": _batches(c.folder / "excerpt.db"),
    }


def _files(folder: Path) -> bytes:
    return b"".join(file.read_bytes() for file in folder.iterdir())


def _batches(log: Path) -> bytes:
    """What the log holds in compressed form, unpacked by the system's zstd."""
    zstd = ctypes.CDLL(ctypes.util.find_library("zstd") or "libzstd.so.1")
    zstd.ZSTD_getFrameContentSize.restype = zstd.ZSTD_decompress.restype = ctypes.c_size_t

    def unpack(payload: bytes) -> bytes:
        size = zstd.ZSTD_getFrameContentSize(payload, ctypes.c_size_t(len(payload)))
        plain = ctypes.create_string_buffer(size)
        written = zstd.ZSTD_decompress(plain, ctypes.c_size_t(size), payload, ctypes.c_size_t(len(payload)))
        check(written == size, "a batch cannot be unpacked")
        return plain.raw

    with contextlib.closing(sqlite3.connect(log)) as database:
        rows = database.execute("SELECT payload FROM batches WHERE payload IS NOT NULL").fetchall()
    return b"".join(unpack(payload) for (payload,) in rows)
