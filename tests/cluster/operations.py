"""How tidelog behaves as a process: its connections, its store, its rights and its front doors."""

import contextlib
import json
import socket
import sqlite3
import subprocess
from pathlib import Path

import grpc
import yaml

from certificates import Authority
from cloud import Group
from cluster import Autoscaler, Cluster, check
from control_plane import Json
from expectations import (
    HEAD,
    expect_events,
    expect_line,
    expect_metric,
    expect_one_line,
    expect_refusal,
    expect_running,
    log_of,
    status_annotations,
    status_of,
    stop,
)
from manifests import deployment, prefer, priorities
from rbac import cluster_autoscaler_rights


def _boot_one_to_grow_and_one_to_shrink(c: Cluster) -> None:
    c.boot(Group("work", labels={"role": "web"}), Group("idle", size=1))
    c.apply(deployment("web", 1, "3", nodeSelector={"role": "web"}))


# The provider


def provider_with_mutual_tls(c: Cluster) -> None:
    ours, theirs = Authority("ours"), Authority("theirs")
    c.boot(Group("pool", min=1, size=1))
    c.cloud.hang_up()
    c.cloud.serve(grpc.ssl_server_credentials([ours.issue("provider")], ours.pem, require_client_auth=True))
    c.apply(deployment("web", 2, "3"))

    def start(replica: str, issuer: Authority, trusted: Authority) -> Autoscaler:
        config = {"address": f"127.0.0.1:{c.cloud.port}"}
        for name, pem in zip(("key", "cert", "cacert"), (*issuer.issue(replica), trusted.pem), strict=True):
            config[name] = str(c.folder / f"{name}.pem")
            Path(config[name]).write_bytes(pem)
        (c.folder / "cloud.yaml").write_text(yaml.safe_dump(config))
        return c.start(replica=replica)

    for replica, issuer, trusted in (("untrusted", theirs, ours), ("untrusting", ours, theirs)):
        autoscaler = start(replica, issuer, trusted)
        expect_one_line(c, autoscaler, "certificates in --cloud-config")
        stop(autoscaler)
        check(c.cloud.calls == 0, f"the {replica} client got through")
    start("trusted", ours, ours)
    c.expect(pool=2, running=2)


def _speaks(c: Cluster, version: str) -> None:
    """Templates, prices and options are what the versions number differently."""
    c.boot(
        Group("kept", size=1, cpu=1, unneeded_seconds=3600),
        Group("idle", size=1, cpu=1),
        Group("dear", memory_gib=512),
        Group("cheap", cpu=8, memory_gib=16),
    )
    c.cloud.versions = {version}
    c.apply(deployment("web", 1, "3"))
    c.start("--expander=price")
    c.expect(kept=1, idle=0, cheap=1, dear=0, running=1, hold=5)


def provider_of_version_1_31_with_group_options(c: Cluster) -> None:
    _speaks(c, "1.31")


def provider_of_version_1_36_with_group_options(c: Cluster) -> None:
    _speaks(c, "1.36")


def provider_that_is_away_is_waited_for(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    c.cloud.hang_up()
    c.apply(deployment("web", 2, "3"))
    autoscaler = c.start()
    c.expect(pool=1, pending=1, hold=4)
    expect_one_line(c, autoscaler, f"127.0.0.1:{c.cloud.port}")
    autoscaler.get("/health-check")
    c.cloud.serve()
    c.expect(pool=2, running=2)


def provider_that_goes_away_puts_no_group_in_backoff(c: Cluster) -> None:
    """The long scan interval lets the purchase, not a read, be the first to find it gone."""
    c.boot(Group("pool", min=1, size=1))
    c.apply(deployment("web", 1, "3"))
    c.expect(running=1)
    autoscaler = c.start("--scan-interval=10s")
    expect_running(c)
    c.cloud.hang_up()
    c.apply(deployment("web", 2, "3"))
    c.expect(pool=1, pending=1, hold=3)
    c.cloud.serve()
    c.expect(pool=2, running=2, added=1, within=60)
    check(not autoscaler.lines("backoff"), f"the group was blamed: {autoscaler.lines('backoff')}")


# The API server


def api_server_that_is_away_is_waited_for(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1), controllers=False)
    c.plane.kill_api()
    autoscaler = c.start()
    expect_line(c, autoscaler, f"127.0.0.1:{c.plane.port}")
    autoscaler.get("/health-check")
    c.plane.resume_api()
    expect_running(c)
    expect_one_line(c, autoscaler, f"127.0.0.1:{c.plane.port}")

    c.plane.kill_api()
    expect_line(c, autoscaler, "watch is stale")
    c.plane.resume_api()
    c.plane.start_controllers()
    c.kubelet.start()
    c.apply(deployment("web", 2, "3"))
    c.expect(pool=2, running=2, added=1, within=90)
    expect_line(c, autoscaler, "Every watch is in sync again")


