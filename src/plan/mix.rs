//! Splits the waiting pods among the groups.
//!
//! Each pod is valued at the least that it would cost on nodes full of its like, in any group. A group bids only the
//! nodes whose pods are worth about what they cost, and leaves the other pods to later rounds.

use std::collections::BTreeSet;

use super::{
    Pass,
    market::Market,
    packing::{Packer, Packing, Queue},
    tariff,
    waiting::Batch,
};
use crate::model::*;

/// How much dearer than need be a node may come, in percent.
pub(super) const SPLIT_TOLERANCE: i64 = 10;
pub(super) const LEAD_TOLERANCE: i64 = 40;
/// What a pod that is left without room is taken to cost, in percent of its value: its node is packed less well.
pub(super) const LEFT_OVER_PERCENT: i128 = 150;
/// The most hands that pods are dealt into. Each is packed from the first node on.
const MOST_HANDS: usize = 32;
/// Values are in these parts of a cost, so that a pod of a cheap node is still worth something.
const FINE: i128 = 1 << 20;
/// A round tries about this many placements, and at least `SMALLEST_SAMPLE` for each group.
const ROUND_WORK: usize = 20_000;
const SMALLEST_SAMPLE: usize = 200;

pub(super) struct Valuation {
    /// By batch, of one pod.
    values: Vec<i128>,
    /// By group, of one node.
    costs: Vec<i128>,
    /// The groups that could grow when it was made.
    open: Vec<bool>,
}

/// Whether the policy leaves the split to tidelog. Cluster Autoscaler's expanders judge each group by all that it can take.
pub(super) fn is_wanted(policy: &Policy) -> bool {
    matches!(policy.scale_up.expanders[..], [] | [Expander::Cheapest] | [Expander::Priority, Expander::Cheapest])
}

/// The pods without GPUs that some group without GPUs can serve.
pub(super) fn needing_no_gpu_node(pass: &mut Pass, packer: &mut Packer, batches: &[Batch]) -> BTreeSet<usize> {
    let mut served = vec![false; batches.len()];
    for group in 0..packer.market.offers.len() {
        if packer.market.offers[group].node.as_ref().is_some_and(|it| !tariff::has_gpus(pass.world, &it.machine)) {
            packer.queue(pass, batches, group).into_iter().for_each(|(at, _)| served[at] = true);
        }
    }
    (0..batches.len()).filter(|at| served[*at] && batches[*at].template.requests.gpus() == 0).collect()
}

/// Every so many pods of the queue, from the first, and how many each stands for.
pub(super) fn sample(mut queue: Queue, groups: usize) -> (Queue, u32) {
    let pods: usize = queue.iter().map(|(_, pods)| pods).sum();
    let (stride, mut passed) = (pods.div_ceil((ROUND_WORK / groups).max(SMALLEST_SAMPLE)).max(1), 0usize);
    queue.retain_mut(|(_, count)| {
        let before = passed.div_ceil(stride);
        passed += *count;
        *count = passed.div_ceil(stride) - before;
        *count > 0
    });
    (queue, stride as u32)
}

/// The queue in hands that each hold a like share of every batch, as the scheduler will mix them. Pods of a higher
/// priority, and those with GPUs, still come first.
pub(super) fn dealt(queue: &Queue, batches: &[Batch], nodes: u32) -> Queue {
    let (hands, mut dealt) = ((nodes as usize).clamp(1, MOST_HANDS), Queue::new());
    let class = |at: usize| (batches[at].template.priority.unwrap_or(0), batches[at].template.requests.gpus() > 0);
    for part in queue.chunk_by(|(a, _), (b, _)| class(*a) == class(*b)) {
        for hand in 0..hands {
            let (mut passed, taken) = (0, |pods: usize| (pods + hands - 1 - hand) / hands);
            dealt.extend(part.iter().filter_map(|&(at, count)| {
                passed += count;
                Some((at, taken(passed) - taken(passed - count))).filter(|(_, count)| *count > 0)
            }));
        }
    }
    dealt
}

