//! The records that are also kept as rows, for SQL and for lookup.
//!
//! A batch's `rows_digest` covers its rows as they are stored. So an edit shows whatever build checks them, and
//! also after the batch's payload is gone.

use std::{collections::BTreeSet, ops::RangeInclusive};

use blake3::Hash;
use futures::TryStreamExt;
use serde::Serialize;

use super::{
    Connection, Entry, Order, Position, Subject, Trouble, batch,
    sql::{Cells, Sql, Value, sql},
    subject,
};
use crate::{
    event::{self, Event, Record},
    model::Action,
};

pub struct Table {
    pub name: &'static str,
    /// The first is `position`.
    pub columns: &'static str,
}

const SEGMENTS: Table = Table { name: "segments", columns: "position, time" };
const CHECKPOINT_ENDS: Table = Table { name: "checkpoint_ends", columns: "position, time" };
const DECISIONS: Table = Table { name: "decisions", columns: "position, time, id, build, policy, record, detail" };
const ACTIONS: Table =
    Table { name: "actions", columns: "position, time, id, decision, kind, node_group, node, record, detail" };
const OUTCOMES: Table = Table { name: "outcomes", columns: "position, time, action, kind, record, detail" };
const REMOVALS: Table =
    Table { name: "removals", columns: "position, time, decision, kind, node_group, node, record, detail" };
const MENTIONS: Table = Table { name: "mentions", columns: "position, what, name" };
pub const TABLES: [Table; 7] = [SEGMENTS, CHECKPOINT_ENDS, DECISIONS, ACTIONS, OUTCOMES, REMOVALS, MENTIONS];

const ROWS_PER_INSERT: usize = 256;

