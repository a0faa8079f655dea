"""Whether `fit` and the real kube-scheduler agree on random pairs of pod and node.

The command under test is the example `verdicts`. RIG_PAIRS is the least number of pairs, and RIG_SEED picks them.
"""

import json
import os
import subprocess
from collections import Counter
from typing import Any

from cloud import GPU, ZONE
from cluster import Cluster, check
from control_plane import RESOURCES, ControlPlane, Json, path_of
from dice import NAMESPACES
from extender import feasible_nodes
from odd_pods import CLASSES, ODD_PODS
from random_cluster import CORDON, HUGE_PAGES, REVISION, TENANT, random_cluster

PAIRS, SEED = int(os.environ.get("RIG_PAIRS", 5000)), os.environ.get("RIG_SEED", "1")
MOST_EXTRA_CLUSTERS = 40
KINDS = (
    *("Pod", "Node", "PersistentVolumeClaim", "PersistentVolume", "StorageClass"),
    *("CSINode", "CSIDriver", "CSIStorageCapacity", "VolumeAttachment"),
)
# Each must be the reason for some refusal.
REASONS = {
    *("cpu", "memory", "pods", "ephemeral-storage", GPU, HUGE_PAGES, "node_selector", "taint", "cordon", "host_port"),
    *("pod_affinity", "pod_anti_affinity", "repelled", "spread", "missing_topology"),
    *("volume_topology", "claim_unusable", "claim_in_use", "disk_conflict", "attach_limit"),
}
# Each must decide some pair: with it left out of the objects, `fit` no longer agrees with the scheduler.
# In a path, "/" leads to a field at any depth and "." to one just below. The end may be a label's key in a list.
DETAILS = {
    "Pod": (
        *("initContainers", "initContainers/restartPolicy", "overhead", "spec.resources", "containerStatuses"),
        *("deletionTimestamp", "phase", "nodeSelector", "nodeAffinity/matchExpressions", "matchFields"),
        *("tolerations", "tolerations/effect", "hostIP", "protocol", "readOnly", "namespaces", "namespaceSelector"),
        *(f"affinity/{REVISION}", f"affinity/{TENANT}", f"topologySpreadConstraints/{REVISION}"),
        *("minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy"),
    ),
    "PersistentVolumeClaim": ("selector", "volumeMode", "ownerReferences"),
    "PersistentVolume": ("nodeAffinity", ZONE),
    "StorageClass": ("allowedTopologies",),
    "CSIStorageCapacity": ("maximumVolumeSize",),
    "VolumeAttachment": ("source",),
}


