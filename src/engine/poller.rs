//! Reads the cloud: every group each scan interval, and sooner a group that is changing.

use std::collections::BTreeMap;

use super::{Command, recorder::Recorder};
use crate::{
    event::{Event, GroupRead},
    model::*,
    plan::Clock,
    state::{SETTLING_TIME, World},
};

/// A launch is watched closely while a stock-out is likeliest to show, and then less so.
const EAGER_PERIOD: Span = Span::seconds(1);
const EAGER_TIME: Span = Span::seconds(10);
const LAUNCH_PERIOD: Span = Span::seconds(5);
/// A group's template, options and price are read once in this many scans.
const SCANS_PER_DESCRIPTION: i64 = 6;

#[derive(Default)]
pub(super) struct Poller {
    catalog_at: Time,
    /// When the call in flight was made.
    cataloguing: Option<Time>,
    /// How the last call ended.
    catalog: Option<Result<(), Fault>>,
    groups: BTreeMap<Str, Polling>,
    /// No group has anything due before this.
    idle_until: Time,
}

#[derive(Default)]
struct Polling {
    read_at: Time,
    last_read: Time,
    /// The read in flight, with the write that it follows.
    reading: Option<Option<Uid>>,
    /// The write that the last recorded read followed.
    recorded_after: Option<Uid>,
    describe_at: Time,
    describing: bool,
    described: bool,
}

impl Poller {
    pub fn has_asked_all(&self, world: &World) -> bool {
        self.catalog == Some(Ok(()))
            && world
                .groups
                .iter()
                .all(|(id, group)| group.last_read.is_some() && (group.details.is_some() || self.groups[id].described))
    }

    pub fn poll(&mut self, log: &mut Recorder, clock: &mut Clock) {
        if self.cataloguing.is_none() && !clock.is_before(self.catalog_at) {
            self.cataloguing = Some(log.now);
            log.send(Command::ReadCatalog);
        }
        if self.catalog != Some(Ok(())) || clock.is_before(self.idle_until) {
            return;
        }
        let mut due = Clock::at(log.now);
        for (id, polling) in &mut self.groups {
            if polling.reading.is_none() && !due.is_before(polling.read_at) {
                polling.reading = Some(log.state.memory.groups[id].last_write);
                (polling.last_read, polling.read_at) = (log.now, Time::NEVER);
                log.send(Command::ReadGroup(id.clone()));
            }
            if !polling.describing && !due.is_before(polling.describe_at) {
                (polling.describing, polling.describe_at) = (true, Time::NEVER);
                let world = &log.state.world;
                let node = world.groups[id].instances().find_map(|(instance, _)| world.nodes_of(instance).next());
                let node = node.map(|node| Box::new((**node).clone()));
                log.send(Command::DescribeGroup { group: id.clone(), defaults: world.policy.groups, node });
            }
        }
        self.idle_until = due.next();
        clock.is_before(self.idle_until);
    }

    /// A group that could not be reached is not written to again before a read succeeds.
    pub fn after_write(&mut self, log: &mut Recorder, group: &Str, outcome: &Outcome) {
        let mut read_at = log.now;
        if let Outcome::Failed(fault @ Fault { kind: FaultKind::Unreachable, .. }) = outcome
            && self.groups.contains_key(group)
        {
            unreadable(log, group, fault.clone());
            read_at = read_at + EAGER_PERIOD;
        }
        self.edit(group, |polling| polling.read_at = read_at);
    }

    pub fn describe_all(&mut self) {
        self.groups.values_mut().for_each(|polling| polling.describe_at = Time::default());
        self.idle_until = Time::default();
    }

    /// A node of no known instance may be one of those that a group has not listed yet.
    pub fn see_node(&mut self, log: &Recorder, node: &Node) {
        let (world, memory) = (&log.state.world, &log.state.memory);
        let is_new = !node.provider_id.is_empty() && world.nodes_of(&node.provider_id).next().is_none();
        if is_new && world.is_synced(Source::Nodes) && world.group_of(node).is_none() {
            for (id, _) in memory.groups.iter().filter(|(_, group)| group.short_since.is_some()) {
                self.edit(id, |polling| polling.read_at = polling.read_at.min(polling.last_read + EAGER_PERIOD));
            }
        }
    }

    pub fn catalog(&mut self, log: &mut Recorder, reply: Result<Catalog, Fault>) {
        let (asked, scan) = (self.cataloguing.take().unwrap_or(log.now), log.state.world.policy.scan_interval);
        self.catalog = Some(reply.as_ref().map(drop).map_err(Fault::clone));
        match reply {
            Ok(catalog) => {
                let mut old = std::mem::take(&mut self.groups);
                let due = |id| Polling { read_at: Time::default(), ..old.remove(id).unwrap_or_default() };
                self.groups = catalog.groups.keys().cloned().zip(catalog.groups.keys().map(due)).collect();
                (self.catalog_at, self.idle_until) = (asked + scan, Time::default());
                if catalog != log.state.world.catalog {
                    log.record(Event::CatalogRead(Box::new(catalog)));
                }
            }
            // A provider that could not refresh itself may answer from a stale cache.
            Err(fault) => {
                self.catalog_at = log.now + scan.min(EAGER_PERIOD * 2);
                let groups: Vec<_> = log.state.world.groups.keys().cloned().collect();
                groups.iter().for_each(|group| unreadable(log, group, fault.clone()));
            }
        }
    }

