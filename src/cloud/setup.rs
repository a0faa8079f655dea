//! What a provider is set up from: flags, the environment and files. No error quotes a value that may be secret.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use ini::{Ini, ParseOption};
use reqwest::Url;

use super::native::Roster;
use crate::{
    config::{self, Config},
    manifest::SizeLimit,
    model::*,
    report::scrub,
};

/// The error says what is wrong, and what to do.
pub type Checked<T> = Result<T, String>;

pub struct Setup<'a> {
    pub config: &'a Config,
    pub roster: Arc<Roster>,
    pub notes: Vec<String>,
    variables: BTreeMap<String, String>,
}

impl<'a> Setup<'a> {
    pub fn new(config: &'a Config, variables: BTreeMap<String, String>) -> Self {
        Self { config, roster: Arc::default(), notes: Vec::new(), variables }
    }

    pub fn environment() -> BTreeMap<String, String> {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect()
    }

    /// A Secret that was made from a file often ends in a newline, and a chart sets what is unused to nothing.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn first_of(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.variable(name))
    }

    pub fn required(&self, name: &str) -> Checked<String> {
        self.variable(name).ok_or_else(|| format!("set {name}"))
    }

    pub fn is_on(&self, name: &str) -> Checked<bool> {
        let value = self.variable(name).map(|value| config::switch(&value));
        value.unwrap_or(Ok(false)).map_err(|cause| format!("{name}: {cause}"))
    }

    /// The URL in that variable, or else `default`.
    pub fn endpoint(&self, name: &str, default: &str) -> Checked<Url> {
        url(name, self.variable(name).as_deref().unwrap_or(default))
    }

    pub fn in_home(&self, path: &str) -> PathBuf {
        Path::new(&self.variable("HOME").unwrap_or("/".into())).join(path)
    }

    pub fn note(&mut self, setting: &str, why: &str) {
        self.notes.push(format!("{setting} has no effect: {why}"));
    }

    /// Notes those of the variables that are set.
    pub fn note_variables(&mut self, names: &[&str], why: &str) {
        for name in names {
            if self.variable(name).is_some() {
                self.note(name, why);
            }
        }
    }

    /// The names and limits that `--nodes` gives, in order.
    pub fn named_groups(&self) -> Checked<Vec<(String, Bounds)>> {
        let mut groups: Vec<(String, Bounds)> = Vec::new();
        for spec in &self.config.cloud.nodes {
            let (name, bounds) = named_group(spec).map_err(|cause| format!("--nodes={}: {cause}", scrub(spec)))?;
            if groups.iter().any(|(known, _)| *known == name) {
                return Err(format!("--nodes names {} twice", scrub(&name)));
            }
            groups.push((name, bounds));
        }
        Ok(groups)
    }

    /// Each `--node-group-auto-discovery`.
    pub fn discovery<T>(&self, parse: impl Fn(&str) -> Checked<T>) -> Checked<Vec<T>> {
        let blame = |spec: &str, cause| format!("--node-group-auto-discovery={}: {cause}", scrub(spec));
        self.config.cloud.discovery.iter().map(|spec| parse(spec).map_err(|cause| blame(spec, cause))).collect()
    }

    pub fn require_groups(&self) -> Checked<()> {
        let config::CloudSettings { nodes, discovery, .. } = &self.config.cloud;
        match nodes.is_empty() && discovery.is_empty() {
            true => Err("no group is named: give --nodes or --node-group-auto-discovery".into()),
            false => Ok(()),
        }
    }

    /// Empty if there is no `--cloud-config`.
    pub fn config_ini(&self) -> Checked<Ini> {
        self.config.cloud_config.as_deref().map_or(Ok(Ini::new()), |path| read_ini("--cloud-config", path))
    }
}

fn named_group(spec: &str) -> Checked<(String, Bounds)> {
    match spec.splitn(3, ':').collect::<Vec<_>>()[..] {
        // A URL would take these for its own syntax.
        [min, max, name] if !["", ".", ".."].contains(&name) => Ok((name.into(), bounds(min, max)?)),
        _ => Err("expected MIN:MAX:NAME".into()),
    }
}

pub fn bounds(min: &str, max: &str) -> Checked<Bounds> {
    let size = |text: &str| text.trim().parse().ok().filter(|size| *size <= i32::MAX.unsigned_abs());
    match size(min).zip(size(max)) {
        Some((min, max)) if min <= max => Ok(Bounds { min, max }),
        Some(_) => Err("the minimum is above the maximum".into()),
        None => Err("the minimum and the maximum must both be whole numbers".into()),
    }
}

/// `a=1,b=2`, with other marks in place of the comma and the equals sign.
pub fn pairs(text: &str, between: char, within: char) -> Checked<BTreeMap<String, String>> {
    let pair = |item: &str| match item.trim().split_once(within) {
        Some((key, value)) if !key.is_empty() => Ok((key.into(), value.into())),
        _ => Err(format!("expected KEY{within}VALUE, not {:?}", scrub(item))),
    };
    text.split(between).filter(|item| !item.trim().is_empty()).map(pair).collect()
}

pub fn url(setting: &str, text: &str) -> Checked<Url> {
    let is_plain = |url: &Url| ["http", "https"].contains(&url.scheme()) && !url.authority().contains('@');
    Url::parse(text).ok().filter(is_plain).ok_or_else(|| format!("{setting} must be a URL such as https://host/path"))
}

/// Text that is to be part of a host's name, such as a region.
pub fn host_part(setting: &str, text: String) -> Checked<String> {
    match !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        true => Ok(text),
        false => Err(format!("{setting} must be made of letters, digits and dashes")),
    }
}

pub fn read_file(setting: &str, path: &Path) -> Checked<String> {
    // It may be a key, in place of its path.
    SizeLimit::ORDINARY
        .read_file(path)
        .map_err(|error| format!("{setting} ({}) {error}", scrub(&path.to_string_lossy())))
}

pub fn read_ini(setting: &str, path: &Path) -> Checked<Ini> {
    // The parser would also take the quotes off the first word of a command.
    let options = ParseOption { enabled_escape: false, enabled_quote: false, ..ParseOption::default() };
    Ini::load_from_str_opt(&read_file(setting, path)?, options)
        .map_err(|error| format!("{setting} is not an INI file: see its line {}", error.line))
}

/// The keys of a section, in lower case. The section's own name may be in any case.
pub fn section(ini: &Ini, name: &str) -> BTreeMap<String, String> {
    let sections = ini.iter().filter(|(title, _)| title.unwrap_or_default().eq_ignore_ascii_case(name));
    let keys = sections.flat_map(|(_, keys)| keys.iter()).map(|(key, value)| (key.to_lowercase(), unquoted(value)));
    keys.filter(|(_, value)| !value.is_empty()).collect()
}

fn unquoted(value: &str) -> String {
    let is_one_word = |inside: &str, quote: char| !inside.replace(&format!("\\{quote}"), "").contains(quote);
    let inside = |quote: char| value.strip_circumfix(quote, quote).filter(|inside| is_one_word(inside, quote));
    inside('"').or(inside('\'')).unwrap_or(value).into()
}
