//! The fold from records to facts.
//!
//! Once a checkpoint has ended, its state depends on that segment alone. So a writer that starts from the last
//! segment notes just what one that had run all along would.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{fact::*, tenancy::Tenancy, waiting::Waiting};
use crate::{
    event::{Event, GroupRead, Record},
    model::*,
    report,
    state::State,
    store::Position,
};

const MINUTE: i64 = 60_000;

#[derive(Default)]
pub struct Distiller {
    /// Without pods, for which `tenancy` takes a tenth of the memory, and without objects that no fact needs.
    pub(super) state: State,
    pub(super) tenancy: Tenancy,
    waiting: Waiting,
    /// For each workload, the replicas of itself or of the controllers below it.
    pub(super) replicas: BTreeMap<WorkloadId, BTreeMap<Str, Option<u32>>>,
    /// The standing facts, as last noted.
    pub(super) told: BTreeMap<(Topic, Str), Fact>,
    pub(super) restating: bool,
    load: Option<Load>,
    most_pending: u32,
    position: Position,
    pub(super) time: Time,
    noted: Vec<Noted>,
}

impl Distiller {
    /// The facts of a run of records.
    pub fn distil(&mut self, first: Position, records: &[Record]) -> Vec<Noted> {
        for (position, record) in (first..).zip(records) {
            self.position = position;
            if record.time.0.div_euclid(MINUTE) != self.time.0.div_euclid(MINUTE) && position > 1 {
                self.end_minute();
            }
            self.time = record.time;
            self.apply(record);
        }
        std::mem::take(&mut self.noted)
    }

    /// The rollups that are still open, as they would be if the segment ended at `time`.
    pub fn finish(mut self, time: Time) -> Vec<Noted> {
        self.end_minute();
        self.time = time;
        self.end_segment();
        self.noted
    }

    pub(super) fn note(&mut self, topic: Topic, subject: Str, fact: Fact) {
        self.noted.push(Noted { position: self.position, time: self.time, topic, subject, fact });
    }

    fn apply(&mut self, record: &Record) {
        let time = record.time;
        match &record.event {
            Event::TemplateSeen { id, template } => self.tenancy.see_template(*id, template),
            Event::PodSeen(pod) => {
                let replaces = self.tenancy.see_pod(pod, time);
                self.waiting.see_pod(pod, self.state.world.log_time(pod.created).min(time), replaces);
                self.see_status(pod.uid, &pod.status);
            }
            Event::PodChanged { uid, status } => self.see_status(*uid, status),
            Event::PodGone { uid } => {
                self.end_wait(*uid);
                self.tenancy.lose_pod(*uid, time);
            }
            Event::ObjectSeen { id, object: Object::Workload(workload) } => self.see_workload(id, Some(workload)),
            Event::ObjectGone { id } if is_workload(id.source) => self.see_workload(id, None),
            Event::ObjectSeen { id, .. } | Event::ObjectGone { id }
                if !matches!(id.source, Source::Nodes | Source::Priorities) => {}
            Event::SegmentOpened => {
                self.end_segment();
                let (told, noted) = (std::mem::take(&mut self.told), std::mem::take(&mut self.noted));
                *self = Self { told, noted, restating: true, position: self.position, time, ..Self::default() };
                self.state.apply(record);
            }
            Event::CheckpointEnded => {
                self.state.apply(record);
                self.restating = false;
                self.retell_all();
                self.report_waits();
            }
            _ if self.restating => self.state.apply(record),
            event => {
                self.note_news(event);
                self.state.apply(record);
                self.retell_changed_by(event);
            }
        }
    }

    fn see_status(&mut self, uid: Uid, status: &PodStatus) {
        self.tenancy.see_status(uid, status, self.time);
        if !status.unbound() {
            self.end_wait(uid);
        } else if status.refusal().is_some() {
            self.waiting.refuse(uid, &self.tenancy);
            self.most_pending = self.most_pending.max(self.waiting.refused);
        }
    }

    fn end_wait(&mut self, uid: Uid) {
        if self.waiting.end(uid, &self.tenancy, self.time) {
            self.report_waits();
        }
    }

