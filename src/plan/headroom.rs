//! Spare capacity, counted in seats: each is room on one node for one more pod.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use super::{
    Pass,
    packing::{Packer, Packing},
    shrink::Unneeded,
    tariff,
};
use crate::{
    fit::{Index, NodeId},
    model::*,
    state::{Group, sanitised},
};

/// How one `Headroom` stands.
pub(super) struct Reserve<'a> {
    headroom: &'a Headroom,
    /// By group.
    chosen: Arc<[bool]>,
    /// What `pods` pods request between them. With no pod to go by, a seat is a node.
    requests: Resources,
    pods: i64,
    wanted: i64,
    held: i64,
    /// The seats that evicted pods could take.
    exposed: i64,
}

impl<'a> Reserve<'a> {
    /// `nodes` are those that count, each with its group.
    pub fn measure(pass: &mut Pass, headroom: &'a Headroom, mut nodes: Vec<(NodeId, usize)>) -> Self {
        let (chosen, index) = (chosen_groups(pass, headroom), &pass.layout.index);
        nodes.retain(|(_, group)| chosen[*group]);
        let (requests, pods) = match &headroom.room {
            Spare::Pods(_, requests) => (requests.clone(), 1),
            _ => common_requests(index, &nodes),
        };
        let mut reserve = Self { headroom, chosen, requests, pods, wanted: 0, held: 0, exposed: i64::MAX };
        reserve.held = nodes.iter().map(|(node, _)| reserve.seats(index.free(*node))).sum();
        reserve.wanted = match headroom.room {
            Spare::Pods(count, _) => count.into(),
            Spare::Percent(percent) => (pods * i64::from(percent) + 99) / 100,
            Spare::Nodes(count) => {
                nodes.iter().map(|(node, _)| reserve.for_nodes_like(index, *node)).fold(count.into(), i64::max)
            }
        };
        reserve
    }

    /// As scale-down sees them. A node that is only on its way is no reason to let another go.
    pub fn all(pass: &mut Pass<'a>, unneeded: &[Unneeded]) -> Vec<Self> {
        let (census, policy) = (pass.census.clone(), &pass.world.policy);
        let measure = |headroom| {
            let mut reserve = Self::measure(pass, headroom, census.open_members().collect());
            if policy.scale_down.max_soft_taints > 0 {
                let avoided: i64 = unneeded.iter().map(|it| reserve.seats_on(pass, it.candidate.node)).sum();
                reserve.exposed = reserve.held - avoided;
            }
            reserve
        };
        policy.headroom.iter().map(measure).collect()
    }

    /// Buys what is lacking, from the group that is preferred or else gives it for the least.
    pub fn top_up(&mut self, pass: &mut Pass, packer: &mut Packer, packing: &mut Packing) {
        let census = pass.census.clone();
        // Its pods are between nodes, and would skew the count.
        let is_ours = |drain: &Drain| census.group_position(&drain.removal.group).is_some_and(|at| self.chosen[at]);
        if pass
            .memory
            .drains
            .values()
            .any(|it| it.stage < Stage::Deleting && !it.removal.moves.is_empty() && is_ours(it))
        {
            return;
        }
        let (held, mut bought) = (self.held, BTreeMap::<usize, u32>::new());
        while self.held < self.wanted {
            let offer = |group: usize| {
                let standing =
                    Some(&census.groups[group]).filter(|it| self.chosen[group] && !it.options.zero_or_max)?;
                let node = packer.market.next_node(pass, group)?;
                let seats = Some(self.seats(&node.free)).filter(|seats| *seats > 0)?;
                let nodes = (self.wanted - self.held + seats - 1) / seats;
                let cost = tariff::cost(pass.world, &standing.id, &node.machine).saturating_mul(nodes);
                let preference = Reverse(tariff::preference(pass, &standing.id));
                let is_unpriced = tariff::price(pass.world, &standing.id).is_none();
                Some((preference, is_unpriced, cost, packer.market.size(pass, group), group, seats))
            };
            let Some((.., size, group, seats)) = (0..census.groups.len()).filter_map(offer).min() else { break };
            packer.top_up(pass, packing, group, size + 1);
            *bought.entry(group).or_default() += 1;
            self.held += seats;
        }
        let [held, wanted] = [held, self.wanted].map(|seats| u32::try_from(seats).unwrap_or(u32::MAX));
        for (group, nodes) in bought.into_iter().filter(|(group, _)| !packer.market.offers[*group].busy) {
            let (group, headroom) = (census.groups[group].id.clone(), self.headroom.clone());
            pass.plan.top_ups.push(TopUp { group, nodes, headroom, held, wanted });
        }
    }

    /// Counts the node as gone, or says which headroom needs it.
    pub fn give_up(reserves: &mut [Self], pass: &Pass, node: &Unneeded) -> Result<(), Hold> {
        let losses: Vec<_> = reserves.iter().map(|reserve| reserve.losses(pass, node)).collect();
        if let Some((reserve, _)) = reserves.iter().zip(&losses).find(|(it, (own, taken))| !it.can_spare(own + taken)) {
            return Err(Hold::Headroom { headroom: Box::new(reserve.headroom.clone()) });
        }
        for (reserve, (own, taken)) in reserves.iter_mut().zip(losses) {
            (reserve.held, reserve.exposed) = (reserve.held - own - taken, reserve.exposed - taken);
        }
        Ok(())
    }

