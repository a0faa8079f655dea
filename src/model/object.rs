//! The Kubernetes objects that tidelog watches, other than pods, and where each kind comes from.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

/// One watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[n(0)]
    Pods,
    #[n(1)]
    Nodes,
    #[n(2)]
    Namespaces,
    #[n(3)]
    ReplicaSets,
    #[n(4)]
    ReplicationControllers,
    #[n(5)]
    StatefulSets,
    #[n(6)]
    DaemonSets,
    #[n(7)]
    Jobs,
    #[n(8)]
    Budgets,
    #[n(9)]
    Claims,
    #[n(10)]
    Volumes,
    #[n(11)]
    StorageClasses,
    #[n(12)]
    CsiNodes,
    #[n(13)]
    CsiDrivers,
    #[n(14)]
    StorageCapacities,
    #[n(15)]
    Attachments,
    #[n(16)]
    Priorities,
}

impl Source {
    pub const ALL: [Self; 17] = [
        Self::Pods,
        Self::Nodes,
        Self::Namespaces,
        Self::ReplicaSets,
        Self::ReplicationControllers,
        Self::StatefulSets,
        Self::DaemonSets,
        Self::Jobs,
        Self::Budgets,
        Self::Claims,
        Self::Volumes,
        Self::StorageClasses,
        Self::CsiNodes,
        Self::CsiDrivers,
        Self::StorageCapacities,
        Self::Attachments,
        Self::Priorities,
    ];
}

/// Names an object. The namespace is empty for kinds that have none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct ObjectId {
    #[n(0)]
    pub source: Source,
    #[n(1)]
    #[serde(flatten)]
    pub key: Key,
}

impl ObjectId {
    pub fn new(source: Source, namespace: impl Into<Str>, name: impl Into<Str>) -> Self {
        Self { source, key: Key::new(namespace, name) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Object {
    #[n(0)]
    Node(#[n(0)] Box<Node>),
    #[n(1)]
    Namespace(#[n(0)] Labels),
    #[n(2)]
    Workload(#[n(0)] Box<Workload>),
    #[n(3)]
    Budget(#[n(0)] Box<Budget>),
    #[n(4)]
    Claim(#[n(0)] Box<Claim>),
    #[n(5)]
    Volume(#[n(0)] Box<Volume>),
    #[n(6)]
    StorageClass(#[n(0)] Box<StorageClass>),
    #[n(7)]
    CsiNode(#[n(0)] AttachLimits),
    #[n(8)]
    CsiDriver {
        #[n(0)]
        tracks_capacity: bool,
    },
    #[n(9)]
    StorageCapacity(#[n(0)] Box<StorageCapacity>),
    #[n(10)]
    Attachment(#[n(0)] Box<Attachment>),
    #[n(11)]
    Priorities(#[n(0)] Priorities),
    /// The priority ConfigMap is there but cannot be used. The last good one stays in force.
    #[n(12)]
    BadPriorities {
        #[n(0)]
        error: Str,
    },
}

/// A controller reference.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct Owner {
    /// The API group, empty for the core one.
    #[n(0)]
    pub api_group: Str,
    #[n(1)]
    pub kind: Str,
    #[n(2)]
    pub name: Str,
}

impl Owner {
    /// The watch that would show this controller, if it is one of Kubernetes' own.
    pub fn source(&self) -> Option<Source> {
        match (&*self.api_group, &*self.kind) {
            ("apps", "ReplicaSet") => Some(Source::ReplicaSets),
            ("apps", "StatefulSet") => Some(Source::StatefulSets),
            ("apps", "DaemonSet") => Some(Source::DaemonSets),
            ("batch", "Job") => Some(Source::Jobs),
            ("", "ReplicationController") => Some(Source::ReplicationControllers),
            _ => None,
        }
    }
}

/// A ReplicaSet, ReplicationController, StatefulSet, DaemonSet or Job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Workload {
    /// `spec.replicas`, or a Job's `spec.parallelism`.
    #[n(0)]
    pub replicas: Option<u32>,
    /// The Deployment, CronJob or operator's object above it.
    #[n(1)]
    pub controller: Option<Owner>,
    /// For a DaemonSet, the pod that it would put on a new node, with the tolerations that its controller adds.
    #[n(2)]
    pub daemon: Option<Box<PodTemplate>>,
    #[n(3)]
    pub created: Time,
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Budget {
    #[n(0)]
    pub selector: Option<Selector>,
    #[n(1)]
    pub min_available: Option<Portion>,
    #[n(2)]
    pub max_unavailable: Option<Portion>,
    /// `status.disruptionsAllowed`; 0 while the status is older than the spec.
    #[n(3)]
    pub allowed: u32,
    #[n(4)]
    pub healthy: u32,
    #[n(5)]
    pub expected: u32,
    /// Evictions that were granted and that its controller has not yet seen take effect.
    #[n(6)]
    pub disrupted: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Portion {
    #[n(0)]
    Count(#[n(0)] u32),
    #[n(1)]
    Percent(#[n(0)] u32),
}

/// The priority expander's table. Patterns are in the `regex` crate's syntax, and known to compile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[cbor(transparent)]
pub struct Priorities(#[n(0)] pub std::collections::BTreeMap<i64, Vec<Str>>);
