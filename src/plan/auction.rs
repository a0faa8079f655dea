//! One round of a scale-up: each group bids for the pods that are left, and the winner's nodes are added.

use super::{
    Pass, balance,
    consulting::{self, Halt},
    mix::{self, Valuation},
    packing::{Packer, Packing, Sources},
    ranking,
    waiting::Batch,
};
use crate::model::*;

/// Once a pass has packed this many pods only to put some back, each winner keeps all that it can take.
const SPLITTING_WORK: usize = 50_000;

#[derive(Default)]
pub(super) struct Auction {
    /// Whether a group may leave to others the pods that it serves badly.
    splits: bool,
    valuation: Option<Valuation>,
    work: usize,
    /// How many rounds have had a winner.
    rounds: u32,
    pub halt: Option<Halt>,
}

impl Auction {
    /// Begins a series of rounds.
    pub fn open(&mut self, pass: &mut Pass, packer: &mut Packer, batches: &[Batch], splits: bool) {
        (self.splits, self.valuation) = (splits, None);
        let has_gpus = |batch: &Batch| batch.template.requests.gpus() > 0;
        let kept_off = if splits { mix::needing_no_gpu_node(pass, packer, batches) } else { Vec::new() };
        packer.kept_off_gpus = kept_off.into_iter().filter(|at| !has_gpus(&batches[*at])).collect();
    }

    /// The winner's nodes, which are in the index, and all the bids.
    pub fn round(&mut self, pass: &mut Pass, packer: &mut Packer, batches: &[Batch]) -> Option<(Packing, Round)> {
        batches.iter().find(|batch| !batch.pods.is_empty() && self.halt.is_none())?;
        let chain = &pass.world.policy.scale_up.expanders;
        let is_stale = !self.valuation.as_ref().is_some_and(|it| it.is_current(pass, &packer.market));
        if is_stale && (chain.is_empty() || chain.contains(&Expander::Cheapest)) {
            self.valuation = Some(Valuation::new(pass, packer, batches));
        }
        let groups = 0..packer.market.offers.len();
        let mut bids: Vec<_> = groups.filter_map(|group| self.bid(pass, packer, batches, group)).collect();
        self.halt = consulting::score(pass, self.rounds, &mut bids, &packer.market, batches).err();
        bids.sort_by_cached_key(|(group, bid, _)| ranking::rank(bid, packer.market.size(pass, *group)));
        let ranked: Vec<_> = bids.iter().map(|(group, ..)| *group).filter(|_| self.halt.is_none()).collect();
        let packing = self.award(pass, packer, batches, ranked.split_first()?);
        self.rounds += 1;
        Some((packing, Round(bids.into_iter().map(|(_, bid, _)| bid).collect())))
    }

    fn bid(&self, pass: &mut Pass, packer: &mut Packer, batches: &[Batch], group: usize) -> Option<consulting::Entry> {
        let queue = packer.queue(pass, batches, group);
        let (queue, scale) = if self.splits { mix::sample(queue, packer.market.offers.len()) } else { (queue, 1) };
        let mut packing = packer.try_out(pass, batches, &queue, Sources { pool: &[group], fallback: &[] });
        let node = packer.market.offers[group].node.as_ref().filter(|_| !packing.pods.is_empty())?;
        if let Some(valuation) = self.splitter(pass, group) {
            packing = valuation.worthwhile(&packing, batches);
        }
        let bid = ranking::bid(pass, group, node, &packing, self.valuation.as_ref().map(|it| it.markup(&packing)));
        Some((group, Bid { nodes: bid.nodes * scale, pods: bid.pods * scale, ..bid }, packing))
    }

    fn award(
        &mut self,
        pass: &mut Pass,
        packer: &mut Packer,
        batches: &[Batch],
        (&winner, losers): (&usize, &[usize]),
    ) -> Packing {
        let pool = balance::pool(pass, &packer.market, winner);
        let is_divisible = |group: &usize| self.splits && !pass.census.groups[*group].options.zero_or_max;
        let fallback: Vec<_> = losers.iter().copied().filter(is_divisible).collect();
        let (sources, queue) = (Sources { pool: &pool, fallback: &fallback }, packer.queue(pass, batches, winner));
        let fork = pass.layout.index.fork();
        let whole = packer.pack(pass, batches, &queue, sources);
        let kept = self.splitter(pass, winner).map(|valuation| valuation.worthwhile(&whole, batches));
        let Some(kept) = kept.filter(|kept| kept.pods.len() < whole.pods.len()) else {
            pass.layout.index.commit(fork);
            return whole;
        };
        self.work += whole.pods.len();
        packer.undo(pass, &whole);
        pass.layout.index.revert(fork);
        // Affinity and spread may rest on the pods that are put back, so those that stay are packed anew.
        let part = packer.pack(pass, batches, &mix::cut(queue.clone(), &kept, batches), sources);
        if part.pods.is_empty() { packer.pack(pass, batches, &queue, sources) } else { part }
    }

    fn splitter(&self, pass: &Pass, group: usize) -> Option<&Valuation> {
        let may_split = self.splits && self.work < SPLITTING_WORK && !pass.census.groups[group].options.zero_or_max;
        self.valuation.as_ref().filter(|_| may_split)
    }
}
