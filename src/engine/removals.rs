//! Takes a node through its removal: close, inspect, evict, seal, inspect again, delete.
//!
//! A restart gives up every removal that has not reached the cloud, so only the stage is in the log.

use std::collections::{BTreeMap, BTreeSet};

use super::{Command, Inspection, evictions::Evictions, recorder::Recorder};
use crate::{
    event::Event,
    model::*,
    plan::{Clock, DrainRules},
    state::{RESTARTED, SETTLING_TIME, View, World},
};

/// A delete is sent only this soon after the consistent read that cleared it.
pub(super) const FRESHNESS: Span = Span::seconds(5);
/// And only this soon after the seal, by whose age another run judges whether a delete may still land.
const SEAL_LIFE: Span = Span::seconds(45);

#[derive(Default)]
pub(super) struct Removals {
    progress: BTreeMap<Str, Progress>,
    /// The inspections in flight, with the decision that each is for.
    inspecting: BTreeMap<Str, Uid>,
}

#[derive(Default)]
struct Progress {
    evictions: Evictions,
    /// When its pods were gone, and whether anything still holds its seal back.
    emptied: Option<Time>,
    sealable: bool,
    /// When the last inspection found it empty and sealed.
    cleared: Option<Time>,
    doubt_since: Option<Time>,
}

impl Removals {
    pub fn drive(&mut self, log: &mut Recorder, clock: &mut Clock) {
        let drains: Vec<_> =
            log.state.memory.drains.values().filter(|it| it.stage < Stage::Deleting).cloned().collect();
        for drain in &drains {
            if log.state.memory.drains.contains_key(&drain.removal.node)
                && let Err(why) = self.step(log, clock, drain)
            {
                self.end(log, &drain.removal.node, Some(why));
            }
        }
        for group in drains.iter().map(|drain| &drain.removal.group).collect::<BTreeSet<_>>() {
            let (world, memory) = (&log.state.world, &log.state.memory);
            if !is_in_doubt(world, group) && memory.groups[group].writing.is_none() {
                self.seal(log, group);
                self.delete(log, group);
            }
        }
    }

    pub fn end(&mut self, log: &mut Recorder, node: &Str, abandoned: Option<Abandonment>) {
        let Some(Drain { removal, decision, .. }) = log.state.memory.drains.get(node).cloned() else { return };
        self.progress.remove(node);
        let group = removal.group.clone();
        let ends_group =
            abandoned.as_ref().is_some_and(|why| !matches!(why, Abandonment::NodeGone | Abandonment::Restarted))
                && log.state.world.options(Some(&group)).zero_or_max;
        log.record(Event::RemovalEnded { removal: Box::new(removal), decision, abandoned: abandoned.map(Box::new) });
        if ends_group {
            self.abandon(log, Abandonment::WholeGroup, |drain| drain.removal.group == group);
        }
    }

    pub fn abandon_all(&mut self, log: &mut Recorder) {
        self.abandon(log, Abandonment::Restarted, |_| true);
    }

    pub fn finished(&mut self, log: &mut Recorder, write: &Unsettled, outcome: &Outcome) {
        let failure = match (outcome, &write.unknown) {
            (Outcome::Done | Outcome::Landed, _) => None,
            (Outcome::Lost, Some((_, fault))) if fault.code == RESTARTED => Some(Abandonment::Restarted),
            (Outcome::Failed(fault) | Outcome::Unknown(fault), _) | (Outcome::Lost, Some((_, fault))) => {
                Some(Abandonment::CallFailed { fault: fault.clone() })
            }
            (Outcome::Withheld | Outcome::Lost, _) => Some(Abandonment::Doubt),
        };
        match &write.intent.action {
            Action::Evict { node, .. } => {
                if let Some(progress) = self.progress.get_mut(node) {
                    progress.evictions.finished(log.now, write.intent.id, outcome);
                }
            }
            Action::Close { node, .. } | Action::Seal { node } => {
                let is_current = log.state.memory.drains.get(node).map(|drain| drain.decision) == write.intent.decision;
                if failure.is_some() && is_current {
                    self.end(log, node, failure);
                }
            }
            Action::Delete { resize, members } if !matches!(outcome, Outcome::Unknown(_)) => {
                for Member { instance, node, .. } in members {
                    // Where a cloud takes a call for each, it may have stopped half-way.
                    let group = log.state.world.groups.get(&resize.group).filter(|_| *outcome == Outcome::Lost);
                    let went = group.is_some_and(|group| group.is_going(instance));
                    node.iter().for_each(|node| self.end(log, node, failure.clone().filter(|_| !went)));
                }
            }
            _ => {}
        }
    }

