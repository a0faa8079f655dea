//! The facts that hold for a while. Each is read off the fold, and noted when it differs from the last.

use super::{Distiller, fact::*};
use crate::{
    event::Event,
    model::*,
    state::{Group, State},
};

/// Those with no subject.
const OF_CLUSTER: [Topic; 5] = [Topic::Blind, Topic::GrowOnly, Topic::Policy, Topic::Priorities, Topic::Brake];
const OF_GROUP: [Topic; 3] = [Topic::Bounds, Topic::Terms, Topic::Unreadable];

impl Distiller {
    pub(super) fn retell_changed_by(&mut self, event: &Event) {
        let nothing = Str::default();
        match event {
            Event::Started(_) | Event::PolicySet(_) | Event::CatalogRead(_) => self.retell_all(),
            Event::Stopped | Event::SourceSynced { .. } | Event::SourceStale { .. } => {
                self.retell(Topic::Blind, &nothing)
            }
            Event::Braked(_) => self.retell(Topic::Brake, &nothing),
            Event::GrowOnly { .. } => self.retell(Topic::GrowOnly, &nothing),
            Event::ObjectSeen { id, .. } | Event::ObjectGone { id } => match id.source {
                Source::Nodes => self.retell_node(&id.key.name),
                _ => self.retell(Topic::Priorities, &nothing),
            },
            Event::GroupDescribed { group, .. } => {
                self.retell(Topic::Terms, group);
                let instances = self.state.world.groups.get(group).into_iter().flat_map(Group::instances);
                self.retell_instances(instances.map(|(instance, _)| instance.clone()).collect());
            }
            Event::GroupUnreadable { group, .. } => self.retell(Topic::Unreadable, group),
            Event::GroupRead(read) => {
                self.retell(Topic::Unreadable, &read.group);
                let changed = read.changed.iter().map(|(instance, _)| instance);
                self.retell_instances(changed.chain(&read.parked).cloned().collect());
            }
            Event::Decided(decision) => decision.plan.nodes.iter().for_each(|it| self.retell(Topic::Verdict, &it.node)),
            _ => {}
        }
    }

    /// Also finds what changed while records were lost.
    pub(super) fn retell_all(&mut self) {
        self.state.world.nodes.keys().cloned().collect::<Vec<_>>().iter().for_each(|node| self.retell_node(node));
        let groups = self.state.world.groups.keys().flat_map(|group| OF_GROUP.map(|topic| (topic, group.clone())));
        let workloads = self.replicas.keys().map(|workload| (Topic::Replicas, workload.subject()));
        let cluster = OF_CLUSTER.map(|topic| (topic, Str::default()));
        let all: Vec<_> = self.told.keys().cloned().chain(groups).chain(workloads).chain(cluster).collect();
        all.iter().for_each(|(topic, subject)| self.retell(*topic, subject));
    }

    pub(super) fn retell(&mut self, topic: Topic, subject: &Str) {
        if self.restating {
            return;
        }
        let (key, fact) = ((topic, subject.clone()), self.standing(topic, subject));
        if self.told.get(&key) != fact.as_ref() {
            self.note(topic, subject.clone(), fact.clone().unwrap_or(Fact::Ended));
            match fact {
                Some(fact) => self.told.insert(key, fact),
                None => self.told.remove(&key),
            };
        }
    }

    fn retell_instances(&mut self, instances: Vec<Str>) {
        let nodes = instances.iter().flat_map(|instance| self.state.world.nodes_of(instance));
        nodes.map(|node| node.name.clone()).collect::<Vec<_>>().iter().for_each(|node| self.retell_node(node));
    }

