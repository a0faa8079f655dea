//! Listing events.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, Page, Query, Question,
    focus::Focus,
    members::Family,
    query::{Pager, write_lines},
};
use crate::{
    event::{Event, Record},
    model::{Action, Time, Uid},
    report::{Level, Line},
    store::{DECISION_KINDS, Entry, Position, Reader, Trouble, View},
};

/// What `Event::kind` gives, but for `recalled`, which is only in checkpoints.
pub(super) const EVENT_KINDS: [&str; 30] = [
    "decided",
    "intended",
    "finished",
    "inspected",
    "removal_ended",
    "spared",
    "braked",
    "advised",
    "policy_refused",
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

#[derive(Debug, Serialize, JsonSchema)]
pub struct EventAccount {
    pub position: Position,
    #[serde(flatten)]
    pub record: Record,
    /// The decision that it is, or follows from.
    pub decision: Option<Uid>,
    pub lines: Vec<Line>,
}

impl fmt::Display for EventAccount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_lines(f, self.record.time, self.decision, &self.lines)
    }
}

/// A delete that is asked about for one of its nodes follows from the decision about that node.
fn decision_of(event: &Event, node: Option<&str>) -> Option<Uid> {
    match event {
        Event::Decided(decision) => Some(decision.id),
        Event::Intended(intent) if let Action::Delete { members, .. } = &intent.action => {
            let asked = members.iter().find(|member| member.node.as_deref() == node);
            asked.and_then(|member| member.decision).or(intent.decision)
        }
        Event::Intended(intent) => intent.decision,
        Event::Inspected { decision, .. } | Event::RemovalEnded { decision, .. } => Some(*decision),
        _ => None,
    }
}

/// List a page of events, without what checkpoints restate
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Events {
    #[command(flatten)]
    pub query: Query,
}

impl Question for Events {
    type Answer = Page<EventAccount>;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<Self::Answer, AuditError> {
        events(reader, &self.query, now).await
    }
}

pub(super) async fn events(reader: &Reader, query: &Query, now: Time) -> Result<Page<EventAccount>, AuditError> {
    let mut search = query.search(now, &[&DECISION_KINDS[..], &EVENT_KINDS].concat())?;
    let (mut pager, family) = (Pager::new(query)?, Family::of(&query.filter)?);
    let level = query.level.unwrap_or(Level::Trace);
    if level < Level::Trace {
        // Most of a log is pods' own events, which only a trace tells. This lets the index skip them.
        let told = EVENT_KINDS.into_iter().filter(|kind| !kind.starts_with("pod_") && *kind != "template_seen");
        search.subjects.push(told.map(crate::store::Subject::Kind).collect());
    }
    let list = async |view: &mut View| {
        let focus = Focus::of(&query.filter, family, &mut search, view).await?;
        let told = |entry: &Entry| level == Level::Trace || !focus.narrate(&entry.record, None, level).is_empty();
        view.events(&search, |entry| !(focus.admits(&entry) && told(&entry)) || pager.take(entry)).await?;
        let Page { items: entries, next, head } = pager.finish(view, focus.unsearched);
        let mut items = Vec::new();
        for Entry { position, record } in entries {
            let lines = lines(view, &record, &focus, level).await?;
            items.push(EventAccount {
                position,
                decision: decision_of(&record.event, query.filter.node.as_deref()),
                lines,
                record,
            });
        }
        Ok(Page { items, next, head })
    };
    Ok(reader.read(list).await?)
}

async fn lines(view: &mut View, record: &Record, focus: &Focus<'_>, level: Level) -> Result<Vec<Line>, Trouble> {
    Ok(match &record.event {
        Event::Finished { action, .. } => {
            focus.narrate(record, view.intent(*action).await?.map(|intent| intent.action).as_ref(), level)
        }
        // An outcome names no subject, so a search for one finds only the intent.
        Event::Intended(intent) if focus.is_narrow() => {
            let outcomes = view.outcomes(intent.id).await?;
            let records = std::iter::once(record).chain(outcomes.iter().map(|outcome| &outcome.record));
            records.flat_map(|record| focus.narrate(record, Some(&intent.action), level)).collect()
        }
        _ => focus.narrate(record, None, level),
    })
}
