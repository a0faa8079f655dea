//! A run over time, for charts.

use std::{collections::BTreeMap, ops::Range};

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Span, Time};

const MINUTE: Span = Span::minutes(1);
const MAX_STEPS: i64 = 720;

/// How a run stands between two of its events.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standing {
    pub nodes: usize,
    pub hourly_cost: f64,
    pub waiting: usize,
}

/// By minute since the epoch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace(BTreeMap<i64, Totals>);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Totals {
    millis: i64,
    node_millis: i64,
    cost_millis: f64,
    most_waiting: usize,
}

/// The three runs on one time axis.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Curves {
    pub step: Span,
    /// When each step begins.
    pub times: Vec<Time>,
    pub recorded: Curve,
    pub baseline: Curve,
    pub changed: Curve,
}

/// Each has a value for each step.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Curve {
    /// The mean.
    pub nodes: Vec<f64>,
    /// The mean, of the nodes that have a price.
    pub hourly_cost: Vec<f64>,
    /// The most pods that were without a node at once.
    pub waiting: Vec<usize>,
}

impl Trace {
    pub fn hold(&mut self, Range { mut start, end }: Range<Time>, standing: Standing) {
        while start < end {
            let minute = start.0.div_euclid(MINUTE.0);
            let until = end.min(Time((minute + 1) * MINUTE.0));
            let millis = (until - start).0;
            self.0.entry(minute).or_default().add(&Totals {
                millis,
                node_millis: millis * standing.nodes as i64,
                cost_millis: millis as f64 * standing.hourly_cost,
                most_waiting: standing.waiting,
            });
            start = until;
        }
    }

    fn curve(&self, firsts: &[i64], minutes: i64) -> Curve {
        let mut curve = Curve::default();
        for &first in firsts {
            let mut totals = Totals::default();
            self.0.range(first..first + minutes).for_each(|(_, minute)| totals.add(minute));
            let mean = |sum: f64| (sum / totals.millis.max(1) as f64 * 1e3).round() / 1e3;
            curve.nodes.push(mean(totals.node_millis as f64));
            curve.hourly_cost.push(mean(totals.cost_millis));
            curve.waiting.push(totals.most_waiting);
        }
        curve
    }
}

impl Totals {
    fn add(&mut self, other: &Self) {
        self.millis += other.millis;
        self.node_millis += other.node_millis;
        self.cost_millis += other.cost_millis;
        self.most_waiting = self.most_waiting.max(other.most_waiting);
    }
}

impl Curves {
    pub fn of(Range { start, end }: Range<Time>, runs: [&Trace; 3]) -> Self {
        let (first, last) = (start.0.div_euclid(MINUTE.0), (end.0 - 1).div_euclid(MINUTE.0));
        let minutes = 1 + (last - first).max(0) / MAX_STEPS;
        let firsts: Vec<_> = (first..=last).step_by(minutes as usize).collect();
        let [recorded, baseline, changed] = runs.map(|trace| trace.curve(&firsts, minutes));
        let times = firsts.iter().map(|minute| Time(minute * MINUTE.0)).collect();
        Self { step: MINUTE * minutes, times, recorded, baseline, changed }
    }
}
