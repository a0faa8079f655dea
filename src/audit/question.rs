//! What a question must be, for `api::catalog` to make it a command, an endpoint and an OpenAPI entry.

use std::{fmt, path::Path, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{AuditError, Progress};
use crate::{
    manifest::{ManifestError, SizeLimit},
    model::Time,
    store::Reader,
};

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

impl Upload {
    /// Reads the file at a path, or standard input for `-`.
    pub fn read(path: &str, limit: SizeLimit) -> Result<Self, ManifestError> {
        Ok(match path {
            "-" => Self { name: "standard input".into(), text: limit.read_standard_input()? },
            _ => Self { name: path.into(), text: limit.read_file(Path::new(path))? },
        })
    }
}

impl FromStr for Upload {
    type Err = ManifestError;

    fn from_str(path: &str) -> Result<Self, ManifestError> {
        Self::read(path, SizeLimit::ORDINARY)
    }
}
