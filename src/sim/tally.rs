//! What really happened, by the simulator's own count.

use std::collections::BTreeMap;

use super::{
    GroupSpec,
    cloud::Cloud,
    cluster::{Cluster, LivePod},
};
use crate::model::*;

/// Pods are counted without daemons and mirror pods, unless a field says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub since: Time,
    /// Instances that the autoscaler asked for, and that it deleted.
    pub added: u32,
    pub removed: u32,
    pub evictions: u32,
    pub daemon_evictions: u32,
    pub preemptions: u32,
    /// For each pod, the time from its creation until it had a node or was deleted. Sorted.
    pub waits: Vec<Span>,
    pub usage: BTreeMap<Str, Usage>,
    pub violations: Vec<(Time, Violation)>,
}

/// What one group's instances used, from launch until they were gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub node_time: Span,
    /// In millionths of the provider's currency; `None` if the group has no price.
    pub cost: Option<i64>,
}

/// What an autoscaler must never do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("node {node} was deleted under pod {pod}")]
    PodKilled { pod: Key, node: Str },
    #[error("a node was deleted with more pods than budget {0} allowed")]
    BudgetBroken(Key),
    #[error("pod {0} was evicted against its safe-to-evict annotation")]
    ProtectedPodEvicted(Key),
}

impl Tally {
    pub fn node_time(&self) -> Span {
        self.usage.values().fold(Span::ZERO, |sum, usage| sum + usage.node_time)
    }

    /// `None` unless every group that had an instance has a price.
    pub fn cost(&self) -> Option<i64> {
        self.usage.values().map(|usage| usage.cost).sum()
    }

    /// The wait that this percentage of pods did not exceed.
    pub fn wait_percentile(&self, percent: usize) -> Option<Span> {
        self.waits.get((self.waits.len() * percent).div_ceil(100).saturating_sub(1)).copied()
    }

    pub(super) fn track(&mut self, now: Time, before: Option<&LivePod>, after: Option<&LivePod>) {
        if let Some(live) = before.filter(|live| is_waiting(live) && !after.is_some_and(is_waiting)) {
            self.waits.push(now - live.pod.created.max(self.since));
        }
    }

    pub(super) fn bill(&mut self, group: &GroupSpec, from: Time, to: Time) {
        let time = to - from.max(self.since);
        let usage = self.usage.entry(group.name.clone()).or_default();
        usage.node_time = usage.node_time + time;
        let cost = |price: Price| (i128::from(price.0) * i128::from(time.0) / i128::from(Span::hours(1).0)) as i64;
        usage.cost = group.details.price.map(|price| usage.cost.unwrap_or(0).saturating_add(cost(price)));
    }

    pub(super) fn closed(&self, cluster: &Cluster, cloud: &Cloud) -> Self {
        let (mut tally, now) = (self.clone(), cluster.agenda.now);
        cluster.pods.values().for_each(|live| tally.track(now, Some(live), None));
        tally.waits.sort_unstable();
        cloud.bill_running(&mut tally, now);
        tally
    }
}

fn is_waiting(live: &LivePod) -> bool {
    live.is_ordinary() && live.pod.status.unbound()
}

/// The cluster at one moment. Pods are counted without daemons and mirror pods.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// Each group's target.
    pub sizes: BTreeMap<Str, u32>,
    pub nodes: BTreeMap<Str, Node>,
    pub running: u32,
    pub pending: u32,
    /// Daemons that have no room on their node.
    pub pending_daemons: u32,
}

impl Snapshot {
    pub(super) fn of(cluster: &Cluster, cloud: &Cloud) -> Self {
        let count = |test: fn(&LivePod) -> bool| cluster.pods.values().filter(|live| test(live)).count() as u32;
        Self {
            sizes: cloud.groups.iter().map(|(name, group)| (name.clone(), group.target)).collect(),
            nodes: cluster.hosts.iter().map(|(name, host)| (name.clone(), host.node.clone())).collect(),
            running: count(|live| live.is_ordinary() && live.is_serving()),
            pending: count(is_waiting),
            pending_daemons: count(|live| !live.is_ordinary() && live.pod.status.unbound()),
        }
    }
}
