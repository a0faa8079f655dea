//! What tidelog concluded and did: verdicts, timers, backoffs, removals under way and open intents.

use std::collections::BTreeMap;

use super::{
    relocations::Relocations,
    world::{Before, FormerPod, World},
};
use crate::{event::Event, model::*};

/// How many boot times are kept for each group.
const BOOT_TIMES: usize = 20;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// One for each group of the catalog.
    pub groups: BTreeMap<Str, GroupMemory>,
    pub nodes: BTreeMap<Str, NodeMemory>,
    /// The pods that want a node and have had a verdict.
    pub pods: BTreeMap<Uid, PodMemory>,
    pub drains: BTreeMap<Str, Drain>,
    pub unsettled: BTreeMap<Uid, Unsettled>,
    /// By template.
    pub disputes: BTreeMap<Digest, Dispute>,
    pub relocations: Relocations,
}

impl Memory {
    /// Since when a node counts as unneeded, if it is found so at `now`.
    pub fn unneeded_since(&self, world: &World, node: &Node, now: Time) -> Time {
        let tainted = node.candidate_since.map(|since| world.log_time(since));
        let tainted = tainted.filter(|since| *since <= now && now < *since + world.policy.scale_down.candidate_ttl);
        self.nodes.get(&node.name).map_or(tainted, |memory| memory.unneeded_since).unwrap_or(now)
    }

    pub fn proposes_removal(&self, node: &str) -> bool {
        self.nodes.get(node).is_some_and(|memory| memory.verdict == NodeVerdict::Unneeded { hold: Hold::Proposed })
    }

    /// The proposals to grow that pods still wait for, or that may be for a minimum or for headroom.
    pub fn proposed_growth<'a>(&'a self, world: &'a World) -> impl Iterator<Item = &'a Resize> {
        self.groups.values().filter_map(|memory| memory.proposed_growth.as_ref()).filter(|resize| {
            let verdict = PodVerdict::Proposed { group: resize.group.clone() };
            self.pods.values().any(|pod| pod.verdict == verdict)
                || !world.policy.headroom.is_empty()
                || (world.policy.scale_up.enforce_min_size && resize.to <= world.catalog.groups[&resize.group].min)
        })
    }

    /// Whether the scheduler has refused the template's pods where they seem to fit, and bound none since.
    pub fn is_disputed(&self, template: Digest) -> bool {
        self.disputes.get(&template).is_some_and(|dispute| *dispute != Dispute::Partial)
    }

    /// `world` already holds the event.
    pub(super) fn apply(&mut self, world: &World, time: Time, event: &Event, before: &Before) {
        self.relocations.follow(world, time, event, before);
        match (event, before) {
            (Event::Started(_), _) => {
                let ended = world.blind_since.unwrap_or(time);
                self.groups.values_mut().for_each(|memory| memory.carry_over(ended, time));
            }
            (_, Before::Blind(gap)) => self.discount(world, *gap, time),
            (_, Before::Pod(old)) => self.follow_pod(world, old, time),
            (Event::ObjectSeen { object: Object::Node(node), .. }, _) => {
                if let Before::Node(old) = before
                    && old.uid != node.uid
                {
                    self.lose_node(world, old, time);
                }
                self.see_node(world, node, time);
            }
            (Event::ObjectGone { .. }, Before::Node(old)) => self.lose_node(world, old, time),
            (Event::CatalogRead(catalog), _) => {
                let mut old = std::mem::take(&mut self.groups);
                self.groups =
                    catalog.groups.keys().map(|id| (id.clone(), old.remove(id).unwrap_or_default())).collect();
            }
            (Event::GroupDescribed { group, details }, Before::Details(old))
                if old.template.is_some() && details.template.is_some() && old.template != details.template =>
            {
                self.edit(group, |memory| (memory.sample, memory.template_changed) = (None, Some(time)));
            }
            (Event::GroupRead(read), _) => {
                if let Before::Read { target, parked } = before {
                    if world.run.shadow {
                        self.edit(&read.group, |memory| memory.witness(world, *target, read.target, time));
                    }
                    let resumed = read.changed.iter().filter(|(instance, _)| parked.contains(instance));
                    resumed.for_each(|(instance, _)| self.resume(world, &read.group, instance, time));
                }
                self.edit(&read.group, |memory| memory.read(world, &world.groups[&read.group], read, time));
            }
            (Event::Braked(brake), Before::Clearance(old))
                if let Some(Clearance { groups, .. }) =
                    brake.clearance.as_ref().filter(|_| brake.clearance != *old) =>
            {
                let is_cleared = |id: &Str| groups.is_empty() || groups.contains(id);
                self.groups.iter_mut().filter(|(id, _)| is_cleared(id)).for_each(|(_, memory)| memory.backoff = None);
                self.pods.values_mut().for_each(|pod| pod.failed_by.retain(|id| !is_cleared(id)));
            }
            (Event::Sampled { group, sample }, _) => self.edit(group, |it| it.sample = Some((**sample).clone())),
            (Event::Decided(decision), _) => self.adopt(world, decision, time),
            (Event::Intended(intent), _) => self.begin(intent, time),
            (Event::Finished { action, outcome }, _) => self.finish(world, *action, outcome, time),
            (Event::Inspected { node, decision, .. }, _) => {
                self.advance(node, Some(*decision), Stage::Evicting, time);
            }
            (Event::RemovalEnded { removal, abandoned, .. }, _) => {
                self.end_removal(removal, abandoned.as_deref(), time)
            }
            (Event::Spared { group, instance }, _) => self.edit(group, |memory| {
                memory.discarding.remove(instance);
                memory.booting.entry(instance.clone()).and_modify(|boot| boot.spared = Some(time));
            }),
            _ => {}
        }
    }

