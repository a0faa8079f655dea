//! The first pass over a period: the recorded run's measures, and how its cloud and its pods behaved.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{follower::Listener, histogram::Histogram, meter::Meter, supply::Supply};
use crate::{
    audit::Progress,
    event::Event,
    model::*,
    sim::Behaviour,
    state::{State, World},
};

pub const DEFAULT_BOOT: Span = Span::minutes(1);
const DEFAULT_LATENCY: Span = Span::millis(200);
/// The simulator goes through these percentiles of a group's boot times, in this order.
const BOOT_PERCENTILES: [u64; 10] = [45, 85, 15, 65, 35, 95, 5, 55, 25, 75];

#[derive(Default)]
pub struct Survey {
    pub groups: BTreeMap<Str, Supply>,
    /// The nodes that no group ever lists.
    pub unmanaged: BTreeSet<Uid>,
    pub policy_changes: u32,
    latencies: Histogram,
    starts: Histogram,
    stops: Histogram,
}

pub struct Surveyor<'a> {
    pub survey: Survey,
    pub meter: Meter,
    progress: &'a Progress,
    times: std::ops::Range<Time>,
    /// Pods on their way to being ready or gone, and calls to grow that have had no reply.
    starting: FxHashMap<Uid, Time>,
    stopping: FxHashMap<Uid, Time>,
    calls: FxHashMap<Uid, (Str, Time)>,
}

impl Survey {
    pub fn latency(&self) -> Span {
        self.latencies.median().unwrap_or(DEFAULT_LATENCY)
    }

    pub fn behaviour(&self) -> Behaviour {
        let usual = Behaviour::default();
        let (start, stop) = (self.starts.median().unwrap_or(usual.start), self.stops.median().unwrap_or(usual.stop));
        Behaviour { start, stop, ..usual }
    }

    /// A group that launched nothing is taken to be as slow as the slowest that did.
    pub fn boots(&self, group: &str) -> Vec<Span> {
        let own = self.groups.get(group).map(|supply| &supply.boots).filter(|boots| boots.median().is_some());
        let boots = own.or_else(|| self.groups.values().map(|it| &it.boots).max_by_key(|boots| boots.median()));
        BOOT_PERCENTILES.map(|percent| boots.and_then(|it| it.percentile(percent)).unwrap_or(DEFAULT_BOOT)).into()
    }

    fn supply(&mut self, group: &Str) -> &mut Supply {
        self.groups.entry(group.clone()).or_default()
    }

    fn see_node(&mut self, time: Time, node: &Node, world: &World) {
        match world.group_of(node) {
            Some(group) => {
                self.unmanaged.remove(&node.uid);
                self.supply(group).see_node(time, node, world);
            }
            None if world.nodes.get(&node.name).is_some_and(|known| known.uid == node.uid) => {}
            None => drop(self.unmanaged.insert(node.uid)),
        }
    }
}

impl<'a> Surveyor<'a> {
    pub fn new(meter: Meter, progress: &'a Progress, end: Time) -> Self {
        let (survey, starting, stopping, calls) = Default::default();
        Self { survey, meter, progress, times: end..end, starting, stopping, calls }
    }

    fn see_pod(&mut self, time: Time, uid: Uid, before: &PodStatus, after: &PodStatus) {
        if before.node.is_none() && after.node.is_some() {
            self.starting.insert(uid, time);
        }
        if after.ready && !before.ready {
            self.starting.remove(&uid).into_iter().for_each(|since| self.survey.starts.add(time - since));
        }
        if before.deleted.is_none() && after.deleted.is_some() && before.occupies().is_some() {
            self.stopping.insert(uid, time);
        }
    }
}

impl Listener for Surveyor<'_> {
    fn begin(&mut self, time: Time, state: &State) {
        self.times.start = time;
        self.progress.begin("reading", (self.times.end - time).0.unsigned_abs());
        let world = &state.world;
        state.checkpoint().for_each(|event| self.meter.observe(time, &event));
        for (name, group) in &world.groups {
            self.survey.supply(name).details = group.details.clone();
            if let Some(sample) = &state.memory.groups[name].sample {
                self.observe(time, &Event::Sampled { group: name.clone(), sample: Box::new(sample.clone()) }, world);
            }
        }
        self.survey.unmanaged = world.nodes.values().map(|node| node.uid).collect();
        world.nodes.values().for_each(|node| self.survey.see_node(time, node, world));
    }

    fn observe(&mut self, time: Time, event: &Event, world: &World) {
        self.meter.observe(time, event);
        let survey = &mut self.survey;
        match event {
            Event::PodChanged { uid, status } => {
                world.pods.get(uid).inspect(|pod| self.see_pod(time, *uid, &pod.status, status));
            }
            Event::PodGone { uid } => {
                self.starting.remove(uid);
                self.stopping.remove(uid).into_iter().for_each(|since| survey.stops.add(time - since));
            }
            Event::ObjectSeen { object: Object::Node(node), .. } => survey.see_node(time, node, world),
            Event::PolicySet(_) => survey.policy_changes += 1,
            Event::GroupDescribed { group, details } => {
                survey.supply(group).details.get_or_insert_with(|| (**details).clone());
            }
            Event::Sampled { group, sample } => survey.supply(group).see_sample(sample),
            Event::GroupRead(read) => {
                self.progress.reach((time - self.times.start).0.unsigned_abs());
                for node in read.changed.iter().flat_map(|(instance, _)| world.nodes_of(instance)) {
                    survey.unmanaged.remove(&node.uid);
                    survey.supply(&read.group).see_node(time, node, world);
                }
                if let Some(before) = world.groups.get(&read.group).and_then(|group| group.size.as_ref()) {
                    survey.supply(&read.group).read(time, read, before, world);
                }
            }
            Event::Intended(intent) if let Action::Grow(resize) = &intent.action => {
                self.calls.insert(intent.id, (resize.group.clone(), time));
            }
            Event::Finished { action, outcome } if let Some((group, since)) = self.calls.remove(action) => {
                match **outcome {
                    Outcome::Done => survey.latencies.add(time - since),
                    Outcome::Failed(_) => survey.supply(&group).note_failure(since),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}
