"""A server of the externalgrpc protocol over the same pools, so that it can meet the same faults."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import grpc

from cloud import CREATING, OUT_OF_RESOURCES, RUNNING, SERVICE, Message, parse, put
from clouds.fleet import Machine, Pool, Throttled, Unanswered
from clouds.standin import StandIn
from clouds.web import Call, Reply

DELETING = 3


class External(StandIn):
    lists_failures = True
    types_quotas = False

    def prepare(self) -> None:
        methods: dict[str, Callable[[Message], bytes]] = {
            "NodeGroups": lambda _: b"".join(
                put(1, put(1, p.name) + put(2, p.min) + put(3, p.max)) for p in self.pools
            ),
            "NodeGroupTargetSize": lambda r: put(1, self.fleet.read(self._pool(r, 1)).target),
            "NodeGroupNodes": lambda r: self._instances(self.fleet.read(self._pool(r, 1))),
            "NodeGroupTemplateNodeInfo": lambda r: put(2, self.group(self._pool(r, 1)).template()),
            "NodeGroupIncreaseSize": self._shift,
            "NodeGroupDecreaseTargetSize": self._shift,
            "NodeGroupDeleteNodes": self._delete,
        }
        handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            name: grpc.unary_unary_rpc_method_handler(self._handler(it)) for name, it in methods.items()
        }
        self._server = grpc.server(ThreadPoolExecutor(32))
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, handlers)])
        self._port = self._server.add_insecure_port("127.0.0.1:0")
        self._server.start()

    def flags(self) -> list[str]:
        config = self.file("provider.yaml", f"address: 127.0.0.1:{self._port}\ngrpc_timeout: 15s\n")
        return ["--cloud-provider=externalgrpc", f"--cloud-config={config}"]

    def naming(self) -> list[str]:
        return []

    def environment(self) -> dict[str, str]:
        return {}

    def provider_id(self, pool: Pool, machine: Machine) -> str:
        return f"rig://{machine.name}"

    def handle(self, call: Call) -> Reply:
        raise LookupError

    def _handler(self, method: Callable[[Message], bytes]) -> Callable[[bytes, grpc.ServicerContext], bytes]:
        def handle(request: bytes, context: grpc.ServicerContext) -> bytes:
            try:
                with self.fleet.lock:
                    return method(parse(request))
            except Throttled:
                context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "slow down")
            except Unanswered as silence:
                given_up = threading.Event()
                if silence.hang and context.add_callback(given_up.set):
                    given_up.wait()
                context.abort(grpc.StatusCode.UNAVAILABLE, "the connection broke")

        return handle

    def _pool(self, request: Message, number: int) -> Pool:
        return self.find(self.pools, self.group_id, request[number][0].decode())

    def _instances(self, pool: Pool) -> bytes:
        error = put(2, put(1, "SHORTAGE") + put(2, "no machine is to be had") + put(3, OUT_OF_RESOURCES))
        states = {"booting": put(1, CREATING), "failed": put(1, CREATING) + error, "leaving": put(1, DELETING)}
        return b"".join(
            put(1, put(1, self.provider_id(pool, it)) + put(2, states.get(it.state, put(1, RUNNING))))
            for it in pool.machines
        )

    def _shift(self, request: Message) -> bytes:
        pool = self._pool(request, 2)
        with self.fleet.write(pool):
            self.fleet.resize(pool, pool.target + request[1][0])
        return b""

    def _delete(self, request: Message) -> bytes:
        pool = self._pool(request, 2)
        with self.fleet.write(pool):
            for node in request[1]:
                machine = self.find(pool.machines, lambda it: self.provider_id(pool, it), parse(node)[1][0].decode())
                self.fleet.remove(pool, machine)
        return b""
