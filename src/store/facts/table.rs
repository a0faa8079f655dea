//! Facts as rows.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use super::{Distiller, Fact, Noted, Topic};
use crate::{
    model::{Str, Time},
    store::{
        Connection, Order, Position, Trouble, View, batch,
        sql::{Sql, Value, sql},
    },
};

const ROWS_PER_INSERT: usize = 64;
/// A longer fact is compressed.
const PLAIN_BYTES: usize = 200;
/// No fact's CBOR begins so.
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

pub const COLUMNS: &str = "position, ordinal, time, topic, subject, body";

type Row = (Position, i64, i64, String, Vec<u8>);

pub async fn insert(connection: &mut Connection, facts: &[Noted]) -> Result<(), Trouble> {
    let mut rows = Vec::with_capacity(facts.len());
    for of_record in facts.chunk_by(|a, b| a.position == b.position) {
        for (ordinal, noted) in (0..).zip(of_record) {
            let body = minicbor::to_vec(&noted.fact).expect("writing to memory cannot fail");
            let body = if body.len() > PLAIN_BYTES { batch::compress(&body)? } else { body };
            let numbers = [noted.position, ordinal, noted.time.0, noted.topic as i64].map(Value::from);
            rows.push(numbers.into_iter().chain([(*noted.subject).into(), Value::Blob(Some(body))]));
        }
    }
    let mut rows = rows.into_iter();
    while let count @ 1.. = rows.len().min(ROWS_PER_INSERT) {
        let insert = Sql::insert(connection, "facts", COLUMNS, rows.by_ref().take(count));
        insert.cached([1, ROWS_PER_INSERT].contains(&count)).run(connection).await?;
    }
    Ok(())
}

/// Each segment leaves a fact, so this tells of an index that someone emptied.
pub async fn is_empty(connection: &mut Connection) -> Result<bool, Trouble> {
    let query = "SELECT EXISTS (SELECT 1 FROM segments) AND NOT EXISTS (SELECT 1 FROM facts)";
    sql(query).one(connection).await.map(|(is_empty,)| is_empty)
}

pub async fn stored_within(
    connection: &mut Connection,
    positions: RangeInclusive<Position>,
) -> Result<Vec<Noted>, Trouble> {
    let query = "SELECT position, time, topic, subject, body FROM facts WHERE position BETWEEN $1 AND $2 \
                 ORDER BY position, ordinal";
    sql(query).bind(*positions.start()).bind(*positions.end()).all(connection).await?.into_iter().map(decode).collect()
}

/// Removes the facts within `positions`, but for those that still hold at its end.
pub async fn expire(connection: &mut Connection, positions: RangeInclusive<Position>) -> Result<(), Trouble> {
    let (stored, mut standing) = (stored_within(connection, positions.clone()).await?, BTreeMap::new());
    for (at, Noted { topic, subject, fact, .. }) in stored.iter().enumerate() {
        match fact {
            Fact::Ended | Fact::Departed(_) => drop(standing.remove(&(topic, subject))),
            _ if fact.stands() => drop(standing.insert((topic, subject), at)),
            _ => {}
        }
    }
    let kept: Vec<_> = BTreeSet::from_iter(standing.into_values()).into_iter().map(|at| stored[at].clone()).collect();
    let delete = sql("DELETE FROM facts WHERE position BETWEEN $1 AND $2");
    delete.bind(*positions.start()).bind(*positions.end()).run(connection).await?;
    insert(connection, &kept).await
}

fn decode((position, time, topic, subject, body): Row) -> Result<Noted, Trouble> {
    let unpacked = body.starts_with(&ZSTD_MAGIC).then(|| batch::decompress(&body)).flatten();
    let fact = minicbor::decode::<Fact>(unpacked.as_deref().unwrap_or(&body)).ok();
    let topic = Topic::ALL.get(topic as usize).copied();
    let (fact, topic) =
        fact.zip(topic).ok_or_else(|| Trouble::Damaged(format!("a fact at position {position} cannot be decoded")))?;
    Ok(Noted { position, time: Time(time), topic, subject: subject.into(), fact })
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
        let query = "SELECT DISTINCT subject FROM facts WHERE topic = $1 AND subject > $2 || '/' AND subject < $2 || '0' ORDER BY subject";
        let found = sql(query).bind(topic as i64).bind(parent).all(&mut self.connection).await?;
        Ok(found.into_iter().map(|(subject,): (String,)| subject.into()).collect())
    }

    /// The rollups that were still open at `time`, and so are in no row up to it. It folds one segment.
    pub async fn open_facts(&mut self, time: Time) -> Result<Vec<Noted>, Trouble> {
        let mut distiller = Distiller::default();
        match self.segment_until(time, |first, records| drop(distiller.distil(first, records))).await {
            // The answer's caveats tell of the lapse.
            Err(Trouble::Dropped(_)) => Ok(Vec::new()),
            folded => folded.map(|()| distiller.finish(time)),
        }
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
        let hint = if self.connection.is_sqlite() { "INDEXED BY facts_by_subject" } else { "" };
        let mut query = sql(format!("SELECT position, time, topic, subject, body FROM facts {hint} WHERE topic = "));
        query.push_bind(topic as i64);
        if let Some(subject) = subject {
            query.push(" AND subject = ").push_bind(subject);
        }
        query.push(" AND time BETWEEN ").push_bind(times.start().0).push(" AND ").push_bind(times.end().0);
        query.push(" AND position <= ").push_bind(self.head.position);
        let way = order.sql();
        query.push(format_args!(" ORDER BY subject {way}, time {way}, position {way}, ordinal {way} LIMIT {limit}"));
        query.all(&mut self.connection).await?.into_iter().map(decode).collect()
    }
}
