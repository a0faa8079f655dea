//! How many nodes of each group consolidation may disrupt at once.

use super::Pass;
use crate::model::*;

/// For a group that no budget covers at the moment.
const DEFAULT_BUDGET: Portion = Portion::Percent(10);

/// By group; `None` if consolidation is off. A percentage is rounded up.
pub(super) fn allowances(pass: &mut Pass) -> Option<Vec<u32>> {
    let (census, world) = (pass.census.clone(), pass.world);
    let policy = Some(&world.policy.consolidation).filter(|it| it.enabled)?;
    let nodes = |portion: Portion, group: usize| match portion {
        Portion::Count(count) => count,
        Portion::Percent(percent) => (census.groups[group].live() * percent).div_ceil(100),
    };
    let (wall, mut strictest) = (pass.clock.now + world.wall_offset, vec![None::<u32>; census.groups.len()]);
    for budget in &policy.budgets {
        if let Some(hours) = budget.hours {
            pass.clock.is_before(pass.clock.now + hours.steady_for(wall));
            if !hours.contains(wall) {
                continue;
            }
        }
        let chosen = pass.layout.chosen_groups(world, &budget.groups);
        for (group, allowed) in strictest.iter_mut().enumerate().filter(|(group, _)| chosen[*group]) {
            *allowed = Some(nodes(budget.nodes, group).min(allowed.unwrap_or(u32::MAX)));
        }
    }
    Some(strictest.into_iter().enumerate().map(|(group, it)| it.unwrap_or(nodes(DEFAULT_BUDGET, group))).collect())
}
