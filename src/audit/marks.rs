//! What a timeline marks, from the facts alone.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    changes,
    fleet::{self, TOGETHER},
    incident,
    inquiry::{EVER, Found, Inquiry, OutageKind, Period},
    supply::{self, LEAD_TIME},
    telling::Evidence,
};
use crate::{
    model::*,
    report::count,
    store::facts::{Fact, Noted, Topic},
};

/// Marks of a kind that begin in the same one of this many parts of the period are merged.
const PARTS: i64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MarkKind {
    ScaleUp,
    ScaleDown,
    /// A launch or a removal that failed, a node that was lost, or a group that could not be read.
    Failure,
    Backoff,
    Change,
    Restart,
    /// Lost records, a blind time or grow-only mode.
    Gap,
}

/// One event, or several of a kind that are too close to tell apart in this period.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Mark {
    pub kind: MarkKind,
    /// From the start of the first to the end of the last.
    #[serde(flatten)]
    pub period: Period,
    pub count: u32,
    /// This and `decision` are of the first.
    pub text: String,
    pub decision: Option<Uid>,
}

impl Mark {
    fn at(kind: MarkKind, time: Time, text: String) -> Self {
        Self { kind, period: Period { since: time, until: time }, count: 1, text, decision: None }
    }

    fn of(kind: MarkKind, Evidence { time, decision, text, .. }: Evidence) -> Self {
        Self { decision, ..Self::at(kind, time, text) }
    }

    fn lasting(mut self, until: Time) -> Self {
        self.period.until = until.max(self.period.since);
        self
    }
}

/// Those that touch the period, oldest first.
pub(super) async fn within(inquiry: &mut Inquiry<'_>, period: Period) -> Found<Vec<Mark>> {
    let supply = inquiry.view.facts(Topic::Supply, None, period.since - LEAD_TIME..=period.until + TOGETHER).await?;
    let mut marks: Vec<_> = supply.iter().filter_map(of_supply).chain(of_unasked_launches(&supply)).collect();
    marks.extend(of_nodes(&inquiry.view.facts(Topic::Node, None, EVER..=period.until).await?, supply, period));
    let runs = inquiry.view.facts(Topic::Run, Some(""), period.times()).await?;
    marks.extend(runs.iter().filter_map(incident::restart).map(|it| Mark::of(MarkKind::Restart, it)));
    let changes = changes::within(inquiry, period).await?;
    marks.extend(changes.iter().map(|it| Mark::at(MarkKind::Change, it.time, it.to_string())));
    marks.extend(inquiry.outages(period).await?.into_iter().map(|outage| {
        let kind = if outage.kind == OutageKind::GroupUnreadable { MarkKind::Failure } else { MarkKind::Gap };
        Mark::at(kind, outage.period.since, outage.text).lasting(outage.period.until)
    }));
    marks.retain(|mark| period.clip(mark.period.since, mark.period.until).is_some());
    Ok(merged(marks, period))
}

fn of_supply(noted: &Noted) -> Option<Mark> {
    let group = &noted.subject;
    let failure = |decision, text| Some(Mark::of(MarkKind::Failure, Evidence::of(noted, decision, text)));
    match &noted.fact {
        Fact::Bought(_) => Some(Mark::of(MarkKind::ScaleUp, supply::evidence(noted)?)),
        Fact::SetBack(_, setback) => Some(Mark::of(MarkKind::Backoff, supply::evidence(noted)?).lasting(setback.until)),
        Fact::Failed(failed) => failure(None, format!("{} of group {group} failed", count(failed.len(), "instance"))),
        Fact::Unfilled(decision) => failure(Some(*decision), format!("The call to grow group {group} took no effect")),
        _ => None,
    }
}

fn of_unasked_launches(supply: &[Noted]) -> impl Iterator<Item = Mark> {
    supply::launches(supply).into_iter().filter(|launch| launch.order.is_none()).filter_map(|launch| {
        let text = format!("Instance {} was launched, and tidelog had not asked for it", launch.instance?);
        Some(Mark::at(MarkKind::ScaleUp, launch.time, text))
    })
}

fn of_nodes(facts: &[Noted], mut supply: Vec<Noted>, period: Period) -> Vec<Mark> {
    // In order of time, so that each loss is looked up among few.
    supply.retain(|noted| matches!(noted.fact, Fact::Left(_)));
    supply.sort_by_key(|noted| noted.time);
    let mut marks = Vec::new();
    for life in fleet::lives(facts) {
        marks.extend(life.failed_removal().map(|it| Mark::of(MarkKind::Failure, it)));
        let Some(end) = life.ended_in(period) else { continue };
        marks.push(if life.was_removed_by_us() {
            Mark::of(MarkKind::ScaleDown, Evidence::of(end, life.removal, format!("Removed node {}", life.name)))
        } else {
            let edges = [end.time - LEAD_TIME, end.time + TOGETHER];
            let [first, last] = edges.map(|edge| supply.partition_point(|noted| noted.time <= edge));
            let by_autoscaler = life.departure().is_some_and(|departure| departure.closed_by_other);
            let kind = if by_autoscaler { MarkKind::ScaleDown } else { MarkKind::Failure };
            Mark::of(kind, life.loss(end, &supply[first..last]))
        });
    }
    marks
}

fn merged(mut marks: Vec<Mark>, period: Period) -> Vec<Mark> {
    let part = (period.length().0 / PARTS).max(1);
    marks.sort_by_key(|mark| mark.period.since);
    let (mut places, mut merged) = (BTreeMap::new(), Vec::<Mark>::new());
    for mark in marks {
        let place = (mark.kind, (mark.period.since - period.since).0.max(0) / part);
        let at = *places.entry(place).or_insert(merged.len());
        match merged.get_mut(at) {
            Some(first) => {
                (first.count, first.period.until) = (first.count + 1, first.period.until.max(mark.period.until))
            }
            None => merged.push(mark),
        }
    }
    merged
}
