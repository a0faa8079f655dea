//! Applies retention from time to time, in steps between which appends go on.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;
use tracing::warn;

use super::{metrics::Metrics, scribe::Scribe, volume};
use crate::{config::Retention, store::Location};

const BETWEEN_STEPS: Duration = Duration::from_millis(10);

pub async fn keep(scribe: Scribe, location: Location, asked: Retention, period: Duration, metrics: Arc<Metrics>) {
    loop {
        sleep(period).await;
        // The rest is for the write-ahead log, and for what is appended between two looks.
        let room = location.file().and_then(volume::capacity).map_or(i64::MAX, |bytes| bytes / 5 * 4);
        let retention = Retention { max_bytes: asked.max_bytes.min(room), ..asked };
        metrics.log_limit.set(retention.max_bytes);
        let occupancy = loop {
            match scribe.tidy(retention).await {
                Some(Ok(None)) => sleep(BETWEEN_STEPS).await,
                Some(Ok(occupancy)) => break occupancy,
                Some(Err(error)) if !error.is_transient() => {
                    warn!("Retention has failed, and is tried again: {error}");
                    break None;
                }
                // An append meets the same trouble, and tells of it.
                _ => break None,
            }
        };
        let Some(occupancy) = occupancy else { continue };
        metrics.log_bytes.set(occupancy.bytes);
        if metrics.log_cramped.set(occupancy.is_cramped.into()) == 0 && occupancy.is_cramped {
            let mebibytes = retention.max_bytes >> 20;
            warn!(
                "The log's limit of {mebibytes} MiB shortens its history: raise --retain-size and the volume's size, or release a hold"
            );
        }
    }
}
