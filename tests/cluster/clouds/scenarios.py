"""What each cloud's users do, with the real binary and a real control plane, on that cloud's stand-in."""

import json
import time

from cloud import ZONE
from clouds.amazon import Amazon
from clouds.azure import Azure
from clouds.clusterapi import MARK, ClusterApi, path_of
from clouds.exoscale import Exoscale
from clouds.fleet import Pool
from clouds.google import Google
from clouds.naver import Naver
from clouds.oracle import CLUSTER, COMPARTMENT, Oracle
from clouds.standin import StandIn, setbacks
from cluster import Cluster, check
from control_plane import ApiError, Json
from manifests import apart, bare_pod, deployment, prefer, priorities

SPOT = "kubernetes.azure.com/scalesetpriority"
DEDICATED = {"key": "dedicated", "value": "batch", "effect": "NoSchedule"}


def _hold(cloud: StandIn, seconds: float, **wanted: int) -> None:
    end = time.monotonic() + seconds
    cloud.until(lambda: time.monotonic() > end or not wanted.items() <= cloud.state().items(), str)
    check(wanted.items() <= cloud.state().items(), f"{wanted} did not last: now {cloud.state()}")


def _status(c: Cluster) -> str:
    try:
        return str(
            c.plane.call("GET", "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status")["data"]["status"]
        )
    except ApiError:
        return ""


def _expect_status(cloud: StandIn, *parts: str) -> None:
    cloud.until(lambda: all(it in _status(cloud.c) for it in parts), lambda: f"{parts} is not in {_status(cloud.c)}")


def exoscale_nodepool_grows_to_eleven_and_back(c: Cluster) -> None:
    # Without priorities, the smaller nodes would waste less.
    cloud = Exoscale(
        c, Pool("workers", min=2, size=2), Pool("small", cpu=2), Pool("unnamed", size=1, taints=[DEDICATED])
    )
    cloud.quota = 12
    cloud.boot()
    c.apply(priorities(f"50: [{cloud.group_id(cloud.pools[0])}]\n10: ['.*']"))
    c.apply(deployment("web", 11, "100m", affinity=apart("web")))
    cloud.start("--expander=priority", "--nodes=2:11:workers", "--nodes=0:5:small", named=False)
    cloud.expect(workers=11, small=0, running=11, bought=9)
    _expect_status(cloud, cloud.group_id(cloud.pools[2]), "maxSize: 12")
    c.apply(deployment("web", 12, "100m", affinity=apart("web")))
    cloud.expect_line("the organisation uses 12 of its 12 instances")
    c.apply(deployment("web", 2, "100m", affinity=apart("web")))
    cloud.expect(workers=2, unnamed=1, running=2, bought=9)
    check(cloud.calls["get-instance"] <= 3, f"instances were looked up one by one: {cloud.calls}")
    check(setbacks(cloud.finish()) == [(cloud.group_id(cloud.pools[1]), "quota")], "the quota is not in the log")


def _oracle(c: Cluster, *traits: str) -> Oracle:
    """One pool for each availability domain. The third has the largest nodes, which only a priority would pick."""
    pools = [Pool("system", min=1, size=1, zone=1), Pool("plain", zone=2), Pool("flex-nodepool", zone=3, cpu=8)]
    pools.append(Pool("foreign", traits={"untagged"}))
    for pool in pools:
        pool.traits |= set(traits)
    cloud = Oracle(c, *pools)
    cloud.boot()
    return cloud


def _serve_three_domains(c: Cluster, cloud: Oracle) -> None:
    c.apply(deployment("web", 2, "3"))
    cloud.expect(system=1, plain=0, running=2, **{"flex-nodepool": 1})
    c.apply(deployment("pinned", 1, "1", nodeSelector={ZONE: "PHX-AD-2"}))
    cloud.expect(plain=1, running=3)
    c.apply(deployment("web", 0, "3"), deployment("pinned", 0, "1", nodeSelector={ZONE: "PHX-AD-2"}))
    cloud.expect(system=1, plain=0, bought=2, **{"flex-nodepool": 0})
    check(len(cloud.sessions.issued) > 1, "the session's token was never renewed")
    cloud.finish()


def oci_instance_pools_with_priorities_by_ocid(c: Cluster) -> None:
    cloud = _oracle(c)
    cloud.principal = "instance"
    c.apply(priorities(f"50: [{cloud.group_id(cloud.pools[2])}]\n20: ['.*plain.*']\n10: ['.*']"))
    cloud.start("--expander=priority")
    cloud.expect_line(
        "The pattern .*plain.* of priority 20 matches no group: it matches the display name plain, so add"
    )
    _serve_three_domains(c, cloud)


