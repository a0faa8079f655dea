//! One seed as text: its setup, what was done to it, what truly happened, and what the autoscaler recorded.

use std::collections::BTreeMap;

use tidelog::{
    model::*,
    report::Level,
    scenario::Transcript,
    sim::{Change, Fact},
};

use crate::{case::Case, play::Played};

/// The two accounts are apart, since under a clock step the log's times are not the cluster's.
pub fn of(case: &Case, played: &Played) -> String {
    let setup = &case.setup;
    let mut lines = vec![format!("{:?}", setup.policy), format!("{:?}", setup.cloud)];
    lines.extend(setup.groups.iter().map(|(group, size)| format!("{size} nodes of {group:?}")));
    lines.push("\nWhat happened:".into());
    let mut last_told = BTreeMap::new();
    for (time, fact) in &played.trace {
        let Some((subject, text)) = tell(fact) else { continue };
        if subject.is_empty() || last_told.insert(subject.clone(), text.clone()).as_ref() != Some(&text) {
            lines.push(format!("{:>12} {subject}{text}", (*time - setup.start).to_string()));
        }
    }
    lines.push("\nWhat the log says:".into());
    let mut log = Transcript::new(setup.start, Level::Detail);
    lines.extend(played.records.iter().flat_map(|record| log.record(record)));
    lines.join("\n")
}

/// What it is about, if that can be told of again with no news, and the rest of its line.
fn tell(fact: &Fact) -> Option<(String, String)> {
    let text = match fact {
        Fact::Pod(Pod { name, status, .. }, _) => {
            let place = status.node.as_deref().unwrap_or("no node");
            let state = if status.deleted.is_some() { ", terminating" } else { "" };
            return Some((format!("pod {name}"), format!(": {place}{state}")));
        }
        Fact::Object(_, Object::Node(node)) => {
            let marks = [
                (!node.healthy, " unready"),
                (node.cordoned, " cordoned"),
                (node.candidate_since.is_some(), " candidate"),
                (node.closure.is_some(), " closed"),
                (node.closure.as_ref().is_some_and(|closure| closure.deleting_since.is_some()), " sealed"),
            ];
            let marks: String = marks.iter().filter(|(has, _)| *has).map(|(_, word)| *word).collect();
            return Some((format!("node {}", node.name), marks));
        }
        Fact::ObjectGone(id) if id.source == Source::Nodes => format!("node {} is gone", id.key.name),
        Fact::Changed(Change::Group(group)) => format!("> group {} boots in {}", group.name, group.boot),
        Fact::Changed(change) => format!("> {change:?}"),
        Fact::Sent(intent) => format!("sent {}", action(&intent.action)),
        Fact::Landed { action: landed, .. } => format!("landed {}", action(landed)),
        Fact::Withheld(withheld) => format!("withheld {}", action(withheld)),
        Fact::Snagged(..) | Fact::Forgotten | Fact::Inspected { .. } | Fact::NodesListed => format!("{fact:?}"),
        _ => return None,
    };
    Some((String::new(), text))
}

fn action(action: &Action) -> String {
    match action {
        Action::Delete { resize, members } => {
            format!("Delete {:?} {resize:?}", members.iter().map(|member| &member.instance).collect::<Vec<_>>())
        }
        Action::Evict { pod, .. } => format!("Evict {}", pod.key),
        _ => format!("{action:?}"),
    }
}
