//! What one pass of the planner concludes.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

/// A plan, and what it takes to derive it again from the records before it.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Decision {
    #[n(0)]
    pub id: Uid,
    #[n(1)]
    pub build: Str,
    /// `Digest::of` the policy in force.
    #[n(2)]
    pub policy: Digest,
    #[n(3)]
    pub scope: Scope,
    #[n(4)]
    #[serde(flatten)]
    pub plan: Plan,
    /// Made in shadow mode: it is what tidelog would do, and no intent follows it.
    #[n(5)]
    #[cbor(default)]
    pub proposal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Failed launches and pending pods.
    #[n(0)]
    Growth,
    /// Those, and then every node.
    #[n(1)]
    Full,
}

/// Only news: a pass that changes no verdict and starts nothing yields an empty plan, which is not recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Plan {
    #[n(0)]
    pub setbacks: Vec<Setback>,
    #[n(1)]
    pub discards: Vec<Discard>,
    /// Targets to lower, because the cloud never supplied the instances.
    #[n(2)]
    pub cancellations: Vec<Resize>,
    #[n(3)]
    pub rounds: Vec<Round>,
    #[n(4)]
    pub purchases: Vec<Purchase>,
    #[n(5)]
    pub pods: Vec<PodFinding>,
    #[n(6)]
    pub nodes: Vec<NodeFinding>,
    #[n(7)]
    pub removals: Vec<Removal>,
    /// Removals to give up.
    #[n(8)]
    pub reprieves: Vec<Reprieve>,
    /// These two say what `purchases` are for, where that is not a pod.
    #[n(9)]
    #[cbor(skip_if = "is_default")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub top_ups: Vec<TopUp>,
    #[n(10)]
    #[cbor(skip_if = "is_default")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub replacements: Vec<Replacement>,
    #[n(11)]
    #[cbor(skip_if = "is_default")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub retractions: Vec<Retraction>,
    #[n(12)]
    #[cbor(skip_if = "is_default")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub slow_launches: Vec<SlowLaunch>,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The pods for which a purchase of this plan was made.
    pub fn causes<'a>(&'a self, purchase: &'a Purchase) -> impl Iterator<Item = &'a PodRef> {
        self.pods.iter().filter(|finding| purchase.serves(&finding.verdict)).flat_map(|finding| &finding.pods)
    }
}

/// A group failed to supply nodes, and is not tried again until `until`.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Setback {
    #[n(0)]
    pub group: Str,
    #[n(1)]
    pub cause: SetbackCause,
    /// The instances that are no longer waited for.
    #[n(2)]
    pub instances: Vec<Str>,
    #[n(3)]
    pub until: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SetbackCause {
    /// The call to grow it failed.
    #[n(0)]
    Refused {
        #[n(0)]
        fault: Fault,
    },
    /// Its new instances report an error.
    #[n(1)]
    InstancesFailed {
        #[n(0)]
        fault: Fault,
    },
    /// Its new instances did not appear, join or become ready in time.
    #[n(2)]
    TimedOut {
        #[n(0)]
        after: Span,
    },
}

/// Nodes that are far later than the group's usually are. They are still waited for.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct SlowLaunch {
    #[n(0)]
    pub group: Str,
    #[n(1)]
    pub nodes: u32,
    /// Since the last of them was launched.
    #[n(2)]
    pub waited: Span,
    /// Nine in ten of the group's recent nodes were ready within this.
    #[n(3)]
    pub usual: Span,
}

/// An instance to delete that has no node.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Discard {
    #[n(0)]
    pub group: Str,
    #[n(1)]
    pub instance: Str,
    /// It reports an error, rather than just never having joined.
    #[n(2)]
    pub failed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Resize {
    #[n(0)]
    pub group: Str,
    #[n(1)]
    pub from: u32,
    #[n(2)]
    pub to: u32,
}

