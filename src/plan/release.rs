//! Which unneeded nodes go now, and what each of the others waits for.

use super::{
    Pass,
    cooldown::Cooldowns,
    headroom::Reserve,
    rehousing::vacate,
    replacement,
    shrink::{Drawn, Unneeded, Verdicts},
};
use crate::{model::*, state::Readiness};

/// The longest that a drain waits for the other unneeded nodes to be tainted.
const STEERING_TIME: Span = Span::seconds(10);

struct Release<'p, 'a> {
    pass: &'p mut Pass<'a>,
    drawn: Drawn<'a>,
    removals: u32,
    drains: u32,
    cooldowns: Cooldowns,
    is_room_lent: bool,
    /// By group, how many more drains consolidation may start.
    allowances: Vec<u32>,
    /// The new nodes that take ordinary pods already, and not yet the GPU pods that wait for them.
    driverless: Vec<&'p Node>,
}

pub(super) fn release<'a>(
    pass: &mut Pass<'a>,
    unneeded: &[Unneeded<'_, 'a>],
    drawn: Drawn<'a>,
    allowances: Option<&[u32]>,
    reserves: &mut [Reserve],
    verdicts: &mut Verdicts,
) {
    let (census, memory) = (pass.census.clone(), pass.memory);
    let unmarked = unneeded.iter().filter(|it| census.nodes[it.candidate.node].node.candidate_since.is_none()).count();
    let shadow = pass.world.run.shadow;
    let steering = !shadow && pass.world.policy.scale_down.max_soft_taints > 0 && unneeded.len() > 1 && unmarked > 0;
    // A delete that cannot be settled, as its group cannot be read, must not hold up the other groups.
    let under_way =
        || memory.drains.values().filter(|it| census.group(&it.removal.group).is_some_and(|it| it.readable));
    let starting =
        census.in_transition.iter().map(|at| &census.nodes[*at]).filter(|it| it.readiness == Readiness::NotStarted);
    let is_awaited = |at: usize| {
        memory
            .pods
            .values()
            .any(|it| matches!(&it.verdict, PodVerdict::Awaiting { group, .. } if *group == census.groups[at].id))
    };
    let driverless = starting.filter(|it| it.node.healthy && pass.world.lacks_gpus(&it.node));
    let driverless = driverless.filter(|it| it.group.is_some_and(is_awaited)).map(|it| &*it.node).collect();
    let mut allowances = allowances.unwrap_or_default().to_vec();
    for Drain { removal, .. } in under_way().filter(|it| it.removal.kind.consolidates()) {
        let left = census.group_position(&removal.group).and_then(|group| allowances.get_mut(group));
        left.into_iter().for_each(|left| *left = left.saturating_sub(1));
    }
    let mut release = Release {
        allowances,
        drawn,
        driverless,
        removals: under_way().count() as u32,
        drains: under_way().filter(|it| it.stage < Stage::Deleting && !it.removal.moves.is_empty()).count() as u32,
        cooldowns: Cooldowns::new(pass),
        is_room_lent: replacement::is_room_lent(pass),
        pass,
    };
    let mut units: Vec<Vec<&Unneeded>> = Vec::new();
    let mut whole_groups = vec![Vec::new(); census.groups.len()];
    for node in unneeded {
        // Headroom was allowed for when a node's successors were chosen.
        let is_spare = match node.candidate.successors {
            Some(_) => Ok(()),
            None => Reserve::give_up(reserves, release.pass, node),
        };
        match is_spare.and_then(|()| release.due(node, steering)) {
            Err(hold) => drop(verdicts.insert(node.candidate.node, NodeVerdict::Unneeded { hold })),
            Ok(()) if census.groups[node.candidate.group].options.zero_or_max => {
                whole_groups[node.candidate.group].push(node)
            }
            Ok(()) => units.push(vec![node]),
        }
    }
    let started = if shadow { NodeVerdict::Unneeded { hold: Hold::Proposed } } else { NodeVerdict::Leaving };
    for unit in units.iter().chain(&whole_groups).filter(|unit| !unit.is_empty()) {
        let verdict = release.start(unit).map_or_else(|hold| NodeVerdict::Unneeded { hold }, |()| started.clone());
        verdicts.extend(unit.iter().map(|node| (node.candidate.node, verdict.clone())));
    }
}

