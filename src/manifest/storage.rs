//! Claims, volumes, storage classes and the CSI kinds.

use serde::{Deserialize, de::IgnoredAny};

use super::{
    ManifestError,
    meta::{Manifest, Metadata, non_empty},
    requests::{Quantity, Requirements, ResourceList, amount},
    selector::{LabelSelector, NodeTerms},
    topology::{self, Migration},
};
use crate::model::*;

/// Set by the volume controller once a claim and its volume name each other.
pub const BIND_COMPLETED_ANNOTATION: &str = "pv.kubernetes.io/bind-completed";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    phase: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSpec {
    volume_name: String,
    storage_class_name: String,
    resources: Requirements,
    access_modes: Vec<String>,
    volume_mode: String,
    selector: Option<LabelSelector>,
}

impl Manifest<ClaimSpec, Status> {
    pub fn claim(self) -> Claim {
        let Self { metadata, spec, status } = self;
        let named = non_empty(&spec.volume_name);
        let completed = metadata.annotation(BIND_COMPLETED_ANNOTATION).is_some();
        Claim {
            volume: named.filter(|_| completed).map(Str::from),
            class: class(&metadata, &spec.storage_class_name),
            bytes: spec.resources.requests.resources().get("storage"),
            modes: access_modes(&spec.access_modes),
            block: spec.volume_mode == "Block",
            selector: spec.selector.map(|selector| selector.0).unwrap_or_default(),
            unusable: status.phase == "Lost" || metadata.deleted().is_some() || (named.is_some() && !completed),
            selected_node: metadata.annotation("volume.kubernetes.io/selected-node").map(Str::from),
            owner: metadata.controlling_pod(),
        }
    }
}

/// The annotation is older than the field, and outranks it.
fn class(metadata: &Metadata, field: &str) -> Str {
    metadata.annotation("volume.beta.kubernetes.io/storage-class").unwrap_or(field).into()
}