impl Valuation {
    pub fn new(pass: &mut Pass, packer: &mut Packer, batches: &[Batch]) -> Self {
        // A price is not to be compared with a size, so the pods that a priced group can take go by prices alone.
        let mut values = vec![(true, i128::MAX); batches.len()];
        let mut costs = vec![0; packer.market.offers.len()];
        for (group, cost) in costs.iter_mut().enumerate() {
            let Some(node) = packer.market.offers[group].node.clone() else { continue };
            let id = &pass.census.groups[group].id;
            *cost = FINE * i128::from(tariff::cost(pass.world, id, &node.machine));
            let is_unpriced = tariff::price(pass.world, id).is_none();
            let has_gpus = tariff::has_gpus(pass.world, &node.machine);
            for (at, _) in packer.queue(pass, batches, group) {
                if !(has_gpus && packer.kept_off_gpus.contains(&at)) {
                    let copies = batches[at].template.requests.copies_in(&node.free, 1).clamp(1, FINE as i64);
                    values[at] = values[at].min((is_unpriced, *cost / i128::from(copies)));
                }
            }
        }
        let values = values.into_iter().map(|(_, value)| if value == i128::MAX { 0 } else { value }).collect();
        Self { values, costs, open: open_groups(pass, &packer.market) }
    }

    pub fn is_current(&self, pass: &Pass, market: &Market) -> bool {
        self.open == open_groups(pass, market)
    }

    /// What the nodes cost, over what their pods are worth. Pods that fill each other's gaps bring it below 1.
    pub fn markup(&self, packing: &Packing) -> Ratio {
        ratio(self.cost(&packing.groups), self.worth(packing))
    }

    /// The same for all the waiting pods, with a guess at those that the packing, `scale` times over, leaves.
    pub fn markup_as_lead(&self, packing: &Packing, scale: u32, batches: &[Batch]) -> Ratio {
        let all: i128 = batches.iter().zip(&self.values).map(|(batch, value)| batch.pods.len() as i128 * value).sum();
        let [cost, worth] = [self.cost(&packing.groups), self.worth(packing)].map(|it| it * i128::from(scale));
        ratio(cost + (all - worth).max(0) * LEFT_OVER_PERCENT / 100, all.max(worth))
    }

    /// Of one pod. Zero if no group can take it.
    pub fn value(&self, batch: usize) -> i128 {
        self.values[batch]
    }

    /// Of one node for each entry.
    pub fn cost(&self, groups: &[usize]) -> i128 {
        groups.iter().map(|group| self.costs[*group]).sum()
    }

    fn worth(&self, packing: &Packing) -> i128 {
        packing.pods.iter().map(|(batch, _)| self.values[*batch]).sum()
    }

    /// The nodes that are worth buying, the best one among them. They are not in the index.
    pub fn worthwhile(&self, packing: &Packing, batches: &[Batch], tolerance: i64) -> Packing {
        let mut worth = vec![0; packing.nodes.len()];
        packing.pods.iter().for_each(|&(batch, node)| worth[node] += self.values[batch]);
        let markups: Vec<_> =
            packing.groups.iter().zip(worth).map(|(it, worth)| ratio(self.costs[*it], worth)).collect();
        let par = markups.iter().min().map_or(Ratio::ONE, |best| Ratio::ONE.max(*best));
        let is_kept = |node: usize| markups[node].0 - par.0 <= par.0 / 100 * tolerance;
        let (mut kept, mut places) = (Packing::default(), Vec::new());
        for node in 0..packing.nodes.len() {
            places.push(kept.nodes.len());
            if is_kept(node) {
                kept.nodes.push(packing.nodes[node]);
                kept.groups.push(packing.groups[node]);
            }
        }
        for &(batch, node) in packing.pods.iter().filter(|(_, node)| is_kept(*node)) {
            kept.pods.push((batch, places[node]));
            kept.requests.add(&batches[batch].template.requests, 1);
        }
        kept
    }
}

/// The queue, cut to the pods that the packing holds.
pub(super) fn cut(mut queue: Queue, packing: &Packing, batches: &[Batch]) -> Queue {
    let mut counts = vec![0; batches.len()];
    packing.pods.iter().for_each(|(batch, _)| counts[*batch] += 1);
    queue.iter_mut().for_each(|(batch, count)| *count = counts[*batch]);
    queue
}

fn open_groups(pass: &Pass, market: &Market) -> Vec<bool> {
    (0..market.offers.len()).map(|group| market.room(pass, group).is_ok()).collect()
}

pub(super) fn ratio(cost: i128, worth: i128) -> Ratio {
    // In thousandths, so that what rounding leaves of an even split is a tie.
    Ratio(i64::try_from((cost * 1000 + worth / 2) / worth.max(1) * 1000).unwrap_or(i64::MAX))
}
