//! How Kubernetes names each watched kind.

use crate::model::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    /// Empty for the core group. Every kind is read at `v1`.
    pub group: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
}

impl Kind {
    pub const STORAGE_GROUP: &str = "storage.k8s.io";

    pub fn of(source: Source) -> Self {
        let (group, name, plural, namespaced) = match source {
            Source::Pods => ("", "Pod", "pods", true),
            Source::Nodes => ("", "Node", "nodes", false),
            Source::Namespaces => ("", "Namespace", "namespaces", false),
            Source::ReplicaSets => ("apps", "ReplicaSet", "replicasets", true),
            Source::ReplicationControllers => ("", "ReplicationController", "replicationcontrollers", true),
            Source::StatefulSets => ("apps", "StatefulSet", "statefulsets", true),
            Source::DaemonSets => ("apps", "DaemonSet", "daemonsets", true),
            Source::Jobs => ("batch", "Job", "jobs", true),
            Source::Budgets => ("policy", "PodDisruptionBudget", "poddisruptionbudgets", true),
            Source::Claims => ("", "PersistentVolumeClaim", "persistentvolumeclaims", true),
            Source::Volumes => ("", "PersistentVolume", "persistentvolumes", false),
            Source::StorageClasses => (Self::STORAGE_GROUP, "StorageClass", "storageclasses", false),
            Source::CsiNodes => (Self::STORAGE_GROUP, "CSINode", "csinodes", false),
            Source::CsiDrivers => (Self::STORAGE_GROUP, "CSIDriver", "csidrivers", false),
            Source::StorageCapacities => (Self::STORAGE_GROUP, "CSIStorageCapacity", "csistoragecapacities", true),
            Source::Attachments => (Self::STORAGE_GROUP, "VolumeAttachment", "volumeattachments", false),
            Source::Priorities => ("", "ConfigMap", "configmaps", true),
        };
        Self { group, name, plural, namespaced }
    }
}

/// The group of an `apiVersion`.
pub(super) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
