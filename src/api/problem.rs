//! Errors as RFC 9457 problem details.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::{HeaderValue, StatusCode, header};

use crate::{audit::AuditError, store::Trouble};

pub struct Problem {
    status: StatusCode,
    detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string() }
    }
}

impl From<AuditError> for Problem {
    fn from(error: AuditError) -> Self {
        let status = match &error {
            AuditError::Invalid(_) => StatusCode::BAD_REQUEST,
            AuditError::NotFound(_) => StatusCode::NOT_FOUND,
            AuditError::Store(error) => match error.trouble {
                Trouble::Missing | Trouble::Busy | Trouble::TimedOut => StatusCode::SERVICE_UNAVAILABLE,
                _ => StatusCode::INTERNAL_SERVER_ERROR,
            },
        };
        Self::new(status, error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, detail } = self;
        let body = serde_json::json!({
            "type": "about:blank", "title": status.canonical_reason(), "status": status.as_u16(), "detail": detail,
        });
        (status, [(header::CONTENT_TYPE, HeaderValue::from_static("application/problem+json"))], Json(body))
            .into_response()
    }
}
