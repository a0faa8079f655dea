//! Workloads whose evicted pods found no room after all.
//!
//! A drain plans where each pod can go, and the scheduler may choose otherwise. A node is then bought, the old plan
//! holds again, and the same pods would be evicted for ever.

use std::collections::BTreeMap;

use super::world::{Before, FormerPod, World};
use crate::{event::Event, model::*};

/// A pod that waits this soon after an eviction, with its grace period, is taken for a replacement.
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
        match (event, before) {
            (Event::Intended(intent), _) if let Action::Evict { pod, .. } = &intent.action => {
                self.evict(world, pod.uid, time)
            }
            (Event::PodSeen(_) | Event::PodChanged { .. }, Before::Pod(old)) if world.run.shadow => {
                self.witness(world, old, time)
            }
            (Event::Decided(decision), _) if !self.0.is_empty() => {
                for PodFinding { pods, verdict } in &decision.plan.pods {
                    let pods = pods.iter().filter_map(|pod| world.pods.get(&pod.uid));
                    pods.for_each(|pod| self.see_verdict(world, pod, verdict, time));
                }
            }
            (Event::RemovalEnded { abandoned: Some(why), .. }, _) => {
                if let Abandonment::NoRoom { pod } = &**why
                    && let Some(pod) = world.pods.get(&pod.uid)
                    && let Some(it) = self.0.get_mut(&pod.template).filter(|it| it.is_recent(world, pod.template, time))
                {
                    it.strand(world, pod.template, time);
                }
            }
            (Event::ObjectGone { .. }, Before::Node(_)) => {
                self.0.retain(|template, it| it.matters(world, *template, time))
            }
            _ => {}
        }
    }

    /// In shadow mode the other autoscaler's evictions stand in for our own.
    fn witness(&mut self, world: &World, old: &FormerPod, time: Time) {
        let node = old.status.node.as_ref().and_then(|name| world.nodes.get(name));
        if old.status.deleted.is_none()
            && world.pods[&old.uid].status.deleted.is_some()
            && node.is_some_and(|it| it.closure.is_some())
        {
            self.evict(world, old.uid, time);
        }
    }

    /// A replacement that only waits for the old pod to end, or preempts a pod that needs no new node, is not stranded.
    fn see_verdict(&mut self, world: &World, pod: &Pod, verdict: &PodVerdict, time: Time) {
        let (buys, preempts) = (
            matches!(verdict, PodVerdict::Awaiting { .. } | PodVerdict::Proposed { .. }),
            matches!(verdict, PodVerdict::Nominated { .. }),
        );
        if let Some(it) = self.0.get_mut(&pod.template).filter(|it| it.is_recent(world, pod.template, time)) {
            if buys {
                it.strand(world, pod.template, time);
            }
            it.preempted = preempts.then_some(time).or(it.preempted);
        }
        if !buys {
            return;
        }
        let priority = world.template(pod).priority;
        for (template, it) in self.0.iter_mut().filter(|(_, it)| it.has_just_preempted(time)) {
            if world.find_template(*template).is_some_and(|preemptor| preemptor.priority >= priority) {
                it.strand(world, *template, time);
            }
        }
    }

    fn evict(&mut self, world: &World, uid: Uid, time: Time) {
        let Some(pod) = world.pods.get(&uid) else { return };
        let template = world.template(pod);
        if template.role != Role::Ordinary || world.policy.is_expendable(template) {
            return;
        }
        let replicas = replicas(world, pod.template);
        let goes_on = |old: &&Relocation| old.replicas == replicas && old.matters(world, pod.template, time);
        let old = self.0.get(&pod.template).filter(goes_on);
        let (strandings, last_stranding) = old.map_or((0, None), |old| (old.strandings, old.last_stranding));
        self.0
            .insert(pod.template, Relocation { evicted: time, replicas, strandings, last_stranding, preempted: None });
    }
}

impl Relocation {
    fn strand(&mut self, world: &World, template: Digest, time: Time) {
        // The pods of one drain count once.
        let is_new = self.last_stranding.is_none_or(|last| last < self.evicted && last + REPLACEMENT_TIME <= time);
        if is_new && self.replicas == replicas(world, template) {
            (self.strandings, self.last_stranding) = (self.strandings + 1, Some(time));
        }
    }

    /// Its victim must end, and be replaced in turn.
    fn has_just_preempted(&self, time: Time) -> bool {
        self.preempted.is_some_and(|since| time < since + REPLACEMENT_TIME * 2)
    }

    fn is_recent(&self, world: &World, template: Digest, time: Time) -> bool {
        let grace = world.find_template(template).map_or(Span::ZERO, |it| it.eviction.grace);
        time < self.evicted + grace.min(world.policy.drain.max_grace) + REPLACEMENT_TIME
    }

    /// A drain that went well ends the pattern.
    fn matters(&self, world: &World, template: Digest, time: Time) -> bool {
        let has_stranded = |last: Time| self.evicted < last + REPLACEMENT_TIME && time < last + MEMORY_TIME;
        self.is_recent(world, template, time)
            || self.has_just_preempted(time)
            || self.last_stranding.is_some_and(has_stranded)
    }
}

fn replicas(world: &World, template: Digest) -> Option<u32> {
    world.workload(world.find_template(template)?)?.replicas
}
