//! `/metrics` and `/health-check`.

use std::{sync::Arc, time::Instant};

use anyhow::anyhow;
use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use prometheus_client::{encoding::text::encode, registry::Registry};
use tokio::net::TcpListener;

use super::health::Pulse;
use crate::report::printable;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub async fn serve(address: &str, registry: Registry, pulse: Arc<Pulse>) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address).await.map_err(|error| {
        anyhow!("cannot listen on {} ({error}): give --address a free host:port", printable(address))
    })?;
    let registry = Arc::new(registry);
    let metrics = move || async move {
        let mut text = String::new();
        encode(&mut text, &registry).expect("writing to memory cannot fail");
        ([(CONTENT_TYPE, OPEN_METRICS)], text)
    };
    let health = move || async move {
        match pulse.complaint(Instant::now()) {
            None => (StatusCode::OK, "OK".to_owned()),
            Some(complaint) => (StatusCode::INTERNAL_SERVER_ERROR, complaint),
        }
    };
    let router = Router::new().route("/metrics", get(metrics)).route("/health-check", get(health));
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(())
}
