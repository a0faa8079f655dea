//! The connection to a provider, and what each way for a call to fail says about its effect.

use std::{
    error::Error,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;
use tonic::{
    Code, Status,
    client::Grpc,
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity},
};

use crate::{
    cloud::rest::{causes, root_cause},
    manifest::{self, Repeats, SizeLimit},
    model::*,
    report::scrub,
};

const SERVICE: &str = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider";
const MAX_REPLY_BYTES: usize = 256 << 20;
/// Notices a peer that vanished without closing. HTTP/2 pings would make Go servers hang up.
const TCP_KEEPALIVE: Duration = Duration::from_secs(15);

/// The file that `--cloud-config` names.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    address: String,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    cacert: Option<PathBuf>,
    grpc_timeout: Option<String>,
}

pub struct Client {
    grpc: Grpc<Channel>,
    service: &'static str,
    timeout: Duration,
    pub address: String,
}

impl Client {
    /// Connects at the first call, and again whenever the connection has broken.
    pub fn open(path: &Path) -> Result<Self, String> {
        let text = SizeLimit::ORDINARY.read_file(path).map_err(|error| error.to_string())?;
        let settings =
            manifest::single_document(&text, Repeats::Error).map_err(|error| scrub(&error.to_string()).to_string())?;
        let settings: Settings = settings.unwrap_or_default();
        let timeout = manifest::duration(settings.grpc_timeout.as_deref().unwrap_or("5s"))
            .map_err(|error| format!("`grpc_timeout`: {error}"))?
            .to_std();
        if timeout.is_zero() {
            return Err("`grpc_timeout` must be above zero, such as 5s".into());
        }
        Ok(Self::of(SERVICE, settings.endpoint()?, timeout, settings.address))
    }

    pub fn of(service: &'static str, endpoint: Endpoint, timeout: Duration, address: String) -> Self {
        // Connecting gives up before the call does, so that a write that never left is known not to have.
        let endpoint = endpoint.connect_timeout(timeout.mul_f64(0.8)).tcp_keepalive(Some(TCP_KEEPALIVE));
        let grpc = Grpc::new(endpoint.connect_lazy()).max_decoding_message_size(MAX_REPLY_BYTES);
        Self { grpc, service, timeout, address }
    }

