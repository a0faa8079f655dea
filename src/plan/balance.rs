//! Which groups are alike enough to share a scale-up.

use super::{Pass, market::Market};
use crate::{model::*, state::NewNode};

/// Labels that differ between groups by design: by zone, or by the name of the group.
const IGNORED_LABELS: [&str; 6] = [
    ZONE_LABEL,
    REGION_LABEL,
    BETA_ZONE_LABEL,
    BETA_REGION_LABEL,
    "beta.kubernetes.io/fluentd-ds-ready",
    "kops.k8s.io/instancegroup",
];

/// The winner, and then the groups that share its scale-up.
pub(super) fn pool(pass: &Pass, market: &Market, winner: usize) -> Vec<usize> {
    let policy = &pass.world.policy.balancing;
    let node = |group: usize| {
        market.offers[group].node.as_ref().filter(|_| policy.enabled && !pass.census.groups[group].options.zero_or_max)
    };
    let is_peer = |group: &usize| {
        *group != winner && node(winner).zip(node(*group)).is_some_and(|(a, b)| are_similar(policy, a, b))
    };
    [winner].into_iter().chain((0..market.offers.len()).filter(is_peer)).collect()
}

fn are_similar(policy: &BalancingPolicy, a: &NewNode, b: &NewNode) -> bool {
    let (one, other) = (&a.machine, &b.machine);
    if !policy.only_labels.is_empty() {
        let agree = |key: &Str| one.labels.get(key).is_some_and(|value| other.labels.get(key) == Some(value));
        return policy.only_labels.iter().all(agree);
    }
    let counts = |key: &str| !IGNORED_LABELS.contains(&key) && !policy.ignored_labels.iter().any(|it| it == key);
    are_close(&one.capacity, &other.capacity, |name| if name == MEMORY { policy.memory_tolerance } else { Ratio(0) })
        && are_close(&one.allocatable, &other.allocatable, |_| policy.allocatable_tolerance)
        && are_close(&a.free, &b.free, |_| policy.free_tolerance)
        && one.labels.filtered(counts) == other.labels.filtered(counts)
}

fn are_close(a: &Resources, b: &Resources, tolerance: impl Fn(&str) -> Ratio) -> bool {
    a.iter().chain(b.iter()).all(|(name, _)| {
        let (a, b) = (a.get(name), b.get(name));
        Ratio::of((a - b).abs(), a.max(b)) <= tolerance(name)
    })
}
