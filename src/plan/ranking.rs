//! Expanders: each scores a group's bid, and the lowest score wins.

use super::{Pass, packing::Packing, tariff};
use crate::{model::*, state::NewNode};

const ONE: i128 = Ratio::ONE.0 as i128;
/// In a tie, idle GPUs count this many times as much as idle cores or memory, as they are most of a node's price.
const GPU_WEIGHT: i64 = 10;

/// `markup` is what the nodes cost, over the least that their pods could.
pub(super) fn bid(
    pass: &mut Pass,
    (group, round): (usize, u32),
    node: &NewNode,
    packing: &Packing,
    markup: Option<Ratio>,
) -> Bid {
    let (world, id) = (pass.world, pass.census.groups[group].id.clone());
    let (nodes, pods) = (packing.nodes.len() as u32, packing.pods.len() as u32);
    let (capacity, requests) = (&node.machine.capacity, &packing.requests);
    let idle = |each: i64, used: i64| {
        let all = each.saturating_mul(nodes.into());
        Ratio::of(all.saturating_sub(used), all).0
    };
    let waste = idle(capacity.cpu, requests.cpu) + idle(capacity.memory, requests.memory);
    let mut score = |expander: Expander| match expander {
        Expander::Random => Some(lot(pass, round, &id)),
        // It needs all the bids, so `consulting` fills it in.
        Expander::Grpc => None,
        Expander::MostPods => Some(-i64::from(pods)),
        Expander::LeastNodes => Some(nodes.into()),
        Expander::LeastWaste => Some(waste),
        Expander::Price => price(pass, &id, node, nodes, requests),
        Expander::Priority => tariff::priority(pass, &id).map(|priority| -priority),
        Expander::Cheapest => tariff::price(world, &id).and(markup).map(|markup| markup.0),
        Expander::Smallest => markup.map(|markup| markup.0),
    };
    let chain = &world.policy.scale_up.expanders;
    // Size ranks where no expander is named, and among the groups for which `cheapest` has no price.
    let by_size = chain.last().is_none_or(|it| *it == Expander::Cheapest) && tariff::price(world, &id).is_none();
    let chain = chain.iter().copied().chain(by_size.then_some(Expander::Smallest));
    let mut scores: Vec<_> = chain.map(|it| (it, score(it))).collect();
    scores.push((Expander::LeastWaste, Some(waste + GPU_WEIGHT * idle(capacity.gpus(), requests.gpus()))));
    Bid { group: id, nodes, pods, scores }
}

fn is_markup((expander, score): &(Expander, Option<i64>)) -> bool {
    matches!(expander, Expander::Cheapest | Expander::Smallest) && score.is_some()
}

pub(super) fn markup(bid: &Bid) -> Option<i64> {
    bid.scores.iter().find(|it| is_markup(it))?.1
}

pub(super) fn rescore(bid: &mut Bid, markup: Ratio) {
    bid.scores.iter_mut().filter(|it| is_markup(it)).for_each(|(_, score)| *score = Some(markup.0));
}

/// The scores that outrank its markup.
pub(super) fn class(bid: &Bid) -> Vec<(Expander, Option<i64>)> {
    bid.scores.iter().copied().take_while(|it| !is_markup(it)).collect()
}

/// Between equal scores, the bid that helps more pods wins, and then the smaller group.
pub(super) fn rank(bid: &Bid, group_size: u32) -> impl Ord + use<> {
    (order(&bid.scores), std::cmp::Reverse(bid.pods), group_size)
}

pub(super) fn order(scores: &[(Expander, Option<i64>)]) -> Vec<(bool, Option<i64>)> {
    scores.iter().map(|(_, score)| (score.is_none(), *score)).collect()
}

fn lot(pass: &Pass, round: u32, group: &str) -> i64 {
    // A proposal must come out the same for as long as it stands.
    let all_targets = || pass.census.groups.iter().map(|group| i64::from(group.target)).sum();
    let moment = if pass.world.run.shadow { all_targets() } else { pass.clock.now.0 };
    let (moment, round) = (moment.to_le_bytes(), u64::from(round).to_le_bytes());
    let drawn = Uid::derive(&[pass.world.run.id.as_bytes(), &moment, &round, group.as_bytes()]);
    drawn.0.as_fields().0.into()
}

/// What the nodes cost over what their pods ask for, raised for nodes that are the wrong size for the cluster.
fn price(pass: &Pass, group: &Str, node: &NewNode, nodes: u32, requests: &Resources) -> Option<i64> {
    let prices = pass.world.catalog.pod_prices?;
    let worth = |requests: &Resources| tariff::worth(prices, requests);
    let cost = i128::from(pass.world.groups[group].details.as_ref()?.price?.0) * i128::from(nodes);
    // The price of a small pod on both sides keeps a tiny request from deciding.
    let damping = worth(&Resources::new(500, 500 << 20, 1));
    let has_gpus = tariff::has_gpus(pass.world, &node.machine);
    let penalty =
        if has_gpus { 1000 * ONE } else { size_penalty(pass.census.nodes.len(), node.machine.capacity.cpu, nodes) };
    i64::try_from(penalty.checked_mul(cost + damping)? / (worth(requests) + damping).max(1)).ok()
}

/// `1 + (r - 1)(1 - tanh((count - 1) / 15))` in millionths, where `r` is how many times too big or too small a node is.
fn size_penalty(cluster_nodes: usize, millicores: i64, count: u32) -> i128 {
    let preferred: i128 = 1000 << [2, 6, 20, 60, 200].iter().filter(|bound| cluster_nodes > **bound).count();
    let actual = i128::from(millicores.max(1));
    let ratio = ONE * preferred.max(actual) / preferred.min(actual);
    // 1 - tanh(x) is 2 / (e^2x + 1). Integers give the same answer on every machine, which `f64::tanh` does not.
    const E_TO_TWO_FIFTEENTHS: i128 = 1_142_631;
    let growth = (1..count.min(150)).fold(ONE, |power, _| power * E_TO_TWO_FIFTEENTHS / ONE);
    ONE + (ratio - ONE) * 2 * ONE / (growth + ONE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_penalty_follows_its_formula() {
        for (cluster, cores, count, ratio) in [(1, 4, 1, 4.0), (30, 2, 16, 4.0), (201, 96, 40, 3.0), (7, 4, 9, 1.0)] {
            let expected = 1.0 + (ratio - 1.0) * (1.0 - (f64::from(count - 1) / 15.0).tanh());
            assert!((size_penalty(cluster, cores * 1000, count) as f64 / 1e6 - expected).abs() < 1e-4);
        }
    }
}
