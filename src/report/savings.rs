//! Headroom and consolidation in plain words. Their settings are shown as their flags take them.

use std::fmt::{Display, Formatter, Result};

use super::{
    printable,
    words::{count, list},
};
use crate::model::*;

pub const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// What a group is grown for, apart from pods that wait. It follows "for".
pub fn motive(plan: &Plan, group: &str) -> Option<String> {
    let top_ups = plan.top_ups.iter().filter(|it| it.group == group).map(|TopUp { headroom, held, wanted, .. }| {
        format!("--headroom={headroom}, with room for {held} of {}", count(*wanted, "pod"))
    });
    let replacements = plan.replacements.iter().filter(|it| it.group == group);
    let replacements = replacements.map(|it| match &it.lenders[..] {
        [] => format!("the replacement of {}, {}", list(&it.nodes), it.gain),
        lenders => format!("the replacement of {}, {}, with room on {}", list(&it.nodes), it.gain, list(lenders)),
    });
    let motives: Vec<_> = top_ups.chain(replacements).collect();
    (!motives.is_empty()).then(|| motives.join("; "))
}

/// A warning for each headroom or budget that is for no group.
pub fn idle_rules(policy: &Policy, catalog: &Catalog) -> Vec<String> {
    let headroom = policy.headroom.iter().map(|it| (format!("--headroom={it}"), &it.groups));
    let budgets = policy.consolidation.budgets.iter().map(|it| (format!("--consolidation-budget={it}"), &it.groups));
    let idle =
        headroom.chain(budgets).filter(|(_, groups)| !catalog.groups.is_empty() && catalog.chosen(groups).is_empty());
    idle.map(|(flag, _)| printable(&format!("{flag} matches no group's whole id or name, so it does nothing")))
        .collect()
}

impl Display for Gain {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Price(saving) => write!(f, "at {saving} less in price"),
            Self::Size(saving) => write!(f, "with {saving} less capacity"),
            Self::Priority => write!(f, "in a group of higher priority"),
        }
    }
}

impl Display for Retraction {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match &self.why {
            Some(verdict) => verdict.fmt(f),
            None => write!(f, "the nodes that were asked for in its place never became ready"),
        }
    }
}

impl Display for SlowLaunch {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let [waited, usual] = [self.waited, self.usual].map(|span| Span::seconds((span.0 + 500) / 1000));
        let (group, nodes) = (&self.group, count(self.nodes, "node"));
        write!(f, "Group {group} is slow: {nodes} not ready after {waited}, where {usual} is usual")
    }
}

impl Display for Headroom {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match &self.room {
            Spare::Nodes(nodes) => write!(f, "{nodes}")?,
            Spare::Percent(percent) => write!(f, "{percent}%")?,
            Spare::Pods(pods, requests) => {
                let requests = requests.iter().filter(|(name, _)| *name != PODS);
                let requests = requests.map(|(name, amount)| format!("{name}={}", quantity(name, amount)));
                write!(f, "{pods}x{}", requests.collect::<Vec<_>>().join("+"))?
            }
        }
        groups(f, &self.groups)
    }
}

impl Display for ConsolidationBudget {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.nodes {
            Portion::Count(nodes) => write!(f, "{nodes}")?,
            Portion::Percent(percent) => write!(f, "{percent}%")?,
        }
        if let Some(WeeklyHours { first_day, last_day, from, to }) = self.hours {
            let [first, last] = [first_day, last_day].map(|day| WEEKDAYS[usize::from(day % 7)]);
            let [start, end] = [from, to].map(|it| format!("{:02}:{:02}", it.0 / 3_600_000, it.0 / 60_000 % 60));
            let days = if first == last { first.into() } else { format!("{first}-{last}") };
            match (first_day, last_day, from.0, to.0) {
                (_, _, 0, 0) => write!(f, "@{days}")?,
                (0, 6, ..) => write!(f, "@{start}-{end}")?,
                _ => write!(f, "@{days}/{start}-{end}")?,
            }
        }
        groups(f, &self.groups)
    }
}

fn groups(f: &mut Formatter<'_>, pattern: &str) -> Result {
    if pattern.is_empty() { Ok(()) } else { write!(f, ":{pattern}") }
}

/// Exact, so that it reads back the same.
fn quantity(resource: &str, amount: i64) -> String {
    let units: &[_] = if resource == CPU { &[(1000, ""), (1, "m")] } else { &[(1 << 30, "Gi"), (1 << 20, "Mi")] };
    let (size, unit) = units.iter().find(|(size, _)| amount % size == 0).unwrap_or(&(1, ""));
    format!("{}{unit}", amount / size)
}