    fn see_workload(&mut self, id: &ObjectId, workload: Option<&Workload>) {
        let Key { namespace, name } = &id.key;
        let own = WorkloadId::new(&id.source.to_string(), namespace, name);
        if let Some(owner) = workload.and_then(|workload| workload.controller.as_ref()) {
            let parent = WorkloadId::new(&owner.kind, namespace, &owner.name);
            self.waiting.adopt(&own, &parent);
            self.tenancy.parents.insert(own.clone(), parent);
        }
        let top = self.tenancy.top(&own);
        let parts = self.replicas.entry(top.clone()).or_default();
        match workload {
            Some(workload) => drop(parts.insert(name.clone(), workload.replicas)),
            None => drop(parts.remove(name)),
        }
        self.retell(Topic::Replicas, &top.subject());
    }

    /// `state` does not hold the event yet.
    fn note_news(&mut self, event: &Event) {
        let State { world, memory, .. } = &self.state;
        match event {
            Event::Started(run) => {
                let after_crash = world.run != Default::default() && world.blind_since.is_none();
                self.note(Topic::Run, Str::default(), Fact::Started { build: run.build.clone(), after_crash });
            }
            Event::Stopped => self.note(Topic::Run, Str::default(), Fact::Stopped),
            Event::Gap { from, cause } => {
                let gap = Impairment { from: Some(*from), cause: cause.clone() };
                self.note(Topic::Run, Str::default(), Fact::Gap(gap));
            }
            Event::ObjectSeen { object: Object::Node(node), .. }
                if world.nodes.get(&node.name).is_some_and(|old| old.uid != node.uid) =>
            {
                self.note_departure(&node.name);
            }
            Event::ObjectGone { id } if id.source == Source::Nodes => self.note_departure(&id.key.name),
            Event::GroupRead(read) => self.note_instances(read),
            Event::Decided(decision) if decision.proposal => self.report_waits(),
            Event::Decided(decision) => self.note_decision(decision),
            Event::Intended(intent) => self.mark_deleted(&intent.action, true),
            Event::Finished { action, outcome }
                if !outcome.took_effect() && !matches!(**outcome, Outcome::Unknown(_)) =>
            {
                let Some(intent) = memory.unsettled.get(action).map(|write| write.intent.clone()) else { return };
                self.mark_deleted(&intent.action, false);
                if let (Action::Grow(resize), Some(decision)) = (intent.action, intent.decision) {
                    self.note(Topic::Supply, resize.group, Fact::Unfilled(decision));
                }
            }
            Event::RemovalEnded { removal, abandoned: Some(why), .. } => {
                self.note(Topic::Node, removal.node.clone(), Fact::Reprieved((**why).clone()));
            }
            _ => {}
        }
    }

    fn mark_deleted(&mut self, action: &Action, deleted: bool) {
        if let Action::Delete { members, .. } = action {
            members.iter().flat_map(|member| &member.node).for_each(|node| self.tenancy.host(node).deleted = deleted);
        }
    }

    fn note_departure(&mut self, name: &Str) {
        let Some(node) = self.state.world.nodes.get(name) else { return };
        let host = self.tenancy.host(name);
        (host.until, host.ready) = (self.time, false);
        let ours = std::mem::take(&mut host.deleted);
        let details = host.group.as_ref().and_then(|group| self.state.world.groups.get(group)?.details.as_ref());
        let template = details.and_then(|details| details.template.as_ref());
        let is_usual = |taint: &Taint| {
            taint.key.starts_with("node.kubernetes.io/") || template.is_some_and(|it| it.taints.contains(taint))
        };
        let departure = Departure {
            ours,
            closed_by_other: node.closure.as_ref().is_some_and(|closure| closure.owns_cordon.is_none()),
            cordoned: node.cordoned && node.closure.is_none(),
            taints: node.machine.taints.iter().filter(|it| !is_usual(it)).map(|it| it.key.clone()).collect(),
            pods: if ours { BTreeMap::new() } else { self.tenancy.pods_on(name) },
        };
        self.told.remove(&(Topic::Node, name.clone()));
        self.note(Topic::Node, name.clone(), Fact::Departed(departure));
    }

