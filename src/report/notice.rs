//! The Kubernetes Events for a record. Reasons, and the phrases that people search for, are Cluster Autoscaler's.

use std::collections::BTreeMap;

use super::{
    narrate::{idleness, removing},
    printable,
};
use crate::{
    event::{Event, Record},
    model::*,
};

/// The most that the API server takes in the newer form of an Event.
const MAX_MESSAGE_BYTES: usize = 1024;
const DECISION_MARK: &str = " (decision ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub about: About,
    pub warning: bool,
    pub reason: &'static str,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum About {
    Pod(PodRef),
    Node(Str),
    /// The status ConfigMap.
    Status,
    /// The priority expander's ConfigMap.
    Priorities,
}

/// For an outcome, `settles` is the intent that it ends.
pub fn notices(record: &Record, settles: Option<&Intent>) -> Vec<Notice> {
    let decision = match &record.event {
        Event::Decided(decision) => Some(decision.id),
        Event::RemovalEnded { decision, .. } => Some(*decision),
        _ => settles.and_then(|intent| intent.decision),
    };
    let ending = decision.map(|id| format!("{DECISION_MARK}{id})")).unwrap_or_default();
    let mut notices = of_event(&record.event, settles.map(|intent| &intent.action));
    for Notice { message, .. } in &mut notices {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES - ending.len()));
        message.push_str(&ending);
    }
    notices
}

impl Notice {
    /// Its message without the decision's id, which differs where the news does not.
    pub fn news(&self) -> &str {
        self.message.rsplit_once(DECISION_MARK).map_or(&self.message, |(news, _)| news)
    }
}

fn of_event(event: &Event, settles: Option<&Action>) -> Vec<Notice> {
    match event {
        Event::Decided(decision) => of_plan(&decision.plan),
        Event::Finished { outcome, .. } => settles.and_then(|action| of_outcome(action, outcome)).into_iter().collect(),
        Event::RemovalEnded { removal, abandoned, .. } => of_removal_end(removal, abandoned.as_deref()),
        Event::GrowOnly { cause: Some(cause) } => {
            vec![warning(About::Status, "GrowOnly", format!("no node is removed: {cause}"))]
        }
        Event::PolicyRefused { cause: Some(cause) } => {
            vec![warning(About::Status, "PolicyFileInvalid", format!("the last good policy stays in force: {cause}"))]
        }
        Event::Braked(brake) => {
            let pauses = brake.pauses.iter().map(|pause| warning(About::Status, "Paused", pause.to_string()));
            let unreadable = brake.unreadable.iter().map(|cause| format!("no node is removed: {cause}"));
            pauses.chain(unreadable.map(|message| warning(About::Status, "PauseInvalid", message))).collect()
        }
        Event::ObjectSeen { object: Object::BadPriorities { error }, .. } => {
            let message = format!("the last good priorities stay in force: {error}");
            vec![warning(About::Priorities, "PriorityConfigMapInvalid", message)]
        }
        _ => Vec::new(),
    }
}

fn of_plan(plan: &Plan) -> Vec<Notice> {
    let mut notices = Vec::new();
    for Setback { group, cause, .. } in &plan.setbacks {
        let (reason, message) = match cause {
            // Its outcome has told of it.
            SetbackCause::Refused { .. } => continue,
            SetbackCause::InstancesFailed { fault } => {
                ("ScaleUpFailed", format!("Failed adding nodes to group {group}: {fault}"))
            }
            SetbackCause::TimedOut { after } => {
                ("ScaleUpTimedOut", format!("Nodes added to group {group} failed to register within {after}"))
            }
        };
        notices.push(warning(About::Status, reason, message));
    }
    notices.extend(plan.slow_launches.iter().map(|launch| warning(About::Status, "SlowLaunch", launch.to_string())));
    for Replacement { nodes, group, successors, gain, .. } in &plan.replacements {
        let message = format!("to be replaced by {} of group {group}, {gain}", super::count(*successors, "node"));
        notices.extend(nodes.iter().map(|node| normal(About::Node(node.clone()), "Replacing", &message)));
    }
    for it in &plan.retractions {
        notices.push(warning(About::Node(it.node.clone()), "ReplacementFailed", format!("it stays after all: {it}")));
    }
    for purchase in &plan.purchases {
        let Purchase { resize: Resize { group, from, to }, max, .. } = purchase;
        let message = format!("Scale-up: setting group {group} size to {to} instead of {from} (max: {max})");
        notices.push(normal(About::Status, "ScaledUpGroup", message));
        let message = format!("pod triggered scale-up: [{{{group} {from}->{to} (max: {max})}}]");
        notices.extend(plan.causes(purchase).map(|pod| normal(About::Pod(pod.clone()), "TriggeredScaleUp", &message)));
    }
    for PodFinding { verdict, pods } in &plan.pods {
        let Some(why) = why_not_triggered(verdict) else { continue };
        let message = format!("pod didn't trigger scale-up: {why}");
        notices.extend(pods.iter().map(|pod| normal(About::Pod(pod.clone()), "NotTriggerScaleUp", &message)));
    }
    for removal in &plan.removals {
        notices.push(normal(About::Status, scale_down_reason(removal), removing(removal)));
    }
    notices.extend(of_standstill(plan));
    notices
}

