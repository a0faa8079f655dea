//! Go's durations, in exact integer arithmetic.

use super::ManifestError;
use crate::model::Span;

const NANOS_PER_MILLI: u64 = 1_000_000;

/// Such as `90s` or `1h30m`. What is under a millisecond is dropped.
pub fn duration(text: &str) -> Result<Span, ManifestError> {
    let (unsigned, negative) = (text.strip_prefix(['+', '-']).unwrap_or(text), text.starts_with('-'));
    let nanos = nanos(unsigned).ok_or_else(|| ManifestError::new("expected a duration such as 90s, 10m or 1h30m"))?;
    if nanos > i64::MAX.unsigned_abs() + u64::from(negative) {
        return Err(ManifestError::new("a duration is at most 2562047h"));
    }
    let millis = (nanos / NANOS_PER_MILLI).cast_signed();
    Ok(Span::millis(if negative { -millis } else { millis }))
}

/// Saturates.
fn nanos(mut text: &str) -> Option<u64> {
    if text == "0" {
        return Some(0);
    }
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0_u64;
    loop {
        let (number, rest) = text.split_at(text.find(|c| !in_number(c))?);
        let unit;
        (unit, text) = rest.split_at(rest.find(in_number).unwrap_or(rest.len()));
        total = total.saturating_add(product(number, nanos_in(unit)?)?);
        if text.is_empty() {
            return Some(total);
        }
    }
}

fn product(number: &str, unit: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.len() + fraction.len() == 0 {
        return None;
    }
    let value = |digit: u8| u64::from(digit - b'0');
    let whole = whole.bytes().fold(0_u64, |sum, digit| sum.saturating_mul(10).saturating_add(value(digit)));
    let fraction = fraction.bytes().rfold(0, |sum, digit| (sum + value(digit) * unit) / 10);
    Some(whole.saturating_mul(unit).saturating_add(fraction))
}

fn nanos_in(unit: &str) -> Option<u64> {
    Some(match unit {
        "ns" => 1,
        // The micro sign, and the Greek letter.
        "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
        "ms" => NANOS_PER_MILLI,
        "s" => 1000 * NANOS_PER_MILLI,
        "m" => 60_000 * NANOS_PER_MILLI,
        "h" => 3_600_000 * NANOS_PER_MILLI,
        _ => return None,
    })
}
