//! Judges what truly happened. It reads the simulator's trace and never the log, and shares no code with the planner.

mod ending;
mod fitting;
mod purchases;
mod removals;
mod thrift;
mod truth;

use std::{collections::BTreeMap, fmt};

use tidelog::model::*;
use tidelog::sim::{Fact, Setup};

use self::truth::Truth;

/// A cluster in which nothing stirs for this long is at rest: no timer of a generated policy runs longer.
pub const REST: Span = Span::minutes(6);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Property {
    /// No node is removed under a pod, and no pod that must stay is evicted.
    PodsStay,
    BudgetsHold,
    LimitsHold,
    BoughtOnce,
    /// No taint or cordon of the autoscaler's is left, and a person's marks are obeyed.
    MarksTidy,
    PodsPlaced,
    NoThrash,
    NoIdleMachine,
    HeadroomKept,
    OnlyGrowsWithoutLog,
    Verifies,
    NoPanic,
}

pub struct Breach {
    pub property: Property,
    pub time: Time,
    pub detail: String,
}

/// The first breach of each property.
#[derive(Default)]
struct Findings(BTreeMap<Property, Breach>);

/// `groups` are as they are at the `end`.
pub fn judge(setup: &Setup, trace: &[(Time, Fact)], groups: &BTreeMap<Str, GroupSize>, end: Time) -> Vec<Breach> {
    let (mut truth, mut findings) = (Truth::new(setup, trace), Findings::default());
    for (time, fact) in trace {
        truth.now = *time;
        removals::judge(&truth, fact, &mut findings);
        purchases::judge(&truth, fact, &mut findings);
        truth.learn(fact);
    }
    truth.now = end;
    ending::judge(&truth, trace, groups, &mut findings);
    findings.0.into_values().collect()
}

pub fn is_stirring(fact: &Fact) -> bool {
    !matches!(fact, Fact::GroupRead { .. })
}

impl Findings {
    fn add(&mut self, truth: &Truth, property: Property, detail: String) {
        self.0.entry(property).or_insert(Breach { property, time: truth.now, detail });
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {}: {}", self.property, self.time.utc().time(), self.detail)
    }
}
