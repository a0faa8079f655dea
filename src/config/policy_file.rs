//! `--policy-file`: flags that shape decisions, as a YAML mapping, on top of those of the command line.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Amendment, Config, ConfigError, syntax};
use crate::{
    manifest::{Repeats, single_document},
    model::{Expander, Policy},
    report::scrub,
};

/// The flags that a file with this text stands for.
pub fn flags_in(text: &str) -> Result<Vec<String>, ConfigError> {
    let settings = single_document::<BTreeMap<String, Value>>(text, Repeats::Error);
    let settings = settings.map_err(|error| ConfigError(scrub(&error.to_string()).to_string()))?;
    // A file that is being written looks so for a moment.
    let settings = settings.ok_or_else(|| ConfigError("it is empty: for no settings, write {}".into()))?;
    let mut flags = Vec::new();
    for (name, value) in &settings {
        let text = |value: &Value| match value {
            Value::String(text) => Ok(text.clone()),
            Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
            _ => Err(ConfigError(format!("{} needs a value, or a list of values", scrub(name)))),
        };
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(text);
        let (values, flag) = (values.collect::<Result<Vec<_>, _>>()?, syntax::find(name.trim_start_matches('-'))?);
        let values = if flag.repeats() && !values.is_empty() { values } else { vec![values.join(",")] };
        flags.extend(values.iter().map(|value| format!("--{}={value}", flag.name)));
    }
    Ok(flags)
}

impl Config {
    /// The policy under a file with this text.
    pub fn policy_with(&self, text: &str) -> Result<Policy, ConfigError> {
        let amendment = Amendment::parse(&flags_in(text)?)?;
        if let Some(name) = amendment.idle.first().or(amendment.nodes.first().and(Some(&"nodes"))) {
            return Err(ConfigError(format!("--{name} is not part of the policy: give it on the command line")));
        }
        let policy = amendment.apply(self.policy.clone());
        self.require_expander_for(&policy).map(|()| policy)
    }

    pub fn require_expander_for(&self, policy: &Policy) -> Result<(), ConfigError> {
        let is_named = !self.expander_url.is_empty() && self.expander_authority.is_some();
        match policy.scale_up.expanders.contains(&Expander::Grpc) && !is_named {
            true => Err(ConfigError("the grpc expander needs --grpc-expander-url and --grpc-expander-cert".into())),
            false => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::config::parse;

    #[test]
    fn a_file_amends_the_command_line() {
        let config = parse(["--max-nodes-total=9", "--scale-down-unneeded-time=1m", "--startup-taint=old"]).unwrap();
        let same = [
            "--max-nodes-total=9",
            "--scale-down-unneeded-time=5m",
            "--startup-taint=a",
            "--startup-taint=b",
            "--scale-down-enabled=false",
            "--scale-down-utilization-threshold=0.7",
            "--expander=priority,least-waste",
        ];
        let text = "scale-down-unneeded-time: 5m\r\n--startup-taint: [a, b]\r\nscale_down_enabled: false # for now\r\n\
                    scale-down-utilization-threshold: 0.7\r\nexpander: [priority, least-waste]\r\n";
        assert_eq!(config.policy_with(text), Ok(parse(same).unwrap().policy));
        assert_eq!(config.policy_with("{}"), Ok(config.policy));
    }

    #[test]
    fn a_bad_file_says_why() {
        for (text, cause) in [
            ("", "it is empty"),
            ("scale-down-uneeded-time: 5m", "did you mean --scale-down-unneeded-time"),
            ("scale-down-unneeded-time: 5", "--scale-down-unneeded-time=5"),
            ("scale-down-enabled:", "needs a value"),
            ("max-nodes-total: [1, 2]", "--max-nodes-total=1,2"),
            ("store: other.db", "--store is not part of the policy"),
            ("expander: grpc", "--grpc-expander-url"),
            ("max-nodes-total: 1\nmax-nodes-total: 2", "line 2"),
        ] {
            let error = parse([""; 0]).unwrap().policy_with(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
