//! Tokens for a secret, a certificate, a workload identity or a managed identity.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use async_trait::async_trait;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use http::Method;
use reqwest::Url;
use serde_json::json;

use super::settings::{Endpoints, Settings};
use crate::{
    cloud::{
        keys::{RsaKey, certificates, thumbprint},
        rest::{Client, Request, TokenSource, Transport, file_token, oauth_token, under},
        setup::{Checked, read_file},
    },
    manifest::SizeLimit,
    model::Fault,
};

const ASSERTION_LIFE_SECONDS: i64 = 600;

pub struct Identity {
    client: Client,
    /// All but its proof.
    request: Request,
    proof: Proof,
}

enum Proof {
    /// The request holds a secret, or goes to the machine's own metadata service.
    None,
    TokenFile(PathBuf),
    Certificate {
        key: RsaKey,
        thumbprint: String,
        client_id: String,
    },
}

impl Identity {
    pub fn open(settings: &Settings, endpoints: &Endpoints) -> Checked<Self> {
        let federated = ["ARM_USE_WORKLOAD_IDENTITY_EXTENSION", "ARM_USE_FEDERATED_WORKLOAD_IDENTITY_EXTENSION"];
        let is_workload = settings.switch("useWorkloadIdentityExtension", &federated)?;
        let is_workload = is_workload.or(settings.switch("useFederatedWorkloadIdentityExtension", &[])?) == Some(true);
        if settings.switch("useManagedIdentityExtension", &["ARM_USE_MANAGED_IDENTITY_EXTENSION"])? == Some(true) {
            let both = "a managed identity and a workload identity are both turned on: choose one";
            return if is_workload { Err(both.into()) } else { Self::managed(settings, endpoints) };
        }
        let tenant = settings.required("tenantId", &["AZURE_TENANT_ID", "ARM_TENANT_ID"])?;
        let client_id = settings.required("aadClientId", &["AZURE_CLIENT_ID", "ARM_CLIENT_ID"])?;
        let url = under(&endpoints.authority, &[&tenant, "oauth2", "v2.0", "token"]);
        let scope = format!("{}/.default", endpoints.audience);
        let fields = [("grant_type", "client_credentials"), ("client_id", &client_id), ("scope", &scope)];
        let request = Request::read("the sign-in to Entra ID", Method::POST, url).form(&fields);
        let (request, proof) = if is_workload {
            let path = settings.required("aadFederatedTokenFile", &["AZURE_FEDERATED_TOKEN_FILE"])?;
            (request, Proof::TokenFile(path.into()))
        } else if let Some(secret) = settings.text("aadClientSecret", &["ARM_CLIENT_SECRET"]) {
            (request.form(&[("client_secret", &secret)]).holding(&secret), Proof::None)
        } else if let Some(path) = settings.text("aadClientCertPath", &["ARM_CLIENT_CERT_PATH"]) {
            let password = settings.text("aadClientCertPassword", &["ARM_CLIENT_CERT_PASSWORD"]);
            (request, certificate(Path::new(&path), password.as_deref(), client_id)?)
        } else {
            return Err("set ARM_CLIENT_SECRET, ARM_CLIENT_CERT_PATH, ARM_USE_WORKLOAD_IDENTITY_EXTENSION or \
                        ARM_USE_MANAGED_IDENTITY_EXTENSION"
                .into());
        };
        Ok(Self { client: Client::plain(Transport::public()?), request, proof })
    }

    fn managed(settings: &Settings, endpoints: &Endpoints) -> Checked<Self> {
        let request =
            metadata(&endpoints.metadata, &["identity", "oauth2", "token"]).query("resource", endpoints.audience);
        let request = match settings.text("userAssignedIdentityID", &["ARM_USER_ASSIGNED_IDENTITY_ID"]) {
            Some(id) => request.query(if id.contains('/') { "msi_res_id" } else { "client_id" }, &id),
            None => request,
        };
        Ok(Self { client: Client::plain(Transport::link_local()?), request, proof: Proof::None })
    }
}

fn certificate(path: &Path, password: Option<&str>, client_id: String) -> Checked<Proof> {
    const SETTING: &str = "ARM_CLIENT_CERT_PATH";
    let blame = |cause| format!("{SETTING} {cause}");
    let (key, leaf) = match SizeLimit::ORDINARY.read_binary(path).as_deref() {
        // A long ASN.1 sequence, which no text begins with.
        Ok(archive @ [0x30, 0x80..=0x84, ..]) => {
            RsaKey::from_pkcs12(archive, password.unwrap_or_default()).map_err(blame)?
        }
        _ => {
            let text = read_file(SETTING, path)?;
            let leaf = certificates(&text).into_iter().next();
            let leaf = leaf.ok_or(blame("has no certificate: it must be PEM or PKCS#12, with the key".into()))?;
            (RsaKey::from_pem(&text, password).map_err(blame)?, leaf)
        }
    };
    Ok(Proof::Certificate { key, thumbprint: URL_SAFE_NO_PAD.encode(thumbprint(&leaf)), client_id })
}

fn metadata(base: &Url, path: &[&str]) -> Request {
    let request = Request::get("instance metadata", under(&under(base, &["metadata"]), path));
    request.query("api-version", "2019-08-01").header("metadata", "true")
}

/// That of the machine on which tidelog runs.
pub async fn own_subscription(endpoints: &Endpoints) -> Checked<String> {
    let request = metadata(&endpoints.metadata, &["instance", "compute", "subscriptionId"]).query("format", "text");
    let reply = Client::plain(Transport::link_local()?).send(request).await;
    Ok(reply
        .map_err(|error| format!("set ARM_SUBSCRIPTION_ID, which the machine does not tell: {}", error.fault))?
        .text())
}

#[async_trait]
impl TokenSource for Identity {
    async fn fetch(&self) -> Result<(String, Duration), Fault> {
        let assertion = match &self.proof {
            Proof::None => return oauth_token(&self.client, self.request.clone()).await,
            Proof::TokenFile(path) => file_token("AZURE_FEDERATED_TOKEN_FILE", path)?,
            Proof::Certificate { key, thumbprint, client_id } => {
                let now = chrono::Utc::now().timestamp();
                let claims = json!({
                    "aud": self.request.url.as_str(),
                    "iss": client_id,
                    "sub": client_id,
                    "jti": uuid::Uuid::new_v4(),
                    "nbf": now,
                    "exp": now + ASSERTION_LIFE_SECONDS,
                });
                key.jwt(json!({"x5t": thumbprint}), &claims)
            }
        };
        let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
        let request = self.request.clone().form(&[("client_assertion_type", kind), ("client_assertion", &assertion)]);
        oauth_token(&self.client, request.holding(&assertion)).await
    }
}
