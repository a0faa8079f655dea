//! What keeps nodes from being removed, ranked by what that has cost.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, Question, Window, advice,
    bill::{Bill, NO_HOURS, Tariff},
    fleet,
    inquiry::{EVER, Inquiry, Period, inquire, spells},
    telling::{Evidence, TOP, Telling, answer_by_sheet, figure},
};
use crate::{
    model::*,
    report::{Sheet, count, list},
    store::{
        Reader,
        facts::{Fact, Noted, Topic},
    },
};

/// Rank what keeps nodes from being removed, by the node-hours and money that it has cost
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Blockers {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    /// How many to list [default: 10]
    #[arg(long, value_name = "N")]
    pub top: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct BlockerRanking {
    #[serde(flatten)]
    pub period: Period,
    #[serde(flatten)]
    pub telling: Telling,
    /// Also of those that are not listed.
    pub total: Bill,
    pub blockers: Vec<BlockerCost>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct BlockerCost {
    pub what: String,
    pub remedy: String,
    #[serde(flatten)]
    pub bill: Bill,
    /// How many nodes it has held.
    pub nodes: usize,
    /// Those that it holds at the end of the period.
    pub holding: Vec<Str>,
}

struct Tally<'a> {
    remedy: String,
    bill: Bill,
    nodes: BTreeSet<&'a Str>,
    holding: Vec<Str>,
    longest: (Span, &'a Noted),
}

impl Question for Blockers {
    type Answer = BlockerRanking;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<BlockerRanking, AuditError> {
        let rank = async |inquiry: &mut Inquiry<'_>| {
            let period = inquiry.period(self.window)?;
            let tariff = Tariff::read(inquiry, None).await?;
            let nodes = inquiry.view.facts(Topic::Node, None, EVER..=period.until).await?;
            let verdicts = inquiry.view.facts(Topic::Verdict, None, EVER..=period.until).await?;
            let tallies = tally(&nodes, &verdicts, &tariff, period);
            Ok(ranking(tallies, period, self.top.unwrap_or(TOP), inquiry.telling(period).await?))
        };
        inquire(reader, now, rank).await
    }
}

fn tally<'a>(nodes: &[Noted], verdicts: &'a [Noted], tariff: &Tariff, period: Period) -> BTreeMap<String, Tally<'a>> {
    let lives = fleet::lives(nodes);
    let groups: BTreeMap<_, _> = lives.iter().map(|life| ((life.name, life.joined.position), life.group)).collect();
    let mut tallies = BTreeMap::new();
    for (noted, until) in spells(verdicts, Time::NEVER) {
        let (Fact::Verdict(ruling), Some(held)) = (&noted.fact, period.clip(noted.time, until)) else { continue };
        let node = &noted.subject;
        let group = groups.range((node, 0)..=(node, noted.position)).next_back().and_then(|(_, group)| *group);
        let Some(advice::Obstacle { what, remedy }) = advice::obstacle(ruling, node, group) else { continue };
        let (bill, nodes, holding) = Default::default();
        let tally =
            tallies.entry(what).or_insert(Tally { remedy, bill, nodes, holding, longest: (held.length(), noted) });
        tally.bill += tariff.bill(group, held);
        tally.nodes.insert(node);
        tally.holding.extend((until == Time::NEVER).then(|| node.clone()));
        if held.length() > tally.longest.0 {
            tally.longest = (held.length(), noted);
        }
    }
    tallies
}

fn ranking(tallies: BTreeMap<String, Tally>, period: Period, top: u32, mut telling: Telling) -> BlockerRanking {
    let mut ranked: Vec<_> = tallies.into_iter().filter(|(_, tally)| tally.bill.node_hours > NO_HOURS).collect();
    let total: Bill = ranked.iter().map(|(_, tally)| tally.bill).sum();
    ranked.sort_by(|(_, a), (_, b)| b.bill.weight(total.is_priced()).total_cmp(&a.bill.weight(total.is_priced())));
    match ranked.first() {
        None => telling.say(format!("Nothing but their use kept nodes from being removed {period}.")),
        Some((what, Tally { bill, remedy, holding, .. })) => {
            telling.say(format!("{} kept nodes {period}, for {total}.", count(ranked.len(), "blocker")));
            telling.say(format!("The worst is {what} ({bill}). To end that, {remedy}."));
            telling.summary.extend((!holding.is_empty()).then(|| format!("It still holds {}.", list(holding))));
        }
    }
    if !total.is_priced() {
        telling.say(format!("{} node-hours have no price, so the ranking is by hours.", figure(total.unpriced_hours)));
    }
    ranked.truncate(top as usize);
    let cost = |(what, Tally { remedy, bill, nodes, holding, longest: (_, noted) })| {
        if let Fact::Verdict(ruling) = &noted.fact {
            telling.cite(Evidence::of(
                noted,
                Some(ruling.decision),
                format!("Node {}: {}", noted.subject, ruling.verdict),
            ));
        }
        BlockerCost { what, remedy, bill, nodes: nodes.len(), holding }
    };
    let blockers = ranked.into_iter().map(cost).collect();
    BlockerRanking { period, telling, total, blockers }
}

impl BlockerRanking {
    fn sheet(&self) -> Sheet {
        let row = |BlockerCost { what, remedy, bill, nodes, holding }: &BlockerCost| {
            [
                figure(bill.node_hours),
                bill.money(),
                nodes.to_string(),
                holding.len().to_string(),
                what.clone(),
                remedy.clone(),
            ]
        };
        let head = ["Node-hours", "Cost", "Nodes", "Still", "Blocker", "Remedy"];
        self.telling.sheet(|sheet| sheet.table(None, head, self.blockers.iter().map(row)))
    }
}
answer_by_sheet!(BlockerRanking);
