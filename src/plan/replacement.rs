//! Replaces nodes that cannot be merged with better ones: buys first, and gives up if the old ones then cannot go.
//!
//! The drain is an ordinary one. A node whose successors are bought has the first turn at it, and no timer.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    Pass,
    cooldown::Cooldowns,
    eligibility::{Candidate, Successors},
    exchange::{self, Exchange, Supply},
    headroom::Reserve,
    market::Market,
    shrink::{Unneeded, Verdicts},
    tariff,
};
use crate::{model::*, state::Readiness};

/// The most nodes that are replaced together.
const LARGEST_LOT: usize = 4;
/// Only one replacement at a time may count on other nodes' room, so the search for it is kept small: this many nodes
/// with the most room to lend, as many of the most wasteful ones to replace, and so many packings.
const LENDERS: usize = 64;
const BORROWING_TRIALS: u32 = 500;
/// The most packings that one pass tries.
const TRIALS: u32 = 5_000;
/// How often the wait after a retraction doubles: from five minutes to 160 for a group that may be in stock again, and
/// to over three days where nodes were bought in vain.
const DOUBLINGS_FOR_STOCK: u32 = 5;
const MOST_DOUBLINGS: u32 = 10;

/// How long both a node and its successors are paid for, while a budget holds up the drain.
const LONGEST_OVERLAP: Span = Span::hours(6);

/// How the nodes stand that were bought from the group at that time. `None` if the replacement has failed.
pub(super) fn successors(pass: &mut Pass, group: &Str, since: Time) -> Option<Successors> {
    let position = pass.census.group_position(group)?;
    if is_awaited(pass, group, since) {
        return Some(Successors { group: position, since, have_joined: false });
    }
    (has_joined(pass, group, since) && pass.clock.is_before(since + LONGEST_OVERLAP)).then_some(Successors {
        group: position,
        since,
        have_joined: true,
    })
}

/// The nodes on whose free room the candidate's replacement rests. Positions in the census.
pub(super) fn lenders(pass: &Pass, candidate: &Candidate) -> Vec<usize> {
    let memory = candidate.successors.and_then(|_| pass.memory.nodes.get(&pass.census.nodes[candidate.node].node.name));
    memory.into_iter().flat_map(|it| &it.succession.lenders).filter_map(|name| pass.census.position(name)).collect()
}

/// Where the replacement meant the candidate's pods to go, in order. Nothing, unless it rests on lenders.
pub(super) fn intended_homes(pass: &Pass, candidate: &Candidate) -> Vec<usize> {
    let (census, lenders) = (&pass.census, lenders(pass, candidate));
    let Some(Successors { group, since, .. }) = candidate.successors.filter(|_| !lenders.is_empty()) else {
        return Vec::new();
    };
    // A timestamp is cut to whole seconds.
    let is_new = |at: &usize| pass.world.log_time(census.nodes[*at].node.created) + Span::seconds(1) > since;
    census.groups[group].nodes.iter().copied().filter(is_new).chain(lenders).collect()
}

/// Whether a replacement counts on room that the pods of another drain might be given.
pub(super) fn is_room_lent(pass: &mut Pass) -> bool {
    let (census, memory) = (pass.census.clone(), pass.memory);
    memory.nodes.iter().filter(|(_, it)| !it.succession.lenders.is_empty()).any(|(name, it)| {
        let Some((group, since)) = &it.succession.bought else { return false };
        census.node(name).is_some_and(|it| it.readiness != Readiness::Deleted)
            && census.group(group).is_some_and(|it| pass.clock.is_before(*since + it.options.provision_time))
    })
}

fn is_awaited(pass: &mut Pass, group: &Str, since: Time) -> bool {
    let options = pass.census.group(group).filter(|it| it.upcoming > 0).map(|it| it.options);
    options.is_some_and(|it| pass.clock.is_before(since + it.provision_time + it.startup_time))
}

