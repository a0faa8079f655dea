//! A group's next node, from what it launches, its tags, and its node group in EKS.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Aws, api};
use crate::{
    cloud::{
        rest::{Request, under},
        template::{DISK, GIB, Hardware, MIB, Template, overrides, unusable},
    },
    model::*,
};

const TAG_PREFIX: &str = "k8s.io/cluster-autoscaler/node-template/";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Nodegroup {
    labels: BTreeMap<String, String>,
    taints: Vec<BTreeMap<String, String>>,
    tags: BTreeMap<String, String>,
    capacity_type: Option<String>,
    disk_size: Option<u32>,
}

/// As its kind, its key and its value.
fn parse_tag<'a>(name: &'a str, value: &'a str) -> Option<(&'a str, &'a str, &'a str)> {
    let (kind, key) = name.strip_prefix(TAG_PREFIX)?.split_once('/')?;
    Some((kind, key, value))
}

fn tags(group: &api::Group) -> impl Iterator<Item = (&str, &str, &str)> {
    group.tags.items.iter().filter_map(|tag| parse_tag(&tag.key, &tag.value))
}

pub fn options(group: &api::Group) -> Result<GroupOverrides, Fault> {
    overrides(tags(group).filter(|(kind, ..)| *kind == "autoscaling-options").map(|(_, key, value)| (key, value)))
}

impl Aws {
    pub(super) async fn template(&self, group: &api::Group) -> Result<Machine, Fault> {
        let choice = self.choice(group).await?;
        let mut template = Template::new(&self.hardware(&choice).await?);
        let zone = group.availability_zones.items.iter().min().map_or("", String::as_str);
        template.identify(&choice.instance_type, &self.region, zone);
        template.label("topology.ebs.csi.aws.com/zone", zone);
        if let Some((cluster, name)) = group.tag("eks:cluster-name").zip(group.tag("eks:nodegroup-name")) {
            self.add_nodegroup(&mut template, cluster, name).await?;
        }
        tags(group).try_for_each(|(kind, key, value)| template.tag(kind, key, value))?;
        Ok(template.machine())
    }

    /// Of a mixed policy, the first.
    async fn choice(&self, group: &api::Group) -> Result<api::Choice, Fault> {
        let is_whole = |it: &&api::Choice| !it.instance_type.is_empty() || it.instance_requirements.is_some();
        let mixed = group.mixed_instances_policy.launch_template.launch_template_specification.as_ref();
        let found = if let Some(choice) = group.choices().first().filter(is_whole) {
            Some(choice.clone())
        } else if let Some(template) = group.launch_template.as_ref().or(mixed) {
            let api::TemplateName { launch_template_id: id, launch_template_name: name, version } = template;
            let which = if id.is_empty() { ("LaunchTemplateName", &**name) } else { ("LaunchTemplateId", &**id) };
            let version = ("LaunchTemplateVersion.1", if version.is_empty() { "$Default" } else { version });
            let reply =
                self.ec2.client.send(self.ec2.query("DescribeLaunchTemplateVersions", &[which, version])).await?;
            reply.xml::<api::Set<api::TemplateVersion>>()?.list.items.pop().map(|it| it.launch_template_data)
        } else {
            let name = [("LaunchConfigurationNames.member.1", &*group.launch_configuration_name)];
            self.all(self.scaling.query("DescribeLaunchConfigurations", &name)).await?.pop()
        };
        found.filter(|choice| is_whole(&choice)).ok_or_else(|| unusable("it names no instance type"))
    }

    async fn hardware(&self, choice: &api::Choice) -> Result<Hardware, Fault> {
        let hardware = |vcpus: u32, mib: u32, gpus: u32, is_arm| Hardware {
            millicores: i64::from(vcpus) * 1000,
            memory: i64::from(mib) * MIB,
            gpus: gpus.into(),
            is_arm,
        };
        if let Some(least) = choice.instance_requirements.as_ref().filter(|_| choice.instance_type.is_empty()) {
            return Ok(hardware(least.vcpus.min, least.memory_mib.min, least.accelerators.min, false));
        }
        let fetch = async {
            let request = self.ec2.query("DescribeInstanceTypes", &[("InstanceType.1", &choice.instance_type)]);
            let kind = self.ec2.client.send(request).await?.xml::<api::Set<api::InstanceType>>()?.list.items.pop();
            let kind = kind.ok_or_else(|| unusable(format!("the type {} is not listed", choice.instance_type)))?;
            let is_arm = kind.processor_info.supported_architectures.items.iter().any(|it| it == "arm64");
            let gpus = kind.gpu_info.gpus.items.iter().map(|gpu| gpu.count).sum();
            Ok(hardware(kind.v_cpu_info.default_v_cpus, kind.memory_info.size_in_mi_b, gpus, is_arm))
        };
        self.types.get(&choice.instance_type, fetch).await
    }

    /// As in Cluster Autoscaler, the right to read it is optional.
    async fn add_nodegroup(&self, template: &mut Template, cluster: &str, name: &str) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Response {
            nodegroup: Nodegroup,
        }
        template.label("eks.amazonaws.com/nodegroup", name);
        let request =
            Request::get("DescribeNodegroup", under(&self.eks.url, &["clusters", cluster, "node-groups", name]));
        let group = match self.eks.client.json::<Response>(request).await {
            Err(error) if error.is_forbidden() => return Ok(()),
            reply => reply?.nodegroup,
        };
        template.labels(group.labels);
        template.labels(group.capacity_type.map(|kind| ("eks.amazonaws.com/capacityType", kind)));
        template.capacity.set(DISK, i64::from(group.disk_size.unwrap_or(0)) * GIB);
        for taint in &group.taints {
            let part = |name: &str| taint.get(name).map_or("", String::as_str);
            template.taint(part("key"), part("value"), part("effect"))?;
        }
        let mut tags = group.tags.iter().filter_map(|(name, value)| parse_tag(name, value));
        tags.try_for_each(|(kind, key, value)| template.tag(kind, key, value))
    }
}
