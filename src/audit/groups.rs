//! How each group behaves: boots, failures, backoffs and churn.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, Question, Window,
    bill::{Bill, Tariff},
    fleet::{self, Life, TOGETHER},
    inquiry::{EVER, Inquiry, OutageKind, Period, inquire},
    supply::{self, LEAD_TIME, Launch},
    telling::{Telling, answer_by_sheet, figure, lasted},
};
use crate::{
    model::*,
    report::{Sheet, count, list},
    store::{
        Reader,
        facts::{Fact, Noted, Topic},
    },
};

/// A node that is asked for this soon after one was removed from its group makes up for that one.
const REGRET: Span = Span::minutes(30);

/// Providers' reads may lag by a minute.
const LEAST_PROVISION_TIME: Span = Span::minutes(2);

/// Show each group's boot times, failures, time in backoff, and nodes removed and bought again
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Groups {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct GroupReport {
    #[serde(flatten)]
    pub period: Period,
    #[serde(flatten)]
    pub telling: Telling,
    pub groups: Vec<GroupBehaviour>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct GroupBehaviour {
    pub name: Str,
    /// Instances that appeared, whoever asked for them, and those that tidelog asked for in vain.
    pub launches: usize,
    pub failed: usize,
    pub failure_rate: Option<Ratio>,
    pub boot: Option<BootTimes>,
    pub backoffs: usize,
    pub in_backoff: Span,
    pub removed: usize,
    /// Within 30 minutes.
    pub bought_again: usize,
    /// Removed by others.
    pub lost: usize,
    #[serde(flatten)]
    pub bill: Bill,
}

/// From the request, or else the launch, until the node was ready.
#[derive(Debug, Serialize, JsonSchema)]
pub struct BootTimes {
    pub count: usize,
    pub p50: Span,
    pub p90: Span,
    pub p99: Span,
    pub longest: Span,
    /// A value for `--max-node-provision-time`: twice the p99, in whole minutes. It takes five boots to tell.
    pub proposed_provision_time: Option<Span>,
}

impl Question for Groups {
    type Answer = GroupReport;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<GroupReport, AuditError> {
        let study = async |inquiry: &mut Inquiry<'_>| {
            let period = inquiry.period(self.window)?;
            let (mut telling, tariff) = (inquiry.telling(period).await?, Tariff::read(inquiry, None).await?);
            let known = inquiry.view.facts(Topic::Bounds, None, EVER..=period.until).await?;
            let nodes = inquiry.view.facts(Topic::Node, None, EVER..=period.until).await?;
            let lives = fleet::lives(&nodes);
            let outages = inquiry.outages(period).await?.into_iter();
            let unseen = outages.filter(|it| matches!(it.kind, OutageKind::Gap | OutageKind::Blind));
            let unseen: Vec<_> = unseen.map(|outage| outage.period).collect();
            let (mut groups, mut setbacks) = (Vec::new(), Vec::new());
            for name in BTreeSet::from_iter(known.iter().map(|noted| &noted.subject)) {
                let supply =
                    inquiry.view.facts(Topic::Supply, Some(name), period.since - LEAD_TIME..=period.until).await?;
                let lives: Vec<_> = lives.iter().filter(|life| life.group == Some(name)).collect();
                groups.push(behaviour(name, &supply, &lives, &tariff, period, &unseen));
                setbacks.extend(backoffs(&supply, period).last().and_then(|(noted, _)| supply::evidence(noted)));
            }
            setbacks.into_iter().for_each(|last| telling.cite(last));
            tell(&groups, period, &mut telling);
            Ok(GroupReport { period, telling, groups })
        };
        inquire(reader, now, study).await
    }
}

fn behaviour(
    name: &Str,
    supply: &[Noted],
    lives: &[&Life],
    tariff: &Tariff,
    period: Period,
    unseen: &[Period],
) -> GroupBehaviour {
    let asked = |launch: &Launch| launch.order.map_or(launch.time, |(noted, _)| noted.time);
    let mut launches = supply::launches(supply);
    launches.retain(|launch| asked(launch) >= period.since);
    // Some clouds use an id again.
    let readies: BTreeSet<_> = lives.iter().filter_map(|life| Some((&life.node.instance, life.ready?.time))).collect();
    let boot = |launch: &Launch| {
        let (instance, asked) = (launch.instance.filter(|_| !launch.failed)?, asked(launch));
        let (_, ready) = readies.range((instance, asked)..=(instance, Time::NEVER)).next()?;
        // It may have been ready at any time in between.
        (!unseen.iter().any(|it| asked < it.since && it.since < *ready && *ready <= it.until + TOGETHER))
            .then(|| *ready - asked)
    };
    let mut boots: Vec<_> = launches.iter().filter_map(boot).collect();
    boots.sort_unstable();
    let percentile = |percent: usize| boots[(boots.len() * percent).div_ceil(100) - 1];
    let failed = launches.iter().filter(|launch| launch.failed).count();

    let ends = lives.iter().filter_map(|life| Some((life.ended_in(period)?.time, life.was_removed_by_us())));
    let (mut removed, lost): (Vec<_>, Vec<_>) = ends.partition(|(_, ours)| *ours);
    removed.sort_unstable();
    let mut purchases = launches.iter().filter(|it| it.order.is_some() && !it.failed).map(asked).peekable();
    let is_made_up_for = |(gone, _): &&(Time, bool)| {
        while purchases.next_if(|bought| bought < gone).is_some() {}
        purchases.next_if(|bought| *bought - *gone <= REGRET).is_some()
    };
    let backoffs = backoffs(supply, period);
    GroupBehaviour {
        name: name.clone(),
        launches: launches.len(),
        failed,
        failure_rate: (!launches.is_empty()).then(|| Ratio::of(failed as i64, launches.len() as i64)),
        boot: boots.last().map(|&longest| {
            let [p50, p90, p99] = [50, 90, 99].map(percentile);
            let minutes = (p99 * 2).0.unsigned_abs().div_ceil(60_000).cast_signed();
            let proposed = Span::minutes(minutes).max(LEAST_PROVISION_TIME);
            let proposed_provision_time = (boots.len() >= ENOUGH_BOOTS).then_some(proposed);
            BootTimes { count: boots.len(), p50, p90, p99, longest, proposed_provision_time }
        }),
        backoffs: backoffs.len(),
        in_backoff: backoffs.iter().fold(Span::ZERO, |total, (_, held)| total + held.length()),
        removed: removed.len(),
        bought_again: removed.iter().filter(is_made_up_for).count(),
        lost: lost.len(),
        bill: lives.iter().filter_map(|life| Some(tariff.bill(Some(name), life.within(period)?))).sum(),
    }
}

/// One group's. Each ends the one before.
fn backoffs(supply: &[Noted], period: Period) -> Vec<(&Noted, Period)> {
    let until = |noted: &Noted| if let Fact::SetBack(_, setback) = &noted.fact { Some(setback.until) } else { None };
    let all: BTreeMap<_, _> = supply.iter().filter_map(|noted| Some((noted.time, (noted, until(noted)?)))).collect();
    let nexts = all.keys().skip(1).chain([&Time::NEVER]);
    all.values()
        .zip(nexts)
        .filter_map(|(&(noted, until), next)| Some((noted, period.clip(noted.time, until.min(*next))?)))
        .collect()
}

fn tell(groups: &[GroupBehaviour], period: Period, telling: &mut Telling) {
    let (launches, failed) = groups.iter().fold((0, 0), |(all, failed), it| (all + it.launches, failed + it.failed));
    telling.say(format!("Of {} launched {period}, {failed} failed.", count(launches, "node")));
    if let Some(it) = groups.iter().filter(|it| it.failed > 0).max_by_key(|it| it.failure_rate) {
        let (name, backoff) = (&it.name, lasted(it.in_backoff));
        telling.say(format!(
            "Group {name} failed most, {} of {}, and spent {backoff} in backoff.",
            it.failed, it.launches
        ));
    }
    if let Some((median, name)) = groups.iter().filter_map(|it| Some((it.boot.as_ref()?.p50, &it.name))).max() {
        telling.say(format!("Group {name} is the slowest to boot, at a median of {}.", lasted(median)));
    }
    let proposals = groups.iter().filter_map(|it| Some((it.boot.as_ref()?.proposed_provision_time?, &it.name)));
    if let Some((longest, _)) = proposals.clone().max() {
        let each = list(proposals.map(|(time, name)| format!("{time} for {name}")));
        telling.say(format!(
            "By their boot times, a launch could be given up after {each}. For all of them, set \
             --max-node-provision-time={longest}."
        ));
    }
    if let Some(it) = groups.iter().filter(|it| it.bought_again > 0).max_by_key(|it| it.bought_again) {
        let (name, again, removed) = (&it.name, it.bought_again, count(it.removed, "node"));
        telling.say(format!(
            "Of {removed} removed from group {name}, tidelog bought {again} again within {REGRET}: a longer \
             --scale-down-unneeded-time would keep them."
        ));
    }
}

impl GroupReport {
    fn sheet(&self) -> Sheet {
        let row = |it: &GroupBehaviour| {
            let boot = it.boot.as_ref().map(|boot| [boot.p50, boot.p90, boot.p99].map(|span| lasted(span).to_string()));
            let [p50, p90, p99] = boot.unwrap_or(["-"; 3].map(String::from));
            let [launches, removed, again, lost] =
                [it.launches, it.removed, it.bought_again, it.lost].map(|n| n.to_string());
            let (failed, backoff) =
                (it.failure_rate.map_or("-".into(), |rate| rate.to_string()), lasted(it.in_backoff).to_string());
            let (hours, cost) = (figure(it.bill.node_hours), it.bill.money());
            [it.name.to_string(), launches, failed, p50, p90, p99, backoff, removed, again, lost, hours, cost]
        };
        let head = [
            "Group",
            "Launches",
            "Failed",
            "Boot p50",
            "p90",
            "p99",
            "Backoff",
            "Removed",
            "Rebought",
            "Lost",
            "Node-hours",
            "Cost",
        ];
        self.telling.sheet(|sheet| sheet.table(None, head, self.groups.iter().map(row)))
    }
}
answer_by_sheet!(GroupReport);
