"""Exoscale's API v2. A pool is an SKS nodepool, unless it has the trait "plain"."""

import base64
import hmac
import time
import uuid

from clouds.fleet import Machine, Pool
from clouds.standin import INSTANCE_TYPE, StandIn
from clouds.web import Call, Reply
from control_plane import Json

ZONE = "ch-gva-2"
# All that a key made as Cluster Autoscaler's manual says may read.
RESTRICTED = {"get-instance", "get-instance-pool", "get-operation", "get-quota", "list-sks-clusters"}
STATES = {"booting": "starting", "leaving": "destroying"}
FAILURES = {
    "stock-out": {"reason": "unavailable", "message": "No host can take the instance"},
    "quota": {"reason": "forbidden", "message": "The instance quota has been reached"},
}


def id_of(*parts: object) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)))


class Exoscale(StandIn):
    def prepare(self) -> None:
        self.key, self.key_secret = self.secret("EXO" + "a1" * 12), self.secret("exoscale-secret-7Qx")
        self.is_restricted = False
        self.quota = -1
        self.operations: dict[str, tuple[float, Json]] = {}

    def flags(self) -> list[str]:
        return ["--cloud-provider=exoscale"]

    def naming(self) -> list[str]:
        return [f"--nodes={pool.min}:{pool.max}:{pool.name}" for pool in self.pools]

    def environment(self) -> dict[str, str]:
        account = {"EXOSCALE_API_KEY": self.key, "EXOSCALE_API_SECRET": self.key_secret, "EXOSCALE_ZONE": ZONE}
        return account | {"EXOSCALE_API_ENDPOINT": f"{self.origin}/v2"}

    def group_id(self, pool: Pool) -> str:
        return id_of("pool", pool.name)

    def provider_id(self, pool: Pool, machine: Machine) -> str:
        return f"exoscale://{id_of(machine.serial)}"

    def mark(self, pool: Pool) -> dict[str, str]:
        return {INSTANCE_TYPE: f"standard.{pool.name}"}

    def zone(self, pool: Pool) -> str:
        return ZONE

    def handle(self, call: Call) -> Reply:
        self._authenticate(call)
        match call.method, call.path[1:]:
            case "GET", ["sks-cluster"]:
                ours = [self._nodepool(self.fleet.seen(pool)) for pool in self.pools if "plain" not in pool.traits]
                # Another cluster's pools have the same names.
                theirs = [it | {"id": id_of(it), "instance-pool": {"id": id_of(it, "pool")}} for it in ours]
                clusters = [{"id": id_of("theirs"), "nodepools": theirs}, {"id": id_of("ours"), "nodepools": ours}]
                return self._allowed("list-sks-clusters", {"sks-clusters": clusters})
            case "GET", ["instance-pool"]:
                return self._allowed("list-instance-pools", {"instance-pools": [self._pool(it) for it in self.pools]})
            case "GET", ["instance-pool", id]:
                return self._allowed("get-instance-pool", self._pool(self.fleet.read(self._by_id(id))))
            case "GET", ["instance"]:
                pool = self.fleet.read(self._by_id(call.query["manager-id"]))
                return self._allowed("list-instances", {"instances": self._instances(pool)})
            case "GET", ["instance", id]:
                instances = (instance for pool in self.pools for instance in self._instances(pool))
                return self._allowed("get-instance", self.find(instances, lambda it: it["id"], id))
            case "GET", ["instance-type", id]:
                pool = self.find(self.pools, lambda it: id_of("type", it.name), id)
                kind = {"family": "standard", "size": pool.name, "cpus": pool.cpu, "memory": pool.memory_gib << 30}
                return self._allowed("get-instance-type", kind)
            case "GET", ["quota", "instance"]:
                usage = sum(len(pool.machines) for pool in self.pools)
                return self._allowed("get-quota", {"resource": "instance", "usage": usage, "limit": self.quota})
            case "GET", ["operation", id]:
                due, ending = self.operations[id]
                return self._allowed(
                    "get-operation", {"id": id, "state": "pending"} | (ending if time.time() > due else {})
                )
            case "PUT", ["instance-pool", last]:
                pool = self._by_id(last.partition(":")[0])
                if "plain" not in pool.traits:
                    self.fleet.misdeeds.append(f"the pool of the nodepool {pool.name} was written to directly")
                return self._write(pool, last.partition(":")[2], call.json)
            case "PUT", ["sks-cluster", cluster, "nodepool", last] if cluster == id_of("ours"):
                pool = self.find(self.pools, lambda it: id_of("nodepool", it.name), last.partition(":")[0])
                return self._write(pool, last.partition(":")[2], call.json)
        raise LookupError

    def _authenticate(self, call: Call) -> None:
        header = call.headers.get("authorization", "")
        fields = dict(part.partition("=")[::2] for part in header.removeprefix("EXO2-HMAC-SHA256 ").split(","))
        names = fields.get("signed-query-args", "").split(";") if call.query else []
        parts = [f"{call.method} {call.target.partition('?')[0]}", call.body.decode()]
        parts += ["".join(call.query.get(name, "") for name in names), "", fields.get("expires", "")]
        signature = base64.b64encode(
            hmac.digest(self.key_secret.encode(), "\n".join(parts).encode(), "sha256")
        ).decode()
        is_ours = (fields.get("credential"), fields.get("signature")) == (self.key, signature)
        if not is_ours or names != sorted(call.query) or int(fields["expires"]) < time.time():
            raise Reply({"message": f"Invalid request signature in {header}"}, 403)

    def _allowed(self, operation: str, body: Json) -> Reply:
        self.calls[operation] += 1
        if self.is_restricted and operation not in RESTRICTED:
            raise Reply({"message": "Forbidden by role policy"}, 403)
        return Reply(body)

    def _by_id(self, id: str) -> Pool:
        return self.find(self.pools, self.group_id, id)

    def _pool(self, pool: Pool) -> Json:
        return {
            "id": self.group_id(pool),
            "name": pool.name if "plain" in pool.traits else f"nodepool-{pool.name}-abcde",
            "size": pool.target,
            "state": "scaling-up" if pool.is_changing else "running",
            "instances": [{"id": id_of(machine.serial)} for machine in pool.machines] or None,
            "manager": None if "plain" in pool.traits else {"id": id_of("nodepool", pool.name), "type": "sks-nodepool"},
            "instance-type": {"id": id_of("type", pool.name)},
            "disk-size": 100,
        }

    def _nodepool(self, pool: Pool) -> Json:
        return {
            "id": id_of("nodepool", pool.name),
            "name": pool.name,
            "size": pool.target,
            "state": "scaling" if pool.is_changing else "running",
            "instance-pool": {"id": self.group_id(pool)},
            "labels": pool.labels,
            "taints": {it["key"]: {"value": it["value"], "effect": it["effect"]} for it in pool.taints},
        }

    def _instances(self, pool: Pool) -> list[Json]:
        manager = {"id": self.group_id(pool), "type": "instance-pool"}
        return [
            {"id": id_of(it.serial), "name": it.name, "state": STATES.get(it.state, "running"), "manager": manager}
            for it in pool.machines
        ]

    def _write(self, pool: Pool, verb: str, body: Json) -> Reply:
        if pool.is_changing:
            raise Reply({"title": "Conflict", "detail": "The pool is busy"}, 409)
        id, ending = str(uuid.uuid4()), {"state": "success"}
        with self.fleet.write(pool):
            if verb == "evict":
                for machine in [self.find(pool.machines, lambda it: id_of(it.serial), id) for id in body["instances"]]:
                    self.fleet.remove(pool, machine)
            elif pool.shortage and body["size"] > pool.target:
                ending = {"state": "failure"} | FAILURES[pool.shortage]
            else:
                self.fleet.resize(pool, body["size"])
        self.operations[id] = (time.time() + 0.3, ending)
        return Reply({"id": id, "state": "pending"})
