//! Exoscale: SKS nodepools and plain instance pools. A group's id is that of its instance pool, in both cases.

mod api;
mod discovery;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use http::Method;
use reqwest::Url;
use serde_json::{Value, json};

use self::{api::SIGNS, discovery::Discovery};
use super::{
    Finding,
    native::*,
    rest::{CallError, Client, Memo, Request, Transport, fault, under},
    setup::{Checked, Setup, host_part},
    template::{DISK, GIB, Hardware, Template},
};
use crate::model::*;

const PREFIX: &str = "exoscale://";
const BUSY_STATES: [&str; 6] = ["creating", "scaling", "scaling-up", "scaling-down", "updating", "renewing-token"];

pub struct Exoscale {
    client: Client,
    base: Url,
    zone: String,
    named: Vec<(String, Bounds)>,
    roster: Arc<Roster>,
    discovery: tokio::sync::Mutex<Discovery>,
    /// The pools that have been identified. Until one is, its limits are not known.
    names: Mutex<BTreeMap<String, String>>,
    types: Memo<Option<api::InstanceType>>,
}

/// Where a pool takes its writes. That of an SKS nodepool must not take them directly.
pub enum Place {
    Pool(String),
    Nodepool { cluster: String, id: String },
}

impl Exoscale {
    pub fn open(setup: &Setup) -> Checked<Self> {
        let key =
            api::ApiKey { key: setup.required("EXOSCALE_API_KEY")?, secret: setup.required("EXOSCALE_API_SECRET")? };
        let zone = host_part("EXOSCALE_ZONE", setup.required("EXOSCALE_ZONE")?)?;
        let environment = setup.variable("EXOSCALE_API_ENVIRONMENT").unwrap_or("api".into());
        let environment = host_part("EXOSCALE_API_ENVIRONMENT", environment)?;
        Ok(Self {
            base: setup.endpoint("EXOSCALE_API_ENDPOINT", &format!("https://{environment}-{zone}.exoscale.com/v2"))?,
            named: setup.named_groups()?,
            client: Client::new(Transport::public()?, &SIGNS, setup.config.cloud.qps).signed_by(Arc::new(key)),
            zone,
            roster: setup.roster.clone(),
            discovery: Default::default(),
            names: Mutex::default(),
            types: Memo::hourly(),
        })
    }

    fn names(&self) -> MutexGuard<'_, BTreeMap<String, String>> {
        self.names.lock().expect("no holder of the lock panics")
    }

    fn get(&self, name: &'static str, path: &[&str]) -> Request {
        Request::get(name, under(&self.base, path))
    }

    async fn pool(&self, id: &str) -> Result<api::Pool, CallError> {
        let pool = self.client.json(self.get("get-instance-pool", &["instance-pool", id])).await;
        pool.inspect_err(|error| _ = error.is_not_found().then(|| self.names().remove(id)))
    }

    /// Those of every cluster in the zone. A key for plain pools may not list them.
    async fn nodepools(&self) -> Result<Vec<api::Nodepool>, Fault> {
        let clusters =
            optional(self.client.json::<api::Clusters>(self.get("list-sks-clusters", &["sks-cluster"])).await)?;
        let nodepools =
            clusters.into_iter().flat_map(|all| all.sks_clusters).flat_map(|api::Cluster { id, nodepools }| {
                nodepools.into_iter().map(move |nodepool| api::Nodepool { cluster: id.clone(), ..nodepool })
            });
        Ok(nodepools.collect())
    }

    async fn nodepool_of(&self, pool: &api::Pool) -> Result<Option<api::Nodepool>, Fault> {
        let Some(manager) = &pool.manager else { return Ok(None) };
        let nodepool = self.nodepools().await?.into_iter().find(|nodepool| nodepool.id == manager.id);
        let unlisted = || fault("NotFound", "its SKS nodepool is not listed: allow the key list-sks-clusters");
        nodepool.map(Some).ok_or_else(unlisted)
    }

    async fn quota(&self) -> Result<api::Quota, CallError> {
        self.client.json(self.get("get-quota", &["quota", "instance"])).await
    }

    /// Without the right to list instances, all count as running.
    async fn instances(&self, pool: &api::Pool) -> Result<Vec<Instance>, Fault> {
        let request = self.get("list-instances", &["instance"]).query("manager-id", &pool.id);
        let listed =
            optional(self.client.json::<api::Instances>(request.query("manager-type", "instance-pool")).await)?;
        let mut states: BTreeMap<_, _> = pool.instances.iter().map(|it| (it.id.clone(), String::new())).collect();
        states.extend(listed.into_iter().flat_map(|all| all.instances).map(|it| (it.id, it.state)));
        let instance = |(id, state): (String, String)| {
            let state = match &*state {
                "starting" => InstanceState::Creating,
                "destroying" | "destroyed" | "expunging" => InstanceState::Deleting,
                "error" => InstanceState::Failed(Box::new(fault("error", "Exoscale could not start the instance"))),
                _ => InstanceState::Running,
            };
            Instance { id: provider_id(&id), handle: id, state }
        };
        Ok(states.into_iter().map(instance).collect())
    }

    /// `names` are those of the call for a plain pool and for a nodepool.
    async fn write(&self, place: &Place, verb: &str, names: [&'static str; 2], body: Value) -> Sent {
        let (name, url) = match place {
            Place::Pool(id) => (names[0], under(&self.base, &["instance-pool", &format!("{id}:{verb}")])),
            Place::Nodepool { cluster, id } => {
                (names[1], under(&self.base, &["sks-cluster", cluster, "nodepool", &format!("{id}:{verb}")]))
            }
        };
        let reply = self.client.send(Request::write(name, Method::PUT, url).json(&body)).await?;
        let operation = reply.json::<api::Operation>().ok().filter(|operation| !operation.id.is_empty());
        Ok(operation.iter().map(|it| Operation::at(under(&self.base, &["operation", &it.id]))).collect())
    }

    async fn template(&self, pool: &api::Pool) -> Result<Option<Machine>, Fault> {
        let Some(api::Reference { id }) = &pool.instance_type else { return Ok(None) };
        let fetch = async { optional(self.client.json(self.get("get-instance-type", &["instance-type", id])).await) };
        let Some(kind) = self.types.get(id, fetch).await? else { return Ok(None) };
        let millicores = i64::from(kind.cpus) * 1000;
        let mut template =
            Template::new(&Hardware { millicores, memory: kind.memory, gpus: kind.gpus.into(), is_arm: false });
        template.capacity.set(DISK, i64::from(pool.disk_size) * GIB);
        template.identify(&format!("{}.{}", kind.family, kind.size), &self.zone, &self.zone);
        if let Some(nodepool) = self.nodepool_of(pool).await? {
            template.label("node.exoscale.net/nodepool-id", &nodepool.id);
            template.labels(&nodepool.labels);
            nodepool.taints.iter().try_for_each(|(key, taint)| template.taint(key, &taint.value, &taint.effect))?;
            template.capacity.pods = nodepool.kubelet_max_pods.map_or(template.capacity.pods, i64::from);
        }
        Ok(Some(template.machine()))
    }
}

