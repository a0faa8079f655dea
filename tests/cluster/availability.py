"""Several replicas on Postgres, and a log that has to be kept within bounds, copied and moved."""

import json
import os
import signal
import time
from datetime import UTC, datetime

from cloud import Group
from cluster import Autoscaler, Cluster, check
from expectations import command, expect_line, expect_metric, expect_running, log_of, stop
from manifests import deployment
from postgres import PASSWORD, Postgres
from stored_log import StoredLog
from workload import FLAGS, Workload

LEASE = ("--leader-elect-lease-duration=8s", "--leader-elect-renew-deadline=6s", "--leader-elect-retry-period=500ms")


def _replica(c: Cluster, database: Postgres, name: str) -> Autoscaler:
    c.logs_expected = False
    return c.start(*FLAGS, *LEASE, f"--store={database.url}", elect=True, replica=name)


def _work(load: Workload, seconds: float) -> None:
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        load.advance()
        time.sleep(0.05)


def _verified(c: Cluster, store: str) -> dict[str, list[object]]:
    return dict(json.loads(command(c, "verify", f"--store={store}", "-ojson")))


def _resizes(database: Postgres, group: str) -> list[int]:
    change = "(detail -> 'to')::int - (detail -> 'from')::int"
    query = (
        f"SELECT {change} FROM calls WHERE node_group = '{group}' AND outcome IN ('done', 'landed') ORDER BY position"
    )
    return [int(row) for row in database.query(query)]


def postgres_restarts_under_load_and_nothing_is_lost(c: Cluster) -> object:
    load = Workload(c, seed=1)
    with Postgres() as database:
        autoscaler = _replica(c, database, "only")
        expect_running(c)
        for pause in (0, 0.3, 1.1):
            _work(load, 2 + pause)
            database.crash()
            _work(load, pause)
            database.start()
        load.settle()

        database.crash()
        expect_metric(c, autoscaler, "tidelog_grow_only 1")
        growing, shrinking, _ = load.lanes
        shrinking.rise()
        load.settle(shrinking)
        shrinking.scale(0)
        growing.rise(2)
        load.settle(growing)
        c.expect(jobs=c.state()["jobs"], hold=4)
        check(not shrinking.settled and autoscaler.get("/health-check"), "a node was removed with no log")
        database.start()
        load.settle()

        stop(autoscaler)
        check(not _verified(c, database.url)["gaps"], "records were lost")
        for lane in load.lanes:
            made = [resize.delta for resize in c.cloud.resizes if resize.group == lane.name]
            check(_resizes(database, lane.name) == made, f"the log has {_resizes(database, lane.name)} for {made}")
        check(not autoscaler.lines(PASSWORD), "the password was printed")
    return load.figures()


def postgres_fails_over_under_load_to_a_standby_that_is_behind(c: Cluster) -> object:
    load = Workload(c, seed=2)
    with Postgres() as primary:
        autoscaler = _replica(c, primary, "only")
        expect_running(c)
        with Postgres(primary) as standby:
            _work(load, 4)
            standby.query("ALTER SYSTEM SET primary_conninfo = ''")
            standby.query("SELECT pg_reload_conf()")

            def newest(database: Postgres) -> int:
                return int(database.query("SELECT max(position) FROM decisions")[0])

            while newest(primary) < newest(standby) + 20:
                _work(load, 1)
            standby.succeed(primary)
            expect_line(c, autoscaler, "The log has a gap")
            expect_metric(c, autoscaler, "tidelog_grow_only 0")
            _work(load, 5)
            load.settle()
            stop(autoscaler)
            check(len(_verified(c, standby.url)["gaps"]) == 1, "the lost records are not one gap")
    return load.figures()


