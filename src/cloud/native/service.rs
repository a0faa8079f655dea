//! What a native provider supplies: the calls of one vendor's API, with no judgement of when to make them.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use reqwest::Url;

use crate::{
    cloud::{Finding, rest::CallError},
    model::*,
};

#[async_trait]
pub trait Service: Send + Sync + 'static {
    /// What a write needs to know of its group, such as an ETag.
    type Pool: Send + Sync;

    const GPU_LABEL: Option<&str> = None;
    const REMOVALS_PER_CALL: usize;
    /// The provider's page in the manual.
    const PAGE: &str;

    /// The one spelling of a provider id that has several.
    fn instance_id(provider_id: &Str) -> Str {
        provider_id.clone()
    }

    /// It must not fail, or wait long, for the sake of one group.
    async fn list(&self) -> Result<Listing, Fault>;

    /// The target, and then the instances.
    async fn read(&self, group: &str) -> Result<Reading<Self::Pool>, Fault>;

    async fn describe(&self, group: &str) -> Result<Traits, Fault>;

    /// `to` is not the reading's target, and not below its members.
    async fn resize(&self, token: Uid, reading: &Reading<Self::Pool>, to: u32) -> Sent;

    /// Removes members of the reading, and lowers the target by their number.
    async fn remove(&self, token: Uid, reading: &Reading<Self::Pool>, leavers: &[Leaver<'_>]) -> Sent;

    /// Asked only about the operations that its writes return.
    async fn progress(&self, _operation: &Url) -> Result<Progress, Fault> {
        Ok(Progress::Ended)
    }

    /// Why a group has fewer members than its target, if the cloud says so somewhere.
    async fn launch_failure(&self, _reading: &Reading<Self::Pool>) -> Result<Option<LaunchFailure>, Fault> {
        Ok(None)
    }

    /// Checks that reads do not make. The rights to write are among them.
    async fn examine(&self, catalog: &Catalog) -> Vec<Finding>;
}

/// A write that was accepted, with the operations that carry it out.
pub type Sent = Result<Vec<Operation>, CallError>;

#[derive(Default)]
pub struct Listing {
    pub groups: BTreeMap<Str, Bounds>,
    pub names: BTreeMap<Str, Str>,
    /// About groups that were asked for, and are left out.
    pub warnings: Vec<String>,
}

pub struct Reading<P> {
    pub target: u32,
    pub instances: Vec<Instance>,
    pub parked: Vec<Instance>,
    /// The state in which it takes no write for the moment.
    pub busy: Option<String>,
    /// Why it must be left alone, such as another autoscaler.
    pub barred: Option<Fault>,
    pub pool: P,
}

#[derive(Clone, Debug)]
pub struct Instance {
    /// Its node's provider id.
    pub id: Str,
    /// What the vendor's calls know it by.
    pub handle: String,
    pub state: InstanceState,
}

pub struct Leaver<'a> {
    pub instance: &'a Instance,
    pub has_node: bool,
}

pub struct Traits {
    pub template: Result<Option<Machine>, Fault>,
    pub overrides: Result<GroupOverrides, Fault>,
}

#[derive(Clone, Debug)]
pub struct Operation {
    pub url: Url,
    /// Before it is first asked about.
    pub wait: Option<Duration>,
}

pub enum Progress {
    /// With the wait that the server asks for.
    Running(Option<Duration>),
    /// It succeeded, or no more will be learnt.
    Ended,
    Failed(Fault),
}

pub struct LaunchFailure {
    pub fault: Fault,
    /// When the launch began. `None` if the cloud shows the failure only while it is current.
    pub began: Option<DateTime<Utc>>,
}

impl<P> Reading<P> {
    pub fn new(target: u32, instances: Vec<Instance>, pool: P) -> Self {
        Self { target, instances, parked: Vec::new(), busy: None, barred: None, pool }
    }

    /// The instances that count toward the target.
    pub fn members(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().filter(|instance| instance.state != InstanceState::Deleting)
    }

    pub fn member_count(&self) -> u32 {
        self.members().count() as u32
    }
}

impl Listing {
    pub fn of(groups: &[(String, Bounds)]) -> Self {
        Self { groups: groups.iter().map(|(id, bounds)| (id.as_str().into(), *bounds)).collect(), ..Self::default() }
    }

    /// Adds a group that was discovered, unless a flag has named it.
    pub fn discover(&mut self, id: &str, bounds: Result<Bounds, String>) {
        match bounds {
            _ if self.groups.contains_key(id) => {}
            Ok(bounds) => drop(self.groups.insert(id.into(), bounds)),
            Err(cause) => self.warnings.push(format!("Group {id} is left out: {cause}")),
        }
    }
}

impl Traits {
    pub fn without_options(template: Result<Option<Machine>, Fault>) -> Self {
        Self { template, overrides: Ok(GroupOverrides::default()) }
    }
}

impl Operation {
    pub fn at(url: Url) -> Self {
        Self { url, wait: None }
    }
}

/// For a cloud that cannot be asked what a caller may do.
pub fn untried_rights(rights: &str) -> Finding {
    Finding::Warning(format!("The rights to write cannot be checked without writing: see that they include {rights}"))
}
