//! Judges each eviction, and each delete by what is on its nodes when it takes effect.

use tidelog::model::*;
use tidelog::sim::Fact;

use super::{
    Findings, Property,
    fitting::selects,
    truth::{TrueNode, TruePod, Truth},
};

/// The longest from a consistent read until the delete that it clears is sent: a slow reply, and then 5 s.
const FRESHNESS: Span = Span::seconds(12);

pub fn judge(truth: &Truth, fact: &Fact, findings: &mut Findings) {
    match fact {
        Fact::Sent(Intent { action, .. }) if truth.disk_is_full => match action {
            Action::Grow(_) | Action::Open { .. } | Action::Mark { candidate: false, .. } => {}
            _ => findings.add(truth, Property::OnlyGrowsWithoutLog, format!("{action:?} was sent unrecorded")),
        },
        Fact::Landed { action: Action::Evict { pod, .. }, .. } => {
            let Some(pod) = truth.pods.get(&pod.uid).filter(|pod| !pod.is_terminating()) else { return };
            if let Some(why) = why_it_must_stay(truth, pod) {
                findings.add(truth, Property::PodsStay, format!("{} was evicted, though it {why}", pod.pod.name));
            }
            judge_budgets(truth, &[pod], findings);
        }
        Fact::Landed { action: Action::Delete { members, resize }, id, groups } => {
            let was_running = |it: &&Member| groups[&resize.group].instances[&it.instance] != InstanceState::Deleting;
            let mut lost = Vec::new();
            for node in members.iter().filter(was_running).filter_map(|member| truth.node_of(&member.instance)) {
                lost.extend(judge_delete(truth, node, truth.sent(*id), findings));
            }
            judge_budgets(truth, &lost, findings);
        }
        Fact::Object(_, Object::Node(node))
            if !node.cordoned && truth.nodes.get(&node.name).is_some_and(|old| old.cordoned_by_a_person) =>
        {
            findings.add(truth, Property::MarksTidy, format!("a person's cordon of {} was lifted", node.name));
        }
        _ => {}
    }
}

/// Returns the pods that the autoscaler could have known to be there.
fn judge_delete<'t>(truth: &'t Truth, target: &'t TrueNode, sent: Time, findings: &mut Findings) -> Vec<&'t TruePod> {
    let TrueNode { node, annotated, cleared, .. } = target;
    let is_fresh = |read: &Time| sent <= *read + FRESHNESS;
    // No taint can be put on a node that does not exist yet.
    if truth.nodes_listed.filter(is_fresh).is_some() && node.created + FRESHNESS >= sent && node.closure.is_none() {
        return Vec::new();
    }
    // Nor does one keep off a pod that names its node. A fresh read of the sealed node is the most that can be asked.
    let known_until = cleared.filter(is_fresh).unwrap_or(Time::NEVER);
    if node.closure.is_none() {
        findings.add(truth, Property::PodsStay, format!("{} was deleted while it was open to pods", node.name));
    }
    if annotated.is_some_and(|since| since < known_until) {
        findings.add(truth, Property::MarksTidy, format!("{} was deleted against its annotation", node.name));
    }
    let is_at_work = |pod: &&TruePod| grace_end(truth, pod).is_none_or(|end| node.healthy && truth.now < end);
    let pods: Vec<_> = truth.pods_on(&node.name).filter(is_at_work).filter(|pod| pod.bound < known_until).collect();
    for pod in &pods {
        let state = if pod.is_terminating() { ", in its grace period" } else { "" };
        findings.add(truth, Property::PodsStay, format!("{} was deleted under {}{state}", node.name, pod.pod.name));
    }
    pods
}

/// The policy may cap a pod's grace period.
fn grace_end(truth: &Truth, pod: &TruePod) -> Option<Time> {
    let policy = &truth.setup.policy.drain;
    let band = policy.priority_bands.iter().rev().find(|(lowest, _)| **lowest <= pod.template.priority.unwrap().max(0));
    pod.pod.status.deleted.min(Some(pod.terminating_since? + band.map_or(policy.max_grace, |(_, cap)| *cap)))
}

fn why_it_must_stay(truth: &Truth, pod: &TruePod) -> Option<&'static str> {
    let (template, policy) = (&pod.template, &truth.setup.policy.drain);
    match template.eviction.safe_to_evict {
        Some(SafeToEvict::No) => Some("is not safe to evict"),
        _ if truth.is_expendable(pod) || template.role == Role::Daemon => None,
        Some(SafeToEvict::Yes) => None,
        Some(SafeToEvict::OnCompletion) => Some("must be left to finish"),
        None if template.controller.is_none() => Some("has no controller"),
        None if policy.skip_local_storage && template.eviction.local_volume.is_some() => Some("has local storage"),
        None if policy.skip_system_pods && template.namespace == "kube-system" => {
            budgets(truth).all(|(_, budget)| !covers(budget, pod)).then_some("is a system pod with no budget")
        }
        None => None,
    }
}

fn judge_budgets(truth: &Truth, lost: &[&TruePod], findings: &mut Findings) {
    for (name, budget) in budgets(truth) {
        let serves = |pod: &&TruePod| covers(budget, pod) && pod.pod.status.ready && !pod.is_terminating();
        let lost: Vec<_> = lost.iter().copied().filter(serves).collect();
        let Some(template) = lost.first().map(|pod| &pod.template) else { continue };
        let replicas = truth.objects.iter().find_map(|(id, object)| match object {
            Object::Workload(workload) if id.key.name == template.controller.as_ref()?.name => workload.replicas,
            _ => None,
        });
        let needed = match (budget.min_available, budget.max_unavailable) {
            (Some(Portion::Count(count)), None) => count,
            (None, Some(Portion::Count(count))) => replicas.unwrap().saturating_sub(count),
            other => unreachable!("{other:?} is not generated"),
        };
        let left = truth.pods.values().filter(serves).count() - lost.len();
        if left < needed as usize {
            findings.add(truth, Property::BudgetsHold, format!("budget {name} needs {needed} pods and has {left}"));
        }
    }
}

pub fn budgets<'t>(truth: &'t Truth) -> impl Iterator<Item = (&'t Str, &'t Budget)> {
    truth.objects.iter().filter_map(|(id, object)| match object {
        Object::Budget(budget) => Some((&id.key.name, &**budget)),
        _ => None,
    })
}

/// No two generated workloads share a label, so namespaces need no look.
pub fn covers(budget: &Budget, pod: &TruePod) -> bool {
    selects(budget.selector.as_ref().unwrap(), &pod.template.labels)
}
