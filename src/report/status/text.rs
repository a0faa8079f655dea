//! The status as Cluster Autoscaler wrote it before 1.30.

use std::fmt::{self, Write};

use super::{Condition, Conditions, Detail, NodeCounts, Status, go_time};

const NAME: &str = "  Name:        ";

impl Status {
    pub fn text(&self) -> String {
        let mut text = String::new();
        self.write(&mut text).expect("writing to memory cannot fail");
        text
    }

    /// The groups that a status names, in either form.
    pub fn groups_in(status: &str) -> Vec<String> {
        let yaml: serde_json::Value = serde_saphyr::from_str(status).unwrap_or_default();
        let in_yaml = yaml["nodeGroups"].as_array().into_iter().flatten().filter_map(|group| group["name"].as_str());
        in_yaml.chain(status.lines().filter_map(|line| line.strip_prefix(NAME))).map(String::from).collect()
    }

    fn write(&self, text: &mut String) -> fmt::Result {
        writeln!(text, "Cluster-autoscaler status at {}:", self.time)?;
        match &self.cluster_wide {
            Some(conditions) => write!(text, "Cluster-wide:\n{conditions}")?,
            None => writeln!(text, "Initializing")?,
        }
        if !self.node_groups.is_empty() {
            writeln!(text, "\nNodeGroups:")?;
        }
        for group in &self.node_groups {
            writeln!(text, "{NAME}{}\n{group}", group.name.as_deref().unwrap_or_default())?;
        }
        self.message.iter().try_for_each(|message| writeln!(text, "Message: {message}"))
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (counts, sizes, aim) = match &self.health.detail {
            Detail::Group { node_counts, cloud_provider_target, min_size, max_size } => {
                let target = format!("cloudProviderTarget={cloud_provider_target}");
                (node_counts, format!(" {target} (minSize={min_size}, maxSize={max_size})"), target)
            }
            Detail::Cluster { node_counts } => {
                (node_counts, String::new(), format!("registered={}", node_counts.registered.total))
            }
            _ => unreachable!("health has counts"),
        };
        let candidates = if let Detail::Candidates { candidates } = self.scale_down.detail { candidates } else { 0 };
        self.health.write(f, "Health:", format_args!("{counts}{sizes}"))?;
        self.scale_up.write(f, "ScaleUp:", format_args!("ready={} {aim}", counts.registered.ready))?;
        self.scale_down.write(f, "ScaleDown:", format_args!("candidates={candidates}"))
    }
}

impl Condition {
    fn write(&self, f: &mut fmt::Formatter<'_>, title: &str, figures: fmt::Arguments) -> fmt::Result {
        writeln!(f, "  {title:13}{:?} ({figures})", self.status)?;
        writeln!(f, "{:15}LastProbeTime:      {}", "", go_time(self.last_probe_time))?;
        writeln!(f, "{:15}LastTransitionTime: {}", "", go_time(self.last_transition_time))
    }
}

impl fmt::Display for NodeCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { registered: all, long_unregistered, .. } = self;
        write!(
            f,
            "ready={} unready={} (resourceUnready={}) ",
            all.ready, all.unready.total, all.unready.resource_unready
        )?;
        write!(
            f,
            "notStarted={} longNotStarted=0 registered={} longUnregistered={long_unregistered}",
            all.not_started, all.total
        )
    }
}
