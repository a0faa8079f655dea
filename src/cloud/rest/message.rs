//! Requests and replies. Text that goes into a path, a query or a form is escaped here.

use std::{
    str::FromStr,
    time::{Duration, SystemTime},
};

use http::{HeaderMap, Method, StatusCode};
use reqwest::Url;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::Value;

use super::fault;
use crate::model::Fault;

/// A longer `Retry-After` is cut to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

/// It has no `Debug`, as it holds credentials.
#[derive(Clone)]
pub struct Request {
    /// The vendor's name for the call, by which rights to it are granted.
    pub name: &'static str,
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub(super) writes: bool,
    pub(super) is_repeatable: bool,
    secrets: Vec<String>,
}

pub struct Reply {
    pub(super) name: &'static str,
    pub status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
}

/// `base` with more segments on its path.
pub fn under(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(segments);
    url
}

impl Request {
    pub fn get(name: &'static str, url: Url) -> Self {
        Self::read(name, Method::GET, url)
    }

    /// A call that changes nothing, whatever its method.
    pub fn read(name: &'static str, method: Method, url: Url) -> Self {
        let (headers, body, secrets) = Default::default();
        Self { name, method, url, headers, body, writes: false, is_repeatable: true, secrets }
    }

    pub fn write(name: &'static str, method: Method, url: Url) -> Self {
        Self { writes: true, is_repeatable: false, ..Self::read(name, method, url) }
    }

    /// For a write that carries a token, by which the server knows a repeat.
    pub fn repeatable(self) -> Self {
        Self { is_repeatable: true, ..self }
    }

    pub fn query(mut self, key: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(key, value);
        // Not every server takes a plus sign for a space.
        self.url.set_query(self.url.query().map(|query| query.replace('+', "%20")).as_deref());
        self
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.set_header(name, value);
        self
    }

    /// `name` is in lower case.
    pub fn set_header(&mut self, name: &'static str, value: impl Into<String>) {
        self.headers.retain(|(known, _)| *known != name);
        self.headers.push((name, value.into()));
    }

    pub fn if_match(self, etag: Option<&str>) -> Self {
        etag.into_iter().fold(self, |request, etag| request.header("if-match", etag))
    }

    pub fn json(self, body: &Value) -> Self {
        Self { body: body.to_string().into(), ..self.header("content-type", "application/json") }
    }

    /// Adds to the form.
    pub fn form(self, fields: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let so_far = String::from_utf8_lossy(&self.body).into_owned();
        let body = form_urlencoded::Serializer::for_suffix(so_far, 0).extend_pairs(fields).finish();
        Self { body: body.into(), ..self.header("content-type", "application/x-www-form-urlencoded") }
    }

    pub fn bearer(mut self, token: &str) -> Self {
        self.set_header("authorization", format!("Bearer {token}"));
        self.holding(token)
    }

    /// Names a credential that it carries, so that an error cannot echo it.
    pub fn holding(mut self, secret: &str) -> Self {
        self.hold(secret);
        self
    }

    pub fn hold(&mut self, secret: &str) {
        self.secrets.extend((!secret.is_empty()).then(|| secret.to_owned()));
    }

    /// The path and the query, as they are sent.
    pub fn target(&self) -> String {
        self.url.query().map_or(self.url.path().into(), |query| format!("{}?{query}", self.url.path()))
    }

    pub(super) fn without_secrets(&self, text: String) -> String {
        self.secrets.iter().fold(text, |text, secret| text.replace(secret, "[redacted]"))
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?;
        let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
        Some(value.parse().ok().map(Duration::from_secs).or_else(until)?.min(LONGEST_PAUSE))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).trim().to_owned()
    }

    /// A field that is null counts as absent.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        let mut json: Value = serde_json::from_slice(&self.body).map_err(|_| self.malformed("it is not JSON"))?;
        drop_nulls(&mut json);
        serde_path_to_error::deserialize(json).map_err(|error| self.misshapen(&error))
    }

    pub fn xml<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        let mut reader = quick_xml::de::Deserializer::from_reader(&self.body[..]);
        serde_path_to_error::deserialize(&mut reader).map_err(|error| self.misshapen(&error))
    }

    pub fn malformed(&self, cause: impl std::fmt::Display) -> Fault {
        fault("MalformedReply", format!("{}: the reply cannot be read, as {cause}", self.name))
    }

    /// The parser's own message may quote a value, and so a token.
    fn misshapen(&self, error: &serde_path_to_error::Error<impl std::fmt::Display>) -> Fault {
        match error.inner().to_string().strip_prefix("missing field ") {
            Some(field) => self.malformed(format!("it lacks {field}")),
            None => self.malformed(format!("`{}` is not of the expected kind", error.path())),
        }
    }
}

fn drop_nulls(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

/// A number that may come as a string.
pub fn lenient<'de, D: Deserializer<'de>, T: FromStr>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    text.parse().map_err(|_| D::Error::custom("expected a number"))
}
