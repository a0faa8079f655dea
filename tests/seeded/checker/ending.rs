//! Judges the cluster once the faults have stopped and the load has long been steady.

use std::collections::BTreeMap;

use tidelog::model::*;
use tidelog::sim::{Fact, GroupSpec};

use super::{
    Findings, Property, REST,
    fitting::fits_new_node,
    is_stirring,
    purchases::broken_limit,
    removals::{budgets, covers},
    thrift,
    truth::{TrueNode, Truth, group_of, is_ready},
};

pub fn judge(truth: &Truth, trace: &[(Time, Fact)], sizes: &BTreeMap<Str, GroupSize>, findings: &mut Findings) {
    let mut recent = trace.iter().rev().take_while(|(time, _)| truth.now < *time + REST).map(|(_, fact)| fact);
    if recent.clone().any(is_stirring) {
        let last = recent.find_map(|fact| if let Fact::Sent(intent) = fact { Some(&intent.action) } else { None });
        return findings.add(truth, Property::NoThrash, format!("it never comes to rest; the last call is {last:?}"));
    }
    truth.nodes.values().for_each(|node| judge_marks(truth, node, findings));
    let unready = truth.nodes.values().filter(|it| !is_ready(truth.setup, &it.node)).count();
    // With more, the policy may call a halt.
    if unready <= truth.setup.policy.health.ok_unready as usize {
        for group in truth.groups().filter(|group| group.managed) {
            judge_placement(truth, sizes, group, findings);
            judge_idleness(truth, sizes, group, findings);
        }
        thrift::judge_headroom(truth, sizes, findings);
    }
}

fn judge_marks(truth: &Truth, TrueNode { node, cordoned_by_a_person, .. }: &TrueNode, findings: &mut Findings) {
    if node.closure.is_some() || (node.cordoned && !cordoned_by_a_person) {
        findings.add(truth, Property::MarksTidy, format!("{} is left closed or cordoned", node.name));
    }
    // An unneeded node can wait for ever for the rest of its group, for a budget, or as headroom.
    let is_held = is_zero_or_max(group_of(truth.setup, node))
        || thrift::spare_nodes(truth, group_of(truth.setup, node)) > 0
        || (!truth.setup.policy.headroom.is_empty() && truth.pods_on(&node.name).next().is_some())
        || truth.pods_on(&node.name).any(|pod| budgets(truth).any(|(_, it)| it.allowed == 0 && covers(it, pod)));
    if node.candidate_since.is_some() && !is_held {
        findings.add(truth, Property::MarksTidy, format!("{} is left a deletion candidate", node.name));
    }
}

fn judge_placement(truth: &Truth, sizes: &BTreeMap<Str, GroupSize>, group: &GroupSpec, findings: &mut Findings) {
    let room = i64::from(group.bounds.max) - i64::from(sizes[&group.name].target);
    if room <= 0 || broken_limit(truth, sizes, group, if is_zero_or_max(group) { room } else { 1 }).is_some() {
        return;
    }
    for pod in truth.pods.values().filter(|pod| pod.is_waiting() && !truth.is_expendable(pod)) {
        if fits_new_node(truth, pod, group) {
            let detail = format!("{} waits, and group {} would do", pod.pod.name, group.name);
            findings.add(truth, Property::PodsPlaced, detail);
        }
    }
}

fn judge_idleness(truth: &Truth, sizes: &BTreeMap<Str, GroupSize>, group: &GroupSpec, findings: &mut Findings) {
    let size = &sizes[&group.name];
    if size.target <= group.bounds.min {
        return;
    }
    // An instance without a node counts toward no minimum of the cluster.
    let mut nodes = sizes.clone();
    for (name, size) in &mut nodes {
        size.target = truth.count_nodes(name);
    }
    let may_shrink = !is_zero_or_max(group) && broken_limit(truth, &nodes, group, -1).is_none();
    let is_idle = |it: &TrueNode| may_shrink && it.annotated.is_none() && truth.pods_on(&it.node.name).next().is_none();
    let nodeless = size.instances.keys().find(|instance| truth.node_of(instance).is_none());
    let mut idle = size.instances.keys().filter(|instance| truth.node_of(instance).is_some_and(is_idle));
    if let Some(instance) = nodeless.or(idle.nth(thrift::spare_nodes(truth, group))) {
        findings.add(truth, Property::NoIdleMachine, format!("{instance} is paid for, and of no use"));
    }
}

fn is_zero_or_max(group: &GroupSpec) -> bool {
    group.details.overrides.zero_or_max == Some(true)
}
