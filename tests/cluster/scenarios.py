"""What an autoscaler must do, judged from outside by a real scheduler. Each public function is one scenario."""

import threading
import time
from typing import Any

import yaml

from cloud import GPU, ZONE, Group
from cluster import Cluster, check
from control_plane import Json, wait_for
from manifests import (
    HOST,
    apart,
    bare_pod,
    beside,
    budget,
    container,
    daemon_set,
    deployment,
    prefer,
    priorities,
    spread,
)

NO_SCALE_DOWN = "--scale-down-enabled=false"
SPOT_FIRST = '70:\n  - "aks-spote4sv3-.*"\n30:\n  - ".*spot.*"\n10:\n  - ".*"\n'


def _zones(**group: Any) -> list[Group]:
    return [Group(f"zone-{zone}", zone=zone, **group) for zone in "abc"]


def _tainted(c: Cluster) -> list[str]:
    return [
        node["metadata"]["name"]
        for node in c.plane.call("GET", "/api/v1/nodes")["items"]
        if node["spec"].get("unschedulable")
        or any(taint["key"] == "ToBeDeletedByClusterAutoscaler" for taint in node["spec"].get("taints", []))
    ]


# Scale-up


def up_one_pod_a_node_and_back(c: Cluster) -> None:
    c.boot(Group("pool", min=2, size=2))
    c.start()
    c.apply(deployment("stress", 11, "150m", affinity=apart("stress")))
    c.expect(pool=11, running=11, added=9)
    c.kubectl("delete", "deployment", "stress")
    c.expect(pool=2, added=9, hold=5)


def up_spare_node_is_kept_by_a_placeholder(c: Cluster) -> None:
    pool = {"agentpool": "workpool"}
    c.boot(Group("system", min=1, max=1, size=1), Group("work", size=1, memory_gib=14, labels=pool))
    c.apply(
        {"kind": "PriorityClass", "metadata": {"name": "overprovisioning"}, "value": -1},
        {"kind": "PriorityClass", "metadata": {"name": "expendable"}, "value": -20},
        deployment("spare", 1, "200m", memory="10Gi", nodeSelector=pool, priorityClassName="overprovisioning"),
    )
    c.expect(running=1)
    c.start()
    c.expect(work=1, running=1, hold=5)
    for replicas in (1, 2):
        c.apply(deployment("nginx", replicas, "100m", memory="10Gi", nodeSelector=pool))
        c.expect(work=replicas + 1, running=replicas + 1, added=replicas, hold=2)
    c.apply(deployment("filler", 1, "100m", memory="10Gi", nodeSelector=pool, priorityClassName="expendable"))
    c.expect(work=3, pending=1, hold=6)


def up_priority_expander_follows_its_config_map(c: Cluster) -> None:
    c.boot(Group("aks-main-1", min=1, size=1), Group("aks-spotd8sv3-1"), Group("aks-spote4sv3-1", max=2))
    c.apply(priorities(SPOT_FIRST), deployment("web", 4, "3"))
    c.expect(running=1, pending=3)
    c.start("--expander=priority", NO_SCALE_DOWN)
    c.expect({"aks-main-1": 1, "aks-spote4sv3-1": 2, "aks-spotd8sv3-1": 1}, running=4)
    c.apply(priorities("90:\n  - main\n"))
    time.sleep(2)
    c.apply(deployment("web", 5, "3"))
    c.expect({"aks-main-1": 2}, running=5, added=4, hold=2)


def up_from_zero_in_each_zone(c: Cluster) -> None:
    c.boot(Group("system", min=1, max=1, size=1, cpu=1), *_zones())
    c.apply(deployment("db", 4, "2", affinity=apart("db", ZONE)))
    c.start()
    c.expect({"zone-a": 1, "zone-b": 1, "zone-c": 1}, running=3, pending=1, added=3, hold=6)


def up_spread_over_zones_buys_no_extra_node(c: Cluster) -> None:
    c.boot(*_zones(size=1))
    c.apply(deployment("web", 18, "1900m", topologySpreadConstraints=spread("web", ZONE)))
    c.expect(running=6, pending=12)
    c.start(NO_SCALE_DOWN)
    c.expect({"zone-a": 3, "zone-b": 3, "zone-c": 3}, running=18, added=6, within=60, hold=3)


