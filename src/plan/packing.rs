//! Packs waiting pods onto new nodes, largest first.

use std::{cmp::Reverse, collections::BTreeSet};

use rustc_hash::FxHashMap;

use super::{
    Pass,
    first_fit::first_fit,
    market::Market,
    waiting::{Batch, Entitlement},
};
use crate::{
    fit::{NodeId, Tenant},
    model::*,
    state::NewNode,
};

/// New nodes and their pods. They are in the index and in the market's count until `undo`, and the fork's revert.
#[derive(Default)]
pub(super) struct Packing {
    pub nodes: Vec<NodeId>,
    /// For each node, its group.
    pub groups: Vec<usize>,
    /// For each pod, its batch and its node's position. A batch's pods are taken from its end.
    pub pods: Vec<(usize, usize)>,
    pub requests: Resources,
    /// The disputed templates that it adds a node for.
    disputed: BTreeSet<Digest>,
}

pub(super) struct Packer {
    pub market: Market,
    /// How many of the groups that have failed a pod may be tried again for it, the longest ago first.
    pub retries: usize,
    /// The disputed templates that have had their one node.
    pub capped: BTreeSet<Digest>,
    /// By group and batch, whether its pods fit on a new node, leaving aside where other pods are.
    fits_alone: FxHashMap<(usize, usize), bool>,
}

impl Packer {
    pub fn new(pass: &Pass, market: Market) -> Self {
        let capped = pass.memory.disputes.iter().filter(|(_, it)| **it == Dispute::Capped).map(|(id, _)| *id).collect();
        Self { market, retries: 0, capped, fits_alone: FxHashMap::default() }
    }

    /// Packs the batches that `pool[0]` can serve. Each node comes from the smallest group of the pool that will do.
    pub fn pack(&mut self, pass: &mut Pass, batches: &[Batch], pool: &[usize]) -> Packing {
        let mut packing = Packing::default();
        let Some(node) = self.market.next_node(pass, pool[0]) else { return packing };
        let mut queue = self.served(pass, batches, pool[0], &node);
        queue.sort_by_cached_key(|at| {
            let template = &batches[*at].template;
            Reverse((template.priority.unwrap_or(0), share(&template.requests, &node.free)))
        });
        // Each batch with its pods that are left, and its cursor.
        let mut queue: Vec<_> = queue.into_iter().map(|at| (at, &batches[at].pods[..], 0)).collect();
        while !queue.is_empty() {
            let before = packing.pods.len();
            for (at, pods, cursor) in &mut queue {
                let batch = &batches[*at];
                while let Some((tenant, rest)) = pods.split_last()
                    && let Some(position) = first_fit(pass.layout, &batch.shape, tenant, &packing.nodes, cursor)
                        .or_else(|| self.open(pass, &mut packing, pool, batch, tenant))
                {
                    pass.layout.index.place(packing.nodes[position], tenant.clone());
                    packing.pods.push((*at, position));
                    packing.requests.add(&batch.template.requests, 1);
                    *pods = rest;
                }
            }
            let progressed = packing.pods.len() > before;
            queue.retain(|(at, pods, _)| progressed && !pods.is_empty() && batches[*at].template.has_topology_rules());
        }
        if pass.census.groups[pool[0]].options.zero_or_max && !packing.nodes.is_empty() {
            self.top_up(pass, &mut packing, pool[0], u32::MAX);
        }
        packing
    }

    /// Adds empty nodes until the group has `size`, as far as it may.
    pub fn top_up(&mut self, pass: &mut Pass, packing: &mut Packing, group: usize, size: u32) {
        while self.market.size(pass, group) < size
            && let Some(node) = self.market.next_node(pass, group)
        {
            self.market.buy(pass, group, 1);
            packing.nodes.push(pass.layout.index.imagine(&node.blueprint));
            packing.groups.push(group);
        }
    }

    pub fn undo(&mut self, pass: &Pass, packing: &Packing) {
        packing.groups.iter().for_each(|group| self.market.buy(pass, *group, -1));
        self.capped.retain(|digest| !packing.disputed.contains(digest));
    }

    fn served(&mut self, pass: &mut Pass, batches: &[Batch], group: usize, node: &NewNode) -> Vec<usize> {
        let fork = pass.layout.index.fork();
        let mut empty_node = None;
        let mut served = Vec::new();
        for (at, batch) in batches.iter().enumerate() {
            let Some(tenant) = batch.pods.last().filter(|_| self.may_try(pass, batch, group)) else { continue };
            let layout = &mut *pass.layout;
            if *self.fits_alone.entry((group, at)).or_insert_with(|| {
                let id = *empty_node.get_or_insert_with(|| layout.index.imagine(&node.blueprint));
                layout.index.check_alone(&layout.storage, &batch.shape, &tenant.pod, id).is_ok()
            }) {
                served.push(at);
            }
        }
        pass.layout.index.revert(fork);
        served
    }

    fn may_try(&self, pass: &Pass, batch: &Batch, group: usize) -> bool {
        batch.entitlement == Entitlement::NewNode
            && !batch.failed_by.iter().skip(self.retries).any(|id| *id == pass.census.groups[group].id)
    }

    /// Adds a node on which the pod fits, and returns its position.
    fn open(
        &mut self,
        pass: &mut Pass,
        packing: &mut Packing,
        pool: &[usize],
        batch: &Batch,
        tenant: &Tenant,
    ) -> Option<usize> {
        if self.capped.contains(&batch.digest) {
            return None;
        }
        let mut groups: Vec<_> = pool.iter().copied().filter(|group| self.may_try(pass, batch, *group)).collect();
        groups.sort_by_key(|group| self.market.size(pass, *group));
        let (group, id) = groups.into_iter().find_map(|group| {
            let node = self.market.next_node(pass, group)?;
            Some((group, try_node(pass, &node, batch, tenant).ok()?))
        })?;
        self.market.buy(pass, group, 1);
        if pass.memory.is_disputed(batch.digest) {
            self.capped.insert(batch.digest);
            packing.disputed.insert(batch.digest);
        }
        packing.nodes.push(id);
        packing.groups.push(group);
        Some(packing.nodes.len() - 1)
    }
}

/// Adds the node to the index if the pod fits on it.
pub(super) fn try_node(pass: &mut Pass, node: &NewNode, batch: &Batch, tenant: &Tenant) -> Result<NodeId, Misfit> {
    let layout = &mut *pass.layout;
    let fork = layout.index.fork();
    let id = layout.index.imagine(&node.blueprint);
    let verdict = layout.index.check(&layout.storage, &batch.shape, &tenant.pod, id);
    match verdict {
        Ok(()) => layout.index.commit(fork),
        Err(_) => layout.index.revert(fork),
    }
    verdict.map(|()| id)
}

/// The sum of the fractions of a node that a pod takes.
fn share(requests: &Resources, free: &Resources) -> i64 {
    requests.iter().map(|(name, amount)| Ratio::of(amount, free.get(name)).0).fold(0, i64::saturating_add)
}