def oci_oke_with_priorities_by_name(c: Cluster) -> None:
    cloud = _oracle(c, "oke")
    cloud.principal = "workload"
    c.apply(priorities("50: ['.*flex-nodepool.*']\n20: [foreign]\n10: ['.*']"))
    search = f"clusterId:{CLUSTER},compartmentId:{COMPARTMENT},nodepoolTags:ops.scaled=yes,min:1,max:5"
    flags = ("--expander=priority", "--priority-match-display-names", f"--node-group-auto-discovery={search}")
    autoscaler = cloud.start(*flags, named=False)
    cloud.expect_line("The pattern foreign of priority 20 matches no group: correct it")
    _serve_three_domains(c, cloud)
    check(len(autoscaler.lines("matches no group")) == 1, f"wrong warnings: {autoscaler.lines('matches no group')}")


def azure_spot_first_then_regular_with_a_spare_node(c: Cluster) -> None:
    taint = {"key": SPOT, "value": "spot", "effect": "NoSchedule"}
    spot = Pool("spot", traits={"spot"}, taints=[taint])
    cloud = Azure(
        c, Pool("system", min=1, max=1, size=1, cpu=1), spot, Pool("regular"), Pool("ours", traits={"managed"})
    )
    cloud.identity = "workload"
    cloud.boot()
    spare = {"kind": "PriorityClass", "metadata": {"name": "spare"}, "value": -1}
    c.apply(spare, priorities("90: [aks-ours]\n50: ['.*spot.*']\n10: ['.*']"))

    def want(replicas: int) -> None:
        c.apply(deployment("web", replicas, "3", tolerations=[taint]))

    cloud.start("--expander=priority", "--node-group-auto-discovery=label:cluster-autoscaler-enabled=true", named=False)
    cloud.expect_line("AKS's own autoscaler is on for it")
    c.apply(deployment("placeholder", 1, "3", tolerations=[taint], priorityClassName="spare"))
    cloud.expect(spot=1, running=1)
    # The pod takes the placeholder's node at once, and the placeholder gets the next.
    first = spot.machines[0].name
    want(1)
    cloud.expect(spot=2, regular=0, running=2)
    homes = {pod["metadata"]["labels"]["app"]: pod["spec"]["nodeName"] for pod in c.kubelet.pods()}
    check(homes["web"] == first, f"the pod waited for a node: {homes}")
    spot.shortage = "stock-out"
    want(2)
    cloud.expect(spot=2, regular=1, ours=0, running=3, bought=3)
    check(len(cloud.tokens.issued) > 1, "the token was never renewed")
    check(setbacks(cloud.finish()) == [(cloud.group_id(spot), "out_of_resources")], "the stock-out is not in the log")


def azure_deallocate_parks_nodes_and_resumes_them(c: Cluster) -> None:
    """Meanwhile AKS resets another set's capacity."""
    pool, other = Pool("pool", size=5, traits={"deallocate"}, boot_seconds=4), Pool("other", size=2)
    cloud = Azure(c, pool, other)
    cloud.boot()

    def want(replicas: int) -> None:
        c.apply(deployment("web", replicas, "3", nodeSelector=cloud.mark(pool)))

    want(1)
    c.apply(deployment("api", 2, "3", nodeSelector=cloud.mark(other)))
    cloud.expect(running=3)
    # The limit leaves room only if parked nodes count for nothing. Four unready of seven would stop all scaling.
    flags = (f"--nodes=0:9:Deallocate:{cloud.group_id(pool)}", f"--nodes=0:9:{cloud.group_id(other)}")
    cloud.start(*flags, "--max-nodes-total=4", "--max-node-startup-time=20s", named=False)
    cloud.expect(pool=1)
    check(len(pool.those("parked")) == 4, f"machines were not parked: {pool.machines}")
    cloud.fleet.reset(other, 1)
    cloud.expect(other=2, running=3, bought=1)
    check(len(c.kubelet.killed) == 1, f"the reset did not cost one pod: {c.kubelet.killed}")
    c.kubelet.killed.clear()
    _expect_status(cloud, "total: 3")
    want(2)
    cloud.expect(pool=2, running=4, bought=1, within=60)
    check(len(pool.those("parked")) == 3, f"more than one machine was started: {pool.machines}")
    check(not setbacks(cloud.finish()), "a group was put in backoff")


