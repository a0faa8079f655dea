//! The controllers that keep workloads' pods in being. Each pod fills a numbered slot of its workload.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    ChangeError, PodSpec, WorkloadKind, WorkloadSpec,
    cluster::{Cluster, LivePod},
};
use crate::model::*;

#[derive(Default)]
pub(super) struct Controllers {
    all: BTreeMap<ObjectId, Controller>,
    daemon_sets: BTreeSet<ObjectId>,
    /// Workloads to look at, and nodes whose daemons to look at.
    dirty: BTreeSet<ObjectId>,
    dirty_nodes: BTreeSet<Str>,
}

struct Controller {
    spec: WorkloadSpec,
    pod: Arc<PodSpec>,
    template: Digest,
    created: Time,
    /// A StatefulSet's slots are its ordinals, and a DaemonSet's are the serials of nodes.
    slots: BTreeMap<u64, Uid>,
    /// A StatefulSet's ordinals that may need a pod.
    vacant: BTreeSet<u64>,
    /// Pods created, and how many of them are serving and have succeeded.
    made: u64,
    serving: usize,
    succeeded: u32,
}

impl Controller {
    /// Whether a pod keeps its slot from being filled again. A name or a node is taken until its pod is gone.
    fn is_held_by(&self, live: &LivePod) -> bool {
        let status = &live.pod.status;
        matches!(self.spec.kind, WorkloadKind::StatefulSet { .. } | WorkloadKind::DaemonSet)
            || (status.deleted.is_none() && !status.finished())
    }

    fn wanted(&self) -> usize {
        let replicas = self.spec.replicas;
        (match self.spec.kind {
            WorkloadKind::Job { completions: Some(all) } => replicas.min(all.saturating_sub(self.succeeded)),
            WorkloadKind::Job { completions: None } if self.succeeded > 0 => replicas.min(self.slots.len() as u32),
            _ => replicas,
        }) as usize
    }
}

impl Controllers {
    pub fn replicas(&self, id: &ObjectId) -> Option<u32> {
        let spec = &self.all.get(id)?.spec;
        matches!(spec.kind, WorkloadKind::ReplicaSet | WorkloadKind::StatefulSet { .. }).then_some(spec.replicas)
    }

    pub fn pods_of(&self, id: &ObjectId) -> Result<Vec<Uid>, ChangeError> {
        let controller = self.all.get(id).ok_or_else(|| ChangeError::missing("workload", &id.key))?;
        Ok(controller.slots.values().copied().collect())
    }

    pub fn node_changed(&mut self, name: &Str) {
        self.dirty_nodes.insert(name.clone());
    }

    pub fn track(&mut self, before: Option<&LivePod>, after: Option<&LivePod>) {
        let Some(live @ LivePod { owner: Some((id, slot)), .. }) = after.or(before) else { return };
        let Some(controller) = self.all.get_mut(id) else { return };
        if before.is_none() {
            controller.slots.insert(*slot, live.pod.uid);
        } else if controller.slots.get(slot) != Some(&live.pod.uid) {
            return;
        }
        controller.serving += usize::from(after.is_some_and(LivePod::is_serving));
        controller.serving -= usize::from(before.is_some_and(LivePod::is_serving));
        if after.is_none_or(|live| !controller.is_held_by(live)) {
            controller.slots.remove(slot);
            controller.succeeded += u32::from(live.pod.status.phase == Phase::Succeeded);
            match controller.spec.kind {
                WorkloadKind::StatefulSet { .. } => drop(controller.vacant.insert(*slot)),
                WorkloadKind::DaemonSet => self.dirty_nodes.extend(live.pod.pinned_to.clone()),
                _ => {}
            }
        }
        self.dirty.insert(id.clone());
    }
}

