//! Launches that failed or never finished: back off from the group, and give back what is of no use.

use super::Pass;
use crate::{
    model::*,
    state::{DEPARTURE_TIME, GroupStanding, SETTLING_TIME},
};

/// A launch is slow at twice the usual time, and no sooner than this after it.
const LEAST_DELAY: Span = Span::seconds(30);

pub(super) fn recover(pass: &mut Pass) {
    for group in &pass.census.clone().groups {
        let setback = find_setback(pass, group).map(|(cause, instances)| {
            let until = pass.clock.now + backoff(pass, &pass.memory.groups[&group.id]);
            Setback { group: group.id.clone(), cause, instances, until }
        });
        if may_give_back(pass, group) {
            discard(pass, group, setback.as_ref().map_or(&[], |setback| &setback.instances));
            cancel(pass, group);
        }
        if setback.is_none() {
            let slow = find_slow_launch(pass, group);
            pass.plan.slow_launches.extend(slow);
        }
        pass.plan.setbacks.extend(setback);
    }
}

fn find_setback(pass: &mut Pass, group: &GroupStanding) -> Option<(SetbackCause, Vec<Str>)> {
    let (world, memory) = (pass.world, &pass.memory.groups[&group.id]);
    if let Some(fault) = &memory.refusal {
        return Some((SetbackCause::Refused { fault: fault.clone() }, Vec::new()));
    }
    let awaited = || {
        memory
            .booting
            .iter()
            .filter(|(id, boot)| !boot.given_up && !boot.orphaned && !memory.departed.contains_key(*id))
    };
    let failed: Vec<_> = awaited().filter_map(|(id, _)| Some((id, fault_of(pass, group, id)?))).collect();
    if let Some((_, fault)) = failed.first() {
        let instances = failed.iter().map(|(id, _)| (*id).clone()).collect();
        return Some((SetbackCause::InstancesFailed { fault: (*fault).clone() }, instances));
    }
    let (mut late, mut after) = (Vec::new(), group.options.provision_time);
    for (id, boot) in awaited().filter(|(id, _)| !world.nodes_of(id).any(|node| world.is_ready(node))) {
        let deadlines = world.nodes_of(id).map(|node| memory.startup_deadline(world, node, &group.options));
        let deadline = deadlines.fold(boot.since + group.options.provision_time, Time::min);
        if !pass.clock.is_before(deadline) {
            after = after.min((deadline - boot.since).max(Span::ZERO));
            late.push(id.clone());
        }
    }
    let short_since = memory.short_since.filter(|_| group.target > group.instances && !memory.short_given_up);
    let never_supplied = short_since.is_some_and(|since| !pass.clock.is_before(since + group.options.provision_time));
    (never_supplied || !late.is_empty()).then_some((SetbackCause::TimedOut { after }, late))
}

fn find_slow_launch(pass: &mut Pass, group: &GroupStanding) -> Option<SlowLaunch> {
    let memory = &pass.memory.groups[&group.id];
    let mut times =
        (group.upcoming > 0 && memory.boot_times.len() >= ENOUGH_BOOTS).then(|| memory.boot_times.clone())?;
    times.sort();
    let usual = times[(times.len() * 9).div_ceil(10) - 1];
    let awaited =
        memory.booting.iter().filter(|(id, it)| !it.given_up && !it.orphaned && !memory.departed.contains_key(*id));
    let unlisted = memory.short_since.filter(|_| !memory.short_given_up);
    let unlisted = unlisted.map(|since| (since, group.target.saturating_sub(group.instances)));
    let launches = awaited.map(|(_, boot)| (boot.since, 1)).chain(unlisted);
    let (last, nodes) = launches
        .filter(|(since, nodes)| *nodes > 0 && Some(*since) > memory.slow_until)
        .filter(|(since, _)| !pass.clock.is_before(*since + usual + usual.max(LEAST_DELAY)))
        .reduce(|(last, all), (since, nodes)| (last.max(since), all + nodes))?;
    Some(SlowLaunch { group: group.id.clone(), nodes, waited: pass.clock.now - last, usual })
}

fn fault_of<'a>(pass: &Pass<'a>, group: &GroupStanding, instance: &str) -> Option<&'a Fault> {
    match pass.world.groups[&group.id].instance(instance)? {
        InstanceState::Failed(fault) => Some(fault),
        _ => None,
    }
}

/// It doubles with each failure that follows a backoff, and starts afresh after a long time without one.
fn backoff(pass: &Pass, memory: &GroupMemory) -> Span {
    let (policy, now) = (&pass.world.policy.health, pass.clock.now);
    match &memory.backoff {
        Some(last) if now < last.until => last.until - last.since,
        Some(last) if now < last.since + policy.backoff_reset => {
            ((last.until - last.since) * 2).min(policy.max_backoff)
        }
        _ => policy.initial_backoff,
    }
}

fn may_give_back(pass: &mut Pass, group: &GroupStanding) -> bool {
    let pause = pass.world.policy.scale_down.delay_after_failure.max(SETTLING_TIME);
    let last_failure = pass.memory.groups[&group.id].last_failed_delete;
    (group.readable && pass.world.watching() && pass.world.grow_only.is_none())
        && pass.world.brake.on_shrinking(&group.id).is_none()
        && last_failure.is_none_or(|time| !pass.clock.is_before(time + pause))
}

fn discard(pass: &mut Pass, group: &GroupStanding, just_given_up: &[Str]) {
    let (policy, memory) = (&pass.world.policy.health, &pass.memory.groups[&group.id]);
    let mut above_min = group.target.saturating_sub(group.bounds.min + memory.discarding.len() as u32);
    for (id, boot) in &memory.booting {
        if memory.discarding.contains_key(id) || pass.world.nodes_of(id).next().is_some() {
            continue;
        }
        // A delete is sent again only if the target still counts the instance, since it would lower that again.
        let is_counted = group.target >= group.instances;
        if memory.departed.get(id).is_some_and(|since| pass.clock.is_before(*since + DEPARTURE_TIME) || !is_counted) {
            continue;
        }
        let mut has_waited = |since: Time| !pass.clock.is_before(since + group.options.provision_time);
        let given_up = boot.given_up || just_given_up.binary_search(id).is_ok();
        let due = (given_up || (boot.orphaned && has_waited(boot.since))) && boot.spared.is_none_or(has_waited);
        let failed = fault_of(pass, group, id).is_some();
        if due && (above_min > 0 || policy.forces_delete(failed)) {
            above_min = above_min.saturating_sub(1);
            pass.plan.discards.push(Discard { group: group.id.clone(), instance: id.clone(), failed });
        }
    }
}

fn cancel(pass: &mut Pass, group: &GroupStanding) {
    let memory = &pass.memory.groups[&group.id];
    // A list that leaves out instances whose nodes are alive is partial. An empty one may be, for all we can tell.
    let is_alive = |id: &&Str| pass.world.nodes_of(id).any(|node| node.healthy && node.closure.is_none());
    let members = match group.instances + memory.departed.keys().filter(is_alive).count() as u32 {
        0 => memory.grown_from.unwrap_or(group.target),
        members => members,
    };
    let to = members.max(group.bounds.min);
    if memory.short_given_up && memory.expected.is_none() && to < group.target {
        let resize = Resize { group: group.id.clone(), from: group.target, to };
        pass.plan.cancellations.extend(Some(resize).filter(|it| memory.proposed_cancellation.as_ref() != Some(it)));
    }
}