def api_server_grants_only_the_rights_of_cluster_autoscaler(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=2))
    c.apply(
        *cluster_autoscaler_rights(),
        priorities("10:\n  - pool\n"),
        *(deployment(f"app{n}", 1, "100m", affinity=prefer(f"pool-{n}")) for n in (1, 2)),
    )
    c.expect(running=2)
    autoscaler = c.start(f"--kubeconfig={c.plane.limited_kubeconfig}", "--expander=priority", elect=True)
    c.expect(pool=1, running=2, evicted=1)
    c.apply(deployment("web", 1, "3900m"))
    c.expect(pool=2, running=3)
    expect_running(c)
    expect_events(c, "TriggeredScaleUp", "ScaledUpGroup", "ScaleDown")
    stop(autoscaler)
    check(not autoscaler.lines("orbidden"), f"it needs more rights: {autoscaler.lines('orbidden')}")


# The store


def store_that_is_unwritable_means_growth_only(c: Cluster) -> None:
    _boot_one_to_grow_and_one_to_shrink(c)
    autoscaler = c.start("--store=volume/tidelog.db")
    c.expect(work=1, idle=1, running=1, hold=9)
    expect_one_line(c, autoscaler, "--store")
    expect_metric(c, autoscaler, "tidelog_grow_only 1")
    expect_events(c, "GrowOnly")
    check("--store" in status_of(c).get("message", ""), f"the status is {status_of(c)}")
    autoscaler.get("/health-check")

    (autoscaler.folder / "volume").mkdir()
    c.expect(work=1, idle=0)
    expect_metric(c, autoscaler, "tidelog_grow_only 0")
    check("work" in json.dumps(_purchases(autoscaler)), "the purchase made meanwhile is not in the log")


