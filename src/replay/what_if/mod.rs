//! What a period would have cost under other settings, and who would have waited.
//!
//! The log is streamed twice. The `survey` measures the recorded run and learns how the cloud behaved. Then `demand`
//! and `scenery` write the `script` that drives one simulator for each `trial`. One `meter` measures every run.

mod assumptions;
mod demand;
mod follower;
mod histogram;
mod measures;
mod meter;
mod scenery;
mod script;
mod sheet;
mod study;
mod supply;
mod survey;
#[cfg(test)]
mod tests;
mod threshold;
mod trace;
mod trial;
mod tune;

use std::fmt;

pub use measures::{Comparison, Measures, Metric};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use sheet::Basis;
pub use threshold::{Check, Ruling};
pub use tune::{Frontier, Tune};

use self::{study::Study, threshold::Threshold, trace::Curves};
use super::{Change, ChangeRequest};
use crate::{
    audit::{Answer, AuditError, Failure, Job, Progress, Window},
    model::Time,
    store::Reader,
};

/// Simulate a period under other settings: what it would have cost, and who would have waited
#[derive(Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct WhatIf {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    /// Exit with 1 if a figure rises by more than this, or with 3 if that is in doubt: 'cost>5%', 'wait-p99>30s'
    #[arg(long, value_name = "FIGURE>RISE")]
    #[serde(default)]
    pub fail_if: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub change: ChangeRequest,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Prediction {
    #[serde(flatten)]
    pub basis: Basis,
    /// The changed settings, simulated.
    pub changed: Measures,
    pub comparisons: Vec<Comparison>,
    pub checks: Vec<Check>,
    pub curves: Curves,
}

impl Job for WhatIf {
    type Answer = Prediction;

    async fn run(&self, reader: &Reader, now: Time, progress: &Progress) -> Result<Prediction, AuditError> {
        let thresholds: Vec<Threshold> = self.fail_if.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
        let change = Change::parse(&self.change)?;
        let study = Study::of(reader, self.window, now, &change, progress).await?;
        let (baseline, mut changed) = study.simulate(vec![change.clone()]).await?;
        let (basis, changed) = (Basis::of(study, baseline), changed.remove(0));
        let compare = |(metric, _)| Comparison::of(metric, [&basis.recorded, &basis.baseline, &changed]);
        let comparisons: Vec<_> = Metric::NAMED.into_iter().filter_map(compare).collect();
        let checks = thresholds.iter().map(|it| it.check(&comparisons, !basis.gaps.is_empty())).collect();
        let curves =
            Curves::of(basis.since..basis.until, [&basis.recorded, &basis.baseline, &changed].map(|it| &it.trace));
        Ok(Prediction { basis, changed, comparisons, checks, curves })
    }
}

impl Prediction {
    fn write(&self, is_markdown: bool) -> String {
        let has_substance = |it: &&Comparison| it.metric != Metric::GpuHours || it.recorded + it.changed > 0.0;
        let row = |it: &Comparison| {
            let [recorded, baseline, changed, margin] =
                [it.recorded, it.baseline, it.changed, it.margin].map(|figure| it.metric.write(figure));
            let doubt = if it.change != 0.0 && it.change.abs() <= it.margin { ", inside it" } else { "" };
            [it.metric.name().into(), recorded, baseline, changed, it.write_change(), margin + doubt]
        };
        self.basis.write(is_markdown, |sheet| {
            let rows = self.comparisons.iter().filter(has_substance).map(row).collect();
            sheet.table(["", "Recorded", "Baseline", "Changed", "Change", "Margin"], rows);
            sheet.paragraph(
                "The baseline is the recorded settings, simulated. Its distance from the record is the margin.",
            );
            if self.comparisons.iter().all(|it| it.metric != Metric::Cost) {
                sheet.paragraph("There is no cost, since not every group in use has a price. --price gives one.");
            }
            sheet.list("Conditions:", self.checks.iter().map(Check::to_string));
        })
    }
}

impl fmt::Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.write(false))
    }
}

impl Answer for Prediction {
    fn markdown(&self) -> String {
        self.write(true)
    }

    fn failure(&self) -> Option<Failure> {
        let worst = self.checks.iter().rev().max_by_key(|check| check.result)?;
        let status = match worst.result {
            Ruling::Passed => return None,
            Ruling::Failed => 1,
            Ruling::Inconclusive => 3,
        };
        Some(Failure { status, cause: worst.to_string() })
    }
}
