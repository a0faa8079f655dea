//! All that the simulators take from the log but demand: groups, outages, other objects, and the doings of others.

use std::collections::{BTreeMap, BTreeSet};

use super::{script::Script, survey::Survey};
use crate::{
    event::{Event, GroupRead},
    model::*,
    sim::{Change, GroupSpec, Habits, PodSpec, WorkloadKind, WorkloadSpec},
    state::World,
};

pub struct Scenery<'a> {
    survey: &'a Survey,
    groups: BTreeMap<Str, GroupSpec>,
    /// Claims that wait for their first pod. Each simulator binds these itself, where it puts that pod.
    unbound_claims: BTreeSet<Key>,
}

impl<'a> Scenery<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        Self { survey, groups: BTreeMap::new(), unbound_claims: BTreeSet::new() }
    }

    pub fn begin(&mut self, script: &mut Script, time: Time, world: &World) {
        let mut add = |change| _ = script.add(time, change);
        add(Change::Brake(Box::new(world.brake.clone())));
        self.see_catalog(&world.catalog, &mut add);
        for (name, group) in &world.groups {
            let mut size = 0;
            for (instance, _) in group.instances().filter(|(_, state)| is_member(state)) {
                size += 1;
                let is_up = |node: &&_| {
                    world.is_ready(node) || time >= world.startup_deadline(node, &world.options(Some(name)))
                };
                let node = world.nodes_of(instance).map(|node| &**node).find(is_up);
                node.into_iter().for_each(|node| add(Change::Adopt(Some(name.clone()), Box::new(reopened(node)))));
            }
            add(Change::Resize(name.clone(), size));
            add(floor(name, size, world));
        }
        for node in world.nodes.values().filter(|node| self.survey.unmanaged.contains(&node.uid)) {
            add(Change::Adopt(None, Box::new((**node).clone())));
        }
        let priorities = world.priorities.iter().map(|(id, table)| (id, Object::Priorities(table.clone())));
        priorities.for_each(|(id, table)| add(Change::Object(id.clone(), table)));
        // Backwards, a volume comes before the claim that names it.
        world.objects.iter().rev().for_each(|(id, object)| self.see_object(id, object, &mut add));
        for (name, supply) in &self.survey.groups {
            for (times, fault) in supply.outages() {
                script.add(times.start, Change::FailGroup(name.clone(), fault));
                script.add(times.end, Change::RecoverGroup(name.clone()));
            }
        }
    }

    pub fn observe(&mut self, script: &mut Script, time: Time, event: &Event, world: &World) {
        let mut add = |change| _ = script.add(time, change);
        match event {
            Event::PolicySet(policy) => add(Change::Policy(policy.clone())),
            Event::Braked(brake) => add(Change::Brake(brake.clone())),
            Event::CatalogRead(catalog) => self.see_catalog(catalog, &mut add),
            Event::GroupDescribed { group, details } if let Some(spec) = self.groups.get_mut(group) => {
                spec.details = (**details).clone();
                add(Change::Group(Box::new(spec.clone())));
            }
            Event::Sampled { group, sample }
                if !sample.provisional
                    && let Some(spec) = self.groups.get_mut(group) =>
            {
                (spec.machine, spec.attach_limits) = (sample.machine.clone(), sample.attach_limits.clone());
                add(Change::Group(Box::new(spec.clone())));
            }
            Event::GroupRead(read) => see_read(read, world, &mut add),
            Event::ObjectSeen { object: Object::Node(node), .. } if self.survey.unmanaged.contains(&node.uid) => {
                add(Change::Adopt(None, node.clone()));
            }
            // Each simulator keeps its budgets' status itself.
            Event::ObjectSeen { id, object: Object::Budget(new) } if matches!(world.objects.get(id), Some(Object::Budget(old)) if terms(old) == terms(new)) =>
                {}
            Event::ObjectSeen { id, object } => self.see_object(id, object, &mut add),
            Event::ObjectGone { id } if id.source == Source::Nodes => {
                let Some(node) = world.nodes.get(&id.key.name) else { return };
                if self.survey.unmanaged.contains(&node.uid) {
                    add(Change::Delete(id.clone()));
                } else if let Some(group) = world.group_of(node).filter(|_| node.closure.is_none()) {
                    add(Change::Reclaim(group.clone(), 1));
                }
            }
            Event::ObjectGone { id } if id.source != Source::CsiNodes => {
                if id.source == Source::Claims {
                    self.unbound_claims.remove(&id.key);
                }
                add(Change::Delete(id.clone()));
            }
            _ => {}
        }
    }

    fn see_catalog(&mut self, catalog: &Catalog, add: &mut impl FnMut(Change)) {
        for (name, spec) in self.groups.extract_if(.., |name, _| !catalog.groups.contains_key(name)) {
            add(Change::Group(Box::new(GroupSpec { managed: false, ..spec })));
            add(Change::Resize(name, 0));
        }
        for (name, &bounds) in &catalog.groups {
            let known = self.groups.remove(name);
            let habits = known.is_none().then(|| Change::Habits(name.clone(), Box::new(self.habits(name))));
            let spec = GroupSpec { bounds, ..known.unwrap_or_else(|| self.spec(name)) };
            self.groups.insert(name.clone(), spec.clone());
            [Change::Group(Box::new(spec))].into_iter().chain(habits).for_each(&mut *add);
        }
    }

    fn spec(&self, name: &Str) -> GroupSpec {
        let supply = self.survey.groups.get(name);
        let details = supply.and_then(|it| it.details.clone()).unwrap_or_default();
        let sample = supply.and_then(|it| it.sample.as_ref());
        let machine = sample.map(|it| &it.machine).or_else(|| supply?.zones.values().next());
        GroupSpec {
            name: name.clone(),
            bounds: Bounds::default(),
            machine: machine.or(details.template.as_ref()).cloned().unwrap_or_default(),
            details,
            attach_limits: sample.map(|it| it.attach_limits.clone()).unwrap_or_default(),
            boot: Span::ZERO,
            shutdown: supply.and_then(|it| it.shutdowns.median()).unwrap_or_default(),
            ready_after: Span::ZERO,
            gpus_after: Span::ZERO,
            startup_taint: None,
            managed: true,
        }
    }

    fn habits(&self, name: &Str) -> Habits {
        let supply = self.survey.groups.get(name);
        let zones = supply.map(|it| &it.zones).filter(|zones| zones.len() > 1);
        let residents = supply.and_then(|it| it.sample.as_ref()).into_iter().flat_map(|sample| &sample.residents);
        let is_foreign = |pod: &&PodTemplate| pod.controller.as_ref().and_then(Owner::source).is_none();
        Habits {
            boots: self.survey.boots(name),
            labels: zones.into_iter().flat_map(|zones| zones.values()).map(|it| it.labels.clone()).collect(),
            residents: residents.filter(is_foreign).map(|pod| self.pod(pod)).collect(),
        }
    }

    fn see_object(&mut self, id: &ObjectId, object: &Object, add: &mut impl FnMut(Change)) {
        match object {
            Object::Node(_) | Object::CsiNode(_) | Object::Attachment(_) => {}
            Object::Claim(claim) => {
                if !self.unbound_claims.contains(&id.key) {
                    self.unbound_claims.extend(claim.volume.is_none().then(|| id.key.clone()));
                    let claim = Claim { selected_node: None, owner: None, ..(**claim).clone() };
                    add(Change::Object(id.clone(), Object::Claim(Box::new(claim))));
                }
            }
            Object::Workload(workload) if let Some(pod) = &workload.daemon => {
                let (key, controller, pod) = (id.key.clone(), workload.controller.clone(), self.pod(pod));
                let spec = WorkloadSpec { key, kind: WorkloadKind::DaemonSet, replicas: 0, controller, pod };
                add(Change::Workload(Box::new(spec)));
            }
            _ => add(Change::Object(id.clone(), object.clone())),
        }
    }

    fn pod(&self, template: &PodTemplate) -> PodSpec {
        PodSpec { behaviour: self.survey.behaviour(), ..template.clone().into() }
    }
}

