//! Scale-down: which nodes the cluster could do without, all at once.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use super::{
    Pass, allowance,
    drain_rules::DrainRules,
    eligibility::{self, Candidate, Successors},
    headroom::Reserve,
    rehousing::Destinations,
    release, replacement, tariff, waiting,
};
use crate::{
    model::*,
    state::{Gate, NodeStanding, Readiness, World},
};

pub(super) struct Unneeded<'c, 'a> {
    pub candidate: &'c Candidate<'a>,
    /// For each of its movers, a position in the census.
    pub homes: Vec<usize>,
}

/// By position in the census.
pub(super) type Verdicts = BTreeMap<usize, NodeVerdict>;

/// For each budget, the evictions that removals under way have yet to make.
pub(super) type Drawn<'a> = BTreeMap<&'a Key, u32>;

pub(super) fn shrink(pass: &mut Pass) {
    let census = pass.census.clone();
    let mut rules = DrainRules::new(pass.world);
    let known = Vec::from_iter(census.memories(pass.memory));
    let is_news = |at: usize, verdict: &NodeVerdict| !known[at].is_some_and(|known| known.verdict.same_cause(verdict));
    let (mut ineligible, mut candidates) = (Vec::new(), Vec::new());
    let (mut destinations, allowances) = (Destinations::default(), allowance::allowances(pass));
    for at in 0..census.nodes.len() {
        match eligibility::assess(pass, &mut rules, allowances.as_deref(), at) {
            Ok(candidate) => candidates.push(candidate),
            Err(verdict) => {
                // Pods moved to a node whose removal is to be tried again would be moved back, and so on for ever.
                if !matches!(verdict, NodeVerdict::RetryLater { .. }) {
                    destinations.add_staying(pass, at);
                }
                // Most stay for the reason that they had. That matters only if it retracts a replacement.
                if is_news(at, &verdict) || known[at].is_some_and(|known| known.succession.bought.is_some()) {
                    ineligible.push((at, verdict));
                }
            }
        }
    }
    let mut verdicts = Verdicts::new();
    let turns = in_turns(pass, &candidates, |candidate| candidate.unneeded_since);
    destinations.set_undecided(pass, takers(&turns));
    let drawn = keep_room_for_drains(pass, &mut rules, &mut destinations, &mut verdicts);
    keep_room_for_new_pods(pass, &mut destinations, &mut verdicts);

    let (mut unneeded, mut found) = choose(pass, &turns, destinations.clone(), verdicts.clone());
    // A node's early turn can be what costs it its room. Left at that, it would be unneeded at every other pass.
    let lost_room = |it: &Candidate| matches!(found.get(&it.node), Some(NodeVerdict::NoRoom { .. }));
    if turns.iter().any(|it| it.unneeded_since.is_some() && lost_room(it)) {
        let turns = in_turns(pass, &candidates, |it| it.unneeded_since.filter(|_| !lost_room(it)));
        destinations.set_undecided(pass, takers(&turns));
        (unneeded, found) = choose(pass, &turns, destinations, verdicts);
    }
    let mut verdicts = found;
    verdicts.retain(|at, _| candidates.binary_search_by_key(at, |it| it.node).is_ok());
    verdicts.extend(ineligible);
    let mut reserves = Reserve::all(pass, &unneeded);
    release::release(pass, &unneeded, drawn, allowances.as_deref(), &mut reserves, &mut verdicts);
    replacement::retract(pass, &candidates, &verdicts);
    if let Some(allowances) = &allowances {
        replacement::replace(pass, &candidates, &unneeded, allowances, &mut reserves, &mut verdicts);
    }

    // Which of a full node's pods has no room changes with every rollout, and is no news.
    for candidate in candidates.iter().filter(|it| it.is_utilised) {
        if let Some(verdict @ NodeVerdict::NoRoom { .. }) = verdicts.get_mut(&candidate.node) {
            *verdict = NodeVerdict::Packed;
        }
    }
    for (at, verdict) in verdicts.into_iter().filter(|(at, verdict)| is_news(*at, verdict)) {
        pass.plan.nodes.push(NodeFinding { node: census.nodes[at].node.name.clone(), verdict });
    }
}

