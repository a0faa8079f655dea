//! Every typed reason in plain words. Each reads well after its subject and a colon.

use std::fmt::{Display, Formatter, Result};

use super::words::{amount, count, decimal, list};
use crate::model::*;

impl Display for Misfit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Insufficient { resource, .. } if resource == PODS => write!(f, "the node can hold no more pods"),
            Self::Insufficient { resource, needed, free } => {
                let (needed, free) = (amount(resource, *needed), amount(resource, *free.max(&0)));
                write!(f, "the pod needs {needed} {resource}, and the node has {free} free")
            }
            Self::NodeSelector => write!(f, "the node does not match the pod's node selector or affinity"),
            Self::Taint { key } => write!(f, "the pod does not tolerate the taint {key}"),
            Self::HostPort { port } => write!(f, "host port {port} is taken"),
            Self::PodAffinity { topology_key } => {
                write!(f, "no pod that the pod's affinity asks for is in the same {topology_key}")
            }
            Self::PodAntiAffinity { topology_key } => {
                write!(f, "a pod that the pod's anti-affinity avoids is in the same {topology_key}")
            }
            Self::Repelled { topology_key } => {
                write!(f, "the anti-affinity of another pod in the same {topology_key} keeps the pod away")
            }
            Self::Spread { topology_key } => write!(f, "the pod would skew its spread over {topology_key} too far"),
            Self::MissingTopology { topology_key } => {
                write!(f, "the node lacks the label {topology_key}, by which the pod spreads")
            }
            Self::VolumeTopology => write!(f, "a volume of the pod cannot be had on the node"),
            Self::ClaimUnusable { claim } => {
                write!(f, "claim {claim} is missing, lost, being deleted or not yet bound")
            }
            Self::ClaimInUse { claim } => write!(f, "another pod uses the ReadWriteOncePod claim {claim}"),
            Self::DiskConflict => write!(f, "another pod on the node uses the same disk"),
            Self::AttachLimit { driver, limit } => {
                write!(f, "the node can attach only {} of {driver}", count(*limit, "volume"))
            }
        }
    }
}

impl Display for PodVerdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Awaiting { group, .. } => write!(f, "it has room on a node of group {group} that is on its way"),
            Self::Proposed { group } => write!(f, "group {group} would be grown for it"),
            Self::Fits { node } => write!(f, "it fits on node {node}, so the scheduler should place it"),
            Self::Disputed { node, scheduler_says } => {
                write!(f, "it seems to fit on node {node}, but the scheduler says: {scheduler_says}")
            }
            Self::Blocked { groups } if groups.is_empty() => write!(f, "there is no node group to grow"),
            Self::Blocked { groups } => {
                write!(f, "no group can help: {}", list(groups.iter().map(|refusal| format!("[{refusal}]"))))
            }
            Self::Nominated { node } => write!(f, "the scheduler is making room for it on node {node} by preemption"),
            Self::Expendable => write!(f, "its priority is below --expendable-pods-priority-cutoff"),
            Self::TooYoung { delay } => write!(f, "it is younger than its scale-up delay of {delay}"),
            Self::Daemon => write!(f, "it is a DaemonSet's pod, which a new node would not help"),
            Self::OtherScheduler { scheduler } => {
                write!(f, "its scheduler {scheduler} is not among --allowed-scheduler-names")
            }
            Self::Opaque { why } => why.fmt(f),
            Self::ClusterUnhealthy => f.write_str(CLUSTER_UNHEALTHY),
            Self::NoReadyNode => write!(f, "the cluster has no ready node, and --scale-up-from-zero is false"),
        }
    }
}

const CLUSTER_UNHEALTHY: &str = "too many of the cluster's nodes are unready (--max-total-unready-percentage)";
const GROUP_UNREADABLE: &str = "the group cannot be read from the cloud";

impl Display for Opaque {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self {
            Self::Undecodable => "tidelog cannot read the pod's spec",
            Self::ResourceClaims => "the pod has resource claims, which tidelog cannot simulate",
            Self::ProvisioningRequest => "the pod belongs to a ProvisioningRequest, which tidelog does not serve",
        })
    }
}

