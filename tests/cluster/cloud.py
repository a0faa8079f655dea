"""A stand-in cloud: node groups behind the externalgrpc protocol, whose instances become Node objects."""

import contextlib
import functools
import struct
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import grpc

from control_plane import AWAY, Conflict, ControlPlane, Json, NotFound, free_port

SERVICE = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"
GPU, GPU_LABEL, ZONE = "nvidia.com/gpu", "rig/accelerator", "topology.kubernetes.io/zone"
RUNNING, CREATING, OUT_OF_RESOURCES = 1, 2, 1
MILLIS = {
    "m": 1,
    "": 10**3,
    "k": 10**6,
    "M": 10**9,
    "G": 10**12,
    "T": 10**15,
    "Ki": 1000 << 10,
    "Mi": 1000 << 20,
    "Gi": 1000 << 30,
    "Ti": 1000 << 40,
}

# The request fields that only one version of the protocol has, by call. A server of the other does not see them.
OWN_FIELDS = {
    "1.31": {"PricingNodePrice": (2, 3), "PricingPodPrice": (1, 2, 3)},
    "1.36": {"PricingNodePrice": (4, 5), "PricingPodPrice": (4, 5, 6)},
}
TEMPLATE_FIELD = {"1.31": 1, "1.36": 2}

Message = dict[int, list[Any]]


def _varint(n: int) -> bytes:
    return bytes([n]) if n < 0x80 else bytes([n & 0x7F | 0x80]) + _varint(n >> 7)


