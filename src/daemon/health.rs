//! Liveness, by Cluster Autoscaler's rules. The store has no part in it: a restart would not mend that.

use std::{sync::Mutex, time::Instant};

use super::clock;
use crate::{config::Config, model::*};

#[derive(Debug)]
pub struct Pulse {
    max_inactivity: Span,
    max_failing: Span,
    max_startup: Span,
    /// `None` until this replica leads.
    beats: Mutex<Option<Beats>>,
}

#[derive(Clone, Copy, Debug)]
struct Beats {
    first: Instant,
    last: Instant,
    last_good: Option<Instant>,
}

impl Pulse {
    pub fn new(config: &Config) -> Self {
        let (max_inactivity, max_failing) = (config.max_inactivity, config.max_failing_time);
        Self { max_inactivity, max_failing, max_startup: config.max_startup_time, beats: Mutex::new(None) }
    }

    /// The engine is turning; `good` if it can also see the cluster and the cloud.
    pub fn beat(&self, good: bool) {
        let (now, mut beats) = (Instant::now(), self.beats.lock().expect("no holder of the lock panics"));
        let (first, last_good) = beats.map_or((now, None), |beats| (beats.first, beats.last_good));
        *beats = Some(Beats { first, last: now, last_good: good.then_some(now).or(last_good) });
    }

    /// The wall times of the last beat, and of the last good one.
    pub fn times(&self) -> [Option<Time>; 2] {
        let wall = |at: Instant| clock::wall() - Span::millis(at.elapsed().as_millis() as i64);
        self.beats().map_or([None; 2], |beats| [Some(wall(beats.last)), beats.last_good.map(wall)])
    }

    /// Why the process should be restarted.
    pub fn complaint(&self, now: Instant) -> Option<String> {
        let Beats { first, last, last_good } = self.beats()?;
        let over =
            |since: Instant, limit: Span, what| (now - since > limit.to_std()).then(|| format!("{what} for {limit}"));
        let blind = "the cluster or the cloud provider could not be read";
        match last_good {
            None => over(first, self.max_startup, blind),
            Some(good) => over(last, self.max_inactivity, "the engine has not run")
                .or_else(|| over(good, self.max_failing, blind)),
        }
    }

    fn beats(&self) -> Option<Beats> {
        *self.beats.lock().expect("no holder of the lock panics")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_standby_is_alive_and_a_leader_has_longer_to_start_than_to_stall() {
        let pulse = Pulse::new(&Config::default());
        let after = |minutes| pulse.complaint(Instant::now() + Span::minutes(minutes).to_std());
        assert_eq!(after(1000), None);
        pulse.beat(false);
        assert_eq!(after(16), None);
        assert_eq!(after(21).unwrap(), "the cluster or the cloud provider could not be read for 20m");
        pulse.beat(true);
        assert_eq!(after(5), None);
        assert_eq!(after(11).unwrap(), "the engine has not run for 10m");
    }
}