    fn edit(&mut self, group: &str, change: impl FnOnce(&mut GroupMemory)) {
        self.groups.get_mut(group).map(change);
    }

    /// The removal that parked the machine is plainly over, so its node need not stay closed.
    fn resume(&mut self, world: &World, group: &str, instance: &Str, time: Time) {
        let boot = Boot { resumed: true, ..Boot::new(time, false) };
        self.edit(group, |memory| _ = memory.booting.insert(instance.clone(), boot));
        for node in world.nodes_of(instance) {
            self.nodes.entry(node.name.clone()).and_modify(|memory| memory.released = true);
        }
    }

    /// Time that nobody watched does not count toward a removal, and more of it than the timer resets the timer.
    fn discount(&mut self, world: &World, gap: Span, time: Time) {
        for (name, memory) in &mut self.nodes {
            for since in memory.unneeded_since.iter_mut().chain(&mut memory.succession.replaceable_since) {
                let timer = world.options(world.nodes.get(name).and_then(|node| world.group_of(node))).unneeded_time;
                *since = if gap > timer { time } else { (*since + gap).min(time) };
            }
        }
    }

    fn follow_pod(&mut self, world: &World, old: &FormerPod, time: Time) {
        let pod = || world.pods.get(&old.uid);
        if !old.status.unbound() || pod().is_some_and(|pod| pod.status.unbound()) {
            return;
        }
        let verdict = self.pods.remove(&old.uid).map(|memory| memory.verdict);
        let Some(dispute) = self.disputes.get_mut(&old.template) else { return };
        let node = pod().and_then(|pod| world.nodes.get(pod.status.node.as_ref()?));
        let is_new = |node: &Node| time < world.startup_deadline(node, &world.policy.groups);
        let trial_helped = *dispute == Dispute::Capped
            && node.is_some_and(|node| is_new(node))
            && matches!(verdict, Some(PodVerdict::Awaiting { .. } | PodVerdict::Disputed { .. }));
        if trial_helped || !world.unbound.values().any(|pod| pod.template == old.template) {
            self.disputes.remove(&old.template);
        } else if node.is_some() && *dispute == Dispute::Capped {
            *dispute = Dispute::Partial;
        }
    }

    fn see_node(&mut self, world: &World, node: &Node, time: Time) {
        if let (None, Some(memory)) = (&node.closure, self.nodes.get_mut(&node.name)) {
            memory.released = false;
        }
        let Some((id, group)) = self.groups.iter_mut().find(|(_, it)| it.booting.contains_key(&node.provider_id))
        else {
            return;
        };
        group.discarding.remove(&node.provider_id);
        if world.is_ready(node) || time >= group.startup_deadline(world, node, &world.options(Some(id))) {
            let boot = group.booting.remove(&node.provider_id).filter(|boot| !boot.orphaned && !boot.resumed);
            if let Some(boot) = boot.filter(|_| world.is_ready(node) && world.watching()) {
                group.boot_times.push(time - boot.since);
                group.boot_times.drain(..group.boot_times.len().saturating_sub(BOOT_TIMES));
            }
            group.last_join = Some(time);
        }
    }

    fn lose_node(&mut self, world: &World, node: &Node, time: Time) {
        self.nodes.remove(&node.name);
        let instance = &node.provider_id;
        for (id, group) in &mut self.groups {
            let state = world.groups[id].instance(instance);
            if state.is_some() || group.departed.contains_key(instance) {
                group.last_departure = Some(time);
            }
            if state.is_some_and(|state| *state != InstanceState::Deleting) && world.nodes_of(instance).next().is_none()
            {
                group.booting.insert(instance.clone(), Boot::new(time, true));
            }
        }
    }

