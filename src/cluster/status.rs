//! The status ConfigMap.

use std::collections::BTreeMap;

use chrono::Utc;
use http::Method;
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;

use super::{Cluster, Leadership, api::config_maps};
use crate::{
    model::{Fault, Time},
    report::go_time,
};

pub const HEAD_ANNOTATION: &str = "tidelog/head";
pub(super) const STATUS_KEY: &str = "status";
const LAST_UPDATED_ANNOTATION: &str = "cluster-autoscaler.kubernetes.io/last-updated";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StatusMap {
    pub status: String,
    pub annotations: BTreeMap<String, String>,
}

impl Cluster {
    pub async fn read_status(&self) -> Result<Option<StatusMap>, Fault> {
        Ok(self.api.find::<ConfigMap>(&self.status_path()).await?.map(|map| StatusMap {
            status: map.data.and_then(|mut data| data.remove(STATUS_KEY)).unwrap_or_default(),
            annotations: map.metadata.annotations.unwrap_or_default(),
        }))
    }

    /// Creates or updates it, unless the flags turn it off. What others have put there is kept.
    pub async fn write_status(&self, status: &StatusMap, leadership: &Leadership) -> Result<(), Fault> {
        if !self.settings.write_status {
            return Ok(());
        }
        let (method, path, mut map) = match self.api.find(&self.status_path()).await? {
            Some(map) => (Method::PUT, self.status_path(), map),
            None => (Method::POST, config_maps(&self.settings.namespace), ConfigMap::default()),
        };
        map.metadata.name = Some(self.settings.status_config_map.clone());
        let annotations = map.metadata.annotations.get_or_insert_default();
        annotations.extend(status.annotations.clone());
        annotations.insert(LAST_UPDATED_ANNOTATION.into(), go_time(Time(Utc::now().timestamp_millis())));
        map.data.get_or_insert_default().insert(STATUS_KEY.into(), status.status.clone());
        Ok(self.api.write(method, &path, &json!(map), Some(leadership)).await?)
    }

    fn status_path(&self) -> String {
        format!("{}/{}", config_maps(&self.settings.namespace), self.settings.status_config_map)
    }
}
