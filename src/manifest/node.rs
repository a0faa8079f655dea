//! Nodes.

use chrono::DateTime;
use serde::Deserialize;

use super::{
    meta::{Conditions, Manifest},
    requests::ResourceList,
};
use crate::model::*;

/// Leaves out the taints that `Node` has fields for. With nothing allocatable, all of the capacity is.
pub fn machine(labels: Labels, mut taints: Vec<Taint>, capacity: Resources, allocatable: Resources) -> Machine {
    taints.retain(|taint| ![TO_BE_DELETED_TAINT, DELETION_CANDIDATE_TAINT, UNSCHEDULABLE_TAINT].contains(&&*taint.key));
    taints.sort();
    let allocatable = if allocatable == Resources::default() { capacity.clone() } else { allocatable };
    Machine { labels, taints, capacity, allocatable }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    #[serde(rename = "providerID")]
    provider_id: Str,
    unschedulable: bool,
    taints: Vec<TaintSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TaintSpec {
    key: Str,
    value: Str,
    effect: EffectName,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub enum EffectName {
    #[default]
    #[serde(rename = "")]
    Unset,
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

impl EffectName {
    pub fn parsed(self) -> Option<Effect> {
        match self {
            Self::Unset => None,
            Self::NoSchedule => Some(Effect::NoSchedule),
            Self::PreferNoSchedule => Some(Effect::PreferNoSchedule),
            Self::NoExecute => Some(Effect::NoExecute),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    capacity: ResourceList,
    allocatable: ResourceList,
    conditions: Conditions,
}

impl Manifest<Spec, Status> {
    pub fn node(&self) -> Node {
        let Self { metadata, spec, status } = self;
        let taints = spec.taints.iter().map(|taint| Taint {
            key: taint.key.clone(),
            value: taint.value.clone(),
            effect: taint.effect.parsed().unwrap_or(Effect::NoSchedule),
        });
        let closed = self.tainted_at(TO_BE_DELETED_TAINT);
        let health = ["Ready", "DiskPressure", "NetworkUnavailable"];
        let transitions = health.iter().filter_map(|name| status.conditions.get(name)?.last_transition_time);
        let delays = |key: &String| key.starts_with("delay-deletion.cluster-autoscaler.kubernetes.io/");
        Node {
            name: metadata.name.clone(),
            uid: metadata.uid("Node"),
            provider_id: spec.provider_id.clone(),
            created: metadata.created(),
            machine: machine(
                metadata.labels(),
                taints.collect(),
                status.capacity.resources(),
                status.allocatable.resources(),
            ),
            cordoned: spec.unschedulable,
            healthy: health.map(|name| status.conditions.holds(name)) == [true, false, false],
            health_changed: transitions.map(Time::from).max().unwrap_or(metadata.created()),
            suspended: status.conditions.holds("Suspended"),
            scale_down_disabled: metadata.annotation("cluster-autoscaler.kubernetes.io/scale-down-disabled")
                == Some("true"),
            delays_deletion: metadata.annotations.keys().any(delays),
            candidate_since: self.tainted_at(DELETION_CANDIDATE_TAINT),
            closure: (closed.is_some() || metadata.annotation(CORDONED_ANNOTATION).is_some()).then(|| Closure {
                lifted: closed.is_none(),
                owns_cordon: metadata.annotation(CORDONED_ANNOTATION).map(|value| value == "true"),
                // A time that cannot be read still says that a delete may be under way.
                deleting_since: metadata.annotation(DELETING_SINCE_ANNOTATION).map(|text| {
                    DateTime::parse_from_rfc3339(text)
                        .map_or(closed.unwrap_or_default(), |since| Time(since.timestamp_millis()))
                }),
            }),
            terminating: metadata.deleted().is_some(),
        }
    }

    /// The autoscaler's taints hold Unix seconds. Any other value counts as long ago.
    fn tainted_at(&self, key: &str) -> Option<Time> {
        let taint = self.spec.taints.iter().find(|taint| taint.key == key)?;
        Some(Time::default() + Span::seconds(taint.value.parse().unwrap_or(0)))
    }
}
