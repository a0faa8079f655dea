//! A client-side rate limit that serves callers in the order of their arrival.

use std::{sync::Mutex, time::Duration};

use tokio::time::Instant;

pub struct Limiter {
    interval: Duration,
    /// How far a burst may run ahead of the steady rate.
    slack: Duration,
    /// When the next call would be due at the steady rate.
    due: Mutex<Instant>,
}

impl Limiter {
    pub fn new(per_second: f64, burst: u32) -> Self {
        let interval = Duration::from_secs_f64(per_second.recip());
        Self { interval, slack: interval * burst.saturating_sub(1), due: Mutex::new(Instant::now()) }
    }

    /// Books a turn and returns the wait for it, unless that is longer than `patience`.
    pub fn book(&self, now: Instant, patience: Duration) -> Option<Duration> {
        let mut due = self.due.lock().expect("nothing panics under this lock");
        let wait = due.saturating_duration_since(now).saturating_sub(self.slack);
        (wait <= patience).then(|| {
            *due = now.max(*due) + self.interval;
            wait
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_the_rest_is_paced_or_turned_away() {
        let limiter = Limiter::new(1.0, 2);
        let waits = |now| [(); 5].map(|()| limiter.book(now, Duration::from_secs(2)).map(|wait| wait.as_secs()));
        let start = Instant::now();
        assert_eq!(waits(start), [Some(0), Some(0), Some(1), Some(2), None]);
        assert_eq!(waits(start + Duration::from_secs(3600)), [Some(0), Some(0), Some(1), Some(2), None]);
    }
}
