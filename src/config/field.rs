//! The kinds of value that flags take: how each is read, named and shown.

use std::{collections::BTreeMap, path::PathBuf};

use super::{DEFAULT_API_ADDRESS, Provider, rules};
use crate::{manifest, model::*};

/// A setting, and the syntax of its flag.
pub enum Field<'a> {
    Switch(&'a mut bool),
    Integer(&'a mut i32),
    Count(&'a mut u32),
    Positive(&'a mut u32),
    /// Zero is no limit.
    Limit(&'a mut Option<u32>),
    /// Zero is more than any group can hold.
    Cap(&'a mut u32),
    Rate(&'a mut f64),
    Fraction(&'a mut Ratio),
    Percent(&'a mut Ratio),
    Duration(&'a mut Span),
    /// A duration above zero.
    Period(&'a mut Span),
    /// A period that may be given in days.
    Age(&'a mut Span),
    Bytes(&'a mut i64),
    Seconds(&'a mut Span),
    Text(&'a mut String),
    /// Text that cannot be empty.
    Place(&'a mut String),
    /// The name of a Kubernetes object.
    Name(&'a mut String),
    Path(&'a mut Option<PathBuf>),
    Address(&'a mut String),
    ApiAddress(&'a mut Option<String>),
    /// One item for each use of the flag.
    Each(&'a mut Vec<Str>),
    /// The same, in a syntax that the provider judges.
    Specs(&'a mut Vec<String>),
    /// Items between commas, from every use of the flag.
    Commas(&'a mut Vec<Str>),
    MinMax(&'a mut Range),
    Gpus(&'a mut BTreeMap<Str, Range>),
    Bands(&'a mut BTreeMap<i32, Span>),
    Expanders(&'a mut Vec<Expander>),
    Headrooms(&'a mut Vec<Headroom>),
    Budgets(&'a mut Vec<ConsolidationBudget>),
    Cloud(&'a mut Option<Provider>),
    /// Whether logs are JSON.
    LogFormat(&'a mut bool),
    /// Whether the status is text.
    StatusFormat(&'a mut bool),
}

const EXPANDERS: [(&str, Expander); 8] = [
    ("random", Expander::Random),
    ("most-pods", Expander::MostPods),
    ("least-waste", Expander::LeastWaste),
    ("least-nodes", Expander::LeastNodes),
    ("price", Expander::Price),
    ("priority", Expander::Priority),
    ("grpc", Expander::Grpc),
    ("cheapest", Expander::Cheapest),
];

const DAY: Span = Span::hours(24);

type Parsed<T> = Result<T, String>;

impl Field<'_> {
    pub fn set(self, text: &str) -> Parsed<()> {
        let items = || text.split(',').filter(|item| !item.is_empty());
        match self {
            Self::Switch(it) => *it = switch(text)?,
            Self::Integer(it) => *it = integer(text)?,
            Self::Count(it) => *it = count(text)?,
            Self::Positive(it) => *it = above_zero(count(text)?)?,
            Self::Limit(it) => *it = above_zero(count(text)?).ok(),
            Self::Cap(it) => *it = above_zero(count(text)?).unwrap_or(i32::MAX.unsigned_abs()),
            Self::Rate(it) => *it = require(number(text)?, |rate| *rate >= 0.01, "must be at least 0.01")?,
            Self::Fraction(it) => *it = Ratio::from_f64(share(text)?),
            Self::Percent(it) => *it = Ratio::from_f64(share(text)? / 100.0),
            Self::Duration(it) => *it = not_negative(span(text)?)?,
            Self::Period(it) => *it = above_zero(span(text)?)?,
            Self::Age(it) => *it = age(text)?,
            Self::Bytes(it) => {
                let bytes = manifest::resources([(MEMORY, text)]).map_err(|_| "expected a size such as 5Gi")?.memory;
                *it = require(bytes, |bytes| *bytes >= 1 << 20, "must be at least 1Mi")?;
            }
            Self::StatusFormat(it) => {
                *it = require(text, |form| ["yaml", "text"].contains(form), "expected yaml or text")? == "text"
            }
            Self::Seconds(it) => *it = Span::seconds(count(text)?.into()),
            Self::Text(it) => *it = text.into(),
            Self::Place(it) => *it = filled(text)?.into(),
            Self::Name(it) => *it = name(text)?,
            Self::Path(it) => *it = filled(text).ok().map(PathBuf::from),
            Self::Address(it) => *it = address(text)?,
            Self::ApiAddress(it) => *it = Some(address(text)?),
            Self::Each(it) => it.push(filled(text)?.into()),
            Self::Commas(it) => it.extend(items().map(Str::from)),
            Self::MinMax(it) => *it = range(text)?,
            Self::Gpus(it) => {
                let (gpu, limits) = text.split_once(':').ok_or("expected type:min:max")?;
                it.insert(gpu.into(), range(limits).map_err(|cause| format!("after the GPU's type, {cause}"))?);
            }
            Self::Bands(it) => *it = items().map(band).collect::<Parsed<_>>()?,
            Self::Expanders(it) => *it = expanders(text)?,
            Self::Cloud(it) => *it = Some(text.parse()?),
            Self::Specs(it) => it.push(text.into()),
            // An empty value lets a replay or a policy file take the rules away.
            Self::Headrooms(it) => it.extend(filled(text).ok().map(rules::headroom).transpose()?),
            Self::Budgets(it) => it.extend(filled(text).ok().map(rules::budget).transpose()?),
            Self::LogFormat(it) => {
                *it = require(text, |format| ["text", "json"].contains(format), "expected text or json")? == "json";
            }
        }
        Ok(())
    }

    /// What stands for its value in the manual, and its present value as a flag would give it; empty if it has none.
    pub fn describe(&self) -> (&'static str, String) {
        match self {
            Self::Switch(it) => ("BOOL", it.to_string()),
            Self::Integer(it) => ("N", it.to_string()),
            Self::Count(it) | Self::Positive(it) | Self::Cap(it) => ("N", it.to_string()),
            Self::Limit(it) => ("N", it.unwrap_or(0).to_string()),
            Self::Rate(it) => ("NUMBER", it.to_string()),
            Self::Fraction(it) => ("FRACTION", it.to_f64().to_string()),
            Self::Percent(it) => ("PERCENT", Ratio(it.0 * 100).to_f64().to_string()),
            Self::Duration(it) | Self::Period(it) => ("DURATION", it.to_string()),
            Self::Age(it) => ("AGE", format!("{}d", it.0 / DAY.0)),
            Self::Bytes(it) => ("SIZE", format!("{}Gi", **it >> 30)),
            Self::StatusFormat(text) => ("FORMAT", if **text { "text" } else { "yaml" }.into()),
            Self::Seconds(it) => ("SECONDS", it.to_std().as_secs().to_string()),
            Self::Text(it) => ("TEXT", it.to_string()),
            Self::Place(it) => ("PATH", it.to_string()),
            Self::Name(it) => ("NAME", it.to_string()),
            Self::Address(it) => ("HOST:PORT", it.to_string()),
            Self::ApiAddress(it) => ("HOST:PORT", it.as_deref().unwrap_or(DEFAULT_API_ADDRESS).into()),
            Self::MinMax(it) => ("MIN:MAX", format!("{}:{}", it.min, it.max)),
            Self::LogFormat(json) => ("FORMAT", if **json { "json" } else { "text" }.into()),
            Self::Path(_) => ("PATH", String::new()),
            Self::Each(it) => ("KEY", it.join(",")),
            Self::Commas(it) => ("NAME,...", it.join(",")),
            Self::Expanders(it) => {
                let names = it.iter().flat_map(|it| EXPANDERS.iter().filter(move |(_, expander)| expander == it));
                ("NAME,...", commas(names.map(|(name, _)| name.to_string())))
            }
            Self::Headrooms(it) => ("ROOM[:GROUPS]", commas(it.iter().map(Headroom::to_string))),
            Self::Budgets(it) => ("NODES[@HOURS][:GROUPS]", commas(it.iter().map(ConsolidationBudget::to_string))),
            Self::Gpus(it) => {
                ("TYPE:MIN:MAX", commas(it.iter().map(|(gpu, Range { min, max })| format!("{gpu}:{min}:{max}"))))
            }
            Self::Bands(it) => {
                let bands = it.iter().map(|(priority, grace)| format!("{priority}:{}", grace.to_std().as_secs()));
                ("PRIORITY:SECONDS,...", commas(bands))
            }
            Self::Cloud(_) => ("NAME", String::new()),
            Self::Specs(_) => ("SPEC", String::new()),
        }
    }

    /// Empties a setting that its flag adds to.
    pub fn clear(self) {
        match self {
            Self::Each(it) | Self::Commas(it) => it.clear(),
            Self::Gpus(it) => it.clear(),
            Self::Headrooms(it) => it.clear(),
            Self::Budgets(it) => it.clear(),
            _ => {}
        }
    }
}

fn commas(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(",")
}

pub fn switch(text: &str) -> Parsed<bool> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err("expected true or false".into()),
    }
}

/// As Go reads one, so a leading zero means octal.
pub fn integer<T: TryFrom<i128>>(text: &str) -> Parsed<T> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, &*unsigned),
    };
    let well_formed = !unsigned.split('_').any(str::is_empty) && !digits.contains(['+', '-']);
    let size = i128::from_str_radix(&digits.replace('_', ""), radix).ok().filter(|_| well_formed);
    let size = size.ok_or("expected a whole number")?;
    T::try_from(if text.starts_with('-') { -size } else { size }).map_err(|_| "is out of range".into())
}

pub fn number(text: &str) -> Parsed<f64> {
    Ok(text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("expected a number")?)
}

pub fn span(text: &str) -> Parsed<Span> {
    manifest::duration(text).map_err(|error| error.to_string())
}

pub fn age(text: &str) -> Parsed<Span> {
    let days = text.strip_suffix('d').and_then(|days| days.parse::<u16>().ok());
    above_zero(days.map_or_else(|| span(text), |days| Ok(DAY * days.into()))?)
}

/// A fraction or a percentage. One above the whole is a way to switch a rule off.
fn share(text: &str) -> Parsed<f64> {
    require(not_negative(number(text)?)?, |share| *share <= 1e6, "is out of range")
}

fn count(text: &str) -> Parsed<u32> {
    not_negative(integer::<i32>(text)?).map(i32::unsigned_abs)
}

pub fn name(text: &str) -> Parsed<String> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let valid = text.starts_with(plain) && text.ends_with(plain) && text.chars().all(|c| plain(c) || "-.".contains(c));
    require(text.into(), |_| valid, "expected a Kubernetes name, of lower-case letters, digits, dashes and dots")
}

fn address(text: &str) -> Parsed<String> {
    let parts = text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let (host, port) = parts.ok_or("expected host:port, such as 127.0.0.1:8085 or :8085")?;
    Ok(format!("{}:{port}", filled(host).unwrap_or("0.0.0.0")))
}

fn range(text: &str) -> Parsed<Range> {
    let range =
        text.split_once(':').and_then(|(min, max)| Some(Range { min: min.parse().ok()?, max: max.parse().ok()? }));
    let range = range.ok_or("expected min:max, both whole numbers")?;
    require(range, |range| (0..=range.max).contains(&range.min), "min must be between 0 and max")
}

fn band(text: &str) -> Parsed<(i32, Span)> {
    let band = text.split_once(':').and_then(|(priority, grace)| priority.parse().ok().zip(grace.parse::<u32>().ok()));
    let (priority, grace) = band.ok_or("expected priority:seconds pairs, such as 10000:20,0:60")?;
    Ok((priority, Span::seconds(grace.into())))
}

fn expanders(text: &str) -> Parsed<Vec<Expander>> {
    let mut chain = Vec::new();
    for name in text.split(',') {
        let expander = match EXPANDERS.iter().find(|(known, _)| *known == name) {
            Some((_, expander)) => *expander,
            None => return Err(format!("expected {}", EXPANDERS.map(|(name, _)| name).join(", "))),
        };
        if chain.contains(&expander) {
            return Err(format!("{name} is named twice"));
        } else if chain.contains(&Expander::Random) {
            return Err("random leaves one group, so it must come last".into());
        }
        chain.push(expander);
    }
    Ok(chain)
}

fn filled(text: &str) -> Parsed<&str> {
    require(text, |text| !text.is_empty(), "must not be empty")
}

fn above_zero<T: Default + PartialOrd>(value: T) -> Parsed<T> {
    require(value, |value| *value > T::default(), "must be above zero")
}

fn not_negative<T: Default + PartialOrd>(value: T) -> Parsed<T> {
    require(value, |value| *value >= T::default(), "must not be negative")
}

fn require<T>(value: T, holds: impl Fn(&T) -> bool, otherwise: &str) -> Parsed<T> {
    if holds(&value) { Ok(value) } else { Err(otherwise.into()) }
}