/// The rows of one batch, each with the name of its table.
#[derive(Default)]
pub struct Rows(Vec<(&'static str, Vec<Value>)>);

impl Rows {
    pub fn of(first: Position, records: &[Record]) -> Result<Self, Trouble> {
        let mut rows = Self::default();
        for (position, record) in (first..).zip(records) {
            rows.add(position, record)?;
        }
        Ok(rows)
    }

    fn add(&mut self, position: Position, record: &Record) -> Result<(), Trouble> {
        let mut values = vec![];
        let (table, detail) = match &record.event {
            Event::SegmentOpened | Event::CheckpointEnded => {
                let table = if record.event == Event::SegmentOpened { SEGMENTS } else { CHECKPOINT_ENDS };
                self.0.push((table.name, vec![position.into(), record.time.0.into()]));
                return Ok(());
            }
            Event::Decided(decision) => {
                values.extend([text(decision.id), text(&decision.build), text(decision.policy)]);
                (DECISIONS, json(decision))
            }
            Event::Intended(intent) => {
                let action = &intent.action;
                let group = action.resize().map(|resize| &resize.group);
                values.extend([
                    text(intent.id),
                    maybe(intent.decision),
                    tag(action),
                    maybe(group),
                    maybe(action.node()),
                ]);
                (ACTIONS, json(action))
            }
            Event::Finished { action, outcome } => {
                values.extend([text(action), tag(outcome)]);
                (OUTCOMES, json(outcome))
            }
            Event::RemovalEnded { removal, decision, abandoned } => {
                let kind = if abandoned.is_some() { "abandoned" } else { "removed" };
                values.extend([text(decision), text(kind), text(&removal.group), text(&removal.node)]);
                (REMOVALS, json(&serde_json::json!({ "removal": removal, "abandoned": abandoned })))
            }
            _ => return Ok(()),
        };
        let encoded = batch::compress(&event::encode(std::slice::from_ref(record)))?;
        values.splice(..0, [position.into(), record.time.0.into()]);
        values.extend([Value::Blob(Some(encoded)), Value::Text(Some(detail))]);
        self.0.push((table.name, values));
        self.add_mentions(position, &record.event);
        Ok(())
    }

    fn add_mentions(&mut self, position: Position, event: &Event) {
        let mut mentions = BTreeSet::new();
        subject::visit(event, &mut |subject| match subject {
            Subject::Kind(kind) if kind == event.kind() => {}
            _ => mentions.extend(subject.mention()),
        });
        let sharers: Vec<_> = match event {
            Event::Intended(intent) if let Action::Delete { members, .. } = &intent.action => {
                members.iter().filter_map(|member| member.decision).map(|id| id.to_string()).collect()
            }
            _ => Vec::new(),
        };
        mentions.extend(sharers.iter().map(|id| ("decision", id.as_str())));
        let row = |(what, name)| (MENTIONS.name, vec![position.into(), text(what), text(name)]);
        self.0.extend(mentions.into_iter().map(row));
    }

    pub fn digest(&self) -> Option<Hash> {
        digest(self.0.iter().map(|(table, values)| hash_row(table, values)).collect())
    }

    pub async fn insert(self, connection: &mut Connection) -> Result<(), Trouble> {
        let mut left = self.0;
        for Table { name, columns } in TABLES {
            let mut rows: Vec<_> = left.extract_if(.., |row| row.0 == name).map(|row| row.1).collect();
            while !rows.is_empty() {
                let count = rows.len().min(ROWS_PER_INSERT);
                // Each length is another statement, and keeping them all would cost megabytes.
                Sql::insert(connection, name, columns, rows.drain(..count)).cached(count == 1).run(connection).await?;
            }
        }
        Ok(())
    }
}

/// The position and hash of each row that is stored within `positions`, in order of position.
pub async fn stored_hashes(
    connection: &mut Connection,
    positions: RangeInclusive<Position>,
) -> Result<Vec<(Position, Hash)>, Trouble> {
    let mut hashes = Vec::new();
    for Table { name, columns } in TABLES {
        let query = sql(format!("SELECT {columns} FROM {name} WHERE position BETWEEN $1 AND $2"));
        let mut rows = query.bind(*positions.start()).bind(*positions.end()).stream(connection);
        while let Some(Cells(values)) = rows.try_next().await? {
            let position = if let Value::Integer(Some(position)) = values[0] { position } else { 0 };
            hashes.push((position, hash_row(name, &values)));
        }
    }
    hashes.sort_by_key(|(position, _)| *position);
    Ok(hashes)
}

/// The first few of the records within `positions` that have rows, and so outlive their payloads.
pub async fn page(
    connection: &mut Connection,
    positions: RangeInclusive<Position>,
    order: Order,
) -> Result<Vec<Entry>, Trouble> {
    let select = |table: Table| format!("SELECT position, record FROM {} WHERE position BETWEEN $1 AND $2", table.name);
    let all = [DECISIONS, ACTIONS, OUTCOMES, REMOVALS].map(select).join(" UNION ALL ");
    let query = sql(format!("{all} ORDER BY position {} LIMIT {}", order.sql(), batch::PAGE));
    query.bind(*positions.start()).bind(*positions.end()).all(connection).await?.into_iter().map(entry).collect()
}

/// Fails if a row lies before the first batch or after the last.
pub async fn check_no_strays(connection: &mut Connection) -> Result<(), Trouble> {
    for name in TABLES.iter().map(|table| table.name).chain(["facts"]) {
        // One statement, so that an append under way is seen whole or not at all.
        let query = format!(
            "SELECT position FROM {name} WHERE position < 1 OR position >= \
             coalesce((SELECT position + count FROM batches ORDER BY position DESC LIMIT 1), 1) LIMIT 1"
        );
        if let Some((position,)) = sql(query).optional::<(Position,)>(connection).await? {
            return Err(Trouble::Damaged(format!("the row of {name} at position {position} belongs to no batch")));
        }
    }
    Ok(())
}

/// The same for the same rows in any order.
pub fn digest(mut hashes: Vec<Hash>) -> Option<Hash> {
    hashes.sort_unstable_by_key(|hash| *hash.as_bytes());
    let mut hasher = blake3::Hasher::new();
    for hash in &hashes {
        hasher.update(hash.as_bytes());
    }
    (!hashes.is_empty()).then(|| hasher.finalize())
}

/// Reads a row's `position` and `record`.
pub fn entry((position, stored): (Position, Vec<u8>)) -> Result<Entry, Trouble> {
    let record = batch::decompress(&stored).and_then(|bytes| event::decode(&bytes).ok()?.pop());
    let record = record.ok_or_else(|| Trouble::Damaged(format!("the row at position {position} cannot be decoded")))?;
    Ok(Entry { position, record })
}

fn hash_row(table: &str, values: &[Value]) -> Hash {
    let mut hasher = blake3::Hasher::new();
    let mut field = |kind: u8, bytes: &[u8]| {
        hasher.update(&[kind]).update(&(bytes.len() as u64).to_be_bytes()).update(bytes);
    };
    field(b't', table.as_bytes());
    for value in values {
        match value {
            Value::Integer(Some(integer)) => field(b'i', &integer.to_be_bytes()),
            Value::Text(Some(text)) => field(b't', text.as_bytes()),
            Value::Blob(Some(bytes)) => field(b'b', bytes),
            _ => field(b'n', &[]),
        }
    }
    hasher.finalize()
}

fn text(value: impl ToString) -> Value {
    value.to_string().as_str().into()
}

fn maybe(value: Option<impl ToString>) -> Value {
    value.map_or(Value::Text(None), text)
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("events have only text and numbers as keys")
}

/// The `type` of an enum's JSON form.
fn tag(value: &impl Serialize) -> Value {
    maybe(serde_json::json!(value)["type"].as_str())
}
