//! Reconciles our writes to a group with the cloud's reads of it, which may lag behind them.

use super::world::{Group, World};
use crate::{event::GroupRead, model::*};

/// How long a write may take to show in a read, and one with an unknown outcome to land.
pub const SETTLING_TIME: Span = Span::seconds(30);

/// How long reads may go on lacking a write that the cloud acknowledged. Providers cache them for up to a minute.
const CACHE_TIME: Span = Span::seconds(90);

/// The code of the fault that stands for an outcome which the end of the process cut off.
pub const RESTARTED: &str = "restarted";

impl GroupMemory {
    /// The target, counting our writes that no read has confirmed.
    pub fn target(&self, group: &Group) -> u32 {
        self.expected.map(|expected| expected.target).or(group.size.as_ref().map(|size| size.target)).unwrap_or(0)
    }

    /// As `World::startup_deadline`, but counted from the start of a machine that was parked.
    pub fn startup_deadline(&self, world: &World, node: &Node, options: &GroupOptions) -> Time {
        match self.booting.get(&node.provider_id) {
            Some(Boot { resumed: true, since, .. }) => *since + options.startup_time,
            _ => world.startup_deadline(node, options),
        }
    }

    /// Whether this read replaces what we expect: it shows our writes, or it is too late to be merely stale.
    pub fn yields_to(&self, read: &GroupRead, time: Time) -> bool {
        let follows_writes = self.writing.is_none() && read.after == self.last_write;
        follows_writes && self.expected.is_some_and(|it| it.is_met_by(read.target) || time >= it.since + CACHE_TIME)
    }

    /// Whether a read takes back a write that an earlier one showed, too soon to be believed.
    pub fn is_relapse(&self, group: &Group, size: &GroupSize, time: Time) -> bool {
        let is_revived =
            |(id, since): (&Str, &Time)| time < *since + SETTLING_TIME && !size.is_going(id) && group.is_going(id);
        self.departed.iter().any(is_revived)
            || (self.expected.is_none() && self.assurance(time).is_some_and(|it| !it.is_met_by(size.target)))
    }

    /// The next run's clock may be ahead, so growth that was recent when the last one ended counts as recent again.
    pub(super) fn carry_over(&mut self, ended: Time, time: Time) {
        if self.last_growth.is_some_and(|growth| ended < growth + CACHE_TIME) {
            let confirmed = self.confirmed.as_mut().filter(|it| ended < it.since + SETTLING_TIME);
            self.expected.iter_mut().chain(confirmed).filter(|it| it.floor).for_each(|it| it.since = time);
        }
    }

    /// What our writes have left, for as long as a read may say otherwise.
    pub(super) fn assurance(&self, time: Time) -> Option<Expectation> {
        self.expected.or(self.confirmed.filter(|it| time < it.since + SETTLING_TIME))
    }

    pub(super) fn read(&mut self, world: &World, group: &Group, read: &GroupRead, time: Time) {
        if self.yields_to(read, time)
            && let Some(expected) = self.expected.take()
        {
            self.confirmed = Some(expected);
            // After a long pause, anyone may have lowered the target.
            let is_recent = self.last_growth.is_some_and(|growth| time < growth + CACHE_TIME + SETTLING_TIME);
            if expected.floor && read.target < expected.target && is_recent {
                let message =
                    format!("the cloud accepted a size of {} and then reported {}", expected.target, read.target);
                self.refusal = Some(Fault::other("sizeReverted", message));
            }
        }
        if let Some(expected) = self.expected.as_mut().filter(|it| read.target > it.highest) {
            (expected.target, expected.highest) = (expected.target + read.target - expected.highest, read.target);
        }
        let options = world.options(Some(&read.group));
        for (id, state) in &read.changed {
            if *state != InstanceState::Deleting {
                // Some clouds give a replacement the id of the instance that it replaces.
                self.departed.remove(id);
            } else {
                self.discarding.remove(id);
            }
            let started = |node: &Node| world.is_ready(node) || time >= self.startup_deadline(world, node, &options);
            if *state == InstanceState::Deleting || world.nodes_of(id).any(|node| started(node)) {
                self.booting.remove(id);
            } else {
                self.booting.entry(id.clone()).or_insert(Boot::new(time, false));
            }
        }
        for id in &read.gone {
            self.booting.remove(id);
            self.discarding.remove(id);
            self.departed.entry(id.clone()).or_insert(time);
        }
        self.departed.retain(|id, _| group.instance(id).is_some() || world.nodes_of(id).next().is_some());
        let is_live = |(id, state): &(&Str, &InstanceState)| {
            **state != InstanceState::Deleting && !self.departed.contains_key(*id)
        };
        if self.target(group) as usize > group.instances().filter(is_live).count() {
            self.short_since.get_or_insert(time);
        } else {
            (self.short_since, self.short_given_up, self.grown_from) = (None, false, None);
        }
    }

