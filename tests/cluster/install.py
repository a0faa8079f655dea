"""Installing tidelog, and changing places with Cluster Autoscaler (CA).

RIG_CA_CHART names the folder of CA's chart, and RIG_CA a binary of it. Without them, stand-ins do what its source says.
"""

import json
import os
import re
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

from certificates import Authority
from cloud import Group
from cluster import QUICK, Autoscaler, Cluster, check
from container import DEPLOY, Container
from control_plane import Json
from expectations import command, expect_events, expect_line, expect_metric, expect_running, marks
from manifests import deployment
from postgres import Postgres
from rbac import cluster_autoscaler_rights

HOME = "kube-system"
CLOSED, CANDIDATE = "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"
QUICK_ARGS = dict(flag.removeprefix("--").split("=") for flag in QUICK)


def _helm(c: Cluster, verb: str, chart: Path | str, values: Json) -> str:
    arguments = [
        "helm",
        verb,
        "tidelog",
        str(chart),
        f"--namespace={HOME}",
        f"--kubeconfig={c.plane.kubeconfig}",
        "-f-",
    ]
    homes = {f"HELM_{kind}_HOME": str(c.folder / "helm") for kind in ("CACHE", "CONFIG", "DATA")}
    result = subprocess.run(arguments, input=json.dumps(values), capture_output=True, text=True, env=os.environ | homes)
    check(result.returncode == 0, result.stderr)
    return result.stdout


def _install(c: Cluster, **values: object) -> Json:
    """Returns the spec of the Deployment's pods, as the API server has it."""
    provider = {"cloudProvider": "externalgrpc", "cloudConfig": f"address: 127.0.0.1:{c.cloud.port}"}
    _helm(c, "install", DEPLOY / "chart", provider | {"extraArgs": QUICK_ARGS} | values)
    return dict(c.plane.call("GET", f"/apis/apps/v1/namespaces/{HOME}/deployments/tidelog")["spec"]["template"]["spec"])


def _secret(name: str, **data: str) -> Json:
    return {"kind": "Secret", "metadata": {"name": name, "namespace": HOME}, "stringData": data}


def _expect_no_refusal(autoscaler: Autoscaler) -> None:
    refusals = [line for line in autoscaler.lines() if re.search("forbidden|Not allowed|Grow-only", line)]
    check(not refusals, f"it lacks a right or a place to write: {refusals}")


# The chart


def chart_scales_with_its_own_rights_and_keeps_its_own_node(c: Cluster) -> None:
    c.boot(Group("pool", size=1), Group("liked", cpu=5))
    volume = {"capacity": {"storage": "8Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/log"}}
    c.apply({"kind": "PersistentVolume", "metadata": {"name": "log"}, "spec": volume})
    pod = _install(
        c,
        expanderPriorities={"50": ["liked"], "10": [".*"]},
        policy={"expander": "priority", "skip-nodes-with-system-pods": False, "max-nodes-total": 10_000_000},
        grafanaDashboard={"enabled": True},
    )
    c.expect(running=1)
    container = Container(c, pod, HOME)
    autoscaler = container.start()
    c.apply(deployment("web", 2, "3"))
    c.expect(pool=1, liked=1, running=3)
    c.apply(deployment("web", 2, "100m"))
    c.expect(pool=1, liked=0, running=3, hold=2)
    why = container.exec("explain", "node/pool-1")
    check("safe-to-evict" in why and "tidelog-" in why, f"its own pod does not hold its node: {why}")
    expect_events(c, "ScaledUpGroup", "ScaleDown")
    _expect_no_refusal(autoscaler)

    monitoring = "".join(file.read_text() for file in (DEPLOY / "chart/monitoring").iterdir())
    used = set(re.findall(r"\b(?:tidelog|cluster_autoscaler|process)_\w+", monitoring))
    served = set(re.findall(r"^\w+", autoscaler.get("/metrics"), re.MULTILINE))
    check(len(used) > 20 and used <= served, f"the alerts or the dashboard use {used - served}, which are not served")


def chart_in_shadow_mode_only_reads(c: Cluster) -> None:
    c.boot(Group("pool", size=1))
    c.apply(deployment("web", 2, "3"))
    pod = _install(c, shadow=True, controlPlane=True, store={"type": "ephemeral"})
    check(pod["nodeSelector"] == {"node-role.kubernetes.io/control-plane": ""} and pod["tolerations"], f"{pod}")
    autoscaler = Container(c, pod, HOME).start()
    expect_metric(c, autoscaler, "shadow_tidelog_proposed_additions 1")
    _expect_no_refusal(autoscaler)
    rules = [
        rule
        for role in ("clusterroles", f"namespaces/{HOME}/roles")
        for rule in c.plane.call("GET", f"/apis/rbac.authorization.k8s.io/v1/{role}/tidelog")["rules"]
    ]
    check({verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}, f"it may write: {rules}")
    c.expect(pool=1, added=0)


