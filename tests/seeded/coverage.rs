//! Counts what the seeds did, so that the test cannot pass by doing nothing.

use std::{collections::BTreeMap, fmt};

use tidelog::{
    event::Event,
    model::*,
    sim::{Call, Change, Fact},
};

use crate::play::Played;

const WRITES: &str = "Grow Cancel Delete Mark Close Seal Open Evict";
const FAILURES: &str = "Refused Unreachable Lost LostReply Late Slow CrashBeforeAppend CrashAfterAppend";
/// Each word of the second part must have followed the first.
pub const USUAL: [(&str, &str); 14] = [
    ("landed", WRITES),
    ("landed after its sender's end:", "Grow Delete Close Seal Evict"),
    ("snagged", WRITES),
    ("snagged", "Append ReadCatalog ReadGroup DescribeGroup Inspect ListNodes"),
    ("cloud write", FAILURES),
    ("API write", FAILURES),
    ("read", "Refused Lost Slow old"),
    ("withheld", "Mark Close"),
    ("watch", "Hang Break Resume Relist"),
    ("group", "StockOut NeverJoins NeverLaunches RefusedCalls LostReplies LostCalls Unreadable"),
    ("change", "Kill Stop RewindLog FillDisk Skew Resize Reclaim Node Delete"),
    ("recorded", "gap clock_stepped grow_only source_stale"),
    ("removal", "Empty Underutilised Unready"),
    ("abandoned", "Restarted Needed PodArrived Blocked NodeChanged PodStayed CallFailed Doubt"),
];

pub const THRIFTY: [(&str, &str); 4] = [
    ("removal", "Merged Replaced"),
    ("replacement", "Price Size"),
    ("retraction", "None Some"),
    ("headroom", "Nodes Percent Pods"),
];

#[derive(Default)]
pub struct Coverage(BTreeMap<String, u64>);

impl Coverage {
    pub fn count(&mut self, played: &Played) {
        let mut note = |what: &str, kind: &dyn fmt::Debug| {
            *self.0.entry(format!("{what} {}", variant(kind))).or_default() += 1;
        };
        let mut of_this_run = Vec::new();
        for (time, fact) in &played.trace {
            match fact {
                Fact::Sent(intent) => of_this_run.push(intent.id),
                Fact::Landed { action, id, .. } => {
                    note("landed", &Call::of_action(action));
                    if !of_this_run.contains(id) {
                        note("landed after its sender's end:", &Call::of_action(action));
                    }
                }
                Fact::Withheld(action) => note("withheld", &Call::of_action(action)),
                Fact::GroupRead { as_of, .. } if as_of < time => note("read", &"old"),
                Fact::Snagged(call, snag) => {
                    note("snagged", call);
                    match call {
                        Call::Append => note("append", snag),
                        _ if !WRITES.contains(&variant(call)) => note("read", snag),
                        _ => note(if call.is_to_cloud() { "cloud write" } else { "API write" }, snag),
                    }
                }
                Fact::Changed(Change::Watch(_, turn)) => note("watch", turn),
                Fact::Changed(Change::FailGroup(_, fault)) => note("group", fault),
                Fact::Changed(Change::Workload(workload)) => note("workload", &workload.kind),
                Fact::Changed(change) => {
                    note("change", change);
                    if matches!(change, Change::Kill | Change::Stop) {
                        of_this_run.clear();
                    }
                }
                _ => {}
            }
        }
        for record in &played.records {
            if let Event::Decided(decision) = &record.event {
                decision.plan.replacements.iter().for_each(|it| note("replacement", &it.gain));
                decision.plan.retractions.iter().for_each(|it| note("retraction", &it.why));
                decision.plan.top_ups.iter().for_each(|it| note("headroom", &it.headroom.room));
            }
            match &record.event {
                Event::RemovalEnded { abandoned: Some(why), .. } => note("abandoned", why),
                Event::RemovalEnded { removal, .. } => note("removal", &removal.kind),
                Event::Finished { outcome, .. } if **outcome != Outcome::Done => note("outcome", outcome),
                event @ (Event::Gap { .. }
                | Event::ClockStepped { .. }
                | Event::GrowOnly { .. }
                | Event::SourceStale { .. }
                | Event::Spared { .. }
                | Event::Decided(_)) => note("recorded", &event.kind()),
                _ => {}
            }
        }
    }

    pub fn missing(&self, expected: &[(&str, &str)]) -> Vec<String> {
        let all = expected.iter().flat_map(|(what, kinds)| kinds.split(' ').map(move |kind| format!("{what} {kind}")));
        all.filter(|name| !self.0.contains_key(name)).collect()
    }
}

fn variant(value: &dyn fmt::Debug) -> String {
    format!("{value:?}").trim_start_matches('"').split(['(', ' ', '"']).next().unwrap().into()
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, count)| writeln!(f, "{count:>9} {name}"))
    }
}