fn see_read(read: &GroupRead, world: &World, add: &mut impl FnMut(Change)) {
    let Some(group) = world.groups.get(&read.group) else { return };
    if group.size.is_none() {
        return add(Change::Resize(read.group.clone(), read.target));
    }
    // Whichever goes first, the instance or its node, tells of the loss.
    let nodes = read.gone.iter().filter_map(|instance| world.nodes_of(instance).next());
    let lost = nodes.filter(|node| node.closure.is_none()).count() as u32;
    if lost > 0 {
        add(Change::Reclaim(read.group.clone(), lost));
    }
    add(floor(&read.group, read.target, world));
}

/// Some clouds hold a group at its minimum and some do not, so it is held there only as far as the record was.
fn floor(group: &Str, recorded_size: u32, world: &World) -> Change {
    Change::AtLeast(group.clone(), recorded_size.min(world.catalog.groups[group].min))
}

fn terms(budget: &Budget) -> (&Option<Selector>, Option<Portion>, Option<Portion>) {
    (&budget.selector, budget.min_available, budget.max_unavailable)
}

fn is_member(state: &InstanceState) -> bool {
    matches!(state, InstanceState::Running | InstanceState::Creating)
}

/// Without the recorded autoscaler's marks.
fn reopened(node: &Node) -> Node {
    let cordoned = node.cordoned && node.closure.as_ref().is_none_or(|closure| closure.owns_cordon == Some(false));
    Node { cordoned, closure: None, candidate_since: None, ..node.clone() }
}