    /// The seats that new nodes of a group add, with the room that they have in the index.
    pub fn gain_from(&self, pass: &Pass, new: &[NodeId], group: usize) -> i64 {
        let (new, index) = (new.iter().filter(|_| self.chosen[group]), &pass.layout.index);
        // A larger node in use calls for a larger spare.
        let rise = new.clone().map(|node| self.for_nodes_like(index, *node) - self.wanted).fold(0, i64::max);
        new.map(|node| self.seats(index.free(*node))).sum::<i64>() - rise
    }

    pub fn can_spare(&self, seats: i64) -> bool {
        seats <= 0 || self.held - seats >= self.wanted
    }

    pub fn lose(&mut self, seats: i64) {
        self.held -= seats.max(0);
    }

    /// The node's own seats, and the most that its pods can take wherever the scheduler puts them.
    fn losses(&self, pass: &Pass, Unneeded { candidate, homes }: &Unneeded) -> (i64, i64) {
        let taken = |pod: &Resources| {
            let each = |(name, amount): (&str, i64)| {
                (pod.get(name) as u128 * self.pods as u128).div_ceil(amount as u128).min(u32::MAX.into()) as i64
            };
            self.requests.iter().map(each).max().unwrap_or(0)
        };
        let is_chosen = |node: &usize| pass.census.nodes[*node].group.is_some_and(|group| self.chosen[group]);
        let movers = candidate.load.movers.iter().map(|tenant| taken(&pass.layout.index.template(tenant).requests));
        let is_near = homes.iter().chain([&candidate.node]).any(is_chosen);
        (self.seats_on(pass, candidate.node), if is_near { movers.sum::<i64>().min(self.exposed) } else { 0 })
    }

    /// The seats that a headroom in nodes comes to, if they are like this one. One that holds no pod is no measure.
    fn for_nodes_like(&self, index: &Index, node: NodeId) -> i64 {
        let (Spare::Nodes(count), mut room @ Resources { pods: 1.., .. }) = (&self.headroom.room, load(index, node))
        else {
            return 0;
        };
        room.add(index.free(node), 1);
        i64::from(*count) * self.seats(&room)
    }

    pub fn seats_on(&self, pass: &Pass, node: usize) -> i64 {
        let standing = &pass.census.nodes[node];
        let counts = pass.census.is_open(node) && standing.group.is_some_and(|group| self.chosen[group]);
        if counts { self.seats(pass.layout.index.free(standing.id)) } else { 0 }
    }

    fn seats(&self, free: &Resources) -> i64 {
        if self.pods == 0 { 1 } else { self.requests.copies_in(free, self.pods) }
    }
}

/// Room on a node with GPUs or taints is of no use to most pods. It counts only if no matching group is plain, or if
/// the headroom asks for GPUs.
fn chosen_groups(pass: &mut Pass, headroom: &Headroom) -> Arc<[bool]> {
    let (matching, world) = (pass.layout.chosen_groups(pass.world, &headroom.groups), pass.world);
    let is_plain = |(id, group): (&Str, &Group)| {
        let sampled = pass.memory.groups[id].sample.as_ref().map(|sample| &sample.machine);
        let machine = sampled.or(group.details.as_ref().and_then(|details| details.template.as_ref()));
        machine.map(|machine| sanitised(&world.policy.templates, machine)).is_some_and(|machine| {
            !tariff::has_gpus(world, &machine) && !machine.taints.iter().any(|taint| taint.repels(&[]))
        })
    };
    let plain: Arc<[bool]> =
        world.groups.iter().zip(&*matching).map(|(group, matches)| *matches && is_plain(group)).collect();
    let needs_gpus = matches!(&headroom.room, Spare::Pods(_, requests) if requests.gpus() > 0);
    if plain.contains(&true) && !needs_gpus { plain } else { matching }
}

/// What the nodes' pods request, and how many they are. What only some of the nodes offer is left out, or one GPU pod
/// would make every seat need a GPU.
fn common_requests(index: &Index, nodes: &[(NodeId, usize)]) -> (Resources, i64) {
    let mut all = Resources::default();
    nodes.iter().for_each(|(node, _)| all.add(&load(index, *node), 1));
    let mut common = Resources::default();
    for (name, amount) in all.iter() {
        if nodes.iter().all(|(node, _)| index.allocatable(*node).get(name) > 0) {
            common.set(name, amount);
        }
    }
    (common, all.pods)
}

/// What its ordinary pods request, less those that are ending.
fn load(index: &Index, node: NodeId) -> Resources {
    let mut load = Resources::default();
    for tenant in index.tenants(node).iter().filter(|it| it.is_resident || it.pod.status.deleted.is_none()) {
        if let PodTemplate { role: Role::Ordinary, requests, .. } = &**index.template(tenant) {
            load.add(requests, 1);
        }
    }
    load
}
