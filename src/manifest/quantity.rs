//! Kubernetes quantities, in exact integer arithmetic. Fractions round away from zero, and what is too large for
//! an `i64` saturates.

use super::ManifestError;

/// Whole units: `1Ki` is 1024, and `100m` is 1.
pub fn units(text: &str) -> Result<i64, ManifestError> {
    parse(text, 0)
}

/// Thousandths: `1.5` is 1500, and `100m` is 100.
pub fn millis(text: &str) -> Result<i64, ManifestError> {
    parse(text, 3)
}

fn parse(text: &str, decimals: i64) -> Result<i64, ManifestError> {
    scaled(text.trim(), decimals)
        .ok_or_else(|| ManifestError::new(format!("{text:?} is not a quantity such as 2, 500m, 1.5Gi or 1e6")))
}

fn scaled(text: &str, decimals: i64) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = &unsigned[..unsigned.len() - suffix.len()];
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.len() + fraction.len() == 0 {
        return None;
    }
    let (twos, tens) = powers(suffix)?;

    // Long multiplication by the power of two, from the last digit. `place` is that digit's power of ten.
    let mut digits = whole.bytes().chain(fraction.bytes()).rev().map(|digit| u128::from(digit - b'0')).peekable();
    let mut place = tens + decimals - fraction.len() as i64;
    let (mut carry, mut total, mut remainder) = (0, 0_i64, false);
    while digits.peek().is_some() || carry > 0 {
        carry += digits.next().unwrap_or(0) << twos;
        let digit = (carry % 10) as i64;
        if place < 0 {
            remainder |= digit > 0;
        } else {
            total = total.saturating_add(digit.saturating_mul(10_i64.saturating_pow(place.min(19) as u32)));
        }
        carry /= 10;
        place += 1;
    }
    let total = total.saturating_add(remainder.into());
    Some(if text.starts_with('-') { -total } else { total })
}

/// The powers of two and of ten that a suffix stands for.
fn powers(suffix: &str) -> Option<(usize, i64)> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    if let Some(step) = BINARY.iter().position(|known| *known == suffix) {
        Some((10 * (step + 1), 0))
    } else if let Some(step) = DECIMAL.iter().position(|known| *known == suffix) {
        Some((0, 3 * step as i64 - 9))
    } else {
        Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn known_values() {
        for (text, in_units, in_millis) in [
            ("0", 0, 0),
            ("100m", 1, 100),
            ("+1.5", 2, 1500),
            ("-1.5", -2, -1500),
            (".5Ki", 512, 512_000),
            ("5.", 5, 5000),
            ("1n", 1, 1),
            ("0.1Gi", 107_374_183, 107_374_182_400),
            ("12e3", 12_000, 12_000_000),
            ("1E-2", 1, 10),
            ("1E", 1_000_000_000_000_000_000, i64::MAX),
            ("9007199254740993", 9_007_199_254_740_993, 9_007_199_254_740_993_000),
            ("8Ei", i64::MAX, i64::MAX),
            ("1e2000000000", i64::MAX, i64::MAX),
            ("0e2000000000", 0, 0),
            ("1e-2000000000", 1, 1),
            ("1.000000000000000000000000000000000000000000001", 2, 1001),
        ] {
            assert_eq!((units(text), millis(text)), (Ok(in_units), Ok(in_millis)), "{text}");
        }
    }

    #[test]
    fn malformed_text_is_refused() {
        for text in ["", ".", "Gi", "1K", "1ki", "1GB", "1 Gi", "1.2.3", "1e", "1e1.5", "--1", "0x10", "１"] {
            assert!(units(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn agrees_with_rational_arithmetic(
            whole in 0_u128..1_000_000,
            fraction in 0_u128..10_000,
            (suffix, over, under) in proptest::sample::select(vec![
                ("n", 1_u128, 1_000_000_000_u128), ("u", 1, 1_000_000), ("m", 1, 1000), ("", 1, 1), ("k", 1000, 1),
                ("G", 1_000_000_000, 1), ("Ki", 1 << 10, 1), ("Gi", 1 << 30, 1), ("Pi", 1 << 50, 1), ("e-5", 1, 100_000),
            ]),
        ) {
            let text = format!("{whole}.{fraction:04}{suffix}");
            let exact = |scale: u128| ((whole * 10_000 + fraction) * over * scale).div_ceil(under * 10_000);
            prop_assert_eq!(units(&text), Ok(exact(1).try_into().unwrap_or(i64::MAX)));
            prop_assert_eq!(millis(&text), Ok(exact(1000).try_into().unwrap_or(i64::MAX)));
        }

        #[test]
        fn both_scales_agree_on_any_text(text in "[-+]?[0-9.]{0,30}[eEinumkKMG]{0,2}[-0-9é]{0,3}") {
            match (units(&text), millis(&text)) {
                (Ok(units), Ok(millis)) if millis.abs() < i64::MAX => {
                    prop_assert_eq!(units.unsigned_abs(), millis.unsigned_abs().div_ceil(1000));
                }
                (units, millis) => prop_assert_eq!(units.is_ok(), millis.is_ok()),
            }
        }
    }
}
