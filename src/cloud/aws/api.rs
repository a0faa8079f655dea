//! The parts of the replies of Auto Scaling and EC2 that matter.

use chrono::{DateTime, Utc};
use serde::Deserialize;

/// Auto Scaling wraps each reply in an element that is named for its call.
#[derive(Deserialize)]
pub struct Response<T> {
    #[serde(
        rename = "DescribeAutoScalingGroupsResult",
        alias = "DescribeScalingActivitiesResult",
        alias = "DescribeLaunchConfigurationsResult"
    )]
    pub result: Page<T>,
}

#[derive(Deserialize)]
pub struct Page<T> {
    #[serde(rename = "AutoScalingGroups", alias = "Activities", alias = "LaunchConfigurations")]
    pub list: List<T>,
    #[serde(rename = "NextToken", default)]
    pub next_token: String,
}

/// EC2's replies.
#[derive(Deserialize)]
pub struct Set<T> {
    #[serde(rename = "launchTemplateVersionSet", alias = "instanceTypeSet")]
    pub list: List<T>,
}

#[derive(Clone, Deserialize)]
pub struct List<T> {
    #[serde(rename = "member", alias = "item", default = "Vec::new")]
    pub items: Vec<T>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { items: Vec::new() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Group {
    #[serde(rename = "AutoScalingGroupName")]
    pub name: String,
    pub min_size: u32,
    pub max_size: u32,
    pub desired_capacity: u32,
    #[serde(default)]
    pub desired_capacity_type: String,
    /// Only while it is being deleted.
    #[serde(default)]
    pub status: String,
    #[serde(default)]
    pub instances: List<Instance>,
    #[serde(default)]
    pub availability_zones: List<String>,
    #[serde(default)]
    pub tags: List<Tag>,
    #[serde(default)]
    pub suspended_processes: List<Process>,
    #[serde(default)]
    pub launch_configuration_name: String,
    pub launch_template: Option<TemplateName>,
    #[serde(default)]
    pub mixed_instances_policy: MixedPolicy,
}

impl Group {
    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags.items.iter().find(|tag| tag.key == key).map(|tag| &*tag.value)
    }

    pub fn choices(&self) -> &[Choice] {
        &self.mixed_instances_policy.launch_template.overrides.items
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Instance {
    pub instance_id: String,
    pub availability_zone: String,
    pub lifecycle_state: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Tag {
    pub key: String,
    pub value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Process {
    pub process_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct TemplateName {
    pub launch_template_id: String,
    pub launch_template_name: String,
    pub version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct MixedPolicy {
    pub launch_template: MixedTemplate,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct MixedTemplate {
    pub launch_template_specification: Option<TemplateName>,
    overrides: List<Choice>,
}

/// What to launch: an override, a launch configuration, or the data of a launch template.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Choice {
    #[serde(alias = "instanceType")]
    pub instance_type: String,
    pub weighted_capacity: String,
    #[serde(alias = "instanceRequirements")]
    pub instance_requirements: Option<Requirements>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    #[serde(rename = "VCpuCount", alias = "vCpuCount")]
    pub vcpus: Least,
    #[serde(rename = "MemoryMiB", alias = "memoryMiB")]
    pub memory_mib: Least,
    #[serde(rename = "AcceleratorCount", alias = "acceleratorCount")]
    pub accelerators: Least,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Least {
    #[serde(rename = "Min", alias = "min")]
    pub min: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TemplateVersion {
    pub launch_template_data: Choice,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstanceType {
    pub v_cpu_info: Figures,
    pub memory_info: Figures,
    #[serde(default)]
    pub processor_info: Figures,
    #[serde(default)]
    pub gpu_info: Figures,
}

/// Each part of an instance type has some of these.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Figures {
    pub default_v_cpus: u32,
    pub size_in_mi_b: u32,
    pub supported_architectures: List<String>,
    pub gpus: List<Figures>,
    pub count: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Activity {
    pub start_time: DateTime<Utc>,
    pub status_code: String,
    #[serde(default)]
    pub status_message: String,
    #[serde(default)]
    pub description: String,
}
