//! What was observed: the cluster, the cloud, the clock and the settings.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use rustc_hash::FxHashMap;

use crate::{
    event::{Event, GroupRead, Run},
    model::*,
};

/// A node with one of these is not ready, whatever its conditions say.
const UNREADY_TAINTS: [&str; 4] = [
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.cloudprovider.kubernetes.io/uninitialized",
];

#[derive(Default)]
pub struct World {
    pub run: Run,
    pub policy: Policy,
    pub policy_digest: Digest,
    /// How far the wall clock is ahead of log time.
    pub wall_offset: Span,
    /// Why the store cannot be used.
    pub grow_only: Option<Str>,
    /// Why the policy file cannot be used.
    pub policy_refused: Option<Str>,
    pub brake: Brake,
    /// The gRPC expander's, round by round.
    pub advice: Vec<Advice>,
    /// The sources that have listed in this run, with the cause for those that are stale now.
    pub sources: BTreeMap<Source, Option<Str>>,
    /// Since when some source has been stale.
    pub blind_since: Option<Time>,

    /// `pods_in_order` goes through them.
    pub pods: FxHashMap<Uid, Arc<Pod>>,
    /// The pods that are still to be given a node.
    pub unbound: BTreeMap<Uid, Arc<Pod>>,
    /// With the number of pods that use each.
    templates: BTreeMap<Digest, (Arc<PodTemplate>, u32)>,
    pub nodes: BTreeMap<Str, Arc<Node>>,
    /// Node names by provider id. One machine can have registered under several names.
    by_instance: BTreeMap<Str, BTreeSet<Str>>,
    /// Everything but pods and nodes.
    pub objects: BTreeMap<ObjectId, Object>,
    /// The last table that could be used.
    pub priorities: Option<(ObjectId, Priorities)>,

    pub catalog: Catalog,
    /// One for each group of the catalog.
    pub groups: BTreeMap<Str, Group>,
}

#[derive(Debug, Default)]
pub struct Group {
    /// As last read, in whatever run.
    pub size: Option<GroupSize>,
    pub details: Option<GroupDetails>,
    /// How the last read of this run ended.
    pub last_read: Option<Result<(), Fault>>,
}

/// What an event replaced.
pub(super) enum Before {
    Nothing,
    Pod(FormerPod),
    Node(Arc<Node>),
    Object(Object),
    Details(Box<GroupDetails>),
    Read {
        target: u32,
        parked: BTreeSet<Str>,
    },
    Clearance(Option<Clearance>),
    /// It ended a time in which nobody watched.
    Blind(Span),
}

pub(super) struct FormerPod {
    pub uid: Uid,
    pub template: Digest,
    pub status: PodStatus,
}

impl Group {
    pub fn readable(&self) -> bool {
        matches!(self.last_read, Some(Ok(())))
    }

    pub fn instances(&self) -> impl Iterator<Item = (&Str, &InstanceState)> {
        self.size.iter().flat_map(|size| &size.instances)
    }

    pub fn instance(&self, id: &str) -> Option<&InstanceState> {
        self.size.as_ref()?.instances.get(id)
    }

    pub fn is_going(&self, instance: &str) -> bool {
        self.size.as_ref().is_none_or(|size| size.is_going(instance))
    }

    pub fn has_parked(&self, instance: &str) -> bool {
        self.size.as_ref().is_some_and(|size| size.parked.contains(instance))
    }
}

impl World {
    /// A timestamp from a Kubernetes object, in log time.
    pub fn log_time(&self, wall: Time) -> Time {
        wall - self.wall_offset
    }

    pub fn is_synced(&self, source: Source) -> bool {
        self.sources.get(&source) == Some(&None)
    }

    /// Whether every source is synced.
    pub fn watching(&self) -> bool {
        self.sources.len() == Source::ALL.len() && self.sources.values().all(Option::is_none)
    }

    pub fn find_template(&self, id: Digest) -> Option<&Arc<PodTemplate>> {
        self.templates.get(&id).map(|(template, _)| template)
    }

    /// The template of a pod that this world holds.
    pub fn template(&self, pod: &Pod) -> &Arc<PodTemplate> {
        &self.templates[&pod.template].0
    }

    #[expect(clippy::disallowed_methods, reason = "they are sorted")]
    pub fn pods_in_order(&self) -> impl Iterator<Item = &Arc<Pod>> {
        let mut pods: Vec<_> = self.pods.iter().collect();
        pods.sort_unstable_by_key(|(uid, _)| *uid);
        pods.into_iter().map(|(_, pod)| pod)
    }

    /// The pods that wait for the autoscaler.
    pub fn waiting(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.unbound.values().filter(|pod| self.wants_node(pod))
    }

