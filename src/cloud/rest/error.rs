//! How a call failed, and what that says about its effect.

use std::{fmt::Display, time::Duration};

use http::StatusCode;
use serde_json::Value;

use super::{Reply, Request};
use crate::{model::*, report::scrub};

#[derive(Clone, Debug)]
pub struct CallError {
    pub fault: Fault,
    /// The HTTP status, or 0.
    pub status: u16,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It took no effect.
    Refused,
    /// It took no effect, and may succeed after this long.
    Deferred(Duration),
    Unknown,
}

/// How one vendor says what went wrong.
pub struct Signs {
    /// Codes that mean "not now": throttling, or a group that is busy.
    pub later: &'static [&'static str],
    /// Parts of a code or a message, in lower case.
    pub quota: &'static [&'static str],
    pub stock_out: &'static [&'static str],
}

pub fn fault(code: &str, message: impl Display) -> Fault {
    Fault::other(scrub(code), scrub(&message.to_string()))
}

impl CallError {
    pub fn deferred(fault: Fault, wait: Duration) -> Self {
        Self { ending: Ending::Deferred(wait), ..Self::unsent(fault) }
    }

    /// It never left, so it is not held against its group.
    pub fn unsent(fault: Fault) -> Self {
        fault.unreachable().into()
    }

    /// For a step that follows one which took effect.
    pub fn half_way(self) -> Self {
        Self { ending: Ending::Unknown, ..self }
    }

    pub fn is_forbidden(&self) -> bool {
        self.status == 403 && self.ending == Ending::Refused
    }

    pub fn is_not_found(&self) -> bool {
        self.status == 404
    }
}

impl From<Fault> for CallError {
    fn from(fault: Fault) -> Self {
        Self { fault, status: 0, ending: Ending::Refused }
    }
}

impl From<CallError> for Fault {
    fn from(error: CallError) -> Self {
        error.fault
    }
}

impl From<CallError> for Outcome {
    fn from(CallError { fault, ending, .. }: CallError) -> Self {
        if ending == Ending::Unknown { Self::Unknown(fault) } else { Self::Failed(fault) }
    }
}

impl Signs {
    pub const NONE: Self = Self { later: &[], quota: &[], stock_out: &[] };

    /// Types an error of the vendor's, wherever it was found.
    pub fn fault(&self, code: &str, message: &str) -> Fault {
        let text = format!("{code} {message}").to_lowercase();
        let shows = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let kind = match () {
            _ if shows(self.quota) => FaultKind::Quota,
            _ if shows(self.stock_out) => FaultKind::OutOfResources,
            _ => FaultKind::Other,
        };
        Fault { kind, ..fault(code, message) }
    }

    pub(super) fn refusal(&self, request: &Request, reply: &Reply) -> CallError {
        let (code, message) = complaint(reply);
        let fault = self.fault(&code, &format!("{}: {}", request.name, request.without_secrets(message)));
        let is_for_now = matches!(reply.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::PRECONDITION_FAILED);
        let error = match reply.status {
            _ if is_for_now || self.later.contains(&&*code) => {
                CallError::deferred(fault, reply.retry_after().unwrap_or_default())
            }
            status if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                CallError::from(fault).half_way()
            }
            _ => fault.into(),
        };
        CallError { status: reply.status.as_u16(), ..error }
    }
}

/// The code and the message, wherever a vendor puts them. Other text is not quoted: it may be a proxy's page.
fn complaint(reply: &Reply) -> (String, String) {
    const CODES: [&str; 6] =
        ["/error/errors/0/reason", "/error/code", "/error/errorCode", "/reason", "/code", "/error"];
    const MESSAGES: [&str; 6] = ["/error/message", "/error_description", "/message", "/detail", "/title", "/error"];
    let (json, text) = (serde_json::from_slice::<Value>(&reply.body).unwrap_or_default(), reply.text());
    let field = |paths: &[&str]| paths.iter().find_map(|path| json.pointer(path)?.as_str()).map(str::to_owned);
    let element = |name: &str| {
        let (_, rest) = text.split_once(&format!("<{name}>"))?;
        Some(quick_xml::escape::unescape(rest.split_once('<')?.0).ok()?.into_owned())
    };
    let code = field(&CODES).or_else(|| element("Code")).filter(|code| !code.is_empty() && !code.contains(' '));
    let message = field(&MESSAGES).or_else(|| element("Message"));
    (
        code.unwrap_or_else(|| format!("Http{}", reply.status.as_u16())),
        message.unwrap_or_else(|| format!("HTTP {}", reply.status)),
    )
}
