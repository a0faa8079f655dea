"""Real processes under faults, while a workload checks that each node is bought and removed once, and in time.

RIG_KILLS, RIG_RESTARTS and RIG_DAMAGES set how many of each fault there are. RIG_SEED picks them and the workload.
"""

import contextlib
import os
import sqlite3
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from cloud import Group
from cluster import Cluster, check
from control_plane import Json
from manifests import deployment
from small_disk import SmallDisk
from stored_log import StoredLog
from workload import FLAGS, Lane, Workload

SEED = int(os.environ.get("RIG_SEED", 1))
KILLS = int(os.environ.get("RIG_KILLS", 10))
RESTARTS = int(os.environ.get("RIG_RESTARTS", 1))
DAMAGES = int(os.environ.get("RIG_DAMAGES", 4))


def _begin(c: Cluster, store: str = "tidelog.db") -> tuple[Workload, StoredLog]:
    """Returns once each lane has had its first nodes."""
    workload = Workload(c, SEED)
    c.start(*FLAGS, f"--store={store}")
    workload.advance()
    workload.settle()
    return workload, StoredLog(c.autoscalers[-1].folder / store)


def _expect_the_log_to_match_the_cloud(c: Cluster, log: StoredLog, committed: list[str]) -> None:
    def stories() -> dict[str, tuple[list[int], list[int]]]:
        return {id: (log.resizes(id), [it.delta for it in c.cloud.resizes if it.group == id]) for id in c.cloud.groups}

    c.until(lambda: all(a == b for a, b in stories().values()), 60, lambda: f"the log and the cloud have {stories()}")
    _expect_kept(log, committed)


def _expect_kept(log: StoredLog, committed: list[str]) -> None:
    lost = set(committed) - set(log.heads())
    check(not lost, f"these heads were committed, and are not in the log: {sorted(lost)}")


def _expect_open_nodes(c: Cluster) -> None:
    def closed() -> list[str]:
        nodes = c.plane.call("GET", "/api/v1/nodes")["items"]
        return [it["metadata"]["name"] for it in nodes if it["spec"].get("taints") or it["spec"].get("unschedulable")]

    c.until(lambda: not closed(), 30, lambda: f"these nodes keep a taint or a cordon: {closed()}")


def _expect_grow_only(c: Cluster, cause: str) -> None:
    def said() -> bool:
        return bool(c.autoscalers[-1].lines(cause)) and _is_grow_only(c)

    c.until(said, 60, lambda: f"it is not in grow-only mode for {cause!r}: {c.autoscalers[-1].lines()[-5:]}")


def _is_grow_only(c: Cluster) -> bool:
    return "tidelog_grow_only 1" in c.autoscalers[-1].get("/metrics").splitlines()


def _kill_at_the_next_resize(c: Cluster) -> None:
    """The cloud has carried it out, and its reply is lost."""
    c.cloud.after_resize = c.autoscalers[-1].process.kill


def _is_dead(c: Cluster) -> bool:
    return c.autoscalers[-1].process.poll() is not None


# Processes


def sigkills(c: Cluster) -> Json:
    workload, log = _begin(c)
    committed, moments = [], Counter[str]()
    for _ in range(KILLS):
        moment = workload.random.choice(["starting", "any", "any", "action", "action", "resize"])
        if moment == "resize":
            _kill_at_the_next_resize(c)
        lifetime = {"starting": workload.random.uniform(0, 0.2), "any": workload.random.uniform(0.2, 5)}.get(moment, 6)
        end, actions = time.monotonic() + lifetime, log.count("actions")
        if moment == "action":
            actions += workload.random.randint(1, 8)
        while time.monotonic() < end and not _is_dead(c) and (moment != "action" or log.count("actions") < actions):
            workload.advance()
            time.sleep(workload.random.uniform(0, 0.02))
        moments[moment if time.monotonic() < end or moment == "starting" else "any"] += 1
        committed += log.heads(1)
        c.restart()
    workload.settle()
    _expect_the_log_to_match_the_cloud(c, log, committed)
    _expect_open_nodes(c)
    unknown = dict(
        log.query("SELECT kind, count(*) FROM outcomes WHERE kind IN ('unknown', 'landed', 'lost') GROUP BY 1")
    )
    return {"kills": moments, "outcomes": unknown} | workload.figures()


def api_server_restarts(c: Cluster) -> Json:
    return _restarts(c, c.plane.restart)


def provider_restarts(c: Cluster) -> Json:
    return _restarts(c, lambda: c.cloud.restart())


