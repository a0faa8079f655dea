//! Which workloads and namespaces drove growth and cost.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, Question, Window,
    bill::{Bill, NO_HOURS, Tariff},
    fleet,
    inquiry::{EVER, Found, Inquiry, Period, inquire},
    supply::{self, LEAD_TIME, Order},
    telling::{TOP, Telling, answer_by_sheet, figure},
};
use crate::{
    model::*,
    report::{Sheet, count},
    store::{
        Reader, View,
        facts::{Fact, Noted, Topic, Usage, WorkloadId},
    },
};

const PURCHASES_CITED: usize = 3;

/// Rank the workloads and namespaces that drove growth and cost
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Drivers {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    /// How many of each to list [default: 10]
    #[arg(long, value_name = "N")]
    pub top: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DriverRanking {
    #[serde(flatten)]
    pub period: Period,
    #[serde(flatten)]
    pub telling: Telling,
    /// Of all nodes.
    pub total: Bill,
    /// The part of it that no pod requested.
    pub idle: Bill,
    /// The dearest, and then any others that are among those that had the most nodes bought.
    pub workloads: Vec<Driver>,
    pub namespaces: Vec<Driver>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Driver {
    pub name: String,
    /// A purchase is shared by pods, and counts only the instances that came.
    pub nodes_bought: f64,
    /// The share of their nodes that its pods requested.
    #[serde(flatten)]
    pub bill: Bill,
    pub core_hours: f64,
    pub gib_hours: f64,
    pub gpu_hours: f64,
}

#[derive(Clone, Copy, Default)]
struct Account {
    bought: f64,
    usage: Usage,
}

type Accounts = BTreeMap<WorkloadId, Account>;

impl Question for Drivers {
    type Answer = DriverRanking;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<DriverRanking, AuditError> {
        let rank = async |inquiry: &mut Inquiry<'_>| {
            let (period, top) = (inquiry.period(self.window)?, self.top.unwrap_or(TOP) as usize);
            let mut telling = inquiry.telling(period).await?;
            let mut accounts = usage(inquiry.view, period).await?;
            let tariff = Tariff::read(inquiry, None).await?;
            let nodes = inquiry.view.facts(Topic::Node, None, EVER..=period.until).await?;
            let total: Bill = fleet::lives(&nodes)
                .iter()
                .filter_map(|life| Some(tariff.bill(life.group, life.within(period)?)))
                .sum();
            let idle = idle(total, &accounts);
            let unused = Ratio::from_f64(idle.node_hours / total.node_hours.max(NO_HOURS));
            telling.say(format!("Nodes ran for {total}, {period}. No pod requested {unused} of those hours."));

            let supply = inquiry.view.facts(Topic::Supply, None, period.since - LEAD_TIME..=period.until).await?;
            let bought = share_purchases(&supply, period, &mut accounts, &mut telling);
            let workloads = ranked(&accounts, WorkloadId::to_string, total.is_priced(), top);
            let namespaces = ranked(&accounts, |workload| workload.namespace.to_string(), total.is_priced(), top);
            if let Some((first, namespace)) = workloads.first().zip(namespaces.first()) {
                telling.say(format!("The largest workload was {}, at {}.", first.name, first.bill));
                telling.say(format!("The largest namespace was {}, at {}.", namespace.name, namespace.bill));
            }
            let grower = workloads
                .iter()
                .filter(|it| it.nodes_bought > 0.0)
                .max_by(|a, b| a.nodes_bought.total_cmp(&b.nodes_bought));
            let most = grower.map(|it| format!(", {} of them because of {}", figure(it.nodes_bought), it.name));
            telling.say(format!("tidelog bought {}{}.", count(bought, "node"), most.unwrap_or_default()));
            if !total.is_priced() {
                telling.say(format!(
                    "{} node-hours have no price, so the ranking is by hours.",
                    figure(total.unpriced_hours)
                ));
            }
            Ok(DriverRanking { period, telling, total, idle, workloads, namespaces })
        };
        inquire(reader, now, rank).await
    }
}

/// That of the segments that ended in the period, put right at each end by what its segment had used so far.
async fn usage(view: &mut View, Period { since, until }: Period) -> Found<Accounts> {
    let whole = view.facts(Topic::Usage, Some(""), since + Span::millis(1)..=until).await?;
    let mut accounts = Accounts::new();
    for (facts, sign) in [(whole, 1.0), (view.open_facts(until).await?, 1.0), (view.open_facts(since).await?, -1.0)] {
        for noted in facts {
            let Fact::Usage(usage) = noted.fact else { continue };
            usage
                .into_iter()
                .for_each(|(workload, usage)| accounts.entry(workload).or_default().usage.add(&usage, sign));
        }
    }
    Ok(accounts)
}

fn idle(total: Bill, accounts: &Accounts) -> Bill {
    let used: Bill = accounts.values().map(|account| Bill::of(&account.usage)).sum();
    let rest = |total: f64, used: f64| (total - used).max(0.0);
    Bill {
        node_hours: rest(total.node_hours, used.node_hours),
        cost: total.cost.map(|cost| rest(cost, used.cost.unwrap_or(0.0))),
        unpriced_hours: rest(total.unpriced_hours, used.unpriced_hours),
    }
}

/// Gives the number of nodes, and cites the largest purchases.
fn share_purchases(supply: &[Noted], period: Period, accounts: &mut Accounts, telling: &mut Telling) -> usize {
    let launches = supply::launches(supply).into_iter().filter(|launch| !launch.failed);
    let orders: Vec<Order> =
        launches.filter_map(|it| it.order).filter(|(noted, _)| noted.time >= period.since).collect();
    for (_, bought) in &orders {
        let pods: u32 = bought.causes.iter().map(|cause| cause.pods).sum();
        for cause in &bought.causes {
            accounts.entry(cause.culprit().clone()).or_default().bought += f64::from(cause.pods) / f64::from(pods);
        }
    }
    let mut filled: Vec<_> = orders.chunk_by(|a, b| std::ptr::eq(a.0, b.0)).collect();
    filled.sort_by_key(|nodes| std::cmp::Reverse(nodes.len()));
    filled
        .iter()
        .take(PURCHASES_CITED)
        .filter_map(|nodes| supply::evidence(nodes[0].0))
        .for_each(|it| telling.cite(it));
    orders.len()
}

fn ranked(accounts: &Accounts, name: impl Fn(&WorkloadId) -> String, by_cost: bool, top: usize) -> Vec<Driver> {
    let mut sums = BTreeMap::<_, Account>::new();
    for (workload, Account { bought, usage }) in accounts {
        let sum = sums.entry(name(workload)).or_default();
        sum.bought += bought;
        sum.usage.add(usage, 1.0);
    }
    let driver = |(name, Account { bought, usage })| {
        let Usage { core_hours, gib_hours, gpu_hours, .. } = usage;
        Driver { name, nodes_bought: bought, bill: Bill::of(&usage), core_hours, gib_hours, gpu_hours }
    };
    let mut drivers: Vec<_> = sums.into_iter().map(driver).collect();
    drivers.retain(|it| it.nodes_bought > 0.0 || it.bill.node_hours > NO_HOURS);
    drivers.sort_by(|a, b| b.bill.weight(by_cost).total_cmp(&a.bill.weight(by_cost)));
    let mut bought: Vec<_> = drivers.iter().map(|it| it.nodes_bought).collect();
    bought.sort_by(|a, b| b.total_cmp(a));
    let first_left_out = bought.get(top).copied().unwrap_or(0.0);
    drivers
        .into_iter()
        .enumerate()
        .filter(|(rank, it)| *rank < top || it.nodes_bought > first_left_out)
        .map(|(_, it)| it)
        .collect()
}

impl DriverRanking {
    fn sheet(&self) -> Sheet {
        let row = |it: &Driver| {
            let [bought, nodes, cores, gpus] =
                [it.nodes_bought, it.bill.node_hours, it.core_hours, it.gpu_hours].map(figure);
            [it.name.clone(), bought, it.bill.money(), nodes, cores, gpus]
        };
        let head = |first| [first, "Nodes bought", "Cost", "Node-hours", "Core-hours", "GPU-hours"];
        self.telling.sheet(|sheet| {
            let sheet = sheet.table(None, head("Workload"), self.workloads.iter().map(row));
            sheet.table(None, head("Namespace"), self.namespaces.iter().map(row))
        })
    }
}
answer_by_sheet!(DriverRanking);