/// A node that joined while nobody watched is first seen with its group's next read.
fn has_joined(pass: &Pass, group: &Str, since: Time) -> bool {
    let is_new = |at: &usize| {
        let standing = &pass.census.nodes[*at];
        standing.readiness == Readiness::Ready && pass.world.log_time(standing.node.created) >= since
    };
    pass.memory.groups.get(group).is_some_and(|it| it.last_join >= Some(since))
        || pass.census.group(group).is_some_and(|it| it.nodes.iter().any(is_new))
}

/// Gives up the replacements whose old node is no longer on its way out.
pub(super) fn retract(pass: &mut Pass, candidates: &[Candidate], verdicts: &Verdicts) {
    let (census, memory, policy) = (pass.census.clone(), pass.memory, &pass.world.policy);
    let alive: BTreeSet<_> = candidates.iter().filter(|it| it.successors.is_some()).map(|it| it.node).collect();
    for (name, NodeMemory { succession, .. }) in &memory.nodes {
        let Some((group, since)) = &succession.bought else { continue };
        let Some((at, verdict)) = census.position(name).and_then(|at| verdicts.get_key_value(&at)) else { continue };
        if *verdict == NodeVerdict::Leaving || (verdict.is_candidate() && alive.contains(at)) {
            continue;
        }
        let has_come = has_joined(pass, group, *since);
        let why = (has_come || is_awaited(pass, group, *since)).then(|| verdict.clone());
        let doublings = succession.retractions.min(if has_come { MOST_DOUBLINGS } else { DOUBLINGS_FOR_STOCK });
        let until = pass.clock.now + policy.scale_down.retry_delay * (1 << doublings);
        pass.clock.is_before(until);
        pass.plan.retractions.push(Retraction { node: name.clone(), why, until });
    }
}

pub(super) fn replace(
    pass: &mut Pass,
    candidates: &[Candidate],
    unneeded: &[Unneeded],
    allowances: &[u32],
    reserves: &mut [Reserve],
    verdicts: &mut Verdicts,
) {
    // It has the last word on every purchase, and can only be asked about pods that wait.
    if pass.world.policy.scale_up.expanders.contains(&Expander::Grpc) {
        return;
    }
    let (census, mut market) = (pass.census.clone(), Market::open(pass));
    let homes: BTreeSet<_> = unneeded.iter().flat_map(|it| &it.homes).collect();
    let lent: BTreeSet<_> = candidates.iter().flat_map(|it| lenders(pass, it)).collect();
    let mut stuck: Vec<_> = candidates
        .iter()
        .filter(|it| matches!(verdicts.get(&it.node), Some(NodeVerdict::NoRoom { .. })))
        .filter(|it| !homes.contains(&it.node) && !lent.contains(&it.node) && it.successors.is_none())
        .collect();
    let mut lenders: Vec<_> = stuck.iter().copied().filter(|it| census.is_open(it.node)).collect();
    stuck.retain(|it| allowances[it.group] > 0 && may_be_replaced(pass, it));
    stuck.sort_by_key(|it| (it.group, it.utilisation));

    // An exchange that stands alone is surer than one that counts on other nodes' room, so it comes first.
    let alone = exchanges(pass, &Supply { market: &market, reserves, lenders: Vec::new() }, &stuck, TRIALS);
    let taken: BTreeSet<_> = alone.iter().flat_map(|(old, _)| old.iter().map(|it| it.node)).collect();
    let free = |it: &Candidate| pass.layout.index.free(census.nodes[it.node].id);
    lenders.retain(|it| !taken.contains(&it.node));
    lenders.sort_by_key(|it| Reverse(free(it).cpu));
    lenders.truncate(LENDERS);
    let mut wasteful: Vec<_> = stuck.iter().copied().filter(|it| !taken.contains(&it.node)).collect();
    wasteful.sort_by_cached_key(|it| Reverse(tariff::size(pass.world, free(it))));
    wasteful.truncate(LENDERS);
    wasteful.sort_by_key(|it| (it.group, it.utilisation));
    let mut borrowing = exchanges(pass, &Supply { market: &market, reserves, lenders }, &wasteful, BORROWING_TRIALS);
    borrowing.retain(|(_, exchange)| !exchange.lenders.is_empty());

    let mut desk = Desk::new(pass, candidates, unneeded, allowances);
    for (old, exchange) in alone.into_iter().chain(borrowing) {
        let (group, gain) = (census.groups[exchange.group].id.clone(), exchange.gain);
        let verdict = match desk.admit(pass, &market, reserves, old, &exchange) {
            Err(hold) => NodeVerdict::Replaceable { group, gain, hold },
            Ok(()) => {
                market.buy(pass, exchange.group, exchange.successors.cast_signed());
                reserves.iter_mut().zip(&exchange.losses).for_each(|(reserve, seats)| reserve.lose(*seats));
                let name = |at: usize| census.nodes[at].node.name.clone();
                pass.plan.replacements.push(Replacement {
                    nodes: old.iter().map(|it| name(it.node)).collect(),
                    group: group.clone(),
                    successors: exchange.successors,
                    gain,
                    lenders: exchange.lenders.iter().copied().map(name).collect(),
                });
                NodeVerdict::Replacing { group }
            }
        };
        verdicts.extend(old.iter().map(|it| (it.node, verdict.clone())));
    }
    // No pod of this plan has such a seat.
    market.write_purchases(pass, |_, bought| u32::MAX - bought);
}

