//! Which decisions other settings would have changed.
//!
//! Two shadows follow the log, one with the recorded settings and one with the changed ones. They make their passes
//! at the same moments, so that whatever differs between them comes from the change.

mod contrast;
#[cfg(test)]
mod tests;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::contrast::{Contrast, Side};
use super::{Change, ChangeRequest, Opening};
use crate::{
    audit::{
        Answer, AuditError, Failure, Job, Progress, Window,
        shadow::{self, Comparison, Fold, Review},
    },
    event::{Event, Record},
    model::*,
    state::World,
    store::Reader,
};

const CAVEAT: &str =
    "Each episode starts from the recorded cluster, so they do not add up: for totals, use replay what-if.";
const NO_DIFFERENCE: &str = "No decision would have changed.";

/// Show which decisions other settings would have changed
#[derive(Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    #[command(flatten)]
    #[serde(flatten)]
    pub review: Review,
    #[command(flatten)]
    #[serde(flatten)]
    pub change: ChangeRequest,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DiffReport {
    #[serde(flatten)]
    pub opening: Opening,
    #[serde(flatten)]
    pub comparison: Comparison,
}

impl Job for Diff {
    type Answer = DiffReport;

    async fn run(&self, reader: &Reader, now: Time, progress: &Progress) -> Result<DiffReport, AuditError> {
        let times = self.window.resolve(now)?;
        let change = Change::parse(&self.change)?;
        let (sides, contrast) = Default::default();
        let mut replay = Replay { change, since: times.start, opening: None, sides, contrast };
        let period = shadow::read(reader, &times, now, progress, &mut replay).await?;
        replay.pass_before(period.until)?;
        let opening = replay.opening.map_or_else(|| replay.change.opening(&replay.sides[0].state().world), Ok);
        let episodes = replay.contrast.finish(period.until);
        let comparison = self.review.compare("the change", episodes, &times, period);
        Ok(DiffReport { opening: opening?, comparison })
    }
}

struct Replay {
    change: Change,
    since: Time,
    opening: Option<Opening>,
    /// The recorded settings, and the changed ones.
    sides: [Side; 2],
    contrast: Contrast,
}

impl Replay {
    fn pass_before(&mut self, end: Time) -> Result<(), AuditError> {
        let is_due = |(_, at): &(Scope, Time)| *at < end;
        let first = |(scope, at): &(Scope, Time)| (*at, *scope != Scope::Full);
        while let Some((scope, at)) =
            self.sides.iter().filter_map(|side| side.follower.next_pass()).filter(is_due).min_by_key(first)
        {
            self.pass(at, scope)?;
        }
        Ok(())
    }

    fn pass(&mut self, now: Time, scope: Scope) -> Result<(), AuditError> {
        if self.opening.is_none() && now >= self.since {
            self.opening = Some(self.change.opening(self.world())?);
        }
        self.sides.iter_mut().for_each(|side| side.pass(now, scope));
        self.contrast.compare(now, &self.sides);
        Ok(())
    }
}

impl Fold for Replay {
    fn take(&mut self, record: Record) -> Result<(), AuditError> {
        let time = record.time;
        self.pass_before(match &record.event {
            Event::Started(run) => run.watched_until.map_or(time, |watched| watched.min(time)),
            Event::Gap { from, .. } => time.min(*from),
            _ => time,
        })?;
        // The recorded run is about to act on this, and then the world no longer shows what it saw.
        if let Event::Decided(decision) = &record.event {
            self.pass(time, decision.scope)?;
        }
        let [recorded, changed] = &mut self.sides;
        self.change.rewrite(record.event.clone(), |event| changed.follower.follow(Record { time, event }));
        recorded.follower.follow(record);
        Ok(())
    }

    fn world(&self) -> &World {
        &self.sides[0].state().world
    }
}

impl DiffReport {
    fn closing(&self) -> &'static str {
        if self.comparison.sections.is_empty() { NO_DIFFERENCE } else { CAVEAT }
    }
}

impl fmt::Display for DiffReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}{}\n{}", self.opening, self.comparison, self.closing())
    }
}

impl Answer for DiffReport {
    fn markdown(&self) -> String {
        let (opening, episodes) = (self.opening.markdown(), self.comparison.markdown());
        format!("# Decisions that would change\n\n{opening}{episodes}\n{}\n", self.closing())
    }

    fn failure(&self) -> Option<Failure> {
        self.comparison.failure.clone()
    }
}
