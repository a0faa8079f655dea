//! Compute instance pools.

use chrono::{DateTime, Utc};
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::{
    Kind::InstancePool,
    Oci, Placement, Pool,
    shapes::{Launch, Shape},
};
use crate::{
    cloud::{
        native::*,
        rest::{Request, fault},
        template::unusable,
    },
    model::*,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    size: u32,
    compartment_id: String,
    instance_configuration_id: String,
    lifecycle_state: String,
    #[serde(default)]
    display_name: String,
    #[serde(default)]
    placement_configurations: Vec<Placement>,
}

#[derive(Deserialize)]
struct Member {
    id: String,
    state: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Configuration {
    instance_details: Details,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Details {
    launch_details: Option<LaunchDetails>,
    /// In place of the above, where there is a choice.
    #[serde(default)]
    options: Vec<Details>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LaunchDetails {
    shape: String,
    #[serde(default)]
    shape_config: Shape,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WorkRequest {
    id: String,
    operation_type: String,
    status: String,
    time_accepted: DateTime<Utc>,
}

async fn get(cloud: &Oci, id: &str) -> Result<(Body, Option<String>), Fault> {
    let reply = cloud.client.send(cloud.get(InstancePool, "GetInstancePool", &["instancePools", id])).await?;
    let body: Body = reply.json()?;
    cloud.learn_name(id, &body.display_name);
    Ok((body, reply.header("etag").map(str::to_owned)))
}

pub async fn read(cloud: &Oci, id: &str) -> Result<Reading<Pool>, Fault> {
    let (body, etag) = get(cloud, id).await?;
    let request = cloud.get(InstancePool, "ListInstancePoolInstances", &["instancePools", id, "instances"]);
    let members: Vec<Member> = cloud.all(request.query("compartmentId", &body.compartment_id)).await?;
    let instance = |Member { id, state }| {
        let state = match &*state.to_lowercase() {
            "terminated" => return None,
            "terminating" | "detaching" => InstanceState::Deleting,
            "provisioning" | "starting" => InstanceState::Creating,
            _ => InstanceState::Running,
        };
        Some(Instance { id: id.as_str().into(), handle: id, state })
    };
    let state = body.lifecycle_state;
    let is_down = ["STOPPING", "STOPPED", "TERMINATING", "TERMINATED"].contains(&&*state);
    let pool = Pool { id: id.into(), kind: InstancePool, compartment: body.compartment_id, etag, failure: None };
    let reading = Reading::new(body.size, members.into_iter().filter_map(instance).collect(), pool);
    Ok(Reading { barred: is_down.then(|| fault("Stopped", format!("the pool is {state}"))), ..reading })
}

pub async fn template(cloud: &Oci, id: &str) -> Result<Machine, Fault> {
    let (pool, _) = get(cloud, id).await?;
    let path = ["instanceConfigurations", &pool.instance_configuration_id];
    let configuration: Configuration =
        cloud.client.json(cloud.get(InstancePool, "GetInstanceConfiguration", &path)).await?;
    let Details { launch_details, options } = configuration.instance_details;
    let details = launch_details.or(options.into_iter().find_map(|option| option.launch_details));
    let details = details.ok_or_else(|| unusable("its instance configuration names no shape"))?;
    let launch = Launch {
        pool: id,
        compartment: &pool.compartment_id,
        shape: &details.shape,
        chosen: details.shape_config,
        availability_domain: pool.placement_configurations.first().map_or("", |it| &it.availability_domain),
    };
    Ok(cloud.blueprint(launch).await?.machine())
}

pub fn resize(cloud: &Oci, token: Uid, pool: &Pool, to: u32) -> Request {
    let request =
        Request::write("UpdateInstancePool", Method::PUT, cloud.url(InstancePool, &["instancePools", &pool.id]));
    with_token(request.if_match(pool.etag.as_deref()).json(&json!({"size": to})), token)
}

/// Without `isAutoTerminate`, the machine would go on running.
pub fn remove(cloud: &Oci, token: Uid, pool: &Pool, instance: &str) -> Request {
    let url = cloud.url(InstancePool, &["instancePools", &pool.id, "actions", "detachInstance"]);
    let body = json!({"instanceId": instance, "isDecrementSize": true, "isAutoTerminate": true});
    with_token(Request::write("DetachInstancePoolInstance", Method::POST, url).json(&body), token)
}

fn with_token(request: Request, token: Uid) -> Request {
    request.header("opc-retry-token", token.to_string()).repeatable()
}

/// A resize names no work request, so the pool's latest launch is looked up. It can have errors before it ends.
pub async fn launch_failure(cloud: &Oci, pool: &Pool) -> Result<Option<LaunchFailure>, Fault> {
    let request = cloud.get(InstancePool, "ListWorkRequests", &["workRequests"]).query("resourceId", &pool.id);
    let all: Vec<WorkRequest> = cloud.all(request.query("compartmentId", &pool.compartment)).await?;
    let launches = all.into_iter().filter(|it| it.operation_type == "LaunchInstancesInPool");
    let latest =
        launches.max_by_key(|it| it.time_accepted).filter(|it| ["FAILED", "IN_PROGRESS"].contains(&&*it.status));
    let Some(latest) = latest else { return Ok(None) };
    let error = cloud.work_error(&cloud.url(InstancePool, &["workRequests", &latest.id]), None).await?;
    let error = error.filter(|fault| latest.status == "FAILED" || fault.kind != FaultKind::Other);
    Ok(error.map(|fault| LaunchFailure { fault, began: Some(latest.time_accepted) }))
}
