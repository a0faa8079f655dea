//! The subjects of `explain` that match part of a name.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lookup;
use crate::{
    audit::{
        AuditError, Question, fleet,
        inquiry::{EVER, Found, Inquiry, inquire},
        kinds::plain_kind,
        snapshot,
        telling::answer_by_sheet,
    },
    model::*,
    report::Sheet,
    store::{
        Position, Reader, View,
        facts::{Fact, Topic, WorkloadId},
    },
};

const MOST_MATCHES: usize = 20;

/// Find workloads, nodes and pods by part of a name. A pod that is gone is found by its whole name or uid
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Find {
    /// Words that must all be in KIND/NAMESPACE/NAME, with spaces or slashes between: web, deploy/web, 'shop web'
    #[schemars(example = &"web")]
    pub text: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Matches {
    /// At most 20, the best first.
    pub matches: Vec<Match>,
    /// How many more there are.
    pub more: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Match {
    /// As `explain` takes it.
    pub subject: String,
    /// It no longer exists.
    pub gone: bool,
}

/// Each subject, with whether it is gone.
type Subjects = BTreeMap<String, bool>;

impl Question for Find {
    type Answer = Matches;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<Matches, AuditError> {
        let text = self.text.to_lowercase();
        let words: Vec<_> = text.split('/').flat_map(str::split_whitespace).collect();
        let Some((&name, others)) = words.split_last() else {
            return Err(AuditError::Invalid("give part of the name of a pod, a workload or a node".into()));
        };
        let find = async |inquiry: &mut Inquiry<'_>| {
            let at = inquiry.moment(None)?;
            let mut subjects = workloads_and_nodes(inquiry.view).await?;
            subjects.extend(present_pods(inquiry.view, at).await?);
            let mut found: Subjects = subjects.extract_if(.., |subject, _| holds_all(subject, &words)).collect();
            if let Some(sighting) = lookup::pod(inquiry.view, None, name, at).await? {
                let subject = format!("pod/{}/{}", sighting.template.namespace, sighting.pod.name);
                if holds_all(&subject, others) {
                    let gone = !subjects.contains_key(&subject);
                    found.entry(subject).or_insert(gone);
                }
            }
            Ok(ranked(found, name))
        };
        inquire(reader, now, find).await
    }
}

async fn workloads_and_nodes(view: &mut View) -> Found<Subjects> {
    let mut subjects = Subjects::new();
    for noted in view.facts(Topic::Replicas, None, EVER..=Time::NEVER).await? {
        subjects.extend(WorkloadId::from_subject(&noted.subject).map(|it| (it.to_string(), noted.fact == Fact::Ended)));
    }
    let facts = view.facts(Topic::Node, None, EVER..=Time::NEVER).await?;
    let lives = fleet::lives(&facts);
    subjects.extend(lives.iter().map(|life| (format!("node/{}", life.name), life.end.is_some())));
    Ok(subjects)
}

async fn present_pods(view: &mut View, at: Time) -> Found<Subjects> {
    let world = snapshot::fold(view, at, Position::MAX).await?.world;
    Ok(world.pods_in_order().map(|pod| (format!("pod/{}", world.pod_ref(pod)), false)).collect())
}

fn holds_all(subject: &str, words: &[&str]) -> bool {
    let (subject, kind) = (subject.to_lowercase(), subject.split('/').next().unwrap_or_default());
    words.iter().all(|word| subject.contains(word) || plain_kind(word) == kind)
}

/// Whole names, then beginnings. Pods are many, so they come after their workloads and nodes.
fn ranked(found: Subjects, typed: &str) -> Matches {
    let mut matches: Vec<_> = found.into_iter().map(|(subject, gone)| Match { subject, gone }).collect();
    matches.sort_by_cached_key(|Match { subject, gone }| {
        let name = subject.rsplit('/').next().unwrap_or_default();
        (name != typed, subject.starts_with("pod/"), !name.starts_with(typed), *gone, name.len())
    });
    let more = matches.split_off(matches.len().min(MOST_MATCHES)).len();
    Matches { matches, more }
}

impl Matches {
    fn sheet(&self) -> Sheet {
        let row = |it: &Match| [it.subject.clone(), if it.gone { "gone" } else { "present" }.into()];
        let rest = match self.more {
            _ if self.matches.is_empty() => Some("Nothing in the log matches.".into()),
            0 => None,
            more => Some(format!("{more} more match: give more of the name.")),
        };
        Sheet::default().table(None, ["Subject", "Is"], self.matches.iter().map(row)).sentences(rest)
    }
}
answer_by_sheet!(Matches);
