//! Finds waiting pods room on the nodes that exist or are on their way.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Pass,
    first_fit::first_fit,
    market::Market,
    waiting::{Batch, Entitlement},
};
use crate::{
    fit::{NodeId, Tenant},
    model::*,
    state::{Census, Gate, Readiness},
};

/// Room that is free within this time is waited for. It is the default grace period, and less than a boot.
const VICTIM_TIME: Span = Span::seconds(30);

#[derive(Clone, Copy)]
pub(super) enum Berth {
    /// A position in the census.
    Node(usize),
    /// `bought` if this pass asks for the node.
    Seat { group: usize, seat: u32, bought: bool },
}

#[derive(Clone)]
pub(super) struct Seating {
    nodes: Vec<NodeId>,
    berths: Vec<Berth>,
    /// For each group, a number above that of every seat.
    next_seat: Vec<u32>,
    pub seated: Vec<(Tenant, Berth)>,
}

impl Seating {
    /// Adds the upcoming nodes, and puts pods back on the seats that earlier passes gave them: packing them anew
    /// could come out worse, and buy a node that nobody needs.
    pub fn resume(pass: &mut Pass, market: &Market, batches: &mut [Batch]) -> Self {
        let census = pass.census.clone();
        let mut seating = Self {
            nodes: census.open_ids.clone(),
            berths: census.open.iter().map(|at| Berth::Node(*at)).collect(),
            next_seat: vec![0; census.groups.len()],
            seated: Vec::new(),
        };
        let memory = pass.memory;
        let seat_of = |tenant: &Tenant| match &memory.pods.get(&tenant.pod.uid)?.verdict {
            PodVerdict::Awaiting { group, seat } => Some((census.group_position(group)?, *seat)),
            _ => None,
        };
        let taken: BTreeSet<_> = batches.iter().flat_map(|batch| &batch.pods).filter_map(seat_of).collect();
        let mut positions = BTreeMap::new();
        for (group, standing) in census.groups.iter().enumerate() {
            let Some(node) = &market.offers[group].node else { continue };
            let mut seats: Vec<_> = taken.range((group, 0)..=(group, u32::MAX)).map(|(_, seat)| *seat).collect();
            // Some have joined or failed, and there is no telling which.
            if seats.len() > standing.upcoming as usize {
                seats.clear();
            }
            for nth in 0..standing.upcoming as usize {
                if let Some(&seat) = seats.get(nth) {
                    seating.next_seat[group] = seat;
                    positions.insert((group, seat), seating.nodes.len());
                }
                seating.add_seat(group, pass.layout.index.imagine(&node.blueprint), false);
            }
        }
        for batch in batches {
            if memory.disputes.get(&batch.digest) == Some(&Dispute::Untried) {
                // The scheduler will not have it on the nodes that exist.
                batch.cursor = census.open.len();
            }
            if matches!(batch.entitlement, Entitlement::Nominated(_)) {
                continue;
            }
            batch.pods.retain(|tenant| {
                let Some(&at) = seat_of(tenant).and_then(|seat| positions.get(&seat)) else { return true };
                // Affinity and spread held in the order in which the seats were given, and may not in this one.
                let layout = &mut *pass.layout;
                let fits =
                    layout.index.check_alone(&layout.storage, &batch.shape, &tenant.pod, seating.nodes[at]).is_ok();
                if fits {
                    seating.seat(pass, tenant.clone(), at);
                }
                !fits
            });
        }
        seating
    }

