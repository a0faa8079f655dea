//! Node groups: targets, instances that boot into nodes, and the ways in which they fail.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    ChangeError, CloudSpec, Fact, GroupFault, GroupSpec, Habits, PodSpec, Snag, Tally, Violation,
    agenda::Due,
    cluster::Cluster,
    kubelet::{NOT_READY_TAINT, NodeStep},
    snags::timed_out,
};
use crate::model::*;

/// How long a cloud takes to find that it has no capacity.
const STOCK_OUT_DELAY: Span = Span::seconds(5);
/// The age of the nodes that a group has from the start.
const FOUNDING_AGE: Span = Span::hours(1);
/// A recorded group's launches are numbered from here, so that none takes the name of a recorded node.
const FIRST_UNRECORDED: u64 = 1 << 32;

pub(super) struct Cloud {
    pub spec: CloudSpec,
    pub groups: BTreeMap<Str, Group>,
}

pub(super) struct Group {
    pub spec: GroupSpec,
    pub target: u32,
    /// By the name of the node that each has, or would have.
    instances: BTreeMap<Str, Instance>,
    launched: u64,
    faults: BTreeSet<GroupFault>,
    habits: Habits,
    /// What it was before each recent write.
    before_writes: Vec<(Time, GroupSize)>,
}

struct Instance {
    id: Str,
    number: u64,
    state: InstanceState,
    /// From when it is paid for; `None` if the cloud had no machine for it.
    billed: Option<Time>,
}

pub(super) enum InstanceStep {
    Boot { joins: bool },
    Fail,
    Vanish,
}

impl Cloud {
    pub fn new(spec: CloudSpec) -> Self {
        Self { spec, groups: BTreeMap::new() }
    }

    /// Adds a group with `size` ready nodes, or replaces the description of one that exists.
    pub fn found(&mut self, cluster: &mut Cluster, spec: GroupSpec, size: u32) {
        if let Some(group) = self.groups.get_mut(&spec.name) {
            group.spec = spec;
            return;
        }
        let (instances, faults, habits, before_writes) = Default::default();
        let mut group = Group { spec, target: size, instances, launched: 0, faults, habits, before_writes };
        for _ in 0..size {
            let name = group.add_instance(InstanceState::Running, Some(cluster.agenda.now));
            let node = group.node(cluster, &name, cluster.agenda.now - FOUNDING_AGE);
            group.register(cluster, node);
        }
        self.groups.insert(group.spec.name.clone(), group);
    }

    pub fn group(&mut self, name: &Str) -> Result<&mut Group, ChangeError> {
        self.groups.get_mut(name).ok_or_else(|| ChangeError::missing("group", name))
    }

    pub fn catalog(&self) -> Catalog {
        let managed = self.groups.values().filter(|group| group.spec.managed);
        let groups = managed.map(|group| (group.spec.name.clone(), group.spec.bounds)).collect();
        Catalog {
            groups,
            gpu_label: self.spec.gpu_label.clone(),
            pod_prices: self.spec.pod_prices,
            ..Catalog::default()
        }
    }

    pub fn sizes(&self) -> BTreeMap<Str, GroupSize> {
        self.groups.iter().map(|(name, group)| (name.clone(), group.size())).collect()
    }

    /// A stale read misses the writes of the last `staleness`, and whatever followed them.
    pub fn read(&self, cluster: &mut Cluster, name: &Str, staleness: Span) -> Result<GroupSize, Fault> {
        let (group, now) = (self.reach(name)?, cluster.agenda.now);
        let past = group.before_writes.iter().find(|(time, _)| now < *time + staleness);
        let (as_of, size) = past.cloned().unwrap_or_else(|| (now, group.size()));
        cluster.note(|| Fact::GroupRead { group: name.clone(), as_of });
        Ok(size)
    }

    pub fn details(&self, name: &Str) -> Result<Box<GroupDetails>, Fault> {
        Ok(Box::new(self.reach(name)?.spec.details.clone()))
    }

