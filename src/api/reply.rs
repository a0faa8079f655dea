//! An answer in the form that was asked for.

use axum::response::{IntoResponse, Response};
use http::{HeaderMap, header};

use crate::{
    audit::{Answer, Failure},
    report::printable,
};

/// Carries an answer's `Failure`, as a query string.
pub(super) const FAILURE_HEADER: &str = "tidelog-failure";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
}

impl Format {
    pub(super) const ALL: [Self; 3] = [Self::Text, Self::Json, Self::Markdown];

    pub(super) fn media_type(self) -> &'static str {
        match self {
            Self::Text => "text/plain",
            Self::Json => "application/json",
            Self::Markdown => "text/markdown",
        }
    }

    /// The first that `Accept` lists, or JSON.
    pub(super) fn accepted(headers: &HeaderMap) -> Self {
        let accept = headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok()).unwrap_or_default();
        let known = |listed: &str| Self::ALL.into_iter().find(|format| listed.trim() == format.media_type());
        accept.split([',', ';']).find_map(known).unwrap_or(Self::Json)
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub format: Format,
    pub body: String,
    pub failure: Option<Failure>,
}

pub trait Render {
    fn render(&self, format: Format) -> Reply;
}

impl<A: Answer> Render for A {
    fn render(&self, format: Format) -> Reply {
        let lines = |text: String| text.lines().map(|line| printable(line) + "\n").collect();
        let body = match format {
            Format::Text => lines(self.to_string()),
            Format::Markdown => lines(self.markdown()),
            Format::Json => serde_json::to_string(self).expect("an answer's maps have text for keys") + "\n",
        };
        Reply { format, body, failure: self.failure() }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let charset = if self.format == Format::Json { "" } else { "; charset=utf-8" };
        let failure = self.failure.and_then(|failure| serde_urlencoded::to_string(failure).ok());
        let content_type = [(header::CONTENT_TYPE, format!("{}{charset}", self.format.media_type()))];
        (content_type, failure.map(|failure| [(FAILURE_HEADER, failure)]), self.body).into_response()
    }
}