    pub fn inspected(&mut self, log: &mut Recorder, node: &Str, reply: Result<Box<Inspection>, Fault>) {
        let decision = self.inspecting.remove(node);
        let Some(drain) = log.state.memory.drains.get(node).filter(|it| Some(it.decision) == decision).cloned() else {
            return;
        };
        let inspection = reply.map_err(|fault| Abandonment::CallFailed { fault });
        if let Err(why) = inspection.and_then(|inspection| self.judge(log, &drain, &inspection)) {
            self.end(log, node, Some(why));
        }
    }

    fn abandon(&mut self, log: &mut Recorder, why: Abandonment, chosen: impl Fn(&Drain) -> bool) {
        let drains = log.state.memory.drains.values().filter(|drain| drain.stage < Stage::Deleting && chosen(drain));
        for node in drains.map(|drain| drain.removal.node.clone()).collect::<Vec<_>>() {
            self.end(log, &node, Some(why.clone()));
        }
    }

    fn step(&mut self, log: &mut Recorder, clock: &mut Clock, drain: &Drain) -> Result<(), Abandonment> {
        let (world, Removal { node: name, group, .. }) = (&log.state.world, &drain.removal);
        let progress = self.progress.entry(name.clone()).or_default();
        let delays_deletion = still_removable(world, drain, world.nodes.get(name).map(|node| &**node))?.delays_deletion;
        progress.doubt_since = is_in_doubt(world, group).then(|| progress.doubt_since.unwrap_or(log.now));
        if let Some(since) = progress.doubt_since {
            let may_pass = world.grow_only.is_none() && clock.is_before(since + SETTLING_TIME);
            return if may_pass { Ok(()) } else { Err(Abandonment::Doubt) };
        }
        let policy = &world.policy.drain;
        let inspects = match drain.stage {
            Stage::Closing => {
                if !log.is_writing_node(name) {
                    log.intend(Some(drain.decision), Action::Close { node: name.clone(), cordon: policy.cordon });
                }
                false
            }
            // The scheduler may have chosen the node before it saw the taint.
            Stage::Closed => !clock.is_before(drain.since + policy.delay_after_taint),
            Stage::Evicting => {
                let timeout = policy.deletion_delay_timeout;
                if progress.evictions.drive(log, clock, drain)? {
                    let emptied = *progress.emptied.get_or_insert(log.now);
                    progress.sealable = !(delays_deletion && clock.is_before(emptied + timeout));
                }
                false
            }
            Stage::Sealed if !clock.is_before(drain.since + SEAL_LIFE) => return Err(Abandonment::Doubt),
            Stage::Sealed => {
                if let Some(pod) = occupant(log, clock, name) {
                    return Err(Abandonment::PodArrived { pod });
                }
                progress.cleared.take_if(|time| !clock.is_before(*time + FRESHNESS));
                progress.cleared.is_none() && log.state.memory.groups[group].writing.is_none()
            }
            Stage::Deleting => false,
        };
        if inspects && !self.inspecting.contains_key(name) {
            self.inspecting.insert(name.clone(), drain.decision);
            log.send(Command::Inspect(name.clone()));
        }
        Ok(())
    }

    fn judge(
        &mut self,
        log: &mut Recorder,
        drain: &Drain,
        Inspection { node, pods }: &Inspection,
    ) -> Result<(), Abandonment> {
        let live = pods.iter().filter(|seen| seen.template.role == Role::Ordinary && !seen.pod.status.finished());
        let (name, decision) = (&drain.removal.node, drain.decision);
        log.record(Event::Inspected { node: name.clone(), decision, pods: live.map(|seen| seen.name()).collect() });
        let world = &log.state.world;
        let closure = still_removable(world, drain, node.as_ref())?
            .closure
            .as_ref()
            .filter(|closure| !closure.lifted)
            .ok_or(Abandonment::NodeChanged)?;
        let progress = self.progress.entry(name.clone()).or_default();
        if drain.stage == Stage::Closed {
            progress.evictions = Evictions::plan(world, log.now, &drain.removal, pods)?;
            return Ok(());
        }
        closure.deleting_since.ok_or(Abandonment::NodeChanged)?;
        let mut rules = DrainRules::new(world);
        for seen in pods {
            if rules.fate(&mut Clock::at(log.now), &seen.pod, &seen.template).needs_draining()
                || !progress.evictions.may_leave_behind(&drain.removal, seen)
            {
                return Err(Abandonment::PodArrived { pod: seen.name() });
            }
        }
        progress.cleared = Some(log.now);
        Ok(())
    }

