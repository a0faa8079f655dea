//! Naver Cloud's keys, and the signature that its API gateway wants.

use std::time::Duration;

use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::STANDARD};
use chrono::{DateTime, Utc};
use reqwest::Url;
use serde::Deserialize;

use crate::{
    cloud::{
        keys::hmac_sha256,
        rest::{Client, Expiring, Request, Signer, Transport, fault, life_until, under},
        setup::{Checked, Setup, read_ini, section},
    },
    model::Fault,
};

const ADVICE: &str = "set NCLOUD_ACCESS_KEY_ID and NCLOUD_SECRET_ACCESS_KEY";
/// For a role's keys whose expiry cannot be read.
const ASSUMED_LIFE: Duration = Duration::from_secs(600);

#[expect(clippy::large_enum_variant, reason = "there is only one")]
pub enum Identity {
    Fixed(Keys),
    ServerRole { client: Client, roles: Url, keys: Expiring<Keys> },
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Keys {
    access_key_id: String,
    secret_access_key: String,
    expiration: Option<String>,
}

impl Identity {
    pub fn open(setup: &Setup) -> Checked<Self> {
        let access = setup.first_of(&["NCLOUD_ACCESS_KEY_ID", "NCLOUD_ACCESS_KEY"]);
        let mut keys = (access, setup.first_of(&["NCLOUD_SECRET_ACCESS_KEY", "NCLOUD_SECRET_KEY"]));
        let path = setup.in_home(".ncloud/configure");
        if keys == (None, None) && path.exists() {
            let file = read_ini("~/.ncloud/configure", &path)?;
            let mut profile = section(&file, "");
            profile.extend(section(&file, "DEFAULT"));
            keys = (profile.remove("ncloud_access_key_id"), profile.remove("ncloud_secret_access_key"));
        }
        match keys {
            (Some(access_key_id), Some(secret_access_key)) => {
                Ok(Self::Fixed(Keys { access_key_id, secret_access_key, expiration: None }))
            }
            (None, None) if setup.variable("NKS_ACCESS_TOKEN").is_some() => Err(format!(
                "NKS_ACCESS_TOKEN is for Classic clusters, whose API is retired. tidelog drives VPC clusters: {ADVICE}"
            )),
            (None, None) => {
                let base = setup.endpoint("NCLOUD_METADATA_API_ENDPOINT", "http://169.254.169.254")?;
                let roles = under(&base, &["latest", "meta-data", "iam", "security-credentials"]);
                Ok(Self::ServerRole {
                    client: Client::plain(Transport::link_local()?),
                    roles,
                    keys: Expiring::default(),
                })
            }
            _ => Err(format!("only one of the two keys is given: {ADVICE}")),
        }
    }
}

async fn role_keys(client: &Client, roles: &Url) -> Result<(Keys, Duration), Fault> {
    let no_role = |cause: Fault| fault(&cause.code, format!("{ADVICE}, or give the server a role: {}", cause.message));
    let names =
        client.send(Request::get("server metadata", roles.clone())).await.map_err(|it| no_role(it.fault))?.text();
    let role = names.lines().next().unwrap_or_default();
    let keys: Keys = client.json(Request::get("server metadata", under(roles, &[role]))).await?;
    let life =
        keys.expiration.as_ref().and_then(|it| it.parse::<DateTime<Utc>>().ok()).map_or(ASSUMED_LIFE, life_until);
    Ok((keys, life))
}

impl Keys {
    fn signature(&self, request: &Request, millis: i64) -> String {
        let message = format!("{} {}\n{millis}\n{}", request.method, request.target(), self.access_key_id);
        STANDARD.encode(hmac_sha256(&self.secret_access_key, message))
    }
}

#[async_trait]
impl Signer for Identity {
    async fn sign(&self, request: &mut Request) -> Result<(), Fault> {
        let keys = match self {
            Self::Fixed(keys) => keys.clone(),
            Self::ServerRole { client, roles, keys } => keys.get(role_keys(client, roles)).await?,
        };
        let now = Utc::now().timestamp_millis();
        let signature = keys.signature(request, now);
        request.hold(&signature);
        request.hold(&keys.access_key_id);
        request.set_header("x-ncp-apigw-timestamp", now.to_string());
        request.set_header("x-ncp-iam-access-key", keys.access_key_id);
        request.set_header("x-ncp-apigw-signature-v2", signature);
        Ok(())
    }

    fn expire(&self) -> bool {
        let Self::ServerRole { keys, .. } = self else { return false };
        keys.revoke();
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Naver publishes no vector. This one was worked out apart from this code, by the rule in its manual.
    #[test]
    fn the_signature_covers_the_query() {
        let keys = Keys {
            access_key_id: "example-access".into(),
            secret_access_key: "example-secret".into(),
            expiration: None,
        };
        let url = "https://nks.apigw.ntruss.com/vnks/v2/clusters/abc/node-pool?hypervisorCode=KVM".parse().unwrap();
        assert_eq!(
            keys.signature(&Request::get("", url), 1_700_000_000_000),
            "5rBEW2/lfssdTqqtkmwCD9gdr5KgFMwsd+Ne9tXlm4s="
        );
    }
}
