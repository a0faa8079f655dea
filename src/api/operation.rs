//! A question or a job with its types erased, so that both front doors can treat all alike.

use clap::ArgMatches;
use futures::{FutureExt, future::LocalBoxFuture};
use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings};
use serde::{Deserializer, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::reply::Render;
use crate::{
    audit::{self, AuditError, Job, Progress, Question},
    store::Reader,
};

pub struct Operation {
    /// The command's words.
    pub name: &'static str,
    pub is_job: bool,
    pub is_hidden: bool,
    path: Option<&'static str>,
    pub arguments: fn(clap::Command) -> clap::Command,
    /// The arguments as they travel: a query string, or JSON for a job.
    pub encode: fn(&ArgMatches) -> anyhow::Result<String>,
    pub decode: fn(&[u8]) -> Result<Work, AuditError>,
    pub(super) parameters: fn() -> Schema,
    pub(super) answer: fn(&mut SchemaGenerator) -> Schema,
}

/// It may compute without yielding, so it needs a thread of its own.
pub type Work =
    Box<dyn FnOnce(Reader, Progress) -> LocalBoxFuture<'static, Result<Box<dyn Render>, AuditError>> + Send>;

pub const fn question<Q: Question>(name: &'static str) -> Operation {
    Operation {
        name,
        is_job: false,
        is_hidden: false,
        path: None,
        arguments: Q::augment_args,
        encode: |matches| Ok(serde_urlencoded::to_string(Q::from_arg_matches(matches)?)?),
        decode: |query| {
            let question: Q = from_query(query)?;
            Ok(work(async move |reader, _| question.answer(&reader, audit::present(&reader).await?).await))
        },
        parameters: parameters::<Q>,
        answer: SchemaGenerator::subschema_for::<Q::Answer>,
    }
}

pub const fn job<J: Job>(name: &'static str) -> Operation {
    Operation {
        name,
        is_job: true,
        is_hidden: false,
        path: None,
        arguments: J::augment_args,
        encode: |matches| Ok(serde_json::to_string(&J::from_arg_matches(matches)?)?),
        decode: |body| {
            let job: J = from_json(body)?;
            Ok(work(async move |reader, progress| job.run(&reader, audit::present(&reader).await?, &progress).await))
        },
        parameters: parameters::<J>,
        answer: SchemaGenerator::subschema_for::<J::Answer>,
    }
}

impl Operation {
    /// Serves it elsewhere than under its name. `{field}` puts a parameter in the path.
    pub const fn at(self, path: &'static str) -> Self {
        Self { path: Some(path), ..self }
    }

    /// Leaves it out of the help, since another command is built on it.
    pub const fn hidden(self) -> Self {
        Self { is_hidden: true, ..self }
    }

    /// Whether it covers the period between `since` and `until`, rather than a moment, a page or the whole log.
    pub(super) fn covers_a_period(&self) -> bool {
        let schema = (self.parameters)();
        let has = |name| schema.get("properties").is_some_and(|properties| properties.get(name).is_some());
        has("since") && !has("cursor")
    }

    pub fn path(&self) -> String {
        self.path.map_or_else(|| format!("/v1/{}", self.name.replace(' ', "/")), String::from)
    }
}

pub(super) fn work<A: Render + 'static>(
    run: impl AsyncFnOnce(Reader, Progress) -> Result<A, AuditError> + Send + 'static,
) -> Work {
    Box::new(|reader, progress| async { Ok(Box::new(run(reader, progress).await?) as Box<dyn Render>) }.boxed_local())
}

/// A schema that refers to no other.
pub(super) fn parameters<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().subschema_for::<T>()
}

pub(super) fn from_query<T: DeserializeOwned + JsonSchema>(query: &[u8]) -> Result<T, AuditError> {
    let pairs = form_urlencoded::parse(query);
    checked(pairs.map(|(name, _)| name), serde_urlencoded::Deserializer::new(pairs))
}

fn from_json<T: DeserializeOwned + JsonSchema>(body: &[u8]) -> Result<T, AuditError> {
    let fields: Map<String, Value> = serde_json::from_slice(if body.is_empty() { b"{}" } else { body })
        .map_err(|error| AuditError::Invalid(format!("the body must be a JSON object: {error}")))?;
    checked(fields.keys(), &fields)
}

/// Refuses unknown names by the schema, since serde cannot where a field is flattened.
fn checked<'de, T: DeserializeOwned + JsonSchema>(
    mut names: impl Iterator<Item: AsRef<str>>,
    fields: impl Deserializer<'de>,
) -> Result<T, AuditError> {
    let schema = parameters::<T>();
    let known: Vec<&str> =
        schema.get("properties").and_then(Value::as_object).into_iter().flat_map(Map::keys).map(|key| &**key).collect();
    if let Some(name) = names.find(|name| !known.contains(&name.as_ref())) {
        let advice = if known.is_empty() { "there are none".into() } else { format!("use {}", known.join(", ")) };
        return Err(AuditError::Invalid(format!("{:?} is not a parameter: {advice}", name.as_ref())));
    }
    serde_path_to_error::deserialize(fields).map_err(|error| AuditError::Invalid(error.to_string()))
}
