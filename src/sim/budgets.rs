//! The disruption controller: it keeps each budget's status from counts of the pods that the budget selects.

use std::collections::{BTreeMap, BTreeSet};

use super::cluster::{Cluster, LivePod};
use crate::model::*;

#[derive(Default)]
pub(super) struct Budgets {
    all: BTreeMap<Key, Counts>,
    dirty: BTreeSet<Key>,
}

struct Counts {
    spec: Budget,
    pods: i64,
    healthy: i64,
    /// How many of its pods each controller has.
    owners: BTreeMap<ObjectId, i64>,
}

/// A budget's status.
pub(super) struct Standing {
    pub expected: u32,
    pub healthy: u32,
    pub desired: u32,
}

impl Standing {
    pub fn allowed(&self) -> u32 {
        if self.expected == 0 { 0 } else { self.healthy.saturating_sub(self.desired) }
    }
}

impl Counts {
    fn selects(&self, live: &LivePod) -> bool {
        let label = |key: &str| live.pod.own_labels.get(key).or_else(|| live.spec.template.labels.get(key));
        self.spec.selector.as_ref().is_some_and(|selector| selector.matches_with(label))
    }

    fn count(&mut self, live: &LivePod, times: i64) {
        self.pods += times;
        self.healthy += times * i64::from(live.is_serving());
        if let Some((owner, _)) = &live.owner {
            let pods = self.owners.entry(owner.clone()).or_default();
            *pods += times;
            if *pods == 0 {
                self.owners.remove(owner);
            }
        }
    }
}

impl Budgets {
    pub fn selecting(&self, live: &LivePod) -> Vec<Key> {
        let namespace = &live.spec.template.namespace;
        let from = self.all.range(Key { namespace: namespace.clone(), name: Str::default() }..);
        let local = from.take_while(|(key, _)| key.namespace == *namespace);
        local.filter(|(_, counts)| counts.selects(live)).map(|(key, _)| key.clone()).collect()
    }

    pub fn track(&mut self, before: Option<&LivePod>, after: Option<&LivePod>) {
        let unchanged = before.map(LivePod::is_serving) == after.map(LivePod::is_serving);
        let Some(live) = after.or(before).filter(|_| !unchanged && !self.all.is_empty()) else { return };
        for key in self.selecting(live) {
            let Some(counts) = self.all.get_mut(&key) else { continue };
            before.into_iter().for_each(|live| counts.count(live, -1));
            after.into_iter().for_each(|live| counts.count(live, 1));
            self.dirty.insert(key);
        }
    }

    pub fn rescaled(&mut self, owner: &ObjectId) {
        let affected = self.all.iter().filter(|(_, counts)| counts.owners.contains_key(owner));
        self.dirty.extend(affected.map(|(key, _)| key.clone()));
    }
}

impl Cluster {
    pub fn apply_budget(&mut self, key: Key, spec: Budget) {
        let mut counts = Counts { spec, pods: 0, healthy: 0, owners: BTreeMap::new() };
        for live in self.pods.values() {
            if live.spec.template.namespace == key.namespace && counts.selects(live) {
                counts.count(live, 1);
            }
        }
        self.budgets.all.insert(key.clone(), counts);
        self.budgets.dirty.insert(key);
    }

    pub fn drop_budget(&mut self, key: &Key) {
        self.budgets.all.remove(key);
        self.budgets.dirty.remove(key);
    }

    pub fn standing(&self, key: &Key) -> Standing {
        let counts = &self.budgets.all[key];
        let replicas = |owner| self.controllers.replicas(owner).or_else(|| self.pools.replicas(owner));
        let scale: u32 = counts.owners.keys().filter_map(replicas).sum();
        let of_scale = |portion| match portion {
            Portion::Count(count) => count,
            Portion::Percent(percent) => scale.saturating_mul(percent).div_ceil(100),
        };
        let (expected, desired) = match (counts.spec.max_unavailable, counts.spec.min_available) {
            (Some(portion), _) => (scale, scale.saturating_sub(of_scale(portion))),
            (None, Some(Portion::Count(count))) => (counts.pods as u32, count),
            (None, Some(portion)) => (scale, of_scale(portion)),
            (None, None) => (0, 0),
        };
        Standing { expected, healthy: counts.healthy as u32, desired }
    }

    pub fn publish_budgets(&mut self) {
        while let Some(key) = self.budgets.dirty.pop_first() {
            let standing = self.standing(&key);
            let (allowed, Standing { expected, healthy, .. }) = (standing.allowed(), standing);
            let budget = Budget { allowed, healthy, expected, disrupted: 0, ..self.budgets.all[&key].spec.clone() };
            self.put_object(ObjectId { source: Source::Budgets, key }, Object::Budget(Box::new(budget)));
        }
    }
}
