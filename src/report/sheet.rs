//! A short report, laid out once for both a terminal and Markdown.

use std::fmt;

use super::{markdown, printable};

#[derive(Default)]
pub struct Sheet(Vec<Block>);

enum Block {
    Title(String),
    Heading(String),
    Sentences(Vec<String>),
    /// The first row is the head.
    Table(Vec<Vec<String>>),
}

impl Sheet {
    pub fn title(self, title: String) -> Self {
        self.with(Block::Title(title))
    }

    pub fn sentences(self, sentences: impl IntoIterator<Item: ToString>) -> Self {
        let sentences: Vec<_> = sentences.into_iter().map(|sentence| sentence.to_string()).collect();
        if sentences.is_empty() { self } else { self.with(Block::Sentences(sentences)) }
    }

    /// A table with no rows is left out, with its heading.
    pub fn table<const N: usize>(
        self,
        heading: Option<&str>,
        head: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        let rows: Vec<_> = std::iter::once(head.map(String::from)).chain(rows).map(Vec::from).collect();
        match heading {
            _ if rows.len() == 1 => self,
            Some(heading) => self.with(Block::Heading(heading.into())).with(Block::Table(rows)),
            None => self.with(Block::Table(rows)),
        }
    }

    pub fn markdown(&self) -> String {
        let block = |block: &Block| match block {
            Block::Title(text) => format!("# {}\n", markdown::escape(text)),
            Block::Heading(text) => format!("## {}\n", markdown::escape(text)),
            Block::Sentences(sentences) => sentences.iter().map(|it| format!("- {}\n", markdown::escape(it))).collect(),
            Block::Table(rows) => markdown::grid(rows),
        };
        self.0.iter().map(block).collect::<Vec<_>>().join("\n")
    }

    fn with(mut self, block: Block) -> Self {
        self.0.push(block);
        self
    }
}

impl fmt::Display for Sheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut needs_space = false;
        for block in &self.0 {
            if std::mem::replace(&mut needs_space, !matches!(block, Block::Heading(_))) {
                writeln!(f)?;
            }
            match block {
                Block::Title(text) => writeln!(f, "{}", printable(text))?,
                Block::Heading(text) => writeln!(f, "{}:", printable(text))?,
                Block::Sentences(sentences) => sentences.iter().try_for_each(|it| writeln!(f, "{}", printable(it)))?,
                Block::Table(rows) => columns(f, rows)?,
            }
        }
        Ok(())
    }
}

fn columns(f: &mut fmt::Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let mut rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    rows[0].iter_mut().for_each(|cell| cell.make_ascii_uppercase());
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    rows.iter().try_for_each(|row| {
        let padded = |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count());
        writeln!(f, "{}", row.iter().zip(&widths).map(padded).collect::<String>().trim_end())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_text_in_both_forms() {
        let rows = [["a|b".into(), "\x1b[2J".into()]];
        let sheet =
            Sheet::default().sentences(["<b>"]).table(Some("None"), ["X"], []).table(None, ["Name", "Why"], rows);
        assert!(sheet.to_string().starts_with("<b>\n\nNAME  WHY\na|b   \\"), "{sheet}");
        assert!(
            sheet.markdown().starts_with("- \\<b\\>\n\n| Name | Why |\n|---|---|\n| a\\|b | "),
            "{}",
            sheet.markdown()
        );
        assert!(!(sheet.to_string() + &sheet.markdown()).contains('\x1b'));
    }
}
