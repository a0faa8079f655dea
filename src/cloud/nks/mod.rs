//! The node pools of Naver Cloud's Kubernetes Service, on VPC. A group's id is its pool's name.

mod api;
mod conduct;
mod identity;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use http::Method;
use reqwest::Url;
use serde_json::json;

use self::conduct::{Conduct, Write};
use super::{
    Finding,
    native::*,
    rest::{Client, Memo, Request, Signs, Transport, fault, under},
    setup::{Checked, Setup, host_part, url},
    template::{DISK, GIB, Hardware, Template, unusable},
};
use crate::{model::*, report::list};

/// Naver documents no code for either kind of shortage.
const SIGNS: Signs = Signs {
    later: &["Http409"],
    quota: &["quota", "limit exceeded", "creation limit"],
    stock_out: &["insufficient", "out of stock", "not enough"],
};
const REPLACES: &str = "NKS replaced a node that was deleted, and did not lower the pool's count";

pub struct Nks {
    client: Client,
    base: Url,
    region: String,
    /// A name or a UUID.
    cluster_name: String,
    cluster: Memo<api::Cluster>,
    named: Vec<(String, Bounds)>,
    /// By the software that runs on them.
    products: Memo<Vec<api::Product>>,
    conduct: Mutex<BTreeMap<String, Conduct>>,
}

pub struct Pool {
    name: String,
    number: String,
    cluster: api::Cluster,
    /// The nodes of the cluster's other pools.
    others: u32,
    /// The nodes that may not be deleted.
    protected: Vec<String>,
}

impl Nks {
    pub fn open(setup: &Setup) -> Checked<Self> {
        let signer = Arc::new(identity::Identity::open(setup)?);
        let (cluster_name, named) = (setup.config.cloud.cluster_name.clone(), setup.named_groups()?);
        if cluster_name.is_empty() || named.is_empty() {
            return Err("give the cluster's name or UUID with --cluster-name, and each pool with --nodes".into());
        }
        let region = host_part("NCLOUD_REGION", setup.variable("NCLOUD_REGION").unwrap_or("KR".into()).to_uppercase())?;
        Ok(Self {
            base: endpoint(&region, setup.variable("NCLOUD_API_GW"))?,
            client: Client::new(Transport::public()?, &SIGNS, setup.config.cloud.qps).signed_by(signer),
            region,
            cluster_name,
            cluster: Memo::hourly(),
            named,
            products: Memo::hourly(),
            conduct: Mutex::default(),
        })
    }

    fn get(&self, name: &'static str, path: &[&str]) -> Request {
        Request::get(name, under(&self.base, path)).header("x-ncp-region_code", &self.region)
    }

    fn write(&self, name: &'static str, method: Method, pool: &Pool, path: [&str; 2]) -> Request {
        let url = under(&self.base, &["clusters", &pool.cluster.uuid, path[0], path[1]]);
        Request::write(name, method, url).header("x-ncp-region_code", &self.region)
    }

    fn conduct<T>(&self, group: &str, with: impl FnOnce(&mut Conduct) -> T) -> T {
        with(self.conduct.lock().expect("no holder of the lock panics").entry(group.into()).or_default())
    }

    async fn cluster(&self) -> Result<api::Cluster, Fault> {
        let fetch = async {
            let api::Clusters { clusters } = self.client.json(self.get("the list of clusters", &["clusters"])).await?;
            let ours = clusters.into_iter().find(|it| [&it.uuid, &it.name].contains(&&self.cluster_name));
            let advice = "check --cluster-name and NCLOUD_REGION";
            ours.ok_or_else(|| {
                fault("NotFound", format!("{} has no cluster {}: {advice}", self.region, self.cluster_name))
            })
        };
        self.cluster.get("", fetch).await
    }

    async fn node_pool(&self, cluster: &api::Cluster, name: &str) -> Result<api::NodePool, Fault> {
        let request = self.get("the list of node pools", &["clusters", &cluster.uuid, "node-pool"]);
        let api::NodePools { node_pool: pools } = self.client.json(for_hypervisor(request, cluster)).await?;
        let names = list(pools.iter().map(|pool| &pool.name));
        let absent = || fault("NotFound", format!("the cluster has no such pool; it has {names}"));
        pools.into_iter().find(|pool| pool.name == name).ok_or_else(absent)
    }

    async fn template(&self, group: &str) -> Result<Machine, Fault> {
        let cluster = self.cluster().await?;
        let pool = self.node_pool(&cluster, group).await?;
        let request =
            for_hypervisor(self.get("the list of server types", &["option", "server-product-code"]), &cluster);
        let request = cluster.zone_code.iter().fold(request, |request, zone| request.query("zoneCode", zone));
        let fetch = async { Ok(self.client.json(request.query("softwareCode", &pool.software_code)).await?) };
        let products = self.products.get(&pool.software_code, fetch).await?;
        let codes: Vec<_> =
            pool.server_spec_code.iter().chain(&pool.product_code).filter(|code| !code.is_empty()).collect();
        let product = products.iter().find(|it| codes.contains(&&it.value) || codes.contains(&&it.detail.product_code));
        let size = &product.ok_or_else(|| unusable("its server type is not listed"))?.detail;
        let (millicores, memory) = (i64::from(size.cpu_count) * 1000, i64::from(size.memory_size_gb) * GIB);
        let mut template = Template::new(&Hardware { millicores, memory, gpus: size.gpu_count.into(), is_arm: false });
        template.capacity.set(DISK, i64::from(pool.storage_size) * GIB);
        template.label("ncloud.com/nks-nodepool", group);
        template.labels(pool.labels.iter().map(|label| (&label.key, &label.value)));
        pool.taints.iter().try_for_each(|taint| template.taint(&taint.key, &taint.value, &taint.effect))?;
        Ok(template.machine())
    }
}

