//! The cluster's capacity, against its limits.

use std::collections::BTreeMap;

use super::world::World;
use crate::model::*;

const GIB: i128 = 1 << 30;

#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub nodes: i64,
    pub millicores: i128,
    pub memory: i128,
    /// By type.
    gpus: BTreeMap<Str, i128>,
}

impl Totals {
    /// A negative `count` takes nodes away.
    pub fn add(&mut self, world: &World, machine: &Machine, count: i64) {
        let times = |amount: i64| i128::from(amount) * i128::from(count);
        self.nodes += count;
        self.millicores += times(machine.capacity.cpu);
        self.memory += times(machine.capacity.memory);
        if let Some(kind) = world.gpu_type(machine) {
            *self.gpus.entry(kind.clone()).or_default() += times(machine.capacity.gpus());
        }
    }

    /// How many more such nodes the maximums allow, and the limit that allows the fewest.
    pub fn headroom(&self, world: &World, machine: &Machine) -> (u32, Limit) {
        let nodes = world.policy.limits.max_nodes.map_or(i128::MAX, |max| i128::from(i64::from(max) - self.nodes));
        let resources = self.measures(world, machine).map(|it| ((it.max - it.total) / it.each, it.limit));
        let (count, limit) = resources.fold((nodes, Limit::Nodes), Ord::min);
        (u32::try_from(count.max(0)).unwrap_or(u32::MAX), limit)
    }

    /// The minimum that removing such a node would break.
    pub fn floor(&self, world: &World, machine: &Machine) -> Option<Limit> {
        self.measures(world, machine).find(|it| it.min > 0 && it.total - it.each < it.min).map(|it| it.limit)
    }

    /// The limited resources that the machine has.
    fn measures(&self, world: &World, machine: &Machine) -> impl Iterator<Item = Measure> {
        let (limits, capacity) = (&world.policy.limits, &machine.capacity);
        let measure = |limit, range: &Range, unit: i128, total, each: i64| {
            let (min, max) = (i128::from(range.min) * unit, i128::from(range.max) * unit);
            Measure { limit, min, max, total, each: each.into() }
        };
        let gpus = world.gpu_type(machine).and_then(|kind| {
            let total = self.gpus.get(kind).copied().unwrap_or(0);
            Some(measure(Limit::Gpus(kind.clone()), limits.gpus.get(kind)?, 1, total, capacity.gpus()))
        });
        let cores = measure(Limit::Cores, &limits.cores, 1000, self.millicores, capacity.cpu);
        let memory = measure(Limit::Memory, &limits.memory_gib, GIB, self.memory, capacity.memory);
        [cores, memory].into_iter().chain(gpus).filter(|measure| measure.each > 0)
    }
}

struct Measure {
    limit: Limit,
    min: i128,
    max: i128,
    total: i128,
    each: i128,
}
