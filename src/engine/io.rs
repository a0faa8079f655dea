//! What goes into the engine and what comes out.

use std::sync::Arc;

use crate::{event::Record, model::*};

/// A pod as a watch or a read delivers it. `pod.template` is the digest of `template`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeenPod {
    pub pod: Pod,
    pub template: Arc<PodTemplate>,
}

impl SeenPod {
    pub fn name(&self) -> PodRef {
        PodRef { key: Key::new(self.template.namespace.clone(), self.pod.name.clone()), uid: self.pod.uid }
    }
}

/// News from outside. Repeating what the engine already knows is harmless and records nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// A watch begins to list. Whatever it has not delivered by `Listed` is gone.
    Listing(Source),
    Listed(Source),
    /// A watch is broken.
    Lost(Source, Str),
    /// It works again, and has missed nothing.
    Resumed(Source),
    Pod(SeenPod),
    /// With the pod's last state, which says why it ended.
    PodGone(SeenPod),
    Object(ObjectId, Object),
    ObjectGone(ObjectId),

    Policy(Box<Policy>),
    /// Why the policy file cannot be used, or `None` once it can.
    PolicyRefused(Option<Str>),
    /// As the annotations have it, with any pauses that have ended.
    Brake(Box<Brake>),
    /// How far the wall clock is ahead of log time. A change of under a second is not recorded.
    WallOffset(Span),
    /// Why the store cannot be used, or `None` once it can.
    GrowOnly(Option<Str>),

    /// The replies to `Command`s. Each command gets exactly one, in bounded time.
    Catalog(Result<Catalog, Fault>),
    GroupSize(Str, Result<GroupSize, Fault>),
    GroupDetails(Str, Result<Box<GroupDetails>, Fault>),
    Inspection(Str, Result<Box<Inspection>, Fault>),
    Nodes(Result<Vec<NodeIdentity>, Fault>),
    /// The groups that the gRPC expander prefers.
    Advice(Result<Vec<Str>, Fault>),
    Finished(Uid, Outcome),
}

/// A consistent read of a node and then of its pods.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inspection {
    pub node: Option<Node>,
    pub pods: Vec<SeenPod>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeIdentity {
    pub name: Str,
    pub provider_id: Str,
}

/// One outside call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    /// Have the provider refresh itself, and list its groups. The reply is `Input::Catalog`.
    ReadCatalog,
    /// Read the target and then the instances. The reply is `Input::GroupSize`.
    ReadGroup(Str),
    /// The reply is `Input::GroupDetails`. `node` is one of the group's, to price if there is no template.
    DescribeGroup { group: Str, defaults: GroupOptions, node: Option<Box<Node>> },
    /// The reply is `Input::Inspection`.
    Inspect(Str),
    /// A consistent list of all nodes. The reply is `Input::Nodes`.
    ListNodes,
    /// The reply is `Input::Advice`.
    Consult(Arc<Consultation>),
    /// The reply is `Input::Finished`.
    Act(Intent),
}

/// The caller's duties, in order:
///
/// 1. Append `records` in one commit, after those of every earlier output.
/// 2. Send a `Command::Act` only once that commit is durable. In grow-only mode, send it anyway if its action
///    `only_adds_room`, and otherwise reply `Outcome::Withheld`. Other commands are reads and need not wait.
/// 3. Poll again after any input, and at `wake_at` at the latest.
#[derive(Debug, Default)]
pub struct Output {
    pub records: Vec<Record>,
    pub commands: Vec<Command>,
    pub wake_at: Time,
}
