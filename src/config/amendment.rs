//! Flags as a change to a policy, and a policy as flags.

use super::{
    Config, ConfigError, contradiction,
    flag::{Flag, Treatment},
    syntax::CommandLine,
    table,
};
use crate::{model::Policy, report::scrub};

/// The flags of a command line that can change a decision.
#[derive(Clone, Debug, Default)]
pub struct Amendment {
    flags: Vec<(&'static Flag, String)>,
    /// The values of `--nodes`.
    pub nodes: Vec<String>,
    /// The names of the other flags.
    pub idle: Vec<&'static str>,
}

impl Amendment {
    pub fn parse(args: &[String]) -> Result<Self, ConfigError> {
        let line = CommandLine::read(args.iter().cloned())?;
        if let Some(stray) = line.first_stray() {
            return Err(ConfigError(format!("{:?} is not a flag: write each as --name=value", scrub(stray))));
        }
        line.notes()?;
        let (mut amendment, mut trial) = (Self::default(), Config::default());
        for (flag, value) in line.in_force() {
            if flag.shapes_policy() {
                flag.apply(value, &mut trial)?;
                amendment.flags.push((flag, value.clone()));
            } else if flag.name == "nodes" {
                amendment.nodes.push(value.clone());
            } else if !amendment.idle.contains(&flag.name) {
                amendment.idle.push(flag.name);
            }
        }
        contradiction(&trial, &line).map_or(Ok(amendment), |cause| Err(ConfigError(cause.into())))
    }

    /// A flag that repeats replaces the policy's list, and does not add to it.
    pub fn apply(&self, policy: Policy) -> Policy {
        let mut config = Config { policy, ..Config::default() };
        for (flag, _) in &self.flags {
            if let Treatment::Honoured(field) = flag.treatment {
                field(&mut config).clear();
            }
            if flag.name == "max-graceful-termination-sec" {
                config.policy.drain.priority_bands.clear();
            }
        }
        for (flag, value) in &self.flags {
            flag.apply(value, &mut config).expect("it was tried when it was parsed");
        }
        config.policy
    }
}

/// Each setting of a policy, by the name of its flag, with its value as that flag would give it.
pub fn policy_flags(policy: &Policy) -> Vec<(&'static str, String)> {
    let mut config = Config { policy: policy.clone(), ..Config::default() };
    let mut flags: Vec<_> = table::flags().filter(|flag| flag.shapes_policy()).collect();
    flags.dedup_by_key(|flag| flag.setting);
    let value = |flag: &Flag| match flag.treatment {
        Treatment::Honoured(field) => Some((flag.name, field(&mut config).describe().1)),
        _ => None,
    };
    flags.into_iter().filter_map(value).collect()
}
