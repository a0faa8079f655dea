//! Azure's scale sets, those of AKS included. A group's id is its scale set's name.
//!
//! In the mode Deallocate, a removal parks a machine, and growth starts parked machines first. Parked machines stay
//! in the set's capacity, so the group's target is the capacity less those.

mod aks;
mod arm;
mod groups;
mod identity;
mod rights;
mod scale_set;
mod settings;
mod template;

use std::sync::Arc;

use async_trait::async_trait;
use http::Method;
use reqwest::Url;
use serde_json::json;

use self::{
    aks::{AgentPool, Aks},
    arm::{Arm, COMPUTE_VERSION, SIGNS},
    groups::{Mode, Named, Search},
    scale_set::{ScaleSet, Vm},
    settings::Settings,
};
use super::{
    Finding,
    native::*,
    rest::{Bearer, CallError, Client, Memo, Request, Transport, fault},
    setup::{Checked, Setup},
};
use crate::model::*;

const GPU_LABEL: &str = "kubernetes.azure.com/accelerator";
const MODE_TAG: &str = "tidelog-scale-down-mode";
const PREFIX: &str = "azure://";

pub struct Azure {
    arm: Arm,
    subscription: String,
    resource_group: String,
    named: Vec<Named>,
    searches: Vec<Search>,
    aks: Aks,
    /// By location.
    sizes: Memo<template::Sizes>,
    forces_delete: bool,
    sends_etag: bool,
    roster: Arc<Roster>,
}

pub struct Pool {
    name: String,
    etag: Option<String>,
    capacity: u32,
    parks: bool,
    /// The parked machines that have come to rest.
    startable: Vec<String>,
}

impl Azure {
    pub async fn open(setup: &mut Setup<'_>) -> Checked<Self> {
        setup.require_groups()?;
        let settings = Settings::read(setup)?;
        let (endpoints, idle) = (settings.endpoints()?, settings.idle());
        let named = setup.named_groups()?.into_iter().map(Named::parse).collect::<Checked<Vec<_>>>()?;
        if let Some(twice) =
            named.iter().find(|a| named.iter().filter(|b| a.name.eq_ignore_ascii_case(&b.name)).count() > 1)
        {
            return Err(format!("--nodes names {} twice", twice.name));
        }
        let searches = setup.discovery(Search::parse)?;
        let resource_group = settings.text("hostedResourceGroup", &["HOSTED_RESOURCE_GROUP"]);
        let resource_group =
            resource_group.map_or_else(|| settings.required("resourceGroup", &["ARM_RESOURCE_GROUP"]), Ok)?;
        let signer = Arc::new(Bearer::new(identity::Identity::open(&settings, &endpoints)?));
        let subscription = settings.text("hostedSubscriptionID", &["HOSTED_SUBSCRIPTION_ID"]);
        let subscription = match subscription.or(settings.text("subscriptionId", &["ARM_SUBSCRIPTION_ID"])) {
            Some(subscription) => subscription,
            None => identity::own_subscription(&endpoints).await?,
        };
        let client = Client::new(Transport::public()?, &SIGNS, setup.config.cloud.qps).signed_by(signer);
        let azure = Self {
            arm: Arm { client, base: endpoints.manager },
            subscription,
            resource_group,
            named,
            searches,
            aks: Aks::open(&settings)?,
            sizes: Memo::hourly(),
            forces_delete: settings.switch("enableForceDelete", &["AZURE_ENABLE_FORCE_DELETE"])?.unwrap_or(false),
            sends_etag: settings.switch("enableVMSSEtag", &["AZURE_ENABLE_VMSS_ETAG"])?.unwrap_or(true),
            roster: setup.roster.clone(),
        };
        idle.into_iter().for_each(|(setting, why)| setup.note(setting, why));
        Ok(azure)
    }

    fn named(&self, group: &str) -> Option<&Named> {
        self.named.iter().find(|named| named.name == group)
    }

    fn group_id(&self) -> [&str; 4] {
        ["subscriptions", &self.subscription, "resourceGroups", &self.resource_group]
    }

