//! What a simulation is made of: groups, workloads and how their machines and pods behave.

use std::sync::Arc;

use crate::model::*;

#[derive(Clone, Debug)]
pub struct Setup {
    pub start: Time,
    pub seed: u64,
    pub policy: Policy,
    pub cloud: CloudSpec,
    /// With the number of nodes that each has from the start.
    pub groups: Vec<(GroupSpec, u32)>,
}

#[derive(Clone, Debug)]
pub struct CloudSpec {
    /// From a call to its reply. The call takes effect half-way.
    pub latency: Span,
    pub gpu_label: Option<Str>,
    pub pod_prices: Option<PodPrices>,
}

#[derive(Clone, Debug)]
pub struct GroupSpec {
    pub name: Str,
    pub bounds: Bounds,
    /// Its nodes, but for their hostname label.
    pub machine: Machine,
    /// What the provider says of it, which may differ from `machine`.
    pub details: GroupDetails,
    pub attach_limits: AttachLimits,
    /// From launch until the node registers.
    pub boot: Span,
    /// From a delete until the instance and its node are gone.
    pub shutdown: Span,
    /// From registration until the node is ready.
    pub ready_after: Span,
    /// From registration until its GPUs are allocatable.
    pub gpus_after: Span,
    /// A taint that a new node carries for a while.
    pub startup_taint: Option<(Taint, Span)>,
    /// Whether the autoscaler is told of this group.
    pub managed: bool,
}

/// How a recorded group's new nodes differ from one another, and from its `GroupSpec`.
#[derive(Clone, Debug, Default)]
pub struct Habits {
    /// New nodes take each of these in turn, in place of `boot` and of the machine's labels.
    pub boots: Vec<Span>,
    pub labels: Vec<Labels>,
    /// Pods that each node has without a DaemonSet.
    pub residents: Vec<PodSpec>,
}

/// Something wrong with a group. It lasts until `Change::RecoverGroup`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GroupFault {
    /// New instances report that there is no capacity.
    StockOut,
    /// New instances run, and never get a node.
    NeverJoins,
    /// The target rises, and no instance appears.
    NeverLaunches,
    /// Writes fail and take no effect.
    RefusedCalls,
    /// Writes take effect, and time out.
    LostReplies,
    /// Writes time out, and take no effect.
    LostCalls,
    /// Reads and writes fail.
    Unreadable,
}

/// A pod that is yet to be created.
#[derive(Clone, Debug)]
pub struct PodSpec {
    pub template: Arc<PodTemplate>,
    pub claims: Vec<Str>,
    /// `spec.nodeName`.
    pub node: Option<Str>,
    pub pinned_to: Option<Str>,
    pub gated: bool,
    pub behaviour: Behaviour,
}

impl From<PodTemplate> for PodSpec {
    fn from(template: PodTemplate) -> Self {
        let (template, behaviour) = (Arc::new(template), Behaviour::default());
        Self { template, claims: Vec::new(), node: None, pinned_to: None, gated: false, behaviour }
    }
}

/// What a manifest does not say about a pod.
#[derive(Clone, Debug)]
pub struct Behaviour {
    /// From binding until it is ready.
    pub start: Span,
    /// From ready until it succeeds; `None` runs for ever.
    pub run: Option<Span>,
    /// From deletion until it exits. Its grace period cuts this short.
    pub stop: Span,
    /// How long a finalizer then keeps it.
    pub linger: Span,
    /// The scheduler refuses it everywhere with this message, as a plugin that tidelog does not know would.
    pub refusal: Option<Str>,
    /// Its scheduler does not mark it when it has no room.
    pub unmarked: bool,
}

impl Default for Behaviour {
    fn default() -> Self {
        let moment = Span::seconds(2);
        Self { start: moment, run: None, stop: moment, linger: Span::ZERO, refusal: None, unmarked: false }
    }
}

/// A controller and its pods. A Deployment is a ReplicaSet of the same name, with `controller` set.
#[derive(Clone, Debug)]
pub struct WorkloadSpec {
    pub key: Key,
    pub kind: WorkloadKind,
    /// For a Job, its parallelism. A DaemonSet has none.
    pub replicas: u32,
    pub controller: Option<Owner>,
    pub pod: PodSpec,
}

#[derive(Clone, Debug)]
pub enum WorkloadKind {
    ReplicaSet,
    StatefulSet {
        /// A pod is created only while the others are ready.
        ordered: bool,
        claim_templates: Vec<(Str, Claim)>,
    },
    DaemonSet,
    Job {
        /// `None` ends the job with its first success.
        completions: Option<u32>,
    },
}

impl WorkloadSpec {
    pub fn id(&self) -> ObjectId {
        let source = match self.kind {
            WorkloadKind::ReplicaSet => Source::ReplicaSets,
            WorkloadKind::StatefulSet { .. } => Source::StatefulSets,
            WorkloadKind::DaemonSet => Source::DaemonSets,
            WorkloadKind::Job { .. } => Source::Jobs,
        };
        ObjectId { source, key: self.key.clone() }
    }
}
