//! kube-scheduler's filters.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{
    counters::{Members, Selects, Subject, is_per_pod, selects_pod, selects_template},
    hosts::{Filter, Host},
    index::{Index, NodeId, Slot, Tenant},
    volumes::{Storage, VolumeNeeds},
};
use crate::model::*;

/// What decides where a pod fits. Pods of one shape are interchangeable to the planner.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    profile: usize,
    pinned_to: Option<Str>,
    /// Empty unless the pod's own rules read them.
    own_labels: Labels,
    volumes: Result<VolumeNeeds, Str>,
    /// A `ReadWriteOncePod` claim of its that another pod holds, which sets it apart from its replicas.
    contended: Option<Str>,
}

/// A template's constraints, as ids of filters and counters.
pub(super) struct Rules {
    filter: usize,
    affinity: Vec<usize>,
    anti_affinity: Vec<usize>,
    spread: Vec<usize>,
    /// The anti-affinity terms of others that may select it, among the first `guards_seen`.
    repelled_by: Vec<(usize, Selects)>,
    guards_seen: usize,
}

impl Shape {
    /// A claim that keeps the pod off every node.
    pub fn unusable_claim(&self) -> Option<&Str> {
        self.volumes.as_ref().err()
    }
}

impl Index {
    /// Valid until `storage` changes.
    pub fn shape(&self, storage: &Storage, tenant: &Tenant) -> Shape {
        let template = self.template(tenant);
        let terms = template.affinity.iter().chain(&template.anti_affinity).map(|term| &term.selector);
        let mut selectors = terms.chain(template.spread.iter().map(|spread| &spread.selector)).flatten();
        let reads_own = selectors.any(|selector| selector.keys().any(is_per_pod));
        let volumes = storage.needs(&tenant.pod, template);
        Shape {
            contended: volumes.as_ref().ok().and_then(|needs| self.claim_in_use(needs, &tenant.pod, template)),
            profile: tenant.profile,
            pinned_to: tenant.pod.pinned_to.clone(),
            own_labels: if reads_own { tenant.pod.own_labels.clone() } else { Labels::default() },
            volumes,
        }
    }

    /// `check`, for callers that try many nodes and need no reason.
    #[inline]
    pub fn fits(&mut self, storage: &Storage, shape: &Shape, pod: &Pod, node: NodeId) -> bool {
        self.profiles[shape.profile].template.requests.first_lacking(self.free(node)).is_none()
            && self.check(storage, shape, pod, node).is_ok()
    }

    /// Whether a pod of this shape, which is not placed anywhere, passes every filter on the node.
    pub fn check(&mut self, storage: &Storage, shape: &Shape, pod: &Pod, node: NodeId) -> Result<(), Misfit> {
        self.check_alone(storage, shape, pod, node)?;
        let Some(host) = &self.slots[node.0].host else { return Err(Misfit::NodeSelector) };
        let profile = &self.profiles[shape.profile];
        let rules = profile.rules.as_ref().expect("check_alone compiled them");
        self.check_spread(rules, &profile.template, pod, node, host)?;
        self.check_affinity(rules, &profile.template, pod, host)
    }

    /// The filters that do not look beyond the node: all but pod affinity and spread.
    pub fn check_alone(&mut self, storage: &Storage, shape: &Shape, pod: &Pod, node: NodeId) -> Result<(), Misfit> {
        let volumes = shape.volumes.as_ref().map_err(|claim| Misfit::ClaimUnusable { claim: claim.clone() })?;
        let filter = self.compile(shape.profile);
        let (slot, template) = (&self.slots[node.0], &self.profiles[shape.profile].template);
        let host = slot.host.as_ref().ok_or(Misfit::NodeSelector)?;
        if shape.pinned_to.as_ref().is_some_and(|name| *name != host.name) {
            return Err(Misfit::NodeSelector);
        }
        self.hosts.passes(filter, host)?;
        if !storage.serves(volumes, |selector| self.hosts.selects(selector, host)) {
            return Err(Misfit::VolumeTopology);
        }
        if let Some(resource) = template.requests.first_lacking(&slot.free) {
            let (needed, free) = (template.requests.get(resource), slot.free.get(resource).max(0));
            return Err(Misfit::Insufficient { resource: resource.into(), needed, free });
        }
        let neighbours = || slot.tenants.iter().map(|tenant| self.template(tenant));
        let taken =
            |port: &&HostPort| neighbours().flat_map(|other| &other.host_ports).any(|held| held.conflicts(port));
        if let Some(port) = template.host_ports.iter().find(taken) {
            return Err(Misfit::HostPort { port: port.port });
        }
        let clashes = |a: &InlineDisk, b: &InlineDisk| a.id == b.id && !(a.shareable && b.shareable);
        if template.disks.iter().any(|disk| neighbours().flat_map(|other| &other.disks).any(|held| clashes(disk, held)))
        {
            return Err(Misfit::DiskConflict);
        }
        self.check_volumes(storage, volumes, pod, template, slot, host)
    }