    fn retell_node(&mut self, name: &Str) {
        let world = &self.state.world;
        if world.nodes.get(name).is_some_and(|node| world.is_parked(node)) {
            let host = self.tenancy.host(name);
            (host.until, host.ready) = (host.until.min(self.time), false);
        } else if let Some(node) = world.nodes.get(name) {
            let group = group_of(&self.state, node);
            let price = group.and_then(|group| world.groups.get(group)?.details.as_ref()?.price);
            let host = self.tenancy.host(name);
            if host.until != Time::NEVER {
                // A checkpoint does not restate a delete that was done, but the node's seal tells of it.
                host.deleted = node.closure.as_ref().is_some_and(|closure| closure.deleting_since.is_some());
            } else if host.price.is_some() && host.price != price {
                self.tenancy.charge_all(self.time);
            }
            let host = self.tenancy.host(name);
            (host.group, host.price, host.until) = (group.cloned(), price, Time::NEVER);
            (host.allocatable, host.ready) = (Capacity::of(&node.machine.allocatable), world.is_ready(node));
        }
        self.retell(Topic::Node, name);
        self.retell(Topic::Verdict, name);
    }

    fn standing(&self, topic: Topic, subject: &Str) -> Option<Fact> {
        let State { world, memory, .. } = &self.state;
        let impaired = |from, cause: String| Fact::Impaired(Impairment { from, cause: cause.into() });
        Some(match topic {
            Topic::Node => {
                // A parked machine costs nothing, so its life ends, and another begins when it is started.
                let node = world.nodes.get(subject).filter(|node| !world.is_parked(node))?;
                Fact::Node(NodeFact {
                    uid: node.uid,
                    instance: node.provider_id.clone(),
                    group: group_of(&self.state, node).cloned(),
                    created: node.created,
                    ready: world.is_ready(node),
                })
            }
            Topic::Verdict => {
                let NodeMemory { verdict, decision, .. } = memory.nodes.get(subject)?;
                let workload = match verdict {
                    NodeVerdict::Blocked { pod, .. }
                    | NodeVerdict::NoRoom { pod, .. }
                    | NodeVerdict::Unneeded { hold: Hold::Completion { pod } } => self.tenancy.workload(pod.uid),
                    _ => None,
                };
                Fact::Verdict(Ruling { decision: *decision, verdict: verdict.clone(), workload })
            }
            Topic::Replicas => {
                let parts = self.replicas.get(&WorkloadId::from_subject(subject)?).filter(|parts| !parts.is_empty())?;
                Fact::Replicas(parts.values().flatten().copied().reduce(u32::saturating_add))
            }
            Topic::Blind => {
                // The first run has no earlier one whose end it could be blind since.
                let since = world.blind_since.filter(|since| *since != Time::default())?;
                let stale = world.sources.iter().find_map(|(source, cause)| Some((source, cause.as_ref()?)));
                let cause = stale.map(|(source, cause)| format!("the {source} watch was stale: {cause}"));
                impaired(Some(since), cause.unwrap_or("it was not running, or was still starting".into()))
            }
            Topic::GrowOnly => impaired(None, world.grow_only.as_ref()?.to_string()),
            Topic::Unreadable => {
                impaired(None, world.groups.get(subject)?.last_read.as_ref()?.as_ref().err()?.to_string())
            }
            Topic::Policy if world.policy_digest != Digest::default() => Fact::Policy(Box::new(world.policy.clone())),
            Topic::Brake if world.brake != Brake::default() => Fact::Brake(Box::new(world.brake.clone())),
            Topic::Bounds => Fact::Bounds(*world.catalog.groups.get(subject)?),
            Topic::Terms => {
                let details = world.groups.get(subject)?.details.as_ref()?;
                Fact::Terms(details.price, details.overrides.clone())
            }
            Topic::Priorities => Fact::Priorities(world.priorities.as_ref()?.1.clone()),
            _ => return None,
        })
    }
}

/// Also the group that a node's instance has just left.
fn group_of<'a>(State { world, memory, .. }: &'a State, node: &Node) -> Option<&'a Str> {
    let left = || memory.groups.iter().find(|(_, group)| group.departed.contains_key(&node.provider_id));
    world.group_of(node).or_else(|| Some(left()?.0))
}
