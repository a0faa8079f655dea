"""Whether `tidelog replay what-if` predicts a real run. Each public function is one pair of policies.

The same workload is recorded under both. From the first log alone, what-if must predict the node-hours of both runs
within 5 %, and the direction in which waiting and evictions change. The runs are measured from outside, not from a log.

Run it with one job: the scheduler's pace sways which group is bought, so the runs should meet the same load.

RIG_SEED picks the workload. RIG_FLEET is `mixed`, whose two groups differ in cores, or `even`, whose differ only in
memory. RIG_RECORDINGS names a folder in which recordings are kept, and found again.
"""

import dataclasses
import fcntl
import json
import os
import shutil
import subprocess
from pathlib import Path

from cluster import Cluster, check
from control_plane import Json
from recording import PRIORITIES, Measures, record

SEED = int(os.environ.get("RIG_SEED", 1))
FLEET = os.environ.get("RIG_FLEET", "mixed")
TOLERANCE = 0.05
BASE = ["--expander=least-waste", "--scale-down-unneeded-time=8s", "--scale-down-utilization-threshold=0.5"]


def unneeded_time(c: Cluster) -> Json:
    return _compare(c, "--scale-down-unneeded-time=30s")


def utilisation_threshold(c: Cluster) -> Json:
    return _compare(c, "--scale-down-utilization-threshold=0.2")


def expander(c: Cluster) -> Json:
    """The priorities prefer the large group, which least-waste passes over."""
    return _compare(c, "--expander=priority")


def placeholders(c: Cluster) -> Json:
    """The change makes the placeholders expendable, so that they no longer keep spare nodes."""
    return _compare(c, "--expendable-pods-priority-cutoff=0", placeholders=True)


def _compare(c: Cluster, change: str, placeholders: bool = False) -> Json:
    (log, a), (_, b) = (_recording(c, flags, placeholders) for flags in ([], [change]))
    window = [f"--since={a.since}", f"--until={a.until}"]
    command = [c.command[0], "replay", "what-if", f"--store={log}", *window, "--priorities=-", "-ojson", "--", change]
    result = subprocess.run(command, input=PRIORITIES, capture_output=True, text=True)
    check(result.returncode == 0, f"what-if: {result.stderr}".strip())
    report = json.loads(result.stdout)

    names = ("node_hours", "wait_total", "evictions")
    real = {name: [getattr(run, name) for run in (a, b)] for name in names}
    predicted = {name: [report[run][name] for run in ("baseline", "changed")] for name in names}
    errors = [guess / truth - 1 for guess, truth in zip(predicted["node_hours"], real["node_hours"], strict=True)]
    figures: Json = {name: {"real": _rounded(real[name]), "predicted": _rounded(predicted[name])} for name in names}
    figures["node_hours"]["error"] = _rounded(errors)
    misses = [name for name in names[1:] if _direction(*real[name]) != _direction(*predicted[name])]
    misses += ["node_hours"] * any(abs(error) > TOLERANCE for error in errors)
    check(not misses, f"missed {' and '.join(misses)}: {json.dumps(figures)}")
    return figures


def _recording(c: Cluster, flags: list[str], placeholders: bool) -> tuple[Path, Measures]:
    name = "".join([f"{FLEET}-{SEED}", "-placeholders" * placeholders, *flags])
    folder = Path(os.environ.get("RIG_RECORDINGS", c.folder)).absolute() / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    measures = folder / "measures.json"
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Three pairs share their first run.
        if not measures.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            cluster = Cluster(c.command, folder, tidelog=True)
            try:
                run = record(cluster, SEED, FLEET, BASE + flags, placeholders)
            finally:
                cluster.stop()
                shutil.rmtree(folder / "etcd", ignore_errors=True)
            cluster.verify_logs()
            measures.write_text(json.dumps(dataclasses.asdict(run)))
    return folder / "autoscaler/tidelog.db", Measures(**json.loads(measures.read_text()))


def _direction(before: float, after: float) -> int:
    return (after > before) - (after < before)


def _rounded(figures: list[float]) -> list[float]:
    return [round(figure, 3) for figure in figures]
