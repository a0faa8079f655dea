"""Pods that between them set the fields that tidelog reads. A few, such as `generation`, leave no mark when decoded."""

from cloud import ZONE
from control_plane import Json

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
AMONG = {"key": "tier", "operator": "In", "values": ["a", "b"]}
SELECTOR = {"matchLabels": {"app": "web"}, "matchExpressions": [AMONG]}


def _container(name: str, cpu: str, **more: object) -> Json:
    resources = {"requests": {"cpu": cpu}, "limits": {"memory": "1536Mi"}}
    return {"name": name, "image": "none", "resources": resources, **more}


def _granted(name: str, allocated: str, actuated: str) -> Json:
    resources = {"allocatedResources": {"cpu": allocated}, "resources": {"requests": {"memory": actuated}}}
    return {"name": name, "image": "none", "imageID": "", "ready": True, "restartCount": 0, **resources}


def _pod(name: str, spec: Json, status: Json, **metadata: object) -> Json:
    spec = {"containers": [_container("main", "250m")], **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec, "status": status}


def _term(key: str) -> Json:
    keys = {"matchLabelKeys": ["revision"], "mismatchLabelKeys": ["tenant"]}
    where = {"namespaces": ["shop"], "namespaceSelector": {"matchLabels": {"team": "x"}}}
    return {REQUIRED: [{"topologyKey": key, "labelSelector": SELECTOR, **keys, **where}]}


def _condition(kind: str, status: str, reason: str = "", message: str = "") -> Json:
    return {"type": kind, "status": status, "reason": reason, "message": message}


NAMED = {"key": "metadata.name", "operator": "NotIn", "values": ["n"]}
CONSTRAINTS = {
    "nodeSelector": {"pool": "p", "empty": ""},
    "affinity": {
        "nodeAffinity": {
            REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [AMONG], "matchFields": [NAMED]}]},
            PREFERRED: [{"weight": 7, "preference": {"matchExpressions": [AMONG]}}],
        },
        "podAffinity": _term(ZONE),
        "podAntiAffinity": _term("rack"),
    },
    "tolerations": [{"key": "k", "value": "v", "effect": "NoSchedule"}, {"key": "any", "operator": "Exists"}],
    "topologySpreadConstraints": [
        {
            "maxSkew": 3,
            "topologyKey": ZONE,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": SELECTOR,
            "minDomains": 2,
            "nodeAffinityPolicy": "Ignore",
            "nodeTaintsPolicy": "Honor",
            "matchLabelKeys": ["revision"],
        },
        {"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "ScheduleAnyway"},
    ],
    "schedulerName": "other",
    "priorityClassName": "placeholder",
    "runtimeClassName": "heavy",
    "terminationGracePeriodSeconds": 45,
}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
VOLUMES = [
    {"name": "fast", "emptyDir": {"medium": "Memory"}},
    {"name": "host", "hostPath": {"path": "/x"}},
    {"name": "claim", "persistentVolumeClaim": {"claimName": "data"}},
    {"name": "own", "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM}}},
    {"name": "gce", "gcePersistentDisk": {"pdName": "pd", "readOnly": True}},
    {"name": "ebs", "awsElasticBlockStore": {"volumeID": "vol-1"}},
    {"name": "iscsi", "iscsi": {"targetPortal": "t", "iqn": "iqn.2001-04.com.example:a", "lun": 0, "readOnly": True}},
    {"name": "rbd", "rbd": {"monitors": ["m"], "image": "disk", "pool": "p", "readOnly": True}},
]
PORT = {"containerPort": 53, "hostPort": 5353, "hostIP": "127.0.0.2", "protocol": "UDP"}
OWNER = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "owner", "controller": True}
REFUSAL = _condition("PodScheduled", "False", "Unschedulable", 'no "room" \u2026\n')

# The API server fills in a pod's priority, preemption policy and overhead from these.
CLASSES: list[Json] = [
    {"kind": "PriorityClass", "metadata": {"name": "placeholder"}, "value": -5, "preemptionPolicy": "Never"},
    {"kind": "RuntimeClass", "metadata": {"name": "heavy"}, "handler": "vm", "overhead": {"podFixed": {"cpu": "30m"}}},
]

ODD_PODS = [
    _pod(
        "constrained",
        CONSTRAINTS,
        {"conditions": [REFUSAL], "nominatedNodeName": "next"},
        labels={"app": "web", "revision": "1", "tenant": "t"},
        annotations={"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
        ownerReferences=[OWNER],
    ),
    _pod(
        "resized",
        {
            "nodeName": "n",
            "containers": [_container("main", "1", ports=[PORT])],
            "initContainers": [_container("side", "100m", restartPolicy="Always"), _container("init", "1")],
            "volumes": VOLUMES,
        },
        {
            "phase": "Running",
            "conditions": [_condition("Ready", "True"), _condition("DisruptionTarget", "True", "Drained")],
            "containerStatuses": [_granted("main", "3", "4Gi")],
            "initContainerStatuses": [_granted("side", "2", "5Gi")],
        },
        deletionGracePeriodSeconds=600,
    ),
    _pod("gated", {"schedulingGates": [{"name": "wait"}], "resources": {"requests": {"cpu": "6"}}}, {}),
    _pod("failed", {"resourceClaims": [{"name": "a", "resourceClaimName": "b"}]}, {"phase": "Failed", "reason": "Why"}),
]
