"""Cluster API's objects on the real API server, with a stand-in for its controllers.

The autoscaler reaches them through a proxy, which adds the faults. A pool is a MachineDeployment, unless it has the
trait "MachineSet" or "MachinePool". Its capacity is in its infrastructure template, or with "annotated" in its
annotations. With "untagged" it is of another cluster.
"""

import contextlib
import json

from clouds.fleet import Machine, Pool
from clouds.standin import StandIn
from clouds.web import Call, Reply
from control_plane import ApiError, Json, NotFound, wait_for

GROUP, INFRASTRUCTURE, VERSION, NAMESPACE = "cluster.x-k8s.io", "infrastructure.cluster.x-k8s.io", "v1beta2", "default"
MARK, LABEL = f"{GROUP}/delete-machine", f"{GROUP}/deployment-name"
KINDS = ("MachineDeployment", "MachineSet", "MachinePool")
MESSAGES = {"stock-out": "There is insufficient capacity", "quota": "The vCPU quota is used up"}


def path_of(kind: str, name: str = "") -> str:
    group = INFRASTRUCTURE if kind.startswith("Rig") else GROUP
    return f"/apis/{group}/{VERSION}/namespaces/{NAMESPACE}/{kind.lower()}s/{name}".rstrip("/")


def _kind(pool: Pool) -> str:
    return next(iter(pool.traits & set(KINDS)), KINDS[0])


def _definition(group: str, kind: str) -> Json:
    """With the scale subresource of Cluster API's own, and without its schema."""
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}},
    }
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    return {"metadata": {"name": f"{names['plural']}.{group}"}, "spec": spec}


