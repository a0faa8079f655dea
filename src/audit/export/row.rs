//! An event as the API gives it, read back to be a line of text or of CSV.

use std::fmt;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{audit::query::write_lines, model::Uid, report::Line, store::Position};

#[derive(Deserialize)]
pub struct Row {
    pub position: Position,
    time: String,
    kind: String,
    decision: Option<Uid>,
    lines: Vec<Line>,
    data: Option<Box<RawValue>>,
}

impl Row {
    /// The byte order mark tells a spreadsheet that the file is UTF-8.
    pub const CSV_HEADER: &str = "\u{feff}position,time,kind,decision,text,data\r\n";

    pub fn csv(&self) -> String {
        let Self { position, time, kind, decision, lines, data } = self;
        let decision = decision.map(|id| id.to_string()).unwrap_or_default();
        let text = lines.iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n");
        let cells: [&str; 5] = [time, kind, &decision, &text, data.as_deref().map_or("", RawValue::get)];
        format!("{position},{}\r\n", cells.map(cell).join(","))
    }
}

/// Quoted, and never a formula.
fn cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_lines(f, &self.time, self.decision, &self.lines)
    }
}

#[test]
fn text_stays_text_in_a_spreadsheet() {
    let row =
        r#"{"position":7,"time":"T","kind":"gap","lines":[{"level":"info","text":" =1+1, \"x\""}],"data":{"a":1}}"#;
    let csv = serde_json::from_str::<Row>(row).unwrap().csv();
    assert_eq!(csv.strip_suffix("\r\n"), Some(r#"7,"T","gap","","' =1+1, ""x""","{""a"":1}""#));
    assert_eq!(["@A1", "-2", "\t+3"].map(cell), ["\"'@A1\"", "\"'-2\"", "\"'\t+3\""]);
}
