//! Errors as RFC 9457 problem details.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{StatusCode, header};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{audit::AuditError, store::Trouble};

pub const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    r#type: String,
    title: String,
    status: u16,
    /// The cause, and what to do about it.
    pub detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        let title = status.canonical_reason().unwrap_or_default().into();
        Self { r#type: "about:blank".into(), title, status: status.as_u16(), detail: detail.to_string() }
    }

    pub fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn internal(detail: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }
}

impl From<AuditError> for Problem {
    fn from(error: AuditError) -> Self {
        let status = match &error {
            AuditError::Invalid(_) => StatusCode::BAD_REQUEST,
            AuditError::NotFound(_) => StatusCode::NOT_FOUND,
            AuditError::Cancelled => StatusCode::CONFLICT,
            AuditError::Store(error) => match error.trouble {
                Trouble::Dropped(_) => StatusCode::NOT_FOUND,
                Trouble::Missing | Trouble::Busy | Trouble::TimedOut | Trouble::Thinned | Trouble::Unreachable(_) => {
                    StatusCode::SERVICE_UNAVAILABLE
                }
                _ => StatusCode::INTERNAL_SERVER_ERROR,
            },
        };
        Self::new(status, error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(self)).into_response()
    }
}