impl Display for GroupRefusal {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}: {}", self.group, self.reason)
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Misfit { misfit: misfit @ Misfit::Insufficient { .. } } => write!(f, "{misfit} after DaemonSets"),
            Self::Misfit { misfit } => misfit.fmt(f),
            Self::AtMax { max } => write!(f, "it is at its maximum of {}", count(*max, "node")),
            Self::Backoff { until } => write!(f, "it failed to supply nodes, and is in backoff until {until}"),
            Self::Unhealthy => write!(f, "too many of its nodes are unready"),
            Self::Unreadable => f.write_str(GROUP_UNREADABLE),
            Self::NoTemplate => write!(f, "it has no node to learn from, and the provider gives no template"),
            Self::Limit { limit } => write!(f, "another node would exceed {limit}"),
            Self::NoPrice => write!(f, "the price expander has no price for it"),
            Self::Paused { pause } => write!(f, "{pause}"),
            Self::Vetoed => write!(f, "the gRPC expander has turned it down"),
            Self::Disputed => write!(f, "the scheduler refuses such pods where they seem to fit, even on a new node"),
        }
    }
}

impl Display for Limit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Nodes => write!(f, "--max-nodes-total"),
            Self::Cores => write!(f, "--cores-total"),
            Self::Memory => write!(f, "--memory-total"),
            Self::Gpus(kind) => write!(f, "--gpu-total for {kind}"),
        }
    }
}

impl Display for NodeVerdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Unneeded { hold: Hold::Proposed } => write!(f, "it is unneeded, and would be removed"),
            Self::Unneeded { hold: Hold::Headroom { headroom } } => {
                write!(f, "it is unneeded, and is kept for --headroom={headroom}")
            }
            Self::Unneeded { hold } => write!(f, "it is unneeded, and waits {hold}"),
            Self::Replaceable { group, gain, hold } => {
                write!(f, "group {group} could replace it, {gain}; that waits {hold}")
            }
            Self::Replacing { group } => {
                write!(f, "it is to be drained once its replacement from group {group} is ready")
            }
            Self::Packed => {
                write!(
                    f,
                    "it is well used, the other nodes lack room for its pods, and no better node can be bought now"
                )
            }
            Self::NoBudget => {
                write!(f, "it is well used, and --consolidation-budget allows no disruption at this time")
            }
            Self::Leaving => write!(f, "it is closed for removal"),
            Self::Utilised { utilisation, threshold } => {
                write!(f, "its utilisation of {utilisation} is above the threshold of {threshold}")
            }
            Self::Blocked { pod, by } => write!(f, "pod {pod} cannot be evicted: {by}"),
            Self::NoRoom { pod, misfit: None } => write!(f, "there is no other node for pod {pod}"),
            Self::NoRoom { pod, misfit: Some(misfit) } => {
                write!(f, "no other node has room for pod {pod}; most often, {misfit}")
            }
            Self::Destination { from } => write!(f, "it is to take pods from node {from}"),
            Self::Awaited { pod } => write!(f, "pending pod {pod} fits on it"),
            Self::AtMin { min } => write!(f, "its group must keep its minimum of {}", count(*min, "node")),
            Self::Limit { limit } => write!(f, "without it the cluster would be below the minimum of {limit}"),
            Self::Annotated => write!(f, "it has the scale-down-disabled annotation"),
            Self::Unmanaged => write!(f, "it is in no node group"),
            Self::GroupUnreadable => f.write_str(GROUP_UNREADABLE),
            Self::ScaleDownOff => write!(f, "--scale-down-enabled is false"),
            Self::UnreadyKept => write!(f, "it is unready, and --scale-down-unready-enabled is false"),
            Self::Starting => write!(f, "it is still starting"),
            Self::Parked => write!(f, "its machine is stopped, and is the first to start when its group grows"),
            Self::Suspended => write!(f, "it is suspended"),
            Self::ClusterUnhealthy => f.write_str(CLUSTER_UNHEALTHY),
            Self::Paused { pause: Some(pause) } => write!(f, "{pause}"),
            Self::Paused { pause: None } => {
                write!(f, "scale-down is paused until the tidelog/pause annotation can be read")
            }
            Self::RetryLater { until } => write!(f, "its last removal failed, and is not tried again until {until}"),
        }
    }
}

