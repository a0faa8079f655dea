//! The log's batches in order, from the segment that holds a given time.

use super::{Batch, Head, Position, Trouble, View, reader::Links, sql};
use crate::{event::Record, model::Time};

/// It checks the chain, and holds a few batches at a time.
pub struct Stream<'a> {
    view: &'a mut View,
    links: Links,
}

impl View {
    /// From the last segment that opened at or before `time`, or else from the start.
    pub async fn stream_from(&mut self, time: Time) -> Result<Stream<'_>, Trouble> {
        let query = sql("SELECT coalesce(max(position), 1) FROM segments WHERE time <= $1");
        let mut opened = query.bind(time.0).number(&mut self.connection).await?;
        // A year of batches with nothing in them takes long to read. The last of them is enough to tell.
        if let Some(lapse) = self.lapses.iter().find(|lapse| lapse.positions.contains(&opened)) {
            let query = sql("SELECT max(position) FROM batches WHERE position <= $1");
            opened = query.bind(*lapse.positions.end()).number(&mut self.connection).await?;
        }
        let before = Head::at(&mut self.connection, self.meta.cluster, opened - 1).await?;
        Ok(Stream { links: Links::between(before, self.head.position), view: self })
    }

    /// Hands `apply` the records whose fold is the state at `time`, in runs, each with its first position.
    pub async fn segment_until(
        &mut self,
        time: Time,
        mut apply: impl FnMut(Position, &[Record]),
    ) -> Result<(), Trouble> {
        let replayable_from = self.replayable_from().await?;
        if self.lapses.iter().any(|lapse| (lapse.since..lapse.until).contains(&time)) {
            return Err(Trouble::Dropped(replayable_from));
        }
        let mut stream = self.stream_from(time).await?;
        while let Some(batch) = stream.next().await?.filter(|batch| batch.first_time <= time) {
            stream.view.check_deadline()?;
            let records = batch.records()?.ok_or(Trouble::Dropped(replayable_from))?;
            apply(batch.position, &records[..records.partition_point(|record| record.time <= time)]);
        }
        Ok(())
    }
}

impl Stream<'_> {
    pub async fn next(&mut self) -> Result<Option<Batch>, Trouble> {
        self.links.next(&mut self.view.connection).await
    }
}
