//! Listing decisions, and following one to its outcomes.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Answer, AuditError, Page, Query, Question,
    focus::Focus,
    members::Family,
    query::{Pager, write_lines},
};
use crate::{
    event::Event,
    model::*,
    report::{Level, Line, printable},
    store::{DECISION_KINDS, Entry, Position, Reader, Subject, View, decision_kinds},
};

/// The shortest start of an id that is looked up.
const MIN_PREFIX: usize = 4;

#[derive(Debug, Serialize, JsonSchema)]
pub struct DecisionSummary {
    pub id: Uid,
    pub position: Position,
    pub time: Time,
    pub kinds: Vec<&'static str>,
    pub build: Str,
    pub policy: Digest,
    pub scope: Scope,
    /// Made in shadow mode, and not carried out.
    pub proposal: bool,
    pub lines: Vec<Line>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DecisionAccount {
    #[serde(flatten)]
    pub summary: DecisionSummary,
    pub plan: Plan,
    pub actions: Vec<ActionAccount>,
    pub removals: Vec<Step<RemovalEnd>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ActionAccount {
    pub id: Uid,
    #[serde(flatten)]
    pub intent: Step<Action>,
    /// Empty while it is under way; an unknown outcome is followed by a final one.
    pub outcomes: Vec<Step<Outcome>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RemovalEnd {
    pub node: Str,
    pub abandoned: Option<Box<Abandonment>>,
}

/// Something that followed from a decision.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "{T}Step")]
pub struct Step<T> {
    pub position: Position,
    pub time: Time,
    pub text: String,
    pub data: T,
}

impl fmt::Display for DecisionSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_lines(f, self.time, Some(self.id), &self.lines)
    }
}

impl fmt::Display for DecisionAccount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let DecisionSummary { id, time, build, policy, lines, .. } = &self.summary;
        writeln!(f, "Decision {id} at {time}, by build {} under policy {policy}", printable(build))?;
        lines.iter().try_for_each(|line| writeln!(f, "  {}", line.text))?;
        for ActionAccount { intent, outcomes, .. } in &self.actions {
            writeln!(f, "{}  {}", intent.time, printable(&intent.text))?;
            outcomes.iter().try_for_each(|outcome| writeln!(f, "{}    {}", outcome.time, printable(&outcome.text)))?;
        }
        self.removals.iter().try_for_each(|Step { time, text, data, .. }| {
            writeln!(f, "{time}  {}", printable(&format!("node {}: {text}", data.node)))
        })
    }
}

impl Answer for DecisionAccount {}

/// List a page of decisions
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Decisions {
    #[command(flatten)]
    pub query: Query,
}

impl Question for Decisions {
    type Answer = Page<DecisionSummary>;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<Self::Answer, AuditError> {
        decisions(reader, &self.query, now).await
    }
}

/// Show one decision with its reasons, its actions and their outcomes
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct OneDecision {
    /// The decision's id, or enough of its start to tell it from the others
    #[schemars(length(min = MIN_PREFIX), pattern("^[0-9a-fA-F-]+$"))]
    pub id: String,
}

impl Question for OneDecision {
    type Answer = DecisionAccount;

    async fn answer(&self, reader: &Reader, _: Time) -> Result<DecisionAccount, AuditError> {
        decision(reader, &self.id).await
    }
}

pub(super) async fn decisions(reader: &Reader, query: &Query, now: Time) -> Result<Page<DecisionSummary>, AuditError> {
    let mut search = query.search(now, &DECISION_KINDS)?;
    let (mut pager, family) = (Pager::new(query)?, Family::of(&query.filter)?);
    let level = query.level.unwrap_or(Level::Detail);
    let list = async |view: &mut View| {
        let focus = Focus::of(&query.filter, family, &mut search, view).await?;
        let told = |entry: &Entry| level >= Level::Detail || !focus.narrate(&entry.record, None, level).is_empty();
        let take = |entry| !(focus.admits(&entry) && told(&entry)) || pager.take(entry);
        // Rows outlive payloads, but are not indexed by pod.
        if query.filter.pod.is_some() {
            search.subjects.push(vec![Subject::Kind("decided")]);
            view.events(&search, take).await?;
        } else {
            view.decisions(&search, take).await?;
        }
        let Page { items, next, head } = pager.finish(view, focus.unsearched);
        Ok(Page { items: items.iter().filter_map(|entry| summarise(entry, &focus, level)).collect(), next, head })
    };
    Ok(reader.read(list).await?)
}

async fn decision(reader: &Reader, id: &str) -> Result<DecisionAccount, AuditError> {
    if id.len() < MIN_PREFIX || !id.chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
        let help = format!("give a decision's UUID, or at least its first {MIN_PREFIX} digits");
        return Err(AuditError::Invalid(format!("{id:?} is not an id: {help}")));
    }
    let follow = async |view: &mut View| {
        let mut found = view.decisions_by_id(&id.to_ascii_lowercase()).await?;
        if found.len() > 1 {
            return Ok(Err(AuditError::Invalid(format!("several decisions start with {id}: give more of the id"))));
        }
        let summary = found.first().and_then(|entry| summarise(entry, &Focus::default(), Level::Detail));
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
        proposal: decision.proposal,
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
