//! The pauses in scale-down after a group has grown, shrunk or failed to shrink.

use super::Pass;
use crate::{model::*, state::GroupStanding};

pub(super) struct Cooldowns {
    /// The last growth and the last delete, over all groups.
    last_growth: Option<Time>,
    last_delete: Option<Time>,
}

impl Cooldowns {
    pub fn new(pass: &Pass) -> Self {
        Self {
            last_growth: pass.census.groups.iter().filter_map(|group| last_growth(pass, group)).max(),
            last_delete: pass.census.groups.iter().filter_map(|group| last_delete(pass, group)).max(),
        }
    }

    /// When the last of them ended, or the one that holds the group.
    pub fn ended(&self, pass: &mut Pass, group: &GroupStanding) -> Result<Time, Hold> {
        let (policy, mut ended) = (&pass.world.policy.scale_down, Time::default());
        let (grown, shrunk) = match policy.local_delays {
            true => (last_growth(pass, group), last_delete(pass, group)),
            false => (self.last_growth, self.last_delete),
        };
        for (after, last, delay) in [
            (Cooldown::Add, grown, policy.delay_after_add),
            (Cooldown::Delete, shrunk, policy.delay_after_delete),
            (Cooldown::Failure, pass.memory.groups[&group.id].last_failed_delete, policy.delay_after_failure),
        ] {
            let Some(until) = last.filter(|_| delay > Span::ZERO).map(|last| last + delay) else { continue };
            if pass.clock.is_before(until) {
                return Err(Hold::Cooldown { after, until });
            }
            ended = ended.max(until);
        }
        Ok(ended)
    }
}

/// Buying a successor is no sign of rising demand.
fn last_growth(pass: &Pass, group: &GroupStanding) -> Option<Time> {
    let memory = &pass.memory.groups[&group.id];
    let grows_now = pass.plan.purchases.iter().any(|purchase| purchase.resize.group == group.id);
    grows_now.then_some(pass.clock.now).or(memory.last_growth.filter(|time| Some(*time) != memory.last_replacement))
}

fn last_delete(pass: &Pass, group: &GroupStanding) -> Option<Time> {
    let shrinks_now = group.readable && pass.memory.drains.values().any(|drain| drain.removal.group == group.id);
    shrinks_now.then_some(pass.clock.now).or(pass.memory.groups[&group.id].last_delete)
}