/// What stops the whole cluster from growing or shrinking.
fn of_standstill(plan: &Plan) -> Option<Notice> {
    let verdicts = || plan.pods.iter().map(|finding| &finding.verdict);
    let at_node_limit = |refusal: &GroupRefusal| refusal.reason == Refusal::Limit { limit: Limit::Nodes };
    if verdicts().any(|verdict| *verdict == PodVerdict::ClusterUnhealthy)
        || plan.nodes.iter().any(|finding| finding.verdict == NodeVerdict::ClusterUnhealthy)
    {
        Some(warning(About::Status, "ClusterUnhealthy", "Cluster is unhealthy"))
    } else if verdicts()
        .any(|verdict| matches!(verdict, PodVerdict::Blocked { groups } if groups.iter().any(at_node_limit)))
    {
        Some(warning(About::Status, "MaxNodesTotalReached", "Max total nodes in cluster reached"))
    } else {
        None
    }
}

fn why_not_triggered(verdict: &PodVerdict) -> Option<String> {
    match verdict {
        PodVerdict::Blocked { groups } if !groups.is_empty() => {
            let mut counts = BTreeMap::<_, usize>::new();
            groups.iter().for_each(|refusal| *counts.entry(familiar_refusal(&refusal.reason)).or_default() += 1);
            Some(counts.iter().map(|(reason, groups)| format!("{groups} {reason}")).collect::<Vec<_>>().join(", "))
        }
        PodVerdict::Blocked { .. }
        | PodVerdict::Disputed { .. }
        | PodVerdict::Opaque { .. }
        | PodVerdict::ClusterUnhealthy
        | PodVerdict::NoReadyNode => Some(verdict.to_string()),
        _ => None,
    }
}

fn familiar_refusal(refusal: &Refusal) -> String {
    match refusal {
        Refusal::Misfit { misfit } => familiar_misfit(misfit),
        Refusal::AtMax { .. } => "max node group size reached".into(),
        Refusal::Backoff { .. } => "in backoff after failed scale-up".into(),
        Refusal::Unhealthy | Refusal::Unreadable | Refusal::NoTemplate => "not ready for scale-up".into(),
        Refusal::Limit { limit: Limit::Nodes } => "max total nodes in cluster reached".into(),
        Refusal::Limit { limit: Limit::Cores } => "max cluster cpu limit reached".into(),
        Refusal::Limit { limit: Limit::Memory } => "max cluster memory limit reached".into(),
        Refusal::Limit { limit: Limit::Gpus(kind) } => format!("max cluster {kind} limit reached"),
        Refusal::Paused { .. } => "paused".into(),
        Refusal::Vetoed => "turned down by the gRPC expander".into(),
        Refusal::NoPrice => "without a price".into(),
        Refusal::Disputed => "disputed by the scheduler".into(),
    }
}

