//! The Auto Scaling groups of AWS. A group's id is its name.

mod account;
mod api;
mod credentials;
mod hosts;
mod signature;
mod template;

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::de::DeserializeOwned;

use self::account::{Account, Endpoint};
use super::{
    Finding,
    native::*,
    rest::{Memo, Reply, Request, Signs, fault},
    setup::{Checked, Setup},
    template::Hardware,
};
use crate::model::*;

/// A launch that fails is told only in prose.
const SIGNS: Signs = Signs {
    later: &["Throttling", "ThrottlingException", "RequestLimitExceeded", "ScalingActivityInProgress"],
    quota: &["vcpu limit", "limitexceeded", "instance count exceeded", "instancecountexceeded", "quota"],
    stock_out: &["insufficientinstancecapacity", "do not have sufficient", "no spot capacity", "insufficient capacity"],
};

pub struct Aws {
    region: String,
    scaling: Endpoint,
    ec2: Endpoint,
    eks: Endpoint,
    named: Vec<(String, Bounds)>,
    /// A group that has all of these is discovered. An empty value stands for any.
    sought_tags: BTreeMap<String, String>,
    types: Memo<Hardware>,
}

impl Aws {
    pub async fn open(setup: &mut Setup<'_>) -> Checked<Self> {
        setup.require_groups()?;
        setup
            .note_variables(&["AWS_MAX_ATTEMPTS", "AWS_RETRY_MODE"], "tidelog repeats only the calls that are safe to");
        let (named, sought_tags) =
            (setup.named_groups()?, setup.discovery(sought_tags)?.into_iter().flatten().collect());
        let account = Account::open(setup).await?;
        let credentials = credentials::Credentials::open(&account)?;
        let endpoint = |service| account.endpoint(service, Some(&credentials));
        let (scaling, ec2, eks) = (endpoint("autoscaling")?, endpoint("ec2")?, endpoint("eks")?);
        Ok(Self { region: account.region, scaling, ec2, eks, named, sought_tags, types: Memo::hourly() })
    }

    async fn all<T: DeserializeOwned>(&self, request: Request) -> Result<Vec<T>, Fault> {
        let turn = |reply: &Reply, first: Request| {
            let api::Page { list, next_token } = reply.xml::<api::Response<T>>()?.result;
            Ok((list.items, (!next_token.is_empty()).then(|| first.form(&[("NextToken", next_token)]))))
        };
        Ok(self.scaling.client.pages(request, turn).await?)
    }

    async fn group(&self, name: &str) -> Result<api::Group, Fault> {
        let request = self.scaling.query("DescribeAutoScalingGroups", &[("AutoScalingGroupNames.member.1", name)]);
        let found = self.all::<api::Group>(request).await?.into_iter().find(|group| group.name == name);
        found.ok_or_else(|| fault("NotFound", format!("{} has no Auto Scaling group of this name", self.region)))
    }

    async fn discover(&self, listing: &mut Listing) -> Result<(), Fault> {
        let mut request = self.scaling.query("DescribeAutoScalingGroups", &[("MaxRecords", "100")]);
        for (at, (key, value)) in (1..).zip(&self.sought_tags) {
            let (name, value) = if value.is_empty() { ("tag-key".into(), key) } else { (format!("tag:{key}"), value) };
            let filter = format!("Filters.member.{at}");
            request = request.form(&[(format!("{filter}.Name"), &name), (format!("{filter}.Values.member.1"), value)]);
        }
        for group in self.all::<api::Group>(request).await? {
            let has =
                |(key, value): (&String, &String)| group.tag(key).is_some_and(|it| value.is_empty() || it == value);
            if self.sought_tags.iter().all(has) {
                listing.discover(&group.name, Ok(Bounds { min: group.min_size, max: group.max_size }));
            }
        }
        Ok(())
    }

    async fn command(&self, action: &'static str, fields: &[(&str, &str)]) -> Sent {
        self.scaling.client.send(self.scaling.command(action, fields)).await.map(|_| Vec::new())
    }
}

fn sought_tags(spec: &str) -> Checked<Vec<(String, String)>> {
    let tags = spec.strip_prefix("asg:tag=").ok_or("expected asg:tag=KEY[=VALUE],...")?.split(',');
    let pair = |tag: &str| match tag.split_once('=').unwrap_or((tag, "")) {
        ("", _) => Err("a tag has no key".into()),
        (key, value) => Ok((key.into(), value.into())),
    };
    tags.map(pair).collect()
}

