//! Values that are fetched once for all who wait, and again before they expire.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio::time::Instant;

use crate::model::Fault;

/// A failure answers for this long, so that those who queued behind it do not each try in turn.
const RETRY_DELAY: Duration = Duration::from_secs(2);
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);

pub struct Expiring<T> {
    held: tokio::sync::Mutex<Option<Held<T>>>,
    revoked: AtomicBool,
}

struct Held<T> {
    value: Result<T, Fault>,
    renew_at: Instant,
    expires: Instant,
}

impl<T> Default for Expiring<T> {
    fn default() -> Self {
        Self { held: tokio::sync::Mutex::new(None), revoked: AtomicBool::new(false) }
    }
}

impl<T: Clone> Expiring<T> {
    /// `fetch` gives a value and its life. It is renewed half-way through, and serves on if that fails.
    pub async fn get(&self, fetch: impl Future<Output = Result<(T, Duration), Fault>>) -> Result<T, Fault> {
        let mut held = self.held.lock().await;
        held.take_if(|_| self.revoked.swap(false, Ordering::Relaxed));
        if let Some(held) = held.as_ref().filter(|held| Instant::now() < held.renew_at) {
            return held.value.clone();
        }
        let asked = Instant::now();
        let (fetched, now) = (fetch.await, Instant::now());
        let fresh = match (fetched, held.take().filter(|old| now < old.expires)) {
            (Ok((value, life)), _) => {
                let life = life.min(LONGEST_LIFE);
                Held { value: Ok(value), renew_at: asked + life / 2, expires: asked + life }
            }
            (Err(_), Some(old)) => Held { renew_at: old.expires.min(now + RETRY_DELAY), ..old },
            (Err(fault), None) => Held { value: Err(fault), renew_at: now + RETRY_DELAY, expires: now },
        };
        held.insert(fresh).value.clone()
    }

    pub fn revoke(&self) {
        self.revoked.store(true, Ordering::Relaxed);
    }
}

/// Answers that seldom change, by what was asked.
pub struct Memo<T> {
    period: Duration,
    answers: Mutex<BTreeMap<String, Arc<Expiring<T>>>>,
}

impl<T: Clone> Memo<T> {
    pub fn hourly() -> Self {
        Self::every(Duration::from_secs(3600))
    }

    pub fn every(period: Duration) -> Self {
        Self { period, answers: Mutex::default() }
    }

    pub async fn get(&self, key: &str, fetch: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let answer = self.answers.lock().expect("no holder of the lock panics").entry(key.into()).or_default().clone();
        answer.get(async { Ok((fetch.await?, self.period * 2)) }).await
    }
}
