//! Pods: a template that replicas share, and what is each one's own.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

/// Labels that controllers give a different value on each replica. They stay out of the shared template.
pub const PER_POD_LABELS: [&str; 3] =
    ["statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "batch.kubernetes.io/job-completion-index"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Pod {
    #[n(0)]
    pub uid: Uid,
    #[n(1)]
    pub name: Str,
    /// `Digest::of` its `PodTemplate`.
    #[n(2)]
    pub template: Digest,
    #[n(3)]
    pub created: Time,
    #[n(4)]
    pub status: PodStatus,
    /// Its `PER_POD_LABELS`.
    #[n(5)]
    pub own_labels: Labels,
    /// The claims that it mounts, those of generic ephemeral volumes included.
    #[n(6)]
    pub claims: Vec<Str>,
    /// The one node that `matchFields` allows in every term, as on a DaemonSet's pods.
    #[n(7)]
    pub pinned_to: Option<Str>,
}

impl Pod {
    pub fn is_same_but_for_status(&self, other: &Self) -> bool {
        let Self { uid, name, template, created, status: _, own_labels, claims, pinned_to } = self;
        (uid, name, template, created) == (&other.uid, &other.name, &other.template, &other.created)
            && (own_labels, claims, pinned_to) == (&other.own_labels, &other.claims, &other.pinned_to)
    }
}

