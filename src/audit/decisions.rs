//! Listing decisions, and following one to its outcomes.

use indexmap::IndexMap;
use serde::Serialize;

use super::{AuditError, Page, Query, focus::Focus, query::Pager};
use crate::{
    event::Event,
    model::*,
    report::{Level, Line},
    store::{DECISION_KINDS, Entry, Position, Reader, Subject, View, decision_kinds},
};

/// The shortest start of an id that is looked up.
const MIN_PREFIX: usize = 4;

#[derive(Debug, Serialize)]
pub struct DecisionSummary {
    pub id: Uid,
    pub position: Position,
    pub time: Time,
    pub kinds: Vec<&'static str>,
    pub build: Str,
    pub policy: Digest,
    pub scope: Scope,
    pub lines: Vec<Line>,
}

#[derive(Debug, Serialize)]
pub struct DecisionAccount {
    #[serde(flatten)]
    pub summary: DecisionSummary,
    pub plan: Plan,
    pub actions: Vec<ActionAccount>,
    pub removals: Vec<Step<RemovalEnd>>,
}

#[derive(Debug, Serialize)]
pub struct ActionAccount {
    pub id: Uid,
    #[serde(flatten)]
    pub intent: Step<Action>,
    /// Empty while it is under way; an unknown outcome is followed by a final one.
    pub outcomes: Vec<Step<Outcome>>,
}

#[derive(Debug, Serialize)]
pub struct RemovalEnd {
    pub node: Str,
    pub abandoned: Option<Box<Abandonment>>,
}

/// Something that followed from a decision.
#[derive(Debug, Serialize)]
pub struct Step<T> {
    pub position: Position,
    pub time: Time,
    pub text: String,
    pub data: T,
}

pub async fn decisions(reader: &Reader, query: &Query, now: Time) -> Result<Page<DecisionSummary>, AuditError> {
    let mut search = query.search(now, &DECISION_KINDS)?;
    let mut pager = Pager::new(query)?;
    let level = query.level.unwrap_or(Level::Detail);
    let list = async |view: &mut View| {
        let focus = Focus::of(query, view).await?;
        search.subjects.extend(focus.0.clone());
        let told = |entry: &Entry| level >= Level::Detail || !focus.narrate(&entry.record, None, level).is_empty();
        let take = |entry| !told(&entry) || pager.take(entry);
        // Rows outlive payloads, but are not indexed by pod.
        if query.pod.is_some() {
            search.subjects.push(vec![Subject::Kind("decided")]);
            view.events(&search, take).await?;
        } else {
            view.decisions(&search, take).await?;
        }
        let Page { items, next } = pager.finish();
        Ok(Page { items: items.iter().filter_map(|entry| summarise(entry, &focus, level)).collect(), next })
    };
    Ok(reader.read(list).await?)
}

/// `id` is a decision's id, or enough of its start to tell it from the others.
pub async fn decision(reader: &Reader, id: &str) -> Result<DecisionAccount, AuditError> {
    if id.len() < MIN_PREFIX || !id.chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
        let help = format!("give a decision's UUID, or at least its first {MIN_PREFIX} digits");
        return Err(AuditError::Invalid(format!("{id:?} is not an id: {help}")));
    }
    let follow = async |view: &mut View| {
        let mut found = view.decisions_by_id(&id.to_ascii_lowercase()).await?;
        if found.len() > 1 {
            return Ok(Err(AuditError::Invalid(format!("several decisions start with {id}: give more of the id"))));
        }
        let summary = found.first().and_then(|entry| summarise(entry, &Focus(Vec::new()), Level::Detail));
        let (Some(summary), Some(Event::Decided(decision))) = (summary, found.pop().map(|entry| entry.record.event))
        else {
            return Ok(Err(AuditError::NotFound(format!("the log has no decision {id}"))));
        };
        Ok(Ok(account(summary, decision.plan, view.consequences(decision.id).await?)))
    };
    reader.read(follow).await?
}

fn summarise(Entry { position, record }: &Entry, focus: &Focus<'_>, level: Level) -> Option<DecisionSummary> {
    let Event::Decided(decision) = &record.event else { return None };
    Some(DecisionSummary {
        id: decision.id,
        position: *position,
        time: record.time,
        kinds: decision_kinds(&decision.plan).collect(),
        build: decision.build.clone(),
        policy: decision.policy,
        scope: decision.scope,
        lines: focus.narrate(record, None, level),
    })
}

fn account(summary: DecisionSummary, plan: Plan, consequences: Vec<Entry>) -> DecisionAccount {
    let (mut actions, mut removals) = (IndexMap::new(), Vec::new());
    for Entry { position, record } in consequences {
        let time = record.time;
        match record.event {
            Event::Intended(intent) => {
                let Intent { id, action, .. } = *intent;
                let intent = Step { position, time, text: action.to_string(), data: action };
                actions.insert(id, ActionAccount { id, intent, outcomes: Vec::new() });
            }
            Event::Finished { action, outcome } if let Some(action) = actions.get_mut(&action) => {
                action.outcomes.push(Step { position, time, text: outcome.to_string(), data: *outcome });
            }
            Event::RemovalEnded { removal, abandoned, .. } => {
                let text = abandoned.as_ref().map_or("removed".into(), |why| format!("given up: {why}"));
                removals.push(Step { position, time, text, data: RemovalEnd { node: removal.node, abandoned } });
            }
            _ => {}
        }
    }
    DecisionAccount { summary, plan, actions: actions.into_values().collect(), removals }
}
