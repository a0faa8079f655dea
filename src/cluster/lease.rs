//! Leader election, on the same Lease and by the same rules as Cluster Autoscaler.
//!
//! No two machines' clocks are compared. A rival counts the Lease's duration from when it saw the last renewal, and the
//! holder counts the shorter renew deadline from before it sent that renewal.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use chrono::{SecondsFormat, Utc};
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::{
    sync::{Mutex, watch},
    time::{Instant, sleep, timeout_at},
};

use super::{
    Cluster, Complaint,
    api::{Api, CallError},
    limiter::Limiter,
};
use crate::{config::ElectionSettings, report::scrub};

/// The right to write to the cluster and the cloud. It has no term when there is no election.
#[derive(Clone)]
pub struct Leadership(Option<Arc<Term>>);

struct Term {
    ends: watch::Sender<Instant>,
    seat: Mutex<Seat>,
}

impl Cluster {
    /// Waits to be elected, and then renews the Lease until it is lost, released or dropped.
    pub async fn lead(&self, settings: &ElectionSettings) -> Leadership {
        if !settings.enabled {
            return Leadership(None);
        }
        let mut api = self.api.apart(Limiter::new(100.0, 10));
        // A call that hangs leaves time for another try.
        api.deadline = settings.renew_deadline.to_std() / 2;
        let seat = Seat {
            api,
            leases: format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", self.settings.namespace),
            // A host name alone would let a restarted process mistake its predecessor's Lease for its own.
            holder: format!("{}_{}", gethostname::gethostname().to_string_lossy(), uuid::Uuid::new_v4()),
            settings: settings.clone(),
        };
        let term = Arc::new(Term { ends: watch::Sender::new(seat.campaign().await), seat: Mutex::new(seat) });
        tokio::spawn(keep(Arc::downgrade(&term), settings.retry_period.to_std()));
        Leadership(Some(term))
    }
}

impl Leadership {
    /// It turns false before anyone else can take the Lease, and stays false.
    pub fn may_act(&self) -> bool {
        self.0.as_deref().is_none_or(Term::runs)
    }

    pub async fn lost(&self) {
        let Some(term) = &self.0 else { return std::future::pending().await };
        let mut ends = term.ends.subscribe();
        while term.runs() {
            let end = *ends.borrow_and_update();
            timeout_at(end, ends.changed()).await.ok();
        }
    }

    /// Stops acting, and lets a standby take over at once. Call it after the last write has ended.
    pub async fn release(&self) {
        let Some(term) = &self.0 else { return };
        term.end();
        if let Err(error) = term.seat.lock().await.vacate().await {
            tracing::warn!("Cannot release the Lease ({error}); a standby will wait for it to lapse");
        }
    }
}

impl Term {
    fn runs(&self) -> bool {
        let ends = self.ends.borrow();
        Instant::now() < *ends
    }

    fn end(&self) {
        self.ends.send_replace(Instant::now());
    }

    /// A renewal that comes too late does not bring a term back.
    fn extend(&self, to: Instant) {
        self.ends.send_modify(|ends| *ends = if Instant::now() < *ends { to } else { *ends });
    }
}

async fn keep(term: Weak<Term>, period: Duration) {
    let mut complaint = Complaint::default();
    loop {
        sleep(period).await;
        let Some(term) = term.upgrade() else { return };
        let seat = term.seat.lock().await;
        if !term.runs() {
            return;
        }
        match seat.renew().await {
            Ok(Some(end)) => {
                term.extend(end);
                complaint.clear();
            }
            Ok(None) => term.end(),
            Err(error) => complaint.raise(&error, format_args!("Cannot renew the Lease ({error}); trying again")),
        }
    }
}

