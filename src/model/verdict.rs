//! Typed reasons: why a pod waits, why a group cannot help it, and why a node stays.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

/// Why the scheduler would not put a pod on a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Misfit {
    #[n(0)]
    Insufficient {
        #[n(0)]
        resource: Str,
        #[n(1)]
        needed: i64,
        #[n(2)]
        free: i64,
    },
    /// Its node selector, node affinity or pin.
    #[n(1)]
    NodeSelector,
    #[n(2)]
    Taint {
        #[n(0)]
        key: Str,
    },
    #[n(3)]
    HostPort {
        #[n(0)]
        port: u16,
    },
    #[n(4)]
    PodAffinity {
        #[n(0)]
        topology_key: Str,
    },
    #[n(5)]
    PodAntiAffinity {
        #[n(0)]
        topology_key: Str,
    },
    /// The anti-affinity of a pod that is already there.
    #[n(6)]
    Repelled {
        #[n(0)]
        topology_key: Str,
    },
    #[n(7)]
    Spread {
        #[n(0)]
        topology_key: Str,
    },
    /// The node lacks the label by which the pod spreads.
    #[n(8)]
    MissingTopology {
        #[n(0)]
        topology_key: Str,
    },
    /// A volume of its is elsewhere, or cannot be had there.
    #[n(9)]
    VolumeTopology,
    /// The claim is missing, lost, being deleted, or waiting to be bound.
    #[n(10)]
    ClaimUnusable {
        #[n(0)]
        claim: Str,
    },
    /// Another pod uses this `ReadWriteOncePod` claim.
    #[n(11)]
    ClaimInUse {
        #[n(0)]
        claim: Str,
    },
    #[n(12)]
    DiskConflict,
    #[n(13)]
    AttachLimit {
        #[n(0)]
        driver: Str,
        #[n(1)]
        limit: u32,
    },
}

/// What tidelog concluded about a pod that the scheduler refused.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PodVerdict {
    /// It has room on a node that is on its way. Pods with the same group and seat share that node.
    #[n(0)]
    Awaiting {
        #[n(0)]
        group: Str,
        #[n(1)]
        seat: u32,
    },
    /// It has room on a node that exists, so the scheduler should place it.
    #[n(1)]
    Fits {
        #[n(0)]
        node: Str,
    },
    /// By tidelog's rules it fits there, and the scheduler goes on refusing it.
    #[n(2)]
    Disputed {
        #[n(0)]
        node: Str,
        #[n(1)]
        scheduler_says: Str,
    },
    /// No group can help; one entry for each.
    #[n(3)]
    Blocked {
        #[n(0)]
        groups: Vec<GroupRefusal>,
    },
    /// The scheduler is making room for it by preemption.
    #[n(4)]
    Nominated {
        #[n(0)]
        node: Str,
    },
    #[n(5)]
    Expendable,
    #[n(6)]
    TooYoung {
        #[n(0)]
        delay: Span,
    },
    /// A DaemonSet's pod is for one node, and a new node would not help it.
    #[n(7)]
    Daemon,
    #[n(8)]
    OtherScheduler {
        #[n(0)]
        scheduler: Str,
    },
    #[n(9)]
    Opaque {
        #[n(0)]
        why: Opaque,
    },
    #[n(10)]
    ClusterUnhealthy,
    /// `--scale-up-from-zero=false`, and the cluster has no ready node.
    #[n(11)]
    NoReadyNode,
    /// Shadow mode: the group would be grown for it.
    #[n(12)]
    Proposed {
        #[n(0)]
        group: Str,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct GroupRefusal {
    #[n(0)]
    pub group: Str,
    #[n(1)]
    pub reason: Refusal,
}

/// Why a group is not grown for a pod.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Refusal {
    /// The pod would not fit on a new node, once its DaemonSets are there.
    #[n(0)]
    Misfit {
        #[n(0)]
        misfit: Misfit,
    },
    #[n(1)]
    AtMax {
        #[n(0)]
        max: u32,
    },
    #[n(2)]
    Backoff {
        #[n(0)]
        until: Time,
    },
    #[n(3)]
    Unhealthy,
    #[n(4)]
    Unreadable,
    #[n(5)]
    NoTemplate,
    #[n(6)]
    Limit {
        #[n(0)]
        limit: Limit,
    },
    /// The price expander has no price for it.
    #[n(7)]
    NoPrice,
    /// The scheduler refuses pods of this shape where tidelog thinks they fit, and one more node did not help.
    #[n(8)]
    Disputed,
    #[n(9)]
    Paused {
        #[n(0)]
        pause: Box<Pause>,
    },
    /// The gRPC expander has turned down every group.
    #[n(10)]
    Vetoed,
}

