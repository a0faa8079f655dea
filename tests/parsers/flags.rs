//! The command line, against the rules of Go's `pflag` and `strconv`.

use std::sync::LazyLock;

use proptest::{collection::vec, prelude::*, sample::select};
use regex::Regex;
use tidelog::{
    config::{Amendment, parse, policy_flags},
    model::*,
};

static INTEGER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)^[+-]?(0b(_?[01])+|0o(_?[0-7])+|0x(_?[0-9a-f])+|0(_?[0-7])*|[1-9](_?[0-9])*)$").unwrap()
});

fn cutoff(text: &str) -> Option<i32> {
    parse(["--expendable-pods-priority-cutoff", text]).ok().map(|config| config.policy.expendable_below)
}

/// A flag that takes a value, with a valid one.
fn flag() -> impl Strategy<Value = (&'static str, String)> {
    prop_oneof![
        (Just("max-nodes-total"), "[1-9][0-9]{0,4}"),
        (Just("scale-down-unneeded-time"), "[1-9]h[0-9]{1,2}m"),
        (Just("scale-down-utilization-threshold"), r"0\.[0-9]{1,6}"),
        (Just("max-total-unready-percentage"), r"[0-9]{1,2}\.[0-9]{1,4}"),
        (Just("cores-total"), "[0-9]:[1-9][0-9]{1,3}"),
        (Just("drain-priority-config"), "-[1-9]:[0-9]{1,3},[0-9]{1,4}:[0-9]"),
        (Just("expander"), "(priority,)?(price|least-waste|most-pods|random)"),
        (Just("bypassed-scheduler-names"), "[-a-z=]{1,5}(,[a-z]{1,3})?"),
    ]
}

fn joined((name, value): &(&str, String)) -> String {
    format!("--{name}={value}")
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn an_integer_is_the_same_in_every_base(number in any::<i32>()) {
        let (sign, size) = (if number < 0 { "-" } else { "+" }, number.unsigned_abs());
        for digits in [format!("{size}"), format!("0x{size:X}"), format!("0{size:o}"), format!("0O{size:o}"), format!("0b_{size:b}")] {
            prop_assert_eq!(cutoff(&format!("{sign}{digits}")), Some(number));
        }
    }

    #[test]
    fn only_gos_integers_are_accepted(text in "[-+]{0,2}(0_?[xXob]?)?[0189af_+]{0,4}") {
        prop_assert_eq!(cutoff(&text).is_some(), INTEGER.is_match(&text));
    }

    #[test]
    fn every_spelling_gives_the_same_settings(flags in vec((flag(), any::<[bool; 2]>()), 1..6)) {
        let spelt = flags.iter().flat_map(|((name, value), [underscores, apart])| {
            let name = if *underscores { name.replace('-', "_") } else { name.to_string() };
            if *apart { vec![format!("--{name}"), value.clone()] } else { vec![format!("--{name}={value}")] }
        });
        prop_assert_eq!(parse(spelt), Ok(parse(flags.iter().map(|(flag, _)| joined(flag))).unwrap()));
    }

    #[test]
    fn a_setting_that_is_shown_can_be_given(flag in flag()) {
        let policy = parse([joined(&flag)]).unwrap().policy;
        let shown = policy_flags(&policy).into_iter().find(|(name, _)| *name == flag.0).unwrap();
        prop_assert_eq!(Amendment::parse(&[joined(&shown)]).unwrap().apply(Policy::default()), policy);
    }

    #[test]
    fn any_value_is_taken_or_gets_a_line_that_names_its_flag(
        (name, _) in select(policy_flags(&Policy::default())),
        value in "[-+0-9.:,ehms\né]{0,8}|1e300|9{30}|true",
    ) {
        match parse([format!("--{name}={value}")]) {
            Ok(config) => prop_assert!(policy_flags(&config.policy).iter().any(|(shown, _)| *shown == name)),
            Err(error) => prop_assert!(error.to_string().contains(name) && !error.to_string().contains('\n'), "{error}"),
        }
    }
}
