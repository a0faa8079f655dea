//! The other end of the API, for commands that are given `--server`.

use std::{str::FromStr, time::Duration};

use anyhow::{Context, anyhow, bail};
use http::{Method, StatusCode, Uri, header, uri::Authority};
use reqwest::{Certificate, RequestBuilder, Response, redirect::Policy};
use serde::de::DeserializeOwned;

use super::{
    Format, Operation, Reply,
    jobs::{JobState, JobStatus},
    problem::Problem,
    reply::FAILURE_HEADER,
};
use crate::audit::Progress;

/// Longer than a server lets a request wait and read.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
pub struct Address {
    is_secure: bool,
    authority: Authority,
}

pub struct Client {
    address: Address,
    http: reqwest::Client,
    token: Option<String>,
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let plain = |uri: &Uri| {
            matches!(uri.scheme_str(), None | Some("http" | "https"))
                && ["", "/"].contains(&uri.path())
                && !text.contains('@')
        };
        let address = |uri: Uri| {
            Some(Self { is_secure: uri.scheme_str() == Some("https"), authority: uri.into_parts().authority? })
        };
        text.parse()
            .ok()
            .filter(plain)
            .and_then(address)
            .ok_or("give one like http://localhost:8086, where kubectl port-forward leads to tidelog")
    }
}

impl Client {
    /// With an `authority`, in PEM, no other is trusted. The token goes only over TLS.
    pub fn new(address: Address, token: Option<String>, authority: Option<&str>) -> anyhow::Result<Self> {
        let http = reqwest::Client::builder().redirect(Policy::none()).http1_only().read_timeout(PATIENCE);
        let http = match authority {
            Some(pem) => {
                http.tls_certs_only(Certificate::from_pem_bundle(pem.as_bytes()).context("--certificate-authority")?)
            }
            None if address.is_secure => http,
            // So it needs neither the system's certificates nor its proxy.
            None => http.tls_certs_only([]).no_proxy(),
        };
        Ok(Self { token: token.filter(|_| address.is_secure), address, http: http.connect_timeout(PATIENCE).build()? })
    }

    /// Waits for a job, mirrors its progress, and deletes it if `progress` is cancelled.
    pub async fn perform(
        &self,
        operation: &Operation,
        parameters: String,
        format: Format,
        progress: &Progress,
    ) -> anyhow::Result<Reply> {
        if !operation.is_job {
            return self.reply(&target(operation.path(), &parameters), format).await;
        }
        let mut job: JobStatus = self.json(Method::POST, &operation.path(), parameters).await?;
        let path = format!("/v1/jobs/{}", job.id);
        while matches!(job.state, JobState::Queued | JobState::Running) {
            progress.begin(if job.state == JobState::Queued { "queued" } else { &job.stage.name }, job.stage.total);
            progress.reach(job.stage.done);
            tokio::time::sleep(POLL_INTERVAL).await;
            if let Err(cancelled) = progress.check() {
                self.send(Method::DELETE, &path, Format::Json, String::new()).await?;
                return Err(cancelled.into());
            }
            job = self.json(Method::GET, &path, String::new()).await?;
        }
        self.reply(&format!("{path}/result"), format).await
    }

    async fn reply(&self, target: &str, format: Format) -> anyhow::Result<Reply> {
        let response = self.send(Method::GET, target, format, String::new()).await?;
        let media_type = response.headers().get(header::CONTENT_TYPE);
        if !media_type.is_some_and(|it| it.as_bytes().starts_with(format.media_type().as_bytes())) {
            bail!(self.stranger());
        }
        let failure = response.headers().get(FAILURE_HEADER).map(|it| serde_urlencoded::from_bytes(it.as_bytes()));
        Ok(Reply { format, failure: failure.transpose()?, body: response.text().await? })
    }

    async fn json<T: DeserializeOwned>(&self, method: Method, target: &str, body: String) -> anyhow::Result<T> {
        self.parse(self.send(method, target, Format::Json, body).await?).await
    }

    async fn parse<T: DeserializeOwned>(&self, response: Response) -> anyhow::Result<T> {
        serde_json::from_slice(&response.bytes().await?).map_err(|_| anyhow!(self.stranger()))
    }

    /// Anything but a success is an error.
    async fn send(&self, method: Method, target: &str, format: Format, body: String) -> anyhow::Result<Response> {
        let Address { is_secure, authority } = &self.address;
        let request =
            self.http.request(method, format!("{}://{authority}{target}", if *is_secure { "https" } else { "http" }));
        let request =
            self.token.iter().fold(request, RequestBuilder::bearer_auth).header(header::ACCEPT, format.media_type());
        let response = request.header(header::CONTENT_TYPE, Format::Json.media_type()).body(body).send().await;
        let advice = || format!("{authority} does not answer (check --server, and that any port-forward still runs)");
        let response = response.map_err(|error| anyhow!("{}", anyhow!(error).root_cause())).with_context(advice)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let hint = if response.status() == StatusCode::UNAUTHORIZED { ", in $TIDELOG_TOKEN" } else { "" };
        bail!(self.parse::<Problem>(response).await?.detail + hint)
    }

    fn stranger(&self) -> String {
        format!("{} is not tidelog's API: give --server the address that --api-address has", self.address.authority)
    }
}

/// Moves into the path the parameters that it names.
fn target(mut path: String, query: &str) -> String {
    let mut rest = Vec::new();
    for pair in query.split('&') {
        match pair.split_once('=').map(|(name, value)| (format!("{{{name}}}"), value)) {
            Some((slot, value)) if path.contains(&slot) => path = path.replace(&slot, &value.replace('+', "%20")),
            _ => rest.push(pair),
        }
    }
    format!("{path}?{}", rest.join("&"))
}
