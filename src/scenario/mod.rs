//! Scenario files: groups, Kubernetes manifests, flags and a timeline, played in the simulator.
//!
//! `docs/scenarios.md` describes the format.

mod expectation;
mod groups;
mod objects;
mod play;
mod scalars;
mod timeline;
mod transcript;

use std::{collections::BTreeSet, path::Path};

use chrono::{DateTime, Utc};
pub use groups::{group_entries, group_specs};
pub use play::{Ending, Happening};
pub use scalars::Money;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;
pub use timeline::{Deed, Step};
pub use transcript::Transcript;

use self::{
    groups::{CloudEntry, GroupEntry},
    objects::Manifests,
    scalars::Duration,
    timeline::StepEntry,
};
use crate::{
    config,
    manifest::{Repeats, SizeLimit, single_document},
    model::*,
    report::printable,
    sim::Setup,
};

/// Midnight UTC on Monday, 5 January 2026.
const DEFAULT_START: Time = Time(1_767_571_200_000);

#[derive(Clone, Debug)]
pub struct Scenario {
    /// Names the file in errors.
    name: String,
    /// Its `start` is when the autoscaler starts.
    pub setup: Setup,
    /// What the cluster holds beforehand.
    objects: Vec<Step>,
    /// In order of time.
    pub timeline: Vec<Step>,
    pub duration: Span,
}

/// One line that names the file, the place in it and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ScenarioError(String);

impl ScenarioError {
    fn new(file: &str, cause: impl std::fmt::Display) -> Self {
        Self(printable(&format!("{file}: {cause}")))
    }

    fn at(file: &str, line: u64, cause: impl std::fmt::Display) -> Self {
        Self::new(&format!("{file}:{line}"), cause)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct File {
    duration: Spanned<Duration>,
    start: Option<DateTime<Utc>>,
    #[serde(default)]
    seed: u64,
    flags: Option<Spanned<Vec<String>>>,
    #[serde(default)]
    cloud: CloudEntry,
    groups: Vec<Spanned<GroupEntry>>,
    #[serde(default)]
    objects: Vec<Spanned<Value>>,
    #[serde(default)]
    timeline: Vec<Spanned<StepEntry>>,
}

impl Scenario {
    /// The longest that a scenario may last.
    const MAX_DURATION: Span = Span::hours(366 * 24);

    pub fn load(path: &Path) -> Result<Self, ScenarioError> {
        let name = path.display().to_string();
        let text = SizeLimit::ORDINARY.read_file(path).map_err(|error| ScenarioError::new(&name, error))?;
        Self::parse(&name, &text, path.parent().unwrap_or(Path::new("")))
    }

    /// Files that the text names are looked for in `folder`.
    pub fn parse(name: &str, text: &str, folder: &Path) -> Result<Self, ScenarioError> {
        let file = single_document(text, Repeats::Error).map_err(|error| ScenarioError::new(name, error))?;
        let file: File =
            file.ok_or_else(|| ScenarioError::new(name, "it is empty: a scenario needs a `duration` and `groups`"))?;

        let duration = read(name, file.duration, |Duration(span), _| match span <= Self::MAX_DURATION {
            true => Ok(span),
            false => Err(format!("a scenario lasts at most {}", Self::MAX_DURATION)),
        })?;
        let policy = file.flags.map(|flags| read(name, flags, |flags, _| policy(&flags))).transpose()?;
        let mut setup = Setup {
            start: file.start.map_or(DEFAULT_START, |start| Time(start.timestamp_millis())),
            seed: file.seed,
            policy: policy.unwrap_or_default(),
            cloud: file.cloud.into(),
            groups: Vec::new(),
        };
        let mut names = BTreeSet::new();
        for entry in file.groups {
            let group = read(name, entry, |entry, _| match entry.spec()? {
                (group, _) if !names.insert(group.name.clone()) => {
                    Err(format!("there is already a group named {}", group.name))
                }
                group => Ok(group),
            })?;
            setup.groups.push(group);
        }

        let mut manifests = Manifests::new(folder);
        let mut objects = Vec::new();
        for entry in file.objects {
            objects.push(read(name, entry, |entry, line| {
                let (text, deed) = timeline::apply(&entry, &mut manifests)?;
                Ok(Step { at: Span::ZERO, line, text, deed })
            })?);
        }
        let mut timeline: Vec<Step> = Vec::new();
        for entry in file.timeline {
            let earliest = timeline.last().map_or(Span::ZERO, |step| step.at);
            timeline.push(read(name, entry, |entry, line| entry.step(line, earliest..=duration, &mut manifests))?);
        }
        Ok(Self { name: name.into(), setup, objects, timeline, duration })
    }
}

/// Converts one entry, and gives an error its line.
fn read<T, U>(
    file: &str,
    entry: Spanned<T>,
    convert: impl FnOnce(T, u64) -> Result<U, String>,
) -> Result<U, ScenarioError> {
    let line = entry.referenced.line();
    convert(entry.value, line).map_err(|cause| ScenarioError::at(file, line, cause))
}

fn policy(flags: &[String]) -> Result<Policy, String> {
    config::parse(flags).map(|config| config.policy).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests;
