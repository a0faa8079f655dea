"""Shadow mode, and `tidelog plan` on what kubectl really prints."""

import json
import subprocess

from cloud import Group
from cluster import Autoscaler, Cluster, check
from control_plane import Json
from expectations import expect_line, log_of, stop
from manifests import deployment
from rbac import shadow_rights

KINDS = "nodes,pods,ns,rs,rc,sts,ds,jobs,pdb,pvc,pv,sc,csinodes,csidrivers"


def _ask(c: Cluster, *words: str) -> str:
    result = subprocess.run([c.command[0], *words], capture_output=True, text=True)
    check(result.returncode == 0, f"tidelog {' '.join(words)}: {result.stdout}{result.stderr}".strip())
    return result.stdout


def _expect_refusal(autoscaler: Autoscaler, text: str) -> None:
    check(autoscaler.expect_exit() == 1 and text in autoscaler.lines()[-1], f"not refused: {autoscaler.lines()}")


def _writable(c: Cluster) -> Json:
    """All that an autoscaler writes to Kubernetes."""

    def items(path: str) -> list[Json]:
        return list(c.plane.call("GET", path)["items"])

    leases = items("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases")
    named = [it["metadata"]["name"] for it in leases + items("/api/v1/namespaces/kube-system/configmaps")]
    return {
        "nodes": {node["metadata"]["name"]: node["metadata"]["resourceVersion"] for node in items("/api/v1/nodes")},
        "own objects": [name for name in named if name.startswith("cluster-autoscaler")],
        "events": [it for it in items("/api/v1/events") if it["source"].get("component") == "cluster-autoscaler"],
    }


def _denials(c: Cluster) -> list[str]:
    """The API server's own count of the requests that it did not allow."""
    lines = c.plane.call("GET", "/metrics").decode().splitlines()
    attempts = [line for line in lines if line.startswith("authorization_attempts_total")]
    check(attempts, "the API server does not count authorizations")
    return [line for line in attempts if 'result="allowed"' not in line]


def alone_with_every_right_it_writes_nothing(c: Cluster) -> None:
    c.boot(Group("work", labels={"role": "web"}), Group("idle", size=1))
    c.apply(deployment("web", 1, "3", nodeSelector={"role": "web"}))
    c.expect(pending=1)
    before = _writable(c)
    shadow = c.start("--dry-run", elect=True)
    expect_line(c, shadow, "Would remove empty node")
    c.until(lambda: shadow.api("/v1/decisions?kind=scale_down")["items"], 10, lambda: "the proposal is not durable")
    shadow = c.restart()
    c.expect(work=0, idle=1, pending=1, hold=8)
    for text in ("Group work would grow from 0 to 1", "Would remove empty node"):
        check(len(shadow.lines(text)) == 1, f"{text!r} is not said once: {shadow.lines()}")
    metrics = [line for line in shadow.get("/metrics").splitlines() if not line.startswith("#")]
    check(all(line.startswith("shadow_") for line in metrics), f"a metric has a live name: {metrics}")
    proposed = {"shadow_tidelog_proposed_additions 1", "shadow_tidelog_proposed_removals 1"}
    check(proposed <= set(metrics), f"the proposals are not measured: {metrics}")
    stop(shadow)
    check(_writable(c) == before and not c.cloud.resizes, f"it wrote: {_writable(c)} {c.cloud.resizes}")

    report = _ask(c, "audit", "shadow", f"--store={log_of(shadow)}", "--tolerance=2")
    check(report.startswith("No-go") and "node idle-1: tidelog would remove it" in report, report)
    _expect_refusal(c.start(), "is that of a --dry-run")


def beside_a_live_autoscaler_with_read_rights(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    c.apply(*shadow_rights(), deployment("web", 1, "3"))
    c.expect(running=1)
    denials = _denials(c)
    slower = "--scale-down-unneeded-time=6s"
    live = c.start(slower, elect=True)
    shadow = c.start(slower, "--dry-run", f"--kubeconfig={c.plane.limited_kubeconfig}", elect=True, replica="shadow")
    for autoscaler in (live, shadow):
        expect_line(c, autoscaler, "Node groups: pool")
    c.expect(pool=1, hold=2)
    c.apply(deployment("web", 3, "3"))
    c.expect(pool=3, running=3, added=2)
    decisions = shadow.api("/v1/decisions?kind=scale_up")["items"]
    check(decisions and all(it["proposal"] for it in decisions), f"the API does not call them proposals: {decisions}")
    # A shadow that is given the live log by mistake must not fence its writer.
    c.logs_expected = False
    _expect_refusal(c.start("--dry-run", f"--store={log_of(live)}", replica="astray"), "is that of a live autoscaler")
    c.apply(deployment("web", 1, "3"))
    c.expect(pool=1, running=1, added=2, hold=2)
    stop(shadow)
    check(_denials(c) == denials, f"it asked for more than to read: {_denials(c)}")

    store = f"--store={log_of(shadow)}"
    for autoscaler in (live, shadow):
        c.verify(log_of(autoscaler))
    check(not _ask(c, "history", store, "--kind=intended"), "its log has an intent")
    check("would grow from 1 to" in _ask(c, "history", store), "its history does not say what it would do")
    report = json.loads(_ask(c, "audit", "shadow", store, "-o", "json"))
    agreed = report["agreement"]["removals"] == 2 and not report["sections"]
    check(report["verdict"] == "go" and agreed, f"the two do not agree: {report}")
    changed = json.loads(_ask(c, "replay", "diff", store, "-o", "json", "--", "--max-nodes-total=1"))
    check("refused-growth" in [section["kind"] for section in changed["sections"]], f"diff gave {changed}")


def plan_reads_what_kubectl_prints(c: Cluster) -> None:
    c.boot(Group("pool", size=2, labels={"role": "web"}))
    c.apply(deployment("web", 5, "3"))
    c.expect(running=2, pending=3)
    (c.folder / "groups.yaml").write_text("- {name: pool, max: 4, labels: {role: web}}\n")
    for form in ("json", "yaml"):
        dump = c.folder / f"cluster.{form}"
        dump.write_text(c.kubectl("get", KINDS, "-A", "-o", form))
        text = _ask(c, "plan", str(dump), f"--groups={c.folder / 'groups.yaml'}")
        check("Group pool would grow from 2 to 4" in text and "at its maximum of 4 nodes" in text, text)
