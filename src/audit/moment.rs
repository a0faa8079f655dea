//! Times as people give them.

use chrono::{DateTime, NaiveDateTime};

use super::AuditError;
use crate::model::{Span, Time};

/// The wall clock, for spans such as `2h` to count back from.
pub fn now() -> Time {
    Time(chrono::Utc::now().timestamp_millis())
}

/// RFC 3339, the same in UTC without its offset, seconds or time of day, or a span before `now`.
pub fn parse(text: &str, now: Time) -> Result<Time, AuditError> {
    let text = text.trim();
    absolute(text).or_else(|| Some(now - span(text)?)).ok_or_else(|| {
        AuditError::Invalid(format!(
            "{text:?} is not a time: give one like 2026-03-01T03:12:00Z, 2026-03-01, or 2h for that long ago"
        ))
    })
}

fn absolute(text: &str) -> Option<Time> {
    let in_utc = |rest| NaiveDateTime::parse_from_str(&(text.replace(' ', "T") + rest), "%Y-%m-%dT%H:%M:%S%.f").ok();
    let time = match DateTime::parse_from_rfc3339(text) {
        Ok(time) => time.to_utc(),
        Err(_) => ["", ":00", "T00:00:00"].into_iter().find_map(in_utc)?.and_utc(),
    };
    Some(Time(time.timestamp_millis()))
}

fn span(text: &str) -> Option<Span> {
    let part = |part: &str| {
        let units = [('s', Span::seconds(1)), ('m', Span::minutes(1)), ('h', Span::hours(1)), ('d', Span::hours(24))];
        units.into_iter().find_map(|(name, unit)| Some(unit * part.strip_suffix(name)?.parse::<u32>().ok()?.into()))
    };
    text.split_inclusive(char::is_alphabetic).map(part).reduce(|sum, next| Some(sum? + next?))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_absolute_or_before_now() {
        let now = Time(0) + Span::hours(48);
        for text in
            ["1970-01-02T01:00:00+01:00", "1970-01-02T00:00:00.000", "1970-01-02 00:00", "1970-01-02", "1d", "23h60m"]
        {
            assert_eq!(parse(text, now).unwrap(), Time(0) + Span::hours(24), "{text}");
        }
        for text in ["", "5", "-2h", "2 weeks", "1970-13-01", "h", "99999999999d"] {
            assert!(parse(text, now).is_err(), "{text}");
        }
    }
}
