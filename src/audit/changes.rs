//! When flags, group limits, options, prices and priorities changed.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, Question, Window,
    inquiry::{EVER, Found, Inquiry, Period, inquire},
    telling::{Telling, answer_by_sheet, stamp},
};
use crate::{
    config,
    model::*,
    report::{Sheet, count},
    store::{
        Position, Reader,
        facts::{Fact, Noted, Topic},
    },
};

/// What first appears this soon after the log begins was there already.
const FIRST_LISTING: Span = Span::minutes(1);

/// List the changes of flags, group limits, prices, priorities and pauses
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ChangeList {
    #[serde(flatten)]
    pub period: Period,
    #[serde(flatten)]
    pub telling: Telling,
    /// Oldest first.
    pub changes: Vec<SettingChange>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SettingChange {
    /// When tidelog saw it, and in which event.
    pub time: Time,
    pub position: Position,
    pub setting: String,
    /// Absent if it was not set.
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Question for Changes {
    type Answer = ChangeList;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<ChangeList, AuditError> {
        let list = async |inquiry: &mut Inquiry<'_>| {
            let period = inquiry.period(self.window)?;
            let (changes, mut telling) = (within(inquiry, period).await?, inquiry.telling(period).await?);
            match changes.last() {
                None => telling.say(format!("No flag, group limit, price or priority changed {period}.")),
                Some(last) => {
                    telling.say(format!("The log has {} {period}.", count(changes.len(), "change")));
                    telling.say(format!("The last was at {}: {last}.", stamp(last.time)));
                }
            }
            Ok(ChangeList { period, telling, changes })
        };
        inquire(reader, now, list).await
    }
}

pub(super) async fn within(inquiry: &mut Inquiry<'_>, period: Period) -> Found<Vec<SettingChange>> {
    let mut changes = Vec::new();
    for topic in [Topic::Policy, Topic::Bounds, Topic::Terms, Topic::Priorities, Topic::Brake] {
        let facts = inquiry.view.facts(topic, None, EVER..=period.until).await?;
        for (at, noted) in facts.iter().enumerate().filter(|(_, noted)| noted.time >= period.since) {
            let before = facts[..at].last().filter(|before| before.subject == noted.subject);
            let was_there =
                topic == Topic::Policy || (topic != Topic::Brake && noted.time - inquiry.start < FIRST_LISTING);
            if before.is_none() && was_there {
                continue;
            }
            let (old, new) = (before.map(settings).unwrap_or_default(), settings(noted));
            for setting in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                let (time, position, from, to) =
                    (noted.time, noted.position, old.get(setting).cloned(), new.get(setting).cloned());
                changes.extend((from != to).then(|| SettingChange {
                    time,
                    position,
                    setting: setting.clone(),
                    from,
                    to,
                }));
            }
        }
    }
    changes.sort_by_key(|change| change.position);
    Ok(changes)
}

fn settings(Noted { subject: group, fact, .. }: &Noted) -> BTreeMap<String, String> {
    let of_group = |name: &str, value: String| (format!("{name} of group {group}"), value);
    match fact {
        Fact::Policy(policy) => {
            let set = config::policy_flags(policy).into_iter().filter(|(_, value)| !value.is_empty());
            set.map(|(flag, value)| (format!("--{flag}"), value)).collect()
        }
        Fact::Bounds(Bounds { min, max }) => {
            [of_group("minimum", min.to_string()), of_group("maximum", max.to_string())].into()
        }
        Fact::Terms(price, overrides) => {
            let options = serde_json::json!(overrides);
            let options = options.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
            let options =
                options.map(|(name, value)| of_group(&name.replace('_', " "), value.to_string().replace('"', "")));
            options.chain(price.map(|price| of_group("price", (price.0 as f64 / 1e6).to_string()))).collect()
        }
        Fact::Priorities(Priorities(table)) => {
            table.iter().map(|(priority, patterns)| (format!("priority {priority}"), patterns.join(", "))).collect()
        }
        Fact::Brake(brake) => {
            let pauses = brake.pauses.iter().map(|Pause { until, scale_down_only, group, reason }| {
                let what = if *scale_down_only { "pause of scale-down" } else { "pause" };
                let setting = group.as_ref().map_or(what.into(), |group| format!("{what} in group {group}"));
                (setting, format!("until {} {reason}", stamp(*until)).trim_end().into())
            });
            let unreadable = brake.unreadable.iter().map(|cause| ("unreadable pause".into(), cause.to_string()));
            let cleared = brake.clearance.iter().map(|it| ("backoffs cleared".into(), it.stamp.to_string()));
            pauses.chain(unreadable).chain(cleared).collect()
        }
        _ => BTreeMap::new(),
    }
}

fn shown(value: &Option<String>) -> String {
    value.clone().unwrap_or("(none)".into())
}

impl std::fmt::Display for SettingChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} went from {} to {}", self.setting, shown(&self.from), shown(&self.to))
    }
}

pub(super) fn table(sheet: Sheet, heading: Option<&str>, changes: &[SettingChange]) -> Sheet {
    let row = |it: &SettingChange| {
        [stamp(it.time), it.position.to_string(), it.setting.clone(), shown(&it.from), shown(&it.to)]
    };
    sheet.table(heading, ["Time", "Event", "Setting", "From", "To"], changes.iter().map(row))
}

impl ChangeList {
    fn sheet(&self) -> Sheet {
        self.telling.sheet(|sheet| table(sheet, None, &self.changes))
    }
}
answer_by_sheet!(ChangeList);
