//! What a question must be, for `api::catalog` to make it a command, an endpoint and an OpenAPI entry.

use std::{fmt, fs, io, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{AuditError, Progress};
use crate::{model::Time, store::Reader};

/// The parameters of something that is answered at once. They travel in a query string, so each is a scalar.
///
/// The comments on the type and its fields are its help. It runs on a thread of its own.
pub trait Question: clap::Args + Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    type Answer: Answer;

    /// `now` is the log's `present`.
    fn answer(&self, reader: &Reader, now: Time) -> impl Future<Output = Result<Self::Answer, AuditError>>;
}

/// Like a `Question`, for what may take minutes. Its parameters travel as JSON.
pub trait Job: clap::Args + Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    type Answer: Answer;

    /// It must end soon after `progress` is cancelled.
    fn run(
        &self,
        reader: &Reader,
        now: Time,
        progress: &Progress,
    ) -> impl Future<Output = Result<Self::Answer, AuditError>>;
}

/// Its `Display` is its text form, in whole lines.
pub trait Answer: Serialize + JsonSchema + fmt::Display {
    fn markdown(&self) -> String {
        let text = self.to_string();
        let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        format!("{fence}text\n{}\n{fence}\n", text.trim_end())
    }

    /// Why a command that has printed this answer should fail all the same.
    fn failure(&self) -> Option<Failure> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{cause}")]
pub struct Failure {
    /// The command's exit status.
    pub status: u8,
    pub cause: String,
}

/// A file's contents. The command reads the file, so that a server never opens a path that it is sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Upload {
    /// What messages call it.
    pub name: String,
    pub text: String,
}

/// Reads the file at a path, or standard input for `-`.
impl FromStr for Upload {
    type Err = io::Error;

    fn from_str(path: &str) -> io::Result<Self> {
        let (name, text) = match path {
            "-" => ("standard input", io::read_to_string(io::stdin())?),
            _ => (path, fs::read_to_string(path)?),
        };
        Ok(Self { name: name.into(), text: text.trim_start_matches('\u{feff}').into() })
    }
}