    fn set_id<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        [&self.group_id()[..], &["providers", "Microsoft.Compute", "virtualMachineScaleSets", name]].concat()
    }

    fn set_url(&self, name: &str, more: &[&str]) -> Url {
        self.arm.url(&self.set_id(name), more, COMPUTE_VERSION)
    }

    fn list_url(&self, kind: &str) -> Url {
        self.arm.url(&self.group_id(), &["providers", "Microsoft.Compute", kind], COMPUTE_VERSION)
    }

    async fn scale_set(&self, name: &str) -> Result<ScaleSet, CallError> {
        self.arm.client.json(Request::get("virtualMachineScaleSets/read", self.set_url(name, &[]))).await
    }

    async fn machines(&self, set: &ScaleSet) -> Result<Vec<Vm>, Fault> {
        let request = if set.is_flexible() {
            let filter = format!("'virtualMachineScaleSet/id' eq '/{}'", self.set_id(&set.name).join("/"));
            Request::get("virtualMachines/read", self.list_url("virtualMachines")).query("$filter", &filter)
        } else {
            Request::get("virtualMachineScaleSets/virtualMachines/read", self.set_url(&set.name, &["virtualMachines"]))
        };
        self.arm.all(request.query("$expand", "instanceView")).await
    }

    /// By the flag, else by the set's tag, else as its pool in AKS is set.
    fn mode(&self, group: &str, set: &ScaleSet, pool: Option<&AgentPool>) -> Result<Mode, Fault> {
        let unknown = || fault("BadMode", format!("its tag {MODE_TAG} must be Delete or Deallocate"));
        let tagged = set.tags.get(MODE_TAG).map(|text| Mode::parse(text).ok_or_else(unknown)).transpose()?;
        let in_aks = pool.map(|pool| Mode::parse(&pool.scale_down_mode).unwrap_or(Mode::Delete));
        match self.named(group).and_then(|named| named.mode).or(tagged).or(in_aks) {
            Some(Mode::Deallocate) if set.has_ephemeral_disk() => {
                Err(fault("BadMode", "a machine with an ephemeral OS disk cannot be deallocated: use the mode Delete"))
            }
            Some(Mode::Deallocate) if in_aks == Some(Mode::Delete) => Err(fault(
                "BadMode",
                "AKS would delete its parked machines: run `az aks nodepool update --scale-down-mode Deallocate`",
            )),
            mode => Ok(mode.unwrap_or(Mode::Delete)),
        }
    }

    /// `None` for no machines: without their ids, some of these calls would affect the whole set.
    fn command(&self, name: &'static str, pool: &Pool, verb: &str, machines: &[&String]) -> Option<Request> {
        let request = Request::write(name, Method::POST, self.set_url(&pool.name, &[verb]));
        (!machines.is_empty()).then(|| request.json(&json!({"instanceIds": machines})))
    }

    async fn delete(&self, request: Request) -> Sent {
        if self.forces_delete {
            match self.arm.write(request.clone().query("forceDeletion", "true")).await {
                // Isolated sizes and dedicated hosts refuse force. Throttling has the same code.
                Err(error) if error.fault.code == "OperationNotAllowed" && matches!(error.status, 400 | 409) => {}
                sent => return sent,
            }
        }
        self.arm.write(request).await
    }

    /// Makes the second of two writes, if there is one.
    async fn then(&self, first: Option<Vec<Operation>>, second: Option<Request>) -> Sent {
        let Some(second) = second else { return Ok(first.unwrap_or_default()) };
        match first {
            Some(first) => Ok([first, self.arm.write(second).await.map_err(CallError::half_way)?].concat()),
            None => self.arm.write(second).await,
        }
    }
}

#[async_trait]
impl Service for Azure {
    type Pool = Pool;

    const GPU_LABEL: Option<&str> = Some(GPU_LABEL);
    const REMOVALS_PER_CALL: usize = usize::MAX;
    const PAGE: &str = "azure";

    /// The case of a resource group's name differs from one source to the next.
    fn instance_id(provider_id: &Str) -> Str {
        if provider_id.starts_with(PREFIX) { provider_id.to_lowercase().into() } else { provider_id.clone() }
    }

    async fn list(&self) -> Result<Listing, Fault> {
        let mut listing = Listing::default();
        self.named.iter().for_each(|named| listing.discover(&named.name, Ok(named.bounds)));
        if !self.searches.is_empty() {
            let request = Request::get("virtualMachineScaleSets/read", self.list_url("virtualMachineScaleSets"));
            self.arm.all(request).await?.iter().for_each(|set| groups::discover(&mut listing, &self.searches, set));
        }
        Ok(listing)
    }

