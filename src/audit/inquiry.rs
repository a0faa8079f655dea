//! One question's look at the log: the time that the log covers, and where it cannot be trusted.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    AuditError, Moment, Window,
    telling::{Telling, lasted, stamp},
};
use crate::{
    model::*,
    store::{
        Lapse, Position, Reader, Trouble, View,
        facts::{Fact, Noted, Topic},
    },
};

pub(super) const EVER: Time = Time(i64::MIN);
/// A watch that lists again is stale for a moment, which hides nothing.
const BLINK: Span = Span::seconds(1);
/// A running tidelog notes more often than this that it is watching.
const HEARTBEAT: Span = Span::minutes(1);
const MAX_CAVEATS: usize = 5;

pub(super) struct Inquiry<'a> {
    pub view: &'a mut View,
    pub start: Time,
    last_moment: Time,
    now: Time,
}

pub(super) enum Snag {
    Store(Trouble),
    Question(AuditError),
}

pub(super) type Found<T> = Result<T, Snag>;

impl From<Trouble> for Snag {
    fn from(trouble: Trouble) -> Self {
        Self::Store(trouble)
    }
}

pub(super) fn not_found(message: String) -> Snag {
    Snag::Question(AuditError::NotFound(message))
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Period {
    pub since: Time,
    pub until: Time,
}

impl Period {
    pub(super) fn times(self) -> RangeInclusive<Time> {
        self.since..=self.until
    }

    /// What it shares with another, if anything.
    pub(super) fn clip(self, since: Time, until: Time) -> Option<Self> {
        Some(Self { since: self.since.max(since), until: self.until.min(until) }).filter(|it| it.since <= it.until)
    }

    pub(super) fn length(self) -> Span {
        self.until - self.since
    }
}

impl std::fmt::Display for Period {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "from {} to {}", stamp(self.since), stamp(self.until))
    }
}

/// A time in which tidelog could not see, record or act in full.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Outage {
    pub kind: OutageKind,
    #[serde(flatten)]
    pub period: Period,
    pub position: Position,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutageKind {
    Gap,
    Blind,
    GrowOnly,
    GroupUnreadable,
}

pub(super) async fn inquire<T>(
    reader: &Reader,
    now: Time,
    ask: impl AsyncFnOnce(&mut Inquiry<'_>) -> Found<T>,
) -> Result<T, AuditError> {
    let read = async |view: &mut View| {
        view.require_facts().await?;
        let Some((start, last_moment)) = view.first_moment().await?.zip(view.last_moment().await?) else {
            return Ok(Err(AuditError::NotFound("the log holds no record yet".into())));
        };
        match ask(&mut Inquiry { view, start, last_moment, now: now.max(last_moment) }).await {
            Ok(answer) => Ok(Ok(answer)),
            Err(Snag::Question(error)) => Ok(Err(error)),
            Err(Snag::Store(trouble)) => Err(trouble),
        }
    };
    reader.read(read).await?
}

impl Inquiry<'_> {
    pub fn moment(&self, at: Option<Moment>) -> Found<Time> {
        let at = at.map_or(self.now, |at| at.resolve(self.now));
        self.within_log(at, at).map(|period| period.until)
    }

    /// As much of the window as the log covers.
    pub fn period(&self, window: Window) -> Found<Period> {
        let times = window.resolve(self.now).map_err(Snag::Question)?;
        self.within_log(times.start, times.end)
    }

    fn within_log(&self, since: Time, until: Time) -> Found<Period> {
        let whole = Period { since: self.start, until: self.now };
        whole.clip(since, until).ok_or_else(|| not_found(format!("the log runs {whole}: ask about a time within that")))
    }

    /// An empty answer that has the period's caveats.
    pub async fn telling(&mut self, period: Period) -> Found<Telling> {
        Ok(Telling { caveats: self.caveats(period).await?, ..Telling::default() })
    }

    pub async fn caveats(&mut self, period: Period) -> Found<Vec<String>> {
        let mut outages = self.outages(period).await?;
        outages.retain(|outage| matches!(outage.kind, OutageKind::Gap | OutageKind::Blind));
        outages.sort_by_key(|outage| std::cmp::Reverse(outage.period.length()));
        let rest = outages.split_off(outages.len().min(MAX_CAVEATS)).len();
        let mut caveats: Vec<_> = outages.into_iter().map(|outage| outage.text + ".").collect();
        caveats.extend((rest > 0).then(|| format!("`tidelog audit incident` lists {rest} more gaps and blind times.")));
        for Lapse { since, until, has_expired, .. } in self.view.lapses() {
            let left = if *has_expired { "nothing is" } else { "only decisions, their outcomes and summaries are" };
            let lapse = period.clip(*since, *until).filter(|_| period.since < *until);
            caveats.extend(lapse.map(|lapse| format!("Past its retention, {left} left of the time {lapse}.")));
        }
        if period.until - self.last_moment > HEARTBEAT {
            caveats.push(format!("The log ends at {}; nothing later is known.", stamp(self.last_moment)));
        }
        Ok(caveats)
    }

    /// Those that touch the period, oldest first.
    pub async fn outages(&mut self, period: Period) -> Found<Vec<Outage>> {
        let mut outages: Vec<Outage> = Vec::new();
        // One is noted only when tidelog is back, which may be long after the period.
        for topic in [Topic::Run, Topic::Blind, Topic::GrowOnly, Topic::Unreadable] {
            let facts = self.view.facts(topic, None, EVER..=Time::NEVER).await?;
            for (noted, until) in spells(&facts, self.now) {
                let (kind, impairment, until) = match (&noted.fact, topic) {
                    (Fact::Gap(gap), _) => (OutageKind::Gap, gap, noted.time),
                    (Fact::Impaired(it), Topic::Blind) => (OutageKind::Blind, it, until),
                    (Fact::Impaired(it), Topic::GrowOnly) => (OutageKind::GrowOnly, it, until),
                    (Fact::Impaired(it), _) => (OutageKind::GroupUnreadable, it, until),
                    _ => continue,
                };
                let since = impairment.from.unwrap_or(noted.time);
                // A blind time is noted again when its cause changes.
                let earlier =
                    outages.pop_if(|it| kind == OutageKind::Blind && (it.kind, it.period.since) == (kind, since));
                let (period, position) = (Period { since, until }, earlier.map_or(noted.position, |it| it.position));
                let what = match kind {
                    OutageKind::Gap => "The log has a gap".into(),
                    OutageKind::Blind => "tidelog was blind".into(),
                    OutageKind::GrowOnly => "tidelog could remove no node".into(),
                    OutageKind::GroupUnreadable => format!("Group {} could not be read", noted.subject),
                };
                let text = format!("{what} for {}, {period}: {}", lasted(period.length()), impairment.cause);
                outages.push(Outage { kind, period, position, text });
            }
        }
        outages.retain(|it| it.kind == OutageKind::Gap || it.period.length() >= BLINK);
        outages.retain(|it| period.clip(it.period.since, it.period.until).is_some());
        outages.sort_by_key(|outage| outage.period.since);
        Ok(outages)
    }
}

/// Each fact with the time of its subject's next one, or else `end`.
pub(super) fn spells(facts: &[Noted], end: Time) -> impl Iterator<Item = (&Noted, Time)> {
    let until =
        move |at: usize| facts.get(at + 1).filter(|next| next.subject == facts[at].subject).map_or(end, |it| it.time);
    facts.iter().enumerate().map(move |(at, noted)| (noted, until(at)))
}
