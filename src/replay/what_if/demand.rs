//! What the workloads wanted, whatever the autoscaler did: a pod that was evicted, preempted or lost with its node
//! and the pod that replaced it are one want.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use rustc_hash::FxHashMap;

use super::script::{Cue, HINDSIGHT, Script};
use crate::{
    model::*,
    sim::{self, Behaviour, PodSpec, Pool},
};

/// The reasons of `DisruptionTarget` conditions, and the kubelet's own.
const DISRUPTIONS: [&str; 6] = [
    "EvictionByEvictionAPI",
    PREEMPTED,
    "DeletionByTaintManager",
    "DeletionByPodGC",
    "TerminationByKubelet",
    "Evicted",
];
/// A ReplicaSet replaces a pod at once. Other controllers may wait until it is gone, and then back off.
const REPLICA_PATIENCE: Span = Span::seconds(30);
const PATIENCE_AFTER_GRACE: Span = Span::minutes(2);
/// Replicas that go within this time are one scale-down, in which their controller ranks them all at once.
const ONE_SCALE_DOWN: Span = Span::seconds(1);

/// The scheduler's pace decides which pods one purchase serves. A pod that goes unanswered for longer waits for a node.
const LONGEST_QUEUEING: Span = Span::seconds(3);

pub struct Demand {
    behaviour: Behaviour,
    wants: FxHashMap<Uid, Want>,
    /// The wants whose pod was disrupted and not yet replaced, by controller.
    vacancies: BTreeMap<Key, VecDeque<Vacancy>>,
    last_scale_downs: BTreeMap<Str, Cue>,
}

struct Want {
    pool: Arc<Pool>,
    arrived: Time,
    /// When its present pod was given a node.
    bound: Option<Time>,
    /// Its arrival, until the scheduler has answered it.
    unanswered: Option<Cue>,
}

struct Vacancy {
    want: Want,
    since: Time,
    /// With no replacement by then, the want ended with its pod.
    until: Time,
}

impl Demand {
    pub fn new(behaviour: Behaviour) -> Self {
        let (wants, vacancies, last_scale_downs) = Default::default();
        Self { behaviour, wants, vacancies, last_scale_downs }
    }

    /// A pod that was there when the period began starts on its recorded node.
    pub fn seat(&mut self, script: &mut Script, time: Time, pod: &Pod, template: &Arc<PodTemplate>) {
        if template.role == Role::Ordinary && is_wanted(&pod.status) {
            let (pool, node) = (self.pool(pod, template), pod.status.node.clone());
            let bound = node.as_ref().map(|_| time);
            self.wants.insert(pod.uid, Want { pool: pool.clone(), arrived: time, bound, unanswered: None });
            script.add(time, sim::Change::Demand(sim::Demand::Arrive { pool, node, queued: Span::ZERO }));
        }
    }

    /// `pod` is new, or more than its status has changed.
    pub fn see(&mut self, script: &mut Script, time: Time, pod: &Pod, template: &Arc<PodTemplate>) {
        if self.wants.get(&pod.uid).is_some_and(|want| want.pool.template != pod.template) {
            self.end(script, time, pod.uid, &PodStatus::default());
        }
        self.see_status(script, time, pod, template, &pod.status);
    }

    pub fn see_status(
        &mut self,
        script: &mut Script,
        time: Time,
        pod: &Pod,
        template: &Arc<PodTemplate>,
        status: &PodStatus,
    ) {
        if template.role != Role::Ordinary || !is_wanted(status) {
            return self.end(script, time, pod.uid, status);
        }
        if !self.wants.contains_key(&pod.uid) {
            let want = self.arrive(script, time, self.pool(pod, template));
            self.wants.insert(pod.uid, want);
        }
        let want = self.wants.get_mut(&pod.uid).expect("it was just made, if it was new");
        if status.node.is_some() {
            want.bound.get_or_insert(time);
        }
        if let Some(cue) = want.unanswered.take_if(|_| status.node.is_some() || status.unscheduled.is_some())
            && time - want.arrived <= LONGEST_QUEUEING
            && let Some(sim::Change::Demand(sim::Demand::Arrive { queued, .. })) = script.get_mut(cue)
        {
            *queued = time - want.arrived;
        }
    }

