//! Oracle Cloud: instance pools, and the node pools of OKE. A group's id is its pool's OCID, which tells its kind.

mod discovery;
mod identity;
mod instance_pools;
mod node_pools;
mod regions;
mod shapes;
mod signature;

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use async_trait::async_trait;
use reqwest::Url;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::{sync::OnceCell, time::timeout};

use self::discovery::Search;
use super::{
    Finding,
    native::*,
    rest::{Client, Memo, Reply, Request, Signs, Transport, fault, under},
    setup::{Checked, Setup, section, url},
};
use crate::{model::*, report::scrub};

const SIGNS: Signs = Signs {
    later: &["IncorrectState", "Conflict"],
    quota: &["quotaexceeded", "limitexceeded", "service limits were exceeded"],
    stock_out: &["outofcapacity", "out of host capacity"],
};
/// The longest that the first list waits for display names.
const NAMES_DEADLINE: Duration = Duration::from_secs(3);

pub struct Oci {
    client: Client,
    compute: Url,
    engine: Url,
    named: Vec<(String, Bounds)>,
    searches: Vec<Search>,
    /// As reads have shown them.
    names: Mutex<BTreeMap<Str, Str>>,
    asked_names: OnceCell<()>,
    /// By compartment.
    shapes: Memo<Vec<shapes::Shape>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    InstancePool,
    NodePool,
}

