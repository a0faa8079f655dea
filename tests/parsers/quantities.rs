//! Quantities, against the grammar and the rounding that `k8s.io/apimachinery/pkg/api/resource` documents.

use std::sync::LazyLock;

use proptest::prelude::*;
use regex::Regex;
use tidelog::manifest::quantity;

static GRAMMAR: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"(?<sign>[+-]?)(?<number>[0-9]+|[0-9]+\.[0-9]*|\.[0-9]+)";
    let suffix = "(?<binary>[KMGTPE])i|(?<decimal>[numkMGTPE])|[eE](?<exponent>[+-]?[0-9]+)";
    Regex::new(&format!("^{number}(?:{suffix})?$")).unwrap()
});

/// In units of `10^-decimals`, for up to 20 digits. Kubernetes rounds to nanos first, and to the unit afterwards.
fn by_the_rules(text: &str, decimals: u32) -> Option<i64> {
    let parts = GRAMMAR.captures(text)?;
    let part = |name| parts.name(name).map(|found| found.as_str());
    let digits: u128 = parts["number"].replace('.', "").parse().unwrap();
    let after_point = parts["number"].split('.').nth(1).map_or(0, str::len) as i64;
    let binary = part("binary").map_or(1, |letter| 1024_u128.pow(" KMGTPE".find(letter).unwrap() as u32));
    let decimal = part("decimal").map_or(0, |letter| 3 * "num kMGTPE".find(letter).unwrap() as i64 - 9);
    let exponent = decimal + part("exponent").map_or(0, |it| it.parse().unwrap()) - after_point + 9;
    let power = 10_u128.saturating_pow(exponent.unsigned_abs() as u32);
    let nanos = if exponent < 0 { (digits * binary).div_ceil(power) } else { (digits * binary).saturating_mul(power) };
    let size = i64::try_from(nanos.div_ceil(10_u128.pow(9 - decimals))).unwrap_or(i64::MAX);
    Some(if &parts["sign"] == "-" { -size } else { size })
}

fn agrees(text: &str) -> Result<(), TestCaseError> {
    prop_assert_eq!(quantity::units(text).ok(), by_the_rules(text, 0));
    prop_assert_eq!(quantity::millis(text).ok(), by_the_rules(text, 3));
    Ok(())
}

proptest! {
    #![proptest_config(crate::seeded(4000))]

    #[test]
    fn a_valid_one_has_its_value(text in r"[+-]?([0-9]{1,10}(\.[0-9]{0,10})?|\.[0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-2]?[0-9])?") {
        prop_assert!(GRAMMAR.is_match(&text));
        agrees(&text)?;
    }

    #[test]
    fn only_the_grammar_is_accepted(text in "[-+]{0,2}[0-9.]{0,4}[eEinmkKMGB_,é]{0,2}[-+.0-9]{0,3}") {
        agrees(&text)?;
    }
}
