//! Tokens from a credentials file, or from the machine's metadata service.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use http::Method;
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    cloud::{
        keys::RsaKey,
        rest::{Client, Request, TokenSource, Transport, file_token, life_until, oauth_token, under},
        setup::{Checked, Setup, read_file, url},
    },
    model::Fault,
};

const FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const SCOPE: &str = "https://www.googleapis.com/auth/compute";
const ASSERTION_LIFE_SECONDS: i64 = 3600;

pub struct Identity {
    client: Client,
    /// All but its proof.
    request: Request,
    proof: Proof,
    /// Trades the first token for the one to use.
    exchange: Option<(Client, Request)>,
}

enum Proof {
    None,
    ServiceAccount { key: RsaKey, key_id: String, email: String },
    TokenFile(PathBuf),
}

pub struct Metadata(Url);

impl Metadata {
    pub fn open(setup: &Setup) -> Checked<Self> {
        let host = setup.variable("GCE_METADATA_HOST").unwrap_or("metadata.google.internal".into());
        url("GCE_METADATA_HOST", &format!("http://{host}/computeMetadata/v1")).map(Self)
    }

    fn request(&self, path: &[&str]) -> Request {
        Request::get("instance metadata", under(&self.0, path)).header("metadata-flavor", "Google")
    }

    /// The last part of the value, for want of that key of `--cloud-config`.
    pub async fn instead_of(&self, key: &str, path: &[&str]) -> Checked<String> {
        let reply = Client::plain(Transport::link_local()?).send(self.request(path)).await;
        let advice = format!("set `{key}` in --cloud-config, which the machine does not tell");
        let text = reply.map_err(|error| format!("{advice}: {}", error.fault))?.text();
        Ok(text.rsplit('/').next().unwrap_or_default().into())
    }
}

impl Identity {
    /// `config` is the section `[Global]` of `--cloud-config`.
    pub fn open(setup: &Setup, metadata: &Metadata, config: &BTreeMap<String, String>) -> Checked<Self> {
        let broker = config.get("token-url").filter(|it| *it != "nil");
        if let Some(path) = setup.variable(FILE).filter(|_| broker.is_none()) {
            let file = serde_json::from_str(&read_file(FILE, path.as_ref())?);
            return Self::from_file(&file.map_err(|_| format!("{FILE} must name a JSON file"))?);
        }
        let body = config.get("token-body").map_or(String::new(), |body| body.replace("\\\"", "\""));
        let exchange = broker.map(|broker| exchange("token-url", broker, body)).transpose()?;
        let request = metadata.request(&["instance", "service-accounts", "default", "token"]);
        Ok(Self { client: Client::plain(Transport::link_local()?), request, proof: Proof::None, exchange })
    }

    fn from_file(file: &Value) -> Checked<Self> {
        let text = |key: &str| file[key].as_str().ok_or(format!("{FILE} lacks `{key}`"));
        let address = text("token_uri").or(text("token_url")).unwrap_or("https://oauth2.googleapis.com/token");
        let request = Request::read("the sign-in to Google", Method::POST, url("the token's URL", address)?);
        let (request, proof) = match text("type")? {
            "service_account" => {
                let key = RsaKey::from_pem(text("private_key")?, None).map_err(|cause| format!("{FILE} {cause}"))?;
                let (key_id, email) = (text("private_key_id")?.into(), text("client_email")?.into());
                let grant = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")];
                (request.form(&grant), Proof::ServiceAccount { key, key_id, email })
            }
            "authorized_user" => {
                let (secret, token) = (text("client_secret")?, text("refresh_token")?);
                let request = request.form(&[("grant_type", "refresh_token"), ("client_id", text("client_id")?)]);
                (
                    request.form(&[("client_secret", secret), ("refresh_token", token)]).holding(secret).holding(token),
                    Proof::None,
                )
            }
            "external_account" => {
                let source = &file["credential_source"];
                let path = source["file"].as_str().filter(|_| source["format"]["type"] != "json");
                let path = path.ok_or(format!("{FILE}: an external account must have its token in a file, as text"))?;
                let request = request.form(&[
                    ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                    ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
                    ("scope", "https://www.googleapis.com/auth/cloud-platform"),
                    ("audience", text("audience")?),
                    ("subject_token_type", text("subject_token_type")?),
                ]);
                (request, Proof::TokenFile(path.into()))
            }
            _ => {
                return Err(format!("{FILE} must be of the type service_account, external_account or authorized_user"));
            }
        };
        let key = "service_account_impersonation_url";
        let exchange = text(key).ok().map(|it| exchange(key, it, json!({"scope": [SCOPE]}).to_string())).transpose()?;
        Ok(Self { client: Client::plain(Transport::public()?), request, proof, exchange })
    }

    fn proven(&self) -> Result<Request, Fault> {
        let (field, proof) = match &self.proof {
            Proof::None => return Ok(self.request.clone()),
            Proof::TokenFile(path) => ("subject_token", file_token("the external account's token", path)?),
            Proof::ServiceAccount { key, key_id, email } => {
                let (now, audience) = (Utc::now().timestamp(), self.request.url.as_str());
                let expiry = now + ASSERTION_LIFE_SECONDS;
                let claims = json!({"iss": email, "scope": SCOPE, "aud": audience, "iat": now, "exp": expiry});
                ("assertion", key.jwt(json!({"kid": key_id}), &claims))
            }
        };
        Ok(self.request.clone().form(&[(field, &proof)]).holding(&proof))
    }
}

fn exchange(setting: &str, address: &str, body: String) -> Checked<(Client, Request)> {
    let mut request = Request::read("the exchange of a token", Method::POST, url(setting, address)?);
    request.body = body.into();
    Ok((Client::plain(Transport::public()?), request.header("content-type", "application/json")))
}

#[async_trait]
impl TokenSource for Identity {
    async fn fetch(&self) -> Result<(String, Duration), Fault> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Exchanged {
            access_token: String,
            expire_time: DateTime<Utc>,
        }
        let first = oauth_token(&self.client, self.proven()?).await?;
        let Some((client, request)) = &self.exchange else { return Ok(first) };
        let Exchanged { access_token, expire_time } = client.json(request.clone().bearer(&first.0)).await?;
        Ok((access_token, life_until(expire_time)))
    }
}
