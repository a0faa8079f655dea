//! What every object has: metadata, and often conditions.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::kind::group_of;
use crate::model::*;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest<Spec: Default, Status: Default> {
    pub metadata: Metadata,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: Str,
    pub namespace: Str,
    uid: String,
    pub resource_version: String,
    pub generation: i64,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    pub labels: BTreeMap<Str, Str>,
    pub annotations: BTreeMap<String, String>,
    owner_references: Vec<OwnerReference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct OwnerReference {
    api_version: String,
    kind: Str,
    name: Str,
    uid: String,
    controller: bool,
}

impl Metadata {
    pub fn uid(&self, kind: &str) -> Uid {
        uid(&self.uid, kind, &self.namespace, &self.name)
    }

    pub fn created(&self) -> Time {
        self.creation_timestamp.map(Time::from).unwrap_or_default()
    }

    pub fn deleted(&self) -> Option<Time> {
        self.deletion_timestamp.map(Time::from)
    }

    pub fn labels(&self) -> Labels {
        self.labels.iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub fn controller(&self) -> Option<Owner> {
        self.controller_reference().map(|owner| Owner {
            api_group: group_of(&owner.api_version).into(),
            kind: owner.kind.clone(),
            name: owner.name.clone(),
        })
    }

    pub fn controlling_pod(&self) -> Option<Uid> {
        let owner = self.controller_reference().filter(|owner| owner.kind == "Pod")?;
        Some(uid(&owner.uid, &owner.kind, &self.namespace, &owner.name))
    }

    fn controller_reference(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }
}

/// An object in a file may have no uid, or one that is not a UUID.
fn uid(given: &str, kind: &str, namespace: &str, name: &str) -> Uid {
    given.parse().unwrap_or_else(|_| Uid::derive(&[given, kind, namespace, name].map(str::as_bytes)))
}

#[derive(Clone, Copy, Deserialize)]
pub struct Timestamp(DateTime<Utc>);

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.0.timestamp_millis())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
pub struct Conditions(Vec<Condition>);

impl Conditions {
    pub fn get(&self, name: &str) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.r#type == name)
    }

    pub fn holds(&self, name: &str) -> bool {
        self.get(name).is_some_and(|condition| condition.status == "True")
    }
}

/// Kubernetes does not tell an empty string from an absent one.
pub fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}
