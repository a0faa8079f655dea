//! Claims, volumes and what limits them to certain nodes.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Claim {
    /// Its volume, once binding has completed.
    #[n(0)]
    pub volume: Option<Str>,
    #[n(1)]
    pub class: Str,
    #[n(2)]
    pub bytes: i64,
    #[n(3)]
    pub modes: AccessModes,
    #[n(4)]
    pub block: bool,
    #[n(5)]
    pub selector: Selector,
    /// Lost, being deleted, or naming a volume that is not bound to it yet.
    #[n(6)]
    pub unusable: bool,
    /// The `volume.kubernetes.io/selected-node` annotation.
    #[n(7)]
    pub selected_node: Option<Str>,
    /// The pod that controls it, if it backs a generic ephemeral volume.
    #[n(8)]
    pub owner: Option<Uid>,
}

/// A set of access modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
#[cbor(transparent)]
pub struct AccessModes(#[n(0)] pub u8);

impl AccessModes {
    pub const READ_WRITE_ONCE: Self = Self(1);
    pub const READ_ONLY_MANY: Self = Self(2);
    pub const READ_WRITE_MANY: Self = Self(4);
    pub const READ_WRITE_ONCE_POD: Self = Self(8);

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Volume {
    /// Its CSI driver; for an in-tree volume, the driver that it is migrated to.
    #[n(0)]
    pub driver: Option<Str>,
    /// Each must match: its node affinity, and what its zone and region labels demand.
    #[n(1)]
    pub topology: Vec<NodeSelector>,
    /// Present while a claim may still bind to it.
    #[n(2)]
    pub offer: Option<VolumeOffer>,
    #[n(3)]
    #[cbor(default)]
    pub in_tree: bool,
}

impl Volume {
    /// Where the scheduler would give it to a claim that is not bound yet.
    pub fn offered_topology(&self) -> &[NodeSelector] {
        self.offer.as_ref().and_then(|offer| offer.affinity.as_ref()).unwrap_or(&self.topology)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct VolumeOffer {
    #[n(0)]
    pub class: Str,
    #[n(1)]
    pub bytes: i64,
    #[n(2)]
    pub modes: AccessModes,
    #[n(3)]
    pub block: bool,
    #[n(4)]
    pub labels: Labels,
    /// Its `claimRef`.
    #[n(5)]
    pub reserved_for: Option<Key>,
    /// Its node affinity as written, if `Volume::topology` is not just that.
    #[n(6)]
    pub affinity: Option<Vec<NodeSelector>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct StorageClass {
    /// `None` for `kubernetes.io/no-provisioner`. An in-tree name is given as its CSI driver's.
    #[n(0)]
    pub provisioner: Option<Str>,
    #[n(1)]
    pub waits_for_consumer: bool,
    /// `None` allows every node.
    #[n(2)]
    pub allowed_topologies: Option<NodeSelector>,
}

/// A CSIStorageCapacity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct StorageCapacity {
    #[n(0)]
    pub class: Str,
    #[n(1)]
    pub nodes: Option<Selector>,
    /// `maximumVolumeSize`, or else `capacity`.
    #[n(2)]
    pub largest_volume: i64,
}

/// A VolumeAttachment. It counts against the node's limit even after its pod has gone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, JsonSchema)]
pub struct Attachment {
    #[n(0)]
    pub node: Str,
    #[n(1)]
    pub driver: Str,
    #[n(2)]
    pub volume: Option<Str>,
}
