//! What happened in a period, as a report for a post-mortem.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Answer, AuditError, Question, Window,
    changes::{self, SettingChange},
    explain::{self, PodStory},
    fleet::{self, TOGETHER},
    inquiry::{EVER, Found, Inquiry, Outage, Period, inquire},
    load,
    snapshot::Snapshot,
    supply,
    telling::{EVIDENCE_HEAD, Evidence, Telling, lasted, stamp},
};
use crate::{
    model::*,
    report::{Sheet, count, list},
    store::{
        Reader,
        facts::{Fact, Noted, Topic, Wait, WorkloadId},
    },
};

/// The most rows of a table. A longer period is for `history`.
const MAX_ROWS: usize = 100;
const LONGEST_WAITS: usize = 5;

/// Write an incident report in Markdown: timeline, failures, backoffs, longest waits, restarts and gaps
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Incident {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct IncidentReport {
    #[serde(flatten)]
    pub period: Period,
    /// Its evidence is the timeline.
    #[serde(flatten)]
    pub telling: Telling,
    /// Backoffs, removals that failed, and nodes that others removed.
    pub failures: Vec<Evidence>,
    /// The longest of each workload, for the five worst.
    pub longest_waits: Vec<PodStory>,
    pub restarts: Vec<Evidence>,
    pub outages: Vec<Outage>,
    pub changes: Vec<SettingChange>,
}

impl Question for Incident {
    type Answer = IncidentReport;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<IncidentReport, AuditError> {
        let write = async |inquiry: &mut Inquiry<'_>| {
            let period = inquiry.period(self.window)?;
            let mut report = IncidentReport {
                period,
                telling: inquiry.telling(period).await?,
                failures: Vec::new(),
                longest_waits: longest_waits(inquiry, period).await?,
                restarts: Vec::new(),
                outages: inquiry.outages(period).await?,
                changes: changes::within(inquiry, period).await?,
            };
            report.telling.summary.extend(load::peaks(&load::minutes(inquiry, period).await?, period));
            if let Some(PodStory { pod, wait, .. }) = report.longest_waits.first() {
                report.telling.say(format!("The longest wait was {}, of pod {pod}.", lasted(wait.length())));
            }
            let supply =
                inquiry.view.facts(Topic::Supply, None, period.since - TOGETHER..=period.until + TOGETHER).await?;
            report.add_growth(inquiry, &supply).await?;
            report.add_nodes(&inquiry.view.facts(Topic::Node, None, EVER..=period.until).await?, &supply);
            report.add_runs(&inquiry.view.facts(Topic::Run, Some(""), period.times()).await?);
            report.weave();
            Ok(report)
        };
        inquire(reader, now, write).await
    }
}

async fn longest_waits(inquiry: &mut Inquiry<'_>, period: Period) -> Found<Vec<PodStory>> {
    let ended = inquiry.view.facts(Topic::Waits, None, period.times()).await?.into_iter().filter_map(|noted| {
        let Fact::Waits(waits) = noted.fact else { return None };
        WorkloadId::from_subject(&noted.subject).zip(waits.longest)
    });
    let open = Snapshot::take(inquiry, period.until).await?.workloads.into_iter();
    let mut waits: Vec<(WorkloadId, Wait)> =
        ended.chain(open.filter_map(|it| Some((it.workload, it.oldest?)))).collect();
    waits.sort_by_key(|(_, wait)| Reverse(wait.length(period.until)));
    let (mut seen, mut stories) = (BTreeSet::new(), Vec::new());
    for (workload, wait) in waits.into_iter().filter(|(workload, _)| seen.insert(workload.clone())).take(LONGEST_WAITS)
    {
        stories.push(explain::story_of_wait(inquiry, &wait, workload, period.until, &mut Telling::default()).await?);
    }
    Ok(stories)
}

/// A start or a stop.
pub(super) fn restart(noted: &Noted) -> Option<Evidence> {
    let text = match &noted.fact {
        Fact::Started { build, after_crash: true } => {
            format!("tidelog {build} started; the run before did not stop cleanly")
        }
        Fact::Started { build, .. } => format!("tidelog {build} started"),
        Fact::Stopped => "tidelog stopped".into(),
        _ => return None,
    };
    Some(Evidence::of(noted, None, text))
}

impl IncidentReport {
    async fn add_growth(&mut self, inquiry: &mut Inquiry<'_>, supply: &[Noted]) -> Found<()> {
        let (mut asked, mut setbacks, mut rises) = (0, BTreeMap::<_, (u32, _)>::new(), BTreeMap::new());
        let mut facts: Vec<_> = supply.iter().filter(|noted| self.period.times().contains(&noted.time)).collect();
        facts.sort_by_key(|noted| noted.position);
        for noted in facts {
            match &noted.fact {
                Fact::Bought(bought) => {
                    asked += bought.nodes;
                    self.telling.evidence.extend(supply::evidence(noted));
                    if let Some(cause) = bought.causes.first().filter(|_| self.telling.evidence.len() <= MAX_ROWS) {
                        let rise = explain::scaling(inquiry.view, cause.culprit(), noted.time).await?;
                        rises.extend(rise.filter(|it| it.time >= self.period.since).map(|it| (it.position, it)));
                    }
                }
                Fact::Slow(..) => self.failures.extend(supply::evidence(noted)),
                Fact::SetBack(_, setback) => {
                    self.failures.extend(supply::evidence(noted));
                    setbacks.entry(&setback.group).or_insert((0, &setback.cause)).0 += 1;
                }
                _ => {}
            }
        }
        self.telling.evidence.extend(rises.into_values());
        self.telling.say(format!("tidelog asked for {}.", count(asked, "node")));
        for (group, (times, cause)) in setbacks {
            self.telling
                .say(format!("Group {group} went into backoff {}, first because {cause}.", count(times, "time")));
        }
        Ok(())
    }

