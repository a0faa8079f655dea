//! The true cluster. Every write goes through here, so that each part hears of it, and so do the watches.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{
    ChangeError, Fact, PodSpec, Random, Tally, agenda::Agenda, budgets::Budgets, controllers::Controllers,
    placement::Placement, pools::Pools, scheduler::Scheduler, scoring::Replicas, watches::Watches,
};
use crate::{
    engine::{Input, SeenPod},
    fit::NodeId,
    model::*,
};

pub(super) struct Cluster {
    pub agenda: Agenda,
    pub random: Random,
    pub tally: Tally,
    pub pods: IndexMap<Uid, Arc<LivePod>, FxBuildHasher>,
    pub hosts: IndexMap<Str, Host, FxBuildHasher>,
    /// Everything but pods, as the watches last told it.
    pub objects: BTreeMap<ObjectId, Object>,
    /// Volumes that a claim may still bind to.
    pub offers: BTreeSet<Str>,
    pub placement: Placement,
    pub replicas: Replicas,
    pub scheduler: Scheduler,
    pub controllers: Controllers,
    pub pools: Pools,
    pub budgets: Budgets,
    /// What the autoscaler has yet to hear, in order.
    pub news: Vec<Input>,
    pub watches: Watches,
    pub trace: Option<Vec<(Time, Fact)>>,
    bare_pods: BTreeMap<Key, Uid>,
    serials: u64,
}

/// One version of a pod.
#[derive(Clone)]
pub(super) struct LivePod {
    pub pod: Pod,
    pub spec: Arc<PodSpec>,
    /// Rises with each pod and node created.
    pub serial: u64,
    /// When it last became ready, or else was created.
    pub since: Time,
    /// Its controller, and the slot that it fills there.
    pub owner: Option<(ObjectId, u64)>,
}

pub(super) struct Host {
    pub node: Node,
    pub id: NodeId,
    pub serial: u64,
    /// By serial.
    pub pods: BTreeMap<u64, Uid>,
    pub load: super::scoring::Load,
    pub zone: Option<Str>,
    /// Whether its kubelet is at work.
    pub reachable: bool,
    /// Rises with each change of the Node.
    pub version: u64,
}

impl LivePod {
    pub fn seen(&self) -> SeenPod {
        SeenPod { pod: self.pod.clone(), template: self.spec.template.clone() }
    }

    pub fn key(&self) -> Key {
        Key { namespace: self.spec.template.namespace.clone(), name: self.pod.name.clone() }
    }

    pub fn priority(&self) -> i32 {
        self.spec.template.priority.unwrap_or(0)
    }

    pub fn is_ordinary(&self) -> bool {
        self.spec.template.role == Role::Ordinary
    }

    /// Ready, and not on its way out.
    pub fn is_serving(&self) -> bool {
        self.pod.status.ready && self.pod.status.deleted.is_none()
    }
}

impl Cluster {
    pub fn new(now: Time, seed: u64) -> Self {
        Self {
            agenda: Agenda::new(now),
            random: Random::new(seed),
            tally: Tally { since: now, ..Tally::default() },
            pods: IndexMap::default(),
            hosts: IndexMap::default(),
            objects: BTreeMap::new(),
            offers: BTreeSet::new(),
            placement: Placement::default(),
            replicas: Replicas::default(),
            scheduler: Scheduler::default(),
            controllers: Controllers::default(),
            pools: Pools::default(),
            budgets: Budgets::default(),
            news: Vec::new(),
            watches: Watches::default(),
            trace: None,
            bare_pods: BTreeMap::new(),
            serials: 0,
        }
    }

    /// Lets the controllers answer what has just changed.
    pub fn settle(&mut self) {
        self.reconcile();
        self.reconcile_pools();
        self.publish_budgets();
        self.scheduler.plan_cycle(&mut self.agenda);
    }

    /// `pod` has its name, template and whatever is its own; the rest is filled in here.
    pub fn create_pod(&mut self, mut pod: Pod, spec: Arc<PodSpec>, owner: Option<(ObjectId, u64)>) -> Uid {
        let uid = self.random.uid();
        (pod.uid, pod.created) = (uid, self.agenda.now);
        pod.claims.extend(spec.claims.iter().cloned());
        pod.pinned_to = pod.pinned_to.or_else(|| spec.pinned_to.clone());
        pod.status.node = spec.node.clone();
        pod.status.unscheduled = spec.gated.then_some(Unscheduled::Gated);
        self.serials += 1;
        self.store_pod(None, LivePod { pod, spec, serial: self.serials, since: self.agenda.now, owner });
        uid
    }

    pub fn create_bare_pod(&mut self, name: Str, spec: PodSpec) -> Result<(), ChangeError> {
        let key = Key { namespace: spec.template.namespace.clone(), name: name.clone() };
        if self.bare_pods.contains_key(&key) {
            return Err(ChangeError::PodExists(key));
        }
        if let Some(node) = spec.node.as_ref().filter(|node| !self.hosts.contains_key(*node)) {
            return Err(ChangeError::missing("node", node));
        }
        let pod = Pod { name, template: Digest::of(&*spec.template), ..Pod::default() };
        let uid = self.create_pod(pod, Arc::new(spec), None);
        self.bare_pods.insert(key, uid);
        Ok(())
    }

    pub fn pod_named(&self, key: &Key) -> Result<Uid, ChangeError> {
        let controlled = || self.pods.values().find(|live| live.key() == *key).map(|live| live.pod.uid);
        self.bare_pods.get(key).copied().or_else(controlled).ok_or_else(|| ChangeError::missing("pod", key))
    }

