//! Whether the API server answers, and grants what tidelog needs.

use std::time::Duration;

use tokio::time::timeout;

use crate::{
    cloud::Finding::{self, *},
    cluster::{self, Cluster, Permission},
    config::{ClusterSettings, Config},
    engine::Input,
    manifest::{Kind, PRIORITY_CONFIG_MAP},
    model::*,
};

const CONNECT_DEADLINE: Duration = Duration::from_secs(5);

pub struct Seen {
    pub uid: Uid,
    /// As a watch that lists them would tell.
    pub nodes: Vec<Input>,
    pub priorities: Option<Object>,
}

pub async fn examine(config: &Config, report: &mut dyn FnMut(Finding)) -> Option<Seen> {
    look(config, report).await.inspect_err(|cause| report(Failed(format!("Kubernetes: {cause}")))).ok()
}

async fn look(config: &Config, report: &mut dyn FnMut(Finding)) -> Result<Seen, String> {
    let settings = ClusterSettings { read_only: true, ..config.cluster.clone() };
    let (client, server) = cluster::client(&settings).await.map_err(|error| error.to_string())?;
    let silent = |_| format!("the API server at {server} does not answer: check --kubeconfig and the network");
    let connected = timeout(CONNECT_DEADLINE, Cluster::connect(&settings)).await.map_err(silent)?;
    let connected = connected.map_err(|error| error.to_string())?;
    report(Passed(format!("Kubernetes {} answers at {server}", connected.version())));

    let (needed, useful) = rights(config);
    let (needed, useful) = (cluster::lacking(&client, needed).await?, cluster::lacking(&client, useful).await?);
    report(match &needed[..] {
        [] => Passed("Kubernetes grants the rights that tidelog needs".into()),
        _ => Failed(format!("In Kubernetes, grant: {}", needed.join("; "))),
    });
    if !useful.is_empty() {
        report(Warning(format!("tidelog sees less unless Kubernetes grants: {}", useful.join("; "))));
    }
    let nodes = connected.snapshot(Source::Nodes).await.map_err(|fault| format!("nodes cannot be listed: {fault}"))?;
    let priorities = connected.snapshot(Source::Priorities).await.unwrap_or_default().into_iter();
    let mut priorities =
        priorities.filter_map(|news| if let Input::Object(_, object) = news { Some(object) } else { None });
    Ok(Seen { uid: connected.uid(), nodes, priorities: priorities.next_back() })
}

/// Those without which it cannot work, and those without which it can.
fn rights(config: &Config) -> (Vec<Permission>, Vec<Permission>) {
    let ClusterSettings { namespace, status_config_map, write_status, read_only, .. } = &config.cluster;
    let (mut needed, mut useful) = (Vec::new(), Vec::new());
    for source in Source::ALL {
        let Kind { group, plural, .. } = Kind::of(source);
        let scope = |right: Permission| {
            if source == Source::Priorities { right.within(namespace).named(PRIORITY_CONFIG_MAP) } else { right }
        };
        let rights = if cluster::cost_of_doing_without(source).is_some() { &mut useful } else { &mut needed };
        rights.extend(["list", "watch"].map(|verb| scope(Permission::new(verb, group, plural))));
    }
    if !read_only {
        let verbs = [("get", "nodes"), ("update", "nodes"), ("create", "pods/eviction"), ("create", "events")];
        needed.extend(verbs.map(|(verb, resource)| Permission::new(verb, "", resource)));
    }
    let mut own = |group, plural, name: &str| {
        needed.push(Permission::new("create", group, plural).within(namespace));
        needed.extend(["get", "update"].map(|verb| Permission::new(verb, group, plural).within(namespace).named(name)));
    };
    if *write_status && !read_only {
        own("", "configmaps", status_config_map);
    }
    if config.election.enabled {
        own("coordination.k8s.io", "leases", &config.election.lease);
    }
    (needed, useful)
}
