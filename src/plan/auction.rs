//! One round of a scale-up: each group bids for the pods that are left, and the winner's nodes are added.

use std::sync::Arc;

use super::{
    Pass, balance,
    consulting::{self, Entry, Halt},
    mix::{self, Valuation},
    packing::{Packer, Packing, Queue, Sources},
    ranking,
    waiting::Batch,
};
use crate::model::*;

/// Once a pass has packed this many pods only to put some back, each winner keeps all that it can take.
const SPLITTING_WORK: usize = 50_000;

/// Which of the pods that a group can take it bids for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// All, as in Cluster Autoscaler.
    Whole,
    /// All, and the most wins. For when there may not be a node for every pod.
    Fullest,
    /// Those that it serves about as well as any group could.
    Split,
    /// All but those that it serves badly, with every node given its share of each kind.
    Lead,
}

impl Style {
    fn may_split(self) -> bool {
        matches!(self, Self::Split | Self::Lead)
    }
}

#[derive(Clone, Default)]
pub(super) struct Auction {
    valuation: Option<Arc<Valuation>>,
    work: usize,
    /// How many rounds have had a winner.
    rounds: u32,
    pub halt: Option<Halt>,
}

impl Auction {
    /// For when the groups that a pod may try have changed.
    pub fn revalue(&mut self) {
        self.valuation = None;
    }

    /// The winner's nodes, which are in the index, and all the bids.
    pub fn round(
        &mut self,
        pass: &mut Pass,
        packer: &mut Packer,
        batches: &[Batch],
        style: Style,
    ) -> Option<(Packing, Round)> {
        batches.iter().find(|batch| !batch.pods.is_empty() && self.halt.is_none())?;
        let mut bids = self.bids(pass, packer, batches, style);
        self.halt = consulting::score(pass, self.rounds, &mut bids, &packer.market, batches).err();
        let bids = ranked(pass, packer, bids);
        (self.halt.is_none() && !bids.is_empty()).then(|| self.award(pass, packer, batches, bids, style))
    }

    /// The groups that could lead, the best first.
    pub fn leads(&mut self, pass: &mut Pass, packer: &mut Packer, batches: &[Batch]) -> Vec<(usize, Bid)> {
        let bids = self.bids(pass, packer, batches, Style::Lead);
        let mut bids = ranked(pass, packer, bids);
        let best = bids.first().map(|(_, bid)| ranking::class(bid));
        bids.retain(|(_, bid)| Some(ranking::class(bid)) == best);
        // What a group leaves is only guessed at, which flatters one that leaves nearly all.
        let most = bids.iter().map(|(_, bid)| bid.pods).max().unwrap_or(0);
        bids.retain(|(_, bid)| bid.pods >= most / 4);
        bids
    }

    /// The first of `bids` wins.
    pub fn award(
        &mut self,
        pass: &mut Pass,
        packer: &mut Packer,
        batches: &[Batch],
        bids: Vec<(usize, Bid)>,
        style: Style,
    ) -> (Packing, Round) {
        self.rounds += 1;
        let (groups, bids): (Vec<_>, Vec<_>) = bids.into_iter().unzip();
        let pool = balance::pool(pass, &packer.market, groups[0]);
        let is_divisible = |group: &usize| style.may_split() && !pass.census.groups[*group].options.zero_or_max;
        let fallback: Vec<_> = groups[1..].iter().copied().filter(is_divisible).collect();
        let (sources, queue) = (Sources { pool: &pool, fallback: &fallback }, packer.queue(pass, batches, groups[0]));
        let pack = |pass: &mut Pass, packer: &mut Packer, queue: Queue| {
            let queue = if style == Style::Lead { mix::dealt(&queue, batches, bids[0].nodes) } else { queue };
            packer.pack(pass, batches, &queue, sources)
        };
        let fork = pass.layout.index.fork();
        let whole = pack(pass, packer, queue.clone());
        let Some(kept) = self.worthwhile(pass, groups[0], &whole, batches, style) else {
            pass.layout.index.commit(fork);
            return (whole, Round(bids));
        };
        self.work += whole.pods.len();
        packer.undo(pass, &whole);
        pass.layout.index.revert(fork);
        // Affinity and spread may rest on the pods that are put back, so those that stay are packed anew.
        let part = pack(pass, packer, mix::cut(queue.clone(), &kept, batches));
        let packing = if part.pods.is_empty() { pack(pass, packer, queue) } else { part };
        (packing, Round(bids))
    }

    fn bids(&mut self, pass: &mut Pass, packer: &mut Packer, batches: &[Batch], style: Style) -> Vec<Entry> {
        let chain = &pass.world.policy.scale_up.expanders;
        let is_stale = !self.valuation.as_ref().is_some_and(|it| it.is_current(pass, &packer.market));
        if is_stale && (chain.is_empty() || chain.contains(&Expander::Cheapest)) {
            self.valuation = Some(Arc::new(Valuation::new(pass, packer, batches)));
        }
        let groups = packer.market.offers.len();
        let bid = |group: usize| {
            let queue = packer.queue(pass, batches, group);
            let (queue, scale) = if style.may_split() { mix::sample(queue, groups) } else { (queue, 1) };
            let whole = packer.try_out(pass, batches, &queue, Sources { pool: &[group], fallback: &[] });
            let node = packer.market.offers[group].node.as_ref().filter(|_| !whole.pods.is_empty())?;
            let packing = self.worthwhile(pass, group, &whole, batches, style).unwrap_or(whole);
            let markup = self.valuation.as_ref().map(|valuation| match style {
                Style::Lead => valuation.markup_as_lead(&packing, scale, batches),
                _ => valuation.markup(&packing),
            });
            let mut bid = ranking::bid(pass, (group, self.rounds), node, &packing, markup);
            if style == Style::Fullest {
                bid.scores.insert(ranking::class(&bid).len(), (Expander::MostPods, Some(-i64::from(bid.pods))));
            }
            Some((group, Bid { nodes: bid.nodes * scale, pods: bid.pods * scale, ..bid }, packing))
        };
        (0..groups).filter_map(bid).collect()
    }

    /// The part of a packing to keep, if that is not all of it.
    fn worthwhile(
        &self,
        pass: &Pass,
        group: usize,
        whole: &Packing,
        batches: &[Batch],
        style: Style,
    ) -> Option<Packing> {
        let tolerance = match style {
            Style::Whole | Style::Fullest => return None,
            Style::Split => mix::SPLIT_TOLERANCE,
            Style::Lead => mix::LEAD_TOLERANCE,
        };
        let may_split = self.work < SPLITTING_WORK && !pass.census.groups[group].options.zero_or_max;
        let kept = self.valuation.as_ref().filter(|_| may_split)?.worthwhile(whole, batches, tolerance);
        (kept.pods.len() < whole.pods.len()).then_some(kept)
    }
}

fn ranked(pass: &Pass, packer: &Packer, mut bids: Vec<Entry>) -> Vec<(usize, Bid)> {
    bids.sort_by_cached_key(|(group, bid, _)| ranking::rank(bid, packer.market.size(pass, *group)));
    bids.into_iter().map(|(group, bid, _)| (group, bid)).collect()
}
