//! kube-scheduler's queue and cycle: each waiting pod is bound, nominated or refused.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    agenda::{Agenda, Due},
    cluster::{Cluster, LivePod},
    placement::Applicant,
};
use crate::{
    fit::{NodeId, Shape},
    model::*,
};

/// From a change until the scheduler has answered it.
const LATENCY: Span = Span::millis(10);
/// The search ends at this many feasible nodes, which is the fewest that kube-scheduler settles for.
const ENOUGH_NODES: usize = 100;

/// A pod's backoff after its first refusal, which doubles up to the longest. It ends on a whole second.
const FIRST_BACKOFF: Span = Span::seconds(1);
const LONGEST_BACKOFF: Span = Span::seconds(10);

/// By priority, then by age.
type Queue = BTreeMap<(Reverse<i32>, u64), Uid>;

#[derive(Default)]
pub(super) struct Scheduler {
    untried: Queue,
    refused: Queue,
    backoffs: FxHashMap<Uid, Backoff>,
    /// How many refusals there have been.
    refusals: u64,
    retry: Retry,
    planned: bool,
    /// Where in the list of nodes the next search begins.
    cursor: usize,
    /// How many pods of each priority have a node.
    priorities: BTreeMap<i32, i64>,
}

/// It does not delay a pod, but lets others of its priority go first. So newcomers can take the room that it waited for.
#[derive(Clone, Copy)]
struct Backoff {
    length: Span,
    until: Time,
    /// The number of its last refusal.
    turn: u64,
}

/// Which refused pods may have become schedulable.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Retry {
    #[default]
    None,
    WithTopologyRules,
    All,
}

/// What one cycle has found so far.
#[derive(Default)]
struct Cycle {
    /// Shapes that fit nowhere, with the message for their pods.
    hopeless: FxHashMap<Shape, Str>,
    /// Nominated pods, which hold their room against those behind them in the queue.
    reserved: Vec<(Arc<LivePod>, NodeId)>,
}

impl Scheduler {
    pub fn track(&mut self, before: Option<&LivePod>, after: Option<&LivePod>) {
        let queued =
            |live: &&LivePod| live.pod.status.unbound() && live.pod.status.unscheduled != Some(Unscheduled::Gated);
        match (before.filter(queued), after.filter(queued)) {
            (None, Some(live)) => drop(self.untried.insert(rank(live), live.pod.uid)),
            (Some(live), None) => {
                self.untried.remove(&rank(live));
                self.refused.remove(&rank(live));
                self.backoffs.remove(&live.pod.uid);
                if live.pod.status.nominated.is_some() {
                    self.retry_all();
                }
            }
            _ => {}
        }
    }

    pub fn seated(&mut self, live: &LivePod, times: i64) {
        self.retry = self.retry.max(if times > 0 { Retry::WithTopologyRules } else { Retry::All });
        let pods = self.priorities.entry(live.priority()).or_default();
        *pods += times;
        if *pods == 0 {
            self.priorities.remove(&live.priority());
        }
    }

    pub fn retry_all(&mut self) {
        self.retry = Retry::All;
    }

    pub fn plan_cycle(&mut self, agenda: &mut Agenda) {
        if self.refused.is_empty() {
            self.retry = Retry::None;
        }
        if !self.planned && (self.retry != Retry::None || !self.untried.is_empty()) {
            self.planned = true;
            agenda.after(LATENCY, Due::Schedule);
        }
    }

    fn back_off(&mut self, pod: Uid, now: Time) {
        let length = self.backoffs.get(&pod).map_or(FIRST_BACKOFF, |last| (last.length * 2).min(LONGEST_BACKOFF));
        let until = Time((now + length).0.div_euclid(FIRST_BACKOFF.0) * FIRST_BACKOFF.0);
        self.refusals += 1;
        self.backoffs.insert(pod, Backoff { length, until, turn: self.refusals });
    }

    pub fn has_pods_below(&self, priority: i32) -> bool {
        self.priorities.keys().next().is_some_and(|lowest| *lowest < priority)
    }
}

fn rank(live: &LivePod) -> (Reverse<i32>, u64) {
    (Reverse(live.priority()), live.serial)
}

impl Cluster {
    /// A new pod is first answered after `time`.
    pub fn hold_in_queue(&mut self, uid: Uid, time: Span) {
        if time > LATENCY && self.scheduler.untried.remove(&rank(&self.pods[&uid])).is_some() {
            self.agenda.after(time + LATENCY * -1, Due::Dequeue(uid));
        }
    }

    pub fn dequeue(&mut self, uid: Uid) {
        self.scheduler.track(None, self.pods.get(&uid).map(|live| &**live));
    }

