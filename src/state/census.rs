//! Every node's and group's standing at one moment: who is ready, who is on the way, and who is leaving.

use std::{ops, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    ledger::SETTLING_TIME,
    memory::Memory,
    totals::Totals,
    world::{Group, World},
};
use crate::{
    event::Event,
    fit::{Index, NodeId},
    model::*,
};

/// How long a node that says that its delete may be under way stays closed, when no record tells how that ended.
const SEALED_HOLD: Span = Span::minutes(2);
/// An instance or node that outlives its departure by this long is taken to be staying.
pub const DEPARTURE_TIME: Span = Span::minutes(15);

#[derive(Debug)]
pub struct Census {
    /// By name.
    pub nodes: Vec<NodeStanding>,
    /// By id.
    pub groups: Vec<GroupStanding>,
    pub counts: Counts,
    pub healthy: bool,
    /// The capacity of the nodes that have started and are not being deleted, and of those of no group.
    pub totals: Totals,
    /// The nodes that take pods, by name: as positions in `nodes`, and as ids.
    pub open: Vec<usize>,
    pub open_ids: Vec<NodeId>,
    /// The nodes that are not, or soon will not be, what their object says.
    pub in_transition: Vec<usize>,
    /// Outside this range, the passing of time alone changes it.
    pub valid: ops::Range<Time>,
}

#[derive(Debug)]
pub struct NodeStanding {
    pub node: Arc<Node>,
    pub id: NodeId,
    /// A position in `Census::groups`.
    pub group: Option<usize>,
    pub readiness: Readiness,
    pub gate: Gate,
    /// Its machine is stopped and kept. Its readiness is `Deleted`, and no count includes it.
    pub parked: bool,
    /// Another node claims its instance too.
    pub has_twin: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    /// Not ready, and young enough for that to be normal.
    NotStarted,
    Unready,
    Suspended,
    /// Its instance is gone or going.
    Deleted,
}

/// Whether an autoscaler keeps pods off a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    Open,
    /// Closed for a removal that is over, so it is about to be opened.
    Reopening,
    /// Its removal is under way.
    Draining,
    /// Closed, and not ours to open: a delete may still land, it is of no group, or tidelog only watches.
    Shut,
}

#[derive(Debug)]
pub struct GroupStanding {
    pub id: Str,
    pub bounds: Bounds,
    pub options: GroupOptions,
    /// Counting our writes that no read has confirmed.
    pub target: u32,
    pub readable: bool,
    pub healthy: bool,
    pub counts: Counts,
    /// Its instances that are not being deleted, whether or not they have a node.
    pub instances: u32,
    /// The nodes that pods may wait for, those that have registered and not started included.
    pub upcoming: u32,
    /// Positions in `Census::nodes`.
    pub nodes: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub ready: u32,
    pub not_started: u32,
    pub unready: u32,
    /// Those of `unready` that lack their GPUs.
    pub resource_unready: u32,
    pub suspended: u32,
    pub being_deleted: u32,
    /// Instances with no node that are still waited for.
    pub unregistered: u32,
    pub long_unregistered: u32,
}

impl Counts {
    pub fn started(&self) -> u32 {
        self.ready + self.unready + self.suspended
    }

    pub fn registered(&self) -> u32 {
        self.started() + self.not_started + self.being_deleted
    }

    fn count(&mut self, readiness: Readiness, lacks_gpus: bool) {
        *match readiness {
            Readiness::Ready => &mut self.ready,
            Readiness::NotStarted => &mut self.not_started,
            Readiness::Unready => &mut self.unready,
            Readiness::Suspended => &mut self.suspended,
            Readiness::Deleted => &mut self.being_deleted,
        } += 1;
        self.resource_unready += u32::from(readiness == Readiness::Unready && lacks_gpus);
    }

    fn are_healthy(&self, policy: &HealthPolicy) -> bool {
        let all = self.started() + self.not_started;
        self.unready <= policy.ok_unready || Ratio::of(self.unready.into(), all.into()) <= policy.max_unready
    }
}

impl NodeStanding {
    /// The node as it will be once an autoscaler's taint and cordon are off.
    pub fn opened(&self, policy: &DrainPolicy) -> Node {
        let cordoned = self.node.cordoned && !self.cordon_is_an_autoscalers(policy);
        Node { cordoned, closure: None, ..(*self.node).clone() }
    }

    /// The node as it will be once closed for removal.
    pub fn closed(&self) -> Node {
        Node { closure: Some(Closure::default()), ..(*self.node).clone() }
    }

    /// Cluster Autoscaler does not say whether it cordoned a node, so the flag that it shared with us tells.
    pub fn cordon_is_an_autoscalers(&self, policy: &DrainPolicy) -> bool {
        self.node.closure.as_ref().is_some_and(|closure| closure.owns_cordon.unwrap_or(policy.cordon))
    }

    fn takes_pods(&self, policy: &DrainPolicy) -> bool {
        self.readiness == Readiness::Ready
            && matches!(self.gate, Gate::Open | Gate::Reopening)
            && (!self.node.cordoned || self.cordon_is_an_autoscalers(policy))
    }
}

