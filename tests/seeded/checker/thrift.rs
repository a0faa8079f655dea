//! What consolidation and headroom allow, and what headroom demands.

use std::collections::BTreeMap;

use tidelog::model::*;
use tidelog::sim::GroupSpec;

use super::{
    Findings, Property,
    fitting::{fits_bare, fits_beside_daemons},
    purchases::broken_limit,
    truth::{TrueNode, Truth, group_of, is_ready},
};

/// The most nodes that the group may be given, or keep, with no pod that needs them.
pub fn spare_nodes(truth: &Truth, group: &GroupSpec) -> usize {
    let pods = truth.pods.values().count();
    let nodes = |headroom: &Headroom| match headroom.room {
        // A node may have 110 seats for pods where another has 6, less its daemons'.
        Spare::Nodes(count) => count as usize * 8,
        Spare::Percent(percent) => (pods * percent as usize).div_ceil(100),
        Spare::Pods(count, _) => count as usize,
    };
    truth.setup.policy.headroom.iter().filter(|it| is_for(&it.groups, group)).map(nodes).sum()
}

/// The most successors that the group may be given: one for each pod that could move to it.
pub fn successors(truth: &Truth, group: &GroupSpec) -> usize {
    let is_movable = |it: &&TrueNode| may_disrupt(truth, group_of(truth.setup, &it.node));
    let pods = truth.nodes.values().filter(is_movable).flat_map(|it| truth.pods_on(&it.node.name));
    pods.filter(|pod| fits_bare(&pod.template, group)).count()
}

fn may_disrupt(truth: &Truth, group: &GroupSpec) -> bool {
    let policy = &truth.setup.policy.consolidation;
    let forbids =
        |it: &ConsolidationBudget| it.nodes == Portion::Count(0) && it.hours.is_none() && is_for(&it.groups, group);
    policy.enabled && !policy.budgets.iter().any(forbids)
}

/// At rest, there is room for the pods that headroom names, unless no group could give more.
pub fn judge_headroom(truth: &Truth, sizes: &BTreeMap<Str, GroupSize>, findings: &mut Findings) {
    for Headroom { room, groups } in &truth.setup.policy.headroom {
        let Spare::Pods(wanted, requests) = room else { continue };
        let matches = |group: &GroupSpec| group.managed && is_for(groups, group);
        // Group a is always plain, and always matches.
        let is_chosen = |it: &GroupSpec| matches(it) && it.machine.taints.is_empty() && it.machine.capacity.gpus() == 0;
        let seats = |TrueNode { node, .. }: &TrueNode| {
            let mut free = node.machine.allocatable.clone();
            let pods = truth.pods.values().filter(|it| it.pod.status.occupies() == Some(&node.name));
            pods.filter(|it| !truth.is_expendable(it)).for_each(|it| free.add(&it.template.requests, -1));
            requests.iter().map(|(name, amount)| free.get(name).max(0) / amount).min().unwrap()
        };
        let is_open = |it: &&TrueNode| is_ready(truth.setup, &it.node) && !it.node.cordoned;
        let nodes = truth.nodes.values().filter(is_open).filter(|it| is_chosen(group_of(truth.setup, &it.node)));
        let held: i64 = nodes.map(seats).sum();
        let could_give = |group: &&GroupSpec| {
            let pod = PodTemplate { requests: requests.clone(), ..PodTemplate::default() };
            is_chosen(group)
                && group.details.overrides.zero_or_max != Some(true)
                && sizes[&group.name].target < group.bounds.max
                && broken_limit(truth, sizes, group, 1).is_none()
                && fits_beside_daemons(truth, &pod, group)
        };
        if let Some(group) = truth.groups().find(could_give).filter(|_| held < i64::from(*wanted)) {
            let detail = format!("there is room for {held} of {wanted} pods, and group {} could give more", group.name);
            findings.add(truth, Property::HeadroomKept, detail);
        }
    }
}

/// A generated pattern is a name, or empty.
fn is_for(pattern: &Str, group: &GroupSpec) -> bool {
    pattern.is_empty() || *pattern == group.name
}
