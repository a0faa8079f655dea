//! Gauges: those of the cluster as of the engine's last beat, and those of the process as of the scrape.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex},
};

use prometheus_client::{collector::Collector, encoding::DescriptorEncoder, metrics::MetricType};

use super::health::Pulse;
use crate::{
    model::*,
    report,
    state::{Census, GroupStanding, State, World},
};

const GIB: i64 = 1 << 30;
/// The unit of the times in `/proc`.
const TICKS_A_SECOND: f64 = 100.0;

#[derive(Debug)]
pub struct Gauges {
    per_group: bool,
    pulse: Arc<Pulse>,
    measured: Mutex<Sheet>,
}

impl Gauges {
    pub fn new(per_group: bool, pulse: Arc<Pulse>) -> Self {
        Self { per_group, pulse, measured: Mutex::default() }
    }

    /// Until the cluster has been `listed`, its counts would be partial, and are left out.
    pub fn measure(&self, state: &State, census: &Census, now: Time, listed: bool) {
        let mut sheet = Sheet::default();
        let stale = Source::ALL.into_iter().filter(|source| !state.world.is_synced(*source)).count();
        sheet.one(
            "tidelog_grow_only",
            "Whether the log cannot be used, so that no node is removed",
            state.world.grow_only.is_some(),
        );
        sheet.one("tidelog_stale_watches", "Watches that are not in sync", stale);
        let World { brake, policy_refused, .. } = &state.world;
        sheet.one("tidelog_pauses", "Pauses that are in force", brake.pauses.len());
        sheet.one("tidelog_pause_invalid", "Whether the pause annotation cannot be read", brake.unreadable.is_some());
        sheet.one("tidelog_policy_file_invalid", "Whether the policy file cannot be used", policy_refused.is_some());
        if listed {
            sheet.cluster(state, census);
            sheet.pods(state);
            sheet.removals(state);
        }
        if listed && state.world.run.shadow {
            sheet.proposals(state);
        }
        if listed && self.per_group {
            sheet.groups(state, census, now);
        }
        *self.measured.lock().expect("no holder of the lock panics") = sheet;
    }
}

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut live = Sheet::default();
        let [main, good] = self.pulse.times().map(|time| time.map(|time| time.0 / 1000));
        let activities =
            [("main", main), ("mainSuccessful", good), ("autoscaling", good), ("scaleUp", good), ("scaleDown", good)];
        let activities = activities.into_iter().filter_map(|(activity, time)| Some((activity, time?)));
        live.by("cluster_autoscaler_last_activity", "When it last ran, in Unix seconds", "activity", activities);
        live.add("tidelog_build_info", "The build", [(vec![("version", crate::BUILD.into())], 1)]);
        if let Some((cpu_seconds, resident_bytes)) = process_usage() {
            live.one("process_resident_memory_bytes", "Resident memory", resident_bytes);
            let mut counter =
                encoder.encode_descriptor("process_cpu_seconds", "CPU time", None, MetricType::Counter)?;
            counter.encode_counter::<prometheus_client::encoding::NoLabelSet, _, f64>(&cpu_seconds, None)?;
        }
        live.encode(&mut encoder)?;
        self.measured.lock().expect("no holder of the lock panics").encode(&mut encoder)
    }
}

