//! YAML and JSON text to objects, one at a time, so that a dump is never held as a tree.

mod json;
mod tree;
mod yaml;

use std::{borrow::Cow, fmt::Display};

use serde_json::Value;
pub use yaml::{Repeats, single_document};

use super::{ManifestError, file::known_kinds};

/// A document, or an item of a list that is one, as JSON.
struct Piece<'a> {
    line: u64,
    json: Cow<'a, str>,
}

/// Hands `take` each object in YAML or JSON text, with its line. Lists and arrays of objects are opened.
pub fn each_object<E: Display>(
    text: &str,
    mut take: impl FnMut(Value, u64) -> Result<(), E>,
) -> Result<(), ManifestError> {
    let text = text.trim_start_matches('\u{feff}');
    let take_piece = |Piece { line, json }: Piece, listed: &str| {
        let mut objects = Vec::new();
        flatten(json::tree(&json, line)?, listed, &mut objects);
        if !objects.iter().all(Value::is_object) {
            return Err(ManifestError::at(line, "expected an object or a list of them, in YAML or JSON"));
        }
        objects.into_iter().try_for_each(|object| take(object, line)).map_err(|cause| ManifestError::at(line, cause))
    };
    match json::documents(text)? {
        Some(documents) => json::each_piece(text, &documents, take_piece),
        None => yaml::each_piece(text, take_piece),
    }
}

/// All the objects in a short text.
pub fn documents(text: &str) -> Result<Vec<Value>, ManifestError> {
    let mut objects = Vec::new();
    each_object(text, |object, _| {
        objects.push(object);
        Ok::<_, ManifestError>(())
    })?;
    Ok(objects)
}

/// The object, or the items of a List.
pub fn opened(document: Value) -> Vec<Value> {
    let mut objects = Vec::new();
    flatten(document, "", &mut objects);
    objects
}

/// `listed` is the kind of the items of the list that it is in, since the API server names that only once.
fn flatten(mut document: Value, listed: &str, objects: &mut Vec<Value>) {
    // A custom kind such as AllowList may have items of any sort.
    if !(document.is_object() || listed.is_empty() || known_kinds().any(|kind| kind == listed)) {
        return;
    }
    if let Some(fields) = document.as_object_mut().filter(|_| !listed.is_empty()) {
        fields.entry("kind").or_insert_with(|| listed.into());
    }
    let listed = document["kind"].as_str().and_then(item_kind).map(str::to_owned);
    match (listed, document.get_mut("items")) {
        (Some(kind), Some(Value::Array(items))) => items.drain(..).for_each(|item| flatten(item, &kind, objects)),
        (Some(_), Some(Value::Null)) => {}
        _ => objects.extend(Some(document).filter(|document| !document.is_null())),
    }
}

/// `Pod` for a `PodList`, and empty for a `List`, whose items name their own.
fn item_kind(kind: &str) -> Option<&str> {
    kind.strip_suffix("List")
}
