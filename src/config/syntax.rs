//! The command line, split as Go's `pflag` splits it.

use super::{ConfigError, field::switch, flag::Flag, table};

#[derive(Default)]
pub struct CommandLine {
    pub flags: Vec<(&'static Flag, String)>,
    pub help: bool,
    /// Arguments that are no flag's value, each with the bare switch that it directly follows.
    strays: Vec<(String, Option<&'static str>)>,
}

impl CommandLine {
    pub fn read(mut args: impl Iterator<Item = String>) -> Result<Self, ConfigError> {
        let mut line = Self::default();
        let mut bare_switch = None;
        while let Some(arg) = args.next() {
            let follows = bare_switch.take();
            let (flag, value) = match &*arg {
                "--" => break,
                "-h" | "--help" => return Ok(Self { help: true, ..line }),
                long if long.starts_with("--") => {
                    let (name, value) = long[2..].split_once('=').unzip();
                    (find(name.unwrap_or(&long[2..]))?, value)
                }
                "-v" => (find("v")?, None),
                short if short.starts_with("-v") => (find("v")?, Some(short[2..].trim_start_matches('='))),
                short if short.len() > 1 && short.starts_with('-') => {
                    let name = short[1..].split('=').next().unwrap_or_default();
                    let name = find(name)?.name;
                    return Err(ConfigError(format!("-{name} needs two dashes: write --{name}")));
                }
                _ => {
                    line.strays.push((arg, follows));
                    continue;
                }
            };
            let value = match value {
                Some(value) => value.to_owned(),
                None if flag.is_switch() => {
                    bare_switch = Some(flag.name);
                    "true".to_owned()
                }
                None => args.next().ok_or_else(|| ConfigError(format!("--{} needs a value", flag.name)))?,
            };
            line.flags.push((flag, value));
        }
        line.strays.extend(args.map(|arg| (arg, None)));
        Ok(line)
    }

    pub fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|(flag, _)| flag.name == name)
    }

    pub fn first_stray(&self) -> Option<&str> {
        self.strays.first().map(|(arg, _)| &**arg)
    }

    /// Without an older name whose successor is given too.
    pub fn in_force(&self) -> impl Iterator<Item = &(&'static Flag, String)> {
        let outranked = |name| name == "max-empty-bulk-delete" && self.has("max-scale-down-parallelism");
        self.flags.iter().filter(move |(flag, _)| !outranked(flag.name))
    }

    /// Says once what has no effect. A flag that is not honoured is judged by its last value, which is the one that
    /// Cluster Autoscaler would use.
    pub fn notes(&self) -> Result<Vec<String>, ConfigError> {
        let mut notes = Vec::new();
        for (at, (flag, value)) in self.flags.iter().enumerate() {
            if !self.flags[at + 1..].iter().any(|(later, _)| later.name == flag.name) {
                notes.extend(flag.note(value)?);
            }
        }
        notes.extend(self.strays.iter().map(|(arg, follows)| match follows {
            Some(name) if switch(arg) == Ok(false) => {
                format!(
                    "`--{name} {arg}` turns that flag ON, as in Cluster Autoscaler; write --{name}=false to turn it off"
                )
            }
            _ => format!("The argument {arg:?} is not a flag, and is ignored"),
        }));
        Ok(notes)
    }
}

fn find(name: &str) -> Result<&'static Flag, ConfigError> {
    let name = name.replace('_', "-");
    table::flags().find(|flag| flag.name == name).ok_or_else(|| {
        let likeness = |flag: &Flag| strsim::normalized_damerau_levenshtein(flag.name, &name);
        let near =
            table::flags().filter(|flag| likeness(flag) >= 0.6 || (name.len() > 3 && flag.name.starts_with(&name)));
        let advice = match near.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            Some(flag) => format!("did you mean --{}?", flag.name),
            None => "`tidelog run --help` lists the flags".to_owned(),
        };
        ConfigError(format!("unknown flag --{}: {advice}", name.escape_debug()))
    })
}
