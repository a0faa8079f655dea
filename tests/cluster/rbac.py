"""The rights that Cluster Autoscaler's example manifests grant, for the rig's limited user."""

from control_plane import LIMITED_USER, Json

READ = "get list watch"
USER = {"kind": "User", "name": LIMITED_USER}


def _rule(group: str, resources: str, verbs: str, names: str = "") -> Json:
    return {
        "apiGroups": [group],
        "resources": resources.split(),
        "verbs": verbs.split(),
        "resourceNames": names.split(),
    }


def _granted(kind: str, rules: list[Json], subject: Json = USER, **scope: str) -> list[Json]:
    meta = {"name": LIMITED_USER, **scope}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": LIMITED_USER}
    return [
        {"kind": kind, "metadata": meta, "rules": rules},
        {"kind": f"{kind}Binding", "metadata": meta, "roleRef": role, "subjects": [subject]},
    ]


def cluster_autoscaler_rights(subject: Json = USER) -> list[Json]:
    everywhere = [
        _rule("", "nodes", f"{READ} update"),
        _rule("", "pods namespaces services replicationcontrollers persistentvolumes persistentvolumeclaims", READ),
        _rule("", "pods/eviction", "create"),
        _rule("", "pods/status", "update"),
        _rule("", "events endpoints", "create patch"),
        _rule("apps", "daemonsets replicasets statefulsets", READ),
        _rule("batch", "jobs", f"{READ} patch"),
        _rule("policy", "poddisruptionbudgets", "list watch"),
        _rule("storage.k8s.io", "storageclasses csinodes csidrivers csistoragecapacities volumeattachments", READ),
        _rule("coordination.k8s.io", "leases", "create"),
        _rule("coordination.k8s.io", "leases", "get update", "cluster-autoscaler"),
    ]
    at_home = [
        _rule("", "configmaps", "create list watch"),
        _rule(
            "",
            "configmaps",
            "get update delete watch",
            "cluster-autoscaler-status cluster-autoscaler-priority-expander",
        ),
    ]
    return _granted("ClusterRole", everywhere, subject) + _granted("Role", at_home, subject, namespace="kube-system")


def shadow_rights() -> list[Json]:
    """As docs/shadow.md gives them."""
    everywhere = [
        _rule("", "nodes pods namespaces replicationcontrollers persistentvolumes persistentvolumeclaims", READ),
        _rule("apps", "daemonsets replicasets statefulsets", READ),
        _rule("batch", "jobs", READ),
        _rule("policy", "poddisruptionbudgets", READ),
        _rule("storage.k8s.io", "storageclasses csinodes csidrivers csistoragecapacities volumeattachments", READ),
    ]
    at_home = [_rule("", "configmaps", READ, "cluster-autoscaler-priority-expander")]
    return _granted("ClusterRole", everywhere) + _granted("Role", at_home, namespace="kube-system")
