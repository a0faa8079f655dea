//! One call to the API server: rate-limited, with a deadline, and never repeated.

use std::{error::Error, sync::Arc, time::Duration};

use http::{Method, Request, header};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use super::{Leadership, limiter::Limiter};
use crate::{
    manifest::{Kind, protobuf},
    model::*,
    report::scrub,
};

pub const JSON: &str = "application/json";

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    limiter: Arc<Limiter>,
    /// Bounds the wait for a turn, and then the call itself.
    pub deadline: Duration,
    /// Every request passes `send`, which then lets only a GET out.
    read_only: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    /// The HTTP status; 0 if the API server gave none.
    pub code: u16,
    /// Kubernetes' name for the cause, or one in its style.
    pub reason: Str,
    pub message: Str,
    pub may_have_written: bool,
}

impl Api {
    pub fn new(client: kube::Client, limiter: Limiter) -> Self {
        Self { client, limiter: Arc::new(limiter), deadline: Duration::from_secs(30), read_only: false }
    }

    /// There is no way back, also for those made `apart` from it.
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// The same server under a limit of its own, so that neither's calls wait for the other's.
    pub fn apart(&self, limiter: Limiter) -> Self {
        Self { limiter: Arc::new(limiter), ..self.clone() }
    }

    pub async fn get_text(&self, path: &str) -> Result<String, CallError> {
        text(self.get(path, JSON).await?)
    }

    /// A consistent read, since it names no resource version.
    pub async fn get(&self, path: &str, accept: &str) -> Result<Vec<u8>, CallError> {
        self.turn().await?;
        self.call(Method::GET, path, Vec::new(), accept).await
    }

    /// `None` if there is no such object.
    pub async fn find_text(&self, path: &str) -> Result<Option<String>, CallError> {
        match self.get_text(path).await {
            Err(error) if error.is_not_found() => Ok(None),
            read => read.map(Some),
        }
    }

    pub async fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, CallError> {
        self.find_text(path).await?.as_deref().map(parse).transpose()
    }

    /// With a `leadership`, it is sent only if that still holds when its turn comes.
    pub async fn write(
        &self,
        method: Method,
        path: &str,
        object: &Value,
        leadership: Option<&Leadership>,
    ) -> Result<(), CallError> {
        self.turn().await?;
        if leadership.is_some_and(|leadership| !leadership.may_act()) {
            return Err(CallError::new("NotLeader", "not sent, because this process no longer holds the Lease"));
        }
        // The server gives up when we do, so that the write cannot land much later.
        let path = format!("{path}?timeout={}ms", self.deadline.as_millis());
        let written = self.call(method, &path, object.to_string().into_bytes(), JSON).await;
        written.map(drop).map_err(|error| CallError { may_have_written: !(400..500).contains(&error.code), ..error })
    }

    /// A question that is put as a new object.
    pub async fn post(&self, path: &str, object: &Value) -> Result<String, CallError> {
        self.turn().await?;
        text(self.call(Method::POST, path, object.to_string().into_bytes(), JSON).await?)
    }

    /// Opens a watch, which needs no turn: there is only one for each kind.
    pub async fn stream(&self, path: &str) -> Result<Body, CallError> {
        within(self.deadline, self.send(Method::GET, path, Vec::new(), JSON)).await
    }

    async fn turn(&self) -> Result<(), CallError> {
        let throttled = || CallError::new("Throttled", "too many calls are waiting; raise --kube-client-qps");
        let wait = self.limiter.book(Instant::now(), self.deadline).ok_or_else(throttled)?;
        if !wait.is_zero() {
            sleep(wait).await;
        }
        Ok(())
    }

    async fn call(&self, method: Method, path: &str, body: Vec<u8>, accept: &str) -> Result<Vec<u8>, CallError> {
        within(self.deadline, async { read_all(self.send(method, path, body, accept).await?).await }).await
    }