    /// Returns the outcome of the write that this read settles.
    pub fn size(&mut self, log: &mut Recorder, id: &Str, reply: Result<GroupSize, Fault>) -> Option<(Uid, Outcome)> {
        let polling = self.groups.get_mut(id)?;
        let after = polling.reading.take()?;
        self.idle_until = Time::default();
        let group = &log.state.world.groups[id];
        let size = match self.catalog.clone()?.and(reply) {
            Ok(size) if log.state.memory.groups[id].is_relapse(group, &size, log.now) => {
                polling.read_at = polling.read_at.min(log.now + LAUNCH_PERIOD);
                // The other groups must not wait for the first read of this one.
                if group.last_read.is_none() {
                    unreadable(log, id, Fault::other("stale", "it reports a size from before the last write"));
                }
                return None;
            }
            Ok(size) => size,
            Err(fault) => {
                if group.readable() {
                    polling.read_at = polling.read_at.min(log.now + EAGER_PERIOD);
                }
                unreadable(log, id, fault);
                return None;
            }
        };
        let is_same = group.size.as_ref() == Some(&size);
        let mut read = GroupRead {
            group: id.clone(),
            target: size.target,
            after,
            parked: size.parked.iter().cloned().collect(),
            ..GroupRead::default()
        };
        if !is_same {
            let changed = size.instances.iter().filter(|(id, state)| group.instance(id) != Some(state));
            read.changed = changed.map(|(id, state)| (id.clone(), state.clone())).collect();
            let known = group.instances().map(|(id, _)| id);
            read.gone = known.filter(|id| !size.instances.contains_key(*id)).cloned().collect();
        }
        let is_news = !group.readable() || !is_same || after != polling.recorded_after;
        if is_news || log.state.memory.groups[id].yields_to(&read, log.now) {
            polling.recorded_after = after;
            log.record(Event::GroupRead(Box::new(read)));
        }
        let memory = &log.state.memory.groups[id];
        let last_change = memory.last_growth.max(memory.expected.map(|expected| expected.since)).unwrap_or_default();
        let is_launching = memory.booting.values().any(|boot| !boot.given_up && !boot.orphaned)
            || (memory.short_since.is_some() && !memory.short_given_up);
        if is_launching || memory.expected.is_some() {
            let period = if log.now < last_change + EAGER_TIME { EAGER_PERIOD } else { LAUNCH_PERIOD };
            polling.read_at = polling.read_at.min(log.now + period);
        }
        let write = log.state.memory.unsettled.get(&memory.writing.filter(|write| Some(*write) == after)?)?;
        let is_overdue = polling.last_read >= write.unknown.as_ref()?.0 + SETTLING_TIME;
        // A read from before a recent write the other way would seem to show this one.
        let grows = matches!(write.intent.action, Action::Grow(_));
        let went_back = |before: &Expectation| if grows { before.ceiling } else { before.floor };
        let may_mislead = write.before.filter(went_back).is_some_and(|it| polling.last_read < it.since + SETTLING_TIME);
        let outcome = if shows(&size, &write.intent.action) && !may_mislead {
            Some(Outcome::Landed)
        } else {
            is_overdue.then_some(Outcome::Lost)
        };
        Some((write.intent.id, outcome?))
    }

    /// After a failure, the details that are known stay in force.
    pub fn details(&mut self, log: &mut Recorder, id: &Str, reply: Result<Box<GroupDetails>, Fault>) {
        let scans = if reply.is_ok() { SCANS_PER_DESCRIPTION } else { 1 };
        let next = log.now + log.state.world.policy.scan_interval * scans;
        self.edit(id, |it| (it.describing, it.described, it.describe_at) = (false, true, it.describe_at.min(next)));
        if let (Ok(details), Some(group)) = (reply, log.state.world.groups.get(id))
            && group.details.as_ref() != Some(&details)
        {
            log.record(Event::GroupDescribed { group: id.clone(), details });
        }
    }

    fn edit(&mut self, group: &str, change: impl FnOnce(&mut Polling)) {
        self.groups.get_mut(group).map(change);
        self.idle_until = Time::default();
    }
}

fn unreadable(log: &mut Recorder, group: &Str, fault: Fault) {
    if !matches!(&log.state.world.groups[group].last_read, Some(Err(known)) if known.code == fault.code) {
        log.record(Event::GroupUnreadable { group: group.clone(), fault: Box::new(fault) });
    }
}

/// Whether a read shows the effect of a write.
fn shows(size: &GroupSize, action: &Action) -> bool {
    match action {
        Action::Grow(resize) => size.target >= resize.to,
        Action::Cancel(resize) => size.target <= resize.to,
        Action::Delete { resize, members } => {
            let is_going = |member: &Member| size.is_going(&member.instance);
            // A lower target that still has room for every instance is someone else's doing.
            let live = size.instances.values().filter(|it| **it != InstanceState::Deleting).count();
            members.iter().all(is_going) || (size.target <= resize.to && live != size.target as usize)
        }
        _ => false,
    }
}