/// The `end_reason` of a pod that the scheduler preempted.
pub const PREEMPTED: &str = "PreemptionByScheduler";

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct PodStatus {
    #[n(0)]
    pub phase: Phase,
    #[n(1)]
    pub ready: bool,
    #[n(2)]
    pub node: Option<Str>,
    /// Why it has no node; `None` once it has one, and until the scheduler has tried it.
    #[n(3)]
    pub unscheduled: Option<Unscheduled>,
    /// `deletionTimestamp`: the end of its grace period.
    #[n(4)]
    pub deleted: Option<Time>,
    /// The reason of its `DisruptionTarget` condition, or else `status.reason`.
    #[n(5)]
    pub end_reason: Option<Str>,
    #[n(6)]
    pub nominated: Option<Str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
pub enum Phase {
    #[default]
    #[n(0)]
    Pending,
    #[n(1)]
    Running,
    #[n(2)]
    Succeeded,
    #[n(3)]
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Unscheduled {
    #[n(0)]
    Gated,
    /// `PodScheduled=False` with reason `Unschedulable`.
    #[n(1)]
    Refused {
        #[n(0)]
        message: Str,
    },
}

impl PodStatus {
    pub fn finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    /// The node on which it takes up room.
    pub fn occupies(&self) -> Option<&Str> {
        self.node.as_ref().filter(|_| !self.finished())
    }

    /// Whether it is still to be given a node.
    pub fn unbound(&self) -> bool {
        self.node.is_none() && self.deleted.is_none() && !self.finished()
    }

    pub fn refusal(&self) -> Option<&Str> {
        match &self.unscheduled {
            Some(Unscheduled::Refused { message }) => Some(message),
            _ => None,
        }
    }
}

/// Names a pod in full, so that a decision can be read without the rest of the log.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Encode, Decode, Serialize, JsonSchema)]
pub struct PodRef {
    #[n(0)]
    #[serde(flatten)]
    pub key: Key,
    #[n(1)]
    pub uid: Uid,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct PodTemplate {
    #[n(0)]
    pub namespace: Str,
    #[n(1)]
    pub labels: Labels,
    #[n(2)]
    pub controller: Option<Owner>,
    #[n(3)]
    pub role: Role,
    /// As the scheduler totals them: containers, sidecars, init containers, overhead, pod-level and resized.
    #[n(4)]
    pub requests: Resources,
    #[n(5)]
    pub priority: Option<i32>,
    /// `preemptionPolicy: Never`.
    #[n(6)]
    pub never_preempts: bool,
    #[n(7)]
    pub scheduler: Str,
    #[n(8)]
    pub node_selector: Selector,
    #[n(9)]
    pub node_affinity: Option<NodeSelector>,
    #[n(10)]
    pub tolerations: Vec<Toleration>,
    #[n(11)]
    pub host_ports: Vec<HostPort>,
    #[n(12)]
    pub affinity: Vec<PodTerm>,
    #[n(13)]
    pub anti_affinity: Vec<PodTerm>,
    /// Its `DoNotSchedule` constraints.
    #[n(14)]
    pub spread: Vec<Spread>,
    #[n(15)]
    pub disks: Vec<InlineDisk>,
    #[n(16)]
    pub eviction: EvictionTerms,
    /// The `pod-scale-up-delay` annotation.
    #[n(17)]
    pub scale_up_delay: Option<Span>,
    /// Preferred node affinity, with weights. Only a scheduler's scoring reads it.
    #[n(18)]
    pub preferred_nodes: Vec<(i32, NodeTerm)>,
    /// Set when tidelog cannot tell where this pod fits. It then buys nothing for it and does not move it.
    #[n(19)]
    pub opaque: Option<Opaque>,
}

impl PodTemplate {
    /// Whether where it fits depends on pods other than those on the node itself.
    pub fn has_topology_rules(&self) -> bool {
        !(self.affinity.is_empty() && self.anti_affinity.is_empty() && self.spread.is_empty())
    }

    /// Whether its node selector and affinity allow this node.
    pub fn selects(&self, name: &Str, labels: &Labels) -> bool {
        self.node_selector.matches(labels)
            && self.node_affinity.as_ref().is_none_or(|terms| terms.matches(name, labels))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    #[n(0)]
    Ordinary,
    /// Controlled by a DaemonSet of any API group, or annotated as such.
    #[n(1)]
    Daemon,
    #[n(2)]
    Mirror,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "snake_case")]
pub enum Opaque {
    #[n(0)]
    Undecodable,
    #[n(1)]
    ResourceClaims,
    #[n(2)]
    ProvisioningRequest,
}

/// What a drain must know about a pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct EvictionTerms {
    #[n(0)]
    pub grace: Span,
    #[n(1)]
    pub safe_to_evict: Option<SafeToEvict>,
    /// The first `hostPath` or on-disk `emptyDir` that `safe-to-evict-local-volumes` does not name.
    #[n(2)]
    pub local_volume: Option<Str>,
    /// The `enable-ds-eviction` annotation.
    #[n(3)]
    pub evict_daemon: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "snake_case")]
pub enum SafeToEvict {
    #[n(0)]
    Yes,
    #[n(1)]
    No,
    #[n(2)]
    OnCompletion,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct Toleration {
    /// Empty matches any key.
    #[n(0)]
    pub key: Str,
    /// `None` is the `Exists` operator.
    #[n(1)]
    pub value: Option<Str>,
    /// `None` matches any effect.
    #[n(2)]
    pub effect: Option<Effect>,
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.effect.is_none_or(|effect| effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct HostPort {
    #[n(0)]
    pub port: u16,
    #[n(1)]
    pub protocol: Str,
    /// `None` is `0.0.0.0`.
    #[n(2)]
    pub ip: Option<Str>,
}

impl HostPort {
    pub fn conflicts(&self, other: &Self) -> bool {
        self.port == other.port
            && self.protocol == other.protocol
            && (self.ip.is_none() || other.ip.is_none() || self.ip == other.ip)
    }
}

/// A required pod affinity or anti-affinity term.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct PodTerm {
    #[n(0)]
    pub topology_key: Str,
    #[n(1)]
    pub selector: Option<Selector>,
    /// Holds the pod's own namespace when the term names none and has no namespace selector.
    #[n(2)]
    pub namespaces: Vec<Str>,
    #[n(3)]
    pub namespace_selector: Option<Selector>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct Spread {
    #[n(0)]
    pub topology_key: Str,
    /// With the pod's values of `matchLabelKeys` merged in.
    #[n(1)]
    pub selector: Option<Selector>,
    #[n(2)]
    pub max_skew: u32,
    #[n(3)]
    pub min_domains: u32,
    #[n(4)]
    pub honours_node_affinity: bool,
    #[n(5)]
    pub honours_taints: bool,
}

/// An EBS, GCE, iSCSI or RBD volume written into the pod itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct InlineDisk {
    /// Its kind and identity, such as `ebs:vol-1`.
    #[n(0)]
    pub id: Str,
    /// Whether it may share a node with another such use: read-only, and not EBS.
    #[n(1)]
    pub shareable: bool,
    /// The CSI driver whose attach limit it counts against.
    #[n(2)]
    pub driver: Option<Str>,
}
