//! Figures and lists as a person would write them.

use std::fmt::{self, Display};

use crate::model::*;

/// How many items a list names before it counts the rest.
const LISTED: usize = 5;

/// `1 node`, `2 nodes`.
pub fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    let plural = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// `a, b, c, d, e and 2 more`.
pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let named: Vec<_> = items.by_ref().take(LISTED).map(|item| item.to_string()).collect();
    match items.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// An amount of a resource, in its usual unit but without its name.
pub fn amount(resource: &str, amount: i64) -> String {
    let in_bytes = [MEMORY, "ephemeral-storage"].contains(&resource) || resource.starts_with("hugepages-");
    let mut units = [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter();
    match units.find(|(_, shift)| amount >> shift > 0) {
        _ if resource == CPU => decimal(amount as f64 / 1e3, 3),
        Some((unit, shift)) if in_bytes => format!("{} {unit}", decimal(amount as f64 / (1_i64 << shift) as f64, 2)),
        _ => amount.to_string(),
    }
}

/// With at most `places` decimals.
pub fn decimal(number: f64, places: i32) -> String {
    let scale = 10_f64.powi(places);
    ((number * scale).round() / scale).to_string()
}

impl Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", decimal(self.to_f64() * 100.0, 1))
    }
}

impl Display for PodRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key.fmt(f)
    }
}

/// The kind of object that it watches.
impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pods => "Pod",
            Self::Nodes => "Node",
            Self::Namespaces => "Namespace",
            Self::ReplicaSets => "ReplicaSet",
            Self::ReplicationControllers => "ReplicationController",
            Self::StatefulSets => "StatefulSet",
            Self::DaemonSets => "DaemonSet",
            Self::Jobs => "Job",
            Self::Budgets => "PodDisruptionBudget",
            Self::Claims => "PersistentVolumeClaim",
            Self::Volumes => "PersistentVolume",
            Self::StorageClasses => "StorageClass",
            Self::CsiNodes => "CSINode",
            Self::CsiDrivers => "CSIDriver",
            Self::StorageCapacities => "CSIStorageCapacity",
            Self::Attachments => "VolumeAttachment",
            Self::Priorities => "priority ConfigMap",
        })
    }
}

impl Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.key.namespace {
            "" => write!(f, "{} {}", self.source, self.key.name),
            _ => write!(f, "{} {}", self.source, self.key),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_naturally() {
        assert_eq!([amount(CPU, 3100), amount(CPU, 6000), amount(CPU, 1)], ["3.1", "6", "0.001"]);
        assert_eq!([amount(MEMORY, 3 << 29), amount(MEMORY, 0), amount("a/gpu", 2048)], ["1.5 GiB", "0", "2048"]);
        assert_eq!([count(1, "node"), count(0, "node")], ["1 node", "0 nodes"]);
        assert_eq!([list(1..3), list(1..9)], ["1, 2", "1, 2, 3, 4, 5 and 3 more"]);
        assert_eq!(Ratio::of(1, 3).to_string(), "33.3%");
    }
}
