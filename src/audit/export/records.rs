//! Records in their stored encoding, so that an excerpt can be made from a file and from a server alike.

use std::fmt;

use base64::{Engine, prelude::BASE64_STANDARD};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    audit::{Answer, AuditError, Moment, Page, Question, Window, query::Pager},
    event::{self, FORMAT_VERSION, Record},
    model::{Span, Time, Uid},
    store::{Entry, Order, Position, Reader, Search, View},
};

const RECORDS_PER_CHUNK: usize = 8192;

/// List the records that a window rests on, in their stored encoding, from the checkpoint before it
#[derive(Clone, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Records {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    /// The `next` of the chunk before
    #[arg(long)]
    pub cursor: Option<Position>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Chunk {
    pub cluster: Uid,
    /// The version of the encoding.
    pub format: u32,
    /// The window in absolute times, which end no later than the log.
    pub window: Window,
    /// The position of the first record. The others follow without a gap.
    pub first: Position,
    /// Base64 of the CBOR that a batch holds.
    pub records: String,
    pub next: Option<Position>,
}

impl Question for Records {
    type Answer = Chunk;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<Chunk, AuditError> {
        let asked = self.window.resolve(now)?;
        let read = async |view: &mut View| {
            let asked = view.replay_start(asked.start)..asked.end;
            let end = view.last_moment().await?.map_or(asked.end, |last| asked.end.min(last + Span(1)));
            let segments = view.segments().await?;
            let Some(oldest) = segments.first().filter(|oldest| oldest.times.start.max(asked.start) < end) else {
                return Ok(Err(AuditError::NotFound(
                    "the log has nothing in that window: check since and until".into(),
                )));
            };
            let start = oldest.times.start.max(asked.start);
            let opening = segments.iter().rfind(|segment| segment.times.start < start).unwrap_or(oldest);
            let after = self.cursor.unwrap_or(opening.positions.start() - 1).max(0);
            let search = Search {
                restated: true,
                times: Time(i64::MIN)..end,
                order: Order::Oldest,
                after: Some(after),
                ..Search::default()
            };
            let mut pager = Pager::up_to(RECORDS_PER_CHUNK);
            view.events(&search, |entry| pager.take(entry)).await?;
            let Page { items, next, .. } = pager.finish(view, None);
            if items.last().is_some_and(|last| last.position - after != items.len() as Position) {
                let why = "observations of that window are no longer stored: give a later since";
                return Ok(Err(AuditError::NotFound(why.into())));
            }
            let records: Vec<_> = items.into_iter().map(|Entry { record, .. }| record).collect();
            Ok(Ok(Chunk {
                cluster: view.cluster(),
                format: FORMAT_VERSION,
                window: Window { since: Some(Moment::At(start)), until: Some(Moment::At(end)) },
                first: after.saturating_add(1),
                records: BASE64_STANDARD.encode(event::encode(&records)),
                next,
            }))
        };
        reader.read(read).await?
    }
}

impl Chunk {
    pub(super) fn decode(&self) -> anyhow::Result<Vec<Record>> {
        anyhow::ensure!(self.format <= FORMAT_VERSION, "the server is a newer tidelog: upgrade this one");
        Ok(event::decode(&BASE64_STANDARD.decode(&self.records)?)?)
    }
}

impl fmt::Display for Chunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.records)
    }
}

impl Answer for Chunk {}
