//! The brake's annotations, which are on the namespace that `--namespace` names.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Repeats, single_document};
use crate::{model::*, report::scrub};

pub const PAUSE_ANNOTATION: &str = "tidelog/pause";
pub const CLEAR_ANNOTATION: &str = "tidelog/clear-backoff";

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct PauseEntry {
    until: DateTime<Utc>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    scale_down: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<Str>,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct ClearEntry {
    at: Value,
    #[serde(default)]
    groups: Vec<Str>,
}

pub fn brake(annotations: &BTreeMap<String, String>) -> Brake {
    let pauses = annotations.get(PAUSE_ANNOTATION).map_or(Ok(Vec::new()), |text| pauses(text));
    let advice = "give an RFC 3339 time, or {until: TIME, scaleDown: true, group: ID, reason: TEXT}";
    let unreadable =
        |cause: &String| scrub(&format!("the {PAUSE_ANNOTATION} annotation cannot be read ({cause}): {advice}"));
    Brake {
        unreadable: pauses.as_ref().err().map(unreadable),
        pauses: pauses.unwrap_or_default(),
        clearance: annotations.get(CLEAR_ANNOTATION).map(|text| clearance(text)),
    }
}

pub fn pause_annotation(pauses: &[Pause]) -> String {
    let entry = |Pause { until, scale_down_only, group, reason }: &Pause| PauseEntry {
        until: until.utc(),
        scale_down: *scale_down_only,
        group: group.clone(),
        reason: reason.to_string(),
    };
    serde_json::json!(Vec::from_iter(pauses.iter().map(entry))).to_string()
}

pub fn clear_annotation(now: Time, groups: Vec<Str>) -> String {
    serde_json::json!(ClearEntry { at: now.to_string().into(), groups }).to_string()
}

/// A time, a pause, or a list of either.
fn pauses(text: &str) -> Result<Vec<Pause>, String> {
    let pause = |entry: Value| {
        let entry = if entry.is_object() { entry } else { serde_json::json!({ "until": entry }) };
        let PauseEntry { until, scale_down, group, reason } = typed(entry)?;
        Ok(Pause { until: Time(until.timestamp_millis()), scale_down_only: scale_down, group, reason: scrub(&reason) })
    };
    match single_document(text, Repeats::Error).map_err(|error| error.to_string())?.unwrap_or_default() {
        Value::Array(entries) => entries.into_iter().map(pause).collect(),
        Value::Null => Ok(Vec::new()),
        entry => pause(entry).map(|pause| vec![pause]),
    }
}

/// Any other text stands for every group, since trying a group again does no harm.
fn clearance(text: &str) -> Clearance {
    match single_document(text, Repeats::Error) {
        Ok(Some(ClearEntry { at, groups })) => Clearance { stamp: scrub(at.to_string().trim_matches('"')), groups },
        _ => Clearance { stamp: scrub(text), groups: Vec::new() },
    }
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pause: &str) -> Brake {
        brake(&[(PAUSE_ANNOTATION.to_owned(), pause.to_owned())].into())
    }

    #[test]
    fn every_way_to_write_a_pause_reads_alike() {
        let pause = Pause { until: Time(3_600_000), scale_down_only: false, group: None, reason: "".into() };
        for text in [
            "1970-01-01T01:00:00Z",
            " 1970-01-01T02:00:00+01:00\n",
            "{until: 1970-01-01T01:00:00Z}",
            "[1970-01-01T01:00:00Z]",
        ] {
            assert_eq!(read(text), Brake { pauses: vec![pause.clone()], ..Brake::default() }, "{text}");
        }
        let pauses =
            vec![Pause { scale_down_only: true, group: Some("no".into()), reason: "a: \"b\"}".into(), ..pause }];
        assert_eq!(read(&pause_annotation(&pauses)).pauses, pauses);
        assert_eq!(read(""), Brake::default());
    }

    #[test]
    fn a_pause_that_cannot_be_read_stops_removal_and_not_growth() {
        for text in
            ["true", "2h", "{untill: 1970-01-01T01:00:00Z}", "{until: 1970-01-01T01:00:00Z, scale-down: true}", "{"]
        {
            let brake = read(text);
            assert!(brake.on_shrinking("pool").is_some() && brake.on_growth("pool").is_none(), "{text}");
        }
    }

    #[test]
    fn a_clearance_keeps_its_groups() {
        let clearance = clearance(&clear_annotation(Time(0), vec!["spot".into()]));
        assert_eq!(clearance, Clearance { stamp: "1970-01-01T00:00:00.000Z".into(), groups: vec!["spot".into()] });
    }
}
