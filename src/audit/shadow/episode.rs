//! The times at which two autoscalers would do different things: ours, which is on trial, and theirs.

use std::{fmt, ops::Range, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Period;
use crate::{
    audit::Failure,
    model::*,
    report::{count, list, markdown, printable},
};

const DEFAULT_TOP: u32 = 20;

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EpisodeKind {
    ExtraRemoval,
    RefusedGrowth,
    MissedRemoval,
    OtherNode,
    EarlierRemoval,
    LaterRemoval,
    MoreGrowth,
    LessGrowth,
}

/// In the order of the kinds: each one's name, and its heading around the name of our side.
const KINDS: [(EpisodeKind, &str, [&str; 2]); 8] = [
    (EpisodeKind::ExtraRemoval, "extra-removal", ["Nodes that only", "would remove"]),
    (EpisodeKind::RefusedGrowth, "refused-growth", ["Growth for pods that", "would leave waiting"]),
    (EpisodeKind::MissedRemoval, "missed-removal", ["Nodes that", "would keep"]),
    (EpisodeKind::OtherNode, "other-node", ["Removals for which", "would pick another node"]),
    (EpisodeKind::EarlierRemoval, "earlier-removal", ["Nodes that", "would remove sooner"]),
    (EpisodeKind::LaterRemoval, "later-removal", ["Nodes that", "would remove later"]),
    (EpisodeKind::MoreGrowth, "more-growth", ["Groups that", "would grow more"]),
    (EpisodeKind::LessGrowth, "less-growth", ["Groups that", "would grow less"]),
];

impl EpisodeKind {
    /// For a node that theirs removes while ours has this verdict.
    pub fn of_kept(verdict: &NodeVerdict) -> Self {
        if matches!(verdict, NodeVerdict::Unneeded { .. }) { Self::LaterRemoval } else { Self::MissedRemoval }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Episode {
    pub kind: EpisodeKind,
    pub from: Time,
    /// Absent if the two still differed at the end.
    pub until: Option<Time>,
    pub group: Str,
    /// Absent for growth.
    pub node: Option<Str>,
    pub text: String,
}

/// What to show of the episodes, and when to fail.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// Show at most this many episodes of each kind [default: 20]
    #[arg(long, value_name = "N")]
    pub top: Option<u32>,
    /// Exit with 1 above this many episodes of a kind, such as 'extra-removal>0' or 'any>10'; with 3 if time is missing
    #[arg(long, value_name = "KIND>N")]
    #[serde(default)]
    pub fail_if: Vec<EpisodeLimit>,
}

/// `KIND>N`, where the kind is that of an episode or `any`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(example = &"extra-removal>0")]
pub struct EpisodeLimit {
    kind: Option<EpisodeKind>,
    most: usize,
}

impl FromStr for EpisodeLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = || {
            let (name, most) = text.split_once('>')?;
            let kind = match name.trim() {
                "any" => None,
                name => Some(KINDS.iter().find(|(_, known, _)| *known == name)?.0),
            };
            Some(Self { kind, most: most.trim().parse().ok()? })
        };
        let names = KINDS.map(|(_, name, _)| name).join(", ");
        read().ok_or_else(|| format!("expected KIND>N in quotes, where KIND is any, {names}"))
    }
}

