//! `-o`, and printing an answer.

use std::io::{self, Write};

use crate::{
    api::{Format, Render, Reply},
    audit::Answer,
};

#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// The form of the answer
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "text")]
    pub format: Format,
}

impl Output {
    pub fn print(self, answer: &impl Answer) -> anyhow::Result<()> {
        print(answer.render(self.format))
    }
}

pub fn print(reply: Reply) -> anyhow::Result<()> {
    let printed = io::stdout().write_all(reply.body.as_bytes());
    // A closed pipe must not hide a failure from the exit status.
    match reply.failure {
        Some(failure) => Err(failure.into()),
        None => Ok(printed?),
    }
}
