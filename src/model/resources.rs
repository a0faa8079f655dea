//! Amounts of CPU, memory and everything else that a pod can request.

use std::collections::BTreeMap;

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::Str;

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const PODS: &str = "pods";
pub const GPU_RESOURCES: [&str; 5] =
    ["nvidia.com/gpu", "microsoft.com/directx", "amd.com/gpu", "habana.ai/gaudi", "gpu.intel.com/xe"];

/// CPU is in millicores and the rest in whole units. A pod's requests include `pods: 1`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct Resources {
    #[n(0)]
    pub cpu: i64,
    #[n(1)]
    pub memory: i64,
    #[n(2)]
    pub pods: i64,
    /// Never holds a zero, so that equal amounts compare equal. Change it through `set`.
    #[n(3)]
    #[serde(flatten)]
    other: BTreeMap<Str, i64>,
}

impl Resources {
    pub fn new(cpu: i64, memory: i64, pods: i64) -> Self {
        Self { cpu, memory, pods, other: BTreeMap::new() }
    }

    pub fn get(&self, name: &str) -> i64 {
        match name {
            CPU => self.cpu,
            MEMORY => self.memory,
            PODS => self.pods,
            _ => self.other.get(name).copied().unwrap_or(0),
        }
    }

    pub fn set(&mut self, name: &str, amount: i64) {
        match name {
            CPU => self.cpu = amount,
            MEMORY => self.memory = amount,
            PODS => self.pods = amount,
            _ if amount == 0 => drop(self.other.remove(name)),
            _ => match self.other.get_mut(name) {
                Some(held) => *held = amount,
                None => drop(self.other.insert(name.into(), amount)),
            },
        }
    }

    /// The amounts that are not zero.
    pub fn iter(&self) -> impl Iterator<Item = (&str, i64)> {
        let common = [(CPU, self.cpu), (MEMORY, self.memory), (PODS, self.pods)];
        let other = self.other.iter().map(|(name, amount)| (&**name, *amount));
        common.into_iter().filter(|(_, amount)| *amount != 0).chain(other)
    }

    /// Adds `times` copies of `other`; a negative `times` takes them away again, exactly.
    pub fn add(&mut self, other: &Self, times: i64) {
        // Wrapping keeps this reversible. Amounts are capped at `MAX_AMOUNT`, far from where it would show.
        let sum = |held: i64, amount: i64| held.wrapping_add(amount.wrapping_mul(times));
        self.cpu = sum(self.cpu, other.cpu);
        self.memory = sum(self.memory, other.memory);
        self.pods = sum(self.pods, other.pods);
        for (name, amount) in &other.other {
            self.set(name, sum(self.get(name), *amount));
        }
    }

    /// Raises each amount to at least that of `other`.
    pub fn raise_to(&mut self, other: &Self) {
        for (name, amount) in other.iter() {
            self.set(name, self.get(name).max(amount));
        }
    }

    /// The first resource that `free` has too little of. What is not requested is not checked.
    #[inline]
    pub fn first_lacking(&self, free: &Self) -> Option<&str> {
        let lacks = |wanted: i64, free: i64| wanted > 0 && wanted > free;
        if lacks(self.cpu, free.cpu) {
            Some(CPU)
        } else if lacks(self.memory, free.memory) {
            Some(MEMORY)
        } else if lacks(self.pods, free.pods) {
            Some(PODS)
        } else {
            self.other.iter().find(|(name, wanted)| lacks(**wanted, free.get(name))).map(|(name, _)| &**name)
        }
    }

    /// How many pods `free` has room for, if `pods` of them request this much between them.
    pub fn copies_in(&self, free: &Self, pods: i64) -> i64 {
        let each =
            |(name, amount): (&str, i64)| i128::from(free.get(name).max(0)) * i128::from(pods) / i128::from(amount);
        self.iter().map(each).min().map_or(0, |copies| copies.clamp(0, u32::MAX.into()) as i64)
    }

    /// Orders pods by how hard they are to find room for.
    pub fn bulk(&self) -> (i64, i64, i64) {
        (self.gpus(), self.cpu, self.memory)
    }

    pub fn gpus(&self) -> i64 {
        self.other.iter().filter(|(name, _)| GPU_RESOURCES.contains(&&***name)).map(|(_, amount)| amount).sum()
    }
}

/// The largest amount of one resource that a node or a pod is taken to have: 4 PiB of memory or disk.
pub const MAX_AMOUNT: i64 = 1 << 52;

/// A fraction, in millionths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, JsonSchema)]
#[cbor(transparent)]
#[schemars(with = "f64")]
pub struct Ratio(#[n(0)] pub i64);

impl Ratio {
    pub const ONE: Self = Self(1_000_000);

    /// Rounded up, so that a sliver is never taken for nothing. Any part of an empty whole is all of it.
    pub fn of(part: i64, whole: i64) -> Self {
        match (part, whole) {
            (..=0, _) => Self(0),
            (_, ..=0) => Self::ONE,
            _ => Self(i64::try_from((part as u128 * 1_000_000).div_ceil(whole as u128)).unwrap_or(i64::MAX)),
        }
    }

    pub fn from_f64(fraction: f64) -> Self {
        Self((fraction * 1e6).round() as i64)
    }

    pub fn to_f64(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl Serialize for Ratio {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.to_f64())
    }
}
