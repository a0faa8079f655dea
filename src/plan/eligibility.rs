//! Whether a node may be considered for removal at all, whatever room there is elsewhere.

use std::cmp::Reverse;

use super::{
    Pass,
    drain_rules::{DrainRules, Fate, NamedBudget},
    replacement,
};
use crate::{
    fit::{Tenant, Usage},
    model::*,
    state::{Gate, GroupStanding, NodeStanding, Readiness},
};

/// How often the wait after a drain in vain doubles: from five minutes, to over three days.
const MOST_DOUBLINGS: u32 = 10;

pub(super) struct Candidate<'a> {
    /// Positions in the census.
    pub node: usize,
    pub group: usize,
    pub utilisation: Ratio,
    /// Since when earlier passes have found it unneeded.
    pub unneeded_since: Option<Time>,
    pub load: Load<'a>,
    /// Only consolidation may remove it.
    pub is_utilised: bool,
    pub successors: Option<Successors>,
}

/// The nodes that were bought in its place, while they are worth waiting for.
#[derive(Clone, Copy)]
pub(super) struct Successors {
    /// A position in the census.
    pub group: usize,
    pub since: Time,
    pub have_joined: bool,
}

/// What a drain must deal with.
#[derive(Default)]
pub(super) struct Load<'a> {
    /// Whether any pod but a DaemonSet's must leave.
    pub evicts: bool,
    /// The pods that need room elsewhere, the largest first. Some may only be booked on the node by this pass.
    pub movers: Vec<Tenant>,
    /// One for each eviction that draws on a budget.
    pub budgets: Vec<(NamedBudget<'a>, PodRef)>,
    /// The first by name of the pods that forbid a drain, and of those that must be left to finish.
    pub blocked: Option<(PodRef, Blocker)>,
    pub finishing: Option<PodRef>,
}

/// `allowances` are those of consolidation.
pub(super) fn assess<'a>(
    pass: &mut Pass<'a>,
    rules: &mut DrainRules<'a>,
    allowances: Option<&[u32]>,
    at: usize,
) -> Result<Candidate<'a>, NodeVerdict> {
    let census = pass.census.clone();
    let standing = &census.nodes[at];
    let group_at = group_to_shrink(pass, standing)?;
    let group = &census.groups[group_at];
    let (utilisation, threshold) = utilisation(pass, standing, group);
    let (is_utilised, allowance) = (utilisation > threshold, allowances.map(|all| all[group_at]));
    match allowance {
        Some(0) if is_utilised => return Err(NodeVerdict::NoBudget),
        None if is_utilised => return Err(NodeVerdict::Utilised { utilisation, threshold }),
        _ => {}
    }
    let memory = pass.memory.nodes.get(&standing.node.name);
    let bought = memory.and_then(|memory| memory.succession.bought.as_ref()).filter(|_| allowance > Some(0));
    let successors = bought.and_then(|(group, since)| replacement::successors(pass, group, *since));
    let is_under_way = memory.is_some_and(|memory| memory.unneeded_since.is_some()) || successors.is_some();
    let unneeded_since = memory.and_then(|memory| memory.unneeded_since);
    await_retry(pass, memory, 0)?;
    // A timer that is running goes on through a failed read. The removal itself waits.
    if !group.readable && !is_under_way {
        return Err(NodeVerdict::GroupUnreadable);
    }
    if group.live() <= group.bounds.min {
        return Err(NodeVerdict::AtMin { min: group.bounds.min });
    }
    let load = load(pass, rules, standing);
    // Whatever made a drain evict pods in vain is likely to do so again.
    if let Some(drains) = memory.and_then(|memory| memory.vain_drains).filter(|_| load.evicts) {
        await_retry(pass, memory, drains.saturating_sub(1).min(MOST_DOUBLINGS))?;
    }
    // A budget that some other disruption has used up for the moment does not reset the timer.
    let recovering = |budget: &Budget| is_under_way && (budget.disrupted > 0 || budget.healthy < budget.expected);
    let spent = load.budgets.iter().filter(|((_, budget), _)| budget.allowed == 0 && !recovering(budget));
    let spent = spent
        .min_by_key(|(_, pod)| pod)
        .map(|((key, _), pod)| (pod.clone(), Blocker::Budget { budget: (*key).clone() }));
    if let Some((pod, by)) = load.blocked.clone().or(spent) {
        return Err(NodeVerdict::Blocked { pod, by });
    }
    for Tenant { pod, .. } in load.movers.iter().filter(|it| it.pod.status.node.is_some()) {
        let until = pass.memory.relocations.rest_until(pass.world, pod.template);
        if let Some(until) = until.filter(|until| pass.clock.is_before(*until)) {
            return Err(NodeVerdict::Blocked { pod: pass.world.pod_ref(pod), by: Blocker::Stranded { until } });
        }
    }
    if let Some(tenant) =
        load.movers.iter().find(|it| it.pod.status.node.is_none() && it.pod.status.nominated.is_some())
    {
        return Err(NodeVerdict::Awaited { pod: pass.world.pod_ref(&tenant.pod) });
    }
    Ok(Candidate { node: at, group: group_at, utilisation, unneeded_since, load, is_utilised, successors })
}