    pub fn pods_on(&self, node: &str) -> Vec<Arc<LivePod>> {
        let uids = self.hosts.get(node).into_iter().flat_map(|host| host.pods.values());
        uids.map(|uid| self.pods[uid].clone()).collect()
    }

    pub fn update_pod(&mut self, uid: Uid, edit: impl FnOnce(&mut PodStatus)) {
        let Some(before) = self.pods.get(&uid).cloned() else { return };
        let mut after = LivePod::clone(&before);
        edit(&mut after.pod.status);
        if after.pod.status.ready && !before.pod.status.ready {
            after.since = self.agenda.now;
        }
        if after.pod.status != before.pod.status {
            self.store_pod(Some(&before), after);
        }
    }

    pub fn remove_pod(&mut self, uid: Uid) {
        let Some(before) = self.pods.swap_remove(&uid) else { return };
        if before.owner.is_none() {
            self.bare_pods.remove(&before.key());
        }
        self.announce(Input::PodGone(before.seen()));
        self.track_pod(Some(&before), None);
    }

    fn store_pod(&mut self, before: Option<&LivePod>, after: LivePod) {
        let after = Arc::new(after);
        self.pods.insert(after.pod.uid, after.clone());
        self.announce(Input::Pod(after.seen()));
        self.track_pod(before, Some(&after));
    }

    fn track_pod(&mut self, before: Option<&LivePod>, after: Option<&LivePod>) {
        // Spread constraints do not count terminating pods, so a deletion seats the pod afresh.
        let seat = |live: &LivePod| Some((live.pod.status.occupies()?.clone(), live.pod.status.deleted.is_some()));
        if before.and_then(seat) != after.and_then(seat) {
            before.into_iter().for_each(|live| self.seat(live, -1));
            after.into_iter().for_each(|live| self.seat(live, 1));
        }
        self.scheduler.track(before, after);
        self.controllers.track(before, after);
        self.pools.track(&mut self.agenda, before, after);
        self.budgets.track(before, after);
        self.tally.track(self.agenda.now, before, after);
        if let Some(live) = after.filter(|live| live.pod.status.node.is_some())
            && before.is_none_or(|live| live.pod.status.node.is_none())
        {
            self.admit(live);
        }
    }

    fn seat(&mut self, live: &LivePod, times: i64) {
        let Some(host) = live.pod.status.occupies().and_then(|node| self.hosts.get_mut(node)) else { return };
        if times > 0 {
            host.pods.insert(live.serial, live.pod.uid);
            self.placement.place(live, host.id);
        } else {
            host.pods.remove(&live.serial);
            self.placement.lift(live, host.id);
        }
        host.load.add(&live.spec.template, times);
        self.replicas.count(live, host, times);
        self.scheduler.seated(live, times);
    }

    pub fn add_node(&mut self, node: Node) {
        self.serials += 1;
        let (name, serial) = (node.name.clone(), self.serials);
        let zone = node.machine.labels.get(ZONE_LABEL).cloned();
        let id = self.placement.index.node_id(&name);
        let host = Host {
            node,
            id,
            serial,
            pods: BTreeMap::new(),
            load: Default::default(),
            zone,
            reachable: true,
            version: 0,
        };
        self.hosts.insert(name.clone(), host);
        self.publish_node(&name);
    }

    pub fn put_node(&mut self, node: Node) {
        match self.hosts.contains_key(&node.name) {
            true => self.update_node(&node.name.clone(), |old| *old = node),
            false => self.add_node(node),
        }
    }

    pub fn update_node(&mut self, name: &str, edit: impl FnOnce(&mut Node)) {
        if let Some(host) = self.hosts.get_mut(name) {
            let before = host.node.clone();
            edit(&mut host.node);
            host.version += u64::from(host.node != before);
            self.publish_node(name);
        }
    }

    fn publish_node(&mut self, name: &str) {
        let node = Box::new(self.hosts[name].node.clone());
        self.scheduler.retry_all();
        self.controllers.node_changed(&node.name);
        self.put_object(ObjectId::new(Source::Nodes, "", node.name.clone()), Object::Node(node));
    }

    pub fn remove_node(&mut self, name: &Str) {
        for live in self.pods_on(name) {
            self.seat(&live, -1);
            self.orphan(&live);
        }
        if let Some(host) = self.hosts.swap_remove(name) {
            self.drop_daemons_of(host.serial);
            self.scheduler.retry_all();
            self.remove_object(&ObjectId::new(Source::Nodes, "", name.clone()));
            self.remove_object(&ObjectId::new(Source::CsiNodes, "", name.clone()));
        }
    }

    pub fn put_object(&mut self, id: ObjectId, object: Object) {
        if self.objects.get(&id) != Some(&object) {
            self.objects.insert(id.clone(), object.clone());
            if !self.placement.insert(&id, &object) {
                self.rebuild_placement();
            }
            self.announce(Input::Object(id, object));
        }
    }

    fn rebuild_placement(&mut self) {
        self.placement = Placement::default();
        for (id, object) in &self.objects {
            assert!(self.placement.insert(id, object), "an index without pods has counted nothing");
        }
        for host in self.hosts.values_mut() {
            host.id = self.placement.index.node_id(&host.node.name);
            host.pods.values().for_each(|uid| self.placement.place(&self.pods[uid], host.id));
        }
    }

    pub fn remove_object(&mut self, id: &ObjectId) {
        if let Some(object) = self.objects.remove(id) {
            self.placement.remove(id, &object);
            self.announce(Input::ObjectGone(id.clone()));
        }
    }
}
