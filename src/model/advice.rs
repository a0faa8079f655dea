//! Questions to the gRPC expander, and its answers.

use std::sync::Arc;

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

/// A round of a pass that cannot be settled without the expander.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Consultation {
    /// How many were settled before it in the same pass.
    pub round: u32,
    pub options: Vec<GrowthOption>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GrowthOption {
    pub group: Str,
    pub nodes: u32,
    pub machine: Machine,
    pub pods: Vec<(PodRef, Arc<PodTemplate>)>,
}

/// It goes by the groups alone, since pods come and go while the expander is being asked.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Advice {
    #[n(0)]
    pub round: u32,
    #[n(1)]
    pub offered: Vec<Str>,
    /// Empty forbids them all, unless there is a `fault`.
    #[n(2)]
    pub preferred: Vec<Str>,
    /// Why there is no answer. The rest of the chain then decides every round.
    #[n(3)]
    pub fault: Option<Fault>,
    /// Until when it stands, with the advice for earlier rounds, unless a purchase uses it up.
    #[n(4)]
    pub until: Time,
}

impl Consultation {
    const ADVICE_LIFE: Span = Span::seconds(10);

    pub fn answered(&self, reply: Result<Vec<Str>, Fault>, now: Time) -> Advice {
        let offered: Vec<_> = self.options.iter().map(|option| option.group.clone()).collect();
        let known = reply.and_then(|mut named| {
            let is_veto = named.is_empty();
            named.retain(|group| offered.contains(group));
            (is_veto || !named.is_empty())
                .then_some(named)
                .ok_or(Fault::other("MalformedReply", "it names no group that was offered"))
        });
        let (fault, until) = (known.as_ref().err().cloned(), now + Self::ADVICE_LIFE);
        Advice { round: self.round, offered, preferred: known.unwrap_or_default(), fault, until }
    }

    /// The reply where there is no expander to ask.
    pub fn unanswered() -> Result<Vec<Str>, Fault> {
        Err(Fault::other("NotAsked", "a simulation or a replay has none to ask"))
    }
}
