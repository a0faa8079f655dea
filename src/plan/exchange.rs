//! The new nodes that would best take the place of some that exist.

use std::cmp::Reverse;

use super::{
    Pass, eligibility::Candidate, first_fit::first_fit, headroom::Reserve, market::Market, rehousing::vacate, tariff,
    waiting::bulk,
};
use crate::{
    fit::{NodeId, Tenant},
    model::*,
    state::{Layout, NewNode},
};

pub(super) struct Exchange {
    /// A position in the census.
    pub group: usize,
    pub successors: u32,
    pub gain: Gain,
    /// For each pod moved.
    pub saving: i64,
    /// The seats that each headroom loses.
    pub losses: Vec<i64>,
}

/// By preference, and then by cost.
type Rank = (Reverse<Option<i64>>, i64);

/// Nodes of one group that would go together.
struct Lot<'l, 'a> {
    old: &'l [&'l Candidate<'a>],
    /// The largest first.
    pods: Vec<&'l Tenant>,
    requests: Resources,
    cost: i64,
    preference: Option<i64>,
}

/// The successors hold all of the pods, so that an exchange does not rest on room that others may take meanwhile.
/// Each packing that is tried takes one from `trials`.
pub(super) fn best(
    pass: &mut Pass,
    market: &Market,
    reserves: &[Reserve],
    old: &[&Candidate],
    trials: &mut u32,
) -> Option<Exchange> {
    let census = pass.census.clone();
    let (from, index) = (&census.groups[old[0].group].id, &pass.layout.index);
    let mut pods: Vec<_> = old.iter().flat_map(|it| &it.load.movers).collect();
    pods.sort_by_key(|tenant| Reverse(bulk(index.template(tenant))));
    let mut requests = Resources::default();
    pods.iter().for_each(|tenant| requests.add(&index.template(tenant).requests, 1));
    let costs = old.iter().map(|it| tariff::cost(pass.world, from, &census.nodes[it.node].node.machine));
    let cost = costs.fold(0, i64::saturating_add);
    let lot = Lot { old, pods, requests, cost, preference: tariff::preference(pass, from) };

    let mut prospects: Vec<_> =
        (0..census.groups.len()).filter_map(|group| lot.prospect(pass, market, group)).collect();
    prospects.sort();
    let mut best: Option<(Rank, Exchange)> = None;
    for (preference, least_cost, group, least) in prospects {
        if *trials == 0 || best.as_ref().is_some_and(|(rank, _)| *rank <= (preference, least_cost)) {
            break;
        }
        *trials -= 1;
        let fork = pass.layout.index.fork();
        let found = lot.try_group(pass, market, reserves, group, least);
        pass.layout.index.revert(fork);
        let found = found.map(|(cost, exchange)| ((preference, cost), exchange));
        best = best.into_iter().chain(found).min_by_key(|(rank, _)| *rank);
    }
    best.map(|(_, exchange)| exchange)
}

impl Lot<'_, '_> {
    /// By the sums of the requests alone: the group's preference, the least cost, the group and the fewest nodes.
    fn prospect(
        &self,
        pass: &mut Pass,
        market: &Market,
        group: usize,
    ) -> Option<(Reverse<Option<i64>>, i64, usize, u32)> {
        let (census, world, node) = (pass.census.clone(), pass.world, market.offers[group].node.as_ref()?);
        let each = |(name, amount): (&str, i64)| {
            u32::try_from(amount.unsigned_abs().div_ceil(u64::try_from(node.free.get(name)).ok().filter(|it| *it > 0)?))
                .ok()
        };
        let least = self.requests.iter().map(each).try_fold(1, |most, nodes| Some(most.max(nodes?)))?;
        let (cost, _) = self.gain(pass, group, node, least)?;
        let (standing, old) = (&census.groups[group], &census.nodes[self.old[0].node].node.machine);
        let idles_gpus = tariff::has_gpus(world, &node.machine) && self.requests.gpus() == 0;
        // Balancing is asked for to keep zones even, which a cheaper zone would undo.
        let unbalances =
            world.policy.balancing.enabled && node.machine.labels.get(ZONE_LABEL) != old.labels.get(ZONE_LABEL);
        let may_grow = !standing.options.zero_or_max && market.room(pass, group).is_ok();
        (may_grow && !idles_gpus && !unbalances)
            .then(|| (Reverse(tariff::preference(pass, &standing.id)), cost, group, least))
    }

