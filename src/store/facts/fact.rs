//! What the fact index holds. These types are part of the stored format.

use std::{collections::BTreeMap, fmt};

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{model::*, store::Position};

/// A fact, and the record that gave rise to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Noted {
    pub position: Position,
    pub time: Time,
    pub topic: Topic,
    pub subject: Str,
    pub fact: Fact,
}

/// Stored as its place in this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// By node: `Node`, `Removing`, `Reprieved`, `Departed`.
    Node,
    /// By node: `Verdict`.
    Verdict,
    /// By group: `Bought`, `Unfilled`, `Launched`, `Failed`, `SetBack`, `Left`.
    Supply,
    /// By workload: `Replicas`.
    Replicas,
    /// By workload: `Waits`.
    Waits,
    /// `Started`, `Stopped`, `Gap`.
    Run,
    /// `Impaired`, while a watch is stale or tidelog is not running.
    Blind,
    /// `Impaired`.
    GrowOnly,
    /// By group: `Impaired`.
    Unreadable,
    /// `Policy`.
    Policy,
    /// By group: `Bounds`.
    Bounds,
    /// By group: `Terms`.
    Terms,
    /// `Priorities`.
    Priorities,
    /// `Load`, at the end of each minute in which it changed.
    Load,
    /// `Usage`, at the end of each segment.
    Usage,
    /// `Brake`.
    Brake,
}

