//! Exoscale's API v2: its signature, and the parts of its replies that matter.

use std::collections::BTreeMap;

use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;

use crate::{
    cloud::{
        keys::hmac_sha256,
        rest::{Request, Signer, Signs},
    },
    model::Fault,
};

const SIGNATURE_LIFE_SECONDS: i64 = 600;

pub const SIGNS: Signs = Signs {
    later: &["Http409", "busy", "conflict"],
    quota: &["quota", "limit reached", "limit exceeded"],
    stock_out: &["capacity"],
};

pub struct ApiKey {
    pub key: String,
    pub secret: String,
}

impl ApiKey {
    fn authorization(&self, request: &Request, expires: i64) -> String {
        let query: BTreeMap<_, _> = request.url.query_pairs().collect();
        let values: String = query.values().map(|value| &**value).collect();
        let (method, path, body) = (&request.method, request.url.path(), String::from_utf8_lossy(&request.body));
        let signature = hmac_sha256(&self.secret, format!("{method} {path}\n{body}\n{values}\n\n{expires}"));
        let names = query.into_keys().collect::<Vec<_>>().join(";");
        let names = if names.is_empty() { names } else { format!(",signed-query-args={names}") };
        format!(
            "EXO2-HMAC-SHA256 credential={}{names},expires={expires},signature={}",
            self.key,
            STANDARD.encode(signature)
        )
    }
}

#[async_trait]
impl Signer for ApiKey {
    async fn sign(&self, request: &mut Request) -> Result<(), Fault> {
        let authorization = self.authorization(request, chrono::Utc::now().timestamp() + SIGNATURE_LIFE_SECONDS);
        request.hold(&authorization);
        request.hold(&self.key);
        request.set_header("authorization", authorization);
        Ok(())
    }
}

#[derive(Clone, Deserialize)]
pub struct Reference {
    pub id: String,
}

#[derive(Deserialize)]
pub struct Manager {
    pub id: String,
    pub r#type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Clusters {
    pub sks_clusters: Vec<Cluster>,
}

#[derive(Deserialize)]
pub struct Cluster {
    pub id: String,
    #[serde(default)]
    pub nodepools: Vec<Nodepool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Nodepool {
    pub id: String,
    pub name: String,
    pub size: Option<u32>,
    #[serde(default)]
    pub state: String,
    /// Absent while the nodepool is being made.
    pub instance_pool: Option<Reference>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    #[serde(default)]
    pub taints: BTreeMap<String, Taint>,
    pub kubelet_max_pods: Option<u32>,
    /// Filled in from the list.
    #[serde(skip)]
    pub cluster: String,
}

#[derive(Deserialize)]
pub struct Taint {
    #[serde(default)]
    pub value: String,
    pub effect: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Pools {
    pub instance_pools: Vec<Pool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Pool {
    pub id: String,
    pub name: String,
    pub size: u32,
    #[serde(default)]
    pub state: String,
    #[serde(default)]
    pub instances: Vec<Reference>,
    pub manager: Option<Manager>,
    pub instance_type: Option<Reference>,
    /// In GiB.
    #[serde(default)]
    pub disk_size: u32,
}

#[derive(Deserialize)]
pub struct Instances {
    pub instances: Vec<Instance>,
}

#[derive(Deserialize)]
pub struct Instance {
    pub id: String,
    #[serde(default)]
    pub state: String,
    pub manager: Option<Manager>,
}

#[derive(Clone, Deserialize)]
pub struct InstanceType {
    pub family: String,
    pub size: String,
    pub cpus: u32,
    pub memory: i64,
    #[serde(default)]
    pub gpus: u32,
}

#[derive(Deserialize)]
pub struct Quota {
    pub usage: i64,
    /// -1 is none.
    pub limit: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Operation {
    pub id: String,
    pub state: String,
    pub reason: String,
    pub message: String,
}

impl Nodepool {
    pub fn pool(&self) -> Option<&str> {
        Some(&self.instance_pool.as_ref()?.id)
    }
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;

    /// From the tests of Exoscale's `requests-exoscale-auth`.
    #[test]
    fn signatures_match_the_published_vectors() {
        let key = ApiKey { key: format!("EXO{}", "x".repeat(24)), secret: "X".repeat(43) };
        let url = |path| format!("https://api.exoscale.com/v2/{path}").parse().unwrap();
        let mut post = Request::write("", Method::POST, url("load-balancer"));
        post.body = br#"{"name": "foo"}"#.into();
        for (request, names, signature) in [
            (Request::get("", url("zone")), "", "Ntbq/p0HVmA3Zg1HHY+Lq1vjFGi7HeMrrgXDS5jRNlY="),
            (
                Request::get("", url("zone?k2=v2&k1=v1")),
                ",signed-query-args=k1;k2",
                "iqOBz13+44L5j0uJclE8hmUhQQcvtCSoPEOXYK6liqY=",
            ),
            (post, "", "duldkM0+pgWRtUznj0rMrZauzsYOtSVLn1LCGcs7CcE="),
        ] {
            let expected =
                format!("EXO2-HMAC-SHA256 credential={}{names},expires=3376684800,signature={signature}", key.key);
            assert_eq!(key.authorization(&request, 3_376_684_800), expected);
        }
    }
}
