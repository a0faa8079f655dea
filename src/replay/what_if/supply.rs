//! What a log shows of one group: its machines, how long they take, and when there were none.

use std::collections::{BTreeMap, VecDeque};

use super::histogram::Histogram;
use crate::{
    event::GroupRead,
    model::*,
    sim::GroupFault,
    state::{World, sanitised},
};

/// A failed launch says nothing about a time further away than this.
pub const OUTAGE_REACH: Span = Span::minutes(30);
const LAUNCHES_BETWEEN_PRUNINGS: usize = 256;

#[derive(Default)]
pub struct Supply {
    /// The first of each that the period shows.
    pub details: Option<GroupDetails>,
    pub sample: Option<Sample>,
    /// A ready node from each zone.
    pub zones: BTreeMap<Option<Str>, Machine>,
    pub boots: Histogram,
    pub shutdowns: Histogram,
    /// How the launches made at each time ended.
    launches: BTreeMap<Time, Option<GroupFault>>,
    /// When each place in the target that has no instance yet was asked for.
    asked: VecDeque<Time>,
    booting: BTreeMap<Str, Time>,
    deleting: BTreeMap<Str, Time>,
}

impl Supply {
    pub fn see_sample(&mut self, sample: &Sample) {
        if self.sample.is_none() && !sample.provisional {
            self.sample = Some(sample.clone());
        }
    }

    pub fn see_node(&mut self, time: Time, node: &Node, world: &World) {
        if world.is_ready(node) {
            let zone = node.machine.labels.get(ZONE_LABEL).cloned();
            self.zones.entry(zone).or_insert_with(|| sanitised(&world.policy.templates, &node.machine));
            if let Some(since) = self.booting.remove(&node.provider_id) {
                self.boots.add(time - since);
                self.note_launch(since, None);
            }
        }
    }

    /// `before` is the group's previous read.
    pub fn read(&mut self, time: Time, read: &GroupRead, before: &GroupSize, world: &World) {
        let patience = world.options(Some(&read.group)).provision_time;
        let mut members = before.instances.values().filter(|state| **state != InstanceState::Deleting).count();
        for (instance, state) in &read.changed {
            let known = before.instances.get(instance);
            members += usize::from(*state != InstanceState::Deleting);
            members -= usize::from(known.is_some_and(|state| *state != InstanceState::Deleting));
            if known.is_none() {
                let asked = self.asked.pop_front();
                // A boot that was over before anyone heard of it has no known length.
                if asked.is_some() || !world.nodes_of(instance).any(|node| world.is_ready(node)) {
                    self.booting.insert(instance.clone(), asked.unwrap_or(time));
                }
                world.nodes_of(instance).for_each(|node| self.see_node(time, node, world));
            }
            match state {
                InstanceState::Failed(_) => {
                    self.booting.remove(instance).into_iter().for_each(|at| self.note_failure(at));
                }
                InstanceState::Deleting if known.is_some_and(|state| !matches!(state, InstanceState::Failed(_))) => {
                    self.deleting.entry(instance.clone()).or_insert(time);
                }
                _ => {}
            }
        }
        for instance in &read.gone {
            members -= usize::from(before.instances.get(instance).is_some_and(|it| *it != InstanceState::Deleting));
            self.shutdowns.add(time - self.deleting.remove(instance).unwrap_or(time));
            if let Some(since) = self.booting.remove(instance).filter(|since| time - *since >= patience) {
                self.note_launch(since, Some(GroupFault::NeverJoins));
            }
        }
        let short = (read.target as usize).saturating_sub(members);
        if let Some(since) = self.asked.get(short).filter(|since| time - **since >= patience) {
            self.note_launch(*since, Some(GroupFault::NeverLaunches));
        }
        self.asked.resize(short.min(u16::MAX.into()), time);
    }

    pub fn note_failure(&mut self, asked: Time) {
        self.note_launch(asked, Some(GroupFault::StockOut));
    }

    /// When the group fails and recovers. At any time it behaves as it did for the nearest launch.
    pub fn outages(&self) -> Vec<(std::ops::Range<Time>, GroupFault)> {
        let mut outages: Vec<(std::ops::Range<Time>, GroupFault)> = Vec::new();
        for (&at, fault) in self.launches.iter().filter_map(|(at, fault)| Some((at, (*fault)?))) {
            let reach = |other: Option<(&Time, _)>| {
                other.map_or(OUTAGE_REACH, |(other, _)| Span((*other - at).0.abs() / 2).min(OUTAGE_REACH))
            };
            let from = at - reach(self.launches.range(..at).next_back());
            let until = at + reach(self.launches.range(at..).nth(1));
            match outages.last_mut() {
                // Two halves of an odd span fall a millisecond short.
                Some((times, last)) if *last == fault && from - times.end <= Span::millis(1) => times.end = until,
                _ => outages.push((from..until, fault)),
            }
        }
        outages
    }

    fn note_launch(&mut self, at: Time, fault: Option<GroupFault>) {
        let known = self.launches.entry(at).or_default();
        *known = known.or(fault);
        if self.launches.len().is_multiple_of(LAUNCHES_BETWEEN_PRUNINGS) {
            let settled: Vec<_> = self.launches.range(..at - OUTAGE_REACH * 2).map(|(at, it)| (*at, *it)).collect();
            let uneventful = settled.windows(3).filter(|three| three.iter().all(|(_, fault)| fault.is_none()));
            uneventful.for_each(|three| _ = self.launches.remove(&three[1].0));
        }
    }
}
