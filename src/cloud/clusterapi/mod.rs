//! Cluster API. A group's id is `Kind/namespace/name`.
//!
//! A removal is two writes: the machines are marked, and then the replicas are lowered. A mark is only a preference,
//! so the replicas are lowered only when it leaves the controller no other choice.

mod api;
mod discovery;
mod template;

use std::time::Duration;

use async_trait::async_trait;
use http::Method;
use serde_json::{Value, json};

use self::{
    api::{Api, Resource, plural},
    discovery::Search,
};
use super::{
    Finding,
    native::*,
    rest::{CallError, Client, Ending, Memo, Request, Signs, Transport, fault},
    setup::{Checked, Setup, url},
    template::overrides,
};
use crate::{
    cluster::{self, Permission},
    config::ClusterSettings,
    model::*,
    report::scrub,
};

/// Each infrastructure provider has words of its own.
const SIGNS: Signs =
    Signs { later: &["Conflict"], quota: &["quota"], stock_out: &["insufficient", "capacity", "exhausted"] };
/// The value of our marks, by which they are told from a person's.
const OUR_MARK: &str = "tidelog";
const ARCHITECTURES: [&str; 4] = ["amd64", "arm64", "ppc64le", "s390x"];

pub struct ClusterApi {
    api: Api,
    kubernetes: kube::Client,
    searches: Vec<Search>,
    default_arch: String,
}

pub struct Pool {
    kind: String,
    object: Resource,
    /// Those that are not being deleted.
    machines: Vec<Resource>,
    is_rolling_out: bool,
}

impl ClusterApi {
    pub async fn open(setup: &Setup<'_>) -> Checked<Self> {
        let config = setup.config;
        let mut searches = setup.discovery(Search::parse)?;
        searches.extend(searches.is_empty().then(Search::default));
        let default_arch = setup.variable("CAPI_SCALE_ZERO_DEFAULT_ARCH").unwrap_or(ARCHITECTURES[0].into());
        if !ARCHITECTURES.contains(&&*default_arch) {
            return Err(format!("CAPI_SCALE_ZERO_DEFAULT_ARCH must be one of {}", ARCHITECTURES.join(", ")));
        }
        let mut management = config.cluster.clone();
        if config.cloud_config.is_some() || config.cloud.config_is_authoritative {
            management =
                ClusterSettings { kubeconfig: config.cloud_config.clone(), server: String::new(), ..management };
        }
        let advice = "--cloud-config is the management cluster's kubeconfig";
        let (kubernetes, _) = cluster::client(&management).await.map_err(|error| format!("{advice}; {error}"))?;
        let api = Api {
            client: Client::new(Transport::Kubernetes(kubernetes.clone()), &SIGNS, config.cloud.qps),
            base: url("", "https://the-management-cluster")?,
            group: setup.variable("CAPI_GROUP").unwrap_or("cluster.x-k8s.io".into()),
            fixed_version: setup.variable("CAPI_VERSION"),
            versions: Memo::hourly(),
        };
        Ok(Self { api, kubernetes, searches, default_arch })
    }