    fn adopt(&mut self, world: &World, decision: &Decision, time: Time) {
        let plan = &decision.plan;
        for setback in &plan.setbacks {
            self.edit(&setback.group, |memory| memory.set_back(setback, time));
            for (uid, pod) in &mut self.pods {
                if matches!(&pod.verdict, PodVerdict::Awaiting { group, .. } if *group == setback.group) {
                    pod.failed_by.retain(|group| *group != setback.group);
                    pod.failed_by.push(setback.group.clone());
                    // A trial node that never came proves nothing.
                    if let Some(dispute @ Dispute::Capped) =
                        world.pods.get(uid).and_then(|pod| self.disputes.get_mut(&pod.template))
                    {
                        *dispute = Dispute::Untried;
                    }
                }
            }
        }
        for SlowLaunch { group, waited, .. } in &plan.slow_launches {
            self.edit(group, |memory| memory.slow_until = Some(time - *waited));
        }
        for Discard { group, instance, .. } in &plan.discards {
            self.edit(group, |memory| _ = memory.discarding.insert(instance.clone(), decision.id));
        }
        for PodFinding { verdict, pods } in &plan.pods {
            for pod in pods.iter().filter_map(|pod| world.pods.get(&pod.uid)) {
                let failed_by = self.pods.remove(&pod.uid).map(|old| old.failed_by).unwrap_or_default();
                self.pods.insert(pod.uid, PodMemory { verdict: verdict.clone(), since: time, failed_by });
                match (verdict, self.disputes.get(&pod.template)) {
                    (PodVerdict::Disputed { .. }, None) => _ = self.disputes.insert(pod.template, Dispute::Untried),
                    (PodVerdict::Awaiting { .. }, Some(Dispute::Untried)) => {
                        _ = self.disputes.insert(pod.template, Dispute::Capped)
                    }
                    _ => {}
                }
            }
        }
        for NodeFinding { node: name, verdict } in &plan.nodes {
            let Some(node) = world.nodes.get(name) else { continue };
            let old = self.nodes.get(name);
            let mut succession = old.map(|old| old.succession.clone()).unwrap_or_default();
            succession.replaceable_since = matches!(verdict, NodeVerdict::Replaceable { .. })
                .then(|| succession.replaceable_since.unwrap_or(time));
            let memory = NodeMemory {
                verdict: verdict.clone(),
                decision: decision.id,
                unneeded_since: match verdict {
                    NodeVerdict::Unneeded { hold: Hold::Headroom { .. } } => None,
                    NodeVerdict::Unneeded { .. } => Some(self.unneeded_since(world, node, time)),
                    NodeVerdict::Leaving => old.and_then(|old| old.unneeded_since),
                    _ => None,
                },
                failed_removal: old.and_then(|old| old.failed_removal),
                released: old.is_some_and(|old| old.released),
                vain_drains: old.and_then(|old| old.vain_drains),
                succession,
            };
            self.nodes.insert(name.clone(), memory);
        }
        if decision.proposal {
            return self.groups.iter_mut().for_each(|(id, memory)| memory.propose(id, plan, time));
        }
        self.follow_replacements(plan, time);
        for removal in &plan.removals {
            let drain = Drain { removal: removal.clone(), decision: decision.id, stage: Stage::Closing, since: time };
            self.drains.insert(removal.node.clone(), drain);
            self.nodes.entry(removal.node.clone()).and_modify(|memory| memory.released = false);
        }
    }

    fn follow_replacements(&mut self, plan: &Plan, time: Time) {
        for Replacement { nodes, group, lenders, .. } in &plan.replacements {
            self.edit(group, |memory| memory.last_replacement = Some(time));
            for node in nodes {
                let Some(NodeMemory { succession: it, .. }) = self.nodes.get_mut(node) else { continue };
                (it.bought, it.lenders) = (Some((group.clone(), time)), lenders.clone());
            }
        }
        for Retraction { node, until, .. } in &plan.retractions {
            let Some(NodeMemory { succession: it, .. }) = self.nodes.get_mut(node) else { continue };
            (it.bought, it.retractions, it.rests_until) = (None, it.retractions + 1, *until);
        }
    }

