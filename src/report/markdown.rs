//! Markdown in which users' text stays text.

use super::printable;

pub fn escape(text: &str) -> String {
    let escaped = |c| "\\`*_[]<>|~&#@".contains(c).then_some('\\').into_iter().chain([c]);
    printable(text).chars().flat_map(escaped).collect()
}

pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    grid(&std::iter::once(head.map(String::from)).chain(rows).map(Vec::from).collect::<Vec<_>>())
}

/// The first row is the head.
pub(super) fn grid(rows: &[Vec<String>]) -> String {
    let line =
        |cells: &[String]| format!("| {} |\n", Vec::from_iter(cells.iter().map(|cell| escape(cell))).join(" | "));
    let head = line(&rows[0]) + &"|---".repeat(rows[0].len()) + "|\n";
    rows[1..].iter().fold(head, |text, row| text + &line(row))
}
