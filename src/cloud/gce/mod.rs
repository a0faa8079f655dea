//! The zonal managed instance groups of Google Compute Engine. A group's id is its URL.

mod identity;
mod template;

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use http::Method;
use regex::Regex;
use reqwest::Url;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;

use self::identity::{Identity, Metadata};
use super::{
    Finding,
    native::*,
    rest::{Bearer, Client, Memo, Reply, Request, Signs, Transport, fault, under},
    setup::{Checked, Setup, bounds, pairs, section},
    template::Hardware,
};
use crate::{model::*, report::scrub};

const SIGNS: Signs = Signs {
    later: &["rateLimitExceeded", "userRateLimitExceeded", "resourceNotReady"],
    quota: &["quota"],
    stock_out: &["resource_pool_exhausted", "insufficient_capacity"],
};

pub struct Gce {
    client: Client,
    base: Url,
    named: Vec<(String, Bounds)>,
    searches: Vec<(Regex, Bounds)>,
    /// The project and the zone in which to search.
    home: Mig,
    is_regional: bool,
    types: Memo<Hardware>,
}

#[derive(Clone, Default)]
struct Mig {
    project: String,
    zone: String,
    name: String,
}

pub struct Pool {
    mig: Mig,
    manager: Manager,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manager {
    name: String,
    target_size: u32,
    #[serde(default)]
    target_suspended_size: u32,
    #[serde(default)]
    target_stopped_size: u32,
    base_instance_name: String,
    #[serde(default)]
    instance_template: String,
    #[serde(default)]
    status: serde_json::Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Member {
    instance: String,
    name: String,
    instance_status: String,
    current_action: String,
    last_attempt: Attempt,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attempt {
    errors: Problems,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Problems {
    errors: Vec<Problem>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Problem {
    code: String,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ZoneOperation {
    name: String,
    status: String,
    error: Problems,
}

impl Mig {
    fn parse(url: &str) -> Result<Self, Fault> {
        match url.split('/').collect::<Vec<_>>()[..] {
            ["https:", .., "projects", project, "zones", zone, "instanceGroups", name] if !name.is_empty() => {
                Ok(Self { project: project.into(), zone: zone.into(), name: name.into() })
            }
            _ => Err(fault(
                "BadId",
                format!("{} is not https://HOST/projects/P/zones/Z/instanceGroups/NAME", scrub(url)),
            )),
        }
    }

    fn id(&self) -> String {
        let Self { project, zone, name } = self;
        format!("https://www.googleapis.com/compute/v1/projects/{project}/zones/{zone}/instanceGroups/{name}")
    }

    fn region(&self) -> &str {
        self.zone.rsplit_once('-').map_or(&self.zone, |(region, _)| region)
    }

    fn instance(&self, member: Member) -> Instance {
        let name =
            if member.name.is_empty() { member.instance.rsplit('/').next().unwrap_or_default() } else { &member.name };
        let state = match (&*member.current_action, member.last_attempt.errors.fault()) {
            ("DELETING" | "ABANDONING", _) => InstanceState::Deleting,
            (action, Some(fault)) if action.contains("CREATING") && member.instance_status != "RUNNING" => {
                InstanceState::Failed(Box::new(fault))
            }
            (action, _) if action.contains("CREATING") => InstanceState::Creating,
            _ => InstanceState::Running,
        };
        Instance { id: format!("gce://{}/{}/{name}", self.project, self.zone).into(), handle: name.into(), state }
    }
}

impl Problems {
    /// The most telling.
    fn fault(&self) -> Option<Fault> {
        self.errors.iter().map(|it| SIGNS.fault(&it.code, &it.message)).max_by_key(|it| it.kind != FaultKind::Other)
    }
}

impl Gce {
    pub async fn open(setup: &mut Setup<'_>) -> Checked<Self> {
        setup.require_groups()?;
        let canonical = |(url, bounds): (String, Bounds)| Ok((Mig::parse(&url)?.id(), bounds));
        let named: Result<_, Fault> = setup.named_groups()?.into_iter().map(canonical).collect();
        let (named, searches) = (named.map_err(|it| format!("--nodes: {}", it.message))?, setup.discovery(search)?);
        let (mut config, metadata) = (section(&setup.config_ini()?, "Global"), Metadata::open(setup)?);
        let signer = Arc::new(Bearer::new(Identity::open(setup, &metadata, &config)?));
        let mut home = Mig::default();
        if !searches.is_empty() {
            for (place, key, path) in [
                (&mut home.project, "project-id", ["project", "project-id"]),
                (&mut home.zone, "local-zone", ["instance", "zone"]),
            ] {
                *place =
                    if let Some(given) = config.remove(key) { given } else { metadata.instead_of(key, &path).await? };
            }
        }
        Ok(Self {
            client: Client::new(Transport::public()?, &SIGNS, setup.config.cloud.qps).signed_by(signer),
            base: setup.endpoint("TIDELOG_GCE_ENDPOINT", "https://compute.googleapis.com/compute/v1")?,
            named,
            searches,
            home,
            is_regional: setup.config.cloud.regional,
            types: Memo::hourly(),
        })
    }

    fn in_zone(&self, mig: &Mig, path: &[&str]) -> Url {
        under(&under(&self.base, &["projects", &mig.project, "zones", &mig.zone]), path)
    }

    fn verb(&self, mig: &Mig, verb: &str) -> Url {
        self.in_zone(mig, &["instanceGroupManagers", &mig.name, verb])
    }

    async fn manager(&self, mig: &Mig) -> Result<Manager, Fault> {
        let url = self.in_zone(mig, &["instanceGroupManagers", &mig.name]);
        Ok(self.client.json(Request::get("instanceGroupManagers.get", url)).await?)
    }

    async fn all<T: DeserializeOwned>(&self, request: Request) -> Result<Vec<T>, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Page<T> {
            #[serde(default = "Vec::new", alias = "managedInstances")]
            items: Vec<T>,
            next_page_token: Option<String>,
        }
        let turn = |reply: &Reply, first: Request| {
            let Page { items, next_page_token } = reply.json()?;
            Ok((items, next_page_token.filter(|it| !it.is_empty()).map(|token| first.query("pageToken", &token))))
        };
        Ok(self.client.pages(request, turn).await?)
    }

    async fn zones(&self) -> Result<Vec<String>, Fault> {
        #[derive(Deserialize)]
        struct Region {
            zones: Vec<String>,
        }
        if !self.is_regional {
            return Ok(vec![self.home.zone.clone()]);
        }
        let url = under(&self.base, &["projects", &self.home.project, "regions", self.home.region()]);
        let Region { zones } = self.client.json(Request::get("regions.get", url)).await?;
        Ok(zones.iter().filter_map(|link| link.rsplit('/').next()).map(str::to_owned).collect())
    }

    async fn send(&self, mig: &Mig, token: Uid, request: Request) -> Sent {
        let reply = self.client.send(request.query("requestId", &token.to_string()).repeatable()).await?;
        let operation = reply.json::<ZoneOperation>().ok().filter(|it| !it.name.is_empty());
        Ok(operation.iter().map(|it| Operation::at(self.in_zone(mig, &["operations", &it.name]))).collect())
    }
}

fn search(spec: &str) -> Checked<(Regex, Bounds)> {
    let mut keys = pairs(spec.strip_prefix("mig:").ok_or("expected mig:namePrefix=PREFIX,min=N,max=N")?, ',', '=')?;
    let prefix = keys.remove("namePrefix").filter(|it| !it.is_empty()).ok_or("`namePrefix` is missing")?;
    let pattern = Regex::new(&format!("^(?:{prefix}).+")).map_err(|_| "`namePrefix` is not a regular expression")?;
    let limits = bounds(&keys.remove("min").unwrap_or("0".into()), &keys.remove("max").ok_or("`max` is missing")?)?;
    keys.into_keys().next().map_or(Ok((pattern, limits)), |key| Err(format!("`{key}` does not belong here")))
}

/// They follow from the token, so the log tells which instances an intent made.
fn new_names(token: Uid, reading: &Reading<Pool>, count: u32) -> Vec<String> {
    let mut taken: BTreeSet<_> = reading.instances.iter().map(|instance| instance.handle.clone()).collect();
    let name = |n: u32| {
        let drawn = Uid::derive(&[token.as_bytes(), &n.to_le_bytes()]);
        let suffix: String =
            drawn.as_bytes()[..4].iter().filter_map(|byte| char::from_digit(u32::from(byte % 36), 36)).collect();
        format!("{}-{suffix}", reading.pool.manager.base_instance_name)
    };
    (0..).map(name).filter(|name| taken.insert(name.clone())).take(count as usize).collect()
}

#[async_trait]
impl Service for Gce {
    type Pool = Pool;

    const GPU_LABEL: Option<&str> = Some("cloud.google.com/gke-accelerator");
    const REMOVALS_PER_CALL: usize = 1000;
    const PAGE: &str = "gce";

    async fn list(&self) -> Result<Listing, Fault> {
        let mut listing = Listing::of(&self.named);
        for zone in if self.searches.is_empty() { Vec::new() } else { self.zones().await? } {
            let place = Mig { zone, ..self.home.clone() };
            let request = Request::get("instanceGroupManagers.list", self.in_zone(&place, &["instanceGroupManagers"]));
            for Manager { name, .. } in self.all(request).await? {
                if let Some((_, bounds)) = self.searches.iter().find(|(pattern, _)| pattern.is_match(&name)) {
                    listing.discover(&Mig { name, ..place.clone() }.id(), Ok(*bounds));
                }
            }
        }
        listing.names =
            listing.groups.keys().filter_map(|id| Some((id.clone(), id.rsplit('/').next()?.into()))).collect();
        Ok(listing)
    }

    async fn read(&self, group: &str) -> Result<Reading<Pool>, Fault> {
        let mig = Mig::parse(group)?;
        let manager = self.manager(&mig).await?;
        let request = Request::read("listManagedInstances", Method::POST, self.verb(&mig, "listManagedInstances"));
        let members: Vec<Member> = self.all(request.header("content-length", "0")).await?;
        let instances = members.into_iter().map(|member| mig.instance(member)).collect();
        let target = manager.target_size + manager.target_suspended_size + manager.target_stopped_size;
        let managed = || fault("ManagedAutoscaler", "Google's own autoscaler is attached to it: delete that");
        let barred = manager.status["autoscaler"].is_string().then(managed);
        Ok(Reading { barred, ..Reading::new(target, instances, Pool { mig, manager }) })
    }

    async fn describe(&self, group: &str) -> Result<Traits, Fault> {
        let mig = Mig::parse(group)?;
        self.traits(&mig, &self.manager(&mig).await?.instance_template).await
    }

    async fn resize(&self, token: Uid, reading: &Reading<Pool>, to: u32) -> Sent {
        let Pool { mig, manager } = &reading.pool;
        let request = if to > reading.target {
            let instances: Vec<_> =
                new_names(token, reading, to - reading.target).iter().map(|it| json!({"name": it})).collect();
            Request::write("createInstances", Method::POST, self.verb(mig, "createInstances"))
                .json(&json!({"instances": instances}))
        } else {
            let size = manager.target_size.saturating_sub(reading.target - to).to_string();
            Request::write("resize", Method::POST, self.verb(mig, "resize"))
                .query("size", &size)
                .header("content-length", "0")
        };
        self.send(mig, token, request).await
    }

    async fn remove(&self, token: Uid, reading: &Reading<Pool>, leavers: &[Leaver<'_>]) -> Sent {
        let mig = &reading.pool.mig;
        let instances: Vec<_> =
            leavers.iter().map(|it| format!("zones/{}/instances/{}", mig.zone, it.instance.handle)).collect();
        let body = json!({"instances": instances, "skipInstancesOnValidationError": true});
        self.send(
            mig,
            token,
            Request::write("deleteInstances", Method::POST, self.verb(mig, "deleteInstances")).json(&body),
        )
        .await
    }

    async fn progress(&self, operation: &Url) -> Result<Progress, Fault> {
        let ZoneOperation { status, error, .. } =
            self.client.json(Request::get("zoneOperations.get", operation.clone())).await?;
        Ok(if status == "DONE" {
            error.fault().map_or(Progress::Ended, Progress::Failed)
        } else {
            Progress::Running(None)
        })
    }

    async fn examine(&self, _: &Catalog) -> Vec<Finding> {
        vec![untried_rights("compute.instanceGroupManagers.update")]
    }
}