fn for_hypervisor(request: Request, cluster: &api::Cluster) -> Request {
    cluster.hypervisor_code.iter().fold(request, |request, code| request.query("hypervisorCode", code))
}

/// `gateway` may be the one for all of Naver's services, which has another first label.
fn endpoint(region: &str, gateway: Option<String>) -> Checked<Url> {
    let (domain, path) = match region {
        "SGN" => ("ntruss", ["vnks", "sgn-v2"]),
        "JPN" => ("ntruss", ["vnks", "jpn-v2"]),
        "KRS" => ("gov-ntruss", ["vnks", "krs-v2"]),
        "KR" => ("ntruss", ["vnks", "v2"]),
        _ if region.starts_with('F') => ("fin-ntruss", ["nks", "v2"]),
        _ => return Err("NCLOUD_REGION must be KR, SGN, JPN, KRS or a financial region, such as FKR".into()),
    };
    let gateway = gateway.map(|it| it.replace("://fin-ncloud.", "://nks.").replace("://ncloud.", "://nks."));
    Ok(under(&url("NCLOUD_API_GW", &gateway.unwrap_or(format!("https://nks.apigw.{domain}.com")))?, &path))
}

#[async_trait]
impl Service for Nks {
    type Pool = Pool;

    const REMOVALS_PER_CALL: usize = 1;
    const PAGE: &str = "nks";

    async fn list(&self) -> Result<Listing, Fault> {
        self.cluster().await?;
        let mut listing = Listing::of(&self.named);
        for (name, bounds) in &mut listing.groups {
            // With its size for its minimum, no node of it is drained in vain.
            if let Some(count) = self.conduct(name, |it| it.replaces_nodes.then_some(it.count)) {
                bounds.min = count.clamp(bounds.min, bounds.max);
                listing.warnings.push(format!("Group {name} no longer shrinks: {REPLACES}"));
            }
        }
        Ok(listing)
    }

    async fn read(&self, group: &str) -> Result<Reading<Pool>, Fault> {
        let cluster = self.cluster().await?;
        let found = self.node_pool(&cluster, group).await?;
        let api::Workers { nodes } =
            self.client.json(self.get("the list of nodes", &["clusters", &cluster.uuid, "nodes"])).await?;
        let (ours, others): (Vec<_>, Vec<_>) = nodes.iter().partition(|node| node.node_pool_name == group);
        let instances: Vec<_> = ours.iter().filter_map(|node| node.instance()).collect();
        let protected = ours.iter().filter(|node| node.return_protection_yn == "Y").filter_map(|node| node.id);
        let protected = protected.map(|id| id.to_string()).collect();
        let pool = Pool {
            name: group.into(),
            number: found.instance_no.to_string(),
            cluster,
            others: others.len() as u32,
            protected,
        };
        let managed =
            || fault("ManagedAutoscaler", "the autoscaler of NKS is on for it: turn that off in the pool's settings");
        Ok(Reading {
            barred: found.autoscale.enabled.then(managed),
            busy: (found.status != "RUN").then(|| format!("in the state {}", found.status)),
            ..Reading::new(self.conduct(group, |it| it.read(&found, &instances)), instances, pool)
        })
    }

    async fn describe(&self, group: &str) -> Result<Traits, Fault> {
        Ok(Traits::without_options(self.template(group).await.map(Some)))
    }

    async fn resize(&self, _: Uid, Reading { pool, target, .. }: &Reading<Pool>, to: u32) -> Sent {
        if let Some(most) = pool.cluster.node_max_count.filter(|most| to > *target && pool.others + to > *most) {
            let message = format!("the cluster may have {most} nodes");
            return Err(Fault { kind: FaultKind::Quota, ..fault("NodeMaxCount", message) }.into());
        }
        let request = self.write("the change of a node pool", Method::PATCH, pool, ["node-pool", &pool.number]);
        self.client.send(request.json(&json!({"nodeCount": to}))).await?;
        self.conduct(&pool.name, |it| it.wrote(Write::Resize { to }));
        Ok(Vec::new())
    }

    async fn remove(&self, _: Uid, Reading { pool, target, .. }: &Reading<Pool>, leavers: &[Leaver<'_>]) -> Sent {
        let node = leavers[0].instance.handle.clone();
        if self.conduct(&pool.name, |it| it.replaces_nodes) {
            return Err(fault("NodeReplaced", format!("not sent, because {REPLACES}")).into());
        } else if pool.protected.contains(&node) {
            return Err(fault("Protected", "not sent, because the server is protected from termination").into());
        }
        let request = self.write("the deletion of a node", Method::DELETE, pool, ["nodes", &node]);
        self.client.send(request.query("nodePoolId", &pool.number)).await?;
        self.conduct(&pool.name, |it| it.wrote(Write::Removal { node, count_before: *target }));
        Ok(Vec::new())
    }

    async fn examine(&self, _: &Catalog) -> Vec<Finding> {
        vec![untried_rights("changing a node pool and deleting a worker node")]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_region_has_its_path() {
        let at = |region, gateway: Option<&str>| endpoint(region, gateway.map(str::to_owned)).unwrap().to_string();
        assert_eq!(at("JPN", None), "https://nks.apigw.ntruss.com/vnks/jpn-v2");
        assert_eq!(at("FKR", None), "https://nks.apigw.fin-ntruss.com/nks/v2");
        assert_eq!(at("KR", Some("https://ncloud.apigw.gov-ntruss.com")), "https://nks.apigw.gov-ntruss.com/vnks/v2");
    }
}
