//! A pass over the whole log that checks all that is stored.

use std::collections::VecDeque;

use super::{
    Batch, Head, Order, Position, Trouble, View,
    facts::{self, Distiller, Noted},
    index::{self, Stretch},
    reader::Links,
    rows, sqlite,
};
use crate::event::{Event, Record};

/// It holds a few batches at a time.
pub struct Walk<'a> {
    view: &'a mut View,
    links: Links,
    /// The stored rows, stretches and facts from the next batch up to position `loaded`.
    rows: VecDeque<(Position, blake3::Hash)>,
    stretches: Vec<Stretch>,
    loaded: Position,
    stretch: Stretch,
    /// The end of a stretch that began among batches that have expired, and so cannot be built again.
    unindexed_until: Position,
    facts: VecDeque<Noted>,
    distiller: Distiller,
    /// Payloads were dropped since the last checkpoint, so facts cannot be derived again.
    missed_records: bool,
}

impl Walk<'_> {
    /// The next batch with its records, unless they were dropped. `Trouble::Damaged` names the first bad batch.
    pub async fn next(&mut self) -> Result<Option<(Batch, Option<Vec<Record>>)>, Trouble> {
        let next = self.check_next().await;
        self.view.unless_thinned(next).await
    }

    async fn check_next(&mut self) -> Result<Option<(Batch, Option<Vec<Record>>)>, Trouble> {
        let connection = &mut self.view.connection;
        let Some(batch) = self.links.next(connection).await? else {
            rows::check_no_strays(connection).await?;
            if connection.is_sqlite() {
                sqlite::check_structure(connection).await?;
                sqlite::check_tables(connection, self.view.meta.schema).await?;
            }
            connection.check_migrations().await?;
            return Ok(None);
        };
        let records = batch.records()?;
        let end = batch.head().position;
        if end > self.loaded {
            self.loaded = self.links.fetched_until().unwrap_or(end).max(end);
            self.rows = rows::stored_hashes(connection, batch.position..=self.loaded).await?.into();
            self.stretches = Stretch::stored(connection, batch.position..=self.loaded).await?;
            self.facts = facts::stored_within(connection, batch.position..=self.loaded).await?.into();
        }

        let own = self.rows.partition_point(|(position, _)| *position <= end);
        if rows::digest(self.rows.drain(..own).map(|(_, hash)| hash).collect()) != batch.rows_digest {
            return Err(batch.bad("does not match its rows of decisions, actions and outcomes"));
        }
        if batch.has_expired() {
            self.stretch = Stretch::default();
            self.unindexed_until = index::reaching(connection, end).await?.map_or(Position::MAX, |(_, last)| last);
        }
        if end > self.unindexed_until {
            let built = self.stretch.add(&batch, records.as_deref().unwrap_or_default());
            let mut stored = self.stretches.iter().filter(|stored| batch.positions().contains(&stored.end()));
            // A stretch is thinned with its payloads, which may have been read just before.
            if !stored.all(|stored| built.as_ref().is_some_and(|built| stored.covers(built)))
                && Batch::page(connection, batch.position..=end, Order::Oldest).await?.iter().any(Batch::has_payload)
            {
                return Err(batch.bad("does not match the subject index"));
            }
        }
        let own = self.facts.partition_point(|noted| noted.position <= end);
        let held = records.as_deref().unwrap_or_default();
        let agree = self.facts.drain(..own).eq(self.distiller.distil(batch.position, held));
        self.missed_records |= records.is_none();
        if !agree && !self.missed_records && !facts::is_empty(connection).await? {
            return Err(batch.bad("does not match the fact index"));
        }
        self.missed_records &= !held.iter().any(|record| record.event == Event::CheckpointEnded);
        Ok(Some((batch, records)))
    }
}

impl View {
    pub async fn check_all(&mut self) -> Result<(), Trouble> {
        let mut walk = self.walk();
        while walk.next().await?.is_some() {}
        Ok(())
    }

    pub fn walk(&mut self) -> Walk<'_> {
        let links = Links::between(Head::origin(self.meta.cluster), self.head.position);
        Walk {
            view: self,
            links,
            rows: VecDeque::new(),
            stretches: Vec::new(),
            stretch: Stretch::default(),
            unindexed_until: 0,
            loaded: 0,
            facts: VecDeque::new(),
            distiller: Distiller::default(),
            missed_records: false,
        }
    }
}
