//! What an operator can do about a verdict. Each remedy is in the imperative.

use crate::{model::*, report::amount, store::facts::Ruling};

/// What would let a group take a pod.
fn for_refusal(GroupRefusal { group, reason }: &GroupRefusal) -> String {
    match reason {
        Refusal::Misfit { misfit: Misfit::Insufficient { resource, free: free @ 1.., .. } } => {
            format!("request at most {} {resource}", amount(resource, *free))
        }
        Refusal::Misfit { misfit: Misfit::Taint { key } } => format!("tolerate the taint {key}"),
        Refusal::Misfit { misfit: Misfit::NodeSelector } => "widen its node selector or affinity".into(),
        Refusal::Misfit { misfit: Misfit::ClaimUnusable { claim } | Misfit::ClaimInUse { claim } } => {
            format!("mend or free claim {claim}")
        }
        Refusal::Misfit { misfit: Misfit::Insufficient { resource, .. } } => format!("add a group that has {resource}"),
        Refusal::Misfit { misfit: Misfit::VolumeTopology } => "add a group where its volume is".into(),
        Refusal::Misfit { .. } => "loosen its placement rules, or add a group that meets them".into(),
        Refusal::AtMax { max } => format!("raise the maximum of {group} above {max}"),
        Refusal::Backoff { .. } => format!("mend what made {group} fail, or add a group to fall back on"),
        Refusal::Unhealthy => format!("repair or delete the unready nodes of {group}"),
        Refusal::Unreadable => format!("restore the provider's access to {group}"),
        Refusal::NoTemplate => format!("give {group} a template or a first node"),
        Refusal::Limit { limit } => format!("raise {limit}"),
        Refusal::Paused { .. } => "end the pause with `tidelog resume`".into(),
        Refusal::Vetoed => "see why the gRPC expander returns no option".into(),
        Refusal::NoPrice => format!("give {group} a price, or drop the price expander"),
        Refusal::Disputed => "see to what the scheduler says of it".into(),
    }
}

pub(super) fn for_pod(verdict: &PodVerdict) -> Vec<String> {
    let remedy = match verdict {
        PodVerdict::Blocked { groups } if !groups.is_empty() => {
            // A group that is meant for other pods may well refuse this one on further grounds.
            let is_for_others = |it: &&GroupRefusal| {
                matches!(it.reason, Refusal::Misfit { misfit: Misfit::Taint { .. } | Misfit::NodeSelector })
            };
            let (others, own): (Vec<_>, Vec<_>) = groups.iter().partition(is_for_others);
            let nearest = if own.is_empty() { others } else { own };
            let remedies: indexmap::IndexSet<_> = nearest.into_iter().map(for_refusal).collect();
            let too_large = |it: &GroupRefusal| {
                matches!(it.reason, Refusal::Misfit { misfit: Misfit::Insufficient { free: 1.., .. } })
            };
            let larger = groups.iter().any(too_large).then(|| "add a group with larger nodes".into());
            return remedies.into_iter().chain(larger).collect();
        }
        PodVerdict::Blocked { .. } => "give the provider a node group",
        PodVerdict::Disputed { .. } => "see to what the scheduler says of it",
        PodVerdict::Expendable => "raise its priority, or lower --expendable-pods-priority-cutoff",
        PodVerdict::TooYoung { .. } => "lower --new-pod-scale-up-delay, or its pod-scale-up-delay annotation",
        PodVerdict::Daemon => "give its DaemonSet a priority by which it can preempt",
        PodVerdict::OtherScheduler { .. } => "add its scheduler to --allowed-scheduler-names",
        PodVerdict::Opaque { .. } => "add a node for it by hand",
        PodVerdict::ClusterUnhealthy => "repair or delete the unready nodes",
        PodVerdict::NoReadyNode => "add a node by hand, or set --scale-up-from-zero",
        _ => return Vec::new(),
    };
    vec![remedy.into()]
}

/// What keeps a node that is not simply in use, in words that are the same for every node that it keeps.
pub(super) struct Obstacle {
    pub what: String,
    pub remedy: String,
}