    /// Returns its position.
    pub fn add_seat(&mut self, group: usize, node: NodeId, bought: bool) -> usize {
        self.berths.push(Berth::Seat { group, seat: self.next_seat[group], bought });
        self.next_seat[group] += 1;
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The nodes of groups that take pods or are on their way, each with its group.
    pub fn nodes(&self, census: &Census) -> Vec<(NodeId, usize)> {
        let seats = self.nodes.iter().zip(&self.berths).filter_map(|(node, berth)| match berth {
            Berth::Seat { group, .. } => Some((*node, *group)),
            Berth::Node(_) => None,
        });
        census.open_members().chain(seats).collect()
    }

    /// The number of the first of the group's `bought` newest seats.
    pub fn first_bought(&self, group: usize, bought: u32) -> u32 {
        self.next_seat[group] - bought
    }

    /// Notes a pod that is already placed in the index.
    pub fn note(&mut self, tenant: Tenant, at: usize) {
        self.seated.push((tenant, self.berths[at]));
    }

    /// Seats every pod that has room. One pod's seat can let in another that has affinity or spread.
    pub fn fill(&mut self, pass: &mut Pass, batches: &mut [Batch]) {
        let mut first_turn = true;
        loop {
            let before = self.seated.len();
            for batch in batches.iter_mut().filter(|batch| first_turn || batch.template.has_topology_rules()) {
                if let Entitlement::Nominated(node) = batch.entitlement {
                    batch.pods.drain(..).for_each(|tenant| pass.layout.index.place(node, tenant));
                }
                while let Some(tenant) = batch.pods.last()
                    && let Some(at) = first_fit(pass.layout, &batch.shape, tenant, &self.nodes, &mut batch.cursor)
                {
                    self.seat(pass, batch.pods.pop().expect("it was just looked at"), at);
                }
            }
            if self.seated.len() == before {
                return;
            }
            first_turn = false;
        }
    }

    /// A preemption often frees more room than its preemptor takes, and the victim's replacement would buy a node.
    pub fn succeed_victims(&mut self, pass: &mut Pass, batches: &mut [Batch]) {
        let (census, world, mut victims) = (pass.census.clone(), pass.world, Vec::new());
        for uid in pass.layout.preempted.clone() {
            let PodStatus { node: Some(name), deleted: Some(grace_end), .. } = &world.pods[&uid].status else {
                continue;
            };
            let Some(at) = census.open_position(name) else { continue };
            // The timestamp is cut to whole seconds.
            let end = world.log_time(*grace_end);
            if !pass.clock.is_before(end - VICTIM_TIME) && pass.clock.is_before(end + Span::seconds(1)) {
                let node = census.nodes[at].id;
                victims.extend(pass.layout.index.unplace(node, uid).map(|victim| (node, victim)));
                self.nodes.push(node);
                self.berths.push(Berth::Node(at));
            }
        }
        if !victims.is_empty() {
            self.fill(pass, batches);
        }
        victims.into_iter().for_each(|(node, victim)| pass.layout.index.place(node, victim));
    }

    /// Keeping a node that is on its way out is quicker and cheaper than buying another.
    pub fn reclaim(&mut self, pass: &mut Pass, batches: &mut [Batch]) {
        let census = pass.census.clone();
        for &at in &census.in_transition {
            let standing = &census.nodes[at];
            if standing.gate != Gate::Draining || standing.readiness != Readiness::Ready {
                continue;
            }
            let (layout, disputes) = (&mut *pass.layout, &pass.memory.disputes);
            let trial = layout.index.fork();
            layout.index.set_node(&standing.opened(&pass.world.policy.drain));
            let taker = batches.iter().filter(|batch| !disputes.contains_key(&batch.digest)).find_map(|batch| {
                let pod = &batch.pods.last().filter(|_| batch.entitlement != Entitlement::Binding)?.pod;
                layout.index.fits(&layout.storage, &batch.shape, pod, standing.id).then(|| pass.world.pod_ref(pod))
            });
            let Some(pod) = taker else {
                layout.index.revert(trial);
                continue;
            };
            layout.index.commit(trial);
            pass.plan.reprieves.push(Reprieve { node: standing.node.name.clone(), why: Abandonment::Needed { pod } });
            self.nodes.push(standing.id);
            self.berths.push(Berth::Node(at));
            self.fill(pass, batches);
        }
    }

    fn seat(&mut self, pass: &mut Pass, tenant: Tenant, at: usize) {
        pass.layout.index.place(self.nodes[at], tenant.clone());
        self.note(tenant, at);
    }
}
