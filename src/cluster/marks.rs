//! Taints, cordons and annotations on nodes, written on condition that the node has not changed since it was read.

use chrono::{DateTime, SecondsFormat, Utc};
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Cluster, Leadership,
    api::{CallError, node_path},
};
use crate::model::*;

/// A kubelet and the node controller write to nodes too, so a conflict is routine.
const MAX_ATTEMPTS: u32 = 5;

impl Cluster {
    pub(super) async fn mark(&self, name: &str, action: &Action, leadership: &Leadership) -> Result<(), CallError> {
        let path = node_path(name);
        let mut attempts = 0;
        loop {
            let Some(read) = self.api.find::<WholeNode>(&path).await? else {
                let undoes = action.only_adds_room();
                return if undoes { Ok(()) } else { Err(CallError::new("NotFound", &format!("node {name} is gone"))) };
            };
            let mut node = read.clone();
            node.apply(action, Utc::now())?;
            if node == read {
                return Ok(());
            }
            attempts += 1;
            match self.api.write(Method::PUT, &path, &json!(node), Some(leadership)).await {
                Err(error) if (error.is_conflict() || error.is_not_found()) && attempts < MAX_ATTEMPTS => {}
                written => return written,
            }
        }
    }
}

/// An update replaces the object, so each level keeps the fields that tidelog does not know.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct WholeNode {
    metadata: Metadata,
    spec: Spec,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Metadata {
    #[serde(default)]
    annotations: Map<String, Value>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Spec {
    #[serde(default)]
    taints: Vec<Value>,
    #[serde(default)]
    unschedulable: bool,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl WholeNode {
    fn apply(&mut self, action: &Action, now: DateTime<Utc>) -> Result<(), CallError> {
        let Self { metadata: Metadata { annotations, .. }, spec, .. } = self;
        let closed = spec.has(TO_BE_DELETED_TAINT);
        let owns_cordon = annotations.get(CORDONED_ANNOTATION).map(|value| value == "true");
        match action {
            Action::Mark { candidate: true, .. } => spec.taint(DELETION_CANDIDATE_TAINT, "PreferNoSchedule", now),
            Action::Mark { candidate: false, .. } => spec.untaint(DELETION_CANDIDATE_TAINT),
            Action::Close { cordon, .. } => {
                // Without the taint, the annotations are leftovers of a closure that someone else undid.
                let owned = (closed && owns_cordon == Some(true)) || (*cordon && !spec.unschedulable);
                if !closed {
                    annotations.remove(DELETING_SINCE_ANNOTATION);
                }
                annotations.insert(CORDONED_ANNOTATION.into(), owned.to_string().into());
                spec.unschedulable |= cordon;
                spec.taint(TO_BE_DELETED_TAINT, "NoSchedule", now);
            }
            Action::Seal { node } if !closed => {
                return Err(CallError::new("Conflict", &format!("node {node} is not closed")));
            }
            Action::Seal { .. } => {
                let since = now.to_rfc3339_opts(SecondsFormat::Millis, true);
                annotations.insert(DELETING_SINCE_ANNOTATION.into(), since.into());
            }
            Action::Open { uncordon, .. } => {
                // The node as just read has the last word, since a person may have cordoned it meanwhile.
                if *uncordon && owns_cordon.unwrap_or(closed) {
                    spec.unschedulable = false;
                }
                annotations.remove(CORDONED_ANNOTATION);
                annotations.remove(DELETING_SINCE_ANNOTATION);
                spec.untaint(TO_BE_DELETED_TAINT);
            }
            Action::Evict { .. } | Action::Grow(_) | Action::Cancel(_) | Action::Delete { .. } => {
                unreachable!("`answer` sends only writes to nodes here")
            }
        }
        Ok(())
    }
}

impl Spec {
    fn has(&self, key: &str) -> bool {
        self.taints.iter().any(|taint| taint["key"] == key)
    }

    /// A taint that is already there keeps its time.
    fn taint(&mut self, key: &str, effect: &str, now: DateTime<Utc>) {
        if !self.has(key) {
            self.taints.push(json!({"key": key, "value": now.timestamp().to_string(), "effect": effect}));
        }
    }

    fn untaint(&mut self, key: &str) {
        self.taints.retain(|taint| taint["key"] != key);
    }
}
