"""A workload that rises and falls, and knows exactly how many nodes each step should add or remove."""

import math
import random
import time

from cloud import Group
from cluster import Cluster, check
from manifests import deployment

# A write whose outcome is unknown holds its group for 30 s, and a node that was sealed stays closed for 2 minutes.
RISE_SECONDS, FALL_SECONDS = 120, 360
FLAGS = ("--scale-down-unneeded-time=2s", "--scale-down-delay-after-add=0s", "--scale-down-delay-after-failure=0s")


class Lane:
    """One Deployment on a group of its own."""

    def __init__(self, c: Cluster, name: str, pods_per_node: int) -> None:
        self.c, self.name, self.pods_per_node = c, name, pods_per_node
        self.group = Group(name, max=1000, labels={"lane": name}, boot_seconds=0.5)
        self.replicas = self.steps = 0
        self.longest_wait = 0.0
        self.settled = True
        self._change = self._first_resize = 0
        self._began = 0.0

    @property
    def nodes_needed(self) -> int:
        return math.ceil(self.replicas / self.pods_per_node)

    def rise(self, nodes: int = 1) -> None:
        self.scale(self.replicas + nodes * self.pods_per_node)

    def scale(self, replicas: int) -> None:
        check(self.settled, f"{self.name} is still at its last step")
        before, self.replicas = self.nodes_needed, replicas
        self._change, self._first_resize = self.nodes_needed - before, len(self.c.cloud.resizes)
        self._began, self.settled = time.monotonic(), False
        cpu = f"{3600 // self.pods_per_node}m"
        self.c.apply(deployment(self.name, replicas, cpu, nodeSelector={"lane": self.name}))

    def observe(self) -> None:
        """Fails at a resize that the step does not call for, and at a step that takes too long."""
        deltas = [it.delta for it in self.c.cloud.resizes[self._first_resize :] if it.group == self.name]
        step = f"{self.name} needs a change of {self._change} nodes and got {deltas}"
        check(all(delta * self._change > 0 for delta in deltas) and abs(sum(deltas)) <= abs(self._change), step)
        if self.settled:
            return
        phases = [it["status"]["phase"] for it in self.c.kubelet.pods() if it["metadata"]["labels"]["app"] == self.name]
        waited = time.monotonic() - self._began
        check(waited < (RISE_SECONDS if self._change > 0 else FALL_SECONDS), f"after {waited:.0f} s {step}: {phases}")
        if self._change > 0:
            self.longest_wait = max(self.longest_wait, waited)
        self.settled = sum(deltas) == self._change and phases == ["Running"] * self.replicas
        self.steps += self.settled


class Workload:
    """In two lanes a pod fills a node. In the third, nodes are shared, and must be drained when it falls."""

    def __init__(self, c: Cluster, seed: int) -> None:
        self.c = c
        self.random = random.Random(seed)
        self.lanes = [Lane(c, "web", 1), Lane(c, "jobs", 1), Lane(c, "shared", 4)]
        c.boot(*(lane.group for lane in self.lanes))

    def observe(self) -> None:
        self.c.require_alive()
        check(not self.c.cloud.refused_writes, f"the cloud refused {self.c.cloud.refused_writes}")
        for lane in self.lanes:
            lane.observe()

    def advance(self) -> None:
        """Gives each lane that has settled its next step."""
        self.observe()
        for lane in (lane for lane in self.lanes if lane.settled):
            if lane.replicas <= 2:
                lane.rise(self.random.randint(1, 4))
            else:
                lane.scale(self.random.choice([0, 2, 2]))

    def settle(self, *lanes: Lane) -> None:
        """Waits for these lanes, or all. Each has its own deadline."""
        while not all(lane.settled for lane in lanes or self.lanes):
            time.sleep(0.05)
            self.observe()

    def figures(self) -> dict[str, float]:
        return {
            "steps": sum(lane.steps for lane in self.lanes),
            "nodes_added": self.c.cloud.added(),
            "evictions": len(self.c.kubelet.evicted),
            "longest_wait_s": round(max(lane.longest_wait for lane in self.lanes), 1),
        }
