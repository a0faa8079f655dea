//! Finds pools by their tags.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{Kind, Oci};
use crate::{
    cloud::{
        native::Listing,
        setup::{Checked, bounds, pairs},
    },
    model::*,
};

pub struct Search {
    compartment: String,
    /// With it, node pools are sought, and without it instance pools.
    cluster: Option<String>,
    tags: BTreeMap<String, String>,
    bounds: Bounds,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    id: String,
    #[serde(default, alias = "name")]
    display_name: String,
    #[serde(default)]
    lifecycle_state: String,
    #[serde(default)]
    freeform_tags: BTreeMap<String, String>,
    #[serde(default)]
    defined_tags: BTreeMap<String, BTreeMap<String, Value>>,
}

impl Search {
    pub fn parse(spec: &str) -> Checked<Self> {
        let mut keys = pairs(spec, ',', ':')?;
        let is_oke = keys.contains_key("nodepoolTags");
        let mut take =
            |key: &str| keys.remove(key).filter(|value| !value.is_empty()).ok_or(format!("`{key}` is missing"));
        let search = Self {
            tags: pairs(&take(if is_oke { "nodepoolTags" } else { "instancepoolTags" })?, '&', '=')?,
            compartment: take("compartmentId")?,
            cluster: if is_oke { Some(take("clusterId")?) } else { take("clusterId").ok().and(None) },
            bounds: bounds(&take("min")?, &take("max")?)?,
        };
        match keys.into_keys().next() {
            Some(key) => Err(format!("`{key}` does not belong here")),
            None if search.tags.is_empty() => Err("it names no tag".into()),
            None => Ok(search),
        }
    }

    pub async fn add_to(&self, listing: &mut Listing, cloud: &Oci) -> Result<(), Fault> {
        let request = match &self.cluster {
            Some(cluster) => cloud.get(Kind::NodePool, "ListNodePools", &["nodePools"]).query("clusterId", cluster),
            None => cloud.get(Kind::InstancePool, "ListInstancePools", &["instancePools"]),
        };
        let pools: Vec<Summary> = cloud.all(request.query("compartmentId", &self.compartment)).await?;
        let is_gone =
            |pool: &Summary| ["TERMINATING", "TERMINATED", "DELETING", "DELETED"].contains(&&*pool.lifecycle_state);
        for pool in pools.into_iter().filter(|pool| self.matches(pool) && !is_gone(pool)) {
            let limit = |tag: &str, otherwise: u32| {
                pool.freeform_tags.get(tag).filter(|_| self.cluster.is_some()).cloned().unwrap_or(otherwise.to_string())
            };
            listing.discover(&pool.id, bounds(&limit("minSize", self.bounds.min), &limit("maxSize", self.bounds.max)));
            listing.names.insert(pool.id.into(), pool.display_name.into());
        }
        Ok(())
    }

    /// A key with exactly one dot names a defined tag.
    fn matches(&self, pool: &Summary) -> bool {
        self.tags.iter().all(|(key, value)| match key.split('.').collect::<Vec<_>>()[..] {
            [namespace, key] => {
                pool.defined_tags.get(namespace).and_then(|tags| tags.get(key)).is_some_and(|it| it == value)
            }
            _ => pool.freeform_tags.get(key) == Some(value),
        })
    }
}
