//! Workloads whose evicted pods found no room after all.
//!
//! A drain plans where each pod can go, and the scheduler may choose otherwise. A node is then bought, the old plan
//! holds again, and the same pods would be evicted for ever.

use std::collections::BTreeMap;

use super::world::{Before, World};
use crate::{event::Event, model::*};

/// A pod that is refused this soon after an eviction, with its grace period, is taken for a replacement.
const REPLACEMENT_TIME: Span = Span::minutes(1);
/// How often the wait doubles: from five minutes, to 21 hours.
const MOST_DOUBLINGS: u32 = 8;
const MEMORY_TIME: Span = Span::hours(48);

/// By template.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Relocations(pub(super) BTreeMap<Digest, Relocation>);

impl Relocations {
    /// Until when the template's pods are not moved again. One stranding may be bad luck, and a second is a pattern.
    pub fn rest_until(&self, world: &World, template: Digest) -> Option<Time> {
        let relocation = self.0.get(&template).filter(|it| it.replicas == replicas(world, template))?;
        let doublings = relocation.strandings.checked_sub(2)?.min(MOST_DOUBLINGS);
        Some(relocation.last_stranding? + world.policy.scale_down.retry_delay * (1 << doublings))
    }

    pub(super) fn follow(&mut self, world: &World, time: Time, event: &Event, before: &Before) {
        match event {
            Event::Intended(intent) => self.evict(world, &intent.action, time),
            Event::PodSeen(pod) => self.see_pod(world, pod.uid, before, time),
            Event::PodChanged { uid, .. } => self.see_pod(world, *uid, before, time),
            Event::RemovalEnded { abandoned, .. } => {
                if let Some(Abandonment::NoRoom { pod }) = abandoned.as_deref()
                    && let Some(pod) = world.pods.get(&pod.uid)
                {
                    self.strand(world, pod.template, time);
                }
                self.0.retain(|template, it| it.matters(world, *template, time));
            }
            _ => {}
        }
    }

    fn see_pod(&mut self, world: &World, uid: Uid, before: &Before, time: Time) {
        let is_refused = |pod: &Pod| matches!(pod.status.unscheduled, Some(Unscheduled::Refused { .. }));
        if world.unbound.contains(&uid)
            && is_refused(&world.pods[&uid])
            && !matches!(before, Before::Pod(old) if is_refused(old))
        {
            self.strand(world, world.pods[&uid].template, time);
        }
    }

    fn strand(&mut self, world: &World, template: Digest, time: Time) {
        let Some(it) = self.0.get_mut(&template) else { return };
        // The pods of one drain count once.
        let is_new = it.last_stranding.is_none_or(|last| last < it.evicted && last + REPLACEMENT_TIME <= time);
        if is_new && it.is_recent(world, template, time) && it.replicas == replicas(world, template) {
            (it.strandings, it.last_stranding) = (it.strandings + 1, Some(time));
        }
    }

    fn evict(&mut self, world: &World, action: &Action, time: Time) {
        let Action::Evict { pod, .. } = action else { return };
        let Some(pod) = world.pods.get(&pod.uid) else { return };
        let template = world.template(pod);
        if template.role != Role::Ordinary || world.policy.is_expendable(template) {
            return;
        }
        let replicas = replicas(world, pod.template);
        let goes_on = |old: &&Relocation| old.replicas == replicas && old.matters(world, pod.template, time);
        let old = self.0.get(&pod.template).filter(goes_on);
        let (strandings, last_stranding) = old.map_or((0, None), |old| (old.strandings, old.last_stranding));
        self.0.insert(pod.template, Relocation { evicted: time, replicas, strandings, last_stranding });
    }
}

impl Relocation {
    fn is_recent(&self, world: &World, template: Digest, time: Time) -> bool {
        let grace = world.find_template(template).map_or(Span::ZERO, |it| it.eviction.grace);
        time < self.evicted + grace.min(world.policy.drain.max_grace) + REPLACEMENT_TIME
    }

    /// A drain that went well ends the pattern.
    fn matters(&self, world: &World, template: Digest, time: Time) -> bool {
        let has_stranded = |last: Time| self.evicted < last + REPLACEMENT_TIME && time < last + MEMORY_TIME;
        self.is_recent(world, template, time) || self.last_stranding.is_some_and(has_stranded)
    }
}

fn replicas(world: &World, template: Digest) -> Option<u32> {
    world.workload(world.find_template(template)?)?.replicas
}