    /// The group's drains for which `is_ready` holds. Those of a zero-or-max group go on together or not at all.
    fn ready(&self, log: &Recorder, group: &Str, is_ready: impl Fn(&Progress) -> bool) -> Vec<Drain> {
        let drains = || log.state.memory.drains.values().filter(|drain| drain.removal.group == *group);
        let is_ready = |drain: &&Drain| self.progress.get(&drain.removal.node).is_some_and(&is_ready);
        let waits = log.state.world.options(Some(group)).zero_or_max && !drains().all(|drain| is_ready(&drain));
        drains().filter(|drain| !waits && is_ready(drain)).cloned().collect()
    }

    fn seal(&self, log: &mut Recorder, group: &Str) {
        for Drain { removal, decision, stage, .. } in self.ready(log, group, |progress| progress.sealable) {
            if stage == Stage::Evicting && !log.is_writing_node(&removal.node) {
                log.intend(Some(decision), Action::Seal { node: removal.node });
            }
        }
    }

    /// One call for all the cleared nodes, in the name of the decision that has waited longest.
    fn delete(&mut self, log: &mut Recorder, group: &Str) {
        let mut drains = self.ready(log, group, |progress| progress.cleared.is_some());
        drains.sort_by_key(|drain| drain.since);
        // One that the cloud will not part with must not fail the others again.
        let memory = &log.state.memory;
        let has_failed = |drain: &Drain| {
            let failed = memory.nodes.get(&drain.removal.node).and_then(|node| node.failed_removal);
            failed.is_some() && failed <= memory.groups[group].last_failed_delete
        };
        if let Some(at) =
            drains.iter().position(has_failed).filter(|_| !log.state.world.options(Some(group)).zero_or_max)
        {
            drains.truncate(at.max(1));
        }
        let Some(decision) = drains.first().map(|drain| drain.decision) else { return };
        let census = log.state.census(log.now);
        let standing = census.group(group).expect("a group that is not in doubt is in the census");
        if standing.live() < standing.bounds.min + drains.len() as u32 {
            let surplus = &drains.last().expect("one named the decision").removal.node;
            self.end(log, surplus, Some(Abandonment::NoLongerAllowed));
            return self.delete(log, group);
        }
        let member = |Drain { removal, decision: own, .. }: Drain| Member {
            labels: log.state.world.nodes[&removal.node].machine.labels.clone(),
            instance: removal.instance,
            node: Some(removal.node),
            failed: false,
            decision: (own != decision).then_some(own),
        };
        let resize = Resize { group: group.clone(), from: standing.target, to: standing.target - drains.len() as u32 };
        let members = drains.into_iter().map(member).collect();
        log.intend(Some(decision), Action::Delete { resize, members });
    }
}

/// A pod that the watch shows on the node, and that must not go down with it.
fn occupant(log: &mut Recorder, clock: &mut Clock, node: &Str) -> Option<PodRef> {
    let View { world, layout, .. } = log.state.view(log.now);
    let tenants = layout.index.tenants(layout.index.find_node(node)?).iter().map(|tenant| tenant.pod.uid);
    let mut rules = DrainRules::new(world);
    let pods = tenants.chain(layout.expendable_on(node)).map(|uid| &world.pods[&uid]);
    pods.filter(|pod| rules.fate(clock, pod, world.template(pod)).needs_draining()).map(|pod| world.pod_ref(pod)).min()
}

fn is_in_doubt(world: &World, group: &str) -> bool {
    world.grow_only.is_some() || !world.watching() || !world.groups.get(group).is_some_and(|group| group.readable())
}

fn still_removable<'n>(
    world: &World,
    Drain { removal, stage, .. }: &Drain,
    node: Option<&'n Node>,
) -> Result<&'n Node, Abandonment> {
    let node = node.ok_or(Abandonment::NodeGone)?;
    let group = world.groups.get(&removal.group).ok_or(Abandonment::Doubt)?;
    let recovered = removal.kind == RemovalKind::Unready && world.is_ready(node);
    let is_shared = world.nodes_of(&removal.instance).any(|twin| twin.name != node.name);
    let reopened = *stage >= Stage::Evicting && node.closure.as_ref().is_some_and(|closure| closure.lifted);
    if reopened || node.provider_id != removal.instance || node.scale_down_disabled || recovered || is_shared {
        Err(Abandonment::NodeChanged)
    } else if group.is_going(&removal.instance) {
        Err(Abandonment::NodeGone)
    } else if world.brake.on_shrinking(&removal.group).is_some() {
        Err(Abandonment::Paused)
    } else if !world.policy.scale_down.enabled {
        Err(Abandonment::NoLongerAllowed)
    } else {
        Ok(node)
    }
}
