//! Nodes by class, and the checks that depend on labels and taints alone.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::model::*;

pub(super) type Interner<T> = IndexSet<T, FxBuildHasher>;

/// An interned label value. Each imagined node's hostname gets a number of its own from `FIRST_IMAGINED` on.
pub(super) type Domain = usize;
const FIRST_IMAGINED: Domain = usize::MAX / 2;

/// No real node has this name, so a selector that names nodes never picks an imagined one.
const IMAGINED_NAME: &str = "(new node)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum TopologyKey {
    Hostname,
    Label(usize),
}

/// What nodes share, their hostname aside.
#[derive(PartialEq, Eq, Hash)]
struct Class {
    labels: Labels,
    taints: Vec<Taint>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Host {
    pub name: Str,
    pub class: usize,
    hostname: Option<(Str, Domain)>,
    /// Only an imagined node carries them; a real node's are in `Storage`.
    pub attach_limits: Option<Arc<AttachLimits>>,
}

/// A node that does not exist, ready to be imagined any number of times.
#[derive(Clone, Debug)]
pub struct Blueprint {
    pub(super) host: Host,
    pub(super) allocatable: Resources,
    pub(super) residents: Vec<super::Tenant>,
}

/// The nodes that a pod may use, or that count for one of its spread constraints.
#[derive(Default, PartialEq, Eq, Hash)]
pub(super) struct Filter {
    pub selector: Selector,
    pub affinity: Option<NodeSelector>,
    /// `None` ignores taints.
    pub tolerations: Option<Vec<Toleration>>,
    pub required_labels: Vec<Str>,
}

type Answer = Result<(), Misfit>;

#[derive(Default)]
pub(super) struct Hosts {
    texts: Interner<Str>,
    classes: Interner<Class>,
    /// For each class, its labels as interned keys and values.
    domains: Vec<Vec<(usize, Domain)>>,
    filters: Interner<Filter>,
    /// For each filter, its answer for each class so far; `None` if it tells the nodes of a class apart.
    answers: Vec<Option<Vec<Option<Answer>>>>,
}

impl Hosts {
    /// The node as the scheduler sees it: a cordon and a closure are taints.
    pub fn real(&mut self, node: &Node) -> Host {
        let mut taints = node.machine.taints.clone();
        taints.extend(node.cordoned.then(|| Taint::no_schedule(UNSCHEDULABLE_TAINT)));
        taints.extend(node.closure.as_ref().map(|_| Taint::no_schedule(TO_BE_DELETED_TAINT)));
        let hostname = node.machine.labels.get(HOSTNAME_LABEL).map(|value| (value.clone(), self.intern(value)));
        Host { name: node.name.clone(), class: self.class(&node.machine.labels, taints), hostname, attach_limits: None }
    }

    pub fn imagined(&mut self, machine: &Machine, attach_limits: AttachLimits) -> Host {
        Host {
            name: IMAGINED_NAME.into(),
            class: self.class(&machine.labels, machine.taints.clone()),
            hostname: None,
            attach_limits: Some(Arc::new(attach_limits)),
        }
    }

    pub fn key(&mut self, label: &Str) -> TopologyKey {
        if label == HOSTNAME_LABEL { TopologyKey::Hostname } else { TopologyKey::Label(self.intern(label)) }
    }

    pub fn domain(&self, host: &Host, key: TopologyKey) -> Option<Domain> {
        match key {
            TopologyKey::Hostname => host.hostname.as_ref().map(|(_, domain)| *domain),
            TopologyKey::Label(key) => {
                self.domains[host.class].iter().find(|(held, _)| *held == key).map(|(_, domain)| *domain)
            }
        }
    }

    pub fn filter(&mut self, filter: Filter) -> usize {
        let terms = || filter.affinity.iter().flat_map(|affinity| &affinity.0);
        let tells_apart = terms().any(|term| !term.name.is_empty())
            || (filter.selector.keys().chain(terms().flat_map(|term| term.labels.keys())))
                .chain(&filter.required_labels)
                .any(|key| key == HOSTNAME_LABEL);
        let (id, new) = self.filters.insert_full(filter);
        if new {
            self.answers.push((!tells_apart).then(Vec::new));
        }
        id
    }

    pub fn passes(&mut self, filter: usize, host: &Host) -> Result<(), Misfit> {
        let Some(answers) = &self.answers[filter] else { return self.judge(filter, host) };
        if let Some(Some(answer)) = answers.get(host.class) {
            return answer.clone();
        }
        let answer = self.judge(filter, host);
        if let Some(answers) = &mut self.answers[filter] {
            answers.resize(answers.len().max(host.class + 1), None);
            answers[host.class] = Some(answer.clone());
        }
        answer
    }

    pub fn selects(&self, selector: &NodeSelector, host: &Host) -> bool {
        selector.0.iter().any(|term| {
            term.labels.matches_with(|key| self.label(host, key))
                && term.name.iter().all(|requirement| requirement.accepts(Some(&host.name)))
        })
    }

    fn judge(&self, filter: usize, host: &Host) -> Result<(), Misfit> {
        let Filter { selector, affinity, tolerations, required_labels } = &self.filters[filter];
        if !selector.matches_with(|key| self.label(host, key))
            || affinity.as_ref().is_some_and(|affinity| !self.selects(affinity, host))
        {
            return Err(Misfit::NodeSelector);
        }
        let taints = &self.classes[host.class].taints;
        if let Some(taint) = tolerations.as_ref().and_then(|held| taints.iter().find(|taint| taint.repels(held))) {
            return Err(Misfit::Taint { key: taint.key.clone() });
        }
        match required_labels.iter().find(|key| self.label(host, key).is_none()) {
            Some(key) => Err(Misfit::MissingTopology { topology_key: key.clone() }),
            None => Ok(()),
        }
    }

    fn label<'a>(&'a self, host: &'a Host, key: &str) -> Option<&'a Str> {
        match key {
            HOSTNAME_LABEL => host.hostname.as_ref().map(|(value, _)| value),
            _ => self.classes[host.class].labels.get(key),
        }
    }

    fn class(&mut self, labels: &Labels, taints: Vec<Taint>) -> usize {
        let labels = labels.filtered(|key| key != HOSTNAME_LABEL);
        let (id, new) = self.classes.insert_full(Class { labels: labels.clone(), taints });
        if new {
            let domains = labels.iter().map(|(key, value)| (self.intern(key), self.intern(value))).collect();
            self.domains.push(domains);
        }
        id
    }

    fn intern(&mut self, text: &Str) -> usize {
        self.texts.insert_full(text.clone()).0
    }
}

impl Host {
    /// A copy of an imagined node that is a hostname domain of its own.
    pub fn numbered(&self, number: usize) -> Self {
        Self { hostname: Some((self.name.clone(), FIRST_IMAGINED + number)), ..self.clone() }
    }
}
