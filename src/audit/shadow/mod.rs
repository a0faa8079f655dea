//! Whether tidelog can take over: its proposals in shadow mode against what the live autoscaler did.

mod episode;
mod growth;
mod reading;
#[cfg(test)]
pub(crate) mod recording;
mod removals;
#[cfg(test)]
mod tests;

use std::fmt;

pub use episode::{Comparison, Episode, EpisodeKind, Review, elapsed, is_left_waiting, toll};
pub use reading::{Fold, Period, read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::{growth::Growth, removals::Removals};
use super::{Answer, AuditError, Failure, Job, Progress, Window};
use crate::{
    event::{Event, Record},
    model::*,
    report::{count, markdown},
    state::{State, World},
    store::Reader,
};

/// Cluster Autoscaler looks every ten seconds, and tidelog reads the cloud as often.
const DEFAULT_TOLERANCE_SECONDS: u32 = 60;

/// Say whether tidelog can take over, from the log of `run --dry-run` beside the live autoscaler
#[derive(Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Shadow {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    /// The two agree if they do the same within this time [default: 60]
    #[arg(long, value_name = "SECONDS")]
    pub tolerance: Option<u32>,
    #[command(flatten)]
    #[serde(flatten)]
    pub review: Review,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ShadowReport {
    pub verdict: Recommendation,
    pub summary: String,
    pub agreement: Agreement,
    #[serde(flatten)]
    pub comparison: Comparison,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Recommendation {
    Go,
    NoGo,
    TooEarly,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Agreement {
    pub scale_ups: u32,
    pub removals: u32,
    /// What came and went within the tolerance, so that the two cannot be compared.
    pub close_calls: u32,
}

impl Job for Shadow {
    type Answer = ShadowReport;

    async fn run(&self, reader: &Reader, now: Time, progress: &Progress) -> Result<ShadowReport, AuditError> {
        let times = self.window.resolve(now)?;
        let tolerance = Span::seconds(self.tolerance.unwrap_or(DEFAULT_TOLERANCE_SECONDS).into());
        let found = Findings { since: times.start, tolerance, ..Findings::default() };
        let mut trial = Trial { found, ..Trial::default() };
        let period = read(reader, &times, now, progress, &mut trial).await?;
        let Trial { state, removals, growth, mut found, .. } = trial;
        removals.finish(&state, period.until, &mut found);
        growth.finish(&state, period.until, &mut found);
        let comparison = self.review.compare("tidelog", found.episodes, &times, period);
        let (verdict, summary) = judge(&found.agreement, &comparison);
        Ok(ShadowReport { verdict, summary, agreement: found.agreement, comparison })
    }
}

#[derive(Default)]
struct Trial {
    state: State,
    in_checkpoint: bool,
    removals: Removals,
    growth: Growth,
    found: Findings,
}

#[derive(Default)]
struct Findings {
    since: Time,
    tolerance: Span,
    agreement: Agreement,
    episodes: Vec<Episode>,
}

impl Findings {
    fn agree(&mut self, time: Time, counter: fn(&mut Agreement) -> &mut u32) {
        *counter(&mut self.agreement) += u32::from(time >= self.since);
    }
}

impl Fold for Trial {
    fn take(&mut self, record: Record) -> Result<(), AuditError> {
        match &record.event {
            Event::Started(run) if !run.shadow => {
                let advice = "give the log of `tidelog run --dry-run`, or try other settings with `replay diff`";
                return Err(AuditError::Invalid(format!("this is the log of a live autoscaler: {advice}")));
            }
            Event::SegmentOpened => self.in_checkpoint = true,
            Event::CheckpointEnded => {
                self.in_checkpoint = false;
                self.removals.recall(&self.state);
            }
            _ if self.in_checkpoint => {}
            event => {
                self.removals.note(&self.state, record.time, event, &mut self.found);
                self.growth.note(&self.state, record.time, event, &mut self.found);
            }
        }
        self.state.apply(&record);
        Ok(())
    }

    fn world(&self) -> &World {
        &self.state.world
    }
}

fn judge(agreement: &Agreement, comparison: &Comparison) -> (Recommendation, String) {
    use EpisodeKind::*;
    let found = |kinds: &[EpisodeKind]| kinds.iter().map(|kind| comparison.count(Some(*kind))).sum::<usize>();
    let objections = [
        (found(&[ExtraRemoval]), "removal", "that the live autoscaler did not make"),
        (found(&[RefusedGrowth]), "refusal", "to grow for pods that the live autoscaler helped"),
    ];
    let objections = objections.iter().filter(|(times, ..)| *times > 0);
    let objections: Vec<_> = objections.map(|(times, noun, what)| format!("{} {what}", count(*times, noun))).collect();
    let has_grown = agreement.scale_ups > 0 || found(&[MoreGrowth, LessGrowth]) > 0;
    let has_shrunk = agreement.removals > 0 || found(&[MissedRemoval, OtherNode, EarlierRemoval, LaterRemoval]) > 0;
    let unseen = if has_grown { "removal" } else { "scale-up" };
    match &objections[..] {
        [_, ..] => (Recommendation::NoGo, format!("No-go: tidelog would have made {}.", objections.join(", and "))),
        [] if has_grown && has_shrunk => {
            let text =
                "Go: tidelog would remove no node that the live autoscaler kept, and refuse no pod that it helped.";
            (Recommendation::Go, text.into())
        }
        [] => (Recommendation::TooEarly, format!("Too early to tell: there has been no {unseen} to compare.")),
    }
}

impl fmt::Display for Agreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The two agree on {} and {}", count(self.scale_ups, "scale-up"), count(self.removals, "removal"))?;
        match self.close_calls {
            0 => write!(f, "."),
            calls => write!(f, "; {} came too close in time to compare.", count(calls, "other change")),
        }
    }
}

impl fmt::Display for ShadowReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}\n{}", self.summary, self.agreement, self.comparison)
    }
}

impl Answer for ShadowReport {
    fn markdown(&self) -> String {
        let summary = markdown::escape(&self.summary);
        format!("# Shadow mode\n\n**{summary}** {}\n{}", self.agreement, self.comparison.markdown())
    }

    fn failure(&self) -> Option<Failure> {
        self.comparison.failure.clone()
    }
}
