//! YAML text, within the limits of `docs/files.md`.

use std::{cell::Cell, fmt};

use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
pub use serde_saphyr::DuplicateKeyPolicy as Repeats;
use serde_saphyr::{
    Error as YamlError, MessageFormatter, Options, Spanned, UserMessageFormatter, budget::BudgetBreach,
    options::NonFiniteFloatPolicy,
};

use super::{
    ManifestError, Piece, item_kind,
    tree::{Branch, MAX_DEPTH, MAX_VALUES, Tree, repeated, too_deep, too_many_values},
};

/// What aliases may add to the text of a file.
const MAX_ALIASED_BYTES: usize = 16 << 20;

/// Reads a file that is one document. `None` if it is empty.
pub fn single_document<T: DeserializeOwned>(text: &str, repeats: Repeats) -> Result<Option<T>, ManifestError> {
    let text = text.trim_start_matches('\u{feff}');
    let options = || options(text, MAX_VALUES, repeats);
    // Broken syntax often shows first as a value of the wrong type.
    let root_cause = |error| read::<IgnoredAny>(text, options(), too_many_values).err().unwrap_or(error);
    let mut documents = read(text, options(), too_many_values).map_err(root_cause)?.into_iter();
    match (documents.next(), documents.next()) {
        (_, Some(Spanned { referenced, .. })) => {
            Err(ManifestError::at(referenced.line(), "a second document starts here; this kind of file holds one"))
        }
        (first, None) => Ok(first.map(|first| first.value)),
    }
}

pub fn each_piece(
    text: &str,
    mut take: impl FnMut(Piece, &str) -> Result<(), ManifestError>,
) -> Result<(), ManifestError> {
    // Only aliases give a text more values than bytes.
    for document in read(text, options(text, text.len() + MAX_VALUES, Repeats::Error), too_many_aliases)? {
        let Document { listed, rest, items } = document.value;
        let rest = rest.map(|json| Piece { line: document.referenced.line(), json: json.into() });
        rest.into_iter().chain(items).try_for_each(|piece| take(piece, &listed))?;
    }
    Ok(())
}

fn options(text: &str, max_values: usize, repeats: Repeats) -> Options {
    serde_saphyr::options! {
        // Values and bytes are counted with aliases expanded, and they bound all the rest.
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: max_values,
            max_total_scalar_bytes: text.len() + MAX_ALIASED_BYTES,
            max_events: usize::MAX,
            max_documents: usize::MAX,
            max_aliases: usize::MAX,
            max_anchors: usize::MAX,
            max_merge_keys: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
        duplicate_keys: repeats,
        emit_comments: false,
        // kubectl writes a commit such as 123e4567 without quotes, since no float is that large.
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        strict_booleans: true,
        // JSON has no other way to write a priority.
        coerce_quoted_scalars: true,
        // As kubectl reads 010.
        legacy_octal_numbers: true,
        with_snippet: false,
    }
}

fn too_many_aliases() -> String {
    "its aliases expand to over the limit; write some of them out".into()
}

fn read<T: DeserializeOwned>(
    text: &str,
    options: Options,
    too_many: fn() -> String,
) -> Result<Vec<Spanned<T>>, ManifestError> {
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let cause = cause(&error, too_many);
        error.location().map_or_else(|| ManifestError::new(&cause), |place| ManifestError::at(place.line(), &cause))
    })
}

fn cause(error: &YamlError, too_many: fn() -> String) -> String {
    match error {
        YamlError::AliasError { error, .. } => cause(error, too_many),
        YamlError::DuplicateMappingKey { key: Some(key), .. } => repeated(key),
        YamlError::Budget { breach: BudgetBreach::Depth { .. }, .. } => too_deep(),
        YamlError::Budget { breach: BudgetBreach::Nodes { .. }, .. } => too_many(),
        YamlError::Budget { .. } | YamlError::AliasReplayLimitExceeded { .. } => too_many_aliases(),
        // The scanner looks ahead, and so meets a limit of its own first.
        YamlError::ExternalMessage { msg, .. } if msg.contains("recursion limit") => too_deep(),
        YamlError::ExternalMessage { .. } => format!("not valid YAML: {}", UserMessageFormatter.format_message(error)),
        _ => UserMessageFormatter.format_message(error).into_owned(),
    }
}

/// The items of a list are kept as JSON text, which is a small part of the size of their trees.
#[derive(Default)]
struct Document {
    /// The kind of its items.
    listed: String,
    items: Vec<Piece<'static>>,
    /// The document itself, unless it is a list.
    rest: Option<String>,
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Document {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or a list")
    }

    /// It is refused later, with its line. An error here would quote what may be a file of credentials.
    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(Self { rest: Some(compact(&"".into())), ..self })
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut from: A) -> Result<Self, A::Error> {
        while let Some(Spanned { value: Tree(item), referenced, .. }) = from.next_element()? {
            self.items.push(Piece { line: referenced.line(), json: compact(&item).into() });
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Self, A::Error> {
        let (mut fields, mut items, values) = (Map::new(), None, Cell::default());
        while let Some(key) = from.next_key::<String>()? {
            if key == "items" {
                items = Some(from.next_value::<Self>()?).filter(|list| list.rest.is_none()).map(|list| list.items);
            } else if fields.insert(key.clone(), from.next_value_seed(Branch::root(&values))?).is_some() {
                return Err(Error::custom(repeated(&key)));
            }
        }
        // kubectl writes the kind after the items, so a dump that was cut short is no list.
        Ok(match fields.get("kind").and_then(Value::as_str).and_then(item_kind).zip(items) {
            Some((listed, items)) => Self { listed: listed.into(), items, rest: None },
            None => Self { rest: Some(compact(&fields.into())), ..self },
        })
    }
}

fn compact(value: &Value) -> String {
    let mut json = value.to_string();
    json.shrink_to_fit();
    json
}