    /// What so many nodes of the group cost, and why they are better, if they are.
    fn gain(&self, pass: &mut Pass, group: usize, node: &NewNode, count: u32) -> Option<(i64, Gain)> {
        let (census, world) = (pass.census.clone(), pass.world);
        let (from, to) = (&census.groups[self.old[0].group].id, &census.groups[group].id);
        let cost = tariff::cost(world, to, &node.machine).saturating_mul(count.into());
        let saving = Ratio::of(self.cost - cost, self.cost);
        let gain = match (tariff::preference(pass, to), tariff::price(world, from), tariff::price(world, to)) {
            (preference, ..) if preference > self.preference => Gain::Priority,
            (preference, ..) if preference < self.preference => return None,
            _ if saving < world.policy.consolidation.min_saving.max(Ratio(1)) => return None,
            (_, Some(_), Some(_)) => Gain::Price(saving),
            (_, None, None) => Gain::Size(saving),
            _ => return None,
        };
        Some((cost, gain))
    }

    /// With its cost.
    fn try_group(
        &self,
        pass: &mut Pass,
        market: &Market,
        reserves: &[Reserve],
        group: usize,
        least: u32,
    ) -> Option<(i64, Exchange)> {
        let (census, node) = (pass.census.clone(), market.offers[group].node.as_ref()?);
        let old = || self.old.iter().map(|it| (&census.nodes[it.node], &it.load.movers));
        let spare: Vec<_> = old().map(|(standing, _)| pass.layout.index.free(standing.id).clone()).collect();
        old().for_each(|(standing, movers)| vacate(pass, standing, movers));
        let most = market.room(pass, group).ok()?.min(pass.world.policy.scale_up.max_nodes_per_step);
        // Beyond this, it is placement rules that keep the pods apart.
        let (successors, new) = (least..=most.min(2 * least + 1)).find_map(|count| {
            self.gain(pass, group, node, count)?;
            Some((count, self.settle(pass.layout, node, count)?))
        })?;
        let mut totals = census.totals.clone();
        totals.add(pass.world, &node.machine, successors.into());
        for (standing, _) in old() {
            if totals.floor(pass.world, &standing.node.machine).is_some() {
                return None;
            }
            totals.add(pass.world, &standing.node.machine, -1);
        }
        let losses = reserves.iter().map(|it| it.exchange_loss(pass, &spare, self.old[0].group, &new, group));
        let losses: Vec<_> = losses.collect();
        let (cost, gain) = self.gain(pass, group, node, successors)?;
        let saving = (self.cost - cost) / self.pods.len().max(1) as i64;
        let keeps_headroom = reserves.iter().zip(&losses).all(|(reserve, loss)| reserve.can_spare(*loss));
        keeps_headroom.then_some((cost, Exchange { group, successors, gain, saving, losses }))
    }

    /// Puts the pods on so many new nodes, if they fit both as a drain plans them and as the scheduler would deal them
    /// at its worst: the smallest first, each to the emptiest node.
    fn settle(&self, layout: &mut Layout, node: &NewNode, count: u32) -> Option<Vec<NodeId>> {
        let whole = layout.index.fork();
        let nodes: Vec<_> = (0..count).map(|_| layout.index.imagine(&node.blueprint)).collect();
        let place = |layout: &mut Layout, tenant: &Tenant, nodes: &[NodeId]| {
            let shape = layout.index.shape(&layout.storage, tenant);
            let at = first_fit(layout, &shape, tenant, nodes, &mut 0);
            at.map(|at| layout.index.place(nodes[at], tenant.clone())).is_some()
        };
        let (dealt, mut by_room) = (layout.index.fork(), nodes.clone());
        let survives = self.pods.iter().rev().all(|tenant| {
            by_room.sort_by_key(|id| Reverse(layout.index.free(*id).cpu));
            place(layout, tenant, &by_room)
        });
        layout.index.revert(dealt);
        if survives && self.pods.iter().all(|tenant| place(layout, tenant, &nodes)) {
            layout.index.commit(whole);
            return Some(nodes);
        }
        layout.index.revert(whole);
        None
    }
}