    async fn object<'a>(&self, group: &'a str) -> Result<(&'a str, Resource), Fault> {
        let [kind, namespace, name] = parts(group)?;
        Ok((kind, self.api.client.json(Request::get("get", self.api.url(kind, namespace, &[name]).await?)).await?))
    }

    async fn pool(&self, kind: &str, object: Resource) -> Result<(Pool, Vec<Instance>), Fault> {
        let labels: Vec<_> =
            object.map("/spec/selector/matchLabels").iter().map(|(key, it)| format!("{key}={it}")).collect();
        let selector = labels.join(",");
        let mut owners = vec![object.clone()];
        if kind == "MachineDeployment" {
            owners = self.api.list("MachineSet", object.namespace(), &selector).await?;
            owners.retain(|set| set.is_owned_by(&object));
        }
        let mut machines = self.api.list("Machine", object.namespace(), &selector).await?;
        machines.retain(|machine| owners.iter().any(|owner| machine.is_owned_by(owner)));
        let mut instances: Vec<_> = machines.iter().map(instance).collect();
        // A MachinePool may have no Machines.
        for id in object.items("/spec/providerIDList").filter_map(Value::as_str).filter(|_| machines.is_empty()) {
            instances.push(Instance { id: id.into(), handle: String::new(), state: InstanceState::Running });
        }
        machines.retain(|machine| !machine.is_deleting());
        let is_used = |set: &&Resource| set.replicas() > Some(0) || machines.iter().any(|it| it.is_owned_by(set));
        let is_rolling_out = owners.iter().filter(is_used).count() > 1;
        Ok((Pool { kind: kind.into(), object, machines, is_rolling_out }, instances))
    }

    fn mark_of<'a>(&self, machine: &'a Resource) -> Option<&'a str> {
        machine.annotation(&self.api.key("delete-machine"))
    }

    /// Leaves our mark on exactly those machines. One that an earlier removal left would steal this one.
    async fn mark(&self, machines: &mut [Resource], chosen: &[&str]) -> Result<(), CallError> {
        for machine in machines {
            let (key, wanted) = (self.api.key("delete-machine"), chosen.contains(&machine.name()));
            let mut edited = machine.0.clone();
            match (self.mark_of(machine), wanted) {
                (None, true) => edited["metadata"]["annotations"][key] = OUR_MARK.into(),
                (Some(OUR_MARK), false) => {
                    _ = edited["metadata"]["annotations"].as_object_mut().map(|it| it.remove(&key))
                }
                _ => continue,
            }
            let url = self.api.url("Machine", machine.namespace(), &[machine.name()]).await?;
            *machine = self.api.client.json(Request::write("update", Method::PUT, url).json(&edited)).await?;
        }
        Ok(())
    }

    async fn scale(&self, pool: &Pool, to: u32, leavers: &[&str]) -> Sent {
        let (object, mut machines) = (&pool.object, pool.machines.clone());
        let url = self.api.url(&pool.kind, object.namespace(), &[object.name(), "scale"]).await?;
        let body = json!({"metadata": {"resourceVersion": object.text("/metadata/resourceVersion")}, "spec": {"replicas": to}});
        let request = Request::write("patch", Method::PATCH, url)
            .json(&body)
            .header("content-type", "application/merge-patch+json");
        let scaled = match self.mark(&mut machines, leavers).await {
            Ok(()) => self.api.client.send(request).await,
            // Whatever became of a mark, the group is as it was.
            Err(error) if error.ending == Ending::Unknown => Err(CallError::deferred(error.fault, Duration::ZERO)),
            Err(error) => Err(error),
        };
        if scaled.as_ref().is_err_and(|error| error.ending != Ending::Unknown) {
            // If this fails too, the next write takes them off.
            self.mark(&mut machines, &[]).await.ok();
        }
        scaled.map(|_| Vec::new())
    }
}

fn parts(group: &str) -> Result<[&str; 3], Fault> {
    let parts: Vec<_> = group.split('/').collect();
    parts.try_into().map_err(|_| fault("BadId", format!("{} is not Kind/namespace/name", scrub(group))))
}

fn instance(machine: &Resource) -> Instance {
    let failure = ["/status", "/status/deprecated/v1beta1"].into_iter().find_map(|status| {
        let (reason, message) =
            (machine.text(&format!("{status}/failureReason")), machine.text(&format!("{status}/failureMessage")));
        (!message.is_empty()).then(|| SIGNS.fault(reason, message))
    });
    let state = match failure {
        _ if machine.is_deleting() => InstanceState::Deleting,
        Some(fault) => InstanceState::Failed(Box::new(fault)),
        None if machine.text("/status/nodeRef/name").is_empty() => InstanceState::Creating,
        None => InstanceState::Running,
    };
    let id = match machine.text("/spec/providerID") {
        "" => format!("machine://{}/{}", machine.namespace(), machine.name()),
        id => id.into(),
    };
    Instance { id: id.into(), handle: machine.name().into(), state }
}