/// Follows "it waits".
impl Display for Hold {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Timer { until, unready: false } => write!(f, "until {until} (--scale-down-unneeded-time)"),
            Self::Timer { until, unready: true } => write!(f, "until {until} (--scale-down-unready-time)"),
            Self::Cooldown { after, until } => {
                let after = match after {
                    Cooldown::Add => "add",
                    Cooldown::Delete => "delete",
                    Cooldown::Failure => "failure",
                };
                write!(f, "until {until} (--scale-down-delay-after-{after})")
            }
            Self::Budget { budget } => write!(f, "for disruption budget {budget} to recover"),
            Self::Completion { pod } => write!(f, "for pod {pod} to complete"),
            Self::Parallelism => write!(f, "for other removals to end"),
            Self::Growth => write!(f, "for pending pods to get their nodes"),
            Self::Consolidation => write!(f, "for the consolidation of other nodes to end (--consolidation-budget)"),
            Self::Headroom { headroom } => write!(f, "until --headroom={headroom} is met without it"),
            Self::WholeGroup => write!(f, "for the rest of its zero-or-max group"),
            Self::Steering => write!(f, "for other unneeded nodes to be tainted, so that its pods avoid them"),
            Self::GpuDriver => {
                write!(f, "for a new node's GPUs, since its pods could take the room of those that need them")
            }
            Self::Proposed => write!(f, "only because tidelog is in shadow mode"),
            Self::GrowOnly => write!(f, "for the log to be usable again"),
            Self::GroupUnreadable => write!(f, "for its group to be readable again"),
        }
    }
}

impl Display for Blocker {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::NotSafeToEvict => write!(f, "it is annotated safe-to-evict=false"),
            Self::NotReplicated => write!(f, "it has no controller that is known to replace it"),
            Self::ControllerNotFound => write!(f, "its controller does not exist"),
            Self::MinReplicas { min } => {
                write!(f, "its controller has fewer than {} (--min-replica-count)", count(*min, "replica"))
            }
            Self::SystemPod => {
                write!(f, "it is in kube-system with no disruption budget (--skip-nodes-with-system-pods)")
            }
            Self::LocalStorage { volume } => {
                write!(f, "its volume {volume} is on the node's disk (--skip-nodes-with-local-storage)")
            }
            Self::Budget { budget } => write!(f, "disruption budget {budget} does not allow it"),
            Self::SeveralBudgets { budgets } => write!(f, "several disruption budgets select it ({})", list(budgets)),
            Self::Opaque { why } => why.fmt(f),
            Self::OnCompletion => write!(f, "it is annotated safe-to-evict=on-completion"),
            Self::WouldReturn => write!(f, "it tolerates the taints that close a node, so it would come back"),
            Self::Stranded { until } => {
                write!(f, "the last drains left pods like it without room, so it rests until {until}")
            }
        }
    }
}

impl Display for Abandonment {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Restarted => write!(f, "tidelog restarted"),
            Self::Needed { pod } => write!(f, "pending pod {pod} fits on it"),
            Self::NoRoom { pod } => write!(f, "the room that was found for pod {pod} has been taken"),
            Self::PodArrived { pod } => write!(f, "pod {pod} arrived on it"),
            Self::Blocked { pod, by } => write!(f, "pod {pod} cannot be evicted: {by}"),
            Self::NodeChanged => write!(f, "someone annotated, reopened or replaced it"),
            Self::NodeGone => write!(f, "someone else removed it first"),
            Self::PodStayed { pod } => write!(f, "pod {pod} could not be evicted, or did not end, in time"),
            Self::CallFailed { fault } => write!(f, "a call failed: {fault}"),
            Self::Doubt => write!(f, "the log, a watch or its group became unusable"),
            Self::Paused => write!(f, "scale-down was paused"),
            Self::NoLongerAllowed => write!(f, "its group is at its minimum, or scale-down was turned off"),
            Self::WholeGroup => write!(f, "another node of its zero-or-max group stays"),
        }
    }
}

