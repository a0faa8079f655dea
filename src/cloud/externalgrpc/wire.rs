//! The protocol's messages, and the parts of Kubernetes' Node and Pod that they carry.
//!
//! Cluster Autoscaler 1.36 renumbered some fields of 1.31 and reused no number, so requests carry both sets and
//! replies may carry either. The former are prefixed `old_`. A `bytes` field that holds a message is declared as
//! that message, which is the same on the wire.

use std::collections::BTreeMap;

use prost::Message;

/// The request of every call that names only a group.
#[derive(Clone, PartialEq, Message)]
pub struct GroupId {
    #[prost(string, tag = "1")]
    pub id: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Groups {
    #[prost(message, repeated, tag = "1")]
    pub groups: Vec<Group>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Group {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(int32, tag = "2")]
    pub min_size: i32,
    #[prost(int32, tag = "3")]
    pub max_size: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct GpuLabel {
    #[prost(string, tag = "1")]
    pub label: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct TargetSize {
    #[prost(int32, tag = "1")]
    pub size: i32,
}

/// The request to raise a target, or with a negative delta to lower it.
#[derive(Clone, PartialEq, Message)]
pub struct Delta {
    #[prost(int32, tag = "1")]
    pub delta: i32,
    #[prost(string, tag = "2")]
    pub id: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct DeleteNodes {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<NodeRef>,
    #[prost(string, tag = "2")]
    pub id: String,
}

/// `ExternalGrpcNode`.
#[derive(Clone, PartialEq, Message)]
pub struct NodeRef {
    #[prost(string, tag = "1")]
    pub provider_id: String,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(btree_map = "string, string", tag = "3")]
    pub labels: BTreeMap<String, String>,
    #[prost(btree_map = "string, string", tag = "4")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Instances {
    #[prost(message, repeated, tag = "1")]
    pub instances: Vec<Instance>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Instance {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(message, optional, tag = "2")]
    pub status: Option<InstanceStatus>,
}

pub const STATE_CREATING: i32 = 2;
pub const STATE_DELETING: i32 = 3;

#[derive(Clone, PartialEq, Message)]
pub struct InstanceStatus {
    #[prost(int32, tag = "1")]
    pub state: i32,
    #[prost(message, optional, tag = "2")]
    pub error: Option<InstanceError>,
}

pub const CLASS_OUT_OF_RESOURCES: i32 = 1;

#[derive(Clone, PartialEq, Message)]
pub struct InstanceError {
    /// Empty means no error.
    #[prost(string, tag = "1")]
    pub code: String,
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(int32, tag = "3")]
    pub class: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Template {
    #[prost(message, optional, tag = "1")]
    pub old_node: Option<Node>,
    #[prost(message, optional, tag = "2")]
    pub node: Option<Node>,
}

#[derive(Clone, PartialEq, Message)]
pub struct OptionsRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(message, optional, tag = "2")]
    pub defaults: Option<Options>,
}

#[derive(Clone, PartialEq, Message)]
pub struct OptionsReply {
    #[prost(message, optional, tag = "1")]
    pub options: Option<Options>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Options {
    #[prost(double, tag = "1")]
    pub utilisation_threshold: f64,
    #[prost(double, tag = "2")]
    pub gpu_utilisation_threshold: f64,
    #[prost(message, optional, tag = "3")]
    pub old_unneeded_time: Option<Nanoseconds>,
    #[prost(message, optional, tag = "4")]
    pub old_unready_time: Option<Nanoseconds>,
    #[prost(message, optional, tag = "5")]
    pub old_provision_time: Option<Nanoseconds>,
    /// Not in 1.31, like all that follow.
    #[prost(bool, tag = "6")]
    pub zero_or_max: bool,
    #[prost(bool, tag = "7")]
    pub ignore_daemon_utilisation: bool,
    #[prost(message, optional, tag = "8")]
    pub unneeded_time: Option<Seconds>,
    #[prost(message, optional, tag = "9")]
    pub unready_time: Option<Seconds>,
    #[prost(message, optional, tag = "10")]
    pub provision_time: Option<Seconds>,
}

/// Kubernetes' `Duration`.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Nanoseconds {
    #[prost(int64, tag = "1")]
    pub nanos: i64,
}

/// Protobuf's `Duration` and `Timestamp`, and Kubernetes' `Time`.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Seconds {
    #[prost(int64, tag = "1")]
    pub seconds: i64,
    #[prost(int32, tag = "2")]
    pub nanos: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct NodePriceRequest {
    #[prost(message, optional, tag = "1")]
    pub node: Option<NodeRef>,
    #[prost(message, optional, tag = "2")]
    pub old_start: Option<Seconds>,
    #[prost(message, optional, tag = "3")]
    pub old_end: Option<Seconds>,
    #[prost(message, optional, tag = "4")]
    pub start: Option<Seconds>,
    #[prost(message, optional, tag = "5")]
    pub end: Option<Seconds>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PodPriceRequest {
    #[prost(message, optional, tag = "1")]
    pub old_pod: Option<Pod>,
    #[prost(message, optional, tag = "2")]
    pub old_start: Option<Seconds>,
    #[prost(message, optional, tag = "3")]
    pub old_end: Option<Seconds>,
    #[prost(message, optional, tag = "4")]
    pub pod: Option<Pod>,
    #[prost(message, optional, tag = "5")]
    pub start: Option<Seconds>,
    #[prost(message, optional, tag = "6")]
    pub end: Option<Seconds>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PriceReply {
    #[prost(double, tag = "1")]
    pub price: f64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Node {
    #[prost(message, required, tag = "1")]
    pub metadata: Metadata,
    #[prost(message, required, tag = "2")]
    pub spec: NodeSpec,
    #[prost(message, required, tag = "3")]
    pub status: NodeStatus,
}

#[derive(Clone, PartialEq, Message)]
pub struct Metadata {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub namespace: String,
    #[prost(string, tag = "5")]
    pub uid: String,
    #[prost(btree_map = "string, string", tag = "11")]
    pub labels: BTreeMap<String, String>,
    #[prost(btree_map = "string, string", tag = "12")]
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct NodeSpec {
    #[prost(string, tag = "3")]
    pub provider_id: String,
    #[prost(message, repeated, tag = "5")]
    pub taints: Vec<Taint>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Taint {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
    #[prost(string, tag = "3")]
    pub effect: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct NodeStatus {
    #[prost(btree_map = "string, message", tag = "1")]
    pub capacity: BTreeMap<String, Quantity>,
    #[prost(btree_map = "string, message", tag = "2")]
    pub allocatable: BTreeMap<String, Quantity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Quantity {
    #[prost(string, tag = "1")]
    pub text: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Pod {
    #[prost(message, required, tag = "1")]
    pub metadata: Metadata,
    #[prost(message, required, tag = "2")]
    pub spec: PodSpec,
}

#[derive(Clone, PartialEq, Message)]
pub struct PodSpec {
    #[prost(message, repeated, tag = "2")]
    pub containers: Vec<Container>,
    #[prost(btree_map = "string, string", tag = "7")]
    pub node_selector: BTreeMap<String, String>,
    #[prost(int32, optional, tag = "25")]
    pub priority: Option<i32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Container {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, required, tag = "8")]
    pub resources: Requirements,
}

#[derive(Clone, PartialEq, Message)]
pub struct Requirements {
    #[prost(btree_map = "string, message", tag = "2")]
    pub requests: BTreeMap<String, Quantity>,
}
