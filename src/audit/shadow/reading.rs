//! Reads the records of a period, and notes how much of it they cover.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    audit::{AuditError, Progress},
    event::{Event, Record},
    model::*,
    state::World,
    store::{Reader, View},
};

/// A restart or a relist that is over within this time hides no decision for long.
const BLINK: Span = Span::minutes(1);

#[derive(Debug, Serialize, JsonSchema)]
pub struct Period {
    pub from: Time,
    pub until: Time,
    pub unwatched: Vec<Unwatched>,
}

#[derive(Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Unwatched {
    pub from: Time,
    pub until: Time,
}

/// Something that folds each record into a world.
pub trait Fold {
    fn take(&mut self, record: Record) -> Result<(), AuditError>;

    fn world(&self) -> &World;
}

/// Begins at the checkpoint before `times`, so that the fold is whole.
pub async fn read(
    reader: &Reader,
    times: &Range<Time>,
    now: Time,
    progress: &Progress,
    fold: &mut impl Fold,
) -> Result<Period, AuditError> {
    let mut period = Period { from: times.start, until: times.end.min(now), unwatched: Vec::new() };
    let read_all = async |view: &mut View| {
        let start = view.replay_start(times.start);
        let (mut stream, mut origin) = (view.stream_from(start).await?, None);
        while let Some(batch) = stream.next().await?.filter(|batch| batch.first_time < times.end) {
            let origin = *origin.get_or_insert_with(|| {
                progress.begin("reading the log", (period.until - batch.first_time).0.unsigned_abs());
                batch.first_time
            });
            progress.reach((batch.first_time - origin).0.unsigned_abs());
            period.from = times.start.max(origin);
            let Some(records) = batch.records()? else {
                let cause = format!("the observations of {} were dropped: give a later --since", batch.first_time);
                return Ok(Err(AuditError::NotFound(cause)));
            };
            for record in records.into_iter().take_while(|record| record.time < times.end) {
                if let Err(error) = progress.check().and_then(|()| period.pass_on(record, fold)) {
                    return Ok(Err(error));
                }
            }
        }
        Ok(Ok(origin))
    };
    if reader.read(read_all).await??.is_none() || period.from > period.until {
        return Err(AuditError::NotFound("the log has nothing of that period: widen --since and --until".into()));
    }
    if let Some(since) = fold.world().blind_since.filter(|since| *since > Time::default()) {
        match times.end <= now {
            true => period.miss(since, period.until, BLINK),
            false => period.until = since.clamp(period.from, period.until),
        }
    }
    Ok(period)
}

impl Period {
    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        let missing = |Unwatched { from, until }: &Unwatched| format!("Nobody watched from {from} to {until}.");
        [format!("Compared from {} to {}.", self.from, self.until)]
            .into_iter()
            .chain(self.unwatched.iter().map(missing))
    }

    fn pass_on(&mut self, record: Record, fold: &mut impl Fold) -> Result<(), AuditError> {
        let (time, blind_since) = (record.time, fold.world().blind_since);
        let may_see_again = matches!(record.event, Event::SourceSynced { .. });
        if let Event::Gap { from, .. } = record.event {
            self.miss(from, time, Span::ZERO);
        }
        fold.take(record)?;
        // A first run, and a checkpoint, begin as if blind since the epoch.
        if let Some(since) = blind_since.filter(|since| *since > Time::default() && may_see_again)
            && fold.world().blind_since.is_none()
        {
            self.miss(since, time, BLINK);
        }
        Ok(())
    }

    fn miss(&mut self, from: Time, until: Time, negligible: Span) {
        if until - from > negligible && until > self.from {
            self.unwatched.push(Unwatched { from, until });
        }
    }
}