impl Display for Pause {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(if self.scale_down_only { "scale-down" } else { "scaling" })?;
        self.group.iter().try_for_each(|group| write!(f, " of group {group}"))?;
        write!(f, " is paused until {}", self.until)?;
        if self.reason.is_empty() { Ok(()) } else { write!(f, " ({})", self.reason) }
    }
}

impl Display for SetbackCause {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Refused { fault } => write!(f, "the call to grow it failed: {fault}"),
            Self::InstancesFailed { fault } => write!(f, "its new instances failed: {fault}"),
            Self::TimedOut { after } => write!(f, "its new nodes were not ready within {after}"),
        }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match (&*self.code, &*self.message) {
            ("", "") => write!(f, "no cause was given"),
            ("", text) | (text, "") => f.write_str(text),
            (code, message) if self.kind == FaultKind::Quota => write!(f, "over a quota: {message} ({code})"),
            (code, message) => write!(f, "{message} ({code})"),
        }
    }
}

/// In the imperative.
impl Display for Action {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Grow(Resize { group, from, to }) => write!(f, "grow group {group} from {from} to {to}"),
            Self::Cancel(Resize { group, from, to }) => {
                write!(f, "lower the unfilled target of group {group} from {from} to {to}")
            }
            Self::Delete { resize, members } => {
                let names = members.iter().map(|member| member.node.as_ref().unwrap_or(&member.instance));
                write!(f, "delete {} from group {}", list(names), resize.group)
            }
            Self::Mark { node, candidate: true } => write!(f, "taint node {node} as a candidate for deletion"),
            Self::Mark { node, candidate: false } => write!(f, "lift the candidate taint from node {node}"),
            Self::Close { node, .. } => write!(f, "close node {node} to new pods"),
            Self::Seal { node } => write!(f, "note on node {node} that its delete is under way"),
            Self::Open { node, .. } => write!(f, "reopen node {node}"),
            Self::Evict { node, pod, .. } => write!(f, "evict pod {pod} from node {node}"),
        }
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Done => write!(f, "done"),
            Self::Failed(fault) => write!(f, "failed: {fault}"),
            Self::Unknown(fault) => write!(f, "may or may not have taken effect: {fault}"),
            Self::Landed => write!(f, "took effect, as a later read showed"),
            Self::Lost => write!(f, "no read showed that it took effect"),
            Self::Withheld => write!(f, "not sent, because it could not be recorded first"),
        }
    }
}

impl Display for Bid {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        // The tie-break repeats the waste of a chain that already has it.
        let firsts = self.scores.iter().enumerate().filter(|(at, score)| !self.scores[..*at].contains(score));
        let scores = firsts.map(|(_, first)| score(first));
        let (nodes, pods) = (count(self.nodes, "node"), count(self.pods, "pod"));
        write!(f, "group {} with {nodes} for {pods} ({})", self.group, list(scores))
    }
}

/// One of a bid's scores, such as `priority 50`.
pub fn score((expander, score): &(Expander, Option<i64>)) -> String {
    let (name, show): (_, fn(i64) -> String) = match expander {
        Expander::Random => ("random", |score| score.to_string()),
        Expander::Grpc => ("gRPC", |score| if score == 0 { "preferred" } else { "passed over" }.into()),
        Expander::LeastNodes => ("nodes", |score| score.to_string()),
        Expander::MostPods => ("pods", |score| score.saturating_neg().to_string()),
        Expander::Priority => ("priority", |score| score.saturating_neg().to_string()),
        Expander::LeastWaste => ("waste", |score| decimal(score as f64 / 1e6, 3)),
        Expander::Cheapest => ("relative cost", |score| decimal(score as f64 / 1e6, 3)),
        Expander::Smallest => ("relative size", |score| decimal(score as f64 / 1e6, 3)),
        Expander::Price => ("price", |score| decimal(score as f64 / 1e6, 3)),
    };
    score.map_or(format!("no {name}"), |score| format!("{name} {}", show(score)))
}
