//! The node pools of OKE.

use std::collections::BTreeMap;

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Kind::NodePool,
    Oci, Placement, Pool, Problem,
    shapes::{Launch, Shape},
};
use crate::{
    cloud::{native::*, rest::Request, template::DISK},
    model::*,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    compartment_id: String,
    #[serde(default)]
    name: String,
    node_config_details: Configuration,
    #[serde(default)]
    nodes: Vec<Member>,
    node_shape: String,
    #[serde(default)]
    node_shape_config: Shape,
    #[serde(default)]
    initial_node_labels: Vec<Label>,
    #[serde(default)]
    node_metadata: BTreeMap<String, String>,
    #[serde(default)]
    freeform_tags: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Configuration {
    size: u32,
    #[serde(default)]
    placement_configs: Vec<Placement>,
    #[serde(default)]
    node_pool_pod_network_option_details: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Member {
    /// Empty until there is an instance, which there may never be.
    id: String,
    lifecycle_state: String,
    node_error: Option<Problem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Label {
    key: String,
    value: String,
}

async fn get(cloud: &Oci, id: &str) -> Result<(Body, Option<String>), Fault> {
    let reply = cloud.client.send(cloud.get(NodePool, "GetNodePool", &["nodePools", id])).await?;
    let body: Body = reply.json()?;
    cloud.learn_name(id, &body.name);
    Ok((body, reply.header("etag").map(str::to_owned)))
}

pub async fn read(cloud: &Oci, id: &str) -> Result<Reading<Pool>, Fault> {
    let (body, etag) = get(cloud, id).await?;
    let (mut instances, mut failure) = (Vec::new(), None);
    for Member { id, lifecycle_state, node_error } in body.nodes {
        let state = match (&*lifecycle_state, node_error) {
            ("DELETED", _) => continue,
            ("DELETING", _) => InstanceState::Deleting,
            ("ACTIVE", _) => InstanceState::Running,
            (_, Some(problem)) => InstanceState::Failed(Box::new(problem.fault())),
            ("CREATING" | "UPDATING", None) => InstanceState::Creating,
            _ => InstanceState::Running,
        };
        match state {
            InstanceState::Failed(fault) if id.is_empty() => failure = Some(*fault),
            _ if id.is_empty() => {}
            _ => instances.push(Instance { id: id.as_str().into(), handle: id, state }),
        }
    }
    let pool = Pool { id: id.into(), kind: NodePool, compartment: body.compartment_id, etag, failure };
    Ok(Reading::new(body.node_config_details.size, instances, pool))
}

pub async fn template(cloud: &Oci, id: &str) -> Result<Machine, Fault> {
    let (pool, _) = get(cloud, id).await?;
    let placement = pool.node_config_details.placement_configs.first();
    let launch = Launch {
        pool: id,
        compartment: &pool.compartment_id,
        shape: &pool.node_shape,
        chosen: pool.node_shape_config,
        availability_domain: placement.map_or("", |it| &it.availability_domain),
    };
    let mut template = cloud.blueprint(launch).await?;
    template.labels(pool.initial_node_labels.iter().map(|label| (&label.key, &label.value)));
    template
        .labels(placement.and_then(|it| it.fault_domains.first()).map(|it| ("oci.oraclecloud.com/fault-domain", it)));
    let arguments = pool.node_metadata.get("kubelet-extra-args").map_or("", String::as_str);
    if let Some((_, rest)) = arguments.split_once("-register-with-taints") {
        let list = rest.strip_prefix('=').unwrap_or(rest.trim_start()).split(' ').next().unwrap_or_default();
        template.taints(list.trim_matches(['"', '\'']))?;
    }
    if let Some(size) = pool.freeform_tags.get("cluster-autoscaler/node-ephemeral-storage") {
        template.resource(DISK, size)?;
    }
    let max_pods = pool.node_config_details.node_pool_pod_network_option_details["maxPodsPerNode"].as_i64();
    template.capacity.pods = max_pods.unwrap_or(template.capacity.pods);
    Ok(template.machine())
}

/// The size alone: placement settings can make OKE replace nodes.
pub fn resize(cloud: &Oci, pool: &Pool, to: u32) -> Request {
    let request = Request::write("UpdateNodePool", Method::PUT, cloud.url(NodePool, &["nodePools", &pool.id]));
    request.if_match(pool.etag.as_deref()).json(&json!({"nodeConfigDetails": {"size": to}}))
}

/// The node is drained already, and OKE's own drain could take an hour.
pub fn remove(cloud: &Oci, pool: &Pool, instance: &str) -> Request {
    Request::write("DeleteNode", Method::DELETE, cloud.url(NodePool, &["nodePools", &pool.id, "node", instance]))
        .query("isDecrementSize", "true")
        .query("overrideEvictionGraceDuration", "PT0M")
        .query("isForceDeletionAfterOverrideGraceDuration", "true")
}
