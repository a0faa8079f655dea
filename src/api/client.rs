//! The other end of the API, for commands that are given `--server`.

use std::{str::FromStr, time::Duration};

use anyhow::{Context, anyhow, bail};
use axum::body::{Body, to_bytes};
use http::{Method, Request, Response, Uri, header, uri::Authority};
use hyper_util::{client::legacy, rt::TokioExecutor};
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
pub struct Client(Authority);

impl FromStr for Client {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let plain = |uri: &Uri| {
            matches!(uri.scheme_str(), None | Some("http")) && ["", "/"].contains(&uri.path()) && !text.contains('@')
        };
        let authority = text.parse().ok().filter(plain).and_then(|uri| uri.into_parts().authority);
        authority.map(Self).ok_or("give one like http://localhost:8086, where kubectl port-forward leads to tidelog")
    }
}

impl Client {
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
        let (head, body) = self.send(Method::GET, target, format, String::new()).await?.into_parts();
        if !head
            .headers
            .get(header::CONTENT_TYPE)
            .is_some_and(|it| it.as_bytes().starts_with(format.media_type().as_bytes()))
        {
            bail!(self.stranger());
        }
        let failure = head.headers.get(FAILURE_HEADER).map(|it| serde_urlencoded::from_bytes(it.as_bytes()));
        let body = String::from_utf8(to_bytes(body, usize::MAX).await?.into())?;
        Ok(Reply { format, body, failure: failure.transpose()? })
    }

    async fn json<T: DeserializeOwned>(&self, method: Method, target: &str, body: String) -> anyhow::Result<T> {
        self.parse(self.send(method, target, Format::Json, body).await?).await
    }

    async fn parse<T: DeserializeOwned>(&self, response: Response<Body>) -> anyhow::Result<T> {
        let body = to_bytes(response.into_body(), usize::MAX).await?;
        serde_json::from_slice(&body).map_err(|_| anyhow!(self.stranger()))
    }

    /// Anything but a success is an error.
    async fn send(&self, method: Method, target: &str, format: Format, body: String) -> anyhow::Result<Response<Body>> {
        let request = Request::builder().method(method).uri(format!("http://{}{target}", self.0));
        let request = request.header(header::ACCEPT, format.media_type());
        let request = request.header(header::CONTENT_TYPE, Format::Json.media_type()).body(body)?;
        let response = legacy::Client::builder(TokioExecutor::new()).build_http().request(request);
        let advice = || format!("{} does not answer (check --server, and that any port-forward still runs)", self.0);
        let response = tokio::time::timeout(PATIENCE, response).await.with_context(advice)?;
        let response = response.map_err(|error| anyhow!("{}", anyhow!(error).root_cause())).with_context(advice)?;
        if response.status().is_success() {
            return Ok(response.map(Body::new));
        }
        bail!(self.parse::<Problem>(response.map(Body::new)).await?.detail)
    }

    fn stranger(&self) -> String {
        format!("{} is not tidelog's API: give --server the address that --api-address has", self.0)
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