    fn note_instances(&mut self, read: &GroupRead) {
        // The first read lists what was there already.
        let Some(known) = self.state.world.groups.get(&read.group).and_then(|group| group.size.as_ref()) else {
            return;
        };
        let was_live = |id: &Str| known.instances.get(id).is_some_and(|state| *state != InstanceState::Deleting);
        let those = |test: &dyn Fn(&Str, &InstanceState) -> bool| -> Vec<Str> {
            read.changed.iter().filter(|(id, state)| test(id, state)).map(|(id, _)| id.clone()).collect()
        };
        let launched = those(&|id, state| !was_live(id) && *state != InstanceState::Deleting);
        let failed = those(&|_, state| matches!(state, InstanceState::Failed(_)));
        let mut left = those(&|id, state| was_live(id) && *state == InstanceState::Deleting);
        left.extend(read.gone.iter().filter(|id| was_live(id)).cloned());
        let kinds: [fn(Vec<Str>) -> Fact; 3] = [Fact::Launched, Fact::Failed, Fact::Left];
        for (instances, kind) in [launched, failed, left].into_iter().zip(kinds).filter(|(it, _)| !it.is_empty()) {
            self.note(Topic::Supply, read.group.clone(), kind(instances));
        }
    }

    fn note_decision(&mut self, Decision { id, plan, .. }: &Decision) {
        for setback in &plan.setbacks {
            self.note(Topic::Supply, setback.group.clone(), Fact::SetBack(*id, setback.clone()));
        }
        for purchase in &plan.purchases {
            let mut counts = BTreeMap::<_, u32>::new();
            for pod in plan.causes(purchase) {
                let Some(workload) = self.tenancy.workload(pod.uid) else { continue };
                let replacing = self.waiting.replaced_by(pod.uid).map(|loss| self.tenancy.displacement(loss));
                *counts.entry((workload, replacing)).or_default() += 1;
            }
            let mut causes: Vec<_> =
                counts.into_iter().map(|((workload, replacing), pods)| Cause { workload, pods, replacing }).collect();
            causes.sort_by_key(|cause| Reverse(cause.pods));
            let Resize { group, from, to } = &purchase.resize;
            let motive = report::motive(plan, group).map(Str::from);
            let bought = Bought { decision: *id, nodes: to.saturating_sub(*from), causes, motive };
            self.note(Topic::Supply, group.clone(), Fact::Bought(bought));
        }
        for launch in &plan.slow_launches {
            self.note(Topic::Supply, launch.group.clone(), Fact::Slow(*id, launch.clone()));
        }
        for retraction in &plan.retractions {
            self.note(Topic::Node, retraction.node.clone(), Fact::Retracted(*id, retraction.clone()));
        }
        for Removal { node, .. } in &plan.removals {
            self.note(Topic::Node, node.clone(), Fact::Removing(*id));
        }
        if !plan.pods.is_empty() {
            self.report_waits();
        }
    }

    fn report_waits(&mut self) {
        for (workload, waits) in self.waiting.report() {
            self.note(Topic::Waits, workload.subject(), Fact::Waits(waits));
        }
    }

    /// Its facts have the time of the minute's last record.
    fn end_minute(&mut self) {
        self.report_waits();
        let pending = self.waiting.refused;
        let most_pending = std::mem::replace(&mut self.most_pending, pending);
        let load = Load { most_pending, pending, groups: self.tenancy.groups() };
        if self.load.as_ref() != Some(&load) {
            self.note(Topic::Load, Str::default(), Fact::Load(load.clone()));
            self.load = Some(load);
        }
    }

    fn end_segment(&mut self) {
        self.report_waits();
        let usage = self.tenancy.usage(self.time);
        self.note(Topic::Usage, Str::default(), Fact::Usage(usage));
    }
}

fn is_workload(source: Source) -> bool {
    use Source::*;
    matches!(source, ReplicaSets | ReplicationControllers | StatefulSets | DaemonSets | Jobs)
}
