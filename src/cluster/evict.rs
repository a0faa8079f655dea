//! One try at evicting one pod. The engine decides whether to try again.

use http::Method;
use serde_json::{Value, json};

use super::{
    Cluster, Leadership,
    api::{CallError, collection},
};
use crate::model::*;

impl Cluster {
    pub(super) async fn evict(&self, pod: &PodRef, grace: Span, leadership: &Leadership) -> Result<(), CallError> {
        let path = format!("{}/{}", collection(Source::Pods, Some(&pod.key.namespace)), pod.key.name);
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": pod.key.namespace, "name": pod.key.name},
            "deleteOptions": {
                // Rounded up, since zero would skip the wait for the pod's containers to stop.
                "gracePeriodSeconds": grace.to_std().as_millis().div_ceil(1000) as u64,
                "preconditions": {"uid": pod.uid},
            },
        });
        match self.api.write(Method::POST, &format!("{path}/eviction"), &eviction, Some(leadership)).await {
            Err(error) if error.is_not_found() => Ok(()),
            // Either the name is now another pod's, or the server lost a race to update a budget.
            Err(error) if error.is_conflict() => {
                let named = self.api.find::<Value>(&path).await?;
                if named.is_some_and(|named| named["metadata"]["uid"] == json!(pod.uid)) { Err(error) } else { Ok(()) }
            }
            evicted => evicted,
        }
    }
}