    pub fn pod_ref(&self, pod: &Pod) -> PodRef {
        PodRef { key: Key::new(self.template(pod).namespace.clone(), pod.name.clone()), uid: pod.uid }
    }

    /// Whether an unbound pod waits for the autoscaler, and not just for its turn with the scheduler.
    pub fn wants_node(&self, pod: &Pod) -> bool {
        self.would_want_node(pod, &pod.status)
    }

    pub fn would_want_node(&self, pod: &Pod, status: &PodStatus) -> bool {
        status.unbound()
            && match status.unscheduled {
                Some(Unscheduled::Refused { .. }) => true,
                Some(Unscheduled::Gated) => false,
                None => self.policy.scale_up.bypassed_schedulers.iter().any(|it| *it == self.template(pod).scheduler),
            }
    }

    pub fn objects_in(&self, source: Source, namespace: Option<Str>) -> impl Iterator<Item = (&ObjectId, &Object)> {
        let first = ObjectId::new(source, namespace.clone().unwrap_or_default(), Str::default());
        let within = move |id: &ObjectId| namespace.as_ref().is_none_or(|it| *it == id.key.namespace);
        self.objects.range(first..).take_while(move |(id, _)| id.source == source && within(id))
    }

    /// The pod's controller, if that is one of Kubernetes' own and exists.
    pub fn workload(&self, template: &PodTemplate) -> Option<&Workload> {
        let owner = template.controller.as_ref()?;
        match self.objects.get(&ObjectId::new(owner.source()?, template.namespace.clone(), owner.name.clone()))? {
            Object::Workload(workload) => Some(workload),
            _ => None,
        }
    }

    pub fn nodes_of(&self, instance: &str) -> impl Iterator<Item = &Arc<Node>> {
        self.by_instance.get(instance).into_iter().flatten().map(|name| &self.nodes[name])
    }

    /// The group that lists the node's instance.
    pub fn group_of(&self, node: &Node) -> Option<&Str> {
        self.groups.iter().find(|(_, group)| group.instance(&node.provider_id).is_some()).map(|(id, _)| id)
    }

    pub fn is_parked(&self, node: &Node) -> bool {
        self.groups.values().any(|group| group.has_parked(&node.provider_id))
    }

    pub fn options(&self, group: Option<&Str>) -> GroupOptions {
        let details = group.and_then(|id| self.groups.get(id)?.details.as_ref());
        details.map_or(self.policy.groups, |details| self.policy.groups.with(&details.overrides))
    }

