//! What operators have asked tidelog not to do.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Brake {
    #[n(0)]
    pub pauses: Vec<Pause>,
    /// The last request to clear backoffs. It is carried out when it changes.
    #[n(1)]
    pub clearance: Option<Clearance>,
    /// Why the pauses cannot be read. Someone meant to stop something, so no node is removed.
    #[n(2)]
    pub unreadable: Option<Str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct Pause {
    /// By the wall clock.
    #[n(0)]
    pub until: Time,
    #[n(1)]
    pub scale_down_only: bool,
    /// `None` is every group.
    #[n(2)]
    pub group: Option<Str>,
    #[n(3)]
    pub reason: Str,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Clearance {
    /// It only tells one request from the next.
    #[n(0)]
    pub stamp: Str,
    /// Empty is every group.
    #[n(1)]
    pub groups: Vec<Str>,
}

impl Brake {
    /// The longest of the pauses that keep the group from growing.
    pub fn on_growth(&self, group: &str) -> Option<&Pause> {
        self.on(group).filter(|pause| !pause.scale_down_only).max_by_key(|pause| pause.until)
    }

    /// What keeps the group from losing any instance, as the verdict on its nodes.
    pub fn on_shrinking(&self, group: &str) -> Option<NodeVerdict> {
        let pause = self.on(group).max_by_key(|pause| pause.until).cloned().map(Box::new);
        (pause.is_some() || self.unreadable.is_some()).then_some(NodeVerdict::Paused { pause })
    }

    fn on(&self, group: &str) -> impl Iterator<Item = &Pause> {
        self.pauses.iter().filter(move |pause| pause.group.as_deref().is_none_or(|paused| paused == group))
    }
}
