//! The listener, and the threads that keep the API apart from the control loop.

use std::{
    io,
    net::{SocketAddr, TcpListener},
};

use tokio::sync::{Semaphore, oneshot};

use super::{DEFAULT_ADDRESS, jobs::Jobs, readers::Readers, routes, stream::MAX_STREAMS};
use crate::store::Reader;

/// It serves until it is dropped.
pub struct Server {
    address: SocketAddr,
    _stop: oneshot::Sender<()>,
}

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("the API address {0:?} is not an IP address and a port: give --api-address one like {DEFAULT_ADDRESS}")]
    Syntax(String),
    #[error(
        "the API address {0} is not on loopback, and the API has no authentication: give --api-address one like \
         {DEFAULT_ADDRESS}, and reach it with kubectl port-forward"
    )]
    NotLoopback(SocketAddr),
    #[error("the API cannot listen on {0} ({1}): give --api-address another port")]
    Listen(SocketAddr, io::Error),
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
}

/// Serves the log on a thread of its own. Port 0 takes any free one.
pub fn serve(address: &str, reader: Reader) -> Result<Server, ServeError> {
    let address = loopback(address)?;
    start(address, reader).map_err(|error| ServeError::Listen(address, error))
}

pub(super) fn loopback(text: &str) -> Result<SocketAddr, ServeError> {
    let numeric = match text.rsplit_once(':') {
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        Some(("", port)) => format!("0.0.0.0:{port}"),
        _ => text.into(),
    };
    let address: SocketAddr = numeric.parse().map_err(|_| ServeError::Syntax(text.into()))?;
    if address.ip().is_loopback() { Ok(address) } else { Err(ServeError::NotLoopback(address)) }
}

fn start(address: SocketAddr, reader: Reader) -> io::Result<Server> {
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    let (stop, stopped) = oneshot::channel();
    let server = Server { address: listener.local_addr()?, _stop: stop };
    let run = move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let jobs = Jobs::new(reader.clone());
            let (readers, streams) = (Readers::new(reader), Semaphore::new(MAX_STREAMS).into());
            let router = routes::router(routes::Shared { readers, jobs: jobs.clone(), streams });
            let result = tokio::select! {
                result = axum::serve(tokio::net::TcpListener::from_std(listener)?, router) => result,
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