impl<'a> Release<'_, 'a> {
    /// Whether the node's own time has come.
    fn due(&mut self, Unneeded { candidate, .. }: &Unneeded, steering: bool) -> Result<(), Hold> {
        let pass = &mut *self.pass;
        let census = pass.census.clone();
        let (standing, group) = (&census.nodes[candidate.node], &census.groups[candidate.group]);
        // It would be gone by now, so no later cooldown holds it.
        if pass.memory.proposes_removal(&standing.node.name) && candidate.load.finishing.is_none() {
            return Ok(());
        }
        let unready = standing.readiness == Readiness::Unready;
        let timer = if unready { group.options.unready_time } else { group.options.unneeded_time };
        let is_replaced = candidate.successors.is_some();
        let timer = if is_replaced { Span::ZERO } else { timer };
        let due_at = pass.memory.unneeded_since(pass.world, &standing.node, pass.clock.now) + timer;
        if pass.clock.is_before(due_at) {
            return Err(Hold::Timer { until: due_at, unready });
        } else if let Some(pod) = &candidate.load.finishing {
            return Err(Hold::Completion { pod: pod.clone() });
        } else if pass.world.grow_only.is_some() {
            return Err(Hold::GrowOnly);
        } else if !group.readable {
            return Err(Hold::GroupUnreadable);
        }
        // Its successors are paid for already.
        let due_at = if is_replaced { due_at } else { due_at.max(self.cooldowns.ended(pass, group)?) };
        if steering && !candidate.load.movers.is_empty() && pass.clock.is_before(due_at + STEERING_TIME) {
            return Err(Hold::Steering);
        }
        let admits = |Node { machine, .. }: &Node, pod: &PodTemplate| {
            pod.node_selector.matches(&machine.labels) && !machine.taints.iter().any(|it| it.repels(&pod.tolerations))
        };
        let movers = || candidate.load.movers.iter().map(|tenant| pass.layout.index.template(tenant));
        if self.driverless.iter().any(|node| movers().any(|pod| admits(node, pod))) {
            return Err(Hold::GpuDriver);
        }
        Ok(())
    }

    /// Starts the removal of one node, or of all those of a zero-or-max group.
    fn start(&mut self, unit: &[&Unneeded<'_, 'a>]) -> Result<(), Hold> {
        let (census, policy) = (self.pass.census.clone(), &self.pass.world.policy.scale_down);
        let group = &census.groups[unit[0].candidate.group];
        if group.options.zero_or_max && (unit.len() < group.live() as usize || group.upcoming > 0) {
            return Err(Hold::WholeGroup);
        }
        let budgets = || unit.iter().flat_map(|node| &node.candidate.load.budgets).map(|(budget, _)| *budget);
        // One eviction must be allowed now. A node's further pods wait for their replacements to restore the budget.
        if let Some((key, _)) =
            budgets().find(|(key, budget)| budget.allowed <= self.drawn.get(key).copied().unwrap_or(0))
        {
            return Err(Hold::Budget { budget: key.clone() });
        }
        let drains = unit.iter().filter(|node| !node.homes.is_empty()).count() as u32;
        let must_yield = self.is_room_lent && unit[0].candidate.successors.is_none();
        if self.removals >= policy.max_removals || (drains > 0 && (must_yield || self.drains >= policy.max_drains)) {
            return Err(Hold::Parallelism);
        }
        let consolidates =
            unit.iter().filter(|it| it.candidate.is_utilised || it.candidate.successors.is_some()).count();
        if consolidates > 0 && self.allowances[unit[0].candidate.group] == 0 {
            return Err(Hold::Consolidation);
        }
        let fork = self.pass.layout.index.fork();
        let Some(removals) = unit.iter().map(|node| self.rehearse(node)).collect::<Option<Vec<_>>>() else {
            self.pass.layout.index.revert(fork);
            return Err(Hold::Parallelism);
        };
        self.pass.layout.index.commit(fork);
        // A proposal never ends, so it would hold up the others for ever.
        if !self.pass.world.run.shadow {
            budgets().for_each(|(key, _)| *self.drawn.entry(key).or_default() += 1);
            (self.removals, self.drains) = (self.removals + unit.len() as u32, self.drains + drains);
            if let Some(left) = self.allowances.get_mut(unit[0].candidate.group) {
                *left = left.saturating_sub(consolidates as u32);
            }
        }
        self.pass.plan.removals.extend(removals);
        Ok(())
    }

    /// Its moves were found with the nodes before it gone. With affinity or spread they may need those to go first.
    fn rehearse(&mut self, Unneeded { candidate, homes }: &Unneeded) -> Option<Removal> {
        let pass = &mut *self.pass;
        let (census, now) = (pass.census.clone(), pass.clock.now);
        let standing = &census.nodes[candidate.node];
        vacate(pass, standing, &candidate.load.movers);
        let mut moves = Vec::new();
        for (tenant, home) in candidate.load.movers.iter().zip(homes.iter().map(|at| &census.nodes[*at])) {
            let layout = &mut *pass.layout;
            let shape = layout.index.shape(&layout.storage, tenant);
            layout.index.check(&layout.storage, &shape, &tenant.pod, home.id).ok()?;
            layout.index.place(home.id, tenant.clone());
            if tenant.pod.status.node.is_some() {
                moves.push(Move { pod: pass.world.pod_ref(&tenant.pod), to: home.node.name.clone() });
            }
        }
        Some(Removal {
            node: standing.node.name.clone(),
            group: census.groups[candidate.group].id.clone(),
            instance: standing.node.provider_id.clone(),
            kind: match standing.readiness {
                Readiness::Unready => RemovalKind::Unready,
                _ if candidate.successors.is_some() => RemovalKind::Replaced,
                _ if candidate.is_utilised => RemovalKind::Merged,
                _ if moves.is_empty() => RemovalKind::Empty,
                _ => RemovalKind::Underutilised,
            },
            utilisation: candidate.utilisation,
            unneeded_for: now - pass.memory.unneeded_since(pass.world, &standing.node, now),
            moves,
        })
    }
}