    fn reach(&self, name: &Str) -> Result<&Group, Fault> {
        let group = self.groups.get(name).filter(|group| !group.faults.contains(&GroupFault::Unreadable));
        group.ok_or_else(|| Fault::other("Unavailable", "the group's API does not answer"))
    }

    /// Returns whether it took effect, and what the caller is told.
    pub fn act(&mut self, cluster: &mut Cluster, resize: &Resize, action: &Action, policy: &Policy) -> (bool, Outcome) {
        let faults = match self.reach(&resize.group) {
            Ok(group) => group.faults.clone(),
            Err(fault) => return (false, Outcome::Failed(fault)),
        };
        if faults.contains(&GroupFault::RefusedCalls) {
            return (false, Outcome::Failed(Fault::other("PermissionDenied", "the cloud refused the call")));
        }
        if faults.contains(&GroupFault::LostCalls) {
            return (false, Outcome::Unknown(timed_out()));
        }
        let (group, now) = (self.groups.get_mut(&resize.group).expect("it was just reached"), cluster.agenda.now);
        group.before_writes.retain(|(time, _)| now < *time + Snag::MOST_STALE);
        group.before_writes.push((now, group.size()));
        let result = match action {
            Action::Delete { members, .. } => group.delete(cluster, members, policy),
            _ => group.shift(cluster, i64::from(resize.to) - i64::from(resize.from)),
        };
        let outcome = match result {
            _ if faults.contains(&GroupFault::LostReplies) => Outcome::Unknown(timed_out()),
            Ok(()) => Outcome::Done,
            Err(message) => Outcome::Failed(Fault::other("InvalidArgument", message)),
        };
        (result.is_ok(), outcome)
    }

    pub fn advance(&mut self, cluster: &mut Cluster, group: &Str, name: &Str, step: InstanceStep) {
        let Some(group) = self.groups.get_mut(group) else { return };
        let Some(instance) = group.instances.get_mut(name) else { return };
        match step {
            InstanceStep::Vanish => group.vanish(cluster, name),
            _ if instance.state != InstanceState::Creating => {}
            InstanceStep::Fail => {
                let (code, message) = ("InsufficientCapacity".into(), "no machine of this type is available".into());
                instance.state =
                    InstanceState::Failed(Box::new(Fault { kind: FaultKind::OutOfResources, code, message }));
            }
            InstanceStep::Boot { joins } => {
                instance.state = InstanceState::Running;
                if joins {
                    group.join(cluster, name);
                }
            }
        }
    }

    /// Adds what the instances that still run have used so far.
    pub fn bill_running(&self, tally: &mut Tally, now: Time) {
        for group in self.groups.values() {
            let starts = group.instances.values().filter_map(|instance| instance.billed);
            starts.for_each(|from| tally.bill(&group.spec, from, now));
        }
    }
}

impl Group {
    pub fn take_up(&mut self, habits: Habits) {
        (self.habits, self.launched) = (habits, self.launched.max(FIRST_UNRECORDED));
    }

    pub fn adopt(&mut self, cluster: &mut Cluster, node: Node) {
        (self.launched, self.target) = (self.launched + 1, self.target + 1);
        let (id, billed) = (node.provider_id.clone(), Some(cluster.agenda.now));
        let instance = Instance { id, number: self.launched, state: InstanceState::Running, billed };
        self.instances.insert(node.name.clone(), instance);
        self.register(cluster, node);
    }

    pub fn raise_to(&mut self, cluster: &mut Cluster, size: u32) {
        if self.target < size {
            self.resize(cluster, size);
        }
    }

    pub fn fail(&mut self, fault: GroupFault) {
        self.faults.insert(fault);
    }

    pub fn recover(&mut self, cluster: &mut Cluster) {
        self.faults.clear();
        self.launch(cluster);
    }

    pub fn resize(&mut self, cluster: &mut Cluster, target: u32) {
        self.target = target;
        for name in self.members().into_iter().skip(target as usize) {
            self.terminate(cluster, &name);
        }
        self.launch(cluster);
    }