    fn add_nodes(&mut self, facts: &[Noted], supply: &[Noted]) {
        let (mut ready, mut removed, mut lost) = (Vec::new(), Vec::new(), Vec::new());
        for life in fleet::lives(facts) {
            let is_new = life.joined.time - life.node.created < TOGETHER;
            let became_ready = life.ready.filter(|noted| is_new && self.period.times().contains(&noted.time));
            ready.extend(became_ready.map(|noted| (noted, None)));
            self.failures.extend(life.failed_removal().filter(|it| it.time >= self.period.since));
            match life.ended_in(self.period) {
                Some(end) if life.was_removed_by_us() => removed.push((end, life.removal)),
                Some(end) => {
                    self.failures.push(life.loss(end, supply));
                    lost.push(life.name);
                }
                None => {}
            }
        }
        let others = if lost.is_empty() { String::new() } else { format!(", and others removed {}", list(lost)) };
        self.telling.say(format!("tidelog removed {}{others}.", count(removed.len(), "node")));
        for (what, mut nodes) in [("Ready", ready), ("Removed", removed)] {
            nodes.sort_by_key(|(noted, _)| noted.position);
            for run in nodes.chunk_by(|(a, _), (b, _)| a.time.0 / 60_000 == b.time.0 / 60_000) {
                let names = list(run.iter().map(|(noted, _)| &noted.subject));
                self.telling.evidence.push(Evidence::of(run[0].0, run[0].1, format!("{what}: {names}")));
            }
        }
    }

    fn add_runs(&mut self, facts: &[Noted]) {
        self.restarts = facts.iter().filter_map(restart).collect();
        let starts = facts.iter().filter(|noted| matches!(noted.fact, Fact::Started { .. })).count();
        self.telling.summary.extend((starts > 0).then(|| format!("tidelog started {}.", count(starts, "time"))));
        self.telling.summary.extend(self.changes.first().map(|first| match self.changes.len() {
            1 => format!("One setting changed: {first}."),
            all => format!("{all} settings changed."),
        }));
    }

    /// Puts what went wrong into the timeline too.
    fn weave(&mut self) {
        self.failures.sort_by_key(|it| it.position);
        let changes = self.changes.iter().map(|it| Evidence {
            position: it.position,
            time: it.time,
            decision: None,
            text: it.to_string(),
        });
        let timeline = &mut self.telling.evidence;
        timeline.extend(self.failures.iter().chain(&self.restarts).cloned().chain(changes));
        timeline.sort_by_key(|it| it.position);
        for (name, rows) in [("timeline", timeline), ("list of failures", &mut self.failures)] {
            if let Some(first_cut) = rows.get(MAX_ROWS) {
                let (all, time) = (rows.len(), stamp(first_cut.time));
                self.telling
                    .caveats
                    .push(format!("The {name} has {MAX_ROWS} of {all} entries; --since {time} gives the next."));
                rows.truncate(MAX_ROWS);
            }
        }
    }

    fn sheet(&self) -> Sheet {
        let wait = |it: &PodStory| {
            let end = if it.pending { "still pending" } else { it.node.as_deref().unwrap_or("deleted") };
            [lasted(it.wait.length()).to_string(), it.pod.to_string(), it.workload.to_string(), it.split(), end.into()]
        };
        let outages = self.outages.iter().map(|it| [stamp(it.period.since), it.text.clone()]);
        let mut runs: Vec<_> =
            self.restarts.iter().map(|it| [stamp(it.time), it.text.clone()]).chain(outages).collect();
        runs.sort();
        let sheet = (self.telling.open(Sheet::default().title(format!("Autoscaling {}", self.period))))
            .table(Some("Timeline"), EVIDENCE_HEAD, self.telling.evidence.iter().map(Evidence::row))
            .table(Some("Failures and backoffs"), EVIDENCE_HEAD, self.failures.iter().map(Evidence::row))
            .table(
                Some("Longest waits"),
                ["Wait", "Pod", "Workload", "Spent", "Went to"],
                self.longest_waits.iter().map(wait),
            )
            .table(Some("Restarts and gaps"), ["Time", "What happened"], runs);
        changes::table(sheet, Some("Changes of settings"), &self.changes)
    }
}

/// It is meant to be pasted, so its text is Markdown too.
impl std::fmt::Display for IncidentReport {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.markdown())
    }
}

impl Answer for IncidentReport {
    fn markdown(&self) -> String {
        self.sheet().markdown()
    }
}