fn may_be_replaced(pass: &mut Pass, candidate: &Candidate) -> bool {
    let standing = &pass.census.nodes[candidate.node];
    let succession = pass.memory.nodes.get(&standing.node.name).map(|memory| &memory.succession);
    standing.readiness == Readiness::Ready
        && !pass.census.groups[candidate.group].options.zero_or_max
        && candidate.load.finishing.is_none()
        && candidate.load.movers.iter().all(|it| it.is_resident && !pass.memory.disputes.contains_key(&it.pod.template))
        && succession.is_none_or(|it| it.bought.is_none() && !pass.clock.is_before(it.rests_until))
}

/// `stuck` is by group, the emptiest first. Each node is in one exchange at most, and the best of those comes first.
fn exchanges<'s, 'a>(
    pass: &mut Pass,
    supply: &Supply,
    stuck: &'s [&'s Candidate<'a>],
    mut trials: u32,
) -> Vec<(&'s [&'s Candidate<'a>], Exchange)> {
    let rank = |it: &Exchange| Reverse((it.gain == Gain::Priority, it.saving));
    let mut found = Vec::new();
    for mut rest in stuck.chunk_by(|a, b| a.group == b.group) {
        let standing = &pass.census.groups[rest[0].group];
        let mut above_min = standing.live().saturating_sub(standing.bounds.min) as usize;
        while !rest.is_empty() && above_min > 0 && trials > 0 {
            let lots = (1..=LARGEST_LOT.min(rest.len()).min(above_min)).map(|size| &rest[..size]);
            let offers = lots.filter_map(|old| Some((old, exchange::best(pass, supply, old, &mut trials)?)));
            let best = offers.min_by_key(|(_, exchange)| rank(exchange));
            let taken = best.as_ref().map_or(0, |(old, _)| old.len());
            (rest, above_min) = (&rest[taken.max(1)..], above_min - taken);
            found.extend(best);
        }
    }
    found.sort_by_key(|(_, exchange)| rank(exchange));
    found
}

/// Decides which exchanges may begin now.
struct Desk {
    cooldowns: Cooldowns,
    /// By group: how many more nodes consolidation may disrupt, and how many may go before it is at its minimum.
    allowances: Vec<i64>,
    above_min: Vec<i64>,
    /// The nodes whose successors are bought, over all groups.
    under_way: u32,
    /// Pods are about to be placed, and would take the successors.
    is_growing: bool,
    /// Pods are being moved, and the scheduler may give them any free room.
    is_draining: bool,
}