def up_balances_similar_groups(c: Cluster) -> None:
    c.boot(*_zones(size=1))
    c.apply(deployment("web", 9, "3"))
    c.expect(running=3, pending=6)
    c.start("--balance-similar-node-groups", NO_SCALE_DOWN)
    c.expect({"zone-a": 3, "zone-b": 3, "zone-c": 3}, running=9, hold=2)


def up_counts_daemon_sets_and_sidecars(c: Cluster) -> None:
    c.boot(Group("system", min=1, max=1, size=1, cpu=1), Group("pool"))
    sidecar = container("500m", name="proxy", restartPolicy="Always")
    c.apply(daemon_set("agent", "900m", priorityClassName="system-node-critical"), deployment("too-big", 1, "3500m"))
    c.start(NO_SCALE_DOWN)
    c.expect(pool=0, pending=1, hold=6)
    c.kubectl("delete", "deployment", "too-big")
    c.expect(pending=0)
    c.apply(deployment("web", 8, "700m", initContainers=[sidecar]))
    c.expect(pool=4, running=8, added=4, hold=4)


def up_waits_for_slow_gpu_drivers(c: Cluster) -> None:
    def driver_comes_late(node: Json) -> None:
        late = {part: {GPU: node["status"][part].pop(GPU)} for part in ("capacity", "allocatable")}
        threading.Timer(
            8, c.plane.patch, [f"/api/v1/nodes/{node['metadata']['name']}/status", {"status": late}]
        ).start()

    taint = {"key": GPU, "effect": "NoSchedule"}
    c.boot(Group("cpu", min=1, size=1), Group("gpu", gpus=2, taints=[taint], on_boot=driver_comes_late))
    c.apply(
        deployment(
            "train",
            4,
            "1",
            containers=[container("1", extra={GPU: "1"})],
            tolerations=[{"key": GPU, "operator": "Exists"}],
        )
    )
    c.start()
    c.expect(cpu=1, gpu=2, running=4, added=2, within=70, hold=2)


def up_follows_a_volume_to_its_zone(c: Cluster) -> None:
    c.boot(Group("system", min=1, max=1, size=1), *_zones())
    disk = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    in_c = {"nodeSelectorTerms": [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["c"]}]}]}
    c.apply(
        {
            "kind": "PersistentVolume",
            "metadata": {"name": "disk"},
            "spec": disk
            | {
                "capacity": {"storage": "1Gi"},
                "csi": {"driver": "rig", "volumeHandle": "disk"},
                "nodeAffinity": {"required": in_c},
            },
        },
        {
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": "data"},
            "spec": disk | {"volumeName": "disk", "resources": {"requests": {"storage": "1Gi"}}},
        },
        deployment("db", 1, "1", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]),
    )
    c.start()
    c.expect({"zone-c": 1}, running=1, added=1, hold=2)


def up_buys_one_node_for_pods_that_need_each_other(c: Cluster) -> None:
    c.boot(Group("system", min=1, max=1, size=1, cpu=1), Group("pool"))
    c.apply(
        deployment("cache", 1, "1500m"),
        deployment("web", 1, "1500m", affinity=beside("cache")),
        deployment("orphan", 1, "100m", affinity=beside("nothing")),
    )
    c.start()
    c.expect(pool=1, running=2, pending=1, added=1, hold=5)


def up_stops_at_the_cluster_limits(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1))
    c.apply(deployment("web", 10, "3"))
    c.start("--max-nodes-total=6", "--cores-total=0:16")
    c.expect(pool=4, running=4, pending=6, hold=5)


def up_spread_with_min_domains_buys_no_extra_node(c: Cluster) -> None:
    c.boot(Group("system", min=1, max=1, size=1), Group("pool", labels={"role": "web"}))
    c.apply(
        deployment(
            "web", 12, "900m", nodeSelector={"role": "web"}, topologySpreadConstraints=spread("web", HOST, minDomains=3)
        )
    )
    c.expect(pending=12)
    c.start(NO_SCALE_DOWN)
    c.expect(pool=3, running=12, added=3, hold=3)


def up_spread_over_zones_asks_for_every_node_at_once(c: Cluster) -> None:
    c.boot(*_zones(size=1, boot_seconds=600))
    c.apply(deployment("web", 48, "1", topologySpreadConstraints=spread("web", ZONE)))
    c.expect(running=12, pending=36)
    c.start()
    c.expect({"zone-a": 4, "zone-b": 4, "zone-c": 4}, within=8, hold=3)