pub(super) fn obstacle(ruling: &Ruling, node: &str, group: Option<&Str>) -> Option<Obstacle> {
    let owner = |pod: &PodRef| match &ruling.workload {
        Some(workload) if !workload.name.is_empty() => workload.to_string(),
        _ => format!("pod {pod}"),
    };
    let group = group.map_or("", |group| group);
    let flag = |flag: &str, verb: &str| (format!("--{flag}"), format!("{verb} --{flag}"));
    let (what, remedy) = match &ruling.verdict {
        NodeVerdict::Blocked { by: Blocker::Budget { budget }, .. }
        | NodeVerdict::Unneeded { hold: Hold::Budget { budget } } => {
            (format!("disruption budget {budget}"), "let the budget allow a disruption, or add a replica".into())
        }
        NodeVerdict::Blocked { pod, by } => (format!("{}: {by}", owner(pod)), for_blocker(by)),
        NodeVerdict::NoRoom { pod, .. } => (
            format!("{}: no other node has room for it", owner(pod)),
            "lower its requests or loosen its placement rules, or use smaller nodes".into(),
        ),
        NodeVerdict::Unneeded { hold } => match hold {
            Hold::Timer { unready: false, .. } => flag("scale-down-unneeded-time", "shorten"),
            Hold::Timer { unready: true, .. } => flag("scale-down-unready-time", "shorten"),
            Hold::Cooldown { after: Cooldown::Add, .. } => flag("scale-down-delay-after-add", "shorten"),
            Hold::Cooldown { after: Cooldown::Delete, .. } => flag("scale-down-delay-after-delete", "shorten"),
            Hold::Cooldown { after: Cooldown::Failure, .. } => flag("scale-down-delay-after-failure", "shorten"),
            Hold::GpuDriver => ("new GPU nodes without a driver".into(), "taint the GPU groups".into()),
            Hold::Parallelism | Hold::Steering => (
                "other removals under way".into(),
                "raise --max-drain-parallelism and --max-scale-down-parallelism".into(),
            ),
            Hold::Completion { pod } => {
                (format!("{}: {}", owner(pod), Blocker::OnCompletion), for_blocker(&Blocker::OnCompletion))
            }
            Hold::WholeGroup => (format!("the rest of zero-or-max group {group}"), "empty its other nodes".into()),
            Hold::Consolidation => flag("consolidation-budget", "raise"),
            Hold::Headroom { headroom } => (format!("--headroom={headroom}"), "lower --headroom".into()),
            Hold::GrowOnly => ("grow-only mode".into(), "make the log writable again".into()),
            Hold::GroupUnreadable => unreadable(group),
            _ => return None,
        },
        NodeVerdict::AtMin { .. } => (format!("the minimum size of group {group}"), "lower the minimum".into()),
        NodeVerdict::Limit { limit } => (format!("the minimum of {limit}"), "lower the minimum".into()),
        NodeVerdict::Annotated => {
            (format!("the scale-down-disabled annotation on node {node}"), "remove the annotation".into())
        }
        NodeVerdict::GroupUnreadable => unreadable(group),
        NodeVerdict::Paused { .. } => ("a pause".into(), "end it with `tidelog resume`".into()),
        NodeVerdict::ScaleDownOff => flag("scale-down-enabled", "turn on"),
        NodeVerdict::UnreadyKept => flag("scale-down-unready-enabled", "turn on"),
        NodeVerdict::ClusterUnhealthy => ("too many unready nodes".into(), "repair or delete them".into()),
        NodeVerdict::RetryLater { .. } => {
            ("removals that failed".into(), "see why with `tidelog history --kind removal_ended`".into())
        }
        _ => return None,
    };
    Some(Obstacle { what, remedy })
}

fn unreadable(group: &str) -> (String, String) {
    (format!("group {group} cannot be read"), "restore the provider's access to it".into())
}

fn for_blocker(blocker: &Blocker) -> String {
    const ANNOTATE: &str = "annotate it safe-to-evict=true";
    match blocker {
        Blocker::NotSafeToEvict | Blocker::OnCompletion => {
            "remove the annotation, or give such pods their own group".into()
        }
        Blocker::NotReplicated | Blocker::ControllerNotFound => format!("give it a controller, or {ANNOTATE}"),
        Blocker::MinReplicas { .. } => "add replicas, or lower --min-replica-count".into(),
        Blocker::SystemPod => "give it a disruption budget".into(),
        Blocker::LocalStorage { volume } => format!("name {volume} in its safe-to-evict-local-volumes annotation"),
        Blocker::Budget { .. } | Blocker::SeveralBudgets { .. } => {
            "leave it one budget that allows a disruption".into()
        }
        Blocker::Stranded { .. } => "lower --scale-down-utilization-threshold, so that drains leave more room".into(),
        Blocker::Opaque { .. } => "move it by hand".into(),
        Blocker::WouldReturn => "give its tolerations keys, so that it does not tolerate every taint".into(),
    }
}
