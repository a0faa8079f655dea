//! The pods that have no node yet, and each workload's queue of those that the scheduler refused.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    fact::{Wait, Waits, WorkloadId},
    tenancy::{Loss, Tenancy},
};
use crate::model::*;

#[derive(Default)]
pub struct Waiting {
    unbound: BTreeMap<Uid, Unbound>,
    queues: BTreeMap<WorkloadId, Queue>,
    /// The queues that have changed since they were last reported.
    changed: BTreeSet<WorkloadId>,
    pub refused: u32,
}

struct Unbound {
    name: Str,
    created: Time,
    replaces: Option<Loss>,
    refused: bool,
}

#[derive(Default)]
struct Queue {
    pods: BTreeSet<(Time, Uid)>,
    ended: Waits,
}

impl Waiting {
    pub fn see_pod(&mut self, pod: &Pod, created: Time, replaces: Option<Loss>) {
        if pod.status.unbound() {
            let new = || Unbound { name: pod.name.clone(), created, replaces, refused: false };
            self.unbound.entry(pod.uid).or_insert_with(new);
        }
    }

    pub fn refuse(&mut self, uid: Uid, tenancy: &Tenancy) {
        let Some(pod) = self.unbound.get_mut(&uid).filter(|pod| !pod.refused) else { return };
        let Some(workload) = tenancy.controller(uid).map(|controller| tenancy.top(controller)) else { return };
        (pod.refused, self.refused) = (true, self.refused + 1);
        self.queues.entry(workload.clone()).or_default().pods.insert((pod.created, uid));
        self.changed.insert(workload);
    }

    /// Whether that emptied a queue.
    pub fn end(&mut self, uid: Uid, tenancy: &Tenancy, time: Time) -> bool {
        let Some(pod) = self.unbound.remove(&uid).filter(|pod| pod.refused) else { return false };
        self.refused -= 1;
        let workload = tenancy.workload(uid);
        let holds = |id: &WorkloadId| self.queues.get(id).is_some_and(|it| it.pods.contains(&(pod.created, uid)));
        // A pod that changed its controller is still in the queue of the old one.
        let Some(workload) = workload.filter(holds).or_else(|| self.queues.keys().find(|id| holds(id)).cloned()) else {
            return false;
        };
        let Queue { pods, ended } = self.queues.entry(workload.clone()).or_default();
        pods.remove(&(pod.created, uid));
        let wait = Wait { until: Some(time), ..pod.wait(uid, &workload) };
        (ended.ended, ended.total) = (ended.ended + 1, ended.total + wait.length(time));
        if ended.longest.as_ref().is_none_or(|longest| longest.length(time) < wait.length(time)) {
            ended.longest = Some(wait);
        }
        self.changed.insert(workload);
        pods.is_empty()
    }

    /// Pods can be listed before the object that tells what is above their controller.
    pub fn adopt(&mut self, child: &WorkloadId, parent: &WorkloadId) {
        if let Some(pods) = self.queues.get_mut(child).map(|queue| std::mem::take(&mut queue.pods)) {
            self.queues.entry(parent.clone()).or_default().pods.extend(pods);
            self.changed.extend([child.clone(), parent.clone()]);
        }
    }

    pub fn replaced_by(&self, uid: Uid) -> Option<&Loss> {
        self.unbound.get(&uid)?.replaces.as_ref()
    }

    pub fn report(&mut self) -> Vec<(WorkloadId, Waits)> {
        let report = |workload: WorkloadId| {
            let mut queue = self.queues.remove(&workload).unwrap_or_default();
            let oldest = queue.pods.first().map(|(_, uid)| self.unbound[uid].wait(*uid, &workload));
            let waits = Waits { waiting: queue.pods.len() as u32, oldest, ..std::mem::take(&mut queue.ended) };
            if !queue.pods.is_empty() {
                self.queues.insert(workload.clone(), queue);
            }
            (workload, waits)
        };
        std::mem::take(&mut self.changed).into_iter().map(report).collect()
    }
}

impl Unbound {
    fn wait(&self, uid: Uid, workload: &WorkloadId) -> Wait {
        let key = Key::new(workload.namespace.clone(), self.name.clone());
        Wait { pod: PodRef { key, uid }, since: self.created, until: None }
    }
}