def replicas_share_a_history_and_a_frozen_leader_can_neither_append_nor_act(c: Cluster) -> object:
    load = Workload(c, seed=3)
    with Postgres() as database:
        first = _replica(c, database, "first")
        expect_running(c)
        second = _replica(c, database, "second")
        expect_line(c, second, "Standing by")
        _work(load, 3)
        load.settle()
        check(second.api("/v1/decisions?kind=scale_up")["items"], "the standby does not serve the leader's decisions")

        # When it wakes, it will find pods that wait, and no sign that their nodes are on the way.
        os.kill(first.process.pid, signal.SIGSTOP)
        _work(load, 1)
        expect_line(c, second, "Took the Lease")
        expect_line(c, second, "started, on Kubernetes")
        load.settle()
        os.kill(first.process.pid, signal.SIGCONT)
        check(first.expect_exit() != 0, "the deposed leader ended as if all were well")
        check(database.query("SELECT epoch FROM meta") == ["2"], "the deposed leader took the log back")

        third = _replica(c, database, "third")
        expect_line(c, third, "Standing by")
        _work(load, 2)
        stop(second)
        _work(load, 4)
        load.settle()
        stop(third)
        check(not _verified(c, database.url)["gaps"], "a change of leader lost records")
        starts = command(c, "history", f"--store={database.url}", "--kind=started")
        check(starts.count("started, on") == 3, f"the three runs are not in one history: {starts}")
    return load.figures()


def a_log_in_use_is_backed_up_and_moves_to_postgres(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1), Group("dry", cpu=16, fault="stockout"))
    c.apply(deployment("web", 2, "3"), deployment("large", 1, "9"))
    first = c.start("--scale-down-enabled=false")
    expect_line(c, first, "is in backoff")
    c.expect(running=2, dry=0)
    store = f"--store={log_of(first)}"
    command(c, "backup", store, str(c.folder / "backup.db"))
    check("is in backoff" in command(c, "history", f"--store={c.folder / 'backup.db'}"), "the backup lacks the past")
    stop(first)

    with Postgres() as database:
        check(PASSWORD not in command(c, "backup", store, database.url), "the password was printed")
        before, after = (command(c, "export", where) for where in (store, f"--store={database.url}"))
        check(before == after and "is in backoff" in after, "the events differ")
        added = c.cloud.added("dry")
        second = c.start("--scale-down-enabled=false", f"--store={database.url}")
        c.apply(deployment("web", 4, "3"))
        c.expect(running=4, dry=0)
        check(c.cloud.added("dry") == added, "the backoff was forgotten")
        expect_metric(c, second, "tidelog_unmatched_heads_total 0")
        stop(second)
        _verified(c, database.url)


def retention_thins_a_running_log_but_for_a_hold_and_tells_of_its_size(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    c.apply(deployment("web", 2, "3"))
    # A run that finds its log only after it has started opens a segment, which is a quick way to have several.
    away, home = c.folder / "away", c.folder / "autoscaler/home"
    store = f"--store={home / 'tidelog.db'}"
    away.mkdir()
    times = []
    for runs in range(1, 4):
        autoscaler = c.start(store)
        expect_metric(c, autoscaler, "tidelog_grow_only 1")
        away.rename(home)
        expect_metric(c, autoscaler, "tidelog_grow_only 0")
        times.append(datetime.now(UTC).isoformat())
        stop(autoscaler)
        check(StoredLog(home / "tidelog.db").count("segments") == runs, "the run opened no segment")
        home.rename(away)
    away.rename(home)

    command(c, "hold", store, times[1], times[1], "--reason=the incident")
    autoscaler = c.start(store, "--retain-detail=1ms")

    def state(at: str, status: int) -> str:
        return command(c, "state", f"--at={at}", f"--server=127.0.0.1:{autoscaler.api_port}", status=status)

    expect_metric(c, autoscaler, "tidelog_leader 1")
    c.until(lambda: "tidelog_log_bytes 0" not in autoscaler.get("/metrics"), 30, lambda: "retention has not run")
    check("no longer has the observations" in state(times[0], 1) and state(times[1], 0), "the wrong time was dropped")
    check("setting group pool size to 2" in command(c, "history", store), "a decision was dropped")
    stop(autoscaler)

    command(c, "hold", store, "--release=1")
    StoredLog(home / "tidelog.db").pad(2 << 20)
    autoscaler = c.start(store, "--retain-size=1Mi")
    expect_line(c, autoscaler, "shortens its history")
    expect_metric(c, autoscaler, "tidelog_log_shortened 1")
    status = autoscaler.api("/v1/status")
    check(times[1] < status["replayable_from"] < times[2], f"it is replayable from {status['replayable_from']}")