impl GroupStanding {
    /// The nodes that can be counted on to keep it at its minimum.
    pub fn live(&self) -> u32 {
        self.target.min(self.counts.started() + self.counts.not_started)
    }
}

impl Census {
    pub fn group(&self, id: &str) -> Option<&GroupStanding> {
        self.group_position(id).map(|at| &self.groups[at])
    }

    pub fn group_position(&self, id: &str) -> Option<usize> {
        self.groups.binary_search_by(|group| (*group.id).cmp(id)).ok()
    }

    pub fn node(&self, name: &str) -> Option<&NodeStanding> {
        self.position(name).map(|at| &self.nodes[at])
    }

    /// For each of `nodes`, what is remembered of it. Both go by name, which spares a search for each.
    pub fn memories<'a>(&self, memory: &'a Memory) -> impl Iterator<Item = Option<&'a NodeMemory>> {
        let mut known = memory.nodes.iter().peekable();
        self.nodes.iter().map(move |NodeStanding { node, .. }| {
            while known.next_if(|(name, _)| **name < node.name).is_some() {}
            known.next_if(|(name, _)| **name == node.name).map(|(_, memory)| memory)
        })
    }

    pub fn is_open(&self, position: usize) -> bool {
        self.open.binary_search(&position).is_ok()
    }

    /// The nodes of groups that take pods, each with its group's position.
    pub fn open_members(&self) -> impl Iterator<Item = (NodeId, usize)> + '_ {
        self.open.iter().filter_map(|at| Some((self.nodes[*at].id, self.nodes[*at].group?)))
    }

    pub fn open_position(&self, name: &str) -> Option<usize> {
        self.position(name).filter(|at| self.is_open(*at))
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.nodes.binary_search_by(|standing| (*standing.node.name).cmp(name)).ok()
    }

    pub(super) fn is_changed_by(event: &Event) -> bool {
        match event {
            Event::ObjectSeen { id, .. } | Event::ObjectGone { id } => id.source == Source::Nodes,
            Event::Decided(decision) => {
                let plan = &decision.plan;
                !(plan.setbacks.is_empty() && plan.removals.is_empty() && plan.nodes.is_empty())
            }
            Event::Intended(intent) => intent.action.resize().is_some(),
            Event::TemplateSeen { .. } | Event::PodSeen(_) | Event::PodChanged { .. } | Event::PodGone { .. } => false,
            _ => true,
        }
    }

    pub(super) fn take(world: &World, memory: &Memory, index: &mut Index, now: Time) -> Self {
        let mut taker = Taker { world, memory, valid: now..Time::NEVER, members: FxHashMap::default() };
        let mut groups: Vec<_> =
            world.groups.iter().enumerate().map(|(at, (id, it))| taker.group(at, id, it)).collect();
        let (mut counts, mut totals) = (Counts::default(), Totals::default());
        let mut nodes = Vec::with_capacity(world.nodes.len());
        for node in world.nodes.values() {
            let standing = taker.node(node, index.node_id(&node.name), &groups);
            if !standing.parked {
                counts.count(standing.readiness, world.lacks_gpus(node));
                if let Some(group) = standing.group.map(|at| &mut groups[at]) {
                    group.counts.count(standing.readiness, world.lacks_gpus(node));
                    group.nodes.push(nodes.len());
                }
            }
            if standing.readiness != Readiness::Deleted && !is_stood_in_for(&standing) {
                totals.add(world, &node.machine, 1);
            }
            nodes.push(standing);
        }
        for group in &mut groups {
            taker.count_upcoming(group, &nodes);
            group.healthy = group.counts.are_healthy(&world.policy.health);
            counts.unregistered += group.counts.unregistered;
            counts.long_unregistered += group.counts.long_unregistered;
        }
        let those = |test: &dyn Fn(&NodeStanding) -> bool| (0..nodes.len()).filter(|at| test(&nodes[*at])).collect();
        let open: Vec<_> = those(&|node| node.takes_pods(&world.policy.drain));
        Self {
            open_ids: open.iter().map(|at| nodes[*at].id).collect(),
            in_transition: those(&|node| {
                is_stood_in_for(node) || matches!(node.gate, Gate::Reopening | Gate::Draining)
            }),
            healthy: counts.are_healthy(&world.policy.health),
            valid: taker.valid,
            open,
            nodes,
            groups,
            counts,
            totals,
        }
    }
}

/// A group's node that has not started lacks labels and resources, so its group's template stands in for it.
fn is_stood_in_for(standing: &NodeStanding) -> bool {
    standing.readiness == Readiness::NotStarted && standing.group.is_some()
}

struct Taker<'a> {
    world: &'a World,
    memory: &'a Memory,
    valid: ops::Range<Time>,
    /// For each instance, its group and whether it is going.
    members: FxHashMap<&'a Str, (usize, bool)>,
}

