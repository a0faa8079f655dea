//! The OpenAPI document, made from the catalog and the types themselves.

use schemars::{Schema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use super::{
    CATALOG, Format, Operation,
    jobs::JobStatus,
    operation,
    problem::{self, Problem},
    reply::FAILURE_HEADER,
    stream::Subscription,
};

pub fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut schemas = settings.with(|it| it.definitions_path = "/components/schemas".into()).into_generator();
    let (problem, job) = (schemas.subschema_for::<Problem>(), schemas.subschema_for::<JobStatus>());
    let (mut paths, mut results) = (json!({}), Vec::new());
    for operation in CATALOG {
        let answer = (operation.answer)(&mut schemas);
        if operation.is_job {
            paths[operation.path()]["post"] = submission(operation, &job);
            results.push(answer);
        } else {
            let mut entry = entry(operation.name, &summary(operation), "200", answered(answer.into()));
            entry["parameters"] = parameters(&(operation.parameters)(), &operation.path());
            paths[operation.path()]["get"] = entry;
        }
    }

    let description = "Server-sent events: `id` is a position, and `data` is an item as /v1/events gives it";
    let events = json!({ "description": description, "content": { "text/event-stream": {} } });
    paths["/v1/stream"]["get"] = entry("stream", "Follow the log as it is written", "200", events);
    paths["/v1/stream"]["get"]["parameters"] = parameters(&operation::parameters::<Subscription>(), "");

    let id =
        json!([{ "name": "id", "in": "path", "required": true, "schema": { "type": "string", "format": "uuid" } }]);
    let list = in_json("The jobs", json!({ "type": "array", "items": job }));
    paths["/v1/jobs"]["get"] = entry("jobs", "List jobs, newest first", "200", list);
    paths["/v1/jobs/{id}"] = json!({
        "parameters": id,
        "get": entry("job", "Show a job's state and progress", "200", in_json("The job", job.into())),
        "delete": entry("delete job", "Cancel a job and forget it", "204", json!({ "description": "It is gone" })),
    });
    paths["/v1/jobs/{id}/result"] = json!({
        "parameters": id,
        "get": entry("job result", "Get the answer of a job that has ended", "200", answered(json!({ "anyOf": results }))),
    });

    let problem =
        json!({ "description": "What went wrong", "content": { problem::MEDIA_TYPE: { "schema": problem } } });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "tidelog", "version": crate::BUILD, "description": "Questions put to an autoscaler's log" },
        "paths": paths,
        "components": { "schemas": schemas.take_definitions(true), "responses": { "Problem": problem } },
    })
}

fn entry(name: &str, summary: &str, status: &str, response: Value) -> Value {
    let problem = json!({ "$ref": "#/components/responses/Problem" });
    json!({ "operationId": id(name), "summary": summary, "responses": { status: response, "4XX": problem, "5XX": problem } })
}

fn id(name: &str) -> String {
    name.replace([' ', '-'], "_")
}

fn summary(operation: &Operation) -> String {
    (operation.arguments)(clap::Command::new(operation.name)).get_about().map(ToString::to_string).unwrap_or_default()
}

fn submission(operation: &Operation, job: &Schema) -> Value {
    let link = |name| (id(name), json!({ "operationId": id(name), "parameters": { "id": "$response.body#/id" } }));
    let mut accepted = in_json("The job, which is queued", job.clone().into());
    accepted["links"] = ["job", "job result", "delete job"].map(link).into_iter().collect();
    let mut body = (operation.parameters)();
    body.insert("additionalProperties".into(), false.into());
    let mut entry = entry(operation.name, &summary(operation), "202", accepted);
    entry["requestBody"] = in_json("The parameters", body.into());
    entry
}

fn in_json(description: &str, schema: Value) -> Value {
    json!({ "description": description, "content": { Format::Json.media_type(): { "schema": schema } } })
}

fn answered(schema: Value) -> Value {
    let mut response = in_json("The answer, in the form that Accept asks for", schema);
    for format in [Format::Text, Format::Markdown] {
        response["content"][format.media_type()] = json!({ "schema": { "type": "string" } });
    }
    let description = "Present if the command would fail on this answer: its `status` and `cause`, as a query string";
    response["headers"] = json!({ FAILURE_HEADER: { "description": description, "schema": { "type": "string" } } });
    response
}

fn parameters(fields: &Schema, path: &str) -> Value {
    let required = fields.get("required").and_then(Value::as_array);
    let parameter = |(name, schema): (&String, &Value)| {
        let place = if path.contains(&format!("{{{name}}}")) { "path" } else { "query" };
        let required = required.is_some_and(|names| names.contains(&json!(name)));
        let mut schema = schema.as_object().cloned().map(without_null).unwrap_or_default();
        let description = schema.remove("description").unwrap_or_else(|| "".into());
        json!({ "name": name, "in": place, "required": required, "description": description, "schema": schema })
    };
    fields.get("properties").and_then(Value::as_object).into_iter().flatten().map(parameter).collect()
}

/// A query string has no null: what is optional is left out.
fn without_null(mut schema: Map<String, Value>) -> Map<String, Value> {
    schema.retain(|_, value| !value.is_null());
    for (keyword, null) in [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({ "type": "null" }))] {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
            choices.retain(|choice| *choice != null);
        }
    }
    if let Some(only) = schema.get("type").and_then(Value::as_array).filter(|types| types.len() == 1) {
        schema.insert("type".into(), only[0].clone());
    }
    schema
}
