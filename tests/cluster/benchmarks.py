"""Speed, footprint and cost, measured from outside. Each public function returns its figures; lower is better.

RIG_NODES sets the size of the large cluster (default 1,000 nodes, 30 pods each); RIG_SEED picks the workloads.
RIG_BURST_SECONDS cuts its burst short, so that the figures of a slow autoscaler are lower bounds.
RIG_TRACE is the path of the trace that `trace_cost` needs: see README.md.
"""

import csv
import json
import os
import random
import statistics
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cloud import GPU, ZONE, Group, hourly_price, now
from cluster import Cluster, check
from control_plane import Json
from kubelet import pod_path, running_status
from manifests import apart, container, deployment, selector, spread, template

NODES = int(os.environ.get("RIG_NODES", 1000))
SEED = int(os.environ.get("RIG_SEED", 1))
BURST_SECONDS = float(os.environ.get("RIG_BURST_SECONDS", 1800))
PODS_PER_NODE, PODS_PER_APP = 30, 50
NEVER = 86_400  # Seconds to boot, so that the figures hold the autoscaler's time alone.
TRACE = Path(os.environ.get("RIG_TRACE", ""))
TRACE_MACHINES = [
    (96, 384, 8),
    (104, 512, 2),
    (32, 256, 0),
    (16, 120, 2),
    (96, 512, 0),
    (128, 768, 8),
    (96, 384, 0),
    (32, 128, 4),
    (32, 128, 0),
    (8, 32, 1),
]  # Cores, GiB and GPUs: the trace's commonest.


def _each(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, items))


def _app(c: Cluster, name: str, cpu: str, memory: str, **spec: Any) -> Callable[..., Json]:
    """Creates a ReplicaSet, and returns a function that creates a pod of it. No controller is running."""
    env = [{"name": f"SETTING_{n}", "value": f"{name}-value-{n}"} for n in range(8)]
    main = container(
        cpu,
        memory,
        env=env,
        ports=[{"containerPort": 8080}],
        readinessProbe={"httpGet": {"path": "/ready", "port": 8080}},
    )
    body = template(name, cpu, containers=[main], **spec)
    owner = c.plane.create(
        {
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "metadata": {"name": name},
            "spec": {"replicas": PODS_PER_APP, "selector": selector(name), "template": body},
        }
    )
    reference = {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "name": name,
        "uid": owner["metadata"]["uid"],
        "controller": True,
    }

    def create(number: int, node: str = "") -> Json:
        meta = {**body["metadata"], "name": f"{name}-{number}", "ownerReferences": [reference]}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": {**body["spec"], "nodeName": node}}
        c.plane.create(pod)
        return pod

    return create


def _refuse(c: Cluster, pod: Json) -> float:
    """Marks a pod as the scheduler does when no node fits. Returns when the request left."""
    sent = time.monotonic()
    refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": now()}
    c.plane.patch(f"{pod_path(pod)}/status", {"status": {"conditions": [refusal]}})
    return sent


