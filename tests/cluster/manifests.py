"""Short ways to write the Kubernetes objects that scenarios use."""

from typing import Any

from control_plane import Json

HOST = "kubernetes.io/hostname"


def container(cpu: str, memory: str = "64Mi", name: str = "main", extra: Json | None = None, **fields: Any) -> Json:
    resources = {"requests": {"cpu": cpu, "memory": memory, **(extra or {})}, "limits": extra or {}}
    return {"name": name, "image": "registry.k8s.io/pause:3.10", "resources": resources, **fields}


def template(app: str, cpu: str, memory: str = "64Mi", annotations: Json | None = None, **spec: Any) -> Json:
    return {
        "metadata": {"labels": {"app": app}, "annotations": annotations or {}},
        "spec": {"containers": [container(cpu, memory)], **spec},
    }


def deployment(app: str, replicas: int, cpu: str, namespace: str = "default", **pod: Any) -> Json:
    return {
        "kind": "Deployment",
        "metadata": {"name": app, "namespace": namespace},
        "spec": {"replicas": replicas, "selector": selector(app), "template": template(app, cpu, **pod)},
    }


def daemon_set(app: str, cpu: str, **pod: Any) -> Json:
    return {
        "kind": "DaemonSet",
        "metadata": {"name": app},
        "spec": {"selector": selector(app), "template": template(app, cpu, **pod)},
    }


def bare_pod(app: str, cpu: str, **pod: Any) -> Json:
    body = template(app, cpu, **pod)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": app, **body["metadata"]}, "spec": body["spec"]}


def budget(app: str, name: str | None = None, **spec: Any) -> Json:
    return {
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name or app},
        "spec": {"selector": selector(app), **spec},
    }


def priorities(text: str) -> Json:
    return {
        "kind": "ConfigMap",
        "data": {"priorities": text},
        "metadata": {"name": "cluster-autoscaler-priority-expander", "namespace": "kube-system"},
    }


def selector(app: str) -> Json:
    return {"matchLabels": {"app": app}}


def apart(app: str, key: str = HOST) -> Json:
    term = {"labelSelector": selector(app), "topologyKey": key}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def beside(app: str, key: str = HOST) -> Json:
    return {"podAffinity": apart(app, key)["podAntiAffinity"]}


def spread(app: str, key: str, **fields: Any) -> list[Json]:
    return [
        {
            "maxSkew": 1,
            "topologyKey": key,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": selector(app),
            **fields,
        }
    ]


def prefer(node: str) -> Json:
    """Steers a pod to a node without tying it there."""
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]}}
