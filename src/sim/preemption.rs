//! Making room for a pod by deleting pods of lower priority.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use super::{
    cluster::{Cluster, LivePod},
    placement::Applicant,
};
use crate::model::*;

/// A pod to delete, and whether that breaks a disruption budget.
type Victim = (Arc<LivePod>, bool);

impl Cluster {
    /// Returns the node on which room is being made.
    pub fn preempt(&mut self, applicant: &Applicant) -> Option<Str> {
        let live = &applicant.live;
        if live.spec.template.never_preempts || !self.scheduler.has_pods_below(live.priority()) {
            return None;
        }
        let is_yielding =
            |other: &Arc<LivePod>| other.priority() < live.priority() && other.pod.status.deleted.is_some();
        if let Some(node) = live.pod.status.nominated.as_ref().filter(|node| self.pods_on(node).iter().any(is_yielding))
        {
            return Some(node.clone());
        }
        let nodes: Vec<Str> = self.hosts.keys().cloned().collect();
        let options = nodes.into_iter().filter_map(|node| Some((self.victims(applicant, &node)?, node)));
        let (victims, node) = options.min_by_key(|(victims, _)| harm(victims))?;
        for (victim, _) in victims.iter().filter(|(victim, _)| victim.pod.status.deleted.is_none()) {
            self.tally.preemptions += 1;
            self.delete_pod(victim.pod.uid, None, Some(PREEMPTED));
        }
        Some(node)
    }

    /// Takes away every lesser pod, and then gives back as many as still leave room: first those that budgets protect.
    fn victims(&mut self, applicant: &Applicant, name: &Str) -> Option<Vec<Victim>> {
        let mut lesser = self.pods_on(name);
        lesser.retain(|other| other.priority() < applicant.live.priority());
        lesser.sort_by_key(|other| Reverse(other.priority()));
        let mut victims = self.against_budgets(lesser);
        victims.sort_by_key(|(_, breaks_budget)| !breaks_budget);

        let (node, placement) = (self.hosts[name].id, &mut self.placement);
        let fork = placement.index.fork();
        victims.iter().for_each(|(victim, _)| placement.lift(victim, node));
        let helps = placement.fits(applicant, node);
        victims.retain(|(victim, _)| {
            placement.place(victim, node);
            let must_go = helps && !placement.fits(applicant, node);
            if must_go {
                placement.lift(victim, node);
            }
            must_go
        });
        placement.index.revert(fork);
        helps.then_some(victims)
    }

    fn against_budgets(&self, pods: Vec<Arc<LivePod>>) -> Vec<Victim> {
        let mut spent: BTreeMap<Key, u32> = BTreeMap::new();
        let judge = |live: Arc<LivePod>| {
            let mut breaks_budget = false;
            for budget in self.budgets.selecting(&live) {
                let allowed = self.standing(&budget).allowed();
                breaks_budget |= *spent.entry(budget).and_modify(|pods| *pods += 1).or_insert(1) > allowed;
            }
            (live, breaks_budget)
        };
        pods.into_iter().map(judge).collect()
    }
}

/// Broken budgets, then the highest priority, then the sum of priorities, each raised so that fewer pods weigh less.
fn harm(victims: &[Victim]) -> (usize, Option<i32>, i64) {
    let priorities = || victims.iter().map(|(victim, _)| victim.priority());
    let broken = victims.iter().filter(|(_, breaks_budget)| *breaks_budget).count();
    (broken, priorities().max(), priorities().map(|priority| i64::from(priority) - i64::from(i32::MIN)).sum())
}
