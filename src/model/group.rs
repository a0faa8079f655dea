//! Node groups, as a cloud describes them.

use std::collections::{BTreeMap, BTreeSet};

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

/// What a provider says about itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Catalog {
    #[n(0)]
    pub groups: BTreeMap<Str, Bounds>,
    /// The node label that promises GPUs, and whose value is their type.
    #[n(1)]
    pub gpu_label: Option<Str>,
    #[n(2)]
    pub pod_prices: Option<PodPrices>,
    /// The display names of groups whose id is not their name.
    #[n(3)]
    #[cbor(skip_if = "BTreeMap::is_empty")]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<Str, Str>,
}

impl Catalog {
    /// The groups whose whole id or display name a rule's pattern matches. An empty one matches all.
    pub fn chosen(&self, pattern: &str) -> BTreeSet<Str> {
        let whole = regex::Regex::new(&if pattern.is_empty() { String::new() } else { format!("^(?:{pattern})$") });
        whole.iter().flat_map(|whole| self.matching(whole, true)).cloned().collect()
    }

    /// The groups that a priority pattern matches: by id, and by display name too if `by_name`.
    pub fn matching<'a>(&'a self, pattern: &'a regex::Regex, by_name: bool) -> impl Iterator<Item = &'a Str> {
        let is_named = move |id: &Str| by_name && self.names.get(id).is_some_and(|name| pattern.is_match(name));
        self.groups.keys().filter(move |id| pattern.is_match(id) || is_named(id))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Bounds {
    #[n(0)]
    pub min: u32,
    #[n(1)]
    pub max: u32,
}

/// Millionths of the provider's currency for an hour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Encode, Decode, Serialize, JsonSchema)]
#[cbor(transparent)]
pub struct Price(#[n(0)] pub i64);

/// What a provider charges for a pod's requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct PodPrices {
    #[n(0)]
    pub core: Price,
    #[n(1)]
    pub gib: Price,
    #[n(2)]
    pub gpu: Price,
}

/// The parts of a group that seldom change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct GroupDetails {
    /// The provider's idea of a new node, without a hostname label.
    #[n(0)]
    pub template: Option<Machine>,
    #[n(1)]
    pub overrides: GroupOverrides,
    #[n(2)]
    pub price: Option<Price>,
}

/// Where a group departs from the flags.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct GroupOverrides {
    #[n(0)]
    pub utilisation_threshold: Option<Ratio>,
    #[n(1)]
    pub gpu_utilisation_threshold: Option<Ratio>,
    #[n(2)]
    pub unneeded_time: Option<Span>,
    #[n(3)]
    pub unready_time: Option<Span>,
    #[n(4)]
    pub provision_time: Option<Span>,
    #[n(5)]
    pub startup_time: Option<Span>,
    #[n(6)]
    pub ignore_daemon_utilisation: Option<bool>,
    #[n(7)]
    pub zero_or_max: Option<bool>,
}

/// The settings that a group may override.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct GroupOptions {
    #[n(0)]
    pub utilisation_threshold: Ratio,
    #[n(1)]
    pub gpu_utilisation_threshold: Ratio,
    #[n(2)]
    pub unneeded_time: Span,
    #[n(3)]
    pub unready_time: Span,
    #[n(4)]
    pub provision_time: Span,
    #[n(5)]
    pub startup_time: Span,
    #[n(6)]
    pub ignore_daemon_utilisation: bool,
    /// The group is useful only whole: it grows to its maximum and shrinks to zero.
    #[n(7)]
    pub zero_or_max: bool,
}

impl GroupOptions {
    pub fn with(self, overrides: &GroupOverrides) -> Self {
        Self {
            utilisation_threshold: overrides.utilisation_threshold.unwrap_or(self.utilisation_threshold),
            gpu_utilisation_threshold: overrides.gpu_utilisation_threshold.unwrap_or(self.gpu_utilisation_threshold),
            unneeded_time: overrides.unneeded_time.unwrap_or(self.unneeded_time),
            unready_time: overrides.unready_time.unwrap_or(self.unready_time),
            provision_time: overrides.provision_time.unwrap_or(self.provision_time),
            startup_time: overrides.startup_time.unwrap_or(self.startup_time),
            ignore_daemon_utilisation: overrides.ignore_daemon_utilisation.unwrap_or(self.ignore_daemon_utilisation),
            zero_or_max: overrides.zero_or_max.unwrap_or(self.zero_or_max),
        }
    }
}

/// One whole read of a group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GroupSize {
    pub target: u32,
    /// By id, which is the `spec.providerID` of the instance's node.
    pub instances: BTreeMap<Str, InstanceState>,
    /// Machines that are stopped and kept for a later growth. They are in neither `target` nor `instances`.
    pub parked: BTreeSet<Str>,
}

impl GroupSize {
    pub fn is_going(&self, instance: &str) -> bool {
        self.instances.get(instance).is_none_or(|state| *state == InstanceState::Deleting)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InstanceState {
    /// Also an instance whose state the provider does not tell.
    #[n(0)]
    Running,
    #[n(1)]
    Creating,
    #[n(2)]
    Deleting,
    /// It could not be created.
    #[n(3)]
    Failed(#[n(0)] Box<Fault>),
}

/// An error from outside. Its text has been cleared of credentials and cut to a bounded length.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Fault {
    #[n(0)]
    pub kind: FaultKind,
    #[n(1)]
    pub code: Str,
    #[n(2)]
    pub message: Str,
}

impl Fault {
    pub fn other(code: impl Into<Str>, message: impl Into<Str>) -> Self {
        Self { kind: FaultKind::Other, code: code.into(), message: message.into() }
    }

    pub fn unreachable(self) -> Self {
        Self { kind: FaultKind::Unreachable, ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    #[default]
    #[n(0)]
    Other,
    /// A stock-out. From `externalgrpc`, which does not tell them apart, also a quota.
    #[n(1)]
    OutOfResources,
    /// The provider could not be reached, went away, or turned the call away for now. It says nothing about the group.
    #[n(2)]
    Unreachable,
    /// A limit of the account, which only its owner can have raised.
    #[n(3)]
    Quota,
}

/// A group's new node, as learnt from one that it really has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Sample {
    #[n(0)]
    pub node: Str,
    #[n(1)]
    pub machine: Machine,
    /// Its DaemonSet and mirror pods.
    #[n(2)]
    pub residents: Vec<PodTemplate>,
    #[n(3)]
    pub attach_limits: AttachLimits,
    #[n(4)]
    pub taken: Time,
    /// The node was too young to go by. Only its resources and limits were taken, and the rest is the provider's.
    #[n(5)]
    pub provisional: bool,
}
