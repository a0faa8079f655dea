//! Moving pods off nodes that are well used, for the sake of a cheaper cluster: its settings and its records.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

const DAY: i64 = Span::hours(24).0;

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct ConsolidationPolicy {
    #[n(0)]
    pub enabled: bool,
    /// The share of their cost that replacing nodes must save.
    #[n(1)]
    pub min_saving: Ratio,
    /// The strictest of those in force applies.
    #[n(2)]
    pub budgets: Vec<ConsolidationBudget>,
}

/// How many nodes of each group consolidation may disrupt at once.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct ConsolidationBudget {
    #[n(0)]
    pub nodes: Portion,
    #[n(1)]
    pub hours: Option<WeeklyHours>,
    /// A pattern for a group's whole id or display name. Empty is every group.
    #[n(2)]
    pub groups: Str,
}

/// In UTC. A stretch that does not end after it begins runs into the next day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct WeeklyHours {
    /// The days on which it begins, from Monday as 0. They may wrap around the weekend.
    #[n(0)]
    pub first_day: u8,
    #[n(1)]
    pub last_day: u8,
    /// Since midnight.
    #[n(2)]
    pub from: Span,
    #[n(3)]
    pub to: Span,
}

/// Nodes that are to be drained once those bought in their place are ready.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Replacement {
    #[n(0)]
    pub nodes: Vec<Str>,
    /// The group of their successors, and how many those are.
    #[n(1)]
    pub group: Str,
    #[n(2)]
    pub successors: u32,
    #[n(3)]
    pub gain: Gain,
    /// The nodes that stay, and have room for the pods that the successors do not take.
    #[n(4)]
    #[cbor(default)]
    pub lenders: Vec<Str>,
}

/// What a replacement is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(tag = "type", content = "saving", rename_all = "snake_case")]
pub enum Gain {
    #[n(0)]
    Price(#[n(0)] Ratio),
    /// Prices do not steer, so cores, memory and GPUs are weighed.
    #[n(1)]
    Size(#[n(0)] Ratio),
    /// The priority expander prefers the group.
    #[n(2)]
    Priority,
}

/// A node's replacement is given up, and not tried again before `until`.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Retraction {
    #[n(0)]
    pub node: Str,
    /// What keeps the node. `None` if its successors never came.
    #[n(1)]
    pub why: Option<NodeVerdict>,
    #[n(2)]
    pub until: Time,
}

/// What is remembered of the tries to replace a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Succession {
    /// Since when a replacement would have paid. Moved later by any time that nobody watched.
    #[n(0)]
    pub replaceable_since: Option<Time>,
    /// The group that its successors were bought from, and when.
    #[n(1)]
    pub bought: Option<(Str, Time)>,
    #[n(2)]
    pub retractions: u32,
    #[n(3)]
    pub rests_until: Time,
    /// Those of its last replacement.
    #[n(4)]
    #[cbor(default)]
    pub lenders: Vec<Str>,
}

impl Default for ConsolidationPolicy {
    fn default() -> Self {
        Self { enabled: false, min_saving: Ratio(100_000), budgets: Vec::new() }
    }
}

impl WeeklyHours {
    pub fn contains(&self, wall: Time) -> bool {
        let (day, into) = ((wall - self.from).0.div_euclid(DAY), (wall - self.from).0.rem_euclid(DAY));
        let length = (self.to.0 - self.from.0 - 1).rem_euclid(DAY) + 1;
        // The epoch was a Thursday.
        let after_first = |weekday: i64| (weekday - i64::from(self.first_day)).rem_euclid(7);
        into < length && after_first(day + 3) <= after_first(self.last_day.into())
    }

    /// How long `contains` is sure to give the same answer.
    pub fn steady_for(&self, wall: Time) -> Span {
        let until = |edge: Span| DAY - (wall - edge).0.rem_euclid(DAY);
        Span(until(self.from).min(until(self.to)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MONDAY: Time = Time(1_767_571_200_000);

    #[test]
    fn a_night_belongs_to_the_day_on_which_it_begins() {
        let nights = WeeklyHours { first_day: 4, last_day: 0, from: Span::hours(22), to: Span::hours(6) };
        let within: Vec<_> = (0..7 * 24).filter(|hour| nights.contains(MONDAY + Span::hours(*hour))).collect();
        let expected: Vec<_> = [0..6, 22..30, 118..126, 142..150, 166..168].into_iter().flatten().collect();
        assert_eq!(within, expected);
        assert_eq!(nights.steady_for(MONDAY + Span::hours(6)), Span::hours(16));
        assert_eq!(nights.steady_for(MONDAY + Span::hours(23)), Span::hours(7));
    }

    #[test]
    fn days_without_hours_are_whole() {
        let weekend = WeeklyHours { first_day: 5, last_day: 6, from: Span::ZERO, to: Span::ZERO };
        assert!((0..7 * 24).all(|hour| weekend.contains(MONDAY + Span::hours(hour)) == (hour >= 5 * 24)));
    }
}