    pub fn end(&mut self, script: &mut Script, time: Time, uid: Uid, status: &PodStatus) {
        let Some(want) = self.wants.remove(&uid) else { return };
        let template = &want.pool.pod.template;
        let is_disrupted = status.end_reason.as_ref().is_some_and(|reason| DISRUPTIONS.contains(&&**reason));
        if let Some(controller) = controller(template).filter(|_| is_disrupted) {
            let patience = match is_replica(template) {
                true => REPLICA_PATIENCE,
                false => (template.eviction.grace + PATIENCE_AFTER_GRACE).min(Span(HINDSIGHT.0 / 2)),
            };
            let vacancy = Vacancy { want, since: time, until: time + patience };
            self.vacancies.entry(controller).or_default().push_back(vacancy);
        } else if let Some(bound) = want.bound.filter(|_| status.finished() && !is_replica(template)) {
            // A pod that gets its node sooner is done sooner, so the simulators are told as early as it could be.
            let run = time - bound;
            script.add(want.arrived + run, sim::Change::Demand(sim::Demand::Finish(want.pool.name.clone(), run)));
        } else {
            self.leave(script, time, &want.pool.name);
        }
    }

    /// Ends the wants whose replacement is overdue.
    pub fn expire(&mut self, script: &mut Script, now: Time) {
        self.vacancies.retain(|_, vacancies| {
            expire(vacancies, script, now);
            !vacancies.is_empty()
        });
        self.last_scale_downs.retain(|_, (time, _)| now - *time <= ONE_SCALE_DOWN);
    }

    fn arrive(&mut self, script: &mut Script, time: Time, pool: Arc<Pool>) -> Want {
        if let Some(vacancies) = controller(&pool.pod.template).and_then(|key| self.vacancies.get_mut(&key)) {
            expire(vacancies, script, time);
            let is_alike = |Vacancy { want: Want { pool: old, .. }, .. }: &Vacancy| {
                old.template == pool.template && old.own_labels == pool.own_labels && old.pod.claims == pool.pod.claims
            };
            if let Some(vacancy) = vacancies.iter().position(is_alike).and_then(|at| vacancies.remove(at)) {
                return Want { bound: None, unanswered: None, ..vacancy.want };
            }
        }
        self.last_scale_downs.remove(&pool.name);
        let arrival = sim::Demand::Arrive { pool: pool.clone(), node: None, queued: Span::ZERO };
        Want { pool, arrived: time, bound: None, unanswered: Some(script.add(time, sim::Change::Demand(arrival))) }
    }

    fn leave(&mut self, script: &mut Script, time: Time, pool: &Str) {
        let last = self.last_scale_downs.get(pool).filter(|(began, _)| time - *began <= ONE_SCALE_DOWN);
        if let Some(sim::Change::Demand(sim::Demand::Leave(_, count))) = last.and_then(|cue| script.get_mut(*cue)) {
            *count += 1;
        } else {
            let cue = script.add(time, sim::Change::Demand(sim::Demand::Leave(pool.clone(), 1)));
            self.last_scale_downs.insert(pool.clone(), cue);
        }
    }

    fn pool(&self, pod: &Pod, template: &Arc<PodTemplate>) -> Arc<Pool> {
        let is_shared = is_replica(template) && pod.claims.is_empty();
        let spec = PodSpec {
            template: template.clone(),
            claims: pod.claims.clone(),
            node: None,
            pinned_to: None,
            gated: false,
            behaviour: self.behaviour.clone(),
        };
        Arc::new(Pool {
            // The template names the controller.
            name: if is_shared { pod.template.to_string() } else { pod.uid.to_string() }.into(),
            pod: Arc::new(spec),
            template: pod.template,
            own_labels: pod.own_labels.clone(),
            exclusive: source(template) == Some(Source::StatefulSets),
        })
    }
}

fn expire(vacancies: &mut VecDeque<Vacancy>, script: &mut Script, now: Time) {
    while let Some(Vacancy { want, since, .. }) = vacancies.pop_front_if(|vacancy| vacancy.until < now) {
        script.add(since, sim::Change::Demand(sim::Demand::Leave(want.pool.name.clone(), 1)));
    }
}

fn is_wanted(status: &PodStatus) -> bool {
    status.deleted.is_none() && !status.finished() && status.unscheduled != Some(Unscheduled::Gated)
}

fn controller(template: &PodTemplate) -> Option<Key> {
    template.controller.as_ref().map(|owner| Key::new(template.namespace.clone(), owner.name.clone()))
}

fn source(template: &PodTemplate) -> Option<Source> {
    template.controller.as_ref()?.source()
}

fn is_replica(template: &PodTemplate) -> bool {
    matches!(source(template), Some(Source::ReplicaSets | Source::ReplicationControllers))
}