    fn begin(&mut self, intent: &Intent, time: Time) {
        let mut before = None;
        if let Some(resize) = intent.action.resize() {
            self.edit(&resize.group, |memory| {
                before = memory.assurance(time);
                memory.begin(intent, resize, time);
            });
        }
        if let Action::Delete { members, .. } = &intent.action {
            for node in members.iter().filter_map(|member| member.node.as_ref()) {
                self.advance(node, None, Stage::Deleting, time);
            }
        }
        self.unsettled.insert(intent.id, Unsettled { intent: intent.clone(), unknown: None, before });
    }

    fn finish(&mut self, world: &World, action: Uid, outcome: &Outcome, time: Time) {
        let Some(mut write) = self.unsettled.remove(&action) else { return };
        match (&write.intent.action, outcome) {
            (Action::Close { node, .. }, Outcome::Done) => {
                self.advance(node, write.intent.decision, Stage::Closed, time)
            }
            (Action::Delete { members, .. }, Outcome::Withheld) => {
                for node in members.iter().filter_map(|member| member.node.clone()) {
                    self.drains.entry(node).and_modify(|drain| drain.stage = Stage::Sealed);
                }
            }
            (Action::Seal { node }, Outcome::Done) => self.advance(node, write.intent.decision, Stage::Sealed, time),
            _ => {}
        }
        let Some(resize) = write.intent.action.resize() else { return };
        self.edit(&resize.group, |memory| memory.finish(&world.groups[&resize.group], &write, outcome, time));
        if let Outcome::Unknown(fault) = outcome {
            write.unknown = Some((time, fault.clone()));
            self.unsettled.insert(action, write);
        }
    }

    /// A late outcome of an earlier removal of the node names another decision, and changes nothing.
    fn advance(&mut self, node: &str, decision: Option<Uid>, stage: Stage, time: Time) {
        let Some(drain) = self.drains.get_mut(node) else { return };
        if decision.is_none_or(|id| id == drain.decision) && drain.stage < stage {
            (drain.stage, drain.since) = (stage, time);
        }
    }

    fn end_removal(&mut self, removal: &Removal, abandoned: Option<&Abandonment>, time: Time) {
        let stage = self.drains.remove(&removal.node).map(|drain| drain.stage);
        let unsent = stage.is_some_and(|stage| stage < Stage::Deleting);
        let (Some(why), Some(memory)) = (abandoned, self.nodes.get_mut(&removal.node)) else { return };
        // After a restart the log may be an old one, and a delete that it knows nothing of may be under way.
        memory.released = unsent && !matches!(why, Abandonment::Restarted | Abandonment::NodeGone);
        if matches!(why, Abandonment::Restarted | Abandonment::Doubt) {
            return;
        }
        memory.unneeded_since = None;
        if *why == Abandonment::Paused {
            return;
        }
        let has_evicted = stage >= Some(Stage::Evicting) && !removal.moves.is_empty();
        // One drain in vain may be bad luck, and a second is a pattern.
        let mut is_pattern = false;
        if has_evicted || matches!(why, Abandonment::PodStayed { .. }) {
            is_pattern = memory.vain_drains.is_some();
            *memory.vain_drains.get_or_insert(0) += 1;
        }
        if why.is_failure() || is_pattern {
            memory.failed_removal = Some(time);
        }
    }

    pub(super) fn recall(&mut self, recollection: &Recollection) {
        match recollection.clone() {
            Recollection::Group(id, memory) => drop(self.groups.insert(id, *memory)),
            Recollection::Node(name, memory) => drop(self.nodes.insert(name, memory)),
            Recollection::Pod(uid, memory) => drop(self.pods.insert(uid, memory)),
            Recollection::Drain(drain) => drop(self.drains.insert(drain.removal.node.clone(), drain)),
            Recollection::Unsettled(write) => drop(self.unsettled.insert(write.intent.id, write)),
            Recollection::Dispute(template, dispute) => _ = self.disputes.insert(template, dispute),
            Recollection::Relocation(template, it) => _ = self.relocations.0.insert(template, it),
        }
    }

    pub(super) fn restate(&self) -> impl Iterator<Item = Recollection> + '_ {
        (self.groups.iter().map(|(id, memory)| Recollection::Group(id.clone(), Box::new(memory.clone()))))
            .chain(self.nodes.iter().map(|(name, memory)| Recollection::Node(name.clone(), memory.clone())))
            .chain(self.pods.iter().map(|(uid, memory)| Recollection::Pod(*uid, memory.clone())))
            .chain(self.drains.values().cloned().map(Recollection::Drain))
            .chain(self.unsettled.values().cloned().map(Recollection::Unsettled))
            .chain(self.disputes.iter().map(|(template, dispute)| Recollection::Dispute(*template, *dispute)))
            .chain(self.relocations.0.iter().map(|(template, it)| Recollection::Relocation(*template, *it)))
    }
}
