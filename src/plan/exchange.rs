//! The new nodes that would best take the place of some that exist.

use std::cmp::Reverse;

use super::{
    Pass, eligibility::Candidate, first_fit::first_fit, headroom::Reserve, market::Market, rehearsal,
    rehousing::vacate, tariff,
};
use crate::{
    fit::{NodeId, Tenant},
    model::*,
    state::NewNode,
};

pub(super) struct Exchange {
    /// A position in the census.
    pub group: usize,
    pub successors: u32,
    /// The nodes that stay, and take the pods that the successors do not. Positions in the census.
    pub lenders: Vec<usize>,
    pub gain: Gain,
    /// For each pod moved.
    pub saving: i64,
    /// The seats that each headroom loses.
    pub losses: Vec<i64>,
}

/// What the pods of a replaced node can go to.
pub(super) struct Supply<'s, 'a> {
    pub market: &'s Market,
    pub reserves: &'s [Reserve<'a>],
    /// Nodes with room that no other plan rests on.
    pub lenders: Vec<&'s Candidate<'a>>,
}

/// By preference, and then by cost.
type Rank = (Reverse<Option<i64>>, i64);

/// Nodes of one group that would go together.
struct Lot<'l, 'a> {
    old: &'l [&'l Candidate<'a>],
    /// As a drain plans them: node by node, the largest first.
    pods: Vec<&'l Tenant>,
    /// Those that have room for one of the pods. Positions in the census.
    lenders: Vec<usize>,
    /// What all the pods request, and those that the lenders have no room for.
    requests: Resources,
    surplus: Resources,
    cost: i64,
    preference: Option<i64>,
}

/// Each packing that is tried takes one from `trials`.
pub(super) fn best(pass: &mut Pass, supply: &Supply, old: &[&Candidate], trials: &mut u32) -> Option<Exchange> {
    let (census, lot, market) = (pass.census.clone(), Lot::of(pass, supply, old), supply.market);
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
        let found = lot.try_group(pass, supply, group, least);
        pass.layout.index.revert(fork);
        let found = found.map(|(cost, exchange)| ((preference, cost), exchange));
        best = best.into_iter().chain(found).min_by_key(|(rank, _)| *rank);
    }
    best.map(|(_, exchange)| exchange)
}

/// By the sums of the requests alone. `None` if no number of such nodes would do.
fn fewest_nodes(requests: &Resources, node: &NewNode) -> Option<u32> {
    let each = |(name, amount): (&str, i64)| {
        let room = u64::try_from(node.free.get(name)).ok().filter(|it| *it > 0)?;
        u32::try_from(amount.unsigned_abs().div_ceil(room)).ok()
    };
    requests.iter().map(each).try_fold(1, |most, nodes| Some(most.max(nodes?)))
}

impl<'l, 'a> Lot<'l, 'a> {
    fn of(pass: &mut Pass, supply: &Supply, old: &'l [&'l Candidate<'a>]) -> Self {
        let census = pass.census.clone();
        let from = &census.groups[old[0].group].id;
        let preference = tariff::preference(pass, from);
        let mut lenders = supply.lenders.clone();
        lenders.retain(|it| old.iter().all(|old| old.node != it.node));
        lenders.retain(|it| tariff::preference(pass, &census.groups[it.group].id) >= preference);

        let (index, pods) = (&pass.layout.index, Vec::from_iter(old.iter().flat_map(|it| &it.load.movers)));
        let room = |lender: &Candidate| index.free(census.nodes[lender.node].id);
        let asked = || pods.iter().map(|tenant| &index.template(tenant).requests);
        lenders.retain(|it| asked().any(|pod| pod.first_lacking(room(it)).is_none()));
        let mut rooms: Vec<_> = lenders.iter().map(|it| room(it).clone()).collect();
        let (mut requests, mut surplus) = (Resources::default(), Resources::default());
        for pod in asked() {
            requests.add(pod, 1);
            match rooms.iter_mut().find(|room| pod.first_lacking(room).is_none()) {
                Some(room) => room.add(pod, -1),
                None => surplus.add(pod, 1),
            }
        }
        let costs = old.iter().map(|it| tariff::cost(pass.world, from, &census.nodes[it.node].node.machine));
        let (cost, lenders) = (costs.fold(0, i64::saturating_add), lenders.iter().map(|it| it.node).collect());
        Self { old, pods, lenders, requests, surplus, cost, preference }
    }

