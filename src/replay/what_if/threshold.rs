//! `--fail-if`: a limit on how much a figure may rise.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Comparison, Metric};
use crate::{audit::AuditError, manifest};

#[derive(Clone, Debug)]
pub struct Threshold {
    text: String,
    metric: Metric,
    rise: f64,
    is_percent: bool,
}

/// A `--fail-if` condition, and what became of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Check {
    pub condition: String,
    pub result: Ruling,
    pub why: String,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Passed,
    Inconclusive,
    Failed,
}

impl FromStr for Threshold {
    type Err = AuditError;

    fn from_str(text: &str) -> Result<Self, AuditError> {
        let invalid = |cause: &str| AuditError::Invalid(format!("--fail-if {text:?}: {cause}"));
        let (name, limit) =
            text.split_once('>').ok_or_else(|| invalid("expected FIGURE>RISE in quotes, such as 'cost>5%'"))?;
        let Some((metric, _)) = Metric::NAMED.into_iter().find(|(_, known)| *known == name.trim()) else {
            return Err(invalid(&format!("the figures are {}", Metric::NAMED.map(|(_, name)| name).join(", "))));
        };
        let (limit, percent) = (limit.trim(), limit.trim().strip_suffix('%'));
        let rise = match percent {
            None if metric.is_time() => manifest::duration(limit).ok().map(|span| span.0 as f64 / 1e3),
            _ => percent.unwrap_or(limit).trim().parse().ok().filter(|rise: &f64| rise.is_finite()),
        };
        let example = if metric.is_time() { "30s" } else { "10" };
        let rise = rise.ok_or_else(|| invalid(&format!("expected a rise such as 5% or {example}")))?;
        Ok(Self { text: text.into(), metric, rise, is_percent: percent.is_some() })
    }
}

impl Threshold {
    pub fn check(&self, comparisons: &[Comparison], has_gaps: bool) -> Check {
        let check = |result, why| Check { condition: self.text.clone(), result, why };
        let Some(it) = comparisons.iter().find(|it| it.metric == self.metric) else {
            return check(Ruling::Inconclusive, "not every group has a price; give --price, or use core-hours".into());
        };
        let limit = if self.is_percent { it.baseline * self.rise / 100.0 } else { self.rise };
        let why = format!("the change is {}, give or take {}", it.write_change(), self.metric.write(it.margin));
        match () {
            _ if has_gaps => check(Ruling::Inconclusive, "the record of this period has a gap".into()),
            _ if it.change - it.margin > limit => check(Ruling::Failed, why),
            _ if it.change + it.margin <= limit => check(Ruling::Passed, why),
            _ => check(Ruling::Inconclusive, why),
        }
    }
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let result = match self.result {
            Ruling::Passed => "passed",
            Ruling::Inconclusive => "inconclusive",
            Ruling::Failed => "failed",
        };
        write!(f, "{result} on {}: {}", self.condition, self.why)
    }
}