def chart_with_postgres_offers_the_api_to_those_with_the_right(c: Cluster) -> None:
    c.logs_expected = False
    c.boot(Group("pool", min=1, size=1))
    authority, renewer = Authority("first"), Authority("second")
    key, certificate = (pem.decode() for pem in authority.issue("tidelog"))
    with Postgres() as database:
        c.apply(_secret("database", uri=database.url), _secret("tls", **{"tls.crt": certificate, "tls.key": key}))
        store = {"type": "postgres", "postgres": {"secret": "database"}}
        pod = _install(c, store=store, replicaCount=2, api={"tlsSecret": "tls"})
        leader = Container(c, pod, HOME, "leader").start()
        expect_running(c)
        standby = Container(c, pod, HOME, "standby").start()
        c.apply(deployment("web", 2, "3"))
        c.expect(pool=2, running=4)
        expect_line(c, standby, "Standing by")
        _expect_no_refusal(leader)

        tokens = {}
        for name in ("reader", "stranger"):
            c.apply({"kind": "ServiceAccount", "metadata": {"name": name}})
            tokens[name] = c.kubectl("create", "token", name).strip()
        c.kubectl(
            "create", "rolebinding", "reader", "-n", HOME, "--role=tidelog-reader", "--serviceaccount=default:reader"
        )
        url = f"https://127.0.0.1:{standby.api_port}"

        def status(path: str, token: str = "", trusted: Authority = authority) -> int:
            request = urllib.request.Request(url + path, headers={"Authorization": f"Bearer {token}"} if token else {})
            try:
                context = ssl.create_default_context(cadata=trusted.pem.decode())
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT
                with urllib.request.urlopen(request, context=context, timeout=30) as response:
                    return int(response.status)
            except urllib.error.HTTPError as refusal:
                return refusal.code
            except urllib.error.URLError:
                return 0

        c.until(lambda: status("/v1/status", tokens["reader"]) == 200, 20, lambda: "the reader is refused")
        answers = [status("/v1/status", token) for token in ("", "made-up", tokens["stranger"])]
        answers += [status(path) for path in ("/", "/openapi.json", "/v1/stream", "/v1/jobs", "/console/../v1/status")]
        check(answers == [401, 401, 403, 200, 401, 401, 401, 404], f"those without the right got {answers}")

        (c.folder / "authority.pem").write_bytes(authority.pem)
        server = (f"--server={url}", f"--certificate-authority={c.folder / 'authority.pem'}")
        check("The chain is whole" in command(c, "verify", *server, TIDELOG_TOKEN=tokens["reader"]), "no verdict")
        refusal = command(c, "verify", *server, status=1, TIDELOG_TOKEN=tokens["stranger"])
        check("may not create replays.tidelog" in refusal, refusal)

        for name, pem in zip(("tls.key", "tls.crt"), renewer.issue("tidelog"), strict=True):
            (standby.folder / "volumes/tls" / name).write_bytes(pem)
        c.until(lambda: status("/", trusted=renewer) == 200, 20, lambda: "the renewed certificate is not served")
        check(not any(token in line for token in tokens.values() for line in standby.lines()), "a token was printed")


def plain_manifests_are_accepted(c: Cluster) -> None:
    c.logs_expected = False
    c.boot(Group("pool"), controllers=False)
    c.kubectl("label", "namespace", HOME, "pod-security.kubernetes.io/warn=restricted")
    for file in sorted((DEPLOY / "manifests").iterdir()):
        c.kubectl("apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", f"--filename={file}")


# Changing places


def _cluster_autoscalers_pod(c: Cluster) -> Json:
    """Grants its service account CA's rights. Its root is read-only, and its one volume is the provider's file."""
    c.apply(_secret("provider", config=f"address: 127.0.0.1:{c.cloud.port}"))
    flags = {"cloud-config": "/provider/config", **QUICK_ARGS}
    if chart := os.environ.get("RIG_CA_CHART"):
        values = {
            "cloudProvider": "externalgrpc",
            "fullnameOverride": "cluster-autoscaler",
            "autoDiscovery": {"clusterName": "rig"},
            "replicaCount": 0,
            "extraArgs": flags,
            "extraVolumeSecrets": {"provider": {"name": "provider", "mountPath": "/provider"}},
        }
        _helm(c, "install", chart, values)
        installed = c.plane.call("GET", f"/apis/apps/v1/namespaces/{HOME}/deployments/cluster-autoscaler")
        return dict(installed["spec"]["template"]["spec"])
    account = {"kind": "ServiceAccount", "name": "cluster-autoscaler", "namespace": HOME}
    c.apply({"kind": "ServiceAccount", "metadata": {"name": account["name"], "namespace": HOME}})
    c.apply(*cluster_autoscaler_rights(account))
    flags |= {
        "cloud-provider": "externalgrpc",
        "namespace": HOME,
        "logtostderr": "true",
        "stderrthreshold": "info",
        "v": "4",
    }
    container = {
        "command": ["./cluster-autoscaler", *(f"--{name}={value}" for name, value in flags.items())],
        "volumeMounts": [{"name": "provider", "mountPath": "/provider"}],
    }
    volumes = [{"name": "provider", "secret": {"secretName": "provider"}}]
    return {"serviceAccountName": account["name"], "containers": [container], "volumes": volumes}


