//! A period in the form that a chart takes: columns of load, and marks. Its size follows `points`, not the period.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, Question, Window,
    inquiry::{Inquiry, Period, inquire},
    load::{self, LoadPoint},
    marks::{self, Mark},
    telling::{Telling, answer_by_sheet, stamp},
};
use crate::{
    model::*,
    report::Sheet,
    store::{
        Reader,
        facts::{Capacity, GroupLoad},
    },
};

const POINTS: u32 = 720;

/// Mark a period's resizes, failures, backoffs, changes, restarts and gaps; as JSON, with its load in columns
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    /// About how many steps, each of whole minutes; at most 2000 [default: 720]
    #[arg(long, value_name = "N")]
    pub points: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Chronicle {
    #[serde(flatten)]
    pub period: Period,
    #[serde(flatten)]
    pub telling: Telling,
    /// All that the log covers.
    pub log: Period,
    /// The log is being written, so its present is the wall clock.
    pub live: bool,
    pub step: Span,
    #[serde(flatten)]
    pub columns: Columns,
    /// Oldest first.
    pub marks: Vec<Mark>,
}

/// Each has a value for each step: as things stood at its end, unless it says otherwise.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Columns {
    /// When each step begins.
    pub times: Vec<Time>,
    /// By group. Nodes of no group are under the empty name.
    pub nodes: BTreeMap<Str, Vec<u32>>,
    /// The most pods that waited at once during the step.
    pub pending: Vec<u32>,
    /// A time in the step at which pods waited, if the number rose or fell in it and a wait outlasted its minute.
    pub pending_at: Vec<Option<Time>>,
    pub requested: CapacityColumns,
    pub allocatable: CapacityColumns,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct CapacityColumns {
    pub millicores: Vec<i64>,
    pub memory: Vec<i64>,
    pub gpus: Vec<i64>,
}

impl Question for Timeline {
    type Answer = Chronicle;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<Chronicle, AuditError> {
        let chart = async |inquiry: &mut Inquiry<'_>| {
            let (period, log) = (inquiry.period(self.window)?, inquiry.period(Window::default())?);
            let step = load::step(period, self.points.unwrap_or(POINTS));
            let (minutes, mut telling) = (load::whole_minutes(inquiry, period).await?, inquiry.telling(period).await?);
            telling.summary.extend(load::peaks(&minutes, period));
            let live = inquiry.view.last_moment().await? < Some(log.until);
            let (columns, marks) = (Columns::of(minutes, period, step), marks::within(inquiry, period).await?);
            Ok(Chronicle { period, telling, log, live, step, columns, marks })
        };
        inquire(reader, now, chart).await
    }
}

impl Columns {
    fn of(minutes: Vec<LoadPoint>, period: Period, step: Span) -> Self {
        let waits: Vec<_> = minutes.iter().map(|minute| (minute.time, minute.load.pending)).collect();
        let points = load::points(minutes, period, step);
        let mut columns = Self::default();
        for (at, LoadPoint { time, load }) in points.iter().enumerate() {
            columns.times.push(*time);
            for (name, group) in &load.groups {
                columns.nodes.entry(name.clone()).or_insert_with(|| vec![0; points.len()])[at] = group.nodes;
            }
            let [first, end] = [*time, *time + step].map(|edge| waits.partition_point(|(time, _)| *time < edge));
            let worst = waits[first..end].iter().filter(|(_, pods)| *pods > 0).max_by_key(|(_, pods)| pods);
            columns.pending.push(load.most_pending);
            columns.pending_at.push(worst.map(|(time, _)| *time));
            columns.requested.push_sum(load.groups.values(), |group| group.requested);
            columns.allocatable.push_sum(load.groups.values(), |group| group.allocatable);
        }
        columns
    }
}

impl CapacityColumns {
    fn push_sum<'a>(&mut self, groups: impl Iterator<Item = &'a GroupLoad>, part: fn(&GroupLoad) -> Capacity) {
        let mut sum = Capacity::default();
        groups.for_each(|group| sum.add(part(group), 1));
        self.millicores.push(sum.millicores);
        self.memory.push(sum.memory);
        self.gpus.push(sum.gpus);
    }
}

impl Chronicle {
    fn sheet(&self) -> Sheet {
        let row = |mark: &Mark| [stamp(mark.period.since), mark.count.to_string(), mark.text.clone()];
        self.telling.sheet(|sheet| sheet.table(None, ["From", "Events", "The first"], self.marks.iter().map(row)))
    }
}
answer_by_sheet!(Chronicle);
