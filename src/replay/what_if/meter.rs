//! Measures a run from its observations. The recorded run and the simulated ones go through the same code.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{
    Measures,
    histogram::Histogram,
    trace::{Standing, Trace},
};
use crate::{
    event::{Event, GroupRead},
    model::*,
};

const EVICTED: &str = "EvictionByEvictionAPI";

#[derive(Default)]
pub struct Meter {
    /// For groups whose provider gives none.
    prices: BTreeMap<Str, Price>,
    groups: BTreeMap<Str, Account>,
    /// With the number of pods that use each.
    templates: FxHashMap<Digest, (Kind, u32)>,
    pods: FxHashMap<Uid, MeteredPod>,
    waiting: BTreeMap<Uid, Time>,
    /// The nodes that an autoscaler is removing.
    closed: BTreeSet<Str>,
    waits: Histogram,
    evictions: u64,
    added: u64,
    removed: u64,
    trace: Trace,
    traced_until: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Work,
    /// Of negative priority: it is there to wait in others' place.
    Placeholder,
    Daemon,
}

struct MeteredPod {
    template: Digest,
    deleted: bool,
}

#[derive(Default)]
struct Account {
    /// Those that have a machine, each with whether it was added in this period.
    instances: BTreeMap<Str, bool>,
    /// `None` until the group is first read.
    since: Option<Time>,
    sampled: bool,
    node_hours: f64,
    cost: Tab,
    cores: Tab,
    gpus: Tab,
}

/// Node-hours times a rate, which may be learnt only after the first of them.
#[derive(Default)]
struct Tab {
    rate: Option<f64>,
    charged_hours: f64,
    sum: f64,
}

impl Meter {
    pub fn new(prices: BTreeMap<Str, Price>) -> Self {
        Self { prices, ..Self::default() }
    }

    pub fn observe(&mut self, time: Time, event: &Event) {
        self.trace_until(time);
        match event {
            Event::TemplateSeen { id, template } => drop(self.templates.entry(*id).or_insert((kind(template), 0))),
            Event::PodSeen(pod) => {
                let Some((_, users)) = self.templates.get_mut(&pod.template) else { return };
                *users += 1;
                let deleted = self.pods.get(&pod.uid).map_or(pod.status.deleted.is_some(), |known| known.deleted);
                let known = self.pods.insert(pod.uid, MeteredPod { template: pod.template, deleted });
                known.into_iter().for_each(|known| self.release(known.template));
                self.see_pod(time, pod.uid, &pod.status);
            }
            Event::PodChanged { uid, status } => self.see_pod(time, *uid, status),
            Event::PodGone { uid } => {
                self.end_wait(time, *uid);
                self.pods.remove(uid).into_iter().for_each(|pod| self.release(pod.template));
            }
            Event::ObjectSeen { object: Object::Node(node), .. } if node.closure.is_some() => {
                self.closed.insert(node.name.clone());
            }
            Event::ObjectSeen { id, .. } | Event::ObjectGone { id } if id.source == Source::Nodes => {
                self.closed.remove(&id.key.name);
            }
            Event::CatalogRead(catalog) => {
                for (_, account) in self.groups.iter_mut().filter(|(name, _)| !catalog.groups.contains_key(*name)) {
                    account.settle(time);
                    (account.since, account.instances) = Default::default();
                }
            }
            Event::GroupDescribed { group, details } => {
                let price = details.price.or(self.prices.get(group).copied());
                let account = self.account(time, group);
                account.cost.rate = price.map(|price| price.0 as f64 / 1e6).or(account.cost.rate);
                if let Some(template) = details.template.as_ref().filter(|_| !account.sampled) {
                    account.size(template);
                }
            }
            Event::Sampled { group, sample } => {
                let account = self.account(time, group);
                account.sampled = true;
                account.size(&sample.machine);
            }
            Event::GroupRead(read) => self.read(time, read),
            _ => {}
        }
    }

