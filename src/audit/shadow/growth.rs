//! Sets the proposed growth of each group against the rises of its target.

use std::collections::BTreeMap;

use super::{Episode, EpisodeKind::*, Findings, is_left_waiting};
use crate::{
    event::Event,
    model::*,
    report::{count, list},
    state::State,
};

#[derive(Default)]
pub struct Growth {
    bursts: Vec<Burst>,
    /// By group, a position in `bursts`.
    open: BTreeMap<Str, usize>,
    /// The pods that tidelog left waiting, with the bursts in which the live autoscaler grew meanwhile.
    unhelped: BTreeMap<Uid, Vec<(usize, PodVerdict)>>,
}

/// Proposals and rises of one group that belong together.
#[derive(Default)]
struct Burst {
    group: Str,
    from: Time,
    last: Time,
    /// In nodes.
    ours: u32,
    theirs: u32,
    /// The pods of our largest proposal, in words.
    causes: String,
    /// A waiting pod and its verdict, when theirs went beyond ours.
    witness: Option<(PodRef, PodVerdict)>,
    /// One that we would have left waiting, and that then got a node of the group.
    rescued: Option<(PodRef, PodVerdict)>,
}

impl Growth {
    /// `state` does not hold the event yet.
    pub fn note(&mut self, state: &State, now: Time, event: &Event, found: &mut Findings) {
        match event {
            Event::Decided(decision) => {
                for purchase in &decision.plan.purchases {
                    let Resize { group, from, to } = &purchase.resize;
                    // What was proposed before has been bought, so this is new demand.
                    let is_served = |at: &usize| self.bursts[*at].theirs >= self.bursts[*at].ours;
                    if !stands(state, group) && self.open.get(group).is_some_and(is_served) {
                        self.open.remove(group);
                    }
                    let at = self.burst(state, now, group, found.tolerance);
                    let burst = &mut self.bursts[at];
                    if burst.theirs + (to - from) > burst.ours {
                        (burst.ours, burst.causes) = (burst.theirs + (to - from), list(decision.plan.causes(purchase)));
                    }
                }
            }
            Event::GroupRead(read) => {
                let old = state.world.groups.get(&read.group).and_then(|group| group.size.as_ref());
                if let Some(old) = old.filter(|old| old.target < read.target) {
                    self.rise(state, now, &read.group, read.target - old.target, found);
                }
            }
            Event::PodChanged { uid, status } => self.follow(state, *uid, status),
            Event::PodSeen(pod) => self.follow(state, pod.uid, &pod.status),
            Event::PodGone { uid } => drop(self.unhelped.remove(uid)),
            _ => {}
        }
    }

    pub fn finish(self, state: &State, end: Time, found: &mut Findings) {
        for (at, burst) in self.bursts.into_iter().enumerate() {
            let Burst { group, from, last, ours, theirs, causes, witness, rescued } = burst;
            let still_stands = self.open.get(&group) == Some(&at) && stands(state, &group);
            let [our_nodes, their_nodes] =
                [ours, theirs].map(|it| if it == 0 { "none".into() } else { count(it, "node") });
            let theirs_first = format!("The live autoscaler added {their_nodes}, and tidelog would add {our_nodes}.");
            let (kind, text) = match (rescued, witness) {
                _ if (ours, theirs) == (0, 0) => continue,
                _ if ours == theirs => {
                    found.agree(last, |agreement| &mut agreement.scale_ups);
                    continue;
                }
                _ if still_stands && end - from <= found.tolerance => {
                    found.agree(last, |agreement| &mut agreement.close_calls);
                    continue;
                }
                _ if ours > theirs => {
                    let purpose = if causes.is_empty() { "to reach its size".into() } else { format!("for {causes}") };
                    (
                        MoreGrowth,
                        format!("tidelog would add {our_nodes} {purpose}. The live autoscaler added {their_nodes}."),
                    )
                }
                (Some((pod, verdict)), _) => {
                    (RefusedGrowth, format!("{theirs_first} Pod {pod} got a node there, but for tidelog, {verdict}."))
                }
                (None, Some((pod, verdict))) => (LessGrowth, format!("{theirs_first} Pod {pod}: {verdict}.")),
                (None, None) => (LessGrowth, format!("{theirs_first} No other pod was waiting.")),
            };
            found.episodes.push(Episode {
                kind,
                from,
                until: (!still_stands).then_some(last),
                group,
                node: None,
                text,
            });
        }
    }

    fn rise(&mut self, state: &State, now: Time, group: &Str, nodes: u32, found: &mut Findings) {
        let State { world, memory, .. } = state;
        let waiting = || world.waiting();
        let is_unjudged = waiting().any(|pod| !memory.pods.contains_key(&pod.uid));
        let at = self.burst(state, now, group, found.tolerance);
        let burst = &mut self.bursts[at];
        burst.theirs += nodes;
        if burst.theirs > burst.ours && is_unjudged {
            // The live autoscaler answered these pods before tidelog had.
            burst.theirs = burst.ours;
            return found.agree(now, |agreement| &mut agreement.close_calls);
        }
        let ours = PodVerdict::Proposed { group: group.clone() };
        for (pod, PodMemory { verdict, .. }) in waiting().filter_map(|pod| Some((pod, memory.pods.get(&pod.uid)?))) {
            // A pod that waits for good says least about this rise.
            let tells_more = |(_, known): &(PodRef, PodVerdict)| is_left_waiting(known) && !is_left_waiting(verdict);
            if *verdict != ours && burst.witness.as_ref().is_none_or(tells_more) {
                burst.witness = Some((world.pod_ref(pod), verdict.clone()));
            }
            if is_left_waiting(verdict) && burst.theirs > burst.ours {
                let known = self.unhelped.entry(pod.uid).or_default();
                known.retain(|(earlier, _)| *earlier != at);
                known.push((at, verdict.clone()));
            }
        }
    }

    /// The position of the group's burst that takes in this moment.
    fn burst(&mut self, state: &State, now: Time, group: &Str, tolerance: Span) -> usize {
        let goes_on = |at: &usize| now - self.bursts[*at].last <= tolerance || stands(state, group);
        let at = self.open.get(group).copied().filter(goes_on).unwrap_or(self.bursts.len());
        if at == self.bursts.len() {
            self.bursts.push(Burst { group: group.clone(), from: now, ..Burst::default() });
            self.open.insert(group.clone(), at);
        }
        self.bursts[at].last = now;
        at
    }

    fn follow(&mut self, State { world, .. }: &State, uid: Uid, status: &PodStatus) {
        let Some(name) = &status.node else { return };
        let (Some(rises), Some(pod)) = (self.unhelped.remove(&uid), world.pods.get(&uid)) else { return };
        let group = world.nodes.get(name).and_then(|node| world.group_of(node));
        if let Some((at, verdict)) = rises.into_iter().rfind(|(at, _)| Some(&self.bursts[*at].group) == group) {
            self.bursts[at].rescued.get_or_insert((world.pod_ref(pod), verdict));
        }
    }
}

fn stands(State { world, memory, .. }: &State, group: &Str) -> bool {
    memory.proposed_growth(world).any(|resize| resize.group == *group)
}
