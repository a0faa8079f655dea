"""What an operator can change while tidelog runs: the brake, the policy file, and a gRPC expander's answers."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import grpc

from certificates import Authority
from cloud import Group, Message, parse, put
from cluster import Cluster, check
from control_plane import free_port
from expectations import (
    command,
    expect_events,
    expect_line,
    expect_metric,
    expect_running,
    log_of,
    marks,
    status_map,
    status_of,
)
from manifests import deployment

CLOSED = "ToBeDeletedByClusterAutoscaler"


def _brake(c: Cluster, *args: str, status: int = 0) -> str:
    return command(c, *args, f"--kubeconfig={c.plane.kubeconfig}", status=status)


def pause_aborts_a_drain_outlasts_a_restart_and_is_recorded(c: Cluster) -> None:
    c.boot(Group("idle", size=1, cpu=1), Group("work"))
    autoscaler = c.start("--node-delete-delay-after-taint=5m")
    c.until(lambda: CLOSED in marks(c, "idle-1"), 40, lambda: "the empty node was not closed")
    expect_running(c)
    check(
        "there is no group wrok" in _brake(c, "pause", "--group=wrok", "--for=1h", "--reason=x", status=1), "no refusal"
    )
    refusal = command(c, "pause", "--for=1h", "--reason=x", f"--kubeconfig={c.plane.limited_kubeconfig}", status=1)
    check("forbidden" in refusal, f"RBAC is not the gate: {refusal}")

    _brake(c, "pause", "--for=2h", "--reason=kernel upgrade")
    c.until(lambda: not marks(c, "idle-1"), 20, lambda: f"the node still has {marks(c, 'idle-1')}")
    expect_events(c, "Paused")
    c.apply(deployment("web", 1, "3"))
    autoscaler.kill()
    history = command(c, "audit", "changes", f"--store={log_of(autoscaler)}")
    check("kernel upgrade" in history, f"the pause is not recorded: {history}")
    c.start(replica="with-an-empty-log")
    expect_line(c, c.autoscalers[-1], "kernel upgrade")
    c.expect(idle=1, work=0, pending=1, hold=5)
    check("kernel upgrade" in status_of(c)["message"], f"the status is {status_of(c)}")

    _brake(c, "pause", "--scale-down", "--group=idle", "--for=1h", "--reason=evidence")
    check("kernel upgrade" in _brake(c, "resume", "--group=idle"), "one group's resume ended the whole pause")
    check("nothing is paused" in _brake(c, "resume"), "something is still paused")
    c.expect(idle=0, work=1, running=1)


def pause_set_with_kubectl_ends_by_itself_and_a_backoff_can_be_cleared(c: Cluster) -> None:
    def annotate(text: str) -> None:
        c.kubectl("annotate", "--overwrite", "namespace", "kube-system", text)

    c.boot(Group("idle", size=1, cpu=1), Group("work", fault="stockout"))
    annotate("tidelog/pause=until tomorrow")
    c.apply(deployment("web", 1, "3"))
    autoscaler = c.start("--status-config-map-format=text")
    expect_metric(c, autoscaler, "tidelog_pause_invalid 1")
    expect_line(c, autoscaler, "is in backoff")
    c.cloud.groups["work"].fault = None
    c.expect(idle=1, added=1, hold=5)
    check("  Name:        idle\n" in status_map(c)["data"]["status"], f"the status is {status_map(c)}")

    end = datetime.now(UTC) + timedelta(seconds=4)
    annotate(f"tidelog/pause={{until: {end.isoformat()}, scaleDown: true}}")
    c.expect(idle=0, work=0, pending=1)
    check(datetime.now(UTC) > end and autoscaler.lines("nothing is paused"), "the pause did not last until its end")
    _brake(c, "clear-backoff", "--group=work")
    c.expect(work=1, running=1)


def policy_file_is_followed_and_a_bad_one_changes_nothing(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    c.apply(deployment("web", 4, "3"))
    file = c.folder / "policy.yaml"
    file.write_text("max-nodes-total: 2\n")
    autoscaler = c.start(f"--policy-file={file}")
    c.expect(pool=2, running=2)
    file.write_text("max-nodes-total: 3\n")
    c.expect(pool=3, running=3)

    file.write_text("max-nodes-totl: 4\n")
    expect_line(c, autoscaler, "did you mean --max-nodes-total")
    expect_events(c, "PolicyFileInvalid")
    autoscaler = c.restart()
    c.until(lambda: len(autoscaler.lines("The last good policy stays")) == 2, 30, lambda: f"{autoscaler.lines()}")
    expect_metric(c, autoscaler, "tidelog_policy_file_invalid 1")
    c.expect(pool=3, hold=3)
    file.write_text("{}")
    c.expect(pool=4, running=4)
    expect_metric(c, autoscaler, "tidelog_policy_file_invalid 0")


def grpc_expander_chooses_vetoes_and_may_be_away(c: Cluster) -> None:
    requests: list[Message] = []
    favourites = ["roomy"]

    def best_options(request: bytes, _: grpc.ServicerContext) -> bytes:
        requests.append(parse(request))
        return b"".join(put(1, option) for option in requests[-1][1] if parse(option)[1][0].decode() in favourites)

    authority, port, server = Authority("expander"), free_port(), grpc.server(ThreadPoolExecutor(2))
    handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        "BestOptions": grpc.unary_unary_rpc_method_handler(best_options)
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("grpcplugin.Expander", handlers)])
    server.add_secure_port(f"127.0.0.1:{port}", grpc.ssl_server_credentials([authority.issue("expander")]))
    server.start()
    (c.folder / "expander.pem").write_bytes(authority.pem)

    c.boot(Group("snug"), Group("roomy", cpu=5, memory_gib=64))
    c.apply(deployment("web", 2, "3"))
    c.expect(pending=2)
    expander = (f"--grpc-expander-url=127.0.0.1:{port}", f"--grpc-expander-cert={c.folder / 'expander.pem'}")
    autoscaler = c.start("--expander=grpc,least-waste", *expander)
    c.expect(roomy=2, snug=0, running=2)
    option = parse(requests[0][1][0])
    pod = parse(parse(option[5][0])[1][0])
    check(option[2] == [2] and len(option[5]) == 2 and option[4] == option[5], f"the option is {option}")
    check(pod[1][0].startswith(b"web-") and pod[3] == [b"default"], f"the pod is {pod}")
    check(sorted(parse(entry)[1][0] for entry in requests[0][3]) == [b"roomy", b"snug"], "a template is missing")

    favourites.clear()
    c.apply(deployment("web", 3, "3"))
    expect_line(c, autoscaler, "the gRPC expander has turned it down")
    c.expect(added=2, pending=1)
    server.stop(0).wait()
    c.expect(roomy=2, snug=1, running=3)
    expect_line(c, autoscaler, "The gRPC expander is passed over")
