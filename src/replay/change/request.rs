//! A change as a user writes it.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Change, ChangeError, chart};
use crate::{config::Amendment, manifest, model::*, scenario, sim::GroupSpec};

/// The change to replay under. All of it is text, so that it reads the same from a command line and over HTTP.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeRequest {
    /// Cluster Autoscaler's flags, on top of the recorded ones.
    pub flags: Vec<String>,
    /// Each as `GROUP=MIN:MAX`.
    pub limits: Vec<String>,
    /// Each as `GROUP=PRICE`, for a node and an hour.
    pub prices: Vec<String>,
    pub remove_groups: Vec<String>,
    /// YAML: a group or a list of them, as in a scenario file.
    pub add_groups: Option<String>,
    /// YAML: the priority expander's ConfigMap, or just its table.
    pub priorities: Option<String>,
    /// The output of `helm template`. Its flags replace the recorded ones.
    pub helm: Option<String>,
}

impl Change {
    pub fn parse(request: &ChangeRequest) -> Result<Self, ChangeError> {
        let mut change = Self {
            flags: Amendment::parse(&request.flags).map_err(|error| ChangeError(error.to_string()))?,
            removed: request.remove_groups.iter().map(|group| Str::from(&**group)).collect(),
            ..Self::default()
        };
        if let Some(text) = &request.helm {
            let (flags, priorities) = chart::read(text).map_err(about("the chart"))?;
            (change.chart, change.priorities) = (Some(flags), priorities);
        }
        if let Some(text) = &request.priorities {
            change.priorities = Some(priorities(text).map_err(about("the priorities"))?);
        }
        if let Some(text) = &request.add_groups {
            change.added = groups(text).map_err(about("the groups to add"))?;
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

fn priorities(text: &str) -> Result<Priorities, String> {
    let documents = manifest::documents(text).unwrap_or_default();
    match documents.iter().find(|document| document["kind"] == "ConfigMap") {
        Some(config_map) => chart::priorities(config_map),
        None => manifest::priorities(text).map_err(|error| error.to_string()),
    }
}

fn groups(text: &str) -> Result<Vec<GroupSpec>, String> {
    let entries = manifest::documents(text).map_err(|error| error.to_string())?.into_iter().flat_map(|it| match it {
        Value::Array(entries) => entries,
        entry => vec![entry],
    });
    let mut groups: Vec<GroupSpec> = Vec::new();
    for entry in entries {
        let (group, _) = scenario::typed::<scenario::GroupEntry>(&entry)?.spec()?;
        if groups.iter().any(|other| other.name == group.name) {
            return Err(format!("{} is named twice", group.name));
        }
        groups.push(group);
    }
    if groups.is_empty() { Err("there is no group in the text".into()) } else { Ok(groups) }
}