def provider_that_restarts_during_a_resize_puts_no_group_in_backoff(c: Cluster) -> None:
    workload, log = _begin(c)
    c.cloud.restarts_at_next_write = True
    workload.lanes[0].rise()
    workload.settle()
    check(log.query("SELECT 1 FROM outcomes WHERE kind = 'lost'"), "no write was lost")
    check(not (blame := c.autoscalers[-1].lines("backoff")), f"the group was blamed: {blame}")
    _expect_the_log_to_match_the_cloud(c, log, [])


def _restarts(c: Cluster, restart: Callable[[], None]) -> Json:
    """Each comes as tidelog acts, and is followed by a whole step in every lane."""
    workload, log = _begin(c)
    committed = []
    for _ in range(RESTARTS):
        actions = log.count("actions") + workload.random.randint(1, 12)
        while log.count("actions") < actions:
            workload.advance()
            time.sleep(0.01)
        committed += log.heads(1)
        restart()
        workload.settle()
        workload.advance()
        workload.settle()
    _expect_the_log_to_match_the_cloud(c, log, committed)
    _expect_open_nodes(c)
    return {"restarts": RESTARTS} | workload.figures()


# The disk


@contextlib.contextmanager
def _small_disk(c: Cluster) -> Iterator[SmallDisk]:
    disk = SmallDisk(c.folder / "autoscaler/volume", 64)
    try:
        yield disk
    finally:
        c.stop()
        disk.unmount()


def _fill(c: Cluster, disk: SmallDisk, idle: Lane, busy: Lane) -> None:
    """Fills the disk while nodes are being bought, and then leaves some idle."""
    busy.rise(2)
    disk.fill()
    _expect_grow_only(c, "disk is full")
    idle.scale(0)


def _expect_growth_only(workload: Workload, idle: Lane, busy: Lane) -> None:
    """For longer than a removal takes."""
    size, end = len(idle.group.instances), time.monotonic() + 6
    while time.monotonic() < end:
        workload.settle(busy)
        busy.rise()
    workload.settle(busy)
    check(len(idle.group.instances) == size > 0, "a node was removed with no record of it")


def disk_that_fills_and_is_freed(c: Cluster) -> Json:
    with _small_disk(c) as disk:
        workload, log = _begin(c, "volume/tidelog.db")
        idle, busy, _ = workload.lanes
        committed = log.heads(1)
        _fill(c, disk, idle, busy)
        _expect_growth_only(workload, idle, busy)
        disk.free()
        workload.settle()
        _expect_the_log_to_match_the_cloud(c, log, committed)
        check(not c.autoscalers[-1].lines("has a gap"), "records were lost")
        return dict(workload.figures())


def disk_that_is_full_at_a_restart(c: Cluster) -> Json:
    """What waited in memory is lost with the process, so the log must say that it has a gap."""
    with _small_disk(c) as disk:
        workload, log = _begin(c, "volume/tidelog.db")
        idle, busy, _ = workload.lanes
        _fill(c, disk, idle, busy)
        workload.settle(busy)
        committed = log.heads(1)
        _crash_while_buying(c, busy)
        c.restart()
        _expect_growth_only(workload, idle, busy)
        disk.free()
        workload.settle()
        _expect_kept(log, committed)
        check("missing" in _verify(c, log).stdout, f"verify tells of no gap: {_verify(c, log).stdout}")
        return dict(workload.figures())


# A damaged log


