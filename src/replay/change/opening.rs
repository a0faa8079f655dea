//! The opening of every report: how the replayed settings differ from the recorded ones.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Change, ChangeError};
use crate::{
    config::policy_flags,
    model::*,
    report::{amount, list, markdown, printable},
    state::World,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Opening {
    pub differences: Vec<Difference>,
    /// Parts of the change that do less than they seem to.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Difference {
    pub setting: String,
    pub recorded: String,
    pub changed: String,
}

const NONE: &str = "none";

impl Change {
    /// Fails if the change does not suit the log's groups.
    pub fn opening(&self, recorded: &World) -> Result<Opening, ChangeError> {
        self.check_groups(&recorded.catalog)?;
        let mut opening = Opening::default();
        let policy = self.policy(&recorded.policy);
        for ((flag, before), (_, after)) in policy_flags(&recorded.policy).into_iter().zip(policy_flags(&policy)) {
            opening.compare(format!("--{flag}"), before, after);
        }
        for (name, &bounds) in &recorded.catalog.groups {
            if self.removed.contains(name) {
                opening.compare(format!("group {name}"), sizes(bounds), String::new());
                continue;
            }
            opening.compare(format!("limits of {name}"), sizes(bounds), sizes(self.bounds(name, bounds)));
            let details = recorded.groups[name].details.clone().unwrap_or_default();
            let price = details.price;
            opening.compare(format!("price of {name}"), hourly(price), hourly(self.price(name).or(price)));
            let (before, after) = (recorded.policy.groups, policy.groups);
            if before != after && before.with(&details.overrides) == after.with(&details.overrides) {
                opening.notes.push(format!("Group {name} has options of its own, which outrank the changed flags."));
            }
        }
        for group in &self.added {
            let Resources { cpu, memory, .. } = group.machine.capacity;
            let machine =
                format!("{} of {} cores and {}", sizes(group.bounds), amount(CPU, cpu), amount(MEMORY, memory));
            opening.compare(format!("group {}", group.name), String::new(), machine);
            opening.compare(format!("price of {}", group.name), String::new(), hourly(group.details.price));
        }
        if let Some(changed) = &self.priorities {
            let before = recorded.priorities.as_ref().map(|(_, it)| table(it)).unwrap_or_default();
            opening.compare("priorities".into(), before, table(changed));
            if !policy.scale_up.expanders.contains(&Expander::Priority) {
                opening.notes.push("The priorities have no effect without --expander=priority.".into());
            }
        }
        opening.notes.extend(self.idle_flags().map(|flag| format!("--{flag} changes no decision.")));
        Ok(opening)
    }

    fn check_groups(&self, Catalog { groups, .. }: &Catalog) -> Result<(), ChangeError> {
        let mut named = self.limits.keys().chain(self.prices.keys()).chain(&self.removed);
        if let Some(name) = named.find(|name| !groups.contains_key(*name)) {
            return Err(ChangeError(format!("the log has no group {name:?}; it has {}", list(groups.keys()))));
        }
        match self.added.iter().find(|group| groups.contains_key(&group.name)) {
            Some(group) => Err(ChangeError(format!("the log already has a group {:?}: use another name", group.name))),
            None => Ok(()),
        }
    }
}

fn sizes(Bounds { min, max }: Bounds) -> String {
    format!("{min} to {max} nodes")
}

fn hourly(price: Option<Price>) -> String {
    price.map(|price| format!("{} an hour", price.0 as f64 / 1e6)).unwrap_or_default()
}

fn table(Priorities(rows): &Priorities) -> String {
    let rows = rows.iter().rev().map(|(priority, patterns)| format!("{priority}: {}", patterns.join(", ")));
    rows.collect::<Vec<_>>().join("; ")
}

impl Opening {
    const SAME: &str = "The settings are the recorded ones.";

    pub fn markdown(&self) -> String {
        let rows = self.differences.iter().map(|it| [&it.setting, &it.recorded, &it.changed].map(String::clone));
        let head = match self.differences.is_empty() {
            true => format!("{}\n", Self::SAME),
            false => markdown::table(["Setting", "Recorded", "Changed"], rows),
        };
        self.notes.iter().fold(head, |text, note| format!("{text}\n{}\n", markdown::escape(note)))
    }

    fn compare(&mut self, setting: String, recorded: String, changed: String) {
        if recorded != changed {
            let [recorded, changed] = [recorded, changed].map(|it| if it.is_empty() { NONE.into() } else { it });
            self.differences.push(Difference { setting, recorded, changed });
        }
    }
}

impl fmt::Display for Opening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", if self.differences.is_empty() { Self::SAME } else { "The change:" })?;
        for Difference { setting, recorded, changed } in &self.differences {
            writeln!(f, "  {}", printable(&format!("{setting}: {changed} (recorded: {recorded})")))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", printable(note)))
    }
}
