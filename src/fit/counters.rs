//! How many pods of some kind each topology domain holds.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::hosts::{Domain, Host, Hosts, TopologyKey};
use crate::model::*;

pub(super) type Namespaces = BTreeMap<Str, Labels>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Members {
    /// Pods that match every one of these terms.
    Matching(Vec<PodTerm>),
    /// Pods that have this anti-affinity term.
    Holding(PodTerm),
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Subject {
    pub members: Members,
    pub key: TopologyKey,
    /// A spread counts only on the nodes of its area, and leaves out terminating pods.
    pub area: Option<usize>,
}

#[derive(Default)]
pub(super) struct Tally {
    pods: FxHashMap<Domain, u32>,
    /// How many domains hold each count above zero. Kept only for a spread, which needs the least.
    domains_with: BTreeMap<u32, u32>,
}

#[derive(Default)]
pub(super) struct Counters {
    pub tallies: IndexMap<Subject, Tally, FxBuildHasher>,
    /// For a filter and a key, the number of nodes in each domain.
    areas: IndexMap<(usize, TopologyKey), FxHashMap<Domain, u32>, FxBuildHasher>,
}

impl Counters {
    pub fn area<'a>(
        &mut self,
        hosts: &mut Hosts,
        filter: usize,
        key: TopologyKey,
        all: impl Iterator<Item = &'a Host>,
    ) -> usize {
        let entry = self.areas.entry((filter, key));
        let id = entry.index();
        entry.or_insert_with(|| {
            let mut nodes = FxHashMap::default();
            for domain in all.filter_map(|host| domain_within(hosts, filter, key, host)) {
                bump(&mut nodes, domain, 1);
            }
            nodes
        });
        id
    }

    pub fn count_host(&mut self, hosts: &mut Hosts, host: &Host, change: i32) {
        for (&(filter, key), nodes) in &mut self.areas {
            if let Some(domain) = domain_within(hosts, filter, key, host) {
                bump(nodes, domain, change);
            }
        }
    }

    pub fn count_pod(&mut self, hosts: &mut Hosts, counter: usize, host: &Host, change: i32) {
        let (subject, tally) = self.tallies.get_index_mut(counter).expect("counters are never removed");
        let Some(area) = subject.area else {
            if let Some(domain) = hosts.domain(host, subject.key) {
                bump(&mut tally.pods, domain, change);
            }
            return;
        };
        let (&(filter, key), _) = self.areas.get_index(area).expect("areas are never removed");
        let Some(domain) = domain_within(hosts, filter, key, host) else { return };
        let after = bump(&mut tally.pods, domain, change);
        for (count, change) in [(after.wrapping_add_signed(-change), -1), (after, 1)] {
            if count > 0 {
                let domains = tally.domains_with.entry(count).or_default();
                *domains = domains.wrapping_add_signed(change);
                if *domains == 0 {
                    tally.domains_with.remove(&count);
                }
            }
        }
    }

    pub fn subject(&self, counter: usize) -> &Subject {
        self.tallies.get_index(counter).expect("counters are never removed").0
    }

    /// The pods in the host's domain; `None` if it lacks the key.
    pub fn around(&self, hosts: &Hosts, counter: usize, host: &Host) -> Option<u32> {
        let domain = hosts.domain(host, self.subject(counter).key)?;
        Some(self.tallies[counter].pods.get(&domain).copied().unwrap_or(0))
    }

    pub fn is_empty(&self, counter: usize) -> bool {
        self.tallies[counter].pods.is_empty()
    }

    /// The count of a spread's emptiest domain, or 0 while it has fewer than `min_domains`.
    pub fn least(&self, counter: usize, min_domains: u32) -> u32 {
        let tally = &self.tallies[counter];
        let domains = self.subject(counter).area.map_or(0, |area| self.areas[area].len());
        if domains < min_domains as usize || tally.pods.len() < domains {
            return 0;
        }
        tally.domains_with.keys().next().copied().unwrap_or(0)
    }
}

fn domain_within(hosts: &mut Hosts, filter: usize, key: TopologyKey, host: &Host) -> Option<Domain> {
    hosts.passes(filter, host).ok().and_then(|()| hosts.domain(host, key))
}

/// Changes a count, and forgets it at zero. Returns the new count.
pub(super) fn bump<K: Eq + std::hash::Hash>(counts: &mut FxHashMap<K, u32>, key: K, change: i32) -> u32 {
    use std::collections::hash_map::Entry;
    match counts.entry(key) {
        Entry::Vacant(entry) => *entry.insert(change.unsigned_abs()),
        Entry::Occupied(mut entry) => {
            let count = entry.get().wrapping_add_signed(change);
            entry.insert(count);
            if count == 0 {
                entry.remove();
            }
            count
        }
    }
}

/// Whether a term selects the pods of a template.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Selects {
    None,
    /// It reads a label that differs between replicas, so each pod must be asked.
    Some,
    All,
}

pub(super) fn selects_template(term: &PodTerm, template: &PodTemplate, namespaces: &Namespaces) -> Selects {
    match &term.selector {
        Some(selector) if selector.keys().any(is_per_pod) => Selects::Some,
        _ if selects_pod(term, template, &Labels::default(), namespaces) => Selects::All,
        _ => Selects::None,
    }
}

pub(super) fn selects_pod(term: &PodTerm, template: &PodTemplate, own: &Labels, namespaces: &Namespaces) -> bool {
    let Some(selector) = &term.selector else { return false };
    let by_labels = |wanted: &Selector| wanted.matches_with(|key| namespaces.get(&template.namespace)?.get(key));
    (term.namespaces.contains(&template.namespace) || term.namespace_selector.as_ref().is_some_and(by_labels))
        && selector.matches_with(|key| template.labels.get(key).or_else(|| own.get(key)))
}

pub(super) fn is_per_pod(key: &Str) -> bool {
    PER_POD_LABELS.contains(&&**key)
}