/// In the scheduler's words.
fn familiar_misfit(misfit: &Misfit) -> String {
    let nodes = match misfit {
        Misfit::Insufficient { resource, .. } if resource == PODS => return "Too many pods".into(),
        Misfit::Insufficient { resource, .. } => return format!("Insufficient {resource}"),
        Misfit::Taint { key } => return format!("node(s) had untolerated taint {{{key}}}"),
        Misfit::ClaimUnusable { .. } | Misfit::ClaimInUse { .. } => return misfit.to_string(),
        Misfit::NodeSelector => "didn't match Pod's node affinity/selector",
        Misfit::HostPort { .. } => "didn't have free ports for the requested pod ports",
        Misfit::PodAffinity { .. } => "didn't match pod affinity rules",
        Misfit::PodAntiAffinity { .. } => "didn't match pod anti-affinity rules",
        Misfit::Repelled { .. } => "didn't satisfy existing pods anti-affinity rules",
        Misfit::Spread { .. } => "didn't match pod topology spread constraints",
        Misfit::MissingTopology { .. } => "didn't match pod topology spread constraints (missing required label)",
        Misfit::VolumeTopology => "had volume node affinity conflict",
        Misfit::DiskConflict => "had no available disk",
        Misfit::AttachLimit { .. } => "exceed max volume count",
    };
    format!("node(s) {nodes}")
}

fn of_outcome(action: &Action, outcome: &Outcome) -> Option<Notice> {
    let failure = match outcome {
        Outcome::Done | Outcome::Landed => None,
        Outcome::Failed(fault) => Some(fault.to_string()),
        Outcome::Lost => Some(outcome.to_string()),
        Outcome::Unknown(_) | Outcome::Withheld => return None,
    };
    let on_node = |node: &Str| About::Node(node.clone());
    let unregistered = |members: &[Member]| members.iter().all(|member| member.node.is_none());
    Some(match (action, failure) {
        (Action::Grow(Resize { group, from, to }), None) => normal(
            About::Status,
            "ScaledUpGroup",
            format!("Scale-up: group {group} size set to {to} instead of {from}"),
        ),
        (Action::Grow(Resize { group, .. }), Some(why)) => {
            warning(About::Status, "FailedToScaleUpGroup", format!("Scale-up failed for group {group}: {why}"))
        }
        (Action::Cancel(_), Some(why)) => {
            warning(About::Status, "FailedToRevertScaleUp", format!("failed to {action}: {why}"))
        }
        (Action::Delete { members, .. }, None) if unregistered(members) => {
            let instances = super::words::list(members.iter().map(|member| &member.instance));
            normal(About::Status, "DeleteUnregistered", format!("Removed unregistered node {instances}"))
        }
        (Action::Delete { members, .. }, Some(why)) if unregistered(members) => {
            warning(About::Status, "DeleteUnregisteredFailed", format!("failed to {action}: {why}"))
        }
        (Action::Close { node, .. }, None) => {
            normal(on_node(node), "ScaleDown", "marked the node as toBeDeleted/unschedulable")
        }
        (Action::Open { node, .. }, None) => normal(on_node(node), "ClusterAutoscalerCleanup", "reopened the node"),
        (Action::Open { node, .. }, Some(why)) => {
            warning(on_node(node), "ClusterAutoscalerCleanup", format!("failed to reopen the node: {why}"))
        }
        (Action::Evict { pod, .. }, None) => {
            normal(About::Pod(pod.clone()), "ScaleDown", "deleting pod for node scale down")
        }
        _ => return None,
    })
}

fn of_removal_end(removal: &Removal, abandoned: Option<&Abandonment>) -> Vec<Notice> {
    let node = About::Node(removal.node.clone());
    match abandoned {
        None => {
            let what = if removal.moves.is_empty() { "empty node" } else { "node" };
            let message = format!("Scale-down: {what} {} removed", removal.node);
            let why = format!("node removed by cluster autoscaler: {}", idleness(removal));
            vec![normal(node, "ScaleDown", why), normal(About::Status, scale_down_reason(removal), message)]
        }
        Some(why) if why.is_failure() => {
            let mut notices = vec![warning(node, "ScaleDownFailed", format!("failed to remove the node: {why}"))];
            if let Abandonment::PodStayed { pod } = why {
                notices.push(warning(About::Pod(pod.clone()), "ScaleDownFailed", "failed to delete pod for ScaleDown"));
            }
            notices
        }
        Some(_) => Vec::new(),
    }
}

fn scale_down_reason(removal: &Removal) -> &'static str {
    if removal.moves.is_empty() { "ScaleDownEmpty" } else { "ScaleDown" }
}

fn normal(about: About, reason: &'static str, message: impl AsRef<str>) -> Notice {
    Notice { about, warning: false, reason, message: printable(message.as_ref()) }
}

fn warning(about: About, reason: &'static str, message: impl AsRef<str>) -> Notice {
    Notice { warning: true, ..normal(about, reason, message) }
}
