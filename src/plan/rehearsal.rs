//! What a purchase would come to once the scheduler, and not tidelog, has placed the pods.
//!
//! The scheduler takes pods by priority and age. If the new nodes join together it gives each pod the emptiest one, and
//! if they join one by one it fills each in turn. Either way small pods take room that was meant for large ones.

use std::cmp::Reverse;

use super::{
    Pass,
    first_fit::first_fit,
    market::Market,
    mix::{LEFT_OVER_PERCENT, Valuation},
    waiting::Batch,
};
use crate::{
    fit::{NodeId, Shape, Tenant},
    model::*,
    state::Layout,
};

/// What nodes of these groups cost, with the pods that they would leave out, over what all the waiting pods are worth.
pub(super) fn markup(
    pass: &mut Pass,
    market: &Market,
    valuation: &Valuation,
    batches: &[Batch],
    groups: &[usize],
) -> Ratio {
    let valued = batches.iter().enumerate().filter(|(at, _)| valuation.value(*at) > 0);
    let mut queue: Vec<_> = valued.flat_map(|(at, batch)| batch.pods.iter().map(move |it| (at, batch, it))).collect();
    queue.sort_by_key(|(_, batch, it)| (Reverse(batch.template.priority.unwrap_or(0)), it.pod.created, &it.pod.name));
    // Groups boot side by side.
    let mut launched = vec![0; market.offers.len()];
    let mut arrivals = groups.to_vec();
    arrivals.sort_by_cached_key(|group| {
        launched[*group] += 1;
        launched[*group]
    });
    let mut stranded = 0;
    for together in [true, false] {
        let layout = &mut *pass.layout;
        let fork = layout.index.fork();
        let new_nodes = arrivals.iter().flat_map(|group| &market.offers[*group].node);
        let nodes: Vec<_> = new_nodes.map(|node| layout.index.imagine(&node.blueprint)).collect();
        for &(at, batch, tenant) in &queue {
            let home = if together {
                emptiest(layout, &batch.shape, tenant, &nodes)
            } else {
                first_fit(layout, &batch.shape, tenant, &nodes, &mut 0).map(|at| nodes[at])
            };
            match home {
                Some(node) => layout.index.place(node, tenant.clone()),
                None => stranded += valuation.value(at),
            }
        }
        layout.index.revert(fork);
    }
    let worth = queue.iter().map(|(at, ..)| valuation.value(*at)).sum();
    super::mix::ratio(valuation.cost(groups) + stranded * LEFT_OVER_PERCENT / 200, worth)
}

/// The node that the scheduler would choose.
pub(super) fn emptiest(layout: &mut Layout, shape: &Shape, tenant: &Tenant, nodes: &[NodeId]) -> Option<NodeId> {
    let Layout { index, storage, .. } = layout;
    let fitting: Vec<_> = nodes.iter().copied().filter(|node| index.fits(storage, shape, &tenant.pod, *node)).collect();
    let requests = &index.template(tenant).requests;
    let left = |free: i64, all: i64| free.saturating_mul(1000) / all.max(1);
    fitting.into_iter().min_by_key(|node| {
        let (free, all) = (index.free(*node), index.allocatable(*node));
        -left(free.cpu - requests.cpu, all.cpu) - left(free.memory - requests.memory, all.memory)
    })
}
