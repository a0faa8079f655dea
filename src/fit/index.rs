//! Nodes and the pods on them, with changes that can be undone.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    check::Rules,
    counters::{Counters, Members, Namespaces, Selects, Subject, Tally, bump, selects_pod, selects_template},
    hosts::{Blueprint, Host, Hosts},
    usage::Usage,
};
use crate::model::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub(super) usize);

/// A pod as an index holds it. It is valid only with the index that made it.
#[derive(Clone, Debug)]
pub struct Tenant {
    pub pod: Arc<Pod>,
    pub(super) profile: usize,
    /// It is bound and not terminating. These three repeat what `pod` says, which spares a scan a cache miss for each.
    pub is_resident: bool,
    is_bound: bool,
    tag: u32,
}

/// A point to revert to. Forks nest.
#[must_use]
pub struct Fork(usize);

#[derive(Default)]
pub struct Index {
    pub(super) slots: Vec<Slot>,
    by_name: FxHashMap<Str, NodeId>,
    pub(super) hosts: Hosts,
    pub(super) profiles: Vec<Profile>,
    by_template: FxHashMap<(Digest, bool), usize>,
    pub(super) counters: Counters,
    /// The counters of anti-affinity terms that pods hold.
    pub(super) guards: Vec<usize>,
    pub(super) namespaces: Namespaces,
    pub(super) claim_users: FxHashMap<Key, u32>,
    journal: Vec<Undo>,
    forks: usize,
}

#[derive(Default)]
pub(super) struct Slot {
    pub free: Resources,
    allocatable: Resources,
    /// `None` while the node is unknown or hidden. Its pods then count for nothing.
    pub host: Option<Host>,
    pub tenants: Vec<Tenant>,
    /// Of the tenants that are bound, by role; and how many of those are terminating.
    usage: [Usage; 3],
    terminating: u32,
}

/// What the pods of one template share.
pub(super) struct Profile {
    pub template: Arc<PodTemplate>,
    usage: Usage,
    terminating: bool,
    counted_in: Vec<(usize, Selects)>,
    nodes: FxHashMap<NodeId, u32>,
    /// Compiled when such a pod is first checked.
    pub rules: Option<Box<Rules>>,
}

enum Undo {
    Placed(NodeId),
    Unplaced(NodeId, usize, Tenant),
    Rehosted(NodeId, Option<Host>, Resources),
    Imagined,
}

impl Index {
    /// The id for a name. Pods may be placed on a node before it is described.
    pub fn node_id(&mut self, name: &Str) -> NodeId {
        if let Some(id) = self.by_name.get(name) {
            return *id;
        }
        assert!(self.forks == 0, "real nodes are added outside forks");
        self.slots.push(Slot::default());
        let id = NodeId(self.slots.len() - 1);
        self.by_name.insert(name.clone(), id);
        id
    }

