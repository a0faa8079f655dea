//! Nodes, and the marks that an autoscaler leaves on them.

use std::collections::BTreeMap;

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

pub const TO_BE_DELETED_TAINT: &str = "ToBeDeletedByClusterAutoscaler";
pub const DELETION_CANDIDATE_TAINT: &str = "DeletionCandidateOfClusterAutoscaler";
pub const UNSCHEDULABLE_TAINT: &str = "node.kubernetes.io/unschedulable";
/// Written with the to-be-deleted taint: `true` if the cordon is tidelog's, `false` if it is not.
pub const CORDONED_ANNOTATION: &str = "tidelog/cordoned";
/// The RFC 3339 time from which a cloud delete of this node may be under way.
pub const DELETING_SINCE_ANNOTATION: &str = "tidelog/deleting-since";

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Node {
    #[n(0)]
    pub name: Str,
    #[n(1)]
    pub uid: Uid,
    /// Empty until the cloud controller sets it.
    #[n(2)]
    pub provider_id: Str,
    #[n(3)]
    pub created: Time,
    #[n(4)]
    pub machine: Machine,
    /// `spec.unschedulable`.
    #[n(5)]
    pub cordoned: bool,
    /// `Ready` is true, and neither `DiskPressure` nor `NetworkUnavailable` is. Taints are judged by policy.
    #[n(6)]
    pub healthy: bool,
    /// The last transition of any of those three conditions.
    #[n(7)]
    pub health_changed: Time,
    /// The condition `Suspended` is true.
    #[n(8)]
    pub suspended: bool,
    #[n(9)]
    pub scale_down_disabled: bool,
    /// It has a `delay-deletion` annotation.
    #[n(10)]
    pub delays_deletion: bool,
    /// When it was given the deletion-candidate taint.
    #[n(11)]
    pub candidate_since: Option<Time>,
    /// Present with the to-be-deleted taint, or with what tidelog writes beside it.
    #[n(12)]
    pub closure: Option<Closure>,
    /// It has a `deletionTimestamp`.
    #[n(13)]
    pub terminating: bool,
}

/// What a node offers pods; also the description of a node that does not exist yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Machine {
    #[n(0)]
    pub labels: Labels,
    /// Without the autoscaler's own two and the one that mirrors a cordon: `Node` has fields for those.
    #[n(1)]
    pub taints: Vec<Taint>,
    #[n(2)]
    pub capacity: Resources,
    #[n(3)]
    pub allocatable: Resources,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Closure {
    /// `CORDONED_ANNOTATION`; `None` if another autoscaler closed the node.
    #[n(0)]
    pub owns_cordon: Option<bool>,
    /// `DELETING_SINCE_ANNOTATION`.
    #[n(1)]
    pub deleting_since: Option<Time>,
    /// Someone took the taint off, and left our annotations and perhaps our cordon.
    #[n(2)]
    pub lifted: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct Taint {
    #[n(0)]
    pub key: Str,
    #[n(1)]
    pub value: Str,
    #[n(2)]
    pub effect: Effect,
}

impl Taint {
    pub fn no_schedule(key: &str) -> Self {
        Self { key: key.into(), value: Str::default(), effect: Effect::NoSchedule }
    }

    /// Whether it keeps away a pod with these tolerations.
    pub fn repels(&self, tolerations: &[Toleration]) -> bool {
        self.effect != Effect::PreferNoSchedule && !tolerations.iter().any(|toleration| toleration.tolerates(self))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
pub enum Effect {
    #[n(0)]
    NoSchedule,
    #[n(1)]
    PreferNoSchedule,
    #[n(2)]
    NoExecute,
}

/// How many volumes of each CSI driver a node can attach.
pub type AttachLimits = BTreeMap<Str, u32>;
