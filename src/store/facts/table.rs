//! Facts as rows.

use std::ops::RangeInclusive;

use sqlx::{QueryBuilder, Row as _};

use super::{Distiller, Fact, Noted, Topic};
use crate::{
    model::{Str, Time},
    store::{Connection, Db, DbRow, Order, Position, Trouble, View, batch},
};

const ROWS_PER_INSERT: usize = 64;
/// A longer fact is compressed.
const PLAIN_BYTES: usize = 200;
/// No fact's CBOR begins so.
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

pub async fn insert(connection: &mut Connection, facts: &[Noted]) -> Result<(), Trouble> {
    let mut rows = Vec::with_capacity(facts.len());
    for of_record in facts.chunk_by(|a, b| a.position == b.position) {
        for (ordinal, noted) in (0_i64..).zip(of_record) {
            let body = minicbor::to_vec(&noted.fact).expect("writing to memory cannot fail");
            rows.push((noted, ordinal, if body.len() > PLAIN_BYTES { batch::compress(&body)? } else { body }));
        }
    }
    for rows in rows.chunks(ROWS_PER_INSERT) {
        let mut insert = QueryBuilder::<Db>::new("INSERT INTO facts (position, ordinal, time, topic, subject, body) ");
        insert.push_values(rows, |mut tuple, (noted, ordinal, body)| {
            tuple.push_bind(noted.position).push_bind(ordinal).push_bind(noted.time.0);
            tuple.push_bind(noted.topic as i64).push_bind(&*noted.subject).push_bind(body);
        });
        insert.build().persistent([1, ROWS_PER_INSERT].contains(&rows.len())).execute(&mut *connection).await?;
    }
    Ok(())
}

/// Each segment leaves a fact, so this tells of an index that someone emptied.
pub async fn is_empty(connection: &mut Connection) -> Result<bool, Trouble> {
    let query = "SELECT EXISTS (SELECT 1 FROM segments) AND NOT EXISTS (SELECT 1 FROM facts)";
    Ok(sqlx::query_scalar(query).fetch_one(connection).await?)
}

pub async fn stored_within(
    connection: &mut Connection,
    positions: RangeInclusive<Position>,
) -> Result<Vec<Noted>, Trouble> {
    let query = "SELECT position, time, topic, subject, body FROM facts WHERE position BETWEEN $1 AND $2 \
                 ORDER BY position, ordinal";
    let rows = sqlx::query(query).bind(positions.start()).bind(positions.end()).fetch_all(connection).await?;
    rows.iter().map(decode).collect()
}

fn decode(row: &DbRow) -> Result<Noted, Trouble> {
    let (position, body): (Position, &[u8]) = (row.try_get(0)?, row.try_get(4)?);
    let unpacked = body.starts_with(&ZSTD_MAGIC).then(|| batch::decompress(body)).flatten();
    let fact = minicbor::decode::<Fact>(unpacked.as_deref().unwrap_or(body)).ok();
    let topic = Topic::ALL.get(row.try_get::<u32, _>(2)? as usize).copied();
    let (fact, topic) =
        fact.zip(topic).ok_or_else(|| Trouble::Damaged(format!("a fact at position {position} cannot be decoded")))?;
    Ok(Noted { position, time: Time(row.try_get(1)?), topic, subject: row.try_get::<&str, _>(3)?.into(), fact })
}

impl View {
    /// The facts of one subject, or of all in turn, oldest first.
    pub async fn facts(
        &mut self,
        topic: Topic,
        subject: Option<&str>,
        times: RangeInclusive<Time>,
    ) -> Result<Vec<Noted>, Trouble> {
        self.select(topic, subject, times, Order::Oldest, u32::MAX).await
    }

    /// The last `count` facts of a subject up to `time`, newest first.
    pub async fn last_facts(
        &mut self,
        topic: Topic,
        subject: &str,
        time: Time,
        count: u32,
    ) -> Result<Vec<Noted>, Trouble> {
        self.select(topic, Some(subject), Time(i64::MIN)..=time, Order::Newest, count).await
    }

    /// The subjects of a topic that are `parent`, a slash and more.
    pub async fn subjects_under(&mut self, topic: Topic, parent: &str) -> Result<Vec<Str>, Trouble> {
        let query =
            "SELECT DISTINCT subject FROM facts WHERE topic = $1 AND subject > $2 || '/' AND subject < $2 || '0'";
        let found = sqlx::query_scalar(query).bind(topic as i64).bind(parent).fetch_all(&mut self.connection).await?;
        Ok(found.into_iter().map(|subject: String| subject.into()).collect())
    }

    /// The rollups that were still open at `time`, and so are in no row up to it. It folds one segment.
    pub async fn open_facts(&mut self, time: Time) -> Result<Vec<Noted>, Trouble> {
        let mut distiller = Distiller::default();
        self.segment_until(time, |first, records| drop(distiller.distil(first, records))).await?;
        Ok(distiller.finish(time))
    }

    /// Fails if the fact index was emptied, since every answer would then be that nothing happened.
    pub async fn require_facts(&mut self) -> Result<(), Trouble> {
        if is_empty(&mut self.connection).await? { Err(Trouble::Unindexed) } else { Ok(()) }
    }

    async fn select(
        &mut self,
        topic: Topic,
        subject: Option<&str>,
        times: RangeInclusive<Time>,
        order: Order,
        limit: u32,
    ) -> Result<Vec<Noted>, Trouble> {
        let mut query = QueryBuilder::<Db>::new(
            "SELECT position, time, topic, subject, body FROM facts INDEXED BY facts_by_subject WHERE topic = ",
        );
        query.push_bind(topic as i64);
        if let Some(subject) = subject {
            query.push(" AND subject = ").push_bind(subject);
        }
        query.push(" AND time BETWEEN ").push_bind(times.start().0).push(" AND ").push_bind(times.end().0);
        query.push(" AND position <= ").push_bind(self.head.position);
        let way = order.sql();
        query.push(format_args!(" ORDER BY subject {way}, time {way}, position {way}, ordinal {way} LIMIT {limit}"));
        query.build().fetch_all(&mut self.connection).await?.iter().map(decode).collect()
    }
}
