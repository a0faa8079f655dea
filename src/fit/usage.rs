//! The resources by which a node's utilisation is judged.

use crate::model::Resources;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub cpu: i64,
    pub memory: i64,
    pub gpus: i64,
}

impl Usage {
    pub fn of(resources: &Resources) -> Self {
        Self { cpu: resources.cpu, memory: resources.memory, gpus: resources.gpus() }
    }

    /// As `Resources::add`.
    pub fn add(&mut self, other: Self, times: i64) {
        for (held, amount) in
            [(&mut self.cpu, other.cpu), (&mut self.memory, other.memory), (&mut self.gpus, other.gpus)]
        {
            *held = held.wrapping_add(amount.wrapping_mul(times));
        }
    }
}
