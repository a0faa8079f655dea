//! What is measured of a run, and how each figure is named and written.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trace::Trace;
use crate::{model::Span, report::decimal};

/// One run over the period. Nodes are those of the groups, from launch until they are gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Measures {
    /// In the provider's currency. Absent unless every group that had a node has a price.
    pub cost: Option<f64>,
    pub node_hours: f64,
    pub core_hours: f64,
    pub gpu_hours: f64,
    /// Seconds without a node, over the pods that are neither daemons nor of negative priority.
    pub wait_median: f64,
    pub wait_p99: f64,
    pub wait_total: f64,
    /// From nodes that an autoscaler was removing, daemons aside.
    pub evictions: u64,
    pub nodes_added: u64,
    pub nodes_removed: u64,
    #[serde(skip)]
    pub trace: Trace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    Cost,
    NodeHours,
    CoreHours,
    GpuHours,
    WaitMedian,
    WaitP99,
    WaitTotal,
    Evictions,
    /// Nodes added and removed.
    Churn,
}

impl Metric {
    pub const NAMED: [(Self, &str); 9] = [
        (Self::Cost, "cost"),
        (Self::NodeHours, "node-hours"),
        (Self::CoreHours, "core-hours"),
        (Self::GpuHours, "gpu-hours"),
        (Self::WaitMedian, "wait-median"),
        (Self::WaitP99, "wait-p99"),
        (Self::WaitTotal, "wait-total"),
        (Self::Evictions, "evictions"),
        (Self::Churn, "churn"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].1
    }

    pub fn of(self, run: &Measures) -> Option<f64> {
        Some(match self {
            Self::Cost => run.cost?,
            Self::NodeHours => run.node_hours,
            Self::CoreHours => run.core_hours,
            Self::GpuHours => run.gpu_hours,
            Self::WaitMedian => run.wait_median,
            Self::WaitP99 => run.wait_p99,
            Self::WaitTotal => run.wait_total,
            Self::Evictions => run.evictions as f64,
            Self::Churn => (run.nodes_added + run.nodes_removed) as f64,
        })
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::WaitMedian | Self::WaitP99 | Self::WaitTotal)
    }

    pub fn write(self, figure: f64) -> String {
        match figure.abs() {
            60.0.. if self.is_time() => Span::seconds(figure.round() as i64).to_string(),
            _ if self.is_time() => decimal(figure, 2) + "s",
            1000.0.. => decimal(figure, 0),
            _ => decimal(figure, 2),
        }
    }
}

/// One figure of the three runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Comparison {
    pub metric: Metric,
    pub recorded: f64,
    pub baseline: f64,
    pub changed: f64,
    /// `changed` less `baseline`.
    pub change: f64,
    /// How far `baseline` is from `recorded`.
    pub margin: f64,
}

impl Comparison {
    pub fn of(metric: Metric, runs: [&Measures; 3]) -> Option<Self> {
        let [recorded, baseline, changed] = runs.map(|run| metric.of(run));
        let (recorded, baseline, changed) = (recorded?, baseline?, changed?);
        Some(Self {
            metric,
            recorded,
            baseline,
            changed,
            change: changed - baseline,
            margin: (baseline - recorded).abs(),
        })
    }

    /// Such as `-12 (-3.1%)`.
    pub fn write_change(&self) -> String {
        let signed = |figure: f64, write: &dyn Fn(f64) -> String| {
            format!("{}{}", if figure < 0.0 { "-" } else { "+" }, write(figure.abs()))
        };
        let change = signed(self.change, &|figure| self.metric.write(figure));
        match self.change / self.baseline * 100.0 {
            _ if self.change == 0.0 => "none".into(),
            percent if percent.is_finite() => format!("{change} ({}%)", signed(percent, &|it| decimal(it, 1))),
            _ => change,
        }
    }
}
