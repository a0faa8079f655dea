"""A random cluster: nodes, pods that are on them whether or not they fit, and unbound pods to ask about."""

from cloud import GPU, ZONE
from control_plane import Json
from dice import NAMESPACES, NODE_LABELS, NODES, Dice
from manifests import HOST
from random_storage import Storage

RESIDENTS, APPLICANTS = 30, 50
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
HUGE_PAGES, RUNTIME_CLASS = "hugepages-2Mi", "sandbox"
CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
EFFECTS = ["NoSchedule", "NoExecute", "PreferNoSchedule"]
TAINTS = {"dedicated": ["batch", "web", ""], "spot": ["true"]}
NAMESPACE_LABELS = {"team": ["red", "blue"]}
POD_LABELS = {"app": ["web", "db", "cache"], "tier": ["front", "back"], "apps.kubernetes.io/pod-index": ["0", "1"]}
# Only `matchLabelKeys` and `mismatchLabelKeys` name these.
REVISION, TENANT = "revision", "tenant"


def random_cluster(seed: str) -> list[Json]:
    """In the order in which they can be created.

    A pod with `deletionGracePeriodSeconds` is to be left terminating, and an owner with no uid is to be given its own.
    """
    dice = Dice(seed)
    storage = Storage(dice)
    namespaces = [
        {"kind": "Namespace", "metadata": {"name": name, "labels": dice.labels(NAMESPACE_LABELS, 0.8)}}
        for name in NAMESPACES
    ]
    overhead = {"podFixed": {"cpu": f"{dice.randint(1, 6) * 250}m", "memory": "512Mi"}}
    sandbox = {"kind": "RuntimeClass", "metadata": {"name": RUNTIME_CLASS}, "handler": "box", "overhead": overhead}
    nodes = [_node(dice, name) for name in NODES]
    for node in nodes:
        storage.install_drivers(node)
    pods = [_resident(dice, storage, f"resident-{number}") for number in range(RESIDENTS)]
    storage.half_bound_claims = True
    pods += [_applicant(dice, storage, f"applicant-{number}") for number in range(APPLICANTS)]
    storage.leave_attachments()
    return [*namespaces, sandbox, *nodes, *pods, *storage.objects]


def _node(dice: Dice, name: str) -> Json:
    allocatable = {
        "cpu": dice.choice(["2", "3500m", "4", "8"]),
        "memory": dice.choice(["3Gi", "4G", "8Gi", "16Gi"]),
        "pods": dice.choice(["3", "5", "110", "110", "110"]),
        "ephemeral-storage": dice.choice(["2Gi", "100Gi"]),
    } | dice.labels({GPU: ["0", "1", "4"], HUGE_PAGES: ["4Mi", "16Mi"]}, 0.7)
    taints = [{"key": k, "value": v, "effect": dice.choice(EFFECTS)} for k, v in dice.labels(TAINTS, 0.12).items()]
    cordoned = dice.chance(0.07)
    # The node controller gives a cordoned node this taint.
    spec = {"unschedulable": cordoned, "taints": taints + [CORDON] * cordoned}
    labels = dice.labels(NODE_LABELS, 0.88) | dice.labels({HOST: [name]}, 0.95)
    status = {"allocatable": allocatable, "capacity": allocatable | {"cpu": "16", "memory": "32Gi"}}
    return {"kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": spec, "status": status}


def _resident(dice: Dice, storage: Storage, name: str) -> Json:
    pod = _pod(dice, storage, name)
    pod["spec"]["nodeName"] = dice.choice([*NODES, "gone"])
    if dice.chance(0.12):
        pod["spec"]["affinity"] = {"podAntiAffinity": {REQUIRED: dice.several(lambda: _pod_term(dice))}}
    if dice.chance(0.12):
        pod["metadata"]["deletionGracePeriodSeconds"] = 3600
    if dice.chance(0.08):
        pod["status"] = {"phase": dice.choice(["Succeeded", "Failed"])}
    elif dice.chance(0.2):
        pod["status"] = _resizing(dice, pod["spec"])
    return pod


def _resizing(dice: Dice, spec: Json) -> Json:
    def statuses(containers: list[Json]) -> list[Json]:
        return [
            {"name": container["name"], "image": container["image"]}
            | dice.fields(resources=(0.8, {"requests": _amounts(dice)}), allocatedResources=(0.7, _amounts(dice)))
            for container in containers
        ]

    pending = {"type": "PodResizePending", "status": "True", "reason": dice.choice(["Infeasible", "Deferred"])}
    return {
        "phase": "Running",
        "conditions": [pending],
        "containerStatuses": statuses(spec["containers"]),
        "initContainerStatuses": statuses(spec.get("initContainers", [])),
    }


def _applicant(dice: Dice, storage: Storage, name: str) -> Json:
    pod = _pod(dice, storage, name)
    if dice.chance(0.05):
        pod["spec"].setdefault("volumes", []).append(storage.ephemeral_mount(pod["metadata"]["namespace"], name))
    affinity = dice.fields(
        nodeAffinity=(0.17, {REQUIRED: {"nodeSelectorTerms": dice.several(lambda: _node_term(dice), 3)}}),
        podAffinity=(0.17, {REQUIRED: dice.several(lambda: _pod_term(dice))}),
        podAntiAffinity=(0.17, {REQUIRED: dice.several(lambda: _pod_term(dice))}),
    )
    pod["spec"] |= {"affinity": affinity} | dice.fields(
        nodeSelector=(0.07, dice.label(NODE_LABELS)),
        tolerations=(0.5, dice.several(lambda: _toleration(dice), 3)),
        topologySpreadConstraints=(0.35, [_spread(dice, key) for key in dice.some([ZONE, "rack", "disk", HOST])]),
    )
    if dice.chance(0.5):  # So that the later filters decide more often.
        pod["spec"] |= {"tolerations": [{"operator": "Exists"}], "resources": None, "runtimeClassName": None}
        for container in pod["spec"]["containers"] + pod["spec"]["initContainers"]:
            del container["resources"]
    return pod


