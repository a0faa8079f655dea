//! Times as people give them.

use chrono::{DateTime, FixedOffset};
use proptest::{prelude::*, sample::select};
use tidelog::{
    audit::Moment,
    model::{Span, Time},
};

const DAY: i64 = 86_400_000;
const MINUTES_TO_2100: i64 = 130 * 365 * 24 * 60;

fn local(minute: i64, quarter_hours_east: i32, format: &str) -> String {
    let zone = FixedOffset::east_opt(quarter_hours_east * 900).unwrap();
    DateTime::from_timestamp(minute * 60, 0).unwrap().with_timezone(&zone).format(format).to_string()
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn a_dated_time_is_the_same_in_every_zone_and_form(
        minute in 0..MINUTES_TO_2100,
        zone in -48..=56,
        format in select(vec!["%FT%T%:z", "%F %R %:z", "%Ft%T%.3f%:z", " %F %-H:%M%:z "]),
    ) {
        prop_assert_eq!(local(minute, zone, format).parse(), Ok(Moment::At(Time(minute * 60_000))));
    }

    #[test]
    fn a_time_of_day_is_its_last_occurrence(
        minute in 0..MINUTES_TO_2100,
        zone in -48..=56,
        format in select(vec!["%R%:z", "%-H:%M %:z", "%T%:z"]),
        since in 1..=DAY,
    ) {
        let moment: Moment = local(minute, zone, format).parse().unwrap();
        prop_assert_eq!(moment.resolve(Time(minute * 60_000 + since)), Time(minute * 60_000));
    }

    #[test]
    fn a_span_counts_back([w, d, h, m, s] in [0_i64..500, 0..500, 0..500, 0..500, 0..500]) {
        let span = Span(1000 * (s + 60 * (m + 60 * (h + 24 * (d + 7 * w)))));
        prop_assert_eq!(format!("{w}w{d}d{h}h{m}m{s}s").parse(), Ok(Moment::Ago(span)));
    }

    #[test]
    fn whatever_is_accepted_reaches_a_server_unchanged(
        text in r"((0000|1969|2026|9999)-(01-01|12-31|02-29)[T é])?[0-2]?[03]:[056][09](:[056][09](\.[0-9]{1,5})?)?(Z| UTC|[-+ ][012]3:30)?|[0-9+smhdwé]{1,8}",
    ) {
        if let Ok(moment) = text.parse::<Moment>() {
            prop_assert_eq!(moment.to_string().parse(), Ok(moment));
        }
    }
}
