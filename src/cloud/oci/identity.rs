//! The three kinds of principal: a user's API key, the machine's instance, and the pod's workload.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use http::Method;
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};
use x509_cert::{Certificate, der::Decode};

use super::{regions::Region, signature::sign};
use crate::{
    cloud::{
        keys::{RsaKey, certificates, thumbprint},
        rest::{Client, Expiring, Request, Signer, Transport, fault, file_token, life_until, under},
        setup::{Checked, Setup, read_file, read_ini, section},
    },
    model::Fault,
};

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// It begins a key id that is a token.
const TOKEN_MARK: &str = "ST$";

/// `region` stands in where the principal names none.
pub async fn open(setup: &Setup<'_>, region: Option<String>) -> Checked<(Arc<dyn Signer>, Region)> {
    if setup.is_on("OCI_USE_WORKLOAD_IDENTITY")? {
        let region = setup.variable("OCI_RESOURCE_PRINCIPAL_REGION").or(region);
        let region = Region::named(setup, &region.ok_or("set OCI_RESOURCE_PRINCIPAL_REGION")?)?;
        Ok((Session::with(workload(setup)?), region))
    } else if setup.is_on("OCI_USE_INSTANCE_PRINCIPAL")? || setup.is_on("OKE_USE_INSTANCE_PRINCIPAL")? {
        let base = setup.endpoint("OCI_METADATA_BASE_URL", "http://169.254.169.254/opc/v2")?;
        let metadata = Metadata { client: Client::plain(Transport::link_local()?), base };
        let region = metadata.client.json::<Region>(metadata.request(&["instance", "regionInfo"])).await;
        let region =
            region.map_err(|error| format!("an instance principal needs the metadata service: {}", error.fault))?;
        let url = under(&setup.endpoint("OCI_SDK_AUTH_CLIENT_REGION_URL", &region.origin("auth"))?, &["v1", "x509"]);
        Ok((Session::with(Issuer::Federation { metadata, client: Client::plain(Transport::public()?), url }), region))
    } else {
        user(setup, region)
    }
}

struct ApiKey {
    id: String,
    key: RsaKey,
}

#[async_trait]
impl Signer for ApiKey {
    async fn sign(&self, request: &mut Request) -> Result<(), Fault> {
        sign(request, &self.id, &self.key, true);
        Ok(())
    }
}

fn user(setup: &Setup, region: Option<String>) -> Checked<(Arc<dyn Signer>, Region)> {
    let usual = [".oci/config", ".oraclebmc/config"].map(|path| setup.in_home(path)).into_iter().find(|it| it.exists());
    let path = setup.variable("OCI_CONFIG_FILE").map(PathBuf::from).or(usual);
    let file = path.map(|path| read_ini("the OCI config file", &path)).transpose()?.unwrap_or_default();
    let profile = section(&file, "DEFAULT");
    let find = |key: &str, variable: &str| profile.get(key).cloned().or(setup.variable(&format!("TF_VAR_{variable}")));
    let need = |key: &str, variable: &str| {
        find(key, variable).ok_or(format!(
            "no `{key}` is in [DEFAULT] of ~/.oci/config or OCI_CONFIG_FILE: add it, or set OCI_USE_INSTANCE_PRINCIPAL \
             or OCI_USE_WORKLOAD_IDENTITY to true"
        ))
    };
    let id =
        [need("tenancy", "tenancy_ocid")?, need("user", "user_ocid")?, need("fingerprint", "fingerprint")?].join("/");
    let path = need("key_file", "private_key_path")?;
    let text = read_file("key_file", &path.strip_prefix("~/").map_or(path.clone().into(), |rest| setup.in_home(rest)))?;
    let passphrase = find("pass_phrase", "private_key_password").or(profile.get("passphrase").cloned());
    let key = RsaKey::from_pem(&text, passphrase.as_deref()).map_err(|cause| format!("key_file {cause}"))?;
    let region = find("region", "region")
        .or(region)
        .ok_or("no `region` is in the OCI config file: add it, or set OCI_REGION")?;
    Ok((Arc::new(ApiKey { id, key }), Region::named(setup, &region)?))
}

fn workload(setup: &Setup) -> Checked<Issuer> {
    let path = |variable, file| setup.variable(variable).map_or(Path::new(SERVICE_ACCOUNT).join(file), PathBuf::from);
    let host = setup.required("KUBERNETES_SERVICE_HOST")?;
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let base = setup.endpoint("TIDELOG_OCI_WORKLOAD_ENDPOINT", &format!("https://{host}:12250"))?;
    let authority = read_file("the cluster's CA", &path("OCI_KUBERNETES_SERVICE_ACCOUNT_CERT_PATH", "ca.crt"))?;
    Ok(Issuer::Cluster {
        client: Client::plain(Transport::trusting("the cluster's CA", &authority)?),
        url: under(&base, &["resourcePrincipalSessionTokens"]),
        token_file: path("TIDELOG_OCI_SERVICE_ACCOUNT_TOKEN_PATH", "token"),
    })
}

