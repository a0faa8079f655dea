//! A change as a user writes it.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Change, ChangeError, chart};
use crate::{audit::Upload, config::Amendment, model::*, scenario, sim::GroupSpec};

/// A simulator holds every node that a minimum asks for, perhaps in the autoscaler's own process.
const MAX_NODES: u64 = 15_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChangeRequest {
    /// Cluster Autoscaler's flags, on top of the recorded ones
    #[arg(last = true)]
    pub flags: Vec<String>,
    /// A group's sizes, as GROUP=MIN:MAX
    #[arg(long = "limit", value_name = "GROUP=MIN:MAX")]
    pub limits: Vec<String>,
    /// What a group's node costs for an hour, as GROUP=PRICE
    #[arg(long = "price", value_name = "GROUP=PRICE")]
    pub prices: Vec<String>,
    /// A group to do without
    #[arg(long = "remove-group", value_name = "GROUP")]
    pub remove_groups: Vec<String>,
    /// A group to add or a list of them, in YAML as in a scenario file
    #[arg(long, value_name = "FILE")]
    pub add_groups: Option<Upload>,
    /// The priority expander's ConfigMap, or just its table
    #[arg(long, value_name = "FILE")]
    pub priorities: Option<Upload>,
    /// The output of `helm template`, whose flags replace the recorded ones
    #[arg(long, value_name = "FILE")]
    pub helm: Option<Upload>,
}

impl Change {
    pub fn parse(request: &ChangeRequest) -> Result<Self, ChangeError> {
        let mut change = Self {
            flags: Amendment::parse(&request.flags).map_err(|error| ChangeError(error.to_string()))?,
            removed: request.remove_groups.iter().map(|group| Str::from(&**group)).collect(),
            ..Self::default()
        };
        if let Some(Upload { name, text }) = &request.helm {
            let (flags, priorities) = chart::read(text).map_err(about(name))?;
            (change.chart, change.priorities) = (Some(flags), priorities);
        }
        if let Some(Upload { name, text }) = &request.priorities {
            change.priorities = Some(chart::priorities(text).map_err(about(name))?);
        }
        if let Some(Upload { name, text }) = &request.add_groups {
            change.added = groups(text).map_err(about(name))?;
        }
        for text in change.chart.iter().chain([&change.flags]).flat_map(|flags| &flags.nodes) {
            let limit = nodes(text).ok_or("expected MIN:MAX:GROUP, with MIN at most MAX");
            change.limits.extend([limit.map_err(about(format!("--nodes={text:?}")))?]);
        }
        for text in &request.limits {
            let limit = pair(text, bounds).ok_or("expected GROUP=MIN:MAX, with MIN at most MAX");
            change.limits.extend([limit.map_err(about(format!("the limit {text:?}")))?]);
        }
        for text in &request.prices {
            let price = pair(text, price).ok_or("expected GROUP=PRICE, from 0 to 1000000 for a node and an hour");
            change.prices.extend([price.map_err(about(format!("the price {text:?}")))?]);
        }
        for group in &mut change.added {
            group.bounds = change.limits.remove(&group.name).unwrap_or(group.bounds);
            group.details.price = change.prices.remove(&group.name).or(group.details.price);
        }
        let bounds = change.limits.values().chain(change.added.iter().map(|group| &group.bounds));
        if bounds.map(|bounds| u64::from(bounds.min)).sum::<u64>() > MAX_NODES {
            return Err(ChangeError(format!("the groups' minimums come to over {MAX_NODES} nodes: lower them")));
        }
        Ok(change)
    }
}

fn about<E: Display>(what: impl Display) -> impl FnOnce(E) -> ChangeError {
    move |cause| ChangeError(format!("{what}: {cause}"))
}

fn pair<T>(text: &str, read: fn(&str) -> Option<T>) -> Option<(Str, T)> {
    let (group, value) = text.rsplit_once('=')?;
    Some((group.into(), read(value)?))
}

fn bounds(text: &str) -> Option<Bounds> {
    let (min, max) = text.split_once(':')?;
    Some(Bounds { min: min.parse().ok()?, max: max.parse().ok()? }).filter(|bounds| bounds.min <= bounds.max)
}

fn nodes(text: &str) -> Option<(Str, Bounds)> {
    let (end, _) = text.match_indices(':').nth(1)?;
    Some((text[end + 1..].into(), bounds(&text[..end])?))
}

fn price(text: &str) -> Option<Price> {
    Some(scenario::Money::try_from(text.parse::<f64>().ok()?).ok()?.0)
}

fn groups(text: &str) -> Result<Vec<GroupSpec>, String> {
    scenario::group_specs(&scenario::group_entries(text)?)
}
