//! Finds the pods of a node room on nodes that stay.

use rustc_hash::FxHashMap;

use super::{Pass, first_fit::first_fit};
use crate::{
    fit::{NodeId, Shape, Tenant},
    model::*,
    state::NodeStanding,
};

/// How many nodes are asked why a pod does not fit.
const POLLED_NODES: usize = 64;

/// The nodes that may take pods: first those known to stay, then the candidates that have not had their turn.
#[derive(Clone, Default)]
pub(super) struct Destinations {
    staying: Nodes,
    /// The next candidate is last.
    undecided: Nodes,
    cursors: FxHashMap<Shape, [usize; 2]>,
}

#[derive(Clone, Default)]
struct Nodes {
    ids: Vec<NodeId>,
    /// In the census.
    positions: Vec<usize>,
}

impl Nodes {
    fn push(&mut self, id: NodeId, position: usize) {
        self.ids.push(id);
        self.positions.push(position);
    }
}

impl Destinations {
    pub fn add_staying(&mut self, pass: &Pass, node: usize) {
        if pass.census.is_open(node) {
            self.staying.push(pass.census.nodes[node].id, node);
        }
    }

    /// Takes the candidates in the order of their turns.
    pub fn set_undecided(&mut self, pass: &Pass, nodes: impl DoubleEndedIterator<Item = usize>) {
        self.undecided = Nodes::default();
        self.cursors.clear();
        for node in nodes.rev().filter(|node| pass.census.is_open(*node)) {
            self.undecided.push(pass.census.nodes[node].id, node);
        }
    }

    /// Takes the candidate whose turn it is out of the list.
    pub fn withdraw(&mut self, node: usize) {
        if self.undecided.positions.pop_if(|last| *last == node).is_some() {
            self.undecided.ids.pop();
        }
    }

    /// Places a pod that is on no node, and returns the position of its new one.
    pub fn house(&mut self, pass: &mut Pass, tenant: &Tenant) -> Option<usize> {
        let shape = pass.layout.index.shape(&pass.layout.storage, tenant);
        self.house_shape(pass, shape, tenant)
    }

    /// Moves all of the pods and returns where each went, or moves none and returns the one that has no room. The
    /// node stays in the index, closed, since it counts as a topology domain until it is deleted.
    /// A pod keeps its `planned` move while that still works.
    pub fn empty<'t>(
        &mut self,
        pass: &mut Pass,
        from: &NodeStanding,
        pods: &'t [Tenant],
        planned: &[Move],
    ) -> Result<Vec<usize>, (&'t Tenant, Option<Misfit>)> {
        let fork = pass.layout.index.fork();
        vacate(pass, from, pods);
        let (mut homes, mut old_cursors) = (Vec::new(), Vec::new());
        for tenant in pods {
            let shape = pass.layout.index.shape(&pass.layout.storage, tenant);
            if let Some(home) = place_as_planned(pass, &shape, tenant, planned) {
                homes.push(home);
                continue;
            }
            // What the first pod finds is true whatever becomes of the others.
            if !homes.is_empty() {
                old_cursors.push((shape.clone(), self.cursors.get(&shape).copied().unwrap_or_default()));
            }
            let Some(home) = self.house_shape(pass, shape.clone(), tenant) else {
                let misfit = self.commonest_misfit(pass, &shape, tenant);
                self.cursors.extend(old_cursors.into_iter().rev());
                pass.layout.index.revert(fork);
                return Err((tenant, misfit));
            };
            homes.push(home);
        }
        pass.layout.index.commit(fork);
        Ok(homes)
    }

    fn house_shape(&mut self, pass: &mut Pass, shape: Shape, tenant: &Tenant) -> Option<usize> {
        let cursors = self.cursors.entry(shape.clone()).or_default();
        [&self.staying, &self.undecided].into_iter().zip(cursors).find_map(|(nodes, cursor)| {
            let at = first_fit(pass.layout, &shape, tenant, &nodes.ids, cursor)?;
            pass.layout.index.place(nodes.ids[at], tenant.clone());
            Some(nodes.positions[at])
        })
    }

    fn commonest_misfit(&self, pass: &mut Pass, shape: &Shape, tenant: &Tenant) -> Option<Misfit> {
        let mut tally: Vec<(Misfit, usize)> = Vec::new();
        for &node in self.staying.ids.iter().chain(&self.undecided.ids).take(POLLED_NODES) {
            let Err(misfit) = pass.layout.index.check(&pass.layout.storage, shape, &tenant.pod, node) else { continue };
            match tally.iter_mut().find(|(counted, _)| counted.same_cause(&misfit)) {
                Some((_, count)) => *count += 1,
                None => tally.push((misfit, 1)),
            }
        }
        tally.into_iter().rev().max_by_key(|(_, count)| *count).map(|(misfit, _)| misfit)
    }
}

fn place_as_planned(pass: &mut Pass, shape: &Shape, tenant: &Tenant, planned: &[Move]) -> Option<usize> {
    let to = &planned.iter().find(|it| it.pod.uid == tenant.pod.uid)?.to;
    let home = pass.census.open_position(to)?;
    let node = pass.census.nodes[home].id;
    pass.layout.index.check(&pass.layout.storage, shape, &tenant.pod, node).ok()?;
    pass.layout.index.place(node, tenant.clone());
    Some(home)
}

/// Closes the node, and takes the pods off it.
pub(super) fn vacate(pass: &mut Pass, from: &NodeStanding, pods: &[Tenant]) {
    pass.layout.index.set_node(&from.closed());
    pods.iter().for_each(|tenant| drop(pass.layout.index.unplace(from.id, tenant.pod.uid)));
}
