//! The cluster as the trace tells it, and what the autoscaler had the means to know of it.

use std::{collections::BTreeMap, sync::Arc};

use tidelog::model::*;
use tidelog::sim::{Change, Fact, GroupSpec, NodeEdit, Setup, WatchTurn};

/// By then a write has landed and shows in every read.
const SHOWING_TIME: Span = Span::seconds(30);

/// For this long an acknowledged write outweighs reads, which hides what someone else did just before it.
const BELIEF_TIME: Span = Span::seconds(90);

pub struct Truth<'a> {
    pub setup: &'a Setup,
    pub now: Time,
    pub pods: BTreeMap<Uid, TruePod>,
    pub nodes: BTreeMap<Str, TrueNode>,
    pub objects: BTreeMap<ObjectId, Object>,
    /// Pods that no longer wait for a node, with when they stopped.
    pub served: Vec<(Time, TruePod)>,
    pub launches: Vec<Launch>,
    pub disk_is_full: bool,
    pub pod_watch_stopped: Option<Time>,
    pub nodes_listed: Option<Time>,
    /// The moment that the latest read of each group showed.
    pub reads: BTreeMap<Str, Time>,
    /// For each write to the cloud: when it was sent, to which group, and the reads before it.
    writes: BTreeMap<Uid, (Time, Str, BTreeMap<Str, Time>)>,
    /// When each group was last changed by someone else, or by a write whose record is lost.
    surprises: BTreeMap<Str, Time>,
    /// When each instance's node is first ready, seen ahead.
    ready_at: BTreeMap<Str, Time>,
    /// How far the autoscaler's clock is ahead: now, and when it last started.
    skews: [Span; 2],
}

#[derive(Clone)]
pub struct TruePod {
    pub pod: Pod,
    pub template: Arc<PodTemplate>,
    pub bound: Time,
    pub terminating_since: Option<Time>,
}

pub struct TrueNode {
    pub node: Node,
    pub cordoned_by_a_person: bool,
    pub annotated: Option<Time>,
    /// The last consistent read of it since it was sealed.
    pub cleared: Option<Time>,
}

pub struct Launch {
    pub group: Str,
    pub time: Time,
    pub ready: Time,
}

impl TruePod {
    pub fn is_waiting(&self) -> bool {
        self.pod.status.node.is_none() && self.template.role == Role::Ordinary
    }

    pub fn is_terminating(&self) -> bool {
        self.pod.status.deleted.is_some()
    }
}

impl<'a> Truth<'a> {
    pub fn new(setup: &'a Setup, trace: &[(Time, Fact)]) -> Self {
        let mut ready_at = BTreeMap::new();
        for (time, fact) in trace {
            if let Fact::Object(_, Object::Node(node)) = fact
                && is_ready(setup, node)
            {
                ready_at.entry(node.provider_id.clone()).or_insert(*time);
            }
        }
        let (pods, nodes, objects, served, launches, reads, writes, surprises) = Default::default();
        let (now, disk_is_full, pod_watch_stopped, nodes_listed) = (setup.start, false, None, None);
        Self {
            setup,
            now,
            pods,
            nodes,
            objects,
            served,
            launches,
            disk_is_full,
            pod_watch_stopped,
            nodes_listed,
            reads,
            writes,
            surprises,
            ready_at,
            skews: [Span::ZERO; 2],
        }
    }

    pub fn groups(&self) -> impl Iterator<Item = &'a GroupSpec> + use<'a> {
        self.setup.groups.iter().map(|(group, _)| group)
    }

