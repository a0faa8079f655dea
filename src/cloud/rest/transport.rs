//! One exchange over HTTP, with a deadline. It follows no redirect, since credentials must not travel.

use std::{error::Error, time::Duration};

use http_body_util::{BodyExt, Limited};
use reqwest::{Certificate, ClientBuilder};

use super::{CallError, Reply, Request, fault};
use crate::cloud::setup::Checked;

const DEADLINE: Duration = Duration::from_secs(15);
/// Shorter than the deadline, so that a write that never left is known not to have.
const CONNECT_DEADLINE: Duration = Duration::from_secs(4);
const MAX_REPLY_BYTES: usize = 64 << 20;

type Breakage = Box<dyn Error + Send + Sync>;

#[derive(Clone)]
pub enum Transport {
    Web(reqwest::Client),
    /// It supplies the server and the credentials, so only a URL's path and query count.
    Kubernetes(kube::Client),
}

impl Transport {
    /// Trusts the system's authorities, and obeys `HTTPS_PROXY` and `NO_PROXY`.
    pub fn public() -> Checked<Self> {
        Self::build(ClientBuilder::new())
    }

    /// For a metadata service, which is plain HTTP, and which no proxy could reach.
    pub fn link_local() -> Checked<Self> {
        Self::build(ClientBuilder::new().no_proxy().tls_certs_only([]))
    }

    /// Trusts only the authorities in `pem`.
    pub fn trusting(setting: &str, pem: &str) -> Checked<Self> {
        let roots = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|roots| !roots.is_empty());
        Self::build(ClientBuilder::new().tls_certs_only(roots.ok_or(format!("{setting} holds no PEM certificate"))?))
    }

    fn build(builder: ClientBuilder) -> Checked<Self> {
        let builder = builder.user_agent(concat!("tidelog/", env!("CARGO_PKG_VERSION")));
        let builder = builder.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never());
        builder.connect_timeout(CONNECT_DEADLINE).build().map(Self::Web).map_err(|error| {
            format!("cannot set TLS up ({}): install CA certificates, or set SSL_CERT_FILE", root_cause(&error))
        })
    }

    pub(super) async fn exchange(&self, request: &Request) -> Result<Reply, CallError> {
        let name = request.name;
        let uri = if let Self::Web(_) = self { request.url.to_string() } else { request.target() };
        let head = http::Request::builder().method(&request.method).uri(uri);
        let head = request.headers.iter().fold(head, |head, (name, value)| head.header(*name, value));
        let message = head.body(request.body.clone()).map_err(|_| {
            CallError::unsent(fault("BadCredentials", format!("{name}: a credential holds a control character")))
        })?;
        match tokio::time::timeout(DEADLINE, self.carry(message)).await {
            Ok(Ok((head, body))) => Ok(Reply { name, status: head.status, headers: head.headers, body }),
            Ok(Err(error)) if never_connected(&*error) => {
                let cause = format!("{name}: cannot reach {}: {}", request.url.authority(), root_cause(&*error));
                Err(CallError::deferred(fault("Unreachable", cause), Duration::ZERO))
            }
            Ok(Err(error)) => {
                let cause = format!("{name}: {}", root_cause(&*error));
                Err(CallError::from(fault("Broken", cause).unreachable()).half_way())
            }
            Err(_) => {
                Err(CallError::from(fault("Timeout", format!("{name}: no answer within {DEADLINE:?}"))).half_way())
            }
        }
    }

    async fn carry(&self, message: http::Request<Vec<u8>>) -> Result<(http::response::Parts, Vec<u8>), Breakage> {
        let (head, body) = match self {
            Self::Web(client) => {
                let response = http::Response::from(client.execute(message.try_into()?).await?);
                response.map(|body| Limited::new(body, MAX_REPLY_BYTES).boxed_unsync()).into_parts()
            }
            Self::Kubernetes(client) => {
                let response = client.send(message.map(Into::into)).await?;
                response.map(|body| Limited::new(body, MAX_REPLY_BYTES).boxed_unsync()).into_parts()
            }
        };
        Ok((head, body.collect().await?.to_bytes().into()))
    }
}

pub fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

fn never_connected(error: &(dyn Error + 'static)) -> bool {
    causes(error).filter_map(|cause| cause.downcast_ref()).any(hyper_util::client::legacy::Error::is_connect)
}