def _fill(c: Cluster) -> list[Json]:
    """Fills every node to 94 % of its cores. One app in five has anti-affinity, and one in five a zone spread."""
    nodes = [name for group in c.cloud.groups.values() for name in group.instances]
    rules: list[Callable[[str], Json]] = [
        lambda a: {"affinity": apart(a)},
        lambda a: {"topologySpreadConstraints": spread(a, ZONE, maxSkew=50)},
    ]
    names = [f"app{n}" for n in range(-(-len(nodes) * PODS_PER_NODE // PODS_PER_APP))]
    apps = [_app(c, name, "500m", "1Gi", **(rules[n % 5](name) if n % 5 < 2 else {})) for n, name in enumerate(names)]
    return _each(lambda n: apps[n // PODS_PER_APP](n, nodes[n % len(nodes)]), range(len(nodes) * PODS_PER_NODE))


def _added(c: Cluster, count: int, within: float) -> float:
    """When the autoscaler had asked for `count` nodes in all."""
    c.until(lambda: c.cloud.added() >= count, within, lambda: f"wanted {count} new nodes, saw {c.cloud.added()}")
    total = 0
    return next(r.at for r in c.cloud.resizes if (total := total + max(r.delta, 0)) >= count)


def _settle(c: Cluster, quiet: float, within: float) -> None:
    """Waits until no pod is pending and the cloud has had no resize for `quiet` seconds."""
    start = time.monotonic()

    def settled() -> bool:
        last = max([start, *(resize.at for resize in c.cloud.resizes[-1:])])
        return not c.kubelet.count("Pending") and time.monotonic() - last > quiet

    c.until(settled, within, lambda: f"not settled: {c.state()}")


def _boot_large(c: Cluster) -> list[Json]:
    """Returns the pods that fill it."""
    c.boot(
        *(
            Group(
                f"pool-{n:02}",
                max=NODES,
                size=NODES // 12 + (n < NODES % 12),
                cpu=16,
                memory_gib=64,
                zone="abc"[n % 3],
                labels={"pool": f"p{n // 3}"},
                boot_seconds=NEVER,
            )
            for n in range(12)
        ),
        controllers=False,
    )
    return _fill(c)


def _reactions(c: Cluster, pods: list[Json], rng: random.Random) -> list[float]:
    """For each pod in turn, the time from its refusal to the cloud call."""
    reactions = []
    for count, pod in enumerate(pods, c.cloud.added() + 1):
        time.sleep(rng.uniform(3, 8))
        sent = _refuse(c, pod)
        reactions.append(_added(c, count, 300) - sent)
    return reactions


def large_cluster(c: Cluster) -> Json:
    """Start-up, reaction to one pod, a minute of churn, then a burst of two constrained pods for every node."""
    rng = random.Random(SEED)
    resident = _boot_large(c)
    whole_node = _app(c, "whole-node", "16", "1Gi")
    singles = [whole_node(n) for n in range(8)]
    kinds: list[Callable[[str], Json]] = [
        lambda a: {},
        lambda a: {"affinity": apart(a)},
        lambda a: {"topologySpreadConstraints": spread(a, ZONE)},
        lambda a: {"nodeSelector": {"pool": f"p{rng.randrange(4)}"}, "affinity": apart(a)},
    ]
    apps = [
        _app(c, f"burst{n}", "2", f"{rng.randint(1, 8)}Gi", **kinds[n % 4](f"burst{n}")) for n in range(NODES // 10)
    ]
    burst = _each(lambda n: apps[n % len(apps)](n), range(NODES * 2))
    _refuse(c, singles[0])

    autoscaler = c.start("--max-node-provision-time=24h", quick=False)
    figures = {"start_s": _added(c, 1, 600) - autoscaler.started, "start_cpu_s": autoscaler.cpu_seconds()}

    reactions = _reactions(c, singles[1:], rng)
    figures |= {"react_median_s": statistics.median(reactions), "react_max_s": max(reactions)}

    start, cpu = time.monotonic(), autoscaler.cpu_seconds()
    for tick in range(600):  # Each second, ten pods become ready and ten nodes report in.
        pod = rng.choice(resident)
        c.plane.patch(f"{pod_path(pod)}/status", {"status": running_status()})
        beat = {"type": "Ready", "status": "True", "lastHeartbeatTime": now(), "lastTransitionTime": c.cloud.since}
        c.plane.patch(f"/api/v1/nodes/{pod['spec']['nodeName']}/status", {"status": {"conditions": [beat]}})
        time.sleep(max(0, start + (tick + 1) / 10 - time.monotonic()))
    figures["steady_cpu_s_per_min"] = (autoscaler.cpu_seconds() - cpu) * 60 / (time.monotonic() - start)

    before, cpu, least = c.cloud.added(), autoscaler.cpu_seconds(), len(burst) // 8
    first = time.monotonic()
    last = max(_each(lambda pod: _refuse(c, pod), burst))

    def is_served() -> bool:
        return c.cloud.added() >= before + least

    c.until(lambda: is_served() or time.monotonic() > last + BURST_SECONDS, BURST_SECONDS + 60, str)
    figures |= {"burst_arrival_s": last - first, "burst_cpu_s": autoscaler.cpu_seconds() - cpu}
    if served := is_served():
        _settle(c, quiet=45, within=1800)
    figures |= {
        "burst_cut_short": not served,
        "burst_lag_s": max(0, (_added(c, c.cloud.added(), 0) if served else time.monotonic()) - last),
        "burst_nodes": c.cloud.added() - before,
        "burst_nodes_least": least,
        "peak_mib": autoscaler.memory_mib("VmHWM"),
        "disk_mib": sum(
            f.stat().st_size for f in autoscaler.folder.rglob("*") if f.is_file() and f.name != "autoscaler.log"
        )
        / 2**20,
    }
    return {name: round(value, 3) for name, value in figures.items()}


def reaction_beside_readers(c: Cluster) -> Json:
    """tidelog only: the reaction to one pod, alone and then while its API answers and replays without pause."""
    rng = random.Random(SEED)
    _boot_large(c)
    whole_node = _app(c, "whole-node", "16", "1Gi")
    first, *pods = [whole_node(n) for n in range(15)]
    _refuse(c, first)
    autoscaler = c.start("--max-node-provision-time=24h", quick=False)
    _added(c, 1, 600)
    alone, alone_mib = _reactions(c, pods[:7], rng), autoscaler.memory_mib("VmHWM")

    done, server = threading.Event(), f"--server=http://127.0.0.1:{autoscaler.api_port}"

    def keep_asking(question: str) -> int:
        answers = 0
        while not done.is_set():
            subprocess.run([c.command[0], *question.split(), server], check=True, stdout=subprocess.DEVNULL)
            answers += 1
        return answers

    questions = ["replay what-if --limit=pool-00=0:900", "verify", "state", "explain pod/whole-node-0"]
    with ThreadPoolExecutor(len(questions)) as pool:
        counts = pool.map(keep_asking, questions)
        try:
            beside = _reactions(c, pods[7:], rng)
        finally:
            done.set()
    figures = {"answers": sum(counts), "alone_peak_mib": alone_mib, "beside_peak_mib": autoscaler.memory_mib("VmHWM")}
    for name, reactions in (("alone", alone), ("beside", beside)):
        figures |= {f"{name}_median_s": statistics.median(reactions), f"{name}_max_s": max(reactions)}
    return {name: round(value, 3) for name, value in figures.items()}


def trial_commands(c: Cluster) -> Json:
    """tidelog only: the commands by which it is tried, on a dump of the large cluster and on a shadow run's log."""
    _boot_large(c)
    _refuse(c, _app(c, "whole-node", "16", "1Gi")(0))
    dump, groups = c.folder / "dump.json", c.folder / "groups.yaml"
    dump.write_text(c.kubectl("get", "nodes,pods,ns,rs", "-A", "-ojson"))
    groups.write_text(json.dumps([{"name": name, "max": NODES} for name in c.cloud.groups]))
    shadow = c.start("--dry-run", quick=False)
    c.until(lambda: bool(shadow.lines("would grow")), 600, lambda: f"it proposed nothing: {shadow.lines()[-5:]}")
    store = f"--store={shadow.folder / 'tidelog.db'}"
    commands = {
        "plan_s": ["plan", str(dump), f"--groups={groups}"],
        "audit_shadow_s": ["audit", "shadow", store],
        "backup_s": ["backup", store, str(c.folder / "copy.db")],
    }
    figures = {"dump_mib": dump.stat().st_size / 2**20}
    for name, arguments in commands.items():
        start = time.monotonic()
        subprocess.run([c.command[0], *arguments], check=True, stdout=subprocess.DEVNULL)
        figures[name] = time.monotonic() - start
    return {name: round(value, 3) for name, value in figures.items()}


def scale_down(c: Cluster) -> Json:
    """120 nodes at a quarter of their cores. 30 would do; the default threshold is met at 60."""
    c.boot(Group("pool", min=1, max=120, size=120))
    c.apply(*(deployment(f"app{n}", 20, "500m") for n in range(12)))
    c.expect(running=240, within=120)
    autoscaler = c.start("--max-scale-down-parallelism=30", "--max-drain-parallelism=30")
    c.until(lambda: c.state()["nodes"] <= 60, 900, lambda: f"too few nodes went: {c.state()}")
    _settle(c, quiet=25, within=900)
    return {
        "seconds": round(c.cloud.resizes[-1].at - autoscaler.started, 1),
        "cpu_s": autoscaler.cpu_seconds(),
        **{name: c.state()[name] for name in ("nodes", "evicted", "added")},
    }


def trace_cost(c: Cluster) -> Json:
    """400 pods of a production GPU cluster arrive, then half leave. Waste is price paid over price asked, less 1."""
    check(TRACE.is_file(), "set RIG_TRACE to the path of openb_pod_list_default.csv")
    rng = random.Random(SEED)
    with open(TRACE, newline="") as file:
        pods = rng.sample(
            [(int(r["cpu_milli"]), int(r["memory_mib"]), int(r["num_gpu"])) for r in csv.DictReader(file)], 400
        )
    c.boot(
        Group("system", min=1, max=1, size=1, cpu=1, memory_gib=1),
        *(
            Group(f"m{cpu}x{gib}x{gpus}", max=400, cpu=cpu, memory_gib=gib, gpus=gpus)
            for cpu, gib, gpus in TRACE_MACHINES
        ),
    )

    def run(wanted: Counter[tuple[int, int, int]]) -> None:
        for cpu, mib, gpus in sorted(set(pods)):
            main = container(f"{cpu}m", f"{mib}Mi", extra={GPU: str(gpus)} if gpus else None)
            c.apply(deployment(f"job-{cpu}-{mib}-{gpus}", wanted[cpu, mib, gpus], "0", containers=[main]))

    def waste(running: list[tuple[int, int, int]]) -> float:
        asked = sum(hourly_price(cpu / 1000, mib / 1024, gpus) for cpu, mib, gpus in running)
        return round(c.cloud.hourly_price() / asked - 1, 3)

    run(Counter(pods))
    c.expect(pending=400, within=120)
    c.start("--max-drain-parallelism=10")
    figures = {"all_running_s": round(c.expect(running=400, within=900), 1), "waste_on_arrival": waste(pods)}
    _settle(c, quiet=25, within=900)
    figures["waste_settled"] = waste(pods)
    run(Counter(pods[:200]))
    c.expect(running=200, within=120)
    _settle(c, quiet=25, within=900)
    return figures | {"waste_after_half_left": waste(pods[:200]), "evicted": c.state()["evicted"]}
