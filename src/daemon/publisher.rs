//! Keeps the status ConfigMap current, with the head of the log's chain in an annotation.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::{sync::watch, time::timeout};
use tracing::warn;

use super::{metrics::Metrics, scribe::Scribe};
use crate::{
    cluster::{Cluster, Events, HEAD_ANNOTATION, Leadership, StatusMap},
    model::Fault,
    report::{About, Notice, Status},
    store::{Head, HeadCheck},
};

/// Keeps the last head that was found in the ConfigMap and not in the log.
const UNMATCHED_ANNOTATION: &str = "tidelog/unmatched-head";
/// A store that hangs must not hold up the status that says so.
const CHECK_PATIENCE: Duration = Duration::from_secs(1);

pub struct Publisher {
    pub cluster: Cluster,
    pub leadership: Leadership,
    pub events: Events,
    pub scribe: Scribe,
    pub metrics: Arc<Metrics>,
    pub status: watch::Receiver<Option<Arc<Status>>>,
    pub head: watch::Receiver<Option<Head>>,
    pub as_text: bool,
}

impl Publisher {
    /// Publishes each status and, when the journal has ended, its last head.
    pub async fn run(mut self) {
        let (mut published, mut failing, mut last) = (None, false, false);
        while !last {
            last = self.status.changed().await.is_err();
            while last && self.head.changed().await.is_ok() {}
            let result = self.publish(&mut published).await;
            if let (Err(fault), false) = (&result, failing) {
                warn!("The status ConfigMap cannot be written: {fault}");
            }
            failing = result.is_err();
        }
    }

    /// `published` is the head that this run last wrote.
    async fn publish(&self, published: &mut Option<Head>) -> Result<(), Fault> {
        let Some(status) = self.status.borrow().clone() else { return Ok(()) };
        let mut head = *self.head.borrow();
        let mut annotations = BTreeMap::new();
        let found =
            self.cluster.read_status().await?.and_then(|map| map.annotations.get(HEAD_ANNOTATION)?.parse().ok());
        if let Some(found) = found.filter(|found| head.is_some() && Some(*found) != *published) {
            match timeout(CHECK_PATIENCE, self.scribe.check(found)).await.ok().flatten() {
                None => head = None,
                Some(HeadCheck::OnChain) => {}
                Some(check) => {
                    self.report_unmatched(found, check);
                    annotations.insert(UNMATCHED_ANNOTATION.to_owned(), found.to_string());
                }
            }
        }
        annotations.extend(head.map(|head| (HEAD_ANNOTATION.to_owned(), head.to_string())));
        let status = if self.as_text { status.text() } else { status.yaml() };
        self.cluster.write_status(&StatusMap { status, annotations }, &self.leadership).await?;
        *published = head.or(*published);
        Ok(())
    }

    fn report_unmatched(&self, head: Head, check: HeadCheck) {
        let message = format!("The status ConfigMap has the head {head}, but {check}");
        warn!("{message}");
        self.metrics.unmatched_heads.inc();
        self.events.publish(Notice { about: About::Status, warning: true, reason: "LogHeadUnmatched", message });
    }
}