def _verify(c: Cluster, log: StoredLog, *flags: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([c.command[0], "verify", f"--store={log.path}", *flags], capture_output=True, text=True)


def _crash_while_buying(c: Cluster, lane: Lane) -> None:
    _kill_at_the_next_resize(c)
    lane.rise(2)
    c.until(lambda: _is_dead(c), 60, lambda: "nothing was bought")


def _make_one_file(log: StoredLog) -> None:
    with contextlib.closing(sqlite3.connect(log.path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _flip(file: Path, offset: int, bit: int = 0) -> None:
    content = bytearray(file.read_bytes())
    content[offset] ^= 1 << bit
    file.write_bytes(content)


def _is_refused_and_replaced(c: Cluster, damage: Callable[[StoredLog], None]) -> None:
    workload, log = _begin(c)
    idle, busy, _ = workload.lanes
    _crash_while_buying(c, busy)
    _make_one_file(log)
    damage(log)
    damaged = log.path.read_bytes()
    check(_verify(c, log).returncode == 1, "verify finds no fault")
    c.restart()
    idle.scale(0)
    _expect_growth_only(workload, idle, busy)
    _expect_grow_only(c, "is damaged")
    check(log.path.read_bytes() == damaged, "the damaged file was changed")
    for file in log.files():
        file.rename(file.with_name(f"damaged-{file.name}"))
    workload.settle()


def log_that_is_truncated(c: Cluster) -> None:
    _is_refused_and_replaced(c, lambda log: os.truncate(log.path, log.path.stat().st_size // 2))


def log_with_a_flipped_bit(c: Cluster) -> None:
    def flip(log: StoredLog) -> None:
        [(link, payload)] = log.query("SELECT hash, payload FROM batches ORDER BY position DESC LIMIT 1")
        _flip(log.path, log.path.read_bytes().index(link + payload[:16]) + len(link) + 15)

    _is_refused_and_replaced(c, flip)


def log_whose_last_commits_are_cut_off(c: Cluster) -> None:
    """SQLite takes a short write-ahead log for a whole one, so only the published head can tell."""
    workload, log = _begin(c)
    # Were the cut to take the read that confirmed a purchase, its nodes would be waited for again.
    scans: set[int] = set()

    def has_been_idle() -> bool:
        scans.add(log.query("SELECT watched_until FROM meta")[0][0])
        return len(scans) > 3

    c.until(has_been_idle, 30, lambda: f"the cluster was watched until {scans}")
    write_ahead = log.path.with_name("tidelog.db-wal")
    length, older = write_ahead.stat().st_size, set(log.heads())

    def published() -> str:
        status = c.plane.call("GET", "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status")
        return str(status["metadata"]["annotations"]["tidelog/head"])

    workload.advance()
    workload.settle()
    c.until(lambda: published() not in older, 30, lambda: "no later head was published")
    _crash_while_buying(c, workload.lanes[0])
    head = published()
    os.truncate(write_ahead, length - 100)
    autoscaler = c.restart()
    c.until(lambda: autoscaler.lines(head), 30, lambda: "the loss was not reported")
    check(_verify(c, log, f"--head={head}").returncode == 1, "verify does not find the loss")
    workload.settle()
    workload.advance()
    workload.settle()
    _expect_open_nodes(c)


def log_damaged_at_random(c: Cluster) -> Json:
    """Each round damages another place of one copy, which is by then also out of date."""
    workload, log = _begin(c)
    c.autoscalers[-1].kill()
    _make_one_file(log)
    whole, [head] = log.path.read_bytes(), log.heads(1)
    used = [offset for offset, byte in enumerate(whole) if byte]
    results = Counter[str]()
    for round in range(DAMAGES):
        log.path.write_bytes(whole)
        offset = workload.random.choice(used)
        if round % 4 == 3:
            os.truncate(log.path, offset - offset % workload.random.choice([1, 16384]))
        else:
            _flip(log.path, offset, workload.random.randrange(8))
        verdict = _verify(c, log, f"--head={head}")
        check(verdict.returncode in (0, 1), f"verify crashed on damage at {offset}: {verdict.stderr}")
        autoscaler = c.restart()
        workload.lanes[round % 2].rise()
        workload.settle()
        refused = _is_grow_only(c) and any("too slow" not in it for it in autoscaler.lines("Grow-only, so")[-1:])
        check(verdict.returncode or not refused, f"verify missed the damage at {offset}, for which the log is refused")
        results["refused" if refused else "found by verify" if verdict.returncode else "harmless"] += 1
        c.autoscalers[-1].kill()
        for file in log.files():
            file.unlink()
    c.logs_expected = False
    return dict(results)


# An object


def undecodable_pod_keeps_its_own_node_only(c: Cluster) -> None:
    """The API server does not check the amounts in a container's status."""

    def report_cores(cores: str) -> None:
        statuses = [{"name": "main", "image": "pause", "allocatedResources": {"cpu": cores}}]
        c.plane.patch(f"/api/v1/namespaces/default/pods/{name}/status", {"status": {"containerStatuses": statuses}})

    c.boot(
        Group("home", size=1, cpu=2),
        Group("idle", size=1, cpu=2, taints=[{"key": "idle", "effect": "NoSchedule"}]),
        Group("work"),
    )
    c.apply(deployment("odd", 1, "100m"))
    c.expect(running=1)
    name = c.kubelet.pods()[0]["metadata"]["name"]
    report_cores("-1")
    c.apply(deployment("web", 2, "3"))
    autoscaler = c.start()
    c.expect(home=1, idle=0, work=2, running=3, evicted=0, hold=6)
    check(
        len(autoscaler.lines(f"Cannot read all of Pod default/{name}")) == 1, f"not one warning: {autoscaler.lines()}"
    )
    report_cores("100m")
    c.expect(home=0, work=2, running=3, evicted=1, added=2)
