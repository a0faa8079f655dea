//! Events and time in; appends, commands and the next wake-up out.
//!
//! The engine keeps nothing that a restart needs outside the log. Its own fields only pace calls that are in flight.

mod chores;
mod discards;
mod evictions;
mod follower;
mod io;
mod mirror;
mod poller;
mod recorder;
mod removals;
mod sampler;
mod schedule;

use std::sync::Arc;

pub use follower::Follower;
pub use io::*;
pub use recorder::Observer;

use self::{
    chores::Chores, discards::Discards, mirror::Mirror, poller::Poller, recorder::Recorder, removals::Removals,
};
use crate::{
    event::{Event, Run},
    model::*,
    plan::{self, Clock},
    state::{Census, RESTARTED, State},
};

/// A segment is closed once it has this many records, and `SEGMENT_RATIO` times as many as would restate it.
const SEGMENT_RECORDS: usize = 50_000;
const SEGMENT_RATIO: usize = 4;
const SAMPLING_PERIOD: Span = Span::seconds(30);
const CLOCK_TOLERANCE: Span = Span::seconds(1);
/// A failed launch takes a pass of its own, so one poll may need a few.
const MAX_PASSES: usize = 4;

pub struct Engine {
    log: Recorder,
    mirror: Mirror,
    poller: Poller,
    removals: Removals,
    discards: Discards,
    chores: Chores,
    /// What the last run left unfinished has been dealt with.
    resumed: bool,
    /// Every watch has listed and every group has been asked about.
    informed: bool,
    sample_at: Time,
    /// The last join in a group with no sample that was looked at.
    sampled_join: Option<Time>,
    /// As it was last asked for.
    brake: Brake,
    /// The question that the gRPC expander has yet to answer. No pass is made meanwhile.
    consulting: Option<Arc<Consultation>>,
}

impl Engine {
    /// Takes over from whatever run `state` was folded from.
    pub fn new(state: State, now: Time, run: Run, policy: Policy) -> Self {
        let log = Recorder::new(state, now);
        let mut engine = Self {
            chores: Chores::starting_at(log.now),
            brake: log.state.world.brake.clone(),
            consulting: None,
            log,
            mirror: Mirror::default(),
            poller: Poller::default(),
            removals: Removals::default(),
            discards: Discards::default(),
            resumed: false,
            informed: false,
            sample_at: Time::default(),
            sampled_join: None,
        };
        if engine.state().segment_length == 0 {
            engine.log.record(Event::SegmentOpened);
            engine.log.record(Event::CheckpointEnded);
        }
        engine.log.record(Event::Started(Box::new(run)));
        engine.set_policy(policy);
        engine
    }

    pub fn state(&self) -> &State {
        &self.log.state
    }

    pub fn census(&mut self, now: Time) -> Arc<Census> {
        self.log.state.census(now)
    }

    /// Whether every source is synced.
    pub fn watching(&self) -> bool {
        self.state().world.watching()
    }

    /// `observer` is shown each later record, with the state just before it.
    pub fn observe(&mut self, observer: Observer) {
        self.log.observer = Some(observer);
    }

