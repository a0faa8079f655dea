//! What changed between two times.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, Question, Window,
    changes::{self, SettingChange},
    inquiry::{Inquiry, Period, inquire},
    snapshot::Snapshot,
    telling::{TOP, Telling, answer_by_sheet},
};
use crate::{
    model::*,
    report::{Sheet, list},
    store::Reader,
};

/// Show how the cluster at one time differs from the cluster at another
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Compare {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    /// How many workloads to list [default: 10]
    #[arg(long, value_name = "N")]
    pub top: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Comparison {
    #[serde(flatten)]
    pub period: Period,
    #[serde(flatten)]
    pub telling: Telling,
    /// A node that came and went in between is in neither.
    pub nodes_added: Vec<Str>,
    pub nodes_gone: Vec<Str>,
    /// By target.
    pub groups: Vec<Shift>,
    /// By pods, placed or pending; the largest change first.
    pub workloads: Vec<Shift>,
    pub settings: Vec<SettingChange>,
}

#[derive(Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Shift {
    pub name: String,
    pub from: u32,
    pub to: u32,
}

impl Question for Compare {
    type Answer = Comparison;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<Comparison, AuditError> {
        let compare = async |inquiry: &mut Inquiry<'_>| {
            let period = inquiry.period(self.window)?;
            let ends = [Snapshot::take(inquiry, period.since).await?, Snapshot::take(inquiry, period.until).await?];
            let [before, after] = &ends;
            let mut telling = inquiry.telling(period).await?;
            let ([(placed, pending), (now_placed, now_pending)], [nodes, now_nodes]) =
                (ends.each_ref().map(Snapshot::pods), ends.each_ref().map(|it| it.nodes.len()));
            telling.say(format!(
                "In the time {period}, nodes went from {nodes} to {now_nodes}, pods on them from {placed} to {now_placed}, \
                 and pending pods from {pending} to {now_pending}."
            ));
            let (nodes_added, nodes_gone) = (only_in(after, before), only_in(before, after));
            for (how, nodes) in [("New", &nodes_added), ("Gone", &nodes_gone)] {
                telling.summary.extend((!nodes.is_empty()).then(|| format!("{how}: {}.", list(nodes))));
            }
            let groups = shifts(&ends, |it| it.groups.iter().map(|it| (it.name.to_string(), it.target)).collect());
            let mut workloads = shifts(&ends, |it| {
                it.workloads.iter().map(|it| (it.workload.to_string(), it.placed + it.pending)).collect()
            });
            workloads.truncate(self.top.unwrap_or(TOP) as usize);
            let settings = changes::within(inquiry, period).await?;
            Ok(Comparison { period, telling, nodes_added, nodes_gone, groups, workloads, settings })
        };
        inquire(reader, now, compare).await
    }
}

fn only_in(one: &Snapshot, other: &Snapshot) -> Vec<Str> {
    let others: BTreeSet<_> = other.nodes.iter().map(|node| node.uid).collect();
    one.nodes.iter().filter(|node| !others.contains(&node.uid)).map(|node| node.name.clone()).collect()
}

fn shifts(ends: &[Snapshot; 2], sizes: fn(&Snapshot) -> BTreeMap<String, u32>) -> Vec<Shift> {
    let [before, after] = ends.each_ref().map(sizes);
    let size = |sizes: &BTreeMap<String, u32>, name: &str| sizes.get(name).copied().unwrap_or(0);
    let shift = |name: &String| Shift { name: name.clone(), from: size(&before, name), to: size(&after, name) };
    let names = BTreeSet::from_iter(before.keys().chain(after.keys()));
    let mut shifts: Vec<_> = names.into_iter().map(shift).filter(|it| it.from != it.to).collect();
    shifts.sort_by_key(|it| std::cmp::Reverse(it.from.abs_diff(it.to)));
    shifts
}

impl Comparison {
    fn sheet(&self) -> Sheet {
        let row = |Shift { name, from, to }: &Shift| [name.clone(), from.to_string(), to.to_string()];
        self.telling.sheet(|sheet| {
            let sheet = sheet.table(None, ["Group", "Target was", "Is"], self.groups.iter().map(row));
            let sheet = sheet.table(None, ["Workload", "Pods were", "Are"], self.workloads.iter().map(row));
            changes::table(sheet, None, &self.settings)
        })
    }
}
answer_by_sheet!(Comparison);
