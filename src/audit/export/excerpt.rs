//! A window of a log as a log of its own: a checkpoint of its start, and then its records.

use std::{fmt, ops::Range, path::Path};

use anyhow::{Context, ensure};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Chunk, Records,
    anonymizer::{Anonymizer, Survey},
};
use crate::{
    audit::{Answer, Progress, Window},
    event::{Event, Record},
    model::{Span, Time},
    report::count,
    state::State,
    store::{Head, Writer},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Excerpt {
    pub from: Time,
    pub until: Time,
    pub head: Head,
    pub decisions: u64,
    /// If it is anonymized: the decisions that do not come out the same from the new names.
    pub chain_only: Option<u64>,
}

/// The file appears whole or not at all, and replaces none.
pub async fn write_excerpt(
    fetch: impl AsyncFn(Records) -> anyhow::Result<Chunk>,
    window: Window,
    anonymize: bool,
    path: &Path,
    progress: &Progress,
) -> anyhow::Result<Excerpt> {
    ensure!(!path.exists(), "{} exists: remove it, or give --to another path", path.display());
    let advice =
        || format!("{} cannot be written (give --to a path in a folder that you can write to)", path.display());
    let beside = std::path::absolute(path)?.with_file_name("");
    let folder =
        tempfile::tempdir_in(beside).map_err(|error| std::io::Error::from(error.kind())).with_context(advice)?;
    let draft = folder.path().join("excerpt.db");

    let Chunk { cluster, window, .. } = fetch(Records { window, cursor: None }).await?;
    let source = Source { fetch, window, times: window.resolve(Time::NEVER)?, progress };
    let mut anonymizer: Option<Anonymizer> = None;
    if anonymize {
        let mut survey = Survey::of(cluster);
        let note = async |records: Vec<Record>| survey.note(&records);
        source.each("reading names", note).await?;
        anonymizer = Some(survey.finish());
    }

    let cluster = anonymizer.as_ref().map_or(Ok(cluster), |anonymizer| anonymizer.cluster(cluster))?;
    let (mut writer, mut decisions) = (Writer::open(&draft, cluster).await?, 0);
    let write = async |mut records: Vec<Record>| {
        if let Some(anonymizer) = &mut anonymizer {
            records = anonymizer.rewrite(&records)?;
        }
        decisions += records.iter().filter(|record| matches!(record.event, Event::Decided(_))).count() as u64;
        Ok(writer.append(&records).await.map(drop)?)
    };
    source.each("writing", write).await?;
    let (from, until, head) = (source.times.start, source.times.end - Span(1), writer.head());
    writer.set_watched_until(until).await?;
    writer.close().await?;
    std::fs::rename(draft, path).with_context(advice)?;
    Ok(Excerpt { from, until, head, decisions, chain_only: anonymizer.map(|anonymizer| anonymizer.chain_only) })
}

struct Source<'a, F> {
    fetch: F,
    window: Window,
    times: Range<Time>,
    progress: &'a Progress,
}

impl<F: AsyncFn(Records) -> anyhow::Result<Chunk>> Source<'_, F> {
    /// Hands `take` the excerpt's records, some at a time.
    async fn each(
        &self,
        stage: &str,
        mut take: impl AsyncFnMut(Vec<Record>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let Range { start, end } = self.times;
        self.progress.begin(stage, (end - start).0.unsigned_abs());
        let (mut before, mut cursor) = (Some(State::default()), None);
        loop {
            self.progress.check()?;
            let chunk = (self.fetch)(Records { window: self.window, cursor }).await?;
            let mut records = chunk.decode()?;
            if let Some(state) = &mut before {
                let earlier = records.partition_point(|record| record.time < start);
                records.drain(..earlier).for_each(|record| state.apply(&record));
            }
            let has_begun = !records.is_empty() || chunk.next.is_none();
            if let Some(state) = before.take_if(|_| has_begun).filter(|state| state.segment_length > 0) {
                let events =
                    [Event::SegmentOpened].into_iter().chain(state.checkpoint()).chain([Event::CheckpointEnded]);
                take(events.map(|event| Record { time: start, event }).collect()).await?;
            }
            if let Some(last) = records.last() {
                self.progress.reach((last.time - start).0.unsigned_abs());
                take(records).await?;
            }
            cursor = chunk.next;
            if cursor.is_none() {
                return Ok(());
            }
        }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { from, until, head, decisions, chain_only } = self;
        let (records, all) = (count(head.position, "record"), count(*decisions, "decision"));
        writeln!(f, "Exported {from} to {until}: {records}, with {all}.\nIts chain is its own, with the head {head}")?;
        let Some(chain_only) = chain_only else { return Ok(()) };
        writeln!(
            f,
            "Names, labels, messages and ids are replaced. Times, sizes, counts, prices and settings are not."
        )?;
        match chain_only {
            0 => writeln!(f, "Every decision comes out the same from the new names."),
            _ => writeln!(f, "{chain_only} of its {all} cannot be derived again here; verify calls them chain-only."),
        }
    }
}

impl Answer for Excerpt {}