    /// By the sums of the requests alone: the group's preference, the least cost, the group and the fewest nodes.
    fn prospect(
        &self,
        pass: &mut Pass,
        market: &Market,
        group: usize,
    ) -> Option<(Reverse<Option<i64>>, i64, usize, u32)> {
        let (census, world, node) = (pass.census.clone(), pass.world, market.offers[group].node.as_ref()?);
        let least = fewest_nodes(&self.surplus, node)?;
        let (cost, _) = self.gain(pass, group, node, least)?;
        let (standing, old) = (&census.groups[group], &census.nodes[self.old[0].node].node.machine);
        let idles_gpus = tariff::has_gpus(world, &node.machine) && self.surplus.gpus() == 0;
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
    fn try_group(&self, pass: &mut Pass, supply: &Supply, group: usize, least: u32) -> Option<(i64, Exchange)> {
        let Supply { market, reserves, .. } = supply;
        let (census, node) = (pass.census.clone(), market.offers[group].node.as_ref()?);
        let old = || self.old.iter().map(|it| (&census.nodes[it.node], &it.load.movers));
        let touched = || self.old.iter().map(|it| it.node).chain(self.lenders.iter().copied());
        let seats: Vec<i64> = reserves.iter().map(|it| touched().map(|node| it.seats_on(pass, node)).sum()).collect();
        old().for_each(|(standing, movers)| vacate(pass, standing, movers));
        // Beyond this, it is placement rules that keep the pods apart.
        let enough = fewest_nodes(&self.requests, node).unwrap_or(least).saturating_mul(2).saturating_add(1);
        let most = market.room(pass, group).ok()?.min(pass.world.policy.scale_up.max_nodes_per_step).min(enough);
        let (successors, outcomes) = (least..=most).find_map(|count| {
            self.gain(pass, group, node, count)?;
            let mut settle = |by| self.settle(pass, reserves, (group, node, count), by);
            Some((count, [settle(Placer::Scheduler)?, settle(Placer::Drain)?]))
        })?;
        let mut totals = census.totals.clone();
        totals.add(pass.world, &node.machine, successors.into());
        for (standing, _) in old() {
            if totals.floor(pass.world, &standing.node.machine).is_some() {
                return None;
            }
            totals.add(pass.world, &standing.node.machine, -1);
        }
        let [dealt, planned] = &outcomes;
        let losses: Vec<_> = (0..seats.len()).map(|at| seats[at] - dealt.seats[at].min(planned.seats[at])).collect();
        let (cost, gain) = self.gain(pass, group, node, successors)?;
        let saving = (self.cost - cost) / self.pods.len().max(1) as i64;
        let is_used = |at: &usize| outcomes.iter().any(|it| it.homes.contains(&census.nodes[*at].id));
        let lenders = self.lenders.iter().copied().filter(is_used).collect();
        let keeps_headroom = reserves.iter().zip(&losses).all(|(reserve, loss)| reserve.can_spare(*loss));
        keeps_headroom.then_some((cost, Exchange { group, successors, lenders, gain, saving, losses }))
    }

    /// Puts the pods on so many new nodes of a group and on the lenders, and takes them off again.
    fn settle(
        &self,
        pass: &mut Pass,
        reserves: &[Reserve],
        (group, node, count): (usize, &NewNode, u32),
        by: Placer,
    ) -> Option<Settlement> {
        let fork = pass.layout.index.fork();
        let new: Vec<_> = (0..count).map(|_| pass.layout.index.imagine(&node.blueprint)).collect();
        let nodes: Vec<_> =
            new.iter().copied().chain(self.lenders.iter().map(|at| pass.census.nodes[*at].id)).collect();
        let mut pods = self.pods.clone();
        if by == Placer::Scheduler && !self.comes_back_in_order(pass) {
            pods.sort_by_key(|tenant| pass.layout.index.template(tenant).requests.bulk());
        }
        let place = |tenant: &Tenant| {
            let layout = &mut *pass.layout;
            let shape = layout.index.shape(&layout.storage, tenant);
            let home = match by {
                Placer::Scheduler => rehearsal::emptiest(layout, &shape, tenant, &nodes)?,
                Placer::Drain => nodes[first_fit(layout, &shape, tenant, &nodes, &mut 0)?],
            };
            layout.index.place(home, tenant.clone());
            Some(home)
        };
        let homes: Option<Vec<_>> = pods.into_iter().map(place).collect();
        let seats = |reserve: &Reserve| {
            let kept: i64 = self.lenders.iter().map(|node| reserve.seats_on(pass, *node)).sum();
            kept + reserve.gain_from(pass, &new, group)
        };
        let is_of_use = |homes: &Vec<NodeId>| homes.iter().any(|home| new.contains(home));
        let found =
            homes.filter(is_of_use).map(|homes| Settlement { homes, seats: reserves.iter().map(seats).collect() });
        pass.layout.index.revert(fork);
        found
    }

    /// Whether each pod's replacement reaches the scheduler as soon as the drain asks. If not, the worst order is
    /// reckoned with: the smallest first.
    fn comes_back_in_order(&self, pass: &Pass) -> bool {
        let is_prompt = |tenant: &&Tenant| {
            let controller = pass.layout.index.template(tenant).controller.as_ref();
            matches!(controller.and_then(Owner::source), Some(Source::ReplicaSets | Source::ReplicationControllers))
        };
        self.pods.iter().all(is_prompt)
            && self.old.iter().all(|it| it.load.budgets.is_empty())
            && pass.world.policy.drain.priority_bands.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Placer {
    /// Each pod gets the emptiest node.
    Scheduler,
    /// Each gets the first that has room.
    Drain,
}

struct Settlement {
    /// One for each pod.
    homes: Vec<NodeId>,
    /// For each headroom, those on the new nodes and the lenders.
    seats: Vec<i64>,
}
