//! Calls to a cloud's HTTP API: signed, paced, bounded in time, and repeated only where that is safe.

mod error;
mod expiring;
mod message;
#[cfg(test)]
mod tests;
mod token;
mod transport;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use backon::{BackoffBuilder, ExponentialBuilder};
pub use error::{CallError, Ending, Signs, fault};
pub use expiring::{Expiring, Memo};
pub use message::{Reply, Request, lenient, under};
use serde::de::DeserializeOwned;
pub use token::{Bearer, TokenSource, file_token, life_until, oauth_token};
use tokio::time::{Instant, sleep};
pub use transport::{Transport, causes, root_cause};

use crate::{cluster::Limiter, model::Fault};

/// No further attempt at a call begins after this long.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRIES: usize = 3;
/// A longer list is taken for one that goes round in circles.
const MAX_PAGES: usize = 1000;
const TOKEN_SERVICE_QPS: f64 = 10.0;

#[async_trait]
pub trait Signer: Send + Sync {
    async fn sign(&self, request: &mut Request) -> Result<(), Fault>;

    /// The server has turned its credentials down. Returns whether newer ones may be had.
    fn expire(&self) -> bool {
        false
    }
}

pub struct Client {
    transport: Transport,
    signer: Option<Arc<dyn Signer>>,
    signs: &'static Signs,
    limiter: Limiter,
    /// Until when the server has asked not to get each call again. Other calls, and other groups, need not wait.
    pauses: Mutex<BTreeMap<String, (Instant, CallError)>>,
}

impl Client {
    pub fn new(transport: Transport, signs: &'static Signs, qps: f64) -> Self {
        let limiter = Limiter::new(qps, (qps * 2.0).ceil() as u32);
        Self { transport, signer: None, signs, limiter, pauses: Mutex::default() }
    }

    /// For a token or metadata service.
    pub fn plain(transport: Transport) -> Self {
        Self::new(transport, &Signs::NONE, TOKEN_SERVICE_QPS)
    }

    pub fn signed_by(self, signer: Arc<dyn Signer>) -> Self {
        Self { signer: Some(signer), ..self }
    }

    /// A write is repeated only if it carries a token, or if its credentials were turned down.
    pub async fn send(&self, request: Request) -> Result<Reply, CallError> {
        let deadline = Instant::now() + PATIENCE;
        let delays = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(RETRIES);
        let (mut delays, mut renewed, mut doubt) = (delays.with_jitter().build(), false, None);
        loop {
            let error = match self.attempt(request.clone()).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let wait = match error.ending {
                _ if error.status == 401 && !renewed => {
                    renewed = true;
                    self.signer.as_ref().is_some_and(|signer| signer.expire()).then_some(Duration::ZERO)
                }
                Ending::Deferred(wait) if !request.writes || doubt.is_some() => delays.next().map(|it| it.max(wait)),
                Ending::Unknown if request.is_repeatable => delays.next(),
                _ => None,
            };
            // What a later attempt is told says nothing about one that went unanswered.
            doubt = doubt.or_else(|| (request.writes && error.ending == Ending::Unknown).then(|| error.clone()));
            match wait.filter(|wait| Instant::now() + *wait < deadline) {
                Some(wait) => sleep(wait).await,
                None => return Err(doubt.unwrap_or(error)),
            }
        }
    }

    pub async fn json<T: DeserializeOwned>(&self, request: Request) -> Result<T, CallError> {
        Ok(self.send(request).await?.json()?)
    }

    /// A whole list or none of it. `turn` gives a page's items, and the request for the next page.
    pub async fn pages<T>(
        &self,
        first: Request,
        turn: impl Fn(&Reply, Request) -> Result<(Vec<T>, Option<Request>), Fault>,
    ) -> Result<Vec<T>, CallError> {
        let (mut items, mut request) = (Vec::new(), first.clone());
        for _ in 0..MAX_PAGES {
            let (page, next) = turn(&self.send(request).await?, first.clone())?;
            items.extend(page);
            let Some(next) = next else { return Ok(items) };
            request = next;
        }
        Err(fault("MalformedReply", format!("{}: the list has over {MAX_PAGES} pages", first.name)).into())
    }

    async fn attempt(&self, mut request: Request) -> Result<Reply, CallError> {
        let lane = format!("{} {}", request.name, request.url.path());
        self.await_turn(&lane, request.name).await?;
        if let Some(signer) = &self.signer {
            signer.sign(&mut request).await.map_err(CallError::unsent)?;
        }
        let reply = self.transport.exchange(&request).await?;
        if reply.status.is_success() {
            return Ok(reply);
        }
        let error = self.signs.refusal(&request, &reply);
        if let Some(wait) = reply.retry_after() {
            let mut pauses = self.pauses.lock().expect("no holder of the lock panics");
            pauses.retain(|_, (until, _)| *until > Instant::now());
            pauses.insert(lane, (Instant::now() + wait, error.clone()));
        }
        Err(error)
    }

    async fn await_turn(&self, lane: &str, name: &str) -> Result<(), CallError> {
        let (now, pause) =
            (Instant::now(), self.pauses.lock().expect("no holder of the lock panics").get(lane).cloned());
        if let Some((until, error)) = pause.filter(|(until, _)| now < *until) {
            return Err(CallError::deferred(error.fault, until - now));
        }
        let crowded = || fault("Throttled", format!("{name}: too many calls are waiting; raise --cloud-client-qps"));
        sleep(self.limiter.book(now, PATIENCE).ok_or_else(|| CallError::deferred(crowded(), PATIENCE))?).await;
        Ok(())
    }
}