    fn claim_in_use(&self, needs: &VolumeNeeds, pod: &Pod, template: &PodTemplate) -> Option<Str> {
        let mut exclusive = needs.exclusive.iter().filter_map(|at| pod.claims.get(*at)).cloned();
        exclusive.find(|claim| self.claim_users.contains_key(&Key::new(template.namespace.clone(), claim.clone())))
    }

    fn check_volumes(
        &self,
        storage: &Storage,
        needs: &VolumeNeeds,
        pod: &Pod,
        template: &PodTemplate,
        slot: &Slot,
        host: &Host,
    ) -> Result<(), Misfit> {
        if let Some(claim) = self.claim_in_use(needs, pod, template) {
            return Err(Misfit::ClaimInUse { claim });
        }
        if needs.drivers.is_empty() {
            return Ok(());
        }
        let Some(limits) = host.attach_limits.as_deref().or_else(|| storage.attach_limits(&host.name)) else {
            return Ok(());
        };
        // Telling the volumes apart is slow, and needless on a node that is far from its limit.
        let uses = slot.tenants.iter().map(|tenant| tenant.pod.claims.len() + self.template(tenant).disks.len());
        let at_most = uses.sum::<usize>() + needs.drivers.len();
        for (driver, &limit) in limits.iter().filter(|(driver, _)| needs.drivers.contains(driver)) {
            if at_most + storage.attached(&host.name, driver).count() <= limit as usize {
                continue;
            }
            let mut attached = FxHashSet::default();
            for tenant in &slot.tenants {
                attached.extend(storage.mounted(&tenant.pod, self.template(tenant), driver));
            }
            // The scheduler counts a disk that no pod here uses as new, even if it is still attached.
            let new: FxHashSet<_> =
                storage.mounted(pod, template, driver).filter(|it| !attached.contains(it)).collect();
            attached.extend(storage.attached(&host.name, driver));
            if !new.is_empty() && attached.len() + new.len() > limit as usize {
                return Err(Misfit::AttachLimit { driver: driver.clone(), limit });
            }
        }
        Ok(())
    }

    fn check_spread(
        &self,
        rules: &Rules,
        template: &PodTemplate,
        pod: &Pod,
        node: NodeId,
        host: &Host,
    ) -> Result<(), Misfit> {
        for (spread, &counter) in template.spread.iter().zip(&rules.spread) {
            let topology_key = || spread.topology_key.clone();
            let around = self.counters.around(&self.hosts, counter, host);
            let around = around.ok_or_else(|| Misfit::MissingTopology { topology_key: topology_key() })?;
            let label = |key: &str| template.labels.get(key).or_else(|| pod.own_labels.get(key));
            let itself = u32::from(spread.selector.as_ref().is_some_and(|selector| selector.matches_with(label)));
            let (around, least) = if pod.pinned_to.is_some() && spread.honours_node_affinity {
                // A pin is node affinity, and leaves one node to count.
                let here = self.counted_on(counter, node);
                (here, if spread.min_domains > 1 { 0 } else { here })
            } else {
                (around, self.counters.least(counter, spread.min_domains))
            };
            if (around + itself).saturating_sub(least) > spread.max_skew {
                return Err(Misfit::Spread { topology_key: topology_key() });
            }
        }
        Ok(())
    }