def store_that_stalls_means_growth_only(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1), Group("idle", size=1, labels={"role": "idle"}, cpu=1))
    c.apply(deployment("guest", 1, "900m", nodeSelector={"role": "idle"}))
    c.expect(running=1)
    autoscaler = c.start()
    expect_running(c)
    with contextlib.closing(sqlite3.connect(log_of(autoscaler), timeout=30)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        c.kubectl("delete", "deployment", "guest")
        c.apply(deployment("web", 2, "3"))
        c.expect(pool=2, idle=1, running=2, hold=9)
        expect_metric(c, autoscaler, "tidelog_grow_only 1")
    c.expect(pool=2, idle=0, added=1)
    check(len(_purchases(autoscaler)) == 1, "the purchase made meanwhile is not in the log once")


def store_that_is_damaged_is_left_as_it_is(c: Cluster) -> None:
    _boot_one_to_grow_and_one_to_shrink(c)
    log, junk = c.folder / "autoscaler/tidelog.db", b"not a database\n" * 1000
    log.parent.mkdir()
    log.write_bytes(junk)
    c.start()
    c.expect(work=1, idle=1, running=1, hold=8)
    check(log.read_bytes() == junk, "the file was changed")
    log.unlink()
    c.expect(work=1, idle=0)


def store_that_is_removed_in_use_starts_again_with_a_gap(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    autoscaler = c.start()
    expect_running(c)
    for file in sorted(autoscaler.folder.glob("tidelog.db*"), reverse=True):
        file.unlink()
    expect_line(c, autoscaler, "The log has a gap")
    c.apply(deployment("web", 2, "3"))
    c.expect(pool=2, running=2)
    c.kubectl("delete", "deployment", "web")
    c.expect(pool=1)


def store_of_another_cluster_is_refused(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    log = c.folder / "simulated.db"
    scenario = Path(__file__).parent.parent / "scenarios/down-empty.yaml"
    subprocess.run([c.command[0], "simulate", scenario, f"--store={log}"], check=True, capture_output=True)
    c.logs_expected = False
    before = log.read_bytes()
    c.apply(deployment("web", 2, "3"))
    expect_refusal(c.start(f"--store={log}"), "another cluster")
    check(log.read_bytes() == before and c.cloud.added() == 0, "the log or the cloud was changed")


def store_that_lacks_the_published_head_is_reported(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    first = c.start()
    expect_running(c)
    stop(first)
    published = status_annotations(c)[HEAD]
    log_of(first).unlink()
    second = c.restart()
    expect_events(c, "LogHeadUnmatched")
    c.until(lambda: status_annotations(c)[HEAD] != published, 30, lambda: "the head was not replaced")
    check(
        status_annotations(c).get("tidelog/unmatched-head") == published,
        f"the old head is lost: {status_annotations(c)}",
    )
    expect_one_line(c, second, published)


# The process


def sigterm_ends_the_log_and_hands_over_the_lease(c: Cluster) -> None:
    lease = ("--leader-elect-lease-duration=10m", "--leader-elect-renew-deadline=5m", "--leader-elect-retry-period=1s")
    c.boot(Group("pool", min=1, size=1))
    c.apply(deployment("web", 2, "3"))
    first = c.start(*lease, elect=True)
    c.expect(pool=2, running=2)
    stop(first)
    check(first.lines("tidelog stopped"), "no stop was recorded")
    check([file.name for file in first.folder.glob("tidelog.db*")] == ["tidelog.db"], "the log is not one file")
    c.verify(log_of(first), f"--head={status_annotations(c)[HEAD]}")

    second = c.restart()
    c.apply(deployment("web", 3, "3"))
    c.expect(pool=3, running=3, added=2)
    expect_metric(c, second, "tidelog_unmatched_heads_total 0")


def sigterm_during_a_drain_opens_the_node_again(c: Cluster) -> None:
    def closed() -> bool:
        spec = c.plane.call("GET", "/api/v1/nodes/pool-1")["spec"]
        keys = [taint["key"] for taint in spec.get("taints", [])]
        return spec.get("unschedulable") or "ToBeDeletedByClusterAutoscaler" in keys

    c.boot(Group("pool", size=1), controllers=False)
    autoscaler = c.start("--node-delete-delay-after-taint=5m")
    c.until(closed, 40, lambda: "the empty node was not closed")
    stop(autoscaler)
    check(not closed(), "the node was left closed")


def lease_that_cannot_be_renewed_ends_the_process(c: Cluster) -> None:
    lease = ("--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=5s", "--leader-elect-retry-period=1s")
    c.boot(Group("pool"), controllers=False)
    autoscaler = c.start(*lease, elect=True)
    expect_running(c)
    c.plane.kill_api()
    expect_refusal(autoscaler, "Lease")


def bad_flags_get_one_line(c: Cluster) -> None:
    c.boot(Group("pool"), controllers=False)
    c.logs_expected = False
    for number, (flag, named) in enumerate(
        (
            ("--scan-intervall=1s", "scan-intervall"),
            ("--scan-interval=soon", "--scan-interval"),
            ("--expander=dearest", "dearest"),
            ("--cloud-config=missing.yaml", "missing.yaml"),
        )
    ):
        autoscaler = c.start(flag, replica=f"replica-{number}")
        expect_refusal(autoscaler, named)
        check(len(autoscaler.lines()) == 1, f"{flag} got more than one line: {autoscaler.lines()}")
        check(not log_of(autoscaler).exists(), f"{flag} left a log")


def _purchases(autoscaler: Autoscaler) -> list[Json]:
    """The decisions that bought nodes, each fetched with its outcome."""
    decisions = (autoscaler.api(f"/v1/decisions/{row['id']}") for row in autoscaler.api("/v1/decisions")["items"])
    return [decision for decision in decisions if decision["plan"]["purchases"]]


def api_tells_of_a_decision_while_it_runs(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    c.apply(deployment("web", 2, "3"))
    autoscaler = c.start("--logging-format=json", "--emit-per-nodegroup-metrics")
    c.expect(pool=2, running=2)
    told = json.dumps(_purchases(autoscaler))
    check('"web-' in told and '"done"' in told, f"the decision lacks its pod or its outcome: {told}")
    messages = [json.loads(line)["message"] for line in autoscaler.lines()]
    check("Scale-up: setting group pool size to 2" in messages, f"the log lines are {messages}")
    expect_metric(c, autoscaler, 'cluster_autoscaler_node_group_target_count{node_group="pool"} 2')
    expect_metric(c, autoscaler, "cluster_autoscaler_scaled_up_nodes_total 1")


def api_port_that_is_taken_stops_nothing(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    c.apply(deployment("web", 2, "3"))
    c.own_api_port = False
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):  # It is taken already.
            held.enter_context(socket.create_server(("127.0.0.1", 8086)))
        autoscaler = c.start()
        c.expect(pool=2, running=2)
    expect_one_line(c, autoscaler, "--api-address")
