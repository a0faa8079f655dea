//! The chain of credentials, in the order of AWS's SDKs.

use std::{path::PathBuf, process::Stdio, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use http::Method;
use reqwest::Url;
use serde::Deserialize;
use tokio::{process::Command, time::timeout};

use super::account::{Account, Endpoint};
use crate::{
    cloud::{
        rest::{Client, Expiring, Reply, Request, Transport, fault, file_token, life_until, under},
        setup::{Checked, Setup, url},
    },
    model::Fault,
    report::scrub,
};

/// A longer chain of roles is taken for a loop.
const MAX_ROLES: u32 = 5;
const PROCESS_DEADLINE: Duration = Duration::from_secs(10);
/// Those of ECS and of EKS Pod Identity.
const AGENT_HOSTS: [&str; 3] = ["169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"];

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Keys {
    pub access_key_id: String,
    pub secret_access_key: String,
    #[serde(alias = "Token")]
    pub session_token: Option<String>,
    expiration: Option<DateTime<Utc>>,
}

pub struct Credentials {
    source: Source,
    keys: Expiring<Keys>,
}

enum Source {
    Fixed(Keys),
    /// The request names the role. It is signed, or else it needs the token.
    Role {
        sts: Endpoint,
        request: Box<Request>,
        token_file: Option<PathBuf>,
    },
    Container {
        client: Client,
        url: Url,
        token: Option<String>,
        token_file: Option<PathBuf>,
    },
    Instance(Metadata),
    /// A shell command that prints keys.
    Process(String),
}

impl Keys {
    pub fn new(access_key_id: String, secret_access_key: String, session_token: Option<String>) -> Self {
        Self { access_key_id, secret_access_key, session_token, expiration: None }
    }
}

impl Credentials {
    pub fn open(account: &Account) -> Checked<Arc<Self>> {
        Source::first(account).map(Self::of)
    }

    fn of(source: Source) -> Arc<Self> {
        Arc::new(Self { source, keys: Expiring::default() })
    }

    pub async fn keys(&self) -> Result<Keys, Fault> {
        let fetch = async {
            let keys = self.source.fetch().await?;
            let life = keys.expiration.map_or(Duration::MAX, life_until);
            Ok((keys, life))
        };
        self.keys.get(fetch).await
    }

    pub fn expire(&self) -> bool {
        self.keys.revoke();
        !matches!(self.source, Source::Fixed(_))
    }
}

impl Source {
    fn first(account: &Account) -> Checked<Self> {
        let setup = account.setup;
        if let Some(keys) = Self::environment(setup)? {
            return Ok(keys);
        }
        if let Some(file) = setup.variable("AWS_WEB_IDENTITY_TOKEN_FILE") {
            return Self::web_identity(
                account,
                &setup.required("AWS_ROLE_ARN")?,
                setup.variable("AWS_ROLE_SESSION_NAME"),
                file,
            );
        }
        let name = setup.variable("AWS_PROFILE");
        if name.as_ref().is_some_and(|name| account.profile(name).is_empty()) {
            return Err("AWS_PROFILE names no profile of ~/.aws/config or ~/.aws/credentials".into());
        }
        if let Some(source) = Self::profile(account, name.as_deref().unwrap_or("default"), 0)? {
            return Ok(source);
        }
        let none = "there are no credentials: set AWS_ACCESS_KEY_ID, or give the pod or the machine a role";
        Self::container(setup)?.map_or_else(|| Ok(Self::Instance(Metadata::open(setup)?.ok_or(none)?)), Ok)
    }

    fn environment(setup: &Setup) -> Checked<Option<Self>> {
        let Some(id) = setup.first_of(&["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"]) else { return Ok(None) };
        let secret = setup.first_of(&["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"]).ok_or("set AWS_SECRET_ACCESS_KEY")?;
        Ok(Some(Self::Fixed(Keys::new(id, secret, setup.variable("AWS_SESSION_TOKEN")))))
    }

    fn profile(account: &Account, name: &str, depth: u32) -> Checked<Option<Self>> {
        let (mut profile, title) = (account.profile(name), format!("the profile {}", scrub(name)));
        let mut take = |key: &str| profile.remove(key);
        let own = take("aws_access_key_id").zip(take("aws_secret_access_key"));
        let own = own.map(|(id, secret)| Self::Fixed(Keys::new(id, secret, take("aws_session_token"))));
        let own = own.or(take("credential_process").map(Self::Process));
        let interactive =
            if own.is_some() { &["mfa_serial"][..] } else { &["sso_session", "sso_start_url", "mfa_serial"] };
        if let Some(key) = interactive.iter().find(|key| take(key).is_some()) {
            return Err(format!("{title} has `{key}`, which needs a person to sign in: give keys or a role"));
        }
        let Some(role) = take("role_arn") else { return Ok(own) };
        let session = take("role_session_name");
        if let Some(file) = take("web_identity_token_file") {
            return Self::web_identity(account, &role, session, file).map(Some);
        }
        let base = match (take("source_profile"), take("credential_source").as_deref()) {
            (Some(source), None) if source == name => own,
            (Some(source), None) if depth < MAX_ROLES => Self::profile(account, &source, depth + 1)?,
            (None, Some("Environment")) => Self::environment(account.setup)?,
            (None, Some("EcsContainer")) => Self::container(account.setup)?,
            (None, Some("Ec2InstanceMetadata")) => Metadata::open(account.setup)?.map(Self::Instance),
            _ => None,
        };
        let base = base.ok_or(format!("{title} needs one `source_profile` or `credential_source` that leads to keys"));
        let base = Credentials::of(base?);
        let sts = account.endpoint("sts", Some(&base))?;
        let request = assume(&sts, "AssumeRole", &role, session);
        let request = take("external_id").iter().fold(request, |request, id| request.form(&[("ExternalId", id)]));
        Ok(Some(Self::Role { sts, request: request.into(), token_file: None }))
    }

    fn web_identity(account: &Account, role: &str, session: Option<String>, file: String) -> Checked<Self> {
        let sts = account.endpoint("sts", None)?;
        let request = assume(&sts, "AssumeRoleWithWebIdentity", role, session).into();
        Ok(Self::Role { sts, request, token_file: Some(file.into()) })
    }

    fn container(setup: &Setup) -> Checked<Option<Self>> {
        const FULL: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
        let relative = setup.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
        let Some(text) = relative.map(|path| format!("http://{}{path}", AGENT_HOSTS[0])).or(setup.variable(FULL))
        else {
            return Ok(None);
        };
        let url = url(FULL, &text)?;
        let is_near = |host: &str| AGENT_HOSTS.contains(&host) || ["localhost", "127.0.0.1", "[::1]"].contains(&host);
        let transport = match url.scheme() {
            "https" => Transport::public()?,
            _ if url.host_str().is_some_and(is_near) => Transport::link_local()?,
            _ => return Err(format!("{FULL} must be HTTPS, unless it names this machine or the agent of ECS or EKS")),
        };
        let token = setup.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
        let token_file = setup.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE").map(PathBuf::from);
        Ok(Some(Self::Container { client: Client::plain(transport), url, token, token_file }))
    }

    async fn fetch(&self) -> Result<Keys, Fault> {
        #[derive(Deserialize)]
        struct Response {
            #[serde(rename = "AssumeRoleResult", alias = "AssumeRoleWithWebIdentityResult")]
            result: Assumed,
        }
        #[derive(Deserialize)]
        struct Assumed {
            #[serde(rename = "Credentials")]
            keys: Keys,
        }
        let read = |file: &Option<PathBuf>| file.as_ref().map(|path| file_token("the token file", path)).transpose();
        match self {
            Self::Fixed(keys) => Ok(keys.clone()),
            Self::Role { sts, request, token_file } => {
                let add =
                    |request: Request, token: &String| request.form(&[("WebIdentityToken", token)]).holding(token);
                let request = read(token_file)?.iter().fold((**request).clone(), add);
                Ok(sts.client.send(request).await?.xml::<Response>()?.result.keys)
            }
            Self::Container { client, url, token, token_file } => {
                let add = |request: Request, token: &String| request.header("authorization", token).holding(token);
                let request = Request::get("the pod's credentials", url.clone());
                Ok(client.json(read(token_file)?.or(token.clone()).iter().fold(request, add)).await?)
            }
            Self::Process(command) => printed_keys(command).await,
            Self::Instance(metadata) => {
                let no_role = |cause: Fault| fault(&cause.code, format!("the machine has no role: {}", cause.message));
                let roles = metadata.get(&["iam", "security-credentials", ""]).await.map_err(no_role)?.text();
                metadata.get(&["iam", "security-credentials", roles.lines().next().unwrap_or_default()]).await?.json()
            }
        }
    }
}

/// No error quotes the command or its output, which may hold secrets.
async fn printed_keys(command: &str) -> Result<Keys, Fault> {
    let failed = |cause: String| fault("BadCredentials", format!("`credential_process` {cause}"));
    let output = Command::new("sh").args(["-c", command]).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = timeout(PROCESS_DEADLINE, output).await.map_err(|_| failed("does not end".into()))?;
    let output = output.map_err(|error| failed(format!("needs an image with `sh` ({error})")))?;
    if !output.status.success() {
        return Err(failed(format!("ended with {}", output.status)));
    }
    serde_json::from_slice(&output.stdout).map_err(|_| failed("does not print keys as JSON".into()))
}

fn assume(sts: &Endpoint, action: &'static str, role: &str, session: Option<String>) -> Request {
    sts.query(action, &[("RoleArn", role), ("RoleSessionName", session.as_deref().unwrap_or("tidelog"))])
}

/// IMDSv2.
pub struct Metadata {
    client: Client,
    base: Url,
}

impl Metadata {
    /// `None` if it is turned off.
    pub fn open(setup: &Setup) -> Checked<Option<Self>> {
        let base = under(&setup.endpoint("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254")?, &["latest"]);
        let client = Client::plain(Transport::link_local()?);
        Ok((!setup.is_on("AWS_EC2_METADATA_DISABLED")?).then_some(Self { client, base }))
    }

    pub async fn get(&self, path: &[&str]) -> Result<Reply, Fault> {
        let request = Request::read("instance metadata", Method::PUT, under(&self.base, &["api", "token"]));
        let request = request.header("x-aws-ec2-metadata-token-ttl-seconds", "60").header("content-length", "0");
        let token = self.client.send(request).await?.text();
        let request = Request::get("instance metadata", under(&under(&self.base, &["meta-data"]), path));
        Ok(self.client.send(request.header("x-aws-ec2-metadata-token", &token).holding(&token)).await?)
    }
}
