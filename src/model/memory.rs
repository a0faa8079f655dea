//! What tidelog remembers of its own conclusions and actions. A checkpoint restates these as they are.

use std::collections::BTreeMap;

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

/// A group's boot times are gone by once it has this many.
pub const ENOUGH_BOOTS: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Recollection {
    #[n(0)]
    Group(#[n(0)] Str, #[n(1)] Box<GroupMemory>),
    #[n(1)]
    Node(#[n(0)] Str, #[n(1)] NodeMemory),
    #[n(2)]
    Pod(#[n(0)] Uid, #[n(1)] PodMemory),
    #[n(3)]
    Drain(#[n(0)] Drain),
    /// An intent that has no final outcome.
    #[n(4)]
    Unsettled(#[n(0)] Unsettled),
    /// The scheduler refuses pods of this template where they seem to fit.
    #[n(5)]
    Dispute(#[n(0)] Digest, #[n(1)] Dispute),
    /// Pods of this template were lately evicted.
    #[n(6)]
    Relocation(#[n(0)] Digest, #[n(1)] Relocation),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Relocation {
    /// The last eviction.
    #[n(0)]
    pub evicted: Time,
    /// Their workload's replicas then. With any other number, a refused pod may be no replacement.
    #[n(1)]
    pub replicas: Option<u32>,
    /// How many drains in a row left a pod without room.
    #[n(2)]
    pub strandings: u32,
    #[n(3)]
    pub last_stranding: Option<Time>,
    /// When a replacement last preempted, which may leave another pod without room.
    #[n(4)]
    pub preempted: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "snake_case")]
pub enum Dispute {
    /// One node may be bought, in case a new one is what the scheduler wants.
    #[n(0)]
    Untried,
    /// That was done, and nothing more is bought for the template.
    #[n(1)]
    Capped,
    /// Others of its pods have been bound since. It gets nodes like any template, but no second try.
    #[n(2)]
    Partial,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct GroupMemory {
    /// The target that our writes should have left, until a read confirms it.
    #[n(0)]
    pub expected: Option<Expectation>,
    /// Our write whose outcome is not known yet. A group has one at a time.
    #[n(1)]
    pub writing: Option<Uid>,
    #[n(2)]
    pub last_write: Option<Uid>,
    /// Instances that have no ready node yet.
    #[n(3)]
    pub booting: BTreeMap<Str, Boot>,
    /// Instances that the cloud agreed to delete, or that left the group while their node is still there.
    #[n(4)]
    pub departed: BTreeMap<Str, Time>,
    /// Instances without a node that a decision gave up for deletion.
    #[n(5)]
    pub discarding: BTreeMap<Str, Uid>,
    /// Since when the target has been above the number of instances.
    #[n(6)]
    pub short_since: Option<Time>,
    /// The cloud never supplied those, and they are no longer waited for.
    #[n(7)]
    pub short_given_up: bool,
    /// A failed call to grow that no decision has answered yet.
    #[n(8)]
    pub refusal: Option<Fault>,
    #[n(9)]
    pub backoff: Option<Backoff>,
    #[n(10)]
    pub sample: Option<Sample>,
    /// When the provider's template last changed. Nodes from before say nothing about new ones.
    #[n(11)]
    pub template_changed: Option<Time>,
    #[n(12)]
    pub last_join: Option<Time>,
    #[n(13)]
    pub last_growth: Option<Time>,
    #[n(14)]
    pub last_delete: Option<Time>,
    #[n(15)]
    pub last_failed_delete: Option<Time>,
    /// When it last lost a node: the latest that its sample can have been confirmed.
    #[n(16)]
    pub last_departure: Option<Time>,
    /// Shadow mode: the last proposals, until the target changes.
    #[n(17)]
    pub proposed_growth: Option<Resize>,
    #[n(18)]
    pub proposed_cancellation: Option<Resize>,
    /// Its target before our growth that has not been supplied yet.
    #[n(19)]
    pub grown_from: Option<u32>,
    /// The last expectation that a read confirmed. Another may still be older than that one.
    #[n(20)]
    pub confirmed: Option<Expectation>,
    /// When it last grew to replace other nodes.
    #[n(21)]
    pub last_replacement: Option<Time>,
    /// How long its latest nodes took from launch until they were ready, the oldest first.
    #[n(22)]
    #[cbor(skip_if = "is_default")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub boot_times: Vec<Span>,
    /// Launches up to this time have been reported as slow.
    #[n(23)]
    pub slow_until: Option<Time>,
    /// A write was lost with its connection, and none has taken effect since.
    #[n(24)]
    #[cbor(skip_if = "std::ops::Not::not")]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Expectation {
    #[n(0)]
    pub target: u32,
    /// Growth is among the recent writes, so a lower reading is stale.
    #[n(1)]
    pub floor: bool,
    #[n(2)]
    pub since: Time,
    /// Shrinking is among them, so a higher one is.
    #[n(3)]
    pub ceiling: bool,
    /// The highest target among them. A reading above it is someone else's doing, and is believed.
    #[n(4)]
    pub highest: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Boot {
    #[n(0)]
    pub since: Time,
    #[n(1)]
    pub given_up: bool,
    /// It had a node, and someone deleted that. Such an instance is not on its way.
    #[n(2)]
    pub orphaned: bool,
    /// When its discard was last dropped.
    #[n(3)]
    pub spared: Option<Time>,
    /// It was parked, so its Node is older than this start.
    #[n(4)]
    #[cbor(skip_if = "std::ops::Not::not")]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resumed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Backoff {
    #[n(0)]
    pub since: Time,
    #[n(1)]
    pub until: Time,
    #[n(2)]
    pub cause: SetbackCause,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct NodeMemory {
    #[n(0)]
    pub verdict: NodeVerdict,
    #[n(1)]
    pub decision: Uid,
    /// Moved later by any time that nobody watched.
    #[n(2)]
    pub unneeded_since: Option<Time>,
    #[n(3)]
    pub failed_removal: Option<Time>,
    /// Its removal was given up with no delete under way, so it may be opened at once.
    #[n(4)]
    pub released: bool,
    /// How many of its drains were given up once pods were being evicted.
    #[n(5)]
    pub vain_drains: Option<u32>,
    #[n(6)]
    #[cbor(skip_if = "is_default")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub succession: Succession,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct PodMemory {
    #[n(0)]
    pub verdict: PodVerdict,
    #[n(1)]
    pub since: Time,
    /// Groups that had a setback while it awaited them, the most recent last.
    #[n(2)]
    pub failed_by: Vec<Str>,
}

/// A removal under way.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Drain {
    #[n(0)]
    pub removal: Removal,
    #[n(1)]
    pub decision: Uid,
    #[n(2)]
    pub stage: Stage,
    #[n(3)]
    pub since: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[n(0)]
    Closing,
    #[n(1)]
    Closed,
    #[n(2)]
    Evicting,
    #[n(3)]
    Sealed,
    #[n(4)]
    Deleting,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Unsettled {
    #[n(0)]
    pub intent: Intent,
    /// When its outcome was found to be unknown, and why.
    #[n(1)]
    pub unknown: Option<(Time, Fault)>,
    /// The group's expectation before it, to go back to if it took no effect.
    #[n(2)]
    pub before: Option<Expectation>,
}