def fit_agrees_with_the_scheduler(c: Cluster) -> Json:
    c.plane.start_api("--disable-admission-plugins=StorageObjectInUseProtection")  # Nothing would lift its finalizers.
    for name in NAMESPACES:
        c.apply({"kind": "Namespace", "metadata": {"name": name}})
        c.apply({"kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}})
    answers: Counter[str] = Counter()
    undecisive = [(kind, path) for kind, paths in DETAILS.items() for path in paths]
    clusters = extra_clusters = 0
    while (unseen := [*undecisive, *REASONS - answers.keys()]) or answers.total() < PAIRS:
        extra_clusters += answers.total() >= PAIRS
        check(extra_clusters <= MOST_EXTRA_CLUSTERS, f"these decided no pair: {unseen}")
        lists, feasible = _ask_the_scheduler(c.plane, random_cluster(f"{SEED}/{clusters}"))
        (c.folder / "objects.json").write_text(json.dumps(lists))
        verdicts = _ask_tidelog(c, lists)
        differences = _differences(verdicts, feasible)
        check(not differences, f"cluster {clusters}, kept in objects.json: {'; '.join(differences[:10])}")
        answers.update(_reason(misfit) for by_node in verdicts.values() for misfit in by_node.values())
        undecisive = [it for it in undecisive if not _differences(_ask_tidelog(c, _lacking(lists, *it)), feasible)]
        clusters += 1
    check(0.25 < answers["fits"] / answers.total() < 0.75, f"one answer is rare: {answers}")
    return {"pairs": answers.total(), "clusters": clusters, **dict(answers.most_common())}


def pods_read_alike_as_protobuf(c: Cluster) -> None:
    c.plane.start_api("--disable-admission-plugins=ServiceAccount")
    c.apply(*CLASSES)
    for pod in ODD_PODS:
        _create(c.plane, pod, {"owner": "7f3c1a52-0000-4000-8000-000000000001"})
    as_json = json.dumps(c.plane.call("GET", "/api/v1/pods")).encode()
    as_protobuf = c.plane.call("GET", "/api/v1/pods", accept="application/vnd.kubernetes.protobuf")
    expected, read = (
        subprocess.run([*c.command, "pods"], input=answer, capture_output=True, check=True).stdout.decode().splitlines()
        for answer in (as_json, as_protobuf)
    )
    check(sum(pod.endswith("doubt: None }") for pod in expected) == len(ODD_PODS), f"not read whole: {expected}")
    for one, other in zip(expected, read, strict=True):
        check(one == other, f"as JSON: {one}\nas protobuf: {other}")


def _ask_the_scheduler(plane: ControlPlane, objects: list[Json]) -> tuple[list[Json], dict[str, set[str]]]:
    """The objects as the API server lists them, and the nodes that each unbound pod fits."""
    uids: dict[str, str] = {}
    for obj in objects:
        _create(plane, obj, uids)
    pods = {it["metadata"]["name"] for it in objects if it["kind"] == "Pod" and "nodeName" not in it["spec"]}
    feasible = feasible_nodes(plane, pods)
    lists = [plane.call("GET", "/".join(RESOURCES[kind][:2])) for kind in ("Namespace", *KINDS)]
    for path in {path_of(obj) for obj in objects if obj["kind"] in KINDS}:
        plane.call("DELETE", path, {"gracePeriodSeconds": 0})
    return lists, feasible


def _create(plane: ControlPlane, obj: Json, uids: dict[str, str]) -> None:
    if obj["kind"] not in KINDS:
        return plane.apply(obj)
    path = f"{path_of(obj)}/{obj['metadata']['name']}"
    grace = obj["metadata"].pop("deletionGracePeriodSeconds", None)
    for owner in obj["metadata"].get("ownerReferences", []):
        owner.setdefault("uid", uids[owner["name"]])
    uids[obj["metadata"]["name"]] = plane.create(obj)["metadata"]["uid"]
    if "status" in obj and obj["kind"] != "Node":
        plane.patch(f"{path}/status", {"status": obj["status"]})
    if grace:
        plane.call("DELETE", path, {"gracePeriodSeconds": grace})


def _ask_tidelog(c: Cluster, lists: list[Json]) -> Json:
    result = subprocess.run(c.command, input=json.dumps(lists), capture_output=True, text=True)
    check(result.returncode == 0, f"{c.command[0]} gave no verdicts: {result.stderr}")
    return dict(json.loads(result.stdout))


def _differences(verdicts: Json, feasible: dict[str, set[str]]) -> list[str]:
    return [
        f"{pod} on {node}: {f'only tidelog refuses, for {misfit}' if misfit else 'only the scheduler refuses'}"
        for pod, nodes in sorted(feasible.items())
        for node, misfit in verdicts[pod].items()
        if (misfit is None) != (node in nodes)
    ]


def _reason(misfit: Json | None) -> str:
    if misfit is None:
        return "fits"
    return "cordon" if misfit.get("key") == CORDON["key"] else str(misfit.get("resource", misfit["type"]))


def _lacking(lists: list[Json], kind: str, path: str) -> list[Json]:
    return [_without(objects, path) if objects["kind"] == f"{kind}List" else objects for objects in lists]


def _without(value: Any, path: str) -> Any:
    first, _, rest = path.partition("/")
    parent, _, child = path.partition(".")
    if isinstance(value, dict) and child and child in value.get(parent, ()):
        return value | {parent: {key: item for key, item in value[parent].items() if key != child}}
    if isinstance(value, list):
        return [_without(it, path) for it in value if (it.get("key") if isinstance(it, dict) else it) != path]
    if isinstance(value, dict):
        return {key: _without(item, rest if key == first else path) for key, item in value.items() if key != path}
    return value
