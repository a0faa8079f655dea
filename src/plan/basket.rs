//! Buys for the pods that have no seat. A basket can be copied, so that several ways of buying can be tried.

use super::{
    Pass,
    auction::{Auction, Style},
    mix::{self, Valuation},
    packing::{Packer, Packing},
    ranking, rehearsal,
    seating::Seating,
    waiting::Batch,
};
use crate::model::*;

/// Rehearsing takes pods times nodes. More pods than this go to one kind of node as far as that serves them.
const MOST_REHEARSED: usize = 1_000;
/// How many groups are tried as that one kind.
const LEADS: usize = 2;

#[derive(Clone)]
pub(super) struct Basket {
    pub batches: Vec<Batch>,
    pub seating: Seating,
    pub packer: Packer,
    pub auction: Auction,
    pub rounds: Vec<Round>,
    /// For each node that the rounds have added, its group.
    groups: Vec<usize>,
    /// It stopped at the most that one decision may add, and leaves the rest to the next.
    pub is_full: bool,
}

impl Basket {
    pub fn new(batches: Vec<Batch>, seating: Seating, packer: Packer) -> Self {
        let (auction, rounds, groups) = Default::default();
        Self { batches, seating, packer, auction, rounds, groups, is_full: false }
    }

    pub fn buy(&mut self, pass: &mut Pass) {
        let most_failures = self.batches.iter().map(|batch| batch.failed_by.len()).max().unwrap_or(0);
        for retries in 0..=most_failures {
            self.packer.retries = retries;
            if mix::is_wanted(&pass.world.policy) && !self.is_full {
                self.buy_mix(pass);
            }
            // A mix passes over some choices, such as a GPU node for a plain pod. They are tried for the pods that it leaves.
            self.packer.kept_off_gpus.clear();
            self.auction.revalue();
            self.hold_rounds(pass, Style::Whole);
        }
    }

    pub fn accept(&mut self, packing: &Packing) {
        let nodes = packing.groups.iter().zip(&packing.nodes);
        let seats: Vec<_> = nodes.map(|(group, node)| self.seating.add_seat(*group, *node, true)).collect();
        for &(batch, node) in &packing.pods {
            self.seating.note(self.batches[batch].pods.pop().expect("it was packed"), seats[node]);
        }
    }

    /// The finest split is the cheapest on paper, and one kind of node suffers least from the scheduler's choices.
    fn buy_mix(&mut self, pass: &mut Pass) {
        self.packer.kept_off_gpus = mix::needing_no_gpu_node(pass, &mut self.packer, &self.batches);
        self.auction.revalue();
        if pass.world.policy.limits.max_nodes.is_some() && self.would_run_out_of_nodes(pass) {
            return self.hold_rounds(pass, Style::Fullest);
        }
        let counts = self.batches.iter().map(|batch| batch.pods.len()).filter(|pods| *pods > 0);
        if counts.clone().count() > 1 {
            let lead = if counts.sum::<usize>() > MOST_REHEARSED {
                Some(self.auction.leads(pass, &mut self.packer, &self.batches)).filter(|bids| !bids.is_empty())
            } else {
                self.rehearse(pass)
            };
            lead.into_iter().for_each(|bids| self.follow(pass, bids));
        }
        self.hold_rounds(pass, Style::Split);
    }

    fn would_run_out_of_nodes(&self, pass: &mut Pass) -> bool {
        let Self { batches, packer, groups, .. } = self.try_out(pass, None);
        let is_spent = |group: &usize| packer.market.room(pass, *group) == Err(Refusal::Limit { limit: Limit::Nodes });
        batches.iter().any(|batch| !batch.pods.is_empty()) && groups.iter().any(is_spent)
    }

    /// The bids of the first round, if a group that leads does better than the finest split.
    fn rehearse(&mut self, pass: &mut Pass) -> Option<Vec<(usize, Bid)>> {
        let Self { groups, rounds, .. } = self.try_out(pass, None);
        let size = |group: &usize| self.packer.market.offers[*group].node.as_ref().map(|node| &node.free);
        if groups.iter().all(|group| size(group) == size(&groups[0])) {
            return None;
        }
        let valuation = Valuation::new(pass, &mut self.packer, &self.batches);
        let mut leads = self.auction.leads(pass, &mut self.packer, &self.batches);
        leads.truncate(LEADS);
        let judge = |pass: &mut Pass, groups: &[usize]| {
            rehearsal::markup(pass, &self.packer.market, &valuation, &self.batches, groups)
        };
        for lead in &mut leads {
            let groups = self.try_out(pass, Some(lead.clone())).groups;
            ranking::rescore(&mut lead.1, judge(pass, &groups));
        }
        let mut split = (groups[0], rounds.into_iter().flat_map(|round| round.0).next()?);
        ranking::rescore(&mut split.1, judge(pass, &groups));
        leads.sort_by_key(|(_, bid)| ranking::markup(bid));
        if ranking::markup(&leads.first()?.1) >= ranking::markup(&split.1) {
            return None;
        }
        let is_new = leads.iter().all(|(group, _)| *group != split.0);
        leads.extend(is_new.then_some(split));
        Some(leads)
    }

    /// The basket as it would be, with only the rounds and groups that it gains. The index is left as it was.
    fn try_out(&self, pass: &mut Pass, lead: Option<(usize, Bid)>) -> Self {
        let (mut trial, fork) =
            (Self { rounds: Vec::new(), groups: Vec::new(), ..self.clone() }, pass.layout.index.fork());
        lead.into_iter().for_each(|lead| trial.follow(pass, vec![lead]));
        trial.hold_rounds(pass, Style::Split);
        pass.layout.index.revert(fork);
        trial
    }

    fn follow(&mut self, pass: &mut Pass, bids: Vec<(usize, Bid)>) {
        let (packing, round) = self.auction.award(pass, &mut self.packer, &self.batches, bids, Style::Lead);
        self.take(pass, &packing, round);
    }

    fn hold_rounds(&mut self, pass: &mut Pass, style: Style) {
        while !self.is_full
            && let Some((packing, round)) = self.auction.round(pass, &mut self.packer, &self.batches, style)
        {
            self.take(pass, &packing, round);
        }
    }

    fn take(&mut self, pass: &mut Pass, packing: &Packing, round: Round) {
        self.accept(packing);
        self.seating.fill(pass, &mut self.batches);
        self.groups.extend(&packing.groups);
        let market = &self.packer.market;
        if packing.groups.iter().any(|group| !market.offers[*group].busy) {
            self.rounds.push(round);
        }
        self.is_full |= packing.groups.iter().any(|group| market.is_step_full(pass, *group));
    }
}