pub struct Pool {
    id: String,
    kind: Kind,
    compartment: String,
    etag: Option<String>,
    /// Of a node that has no instance.
    failure: Option<Fault>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Placement {
    availability_domain: String,
    fault_domains: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Problem {
    code: String,
    message: String,
}

impl Problem {
    fn fault(&self) -> Fault {
        SIGNS.fault(&self.code, &self.message)
    }
}

impl Kind {
    fn of(ocid: &str) -> Result<Self, Fault> {
        match ocid.split('.').nth(1) {
            Some("instancepool") => Ok(Self::InstancePool),
            Some(kind) if kind.starts_with("nodepool") => Ok(Self::NodePool),
            _ => Err(fault("BadId", format!("{} is not the OCID of an instance pool or a node pool", scrub(ocid)))),
        }
    }
}

impl Oci {
    pub async fn open(setup: &mut Setup<'_>) -> Checked<Self> {
        setup.require_groups()?;
        let (named, searches) = (setup.named_groups()?, setup.discovery(Search::parse)?);
        named.iter().try_for_each(|(id, _)| Kind::of(id).map(drop)).map_err(|it| format!("--nodes: {}", it.message))?;
        let file = section(&setup.config_ini()?, "Global");
        for (key, variable, why) in [
            ("compartment-id", "OCI_COMPARTMENT_ID", "each pool tells its own compartment"),
            ("refresh-interval", "OCI_REFRESH_INTERVAL", "pools are read each --scan-interval"),
            ("use-non-member-annotation", "OCI_USE_NON_POOL_MEMBER_ANNOTATION", "no call is made for a single node"),
        ] {
            setup.note_variables(&[variable], why);
            file.contains_key(key).then(|| setup.note(key, why));
        }
        if file.contains_key("use-instance-principals") {
            setup.note(
                "use-instance-principals",
                "as in Cluster Autoscaler, only OCI_USE_INSTANCE_PRINCIPAL selects one",
            );
        }
        let (signer, region) =
            identity::open(setup, setup.variable("OCI_REGION").or(file.get("region").cloned())).await?;
        let engine = setup.variable("OKE_HOST_OVERRIDE").unwrap_or(region.origin("containerengine"));
        let engine =
            url("OKE_HOST_OVERRIDE", &if engine.contains("://") { engine } else { format!("https://{engine}") })?;
        Ok(Self {
            compute: under(&setup.endpoint("TIDELOG_OCI_COMPUTE_ENDPOINT", &region.origin("iaas"))?, &["20160918"]),
            engine: under(&engine, &["20180222"]),
            client: Client::new(Transport::public()?, &SIGNS, setup.config.cloud.qps).signed_by(signer),
            named,
            searches,
            names: Mutex::default(),
            asked_names: OnceCell::new(),
            shapes: Memo::hourly(),
        })
    }

    /// On the service that has pools of that kind.
    fn url(&self, kind: Kind, path: &[&str]) -> Url {
        under(if kind == Kind::NodePool { &self.engine } else { &self.compute }, path)
    }

    fn get(&self, kind: Kind, name: &'static str, path: &[&str]) -> Request {
        Request::get(name, self.url(kind, path))
    }

    async fn all<T: DeserializeOwned>(&self, request: Request) -> Result<Vec<T>, Fault> {
        let turn = |reply: &Reply, first: Request| {
            Ok((reply.json()?, reply.header("opc-next-page").map(|page| first.query("page", page))))
        };
        Ok(self.client.pages(request, turn).await?)
    }

    fn learn_name(&self, pool: &str, name: &str) {
        self.names.lock().expect("no holder of the lock panics").insert(pool.into(), name.into());
    }

    async fn send(&self, pool: &Pool, request: Request) -> Sent {
        let reply = self.client.send(request).await?;
        let work = reply.header("opc-work-request-id").map(|id| self.url(pool.kind, &["workRequests", id]));
        Ok(work.into_iter().map(Operation::at).collect())
    }

    /// The most telling of a work request's errors. Only OKE wants the compartment.
    async fn work_error(&self, work: &Url, compartment: Option<&str>) -> Result<Option<Fault>, Fault> {
        let request = Request::get("ListWorkRequestErrors", under(work, &["errors"]));
        let request = compartment.into_iter().fold(request, |request, id| request.query("compartmentId", id));
        let problems: Vec<Problem> = self.all(request).await?;
        Ok(problems.iter().map(Problem::fault).max_by_key(|fault| fault.kind != FaultKind::Other))
    }
}

#[async_trait]
impl Service for Oci {
    type Pool = Pool;

    const REMOVALS_PER_CALL: usize = 1;
    const PAGE: &str = "oci";

    fn instance_id(provider_id: &Str) -> Str {
        provider_id.strip_prefix("oci://").map_or_else(|| provider_id.clone(), Str::from)
    }

    async fn list(&self) -> Result<Listing, Fault> {
        // Priorities may go by names, so the first decision should have them.
        let reads: Vec<_> = self.named.iter().map(|(id, _)| self.read(id)).collect();
        self.asked_names
            .get_or_init(|| async { _ = timeout(NAMES_DEADLINE, futures::future::join_all(reads)).await })
            .await;
        let mut listing = Listing::of(&self.named);
        listing.names = self.names.lock().expect("no holder of the lock panics").clone();
        for search in &self.searches {
            search.add_to(&mut listing, self).await?;
        }
        Ok(listing)
    }

    async fn read(&self, group: &str) -> Result<Reading<Pool>, Fault> {
        match Kind::of(group)? {
            Kind::InstancePool => instance_pools::read(self, group).await,
            Kind::NodePool => node_pools::read(self, group).await,
        }
    }

    async fn describe(&self, group: &str) -> Result<Traits, Fault> {
        let template = match Kind::of(group)? {
            Kind::InstancePool => instance_pools::template(self, group).await,
            Kind::NodePool => node_pools::template(self, group).await,
        };
        Ok(Traits::without_options(template.map(Some)))
    }

    async fn resize(&self, token: Uid, Reading { pool, .. }: &Reading<Pool>, to: u32) -> Sent {
        let request = match pool.kind {
            Kind::InstancePool => instance_pools::resize(self, token, pool, to),
            Kind::NodePool => node_pools::resize(self, pool, to),
        };
        self.send(pool, request).await
    }

    async fn remove(&self, token: Uid, Reading { pool, .. }: &Reading<Pool>, leavers: &[Leaver<'_>]) -> Sent {
        let instance = &leavers[0].instance.handle;
        let request = match pool.kind {
            Kind::InstancePool => instance_pools::remove(self, token, pool, instance),
            Kind::NodePool => node_pools::remove(self, pool, instance),
        };
        self.send(pool, request).await
    }

    async fn progress(&self, operation: &Url) -> Result<Progress, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct WorkRequest {
            status: String,
            compartment_id: Option<String>,
        }
        let reply = self.client.send(Request::get("GetWorkRequest", operation.clone())).await?;
        let WorkRequest { status, compartment_id } = reply.json()?;
        Ok(match &*status {
            "SUCCEEDED" => Progress::Ended,
            "FAILED" | "CANCELED" => {
                let compartment = compartment_id.filter(|_| operation.as_str().starts_with(self.engine.as_str()));
                let error = self.work_error(operation, compartment.as_deref()).await?;
                Progress::Failed(error.unwrap_or_else(|| fault(&status, "the work request gives no cause")))
            }
            _ => Progress::Running(reply.retry_after()),
        })
    }

    async fn launch_failure(&self, Reading { pool, .. }: &Reading<Pool>) -> Result<Option<LaunchFailure>, Fault> {
        match pool.kind {
            Kind::InstancePool => instance_pools::launch_failure(self, pool).await,
            Kind::NodePool => Ok(pool.failure.clone().map(|fault| LaunchFailure { fault, began: None })),
        }
    }

    async fn examine(&self, _: &Catalog) -> Vec<Finding> {
        vec![untried_rights("`manage instance-family`, and `manage instance-pools` or `manage cluster-node-pools`")]
    }
}
