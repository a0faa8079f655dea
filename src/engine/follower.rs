//! Shadow mode over a log: the recorded world, with a memory and passes of its own.

use std::mem::take;

use super::recorder::Recorder;
use crate::{
    event::{Event, Record},
    model::*,
    plan,
    state::{Memory, State},
};

pub struct Follower {
    log: Recorder,
    /// The recorded run could decide: it is running, and has read all that it needs.
    informed: bool,
    /// Inside a checkpoint, what it had concluded before.
    concluded: Memory,
}

impl Default for Follower {
    fn default() -> Self {
        Self { log: Recorder::new(State::default(), Time::default()), informed: false, concluded: Memory::default() }
    }
}

impl Follower {
    pub fn state(&self) -> &State {
        &self.log.state
    }

    pub fn next_pass(&self) -> Option<(Scope, Time)> {
        let next = self.log.schedule.next(&self.log.state).filter(|_| self.informed);
        next.map(|(scope, at)| (scope, at.max(self.log.now)))
    }

    /// Returns what is new in it.
    pub fn pass(&mut self, now: Time, scope: Scope) -> Plan {
        let log = &mut self.log;
        log.advance(now);
        let planned = plan::plan(&mut log.state, log.now, scope);
        if let Some(question) = planned.question {
            log.record(Event::Advised(Box::new(question.answered(Consultation::unanswered(), log.now))));
            return self.pass(now, scope);
        }
        log.schedule.passed(log.now, &planned);
        if !planned.plan.is_empty() {
            log.decide(scope, planned.plan.clone());
        }
        planned.plan
    }

    /// Takes in the observations. The recorded calls to the cloud count as such, since they tell how it behaved.
    pub fn follow(&mut self, Record { time, mut event }: Record) {
        let log = &mut self.log;
        log.advance(time);
        match &mut event {
            Event::Decided(_) => {
                self.informed = true;
                return;
            }
            Event::Inspected { .. } | Event::RemovalEnded { .. } | Event::Advised(_) => return,
            Event::Intended(intent) if intent.action.resize().is_none() => return,
            Event::Recalled(recollection) => match &mut **recollection {
                Recollection::Group(id, _) if log.state.world.groups.contains_key(id) => {}
                Recollection::Unsettled(_) => {}
                // Its timer is a fair start. The verdict is the recorded run's, and the next review replaces it.
                Recollection::Node(_, memory) => (memory.verdict, memory.failed_removal) = (NodeVerdict::Leaving, None),
                _ => return,
            },
            Event::SegmentOpened => self.concluded = take(&mut log.state.memory),
            Event::CheckpointEnded => resume(&mut log.state, take(&mut self.concluded)),
            Event::Started(run) => (run.shadow, self.informed) = (true, false),
            Event::Stopped => self.informed = false,
            _ => {}
        }
        let may_inform =
            matches!(event, Event::SourceSynced { .. } | Event::GroupRead(_) | Event::GroupDescribed { .. });
        log.record(event);
        log.forget_records();
        let world = &log.state.world;
        self.informed = self.informed
            || (may_inform
                && world.watching()
                && !world.groups.is_empty()
                && world.groups.values().all(|group| group.last_read.is_some() && group.details.is_some()));
    }
}

/// Puts its own conclusions back, as far as their subjects are still there: a checkpoint may follow a gap.
fn resume(state: &mut State, own: Memory) {
    state.drop_caches();
    let State { world, memory, .. } = state;
    memory.nodes.extend(own.nodes.into_iter().filter(|(name, _)| world.nodes.contains_key(name)));
    memory.pods.extend(own.pods.into_iter().filter(|(uid, _)| world.unbound.contains_key(uid)));
    (memory.disputes, memory.relocations) = (own.disputes, own.relocations);
    for id in world.groups.keys() {
        let recorded = memory.groups.entry(id.clone()).or_default();
        if let Some(own) = own.groups.get(id) {
            recorded.backoff.clone_from(&own.backoff);
            recorded.proposed_growth.clone_from(&own.proposed_growth);
            recorded.last_growth = own.last_growth;
        }
    }
}