impl<'a> Taker<'a> {
    fn is_before(&mut self, time: Time) -> bool {
        let before = self.valid.start < time;
        if before {
            self.valid.end = self.valid.end.min(time);
        }
        before
    }

    fn group(&mut self, at: usize, id: &Str, group: &'a Group) -> GroupStanding {
        let memory = &self.memory.groups[id];
        for (instance, since) in &memory.departed {
            if self.is_before(*since + DEPARTURE_TIME) {
                self.members.insert(instance, (at, true));
            }
        }
        let write = memory.writing.and_then(|id| self.memory.unsettled.get(&id));
        if let Some(Action::Delete { members, .. }) = write.map(|write| &write.intent.action) {
            self.members.extend(members.iter().map(|member| (&member.instance, (at, true))));
        }
        self.members.extend(group.size.iter().flat_map(|size| &size.parked).map(|instance| (instance, (at, true))));
        let mut instances = 0;
        for (instance, state) in group.instances() {
            let member = *self.members.entry(instance).or_insert((at, *state == InstanceState::Deleting));
            instances += u32::from(member == (at, false));
        }
        GroupStanding {
            id: id.clone(),
            bounds: self.world.catalog.groups[id],
            options: self.world.options(Some(id)),
            target: memory.target(group),
            readable: group.readable(),
            healthy: true,
            counts: Counts::default(),
            instances,
            upcoming: 0,
            nodes: Vec::new(),
        }
    }

    fn node(&mut self, node: &Arc<Node>, id: NodeId, groups: &[GroupStanding]) -> NodeStanding {
        let world = self.world;
        // Of several nodes that claim one instance, the newest is the member.
        let has_twin = world.nodes_of(&node.provider_id).nth(1).is_some();
        let newest = || world.nodes_of(&node.provider_id).max_by_key(|twin| twin.created);
        let member = self.members.get(&node.provider_id).copied();
        let member = member.filter(|_| !has_twin || newest().is_some_and(|newest| newest.name == node.name));
        let group = member.map(|(at, _)| at);
        let options = group.map_or(&world.policy.groups, |at| &groups[at].options);
        let released = node.closure.is_some() && self.memory.nodes.get(&node.name).is_some_and(|it| it.released);
        let going = member.map_or(node.closure.is_some() && !released, |(_, going)| going) || node.terminating;
        let parked = going && group.is_some_and(|at| world.groups[&groups[at].id].has_parked(&node.provider_id));
        let memory = self.memory;
        let startup_deadline = || match group {
            Some(at) => memory.groups[&groups[at].id].startup_deadline(world, node, options),
            None => world.startup_deadline(node, options),
        };
        let readiness = match () {
            _ if going => Readiness::Deleted,
            _ if node.suspended => Readiness::Suspended,
            _ if world.is_ready(node) => Readiness::Ready,
            _ if self.is_before(startup_deadline()) => Readiness::NotStarted,
            _ => Readiness::Unready,
        };
        let gate = match &node.closure {
            _ if self.memory.drains.contains_key(&node.name) => Gate::Draining,
            None => Gate::Open,
            Some(_) if going || world.run.shadow => Gate::Shut,
            Some(Closure { deleting_since: Some(since), .. })
                if !released && self.is_before(world.log_time(*since) + SEALED_HOLD) =>
            {
                Gate::Shut
            }
            Some(_) => Gate::Reopening,
        };
        NodeStanding { node: node.clone(), id, group, readiness, gate, parked, has_twin }
    }

    fn count_upcoming(&mut self, standing: &mut GroupStanding, nodes: &[NodeStanding]) {
        let (group, memory) = (&self.world.groups[&standing.id], &self.memory.groups[&standing.id]);
        let hopeless = |instance: &Str| memory.booting.get(instance).is_some_and(|it| it.given_up || it.orphaned);
        let starting = standing.nodes.iter().map(|at| &nodes[*at]).filter(|it| it.readiness == Readiness::NotStarted);
        let mut on_the_way = starting.filter(|it| !hopeless(&it.node.provider_id)).count() as u32;
        for instance in memory.booting.keys() {
            let is_live = self.members.get(instance).is_some_and(|(_, going)| !going);
            let failed = matches!(group.instance(instance), Some(InstanceState::Failed(_)));
            if !is_live || failed || self.world.nodes_of(instance).next().is_some() {
                continue;
            } else if hopeless(instance) {
                standing.counts.long_unregistered += 1;
            } else {
                standing.counts.unregistered += 1;
                on_the_way += 1;
            }
        }
        // While the group cannot be read, a write with an unknown outcome cannot be settled. Pods need not wait for it.
        let unknown = memory.writing.and_then(|id| self.memory.unsettled.get(&id)?.unknown.as_ref());
        let doubtful = !standing.readable && unknown.is_some_and(|(since, _)| !self.is_before(*since + SETTLING_TIME));
        let unlisted =
            if memory.short_given_up || doubtful { 0 } else { standing.target.saturating_sub(standing.instances) };
        standing.upcoming = on_the_way + unlisted;
    }
}
