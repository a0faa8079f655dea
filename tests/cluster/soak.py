"""Whether memory stays flat while pods and nodes come and go. It takes about 45 minutes.

tidelog drops what it knew of past pods and nodes when a segment of its log ends, so whole segments are compared.
Memory rises by a few MiB at first, so the baseline is the middle segment.
"""

import itertools
import os
import statistics
import time

from cloud import Group
from cluster import Cluster, check
from control_plane import Json
from manifests import bare_pod
from stored_log import StoredLog
from workload import FLAGS, Workload

SEGMENTS = int(os.environ.get("RIG_SEGMENTS", 12))
NODES_A_SECOND, PODS_A_NODE, LIVE_NODES = 4, 8, 20
MOST_GROWTH_MIB = 1.5
VISITORS = Group("visitor", taints=[{"key": "visitor", "effect": "NoSchedule"}])


def memory_stays_flat(c: Cluster) -> Json:
    check(SEGMENTS >= 3, "RIG_SEGMENTS must be 3 or more")
    workload = Workload(c, seed=1)
    autoscaler = c.start(*FLAGS)
    workload.advance()
    workload.settle()
    log, began = StoredLog(autoscaler.folder / "tidelog.db"), time.monotonic()
    samples: list[list[float]] = [[] for _ in range(SEGMENTS)]
    for number in itertools.count():
        if (segment := log.count("segments")) > SEGMENTS:
            break
        samples[segment - 1].append(autoscaler.memory_mib("RssAnon"))
        _visit(c, number)
        workload.advance()
        time.sleep(max(0, began + number / NODES_A_SECOND - time.monotonic()))
    medians = [round(statistics.median(segment), 2) for segment in samples]
    figures = {
        "median_mib_by_segment": medians,
        "pods": number * PODS_A_NODE,
        "nodes": number,
        "cpu_s": autoscaler.cpu_seconds(),
        "workload": workload.figures(),
    }
    check(medians[-1] - medians[(SEGMENTS - 1) // 2] <= MOST_GROWTH_MIB, f"memory grew: {figures}")
    return figures


def _visit(c: Cluster, number: int) -> None:
    """A node of no group comes, with pods that share no template, and an earlier one leaves."""
    node = VISITORS.node(f"visitor-{number}")
    node["metadata"]["labels"]["visit"] = str(number)
    c.plane.create(node)
    for index in range(PODS_A_NODE):
        c.plane.create(bare_pod(f"guest-{number}-{index}", "100m", nodeName=f"visitor-{number}"))
    if (leaving := number - LIVE_NODES) >= 0:
        for index in range(PODS_A_NODE):
            c.plane.call("DELETE", f"/api/v1/namespaces/default/pods/guest-{leaving}-{index}?gracePeriodSeconds=0")
        c.plane.call("DELETE", f"/api/v1/nodes/visitor-{leaving}")
