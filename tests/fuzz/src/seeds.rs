//! Valid inputs to start from, most of them made from the project's scenarios.

use std::{collections::BTreeMap, fs, path::PathBuf};

use serde_json::Value;
use tidelog::{
    event::{self, Record},
    manifest,
    scenario::{Happening, Scenario},
};

pub type Seeds = Vec<Vec<u8>>;

pub fn texts(texts: &[&str]) -> Seeds {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

fn scenario_files() -> Vec<PathBuf> {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../scenarios")).unwrap();
    let mut files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|it| it == "yaml"));
    files.sort();
    files
}

pub fn scenarios() -> Seeds {
    scenario_files().iter().step_by(4).map(|file| fs::read(file).unwrap()).collect()
}

/// Each object of a scenario, and the pod of each workload.
pub fn objects() -> Seeds {
    let mut by_kind_and_size = BTreeMap::new();
    for file in scenario_files() {
        let scenario = manifest::documents(&fs::read_to_string(file).unwrap()).unwrap_or_default();
        for object in scenario.iter().filter_map(|it| it["objects"].as_array()).flatten() {
            let mut object = object.clone();
            if let Some(Value::Object(template)) = object.pointer("/spec/template").cloned() {
                let metadata =
                    serde_json::json!({"name": "a", "labels": template.get("metadata").map(|it| &it["labels"])});
                object = serde_json::json!({"kind": "Pod", "metadata": metadata, "spec": template["spec"]});
            }
            let json = object.to_string();
            by_kind_and_size.insert((object["kind"].to_string(), json.len() / 16), json.into_bytes());
        }
    }
    let node = r#"{"kind":"Node","metadata":{"name":"a","creationTimestamp":"2026-01-05T00:00:00Z"},"spec":{"taints":[{"key":"ToBeDeletedByClusterAutoscaler","value":"1"}]},"status":{"capacity":{"cpu":"4"}}}"#;
    by_kind_and_size.into_values().chain(texts(&[node])).collect()
}

/// The first records of each kind in some scenarios: a short log with much in it.
pub fn logs() -> Seeds {
    let log = |file: &PathBuf| {
        let (mut records, mut counts) = (Vec::<Record>::new(), BTreeMap::new());
        let keep = |happening: Happening| {
            if let Happening::Commit(commit) = happening {
                records.extend(commit);
            }
        };
        Scenario::load(file).ok()?.play(keep).ok()?;
        records.retain(|record| *counts.entry(record.event.kind()).and_modify(|count| *count += 1).or_insert(1) <= 4);
        Some(event::encode(&records))
    };
    scenario_files().iter().step_by(9).filter_map(log).collect()
}
