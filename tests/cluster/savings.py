"""Consolidation and headroom, under the real scheduler. Each public function is one case, for tidelog only."""

from cloud import Group
from cluster import Cluster, check
from expectations import command, expect_events, expect_line, log_of
from manifests import deployment


def _one_pod_on_a_large_node(c: Cluster, small: Group) -> None:
    c.boot(Group("large", size=1, cpu=16, memory_gib=64), small)
    c.apply(deployment("web", 1, "3"))
    c.expect(running=1)


def replacement_is_bought_before_the_drain(c: Cluster) -> None:
    _one_pod_on_a_large_node(c, Group("small", boot_seconds=6))
    autoscaler = c.start("--consolidate", "--expander=cheapest")
    c.expect({"large": 1, "small": 1}, evicted=0, hold=4)
    c.expect({"large": 0, "small": 1}, running=1, evicted=1, added=1, hold=5)
    expect_events(c, "Replacing")
    story = command(
        c, "explain", f"node/{next(iter(c.cloud.groups['small'].instances))}", f"--store={log_of(autoscaler)}"
    )
    check("the replacement of large" in story and "75% less in price" in story, story)


def replacement_that_never_boots_is_given_up(c: Cluster) -> None:
    _one_pod_on_a_large_node(c, Group("small", fault="silent"))
    autoscaler = c.start("--consolidate", "--max-node-provision-time=6s")
    c.expect({"small": 1})
    expect_line(c, autoscaler, "never became ready")
    c.expect({"large": 1, "small": 0}, running=1, evicted=0, added=1, hold=5)


def headroom_keeps_one_node_more(c: Cluster) -> None:
    c.boot(Group("pool", size=2, boot_seconds=6))
    c.apply(deployment("web", 2, "3"))
    c.expect(running=2)
    autoscaler = c.start("--headroom=1", "--v=4")
    expect_line(c, autoscaler, "is kept for --headroom=1")
    c.expect({"pool": 3}, hold=5)
    c.apply(deployment("web", 3, "3"))
    c.expect(running=3, within=5)  # Sooner than a node could boot.
    c.expect({"pool": 4})
    c.apply(deployment("web", 1, "3"))
    c.expect({"pool": 2}, running=1, evicted=0, added=2, hold=5)