impl TryFrom<String> for EpisodeLimit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<EpisodeLimit> for String {
    fn from(EpisodeLimit { kind, most }: EpisodeLimit) -> Self {
        format!("{}>{most}", kind.map_or("any", |kind| KINDS[kind as usize].1))
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Comparison {
    #[serde(flatten)]
    pub period: Period,
    /// One for each kind that occurred, the gravest first.
    pub sections: Vec<EpisodeSection>,
    #[serde(skip)]
    pub failure: Option<Failure>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct EpisodeSection {
    pub kind: EpisodeKind,
    pub title: String,
    pub count: usize,
    /// The first of them.
    pub episodes: Vec<Episode>,
}

impl Review {
    /// Keeps the episodes that reach into `times`.
    pub fn compare(&self, ours: &str, mut episodes: Vec<Episode>, times: &Range<Time>, period: Period) -> Comparison {
        episodes.retain(|episode| episode.until.is_none_or(|until| until >= times.start));
        episodes.sort_by_key(|episode| (episode.kind, episode.from));
        let section = |alike: &[Episode]| {
            let (kind, _, [before, after]) = KINDS[alike[0].kind as usize];
            let episodes = alike.iter().take(self.top.unwrap_or(DEFAULT_TOP) as usize).cloned().collect();
            EpisodeSection { kind, title: format!("{before} {ours} {after}"), count: alike.len(), episodes }
        };
        let sections = episodes.chunk_by(|a, b| a.kind == b.kind).map(section).collect();
        let comparison = Comparison { period, sections, failure: None };
        Comparison { failure: self.judge(&comparison), ..comparison }
    }

    fn judge(&self, comparison: &Comparison) -> Option<Failure> {
        let crossed = |limit: &EpisodeLimit| {
            let found = comparison.count(limit.kind);
            let cause =
                format!("--fail-if {} holds: the report has {}", String::from(*limit), count(found, "such episode"));
            (found > limit.most).then_some(Failure { status: 1, cause })
        };
        let in_doubt = !self.fail_if.is_empty() && !comparison.period.unwatched.is_empty();
        let cause = "inconclusive, since part of the period was not watched: narrow it with --since and --until".into();
        self.fail_if.iter().find_map(crossed).or(in_doubt.then_some(Failure { status: 3, cause }))
    }
}

impl Comparison {
    /// Of one kind, or of all.
    pub fn count(&self, kind: Option<EpisodeKind>) -> usize {
        self.sections.iter().filter(|it| kind.is_none_or(|kind| kind == it.kind)).map(|it| it.count).sum()
    }

    pub fn markdown(&self) -> String {
        let mut text: String = self.period.lines().map(|line| format!("\n{}\n", markdown::escape(&line))).collect();
        for section in &self.sections {
            let rows = section.episodes.iter().map(|it| [it.from.to_string(), it.subject(), it.text.clone()]);
            text += &format!("\n## {}\n\n{}", section.heading(), markdown::table(["From", "Subject", "Episode"], rows));
            text.extend(section.rest().map(|rest| format!("\n{rest}\n")));
        }
        text
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.period.lines().try_for_each(|line| writeln!(f, "{}", printable(&line)))?;
        for section in &self.sections {
            writeln!(f, "\n{}", section.heading())?;
            for episode in &section.episodes {
                writeln!(f, "  {}  {}", episode.from, printable(&format!("{}: {}", episode.subject(), episode.text)))?;
            }
            section.rest().map_or(Ok(()), |rest| writeln!(f, "  {rest}"))?;
        }
        Ok(())
    }
}

impl EpisodeSection {
    fn heading(&self) -> String {
        format!("{} ({}: {})", self.title, KINDS[self.kind as usize].1, self.count)
    }

    fn rest(&self) -> Option<String> {
        let more = self.count - self.episodes.len();
        (more > 0).then(|| format!("And {more} more, which --top shows."))
    }
}

impl Episode {
    fn subject(&self) -> String {
        self.node.as_ref().map_or_else(|| format!("group {}", self.group), |node| format!("node {node}"))
    }
}

/// What a removal would disturb.
pub fn toll(removal: &Removal) -> String {
    match &removal.moves[..] {
        [] => "which moves no pod".into(),
        moves => format!("evicting {}", list(moves.iter().map(|moved| &moved.pod))),
    }
}

/// Whether a pod with this verdict gets no node, however long it waits.
pub fn is_left_waiting(verdict: &PodVerdict) -> bool {
    use PodVerdict::*;
    matches!(
        verdict,
        Blocked { .. } | Opaque { .. } | OtherScheduler { .. } | Expendable | ClusterUnhealthy | NoReadyNode
    )
}

/// To the second.
pub fn elapsed(from: Time, until: Time) -> Span {
    Span::seconds(((until - from).0 + 500) / 1000)
}