impl Cluster {
    pub fn apply_workload(&mut self, spec: WorkloadSpec) {
        let (id, replicas) = (spec.id(), spec.replicas);
        let (pod, template) = (Arc::new(spec.pod.clone()), Digest::of(&*spec.pod.template));
        if matches!(spec.kind, WorkloadKind::DaemonSet) {
            self.controllers.daemon_sets.insert(id.clone());
            self.controllers.dirty_nodes.extend(self.hosts.keys().cloned());
        }
        match self.controllers.all.get_mut(&id) {
            Some(controller) => {
                let outdated = controller.slots.values().copied().filter(|_| controller.template != template);
                let outdated: Vec<Uid> = outdated.collect();
                (controller.spec, controller.pod, controller.template) = (spec, pod, template);
                outdated.into_iter().for_each(|uid| self.delete_pod(uid, None, None));
            }
            None => {
                let (slots, vacant, created) = (BTreeMap::new(), BTreeSet::new(), self.agenda.now);
                let controller =
                    Controller { spec, pod, template, created, slots, vacant, made: 0, serving: 0, succeeded: 0 };
                self.controllers.all.insert(id.clone(), controller);
            }
        }
        self.scale(&id, replicas).expect("the workload was just stored");
    }

    pub fn scale(&mut self, id: &ObjectId, replicas: u32) -> Result<(), ChangeError> {
        let controller = self.controllers.all.get_mut(id).ok_or_else(|| ChangeError::missing("workload", &id.key))?;
        controller.spec.replicas = replicas;
        let mut surplus = Vec::new();
        if matches!(controller.spec.kind, WorkloadKind::StatefulSet { .. }) {
            controller.vacant = (0..replicas.into()).filter(|slot| !controller.slots.contains_key(slot)).collect();
            surplus.extend(controller.slots.range(u64::from(replicas)..).rev().map(|(_, uid)| *uid));
        }
        let is_daemon = matches!(controller.spec.kind, WorkloadKind::DaemonSet);
        let workload = Workload {
            replicas: (!is_daemon).then_some(replicas),
            controller: controller.spec.controller.clone(),
            daemon: is_daemon.then(|| Box::new(PodTemplate::clone(&controller.pod.template))),
            created: controller.created,
        };
        self.put_object(id.clone(), Object::Workload(Box::new(workload)));
        surplus.into_iter().for_each(|uid| self.delete_pod(uid, None, None));
        self.budgets.rescaled(id);
        self.controllers.dirty.insert(id.clone());
        Ok(())
    }

    /// Deletes a workload's pods, if `id` names one.
    pub fn drop_controller(&mut self, id: &ObjectId) {
        self.controllers.daemon_sets.remove(id);
        let slots = self.controllers.all.remove(id).map(|controller| controller.slots).unwrap_or_default();
        slots.into_values().for_each(|uid| self.delete_pod(uid, None, None));
    }

    /// Removes the daemons that were still waiting for a node that is gone.
    pub fn drop_daemons_of(&mut self, serial: u64) {
        let Controllers { all, daemon_sets, .. } = &self.controllers;
        let daemons = daemon_sets.iter().filter_map(|id| all[id].slots.get(&serial).copied());
        let waiting: Vec<Uid> = daemons.filter(|uid| self.pods[uid].pod.status.unbound()).collect();
        waiting.into_iter().for_each(|uid| self.remove_pod(uid));
    }

    pub fn reconcile(&mut self) {
        while let Some(node) = self.controllers.dirty_nodes.pop_first() {
            for id in self.controllers.daemon_sets.clone() {
                self.reconcile_daemon(&id, &node);
            }
        }
        while let Some(id) = self.controllers.dirty.pop_first() {
            match self.controllers.all.get(&id).map(|controller| &controller.spec.kind) {
                Some(WorkloadKind::ReplicaSet | WorkloadKind::Job { .. }) => self.reconcile_count(&id),
                Some(WorkloadKind::StatefulSet { .. }) => self.reconcile_ordinal(&id),
                Some(WorkloadKind::DaemonSet) | None => {}
            }
        }
    }

