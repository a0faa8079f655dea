//! When the next pass is due. A pass follows a change that could matter to it, or a timer that the last one set.

use crate::{event::Event, model::*, plan::Planned, state::State};

/// Refused pods are answered after this much quiet, or `LONGEST_BURST` if they keep coming.
const QUIET: Span = Span::millis(20);
/// The quiet once pods come in a stream. A controller makes one every 50 ms, and buying for each alone packs them badly.
const STREAM_QUIET: Span = Span::millis(150);
const LONGEST_BURST: Span = Span::seconds(1);
/// Other changes are gathered for at least this long, and longer when many pods wait.
const GATHERING: Span = Span::millis(100);
const LONGEST_GATHERING: Span = Span::seconds(2);
/// Reviews of all nodes are a second apart, and up to ten in a cluster with many pods.
const REVIEW_SPACING: std::ops::RangeInclusive<Span> = Span::seconds(1)..=Span::seconds(10);
const PODS_PER_MILLISECOND_OF_SPACING: i64 = 3;

#[derive(Default)]
pub(super) struct Schedule {
    /// When the first unanswered pod was refused, and when the quiet after the last one ends.
    burst: Option<(Time, Time)>,
    /// The last two pods to be created without a node or to be refused, with their templates.
    arrivals: [Option<(Uid, Digest, Time)>; 2],
    growth_at: Time,
    review_at: Time,
    last_review: Time,
    /// A node may need opening.
    pub saw_closure: bool,
}

impl Schedule {
    /// `None` while pods or nodes are stale, since a pass could buy for pods that have long been placed.
    pub fn next(&self, state: &State) -> Option<(Scope, Time)> {
        let world = &state.world;
        let review_at = if world.watching() { self.review_at } else { Time::NEVER };
        let at = match self.burst {
            Some((first, quiet)) => quiet.min(first + LONGEST_BURST),
            None => self.growth_at.min(review_at),
        };
        let scope = if review_at <= at { Scope::Full } else { Scope::Growth };
        (world.is_synced(Source::Pods) && world.is_synced(Source::Nodes) && at < Time::NEVER).then_some((scope, at))
    }

    pub fn passed(&mut self, now: Time, planned: &Planned) {
        (self.burst, self.growth_at) = (None, planned.growth_at);
        if let Some(at) = planned.review_at {
            (self.last_review, self.review_at) = (now, at.max(now + *REVIEW_SPACING.start()));
        }
    }

    /// `state` does not hold the event yet.
    pub fn note(&mut self, state: &State, now: Time, event: &Event) {
        let old_pod = |uid: &Uid| state.world.pods.get(uid);
        match event {
            Event::PodSeen(pod) => self.note_pod(state, now, pod, &pod.status, true),
            Event::PodChanged { uid, status } => {
                old_pod(uid).inspect(|pod| self.note_pod(state, now, pod, status, false));
            }
            Event::PodGone { .. } => self.changed(state, now, false),
            Event::ObjectSeen { id, .. } | Event::ObjectGone { id } => {
                let is_closed =
                    matches!(event, Event::ObjectSeen { object: Object::Node(node), .. } if node.closure.is_some());
                self.saw_closure |= is_closed;
                self.changed(state, now, id.source == Source::Nodes);
            }
            Event::Decided(decision) => {
                if decision.plan.pods.iter().any(|finding| matches!(finding.verdict, PodVerdict::Disputed { .. })) {
                    self.growth_at = now;
                }
            }
            Event::RemovalEnded { .. } => {
                self.saw_closure = true;
                self.changed(state, now, true);
                self.review_at = self.review_at.min(self.last_review + Span(review_spacing(state).0 / 10));
            }
            Event::Finished { action, .. }
                if state.memory.unsettled.get(action).is_none_or(|write| write.intent.action.resize().is_none()) => {}
            Event::TemplateSeen { .. } | Event::Intended(_) | Event::Inspected { .. } => {}
            _ => {
                self.changed(state, now, true);
                self.growth_at = self.growth_at.min(now);
            }
        }
    }

    /// `respecified` if more than its status has changed.
    fn note_pod(&mut self, state: &State, now: Time, pod: &Pod, status: &PodStatus, respecified: bool) {
        let old = state.world.pods.get(&pod.uid);
        let is_refused =
            state.world.would_want_node(pod, status) && !old.is_some_and(|old| state.world.wants_node(old));
        if is_refused || (old.is_none() && status.unbound()) {
            self.note_arrival(now, pod, is_refused);
        }
        let whereabouts = |status: &PodStatus| {
            (
                status.node.clone(),
                status.nominated.clone(),
                status.deleted,
                status.finished(),
                status.unscheduled.is_some(),
            )
        };
        if respecified || old.is_none_or(|old| whereabouts(&old.status) != whereabouts(status)) {
            self.changed(state, now, false);
        }
    }

    /// A pod that is only created starts no burst, and prolongs one only as part of a stream.
    fn note_arrival(&mut self, now: Time, pod: &Pod, is_refused: bool) {
        let is_sibling = |(uid, template, time): &(Uid, Digest, Time)| {
            *uid != pod.uid && *template == pod.template && now < *time + STREAM_QUIET
        };
        let is_streaming = self.arrivals.iter().flatten().any(is_sibling);
        self.arrivals = [self.arrivals[1], Some((pod.uid, pod.template, now))];
        if is_refused {
            self.burst.get_or_insert((now, now));
        }
        if let Some((_, end)) = self.burst.as_mut().filter(|_| is_refused || is_streaming) {
            *end = (now + if is_streaming { STREAM_QUIET } else { QUIET }).max(*end);
        }
    }

    /// `of_groups` if it can matter to a growth pass even when no pod waits.
    fn changed(&mut self, state: &State, now: Time, of_groups: bool) {
        let waiting = state.memory.pods.len() as i64;
        if of_groups || waiting > 0 {
            self.growth_at = self.growth_at.min(now + (GATHERING + Span::millis(waiting / 10)).min(LONGEST_GATHERING));
        }
        self.review_at = self.review_at.min((self.last_review + review_spacing(state)).max(now + GATHERING));
    }
}

fn review_spacing(state: &State) -> Span {
    let spacing = Span::millis(state.world.pods.len() as i64 / PODS_PER_MILLISECOND_OF_SPACING);
    spacing.clamp(*REVIEW_SPACING.start(), *REVIEW_SPACING.end())
}
