//! Spare capacity that is kept on purpose.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

/// Room to keep free across some groups.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Headroom {
    #[n(0)]
    pub room: Spare,
    /// A pattern for a group's whole id or display name. Empty is every group.
    #[n(1)]
    pub groups: Str,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Spare {
    /// For as many of the groups' average pod as this many nodes hold.
    #[n(0)]
    Nodes(#[n(0)] u32),
    /// For this much more of the pods that the groups have.
    #[n(1)]
    Percent(#[n(0)] u32),
    /// For this many pods with these requests.
    #[n(2)]
    Pods(#[n(0)] u32, #[n(1)] Resources),
}

/// The part of a purchase that is for headroom.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct TopUp {
    #[n(0)]
    pub group: Str,
    #[n(1)]
    pub nodes: u32,
    #[n(2)]
    pub headroom: Headroom,
    /// For how many pods there was room, and for how many there should be.
    #[n(3)]
    pub held: u32,
    #[n(4)]
    pub wanted: u32,
}
