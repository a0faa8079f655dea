//! Finds the objects that have the annotations of a group.

use std::collections::{BTreeMap, BTreeSet};

use super::api::{Api, Resource};
use crate::{
    cloud::{
        native::Listing,
        setup::{Checked, bounds, pairs},
    },
    model::Fault,
    report,
};

const KINDS: [&str; 3] = ["MachineDeployment", "MachineSet", "MachinePool"];

/// What is empty matches all.
#[derive(Default)]
pub struct Search {
    namespace: String,
    cluster: String,
    labels: BTreeMap<String, String>,
}

impl Search {
    pub fn parse(spec: &str) -> Checked<Self> {
        let mut labels = pairs(spec.strip_prefix("clusterapi:").ok_or("expected clusterapi:KEY=VALUE,...")?, ',', '=')?;
        let mut take = |key| labels.remove(key).unwrap_or_default();
        Ok(Self { namespace: take("namespace"), cluster: take("clusterName"), labels })
    }

    fn matches(&self, api: &Api, object: &Resource) -> bool {
        let labels = object.map("/metadata/labels");
        (self.namespace.is_empty() || self.namespace == object.namespace())
            && (self.cluster.is_empty() || Some(&*self.cluster) == cluster_name(api, object))
            && self.labels.iter().all(|(key, value)| labels.get(&**key) == Some(&&**value))
    }
}

pub async fn list(api: &Api, searches: &[Search]) -> Result<Listing, Fault> {
    let (mut listing, mut clusters) = (Listing::default(), BTreeSet::new());
    for namespace in searches.iter().map(|search| &search.namespace).collect::<BTreeSet<_>>() {
        for kind in KINDS {
            let objects = match api.list(kind, namespace, "").await {
                // Not every installation has every kind, but each has MachineSets.
                Err(error) if error.is_not_found() && kind != "MachineSet" => continue,
                objects => objects?,
            };
            // A MachineDeployment's sets inherit its annotations.
            let is_own = |object: &&Resource| object.owners().all(|owner| owner["kind"] != "MachineDeployment");
            for object in
                objects.iter().filter(is_own).filter(|it| searches.iter().any(|search| search.matches(api, it)))
            {
                let size = |end| object.annotation(&api.key(&format!("cluster-api-autoscaler-node-group-{end}-size")));
                if let Some(max) = size("max").filter(|max| *max != "0") {
                    let id = format!("{kind}/{}/{}", object.namespace(), object.name());
                    clusters.extend(cluster_name(api, object).map(|name| format!("{}/{name}", object.namespace())));
                    listing.discover(&id, bounds(size("min").unwrap_or("0"), max));
                }
            }
        }
    }
    // The other cluster's machines have no Node here, and would be deleted as never having joined.
    if clusters.len() > 1 {
        let advice = "name one with --node-group-auto-discovery=clusterapi:namespace=NAMESPACE,clusterName=NAME";
        return Err(Fault::other(
            "severalClusters",
            format!("the groups are of {}: {advice}", report::list(&clusters)),
        ));
    }
    Ok(listing)
}

fn cluster_name<'a>(api: &Api, object: &'a Resource) -> Option<&'a str> {
    object.0["spec"]["clusterName"].as_str().or(object.map("/metadata/labels").get(&*api.key("cluster-name")).copied())
}