    /// The value of the provider's GPU label.
    pub fn gpu_type<'a>(&self, machine: &'a Machine) -> Option<&'a Str> {
        machine.labels.get(self.catalog.gpu_label.as_ref()?)
    }

    /// It is labelled as having GPUs, and their driver has not announced them.
    pub fn lacks_gpus(&self, node: &Node) -> bool {
        self.gpu_type(&node.machine).is_some() && node.machine.allocatable.gpus() == 0
    }

    pub fn is_ready(&self, node: &Node) -> bool {
        let delays = |key: &Str| UNREADY_TAINTS.contains(&&**key) || self.policy.templates.is_startup_taint(key);
        node.healthy && !node.machine.taints.iter().any(|taint| delays(&taint.key)) && !self.lacks_gpus(node)
    }

    /// When a node that is not ready stops counting as still starting.
    pub fn startup_deadline(&self, node: &Node, options: &GroupOptions) -> Time {
        self.log_time(node.created) + options.startup_time
    }

    pub(super) fn apply(&mut self, time: Time, event: &Event) -> Before {
        match event {
            Event::Started(run) => {
                self.run = (**run).clone();
                self.blind_since = Some(self.blind_since.or(run.watched_until).unwrap_or_default().min(time));
                (self.wall_offset, self.grow_only, self.policy_refused) = (Span::ZERO, None, None);
                self.advice.clear();
                self.sources.clear();
                self.groups.values_mut().for_each(|group| group.last_read = None);
            }
            Event::Stopped => drop(self.blind_since.get_or_insert(time)),
            Event::ClockStepped { offset } => self.wall_offset = *offset,
            Event::PolicySet(policy) => (self.policy, self.policy_digest) = ((**policy).clone(), Digest::of(policy)),
            Event::GrowOnly { cause } => self.grow_only = cause.clone(),
            Event::PolicyRefused { cause } => self.policy_refused = cause.clone(),
            Event::Braked(brake) => {
                return Before::Clearance(std::mem::replace(&mut self.brake, (**brake).clone()).clearance);
            }
            Event::Advised(advice) => {
                self.advice.truncate(advice.round as usize);
                self.advice.push((**advice).clone());
            }
            // An expander that does not answer is left alone for a while, so that purchases do not each wait for it.
            Event::Decided(decision) if !decision.proposal && !decision.plan.purchases.is_empty() => {
                self.advice.retain(|advice| advice.fault.is_some())
            }
            Event::SourceSynced { source } => {
                self.sources.insert(*source, None);
                if self.watching() {
                    return self.blind_since.take().map_or(Before::Nothing, |since| Before::Blind(time - since));
                }
            }
            Event::SourceStale { source, cause } => {
                self.sources.entry(*source).and_modify(|state| *state = Some(cause.clone()));
                self.blind_since.get_or_insert(time);
            }
            Event::TemplateSeen { id, template } => {
                self.templates.entry(*id).or_insert_with(|| (Arc::new((**template).clone()), 0));
            }
            Event::PodSeen(pod) => return self.put_pod((**pod).clone()),
            Event::PodChanged { uid, status } => return self.set_status(*uid, status),
            Event::PodGone { uid } => return self.take_pod(*uid),
            Event::ObjectSeen { id, object } => return self.put_object(id, object),
            Event::ObjectGone { id } if id.source == Source::Nodes => return self.take_node(&id.key.name),
            Event::ObjectGone { id } => {
                self.priorities.take_if(|(from, _)| from == id);
                return self.objects.remove(id).map_or(Before::Nothing, Before::Object);
            }
            Event::CatalogRead(catalog) => {
                self.catalog = (**catalog).clone();
                let mut old = std::mem::take(&mut self.groups);
                self.groups =
                    catalog.groups.keys().map(|id| (id.clone(), old.remove(id).unwrap_or_default())).collect();
            }
            Event::GroupDescribed { group, details } => {
                let old = self.groups.get_mut(group).and_then(|group| group.details.replace((**details).clone()));
                return old.map_or(Before::Nothing, |details| Before::Details(Box::new(details)));
            }
            Event::GroupRead(read) => {
                if let Some(group) = self.groups.get_mut(&read.group) {
                    let is_first = group.size.is_none();
                    let size = group.size.get_or_insert_default();
                    let target = std::mem::replace(&mut size.target, read.target);
                    let parked = std::mem::replace(&mut size.parked, read.parked.iter().cloned().collect());
                    size.instances.extend(read.changed.iter().cloned());
                    read.gone.iter().for_each(|id| drop(size.instances.remove(id)));
                    group.last_read = Some(Ok(()));
                    return if is_first { Before::Nothing } else { Before::Read { target, parked } };
                }
            }
            Event::GroupUnreadable { group, fault } => {
                self.groups.entry(group.clone()).and_modify(|group| group.last_read = Some(Err((**fault).clone())));
            }
            _ => {}
        }
        Before::Nothing
    }

    fn put_pod(&mut self, mut pod: Pod) -> Before {
        let Some((_, users)) = self.templates.get_mut(&pod.template) else { return Before::Nothing };
        *users += 1;
        let before = self.take_pod(pod.uid);
        share_node_name(&self.nodes, &mut pod.status);
        let pod = Arc::new(pod);
        if pod.status.unbound() {
            self.unbound.insert(pod.uid, pod.clone());
        }
        self.pods.insert(pod.uid, pod);
        before
    }

    fn set_status(&mut self, uid: Uid, status: &PodStatus) -> Before {
        let Some(held) = self.pods.get_mut(&uid) else { return Before::Nothing };
        if held.status.unbound() {
            self.unbound.remove(&uid);
        }
        let pod = Arc::make_mut(held);
        let mut old = std::mem::replace(&mut pod.status, status.clone());
        if old.node == status.node {
            std::mem::swap(&mut old.node, &mut pod.status.node);
        } else {
            share_node_name(&self.nodes, &mut pod.status);
        }
        if status.unbound() {
            self.unbound.insert(uid, held.clone());
        }
        Before::Pod(FormerPod { uid, template: held.template, status: old })
    }

    fn take_pod(&mut self, uid: Uid) -> Before {
        let Some(pod) = self.pods.remove(&uid) else { return Before::Nothing };
        if pod.status.unbound() {
            self.unbound.remove(&uid);
        }
        let Pod { template, status, .. } = Arc::unwrap_or_clone(pod);
        let (_, users) = self.templates.get_mut(&template).expect("a pod holds its template");
        *users -= 1;
        if *users == 0 {
            self.templates.remove(&template);
        }
        Before::Pod(FormerPod { uid, template, status })
    }

    fn put_object(&mut self, id: &ObjectId, object: &Object) -> Before {
        match object {
            Object::Node(node) => {
                let before = self.take_node(&node.name);
                self.by_instance.entry(node.provider_id.clone()).or_default().insert(node.name.clone());
                self.nodes.insert(node.name.clone(), Arc::new((**node).clone()));
                return before;
            }
            Object::Priorities(priorities) => self.priorities = Some((id.clone(), priorities.clone())),
            _ => {}
        }
        self.objects.insert(id.clone(), object.clone()).map_or(Before::Nothing, Before::Object)
    }

    fn take_node(&mut self, name: &str) -> Before {
        let Some(node) = self.nodes.remove(name) else { return Before::Nothing };
        let names = self.by_instance.get_mut(&node.provider_id).expect("every node is listed by instance");
        names.remove(name);
        if names.is_empty() {
            self.by_instance.remove(&node.provider_id);
        }
        Before::Node(node)
    }

    pub(super) fn restate(&self) -> impl Iterator<Item = Event> + '_ {
        let mut head = vec![Event::CatalogRead(Box::new(self.catalog.clone()))];
        // `Started` makes every group unread, so those that are unread come before it and the others after.
        let groups = |read: bool| self.groups.iter().filter(move |(_, group)| group.last_read.is_some() == read);
        head.extend(groups(false).flat_map(restate_group));
        head.push(Event::Started(Box::new(Run { watched_until: self.blind_since, ..self.run.clone() })));
        head.extend(groups(true).flat_map(restate_group));
        head.push(Event::PolicySet(Box::new(self.policy.clone())));
        head.extend((self.wall_offset != Span::ZERO).then_some(Event::ClockStepped { offset: self.wall_offset }));
        head.extend(self.grow_only.clone().map(|cause| Event::GrowOnly { cause: Some(cause) }));
        head.extend(self.policy_refused.clone().map(|cause| Event::PolicyRefused { cause: Some(cause) }));
        head.extend((self.brake != Brake::default()).then(|| Event::Braked(Box::new(self.brake.clone()))));
        head.extend(self.advice.iter().map(|advice| Event::Advised(Box::new(advice.clone()))));
        // The stale come first, so that there is no moment at which all look synced.
        // Nor may those of a run that has stopped, which would end the time in which nobody watches.
        let has_stopped = self.watching() && self.blind_since.is_some();
        let mut sources: Vec<_> = self.sources.iter().filter(|_| !has_stopped).collect();
        sources.sort_by_key(|(_, cause)| cause.is_none());
        for (&source, cause) in sources {
            head.push(Event::SourceSynced { source });
            head.extend(cause.clone().map(|cause| Event::SourceStale { source, cause }));
        }
        let last_good = self.priorities.iter().map(|(id, table)| (id.clone(), Object::Priorities(table.clone())));
        let last_good = last_good.filter(|(id, table)| self.objects.get(id) != Some(table));
        let nodes = self.nodes.iter().map(|(name, node)| {
            (ObjectId::new(Source::Nodes, Str::default(), name.clone()), Object::Node(Box::new((**node).clone())))
        });
        let objects = last_good.chain(nodes).chain(self.objects.iter().map(|(id, it)| (id.clone(), it.clone())));
        let templates = self.templates.iter();
        head.into_iter()
            .chain(objects.map(|(id, object)| Event::ObjectSeen { id, object }))
            .chain(templates.map(|(&id, (it, _))| Event::TemplateSeen { id, template: Box::new((**it).clone()) }))
            .chain(self.pods_in_order().map(|pod| Event::PodSeen(Box::new((**pod).clone()))))
    }
}

/// Saves an allocation for every pod.
fn share_node_name(nodes: &BTreeMap<Str, Arc<Node>>, status: &mut PodStatus) {
    if let Some((name, _)) = status.node.as_ref().and_then(|name| nodes.get_key_value(name)) {
        status.node = Some(name.clone());
    }
}

fn restate_group((id, group): (&Str, &Group)) -> impl Iterator<Item = Event> {
    let details = group.details.clone().map(|it| Event::GroupDescribed { group: id.clone(), details: Box::new(it) });
    let size = group.size.clone().map(|GroupSize { target, instances, parked }| {
        let (changed, parked) = (instances.into_iter().collect(), parked.into_iter().collect());
        Event::GroupRead(Box::new(GroupRead { group: id.clone(), target, changed, parked, ..GroupRead::default() }))
    });
    let fault = group.last_read.clone().and_then(Result::err);
    let fault = fault.map(|fault| Event::GroupUnreadable { group: id.clone(), fault: Box::new(fault) });
    [details, size, fault].into_iter().flatten()
}