def image_swap_scales_and_says_that_history_goes_with_the_pod(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    c.apply(deployment("web", 2, "3"))
    container = Container(c, _cluster_autoscalers_pod(c), HOME)
    autoscaler = container.start()
    c.expect(pool=2, running=2)
    c.apply(deployment("web", 1, "3"))
    c.expect(pool=1, running=1)
    expect_line(c, autoscaler, "will not outlive this pod")
    expect_metric(c, autoscaler, "tidelog_log_ephemeral 1")
    _expect_no_refusal(autoscaler)
    check("setting group pool size to 2" in container.exec("history"), "the log lacks the purchase")


def _boot_for_a_handover(c: Cluster) -> None:
    """A pod will want a node that is slow to come, idle-2 can go, and a person has cordoned held-1."""
    c.boot(
        Group("held", min=1, size=1, cpu=1),
        Group("idle", size=1, cpu=1),
        Group("work", labels={"role": "web"}, boot_seconds=3600),
    )
    c.kubectl("cordon", "held-1")


def _midway(c: Cluster) -> None:
    c.until(lambda: {CLOSED, "cordon"} <= marks(c, "idle-2"), 60, lambda: f"idle-2 has {marks(c, 'idle-2')}")
    c.apply(deployment("web", 1, "3", nodeSelector={"role": "web"}))
    c.expect(work=1, pending=1)


def _taken_over(c: Cluster) -> None:
    """Nothing is bought twice, the node is open again, and the person's cordon stays."""
    c.until(lambda: marks(c, "idle-2") <= {CANDIDATE}, 60, lambda: f"idle-2 has {marks(c, 'idle-2')}")
    c.expect(work=1, added=1, hold=4)
    c.cloud.finish_boots()
    c.expect(work=1, idle=1, added=1, running=1)
    check("cordon" in marks(c, "held-1"), "a person's cordon was lifted")


def _start_cluster_autoscaler(c: Cluster, binary: str, flag: str) -> Autoscaler:
    tidelog, c.command, c.own_api_port = c.command, [binary], False
    autoscaler = c.start(flag, "--cordon-node-before-terminating", replica="cluster-autoscaler")
    c.command, c.own_api_port, c.logs_expected = tidelog, True, False
    return autoscaler


def handover_from_cluster_autoscaler_mid_boot_and_mid_drain(c: Cluster) -> None:
    _boot_for_a_handover(c)
    if binary := os.environ.get("RIG_CA"):
        _start_cluster_autoscaler(c, binary, "--node-delete-delay-after-taint=5m")
        _midway(c)
        c.autoscalers[-1].kill()
    else:
        now = str(int(time.time()))
        taints = [
            {"key": CLOSED, "value": now, "effect": "NoSchedule"},
            {"key": CANDIDATE, "value": now, "effect": "PreferNoSchedule"},
        ]
        c.plane.patch("/api/v1/nodes/idle-2", {"spec": {"taints": taints, "unschedulable": True}})
        c.cloud.grow("work", 1)
        _midway(c)
    c.start("--scale-down-unneeded-time=1h")
    _taken_over(c)
    c.autoscalers[-1].kill()
    c.start()
    c.expect(idle=0, held=1, work=1)


def handover_to_cluster_autoscaler_mid_boot_and_mid_drain(c: Cluster) -> None:
    """By a SIGKILL, since on SIGTERM tidelog opens the node itself."""
    _boot_for_a_handover(c)
    c.start("--node-delete-delay-after-taint=5m")
    _midway(c)
    c.autoscalers[-1].kill()
    if binary := os.environ.get("RIG_CA"):
        _start_cluster_autoscaler(c, binary, "--scale-down-unneeded-time=1h")
    else:
        for node in c.plane.call("GET", "/api/v1/nodes")["items"]:
            taints = node["spec"].get("taints", [])
            if (kept := [taint for taint in taints if taint["key"] != CLOSED]) != taints:
                c.plane.patch(
                    f"/api/v1/nodes/{node['metadata']['name']}", {"spec": {"taints": kept, "unschedulable": False}}
                )
    _taken_over(c)