def up_waits_out_a_startup_taint(c: Cluster) -> None:
    def network_comes_late(node: Json) -> None:
        node["spec"]["taints"] = [{"key": "example.com/agent-not-ready", "effect": "NoSchedule"}]
        threading.Timer(
            8, c.plane.patch, [f"/api/v1/nodes/{node['metadata']['name']}", {"spec": {"taints": []}}]
        ).start()

    c.boot(Group("system", min=1, max=1, size=1, cpu=1), Group("pool", on_boot=network_comes_late))
    c.apply(deployment("web", 1, "3"))
    c.start("--startup-taint=example.com/agent-not-ready")
    c.expect(pool=1, running=1, added=1, hold=2)


def up_buys_nothing_for_a_port_that_a_daemon_holds(c: Cluster) -> None:
    listener = [container("100m", ports=[{"containerPort": 8080, "hostPort": 8080}])]
    c.boot(Group("system", min=1, max=1, size=1), Group("pool"))
    c.apply(daemon_set("agent", "100m", containers=listener))
    c.kubectl("rollout", "status", "daemonset/agent", "--timeout=30s")
    c.apply(deployment("web", 1, "100m", containers=listener))
    c.start()
    c.expect(added=0, pending=1, hold=8)


def up_forgets_a_taint_that_the_group_has_dropped(c: Cluster) -> None:
    c.boot(
        Group("system", min=1, max=1, size=1, cpu=1),
        Group("pool", size=1, taints=[{"key": "dedicated", "effect": "NoSchedule"}]),
    )
    c.start()
    c.expect(pool=0)
    c.cloud.groups["pool"].taints.clear()
    c.apply(deployment("web", 1, "3"))
    c.expect(pool=1, running=1)


def up_keeps_the_last_good_priorities(c: Cluster) -> None:
    c.boot(Group("system", min=1, max=1, size=1, cpu=1), Group("spot", cpu=5, memory_gib=64), Group("regular"))
    c.apply(priorities(SPOT_FIRST), deployment("web", 1, "3"))
    c.start("--expander=priority,least-waste")
    c.expect(spot=1, running=1)
    c.apply(priorities("30: [unclosed\n"))
    time.sleep(2)
    c.apply(deployment("web", 2, "3"))
    c.expect(running=2)
    c.expect(spot=2, regular=0, within=0)


def up_counts_booting_nodes_against_the_cap(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1, boot_seconds=600), Group("other", boot_seconds=600))
    c.apply(deployment("web", 4, "3"))
    c.start("--max-nodes-total=5")
    c.expect(nodes=4)
    c.apply(deployment("web", 9, "3"))
    c.expect(nodes=5, hold=5)


# Scale-down


def down_moves_pods_within_their_budget(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=4))
    c.apply(deployment("web", 4, "500m"), budget("web", maxUnavailable=1), daemon_set("agent", "100m"))
    c.expect(running=4)
    c.start()
    c.expect(pool=1, running=4, added=0, within=90, hold=2)
    check(0 < len(c.kubelet.evicted) <= 3, f"a pod was moved twice: {len(c.kubelet.evicted)} evictions")


def down_leaves_what_must_not_move(c: Cluster) -> None:
    c.boot(Group("pool", size=9))
    safe, scratch = "cluster-autoscaler.kubernetes.io/safe-to-evict", [{"name": "scratch", "emptyDir": {}}]
    c.kubectl("annotate", "node", "pool-6", "cluster-autoscaler.kubernetes.io/scale-down-disabled=true")
    c.apply(
        bare_pod("bare", "100m", affinity=prefer("pool-1")),
        deployment("scratch", 1, "100m", affinity=prefer("pool-2"), volumes=scratch),
        deployment("precious", 1, "100m", affinity=prefer("pool-3"), annotations={safe: "false"}),
        deployment("guarded", 1, "100m", affinity=prefer("pool-4")),
        budget("guarded", minAvailable=1),
        deployment("dns", 1, "100m", "kube-system", affinity=prefer("pool-5")),
        deployment("pinned", 1, "100m", nodeSelector={HOST: "pool-7"}),
        deployment("free", 1, "100m", affinity=prefer("pool-8"), volumes=scratch, annotations={safe: "true"}),
    )
    c.expect(running=7)
    c.start()
    c.expect(pool=7, running=7, evicted=1, hold=8)
    left = sorted(c.cloud.groups["pool"].instances)
    check(left == [f"pool-{n}" for n in range(1, 8)], f"the wrong nodes are left: {left}")


