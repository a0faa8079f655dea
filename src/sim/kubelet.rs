//! The lives of pods on nodes: kubelets, the taint manager, and the collection of pods whose node is gone.

use super::{
    agenda::Due,
    cluster::{Cluster, LivePod},
};
use crate::model::*;

const UNREACHABLE_TAINT: &str = "node.kubernetes.io/unreachable";
pub(super) const NOT_READY_TAINT: &str = "node.kubernetes.io/not-ready";
/// The toleration that the API server gives every pod.
const UNREACHABLE_TOLERANCE: Span = Span::minutes(5);
/// How long the pod garbage collector doubts that a node is gone.
const QUARANTINE: Span = Span::seconds(40);

pub(super) enum PodStep {
    Start,
    Succeed,
    Exit,
    Collect,
}

pub(super) enum NodeStep {
    Ready,
    Offer {
        capacity: Resources,
        allocatable: Resources,
    },
    Untaint(Str),
    /// The tolerance for the loss of contact at this time is over.
    GiveUp(Time),
}

impl Cluster {
    /// A pod has been given a node.
    pub fn admit(&mut self, live: &LivePod) {
        match live.pod.status.node.as_ref().and_then(|node| self.hosts.get(node)) {
            Some(_) => self.agenda.after(live.spec.behaviour.start, Due::Pod(live.pod.uid, PodStep::Start)),
            None => self.orphan(live),
        }
    }

    /// A pod's node is gone.
    pub fn orphan(&mut self, live: &LivePod) {
        self.agenda.after(QUARANTINE, Due::Pod(live.pod.uid, PodStep::Collect));
    }

    /// Deletes a pod gracefully; `grace` replaces its own period.
    pub fn delete_pod(&mut self, uid: Uid, grace: Option<Span>, reason: Option<&str>) {
        let Some(live) = self.pods.get(&uid).filter(|live| live.pod.status.deleted.is_none()).cloned() else { return };
        if live.pod.status.occupies().is_none() {
            return self.remove_pod(uid);
        }
        let grace = grace.unwrap_or(live.spec.template.eviction.grace);
        let deadline = self.agenda.now + grace;
        self.update_pod(uid, |status| {
            (status.deleted, status.end_reason, status.ready) = (Some(deadline), reason.map(Str::from), false);
        });
        let behaviour = &live.spec.behaviour;
        self.agenda.after(behaviour.stop.min(grace) + behaviour.linger, Due::Pod(uid, PodStep::Exit));
    }

    pub fn advance_pod(&mut self, uid: Uid, step: PodStep) {
        let Some(live) = self.pods.get(&uid).cloned() else { return };
        let status = &live.pod.status;
        let tended = status.node.as_ref().and_then(|node| self.hosts.get(node)).is_some_and(|host| host.reachable);
        match step {
            PodStep::Collect => {
                self.update_pod(uid, |status| {
                    (status.phase, status.ready) = (Phase::Failed, false);
                    status.end_reason.get_or_insert_with(|| "DeletionByPodGC".into());
                });
                self.remove_pod(uid);
            }
            _ if !tended => {}
            PodStep::Exit => self.remove_pod(uid),
            _ if status.deleted.is_some() => {}
            PodStep::Start => {
                self.update_pod(uid, |status| (status.phase, status.ready) = (Phase::Running, true));
                if let Some(run) = live.spec.behaviour.run {
                    self.agenda.after(run, Due::Pod(uid, PodStep::Succeed));
                }
            }
            PodStep::Succeed => {
                self.update_pod(uid, |status| (status.phase, status.ready) = (Phase::Succeeded, false));
                self.remove_pod(uid);
            }
        }
    }

    pub fn advance_node(&mut self, name: &Str, step: NodeStep) {
        let Some(host) = self.hosts.get(name) else { return };
        match step {
            NodeStep::GiveUp(lost) if !host.reachable && host.node.health_changed == lost => {
                self.expel_intolerant(name);
            }
            NodeStep::GiveUp(_) => {}
            _ if !host.reachable => {}
            NodeStep::Ready => self.set_health(name, true),
            NodeStep::Untaint(key) => self.untaint(name, &key),
            NodeStep::Offer { capacity, allocatable } => self.update_node(name, |node| {
                (node.machine.capacity, node.machine.allocatable) = (capacity, allocatable);
            }),
        }
    }

    pub fn lose_contact(&mut self, name: &Str) {
        let Some(host) = self.hosts.get_mut(name).filter(|host| host.reachable) else { return };
        host.reachable = false;
        self.set_health(name, false);
        for live in self.pods_on(name) {
            self.update_pod(live.pod.uid, |status| status.ready = false);
        }
        self.agenda.after(UNREACHABLE_TOLERANCE, Due::Node(name.clone(), NodeStep::GiveUp(self.agenda.now)));
    }

    pub fn regain_contact(&mut self, name: &Str) {
        let Some(host) = self.hosts.get_mut(name).filter(|host| !host.reachable) else { return };
        host.reachable = true;
        self.set_health(name, true);
        for live in self.pods_on(name) {
            let step = if live.pod.status.deleted.is_some() { PodStep::Exit } else { PodStep::Start };
            self.advance_pod(live.pod.uid, step);
        }
    }

    pub fn untaint(&mut self, name: &Str, key: &Str) {
        self.update_node(name, |node| node.machine.taints.retain(|taint| taint.key != *key));
    }

    /// Deletes the pods that do not tolerate one of the node's `NoExecute` taints.
    pub fn expel_intolerant(&mut self, name: &Str) {
        for live in self.pods_on(name) {
            let expels =
                |taint: &Taint| taint.effect == Effect::NoExecute && taint.repels(&live.spec.template.tolerations);
            if self.hosts[name].node.machine.taints.iter().any(expels) {
                self.delete_pod(live.pod.uid, None, Some("DeletionByTaintManager"));
            }
        }
    }

    fn set_health(&mut self, name: &Str, healthy: bool) {
        let now = self.agenda.now;
        self.update_node(name, |node| {
            (node.healthy, node.health_changed) = (healthy, now);
            let taints = &mut node.machine.taints;
            taints.retain(|taint| taint.key != UNREACHABLE_TAINT && taint.key != NOT_READY_TAINT);
            if !healthy {
                let unreachable = Taint::no_schedule(UNREACHABLE_TAINT);
                taints.extend([unreachable.clone(), Taint { effect: Effect::NoExecute, ..unreachable }]);
            }
        });
    }
}
