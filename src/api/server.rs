//! The listener, and the threads that keep the API apart from the control loop.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    sync::Arc,
};

use tokio::sync::{Semaphore, oneshot};

use super::{DEFAULT_ADDRESS, jobs::Jobs, readers::Readers, routes, stream::MAX_STREAMS, tls};
use crate::{cluster::Reviewer, config::Config, store::Reader};

/// It serves until it is dropped.
pub struct Server {
    address: SocketAddr,
    is_locked: bool,
    _stop: oneshot::Sender<()>,
}

/// TLS, and a bearer token on every request.
pub struct Lock {
    identity: tls::Identity,
    reviewer: Arc<Reviewer>,
}

impl Lock {
    /// `None` unless the flags give a certificate.
    pub fn of(config: &Config) -> Result<Option<Self>, ServeError> {
        let Some((certificate, key)) = config.api_certificate.as_ref().zip(config.api_key.as_ref()) else {
            return Ok(None);
        };
        let identity = tls::Identity::read(certificate, key).map_err(ServeError::Identity)?;
        Ok(Some(Self { identity, reviewer: Arc::new(Reviewer::new(config.cluster.clone())) }))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("the API address {0:?} is not an IP address and a port: give --api-address one like {DEFAULT_ADDRESS}")]
    Syntax(String),
    #[error(
        "the API address {0} is not on loopback, so it needs TLS and tokens: give `tidelog run` --api-tls-cert-file and \
         --api-tls-key-file, or give --api-address one like {DEFAULT_ADDRESS} and reach it with kubectl port-forward"
    )]
    NotLoopback(SocketAddr),
    #[error("the API cannot listen on {0} ({1}): give --api-address another port")]
    Listen(SocketAddr, io::Error),
    #[error("{0}")]
    Identity(String),
}

impl ServeError {
    /// Whether another program has the port.
    pub fn is_taken(&self) -> bool {
        matches!(self, Self::Listen(_, error) if error.kind() == io::ErrorKind::AddrInUse)
    }
}

impl Server {
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.is_locked { "https" } else { "http" }, self.address)
    }
}

/// Serves the log on a thread of its own. Port 0 takes any free one.
pub fn serve(address: &str, reader: Reader) -> Result<Server, ServeError> {
    serve_with(address, reader, None)
}

pub fn serve_with(address: &str, reader: Reader, lock: Option<Lock>) -> Result<Server, ServeError> {
    let address = if lock.is_some() { socket(address) } else { loopback(address) }?;
    start(address, reader, lock).map_err(|error| ServeError::Listen(address, error))
}

pub(super) fn loopback(text: &str) -> Result<SocketAddr, ServeError> {
    socket(text).and_then(|it| if it.ip().is_loopback() { Ok(it) } else { Err(ServeError::NotLoopback(it)) })
}

fn socket(text: &str) -> Result<SocketAddr, ServeError> {
    let numeric = match text.rsplit_once(':') {
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        Some(("", port)) => format!("0.0.0.0:{port}"),
        _ => text.into(),
    };
    numeric.parse().map_err(|_| ServeError::Syntax(text.into()))
}

fn start(address: SocketAddr, reader: Reader, lock: Option<Lock>) -> io::Result<Server> {
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let (stop, stopped) = oneshot::channel();
    let server = Server { address: listener.local_addr()?, is_locked: lock.is_some(), _stop: stop };
    let (identity, reviewer) = lock.map(|lock| (lock.identity, lock.reviewer)).unzip();
    let run = move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let jobs = Jobs::new(reader.clone());
            let (readers, streams) = (Readers::new(reader), Semaphore::new(MAX_STREAMS).into());
            let router = routes::router(routes::Shared { readers, jobs: jobs.clone(), streams }, reviewer);
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let serve = async {
                match identity {
                    Some(identity) => tls::serve(listener, identity, router).await,
                    None => axum::serve(listener, router).await,
                }
            };
            let result = tokio::select! {
                result = serve => result,
                _ = stopped => Ok(()),
            };
            jobs.delete_all();
            result
        })
    };
    let logged = move || run().inspect_err(|error: &io::Error| tracing::error!("The API has stopped: {error}"));
    std::thread::Builder::new().name("api".into()).spawn(logged)?;
    Ok(server)
}
