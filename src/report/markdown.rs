//! Markdown in which users' text stays text.

use super::printable;

pub fn escape(text: &str) -> String {
    let escaped = |c| "\\`*_[]<>|~&#@".contains(c).then_some('\\').into_iter().chain([c]);
    printable(text).chars().flat_map(escaped).collect()
}

pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| format!("| {} |\n", cells.map(|cell| escape(&cell)).join(" | "));
    let head = line(head.map(String::from)) + &"|---".repeat(N) + "|\n";
    rows.into_iter().fold(head, |text, row| text + &line(row))
}
