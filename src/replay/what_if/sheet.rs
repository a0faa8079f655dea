//! The frame that what-if and tune share, as text and as Markdown.

use std::fmt::Write as _;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Measures, Study};
use crate::{
    model::{Span, Time},
    replay::{Gap, Opening},
    report::{markdown, printable},
};

/// What was replayed, and how well the simulator matches it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Basis {
    #[serde(flatten)]
    pub opening: Opening,
    pub since: Time,
    pub until: Time,
    pub gaps: Vec<Gap>,
    pub recorded: Measures,
    /// The recorded settings, simulated.
    pub baseline: Measures,
    pub assumptions: Vec<String>,
}

pub struct Sheet {
    is_markdown: bool,
    text: String,
}

impl Basis {
    pub fn of(study: Study, baseline: Measures) -> Self {
        let assumptions = study.assumptions();
        let Study { opening, period, recorded, .. } = study;
        Self {
            opening,
            since: period.times.start,
            until: period.times.end,
            gaps: period.gaps,
            recorded,
            baseline,
            assumptions,
        }
    }

    pub fn write(&self, is_markdown: bool, body: impl FnOnce(&mut Sheet)) -> String {
        let text = if is_markdown { self.opening.markdown() } else { self.opening.to_string() };
        let mut sheet = Sheet { is_markdown, text };
        let length = Span::seconds((self.until - self.since).0 / 1000);
        sheet.paragraph(&format!("From {} to {} ({length}).", self.since, self.until));
        body(&mut sheet);
        let gaps = self.gaps.iter().map(|Gap { from, until, cause }| format!("{from} to {until}: {cause}"));
        sheet.list("The record has gaps, in which demand is taken to have stood still:", gaps);
        sheet.list("Assumptions:", self.assumptions.iter().cloned());
        sheet.text
    }
}

impl Sheet {
    pub fn paragraph(&mut self, text: &str) {
        self.text += &format!("\n{}\n", self.escape(text));
    }

    /// Nothing, if there is no item.
    pub fn list(&mut self, title: &str, items: impl Iterator<Item = String>) {
        let items: String = items.map(|item| format!("- {}\n", self.escape(&item))).collect();
        if !items.is_empty() {
            self.paragraph(title);
            self.text += if self.is_markdown { "\n" } else { "" };
            self.text += &items;
        }
    }

    pub fn table<const N: usize>(&mut self, head: [&str; N], rows: Vec<[String; N]>) {
        self.text.push('\n');
        if self.is_markdown {
            return self.text += &markdown::table(head, rows);
        }
        let rows: Vec<_> =
            [head.map(String::from)].into_iter().chain(rows).map(|row| row.map(|it| printable(&it))).collect();
        let widths: [usize; N] =
            std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
        for row in rows {
            let line = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect::<Vec<_>>();
            writeln!(self.text, "{}", line.join("  ").trim_end()).ok();
        }
    }

    fn escape(&self, text: &str) -> String {
        if self.is_markdown { markdown::escape(text) } else { printable(text) }
    }
}
