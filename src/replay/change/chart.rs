//! The autoscaler's settings in manifests, such as the output of `helm template`.

use serde_json::Value;

use crate::{
    config::{self, Amendment},
    manifest::{self, PRIORITY_CONFIG_MAP},
    model::Priorities,
};

const ONE_CONTAINER: &str = "expected one container that runs cluster-autoscaler or tidelog with --cloud-provider";

pub fn read(text: &str) -> Result<(Amendment, Option<Priorities>), String> {
    let (mut found, mut table, mut files) = (None, None, Vec::new());
    let take = |object: Value, _| {
        let containers = object["spec"]["template"]["spec"]["containers"].as_array();
        for flags in containers.into_iter().flatten().filter_map(flags) {
            Amendment::parse(&flags).map_err(|error| error.to_string())?;
            if found.replace(flags).is_some() {
                return Err(format!("{ONE_CONTAINER}, and found a second"));
            }
        }
        files.extend(
            object["data"].as_object().filter(|_| object["kind"] == "ConfigMap").cloned().into_iter().flatten(),
        );
        take_table(&object, &mut table)
    };
    manifest::each_object(text, take).map_err(|error| error.to_string())?;
    let flags = with_policy_file(found.ok_or_else(|| format!("{ONE_CONTAINER}, and found 0"))?, &files)?;
    Ok((Amendment::parse(&flags).map_err(|error| error.to_string())?, table))
}

/// `files` are the keys and values of the ConfigMaps, of which the policy file is mounted.
fn with_policy_file(mut flags: Vec<String>, files: &[(String, Value)]) -> Result<Vec<String>, String> {
    let path = flags.iter().rev().find_map(|flag| flag.strip_prefix("--policy-file="));
    let Some(name) = path.and_then(|path| path.rsplit('/').next()) else { return Ok(flags) };
    let text = files.iter().find(|(key, _)| key == name).and_then(|(_, text)| text.as_str());
    let text = text.ok_or_else(|| format!("no ConfigMap has the key {name}, which --policy-file names"))?;
    let outranking = config::flags_in(text).map_err(|error| format!("in {name}: {error}"))?;
    let name_of = |flag: &str| flag.split_once('=').map(|(name, _)| name.to_owned());
    flags.retain(|flag| !outranking.iter().any(|other| name_of(other) == name_of(flag)));
    Ok([flags, outranking].concat())
}

/// Reads the priority expander's ConfigMap, among any other objects, or else just its table.
pub fn priorities(text: &str) -> Result<Priorities, String> {
    let (mut table, mut has_objects) = (None, false);
    let take = |object: Value, _| {
        has_objects |= object.get("kind").is_some();
        if has_objects { take_table(&object, &mut table) } else { Ok(()) }
    };
    manifest::each_object(text, take).map_err(|error| error.to_string())?;
    match has_objects {
        true => table.ok_or_else(|| format!("it has no ConfigMap named {PRIORITY_CONFIG_MAP}")),
        false => manifest::priorities(text).map_err(|error| error.to_string()),
    }
}

fn take_table(object: &Value, table: &mut Option<Priorities>) -> Result<(), String> {
    let name = object["metadata"]["name"].as_str();
    let kind = manifest::kind_of(object).map_err(|error| error.to_string())?;
    if kind != "ConfigMap" || name.is_some_and(|name| name != PRIORITY_CONFIG_MAP) {
        return Ok(());
    }
    let text = object["data"]["priorities"].as_str().ok_or("the ConfigMap has no key `priorities`")?;
    match table.replace(manifest::priorities(text).map_err(|error| format!("in `priorities`: {error}"))?) {
        Some(_) => Err(format!("this is a second ConfigMap {PRIORITY_CONFIG_MAP}; keep one")),
        None => Ok(()),
    }
}

/// `None` for a sidecar, or for an external provider, which takes `--cloud-provider` too but has its own program.
fn flags(container: &Value) -> Option<Vec<String>> {
    let words = ["command", "args"].into_iter().filter_map(|field| container[field].as_array()).flatten();
    let words: Vec<String> = words.map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned)).collect();
    let (program, flags) = words.split_at(words.iter().position(|word| word.starts_with('-'))?);
    let program = program.iter().map(String::as_str).find(|word| *word != "run").or(container["image"].as_str())?;
    let name = program.rsplit('/').next()?.split([':', '@']).next()?;
    let is_autoscaler = ["cluster-autoscaler", "tidelog"].contains(&name);
    let names_provider = flags.iter().any(|flag| flag.starts_with("--cloud-provider"));
    (is_autoscaler && names_provider).then(|| flags.to_vec())
}
