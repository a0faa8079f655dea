//! What a node is taken to cost, and which group is preferred.

use super::Pass;
use crate::{model::*, state::World};

const GIB: i128 = 1 << 30;
/// Only their proportions matter. They are near those of the large clouds' list prices.
const USUAL_RATES: PodPrices = PodPrices { core: Price(32_000), gib: Price(4_000), gpu: Price(700_000) };

pub(super) fn worth(rates: PodPrices, resources: &Resources) -> i128 {
    i128::from(resources.cpu) * i128::from(rates.core.0) / 1000
        + i128::from(resources.memory) * i128::from(rates.gib.0) / GIB
        + i128::from(resources.gpus()) * i128::from(rates.gpu.0)
}

/// Cores, memory and GPUs as one figure, above zero. It is the same for a spot machine as for any other.
pub(super) fn size(world: &World, resources: &Resources) -> i64 {
    let is_whole = |rates: &PodPrices| [rates.core, rates.gib, rates.gpu].iter().all(|rate| rate.0 > 0);
    let rates = world.catalog.pod_prices.filter(is_whole).unwrap_or(USUAL_RATES);
    i64::try_from(worth(rates, resources)).unwrap_or(i64::MAX).max(1)
}

/// Above zero. Prices steer only on request, so that unchanged flags never move a cluster onto spot machines.
pub(super) fn price(world: &World, group: &str) -> Option<i64> {
    world.policy.scale_up.expanders.iter().find(|it| it.goes_by_price())?;
    Some(world.groups[group].details.as_ref()?.price?.0.max(1))
}

pub(super) fn cost(world: &World, group: &str, machine: &Machine) -> i64 {
    price(world, group).unwrap_or_else(|| size(world, &machine.capacity))
}

/// As in Cluster Autoscaler, a priority below -1 is as good as none.
pub(super) fn priority(pass: &mut Pass, group: &str) -> Option<i64> {
    pass.layout.priority(pass.world, group).filter(|it| *it >= -1)
}

/// The group's priority, where that outranks all else.
pub(super) fn preference(pass: &mut Pass, group: &str) -> Option<i64> {
    pass.world.policy.scale_up.expanders.first().filter(|it| **it == Expander::Priority)?;
    priority(pass, group)
}

pub(super) fn has_gpus(world: &World, machine: &Machine) -> bool {
    machine.capacity.gpus() > 0 || world.gpu_type(machine).is_some()
}
