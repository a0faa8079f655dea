//! Log time: it starts at the wall clock, and from then on follows a monotonic one.

use tokio::time::Instant;

use crate::model::{Span, Time};

pub struct Clock {
    origin: Instant,
    at_origin: Time,
}

impl Clock {
    /// Starts no earlier than the log that it continues.
    pub fn start(not_before: Option<Time>) -> Self {
        Self { origin: Instant::now(), at_origin: wall().max(not_before.unwrap_or_default()) }
    }

    pub fn now(&self) -> Time {
        self.at_origin + Span::millis(self.origin.elapsed().as_millis() as i64)
    }

    pub fn skip_to(&mut self, time: Time) {
        self.at_origin = self.at_origin + (time - self.now()).max(Span::ZERO);
    }

    pub fn instant(&self, time: Time) -> Instant {
        self.origin + (time - self.at_origin).to_std()
    }

    pub fn wall_offset(&self) -> Span {
        wall() - self.now()
    }
}

pub fn wall() -> Time {
    Time(chrono::Utc::now().timestamp_millis())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn never_goes_back_before_its_log() {
        let ahead = wall() + Span::hours(24);
        let mut clock = Clock::start(Some(ahead));
        clock.skip_to(Time(0));
        assert!(clock.now() >= ahead && clock.wall_offset() < Span::hours(-23));
        clock.skip_to(ahead + Span::hours(24));
        assert!(clock.now() >= ahead + Span::hours(24));
    }
}
