//! Sets the proposed removals against the nodes that the live autoscaler closed.

use std::collections::BTreeMap;

use super::{
    Episode,
    EpisodeKind::{self, *},
    Findings, elapsed, toll,
};
use crate::{event::Event, model::*, state::State};

#[derive(Default)]
pub struct Removals {
    /// By node.
    standing: BTreeMap<Str, Proposal>,
    /// When the live autoscaler last took a node in place of this one.
    replaced: BTreeMap<Str, Time>,
}

struct Proposal {
    since: Time,
    group: Str,
    /// Unknown if it was made before the first record that is read.
    toll: Option<String>,
}

impl Removals {
    /// `state` does not hold the event yet.
    pub fn note(&mut self, state: &State, now: Time, event: &Event, found: &mut Findings) {
        match event {
            Event::Decided(decision) => {
                for NodeFinding { node, verdict } in &decision.plan.nodes {
                    if !matches!(verdict, NodeVerdict::Leaving | NodeVerdict::Unneeded { hold: Hold::Proposed }) {
                        self.lapse(node, now, format!("then {verdict}"), found);
                    }
                }
                for removal in &decision.plan.removals {
                    let proposal = Proposal { since: now, group: removal.group.clone(), toll: Some(toll(removal)) };
                    self.standing.entry(removal.node.clone()).or_insert(proposal);
                }
            }
            Event::ObjectSeen { object: Object::Node(node), .. } if node.closure.is_some() => {
                let was_open = state.world.nodes.get(&node.name).is_some_and(|old| old.closure.is_none());
                if let Some(group) = state.world.group_of(node).filter(|_| was_open) {
                    self.closed(state, now, &node.name, group, found);
                }
            }
            Event::ObjectGone { id } if id.source == Source::Nodes => {
                self.lapse(&id.key.name, now, "then it went, with no autoscaler's taint".into(), found);
            }
            _ => {}
        }
    }

    /// After a checkpoint.
    pub fn recall(&mut self, State { world, memory, time, .. }: &State) {
        self.standing.retain(|name, _| world.nodes.contains_key(name));
        for node in world.nodes.values().filter(|node| memory.proposes_removal(&node.name) && node.closure.is_none()) {
            let group = world.group_of(node).cloned().unwrap_or_default();
            self.standing.entry(node.name.clone()).or_insert(Proposal { since: *time, group, toll: None });
        }
    }

    pub fn finish(self, state: &State, end: Time, found: &mut Findings) {
        for (name, proposal) in self.standing {
            let (kind, ending) = match state.world.nodes.get(&name).and_then(|node| node.candidate_since) {
                Some(_) => (EarlierRemoval, "has marked it as unneeded, and has not removed it in"),
                None => (ExtraRemoval, "has kept it for"),
            };
            let ending = format!("The live autoscaler {ending} {}", elapsed(proposal.since, end));
            if end - proposal.since > found.tolerance {
                found.episodes.push(proposal.episode(kind, &name, None, &ending));
            } else {
                found.agree(end, |agreement| &mut agreement.close_calls);
            }
        }
    }

    fn closed(
        &mut self,
        State { world, memory, .. }: &State,
        now: Time,
        node: &Str,
        group: &Str,
        found: &mut Findings,
    ) {
        if let Some(proposal) = self.standing.remove(node) {
            if now - proposal.since <= found.tolerance {
                return found.agree(now, |agreement| &mut agreement.removals);
            }
            let ending = format!("The live autoscaler did so {} later", elapsed(proposal.since, now));
            return found.episodes.push(proposal.episode(EarlierRemoval, node, Some(now), &ending));
        }
        let is_spare = |(name, it): &(&Str, &NodeMemory)| {
            matches!(it.verdict, NodeVerdict::Unneeded { .. })
                && self.replaced.get(*name).is_none_or(|time| now - *time > found.tolerance)
                && world.nodes.get(*name).is_some_and(|it| it.closure.is_none() && world.group_of(it) == Some(group))
        };
        let Some(NodeMemory { verdict, .. }) = memory.nodes.get(node) else {
            return found.agree(now, |agreement| &mut agreement.close_calls);
        };
        let instead = match verdict {
            NodeVerdict::Unneeded { hold: Hold::Timer { until, .. } | Hold::Cooldown { until, .. } }
                if *until - now <= found.tolerance =>
            {
                return found.agree(now, |agreement| &mut agreement.removals);
            }
            NodeVerdict::Destination { from } => Some(from.clone()),
            NodeVerdict::AtMin { .. } | NodeVerdict::Limit { .. } => {
                memory.nodes.iter().find(is_spare).map(|(name, _)| name.clone())
            }
            _ => None,
        };
        let (kind, text) = match instead {
            Some(other) => {
                self.replaced.insert(other.clone(), now);
                (OtherNode, format!("The live autoscaler removed it, and tidelog had picked node {other}."))
            }
            None => (EpisodeKind::of_kept(verdict), format!("The live autoscaler removed it. For tidelog, {verdict}.")),
        };
        let (group, node) = (group.clone(), Some(node.clone()));
        found.episodes.push(Episode { kind, from: now, until: Some(now), group, node, text });
    }

    fn lapse(&mut self, node: &Str, now: Time, why: String, found: &mut Findings) {
        let was_replaced = self.replaced.remove(node).is_some_and(|time| now - time <= found.tolerance);
        let Some(proposal) = self.standing.remove(node).filter(|_| !was_replaced) else { return };
        if now - proposal.since <= found.tolerance {
            return found.agree(now, |agreement| &mut agreement.close_calls);
        }
        let ending = format!("The live autoscaler kept it for {}, and {why}", elapsed(proposal.since, now));
        found.episodes.push(proposal.episode(ExtraRemoval, node, Some(now), &ending));
    }
}

impl Proposal {
    fn episode(self, kind: EpisodeKind, node: &Str, until: Option<Time>, ending: &str) -> Episode {
        let toll = self.toll.map(|toll| format!(", {toll}")).unwrap_or_default();
        let text = format!("tidelog would remove it{toll}. {ending}.");
        Episode { kind, from: self.since, until, group: self.group, node: Some(node.clone()), text }
    }
}
