//! Durations, against the rules of Go's `time.ParseDuration`.

use std::sync::LazyLock;

use proptest::{collection::vec, prelude::*, sample::select};
use regex::Regex;
use tidelog::{manifest::duration, model::Span};

const UNITS: &[(&str, u128)] = &[
    ("ns", 1),
    ("us", 1000),
    ("µs", 1000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

static GRAMMAR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[+-]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|ms|s|m|h))+)$").unwrap());

#[test]
fn stray_signs_and_bare_zeros_are_refused() {
    for text in ["+-5s", "--5s", "++5s", "1s0", "1h-5m", "2562048h"] {
        assert!(duration(text).is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn its_parts_add_up(sign in "[+-]?", parts in vec((0_u128..3_000_000, 0_u128..1000, select(UNITS)), 1..4)) {
        let text: String = parts.iter().map(|(whole, fraction, (unit, _))| format!("{whole}.{fraction:03}{unit}")).collect();
        let nanos: u128 = parts.iter().map(|(whole, fraction, (_, unit))| (whole * 1000 + fraction) * unit / 1000).sum();
        let millis = i64::try_from(nanos).ok().map(|nanos| nanos / if sign == "-" { -1_000_000 } else { 1_000_000 });
        prop_assert_eq!(duration(&format!("{sign}{text}")).ok(), millis.map(Span));
    }

    #[test]
    fn only_the_grammar_is_accepted(text in "[-+]{0,2}([0-9.]{0,3}(ns|us|ms|s|m|h|s|m|h|d|e|-| )?){1,2}") {
        prop_assert_eq!(duration(&text).is_ok(), GRAMMAR.is_match(&text));
    }

    #[test]
    fn what_is_shown_can_be_given(millis in -9_000_000_000_000_i64..9_000_000_000_000) {
        prop_assert_eq!(duration(&Span(millis).to_string()), Ok(Span(millis)));
    }
}
