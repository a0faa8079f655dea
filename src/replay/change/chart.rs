//! The autoscaler's settings in the output of `helm template`.

use serde_json::Value;

use crate::{config::Amendment, manifest, model::Priorities};

pub fn read(text: &str) -> Result<(Amendment, Option<Priorities>), String> {
    let documents = manifest::documents(text).map_err(|error| error.to_string())?;
    let containers = documents.iter().filter_map(|it| it["spec"]["template"]["spec"]["containers"].as_array());
    let lines: Vec<_> = containers.flatten().filter_map(flags).collect();
    let [flags] = &lines[..] else {
        return Err(format!(
            "expected one container that runs cluster-autoscaler or tidelog with --cloud-provider, and found {}",
            lines.len()
        ));
    };
    let is_table = |it: &&Value| it["kind"] == "ConfigMap" && it["metadata"]["name"] == manifest::PRIORITY_CONFIG_MAP;
    let priorities = documents.iter().find(is_table).map(priorities).transpose()?;
    Ok((Amendment::parse(flags).map_err(|error| error.to_string())?, priorities))
}

pub fn priorities(config_map: &Value) -> Result<Priorities, String> {
    let table = config_map["data"]["priorities"].as_str().ok_or("the ConfigMap has no key `priorities`")?;
    manifest::priorities(table).map_err(|error| error.to_string())
}

/// `None` for a sidecar, or for an external provider, which takes `--cloud-provider` too but has its own program.
fn flags(container: &Value) -> Option<Vec<String>> {
    let words = ["command", "args"].into_iter().filter_map(|field| container[field].as_array()).flatten();
    let words: Vec<&str> = words.filter_map(Value::as_str).collect();
    let (program, flags) = words.split_at(words.iter().position(|word| word.starts_with('-'))?);
    let program = program.iter().find(|word| **word != "run").copied().or(container["image"].as_str())?;
    let name = program.rsplit('/').next()?.split([':', '@']).next()?;
    let is_autoscaler = ["cluster-autoscaler", "tidelog"].contains(&name);
    let names_provider = flags.iter().any(|flag| flag.starts_with("--cloud-provider"));
    (is_autoscaler && names_provider).then(|| flags.iter().map(|flag| flag.to_string()).collect())
}
