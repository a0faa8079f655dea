//! Plays a case: its steps and faults, and then a steady load until the cluster is at rest.

use std::collections::BTreeMap;

use tidelog::{
    event::Record,
    model::*,
    sim::{Call, Change, Fact, Simulator},
};

use crate::{
    case::{Case, STORM, Step},
    checker::{REST, is_stirring},
};

/// A cluster that is not at rest this long after the storm never will be.
const LONGEST_CALM: Span = Span::hours(5);

/// How long an instance is believed to be going, after a delete that only seemed to land.
const DEPARTURE: Span = Span::minutes(15);

pub struct Played {
    pub trace: Vec<(Time, Fact)>,
    pub records: Vec<Record>,
    /// As they are at the end.
    pub groups: BTreeMap<Str, GroupSize>,
    pub end: Time,
}

struct Player<'a, S> {
    case: &'a Case,
    simulator: Simulator<S>,
    /// In order of time.
    due: Vec<(Time, Change)>,
    /// The steps that wait for their cue.
    cued: Vec<&'a Step>,
    /// How much of the trace has been looked at, and when it last showed anything astir.
    seen: usize,
    last_stir: Time,
    /// When each delete that has not landed was sent.
    unlanded: BTreeMap<Uid, Time>,
}

pub fn play(case: &Case) -> Played {
    let (start, mut records) = (case.setup.start, Vec::new());
    let mut simulator = Simulator::new(case.setup.clone(), |commit| records.extend(commit));
    simulator.keep_trace();
    let due = vec![(start + Span::seconds(10), Change::Start)];
    let (cued, unlanded) = Default::default();
    let mut player = Player { case, simulator, due, cued, seen: 0, last_stir: start, unlanded };
    for step in &case.steps {
        player.run_until(start + step.at);
        match step.cue {
            Some(_) => player.cued.push(step),
            None => player.take(step, None),
        }
    }
    player.run_until(start + STORM);
    player.cued.clear();
    player.plan(Span::ZERO, Change::ClearSnags);
    while let Some((last, _)) = player.due.last() {
        player.run_until(*last);
    }
    let latest = player.simulator.now() + LONGEST_CALM;
    while let end = latest.min(player.rests_at())
        && player.simulator.now() < end
    {
        player.run_until(end);
    }
    let simulator = player.simulator;
    let (trace, groups, end) = (simulator.trace().to_vec(), simulator.groups(), simulator.now());
    drop(simulator);
    Played { trace, records, groups, end }
}

impl<'a, S: FnMut(Vec<Record>)> Player<'a, S> {
    fn rests_at(&self) -> Time {
        self.unlanded.values().map(|sent| *sent + DEPARTURE).fold(self.last_stir, Time::max) + REST
    }

    fn run_until(&mut self, end: Time) {
        loop {
            while self.due.first().is_some_and(|(time, _)| *time <= self.simulator.now()) {
                // One that no longer applies, such as a kill of what is dead, changes nothing.
                self.simulator.change(self.due.remove(0).1).ok();
            }
            let next = self.due.first().map_or(end, |(time, _)| end.min(*time));
            let more = self.simulator.run_moment(next);
            self.follow_trace();
            if !more && self.due.first().is_none_or(|(time, _)| *time > end) {
                return;
            }
        }
    }

    fn follow_trace(&mut self) {
        let (mut sent, mut crashed) = (Vec::new(), false);
        for (time, fact) in &self.simulator.trace()[self.seen..] {
            if is_stirring(fact) {
                self.last_stir = *time;
            }
            match fact {
                Fact::Sent(intent) => {
                    self.unlanded.extend(matches!(intent.action, Action::Delete { .. }).then_some((intent.id, *time)));
                    sent.push(intent.action.clone());
                }
                Fact::Landed { id, .. } => _ = self.unlanded.remove(id),
                Fact::Snagged(_, snag) => crashed |= snag.is_crash(),
                _ => {}
            }
        }
        self.seen = self.simulator.trace().len();
        if crashed {
            self.plan(self.case.restart_pause, Change::Start);
        }
        for action in sent {
            let node = match &action {
                Action::Delete { members, .. } => members[0].node.as_ref(),
                _ => action.node(),
            };
            let cue = Some(Call::of_action(&action));
            for step in self.cued.extract_if(.., |step| step.cue == cue).collect::<Vec<_>>() {
                self.take(step, node);
            }
        }
    }

    /// `named` is the node of the call that was its cue.
    fn take(&mut self, step: &Step, named: Option<&Str>) {
        let nodes = || self.simulator.snapshot().nodes.into_keys().collect();
        for (delay, change) in step.deed.changes(|| named.map_or_else(nodes, |name| vec![name.clone()])) {
            self.plan(delay, change);
        }
    }

    fn plan(&mut self, delay: Span, change: Change) {
        let time = self.simulator.now() + delay;
        self.due.insert(self.due.partition_point(|(other, _)| *other <= time), (time, change));
    }
}
