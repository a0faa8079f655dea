//! Serving over TLS, to clients that may be strangers.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{Router, serve::Listener};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, sync::Semaphore, time::timeout};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use crate::report::scrub;

/// So that clients cannot use up the file descriptors that the control loop needs.
const MAX_CONNECTIONS: usize = 256;
/// For a handshake, and for a request's headers.
const PATIENCE: Duration = Duration::from_secs(10);
const RELOAD_PERIOD: Duration = Duration::from_secs(5);

pub struct Identity {
    files: [PathBuf; 2],
    acceptor: TlsAcceptor,
    read_at: Instant,
}

impl Identity {
    pub fn read(certificate: &Path, key: &Path) -> Result<Self, String> {
        // Either may be the key itself, in place of its path.
        let unusable = |flag: &str, path: &Path, what: &str| {
            format!("--api-tls-{flag}-file={} cannot be read as {what} in PEM", scrub(&path.to_string_lossy()))
        };
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let chain =
            chain.ok().filter(|it| !it.is_empty()).ok_or_else(|| unusable("cert", certificate, "a certificate"))?;
        let secret = PrivateKeyDer::from_pem_file(key).map_err(|_| unusable("key", key, "a private key"))?;
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions();
        let config = config.and_then(|it| it.with_no_client_auth().with_single_cert(chain, secret));
        let config = config.map_err(|error| format!("--api-tls-key-file is not the certificate's key ({error})"))?;
        Ok(Self { files: [certificate.into(), key.into()], acceptor: Arc::new(config).into(), read_at: Instant::now() })
    }

    /// A renewal that cannot be used leaves the last pair in use.
    fn current(&mut self) -> TlsAcceptor {
        if self.read_at.elapsed() >= RELOAD_PERIOD {
            self.read_at = Instant::now();
            match Self::read(&self.files[0], &self.files[1]) {
                Ok(renewed) => *self = renewed,
                Err(cause) => tracing::warn!("The API keeps its last certificate: {cause}"),
            }
        }
        self.acceptor.clone()
    }
}

pub async fn serve(mut listener: TcpListener, mut identity: Identity, router: Router) -> ! {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        let Ok(place) = places.clone().try_acquire_owned() else { continue };
        let (handshake, service) = (identity.current().accept(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            let Ok(Ok(stream)) = timeout(PATIENCE, handshake).await else { return };
            let mut server = http1::Builder::new();
            // What goes wrong with one connection is its client's to report.
            server
                .timer(TokioTimer::new())
                .header_read_timeout(PATIENCE)
                .serve_connection(TokioIo::new(stream), service)
                .await
                .ok();
            drop(place);
        });
    }
}