fn access_modes(names: &[String]) -> AccessModes {
    let bit = |name: &String| match &**name {
        "ReadWriteOnce" => AccessModes::READ_WRITE_ONCE,
        "ReadOnlyMany" => AccessModes::READ_ONLY_MANY,
        "ReadWriteMany" => AccessModes::READ_WRITE_MANY,
        "ReadWriteOncePod" => AccessModes::READ_WRITE_ONCE_POD,
        _ => AccessModes::default(),
    };
    AccessModes(names.iter().fold(0, |modes, name| modes | bit(name).0))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeSpec {
    storage_class_name: String,
    capacity: ResourceList,
    access_modes: Vec<String>,
    volume_mode: String,
    claim_ref: Option<ClaimReference>,
    node_affinity: VolumeAffinity,
    csi: Option<CsiSource>,
    aws_elastic_block_store: Option<IgnoredAny>,
    gce_persistent_disk: Option<IgnoredAny>,
    cinder: Option<IgnoredAny>,
    azure_disk: Option<IgnoredAny>,
    azure_file: Option<IgnoredAny>,
    vsphere_volume: Option<IgnoredAny>,
    portworx_volume: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaimReference {
    namespace: Str,
    name: Str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct VolumeAffinity {
    required: Option<NodeTerms>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CsiSource {
    driver: Str,
}

impl VolumeSpec {
    fn migration(&self) -> Option<Migration> {
        let sources = [
            (self.aws_elastic_block_store, topology::EBS),
            (self.gce_persistent_disk, topology::GCE_PD),
            (self.cinder, topology::CINDER),
            (self.azure_disk, topology::AZURE_DISK),
            (self.azure_file, topology::AZURE_FILE),
            (self.vsphere_volume, topology::VSPHERE),
            (self.portworx_volume, topology::PORTWORX),
        ];
        sources.into_iter().find_map(|(source, migration)| source.and(Some(migration)))
    }
}

impl Manifest<VolumeSpec, Status> {
    pub fn volume(self) -> Volume {
        let Self { metadata, spec, status } = self;
        let (labels, migration) = (metadata.labels(), spec.migration());
        let affinity = spec.node_affinity.required.as_ref().map(NodeTerms::selector);
        let on_offer = status.phase == "Available" || (status.phase == "Pending" && spec.claim_ref.is_some());
        let as_written = topology::of_volume(affinity.clone(), &Labels::default(), None);
        let topology = topology::of_volume(affinity, &labels, migration.as_ref());
        Volume {
            in_tree: migration.is_some(),
            driver: spec.csi.map(|csi| csi.driver).or(migration.map(|migration| migration.driver.into())),
            offer: (on_offer && metadata.deleted().is_none()).then(|| VolumeOffer {
                class: class(&metadata, &spec.storage_class_name),
                bytes: spec.capacity.resources().get("storage"),
                modes: access_modes(&spec.access_modes),
                block: spec.volume_mode == "Block",
                labels,
                reserved_for: spec.claim_ref.map(|claim| Key::new(claim.namespace, claim.name)),
                affinity: (as_written != topology).then_some(as_written),
            }),
            topology,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassManifest {
    pub metadata: Metadata,
    provisioner: String,
    volume_binding_mode: String,
    allowed_topologies: Vec<TopologyTerm>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TopologyTerm {
    match_label_expressions: Vec<TopologyExpression>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TopologyExpression {
    key: String,
    values: Vec<Str>,
}

impl ClassManifest {
    pub fn class(self) -> StorageClass {
        let migration = topology::MIGRATIONS.into_iter().find(|migration| migration.provisioner == self.provisioner);
        let provisioner = migration.map_or(&*self.provisioner, |migration| migration.driver);
        let terms = self.allowed_topologies.iter().map(|term| &term.match_label_expressions);
        let terms = terms.filter(|term| !term.is_empty()).map(|term| {
            Selector(term.iter().map(|label| topology::among(&label.key, label.values.clone())).collect()).into()
        });
        StorageClass {
            provisioner: non_empty(provisioner).filter(|name| *name != "kubernetes.io/no-provisioner").map(Str::from),
            waits_for_consumer: self.volume_binding_mode == "WaitForFirstConsumer",
            allowed_topologies: (!self.allowed_topologies.is_empty()).then(|| NodeSelector(terms.collect())),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CsiNodeSpec {
    drivers: Option<Vec<NodeDriver>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeDriver {
    name: Str,
    allocatable: Slots,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Slots {
    count: Option<u32>,
}

impl CsiNodeSpec {
    pub fn limits(self) -> AttachLimits {
        self.drivers.into_iter().flatten().filter_map(|driver| Some((driver.name, driver.allocatable.count?))).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CsiDriverSpec {
    pub storage_capacity: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CapacityManifest {
    pub metadata: Metadata,
    storage_class_name: Str,
    node_topology: Option<LabelSelector>,
    capacity: Option<Bytes>,
    maximum_volume_size: Option<Bytes>,
}

#[derive(Deserialize)]
#[serde(try_from = "Quantity")]
struct Bytes(i64);

impl TryFrom<Quantity> for Bytes {
    type Error = ManifestError;

    fn try_from(quantity: Quantity) -> Result<Self, ManifestError> {
        amount("storage", &quantity.0).map(Self)
    }
}

impl CapacityManifest {
    pub fn capacity(self) -> StorageCapacity {
        StorageCapacity {
            class: self.storage_class_name,
            nodes: self.node_topology.map(|selector| selector.0),
            largest_volume: self.maximum_volume_size.or(self.capacity).map_or(0, |bytes| bytes.0),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachmentSpec {
    node_name: Str,
    attacher: Str,
    source: AttachmentSource,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AttachmentSource {
    persistent_volume_name: Option<Str>,
}

impl AttachmentSpec {
    pub fn attachment(self) -> Attachment {
        Attachment { node: self.node_name, driver: self.attacher, volume: self.source.persistent_volume_name }
    }
}