def _pod(dice: Dice, storage: Storage, name: str) -> Json:
    namespace = dice.choices(NAMESPACES, [5, 2, 1])[0]
    labels = dice.labels(POD_LABELS | {REVISION: ["1", "2"], TENANT: ["x", "y"]}, 0.85)
    containers = [_container(dice, f"main-{number}") for number in range(dice.choice([1, 1, 2]))]
    starters = [
        _container(dice, f"init-{number}") | dice.fields(restartPolicy=(0.5, "Always"))
        for number in range(dice.choice([0, 0, 0, 1, 2, 3]))
    ]
    spec: Json = {"containers": containers, "initContainers": starters} | dice.fields(
        runtimeClassName=(0.12, RUNTIME_CLASS)
    )
    if dice.chance(0.25):
        spec["hostNetwork"] = dice.chance(0.25)
        dice.choice(containers + starters)["ports"] = [_port(dice, spec["hostNetwork"])]
    if dice.chance(0.15) and len(containers + starters) <= 2:
        # No less than two containers can ask for, as the API server demands.
        whole = dice.fields(cpu=(0.8, dice.choice(["2", "3"])), memory=(0.6, dice.choice(["2Gi", "5Gi"])))
        spec["resources"] = {dice.choice(["requests", "limits"]): whole}
    if dice.chance(0.35):
        spec["volumes"] = storage.mounts(namespace)
    return {"kind": "Pod", "metadata": {"name": name, "namespace": namespace, "labels": labels}, "spec": spec}


def _amounts(dice: Dice) -> Json:
    return dice.labels({"cpu": ["0", "100m", "250m", "0.5", "1"], "memory": ["64Mi", "500M", "0.5Gi", "1Gi"]}, 0.8)


def _container(dice: Dice, name: str) -> Json:
    amounts = _amounts(dice) | dice.labels({"ephemeral-storage": ["1Gi", "1500Mi"]}, 0.1)
    resources = {"requests": amounts, "limits": {}} if dice.chance(0.8) else {"limits": amounts}
    if "memory" in amounts:  # Huge pages are not valid alone.
        resources["limits"] |= dice.labels({GPU: ["1", "2"], HUGE_PAGES: ["2Mi", "8Mi"]}, 0.05)
    return {"name": name, "image": "registry.k8s.io/pause:3.10", "resources": resources}


def _port(dice: Dice, host_network: bool) -> Json:
    number = dice.choice([80, 80, 443])
    return {"containerPort": number} | dice.fields(
        hostPort=(0 if host_network else 0.9, number),
        protocol=(0.3, "UDP"),
        hostIP=(0.5, dice.choice(["0.0.0.0", "192.0.2.1", "192.0.2.2"])),
    )


def _toleration(dice: Dice) -> Json:
    [(key, value)] = dice.label(TAINTS | {CORDON["key"]: [""]}).items()
    forms: list[Json] = [{"key": key, "value": value}, {"key": key, "operator": "Exists"}, {"operator": "Exists"}]
    return dice.choices(forms, [3, 3, 1])[0] | dice.fields(effect=(0.5, dice.choice(EFFECTS)))


def _node_term(dice: Dice) -> Json:
    def expression() -> Json:
        bound = {"key": "cores", "operator": dice.choice(["Gt", "Lt"]), "values": [dice.choice(["2", "8", "9"])]}
        return bound if dice.chance(0.25) else dice.expression(NODE_LABELS | {HOST: NODES})

    name = {"key": "metadata.name", "operator": dice.choice(["In", "In", "NotIn"]), "values": [dice.choice(NODES)]}
    return dice.fields(matchExpressions=(0.75, dice.several(expression)), matchFields=(0.3, [name]))


def _pod_term(dice: Dice) -> Json:
    term = {"topologyKey": dice.choice([HOST, HOST, ZONE, "rack"])} | dice.fields(
        labelSelector=(0.95, dice.selector(POD_LABELS)),
        namespaces=(0.25, dice.some(NAMESPACES)),
        namespaceSelector=(0.25, dice.selector(NAMESPACE_LABELS)),
    )
    keys = dice.fields(matchLabelKeys=(0.25, [REVISION]), mismatchLabelKeys=(0.2, [TENANT]))
    return term | keys if "labelSelector" in term else term


def _spread(dice: Dice, key: str) -> Json:
    spread = {"topologyKey": key, "maxSkew": dice.choice([1, 1, 2])} | dice.fields(
        labelSelector=(0.95, dice.selector(POD_LABELS)),
        nodeAffinityPolicy=(0.6, dice.choice(["Honor", "Ignore"])),
        nodeTaintsPolicy=(0.6, dice.choice(["Honor", "Honor", "Ignore"])),
    )
    if "labelSelector" in spread and dice.chance(0.25):
        spread["matchLabelKeys"] = [REVISION]
    if dice.chance(0.1):
        return spread | {"whenUnsatisfiable": "ScheduleAnyway"}
    return spread | {"whenUnsatisfiable": "DoNotSchedule"} | dice.fields(minDomains=(0.35, dice.randint(2, 5)))
