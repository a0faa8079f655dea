//! The priority expander's ConfigMap.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{ManifestError, Repeats, meta::Metadata, re2, single_document};
use crate::model::*;

pub const PRIORITY_CONFIG_MAP: &str = "cluster-autoscaler-priority-expander";

/// What a ConfigMap can hold.
const MAX_BYTES: usize = 1 << 20;

/// Reads a YAML map from priority to a list of Go regular expressions.
pub fn priorities(text: &str) -> Result<Priorities, ManifestError> {
    table(text, Repeats::Error)
}

fn table(text: &str, repeats: Repeats) -> Result<Priorities, ManifestError> {
    const SHAPE: &str = "expected a map from priority to patterns, such as `50: [\".*spot.*\"]`";
    if text.len() > MAX_BYTES {
        return Err(ManifestError::new("the table is over the limit of 1 MiB"));
    }
    let table: Option<BTreeMap<i64, Option<Vec<String>>>> =
        single_document(text, repeats).map_err(|error| ManifestError::new(format!("{SHAPE}: {error}")))?;
    let table = table.ok_or_else(|| ManifestError::new(format!("the text is empty: {SHAPE}")))?;
    let rows = table.into_iter().map(|(priority, patterns)| {
        let patterns = patterns.iter().flatten().map(|pattern| checked(priority, pattern));
        Ok((priority, patterns.collect::<Result<_, _>>()?))
    });
    rows.collect::<Result<_, _>>().map(Priorities)
}

fn checked(priority: i64, pattern: &str) -> Result<Str, ManifestError> {
    let translated = re2::translate(pattern);
    if let Err(error) = regex::Regex::new(&translated) {
        // The lines before the last draw the pattern as translated, which its author would not recognise.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        return Err(ManifestError::new(format!(
            "priority {priority}: {pattern:?} is not a regular expression: {cause}"
        )));
    }
    Ok(translated.into())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ConfigMap {
    pub metadata: Metadata,
    data: Data,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    priorities: Option<String>,
}

impl ConfigMap {
    pub fn object(self) -> Object {
        let text = self.data.priorities.ok_or_else(|| ManifestError::new("the key `priorities` is missing"));
        // A table that steers Cluster Autoscaler today must steer tidelog alike.
        match text.and_then(|text| table(&text, Repeats::LastWins)) {
            Ok(priorities) => Object::Priorities(priorities),
            Err(error) => Object::BadPriorities { error: error.to_string().into() },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, matching, other) in [
            ("spot", "a-spot-b", "a-sp0t-b"),
            (r"^\Qa.b\E$", "a.b", "axb"),
            (r"^\d+$", "42", "٤٢"),
            (r"^\w+$", "a_1", "é"),
            (r"^[\d-]+$", "1-2", "a"),
            (r"^[a&&b]$", "&", "c"),
            (r"^[[]$", "[", "]"),
            (r"^[]a]$", "]", "b"),
            (r"^[[:alpha:]]$", "q", "1"),
            (r"^a{,2}$", "a{,2}", "aa"),
            (r"^a{2}$", "aa", "a{2}"),
            (r"\<a\>", "<a>", "a"),
            (r"^\101\p{^Greek}$", "Ab", "Aβ"),
            (r"(?i)\bgpu\b", "éGPU", "xgpu"),
        ] {
            let regex = regex::Regex::new(&checked(1, pattern).unwrap()).unwrap();
            assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern} became {regex}");
        }
    }

    #[test]
    fn a_table_reads_the_same_with_a_byte_order_mark_and_crlf() {
        let table = Priorities([(-1, vec![]), (10, vec![".*".into(), "7".into()])].into());
        assert_eq!(priorities("10:\n  - .*\n  - 7\n-1:\n").as_ref(), Ok(&table));
        assert_eq!(priorities("\u{feff}10:\r\n  - .*\r\n  - 7\r\n-1:\r\n"), Ok(table));
    }

    #[test]
    fn a_bad_table_is_refused_in_one_line() {
        for (text, cause) in [
            ("", "empty"),
            ("high: [a]", "expected a map"),
            ("10: a", "expected a map"),
            ("10: ['*spot']", r#"priority 10: "*spot" is not a regular expression"#),
            ("10: ['(?=a)']", "not a regular expression"),
            ("10: ['[a']", "not a regular expression"),
        ] {
            let error = priorities(text).unwrap_err().to_string();
            assert!(error.contains(cause) && !error.contains('\n'), "{text}: {error}");
        }
    }
}
