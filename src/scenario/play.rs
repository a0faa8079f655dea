//! Runs a scenario in the simulator.

use std::{cell::RefCell, fmt};

use super::{Deed, Scenario, ScenarioError, Step};
use crate::{
    event::Record,
    model::*,
    report::printable,
    sim::{Change, Setup, Simulator, Snapshot, Tally},
};

/// How long the first objects have to be scheduled and become ready, before the autoscaler starts.
const WARM_UP: Span = Span::minutes(1);

pub enum Happening<'a> {
    Step(&'a Step),
    /// One commit of the autoscaler.
    Commit(Vec<Record>),
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub snapshot: Snapshot,
    pub tally: Tally,
    /// Expectations that were not met, and the tally's violations.
    pub failures: Vec<ScenarioError>,
}

impl Scenario {
    /// Fails at a step that cannot be taken, such as scaling a workload that is not there.
    pub fn play(&self, listener: impl FnMut(Happening)) -> Result<Ending, ScenarioError> {
        let (start, listener) = (self.setup.start, RefCell::new(listener));
        let setup = Setup { start: start - WARM_UP, ..self.setup.clone() };
        let mut simulator = Simulator::new(setup, |records| listener.borrow_mut()(Happening::Commit(records)));
        let mut failures = Vec::new();
        for step in &self.objects {
            self.take(step, &mut simulator, &mut failures)?;
        }
        simulator.run_until(start);
        simulator.reset_tally();
        simulator.change(Change::Start).expect("nothing has started it yet");
        for step in &self.timeline {
            simulator.run_until(start + step.at);
            listener.borrow_mut()(Happening::Step(step));
            self.take(step, &mut simulator, &mut failures)?;
        }
        simulator.run_until(start + self.duration);
        let tally = simulator.tally();
        for (time, violation) in &tally.violations {
            failures.push(ScenarioError::new(&self.name, format!("at {}, {violation}", *time - start)));
        }
        Ok(Ending { snapshot: simulator.snapshot(), tally, failures })
    }

    fn take(
        &self,
        step: &Step,
        simulator: &mut Simulator<impl FnMut(Vec<Record>)>,
        failures: &mut Vec<ScenarioError>,
    ) -> Result<(), ScenarioError> {
        let error = |cause: String| ScenarioError::at(&self.name, step.line, cause);
        match &step.deed {
            Deed::Change(changes) => changes
                .iter()
                .try_for_each(|change| simulator.change(change.clone()))
                .map_err(|cause| error(cause.to_string())),
            Deed::Expect(expectation) => {
                let unmet = expectation.unmet(&simulator.snapshot(), &simulator.tally());
                failures.extend(unmet.into_iter().map(|cause| error(format!("at {}, {cause}", step.at))));
                Ok(())
            }
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { snapshot: Snapshot { sizes, running, pending, .. }, tally, .. } = self;
        let Tally { added, removed, evictions, preemptions, .. } = tally;
        let sizes: Vec<_> = sizes.iter().map(|(group, size)| format!("{} {size}", printable(group))).collect();
        writeln!(f, "Groups: {}", sizes.join(", "))?;
        write!(f, "Nodes:  {added} added, {removed} removed, {:.1} node-hours", tally.node_time().0 as f64 / 3.6e6)?;
        if let Some(cost) = tally.cost().filter(|cost| *cost > 0) {
            write!(f, ", cost {:.2}", cost as f64 / 1e6)?;
        }
        write!(f, "\nPods:   {running} running, {pending} pending, {evictions} evicted, {preemptions} preempted")?;
        if let [Some(median), Some(longest)] = [50, 100].map(|percent| tally.wait_percentile(percent)) {
            let rounded = |wait: Span| Span::seconds((wait.0 + 500) / 1000);
            write!(f, "\nWaits:  median {}, longest {}", rounded(median), rounded(longest))?;
        }
        Ok(())
    }
}
