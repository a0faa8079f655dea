//! Deletes instances that have no node, once a consistent list of nodes bears that out.

use std::collections::{BTreeMap, BTreeSet};

use super::{Command, NodeIdentity, recorder::Recorder, removals::FRESHNESS};
use crate::{event::Event, model::*, plan::Clock, state::World};

const RETRY_DELAY: Span = Span::seconds(10);
const CONTROL_PLANE_LABEL: &str = "node-role.kubernetes.io/control-plane";

#[derive(Default)]
pub(super) struct Discards {
    /// The groups and instances that the list in flight is for.
    vetting: Option<Vec<(Str, Str)>>,
    /// The instances that the last list cleared, and when it came.
    cleared: BTreeSet<Str>,
    listed: Time,
    retry_at: Time,
}

impl Discards {
    pub fn drive(&mut self, log: &mut Recorder, clock: &mut Clock) {
        let (world, memory) = (&log.state.world, &log.state.memory);
        if self.vetting.is_some() || !world.watching() || world.grow_only.is_some() {
            return;
        }
        let has_work = |(id, memory): &(&Str, &GroupMemory)| {
            !memory.discarding.is_empty()
                && memory.writing.is_none()
                && world.groups[*id].readable()
                && world.brake.on_shrinking(id).is_none()
        };
        let work = memory.groups.iter().filter(has_work).map(|(id, it)| (id.clone(), dispensable(world, id, it)));
        let work: Vec<_> = work.filter(|(_, instances)| !instances.is_empty()).collect();
        let mut unvetted = Vec::new();
        for (group, instances) in work {
            if log.now < self.listed + FRESHNESS && instances.keys().all(|instance| self.cleared.contains(instance)) {
                delete(log, group, instances);
            } else {
                unvetted.extend(instances.into_keys().map(|instance| (group.clone(), instance)));
            }
        }
        if !unvetted.is_empty() && !clock.is_before(self.retry_at) {
            self.vetting = Some(unvetted);
            log.send(Command::ListNodes);
        }
    }

    pub fn vet(&mut self, log: &mut Recorder, reply: Result<Vec<NodeIdentity>, Fault>) {
        let asked = self.vetting.take().unwrap_or_default();
        let Ok(nodes) = reply else {
            self.retry_at = log.now + RETRY_DELAY;
            return;
        };
        let world = &log.state.world;
        let registered: BTreeSet<_> = nodes.iter().map(|node| &node.provider_id).collect();
        let is_stray = |node: &&NodeIdentity| world.groups.values().all(|it| it.instance(&node.provider_id).is_none());
        let strays: Vec<_> = nodes.iter().filter(is_stray).collect();
        let (spared, cleared): (Vec<_>, Vec<_>) = asked.into_iter().partition(|(group, instance)| {
            let failed = has_failed(world, group, instance);
            registered.contains(instance) || strays.iter().any(|node| may_be(world, node, instance, failed))
        });
        (self.cleared, self.listed) = (cleared.into_iter().map(|(_, instance)| instance).collect(), log.now);
        spared.into_iter().for_each(|(group, instance)| log.record(Event::Spared { group, instance }));
    }
}

/// The discards that the group's minimum allows now. Their decision may have counted on growth that then failed.
fn dispensable(world: &World, group: &Str, memory: &GroupMemory) -> BTreeMap<Str, Uid> {
    let mut above_min = memory.target(&world.groups[group]).saturating_sub(world.catalog.groups[group].min);
    let mut instances = memory.discarding.clone();
    instances.retain(|instance, _| {
        let is_allowed = above_min > 0 || world.policy.health.forces_delete(has_failed(world, group, instance));
        above_min = above_min.saturating_sub(1);
        is_allowed
    });
    instances
}

/// Whether a node of no known instance could be this one, with its id spelt otherwise or not set at all.
fn may_be(world: &World, node: &NodeIdentity, instance: &str, failed: bool) -> bool {
    let tail = |id: &str| id.rsplit('/').next().unwrap_or_default().to_lowercase();
    if node.provider_id.is_empty() {
        let is_control_plane = |node: &Node| node.machine.labels.get(CONTROL_PLANE_LABEL).is_some();
        return tail(&node.name) == tail(instance)
            || !(failed || world.nodes.get(&node.name).is_some_and(|it| is_control_plane(it)));
    }
    // A short tail is an index within a scale set, which many machines share.
    node.provider_id.eq_ignore_ascii_case(instance)
        || (tail(instance).len() > 4 && tail(&node.provider_id) == tail(instance))
}

fn has_failed(world: &World, group: &str, instance: &str) -> bool {
    matches!(world.groups.get(group).and_then(|group| group.instance(instance)), Some(InstanceState::Failed(_)))
}

fn delete(log: &mut Recorder, group: Str, instances: BTreeMap<Str, Uid>) {
    let world = &log.state.world;
    let from = log.state.memory.groups[&group].target(&world.groups[&group]);
    let decision = instances.values().next().copied();
    let of_decision = instances.into_iter().filter(|(_, id)| Some(*id) == decision);
    let member = |(instance, _): (Str, Uid)| Member {
        failed: has_failed(world, &group, &instance),
        instance,
        node: None,
        labels: Labels::default(),
        decision: None,
    };
    let members: Vec<_> = of_decision.map(member).collect();
    let resize = Resize { group, from, to: from.saturating_sub(members.len() as u32) };
    log.intend(decision, Action::Delete { resize, members });
}
