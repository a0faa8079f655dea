//! Listing events.

use serde::Serialize;

use super::{AuditError, Page, Query, focus::Focus, query::Pager};
use crate::{
    event::{Event, Record},
    model::Time,
    report::{Level, Line},
    store::{DECISION_KINDS, Entry, Position, Reader, Trouble, View},
};

/// What `Event::kind` gives, but for `recalled`, which is only in checkpoints.
pub(super) const EVENT_KINDS: [&str; 27] = [
    "decided",
    "intended",
    "finished",
    "inspected",
    "removal_ended",
    "spared",
    "pod_seen",
    "pod_changed",
    "pod_gone",
    "template_seen",
    "object_seen",
    "object_gone",
    "catalog_read",
    "group_described",
    "group_read",
    "group_unreadable",
    "sampled",
    "started",
    "stopped",
    "gap",
    "grow_only",
    "policy_set",
    "clock_stepped",
    "source_synced",
    "source_stale",
    "segment_opened",
    "checkpoint_ended",
];

#[derive(Debug, Serialize)]
pub struct EventAccount {
    pub position: Position,
    #[serde(flatten)]
    pub record: Record,
    pub lines: Vec<Line>,
}

/// Leaves out what checkpoints restate.
pub async fn events(reader: &Reader, query: &Query, now: Time) -> Result<Page<EventAccount>, AuditError> {
    let mut search = query.search(now, &[&DECISION_KINDS[..], &EVENT_KINDS].concat())?;
    let mut pager = Pager::new(query)?;
    let level = query.level.unwrap_or(Level::Trace);
    let list = async |view: &mut View| {
        let focus = Focus::of(query, view).await?;
        search.subjects.extend(focus.0.clone());
        let told = |entry: &Entry| level == Level::Trace || !focus.narrate(&entry.record, None, level).is_empty();
        view.events(&search, |entry| !told(&entry) || pager.take(entry)).await?;
        let Page { items: entries, next } = pager.finish();
        let mut items = Vec::new();
        for Entry { position, record } in entries {
            items.push(EventAccount { position, lines: lines(view, &record, &focus, level).await?, record });
        }
        Ok(Page { items, next })
    };
    Ok(reader.read(list).await?)
}

async fn lines(view: &mut View, record: &Record, focus: &Focus<'_>, level: Level) -> Result<Vec<Line>, Trouble> {
    Ok(match &record.event {
        Event::Finished { action, .. } => {
            focus.narrate(record, view.intent(*action).await?.map(|intent| intent.action).as_ref(), level)
        }
        // An outcome names no subject, so a search for one finds only the intent.
        Event::Intended(intent) if !focus.0.is_empty() => {
            let outcomes = view.outcomes(intent.id).await?;
            let records = std::iter::once(record).chain(outcomes.iter().map(|outcome| &outcome.record));
            records.flat_map(|record| focus.narrate(record, Some(&intent.action), level)).collect()
        }
        _ => focus.narrate(record, None, level),
    })
}