fn instance(api::Instance { instance_id, availability_zone, lifecycle_state }: api::Instance) -> Option<Instance> {
    let state = match lifecycle_state.split(':').next() {
        // These are not in the desired capacity.
        Some("Warmed" | "Standby" | "EnteringStandby" | "Terminated" | "Detached") => return None,
        Some("Terminating" | "Detaching") => InstanceState::Deleting,
        Some("Pending") => InstanceState::Creating,
        _ => InstanceState::Running,
    };
    Some(Instance { id: format!("aws:///{availability_zone}/{instance_id}").into(), handle: instance_id, state })
}

fn bar(group: &api::Group) -> Option<Fault> {
    let is_weighted = group.choices().iter().any(|choice| !["", "1"].contains(&&*choice.weighted_capacity));
    if is_weighted || !["", "units"].contains(&&*group.desired_capacity_type) {
        return Some(fault("Weighted", "its capacity is not a count of instances: remove the weights"));
    }
    (!group.status.is_empty()).then(|| fault("Deleting", &group.status))
}

#[async_trait]
impl Service for Aws {
    /// The group's name.
    type Pool = String;

    const GPU_LABEL: Option<&str> = Some("k8s.amazonaws.com/accelerator");
    const REMOVALS_PER_CALL: usize = 1;
    const PAGE: &str = "aws";

    async fn list(&self) -> Result<Listing, Fault> {
        let mut listing = Listing::of(&self.named);
        if !self.sought_tags.is_empty() {
            self.discover(&mut listing).await?;
        }
        Ok(listing)
    }

    async fn read(&self, name: &str) -> Result<Reading<String>, Fault> {
        let group = self.group(name).await?;
        let (barred, instances) = (bar(&group), group.instances.items.into_iter().filter_map(instance).collect());
        Ok(Reading { barred, ..Reading::new(group.desired_capacity, instances, group.name) })
    }

    async fn describe(&self, name: &str) -> Result<Traits, Fault> {
        let group = self.group(name).await?;
        Ok(Traits { template: self.template(&group).await.map(Some), overrides: template::options(&group) })
    }

    async fn resize(&self, _: Uid, reading: &Reading<String>, to: u32) -> Sent {
        let (name, size) = (&*reading.pool, to.to_string());
        let fields = [("AutoScalingGroupName", name), ("DesiredCapacity", &size), ("HonorCooldown", "false")];
        self.command("SetDesiredCapacity", &fields).await
    }

    async fn remove(&self, _: Uid, _: &Reading<String>, leavers: &[Leaver<'_>]) -> Sent {
        let fields = [("InstanceId", &*leavers[0].instance.handle), ("ShouldDecrementDesiredCapacity", "true")];
        self.command("TerminateInstanceInAutoScalingGroup", &fields).await
    }

    /// The newest activities come first, so one page is enough.
    async fn launch_failure(&self, reading: &Reading<String>) -> Result<Option<LaunchFailure>, Fault> {
        let fields = [("AutoScalingGroupName", &*reading.pool), ("MaxRecords", "20")];
        let reply = self.scaling.client.send(self.scaling.query("DescribeScalingActivities", &fields)).await?;
        let activities = reply.xml::<api::Response<api::Activity>>()?.result.list.items;
        let latest = activities.into_iter().find(|activity| activity.description.starts_with("Launching"));
        Ok(latest.filter(|activity| activity.status_code == "Failed").map(|activity| LaunchFailure {
            fault: SIGNS.fault("LaunchFailed", &activity.status_message),
            began: Some(activity.start_time),
        }))
    }

    async fn examine(&self, catalog: &Catalog) -> Vec<Finding> {
        let rights = "autoscaling:SetDesiredCapacity and autoscaling:TerminateInstanceInAutoScalingGroup";
        let mut findings = vec![untried_rights(rights)];
        for (name, bounds) in &catalog.groups {
            let Ok(group) = self.group(name).await else { continue };
            let is_still = group.suspended_processes.items.iter().any(|it| it.process_name == "AZRebalance");
            if group.availability_zones.items.len() > 1 && !is_still {
                findings.push(Finding::Warning(format!(
                    "Group {name} spans zones, so AWS may delete an undrained node to balance them: suspend AZRebalance"
                )));
            }
            if bounds.min < group.min_size || bounds.max > group.max_size {
                let (min, max) = (group.min_size, group.max_size);
                findings.push(Finding::Failed(format!(
                    "Group {name} allows only {min} to {max}: keep --nodes within that"
                )));
            }
        }
        findings
    }
}
