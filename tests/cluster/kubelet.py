"""Stands in for every kubelet: starts the pods that get bound and ends the ones that get deleted."""

import contextlib
import itertools
import threading
import time

from cloud import now
from control_plane import AWAY, ApiError, Conflict, ControlPlane, Json, NotFound, path_of


def running_status() -> Json:
    kinds = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
    return {
        "phase": "Running",
        "startTime": now(),
        "conditions": [{"type": kind, "status": "True", "lastTransitionTime": now()} for kind in kinds],
    }


def pod_path(pod: Json) -> str:
    return f"{path_of({**pod, 'kind': 'Pod'})}/{pod['metadata']['name']}"


def is_daemon(pod: Json) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))


class Kubelet:
    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
        self.evicted: set[str] = set()  # Through the Eviction API.
        self.killed: set[str] = set()  # Still running when their node was deleted.
        self._pods: dict[str, Json] = {}

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def pods(self) -> list[Json]:
        """Live pods, other than those of DaemonSets."""
        return [p for p in list(self._pods.values()) if not is_daemon(p) and "deletionTimestamp" not in p["metadata"]]

    def count(self, phase: str) -> int:
        return sum(pod["status"].get("phase") == phase for pod in self.pods())

    def refused(self) -> int:
        """Pending pods that the scheduler has tried and found no node for."""
        return sum(
            any(c.get("reason") == "Unschedulable" for c in pod["status"].get("conditions", [])) for pod in self.pods()
        )

    def node_deleted(self, name: str) -> None:
        for pod in self.plane.call("GET", f"/api/v1/pods?fieldSelector=spec.nodeName={name}")["items"]:
            live = pod["status"]["phase"] in ("Pending", "Running") and "deletionTimestamp" not in pod["metadata"]
            if live and not is_daemon(pod):
                self.killed.add(pod["metadata"]["name"])
            with contextlib.suppress(NotFound):
                self.plane.call("DELETE", f"{pod_path(pod)}?gracePeriodSeconds=0")

    def _run(self) -> None:
        while not self.plane.stopped:
            with contextlib.suppress(*AWAY, ApiError, ValueError):  # A stream that is cut may end inside a line.
                self._follow()
            time.sleep(0.2)

    def _follow(self) -> None:
        listed = self.plane.call("GET", "/api/v1/pods")
        self._pods = {pod["metadata"]["uid"]: pod for pod in listed["items"]}
        present = ({"type": "ADDED", "object": pod} for pod in listed["items"])
        for event in itertools.chain(present, self.plane.watch("/api/v1/pods", listed["metadata"]["resourceVersion"])):
            if event.get("type", "ERROR") == "ERROR":
                return
            with contextlib.suppress(NotFound, Conflict):  # The pod went away meanwhile.
                self._handle(event["type"], event["object"])

    def _handle(self, change: str, pod: Json) -> None:
        meta = pod["metadata"]
        evicted = any(c.get("reason") == "EvictionByEvictionAPI" for c in pod["status"].get("conditions", []))
        if evicted and not is_daemon(pod):
            self.evicted.add(meta["name"])
        if change == "DELETED":
            self._pods.pop(meta["uid"], None)
            return
        self._pods[meta["uid"]] = pod
        if "deletionTimestamp" in meta:
            self.plane.call("DELETE", pod_path(pod), {"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}})
        elif pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending":
            self.plane.patch(f"{pod_path(pod)}/status", {"status": running_status()})
