//! The flags, group limits and prices that were in force at some time: what a replay's change is made on top of.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, Moment, Question,
    inquiry::{EVER, Inquiry, inquire},
    telling::{answer_by_sheet, stamp},
};
use crate::{
    config,
    model::*,
    report::Sheet,
    store::{
        Reader,
        facts::{Fact, Topic},
    },
};

/// List the flags, group limits and prices that were in force
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    /// 2026-03-01T03:12:00Z, 03:12 (UTC), or 2h for that long ago [default: now]
    #[arg(long, value_name = "TIME")]
    pub at: Option<Moment>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SettingsInForce {
    pub at: Time,
    /// Each flag that can change a decision, without its dashes. One that is not set is empty.
    pub flags: BTreeMap<&'static str, String>,
    pub groups: BTreeMap<Str, GroupSettings>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct GroupSettings {
    #[serde(flatten)]
    pub bounds: Bounds,
    /// Of one node for an hour, in the provider's currency.
    pub price: Option<f64>,
}

impl Question for Settings {
    type Answer = SettingsInForce;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<SettingsInForce, AuditError> {
        let read = async |inquiry: &mut Inquiry<'_>| {
            let at = inquiry.moment(self.at)?;
            let flags = match inquiry.view.last_facts(Topic::Policy, "", at, 1).await?.pop().map(|it| it.fact) {
                Some(Fact::Policy(policy)) => config::policy_flags(&policy).into_iter().collect(),
                _ => BTreeMap::new(),
            };
            let bounds = inquiry.view.facts(Topic::Bounds, None, EVER..=at).await?;
            let mut groups = BTreeMap::new();
            for (group, fact) in BTreeMap::from_iter(bounds.into_iter().map(|noted| (noted.subject, noted.fact))) {
                let Fact::Bounds(bounds) = fact else { continue };
                let price = match inquiry.view.last_facts(Topic::Terms, &group, at, 1).await?.pop().map(|it| it.fact) {
                    Some(Fact::Terms(price, _)) => price.map(|price| price.0 as f64 / 1e6),
                    _ => None,
                };
                groups.insert(group, GroupSettings { bounds, price });
            }
            Ok(SettingsInForce { at, flags, groups })
        };
        inquire(reader, now, read).await
    }
}

impl SettingsInForce {
    fn sheet(&self) -> Sheet {
        let group = |(name, GroupSettings { bounds, price }): (&Str, &GroupSettings)| {
            let price = price.map_or("-".into(), |price| price.to_string());
            [name.to_string(), bounds.min.to_string(), bounds.max.to_string(), price]
        };
        let flags = self.flags.iter().map(|(flag, value)| [format!("--{flag}"), value.clone()]);
        (Sheet::default().sentences([format!("These settings were in force at {}.", stamp(self.at))]))
            .table(None, ["Group", "Min", "Max", "Price"], self.groups.iter().map(group))
            .table(None, ["Flag", "Value"], flags)
    }
}
answer_by_sheet!(SettingsInForce);