/// One choice among groups, for the pods that earlier rounds left. The winner is first.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[cbor(transparent)]
pub struct Round(#[n(0)] pub Vec<Bid>);

/// What growing one group would achieve.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Bid {
    #[n(0)]
    pub group: Str,
    #[n(1)]
    pub nodes: u32,
    #[n(2)]
    pub pods: u32,
    /// One for each expander of the chain, then one for waste, which breaks ties. The lowest wins, so
    /// priorities and pod counts are negated; waste, price, cost and size are in millionths. `None` ranks last.
    #[n(3)]
    pub scores: Vec<(Expander, Option<i64>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Purchase {
    #[n(0)]
    #[serde(flatten)]
    pub resize: Resize,
    #[n(1)]
    pub max: u32,
    /// The new nodes are the seats from this one on. Seats with no pod are headroom or successors, or bring a group to
    /// its minimum or, if it is zero-or-max, its maximum.
    #[n(2)]
    pub first_seat: u32,
}

impl Purchase {
    /// Whether it is made for the pods that the same plan gives this verdict.
    pub fn serves(&self, verdict: &PodVerdict) -> bool {
        let Resize { group: bought, from, to } = &self.resize;
        let seats = self.first_seat..self.first_seat + (to - from);
        match verdict {
            PodVerdict::Awaiting { group, seat } => group == bought && seats.contains(seat),
            PodVerdict::Proposed { group } => group == bought,
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct PodFinding {
    #[n(0)]
    pub verdict: PodVerdict,
    #[n(1)]
    pub pods: Vec<PodRef>,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct NodeFinding {
    #[n(0)]
    pub node: Str,
    #[n(1)]
    pub verdict: NodeVerdict,
}

/// A node to drain and delete.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Removal {
    #[n(0)]
    pub node: Str,
    #[n(1)]
    pub group: Str,
    #[n(2)]
    pub instance: Str,
    #[n(3)]
    pub kind: RemovalKind,
    #[n(4)]
    pub utilisation: Ratio,
    #[n(5)]
    pub unneeded_for: Span,
    /// Where each of its pods was found room. The scheduler may choose otherwise.
    #[n(6)]
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "snake_case")]
pub enum RemovalKind {
    #[n(0)]
    Empty,
    #[n(1)]
    Underutilised,
    #[n(2)]
    Unready,
    /// Above the utilisation threshold, with room for its pods elsewhere.
    #[n(3)]
    Merged,
    /// Nodes were bought in its place.
    #[n(4)]
    Replaced,
}

impl RemovalKind {
    pub fn consolidates(self) -> bool {
        matches!(self, Self::Merged | Self::Replaced)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Move {
    #[n(0)]
    pub pod: PodRef,
    #[n(1)]
    pub to: Str,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Reprieve {
    #[n(0)]
    pub node: Str,
    #[n(1)]
    pub why: Abandonment,
}

/// Why a removal was given up.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Abandonment {
    #[n(0)]
    Restarted,
    /// A pending pod fits on it.
    #[n(1)]
    Needed {
        #[n(0)]
        pod: PodRef,
    },
    /// The room that was found for this pod has been taken.
    #[n(2)]
    NoRoom {
        #[n(0)]
        pod: PodRef,
    },
    #[n(3)]
    PodArrived {
        #[n(0)]
        pod: PodRef,
    },
    #[n(4)]
    Blocked {
        #[n(0)]
        pod: PodRef,
        #[n(1)]
        by: Blocker,
    },
    /// Someone annotated the node, reopened it or replaced it.
    #[n(5)]
    NodeChanged,
    /// Someone else removed it first.
    #[n(6)]
    NodeGone,
    /// Its eviction was refused for too long, or it did not end in time.
    #[n(7)]
    PodStayed {
        #[n(0)]
        pod: PodRef,
    },
    /// A call to Kubernetes or the cloud failed.
    #[n(8)]
    CallFailed {
        #[n(0)]
        fault: Fault,
    },
    /// The log, a watch or the group became unusable.
    #[n(9)]
    Doubt,
    /// Its group is at its minimum after all, or scale-down was turned off.
    #[n(10)]
    NoLongerAllowed,
    /// The removal of another node of its zero-or-max group was given up.
    #[n(11)]
    WholeGroup,
    #[n(12)]
    Paused,
}

impl Abandonment {
    /// Whether trying again at once would likely fail again.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::PodStayed { .. } | Self::CallFailed { .. })
    }
}
