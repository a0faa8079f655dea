//! Folds a log, and checks each decision and checkpoint against the fold.

use std::ops::RangeInclusive;

use super::{Coverage, Extent, Gap, Verification};
use crate::{
    BUILD,
    event::{Event, Record},
    model::*,
    plan,
    report::{Level, narrate},
    state::State,
    store::{Batch, Position},
};

#[derive(Default)]
pub struct Checker {
    pub found: Verification,
    state: State,
    /// Records of this segment are no longer stored, so the fold is incomplete.
    dropped: bool,
    /// The build that is writing, if it is not this one.
    other_build: Option<Str>,
    checkpoint: Option<Checkpoint>,
}

/// Whether a checkpoint must match depends on the start or the gap that is recorded at the same moment.
struct Checkpoint {
    position: Position,
    time: Time,
    /// The fold before it, until its end has been read.
    before: Option<State>,
    matches: bool,
}

impl Checker {
    pub fn batch(&mut self, batch: &Batch, records: Option<&[Record]>) -> Result<(), String> {
        match records {
            Some(records) => batch.positions().zip(records).try_for_each(|(at, record)| self.record(at, record))?,
            None => {
                (self.dropped, self.checkpoint) = (true, None);
                let coverage = if batch.has_expired() { Coverage::Expired } else { Coverage::Dropped };
                self.cover(coverage, batch.positions(), batch.first_time..=batch.last_time, 0);
            }
        }
        self.found.head = Some(batch.head());
        self.found.batches += 1;
        Ok(())
    }

    fn record(&mut self, position: Position, record: &Record) -> Result<(), String> {
        let Record { time, event } = record;
        if position == 1 && *event != Event::SegmentOpened {
            return Err("the first record does not open a segment".into());
        }
        if self.found.ranges.last().is_some_and(|last| *time < last.until) {
            return Err(format!("log time goes back at position {position}"));
        }
        if matches!(event, Event::Decided(_) | Event::SegmentOpened)
            || self.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.time < *time)
        {
            self.settle_checkpoint()?;
        }
        match event {
            Event::SegmentOpened if position > 1 && !std::mem::take(&mut self.dropped) => {
                let before = Some(std::mem::take(&mut self.state));
                self.checkpoint = Some(Checkpoint { position, time: *time, before, matches: false });
            }
            Event::CheckpointEnded if let Some(checkpoint) = &mut self.checkpoint => {
                checkpoint.matches =
                    checkpoint.before.take().is_some_and(|before| before.checkpoint().eq(self.state.checkpoint()));
            }
            Event::Started(run) => self.note_build(&run.build),
            Event::Gap { from, cause } => self.found.gaps.push(Gap { from: *from, until: *time, cause: cause.clone() }),
            Event::Decided(decision) => {
                self.note_build(&decision.build);
                if self.coverage() == Coverage::Rederived {
                    self.rederive(*time, decision).map_err(|difference| {
                        format!("decision {} at position {position} ({time}) differs: {difference}", decision.id)
                    })?;
                }
            }
            _ => {}
        }
        if !self.dropped {
            self.state.apply(record);
        }
        self.cover(self.coverage(), position..=position, *time..=*time, matches!(event, Event::Decided(_)).into());
        Ok(())
    }

    pub fn settle_checkpoint(&mut self) -> Result<(), String> {
        let Some(Checkpoint { position, time, matches, .. }) = self.checkpoint.take() else { return Ok(()) };
        let after_gap = self.found.gaps.last().is_some_and(|gap| gap.until >= time);
        self.found.checkpoints += u64::from(matches);
        if matches || after_gap || self.other_build.is_some() {
            Ok(())
        } else {
            Err(format!(
                "the checkpoint at position {position} ({time}) differs from the fold of the records before it"
            ))
        }
    }

    fn rederive(&mut self, time: Time, recorded: &Decision) -> Result<(), String> {
        let policy = self.state.world.policy_digest;
        if recorded.policy != policy {
            return Err(format!("it names policy {}, and {policy} was in force", recorded.policy));
        }
        let plan = plan::plan(&mut self.state, time, recorded.scope).plan;
        if plan == recorded.plan {
            return Ok(());
        }
        Err(difference(time, recorded.clone(), Decision { plan, ..recorded.clone() }))
    }

    fn note_build(&mut self, build: &Str) {
        self.other_build = (*build != BUILD).then(|| build.clone());
    }

    fn coverage(&self) -> Coverage {
        match &self.other_build {
            _ if self.dropped => Coverage::Dropped,
            Some(build) => Coverage::OtherBuild { build: build.clone() },
            None => Coverage::Rederived,
        }
    }

    fn cover(
        &mut self,
        coverage: Coverage,
        positions: RangeInclusive<Position>,
        times: RangeInclusive<Time>,
        decisions: u64,
    ) {
        let ((first, last), (from, until)) = (positions.into_inner(), times.into_inner());
        match self.found.ranges.last_mut() {
            Some(range) if range.coverage == coverage => {
                (range.last, range.until, range.decisions) = (last, until, range.decisions + decisions);
            }
            _ => self.found.ranges.push(Extent { coverage, first, last, from, until, decisions }),
        }
    }
}

/// The first line in which the two are told differently.
fn difference(time: Time, recorded: Decision, derived: Decision) -> String {
    let [recorded, derived] = [recorded, derived]
        .map(|decision| narrate(&Record { time, event: Event::Decided(Box::new(decision)) }, None, Level::Trace));
    let Some(at) = (0..recorded.len().max(derived.len())).find(|at| recorded.get(*at) != derived.get(*at)) else {
        return "the two plans agree in outline, but not in every figure".into();
    };
    let [recorded, derived] =
        [recorded, derived].map(|lines| lines.get(at).map_or("nothing".into(), |line| format!("\"{}\"", line.text)));
    format!("the log has {recorded} where the planner now gives {derived}")
}
