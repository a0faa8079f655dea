"""Plays every story on each provider: no instance may be bought twice, and no busy one lost."""

import subprocess
from collections import deque

import yaml

from clouds.amazon import Amazon
from clouds.azure import Azure
from clouds.clusterapi import ClusterApi
from clouds.exoscale import Exoscale
from clouds.external import External
from clouds.fleet import Pool
from clouds.google import Google
from clouds.naver import Naver
from clouds.oracle import Oracle
from clouds.standin import StandIn, export, setbacks
from clouds.stories import STORIES, Asked, Crash, GivenUp, Meet, Settled, Step, Story, Want
from cluster import Cluster, check
from control_plane import Json
from manifests import deployment

FLAGS = (
    "--scan-interval=2s",
    "--scale-down-delay-type-local",
    "--initial-node-group-backoff-duration=4s",
    "--max-node-group-backoff-duration=4s",
    "--cloud-client-qps=500",
)


def exoscale(c: Cluster) -> None:
    _play(Exoscale(c, *_pools(set(), {"plain"})))


def oci_instance_pools(c: Cluster) -> None:
    _play(Oracle(c, *_pools(set(), {"fixed"})))


def oci_oke(c: Cluster) -> None:
    _play(Oracle(c, *_pools({"oke"}, {"oke", "fixed"})))


def azure(c: Cluster) -> None:
    cloud = Azure(c, *_pools(set(), {"flexible", "isolated"}))
    cloud.forces_delete = True
    _play(cloud)


def nks(c: Cluster) -> None:
    _play(Naver(c, *_pools({"live-count"}, set())))


def clusterapi(c: Cluster) -> None:
    _play(ClusterApi(c, *_pools({"annotated"}, set(), {"MachineSet"}, {"MachinePool"})))


def aws(c: Cluster) -> None:
    _play(Amazon(c, *_pools(set(), {"mixed"}, {"configured"})))


def gce(c: Cluster) -> None:
    _play(Google(c, *_pools(set())))


def externalgrpc(c: Cluster) -> None:
    _play(External(c, *_pools(set())))


def simulator(c: Cluster) -> None:
    """Its cloud knows no quota, and has no pages."""
    for story in STORIES:
        file, log = c.folder / f"{story.name}.yaml", c.folder / f"{story.name}.db"
        file.write_text(yaml.safe_dump(_scenario(story)))
        result = subprocess.run([c.command[0], "simulate", str(file), f"--store={log}"], capture_output=True, text=True)
        check(result.returncode == 0, f"{story.name}: {result.stdout}{result.stderr}")
        _require_setback(story, "pool", setbacks(export(c, log)), types_quotas=False)


def _pools(*variants: set[str]) -> list[Pool]:
    """The stories take the vendor's kinds of pool in turn."""
    return [Pool(it.name, size=it.size, traits=variants[at % len(variants)]) for at, it in enumerate(STORIES)]


def _play(cloud: StandIn) -> None:
    cloud.page_size = 2
    cloud.boot()
    for pool in cloud.pools:
        _take(cloud, pool, Want(pool.size))
    cloud.expect(running=sum(pool.size for pool in cloud.pools))
    cloud.start(*FLAGS)
    left = [(pool, deque(story.steps)) for pool, story in zip(cloud.pools, STORIES, strict=True)]
    # The crash comes first, so that the other stories fill the time in which a lost write might still land.
    crashing = [(pool, steps) for pool, steps in left if Crash() in steps]
    _run(cloud, crashing, until=Crash())
    cloud.until(lambda: all(pool.is_held for pool, _ in crashing), lambda: f"not all wrote: {cloud.state()}")
    restarted = cloud.c.restart()
    cloud.until(lambda: len(restarted.lines(" started, on ")) == 2, lambda: "it did not start again")
    _run(cloud, left, until=None)
    found = setbacks(cloud.finish())
    for pool, story in zip(cloud.pools, STORIES, strict=True):
        check(pool.bought == story.bought, f"{story.name} bought {pool.bought} machines, not {story.bought}")
        check(_take(cloud, pool, story.steps[-1]), f"{story.name} did not stay settled: {cloud.state()}")
        check(not (pool.fate or pool.throttled_reads or pool.throttled_writes), f"{story.name} missed its trouble")
        _require_setback(story, cloud.group_id(pool), found, cloud.types_quotas)