/// Signs with a key of its own making, for which a token vouches.
struct Session {
    issuer: Issuer,
    key: RsaKey,
    token: Expiring<String>,
}

#[expect(clippy::large_enum_variant, reason = "there is only one")]
enum Issuer {
    Federation { metadata: Metadata, client: Client, url: Url },
    Cluster { client: Client, url: Url, token_file: PathBuf },
}

#[derive(Deserialize)]
struct Grant {
    token: String,
}

impl Session {
    fn with(issuer: Issuer) -> Arc<dyn Signer> {
        Arc::new(Self { issuer, key: RsaKey::generate(), token: Expiring::default() })
    }

    async fn renew(&self) -> Result<(String, Duration), Fault> {
        let Grant { token } = match &self.issuer {
            Issuer::Federation { metadata, client, url } => {
                client.json(metadata.application(url, &self.key).await?).await?
            }
            Issuer::Cluster { client, url, token_file } => {
                let key = pem::encode(&pem::Pem::new("PUBLIC KEY", self.key.public_der())).replace('\r', "");
                let request = Request::read("the workload identity's token", Method::POST, url.clone());
                let request = request.bearer(&file_token("the service account's token", token_file)?);
                let reply = client.send(request.json(&json!({"podKey": key}))).await?;
                let decoded = STANDARD.decode(reply.text().trim_matches('"')).unwrap_or_default();
                serde_json::from_slice(&decoded).map_err(|_| reply.malformed("it holds no token"))?
            }
        };
        let token = token.trim_start_matches(TOKEN_MARK);
        let life = life_of(token).ok_or_else(|| fault("MalformedReply", "the session's token has no expiry"))?;
        Ok((format!("{TOKEN_MARK}{token}"), life))
    }
}

#[async_trait]
impl Signer for Session {
    async fn sign(&self, request: &mut Request) -> Result<(), Fault> {
        sign(request, &self.token.get(self.renew()).await?, &self.key, true);
        Ok(())
    }

    fn expire(&self) -> bool {
        self.token.revoke();
        true
    }
}

fn life_of(token: &str) -> Option<Duration> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let expiry = serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_i64()?;
    Some(life_until(chrono::DateTime::from_timestamp_secs(expiry)?))
}

struct Metadata {
    client: Client,
    base: Url,
}

impl Metadata {
    fn request(&self, path: &[&str]) -> Request {
        Request::get("instance metadata", under(&self.base, path)).header("authorization", "Bearer Oracle")
    }

    async fn identity(&self, file: &str) -> Result<String, Fault> {
        Ok(self.client.send(self.request(&["identity", file])).await?.text())
    }

    /// The request for a token. The certificates rotate, so they are read each time.
    async fn application(&self, url: &Url, session: &RsaKey) -> Result<Request, Fault> {
        let unusable = |cause: &str| fault("BadCredentials", format!("the instance's identity {cause}"));
        let leaf = certificates(&self.identity("cert.pem").await?).into_iter().next().unwrap_or_default();
        let tenancy = tenancy_of(&leaf).ok_or_else(|| unusable("has no certificate that names a tenancy"))?;
        let key = RsaKey::from_pem(&self.identity("key.pem").await?, None).map_err(|cause| unusable(&cause))?;
        let chain: Vec<_> =
            certificates(&self.identity("intermediate.pem").await?).iter().map(|it| STANDARD.encode(it)).collect();
        let mut request = Request::read("the instance principal's token", Method::POST, url.clone()).json(&json!({
            "certificate": STANDARD.encode(&leaf),
            "publicKey": STANDARD.encode(session.public_der()),
            "intermediateCertificates": chain,
        }));
        let fingerprint: Vec<_> = thumbprint(&leaf).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        sign(&mut request, &format!("{tenancy}/fed-x509/{}", fingerprint.join(":")), &key, false);
        Ok(request)
    }
}

fn tenancy_of(certificate: &[u8]) -> Option<String> {
    let certificate = Certificate::from_der(certificate).ok()?;
    let values =
        || certificate.tbs_certificate().subject().iter().filter_map(|it| str::from_utf8(it.value.value()).ok());
    let marked = |mark| values().find_map(|value| value.strip_prefix(mark));
    marked("opc-tenant:").or_else(|| marked("opc-identity:")).map(str::to_owned)
}