/// The candidates that may be given pods.
fn takers<'t>(turns: &'t [&Candidate]) -> impl DoubleEndedIterator<Item = usize> + 't {
    turns.iter().filter(|it| it.successors.is_none()).map(|it| it.node)
}

/// Nodes that were unneeded before keep their turn, so that the set is stable and its timers run out. The others go by
/// what they save for each pod moved. One that is being replaced comes first. Its successors come last, and so are
/// the first to be given pods.
fn in_turns<'c, 'a>(
    pass: &mut Pass,
    candidates: &'c [Candidate<'a>],
    unneeded_since: impl Fn(&Candidate) -> Option<Time>,
) -> Vec<&'c Candidate<'a>> {
    let (mut turns, census) = (Vec::from_iter(candidates), pass.census.clone());
    let succeeding: BTreeSet<_> = candidates.iter().filter_map(|it| Some(it.successors?.group)).collect();
    turns.sort_by_cached_key(|it| {
        let (standing, group) = (&census.nodes[it.node], &census.groups[it.group]);
        let (is_ready, moves) = (standing.readiness == Readiness::Ready, it.load.movers.len() as i64);
        // One that may wait for ever, for a budget or the rest of its group, must not use up what a minimum spares.
        let may_wait = (it.load.evicts, group.options.zero_or_max, it.is_utilised);
        let preference = pass.world.policy.consolidation.enabled.then(|| tariff::preference(pass, &group.id));
        let saving = tariff::cost(pass.world, &group.id, &standing.node.machine) / moves.max(1);
        let since = unneeded_since(it).unwrap_or(Time::NEVER);
        let place = (moves == 0 && succeeding.contains(&it.group), it.successors.is_none());
        (is_ready, place, moves > 0, may_wait, since, preference, Reverse(saving), it.utilisation)
    });
    turns
}

/// A drain whose pods no longer have anywhere to go is given up.
fn keep_room_for_drains<'a>(
    pass: &mut Pass<'a>,
    rules: &mut DrainRules<'a>,
    destinations: &mut Destinations,
    verdicts: &mut Verdicts,
) -> Drawn<'a> {
    let (census, world, mut drawn) = (pass.census.clone(), pass.world, Drawn::new());
    for (name, drain) in pass.memory.drains.iter().filter(|(_, drain)| drain.stage < Stage::Deleting) {
        let Some(standing) = census.node(name).filter(|_| !pass.is_reprieved(name)) else { continue };
        let load = eligibility::load(pass, rules, standing);
        load.budgets.iter().for_each(|((key, _), _)| *drawn.entry(*key).or_default() += 1);
        match destinations.empty(pass, standing, &load.movers, &drain.removal.moves) {
            Ok(homes) => mark_destinations(verdicts, name, &homes),
            Err((tenant, _)) => {
                let why = Abandonment::NoRoom { pod: pass.world.pod_ref(&tenant.pod) };
                pass.plan.reprieves.push(Reprieve { node: name.clone(), why });
            }
        }
    }
    for standing in census.nodes.iter().filter(|standing| is_drained_by_another(world, standing)) {
        let movers = eligibility::load(pass, rules, standing).movers;
        if let Ok(homes) = destinations.empty(pass, standing, &movers, &[]) {
            mark_destinations(verdicts, &standing.node.name, &homes);
        }
    }
    drawn
}

fn is_drained_by_another(world: &World, standing: &NodeStanding) -> bool {
    world.run.shadow && standing.gate == Gate::Shut && standing.readiness != Readiness::Deleted
}

/// The pods that the scheduler has not got to yet. Among them are the replacements of those just evicted.
fn keep_room_for_new_pods(pass: &mut Pass, destinations: &mut Destinations, verdicts: &mut Verdicts) {
    let world = pass.world;
    for pod in world.unbound.values() {
        let template = world.template(pod);
        if pod.status.unscheduled.is_none()
            && !world.wants_node(pod)
            && waiting::dismissal(&world.policy, template).is_none()
        {
            let tenant = pass.layout.index.tenant(pod.clone(), template);
            if let Some(home) = destinations.house(pass, &tenant) {
                verdicts.entry(home).or_insert_with(|| NodeVerdict::Awaited { pod: world.pod_ref(pod) });
            }
        }
    }
}

