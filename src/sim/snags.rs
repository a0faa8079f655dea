//! What can go wrong with one call or append of the autoscaler.

use serde::Deserialize;

use crate::{
    engine::{Command, Input},
    model::*,
};

/// A kind of thing that the autoscaler does to the world outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Call {
    Append,
    ReadCatalog,
    ReadGroup,
    DescribeGroup,
    Inspect,
    ListNodes,
    Consult,
    Grow,
    Cancel,
    Delete,
    Mark,
    Close,
    Seal,
    Open,
    Evict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Snag {
    /// It fails, and takes no effect.
    Refused,
    /// The same, without a connection.
    Unreachable,
    /// Its connection breaks, and it takes no effect.
    Broken,
    /// It times out, and takes no effect.
    Lost,
    /// It takes effect, and times out.
    LostReply,
    /// It times out, and takes effect this long after it was sent.
    Late(Span),
    /// Its reply takes this long. It takes effect half-way.
    Slow(Span),
    /// A group is read as it was before the writes of this last span.
    Stale(Span),
    /// The process dies, and the append that would have come before the call is lost.
    CrashBeforeAppend,
    /// The process dies with that append durable, and its calls unsent.
    CrashAfterAppend,
}

/// Snags that lie in wait, in order, each for so many more calls.
#[derive(Default)]
pub(super) struct Snags(Vec<(Call, Snag, u32)>);

impl Call {
    pub fn of_action(action: &Action) -> Self {
        match action {
            Action::Grow(_) => Self::Grow,
            Action::Cancel(_) => Self::Cancel,
            Action::Delete { .. } => Self::Delete,
            Action::Mark { .. } => Self::Mark,
            Action::Close { .. } => Self::Close,
            Action::Seal { .. } => Self::Seal,
            Action::Open { .. } => Self::Open,
            Action::Evict { .. } => Self::Evict,
        }
    }

    pub(super) fn of(command: &Command) -> Self {
        match command {
            Command::ReadCatalog => Self::ReadCatalog,
            Command::ReadGroup(_) => Self::ReadGroup,
            Command::DescribeGroup { .. } => Self::DescribeGroup,
            Command::Inspect(_) => Self::Inspect,
            Command::ListNodes => Self::ListNodes,
            Command::Consult(_) => Self::Consult,
            Command::Act(intent) => Self::of_action(&intent.action),
        }
    }

    pub fn is_to_cloud(self) -> bool {
        use Call::*;
        matches!(self, ReadCatalog | ReadGroup | DescribeGroup | Grow | Cancel | Delete)
    }

    pub fn can_meet(self, snag: Snag) -> bool {
        match snag {
            Snag::Stale(_) => self == Self::ReadGroup,
            _ => self != Self::Append || snag.is_crash(),
        }
    }
}

impl Snag {
    pub const MOST_STALE: Span = Span::minutes(1);

    pub fn is_crash(self) -> bool {
        matches!(self, Self::CrashBeforeAppend | Self::CrashAfterAppend)
    }

    /// What the caller is told in place of the true reply, if anything.
    pub(super) fn failure(self, command: &Command) -> Option<Input> {
        let (fault, outcome): (_, fn(Fault) -> Outcome) = match self {
            Self::Refused => (Fault::other("Forbidden", "the call was refused"), Outcome::Failed),
            Self::Unreachable => (Fault::other("Unreachable", "no connection").unreachable(), Outcome::Failed),
            Self::Broken => (Fault::other("Broken", "the connection broke").unreachable(), Outcome::Unknown),
            Self::Lost | Self::LostReply | Self::Late(_) => (timed_out(), Outcome::Unknown),
            _ => return None,
        };
        Some(match command {
            Command::ReadCatalog => Input::Catalog(Err(fault)),
            Command::ReadGroup(group) => Input::GroupSize(group.clone(), Err(fault)),
            Command::DescribeGroup { group, .. } => Input::GroupDetails(group.clone(), Err(fault)),
            Command::Inspect(node) => Input::Inspection(node.clone(), Err(fault)),
            Command::ListNodes => Input::Nodes(Err(fault)),
            Command::Consult(_) => Input::Advice(Err(fault)),
            Command::Act(intent) => Input::Finished(intent.id, outcome(fault)),
        })
    }
}

pub(super) fn timed_out() -> Fault {
    Fault::other("DeadlineExceeded", "the call timed out")
}

impl Snags {
    pub fn lay(&mut self, call: Call, snag: Snag, times: u32) {
        self.0.extend((times > 0).then_some((call, snag, times)));
    }

    /// Uses up the first for which `applies` holds.
    pub fn meet(&mut self, applies: impl Fn(Call, Snag) -> bool) -> Option<(Call, Snag)> {
        let at = self.0.iter().position(|(call, snag, _)| applies(*call, *snag))?;
        let (call, snag, times) = self.0[at];
        match times {
            1 => drop(self.0.remove(at)),
            _ => self.0[at].2 -= 1,
        }
        Some((call, snag))
    }
}
