//! Packs waiting pods onto new nodes, largest first.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    Pass,
    first_fit::first_fit,
    market::Market,
    tariff,
    waiting::{Batch, Entitlement},
};
use crate::{
    fit::{NodeId, Tenant},
    model::*,
    state::{Layout, NewNode},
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

/// Batches, each with how many more of its pods to pack. One may come more than once.
pub(super) type Queue = Vec<(usize, usize)>;

/// The groups that new nodes may come from.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    /// Each node comes from the smallest of these that will do.
    pub pool: &'a [usize],
    /// A pod whose spread rules those out tries these, in order.
    pub fallback: &'a [usize],
}

#[derive(Clone)]
pub(super) struct Packer {
    pub market: Market,
    /// How many of the groups that have failed a pod may be tried again for it, the longest ago first.
    pub retries: usize,
    /// The disputed templates that have had their one node.
    pub capped: BTreeSet<Digest>,
    /// The batches for which no GPU node is added.
    pub kept_off_gpus: BTreeSet<usize>,
    /// By group, the batches that fit on a new node, leaving aside where other pods are. In the order of packing.
    suited: Vec<Option<Arc<[usize]>>>,
}

impl Packer {
    pub fn new(pass: &Pass, market: Market) -> Self {
        let capped = pass.memory.disputes.iter().filter(|(_, it)| **it == Dispute::Capped).map(|(id, _)| *id).collect();
        Self { suited: vec![None; market.offers.len()], market, retries: 0, capped, kept_off_gpus: BTreeSet::new() }
    }

    /// All the waiting pods that the group could serve.
    pub fn queue(&mut self, pass: &mut Pass, batches: &[Batch], group: usize) -> Queue {
        let Some(node) = self.market.next_node(pass, group) else { return Queue::new() };
        self.suited[group].get_or_insert_with(|| suited(pass, batches, &node).into());
        let suited = self.suited[group].as_deref().unwrap_or_default().iter().map(|at| (*at, batches[*at].pods.len()));
        suited.filter(|(at, pods)| *pods > 0 && self.may_try(pass, &batches[*at], group)).collect()
    }

    pub fn pack(&mut self, pass: &mut Pass, batches: &[Batch], queue: &Queue, sources: Sources) -> Packing {
        let (mut packing, pool) = (Packing::default(), sources.pool);
        // By batch, its pods that are left and its cursor.
        let mut rests: FxHashMap<usize, (&[Tenant], usize)> = FxHashMap::default();
        let mut queue = queue.clone();
        while !queue.is_empty() {
            let before = packing.pods.len();
            for (at, count) in &mut queue {
                let batch = &batches[*at];
                let (pods, cursor) = rests.entry(*at).or_insert((&batch.pods, 0));
                while let Some((tenant, rest)) = pods.split_last().filter(|_| *count > 0)
                    && let Some(position) = first_fit(pass.layout, &batch.shape, tenant, &packing.nodes, cursor)
                        .or_else(|| self.open(pass, &mut packing, sources, (*at, batch), tenant))
                {
                    pass.layout.index.place(packing.nodes[position], tenant.clone());
                    packing.pods.push((*at, position));
                    packing.requests.add(&batch.template.requests, 1);
                    (*pods, *count) = (rest, *count - 1);
                }
            }
            let progressed = packing.pods.len() > before;
            queue.retain(|(at, count)| progressed && *count > 0 && batches[*at].template.has_topology_rules());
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

    /// What `pack` would give, with nothing changed.
    pub fn try_out(&mut self, pass: &mut Pass, batches: &[Batch], queue: &Queue, sources: Sources) -> Packing {
        let fork = pass.layout.index.fork();
        let packing = self.pack(pass, batches, queue, sources);
        self.undo(pass, &packing);
        pass.layout.index.revert(fork);
        packing
    }

    pub fn undo(&mut self, pass: &Pass, packing: &Packing) {
        packing.groups.iter().for_each(|group| self.market.buy(pass, *group, -1));
        self.capped.retain(|digest| !packing.disputed.contains(digest));
    }

    fn may_try(&self, pass: &Pass, batch: &Batch, group: usize) -> bool {
        !batch.failed_by.iter().skip(self.retries).any(|id| *id == pass.census.groups[group].id)
    }

    /// Adds a node on which the pod fits, and returns its position.
    fn open(
        &mut self,
        pass: &mut Pass,
        packing: &mut Packing,
        sources: Sources,
        (at, batch): (usize, &Batch),
        tenant: &Tenant,
    ) -> Option<usize> {
        if self.capped.contains(&batch.digest) {
            return None;
        }
        let mut pool = sources.pool.to_vec();
        pool.sort_by_key(|group| self.market.size(pass, *group));
        let fallback = if batch.template.spread.is_empty() { &[] } else { sources.fallback };
        let (group, id) = pool.iter().chain(fallback).find_map(|&group| {
            let node = self.market.next_node(pass, group).filter(|_| self.may_try(pass, batch, group))?;
            if tariff::has_gpus(pass.world, &node.machine) && self.kept_off_gpus.contains(&at) {
                return None;
            }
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

/// Pods that need GPUs, or a node each, come before others of their priority, which then fill the room that those leave.
fn suited(pass: &mut Pass, batches: &[Batch], node: &NewNode) -> Vec<usize> {
    let Layout { index, storage, .. } = &mut *pass.layout;
    let fork = index.fork();
    let empty_node = index.imagine(&node.blueprint);
    let mut fits = |batch: &Batch| {
        let tenant = batch.pods.last().filter(|_| batch.entitlement == Entitlement::NewNode);
        tenant.is_some_and(|it| index.check_alone(storage, &batch.shape, &it.pod, empty_node).is_ok())
    };
    let mut suited: Vec<_> = (0..batches.len()).filter(|at| fits(&batches[*at])).collect();
    index.revert(fork);
    suited.sort_by_cached_key(|at| {
        let PodTemplate { priority, requests, anti_affinity, host_ports, .. } = &*batches[*at].template;
        let is_loner = !host_ports.is_empty() || anti_affinity.iter().any(|term| term.topology_key == HOSTNAME_LABEL);
        Reverse((priority.unwrap_or(0), requests.gpus() > 0, is_loner, share(requests, &node.free)))
    });
    suited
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