    pub fn handle(&mut self, now: Time, input: Input) {
        self.advance(now);
        let log = &mut self.log;
        match input {
            Input::Listing(source) => self.mirror.listing(log, source),
            Input::Listed(source) => self.mirror.listed(log, source),
            Input::Lost(source, cause) => self.mirror.lost(log, source, cause),
            Input::Resumed(source) => self.mirror.resumed(log, source),
            Input::Pod(seen) => self.mirror.pod(log, seen),
            Input::PodGone(seen) => self.mirror.pod_gone(log, seen),
            Input::Object(id, object) => {
                if let Object::Node(node) = &object {
                    self.poller.see_node(log, node);
                }
                self.mirror.object(log, id, object);
            }
            Input::ObjectGone(id) => self.mirror.object_gone(log, id),
            Input::Policy(policy) => self.set_policy(*policy),
            Input::PolicyRefused(cause) => {
                if cause != log.state.world.policy_refused {
                    log.record(Event::PolicyRefused { cause });
                }
            }
            Input::Brake(brake) => self.brake = *brake,
            Input::Advice(reply) => {
                if let Some(question) = self.consulting.take() {
                    log.record(Event::Advised(Box::new(question.answered(reply, log.now))));
                }
            }
            Input::WallOffset(offset) => {
                if offset.0.abs_diff(log.state.world.wall_offset.0) >= CLOCK_TOLERANCE.0.unsigned_abs() {
                    log.record(Event::ClockStepped { offset });
                }
            }
            Input::GrowOnly(cause) => {
                if cause != log.state.world.grow_only {
                    log.record(Event::GrowOnly { cause });
                }
            }
            Input::Catalog(reply) => {
                self.poller.catalog(log, reply);
                self.settle_dropped_groups();
            }
            Input::GroupSize(group, reply) => {
                if let Some((action, outcome)) = self.poller.size(log, &group, reply) {
                    self.finish(action, outcome);
                }
            }
            Input::GroupDetails(group, reply) => self.poller.details(log, &group, reply),
            Input::Inspection(node, reply) => self.removals.inspected(log, &node, reply),
            Input::Nodes(reply) => self.discards.vet(log, reply),
            Input::Finished(action, outcome) => self.finish(action, outcome),
        }
    }

    pub fn poll(&mut self, now: Time) -> Output {
        self.advance(now);
        let mut clock = Clock::at(self.log.now);
        self.apply_brake(&mut clock);
        self.poller.poll(&mut self.log, &mut clock);
        let world = &self.state().world;
        self.informed |= world.sources.len() == Source::ALL.len() && self.poller.has_asked_all(world);
        if self.informed {
            self.sample(&mut clock);
            self.decide(&mut clock);
            if !self.state().world.run.shadow {
                self.removals.drive(&mut self.log, &mut clock);
                self.discards.drive(&mut self.log, &mut clock);
                self.chores.drive(&mut self.log, &mut clock);
            }
            // What was just done may call for another pass.
            if let Some((_, at)) = self.next_pass() {
                clock.is_before(at.max(self.log.now + Span::millis(1)));
            }
            self.close_long_segment();
        }
        self.log.take(clock.next())
    }

    /// Starts a new segment after records were lost, from `gap_from` on. It restates all that they led to.
    pub fn reopen(&mut self, now: Time, gap_from: Time, cause: Str) {
        self.log.advance(now);
        self.log.forget_records();
        self.log.open_segment();
        self.log.record(Event::Gap { from: gap_from, cause });
    }

    /// Gives up the removals that can be given up. The commands open their nodes again.
    pub fn stop(&mut self, now: Time) -> Output {
        self.log.advance(now);
        self.removals.abandon_all(&mut self.log);
        if self.informed {
            self.chores.open_nodes(&mut self.log, &mut Clock::at(now));
        }
        self.log.record(Event::Stopped);
        self.log.take(Time::NEVER)
    }

    /// What has been recorded since `stop`.
    pub fn flush(&mut self) -> Output {
        self.log.take(Time::NEVER)
    }

    /// The last run's loose ends wait for the first call after `new`, so that an observer is shown them.
    fn advance(&mut self, now: Time) {
        self.log.advance(now);
        if std::mem::replace(&mut self.resumed, true) {
            return;
        }
        self.removals.abandon_all(&mut self.log);
        let cut_off = self.state().memory.unsettled.values().filter(|write| write.unknown.is_none());
        for action in cut_off.map(|write| write.intent.id).collect::<Vec<_>>() {
            self.finish(action, Outcome::Unknown(Fault::other(RESTARTED, "tidelog ended before it had a reply")));
        }
    }

    fn set_policy(&mut self, policy: Policy) {
        if Digest::of(&policy) != self.state().world.policy_digest {
            self.log.record(Event::PolicySet(Box::new(policy)));
            self.poller.describe_all();
        }
    }