    pub fn group(&self, name: &str) -> &'a GroupSpec {
        self.groups().find(|group| group.name == name).unwrap()
    }

    pub fn count_nodes(&self, group: &Str) -> u32 {
        self.nodes.values().filter(|it| group_of(self.setup, &it.node).name == *group).count() as u32
    }

    pub fn node_of(&self, instance: &Str) -> Option<&TrueNode> {
        self.nodes.values().find(|it| it.node.provider_id == *instance)
    }

    /// Without DaemonSets' pods.
    pub fn pods_on<'t>(&'t self, node: &'t Str) -> impl Iterator<Item = &'t TruePod> {
        self.pods
            .values()
            .filter(move |it| it.pod.status.node.as_ref() == Some(node) && it.template.role == Role::Ordinary)
    }

    pub fn is_expendable(&self, pod: &TruePod) -> bool {
        pod.template.priority.unwrap() < self.setup.policy.expendable_below
    }

    pub fn sent(&self, write: Uid) -> Time {
        self.writes[&write].0
    }

    /// Whether these reads cannot tell the autoscaler the group's size: there is none, or someone else changed it since.
    pub fn is_surprise(&self, group: &Str, reads: &BTreeMap<Str, Time>) -> bool {
        let is_after =
            |read: &Time| self.surprises.get(group).is_none_or(|time| *read >= *time + SHOWING_TIME + BELIEF_TIME);
        reads.get(group).map_or(self.group(group).managed || self.surprises.contains_key(group), |read| !is_after(read))
    }

    pub fn reads_before(&self, write: Uid) -> &BTreeMap<Str, Time> {
        &self.writes[&write].2
    }

    pub fn learn(&mut self, fact: &Fact) {
        let now = self.now;
        match fact {
            Fact::Pod(pod, template) => {
                let terminating_since = pod.status.deleted.map(|_| now);
                let mut new = TruePod { pod: pod.clone(), template: template.clone(), bound: now, terminating_since };
                match self.pods.remove(&pod.uid) {
                    Some(old) if old.is_waiting() && !new.is_waiting() => self.served.push((now, old)),
                    Some(old) => {
                        (new.bound, new.terminating_since) = (old.bound, old.terminating_since.or(terminating_since))
                    }
                    None => {}
                }
                self.pods.insert(pod.uid, new);
            }
            Fact::PodGone(uid) => {
                self.served.extend(self.pods.remove(uid).filter(TruePod::is_waiting).map(|it| (now, it)))
            }
            Fact::Object(_, Object::Node(node)) => self.see_node(node),
            Fact::Object(id, object) => drop(self.objects.insert(id.clone(), object.clone())),
            Fact::ObjectGone(id) if id.source == Source::Nodes => drop(self.nodes.remove(&id.key.name)),
            Fact::ObjectGone(id) => drop(self.objects.remove(id)),
            Fact::Launched { group, instance } => {
                let ready = self.ready_at.get(instance).copied().unwrap_or(Time::NEVER);
                self.launches.push(Launch { group: group.clone(), time: now, ready });
            }
            Fact::Sent(Intent { id, action, .. }) => {
                let write = action.resize().map(|resize| (*id, (now, resize.group.clone(), self.reads.clone())));
                self.writes.extend(write);
            }
            Fact::GroupRead { group, as_of } => drop(self.reads.insert(group.clone(), *as_of)),
            Fact::Inspected { node } => {
                self.nodes
                    .get_mut(node)
                    .filter(|it| is_sealed(&it.node))
                    .into_iter()
                    .for_each(|it| it.cleared = Some(now));
            }
            Fact::NodesListed => self.nodes_listed = Some(now),
            Fact::Forgotten => {
                let unshown = self.writes.values().filter(|(sent, ..)| now < *sent + SHOWING_TIME);
                self.surprises.extend(unshown.map(|(_, group, _)| (group.clone(), now)));
                self.reads.clear();
            }
            Fact::Changed(change) => self.see_change(change),
            Fact::Landed { .. } | Fact::Withheld(_) | Fact::Snagged(..) => {}
        }
    }

    fn see_node(&mut self, node: &Node) {
        let old = self.nodes.remove(&node.name);
        let new = TrueNode {
            node: node.clone(),
            cordoned_by_a_person: old.as_ref().is_some_and(|old| old.cordoned_by_a_person),
            annotated: old
                .as_ref()
                .and_then(|old| old.annotated)
                .or(Some(self.now))
                .filter(|_| node.scale_down_disabled),
            cleared: old.and_then(|old| old.cleared).filter(|_| is_sealed(node)),
        };
        self.nodes.insert(node.name.clone(), new);
    }

    fn see_change(&mut self, change: &Change) {
        match change {
            Change::Node(name, NodeEdit::Cordon(on)) => {
                let Some(it) = self.nodes.get_mut(name) else { return };
                // On top of the autoscaler's cordon, a person's leaves no trace.
                let is_owned = it.node.closure.as_ref().is_some_and(|closure| closure.owns_cordon == Some(true));
                it.cordoned_by_a_person = *on && !is_owned;
            }
            Change::FillDisk(_) => self.disk_is_full = true,
            Change::FreeDisk => self.disk_is_full = false,
            Change::Skew(skew) => self.skews[0] = *skew,
            Change::Start => {
                // A clock that leaps between two runs cannot be told from a long pause, which a launch may have outlasted.
                if self.skews[0] > self.skews[1] {
                    self.launches.clear();
                }
                self.skews[1] = self.skews[0];
            }
            Change::Watch(Source::Pods, WatchTurn::Hang | WatchTurn::Break) => {
                self.pod_watch_stopped.get_or_insert(self.now);
            }
            Change::Watch(Source::Pods, _) => self.pod_watch_stopped = None,
            Change::Resize(group, _) | Change::Reclaim(group, _) | Change::RecoverGroup(group) => {
                self.surprises.insert(group.clone(), self.now);
            }
            _ => {}
        }
    }
}

fn is_sealed(node: &Node) -> bool {
    node.closure.as_ref().is_some_and(|closure| closure.deleting_since.is_some())
}

pub fn group_of<'a>(setup: &'a Setup, node: &Node) -> &'a GroupSpec {
    setup
        .groups
        .iter()
        .map(|(group, _)| group)
        .find(|group| node.name.starts_with(&format!("{}-", group.name)))
        .unwrap()
}

/// It is all that its group promises, and no more.
pub fn is_ready(setup: &Setup, node: &Node) -> bool {
    let promised = &group_of(setup, node).machine;
    node.healthy && node.machine.taints == promised.taints && node.machine.allocatable == promised.allocatable
}