def down_spares_a_pod_that_lands_at_the_last_moment(c: Cluster) -> None:
    c.boot(Group("system", min=1, max=1, size=1), Group("pool", size=1))
    c.start("--node-delete-delay-after-taint=3s")
    wait_for(lambda: _tainted(c), 40, lambda: "the empty node was not tainted for deletion")
    c.apply(bare_pod("late", "100m", nodeName="pool-2"))
    c.expect(pool=1, running=1, evicted=0, hold=10)
    check(not _tainted(c), "the node is still closed to new pods")


def down_does_not_thrash_on_a_host_spread(c: Cluster) -> None:
    """A node being drained still counts as an empty domain, so the evicted pod would have nowhere to go."""
    c.boot(Group("pool", min=1, size=3))
    c.apply(deployment("web", 3, "500m", topologySpreadConstraints=spread("web", HOST)))
    c.expect(running=3)
    c.start()
    c.expect(pool=3, evicted=0, hold=15)


def down_does_not_try_a_pod_under_two_budgets(c: Cluster) -> None:
    """The Eviction API refuses such a pod, however permissive its budgets are."""
    c.boot(Group("system", min=1, max=1, size=1), Group("pool", size=2))
    c.apply(
        deployment("web", 1, "100m", affinity=prefer("pool-2")),
        budget("web", "first", maxUnavailable=1),
        budget("web", "second", maxUnavailable=1),
    )
    c.expect(running=1)
    c.start()
    c.expect(pool=1, running=1)
    for _ in range(40):
        check("pool-2" not in _tainted(c), "the node was closed for a drain that cannot succeed")
        time.sleep(0.25)


# Faults in the cloud


def fault_stockout_falls_back_to_the_next_group(c: Cluster) -> Json:
    c.boot(Group("system", min=1, max=1, size=1, cpu=1), Group("aks-spote4sv3-1", fault="stockout"), Group("regular"))
    c.apply(priorities(SPOT_FIRST), deployment("web", 3, "3"))
    c.expect(pending=3)
    c.start("--expander=priority", quick=False)
    return {"seconds": round(c.expect({"regular": 3, "aks-spote4sv3-1": 0}, running=3, within=90, hold=2), 1)}


def fault_nodes_that_never_join_are_given_up(c: Cluster) -> None:
    c.boot(Group("system", min=1, max=1, size=1, cpu=1), Group("aks-spote4sv3-1", fault="silent"), Group("regular"))
    c.apply(priorities(SPOT_FIRST), deployment("web", 2, "3"))
    c.expect(pending=2)
    c.start("--expander=priority", "--max-node-provision-time=8s")
    c.expect({"aks-spote4sv3-1": 2, "regular": 0}, hold=4)
    c.expect({"aks-spote4sv3-1": 0, "regular": 2}, running=2, added=4, hold=3)


def fault_one_unreadable_group_stalls_no_other(c: Cluster) -> None:
    c.boot(
        Group("broken", size=2, labels={"role": "none"}),
        Group("work", size=1, labels={"role": "web"}),
        Group("idle", size=1),
    )
    c.cloud.groups["broken"].unreadable = True
    c.apply(deployment("web", 2, "3", nodeSelector={"role": "web"}))
    c.expect(running=1, pending=1)
    c.start()
    c.expect(broken=2, work=2, idle=0, running=2, within=20, hold=3)
    c.cloud.groups["broken"].unreadable = False
    c.expect(broken=0, work=2)


def fault_dead_groups_do_not_take_turns(c: Cluster) -> None:
    """Each backoff ends before the other group's timeout, yet the third group must get its try."""
    c.boot(
        Group("system", min=1, max=1, size=1, cpu=1),
        Group("spot-a", fault="silent"),
        Group("spot-b", fault="silent"),
        Group("regular"),
    )
    c.apply(priorities(SPOT_FIRST), deployment("web", 1, "3"))
    c.start("--expander=priority", "--max-node-provision-time=9s", "--initial-node-group-backoff-duration=3s")
    c.expect(regular=1, running=1, within=90)
    check(c.cloud.added() == 3, f"a dead group was tried twice first: {c.cloud.resizes}")