#[async_trait]
impl Service for ClusterApi {
    type Pool = Pool;

    const GPU_LABEL: Option<&str> = Some("cluster-api/accelerator");
    const REMOVALS_PER_CALL: usize = usize::MAX;
    const PAGE: &str = "clusterapi";

    async fn list(&self) -> Result<Listing, Fault> {
        discovery::list(&self.api, &self.searches).await
    }

    async fn read(&self, group: &str) -> Result<Reading<Pool>, Fault> {
        let (kind, object) = self.object(group).await?;
        let target = object.replicas().ok_or_else(|| fault("NoReplicas", "it has no spec.replicas"))?;
        let barred = object.annotation("cluster.x-k8s.io/paused").map(|_| fault("Paused", "it is paused"));
        let (pool, instances) = self.pool(kind, object).await?;
        // To take a mark off now would have the controller pick another machine.
        let is_removing =
            pool.machines.len() > target as usize && pool.machines.iter().any(|it| self.mark_of(it).is_some());
        let busy = is_removing.then(|| "still removing machines".into());
        Ok(Reading { barred, busy, ..Reading::new(target, instances, pool) })
    }

    async fn describe(&self, group: &str) -> Result<Traits, Fault> {
        let (_, object) = self.object(group).await?;
        let (prefix, annotations) = (self.api.key("autoscaling-options-"), object.map("/metadata/annotations"));
        let overrides =
            overrides(annotations.iter().filter_map(|(key, value)| Some((key.strip_prefix(&prefix)?, *value))));
        Ok(Traits { template: self.template(&object).await, overrides })
    }

    async fn resize(&self, _: Uid, reading: &Reading<Pool>, to: u32) -> Sent {
        self.scale(&reading.pool, to, &[]).await
    }

    async fn remove(&self, _: Uid, Reading { pool, target, .. }: &Reading<Pool>, leavers: &[Leaver<'_>]) -> Sent {
        let names: Vec<_> = leavers.iter().map(|leaver| leaver.instance.handle.as_str()).collect();
        let is_rival =
            |it: &&Resource| self.mark_of(it).is_some_and(|mark| mark != OUR_MARK) && !names.contains(&it.name());
        if pool.machines.is_empty() {
            Err(fault("NoMachines", "not sent, because the pool has no Machines to name").into())
        } else if let Some(rival) = pool.machines.iter().find(is_rival) {
            let message = format!(
                "not sent, because Machine {} has the delete-machine annotation, and could go instead",
                rival.name()
            );
            Err(fault("Marked", message).into())
        } else if pool.is_rolling_out || pool.machines.len() != *target as usize {
            let message = "not sent, because its machines are being replaced, and another could go instead";
            Err(CallError::deferred(fault("Busy", message), Duration::ZERO))
        } else {
            self.scale(pool, target - names.len() as u32, &names).await
        }
    }

    async fn examine(&self, catalog: &Catalog) -> Vec<Finding> {
        let mut rights = Vec::new();
        for [kind, namespace, _] in catalog.groups.keys().filter_map(|id| parts(id).ok()) {
            rights
                .push(Permission::new("patch", &self.api.group, &format!("{}/scale", plural(kind))).within(namespace));
            rights.push(Permission::new("update", &self.api.group, "machines").within(namespace));
        }
        vec![match cluster::lacking(&self.kubernetes, rights).await {
            Ok(lacking) if lacking.is_empty() => Finding::Passed("The groups may be written to".into()),
            Ok(lacking) => Finding::Failed(format!("On the management cluster, grant: {}", lacking.join("; "))),
            Err(cause) => Finding::Warning(format!("The rights to write cannot be checked: {cause}")),
        }]
    }
}