def nks_pool_grows_and_shrinks_around_pods_that_hold_their_nodes(c: Cluster) -> None:
    pool = Pool("workers", min=1, size=3)
    cloud = Naver(
        c, pool, Pool("theirs", traits={"managed"}), Pool("stubborn", size=1, traits={"replaces"}, taints=[DEDICATED])
    )
    cloud.has_role = True
    cloud.boot()
    first, second, third = held = [machine.name for machine in pool.machines]
    scratch = [{"name": "scratch", "emptyDir": Json()}]
    unsafe = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
    c.apply(
        bare_pod("bare", "100m", affinity=prefer(first)),
        deployment("local", 1, "100m", affinity=prefer(second), volumes=scratch),
        deployment("unsafe", 1, "100m", affinity=prefer(third), annotations=unsafe),
    )
    cloud.expect(running=3)
    c.apply(deployment("web", 4, "3"))
    cloud.start("--status-config-map-format=text")
    cloud.expect(workers=4, theirs=0, running=7)
    cloud.expect_line("the autoscaler of NKS is on for it")
    _expect_status(cloud, "Cluster-autoscaler status at", "cloudProviderTarget=4 (minSize=1, maxSize=12)")
    c.apply(deployment("web", 0, "3"))
    cloud.expect(workers=3)
    cloud.expect_line("Group stubborn no longer shrinks")
    _hold(cloud, 5, workers=3, stubborn=1, bought=2)
    check([it.name for it in pool.machines] == held and not c.kubelet.evicted, "a pod did not hold its node")
    cloud.finish()


def _discoverable(*traits: str) -> list[Pool]:
    batch = Pool("k8s-batch", zone=2, labels={"example.com/team": "data"}, taints=[DEDICATED], traits=set(traits))
    return [Pool("k8s-web"), batch, Pool("foreign", size=1, cpu=1, traits={"untagged"})]


def _from_zero_and_back(c: Cluster, cloud: StandIn) -> None:
    """The tainted pool must be passed over by one pod, and found by its label for the other."""

    def want(replicas: int) -> None:
        c.apply(deployment("web", replicas, "3"))
        c.apply(deployment("job", replicas, "3", nodeSelector={"example.com/team": "data"}, tolerations=[DEDICATED]))

    want(2)
    cloud.expect(running=4, **{"k8s-web": 2, "k8s-batch": 2})
    want(0)
    cloud.expect(foreign=1, bought=4, **{"k8s-web": 0, "k8s-batch": 0})


def clusterapi_discovery_from_zero_and_back(c: Cluster) -> None:
    cloud = ClusterApi(c, *_discoverable("annotated"), Pool("marked", min=1, size=2, cpu=1))
    cloud.boot()
    # A mark that a crash left on the busy machine would steal the removal of the idle one.
    busy = cloud.pools[3].machines[0].name
    c.apply(bare_pod("resident", "900m", nodeName=busy))
    cloud.until(lambda: len(c.plane.call("GET", path_of("Machine"))["items"]) == 3, lambda: "there are no Machines")
    c.plane.patch(path_of("Machine", busy), {"metadata": {"annotations": {MARK: "tidelog"}}})
    cloud.start()
    cloud.expect(marked=1, running=1)
    check(cloud.pools[3].machines[0].name == busy, "the busy machine went")
    c.plane.call("DELETE", "/api/v1/namespaces/default/pods/resident")
    _from_zero_and_back(c, cloud)
    cloud.finish()


def aws_discovery_from_zero_and_back(c: Cluster) -> None:
    cloud = Amazon(c, *_discoverable("eks"))
    cloud.source, cloud.page_size = "web-identity", 1
    cloud.boot()
    cloud.start("--node-group-auto-discovery=asg:tag=scaled", named=False)
    _from_zero_and_back(c, cloud)
    check(len(cloud.sessions.issued) > 1, "the keys were never renewed")
    cloud.finish()


def gce_discovery_from_zero_and_back_by_price(c: Cluster) -> None:
    cloud = Google(c, Pool("k8s-dear"), *_discoverable())
    cloud.page_size = 1
    cloud.boot()
    groups = {"k8s-dear": 0.9, "k8s-web": 0.1, cloud.group_id(cloud.pools[2]): 0.2}
    prices = cloud.file("prices.yaml", json.dumps({"groups": groups, "pods": {"core": 0.02, "gib": 0.003}}))
    search = "--node-group-auto-discovery=mig:namePrefix=k8s-,min=0,max=5"
    cloud.start(search, "--regional", "--expander=price", f"--prices-file={prices}", named=False)
    _from_zero_and_back(c, cloud)
    check(len(cloud.tokens.issued) > 1, "the token was never renewed")
    cloud.finish()
