//! An episode lasts for as long as the two sides propose different things for one node or one group.

use std::collections::BTreeMap;

use crate::{
    audit::shadow::{
        Episode,
        EpisodeKind::{self, *},
        elapsed, is_left_waiting, toll,
    },
    engine::Follower,
    model::*,
    report::count,
    state::State,
};

#[derive(Default)]
pub struct Side {
    pub follower: Follower,
    /// Those that stand, by node.
    removals: BTreeMap<Str, Removal>,
}

impl Side {
    pub fn state(&self) -> &State {
        self.follower.state()
    }

    pub fn pass(&mut self, now: Time, scope: Scope) {
        let plan = self.follower.pass(now, scope);
        self.removals.extend(plan.removals.into_iter().map(|removal| (removal.node.clone(), removal)));
        self.removals.retain(|node, _| self.follower.state().memory.proposes_removal(node));
    }

    fn verdict(&self, node: &str) -> Option<&NodeVerdict> {
        self.state().memory.nodes.get(node).map(|memory| &memory.verdict)
    }

    /// The nodes that it would add, by group.
    fn additions(&self) -> BTreeMap<&Str, u32> {
        let State { world, memory, .. } = self.state();
        memory.proposed_growth(world).map(|Resize { group, from, to }| (group, to - from)).collect()
    }
}

#[derive(Default)]
pub struct Contrast {
    ended: Vec<Episode>,
    /// By node, with the position of the side that would remove it.
    removals: BTreeMap<Str, (usize, Episode)>,
    /// By group, with how many more nodes the change would add at its widest.
    growth: BTreeMap<Str, (i64, Episode)>,
}

impl Contrast {
    pub fn compare(&mut self, now: Time, sides: &[Side; 2]) {
        self.compare_removals(now, sides);
        self.compare_growth(now, sides);
    }

    pub fn finish(mut self, end: Time) -> Vec<Episode> {
        for (_, mut episode) in self.removals.into_values() {
            episode.text += &format!(" That still held at the end, {} later.", elapsed(episode.from, end));
            self.ended.push(episode);
        }
        self.ended.extend(self.growth.into_values().map(|(_, episode)| episode));
        self.ended
    }

    fn compare_removals(&mut self, now: Time, sides: &[Side; 2]) {
        let is_alone = |side: usize, node: &Str| {
            sides[side].removals.contains_key(node) && !sides[1 - side].removals.contains_key(node)
        };
        for (node, (side, mut episode)) in self.removals.extract_if(.., |node, (side, _)| !is_alone(*side, node)) {
            let after = elapsed(episode.from, now);
            match sides[side].verdict(&node) {
                _ if sides[1 - side].removals.contains_key(&node) => {
                    episode.kind = [LaterRemoval, EarlierRemoval][side];
                    episode.text += &format!(" Both would remove it {after} later.");
                }
                None | Some(NodeVerdict::Leaving) if side == 0 => {}
                _ if sides[side].state().world.nodes.get(&node).is_some_and(|node| node.closure.is_some()) => {
                    episode.kind = EarlierRemoval;
                    episode.text += &format!(" It was closed for removal {after} later.");
                }
                None | Some(NodeVerdict::Leaving) => episode.text += &format!(" It went {after} later."),
                Some(verdict) => episode.text += &format!(" That held for {after}, and then {verdict}."),
            }
            self.ended.push(Episode { until: Some(now), ..episode });
        }
        for (side, Side { removals, .. }) in sides.iter().enumerate() {
            for (node, removal) in removals.iter().filter(|(node, _)| is_alone(side, node)) {
                let Some(kept) = sides[1 - side].verdict(node) else { continue };
                self.removals.entry(node.clone()).or_insert_with(|| {
                    let (kind, [removes, keeps]) = match side {
                        0 => (EpisodeKind::of_kept(kept), ["The recorded settings remove", "With the change"]),
                        _ => (ExtraRemoval, ["The change would remove", "As recorded"]),
                    };
                    let text = format!("{removes} it, {}. {keeps}, {kept}.", toll(removal));
                    let (group, node) = (removal.group.clone(), Some(node.clone()));
                    (side, Episode { kind, from: now, until: None, group, node, text })
                });
            }
        }
    }

    fn compare_growth(&mut self, now: Time, sides: &[Side; 2]) {
        let additions = sides.each_ref().map(Side::additions);
        let added = |group: &Str| additions.each_ref().map(|side| side.get(group).copied().unwrap_or(0));
        let lead = |group: &Str| i64::from(added(group)[1]) - i64::from(added(group)[0]);
        let over = self.growth.extract_if(.., |group, (widest, _)| lead(group).signum() != widest.signum());
        self.ended.extend(over.map(|(_, (_, episode))| Episode { until: Some(now), ..episode }));
        for &group in additions.iter().flat_map(BTreeMap::keys) {
            let (widest, from) = self.growth.get(group).map_or((0, now), |(widest, episode)| (*widest, episode.from));
            if lead(group).abs() > widest.abs() {
                self.growth.insert(group.clone(), (lead(group), growth_episode(from, group, added(group), sides)));
            }
        }
    }
}

fn growth_episode(from: Time, group: &Str, added: [u32; 2], sides: &[Side; 2]) -> Episode {
    let [recorded, changed] = added.map(|nodes| if nodes == 0 { "none".into() } else { count(nodes, "node") });
    let mut text = format!("The change would add {changed}, and the recorded settings add {recorded}.");
    let more = usize::from(added[1] > added[0]);
    let mut kind = [LessGrowth, MoreGrowth][more];
    let (State { world, memory, .. }, other) = (sides[more].state(), &sides[1 - more].state().memory);
    let proposed = PodVerdict::Proposed { group: group.clone() };
    let causes = memory.pods.iter().filter(|(_, pod)| pod.verdict == proposed);
    let judged = causes.filter_map(|(uid, _)| Some((world.pods.get(uid)?, &other.pods.get(uid)?.verdict)));
    let differing = judged.filter(|(_, verdict)| **verdict != proposed);
    if let Some((pod, verdict)) = differing.min_by_key(|(pod, verdict)| (!is_left_waiting(verdict), &pod.name)) {
        text += &format!(" Pod {}, {}: {verdict}.", world.pod_ref(pod), ["with the change", "as recorded"][more]);
        if kind == LessGrowth && is_left_waiting(verdict) {
            kind = RefusedGrowth;
        }
    }
    Episode { kind, from, until: None, group: group.clone(), node: None, text }
}