fn await_retry(pass: &mut Pass, memory: Option<&NodeMemory>, doublings: u32) -> Result<(), NodeVerdict> {
    let delay = pass.world.policy.scale_down.retry_delay * (1 << doublings);
    let retry_at = memory.and_then(|memory| memory.failed_removal).map(|time| time + delay);
    retry_at.filter(|until| pass.clock.is_before(*until)).map_or(Ok(()), |until| Err(NodeVerdict::RetryLater { until }))
}

fn group_to_shrink(pass: &Pass, standing: &NodeStanding) -> Result<usize, NodeVerdict> {
    let (node, policy) = (&standing.node, &pass.world.policy.scale_down);
    if standing.parked {
        return Err(NodeVerdict::Parked);
    }
    if standing.readiness == Readiness::Deleted || matches!(standing.gate, Gate::Draining | Gate::Shut) {
        return Err(NodeVerdict::Leaving);
    }
    // Deleting an instance that several nodes claim would take the others with it, undrained.
    let group = standing.group.filter(|_| !standing.has_twin).ok_or(NodeVerdict::Unmanaged)?;
    match standing.readiness {
        _ if !policy.enabled => Err(NodeVerdict::ScaleDownOff),
        _ if let Some(paused) = pass.world.brake.on_shrinking(&pass.census.groups[group].id) => Err(paused),
        _ if node.scale_down_disabled => Err(NodeVerdict::Annotated),
        Readiness::Suspended => Err(NodeVerdict::Suspended),
        Readiness::NotStarted => Err(NodeVerdict::Starting),
        _ if !pass.census.healthy => Err(NodeVerdict::ClusterUnhealthy),
        Readiness::Unready if !policy.unready_enabled => Err(NodeVerdict::UnreadyKept),
        _ => Ok(group),
    }
}

/// With the threshold that applies. A GPU node is judged by its GPUs alone.
fn utilisation(pass: &mut Pass, standing: &NodeStanding, group: &GroupStanding) -> (Ratio, Ratio) {
    let (world, index, machine) = (pass.world, &pass.layout.index, &standing.node.machine);
    let is_ignored = |role| match role {
        Role::Ordinary => false,
        Role::Daemon => group.options.ignore_daemon_utilisation,
        Role::Mirror => world.policy.scale_down.ignore_mirror_utilisation,
    };
    let whole = Usage::of(&machine.allocatable);
    let (mut used, mut offered) = (Usage::default(), whole);
    for (role, usage) in index.usage(standing.id) {
        if is_ignored(role) { offered.add(usage, -1) } else { used.add(usage, 1) }
    }
    for tenant in index.terminating(standing.id) {
        let PodTemplate { role, requests, .. } = &**index.template(tenant);
        if !is_ignored(*role) && DrainRules::stuck_at(world, &tenant.pod).is_some_and(|at| !pass.clock.is_before(at)) {
            used.add(Usage::of(requests), -1);
        }
    }
    if whole.gpus > 0 || world.gpu_type(machine).is_some() {
        let gpus = if whole.gpus > 0 { used.gpus } else { 0 };
        return (Ratio::of(gpus, offered.gpus), group.options.gpu_utilisation_threshold);
    }
    (Ratio::of(used.cpu, offered.cpu).max(Ratio::of(used.memory, offered.memory)), group.options.utilisation_threshold)
}

pub(super) fn load<'a>(pass: &mut Pass<'a>, rules: &mut DrainRules<'a>, standing: &NodeStanding) -> Load<'a> {
    let (world, layout) = (pass.world, &*pass.layout);
    let tenants = layout.index.tenants(standing.id).iter().map(|tenant| (&*tenant.pod, Some(tenant)));
    let expendable = layout.expendable_on(&standing.node.name).map(|uid| (&*world.pods[&uid], None));
    let mut pods: Vec<_> = tenants.chain(expendable).collect();
    pods.sort_by_key(|(pod, _)| (&pod.name, pod.uid));
    let mut load = Load::default();
    for (pod, tenant) in pods {
        let fate = match pod.status.node {
            Some(_) => rules.fate(&mut pass.clock, pod, world.template(pod)),
            None => Fate::Leaves { needs_room: true, budget: None },
        };
        match fate {
            Fate::Ignored | Fate::Daemon => {}
            Fate::Blocks(Blocker::OnCompletion) => _ = load.finishing.get_or_insert_with(|| world.pod_ref(pod)),
            Fate::Blocks(blocker) => _ = load.blocked.get_or_insert_with(|| (world.pod_ref(pod), blocker)),
            Fate::Leaves { needs_room, budget } => {
                load.evicts = true;
                load.movers.extend(tenant.filter(|_| needs_room).cloned());
                load.budgets.extend(budget.map(|budget| (budget, world.pod_ref(pod))));
            }
        }
    }
    load.movers.sort_by_key(|tenant| Reverse(layout.index.template(tenant).requests.bulk()));
    load
}