#[async_trait]
impl Service for Exoscale {
    type Pool = Place;

    const REMOVALS_PER_CALL: usize = usize::MAX;
    const PAGE: &str = "exoscale";

    async fn list(&self) -> Result<Listing, Fault> {
        self.discovery.lock().await.list(self).await
    }

    async fn read(&self, group: &str) -> Result<Reading<Place>, Fault> {
        let pool = self.pool(group).await?;
        if !self.names().contains_key(group) {
            return Err(fault("Unidentified", "its name has not been read yet, so its limits are not known"));
        }
        let (target, state, place) = match self.nodepool_of(&pool).await? {
            Some(api::Nodepool { size, state, cluster, id, .. }) => (
                size.ok_or_else(|| fault("MalformedReply", "its nodepool has no size"))?,
                state,
                Place::Nodepool { cluster, id },
            ),
            None => (pool.size, String::new(), Place::Pool(pool.id.clone())),
        };
        let busy = [state, pool.state.clone()].into_iter().find(|state| BUSY_STATES.contains(&&**state));
        Ok(Reading { busy, ..Reading::new(target, self.instances(&pool).await?, place) })
    }

    async fn describe(&self, group: &str) -> Result<Traits, Fault> {
        Ok(Traits::without_options(self.template(&self.pool(group).await?).await))
    }

    async fn resize(&self, _: Uid, reading: &Reading<Place>, to: u32) -> Sent {
        // The API has no code for it, and may refuse only later.
        if to > reading.target
            && let Ok(api::Quota { usage, limit: limit @ 0.. }) = self.quota().await
            && usage + i64::from(to - reading.target) > limit
        {
            let message = format!("the organisation uses {usage} of its {limit} instances");
            return Err(Fault { kind: FaultKind::Quota, ..fault("InstanceQuota", message) }.into());
        }
        self.write(&reading.pool, "scale", ["scale-instance-pool", "scale-sks-nodepool"], json!({"size": to})).await
    }

    async fn remove(&self, _: Uid, reading: &Reading<Place>, leavers: &[Leaver<'_>]) -> Sent {
        let instances: Vec<_> = leavers.iter().map(|leaver| &leaver.instance.handle).collect();
        let names = ["evict-instance-pool-members", "evict-sks-nodepool-members"];
        self.write(&reading.pool, "evict", names, json!({"instances": instances})).await
    }

    async fn progress(&self, operation: &Url) -> Result<Progress, Fault> {
        let operation: api::Operation = self.client.json(Request::get("get-operation", operation.clone())).await?;
        Ok(match &*operation.state {
            "pending" => Progress::Running(None),
            "failure" => {
                let fault = SIGNS.fault(&operation.reason, &operation.message);
                let is_stock_out = operation.reason == "unavailable" && fault.kind == FaultKind::Other;
                Progress::Failed(if is_stock_out { Fault { kind: FaultKind::OutOfResources, ..fault } } else { fault })
            }
            _ => Progress::Ended,
        })
    }

    async fn examine(&self, _: &Catalog) -> Vec<Finding> {
        vec![untried_rights(
            "scale-sks-nodepool and evict-sks-nodepool-members, or scale-instance-pool and evict-instance-pool-members",
        )]
    }
}

fn provider_id(instance: &str) -> Str {
    format!("{PREFIX}{instance}").into()
}

/// For a call that a key made for Cluster Autoscaler may not be allowed.
fn optional<T>(reply: Result<T, CallError>) -> Result<Option<T>, Fault> {
    match reply {
        Err(error) if error.is_forbidden() => Ok(None),
        reply => Ok(Some(reply?)),
    }
}
