//! What a scenario says should be true at some moment, checked against the simulator's own count.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::timeline::brief;
use crate::{
    model::Node,
    sim::{Snapshot, Tally},
};

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct Expectation(Map<String, Value>);

impl TryFrom<Map<String, Value>> for Expectation {
    type Error = String;

    fn try_from(mut expected: Map<String, Value>) -> Result<Self, String> {
        let known = facts(&Snapshot::default(), &Tally::default());
        if let Some(name) = expected.keys().find(|name| !known.contains_key(*name)) {
            let names: Vec<&str> = known.keys().map(String::as_str).collect();
            return Err(format!("`{name}` cannot be expected; choose from {}", names.join(", ")));
        }
        expected.values_mut().filter_map(Value::as_array_mut).for_each(|names| names.sort_by_key(brief));
        Ok(Self(expected))
    }
}

impl Expectation {
    /// A sentence for each fact that differs. Groups that `sizes` leaves out may have any size.
    pub(super) fn unmet(&self, snapshot: &Snapshot, tally: &Tally) -> Vec<String> {
        let facts = facts(snapshot, tally);
        let is_met = |expected: &Value, found: &Value| match expected.as_object() {
            Some(parts) => parts.iter().all(|(name, part)| found[name] == *part),
            None => expected == found,
        };
        let unmet = self.0.iter().filter(|(name, expected)| !is_met(expected, &facts[*name]));
        unmet
            .map(|(name, expected)| format!("expected {name} {}, found {}", brief(expected), brief(&facts[name])))
            .collect()
    }
}

fn facts(snapshot: &Snapshot, tally: &Tally) -> Map<String, Value> {
    let nodes =
        |test: fn(&Node) -> bool| snapshot.nodes.values().filter(|node| test(node)).map(|node| &*node.name).collect();
    let facts = [
        ("sizes", json!(snapshot.sizes)),
        ("nodes", nodes(|_| true)),
        ("candidates", nodes(|node| node.candidate_since.is_some())),
        ("closed", nodes(|node| node.closure.is_some())),
        ("cordoned", nodes(|node| node.cordoned)),
        ("running", snapshot.running.into()),
        ("pending", snapshot.pending.into()),
        ("pendingDaemons", snapshot.pending_daemons.into()),
        ("added", tally.added.into()),
        ("removed", tally.removed.into()),
        ("evictions", tally.evictions.into()),
        ("daemonEvictions", tally.daemon_evictions.into()),
        ("preemptions", tally.preemptions.into()),
    ];
    facts.into_iter().map(|(name, fact)| (name.to_owned(), fact)).collect()
}
