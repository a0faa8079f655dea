//! Every setting that can change a decision. The defaults are Cluster Autoscaler 1.36's.

use std::collections::BTreeMap;

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Policy {
    /// The period of cloud refreshes.
    #[n(0)]
    pub scan_interval: Span,
    /// Pods with a priority below this trigger nothing and hold no room.
    #[n(1)]
    pub expendable_below: i32,
    #[n(2)]
    pub groups: GroupOptions,
    #[n(3)]
    pub limits: Limits,
    #[n(4)]
    pub scale_up: ScaleUpPolicy,
    #[n(5)]
    pub balancing: BalancingPolicy,
    #[n(6)]
    pub templates: TemplatePolicy,
    #[n(7)]
    pub health: HealthPolicy,
    #[n(8)]
    pub scale_down: ScaleDownPolicy,
    #[n(9)]
    pub drain: DrainPolicy,
    #[n(10)]
    #[cbor(skip_if = "is_default")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub consolidation: ConsolidationPolicy,
    #[n(11)]
    #[cbor(skip_if = "is_default")]
    #[serde(default, skip_serializing_if = "is_default")]
    pub headroom: Vec<Headroom>,
}

/// Totals over every node, managed or not. Maximums gate growth, and minimums gate removal.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Limits {
    #[n(0)]
    pub max_nodes: Option<u32>,
    #[n(1)]
    pub cores: Range,
    #[n(2)]
    pub memory_gib: Range,
    /// By the value of the provider's GPU label.
    #[n(3)]
    pub gpus: BTreeMap<Str, Range>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Range {
    #[n(0)]
    pub min: i64,
    #[n(1)]
    pub max: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct ScaleUpPolicy {
    /// Empty picks the mix of groups that wastes least.
    #[n(0)]
    pub expanders: Vec<Expander>,
    #[n(1)]
    pub enforce_min_size: bool,
    /// Whether to grow a cluster that has no ready node.
    #[n(2)]
    pub from_zero: bool,
    #[n(3)]
    pub new_pod_delay: Span,
    #[n(4)]
    pub bypassed_schedulers: Vec<Str>,
    /// Empty allows all.
    #[n(5)]
    pub allowed_schedulers: Vec<Str>,
    /// The most that one decision adds to one group.
    #[n(6)]
    pub max_nodes_per_step: u32,
    /// Priority patterns match a group's display name as well as its id.
    #[n(7)]
    #[cbor(skip_if = "std::ops::Not::not")]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub priority_by_name: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
#[serde(rename_all = "kebab-case")]
pub enum Expander {
    #[n(0)]
    Random,
    #[n(1)]
    MostPods,
    #[n(2)]
    LeastWaste,
    #[n(3)]
    LeastNodes,
    #[n(4)]
    Price,
    #[n(5)]
    Priority,
    #[n(6)]
    Grpc,
    #[n(7)]
    Cheapest,
    /// What ranks when no expander is named.
    #[n(8)]
    Smallest,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct BalancingPolicy {
    #[n(0)]
    pub enabled: bool,
    #[n(1)]
    pub ignored_labels: Vec<Str>,
    /// If not empty, groups are compared by these labels alone.
    #[n(2)]
    pub only_labels: Vec<Str>,
    #[n(3)]
    pub memory_tolerance: Ratio,
    #[n(4)]
    pub allocatable_tolerance: Ratio,
    #[n(5)]
    pub free_tolerance: Ratio,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct TemplatePolicy {
    #[n(0)]
    pub startup_taints: Vec<Str>,
    #[n(1)]
    pub startup_taint_prefixes: Vec<Str>,
    #[n(2)]
    pub status_taints: Vec<Str>,
    #[n(3)]
    pub force_daemon_sets: bool,
    /// How long a sample is trusted once the group has no node to confirm it.
    #[n(4)]
    pub sample_life: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct HealthPolicy {
    #[n(0)]
    pub ok_unready: u32,
    #[n(1)]
    pub max_unready: Ratio,
    #[n(2)]
    pub initial_backoff: Span,
    #[n(3)]
    pub max_backoff: Span,
    #[n(4)]
    pub backoff_reset: Span,
    /// Delete such instances even below the group's minimum.
    #[n(5)]
    pub force_delete_unregistered: bool,
    #[n(6)]
    pub force_delete_failed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct ScaleDownPolicy {
    #[n(0)]
    pub enabled: bool,
    #[n(1)]
    pub unready_enabled: bool,
    #[n(2)]
    pub delay_after_add: Span,
    #[n(3)]
    pub delay_after_delete: Span,
    #[n(4)]
    pub delay_after_failure: Span,
    /// The delays after an add and a delete hold only the group concerned.
    #[n(5)]
    pub local_delays: bool,
    #[n(6)]
    pub ignore_mirror_utilisation: bool,
    #[n(7)]
    pub max_removals: u32,
    #[n(8)]
    pub max_drains: u32,
    /// Candidate-taint writes in flight; 0 turns those taints off.
    #[n(9)]
    pub max_soft_taints: u32,
    /// With no log to go by, an unneeded timer resumes from a candidate taint younger than this.
    #[n(10)]
    pub candidate_ttl: Span,
    /// How long a node is left alone after its removal failed.
    #[n(11)]
    pub retry_delay: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct DrainPolicy {
    #[n(0)]
    pub skip_system_pods: bool,
    /// The age at which a `kube-system` pod stops holding its node.
    #[n(1)]
    pub system_pod_timeout: Span,
    #[n(2)]
    pub skip_local_storage: bool,
    #[n(3)]
    pub skip_custom_controllers: bool,
    #[n(4)]
    pub min_replicas: u32,
    /// Caps a pod's grace period; zero leaves it uncapped.
    #[n(5)]
    pub max_grace: Span,
    #[n(6)]
    pub max_eviction_time: Span,
    /// Grace caps by lowest priority. If not empty, pods leave band by band, and `max_grace` is unused.
    #[n(7)]
    pub priority_bands: BTreeMap<i32, Span>,
    #[n(8)]
    pub cordon: bool,
    #[n(9)]
    pub evict_daemons_of_empty: bool,
    #[n(10)]
    pub evict_daemons_of_occupied: bool,
    #[n(11)]
    pub delay_after_taint: Span,
    /// The longest wait for `delay-deletion` annotations.
    #[n(12)]
    pub deletion_delay_timeout: Span,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            scan_interval: Span::seconds(10),
            expendable_below: -10,
            groups: GroupOptions {
                utilisation_threshold: Ratio(500_000),
                gpu_utilisation_threshold: Ratio(500_000),
                unneeded_time: Span::minutes(10),
                unready_time: Span::minutes(20),
                provision_time: Span::minutes(15),
                startup_time: Span::minutes(15),
                ignore_daemon_utilisation: false,
                zero_or_max: false,
            },
            limits: Limits {
                max_nodes: None,
                cores: Range { min: 0, max: 320_000 },
                memory_gib: Range { min: 0, max: 6_400_000 },
                gpus: BTreeMap::new(),
            },
            scale_up: ScaleUpPolicy {
                expanders: Vec::new(),
                enforce_min_size: false,
                from_zero: true,
                new_pod_delay: Span::ZERO,
                bypassed_schedulers: Vec::new(),
                allowed_schedulers: Vec::new(),
                max_nodes_per_step: 1000,
                priority_by_name: false,
            },
            balancing: BalancingPolicy {
                enabled: false,
                ignored_labels: Vec::new(),
                only_labels: Vec::new(),
                memory_tolerance: Ratio(15_000),
                allocatable_tolerance: Ratio(50_000),
                free_tolerance: Ratio(50_000),
            },
            templates: TemplatePolicy {
                startup_taints: Vec::new(),
                startup_taint_prefixes: Vec::new(),
                status_taints: Vec::new(),
                force_daemon_sets: false,
                sample_life: Span::hours(87_600),
            },
            health: HealthPolicy {
                ok_unready: 3,
                max_unready: Ratio(450_000),
                initial_backoff: Span::minutes(5),
                max_backoff: Span::minutes(30),
                backoff_reset: Span::hours(3),
                force_delete_unregistered: false,
                force_delete_failed: false,
            },
            scale_down: ScaleDownPolicy {
                enabled: true,
                unready_enabled: true,
                delay_after_add: Span::minutes(10),
                delay_after_delete: Span::ZERO,
                delay_after_failure: Span::minutes(3),
                local_delays: false,
                ignore_mirror_utilisation: false,
                max_removals: 10,
                max_drains: 1,
                max_soft_taints: 10,
                candidate_ttl: Span::ZERO,
                retry_delay: Span::minutes(5),
            },
            drain: DrainPolicy {
                skip_system_pods: true,
                system_pod_timeout: Span::hours(1),
                skip_local_storage: true,
                skip_custom_controllers: true,
                min_replicas: 0,
                max_grace: Span::seconds(600),
                max_eviction_time: Span::minutes(2),
                priority_bands: BTreeMap::new(),
                cordon: true,
                evict_daemons_of_empty: false,
                evict_daemons_of_occupied: true,
                delay_after_taint: Span::seconds(5),
                deletion_delay_timeout: Span::minutes(2),
            },
            consolidation: ConsolidationPolicy::default(),
            headroom: Vec::new(),
        }
    }
}

impl Policy {
    pub fn is_expendable(&self, pod: &PodTemplate) -> bool {
        pod.priority.is_some_and(|priority| priority < self.expendable_below)
    }
}

impl Expander {
    pub fn goes_by_price(self) -> bool {
        matches!(self, Self::Price | Self::Cheapest)
    }
}

impl HealthPolicy {
    /// Whether an instance without a node is deleted even below its group's minimum.
    pub fn forces_delete(&self, failed: bool) -> bool {
        if failed { self.force_delete_failed } else { self.force_delete_unregistered }
    }
}

impl TemplatePolicy {
    /// A node with such a taint is not ready yet.
    pub fn is_startup_taint(&self, key: &Str) -> bool {
        const PREFIXES: [&str; 2] =
            ["startup-taint.cluster-autoscaler.kubernetes.io/", "ignore-taint.cluster-autoscaler.kubernetes.io/"];
        let mut prefixes = PREFIXES.into_iter().chain(self.startup_taint_prefixes.iter().map(|prefix| &**prefix));
        self.startup_taints.contains(key) || prefixes.any(|prefix| key.starts_with(prefix))
    }

    /// Such a taint tells of one node's state, and says nothing about the next node of its group.
    pub fn is_status_taint(&self, key: &Str) -> bool {
        self.status_taints.contains(key) || key.starts_with("status-taint.cluster-autoscaler.kubernetes.io/")
    }
}