/// A cluster-wide limit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    #[n(0)]
    Nodes,
    #[n(1)]
    Cores,
    #[n(2)]
    Memory,
    #[n(3)]
    Gpus(#[n(0)] Str),
}

/// Why a node is still there.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum NodeVerdict {
    /// It could go, and `hold` is what it waits for.
    #[n(0)]
    Unneeded {
        #[n(0)]
        hold: Hold,
    },
    /// Its removal is under way, or it is still closed after one.
    #[n(1)]
    Leaving,
    #[n(2)]
    Utilised {
        #[n(0)]
        utilisation: Ratio,
        #[n(1)]
        threshold: Ratio,
    },
    #[n(3)]
    Blocked {
        #[n(0)]
        pod: PodRef,
        #[n(1)]
        by: Blocker,
    },
    /// No other node has room for this pod; `misfit` is the commonest reason, if there is another node.
    #[n(4)]
    NoRoom {
        #[n(0)]
        pod: PodRef,
        #[n(1)]
        misfit: Option<Misfit>,
    },
    /// It is to take pods from a node that goes.
    #[n(5)]
    Destination {
        #[n(0)]
        from: Str,
    },
    /// A pod that has no node yet fits here.
    #[n(6)]
    Awaited {
        #[n(0)]
        pod: PodRef,
    },
    #[n(7)]
    AtMin {
        #[n(0)]
        min: u32,
    },
    #[n(8)]
    Limit {
        #[n(0)]
        limit: Limit,
    },
    /// The `scale-down-disabled` annotation.
    #[n(9)]
    Annotated,
    #[n(10)]
    Unmanaged,
    #[n(11)]
    GroupUnreadable,
    #[n(12)]
    ScaleDownOff,
    /// It is unready, and `--scale-down-unready-enabled=false`.
    #[n(13)]
    UnreadyKept,
    #[n(14)]
    Starting,
    #[n(15)]
    Suspended,
    #[n(16)]
    ClusterUnhealthy,
    /// Its last removal failed.
    #[n(17)]
    RetryLater {
        #[n(0)]
        until: Time,
    },
    /// `None` if the annotation that asks for it cannot be read.
    #[n(18)]
    Paused {
        #[n(0)]
        pause: Option<Box<Pause>>,
    },
    /// Its machine is stopped, and kept for a later growth.
    #[n(19)]
    Parked,
    /// Nodes of `group` would serve its pods better, and `hold` is what their purchase waits for.
    #[n(20)]
    Replaceable {
        #[n(0)]
        group: Str,
        #[n(1)]
        gain: Gain,
        #[n(2)]
        hold: Hold,
    },
    /// Nodes of `group` were bought in its place, and are not ready yet.
    #[n(21)]
    Replacing {
        #[n(0)]
        group: Str,
    },
    /// Only consolidation could remove it, and the budget for its group is zero.
    #[n(22)]
    NoBudget,
    /// It is above the threshold, and consolidation has found no room for its pods and no replacement.
    #[n(23)]
    Packed,
}

