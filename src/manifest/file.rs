//! Manifests that people write, or save with `kubectl get`. Unlike a watch, a file is refused for any fault.

use serde_json::{Value, json};

use super::{
    Decoder, Kind, ManifestError, PRIORITY_CONFIG_MAP, kind::group_of, storage::BIND_COMPLETED_ANNOTATION,
    workload::TemplateSpec,
};
use crate::{engine::Input, model::*};

pub(super) fn known_kinds() -> impl Iterator<Item = &'static str> {
    Source::ALL.into_iter().map(|source| Kind::of(source).name).chain(["Deployment", "PriorityClass"])
}

/// Kinds that are not read are skipped, so one that is plainly misspelt must not be.
pub fn kind_of(object: &Value) -> Result<&str, ManifestError> {
    let kind = object["kind"].as_str().ok_or_else(|| ManifestError::new("an object needs a `kind`"))?;
    let is_meant = |known: &&str| [kind, kind.trim_end_matches('s')].iter().any(|it| known.eq_ignore_ascii_case(it));
    match known_kinds().find(is_meant) {
        Some(known) if known != kind => Err(ManifestError::new(format!("the kind {kind} must be written {known}"))),
        Some(_) if object["apiVersion"] == "core/v1" => {
            Err(ManifestError::new("the apiVersion core/v1 must be written v1"))
        }
        _ if kind == "List" => Err(ManifestError::new("the `items` of a List must be a list, each starting with `- `")),
        _ if kind.is_empty() || kind.contains(|c: char| !c.is_ascii_alphanumeric() && c != '-') => {
            Err(ManifestError::new(format!("{kind:?} is not a kind such as Pod")))
        }
        _ => Ok(kind),
    }
}

/// What a watch would deliver for this object: nothing, if it is of a kind that tidelog does not watch.
pub fn read(object: &Value) -> Result<Option<Input>, ManifestError> {
    let kind = kind_of(object)?;
    let group = object["apiVersion"].as_str().map(group_of);
    let is_its_source = |source: &Source| {
        let known = Kind::of(*source);
        known.name == kind && group.is_none_or(|group| group == known.group)
    };
    let Some(source) = Source::ALL.into_iter().find(is_its_source) else { return Ok(None) };
    let name = object["metadata"]["name"].as_str().filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| ManifestError::new(format!("a {kind} needs a `metadata.name`")))?;
    if source == Source::Priorities && name != PRIORITY_CONFIG_MAP {
        return Ok(None);
    }

    let mut object = without_nulls(object);
    settle(source, &mut object);
    let mut track = serde_path_to_error::Track::new();
    match Decoder::new(source).convert(serde_path_to_error::Deserializer::new(&object, &mut track)) {
        Ok(decoded) => Ok(Some(decoded.input)),
        Err(error) => Err(ManifestError::new(format!("{kind} {name}: {}: {error}", track.path()))),
    }
}

/// The template of the pods that a controller would make from this PodTemplateSpec.
pub fn pod_template(
    namespace: impl Into<Str>,
    controller: Option<Owner>,
    template: &Value,
) -> Result<PodTemplate, ManifestError> {
    let spec: TemplateSpec = serde_path_to_error::deserialize(&without_nulls(template)).map_err(ManifestError::new)?;
    Ok(spec.pod_template(namespace.into(), controller))
}

/// To Kubernetes, a null is an absent field.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, value)| !value.is_null());
            present.map(|(name, value)| (name.clone(), without_nulls(value))).collect()
        }
        scalar => scalar.clone(),
    }
}

/// Gives an object its namespace and, if no API server has seen it, the status that it would soon have.
fn settle(source: Source, object: &mut Value) {
    if !Kind::of(source).namespaced {
        object["metadata"]["namespace"] = json!("");
    } else if object["metadata"].get("namespace").is_none_or(|namespace| namespace == "") {
        object["metadata"]["namespace"] = json!("default");
    }
    if object["metadata"].get("resourceVersion").is_some() {
        return;
    }
    let ready = || json!([{"type": "Ready", "status": "True"}]);
    let has = |field: &str| object["spec"].get(field).is_some();
    match source {
        Source::Nodes => fill(object, &["status", "conditions"], ready()),
        Source::Pods if has("nodeName") => {
            fill(object, &["status"], json!({"phase": "Running", "conditions": ready()}))
        }
        Source::Claims if has("volumeName") && object["status"]["phase"] != "Pending" => {
            fill(object, &["metadata", "annotations", BIND_COMPLETED_ANNOTATION], json!("yes"));
        }
        Source::Volumes => fill(object, &["status", "phase"], json!("Available")),
        _ => {}
    }
}

/// Sets a field that is absent. A parent of the wrong type is left for decoding to name.
fn fill(object: &mut Value, path: &[&str], value: Value) {
    match (path, object.as_object_mut()) {
        ([last], Some(fields)) => drop(fields.entry(*last).or_insert(value)),
        ([first, rest @ ..], Some(fields)) => fill(fields.entry(*first).or_insert(json!({})), rest, value),
        _ => {}
    }
}