    pub fn schedule(&mut self) {
        let Scheduler { untried, refused, backoffs, retry, planned, .. } = &mut self.scheduler;
        let retry = std::mem::take(retry);
        let is_due = |live: &&Arc<LivePod>| match retry {
            Retry::All => true,
            _ if live.pod.status.nominated.is_some() => true,
            Retry::WithTopologyRules => live.spec.template.has_topology_rules(),
            Retry::None => false,
        };
        let again = refused.values().map(|uid| &self.pods[uid]).filter(is_due);
        let mut due: Vec<_> = again.chain(untried.values().map(|uid| &self.pods[uid])).cloned().collect();
        due.sort_by_cached_key(|live| {
            let backoff = backoffs.get(&live.pod.uid);
            let until = backoff.map(|it| it.until).filter(|until| self.agenda.now < *until + FIRST_BACKOFF);
            let turn = backoff.map_or(u64::MAX, |it| it.turn);
            (Reverse(live.priority()), live.pod.status.nominated.is_none(), until, turn, live.serial)
        });
        // Binding takes a pod out again.
        refused.extend(std::mem::take(untried));
        *planned = false;

        let mut cycle = Cycle::default();
        for live in due {
            let applicant = self.placement.applicant(live);
            self.attempt(&applicant, &mut cycle);
        }
        cycle.reserved.iter().for_each(|(live, node)| self.placement.lift(live, *node));
    }

    fn attempt(&mut self, applicant: &Applicant, cycle: &mut Cycle) {
        let Applicant { live, shape } = applicant;
        let known = live.spec.behaviour.refusal.as_ref().or_else(|| cycle.hopeless.get(shape));
        if let Some(message) = known {
            return self.refuse(live, message.clone(), None);
        }
        let feasible = self.feasible(applicant);
        if let Some(node) = self.best_host(live, &feasible) {
            self.bind_claims(live, &node);
            return self.update_pod(live.pod.uid, |status| {
                (status.node, status.unscheduled, status.nominated) = (Some(node), None, None);
            });
        }
        let (message, nominated) = (self.explain(applicant), self.preempt(applicant));
        match &nominated {
            Some(name) => {
                let node = self.hosts[name].id;
                self.placement.place(live, node);
                cycle.reserved.push((live.clone(), node));
            }
            None => drop(cycle.hopeless.insert(shape.clone(), message.clone())),
        }
        self.refuse(live, message, nominated);
    }

    /// Positions in `hosts`. The node that a pod is pinned to or nominated for is tried first, and alone.
    fn feasible(&mut self, applicant: &Applicant) -> Vec<usize> {
        let Self { hosts, placement, scheduler, .. } = self;
        let pod = &applicant.live.pod;
        let named = pod.pinned_to.as_ref().or(pod.status.nominated.as_ref()).and_then(|name| hosts.get_index_of(name));
        if let Some(at) = named.filter(|at| placement.fits(applicant, hosts[*at].id)) {
            return vec![at];
        }
        let start = scheduler.cursor.min(hosts.len());
        let all = (start..hosts.len()).chain(0..start);
        let feasible: Vec<_> = all.filter(|at| placement.fits(applicant, hosts[*at].id)).take(ENOUGH_NODES).collect();
        if let Some(last) = feasible.get(ENOUGH_NODES - 1) {
            scheduler.cursor = last + 1;
        }
        feasible
    }

    fn explain(&mut self, applicant: &Applicant) -> Str {
        let mut counts: BTreeMap<String, u32> = BTreeMap::new();
        for misfit in self.hosts.values().filter_map(|host| self.placement.check(applicant, host.id).err()) {
            *counts.entry(complaint(&misfit)).or_default() += 1;
        }
        let causes: Vec<_> = counts.iter().map(|(cause, nodes)| format!("{nodes} {cause}")).collect();
        match self.hosts.len() {
            0 => "no nodes available to schedule pods".into(),
            nodes => format!("0/{nodes} nodes are available: {}.", causes.join(", ")).into(),
        }
    }

    fn refuse(&mut self, live: &LivePod, message: Str, nominated: Option<Str>) {
        self.scheduler.back_off(live.pod.uid, self.agenda.now);
        let unscheduled = (!live.spec.behaviour.unmarked).then_some(Unscheduled::Refused { message });
        self.update_pod(live.pod.uid, |status| (status.unscheduled, status.nominated) = (unscheduled, nominated));
    }
}

fn complaint(misfit: &Misfit) -> String {
    let filter = match misfit {
        Misfit::Insufficient { resource, .. } => return format!("Insufficient {resource}"),
        Misfit::NodeSelector => "NodeAffinity",
        Misfit::Taint { .. } => "TaintToleration",
        Misfit::HostPort { .. } => "NodePorts",
        Misfit::PodAffinity { .. } | Misfit::PodAntiAffinity { .. } | Misfit::Repelled { .. } => "InterPodAffinity",
        Misfit::Spread { .. } | Misfit::MissingTopology { .. } => "PodTopologySpread",
        Misfit::VolumeTopology | Misfit::ClaimUnusable { .. } => "VolumeBinding",
        Misfit::ClaimInUse { .. } | Misfit::DiskConflict => "VolumeRestrictions",
        Misfit::AttachLimit { .. } => "NodeVolumeLimits",
    };
    format!("failed {filter}")
}
