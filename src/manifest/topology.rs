//! Which nodes can reach a volume, and the CSI drivers that have taken over from in-tree plugins.

use crate::model::*;

pub struct Migration {
    pub provisioner: &'static str,
    pub driver: &'static str,
    /// The driver's own zone label, if the scheduler translates volumes' zones to it.
    zone_label: Option<&'static str>,
}

const fn migration(provisioner: &'static str, driver: &'static str, zone_label: Option<&'static str>) -> Migration {
    Migration { provisioner, driver, zone_label }
}

pub const EBS: Migration = migration("kubernetes.io/aws-ebs", "ebs.csi.aws.com", Some("topology.ebs.csi.aws.com/zone"));
pub const GCE_PD: Migration = migration("kubernetes.io/gce-pd", "pd.csi.storage.gke.io", Some("topology.gke.io/zone"));
pub const CINDER: Migration =
    migration("kubernetes.io/cinder", "cinder.csi.openstack.org", Some("topology.cinder.csi.openstack.org/zone"));
pub const AZURE_DISK: Migration = migration("kubernetes.io/azure-disk", "disk.csi.azure.com", None);
pub const AZURE_FILE: Migration = migration("kubernetes.io/azure-file", "file.csi.azure.com", None);
pub const VSPHERE: Migration = migration("kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com", None);
pub const PORTWORX: Migration = migration("kubernetes.io/portworx-volume", "pxd.portworx.com", None);
pub const MIGRATIONS: [Migration; 7] = [EBS, GCE_PD, CINDER, AZURE_DISK, AZURE_FILE, VSPHERE, PORTWORX];

/// Each label that places a volume, and the stable one that stands in for it on a node.
const PLACING_LABELS: [(&str, &str); 4] = [
    (ZONE_LABEL, ZONE_LABEL),
    (REGION_LABEL, REGION_LABEL),
    (BETA_ZONE_LABEL, ZONE_LABEL),
    (BETA_REGION_LABEL, REGION_LABEL),
];

/// The selectors that a node must all match to use a volume.
pub fn of_volume(affinity: Option<NodeSelector>, labels: &Labels, migration: Option<&Migration>) -> Vec<NodeSelector> {
    // The scheduler matches a volume's terms against labels alone.
    let mut affinity = affinity.map(|terms| NodeSelector(terms.0.into_iter().map(|term| term.labels.into()).collect()));
    if let Some(driver_label) = migration.and_then(|migration| migration.zone_label) {
        affinity = translated(affinity, labels, driver_label);
    }
    let demands = PLACING_LABELS.into_iter().filter_map(|(key, stable)| label_demand(labels, key, stable));
    affinity.into_iter().chain(demands).collect()
}

fn label_demand(labels: &Labels, key: &str, stable: &str) -> Option<NodeSelector> {
    let values = places(labels, key)?;
    let unplaced = PLACING_LABELS.iter().map(|(key, _)| absent(key)).collect();
    let mut terms = vec![vec![among(key, values.clone())], unplaced];
    if key != stable {
        terms.push(vec![absent(key), among(stable, values)]);
    }
    Some(NodeSelector(terms.into_iter().map(|term| Selector(term).into()).collect()))
}

/// The scheduler ignores a label that has an empty part.
fn places(labels: &Labels, key: &str) -> Option<Vec<Str>> {
    labels.get(key)?.split("__").map(|place| super::meta::non_empty(place.trim()).map(Str::from)).collect()
}

/// A node that has the driver's zone label is judged by it. One that has not, such as a provider's template, is
/// judged by the volume's own terms, as the scheduler judges a node with no CSINode.
fn translated(affinity: Option<NodeSelector>, labels: &Labels, driver_label: &str) -> Option<NodeSelector> {
    let original = affinity.clone().map_or_else(|| vec![NodeTerm::default()], |terms| terms.0);
    let in_terms = |key: &&str| original.iter().any(|term| term.labels.keys().any(|held| held == key));
    let zone_labels = [ZONE_LABEL, BETA_ZONE_LABEL];
    let mut terms = original.clone();
    let zone_label = if let Some(zone_label) = zone_labels.into_iter().find(in_terms) {
        rename(&mut terms, zone_label, driver_label);
        zone_label
    } else if let Some((zone_label, zones)) = zone_labels.into_iter().find_map(|key| Some((key, places(labels, key)?)))
    {
        terms.iter_mut().for_each(|term| term.labels.0.push(among(driver_label, zones.clone())));
        zone_label
    } else {
        return affinity;
    };
    if zone_label == BETA_ZONE_LABEL {
        rename(&mut terms, BETA_REGION_LABEL, REGION_LABEL);
    }
    terms.extend(original.into_iter().map(|mut term| {
        term.labels.0.push(absent(driver_label));
        term
    }));
    Some(NodeSelector(terms))
}

fn rename(terms: &mut [NodeTerm], old: &str, new: &str) {
    let requirements = terms.iter_mut().flat_map(|term| &mut term.labels.0);
    requirements.filter(|requirement| requirement.key == old).for_each(|requirement| requirement.key = new.into());
}

pub fn among(key: &str, values: Vec<Str>) -> Requirement {
    Requirement { key: key.into(), operator: Operator::In, values }
}

fn absent(key: &str) -> Requirement {
    Requirement { key: key.into(), operator: Operator::DoesNotExist, values: Vec::new() }
}
