//! Times as people give them.

use std::{fmt, ops::Range, str::FromStr};

use chrono::{DateTime, Datelike};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::AuditError;
use crate::{
    model::{Span, Time},
    store::{Reader, StoreError, View},
};

const DAY: Span = Span::hours(24);
/// A log that has been silent for longer is no longer being written.
const SILENCE: Span = Span::minutes(5);

/// What `2h` counts back from: the wall clock for a log that is being written, and otherwise the log's last moment.
pub async fn present(reader: &Reader) -> Result<Time, StoreError> {
    let last = reader.read(async |view: &mut View| view.last_moment().await).await?;
    let wall = Time(chrono::Utc::now().timestamp_millis());
    Ok(last.filter(|last| !(*last..*last + SILENCE).contains(&wall)).unwrap_or(wall))
}

/// RFC 3339, which is in UTC without an offset; a date; a time of day; or a span such as 2h, for that long ago.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(example = &"2h", example = &"03:12", example = &"2026-03-01T03:12:00Z")]
pub enum Moment {
    At(Time),
    /// Since midnight, UTC.
    OfDay(Span),
    Ago(Span),
}

impl Moment {
    /// A time of day is its last occurrence before `now`.
    pub fn resolve(self, now: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::OfDay(clock) => next(clock, now - DAY),
            Self::Ago(span) => now - span,
        }
    }
}

/// The first time at or after `from` at which a clock in UTC shows `clock`.
fn next(clock: Span, from: Time) -> Time {
    from + Span((clock.0 - from.0.rem_euclid(DAY.0)).rem_euclid(DAY.0))
}

#[derive(Clone, Copy, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Window {
    /// From this time on: 2026-03-01T03:12:00Z, 2026-03-01 or 03:12 (UTC unless it has an offset), or 2h for that long ago
    #[arg(long, value_name = "TIME")]
    pub since: Option<Moment>,
    /// Before this time
    #[arg(long, value_name = "TIME")]
    pub until: Option<Moment>,
}

impl Window {
    /// Open ends are `Time(i64::MIN)` and `Time::NEVER`. Beside another bound, a time of day is the nearest one.
    pub fn resolve(self, now: Time) -> Result<Range<Time>, AuditError> {
        let (start, end) = match (self.since, self.until) {
            (Some(since @ (Moment::At(_) | Moment::OfDay(_))), Some(Moment::OfDay(clock))) => {
                (since.resolve(now), next(clock, since.resolve(now)))
            }
            (Some(since @ Moment::OfDay(_)), Some(Moment::At(end))) => (since.resolve(end), end),
            (since, until) => (
                since.map_or(Time(i64::MIN), |since| since.resolve(now)),
                until.map_or(Time::NEVER, |until| until.resolve(now)),
            ),
        };
        if start > end {
            return Err(AuditError::Invalid(format!("since ({start}) is after until ({end})")));
        }
        Ok(start..end)
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let typed = text.trim().to_ascii_uppercase().replace(" UTC", "Z");
        let of_day = |clock: &str| Some(Self::OfDay(Span(instant("1970-01-01", clock)?.0.rem_euclid(DAY.0))));
        let moment = match typed.split_at_checked("2026-03-01".len()) {
            Some((date, "")) if !date.contains(':') => instant(date, "00:00").map(Self::At),
            Some((date, clock)) if !date.contains(':') => {
                clock.strip_prefix(['T', ' ']).and_then(|clock| instant(date, clock)).map(Self::At)
            }
            _ => of_day(&typed),
        };
        moment.or_else(|| span(text.trim()).map(Self::Ago)).ok_or_else(|| {
            format!("{text:?} is not a time: give one like 2026-03-01T03:12:00Z, 03:12, or 2h for that long ago")
        })
    }
}

/// The clock may lack its seconds, its offset, and the zero before its hour.
fn instant(date: &str, clock: &str) -> Option<Time> {
    let (clock, offset) = clock.split_at(clock.find(['Z', '+', '-', ' ']).unwrap_or(clock.len()));
    let seconds = if clock.matches(':').count() == 1 { ":00" } else { "" };
    let zero = if clock.find(':') == Some(1) { "0" } else { "" };
    let offset = match offset.trim_start() {
        "" => "Z".into(),
        // In a URL, the + of an offset that was not escaped arrives as a space.
        bare if bare.starts_with(|c: char| c.is_ascii_digit()) => format!("+{bare}"),
        signed => signed.into(),
    };
    let time = DateTime::parse_from_rfc3339(&format!("{date}T{zero}{clock}{seconds}{offset}")).ok()?;
    // An offset can carry it to a year that RFC 3339 cannot write, and then no server could be asked about it.
    Some(Time(time.timestamp_millis())).filter(|time| (0..=9999).contains(&time.utc().year()))
}

fn span(text: &str) -> Option<Span> {
    if text == "now" {
        return Some(Span::ZERO);
    }
    let part = |part: &str| {
        let units =
            [('s', Span::seconds(1)), ('m', Span::minutes(1)), ('h', Span::hours(1)), ('d', DAY), ('w', DAY * 7)];
        units.into_iter().find_map(|(name, unit)| Some(unit * part.strip_suffix(name)?.parse::<u32>().ok()?.into()))
    };
    let span = text.split_inclusive(char::is_alphabetic).map(part).reduce(|sum, next| Some(sum? + next?))??;
    (span <= DAY * 36_500).then_some(span)
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::At(time) => time.fmt(f),
            Self::OfDay(clock) => write!(f, "{}Z", Time(clock.0).utc().time()),
            Self::Ago(span) => span.fmt(f),
        }
    }
}

impl TryFrom<String> for Moment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Moment> for String {
    fn from(moment: Moment) -> Self {
        moment.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hour(n: i64) -> Time {
        Time(0) + Span::hours(n)
    }

    #[test]
    fn every_form_names_the_same_time_and_survives_the_wire() {
        let dated =
            ["1970-01-02T04:00:00+01:00", "1970-01-02T04:00 01:00", "1970-01-02t03:00:00.000", "1970-01-02 3:00"];
        let of_day = ["03:00", "3:00", "03:00:00.000Z", "03:00 UTC", "22:00-05:00", "05:00 +02:00"];
        for text in [&dated[..], &of_day, &["21h", "20h59m60s", "0w0d20h59m60s"]].concat() {
            let moment: Moment = text.parse().unwrap();
            assert_eq!(moment.resolve(hour(48)), hour(27), "{text}");
            assert_eq!(moment.to_string().parse(), Ok(moment), "{text}");
        }
        for text in ["", "5", "-2h", "2 weeks", "1970-13-01", "h", "99999999999d", "999999d", "25:00", "1970-01-0é"] {
            assert!(text.parse::<Moment>().is_err(), "{text}");
        }
    }

    #[test]
    fn times_of_day_make_the_nearest_window() {
        let window = |since: &str, until: &str, now| {
            Window { since: since.parse().ok(), until: until.parse().ok() }.resolve(hour(now)).ok()
        };
        assert_eq!(window("02:00", "04:00", 27), Some(hour(26)..hour(28)));
        assert_eq!(window("23:00", "01:00", 30), Some(hour(23)..hour(25)));
        assert_eq!(window("00:00", "now", 48), Some(hour(24)..hour(48)));
        assert_eq!(window("1970-01-01", "04:00", 99), Some(hour(0)..hour(4)));
        assert_eq!(window("22:00", "1970-01-02", 99), Some(hour(22)..hour(24)));
        assert_eq!(window("1h", "2h", 99), None);
    }
}
