//! Cluster API's objects on the management cluster, read as plain JSON so that any version will do.

use std::collections::BTreeMap;

use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    cloud::rest::{CallError, Client, Memo, Reply, Request, under},
    model::Fault,
};

pub struct Api {
    pub client: Client,
    pub base: Url,
    /// `CAPI_GROUP`, which also begins the annotations.
    pub group: String,
    pub fixed_version: Option<String>,
    /// By API group.
    pub versions: Memo<String>,
}

#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct Resource(pub Value);

impl Resource {
    pub fn text(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn map(&self, pointer: &str) -> BTreeMap<&str, &str> {
        let fields = self.0.pointer(pointer).and_then(Value::as_object).into_iter().flatten();
        fields.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect()
    }

    pub fn items(&self, pointer: &str) -> impl Iterator<Item = &Value> {
        self.0.pointer(pointer).and_then(Value::as_array).into_iter().flatten()
    }

    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    pub fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.0["metadata"]["annotations"][key].as_str()
    }

    pub fn replicas(&self) -> Option<u32> {
        self.0["spec"]["replicas"].as_u64()?.try_into().ok()
    }

    pub fn is_deleting(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    pub fn owners(&self) -> impl Iterator<Item = &Value> {
        self.items("/metadata/ownerReferences")
    }

    pub fn is_owned_by(&self, owner: &Self) -> bool {
        self.owners().any(|reference| reference["uid"] == owner.text("/metadata/uid"))
    }
}

impl Api {
    /// The annotation or label of that name.
    pub fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.group)
    }

    /// The version of an API group that the server prefers.
    pub async fn version(&self, group: &str) -> Result<String, Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Group {
            preferred_version: Version,
        }
        #[derive(Deserialize)]
        struct Version {
            version: String,
        }
        if let Some(version) = self.fixed_version.clone().filter(|_| group == self.group) {
            return Ok(version);
        }
        let request = Request::get("the API group", under(&self.base, &["apis", group]));
        self.versions
            .get(group, async { Ok(self.client.json::<Group>(request).await?.preferred_version.version) })
            .await
    }

    /// Of a kind's objects in a namespace, or in all if that is empty, and then `more`.
    pub async fn url(&self, kind: &str, namespace: &str, more: &[&str]) -> Result<Url, Fault> {
        Ok(self.url_in(&self.group, &self.version(&self.group).await?, kind, namespace, more))
    }

    pub fn url_in(&self, group: &str, version: &str, kind: &str, namespace: &str, more: &[&str]) -> Url {
        let scope = if namespace.is_empty() { &[][..] } else { &["namespaces", namespace] };
        under(&self.base, &[&["apis", group, version], scope, &[&plural(kind)], more].concat())
    }

    pub async fn list(&self, kind: &str, namespace: &str, selector: &str) -> Result<Vec<Resource>, CallError> {
        #[derive(Deserialize)]
        struct Page {
            metadata: Resource,
            items: Vec<Resource>,
        }
        let request = Request::get("list", self.url(kind, namespace, &[]).await?).query("limit", "500");
        let turn = |reply: &Reply, first: Request| {
            let Page { metadata, items } = reply.json()?;
            Ok((
                items,
                metadata.0["continue"].as_str().filter(|it| !it.is_empty()).map(|it| first.query("continue", it)),
            ))
        };
        self.client.pages(request.query("labelSelector", selector), turn).await
    }
}

pub fn plural(kind: &str) -> String {
    format!("{}s", kind.to_lowercase())
}