    fn check_affinity(&self, rules: &Rules, template: &PodTemplate, pod: &Pod, host: &Host) -> Result<(), Misfit> {
        let around = |counter: usize| self.counters.around(&self.hosts, counter, host);
        let selects_it = |term: &PodTerm| selects_pod(term, template, &pod.own_labels, &self.namespaces);
        // The first of a set of pods that want each other's company may go anywhere.
        let is_first = || {
            rules.affinity.iter().all(|counter| self.counters.is_empty(*counter))
                && template.affinity.iter().all(|term| selects_it(&as_own_term(term)))
        };
        for (term, &counter) in template.affinity.iter().zip(&rules.affinity) {
            if !around(counter).is_some_and(|pods| pods > 0 || is_first()) {
                return Err(Misfit::PodAffinity { topology_key: term.topology_key.clone() });
            }
        }
        for (term, &counter) in template.anti_affinity.iter().zip(&rules.anti_affinity) {
            if around(counter) > Some(0) {
                return Err(Misfit::PodAntiAffinity { topology_key: term.topology_key.clone() });
            }
        }
        // The least key, since the order of guards follows arrival.
        let repelling = rules.repelled_by.iter().filter(|(guard, _)| around(*guard) > Some(0));
        let keys = repelling.filter_map(|&(guard, selects)| match &self.counters.subject(guard).members {
            Members::Holding(term) if selects == Selects::All || selects_it(term) => Some(&term.topology_key),
            _ => None,
        });
        keys.min().map_or(Ok(()), |key| Err(Misfit::Repelled { topology_key: key.clone() }))
    }

    /// Brings a profile's rules up to date, and returns its filter.
    fn compile(&mut self, profile: usize) -> usize {
        let mut rules = match self.profiles[profile].rules.take() {
            Some(rules) => rules,
            None => Box::new(self.rules_for(&Arc::clone(&self.profiles[profile].template))),
        };
        for &guard in &self.guards[rules.guards_seen..] {
            let Members::Holding(term) = &self.counters.subject(guard).members else { continue };
            match selects_template(term, &self.profiles[profile].template, &self.namespaces) {
                Selects::None => {}
                selects => rules.repelled_by.push((guard, selects)),
            }
        }
        rules.guards_seen = self.guards.len();
        self.profiles[profile].rules.insert(rules).filter
    }

    fn rules_for(&mut self, template: &PodTemplate) -> Rules {
        let filter = |selection: bool, taints: bool, required_labels: Vec<Str>| Filter {
            selector: if selection { template.node_selector.clone() } else { Selector::default() },
            affinity: template.node_affinity.clone().filter(|_| selection),
            tolerations: taints.then(|| template.tolerations.clone()),
            required_labels,
        };
        let mut matching = |terms: &[PodTerm], key: &Str| {
            let key = self.hosts.key(key);
            self.counter(Subject {
                members: Members::Matching(terms.iter().map(as_own_term).collect()),
                key,
                area: None,
            })
        };
        let affinity = template.affinity.iter().map(|term| matching(&template.affinity, &term.topology_key)).collect();
        let anti_affinity = template.anti_affinity.iter();
        let anti_affinity =
            anti_affinity.map(|term| matching(std::slice::from_ref(term), &term.topology_key)).collect();
        let spread = template.spread.iter().map(|spread| {
            let keys = template.spread.iter().map(|spread| spread.topology_key.clone()).collect();
            let nodes = self.hosts.filter(filter(spread.honours_node_affinity, spread.honours_taints, keys));
            let key = self.hosts.key(&spread.topology_key);
            let all = self.slots.iter().filter_map(|slot| slot.host.as_ref());
            let area = Some(self.counters.area(&mut self.hosts, nodes, key, all));
            let term = PodTerm {
                // The scheduler counts no pod for an empty selector.
                selector: spread.selector.clone().filter(|selector| !selector.0.is_empty()),
                namespaces: vec![template.namespace.clone()],
                ..PodTerm::default()
            };
            self.counter(Subject { members: Members::Matching(vec![term]), key, area })
        });
        Rules {
            spread: spread.collect(),
            filter: self.hosts.filter(filter(true, true, Vec::new())),
            affinity,
            anti_affinity,
            repelled_by: Vec::new(),
            guards_seen: 0,
        }
    }
}

/// How kube-scheduler 1.34 and 1.35 read a term of the pod that they are placing. They also try its namespace selector
/// on no labels at all, so one that only excludes selects every namespace.
fn as_own_term(term: &PodTerm) -> PodTerm {
    let mut term = term.clone();
    if let Some(selector) = term.namespace_selector.as_mut().filter(|it| it.matches(&Labels::default())) {
        *selector = Selector::default();
    }
    term
}