impl Desk {
    fn new(pass: &Pass, candidates: &[Candidate], unneeded: &[Unneeded], allowances: &[u32]) -> Self {
        let groups = &pass.census.groups;
        let is_coming = |pod: &PodMemory| matches!(pod.verdict, PodVerdict::Awaiting { .. } | PodVerdict::Fits { .. });
        let evicting = pass.memory.drains.values().filter(|it| it.stage < Stage::Deleting).map(|it| &it.removal);
        let mut desk = Self {
            cooldowns: Cooldowns::new(pass),
            allowances: allowances.iter().copied().map(i64::from).collect(),
            above_min: groups.iter().map(|it| i64::from(it.live()) - i64::from(it.bounds.min)).collect(),
            under_way: 0,
            is_draining: evicting.chain(&pass.plan.removals).any(|removal| !removal.moves.is_empty()),
            is_growing: !pass.plan.purchases.is_empty() || pass.memory.pods.values().any(is_coming),
        };
        for candidate in candidates.iter().filter(|it| it.successors.is_some()) {
            desk.count(candidate.group, 1);
        }
        for Unneeded { candidate, .. } in unneeded.iter().filter(|it| it.candidate.successors.is_none()) {
            desk.above_min[candidate.group] -= 1;
        }
        let starting = pass.plan.removals.iter().filter(|it| it.kind != RemovalKind::Replaced).map(|it| (it, 0));
        for (removal, leaves) in pass.memory.drains.values().map(|drain| (&drain.removal, 1)).chain(starting) {
            let Some(group) = pass.census.group_position(&removal.group) else { continue };
            desk.above_min[group] -= leaves;
            desk.allowances[group] -= i64::from(removal.kind.consolidates());
        }
        desk
    }

    fn count(&mut self, group: usize, nodes: u32) {
        self.allowances[group] -= i64::from(nodes);
        self.above_min[group] -= i64::from(nodes);
        self.under_way += nodes;
    }

    fn admit(
        &mut self,
        pass: &mut Pass,
        market: &Market,
        reserves: &[Reserve],
        old: &[&Candidate],
        exchange: &Exchange,
    ) -> Result<(), Hold> {
        let (census, world, from) = (pass.census.clone(), pass.world, old[0].group);
        let since = |it: &&Candidate| {
            let memory = pass.memory.nodes.get(&census.nodes[it.node].node.name);
            memory.and_then(|memory| memory.succession.replaceable_since).unwrap_or(pass.clock.now)
        };
        let until = old.iter().map(since).fold(Time::default(), Time::max) + census.groups[from].options.unneeded_time;
        if pass.clock.is_before(until) {
            return Err(Hold::Timer { until, unready: false });
        } else if world.grow_only.is_some() {
            return Err(Hold::GrowOnly);
        } else if !census.groups[from].readable {
            return Err(Hold::GroupUnreadable);
        }
        for group in [from, exchange.group] {
            self.cooldowns.ended(pass, &census.groups[group])?;
        }
        let is_quiet = self.under_way == 0 && !self.is_draining;
        let has_room = market.room(pass, exchange.group).is_ok_and(|room| room >= exchange.successors)
            && (exchange.lenders.is_empty() || is_quiet)
            && self.above_min[from] >= old.len() as i64
            && reserves.iter().zip(&exchange.losses).all(|(reserve, loss)| reserve.can_spare(*loss));
        if world.run.shadow {
            Err(Hold::Proposed)
        } else if self.allowances[from] <= 0 {
            Err(Hold::Consolidation)
        } else if self.is_growing {
            Err(Hold::Growth)
        } else if market.offers[exchange.group].busy
            || !has_room
            || self.under_way >= world.policy.scale_down.max_removals
        {
            Err(Hold::Parallelism)
        } else {
            self.count(from, old.len() as u32);
            Ok(())
        }
    }
}