    /// The end of a pause is recorded too, so that all else can go by the fold alone.
    fn apply_brake(&mut self, clock: &mut Clock) {
        let (world, mut brake) = (&self.log.state.world, self.brake.clone());
        brake.pauses.retain(|pause| clock.is_before(world.log_time(pause.until)));
        if brake != world.brake {
            self.log.record(Event::Braked(Box::new(brake)));
        }
    }

    fn finish(&mut self, action: Uid, outcome: Outcome) {
        let Some(write) = self.state().memory.unsettled.get(&action).cloned() else { return };
        self.log.record(Event::Finished { action, outcome: Box::new(outcome.clone()) });
        if let Some(resize) = write.intent.action.resize() {
            self.poller.after_write(&mut self.log, &resize.group, &outcome);
        }
        self.chores.write_finished();
        self.removals.finished(&mut self.log, &write, &outcome);
    }

    /// No read will settle a write to a group that the provider has dropped, even if it is back.
    fn settle_dropped_groups(&mut self) {
        let state = self.state();
        let is_dropped = |write: &&Unsettled| {
            write.unknown.is_some()
                && write.intent.action.resize().is_some_and(|it| {
                    state.memory.groups.get(&it.group).is_none_or(|group| group.writing != Some(write.intent.id))
                })
        };
        let dropped: Vec<_> = state.memory.unsettled.values().filter(is_dropped).map(|write| write.intent.id).collect();
        dropped.into_iter().for_each(|action| self.finish(action, Outcome::Lost));
    }

    fn sample(&mut self, clock: &mut Clock) {
        if !self.watching() {
            return;
        }
        let last_join =
            self.state().memory.groups.values().filter(|it| it.sample.is_none()).filter_map(|it| it.last_join).max();
        if !clock.is_before(self.sample_at) {
            sampler::sample(&mut self.log, false);
            self.sample_at = self.log.now + SAMPLING_PERIOD;
            clock.is_before(self.sample_at);
        } else if last_join > self.sampled_join {
            sampler::sample(&mut self.log, true);
        }
        self.sampled_join = last_join;
    }

    fn next_pass(&self) -> Option<(Scope, Time)> {
        self.log.schedule.next(&self.log.state).filter(|_| self.consulting.is_none())
    }

    fn decide(&mut self, clock: &mut Clock) {
        for _ in 0..MAX_PASSES {
            let Some((scope, _)) = self.next_pass().filter(|(_, at)| !clock.is_before(*at)) else { return };
            let log = &mut self.log;
            let planned = plan::plan(&mut log.state, log.now, scope);
            log.schedule.passed(log.now, &planned);
            self.chores.dirty |= planned.review_at.is_some();
            if let Some(question) = planned.question.map(Arc::new) {
                log.send(Command::Consult(question.clone()));
                self.consulting = Some(question);
            } else if !planned.plan.is_empty() {
                self.carry_out(scope, planned.plan);
            }
        }
    }

    fn carry_out(&mut self, scope: Scope, plan: Plan) {
        let log = &mut self.log;
        if log.state.world.run.shadow {
            log.decide(scope, plan);
            return;
        }
        let cancellations = plan.cancellations.iter().cloned().map(Action::Cancel);
        let actions: Vec<_> =
            cancellations.chain(plan.purchases.iter().map(|it| Action::Grow(it.resize.clone()))).collect();
        let reprieves = plan.reprieves.clone();
        let id = log.decide(scope, plan);
        actions.into_iter().for_each(|action| _ = log.intend(Some(id), action));
        reprieves.into_iter().for_each(|Reprieve { node, why }| self.removals.end(log, &node, Some(why)));
    }

    /// Only at a quiet moment, since a call waits for the commit that it is in.
    fn close_long_segment(&mut self) {
        let State { world, segment_length, .. } = self.state();
        let live = world.pods.len() + world.nodes.len() + world.objects.len();
        if *segment_length > SEGMENT_RECORDS.max(SEGMENT_RATIO * live) && !self.log.has_commands() {
            self.log.open_segment();
        }
    }
}