# Crashes of the autoscaler


def crash_during_a_resize_does_not_repeat_it(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=1, boot_seconds=12))
    c.apply(deployment("web", 5, "3"))
    c.expect(running=1, pending=4)
    first = c.start()
    c.cloud.after_resize = first.process.kill
    c.expect(pool=5)
    c.cloud.after_resize = None
    c.restart()
    c.expect(pool=5, running=5, added=4, hold=2)


def crash_does_not_reset_the_unneeded_timer(c: Cluster) -> None:
    c.boot(Group("pool", min=1, size=2))
    c.start("--scale-down-unneeded-time=30s")
    c.expect(pool=2, hold=24)
    c.restart()
    c.expect(pool=1, within=20)


def crash_does_not_forget_a_backoff(c: Cluster) -> None:
    c.boot(Group("system", min=1, max=1, size=1, cpu=1), Group("aks-spote4sv3-1", fault="stockout"), Group("regular"))
    c.apply(priorities(SPOT_FIRST), deployment("web", 1, "3"))
    c.start("--expander=priority")
    c.expect({"regular": 1, "aks-spote4sv3-1": 0}, running=1, hold=2)
    c.restart()
    c.apply(deployment("web", 2, "3"))
    c.expect(regular=2, running=2)
    check(c.cloud.added("aks-spote4sv3-1") == 1, "the group in backoff was tried again")


def crash_during_a_scale_down_leaves_no_closed_node(c: Cluster) -> None:
    c.boot(Group("system", min=1, max=1, size=1, cpu=1), Group("pool", size=1))
    first = c.start("--node-delete-delay-after-taint=4s")
    wait_for(lambda: _tainted(c), 40, lambda: "the empty node was not tainted for deletion")
    first.kill()
    c.apply(deployment("web", 1, "3"))
    c.expect(pending=1)
    c.restart()
    wait_for(lambda: not _tainted(c), 15, lambda: "a node is still closed to new pods")
    c.expect(pool=1, running=1, added=0, hold=3)


def crash_of_the_leader_hands_over_to_a_replica(c: Cluster) -> None:
    lease = ("--leader-elect-lease-duration=4s", "--leader-elect-renew-deadline=3s", "--leader-elect-retry-period=1s")
    c.boot(Group("pool", min=1, size=1))
    leader = c.start(*lease, elect=True, replica="first")
    c.apply(deployment("web", 2, "3"))
    c.expect(pool=2, running=2)
    c.start(*lease, elect=True, replica="second")
    c.apply(deployment("web", 4, "3"))
    c.expect(pool=4, running=4, added=3, hold=2)
    leader.kill()
    c.apply(deployment("web", 5, "3"))
    c.expect(pool=5, running=5, added=4, hold=2)


# What dashboards and runbooks read


def status_map_events_and_metrics_are_published(c: Cluster) -> None:
    c.boot(Group("pool", min=1, max=5, size=1))
    autoscaler = c.start()
    c.apply(deployment("web", 2, "3"), deployment("huge", 1, "64"))
    c.expect(pool=2, running=2, pending=1, hold=4)
    config_map = c.plane.call("GET", "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status")
    health = yaml.safe_load(config_map["data"]["status"])["nodeGroups"][0]["health"]
    wanted = {"status": "Healthy", "cloudProviderTarget": 2, "minSize": 1, "maxSize": 5}
    check(wanted.items() <= health.items(), f"the status ConfigMap says {health}")
    reasons = {event["reason"] for event in c.plane.call("GET", "/api/v1/events")["items"]}
    check({"TriggeredScaleUp", "NotTriggerScaleUp", "ScaledUpGroup"} <= reasons, f"the events are {sorted(reasons)}")
    metrics = autoscaler.get("/metrics")
    for line in (
        'cluster_autoscaler_nodes_count{state="ready"} 2',
        "cluster_autoscaler_scaled_up_nodes_total",
        "cluster_autoscaler_unschedulable_pods_count",
        "cluster_autoscaler_cluster_safe_to_autoscale 1",
    ):
        check(line in metrics, f"/metrics lacks {line}")
    autoscaler.get("/health-check")
