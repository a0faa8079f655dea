//! The small values of a scenario file.

use std::collections::BTreeMap;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{manifest, model::*};

/// The most replicas or nodes that one entry may ask for.
const MAX_COUNT: u32 = 1_000_000;

/// Reads part of an entry. An error names the field.
pub fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string())
}

/// A scalar as it was written, whichever type YAML took it for.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Duration(pub Span);

impl TryFrom<Value> for Duration {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match manifest::duration(&text(&value)) {
            Ok(span) if span < Span::ZERO => Err(format!("{value}: a duration must not be negative")),
            parsed => parsed.map(Self).map_err(|error| format!("{value}: {error}")),
        }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "u32")]
pub struct Count(pub u32);

impl TryFrom<u32> for Count {
    type Error = String;

    fn try_from(count: u32) -> Result<Self, String> {
        if count <= MAX_COUNT { Ok(Self(count)) } else { Err(format!("{count} is over the limit of {MAX_COUNT}")) }
    }
}

/// For an hour.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "f64")]
pub struct Money(pub Price);

impl TryFrom<f64> for Money {
    type Error = &'static str;

    fn try_from(price: f64) -> Result<Self, Self::Error> {
        let valid = (0.0..=1e6).contains(&price).then(|| Self(Price((price * 1e6).round() as i64)));
        valid.ok_or("expected a price from 0 to 1000000")
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Fraction(pub Ratio);

impl TryFrom<f64> for Fraction {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        (0.0..=1.0).contains(&share).then(|| Self(Ratio::from_f64(share))).ok_or("expected a fraction from 0 to 1")
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Value>")]
pub struct Amounts(pub Resources);

impl TryFrom<BTreeMap<String, Value>> for Amounts {
    type Error = manifest::ManifestError;

    fn try_from(amounts: BTreeMap<String, Value>) -> Result<Self, Self::Error> {
        manifest::resources(amounts.iter().map(|(name, amount)| (name, text(amount)))).map(Self)
    }
}

/// As `kubectl taint` takes it.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct TaintText(pub Taint);

impl TryFrom<String> for TaintText {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (pair, effect) = match text.rsplit_once(':') {
            Some((pair, "NoSchedule")) => (pair, Effect::NoSchedule),
            Some((pair, "PreferNoSchedule")) => (pair, Effect::PreferNoSchedule),
            Some((pair, "NoExecute")) => (pair, Effect::NoExecute),
            _ => return Err(format!("{text:?} is not a taint such as key=value:NoSchedule")),
        };
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        Ok(Self(Taint { key: key.into(), value: value.into(), effect }))
    }
}