impl Topic {
    pub(super) const ALL: [Self; 16] = [
        Self::Node,
        Self::Verdict,
        Self::Supply,
        Self::Replicas,
        Self::Waits,
        Self::Run,
        Self::Blind,
        Self::GrowOnly,
        Self::Unreadable,
        Self::Policy,
        Self::Bounds,
        Self::Terms,
        Self::Priorities,
        Self::Load,
        Self::Usage,
        Self::Brake,
    ];
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Fact {
    /// The standing fact before it no longer holds.
    #[n(0)]
    Ended,
    #[n(1)]
    Node(#[n(0)] NodeFact),
    #[n(2)]
    Removing(#[n(0)] Uid),
    #[n(3)]
    Reprieved(#[n(0)] Abandonment),
    #[n(4)]
    Departed(#[n(0)] Departure),
    #[n(5)]
    Verdict(#[n(0)] Ruling),
    #[n(6)]
    Bought(#[n(0)] Bought),
    /// This decision's call to grow took no effect.
    #[n(7)]
    Unfilled(#[n(0)] Uid),
    #[n(8)]
    Launched(#[n(0)] Vec<Str>),
    #[n(9)]
    Failed(#[n(0)] Vec<Str>),
    #[n(10)]
    SetBack(#[n(0)] Uid, #[n(1)] Setback),
    /// Instances that are gone, or are being deleted.
    #[n(11)]
    Left(#[n(0)] Vec<Str>),
    #[n(12)]
    Replicas(#[n(0)] Option<u32>),
    #[n(13)]
    Waits(#[n(0)] Waits),
    #[n(14)]
    Started {
        #[n(0)]
        build: Str,
        /// The run before ended without saying so.
        #[n(1)]
        after_crash: bool,
    },
    #[n(15)]
    Stopped,
    #[n(16)]
    Gap(#[n(0)] Impairment),
    #[n(17)]
    Impaired(#[n(0)] Impairment),
    #[n(18)]
    Policy(#[n(0)] Box<Policy>),
    #[n(19)]
    Bounds(#[n(0)] Bounds),
    #[n(20)]
    Terms(#[n(0)] Option<Price>, #[n(1)] GroupOverrides),
    #[n(21)]
    Priorities(#[n(0)] Priorities),
    #[n(22)]
    Load(#[n(0)] Load),
    #[n(23)]
    Usage(#[n(0)] BTreeMap<WorkloadId, Usage>),
    #[n(24)]
    Brake(#[n(0)] Box<Brake>),
    #[n(25)]
    Slow(#[n(0)] Uid, #[n(1)] SlowLaunch),
    #[n(26)]
    Retracted(#[n(0)] Uid, #[n(1)] Retraction),
}

impl Fact {
    /// Whether it holds until the next such fact of its subject, rather than telling of one moment.
    pub(super) fn stands(&self) -> bool {
        use Fact::*;
        matches!(self, Node(_) | Verdict(_) | Replicas(_) | Impaired(_) | Load(_))
            || matches!(self, Policy(_) | Bounds(_) | Terms(..) | Priorities(_) | Brake(_))
    }
}

/// The object at the top of a pod's controllers. A namespace's pods that have none count as one, with no name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode, Serialize, JsonSchema)]
pub struct WorkloadId {
    /// In lower case.
    #[n(0)]
    pub kind: Str,
    #[n(1)]
    pub namespace: Str,
    #[n(2)]
    pub name: Str,
}

impl WorkloadId {
    pub fn new(kind: &str, namespace: &Str, name: &Str) -> Self {
        Self { kind: kind.to_lowercase().into(), namespace: namespace.clone(), name: name.clone() }
    }

    /// The pod's own controller, which may have another above it.
    pub fn controller_of(template: &PodTemplate) -> Self {
        match template.controller.as_ref().filter(|_| template.role != Role::Mirror) {
            Some(owner) => Self::new(&owner.kind, &template.namespace, &owner.name),
            None => Self::new("pod", &template.namespace, &Str::default()),
        }
    }

    /// The namespace comes last, so that a workload can be looked up without it.
    pub fn subject(&self) -> Str {
        format!("{}/{}/{}", self.kind, self.name, self.namespace).into()
    }

    pub fn from_subject(subject: &str) -> Option<Self> {
        let (kind, rest) = subject.split_once('/')?;
        let (name, namespace) = rest.rsplit_once('/')?;
        Some(Self { kind: kind.into(), namespace: namespace.into(), name: name.into() })
    }
}

impl fmt::Display for WorkloadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.name {
            "" => write!(f, "bare pods in {}", self.namespace),
            name => write!(f, "{}/{}/{name}", self.kind, self.namespace),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct NodeFact {
    #[n(0)]
    pub uid: Uid,
    #[n(1)]
    pub instance: Str,
    #[n(2)]
    pub group: Option<Str>,
    #[n(3)]
    pub created: Time,
    #[n(4)]
    pub ready: bool,
}

/// How a Node stood when it went.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Departure {
    /// tidelog had asked the cloud to delete it.
    #[n(0)]
    pub ours: bool,
    /// Another autoscaler had tainted it for deletion.
    #[n(1)]
    pub closed_by_other: bool,
    #[n(2)]
    pub cordoned: bool,
    /// The keys of the taints that neither Kubernetes nor its group's template gave it.
    #[n(3)]
    pub taints: Vec<Str>,
    /// Unless it is `ours`, the pods that were still on it.
    #[n(4)]
    pub pods: BTreeMap<WorkloadId, u32>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Ruling {
    #[n(0)]
    pub decision: Uid,
    #[n(1)]
    pub verdict: NodeVerdict,
    /// That of the pod that the verdict names.
    #[n(2)]
    pub workload: Option<WorkloadId>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Bought {
    #[n(0)]
    pub decision: Uid,
    #[n(1)]
    pub nodes: u32,
    /// The largest first.
    #[n(2)]
    pub causes: Vec<Cause>,
    /// What else it was for, in words.
    #[n(3)]
    pub motive: Option<Str>,
}

/// Pods of one workload for which nodes were bought.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, JsonSchema)]
pub struct Cause {
    #[n(0)]
    pub workload: WorkloadId,
    #[n(1)]
    pub pods: u32,
    #[n(2)]
    pub replacing: Option<Displacement>,
}

impl Cause {
    /// A placeholder that was preempted is not to blame: its preemptor is.
    pub fn culprit(&self) -> &WorkloadId {
        match &self.replacing {
            Some(Displacement::Preempted { by: Some(preemptor) }) => preemptor,
            _ => &self.workload,
        }
    }
}

/// Why a pod had to be replaced.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Displacement {
    #[n(0)]
    Preempted {
        #[n(0)]
        by: Option<WorkloadId>,
    },
    #[n(1)]
    Evicted,
    #[n(2)]
    NodeLost,
}

/// A workload's pods that the scheduler refused: those that wait now, and those that stopped since the last such fact.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Waits {
    #[n(0)]
    pub waiting: u32,
    #[n(1)]
    pub oldest: Option<Wait>,
    #[n(2)]
    pub ended: u32,
    #[n(3)]
    pub total: Span,
    #[n(4)]
    pub longest: Option<Wait>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, JsonSchema)]
pub struct Wait {
    #[n(0)]
    pub pod: PodRef,
    #[n(1)]
    pub since: Time,
    /// When it was bound or deleted.
    #[n(2)]
    pub until: Option<Time>,
}

impl Wait {
    pub fn length(&self, now: Time) -> Span {
        (self.until.unwrap_or(now) - self.since).max(Span::ZERO)
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Impairment {
    /// Where it began before the fact was noted.
    #[n(0)]
    pub from: Option<Time>,
    #[n(1)]
    pub cause: Str,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, JsonSchema)]
pub struct Load {
    /// The most refused pods that waited at once during the minute.
    #[n(0)]
    pub most_pending: u32,
    #[n(1)]
    pub pending: u32,
    /// Nodes of no group are under the empty name.
    #[n(2)]
    pub groups: BTreeMap<Str, GroupLoad>,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, JsonSchema)]
pub struct GroupLoad {
    #[n(0)]
    pub nodes: u32,
    #[n(1)]
    pub ready: u32,
    #[n(2)]
    pub allocatable: Capacity,
    #[n(3)]
    pub requested: Capacity,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode, Serialize, JsonSchema)]
pub struct Capacity {
    #[n(0)]
    pub millicores: i64,
    #[n(1)]
    pub memory: i64,
    #[n(2)]
    pub gpus: i64,
}

impl Capacity {
    pub fn of(resources: &Resources) -> Self {
        Self { millicores: resources.cpu, memory: resources.memory, gpus: resources.gpus() }
    }

    /// As `Resources::add`.
    pub fn add(&mut self, other: Self, times: i64) {
        let sum = |held: i64, amount: i64| held.wrapping_add(amount.wrapping_mul(times));
        self.millicores = sum(self.millicores, other.millicores);
        self.memory = sum(self.memory, other.memory);
        self.gpus = sum(self.gpus, other.gpus);
    }
}

/// What pods requested while they had a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode, Serialize, JsonSchema)]
pub struct Usage {
    #[n(0)]
    pub core_hours: f64,
    #[n(1)]
    pub gib_hours: f64,
    #[n(2)]
    pub gpu_hours: f64,
    /// Each pod counts as the mean of its shares of its node's cores, memory and, if it has any, GPUs.
    #[n(3)]
    pub node_hours: f64,
    /// Those of `node_hours` that have a price.
    #[n(4)]
    pub priced_hours: f64,
    /// Of `priced_hours`, in the provider's currency.
    #[n(5)]
    pub cost: f64,
}

impl Usage {
    pub fn add(&mut self, other: &Self, times: f64) {
        self.core_hours += other.core_hours * times;
        self.gib_hours += other.gib_hours * times;
        self.gpu_hours += other.gpu_hours * times;
        self.node_hours += other.node_hours * times;
        self.priced_hours += other.priced_hours * times;
        self.cost += other.cost * times;
    }
}
