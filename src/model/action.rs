//! Writes to Kubernetes and the cloud, and how they end.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

/// An action that is about to be sent. It is durable first.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Intent {
    #[n(0)]
    pub id: Uid,
    /// `None` for housekeeping, such as clearing a taint that another run left.
    #[n(1)]
    pub decision: Option<Uid>,
    #[n(2)]
    pub action: Action,
}

/// One outside call.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Action {
    #[n(0)]
    Grow(#[n(0)] Resize),
    /// Lowers a target that was never filled. It must delete no instance.
    #[n(1)]
    Cancel(#[n(0)] Resize),
    /// Deletes named instances, which lowers the target by their number.
    #[n(2)]
    Delete {
        #[n(0)]
        #[serde(flatten)]
        resize: Resize,
        #[n(1)]
        members: Vec<Member>,
    },
    /// Adds or removes the deletion-candidate taint.
    #[n(3)]
    Mark {
        #[n(0)]
        node: Str,
        #[n(1)]
        candidate: bool,
    },
    /// Adds the to-be-deleted taint and `CORDONED_ANNOTATION`, and cordons the node if `cordon`.
    #[n(4)]
    Close {
        #[n(0)]
        node: Str,
        #[n(1)]
        cordon: bool,
    },
    /// Writes `DELETING_SINCE_ANNOTATION`. It fails if the node is not closed.
    #[n(5)]
    Seal {
        #[n(0)]
        node: Str,
    },
    /// Undoes `Close` and `Seal`, and lifts the cordon if `uncordon`.
    #[n(6)]
    Open {
        #[n(0)]
        node: Str,
        #[n(1)]
        uncordon: bool,
    },
    /// Through the Eviction API, on condition of the pod's uid. A pod that is already gone is a success.
    #[n(7)]
    Evict {
        #[n(0)]
        node: Str,
        #[n(1)]
        pod: PodRef,
        #[n(2)]
        grace: Span,
    },
}

/// An instance to delete.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Member {
    #[n(0)]
    pub instance: Str,
    /// `None` if it never joined.
    #[n(1)]
    pub node: Option<Str>,
    /// Its node's labels, by which some providers find it.
    #[n(2)]
    pub labels: Labels,
    /// It could not be created.
    #[n(3)]
    pub failed: bool,
    /// The decision to remove it, if that is not the intent's own.
    #[n(4)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Uid>,
}

impl Action {
    /// What it does to a group, if it is a call to the cloud.
    pub fn resize(&self) -> Option<&Resize> {
        match self {
            Self::Grow(resize) | Self::Cancel(resize) | Self::Delete { resize, .. } => Some(resize),
            _ => None,
        }
    }

    /// The node concerned, if it is a call to Kubernetes.
    pub fn node(&self) -> Option<&Str> {
        match self {
            Self::Mark { node, .. }
            | Self::Close { node, .. }
            | Self::Seal { node }
            | Self::Open { node, .. }
            | Self::Evict { node, .. } => Some(node),
            _ => None,
        }
    }

    /// Whether it may be sent in grow-only mode, before its intent is durable.
    pub fn only_adds_room(&self) -> bool {
        matches!(self, Self::Grow(_) | Self::Open { .. } | Self::Mark { candidate: false, .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Outcome {
    #[n(0)]
    Done,
    /// It certainly took no effect.
    #[n(1)]
    Failed(#[n(0)] Fault),
    /// It may have taken effect, or may yet. For a cloud call, `Landed` or `Lost` follows.
    #[n(2)]
    Unknown(#[n(0)] Fault),
    /// A later read showed that it took effect.
    #[n(3)]
    Landed,
    /// No read showed its effect within the settling time.
    #[n(4)]
    Lost,
    /// It was not sent, because its intent could not be made durable.
    #[n(5)]
    Withheld,
}

impl Outcome {
    pub fn took_effect(&self) -> bool {
        matches!(self, Self::Done | Self::Landed)
    }
}