fn choose<'c, 'a>(
    pass: &mut Pass<'a>,
    turns: &[&'c Candidate<'a>],
    mut destinations: Destinations,
    mut verdicts: Verdicts,
) -> (Vec<Unneeded<'c, 'a>>, Verdicts) {
    let (census, world) = (pass.census.clone(), pass.world);
    let mut totals = census.totals.clone();
    let mut spare: Vec<_> = census.groups.iter().map(|it| i64::from(it.live()) - i64::from(it.bounds.min)).collect();
    let others = census.nodes.iter().filter(|standing| is_drained_by_another(world, standing));
    for standing in pass.memory.drains.keys().filter_map(|name| census.node(name)).chain(others) {
        if let Some(group) = standing.group.filter(|_| standing.readiness != Readiness::Deleted) {
            spare[group] -= 1;
            totals.add(world, &standing.node.machine, -1);
        }
    }
    let (mut unneeded, fork) = (Vec::new(), pass.layout.index.fork());
    for &candidate in turns {
        let standing = &census.nodes[candidate.node];
        destinations.withdraw(candidate.node);
        if let Some(Successors { group, have_joined: false, .. }) = candidate.successors {
            verdicts.insert(candidate.node, NodeVerdict::Replacing { group: census.groups[group].id.clone() });
            let early = turns.iter().filter(|it| it.group == group && it.load.movers.is_empty());
            mark_destinations(&mut verdicts, &standing.node.name, &Vec::from_iter(early.map(|it| it.node)));
            let lenders = replacement::lenders(pass, candidate);
            mark_destinations(&mut verdicts, &standing.node.name, &lenders);
            // Their room is spoken for.
            lenders.iter().for_each(|at| _ = pass.layout.index.set_node(&census.nodes[*at].closed()));
            continue;
        }
        let homes = if let Some(verdict) = verdicts.remove(&candidate.node) {
            Err(verdict)
        } else if spare[candidate.group] <= 0 {
            Err(NodeVerdict::AtMin { min: census.groups[candidate.group].bounds.min })
        } else if let Some(limit) = totals.floor(world, &standing.node.machine) {
            Err(NodeVerdict::Limit { limit })
        } else if let Some(homes) = as_intended(pass, candidate) {
            Ok(homes)
        } else {
            destinations.empty(pass, standing, &candidate.load.movers, &[]).map_err(|(tenant, misfit)| {
                let pod = world.pod_ref(&tenant.pod);
                if tenant.pod.status.node.is_some() {
                    NodeVerdict::NoRoom { pod, misfit }
                } else {
                    NodeVerdict::Awaited { pod }
                }
            })
        };
        match homes {
            Ok(homes) => {
                spare[candidate.group] -= 1;
                totals.add(world, &standing.node.machine, -1);
                mark_destinations(&mut verdicts, &standing.node.name, &homes);
                unneeded.push(Unneeded { candidate, homes });
            }
            Err(verdict) => {
                verdicts.insert(candidate.node, verdict);
                destinations.add_staying(pass, candidate.node);
            }
        }
    }
    pass.layout.index.revert(fork);
    (unneeded, verdicts)
}

/// Packing the nodes in any other order might not find the plan that its successors were bought for.
fn as_intended(pass: &mut Pass, candidate: &Candidate) -> Option<Vec<usize>> {
    let (census, mut destinations) = (pass.census.clone(), Destinations::default());
    let homes = Some(replacement::intended_homes(pass, candidate)).filter(|homes| !homes.is_empty())?;
    homes.into_iter().for_each(|node| destinations.add_staying(pass, node));
    destinations.empty(pass, &census.nodes[candidate.node], &candidate.load.movers, &[]).ok()
}

/// A node that takes a pod stays, so no pod is moved twice.
fn mark_destinations(verdicts: &mut Verdicts, from: &Str, homes: &[usize]) {
    for home in homes {
        verdicts.entry(*home).or_insert_with(|| NodeVerdict::Destination { from: from.clone() });
    }
}