    /// In shadow mode the other autoscaler's resizes stand in for our own. They show only as a change of target.
    pub(super) fn witness(&mut self, world: &World, from: u32, to: u32, time: Time) {
        if from == to || self.expected.is_some() {
            return;
        }
        (self.proposed_growth, self.proposed_cancellation) = (None, None);
        if to < from {
            self.last_delete = Some(time);
        } else if !world.unbound.is_empty() {
            self.grow(time);
        }
    }

    pub(super) fn propose(&mut self, group: &Str, plan: &Plan, time: Time) {
        let is_ours = |resize: &&Resize| resize.group == *group;
        if !plan.purchases.is_empty() {
            self.proposed_growth = plan.purchases.iter().map(|purchase| &purchase.resize).find(is_ours).cloned();
            self.last_growth = self.proposed_growth.as_ref().map(|_| time).or(self.last_growth);
        }
        if let Some(resize) = plan.cancellations.iter().find(is_ours) {
            self.proposed_cancellation = Some(resize.clone());
        }
    }

    fn grow(&mut self, time: Time) {
        (self.last_growth, self.short_since, self.short_given_up) = (Some(time), Some(time), false);
    }

    pub(super) fn begin(&mut self, intent: &Intent, resize: &Resize, time: Time) {
        let grows = matches!(intent.action, Action::Grow(_));
        let recent = self.assurance(time);
        self.expected = Some(Expectation {
            target: resize.to,
            floor: grows || recent.is_some_and(|it| it.floor),
            ceiling: !grows || recent.is_some_and(|it| it.ceiling),
            highest: recent.map_or(0, |it| it.highest).max(resize.from).max(resize.to),
            since: time,
        });
        self.writing = Some(intent.id);
        (self.proposed_growth, self.proposed_cancellation) = (None, None);
        if grows {
            self.grown_from.get_or_insert(resize.from);
            self.grow(time);
        }
    }

    pub(super) fn finish(&mut self, group: &Group, write: &Unsettled, outcome: &Outcome, time: Time) {
        self.last_write = Some(write.intent.id);
        if matches!(outcome, Outcome::Unknown(_)) {
            return;
        }
        self.writing = None;
        let members = match &write.intent.action {
            Action::Delete { members, .. } => &members[..],
            _ => &[],
        };
        members.iter().for_each(|member| _ = self.discarding.remove(&member.instance));
        if outcome.took_effect() {
            self.cut_off = false;
            // The read that settles a write also replaces what we expect, unless its target may lag.
            let target = group.size.as_ref().filter(|_| *outcome == Outcome::Landed).map(|size| size.target);
            let is_old = |it: &Expectation| time >= it.since + SETTLING_TIME;
            let shown = self.expected.take_if(|it| target.is_some_and(|target| it.is_met_by(target) || is_old(it)));
            self.confirmed = shown.or(self.confirmed);
            self.expected = self.expected.map(|expected| Expectation { since: time, ..expected });
            self.departed.extend(members.iter().map(|member| (member.instance.clone(), time)));
            if members.iter().any(|member| member.node.is_some()) {
                self.last_delete = Some(time);
            }
            return;
        }
        // A write is found lost by a read that is too late to be stale.
        self.expected = write.before.filter(|_| *outcome != Outcome::Lost);
        let fault = match (outcome, &write.unknown) {
            (Outcome::Failed(fault), _) if fault.kind != FaultKind::Unreachable => Some(fault),
            // A provider that restarted is no fault of the group's. One that dies of each write to it is.
            (Outcome::Lost, Some((_, fault))) if fault.kind == FaultKind::Unreachable => {
                std::mem::replace(&mut self.cut_off, true).then_some(fault)
            }
            (Outcome::Lost, Some((_, fault))) if fault.code != RESTARTED => Some(fault),
            _ => None,
        };
        match (&write.intent.action, fault) {
            (Action::Grow(_), Some(fault)) => self.refusal = Some(fault.clone()),
            (_, Some(_)) => self.last_failed_delete = Some(time),
            (_, None) => {}
        }
    }

    pub(super) fn set_back(&mut self, setback: &Setback, time: Time) {
        self.backoff = Some(Backoff { since: time, until: setback.until, cause: setback.cause.clone() });
        // Growth that failed is no reason to hold back removals.
        self.last_growth = None;
        match setback.cause {
            SetbackCause::Refused { .. } => self.refusal = None,
            SetbackCause::TimedOut { .. } if setback.instances.is_empty() => self.short_given_up = true,
            _ => {}
        }
        for id in &setback.instances {
            self.booting.entry(id.clone()).or_insert(Boot::new(time, false)).given_up = true;
        }
    }
}

impl Expectation {
    fn is_met_by(&self, target: u32) -> bool {
        !((self.floor && target < self.target) || (self.ceiling && (self.target + 1..=self.highest).contains(&target)))
    }
}

impl Boot {
    pub(super) fn new(since: Time, orphaned: bool) -> Self {
        Self { since, given_up: false, orphaned, spared: None, resumed: false }
    }
}
