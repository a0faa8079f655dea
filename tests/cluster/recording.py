"""Records a real control plane under a seeded, changing workload, and measures the run from outside."""

import contextlib
import functools
import http.client
import math
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from cloud import Group
from cluster import Cluster, check
from kubelet import is_daemon
from manifests import bare_pod, budget, daemon_set, deployment, priorities

SECONDS, SETTLING_SECONDS = 480, 10
PEAK_CORES = 64  # Of each app.
APPS = {"api": (0.9, 2), "web": (1.2, 2), "index": (1.5, 7), "model": (1.9, 4)}  # Cores and GiB of a pod.
# Cores and GiB of the small group's nodes, and of the large one's.
FLEETS = {"mixed": ((4, 16), (8, 24)), "even": ((6, 16), (6, 32))}
PLACEHOLDERS = 3
PRIORITIES = "{20: [large], 10: [small]}"


@dataclass
class Measures:
    since: str
    until: str
    node_hours: float
    wait_total: float  # Seconds, over pods that are neither daemons nor placeholders.
    evictions: int


class Waits:
    """Times each pod from its creation until it has a node, or is deleted."""

    def __init__(self, c: Cluster) -> None:
        self._spans: dict[str, tuple[float, float]] = {}
        threading.Thread(target=self._watch, args=[c], daemon=True).start()

    def total(self, start: float, end: float) -> float:
        return sum(max(0, min(last, end) - max(first, start)) for first, last in list(self._spans.values()))

    def _watch(self, c: Cluster) -> None:
        with contextlib.suppress(OSError, ValueError, http.client.HTTPException):  # The control plane stopped.
            for event in c.plane.watch("/api/v1/pods"):
                pod, now = event["object"], time.monotonic()
                if not is_daemon(pod) and pod["spec"].get("priority", 0) >= 0:
                    first, last = self._spans.setdefault(pod["metadata"]["uid"], (now, math.inf))
                    if pod["spec"].get("nodeName") or event["type"] == "DELETED":
                        self._spans[pod["metadata"]["uid"]] = (first, min(last, now))


def record(c: Cluster, seed: int, fleet: str, flags: list[str], placeholders: bool) -> Measures:
    (small_cpu, small_gib), (large_cpu, large_gib) = FLEETS[fleet]
    c.boot(
        Group("small", max=200, size=4, cpu=small_cpu, memory_gib=small_gib, boot_seconds=5),
        Group("large", max=200, size=1, cpu=large_cpu, memory_gib=large_gib, boot_seconds=9),
    )
    waits = Waits(c)
    c.apply(daemon_set("agent", "100m"), budget("api", maxUnavailable=1))
    if "--expander=priority" in flags:
        c.apply(priorities(PRIORITIES))
    if placeholders:
        c.apply(
            {"kind": "PriorityClass", "metadata": {"name": "placeholder"}, "value": -1},
            deployment("spare", PLACEHOLDERS, "3500m", priorityClassName="placeholder"),
        )
    for app in APPS:
        _scale(c, app, 3)
    c.start(*flags)
    c.until(lambda: c.kubelet.count("Running") >= 3 * len(APPS), 120, lambda: f"the apps did not start: {c.state()}")
    time.sleep(SETTLING_SECONDS)

    since, start, evicted = datetime.now(UTC), time.monotonic(), len(c.kubelet.evicted)
    for at, step in _timeline(c, random.Random(seed)):
        time.sleep(max(0, start + at - time.monotonic()))
        c.require_alive()
        step()
    time.sleep(max(0, start + SECONDS - time.monotonic()))
    until, end, evictions = datetime.now(UTC), time.monotonic(), len(c.kubelet.evicted) - evicted
    time.sleep(3)  # For the log's last commit.
    check(not c.kubelet.killed, f"nodes were deleted under {sorted(c.kubelet.killed)}")

    founded = sum(group.size for group in c.cloud.groups.values()) * (end - start)
    resized = sum(resize.delta * max(0, end - max(resize.at, start)) for resize in c.cloud.resizes)
    return Measures(
        since.isoformat(), until.isoformat(), (founded + resized) / 3600, waits.total(start, end), evictions
    )


def _timeline(c: Cluster, chance: random.Random) -> list[tuple[float, Callable[[], object]]]:
    """Each app follows a common tide, with a lag and noise of its own. Now and then a bare pod comes and goes."""
    steps: list[tuple[float, Callable[[], object]]] = []
    period = chance.uniform(70, 90)
    for app, (cores, _) in APPS.items():
        lag, at = chance.uniform(0, 12), chance.uniform(0, 5)
        while at < SECONDS:
            tide = 0.6 - 0.4 * math.cos(2 * math.pi * (at - lag) / period)
            replicas = round(PEAK_CORES * tide * chance.uniform(0.85, 1.15) / cores)
            steps.append((at, functools.partial(_scale, c, app, replicas)))
            at += chance.uniform(6, 12)
    for name in (f"task-{n}" for n in range(SECONDS // 30)):
        at = chance.uniform(0, SECONDS - 30)
        delete = functools.partial(c.plane.call, "DELETE", f"/api/v1/namespaces/default/pods/{name}")
        steps += [(at, functools.partial(c.apply, bare_pod(name, "1"))), (at + chance.uniform(10, 25), delete)]
    return sorted(steps, key=lambda step: step[0])


def _scale(c: Cluster, app: str, replicas: int) -> None:
    cores, gib = APPS[app]
    c.apply(deployment(app, replicas, str(cores), memory=f"{gib}Gi"))