    fn reconcile_count(&mut self, id: &ObjectId) {
        let controller = &self.controllers.all[id];
        let (held, wanted, made) = (controller.slots.len(), controller.wanted(), controller.made);
        if held > wanted {
            // The newest go first, so that a scenario's author can tell which.
            self.shed(controller.slots.values().copied().collect(), held - wanted, |live| Reverse(live.serial));
        }
        for slot in (made + 1..).take(wanted.saturating_sub(held)) {
            self.fill(id, slot, Pod { name: format!("{}-{slot}", id.key.name).into(), ..Pod::default() });
        }
    }

    /// Deletes in the ReplicaSet controller's order: the least far along, then the most crowded, then by `age`.
    pub fn shed<K: Ord>(&mut self, mut pods: Vec<Uid>, surplus: usize, age: impl Fn(&LivePod) -> K) {
        pods.sort_by_cached_key(|uid| {
            let live = &self.pods[uid];
            let host = live.pod.status.node.as_ref().and_then(|node| self.hosts.get(node));
            let crowd = host.map_or(0, |host| self.replicas.on_host(live.pod.template, host));
            (host.is_some(), live.pod.status.ready, Reverse(crowd), age(live))
        });
        pods[..surplus].iter().for_each(|uid| self.delete_pod(*uid, None, None));
    }

    /// Creates one pod at most. That marks the StatefulSet dirty again, for the next.
    fn reconcile_ordinal(&mut self, id: &ObjectId) {
        let Some(controller) = self.controllers.all.get_mut(id) else { return };
        let WorkloadKind::StatefulSet { ordered, claim_templates } = &controller.spec.kind else { return };
        if *ordered && controller.serving < controller.slots.len() {
            return;
        }
        let replicas = u64::from(controller.spec.replicas);
        let Some(ordinal) = controller.vacant.pop_first().filter(|ordinal| *ordinal < replicas) else { return };
        let name = Str::from(format!("{}-{ordinal}", id.key.name));
        let own_labels = [(PER_POD_LABELS[0], name.clone()), (PER_POD_LABELS[1], ordinal.to_string().into())];
        let mut claims = Vec::new();
        for (prefix, claim) in claim_templates.clone() {
            let claim_id = ObjectId::new(Source::Claims, id.key.namespace.clone(), format!("{prefix}-{name}"));
            claims.push(claim_id.key.name.clone());
            if !self.objects.contains_key(&claim_id) {
                self.create_claim(claim_id, claim);
            }
        }
        self.fill(id, ordinal, Pod { name, claims, own_labels: own_labels.into_iter().collect(), ..Pod::default() });
    }

    fn reconcile_daemon(&mut self, id: &ObjectId, node: &Str) {
        let Some(host) = self.hosts.get(node) else { return };
        let controller = &self.controllers.all[id];
        let (template, machine) = (&controller.pod.template, &host.node.machine);
        let selected = template.selects(node, &machine.labels);
        let closed = host.node.closure.as_ref().map(|_| Taint::no_schedule(TO_BE_DELETED_TAINT));
        let repelled = machine.taints.iter().chain(&closed).any(|taint| taint.repels(&template.tolerations));
        match controller.slots.get(&host.serial) {
            Some(uid) if !selected => self.delete_pod(*uid, None, None),
            None if selected && !repelled => {
                let name = format!("{}-{}", id.key.name, controller.made + 1).into();
                self.fill(id, host.serial, Pod { name, pinned_to: Some(node.clone()), ..Pod::default() });
            }
            _ => {}
        }
    }

    fn fill(&mut self, id: &ObjectId, slot: u64, pod: Pod) {
        let Some(controller) = self.controllers.all.get_mut(id) else { return };
        controller.made += 1;
        let (template, spec) = (controller.template, controller.pod.clone());
        self.create_pod(Pod { template, ..pod }, spec, Some((id.clone(), slot)));
    }
}
