//! Node-hours, and their cost where the provider gave a price.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    inquiry::{EVER, Found, Inquiry, Period},
    telling::figure,
};
use crate::{
    model::*,
    store::facts::{Fact, Topic, Usage},
};

/// Less than this is rounding: a few milliseconds.
pub(super) const NO_HOURS: f64 = 1e-6;

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Bill {
    pub node_hours: f64,
    /// Of the hours that have a price, in the provider's currency. Absent if none has.
    pub cost: Option<f64>,
    pub unpriced_hours: f64,
}

impl Bill {
    pub(super) fn of(usage: &Usage) -> Self {
        let cost = (usage.priced_hours > NO_HOURS).then_some(usage.cost);
        Self { node_hours: usage.node_hours, cost, unpriced_hours: (usage.node_hours - usage.priced_hours).max(0.0) }
    }

    pub(super) fn is_priced(&self) -> bool {
        self.unpriced_hours < NO_HOURS
    }

    /// What to rank by: the cost if all that is ranked has one.
    pub(super) fn weight(&self, by_cost: bool) -> f64 {
        if by_cost { self.cost.unwrap_or(0.0) } else { self.node_hours }
    }

    pub(super) fn money(&self) -> String {
        match self.cost {
            Some(cost) if self.is_priced() => format!("{cost:.2}"),
            Some(cost) => format!("at least {cost:.2}"),
            None => "-".into(),
        }
    }
}

impl std::ops::AddAssign for Bill {
    fn add_assign(&mut self, other: Self) {
        self.node_hours += other.node_hours;
        self.unpriced_hours += other.unpriced_hours;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|a, b| a + b);
    }
}

impl std::iter::Sum for Bill {
    fn sum<I: Iterator<Item = Self>>(bills: I) -> Self {
        let mut total = Self::default();
        bills.for_each(|bill| total += bill);
        total
    }
}

impl std::fmt::Display for Bill {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} node-hours", figure(self.node_hours))?;
        self.cost.map_or(Ok(()), |_| write!(f, ", costing {}", self.money()))
    }
}

/// Each group's prices, with the time from which each held.
pub(super) struct Tariff(BTreeMap<Str, Vec<(Time, Option<Price>)>>);

impl Tariff {
    pub async fn read(inquiry: &mut Inquiry<'_>, group: Option<&str>) -> Found<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for noted in inquiry.view.facts(Topic::Terms, group, EVER..=Time::NEVER).await? {
            if let Fact::Terms(price, _) = noted.fact {
                let prices = groups.entry(noted.subject).or_default();
                // A group's nodes are listed a moment before it is described.
                prices.push((if prices.is_empty() { EVER } else { noted.time }, price));
            }
        }
        Ok(Self(groups))
    }

    /// For one node.
    pub fn bill(&self, group: Option<&Str>, period: Period) -> Bill {
        let prices = group.and_then(|group| self.0.get(group)).map_or(&[(EVER, None)][..], |prices| prices);
        let prices = &prices[prices.partition_point(|(from, _)| *from <= period.since) - 1..];
        let ends = prices.iter().skip(1).map(|(from, _)| *from).chain([Time::NEVER]);
        let part = |(&(from, price), until): (&(Time, Option<Price>), Time)| {
            let node_hours = period.clip(from, until)?.length().0 as f64 / 3.6e6;
            let cost = price.map(|price| node_hours * price.0 as f64 / 1e6);
            Some(Bill { node_hours, cost, unpriced_hours: if cost.is_some() { 0.0 } else { node_hours } })
        };
        prices.iter().zip(ends).map_while(part).sum()
    }
}