class ClusterApi(StandIn):
    lists_failures = True

    def prepare(self) -> None:
        self.token = self.secret("management-token-7Ik")
        self._owners: dict[str, Json] = {}  # Of each pool's Machines.
        self._published: dict[str, str] = {}  # The state of each machine, as its object has it.
        self._replies: dict[str, Reply] = {}  # The last to each read.

    def flags(self) -> list[str]:
        config = {
            "current-context": "it",
            "clusters": [{"name": "it", "cluster": {"server": self.origin}}],
            "users": [{"name": "it", "user": {"token": self.token}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        }
        return ["--cloud-provider=clusterapi", f"--cloud-config={self.file('management', json.dumps(config))}"]

    def naming(self) -> list[str]:
        return [f"--node-group-auto-discovery=clusterapi:namespace={NAMESPACE},clusterName=shop"]

    def environment(self) -> dict[str, str]:
        return {}

    def group_id(self, pool: Pool) -> str:
        return f"{_kind(pool)}/{NAMESPACE}/{pool.name}"

    def provider_id(self, pool: Pool, machine: Machine) -> str:
        return f"rig://{machine.name}"

    def mark(self, pool: Pool) -> dict[str, str]:
        return {f"node.{GROUP}/pool": pool.name}

    def install(self) -> None:
        # Not every installation has MachinePools.
        kinds = dict.fromkeys({"MachineSet", "Machine", *map(_kind, self.pools)}, GROUP)
        kinds["RigMachineTemplate"] = INFRASTRUCTURE
        for kind, group in kinds.items():
            self.c.plane.call(
                "POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", _definition(group, kind)
            )
        wait_for(lambda: all(map(self._is_served, kinds)), 30, lambda: "the definitions are not served")
        for pool in self.pools:
            self._found(pool)

    def tick(self) -> None:
        lists = (self.c.plane.call("GET", path_of(kind))["items"] for kind in set(map(_kind, self.pools)))
        wanted = {it["metadata"]["name"]: it["spec"]["replicas"] for items in lists for it in items}
        for pool in self.pools:
            if (replicas := wanted[pool.name]) != pool.target:
                if _kind(pool) == "MachineDeployment":
                    self.c.plane.patch(path_of("MachineSet", f"{pool.name}-set"), {"spec": {"replicas": replicas}})
                for machine in [it for it in pool.members if self._is_marked(it)][: max(pool.target - replicas, 0)]:
                    self.fleet.remove(pool, machine)
                self.fleet.resize(pool, replicas)
            for machine in pool.machines:
                if self._published.get(machine.name) != machine.state:
                    self._publish(pool, machine)
        for name in self._published.keys() - {machine.name for pool in self.pools for machine in pool.machines}:
            with contextlib.suppress(NotFound):
                self.c.plane.patch(path_of("Machine", name), {"metadata": {"finalizers": None}})
                self.c.plane.call("DELETE", path_of("Machine", name))
            del self._published[name]

    def handle(self, call: Call) -> Reply:
        if call.bearer != self.token:
            return Reply({"kind": "Status", "reason": "Unauthorized", "message": "Unauthorized"}, 401)
        names = {*call.path, call.query.get("labelSelector", "").rpartition("=")[2]}
        pool = next((it for it in self.pools if it.name in names), None)
        if pool and call.method == "PATCH":
            with self.fleet.write(pool):
                return self._forward(call)
        if pool and self.fleet.read(pool) is not pool and call.target in self._replies:
            return self._replies[call.target]
        self._replies[call.target] = self._forward(call)
        return self._replies[call.target]

    def _forward(self, call: Call) -> Reply:
        target, kind = call.target.replace("limit=500", f"limit={self.page_size}"), call.headers.get("content-type")
        try:
            return Reply(self.c.plane.call(call.method, target, call.json or None, kind or "application/json"))
        except ApiError as error:
            reason = {404: "NotFound", 409: "Conflict"}.get(error.status)
            raise Reply({"kind": "Status", "reason": reason, "message": str(error)}, error.status) from None

    def _is_served(self, kind: str) -> bool:
        with contextlib.suppress(ApiError):
            return bool(self.c.plane.call("GET", path_of(kind)))
        return False

    def _is_marked(self, machine: Machine) -> bool:
        return MARK in self.c.plane.call("GET", path_of("Machine", machine.name))["metadata"].get("annotations", {})

    def _create(self, kind: str, metadata: Json, owner: Json | None = None, **rest: Json) -> Json:
        if owner:
            reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
                key: owner["metadata"][key] for key in ("name", "uid")
            }
            metadata = metadata | {"ownerReferences": [reference]}
        version = "/".join(path_of(kind).split("/")[2:4])
        return dict(
            self.c.plane.call("POST", path_of(kind), {"apiVersion": version, "kind": kind, "metadata": metadata} | rest)
        )

    def _found(self, pool: Pool) -> None:
        capacity, labels = {"cpu": str(pool.cpu), "memory": f"{pool.memory_gib}Gi"}, {LABEL: pool.name}
        hints = {"labels": ",".join(f"{key}={value}" for key, value in pool.labels.items())}
        hints |= {"taints": ",".join("{key}={value}:{effect}".format(**taint) for taint in pool.taints)}
        if "annotated" in pool.traits:
            hints |= capacity
        else:
            self._create("RigMachineTemplate", {"name": f"{pool.name}-type"}, status={"capacity": capacity})
        annotations = {f"capacity.cluster-autoscaler.kubernetes.io/{key}": value for key, value in hints.items()}
        for end, size in (("min", pool.min), ("max", pool.max)):
            annotations[f"{GROUP}/cluster-api-autoscaler-node-group-{end}-size"] = str(size)
        reference = {"apiGroup": INFRASTRUCTURE, "kind": "RigMachineTemplate", "name": f"{pool.name}-type"}
        spec = {
            "clusterName": "other" if "untagged" in pool.traits else "shop",
            "replicas": pool.size,
            "selector": None if _kind(pool) == "MachinePool" else {"matchLabels": labels},
            "template": {"metadata": {"labels": labels | self.mark(pool)}, "spec": {"infrastructureRef": reference}},
        }
        metadata = {"labels": labels, "annotations": annotations}
        owner = self._create(_kind(pool), metadata | {"name": pool.name}, spec=spec)
        if _kind(pool) == "MachineDeployment":
            owner = self._create("MachineSet", metadata | {"name": f"{pool.name}-set"}, owner, spec=spec)
        self._owners[pool.name] = owner

    def _publish(self, pool: Pool, machine: Machine) -> None:
        path = path_of("Machine", machine.name)
        if machine.name not in self._published:
            metadata = {"name": machine.name, "labels": {LABEL: pool.name}, "finalizers": [f"{GROUP}/machine"]}
            self._create("Machine", metadata, self._owners[pool.name], spec={})
        if machine.state == "running":
            status = {"nodeRef": {"name": machine.name}}
            self.c.plane.patch(path, {"spec": {"providerID": self.provider_id(pool, machine)}, "status": status})
        elif machine.state == "failed" and machine.shortage:
            failure = {"failureReason": "CreateError", "failureMessage": MESSAGES[machine.shortage]}
            self.c.plane.patch(path, {"status": {"deprecated": {"v1beta1": failure}}})
        elif machine.state == "leaving":
            self.c.plane.call("DELETE", path)
        self._published[machine.name] = machine.state