def put(number: int, value: int | float | str | bytes) -> bytes:
    """One protobuf field."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 1) + struct.pack("<d", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def parse(data: bytes) -> Message:
    fields: Message = {}
    at = 0

    def varint() -> int:
        nonlocal at
        n = shift = 0
        while True:
            byte, at = data[at], at + 1
            n, shift = n | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return n - (1 << 64) if n >> 63 else n

    while at < len(data):
        tag = varint()
        if tag & 7 == 0:
            value: Any = varint()
        else:
            size = varint() if tag & 7 == 2 else {1: 8, 5: 4}[tag & 7]
            value, at = data[at : at + size], at + size
        fields.setdefault(tag >> 3, []).append(value)
    return fields


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _later(seconds: float, step: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, step)
    timer.daemon = True
    timer.start()


def hourly_price(cpu: float, memory_gib: float, gpus: int) -> float:
    return 0.032 * cpu + 0.004 * memory_gib + 1.0 * gpus


def _either(request: Message, old: int, new: int) -> Message:
    """A field that Cluster Autoscaler 1.36 numbers differently from 1.31."""
    return parse((request.get(new) or request.get(old) or [b""])[0])


def _hours(request: Message, start: tuple[int, int], end: tuple[int, int]) -> float:
    first, last = (_either(request, *numbers).get(1, [0])[0] for numbers in (start, end))
    return float((last - first) / 3600 or 1)


def _pod_price(request: Message) -> bytes:
    asked: Counter[str] = Counter()
    for container in parse(_either(request, 1, 4)[2][0])[2]:
        for entry in map(parse, parse(parse(container)[8][0]).get(2, [])):
            quantity = parse(entry[2][0])[1][0].decode()
            digits = quantity.rstrip("mkKMGTi")
            asked[entry[1][0].decode()] += int(digits) * MILLIS[quantity[len(digits) :]]
    price = hourly_price(asked["cpu"] / MILLIS[""], asked["memory"] / MILLIS["Gi"], asked[GPU] // MILLIS[""])
    return put(1, price * _hours(request, start=(2, 5), end=(3, 6)))


@dataclass
class Group:
    id: str
    min: int = 0
    max: int = 20
    size: int = 0  # At the start.
    cpu: int = 4
    memory_gib: int = 16
    gpus: int = 0
    max_pods: int = 110
    zone: str = "a"
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Json] = field(default_factory=list)
    boot_seconds: float = 1.0
    fault: str | None = None  # "stockout": instances report an error; "silent": they run but never join.
    unreadable: bool = False  # Every call about the group fails with UNAVAILABLE.
    unneeded_seconds: int | None = None  # Overrides --scale-down-unneeded-time.
    on_boot: Callable[[Json], None] | None = None  # Edits a new Node before it registers.
    instances: dict[str, str] = field(default_factory=dict)  # name: "booting", "joined" or the fault

    @property
    def hourly_price(self) -> float:
        return hourly_price(self.cpu, self.memory_gib, self.gpus)

    def node(self, name: str) -> Json:
        resources = {
            "cpu": str(self.cpu),
            "memory": f"{self.memory_gib}Gi",
            "pods": str(self.max_pods),
            "ephemeral-storage": "100Gi",
        } | ({GPU: str(self.gpus)} if self.gpus else {})
        labels = {
            "kubernetes.io/hostname": name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
            ZONE: self.zone,
            **({GPU_LABEL: "gpu"} if self.gpus else {}),
            **self.labels,
        }
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": now(), "lastTransitionTime": now()}
        return {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels},
            "spec": {"providerID": f"rig://{self.id}/{name}", "taints": list(self.taints)},
            "status": {"capacity": resources, "allocatable": dict(resources), "conditions": [ready]},
        }

    def template(self) -> bytes:
        """The Kubernetes protobuf encoding of a new node."""
        node = self.node(f"{self.id}-template")
        labels = b"".join(put(11, put(1, k) + put(2, v)) for k, v in node["metadata"]["labels"].items())
        taints = b"".join(
            put(5, put(1, t["key"]) + put(2, t.get("value", "")) + put(3, t["effect"])) for t in self.taints
        )
        resources = b"".join(
            put(number, put(1, k) + put(2, put(1, v)))
            for number in (1, 2)
            for k, v in node["status"]["capacity"].items()
        )
        ready = put(4, put(1, "Ready") + put(2, "True"))
        return put(1, put(1, node["metadata"]["name"]) + labels) + put(2, taints) + put(3, resources + ready)


@dataclass
class Resize:
    at: float
    group: str
    delta: int


class Cloud:
    def __init__(self, plane: ControlPlane, groups: list[Group], on_node_deleted: Callable[[str], None]) -> None:
        self.plane = plane
        self.groups = {group.id: group for group in groups}
        self.resizes: list[Resize] = []
        self.since = now()
        self.calls = 0
        self.after_resize: Callable[[], None] | None = None  # Runs once a resize is applied, before the reply.
        self.restarts_at_next_write = False  # The write takes no effect.
        self.refused_writes: list[str] = []
        self.versions = set(OWN_FIELDS)  # Of Cluster Autoscaler, whose fields it reads and writes.
        self.port = free_port()
        self._on_node_deleted = on_node_deleted
        self._lock = threading.RLock()
        self._serial = 0
        self._stopped = False
        self._methods: dict[str, Callable[[Message], bytes]] = {
            "NodeGroups": lambda _: b"".join(put(1, self._describe(g)) for g in groups),
            "NodeGroupForNode": self._group_for_node,
            "NodeGroupTargetSize": lambda r: put(1, len(self._group(r, 1).instances)),
            "NodeGroupIncreaseSize": self._increase,
            "NodeGroupDeleteNodes": self._delete,
            "NodeGroupDecreaseTargetSize": self._decrease,
            "NodeGroupNodes": self._instances,
            "NodeGroupTemplateNodeInfo": lambda r: b"".join(
                put(TEMPLATE_FIELD[version], self._group(r, 1).template()) for version in sorted(self.versions)
            ),
            "NodeGroupGetOptions": self._options,
            "PricingNodePrice": self._node_price,
            "PricingPodPrice": _pod_price,
            "GPULabel": lambda _: put(1, GPU_LABEL),
            "GetAvailableGPUTypes": lambda _: b"",
            "Refresh": lambda _: b"",
            "Cleanup": lambda _: b"",
        }

    def start(self) -> None:
        for group in self.groups.values():
            for _ in range(group.size):
                self._join(group, self._launch(group))
        self.serve()

    def serve(self, tls: grpc.ServerCredentials | None = None) -> None:
        self._server = grpc.server(ThreadPoolExecutor(8))
        handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            name: grpc.unary_unary_rpc_method_handler(self._handler(name)) for name in self._methods
        }
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
        if tls:
            self._server.add_secure_port(f"127.0.0.1:{self.port}", tls)
        else:
            self._server.add_insecure_port(f"127.0.0.1:{self.port}")
        self._server.start()

    def hang_up(self) -> None:
        """Stops answering until `serve`. Instances go on booting."""
        self._server.stop(0).wait()

    def restart(self) -> None:
        self.hang_up()
        time.sleep(2)
        self.serve()

    def stop(self) -> None:
        self._stopped = True
        if hasattr(self, "_server"):
            self._server.stop(0)

    def sizes(self) -> dict[str, int]:
        return {group.id: len(group.instances) for group in self.groups.values()}

    def added(self, group: str | None = None) -> int:
        return sum(r.delta for r in self.resizes if r.delta > 0 and group in (None, r.group))

    def hourly_price(self) -> float:
        return sum(group.hourly_price * len(group.instances) for group in self.groups.values())

    def _handler(self, name: str) -> Callable[[bytes, grpc.ServicerContext], bytes]:
        method = self._methods[name]
        is_write = method in (self._increase, self._decrease, self._delete)

        def handle(request: bytes, context: grpc.ServicerContext) -> bytes:
            if is_write and self.restarts_at_next_write:
                self.restarts_at_next_write = False
                threading.Thread(target=self.restart).start()
                while context.is_active():
                    time.sleep(0.01)
                return b""
            unseen = [n for version in OWN_FIELDS.keys() - self.versions for n in OWN_FIELDS[version].get(name, ())]
            try:
                with self._lock:
                    self.calls += 1
                    reply = method({n: values for n, values in parse(request).items() if n not in unseen})
            except NotImplementedError:
                context.abort(grpc.StatusCode.UNIMPLEMENTED, name)
            except ConnectionError as outage:
                context.abort(grpc.StatusCode.UNAVAILABLE, str(outage))
            except (KeyError, ValueError) as refusal:
                self.refused_writes += [str(refusal)] * is_write
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(refusal))
            if is_write and self.after_resize:
                self.after_resize()
            return reply

        return handle

    def _group(self, request: Message, number: int) -> Group:
        group = self.groups[request[number][0].decode()]
        if group.unreadable:
            raise ConnectionError(f"{group.id} cannot be read")
        return group

    def _describe(self, group: Group) -> bytes:
        return put(1, group.id) + put(2, group.min) + put(3, group.max)

    def _locate(self, node: bytes) -> tuple[Group | None, str]:
        provider_id = parse(node).get(1, [b""])[0].decode()
        group, _, name = provider_id.removeprefix("rig://").rpartition("/")
        return self.groups.get(group), name

    def _group_for_node(self, request: Message) -> bytes:
        group, name = self._locate(request[1][0])
        return put(1, self._describe(group) if group and name in group.instances else b"")

    def _node_price(self, request: Message) -> bytes:
        """Dollars for the asked period, or an hour. A template is known by its name or its hostname label."""
        node = parse(request[1][0])
        names = [node.get(2, [b""])[0], *(parse(label).get(2, [b""])[0] for label in node.get(3, []))]
        by_name = [g for g in self.groups.values() if any(f"{g.id}-".encode() in name for name in names)]
        group = self._locate(request[1][0])[0] or max(by_name, key=lambda g: len(g.id))
        return put(1, group.hourly_price * _hours(request, start=(2, 4), end=(3, 5)))

    def _options(self, request: Message) -> bytes:
        """The defaults that were sent, in this version's fields, with the group's own unneeded time."""
        seconds = self.groups[request[1][0].decode()].unneeded_seconds
        if seconds is None:
            raise NotImplementedError
        defaults = parse(request[2][0])
        reply = b"".join(put(n, struct.unpack("<d", defaults[n][0])[0]) for n in (1, 2))
        if "1.31" in self.versions:
            reply += put(3, put(1, seconds * 10**9)) + put(4, defaults[4][0]) + put(5, defaults[5][0])
        if "1.36" in self.versions:
            reply += put(8, put(1, seconds)) + put(9, defaults[9][0]) + put(10, defaults[10][0])
        return put(1, reply)

    def _instances(self, request: Message) -> bytes:
        group = self._group(request, 1)
        error = put(2, put(1, "STOCKOUT") + put(2, "no capacity left") + put(3, OUT_OF_RESOURCES))
        status = {"booting": put(1, CREATING), "stockout": put(1, CREATING) + error}
        return b"".join(
            put(1, put(1, f"rig://{group.id}/{name}") + put(2, status.get(state, put(1, RUNNING))))
            for name, state in group.instances.items()
        )

    def _increase(self, request: Message) -> bytes:
        self.grow(self._group(request, 2).id, request[1][0])
        return b""

    def finish_boots(self) -> None:
        for group in self.groups.values():
            self._join_all(group, [name for name, state in list(group.instances.items()) if state == "booting"])

    def grow(self, name: str, delta: int) -> None:
        group = self.groups[name]
        if delta <= 0 or len(group.instances) + delta > group.max:
            raise ValueError(f"cannot add {delta} to {len(group.instances)} of at most {group.max}")
        self.resizes.append(Resize(time.monotonic(), group.id, delta))
        names = [self._launch(group) for _ in range(delta)]
        if not group.fault:
            _later(group.boot_seconds, lambda: self._join_all(group, names))

    def _delete(self, request: Message) -> bytes:
        group = self._group(request, 2)
        names = [self._locate(node)[1] for node in request[1]]
        if not set(names) <= set(group.instances) or len(group.instances) - len(names) < group.min:
            raise ValueError(f"cannot delete {names} from {group.id}")
        self.resizes.append(Resize(time.monotonic(), group.id, -len(names)))
        for name in names:
            if group.instances.pop(name) == "joined":
                self._persist(functools.partial(self._leave, name))
        return b""

    def _decrease(self, request: Message) -> bytes:
        group, delta = self._group(request, 2), request[1][0]
        waiting = [name for name, state in group.instances.items() if state != "joined"]
        if not 0 < -delta <= len(waiting):
            raise ValueError("a lower target size would delete running nodes")
        self.resizes.append(Resize(time.monotonic(), group.id, delta))
        for name in waiting[delta:]:
            del group.instances[name]
        return b""

    def _launch(self, group: Group) -> str:
        self._serial += 1
        name = f"{group.id}-{self._serial}"
        group.instances[name] = group.fault or "booting"
        return name

    def _join_all(self, group: Group, names: list[str]) -> None:
        for name in names:
            self._persist(functools.partial(self._join, group, name))

    def _persist(self, step: Callable[[], None]) -> None:
        """Tries again while the API server is away."""
        try:
            step()
        except AWAY:
            if not self._stopped:
                _later(0.2, lambda: self._persist(step))

    def _leave(self, name: str) -> None:
        self._on_node_deleted(name)
        with contextlib.suppress(NotFound):  # An earlier try went through.
            self.plane.call("DELETE", f"/api/v1/nodes/{name}")

    def _join(self, group: Group, name: str) -> None:
        with self._lock:
            if self._stopped or name not in group.instances:
                return
            node = group.node(name)
            if group.on_boot:
                group.on_boot(node)
            with contextlib.suppress(Conflict):  # An earlier try went through.
                self.plane.create(node)
            group.instances[name] = "joined"
