//! Where the time of a pod's wait went.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    audit::{
        fleet,
        inquiry::{EVER, Found, Period},
        supply::LEAD_TIME,
        telling::lasted,
    },
    model::*,
    store::{
        View,
        facts::{Fact, Noted, Topic},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitedFor {
    /// The scheduler had refused it, and tidelog had no verdict yet.
    Decision,
    Blocked,
    /// Until the cloud listed an instance that did not then fail.
    Cloud,
    /// From then until that node was ready.
    Boot,
    Scheduler,
}

/// One bar of the waterfall.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Leg {
    pub waited_for: WaitedFor,
    #[serde(flatten)]
    pub period: Period,
    pub decision: Option<Uid>,
    pub verdict: Option<PodVerdict>,
}

impl Leg {
    /// Its end is set when the next begins.
    pub(super) fn begin(waited_for: WaitedFor, since: Time) -> Self {
        Self { waited_for, period: Period { since, until: since }, decision: None, verdict: None }
    }

    pub(super) fn judged(since: Time, decision: Uid, verdict: &PodVerdict) -> Self {
        let waited_for = match verdict {
            PodVerdict::Awaiting { .. } => WaitedFor::Cloud,
            PodVerdict::Fits { .. } | PodVerdict::Nominated { .. } => WaitedFor::Scheduler,
            _ => WaitedFor::Blocked,
        };
        Self { decision: Some(decision), verdict: Some(verdict.clone()), ..Self::begin(waited_for, since) }
    }

    pub(super) fn awaited_group(&self) -> Option<&Str> {
        match &self.verdict {
            Some(PodVerdict::Awaiting { group, .. }) => Some(group),
            _ => None,
        }
    }
}

/// Ends each leg, and splits those that await a node. Also gives the awaited groups' purchases and setbacks.
pub async fn complete(
    view: &mut View,
    mut legs: Vec<Leg>,
    end: Time,
    node: Option<&Str>,
) -> Found<(Vec<Leg>, Vec<Noted>)> {
    // A pod's seat changes whenever a node ahead of it arrives.
    legs.dedup_by(|next, leg| next.awaited_group().is_some() && next.awaited_group() == leg.awaited_group());
    let ends: Vec<_> = legs.iter().skip(1).map(|leg| leg.period.since).chain([end]).collect();
    let facts = match node {
        Some(node) => view.facts(Topic::Node, Some(node), EVER..=end).await?,
        None => Vec::new(),
    };
    let home = fleet::lives(&facts).pop();
    let (mut whole, mut news) = (Vec::new(), Vec::new());
    for (mut leg, until) in legs.into_iter().zip(ends) {
        leg.period.until = until.max(leg.period.since);
        let Some(group) = leg.awaited_group() else {
            whole.push(leg);
            continue;
        };
        let Period { since, until } = leg.period;
        let supply = view.facts(Topic::Supply, Some(group), since - LEAD_TIME..=until).await?;
        let home =
            home.as_ref().filter(|life| life.group == Some(group) && life.ready.is_none_or(|it| it.time > since));
        let ready = home.and_then(|life| life.ready).map_or(until, |noted| noted.time).clamp(since, until);
        let launched =
            launched(&supply, &leg, home.map(|life| &life.node.instance)).unwrap_or(ready).clamp(since, ready);
        let parts = [
            (WaitedFor::Cloud, since, launched),
            (WaitedFor::Boot, launched, ready),
            (WaitedFor::Scheduler, ready, until),
        ];
        whole.extend(parts.map(|(waited_for, since, until)| Leg {
            waited_for,
            period: Period { since, until },
            ..leg.clone()
        }));
        news.extend(supply.into_iter().filter(|noted| match &noted.fact {
            Fact::Bought(bought) => Some(bought.decision) == leg.decision,
            fact => matches!(fact, Fact::SetBack(..) | Fact::Slow(..)) && noted.time > since,
        }));
    }
    whole.retain(|leg| leg.period.length() > Span::ZERO);
    Ok((whole, news))
}

/// When the instance that the pod waited for was listed. A pod that is not bound to it cannot tell which that is.
fn launched(supply: &[Noted], leg: &Leg, instance: Option<&Str>) -> Option<Time> {
    let lists = |noted: &Noted, instance: Option<&Str>| matches!(&noted.fact, Fact::Launched(instances) if instance.is_none_or(|it| instances.contains(it)));
    if let Some(own) = supply.iter().rfind(|noted| instance.is_some() && lists(noted, instance)) {
        return Some(own.time);
    }
    let is_turn = |noted: &Noted| match &noted.fact {
        Fact::Bought(_) => noted.time <= leg.period.since,
        fact => matches!(fact, Fact::SetBack(..)),
    };
    let since_turn = &supply[supply.iter().rposition(is_turn).unwrap_or(0)..];
    since_turn.iter().find(|noted| lists(noted, None)).map(|noted| noted.time)
}

/// `20ms waiting for a decision, 1m10s for the node to boot`.
pub fn split(legs: &[Leg]) -> String {
    let parts = [
        (WaitedFor::Decision, "for a decision"),
        (WaitedFor::Blocked, "blocked"),
        (WaitedFor::Cloud, "for the cloud"),
        (WaitedFor::Boot, "for a node to boot"),
        (WaitedFor::Scheduler, "for the scheduler"),
    ];
    let part = |(waited_for, words)| {
        let lengths = legs.iter().filter(|leg| leg.waited_for == waited_for).map(|leg| leg.period.length());
        Some(format!("{} {words}", lasted(lengths.reduce(|a, b| a + b)?)))
    };
    parts.into_iter().filter_map(part).collect::<Vec<_>>().join(", ")
}
