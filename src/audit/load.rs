//! Nodes, pending pods and requests over time, from the rollups by minute.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, Question, Window,
    inquiry::{Found, Inquiry, Period, inquire},
    telling::{Telling, answer_by_sheet, stamp},
};
use crate::{
    model::*,
    report::{Sheet, amount, count, list},
    store::{
        Reader,
        facts::{Fact, GroupLoad, Load, Noted, Topic},
    },
};

const MINUTE: Span = Span::minutes(1);
const POINTS: u32 = 24;
const MAX_POINTS: u32 = 2000;

/// Show nodes by group, pending pods, and requested against allocatable capacity over time
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct LoadOverTime {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    /// About how many steps, each of whole minutes; at most 2000 [default: 24]
    #[arg(long, value_name = "N")]
    pub points: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LoadSeries {
    #[serde(flatten)]
    pub period: Period,
    #[serde(flatten)]
    pub telling: Telling,
    pub step: Span,
    pub points: Vec<LoadPoint>,
}

/// As things stood at the end of the step that begins at `time`, but `most_pending` is of the whole step.
#[derive(Debug, Serialize, JsonSchema)]
pub struct LoadPoint {
    pub time: Time,
    #[serde(flatten)]
    pub load: Load,
}

impl Question for LoadOverTime {
    type Answer = LoadSeries;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<LoadSeries, AuditError> {
        let trace = async |inquiry: &mut Inquiry<'_>| {
            let period = inquiry.period(self.window)?;
            let step = step(period, self.points.unwrap_or(POINTS));
            let (minutes, mut telling) = (minutes(inquiry, period).await?, inquiry.telling(period).await?);
            telling.summary.extend(peaks(&minutes, period));
            Ok(LoadSeries { period, telling, step, points: points(minutes, period, step) })
        };
        inquire(reader, now, trace).await
    }
}

pub(super) fn step(period: Period, points: u32) -> Span {
    MINUTE * (1 + (period.length().0 - 1).max(0) / (MINUTE * points.clamp(1, MAX_POINTS).into()).0)
}

/// The load at the start of the period, and after each minute of it that changed it.
pub(super) async fn minutes(inquiry: &mut Inquiry<'_>, period: Period) -> Found<Vec<LoadPoint>> {
    let mut facts = rollups(inquiry, period).await?;
    // The minute that the period ends in has no row up to then.
    facts.extend(inquiry.view.open_facts(period.until).await?);
    Ok(loads(facts, period))
}

/// As `minutes`, but to the end of the last minute. So it folds nothing, unless that minute has no row yet.
pub(super) async fn whole_minutes(inquiry: &mut Inquiry<'_>, period: Period) -> Found<Vec<LoadPoint>> {
    let last = period.until - Span::millis(1);
    let whole = Period { until: last + Span(MINUTE.0 - 1 - last.0.rem_euclid(MINUTE.0)), ..period };
    match inquiry.view.last_facts(Topic::Load, "", Time::NEVER, 1).await?.pop() {
        Some(newest) if newest.time > whole.until => Ok(loads(rollups(inquiry, whole).await?, period)),
        _ => minutes(inquiry, period).await,
    }
}

async fn rollups(inquiry: &mut Inquiry<'_>, period: Period) -> Found<Vec<Noted>> {
    let mut facts = inquiry.view.last_facts(Topic::Load, "", period.since - Span::millis(1), 1).await?;
    facts.extend(inquiry.view.facts(Topic::Load, Some(""), period.times()).await?);
    Ok(facts)
}

fn loads(facts: Vec<Noted>, period: Period) -> Vec<LoadPoint> {
    let points = facts.into_iter().filter_map(|noted| match noted.fact {
        Fact::Load(load) if noted.time < period.since => {
            Some(LoadPoint { time: period.since, load: Load { most_pending: load.pending, ..load } })
        }
        Fact::Load(load) => Some(LoadPoint { time: noted.time, load }),
        _ => None,
    });
    points.collect()
}

pub(super) fn peaks(minutes: &[LoadPoint], period: Period) -> Option<String> {
    let nodes = |point: &LoadPoint| point.load.groups.values().map(|group| group.nodes).sum::<u32>();
    let (first, last, most) = (nodes(minutes.first()?), nodes(minutes.last()?), minutes.iter().map(nodes).max()?);
    let pending = count(minutes.iter().map(|point| point.load.most_pending).max()?, "pod");
    Some(format!(
        "The cluster went from {first} to {} {period}, and had {most} at most. Up to {pending} waited at once.",
        count(last, "node")
    ))
}

pub(super) fn points(minutes: Vec<LoadPoint>, period: Period, step: Span) -> Vec<LoadPoint> {
    let (mut minutes, mut load, mut points) = (minutes.into_iter().peekable(), Load::default(), Vec::new());
    let mut time = period.since - Span(period.since.0.rem_euclid(MINUTE.0));
    while time < period.until || points.is_empty() {
        let (end, mut most_pending) = (time + step, load.pending);
        while let Some(minute) = minutes.next_if(|minute| minute.time < end || end >= period.until) {
            (most_pending, load) = (most_pending.max(minute.load.most_pending), minute.load);
        }
        points.push(LoadPoint { time, load: Load { most_pending, ..load.clone() } });
        time = end;
    }
    points
}

impl LoadSeries {
    fn sheet(&self) -> Sheet {
        let row = |LoadPoint { time, load }: &LoadPoint| {
            let sum = |part: fn(&GroupLoad) -> i64| load.groups.values().map(part).fold(0, i64::wrapping_add);
            let (asked, has) = (sum(|it| it.requested.millicores), sum(|it| it.allocatable.millicores));
            let named = load.groups.iter().filter(|(group, _)| !group.is_empty());
            let groups = list(named.map(|(group, load)| format!("{group} {}", load.nodes)));
            let (nodes, cores) = (sum(|it| it.nodes.into()), format!("{} of {}", amount(CPU, asked), amount(CPU, has)));
            [stamp(*time), nodes.to_string(), load.most_pending.to_string(), cores, groups]
        };
        let head = ["From", "Nodes", "Most pending", "Cores requested", "Groups"];
        self.telling.sheet(|sheet| sheet.table(None, head, self.points.iter().map(row)))
    }
}
answer_by_sheet!(LoadSeries);
