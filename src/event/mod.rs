//! What can be recorded, and its stored encoding.

mod codec;

pub use codec::{DecodeError, FORMAT_VERSION, decode, decode_each, encode};
use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::*;

/// An event and its log time. Its position is given by the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Record {
    pub time: Time,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "kind", content = "data", rename_all = "snake_case")]
pub enum Event {
    /// The fold starts afresh here. The records up to `CheckpointEnded` restate what is live.
    #[n(0)]
    SegmentOpened,
    #[n(1)]
    CheckpointEnded,
    /// A process took over the log. Every source is stale until it has listed again.
    #[n(2)]
    Started(#[n(0)] Box<Run>),
    /// It ended cleanly.
    #[n(3)]
    Stopped,
    /// What happened from `from` until this record was not recorded.
    #[n(4)]
    Gap {
        #[n(0)]
        from: Time,
        #[n(1)]
        cause: Str,
    },
    /// The wall clock is now `offset` ahead of log time.
    #[n(5)]
    ClockStepped {
        #[n(0)]
        offset: Span,
    },
    #[n(6)]
    PolicySet(#[n(0)] Box<Policy>),
    /// The store cannot be used, so nothing is removed; `None` when it can again.
    #[n(7)]
    GrowOnly {
        #[n(0)]
        cause: Option<Str>,
    },
    #[n(8)]
    SourceSynced {
        #[n(0)]
        source: Source,
    },
    #[n(9)]
    SourceStale {
        #[n(0)]
        source: Source,
        #[n(1)]
        cause: Str,
    },

    /// Precedes the first live pod that uses it.
    #[n(10)]
    TemplateSeen {
        #[n(0)]
        id: Digest,
        #[n(1)]
        template: Box<PodTemplate>,
    },
    /// A pod is new, or something other than its status has changed.
    #[n(11)]
    PodSeen(#[n(0)] Box<Pod>),
    #[n(12)]
    PodChanged {
        #[n(0)]
        uid: Uid,
        #[n(1)]
        status: Box<PodStatus>,
    },
    #[n(13)]
    PodGone {
        #[n(0)]
        uid: Uid,
    },
    #[n(14)]
    ObjectSeen {
        #[n(0)]
        id: ObjectId,
        #[n(1)]
        object: Object,
    },
    #[n(15)]
    ObjectGone {
        #[n(0)]
        id: ObjectId,
    },

    #[n(16)]
    CatalogRead(#[n(0)] Box<Catalog>),
    #[n(17)]
    GroupDescribed {
        #[n(0)]
        group: Str,
        #[n(1)]
        details: Box<GroupDetails>,
    },
    #[n(18)]
    GroupRead(#[n(0)] Box<GroupRead>),
    #[n(19)]
    GroupUnreadable {
        #[n(0)]
        group: Str,
        #[n(1)]
        fault: Box<Fault>,
    },
    #[n(20)]
    Sampled {
        #[n(0)]
        group: Str,
        #[n(1)]
        sample: Box<Sample>,
    },

    #[n(21)]
    Decided(#[n(0)] Box<Decision>),
    #[n(22)]
    Intended(#[n(0)] Box<Intent>),
    #[n(23)]
    Finished {
        #[n(0)]
        action: Uid,
        #[n(1)]
        outcome: Box<Outcome>,
    },
    /// What a consistent read found on a node under removal: the pods that are neither daemons nor mirrors.
    #[n(24)]
    Inspected {
        #[n(0)]
        node: Str,
        #[n(1)]
        decision: Uid,
        #[n(2)]
        pods: Vec<PodRef>,
    },
    /// A removal is over: the cloud took the delete or, with `abandoned`, it was given up.
    #[n(25)]
    RemovalEnded {
        #[n(0)]
        removal: Box<Removal>,
        #[n(1)]
        decision: Uid,
        #[n(2)]
        abandoned: Option<Box<Abandonment>>,
    },
    /// A discard was dropped, because the instance has a node after all or that could not be ruled out.
    #[n(26)]
    Spared {
        #[n(0)]
        group: Str,
        #[n(1)]
        instance: Str,
    },
    /// Only in a checkpoint.
    #[n(27)]
    Recalled(#[n(0)] Box<Recollection>),

    /// The pauses that are in force from now on, and the last request to clear backoffs.
    #[n(28)]
    Braked(#[n(0)] Box<Brake>),
    #[n(29)]
    Advised(#[n(0)] Box<Advice>),
    /// The policy file cannot be used, so the last good policy stays; `None` when it can again.
    #[n(30)]
    PolicyRefused {
        #[n(0)]
        cause: Option<Str>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Run {
    /// Random. It seeds the ids of decisions and actions, and the random expander.
    #[n(0)]
    pub id: Uid,
    #[n(1)]
    pub build: Str,
    /// The uid of the `kube-system` namespace.
    #[n(2)]
    pub cluster: Uid,
    #[n(3)]
    pub kubernetes_version: Str,
    /// The last moment at which the run before is known to have been watching.
    #[n(4)]
    pub watched_until: Option<Time>,
    /// It only watched: its decisions are proposals, and another autoscaler may have been at work.
    #[n(5)]
    #[cbor(default)]
    pub shadow: bool,
}

/// How a group differs from its last read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct GroupRead {
    #[n(0)]
    pub group: Str,
    #[n(1)]
    pub target: u32,
    #[n(2)]
    pub changed: Vec<(Str, InstanceState)>,
    #[n(3)]
    pub gone: Vec<Str>,
    /// Where in the log the read began: after the outcome of this write to the group. An action's id stands
    /// for the position, since records buffered in grow-only mode have none yet.
    #[n(4)]
    pub after: Option<Uid>,
    /// Every parked machine, not only those that changed.
    #[n(5)]
    #[cbor(skip_if = "Vec::is_empty")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parked: Vec<Str>,
}

impl Event {
    /// The `kind` of its JSON form.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::SegmentOpened => "segment_opened",
            Self::CheckpointEnded => "checkpoint_ended",
            Self::Started(_) => "started",
            Self::Stopped => "stopped",
            Self::Gap { .. } => "gap",
            Self::ClockStepped { .. } => "clock_stepped",
            Self::PolicySet(_) => "policy_set",
            Self::GrowOnly { .. } => "grow_only",
            Self::SourceSynced { .. } => "source_synced",
            Self::SourceStale { .. } => "source_stale",
            Self::TemplateSeen { .. } => "template_seen",
            Self::PodSeen(_) => "pod_seen",
            Self::PodChanged { .. } => "pod_changed",
            Self::PodGone { .. } => "pod_gone",
            Self::ObjectSeen { .. } => "object_seen",
            Self::ObjectGone { .. } => "object_gone",
            Self::CatalogRead(_) => "catalog_read",
            Self::GroupDescribed { .. } => "group_described",
            Self::GroupRead(_) => "group_read",
            Self::GroupUnreadable { .. } => "group_unreadable",
            Self::Sampled { .. } => "sampled",
            Self::Decided(_) => "decided",
            Self::Intended(_) => "intended",
            Self::Finished { .. } => "finished",
            Self::Inspected { .. } => "inspected",
            Self::RemovalEnded { .. } => "removal_ended",
            Self::Spared { .. } => "spared",
            Self::Recalled(_) => "recalled",
            Self::Braked(_) => "braked",
            Self::Advised(_) => "advised",
            Self::PolicyRefused { .. } => "policy_refused",
        }
    }
}