def _run(cloud: StandIn, left: list[tuple[Pool, deque[Step]]], until: Step | None) -> None:
    def advance() -> bool:
        for pool, steps in left:
            while steps and steps[0] != until and _take(cloud, pool, steps[0]):
                steps.popleft()
        return all(not steps or steps[0] == until for _, steps in left)

    cloud.until(advance, lambda: f"stuck at {[(p.name, steps[0]) for p, steps in left if steps]}: {cloud.state()}", 80)


def _take(cloud: StandIn, pool: Pool, step: Step) -> bool:
    """Returns whether the step is over."""
    match step:
        case Want(pods):
            cloud.c.apply(deployment(pool.name, pods, "3", nodeSelector=cloud.mark(pool)))
        case Meet("stock-out" | "quota" as shortage):
            pool.shortage = shortage
        case Meet("reply-lost" | "held-before" | "held-after" as fate):
            pool.fate = fate
        case Meet("throttle"):
            pool.throttled_reads, pool.throttled_writes = 1, 2
        case Meet("stale-reads"):
            pool.stale_seconds = 3
        case Meet("hang"):
            pool.hangs = True
        case Meet("none"):
            pool.shortage = None
        case Asked(target):
            return pool.target == target
        case GivenUp(target):
            said = cloud.c.autoscalers[-1].lines(f"Group {cloud.group_id(pool)} is in backoff")
            return bool(said) and pool.target == target
        case Settled(nodes):
            own = [it for it in cloud.c.kubelet.pods() if it["metadata"]["labels"]["app"] == pool.name]
            is_served = [it["status"]["phase"] for it in own] == ["Running"] * nodes
            return is_served and pool.target == len(pool.machines) == nodes
    return True


def _require_setback(story: Story, group: str, found: list[tuple[str, str]], types_quotas: bool) -> None:
    wanted = "out_of_resources" if story.setback == "quota" and not types_quotas else story.setback
    kinds = {kind for whose, kind in found if whose == group}
    check(not wanted or kinds == {wanted}, f"{story.name}: the log gives {kinds}, not {wanted}")


def _scenario(story: Story) -> Json:
    """The story on the simulator's clock."""
    timeline: list[Json] = []
    wanted = [step.pods for step in story.steps if isinstance(step, Want)]
    call = "delete" if wanted and wanted[0] < story.size else "grow"
    troubles: dict[str, list[Json]] = {
        "stock-out": [{"fail": {"pool": "stock-out"}}],
        "quota": [{"fail": {"pool": "stock-out"}}],
        "none": [{"recover": "pool"}],
        "hang": [{"fail": {"pool": "unreadable"}}],
        "throttle": [{"snag": {"call": it, "is": "unreachable", "times": 2}} for it in ("read-group", "grow")],
        "stale-reads": [{"snag": {"call": "read-group", "is": {"stale": "20s"}, "times": 1000}}],
        "reply-lost": [{"snag": {"call": call, "is": "lost-reply"}}],
        "held-before": [{"snag": {"call": call, "is": "crash-after-append"}}],
        "held-after": [{"snag": {"call": call, "is": {"slow": "80s"}}}],
    }
    seconds = 10

    def add(after: int, *steps: Json) -> None:
        nonlocal seconds
        seconds += after
        timeline.extend({"at": f"{seconds}s"} | step for step in steps)

    for step in story.steps:
        match step:
            case Want(pods):
                add(0, {"scale": {"deployment/web": pods}})
            case Meet(trouble):
                add(0, *troubles[trouble])
            case Asked(target):
                add(3, {"expect": {"sizes": {"pool": target}}})
            case GivenUp(target):
                add(60, {"expect": {"sizes": {"pool": target}}})
            case Crash() if Meet("held-after") in story.steps:
                landed = {"expect": {"sizes": {"pool": wanted[0]}}}
                add(70, landed, {"autoscaler": "kill"}, {"autoscaler": "start"})
            case Crash():
                add(5, {"autoscaler": "start"})
            case Settled(nodes):
                add(600, {"expect": {"sizes": {"pool": nodes}, "running": nodes, "pending": 0}})
    # The simulator counts the instances that failed too.
    add(0, {"expect": {"added": story.bought * (2 if story.setback else 1)}})
    group = {"name": "pool", "size": story.size, "max": 12, "capacity": {"cpu": 4, "memory": "16Gi"}}
    flags = ["--scale-down-unneeded-time=5s", "--scale-down-delay-after-add=5s"]
    objects = [deployment("web", story.size, "3")]
    return {"duration": f"{seconds}s", "flags": flags, "groups": [group], "objects": objects, "timeline": timeline}