    async fn send(&self, method: Method, path: &str, body: Vec<u8>, accept: &str) -> Result<Body, CallError> {
        if self.read_only && method != Method::GET {
            return Err(CallError { code: 403, ..CallError::new("ReadOnly", "not sent, because of --dry-run") });
        }
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, JSON);
        let request = request.header(header::ACCEPT, accept).body(Body::from(body)).map_err(CallError::broken)?;
        let (head, body) = self.client.send(request).await.map_err(CallError::broken)?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        // What stands in front of the API server may answer with anything.
        let foreign = |_| Status { message: format!("HTTP {}", head.status), ..Status::default() };
        let status = serde_json::from_str(&text(read_all(body).await?)?).unwrap_or_else(foreign);
        Err(Status { code: head.status.as_u16(), ..status }.into())
    }
}

/// The path of a kind's objects, in one namespace or in all.
pub fn collection(source: Source, namespace: Option<&str>) -> String {
    let Kind { group, plural, .. } = Kind::of(source);
    let root = if group.is_empty() { "/api".into() } else { format!("/apis/{group}") };
    let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
    format!("{root}/v1{scope}/{plural}")
}

pub fn config_maps(namespace: &str) -> String {
    collection(Source::Priorities, Some(namespace))
}

pub fn node_path(name: &str) -> String {
    format!("{}/{name}", collection(Source::Nodes, None))
}

pub fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, CallError> {
    serde_json::from_str(text).map_err(CallError::unreadable)
}

pub async fn within<T>(limit: Duration, call: impl Future<Output = Result<T, CallError>>) -> Result<T, CallError> {
    let late = |_| CallError::new("Timeout", &format!("the API server did not answer within {limit:?}"));
    timeout(limit, call).await.map_err(late)?
}

fn text(bytes: Vec<u8>) -> Result<String, CallError> {
    match protobuf::Answer::parse(&bytes) {
        Some(answer) => answer.map(|answer| answer.json).map_err(CallError::unreadable),
        None => String::from_utf8(bytes).map_err(CallError::unreadable),
    }
}

async fn read_all(mut body: Body) -> Result<Vec<u8>, CallError> {
    let mut bytes = Vec::new();
    while read_more(&mut body, &mut bytes).await? {}
    Ok(bytes)
}

/// Appends the next part of a body. False at its end.
pub async fn read_more(body: &mut Body, bytes: &mut Vec<u8>) -> Result<bool, CallError> {
    let Some(frame) = body.frame().await.transpose().map_err(CallError::broken)? else { return Ok(false) };
    bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
    Ok(true)
}

impl CallError {
    pub fn new(reason: &str, message: &str) -> Self {
        Self { code: 0, reason: scrub(reason), message: scrub(message), may_have_written: false }
    }

    pub fn unreadable(cause: impl std::fmt::Display) -> Self {
        Self::new("Unreadable", &format!("the API server's answer cannot be read: {cause}"))
    }

    /// The innermost cause is the one that a person can act on.
    pub fn broken(error: impl Error + 'static) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        Self::new("Unreachable", &causes.last().unwrap_or(&error).to_string())
    }

    /// A bare 404 may be a proxy's, and says nothing about the object.
    pub fn is_not_found(&self) -> bool {
        self.code == 404 && self.reason == "NotFound"
    }

    pub fn is_forbidden(&self) -> bool {
        self.code == 403
    }

    pub fn is_conflict(&self) -> bool {
        self.code == 409
    }
}

impl From<CallError> for Fault {
    fn from(error: CallError) -> Self {
        Self::other(error.reason, error.message)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    code: u16,
    reason: String,
    message: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    causes: Vec<Cause>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cause {
    reason: String,
    message: String,
}

impl From<Status> for CallError {
    fn from(Status { code, reason, message, details }: Status) -> Self {
        // Only the cause names the budget that refused an eviction.
        let budget = details.causes.into_iter().find(|cause| cause.reason == "DisruptionBudget").unwrap_or_default();
        let reason = if reason.is_empty() { format!("Http{code}") } else { reason };
        Self { code, ..Self::new(&reason, &format!("{message} {}", budget.message)) }
    }
}
