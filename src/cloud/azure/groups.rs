//! Which scale sets are groups: those that `--nodes` names, and those with the tags that discovery asks for.

use std::collections::BTreeMap;

use super::scale_set::ScaleSet;
use crate::{
    cloud::{
        native::Listing,
        setup::{Checked, bounds, pairs},
    },
    model::*,
    report::scrub,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Delete,
    Deallocate,
}

impl Mode {
    pub fn parse(text: &str) -> Option<Self> {
        [("Delete", Self::Delete), ("Deallocate", Self::Deallocate)]
            .into_iter()
            .find_map(|(name, mode)| name.eq_ignore_ascii_case(text).then_some(mode))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Named {
    pub name: String,
    pub bounds: Bounds,
    pub mode: Option<Mode>,
    pub labels: BTreeMap<String, String>,
    pub taints: String,
}

impl Named {
    /// `NAME`, or as AKS's own autoscaler has it, `MODE:NAME[:LABELS|TAINTS]` with the labels in JSON.
    pub fn parse((spec, bounds): (String, Bounds)) -> Checked<Self> {
        let bad = |cause| format!("--nodes names {}: {cause}", scrub(&spec));
        let (mode, name, extras) = match spec.splitn(3, ':').collect::<Vec<_>>()[..] {
            [mode, name, ref extras @ ..] => {
                let mode = Mode::parse(mode).ok_or_else(|| bad("expected Delete or Deallocate before the name"))?;
                (Some(mode), name, extras.first().copied().unwrap_or("{}"))
            }
            _ => (None, &*spec, "{}"),
        };
        if name.contains('/') || !name.starts_with(char::is_alphanumeric) {
            return Err(bad("expected a scale set's name; AKS pools of the type VirtualMachines are not supported"));
        }
        let (labels, taints) = extras.split_once('|').unwrap_or((extras, ""));
        let labels = serde_json::from_str(labels).map_err(|_| bad("its labels must be a JSON object"))?;
        Ok(Self { name: name.into(), bounds, mode, labels, taints: taints.into() })
    }
}

pub struct Search {
    tags: BTreeMap<String, String>,
    min: Option<u32>,
    max: Option<u32>,
}

impl Search {
    pub fn parse(spec: &str) -> Checked<Self> {
        let mut tags = pairs(spec.strip_prefix("label:").ok_or("expected label:TAG=VALUE,...")?, ',', '=')?;
        let mut limit =
            |key| tags.remove(key).map(|it| it.parse().map_err(|_| format!("{key} must be a whole number")));
        let (min, max) = (limit("min").transpose()?, limit("max").transpose()?);
        if tags.is_empty() { Err("it names no tag".into()) } else { Ok(Self { tags, min, max }) }
    }
}

/// A set must meet every search. Its own tags `min` and `max` outrank theirs.
pub fn discover(listing: &mut Listing, searches: &[Search], set: &ScaleSet) {
    let is_named = listing.groups.keys().any(|id| id.eq_ignore_ascii_case(&set.name));
    if is_named || !searches.iter().flat_map(|search| &search.tags).all(|(key, value)| set.tags.get(key) == Some(value))
    {
        return;
    }
    let limit = |tag: &str, given: Option<u32>| set.tags.get(tag).cloned().or(given.map(|size| size.to_string()));
    let min = limit("min", searches.iter().filter_map(|search| search.min).max());
    let max = limit("max", searches.iter().filter_map(|search| search.max).min());
    let limits = min.zip(max).ok_or("give it the tags min and max".into());
    listing.discover(&set.name, limits.and_then(|(min, max)| bounds(&min, &max)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_may_give_a_mode_labels_and_taints() {
        let parse = |spec: &str| Named::parse((spec.into(), Bounds::default()));
        assert_eq!(parse("pool").unwrap().mode, None);
        let Named { name, mode, labels, taints, .. } = parse(r#"Deallocate:pool:{"a":"b"}|k=v:NoSchedule"#).unwrap();
        assert_eq!((&*name, mode, &*labels["a"], &*taints), ("pool", Some(Mode::Deallocate), "b", "k=v:NoSchedule"));
        assert!(
            ["Park:pool", "Delete:", "Delete:..", "pool/Standard_D2", "Delete:pool:a=b"]
                .iter()
                .all(|it| parse(it).is_err())
        );
    }
}