    /// Pods that still wait and instances that still run count up to `end`.
    pub fn close(mut self, end: Time) -> Measures {
        self.trace_until(end);
        self.waiting.values().for_each(|since| self.waits.add(end - *since));
        self.groups.values_mut().for_each(|account| account.settle(end));
        let sum = |of: fn(&Account) -> f64| self.groups.values().map(of).fold(0.0, |sum, part| sum + part);
        let is_priced = |account: &Account| account.cost.rate.is_some() || account.node_hours == 0.0;
        let any_priced = self.groups.values().any(|account| account.cost.rate.is_some());
        let seconds = |span: Option<Span>| span.unwrap_or_default().0 as f64 / 1e3;
        Measures {
            cost: (any_priced && self.groups.values().all(is_priced)).then(|| sum(|it| it.cost.sum)),
            node_hours: sum(|it| it.node_hours),
            core_hours: sum(|it| it.cores.sum),
            gpu_hours: sum(|it| it.gpus.sum),
            wait_median: seconds(self.waits.median()),
            wait_p99: seconds(self.waits.percentile(99)),
            wait_total: seconds(Some(self.waits.total)),
            evictions: self.evictions,
            nodes_added: self.added,
            nodes_removed: self.removed,
            trace: self.trace,
        }
    }

    fn trace_until(&mut self, time: Time) {
        let Some(since) = self.traced_until.replace(time).filter(|since| *since < time) else { return };
        let mut standing = Standing { waiting: self.waiting.len(), ..Standing::default() };
        for Account { instances, cost, .. } in self.groups.values() {
            standing.nodes += instances.len();
            standing.hourly_cost += instances.len() as f64 * cost.rate.unwrap_or_default();
        }
        self.trace.hold(since..time, standing);
    }

    fn see_pod(&mut self, time: Time, uid: Uid, status: &PodStatus) {
        let Some(pod) = self.pods.get_mut(&uid) else { return };
        let (kind, _) = self.templates[&pod.template];
        if status.deleted.is_some() && !std::mem::replace(&mut pod.deleted, true) && kind != Kind::Daemon {
            let is_drained = status.node.as_ref().is_some_and(|node| self.closed.contains(node));
            self.evictions += u64::from(is_drained && status.end_reason.as_deref() == Some(EVICTED));
        }
        if kind == Kind::Work && status.unbound() && status.unscheduled != Some(Unscheduled::Gated) {
            self.waiting.entry(uid).or_insert(time);
        } else {
            self.end_wait(time, uid);
        }
    }

    fn end_wait(&mut self, time: Time, uid: Uid) {
        self.waiting.remove(&uid).into_iter().for_each(|since| self.waits.add(time - since));
    }

    fn release(&mut self, template: Digest) {
        let (_, users) = self.templates.get_mut(&template).expect("a pod holds its template");
        *users -= 1;
        if *users == 0 {
            self.templates.remove(&template);
        }
    }

    fn read(&mut self, time: Time, GroupRead { group, changed, gone, .. }: &GroupRead) {
        self.account(time, group);
        let account = self.groups.get_mut(group).expect("it was just opened");
        let is_news = account.since.replace(time).is_some();
        for (instance, state) in changed {
            if matches!(state, InstanceState::Failed(_)) {
                self.added -= u64::from(account.instances.remove(instance) == Some(true));
            } else if *state != InstanceState::Deleting && !account.instances.contains_key(instance) {
                account.instances.insert(instance.clone(), is_news);
                self.added += u64::from(is_news);
            }
        }
        self.removed += gone.iter().filter_map(|instance| account.instances.remove(instance)).count() as u64;
    }

    /// Settled up to `time`.
    fn account(&mut self, time: Time, group: &Str) -> &mut Account {
        let account = self.groups.entry(group.clone()).or_default();
        account.settle(time);
        account
    }
}

impl Account {
    fn size(&mut self, Machine { capacity, .. }: &Machine) {
        (self.cores.rate, self.gpus.rate) = (Some(capacity.cpu as f64 / 1e3), Some(capacity.gpus() as f64));
    }

    fn settle(&mut self, time: Time) {
        let Some(since) = &mut self.since else { return };
        let hours = (time - std::mem::replace(since, time)).0 as f64 / Span::hours(1).0 as f64;
        self.node_hours += hours * self.instances.len() as f64;
        for tab in [&mut self.cost, &mut self.cores, &mut self.gpus] {
            if let Some(rate) = tab.rate {
                tab.sum += rate * (self.node_hours - std::mem::replace(&mut tab.charged_hours, self.node_hours));
            }
        }
    }
}

fn kind(template: &PodTemplate) -> Kind {
    match template.role {
        Role::Ordinary if template.priority.is_some_and(|priority| priority < 0) => Kind::Placeholder,
        Role::Ordinary => Kind::Work,
        Role::Daemon | Role::Mirror => Kind::Daemon,
    }
}