    async fn read(&self, group: &str) -> Result<Reading<Pool>, Fault> {
        let set = self.scale_set(group).await?;
        let capacity = set.sku.as_ref().and_then(|sku| sku.capacity);
        let capacity = capacity.ok_or_else(|| fault("NoCapacity", "it has no capacity, as a set without a profile"))?;
        let agent_pool = self.agent_pool(&set).await?;
        let parks = self.mode(group, &set, agent_pool.as_ref())? == Mode::Deallocate;
        let pool = Pool { name: group.into(), etag: set.etag.clone(), capacity, parks, startable: Vec::new() };
        let mut reading = Reading { barred: agent_pool.and_then(|it| it.bar()), ..Reading::new(0, Vec::new(), pool) };
        for vm in self.machines(&set).await?.iter().filter(|vm| !vm.id.is_empty()) {
            let (id, handle) =
                (format!("{PREFIX}{}", vm.id).to_lowercase().into(), vm.instance_id.as_ref().unwrap_or(&vm.name));
            let instance = Instance { id, handle: handle.clone(), state: vm.state() };
            let is_parked = match instance.state {
                _ if !parks || !["deallocating", "deallocated"].contains(&vm.power()) => false,
                InstanceState::Running => true,
                // One that failed to start again is still parked. One that never had a node is only in the way.
                InstanceState::Failed(_) => self.roster.instances().await?.contains(&instance.id),
                InstanceState::Creating | InstanceState::Deleting => false,
            };
            // Starting such a one again and again would keep the group from buying another.
            let can_start = is_parked && vm.power() == "deallocated" && instance.state == InstanceState::Running;
            reading.pool.startable.extend(can_start.then(|| handle.clone()));
            if is_parked { reading.parked.push(instance) } else { reading.instances.push(instance) }
        }
        Ok(Reading { target: capacity.saturating_sub(reading.parked.len() as u32), ..reading })
    }

    async fn describe(&self, group: &str) -> Result<Traits, Fault> {
        let set = self.scale_set(group).await?;
        Ok(Traits { template: self.template(group, &set).await.map(Some), overrides: template::options(&set) })
    }

    async fn resize(&self, _: Uid, Reading { target, pool, .. }: &Reading<Pool>, to: u32) -> Sent {
        let starting: Vec<_> = pool.startable.iter().take(to.saturating_sub(*target) as usize).collect();
        let capacity = pool.capacity + to - target - starting.len() as u32;
        let mut bought = None;
        // The capacity goes first, since the other write would change the ETag.
        if capacity != pool.capacity {
            let request = Request::write("virtualMachineScaleSets/write", Method::PATCH, self.set_url(&pool.name, &[]));
            let request = request.if_match(pool.etag.as_deref().filter(|_| self.sends_etag));
            bought = Some(self.arm.write(request.json(&json!({"sku": {"capacity": capacity}}))).await?);
        }
        self.then(bought, self.command("virtualMachineScaleSets/start/action", pool, "start", &starting)).await
    }

    async fn remove(&self, _: Uid, Reading { pool, .. }: &Reading<Pool>, leavers: &[Leaver<'_>]) -> Sent {
        // A machine that never worked would be the first to be started again.
        let is_kept = |it: &Leaver| pool.parks && it.has_node && !matches!(it.instance.state, InstanceState::Failed(_));
        let those =
            |kept| leavers.iter().filter(|it| is_kept(it) == kept).map(|it| &it.instance.handle).collect::<Vec<_>>();
        let deleted = match self.command("virtualMachineScaleSets/delete/action", pool, "delete", &those(false)) {
            Some(request) => Some(self.delete(request).await?),
            None => None,
        };
        self.then(deleted, self.command("virtualMachineScaleSets/deallocate/action", pool, "deallocate", &those(true)))
            .await
    }

    async fn progress(&self, operation: &Url) -> Result<Progress, Fault> {
        self.arm.progress(operation).await
    }

    async fn examine(&self, catalog: &Catalog) -> Vec<Finding> {
        let mut findings = Vec::new();
        for group in catalog.groups.keys() {
            let unchecked = |fault| Finding::Warning(format!("The rights to group {group} cannot be checked: {fault}"));
            findings.push(self.check_rights(group).await.unwrap_or_else(unchecked));
        }
        findings
    }
}
