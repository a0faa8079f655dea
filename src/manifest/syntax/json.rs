//! JSON text, cut into pieces without being copied.

use serde::Deserialize;
use serde_json::{Deserializer, Value, value::RawValue};

use super::{ManifestError, Piece, item_kind, tree::Tree};
use crate::manifest::text::line_ends;

#[derive(Deserialize)]
struct List<'a> {
    kind: String,
    #[serde(borrow)]
    items: Vec<&'a RawValue>,
}

/// `None` if the text is left to YAML, which would find a meaning in much broken JSON.
pub fn documents(text: &str) -> Result<Option<Vec<&RawValue>>, ManifestError> {
    let start = text.trim_start_matches(|c: char| c == '[' || c.is_whitespace()).strip_prefix('{');
    if !start.is_some_and(|rest| rest.trim_start().starts_with('"')) {
        return Ok(None);
    }
    let (mut stream, mut documents) = (Deserializer::from_str(text).into_iter(), Vec::new());
    while let Some(document) = stream.next() {
        match document {
            Ok(document) => documents.push(document),
            // YAML's separators or comments, between documents.
            Err(_) if text[stream.byte_offset()..].trim_start().starts_with(['-', '.', '#']) => return Ok(None),
            Err(error) => return Err(blame(&error, 1)),
        }
    }
    Ok(Some(documents))
}

/// `documents` are slices of `text`.
pub fn each_piece(
    text: &str,
    documents: &[&RawValue],
    mut take: impl FnMut(Piece, &str) -> Result<(), ManifestError>,
) -> Result<(), ManifestError> {
    let (mut counted, mut line) = (0, 1);
    for document in documents {
        let (listed, items) = open(document).unwrap_or_else(|| (String::new(), vec![document]));
        for json in items.into_iter().map(RawValue::get) {
            let start = json.as_ptr().addr() - text.as_ptr().addr();
            line += line_ends(&text.as_bytes()[counted..start]);
            counted = start;
            take(Piece { line, json: json.into() }, &listed)?;
        }
    }
    Ok(())
}

/// The items of an array or a List, and their kind.
fn open(document: &RawValue) -> Option<(String, Vec<&RawValue>)> {
    if document.get().starts_with('[') {
        return Some((String::new(), serde_json::from_str(document.get()).ok()?));
    }
    let List { kind, items } = serde_json::from_str(document.get()).ok()?;
    Some((item_kind(&kind)?.into(), items))
}

pub fn tree(json: &str, first_line: u64) -> Result<Value, ManifestError> {
    serde_json::from_str(json).map(|Tree(value)| value).map_err(|error| blame(&error, first_line))
}

fn blame(error: &serde_json::Error, first_line: u64) -> ManifestError {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    let line = first_line + (error.line() as u64).saturating_sub(1);
    ManifestError::at(line, if error.is_data() { cause.into() } else { format!("not valid JSON: {cause}") })
}