type Labels = Vec<(&'static str, String)>;

#[derive(Debug, Default)]
struct Sheet(Vec<Gauge>);

#[derive(Debug)]
struct Gauge {
    name: &'static str,
    help: &'static str,
    series: Vec<(Labels, i64)>,
}

impl Sheet {
    fn cluster(&mut self, state: &State, Census { counts, groups, nodes, healthy, .. }: &Census) {
        let states = [
            ("ready", counts.ready),
            ("unready", counts.unready),
            ("notStarted", counts.not_started),
            ("suspended", counts.suspended),
            ("unregistered", counts.unregistered),
            ("longUnregistered", counts.long_unregistered),
        ];
        self.by("cluster_autoscaler_nodes_count", "Nodes by state", "state", states);
        self.one("cluster_autoscaler_cluster_safe_to_autoscale", "Whether the cluster is healthy", *healthy);
        let kinds = [("autoscaled", groups.len()), ("autoprovisioned", 0)];
        self.by("cluster_autoscaler_node_groups_count", "Node groups", "node_group_type", kinds);
        self.one(
            "tidelog_unreadable_groups",
            "Groups that neither grow nor shrink",
            groups.iter().filter(|group| !group.readable).count(),
        );

        let Limits { max_nodes, cores, memory_gib, .. } = &state.world.policy.limits;
        let most: u64 = groups.iter().map(|group| u64::from(group.bounds.max)).sum();
        self.one(
            "cluster_autoscaler_max_nodes_count",
            "The most nodes allowed",
            max_nodes.map_or(most, |limit| most.min(limit.into())),
        );
        let capacity = || nodes.iter().map(|standing| &standing.node.machine.capacity);
        self.one(
            "cluster_autoscaler_cluster_cpu_current_cores",
            "Cores of all nodes",
            capacity().map(|it| i128::from(it.cpu)).sum::<i128>() / 1000,
        );
        self.one(
            "cluster_autoscaler_cluster_memory_current_bytes",
            "Memory of all nodes",
            capacity().map(|it| i128::from(it.memory)).sum::<i128>(),
        );
        let limits = |range: &Range, unit| {
            [("minimum", range.min.saturating_mul(unit)), ("maximum", range.max.saturating_mul(unit))]
        };
        self.by("cluster_autoscaler_cpu_limits_cores", "Limits on cores", "direction", limits(cores, 1));
        self.by("cluster_autoscaler_memory_limits_bytes", "Limits on memory", "direction", limits(memory_gib, GIB));
    }

    fn pods(&mut self, State { world, memory, .. }: &State) {
        let waiting = || world.waiting();
        let refused = waiting().filter(|pod| pod.status.refusal().is_some()).count();
        let kinds = [("unschedulable", refused), ("scheduler_unprocessed", waiting().count() - refused)];
        self.by("cluster_autoscaler_unschedulable_pods_count", "Pods that wait for a node", "type", kinds);
        let disputed = memory.pods.values().filter(|pod| matches!(pod.verdict, PodVerdict::Disputed { .. })).count();
        self.one("tidelog_disputed_pods", "Pods that the scheduler refuses where tidelog finds room", disputed);
    }

    fn removals(&mut self, State { memory, .. }: &State) {
        let verdicts = || memory.nodes.values().map(|node| &node.verdict);
        let unneeded = verdicts().filter(|verdict| matches!(verdict, NodeVerdict::Unneeded { .. })).count();
        self.one("cluster_autoscaler_unneeded_nodes_count", "Nodes that could go", unneeded);
        let cooling =
            verdicts().any(|verdict| matches!(verdict, NodeVerdict::Unneeded { hold: Hold::Cooldown { .. } }));
        self.one("cluster_autoscaler_scale_down_in_cooldown", "Whether a scale-down delay holds a node", cooling);
        self.one("cluster_autoscaler_pending_node_deletions", "Removals under way", memory.drains.len());
        let mut reasons = BTreeMap::<_, usize>::new();
        verdicts().filter_map(unremovable_reason).for_each(|reason| *reasons.entry(reason).or_default() += 1);
        self.by(
            "cluster_autoscaler_unremovable_nodes_count",
            "Nodes that stay, by the number of the reason",
            "reason",
            reasons,
        );
    }

    fn proposals(&mut self, State { world, memory, .. }: &State) {
        let added: u32 = memory.proposed_growth(world).map(|resize| resize.to - resize.from).sum();
        self.one("tidelog_proposed_additions", "Nodes that would be added now", added);
        let removed = memory.nodes.keys().filter(|node| memory.proposes_removal(node)).count();
        self.one("tidelog_proposed_removals", "Nodes that would be removed now", removed);
    }

    fn groups(&mut self, state: &State, Census { groups, .. }: &Census, now: Time) {
        let mut each = |name, help, value: fn(&GroupStanding) -> u32| {
            self.by(name, help, "node_group", groups.iter().map(|group| (&group.id, value(group))));
        };
        each("cluster_autoscaler_node_group_min_count", "Minimum size", |group| group.bounds.min);
        each("cluster_autoscaler_node_group_max_count", "Maximum size", |group| group.bounds.max);
        each("cluster_autoscaler_node_group_target_count", "Target size", |group| group.target);
        each("cluster_autoscaler_node_group_healthiness", "Whether it is healthy", |group| {
            (group.healthy && group.readable).into()
        });
        let backoffs = groups.iter().map(|group| {
            let reason = report::backoff(state, &group.id, now).map(|backoff| report::error_code(&backoff.cause));
            (
                vec![("node_group", group.id.to_string()), ("reason", reason.unwrap_or_default().into())],
                reason.is_some().into(),
            )
        });
        self.add("cluster_autoscaler_node_group_backoff_status", "Whether it is in backoff", backoffs);
    }

    fn one(&mut self, name: &'static str, help: &'static str, value: impl TryInto<i64>) {
        self.add(name, help, [(Vec::new(), saturated(value))]);
    }

    fn by<K: ToString, V: TryInto<i64>>(
        &mut self,
        name: &'static str,
        help: &'static str,
        label: &'static str,
        values: impl IntoIterator<Item = (K, V)>,
    ) {
        self.add(name, help, values.into_iter().map(|(key, value)| (vec![(label, key.to_string())], saturated(value))));
    }

    fn add(&mut self, name: &'static str, help: &'static str, series: impl IntoIterator<Item = (Labels, i64)>) {
        self.0.push(Gauge { name, help, series: series.into_iter().collect() });
    }

    fn encode(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        for Gauge { name, help, series } in &self.0 {
            let mut gauge = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (labels, value) in series {
                if labels.is_empty() {
                    gauge.encode_gauge(value)?
                } else {
                    gauge.encode_family(labels)?.encode_gauge(value)?
                }
            }
        }
        Ok(())
    }
}

fn saturated(value: impl TryInto<i64>) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

/// Cluster Autoscaler 1.36's `UnremovableReason`, which its metric gives as a number.
fn unremovable_reason(verdict: &NodeVerdict) -> Option<u8> {
    use NodeVerdict::*;
    Some(match verdict {
        Annotated => 1,
        UnreadyKept => 2,
        Unneeded { hold: Hold::Timer { unready: false, .. } } => 4,
        Unneeded { hold: Hold::Timer { unready: true, .. } } => 5,
        AtMin { .. } => 6,
        Unneeded { hold: Hold::WholeGroup } => 8,
        Limit { .. } => 9,
        Leaving | Replacing { .. } => 10,
        Utilised { .. } | NoBudget => 11,
        Destination { .. } | Awaited { .. } | Starting | Suspended | Parked => 12,
        RetryLater { .. } => 13,
        NoRoom { .. } | Replaceable { .. } | Packed => 14,
        Unneeded { hold: Hold::Completion { .. } } | Blocked { by: Blocker::OnCompletion, .. } => 18,
        Blocked { .. } | Unneeded { hold: Hold::Budget { .. } } => 15,
        GroupUnreadable | Unneeded { hold: Hold::GroupUnreadable | Hold::GrowOnly } => 16,
        Unneeded { .. } | Unmanaged | ScaleDownOff | Paused { .. } | ClusterUnhealthy => return None,
    })
}

/// CPU seconds and resident bytes, where there is a `/proc`.
fn process_usage() -> Option<(f64, i64)> {
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2).map(|ticks| ticks.parse::<f64>().ok());
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: i64 = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
    Some((ticks.sum::<Option<f64>>()? / TICKS_A_SECOND, kib * 1024))
}
