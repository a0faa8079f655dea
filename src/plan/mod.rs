//! State and a time in, a decision out.
//!
//! A pass tries things out on a fork of the index and reverts it, so it leaves the state as it found it. Only the
//! decision, once recorded, changes anything.

mod allowance;
mod auction;
mod balance;
mod basket;
mod consulting;
mod cooldown;
mod drain_rules;
mod eligibility;
mod exchange;
mod first_fit;
mod growth;
mod headroom;
mod market;
mod mix;
mod packing;
mod proposal;
mod ranking;
mod recovery;
mod rehearsal;
mod rehousing;
mod release;
mod replacement;
mod seating;
mod shrink;
mod tariff;
mod waiting;

use std::sync::Arc;

pub use drain_rules::{DrainRules, Fate};

use crate::{
    model::*,
    state::{Census, Gate, Layout, Memory, State, View, World},
};

#[derive(Debug)]
pub struct Planned {
    pub plan: Plan,
    /// When the passing of time alone may change the outcome of a growth pass.
    pub growth_at: Time,
    /// The same for the verdicts on nodes; `None` if the pass did not look at them.
    pub review_at: Option<Time>,
    /// What to ask the gRPC expander before another pass. The plan is then empty.
    pub question: Option<Consultation>,
}

struct Pass<'a> {
    clock: Clock,
    world: &'a World,
    memory: &'a Memory,
    census: Arc<Census>,
    layout: &'a mut Layout,
    plan: Plan,
}

/// The time, and the first moment at which an answer that it gave stops being true.
pub struct Clock {
    now: Time,
    next: Time,
}

impl Clock {
    pub fn at(now: Time) -> Self {
        Self { now, next: Time::NEVER }
    }

    pub fn is_before(&mut self, time: Time) -> bool {
        if self.now < time {
            self.next = self.next.min(time);
        }
        self.now < time
    }

    pub fn next(&self) -> Time {
        self.next
    }
}

/// A pass that finds a failed launch concludes that alone, and the pass after it answers the pods that it strands.
pub fn plan(state: &mut State, now: Time, scope: Scope) -> Planned {
    let View { world, memory, census, layout, .. } = state.view(now);
    let mut pass = Pass { clock: Clock::at(now), world, memory, census, layout, plan: Plan::default() };
    recovery::recover(&mut pass);
    if !pass.plan.is_empty() {
        return Planned { plan: pass.plan, growth_at: now, review_at: None, question: None };
    }
    let fork = pass.layout.index.fork();
    pass.anticipate();
    if let question @ Some(_) = growth::grow(&mut pass) {
        pass.layout.index.revert(fork);
        return Planned { plan: Plan::default(), growth_at: now, review_at: None, question };
    }
    if world.run.shadow {
        proposal::propose_growth(&mut pass);
    }
    let growth_at = pass.restart_clock();
    let review_at = (scope == Scope::Full && world.watching()).then(|| {
        shrink::shrink(&mut pass);
        if world.run.shadow {
            proposal::propose_removals(&mut pass);
        }
        pass.restart_clock()
    });
    pass.layout.index.revert(fork);
    Planned { plan: pass.plan, growth_at, review_at, question: None }
}

impl Pass<'_> {
    /// Shows the nodes in transition as they are about to be.
    fn anticipate(&mut self) {
        let index = &mut self.layout.index;
        for standing in self.census.in_transition.iter().map(|at| &self.census.nodes[*at]) {
            match standing.gate {
                Gate::Draining => _ = index.set_node(&standing.closed()),
                Gate::Reopening => _ = index.set_node(&standing.opened(&self.world.policy.drain)),
                Gate::Open | Gate::Shut => index.remove_node(standing.id),
            }
        }
    }

    fn restart_clock(&mut self) -> Time {
        std::mem::replace(&mut self.clock.next, Time::NEVER).min(self.census.valid.end)
    }

    fn is_reprieved(&self, node: &Str) -> bool {
        self.plan.reprieves.iter().any(|reprieve| reprieve.node == *node)
    }
}