    pub fn reclaim(&mut self, cluster: &mut Cluster, count: u32) {
        for name in self.members().into_iter().take(count as usize) {
            self.target -= 1;
            self.vanish(cluster, &name);
        }
    }

    fn size(&self) -> GroupSize {
        let instances = self.instances.values().map(|instance| (instance.id.clone(), instance.state.clone()));
        GroupSize { target: self.target, instances: instances.collect(), ..GroupSize::default() }
    }

    /// The instances that count toward the target, oldest first.
    fn members(&self) -> Vec<Str> {
        let staying = self.instances.iter().filter(|(_, instance)| instance.state != InstanceState::Deleting);
        let mut members: Vec<_> = staying.collect();
        members.sort_by_key(|(_, instance)| instance.number);
        members.into_iter().map(|(name, _)| name.clone()).collect()
    }

    /// A change by a difference, as external providers take it: a repeated call counts twice.
    fn shift(&mut self, cluster: &mut Cluster, by: i64) -> Result<(), &'static str> {
        let target = i64::from(self.target) + by;
        if by > 0 && target > self.spec.bounds.max.into() {
            return Err("the size would be above the group's maximum");
        }
        if target < self.members().len() as i64 {
            return Err("the size would be below the number of instances");
        }
        cluster.tally.added += by.max(0) as u32;
        self.resize(cluster, target as u32);
        Ok(())
    }

    fn delete(&mut self, cluster: &mut Cluster, members: &[Member], policy: &Policy) -> Result<(), &'static str> {
        let name = |member: &Member| {
            let found = self.instances.iter().find(|(_, instance)| instance.id == member.instance);
            found.map(|(name, _)| name.clone()).ok_or("the instance is not in the group")
        };
        for name in members.iter().map(name).collect::<Result<Vec<Str>, _>>()? {
            if self.instances[&name].state != InstanceState::Deleting {
                cluster.judge_deletion(&name, policy);
                cluster.tally.removed += 1;
                self.target -= 1;
                self.terminate(cluster, &name);
            }
        }
        Ok(())
    }

    fn launch(&mut self, cluster: &mut Cluster) {
        if self.faults.contains(&GroupFault::NeverLaunches) {
            return;
        }
        let in_stock = !self.faults.contains(&GroupFault::StockOut);
        let joins = !self.faults.contains(&GroupFault::NeverJoins);
        for _ in self.members().len()..self.target as usize {
            let name = self.add_instance(InstanceState::Creating, in_stock.then_some(cluster.agenda.now));
            cluster
                .note(|| Fact::Launched { group: self.spec.name.clone(), instance: self.instances[&name].id.clone() });
            let (delay, step) = match in_stock {
                true => (
                    *in_turn(&self.habits.boots, self.launched).unwrap_or(&self.spec.boot),
                    InstanceStep::Boot { joins },
                ),
                false => (STOCK_OUT_DELAY, InstanceStep::Fail),
            };
            cluster.agenda.after(delay, Due::Instance { group: self.spec.name.clone(), name, step });
        }
    }

    fn add_instance(&mut self, state: InstanceState, billed: Option<Time>) -> Str {
        self.launched += 1;
        let name = Str::from(format!("{}-{}", self.spec.name, self.launched));
        let instance = Instance { id: format!("sim://{name}").into(), number: self.launched, state, billed };
        self.instances.insert(name.clone(), instance);
        name
    }

    fn terminate(&mut self, cluster: &mut Cluster, name: &Str) {
        let Some(instance) = self.instances.get_mut(name) else { return };
        instance.state = InstanceState::Deleting;
        let delay = if instance.billed.is_some() { self.spec.shutdown } else { Span::ZERO };
        let (group, name) = (self.spec.name.clone(), name.clone());
        cluster.agenda.after(delay, Due::Instance { group, name, step: InstanceStep::Vanish });
    }

    fn vanish(&mut self, cluster: &mut Cluster, name: &Str) {
        if let Some(from) = self.instances.remove(name).and_then(|instance| instance.billed) {
            cluster.tally.bill(&self.spec, from, cluster.agenda.now);
        }
        for live in cluster.pods_on(name) {
            cluster.update_pod(live.pod.uid, |status| status.ready = false);
        }
        cluster.remove_node(name);
    }

    /// An instance's node, with nothing more to wait for.
    fn node(&self, cluster: &mut Cluster, name: &Str, created: Time) -> Node {
        let mut machine = self.spec.machine.clone();
        if let Some(labels) = in_turn(&self.habits.labels, self.instances[name].number) {
            machine.labels = labels.clone();
        }
        machine.labels.insert(HOSTNAME_LABEL.into(), name.clone());
        Node {
            name: name.clone(),
            uid: cluster.random.uid(),
            provider_id: self.instances[name].id.clone(),
            created,
            machine,
            healthy: true,
            health_changed: created,
            ..Node::default()
        }
    }

    fn join(&self, cluster: &mut Cluster, name: &Str) {
        let mut node = self.node(cluster, name, cluster.agenda.now);
        let mut later = |delay, step| cluster.agenda.after(delay, Due::Node(name.clone(), step));
        let Machine { taints, capacity, allocatable, .. } = &mut node.machine;
        if self.spec.ready_after > Span::ZERO {
            node.healthy = false;
            taints.push(Taint::no_schedule(NOT_READY_TAINT));
            later(self.spec.ready_after, NodeStep::Ready);
        }
        if let Some((taint, lasts)) = &self.spec.startup_taint {
            taints.push(taint.clone());
            later(*lasts, NodeStep::Untaint(taint.key.clone()));
        }
        if self.spec.gpus_after > Span::ZERO {
            later(
                self.spec.gpus_after,
                NodeStep::Offer { capacity: capacity.clone(), allocatable: allocatable.clone() },
            );
            for gpu in GPU_RESOURCES {
                capacity.set(gpu, 0);
                allocatable.set(gpu, 0);
            }
        }
        self.register(cluster, node);
    }

    fn register(&self, cluster: &mut Cluster, node: Node) {
        if !self.spec.attach_limits.is_empty() {
            let id = ObjectId::new(Source::CsiNodes, "", node.name.clone());
            cluster.put_object(id, Object::CsiNode(self.spec.attach_limits.clone()));
        }
        let name = node.name.clone();
        cluster.add_node(node);
        for (at, resident) in self.habits.residents.iter().enumerate() {
            let pod = PodSpec { node: Some(name.clone()), ..resident.clone() };
            cluster.create_bare_pod(format!("{name}-{at}").into(), pod).expect("a new node has a new name");
        }
    }
}

fn in_turn<T>(items: &[T], turn: u64) -> Option<&T> {
    items.get(turn.checked_rem(items.len() as u64)? as usize)
}

impl Cluster {
    /// Notes the harm done if the autoscaler deletes this node now.
    fn judge_deletion(&mut self, node: &Str, policy: &Policy) {
        let now = self.agenda.now;
        let reachable = self.hosts.get(node).is_some_and(|host| host.reachable);
        let mut lost: BTreeMap<Key, u32> = BTreeMap::new();
        for live in self.pods_on(node) {
            let at_work = live.pod.status.deleted.is_none_or(|deadline| reachable && now < deadline);
            if at_work && live.is_ordinary() && !policy.is_expendable(&live.spec.template) {
                self.tally.violations.push((now, Violation::PodKilled { pod: live.key(), node: node.clone() }));
            }
            if live.is_ordinary() && live.is_serving() {
                self.budgets.selecting(&live).into_iter().for_each(|budget| *lost.entry(budget).or_default() += 1);
            }
        }
        for (budget, pods) in lost {
            if pods > self.standing(&budget).allowed() {
                self.tally.violations.push((now, Violation::BudgetBroken(budget)));
            }
        }
    }
}
