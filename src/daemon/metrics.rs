//! Counters and histograms, under Cluster Autoscaler's names where it has them.

use std::{sync::Arc, time::Duration};

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

use super::{gauges::Gauges, health::Pulse};
use crate::{config::Config, event::Event, model::*};

type Label = [(&'static str, String); 1];

/// A counter with one label.
struct Tally(&'static str, Family<Label, Counter>);

pub struct Metrics {
    pub gauges: Arc<Gauges>,
    pub append_seconds: Histogram,
    pub unwritten_records: Gauge,
    pub unmatched_heads: Counter,
    pub leader: Gauge,
    pub log_bytes: Gauge,
    pub log_limit: Gauge,
    pub log_cramped: Gauge,
    pub log_ephemeral: Gauge,
    poll_seconds: Histogram,
    decisions: Counter,
    gaps: Counter,
    scaled_up: Counter,
    /// A gauge, because a counter's name would have to end in `_total`.
    unregistered_removed: Gauge,
    scaled_down: Tally,
    failed_scale_ups: Tally,
    evictions: Tally,
    errors: Tally,
}

impl Metrics {
    pub fn new(config: &Config, pulse: Arc<Pulse>) -> (Arc<Self>, Registry) {
        // Dashboards and alerts that sum a name must not count the shadow beside the live autoscaler.
        let mut registry = if config.cluster.read_only { Registry::with_prefix("shadow") } else { Registry::default() };
        let gauges = Arc::new(Gauges::new(config.per_group_metrics, pulse));
        registry.register_collector(Box::new(gauges.clone()));
        let seconds = || Histogram::new(exponential_buckets(0.0005, 2.0, 16));

        let own = registry.sub_registry_with_prefix("tidelog");
        let append_seconds = seconds();
        own.register("append_duration_seconds", "Time taken by each durable commit", append_seconds.clone());
        let unwritten_records = register(own, "unwritten_records", "Records that are not durable yet");
        let unmatched_heads = register(own, "unmatched_heads", "Published heads that were not on the log's chain");
        let leader = register(own, "leader", "Whether this replica leads");
        let log_bytes = register(own, "log_bytes", "The size of the log");
        let log_limit = register(own, "log_limit_bytes", "The size that retention keeps it within");
        let log_cramped = register(own, "log_shortened", "Whether its size keeps the log shorter than its ages ask");
        let log_ephemeral = register(own, "log_ephemeral", "Whether the log goes when the pod does");
        let decisions = register(own, "decisions", "Decisions recorded");
        let gaps = register(own, "gaps", "Periods that the log does not cover");

        let familiar = registry.sub_registry_with_prefix("cluster_autoscaler");
        let durations = Family::<Label, Histogram, fn() -> Histogram>::new_with_constructor(seconds);
        let poll_seconds = durations.get_or_create_owned(&[("function", "main".into())]);
        familiar.register("function_duration_seconds", "Time taken by each turn of the engine", durations);
        let metrics = Self {
            scaled_up: register(familiar, "scaled_up_nodes", "Nodes added"),
            unregistered_removed: register(
                familiar,
                "old_unregistered_nodes_removed_count",
                "Instances deleted for never joining",
            ),
            scaled_down: Tally::new(
                familiar,
                "scaled_down_nodes",
                "Nodes removed",
                "reason",
                &["empty", "underutilized", "unready"],
            ),
            failed_scale_ups: Tally::new(
                familiar,
                "failed_scale_ups",
                "Failures to supply nodes",
                "reason",
                &["cloudProviderError", "timeout"],
            ),
            evictions: Tally::new(
                familiar,
                "evicted_pods",
                "Evictions asked for",
                "eviction_result",
                &["succeeded", "failed"],
            ),
            errors: Tally::new(
                familiar,
                "errors",
                "Outside calls that failed",
                "type",
                &["cloudProviderError", "apiCallError"],
            ),
            gauges,
            append_seconds,
            unwritten_records,
            unmatched_heads,
            leader,
            log_bytes,
            log_limit,
            log_cramped,
            log_ephemeral,
            poll_seconds,
            decisions,
            gaps,
        };
        (Arc::new(metrics), registry)
    }

    pub fn polled(&self, took: Duration) {
        self.poll_seconds.observe(took.as_secs_f64());
    }

    pub fn provider_failed(&self) {
        self.errors.count("cloudProviderError");
    }

    /// For an outcome, `settles` is the action that it ends.
    pub fn count(&self, event: &Event, settles: Option<&Action>) {
        match (event, settles) {
            (Event::Decided(decision), _) => {
                self.decisions.inc();
                for setback in &decision.plan.setbacks {
                    self.failed_scale_ups.count(crate::report::error_code(&setback.cause));
                }
            }
            (Event::Gap { .. }, _) => {
                self.gaps.inc();
            }
            (Event::SourceStale { .. }, _) => self.errors.count("apiCallError"),
            (Event::RemovalEnded { removal, abandoned: None, .. }, _) => self.scaled_down.count(match removal.kind {
                RemovalKind::Empty => "empty",
                RemovalKind::Underutilised => "underutilized",
                RemovalKind::Unready => "unready",
                RemovalKind::Merged | RemovalKind::Replaced => "consolidated",
            }),
            (Event::Finished { outcome, .. }, Some(action)) => self.count_outcome(action, outcome),
            _ => {}
        }
    }

    fn count_outcome(&self, action: &Action, outcome: &Outcome) {
        let failed = matches!(outcome, Outcome::Failed(_) | Outcome::Unknown(_));
        match action {
            Action::Evict { .. } if failed => self.evictions.count("failed"),
            _ if failed && action.resize().is_some() => self.provider_failed(),
            _ if failed => self.errors.count("apiCallError"),
            _ if !outcome.took_effect() => {}
            Action::Evict { .. } => self.evictions.count("succeeded"),
            Action::Grow(Resize { from, to, .. }) => {
                self.scaled_up.inc_by(to.saturating_sub(*from).into());
            }
            Action::Delete { members, .. } => {
                self.unregistered_removed
                    .inc_by(members.iter().filter(|member| member.node.is_none() && !member.failed).count() as i64);
            }
            _ => {}
        }
    }
}

impl Tally {
    /// The `usual` values start at zero, so that a rate sees their first step.
    fn new(registry: &mut Registry, name: &str, help: &str, label: &'static str, usual: &[&str]) -> Self {
        let tally = Self(label, register(registry, name, help));
        usual.iter().for_each(|value| drop(tally.counter(value)));
        tally
    }

    fn count(&self, value: &str) {
        self.counter(value).inc();
    }

    fn counter(&self, value: &str) -> Counter {
        self.1.get_or_create_owned(&[(self.0, value.to_owned())])
    }
}

fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
