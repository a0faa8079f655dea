"""What is true behind any vendor's API: pools, their machines, and the faults that a case gives them."""

import contextlib
import copy
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from cluster import Cluster
from control_plane import AWAY, Conflict, Json, NotFound

RETRY_AFTER = 2
STEP_SECONDS = 0.5  # How long a machine takes to fail, to stop or to go.

State = Literal["booting", "running", "failed", "leaving", "parking", "parked", "starting"]
Shortage = Literal["stock-out", "quota"]
# What becomes of the next write. A held one is never answered, and tells the case that it may kill the caller.
Fate = Literal["reply-lost", "held-before", "held-after"]


class Throttled(Exception):
    pass


class Unanswered(Exception):
    def __init__(self, hang: bool) -> None:
        self.hang = hang


@dataclass
class Machine:
    serial: int
    name: str
    state: State
    due: float = 0  # When its state moves on.
    shortage: Shortage | None = None  # Why it failed.


@dataclass
class Pool:
    name: str
    min: int = 0
    max: int = 12
    size: int = 0  # At the start.
    cpu: int = 4
    zone: int = 1
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Json] = field(default_factory=list)
    traits: set[str] = field(default_factory=set)  # Each stand-in says which it knows.
    boot_seconds: float = 1

    shortage: Shortage | None = None
    throttled_reads: int = 0
    throttled_writes: int = 0
    stale_seconds: float = 0  # For this long after a write, reads show what was before it.
    fate: Fate | None = None
    hangs: bool = False

    target: int = 0  # Without parked machines.
    machines: list[Machine] = field(default_factory=list)
    version: int = 0
    launches: list[tuple[float, Shortage | None]] = field(default_factory=list)  # By the wall clock.
    bought: int = 0
    is_held: bool = False
    not_before: float = 0
    past: tuple[float, Pool] | None = None

    @property
    def memory_gib(self) -> int:
        return self.cpu * 4

    @property
    def members(self) -> list[Machine]:
        return self.those("booting", "running", "failed", "starting")

    @property
    def is_changing(self) -> bool:
        return bool(self.those("booting", "leaving"))

    def those(self, *states: State) -> list[Machine]:
        return [machine for machine in self.machines if machine.state in states]


class Fleet:
    """Machines boot into Nodes by themselves. Whoever reads or writes holds `lock`."""

    def __init__(
        self, c: Cluster, pools: list[Pool], node: Callable[[Pool, Machine], Json], lists_failures: bool
    ) -> None:
        self.c = c
        self.pools = pools
        self.lock = threading.RLock()
        self.misdeeds: list[str] = []
        self._node = node
        self._lists_failures = lists_failures  # Whether a launch that fails leaves a machine to delete.
        self._serials = itertools.count(101)

    def start(self, on_tick: Callable[[], None]) -> None:
        for pool in self.pools:
            self.resize(pool, pool.size)
            pool.bought = 0
            for machine in pool.machines:
                self._advance(pool, machine)
        threading.Thread(target=self._run, args=[on_tick], daemon=True).start()

    def read(self, pool: Pool) -> Pool:
        """The pool as a call about it alone sees it."""
        if pool.hangs:
            raise Unanswered(hang=True)
        if pool.throttled_reads:
            pool.throttled_reads -= 1
            raise Throttled
        return self.seen(pool)

    def seen(self, pool: Pool) -> Pool:
        return pool.past[1] if pool.past and time.monotonic() < pool.past[0] else pool

    @contextlib.contextmanager
    def write(self, pool: Pool) -> Iterator[None]:
        if time.monotonic() < pool.not_before:
            self.misdeeds.append(f"{pool.name} was written to before its Retry-After had passed")
        if pool.throttled_writes:
            pool.throttled_writes, pool.not_before = pool.throttled_writes - 1, time.monotonic() + RETRY_AFTER
            raise Throttled
        fate, before = pool.fate, copy.deepcopy(self.seen(pool))
        if fate != "held-before":
            yield
            pool.version += 1
            if pool.stale_seconds and self.seen(pool) is pool:
                before.past = None
                pool.past = (time.monotonic() + pool.stale_seconds, before)
        if fate:
            pool.fate, pool.is_held = None, fate != "reply-lost"
            raise Unanswered(hang=pool.is_held)

    def resize(self, pool: Pool, target: int, names: list[str] | None = None) -> None:
        """A target below the members costs the busiest of them."""
        if target > pool.target:
            pool.launches.append((time.time(), pool.shortage))
        pool.target = target
        for machine in sorted(pool.members, key=self._load)[target:]:
            self.misdeeds.append(f"a bare shrink of {pool.name} killed {machine.name}")
            self._move(machine, "leaving")
        self._launch(pool, names or [])

    def remove(self, pool: Pool, machine: Machine, park: bool = False) -> None:
        if machine not in pool.members:
            self.misdeeds.append(f"{machine.name} was removed while it was {machine.state}")
        pool.target -= 1
        self._move(machine, "parking" if park else "leaving")

    def resume(self, pool: Pool, machine: Machine) -> None:
        pool.target += 1
        self._move(machine, "starting", pool.boot_seconds)

    def reset(self, pool: Pool, target: int) -> None:
        """The cloud itself lowers the target, and takes the newest machines."""
        with self.lock:
            for machine in pool.members[target:]:
                self.c.plane.patch(f"/api/v1/nodes/{machine.name}", {"spec": {"unschedulable": True}})
                self.remove(pool, machine)

    def _load(self, machine: Machine) -> int:
        return sum(pod["spec"].get("nodeName") == machine.name for pod in self.c.kubelet.pods())

    def _move(self, machine: Machine, state: State, seconds: float = STEP_SECONDS) -> None:
        machine.state, machine.due = state, time.monotonic() + seconds

    def _launch(self, pool: Pool, names: list[str]) -> None:
        while len(pool.members) < pool.target and (self._lists_failures or not pool.shortage):
            serial = next(self._serials)
            machine = Machine(serial, names.pop() if names else f"{pool.name}-{serial}", "booting", 0, pool.shortage)
            self._move(machine, "booting", STEP_SECONDS if pool.shortage else pool.boot_seconds)
            pool.machines.append(machine)
            pool.bought += not pool.shortage

    def _run(self, on_tick: Callable[[], None]) -> None:
        while not self.c.plane.stopped:
            with contextlib.suppress(*AWAY), self.lock:
                for pool in self.pools:
                    for machine in [it for it in pool.machines if it.due <= time.monotonic()]:
                        self._advance(pool, machine)
                on_tick()
            time.sleep(0.1)

    def _advance(self, pool: Pool, machine: Machine) -> None:
        plane, path = self.c.plane, f"/api/v1/nodes/{machine.name}"
        match machine.state:
            case "booting" if machine.shortage:
                machine.state = "failed"
            case "booting":
                with contextlib.suppress(Conflict):  # An earlier try went through.
                    plane.create(self._node(pool, machine))
                machine.state = "running"
            case "starting":
                plane.patch(f"{path}/status", {"status": self._node(pool, machine)["status"]})
                machine.state = "running"
            case "parking":
                self.c.kubelet.node_deleted(machine.name)
                plane.patch(f"{path}/status", {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})
                machine.state = "parked"
            case "leaving":
                self.c.kubelet.node_deleted(machine.name)
                with contextlib.suppress(NotFound):  # It never joined.
                    plane.call("DELETE", path)
                pool.machines.remove(machine)
