"""What every vendor's stand-in is, and what a case may ask of one."""

import json
import os
import subprocess
import traceback
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from cloud import ZONE, Group
from clouds.fleet import RETRY_AFTER, Fleet, Machine, Pool, Throttled, Unanswered
from clouds.web import Call, Reply, serve
from cluster import Autoscaler, Cluster, check
from control_plane import Json

INSTANCE_TYPE = "node.kubernetes.io/instance-type"


class StandIn(ABC):
    lists_failures = False  # Whether a launch that fails leaves a machine to delete.
    types_quotas = True  # Whether a quota can be told from a stock-out.

    def __init__(self, c: Cluster, *pools: Pool) -> None:
        self.c = c
        self.pools = list(pools)
        self.fleet = Fleet(c, self.pools, self.node, self.lists_failures)
        self.page_size = 1000
        self.calls: Counter[str] = Counter()
        self.secrets: list[str] = []
        self.origin = serve(self.answer)
        self.prepare()

    # The vendor's part

    @abstractmethod
    def prepare(self) -> None:
        """Makes the account's credentials."""

    @abstractmethod
    def flags(self) -> list[str]:
        """Those that name the provider. `naming` has those that name its groups."""

    @abstractmethod
    def environment(self) -> dict[str, str]:
        """Credentials, and every endpoint that the provider knows."""

    @abstractmethod
    def provider_id(self, pool: Pool, machine: Machine) -> str: ...

    @abstractmethod
    def handle(self, call: Call) -> Reply: ...

    def group_id(self, pool: Pool) -> str:
        return pool.name

    def naming(self) -> list[str]:
        return [f"--nodes={pool.min}:{pool.max}:{self.group_id(pool)}" for pool in self.pools]

    def mark(self, pool: Pool) -> dict[str, str]:
        """A label of this pool's nodes alone, which its template must foresee."""
        return {INSTANCE_TYPE: f"type-{pool.name}"}

    def zone(self, pool: Pool) -> str:
        return f"zone-{pool.zone}"

    def throttled(self) -> Reply:
        return Reply({"code": "TooManyRequests", "message": "Slow down"}, 429)

    def install(self) -> None:  # noqa: B027
        """Runs once the API server is up."""

    def tick(self) -> None:  # noqa: B027
        """Runs ten times a second."""

    # What stand-ins share

    def group(self, pool: Pool) -> Group:
        labels = self.mark(pool) | pool.labels | {ZONE: self.zone(pool)}
        return Group(pool.name, cpu=pool.cpu, memory_gib=pool.memory_gib, labels=labels, taints=pool.taints)

    def node(self, pool: Pool, machine: Machine) -> Json:
        node = self.group(pool).node(machine.name)
        node["spec"]["providerID"] = self.provider_id(pool, machine)
        return node

    def find[T](self, items: Iterable[T], key: Callable[[T], object], wanted: object) -> T:
        for item in items:
            if key(item) == wanted:
                return item
        raise Reply({"code": "NotFound", "message": f"There is no {wanted}"}, 404)

    def page[T](self, items: list[T], order: Callable[[T], str], after: str | None) -> tuple[list[T], str | None]:
        """The items that follow `after`, and what the next page follows."""
        rest = [item for item in sorted(items, key=order) if order(item) > (after or "")]
        return rest[: self.page_size], order(rest[self.page_size - 1]) if len(rest) > self.page_size else None

    def secret(self, text: str) -> str:
        self.secrets.append(text)
        return text

    def file(self, name: str, text: str) -> str:
        path = self.c.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return str(path)

    def answer(self, call: Call) -> Reply:
        try:
            with self.fleet.lock:
                return self.handle(call)
        except Reply as refusal:
            return refusal
        except Throttled:
            reply = self.throttled()
            return Reply(reply.body, reply.status, {"Retry-After": str(RETRY_AFTER)})
        except Unanswered:
            raise
        except Exception:
            self.fleet.misdeeds.append(f"{call.method} {call.target} could not be served: {traceback.format_exc()}")
            return Reply(status=500)

    # A case's part

    def boot(self, kubernetes: bool = True) -> None:
        if kubernetes:
            self.c.plane.start_api()
            self.c.plane.start_controllers()
            self.c.kubelet.start()
        self.install()
        self.fleet.start(self.tick)

    def start(self, *flags: str, named: bool = True) -> Autoscaler:
        """A case has a process of its own, whose environment the autoscaler inherits."""
        environment = self.isolated(self.environment())
        os.environ.clear()
        os.environ.update(environment)
        return self.c.start("--cloud-config=", *self.flags(), *(self.naming() if named else []), *flags)

    def doctor(self, *flags: str, named: bool = True, **variables: str) -> tuple[int, str]:
        return self.examine([*self.flags(), *(self.naming() if named else []), *flags], self.environment() | variables)

    def examine(self, flags: list[str], variables: dict[str, str]) -> tuple[int, str]:
        """The status and the output of `tidelog doctor`."""
        command = [self.c.command[0], "doctor", f"--kubeconfig={self.c.plane.kubeconfig}", *flags]
        result = subprocess.run(
            command, env=self.isolated(variables), cwd=self.c.folder, capture_output=True, text=True
        )
        self.require_no_secret(result.stdout + result.stderr)
        return result.returncode, result.stdout + result.stderr

    def state(self) -> dict[str, int]:
        """Each pool's target, 'bought', and the pods that are 'running' and 'pending'."""
        pods = {"running": self.c.kubelet.count("Running"), "pending": self.c.kubelet.refused()}
        return {pool.name: pool.target for pool in self.pools} | pods | {"bought": sum(p.bought for p in self.pools)}

    def until(self, holds: Callable[[], object], describe: Callable[[], str], within: float = 40) -> None:
        self.c.until(lambda: self.fleet.misdeeds or holds(), within, describe)
        check(not self.fleet.misdeeds, "; ".join(self.fleet.misdeeds))

    def expect(self, within: float = 40, **wanted: int) -> None:
        """Waits for part of `state`, and for every machine to come to rest."""

        def holds() -> bool:
            is_moving = any(pool.those("booting", "leaving", "parking", "starting") for pool in self.pools)
            return wanted.items() <= self.state().items() and not is_moving

        self.until(holds, lambda: f"wanted {wanted}, have {self.state()}", within)

    def expect_line(self, text: str) -> None:
        self.until(lambda: self.c.autoscalers[-1].lines(text), lambda: f"no line says {text!r}")

    def finish(self) -> list[Json]:
        """Ends the run, checks that it kept its secrets, and returns its events."""
        check(not self.fleet.misdeeds, "; ".join(self.fleet.misdeeds))
        autoscaler = self.c.autoscalers[-1]
        autoscaler.kill()
        self.require_no_secret("\n".join(autoscaler.lines()))
        events = export(self.c, autoscaler.folder / "tidelog.db")
        self.require_no_secret(json.dumps(events))
        return events

    def require_no_secret(self, text: str) -> None:
        check(not [secret for secret in self.secrets if secret in text], "a credential was given away")

    def isolated(self, variables: dict[str, str]) -> dict[str, str]:
        """Nothing of this machine's, so that no real account or proxy can be found."""
        return {"PATH": os.environ["PATH"], "HOME": str(self.c.folder)} | variables


def export(c: Cluster, log: Path) -> list[Json]:
    lines = subprocess.run([c.command[0], "export", f"--store={log}"], check=True, capture_output=True).stdout
    return [json.loads(line) for line in lines.splitlines()]


def setbacks(found: object) -> list[tuple[str, str]]:
    """Each group that events put in backoff, with the kind of its fault."""
    if isinstance(found, dict) and "setbacks" in found:
        return [(it["group"], it["cause"].get("fault", {}).get("kind", "")) for it in found["setbacks"]]
    parts = found.values() if isinstance(found, dict) else found if isinstance(found, list) else []
    return [setback for part in parts for setback in setbacks(part)]