    pub async fn call<Request, Reply>(&self, method: &'static str, request: Request) -> Result<Reply, CallError>
    where
        Request: prost::Message + 'static,
        Reply: prost::Message + Default + 'static,
    {
        let mut grpc = self.grpc.clone();
        let path = format!("/{}/{method}", self.service).parse().expect("method names are valid in a path");
        let mut request = tonic::Request::new(request);
        request.set_timeout(self.timeout);
        let call = async {
            grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
            grpc.unary(request, path, tonic_prost::ProstCodec::default()).await
        };
        // tonic's own timer ends at the reply's headers.
        let late = |_| Err(Status::deadline_exceeded(format!("no answer within {:?}", self.timeout)));
        let reply = tokio::time::timeout(self.timeout, call).await.unwrap_or_else(late);
        reply.map(tonic::Response::into_inner).map_err(|status| CallError { method, status })
    }

    /// A call that the provider need not implement.
    pub async fn optional<Request, Reply>(&self, method: &'static str, request: Request) -> Result<Option<Reply>, Fault>
    where
        Request: prost::Message + 'static,
        Reply: prost::Message + Default + 'static,
    {
        match self.call(method, request).await {
            Err(error) if error.is_unimplemented() => Ok(None),
            reply => Ok(Some(reply?)),
        }
    }

    /// Sends a write once. One that has several `steps` may have been refused half-way.
    pub async fn write(&self, method: &'static str, request: impl prost::Message + 'static, steps: usize) -> Outcome {
        match self.call(method, request).await {
            Ok(()) => Outcome::Done,
            Err(error) if error.never_began() || (steps == 1 && error.is_refusal()) => Outcome::Failed(error.into()),
            Err(error) => Outcome::Unknown(error.into()),
        }
    }
}

impl Settings {
    fn endpoint(&self) -> Result<Endpoint, String> {
        let plaintext = self.cert.as_ref().is_none_or(|path| path.as_os_str().is_empty());
        let (endpoint, tls) = endpoint(if plaintext { "http" } else { "https" }, &self.address)
            .ok_or_else(|| format!("`address` must be host:port, not {:?}", scrub(&self.address)))?;
        if plaintext {
            return Ok(endpoint);
        }
        let read = |key: &str, path: &Option<PathBuf>| {
            let path = path.as_deref().unwrap_or(Path::new(""));
            SizeLimit::ORDINARY.read_file(path).map_err(|error| {
                // It may be the key itself, in place of its path.
                let path = scrub(&path.to_string_lossy());
                format!("mutual TLS needs `cert`, `key` and `cacert`, and `{key}: {path}` {error}")
            })
        };
        let tls = tls
            .identity(Identity::from_pem(read("cert", &self.cert)?, read("key", &self.key)?))
            .ca_certificate(Certificate::from_pem(read("cacert", &self.cacert)?));
        endpoint.tls_config(tls).map_err(|error| {
            format!(
                "`cert`, `key` and `cacert` must be PEM files, and the key the certificate's: {}",
                root_cause(&error)
            )
        })
    }
}

/// For `host:port`, with the TLS settings that expect that host.
pub fn endpoint(scheme: &str, address: &str) -> Option<(Endpoint, ClientTlsConfig)> {
    let is_plain =
        |(host, port): &(&str, &str)| !host.is_empty() && !host.contains(['/', '@']) && port.parse::<u16>().is_ok();
    let (host, _) = address.rsplit_once(':').filter(is_plain)?;
    let endpoint = Endpoint::from_shared(format!("{scheme}://{address}")).ok()?;
    Some((endpoint, ClientTlsConfig::new().domain_name(host.trim_matches(['[', ']']))))
}

pub struct CallError {
    method: &'static str,
    status: Status,
}

impl CallError {
    /// The server's own code, as opposed to one that tonic made up for a broken exchange or a proxy's error page.
    fn answer(&self) -> Option<Code> {
        let made_up = self.status.source().is_some() || self.status.message().contains("grpc-status");
        (!made_up).then(|| self.status.code())
    }

    fn is_unimplemented(&self) -> bool {
        // The second is how the example server of Cluster Autoscaler, which many are built on, says it.
        self.answer() == Some(Code::Unimplemented) || self.status.message() == "GetOptions not implemented"
    }

    fn never_began(&self) -> bool {
        let turned_away = matches!(
            self.answer(),
            Some(Code::InvalidArgument | Code::Unimplemented | Code::Unauthenticated | Code::PermissionDenied)
        );
        turned_away || self.never_connected()
    }

    fn never_connected(&self) -> bool {
        causes(&self.status).any(|cause| cause.is::<tonic::ConnectError>())
    }

    /// A server that is stopping may still say so, or cancel its calls. A proxy says it with an error page.
    fn went_away(&self) -> bool {
        let is_cut_short = self.status.source().is_some() || self.status.message().contains("grpc-status trailer");
        (is_cut_short || matches!(self.status.code(), Code::Unavailable | Code::Cancelled))
            && !causes(&self.status).any(|cause| cause.is::<tonic::TimeoutExpired>())
    }

    fn is_refusal(&self) -> bool {
        /// Signs that the server's own call to its cloud was cut off.
        const CUT_OFF: [&str; 7] =
            ["deadline", "timeout", "timed out", "canceled", "cancelled", "connection reset", ": eof"];
        match self.answer() {
            // Go servers give every ordinary error this code.
            Some(Code::Unknown) => !CUT_OFF.iter().any(|sign| self.status.message().to_lowercase().contains(sign)),
            Some(Code::NotFound | Code::ResourceExhausted | Code::FailedPrecondition | Code::OutOfRange) => true,
            _ => false,
        }
    }
}

impl From<CallError> for Fault {
    fn from(error: CallError) -> Self {
        let CallError { method, status } = &error;
        let text = status.source().map_or_else(|| status.message().to_owned(), root_cause);
        Self {
            kind: match status.code() {
                _ if error.never_connected() || error.went_away() => FaultKind::Unreachable,
                Code::ResourceExhausted => FaultKind::OutOfResources,
                _ => FaultKind::Other,
            },
            code: if error.never_connected() { "Unreachable".into() } else { format!("{:?}", status.code()).into() },
            message: scrub(&format!("{method}: {text}")),
        }
    }
}