/// What an unneeded node waits for.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Hold {
    #[n(0)]
    Timer {
        #[n(0)]
        until: Time,
        #[n(1)]
        unready: bool,
    },
    #[n(1)]
    Cooldown {
        #[n(0)]
        after: Cooldown,
        #[n(1)]
        until: Time,
    },
    /// A budget that is spent for now and should recover.
    #[n(2)]
    Budget {
        #[n(0)]
        budget: Key,
    },
    /// A pod marked `safe-to-evict=on-completion`.
    #[n(3)]
    Completion {
        #[n(0)]
        pod: PodRef,
    },
    /// As many removals or drains as allowed are under way.
    #[n(4)]
    Parallelism,
    /// The rest of its zero-or-max group.
    #[n(5)]
    WholeGroup,
    /// Other unneeded nodes are still to get the taint that steers evicted pods away from them.
    #[n(6)]
    Steering,
    #[n(7)]
    GrowOnly,
    #[n(8)]
    GroupUnreadable,
    /// Shadow mode: nothing holds it, and it would be removed.
    #[n(9)]
    Proposed,
    /// Its pods could take the room that a new GPU node has for others, who must wait for the driver.
    #[n(10)]
    GpuDriver,
    /// As many of its group's nodes are being consolidated as the budget allows.
    #[n(11)]
    Consolidation,
    /// Its room is part of this headroom. No timer runs meanwhile.
    #[n(12)]
    Headroom {
        #[n(0)]
        headroom: Box<Headroom>,
    },
    /// Pods wait for nodes, and would take those that were bought in its place.
    #[n(13)]
    Growth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "snake_case")]
pub enum Cooldown {
    #[n(0)]
    Add,
    #[n(1)]
    Delete,
    #[n(2)]
    Failure,
}

/// The drain rule by which a pod holds its node.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Blocker {
    #[n(0)]
    NotSafeToEvict,
    /// It has no controller, or one that tidelog does not know to replace it.
    #[n(1)]
    NotReplicated,
    #[n(2)]
    ControllerNotFound,
    #[n(3)]
    MinReplicas {
        #[n(0)]
        min: u32,
    },
    #[n(4)]
    SystemPod,
    #[n(5)]
    LocalStorage {
        #[n(0)]
        volume: Str,
    },
    #[n(6)]
    Budget {
        #[n(0)]
        budget: Key,
    },
    /// The Eviction API refuses a pod that several budgets select.
    #[n(7)]
    SeveralBudgets {
        #[n(0)]
        budgets: Vec<Key>,
    },
    #[n(8)]
    Opaque {
        #[n(0)]
        why: Opaque,
    },
    #[n(9)]
    OnCompletion,
    /// It tolerates the taint and cordon that close a node, so its replacement would come straight back.
    #[n(10)]
    WouldReturn,
    /// The last drains of its workload's pods each left one without room.
    #[n(11)]
    Stranded {
        #[n(0)]
        until: Time,
    },
}

impl Misfit {
    pub fn same_cause(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Insufficient { resource: a, .. }, Self::Insufficient { resource: b, .. }) => a == b,
            _ => self == other,
        }
    }
}

impl PodVerdict {
    /// Whether the two differ only in their figures, so that the second is not worth recording.
    pub fn same_cause(&self, other: &Self) -> bool {
        let same_refusal = |a: &GroupRefusal, b: &GroupRefusal| match (&a.reason, &b.reason) {
            _ if a.group != b.group => false,
            (Refusal::Misfit { misfit: a }, Refusal::Misfit { misfit: b }) => a.same_cause(b),
            (a, b) => a == b,
        };
        match (self, other) {
            (Self::Fits { .. }, Self::Fits { .. }) | (Self::Disputed { .. }, Self::Disputed { .. }) => true,
            (Self::Blocked { groups: a }, Self::Blocked { groups: b }) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_refusal(a, b))
            }
            _ => self == other,
        }
    }
}

impl NodeVerdict {
    /// Whether the two differ only in their figures, so that the second is not worth recording.
    pub fn same_cause(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Utilised { .. }, Self::Utilised { .. })
            | (Self::Destination { .. }, Self::Destination { .. })
            | (Self::Awaited { .. }, Self::Awaited { .. }) => true,
            (Self::NoRoom { pod: a, .. }, Self::NoRoom { pod: b, .. }) => a == b,
            (Self::Unneeded { hold: a }, Self::Unneeded { hold: b }) => a.same_cause(b),
            (Self::Replaceable { group: one, hold: a, .. }, Self::Replaceable { group: other, hold: b, .. }) => {
                one == other && a.same_cause(b)
            }
            _ => self == other,
        }
    }

    /// Whether new pods are to be steered away from the node.
    pub fn is_candidate(&self) -> bool {
        matches!(self, Self::Unneeded { .. } | Self::Replacing { .. })
    }
}

impl Hold {
    fn same_cause(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Cooldown { after: a, .. }, Self::Cooldown { after: b, .. }) => a == b,
            _ => self == other,
        }
    }
}