struct Seat {
    api: Api,
    leases: String,
    holder: String,
    settings: ElectionSettings,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Lease {
    metadata: Map<String, Value>,
    #[serde(default)]
    spec: Spec,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    holder_identity: String,
    lease_duration_seconds: u64,
    acquire_time: Option<String>,
    renew_time: Option<String>,
    lease_transitions: u32,
}

/// Another's hold on the Lease, and when this process first saw it so.
type Sighting = Option<(Spec, Instant)>;

impl Seat {
    /// Returns the end of the term that it wins.
    async fn campaign(&self) -> Instant {
        let (mut rival, mut complaint) = (None, Complaint::default());
        loop {
            match self.try_take(&mut rival).await {
                Ok(Some(end)) => {
                    tracing::info!("Took the Lease {} as {}", self.settings.lease, self.holder);
                    return end;
                }
                Ok(None) => complaint.clear(),
                // Another candidate was quicker.
                Err(error) if error.is_conflict() => {}
                Err(error) => complaint.raise(&error, format_args!("Waiting to take the Lease ({error})")),
            }
            sleep(self.settings.retry_period.to_std()).await;
        }
    }

    async fn try_take(&self, rival: &mut Sighting) -> Result<Option<Instant>, CallError> {
        let found = self.read().await?;
        if let Some(Lease { spec, .. }) = &found {
            let held = !spec.holder_identity.is_empty() && spec.holder_identity != self.holder;
            if held && rival.as_ref().is_none_or(|(seen, _)| seen.holder_identity != spec.holder_identity) {
                tracing::info!("Standing by while {} holds the Lease", scrub(&spec.holder_identity));
            }
            if !held || rival.as_ref().is_none_or(|(seen, _)| seen != spec) {
                *rival = held.then(|| (spec.clone(), Instant::now()));
            }
        }
        // A rival whose Lease was deleted may not know it yet, so its time is waited out all the same.
        if rival.as_ref().is_some_and(|(spec, since)| since.elapsed().as_secs() < spec.lease_duration_seconds) {
            return Ok(None);
        }
        let (method, path) =
            if found.is_some() { (Method::PUT, self.path()) } else { (Method::POST, self.leases.clone()) };
        let transitions = found.as_ref().map_or(0, |lease| lease.spec.lease_transitions + 1);
        let mut lease = found.unwrap_or_default();
        lease.metadata.insert("name".into(), json!(self.settings.lease));
        lease.spec = Spec { acquire_time: Some(micro_time()), lease_transitions: transitions, ..Spec::default() };
        self.hold(method, &path, lease).await.map(Some)
    }

    /// `None` if the Lease is no longer this process's.
    async fn renew(&self) -> Result<Option<Instant>, CallError> {
        let Some(lease) = self.read_own().await? else { return Ok(None) };
        self.hold(Method::PUT, &self.path(), lease).await.map(Some)
    }

    async fn hold(&self, method: Method, path: &str, mut lease: Lease) -> Result<Instant, CallError> {
        lease.spec.holder_identity = self.holder.clone();
        lease.spec.lease_duration_seconds = self.settings.lease_duration.0.unsigned_abs().div_ceil(1000);
        lease.spec.renew_time = Some(micro_time());
        let end = Instant::now() + self.settings.renew_deadline.to_std();
        self.api.write(method, path, &json!(lease), None).await.map(|()| end)
    }

    async fn vacate(&self) -> Result<(), CallError> {
        let Some(mut lease) = self.read_own().await? else { return Ok(()) };
        lease.spec.holder_identity.clear();
        self.api.write(Method::PUT, &self.path(), &json!(lease), None).await
    }

    async fn read(&self) -> Result<Option<Lease>, CallError> {
        self.api.find(&self.path()).await
    }

    async fn read_own(&self) -> Result<Option<Lease>, CallError> {
        Ok(self.read().await?.filter(|lease| lease.spec.holder_identity == self.holder))
    }

    fn path(&self) -> String {
        format!("{}/{}", self.leases, self.settings.lease)
    }
}

fn micro_time() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Micros, true)
}
