//! Brings the autoscaler's taints on nodes in line with its verdicts, whoever left them and however a run ended.

use std::collections::BTreeMap;

use super::recorder::Recorder;
use crate::{
    model::*,
    plan::Clock,
    state::{Gate, SETTLING_TIME},
};

/// A write is not made again within this time, in which the watch should show it.
const REPEAT_DELAY: Span = Span::seconds(10);

#[derive(Default)]
pub(super) struct Chores {
    /// Verdicts may have changed.
    pub dirty: bool,
    /// The last write to each node.
    recent: BTreeMap<Str, (Action, Time)>,
    /// When a write that was held back may be made.
    retry_at: Option<Time>,
    /// Some wait for writes that are in flight.
    backlog: bool,
    /// Until then a delete that the last run sent may still land, whatever the log and the wall clock say.
    sealed_until: Time,
}

impl Chores {
    pub fn starting_at(start: Time) -> Self {
        Self { sealed_until: start + SETTLING_TIME, ..Self::default() }
    }

    pub fn write_finished(&mut self) {
        self.dirty |= self.backlog;
    }

    pub fn drive(&mut self, log: &mut Recorder, clock: &mut Clock) {
        let retry_due = self.retry_at.is_some_and(|time| !clock.is_before(time));
        if !(self.dirty || log.schedule.saw_closure || retry_due) {
            return;
        }
        (self.dirty, log.schedule.saw_closure, self.backlog) = (false, false, false);
        self.recent.retain(|_, (_, time)| log.now < *time + REPEAT_DELAY);
        let mut retry = Clock::at(log.now);
        self.open_nodes(log, &mut retry);
        self.mark_nodes(log, &mut retry);
        self.retry_at = Some(retry.next());
        clock.is_before(retry.next());
    }

    pub fn open_nodes(&mut self, log: &mut Recorder, retry: &mut Clock) {
        let census = log.state.census(log.now);
        retry.is_before(census.valid.end);
        for standing in census.in_transition.iter().map(|at| &census.nodes[*at]) {
            let node = standing.node.name.clone();
            let is_sealed = standing.node.closure.as_ref().is_some_and(|closure| closure.deleting_since.is_some());
            match standing.gate {
                Gate::Reopening if is_sealed && retry.is_before(self.sealed_until) => {}
                Gate::Reopening => {
                    let uncordon = standing.cordon_is_an_autoscalers(&log.state.world.policy.drain);
                    self.write(log, retry, Action::Open { node, uncordon });
                }
                _ => drop(self.recent.remove(&node)),
            }
        }
    }

    fn mark_nodes(&mut self, log: &mut Recorder, retry: &mut Clock) {
        let (census, state) = (log.state.census(log.now), &log.state);
        let limit = state.world.policy.scale_down.max_soft_taints as usize;
        let may_mark = limit > 0 && state.world.grow_only.is_none();
        let mut wanted = Vec::new();
        let nodes = census.nodes.iter().zip(census.memories(&state.memory));
        for (standing, memory) in nodes.filter(|(it, _)| it.group.is_some() && it.gate == Gate::Open) {
            let candidate = match memory.map(|memory| &memory.verdict) {
                None | Some(NodeVerdict::Leaving) => continue,
                Some(verdict) => limit > 0 && verdict.is_candidate(),
            };
            if candidate != standing.node.candidate_since.is_some() && (may_mark || !candidate) {
                wanted.push(Action::Mark { node: standing.node.name.clone(), candidate });
            }
        }
        let in_flight = state.memory.unsettled.values().filter(|it| matches!(it.intent.action, Action::Mark { .. }));
        let mut slots = limit.max(1).saturating_sub(in_flight.count());
        for action in wanted {
            if slots == 0 {
                self.backlog = true;
                break;
            }
            slots -= usize::from(self.write(log, retry, action));
        }
    }

    /// Returns whether it was sent.
    fn write(&mut self, log: &mut Recorder, retry: &mut Clock, action: Action) -> bool {
        let node = action.node().expect("chores are writes to nodes").clone();
        let decision = log.state.memory.nodes.get(&node).map(|memory| memory.decision);
        if let Some((_, time)) = self.recent.get(&node).filter(|(last, _)| *last == action) {
            retry.is_before(*time + REPEAT_DELAY);
            return false;
        }
        if log.is_writing_node(&node) {
            self.backlog = true;
            return false;
        }
        retry.is_before(log.now + REPEAT_DELAY);
        self.recent.insert(node, (action.clone(), log.now));
        log.intend(decision, action);
        true
    }
}
