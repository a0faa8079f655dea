//! Demand as a log tells it: so many pods of a kind are wanted, and one that is evicted or lost is made again.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use rustc_hash::FxHashMap;

use super::{
    PodSpec,
    agenda::{Agenda, Due},
    cluster::{Cluster, LivePod},
    kubelet::PodStep,
};
use crate::model::*;

/// Pods that can stand in for each other, or one pod with an identity.
#[derive(Debug)]
pub struct Pool {
    pub name: Str,
    pub pod: Arc<PodSpec>,
    pub template: Digest,
    pub own_labels: Labels,
    /// A pod is replaced only once it is gone, as a StatefulSet's is.
    pub exclusive: bool,
}

#[derive(Clone, Debug)]
pub enum Demand {
    /// One more pod is wanted.
    Arrive {
        pool: Arc<Pool>,
        /// It is running there already.
        node: Option<Str>,
        /// How long the scheduler takes to get to it.
        queued: Span,
    },
    /// So many fewer are wanted.
    Leave(Str, u32),
    /// The pool's one pod is done once it has had a node for this long without a break.
    Finish(Str, Span),
}

#[derive(Default)]
pub(super) struct Pools {
    all: FxHashMap<Str, Standing>,
    dirty: BTreeSet<Str>,
}

struct Standing {
    pool: Arc<Pool>,
    wanted: u32,
    /// By the order in which they were made.
    pods: BTreeMap<u64, Uid>,
    made: u64,
    run: Option<Span>,
    /// When its newest pod was given a node.
    bound: Option<Time>,
}

impl Pools {
    pub fn replicas(&self, owner: &ObjectId) -> Option<u32> {
        self.all.get(&owner.key.name).map(|standing| standing.wanted)
    }

    pub fn track(&mut self, agenda: &mut Agenda, before: Option<&LivePod>, after: Option<&LivePod>) {
        let Some(live @ LivePod { owner: Some((id, slot)), .. }) = after.or(before) else { return };
        let Some(standing) = self.all.get_mut(&id.key.name).filter(|_| id.source == Source::Pods) else { return };
        let status = &live.pod.status;
        if before.is_none() {
            standing.pods.insert(*slot, live.pod.uid);
            standing.bound = None;
        } else if standing.pods.get(slot) != Some(&live.pod.uid) {
            return;
        }
        if status.node.is_some() && before.is_none_or(|live| live.pod.status.node.is_none()) {
            standing.bound = Some(agenda.now);
            standing.plan_end(agenda);
        }
        if after.is_none() || (!standing.pool.exclusive && (status.deleted.is_some() || status.finished())) {
            standing.pods.remove(slot);
            standing.wanted = standing.wanted.saturating_sub((status.phase == Phase::Succeeded).into());
            self.dirty.insert(id.key.name.clone());
        }
    }
}

impl Standing {
    fn plan_end(&self, agenda: &mut Agenda) {
        if let (Some(run), Some(bound), Some(uid)) = (self.run, self.bound, self.pods.values().next()) {
            agenda.after(bound + run - agenda.now, Due::Pod(*uid, PodStep::Succeed));
        }
    }
}

impl Cluster {
    pub fn demand(&mut self, demand: Demand) {
        match demand {
            Demand::Arrive { pool, node, queued } => {
                let name = pool.name.clone();
                let fresh = || Standing { pool, wanted: 0, pods: BTreeMap::new(), made: 0, run: None, bound: None };
                self.pools.all.entry(name.clone()).or_insert_with(fresh).wanted += 1;
                let uid = self.fill_pool(&name);
                if let Some(node) = node.filter(|node| self.hosts.contains_key(node)) {
                    self.update_pod(uid, |it| (it.node, it.phase, it.ready) = (Some(node), Phase::Running, true));
                } else {
                    self.hold_in_queue(uid, queued);
                }
            }
            Demand::Leave(name, count) => {
                let Some(standing) = self.pools.all.get_mut(&name) else { return };
                standing.wanted = standing.wanted.saturating_sub(count);
                self.budgets.rescaled(&owner(&name));
                self.pools.dirty.insert(name);
            }
            Demand::Finish(name, run) => {
                let Some(standing) = self.pools.all.get_mut(&name) else { return };
                standing.run = Some(run);
                standing.plan_end(&mut self.agenda);
            }
        }
    }

    pub fn reconcile_pools(&mut self) {
        while let Some(name) = self.pools.dirty.pop_first() {
            let standing = &self.pools.all[&name];
            let (held, wanted) = (standing.pods.len(), standing.wanted as usize);
            if held > wanted {
                let now = self.agenda.now;
                self.shed(standing.pods.values().copied().collect(), held - wanted, |live| rough_age(live, now));
            } else if wanted == 0 {
                self.pools.all.remove(&name);
            }
            (held..wanted).for_each(|_| _ = self.fill_pool(&name));
        }
    }

    fn fill_pool(&mut self, name: &Str) -> Uid {
        let standing = self.pools.all.get_mut(name).expect("only a pool that stands is filled");
        standing.made += 1;
        let (slot, Pool { pod: spec, template, own_labels, .. }) = (standing.made, &*standing.pool);
        let pod_name = format!("{name}-{slot}").into();
        let pod = Pod { name: pod_name, template: *template, own_labels: own_labels.clone(), ..Pod::default() };
        let spec = spec.clone();
        self.create_pod(pod, spec, Some((owner(name), slot)))
    }
}

/// No real controller is a pod, so this cannot name one.
fn owner(pool: &Str) -> ObjectId {
    ObjectId::new(Source::Pods, "", pool.clone())
}

/// The controller tells ages apart only by their power of two in nanoseconds, and then goes by uid. That leaves more
/// nodes half empty than taking the very newest would.
fn rough_age(live: &LivePod, now: Time) -> (Option<u32>, Uid) {
    ((now - live.since).to_std().as_nanos().checked_ilog2(), live.pod.uid)
}
