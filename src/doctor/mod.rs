//! Checks whether `tidelog run` would work with the same flags, and changes nothing.

mod cluster;
mod groups;
mod store;

use crate::{
    cloud::Finding::{self, *},
    config::Config,
    daemon,
    model::*,
    report,
};

/// Tells `report` of each finding as it is made. A check that depends on one that failed is left out.
pub async fn examine(config: &Config, report: &mut dyn FnMut(Finding)) {
    config.notes.iter().for_each(|note| report(Warning(note.clone())));
    let policy = daemon::read_policy(config).await.inspect_err(|cause| report(Failed(cause.to_string())));
    let mut config = config.clone();
    config.policy = policy.unwrap_or(config.policy);
    let config = &config;
    let cluster = cluster::examine(config, report).await;
    report(store::examine(config, cluster.as_ref().map(|cluster| cluster.uid)).await);
    let catalog = groups::examine(config, cluster.as_ref().map(|cluster| &cluster.nodes[..]), report).await;
    if let (Some(cluster), Some(catalog)) = (cluster, catalog) {
        priorities(&config.policy, cluster.priorities, &catalog).into_iter().for_each(report);
    }
}

fn priorities(policy: &Policy, object: Option<Object>, catalog: &Catalog) -> Vec<Finding> {
    let name = crate::manifest::PRIORITY_CONFIG_MAP;
    match (policy.scale_up.expanders.contains(&Expander::Priority), object) {
        (false, None) => Vec::new(),
        (false, Some(_)) => vec![Warning(format!("The ConfigMap {name} is not used: add `priority` to --expander"))],
        (true, Some(Object::Priorities(table))) => match report::idle_patterns(policy, &table, catalog) {
            idle if idle.is_empty() => vec![Passed("Every priority pattern matches a group".into())],
            idle => idle.into_iter().map(Warning).collect(),
        },
        (true, Some(Object::BadPriorities { error })) => vec![Failed(format!("Correct the ConfigMap {name}: {error}"))],
        (true, _) => {
            vec![Failed(format!("The priority expander has no table: make the ConfigMap {name} in --namespace"))]
        }
    }
}
