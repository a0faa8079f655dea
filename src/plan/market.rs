//! What each group has to offer, and what a pass has bought so far.

use std::sync::Arc;

use super::Pass;
use crate::{
    model::*,
    state::{GroupStanding, NewNode, Totals},
};

#[derive(Clone)]
pub(super) struct Market {
    /// One for each group of the census.
    pub offers: Vec<Offer>,
    /// With every node that is asked for.
    totals: Totals,
}

#[derive(Clone)]
pub(super) struct Offer {
    pub node: Option<Arc<NewNode>>,
    /// Why the group cannot grow, however much room the limits leave.
    obstacle: Option<Refusal>,
    pub bought: u32,
    /// A write to the group is unsettled, so what is bought from it must wait for a later pass.
    pub busy: bool,
}

impl Market {
    pub fn open(pass: &mut Pass) -> Self {
        let census = pass.census.clone();
        let mut totals = census.totals.clone();
        let mut offer = |group: &GroupStanding| {
            let memory = &pass.memory.groups[&group.id];
            let life = pass.world.policy.templates.sample_life;
            let sample = memory.sample.as_ref().filter(|sample| {
                !group.nodes.is_empty()
                    || pass.clock.is_before(sample.taken.max(memory.last_departure.unwrap_or_default()) + life)
            });
            let node = pass.layout.new_node(pass.world, &group.id, sample);
            let unstarted = group.target.saturating_sub(group.counts.started()).max(group.counts.not_started);
            // A write that lowers the target frees no room until it is known to have landed.
            let write = memory.writing.and_then(|id| pass.memory.unsettled.get(&id)?.intent.action.resize());
            let uncounted = unstarted + write.map_or(0, |resize| resize.from.saturating_sub(resize.to));
            totals.add(pass.world, node.as_ref().map_or(&Machine::default(), |node| &node.machine), uncounted.into());
            Offer { node, obstacle: obstacle(pass, group), bought: 0, busy: memory.writing.is_some() }
        };
        Self { offers: census.groups.iter().map(&mut offer).collect(), totals }
    }

    /// The group's target with what the pass has bought.
    pub fn size(&self, pass: &Pass, group: usize) -> u32 {
        pass.census.groups[group].target + self.offers[group].bought
    }

    /// How many more nodes the group may have: at least one, or why not.
    pub fn room(&self, pass: &Pass, group: usize) -> Result<u32, Refusal> {
        let (offer, standing) = (&self.offers[group], &pass.census.groups[group]);
        if let Some(obstacle) = &offer.obstacle {
            return Err(obstacle.clone());
        }
        let node = offer.node.as_ref().ok_or(Refusal::NoTemplate)?;
        let below_max = standing.bounds.max.saturating_sub(self.size(pass, group));
        let (headroom, limit) = self.totals.headroom(pass.world, &node.machine);
        match below_max {
            0 => Err(Refusal::AtMax { max: standing.bounds.max }),
            _ if headroom == 0 || (standing.options.zero_or_max && headroom < below_max) => {
                Err(Refusal::Limit { limit })
            }
            _ => Ok(below_max.min(headroom)),
        }
    }

    /// Whether one decision may add no more to the group.
    pub fn is_step_full(&self, pass: &Pass, group: usize) -> bool {
        !pass.census.groups[group].options.zero_or_max
            && self.offers[group].bought >= pass.world.policy.scale_up.max_nodes_per_step.max(1)
    }

    /// The node that the group would add next, if it may.
    pub fn next_node(&self, pass: &Pass, group: usize) -> Option<Arc<NewNode>> {
        self.offers[group].node.clone().filter(|_| self.room(pass, group).is_ok() && !self.is_step_full(pass, group))
    }

    /// `first_seat` is given a group and the number of its nodes that are bought.
    pub fn write_purchases(&self, pass: &mut Pass, first_seat: impl Fn(usize, u32) -> u32) {
        for (at, (group, offer)) in pass.census.groups.iter().zip(&self.offers).enumerate() {
            if offer.bought > 0 && !offer.busy {
                pass.plan.purchases.push(Purchase {
                    resize: Resize { group: group.id.clone(), from: group.target, to: group.target + offer.bought },
                    max: group.bounds.max,
                    first_seat: first_seat(at, offer.bought),
                });
            }
        }
    }

    /// A `count` of -1 takes one back.
    pub fn buy(&mut self, pass: &Pass, group: usize, count: i32) {
        let offer = &mut self.offers[group];
        offer.bought = offer.bought.wrapping_add_signed(count);
        self.totals.add(pass.world, &offer.node.as_ref().expect("only a known node is bought").machine, count.into());
    }
}

fn obstacle(pass: &mut Pass, group: &GroupStanding) -> Option<Refusal> {
    let backoff = pass.memory.groups[&group.id].backoff.as_ref().map(|backoff| backoff.until);
    let details = pass.world.groups[&group.id].details.as_ref();
    let priced = pass.world.catalog.pod_prices.is_some() && details.is_some_and(|details| details.price.is_some());
    if let Some(pause) = pass.world.brake.on_growth(&group.id) {
        Some(Refusal::Paused { pause: Box::new(pause.clone()) })
    } else if !group.readable {
        Some(Refusal::Unreadable)
    } else if let Some(until) = backoff.filter(|until| pass.clock.is_before(*until)) {
        Some(Refusal::Backoff { until })
    } else if !group.healthy {
        Some(Refusal::Unhealthy)
    } else if !priced && pass.world.policy.scale_up.expanders.first() == Some(&Expander::Price) {
        Some(Refusal::NoPrice)
    } else {
        None
    }
}