    pub fn find_node(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    pub fn set_node(&mut self, node: &Node) -> NodeId {
        let (id, host) = (self.node_id(&node.name), self.hosts.real(node));
        self.rehost(id, Some(host), node.machine.allocatable.clone());
        id
    }

    /// Takes a node out of the cluster. Its pods stay on record, and count again if it returns.
    pub fn remove_node(&mut self, id: NodeId) {
        self.rehost(id, None, Resources::default());
    }

    /// Returns false if counts were made from the old labels. The index must then be built anew.
    #[must_use]
    pub fn set_namespace(&mut self, name: &Str, labels: Labels) -> bool {
        let changed = self.namespaces.insert(name.clone(), labels.clone()).unwrap_or_default() != labels;
        let reads_labels = |term: &PodTerm| term.namespace_selector.as_ref().is_some_and(|wanted| !wanted.0.is_empty());
        let in_use = || self.profiles.iter().any(|profile| profile.template.namespace == *name);
        let read = || {
            self.counters.tallies.keys().any(|subject| match &subject.members {
                Members::Matching(terms) => terms.iter().any(reads_labels),
                Members::Holding(term) => reads_labels(term),
            })
        };
        !(changed && read() && in_use())
    }

    /// `pod.template` must be the digest of `template`.
    pub fn tenant(&mut self, pod: Arc<Pod>, template: &Arc<PodTemplate>) -> Tenant {
        let key = (pod.template, pod.status.deleted.is_some());
        let profile = self.by_template.get(&key).copied().unwrap_or_else(|| {
            self.by_template.insert(key, self.profiles.len());
            self.add_profile(template, key.1)
        });
        let is_bound = pod.status.node.is_some();
        Tenant { is_resident: is_bound && !key.1, is_bound, tag: tag(pod.uid), pod, profile }
    }

    /// Puts a pod on a node, whether or not it fits.
    pub fn place(&mut self, node: NodeId, tenant: Tenant) {
        self.count(node, &tenant, 1);
        self.slots[node.0].tenants.push(tenant);
        self.note(Undo::Placed(node));
    }

    pub fn unplace(&mut self, node: NodeId, pod: Uid) -> Option<Tenant> {
        let at = self.slots[node.0].tenants.iter().position(|it| it.tag == tag(pod) && it.pod.uid == pod)?;
        let tenant = self.slots[node.0].tenants.swap_remove(at);
        self.count(node, &tenant, -1);
        self.note(Undo::Unplaced(node, at, tenant.clone()));
        Some(tenant)
    }

    pub fn blueprint(
        &mut self,
        machine: &Machine,
        residents: &[PodTemplate],
        attach_limits: AttachLimits,
    ) -> Blueprint {
        let residents = residents.iter().map(|template| {
            let pod = Pod { template: Digest::of(template), ..Pod::default() };
            self.tenant(Arc::new(pod), &Arc::new(template.clone()))
        });
        Blueprint {
            residents: residents.collect(),
            host: self.hosts.imagined(machine, attach_limits),
            allocatable: machine.allocatable.clone(),
        }
    }

    /// Adds a node that does not exist, until the enclosing fork is reverted.
    pub fn imagine(&mut self, blueprint: &Blueprint) -> NodeId {
        assert!(self.forks > 0, "nodes are imagined inside forks");
        let id = NodeId(self.slots.len());
        self.slots.push(Slot::default());
        self.note(Undo::Imagined);
        self.rehost(id, Some(blueprint.host.numbered(id.0)), blueprint.allocatable.clone());
        blueprint.residents.iter().for_each(|tenant| self.place(id, tenant.clone()));
        id
    }

    pub fn fork(&mut self) -> Fork {
        self.forks += 1;
        Fork(self.journal.len())
    }

    /// Keeps a fork's changes, until an enclosing fork is reverted.
    pub fn commit(&mut self, _: Fork) {
        self.forks -= 1;
        if self.forks == 0 {
            self.journal.clear();
        }
    }

    pub fn revert(&mut self, fork: Fork) {
        self.forks -= 1;
        while self.journal.len() > fork.0 {
            match self.journal.pop().expect("the journal is longer than the fork") {
                Undo::Placed(node) => {
                    let tenant = self.slots[node.0].tenants.pop().expect("it was placed last");
                    self.count(node, &tenant, -1);
                }
                Undo::Unplaced(node, at, tenant) => {
                    self.count(node, &tenant, 1);
                    let tenants = &mut self.slots[node.0].tenants;
                    tenants.push(tenant);
                    let last = tenants.len() - 1;
                    tenants.swap(at, last);
                }
                Undo::Rehosted(node, host, allocatable) => drop(self.swap_host(node, host, allocatable)),
                Undo::Imagined => drop(self.slots.pop()),
            }
        }
    }

    /// In no particular order.
    pub fn tenants(&self, node: NodeId) -> &[Tenant] {
        &self.slots[node.0].tenants
    }

    /// What the node's bound pods request. Those that a pass has only booked on it do not count.
    pub fn usage(&self, node: NodeId) -> [(Role, Usage); 3] {
        [Role::Ordinary, Role::Daemon, Role::Mirror].map(|role| (role, self.slots[node.0].usage[role as usize]))
    }

    /// Those of the node's bound pods that have been deleted.
    pub fn terminating(&self, node: NodeId) -> impl Iterator<Item = &Tenant> {
        let Slot { tenants, terminating, .. } = &self.slots[node.0];
        tenants.iter().filter(|it| it.is_bound && !it.is_resident).take(*terminating as usize)
    }

    /// The same for nodes that have the same labels and taints, their hostnames aside.
    pub fn class(&self, node: NodeId) -> Option<usize> {
        self.slots[node.0].host.as_ref().map(|host| host.class)
    }

    pub fn template(&self, tenant: &Tenant) -> &Arc<PodTemplate> {
        &self.profiles[tenant.profile].template
    }

    /// Allocatable, less what its pods request.
    pub fn free(&self, node: NodeId) -> &Resources {
        &self.slots[node.0].free
    }

    pub fn allocatable(&self, node: NodeId) -> &Resources {
        &self.slots[node.0].allocatable
    }

    /// Finds or makes a counter. A new one starts from the pods that are placed now.
    pub(super) fn counter(&mut self, subject: Subject) -> usize {
        if let Some(id) = self.counters.tallies.get_index_of(&subject) {
            return id;
        }
        let (id, _) = self.counters.tallies.insert_full(subject, Tally::default());
        for (number, profile) in self.profiles.iter_mut().enumerate() {
            let selects = profile.membership(self.counters.subject(id), &self.namespaces);
            if selects == Selects::None {
                continue;
            }
            profile.counted_in.push((id, selects));
            #[expect(clippy::disallowed_methods, reason = "a count does not depend on the order")]
            for slot in profile.nodes.keys().map(|node| &self.slots[node.0]) {
                let Some(host) = &slot.host else { continue };
                for tenant in slot.tenants.iter().filter(|tenant| tenant.profile == number) {
                    if profile.is_member(self.counters.subject(id), selects, &tenant.pod, &self.namespaces) {
                        self.counters.count_pod(&mut self.hosts, id, host, 1);
                    }
                }
            }
        }
        id
    }

    /// How many of a node's pods a counter holds.
    pub(super) fn counted_on(&self, counter: usize, node: NodeId) -> u32 {
        let is_counted = |tenant: &&Tenant| {
            let (profile, subject) = (&self.profiles[tenant.profile], self.counters.subject(counter));
            let membership = profile.counted_in.iter().find(|(id, _)| *id == counter);
            membership.is_some_and(|(_, selects)| profile.is_member(subject, *selects, &tenant.pod, &self.namespaces))
        };
        self.tenants(node).iter().filter(is_counted).count() as u32
    }

    fn add_profile(&mut self, template: &Arc<PodTemplate>, terminating: bool) -> usize {
        let mut profile = Profile {
            template: template.clone(),
            usage: Usage::of(&template.requests),
            terminating,
            counted_in: Vec::new(),
            nodes: FxHashMap::default(),
            rules: None,
        };
        let subjects = self.counters.tallies.keys().enumerate();
        let memberships = subjects.map(|(id, subject)| (id, profile.membership(subject, &self.namespaces)));
        profile.counted_in = memberships.filter(|(_, selects)| *selects != Selects::None).collect();
        // Any other holder of a term would have made its counter, so a new one starts empty.
        for term in &template.anti_affinity {
            let key = self.hosts.key(&term.topology_key);
            let subject = Subject { members: Members::Holding(term.clone()), key, area: None };
            let id = self.counters.tallies.get_index_of(&subject).unwrap_or_else(|| {
                self.guards.push(self.counters.tallies.len());
                self.counters.tallies.insert_full(subject, Tally::default()).0
            });
            profile.counted_in.push((id, Selects::All));
        }
        self.profiles.push(profile);
        self.profiles.len() - 1
    }

    fn rehost(&mut self, node: NodeId, host: Option<Host>, allocatable: Resources) {
        let slot = &self.slots[node.0];
        if slot.host != host || slot.allocatable != allocatable {
            let (host, allocatable) = self.swap_host(node, host, allocatable);
            self.note(Undo::Rehosted(node, host, allocatable));
        }
    }

    fn swap_host(&mut self, node: NodeId, host: Option<Host>, allocatable: Resources) -> (Option<Host>, Resources) {
        let tenants = std::mem::take(&mut self.slots[node.0].tenants);
        self.count_node(node, &tenants, -1);
        let slot = &mut self.slots[node.0];
        slot.free = allocatable.clone();
        let old = (std::mem::replace(&mut slot.host, host), std::mem::replace(&mut slot.allocatable, allocatable));
        self.count_node(node, &tenants, 1);
        self.slots[node.0].tenants = tenants;
        old
    }

    fn count_node(&mut self, node: NodeId, tenants: &[Tenant], change: i32) {
        tenants.iter().for_each(|tenant| self.count(node, tenant, change));
        if let Some(host) = &self.slots[node.0].host {
            self.counters.count_host(&mut self.hosts, host, change);
        }
    }

    fn count(&mut self, node: NodeId, tenant: &Tenant, change: i32) {
        let (slot, profile) = (&mut self.slots[node.0], &mut self.profiles[tenant.profile]);
        slot.free.add(&profile.template.requests, i64::from(-change));
        if tenant.is_bound {
            slot.usage[profile.template.role as usize].add(profile.usage, change.into());
            slot.terminating = slot.terminating.strict_add_signed(if tenant.is_resident { 0 } else { change });
        }
        bump(&mut profile.nodes, node, change);
        let Some(host) = &slot.host else { return };
        for claim in &tenant.pod.claims {
            bump(&mut self.claim_users, Key::new(profile.template.namespace.clone(), claim.clone()), change);
        }
        for &(counter, selects) in &profile.counted_in {
            if profile.is_member(self.counters.subject(counter), selects, &tenant.pod, &self.namespaces) {
                self.counters.count_pod(&mut self.hosts, counter, host, change);
            }
        }
    }

    fn note(&mut self, undo: Undo) {
        if self.forks > 0 {
            self.journal.push(undo);
        }
    }
}

fn tag(pod: Uid) -> u32 {
    pod.0.as_u128() as u32
}

impl Profile {
    fn membership(&self, subject: &Subject, namespaces: &Namespaces) -> Selects {
        match &subject.members {
            Members::Matching(terms) if !(self.terminating && subject.area.is_some()) => terms
                .iter()
                .map(|term| selects_template(term, &self.template, namespaces))
                .min()
                .unwrap_or(Selects::None),
            _ => Selects::None,
        }
    }

    fn is_member(&self, subject: &Subject, selects: Selects, pod: &Pod, namespaces: &Namespaces) -> bool {
        match &subject.members {
            Members::Matching(terms) if selects == Selects::Some => {
                terms.iter().all(|term| selects_pod(term, &self.template, &pod.own_labels, namespaces))
            }
            _ => true,
        }
    }
}
