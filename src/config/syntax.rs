//! The command line, split as Go's `pflag` splits it.

use super::{ConfigError, field::switch, flag::Flag, table};

/// Longer than any flag's name.
const MAX_NAME_BYTES: usize = 100;

#[derive(Default)]
pub struct CommandLine {
    pub flags: Vec<(&'static Flag, String)>,
    pub help: bool,
    strays: Vec<Stray>,
}

/// An argument that is no flag's value. It may be half of a credential, so notes tell only of its place.
struct Stray {
    text: String,
    /// From 1.
    position: usize,
    /// The bare switch that it directly follows.
    follows: Option<&'static str>,
}

impl CommandLine {
    pub fn read(args: impl Iterator<Item = String>) -> Result<Self, ConfigError> {
        let mut args = args.zip(1..);
        let mut line = Self::default();
        let mut bare_switch = None;
        while let Some((arg, position)) = args.next() {
            let follows = bare_switch.take();
            let (flag, value) = match &*arg {
                "--" => break,
                "-h" | "--help" => return Ok(Self { help: true, ..line }),
                long if long.starts_with("--") => {
                    let (name, value) = long[2..].split_once('=').unzip();
                    (find(name.unwrap_or(&long[2..]))?, value)
                }
                "-v" => (find("v")?, None),
                short if short.starts_with("-v") => {
                    (find("v")?, Some(short.strip_prefix("-v=").unwrap_or(&short[2..])))
                }
                short if short.len() > 1 && short.starts_with('-') => {
                    let name = short[1..].split('=').next().unwrap_or_default();
                    let name = find(name)?.name;
                    return Err(ConfigError(format!("-{name} needs two dashes: write --{name}")));
                }
                _ => {
                    line.strays.push(Stray { text: arg, position, follows });
                    continue;
                }
            };
            let value = match value {
                Some(value) => value.to_owned(),
                None if flag.is_switch() => {
                    bare_switch = Some(flag.name);
                    "true".to_owned()
                }
                None => args.next().ok_or_else(|| ConfigError(format!("--{} needs a value", flag.name)))?.0,
            };
            line.flags.push((flag, value));
        }
        line.strays.extend(args.map(|(text, position)| Stray { text, position, follows: None }));
        Ok(line)
    }

    pub fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|(flag, _)| flag.name == name)
    }

    pub fn first_stray(&self) -> Option<&str> {
        self.strays.first().map(|stray| &*stray.text)
    }

    /// Without an older name whose successor is given too.
    pub fn in_force(&self) -> impl Iterator<Item = &(&'static Flag, String)> {
        let outranked = self.has("max-scale-down-parallelism").then_some("max-empty-bulk-delete");
        self.flags.iter().filter(move |(flag, _)| Some(flag.name) != outranked)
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
        notes.extend(self.strays.iter().map(|Stray { text: arg, position, follows }| match follows {
            Some(name) if switch(arg) == Ok(false) => {
                format!(
                    "`--{name} {arg}` turns that flag ON, as in Cluster Autoscaler; write --{name}=false to turn it off"
                )
            }
            _ => format!("Argument {position} is not a flag, and is ignored"),
        }));
        Ok(notes)
    }
}

pub fn find(name: &str) -> Result<&'static Flag, ConfigError> {
    // What follows the name is not repeated, since it may be a credential.
    let end = name.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).unwrap_or(name.len());
    let (name, is_whole) =
        (name[..name.floor_char_boundary(end.min(MAX_NAME_BYTES))].replace('_', "-"), end == name.len());
    if !is_whole {
        return Err(ConfigError(format!("--{name} must be followed by = and its value, or end its argument")));
    }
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
