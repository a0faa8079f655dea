//! Plays each file of `tests/scenarios`, and compares its transcript with the `.snap` file beside it.
//!
//! `docs/scenarios.md` says how to add one.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use tidelog::{
    event::{self, Event, Record},
    model::*,
    plan::plan,
    report::Level,
    scenario::{Deed, Ending, Happening, Scenario, Step, Transcript},
    sim::{Change, Random},
    state::State,
};

/// Above this many nodes, a transcript leaves out each node's reason.
const FEW_NODES: u32 = 20;

#[test]
fn fit() {
    compare("fit-*.yaml");
}

#[test]
fn scale_up() {
    compare("up-*.yaml");
}

#[test]
fn scale_down() {
    compare("down-*.yaml");
}

#[test]
fn health() {
    compare("health-*.yaml");
}

#[test]
fn brake() {
    compare("brake-*.yaml");
}

#[test]
fn savings() {
    compare("save-*.yaml");
}

#[test]
fn restarts() {
    compare("restart-*.yaml");
}

#[test]
fn every_file_belongs_to_one_of_those() {
    for entry in std::fs::read_dir(folder()).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(
            ["fit-", "up-", "down-", "health-", "brake-", "save-", "restart-"]
                .iter()
                .any(|area| name.starts_with(area)),
            "{name}"
        );
    }
}

#[test]
fn a_kill_after_any_commit_changes_no_ending() {
    for name in [
        "restart-launch",
        "restart-drain",
        "health-stock-out",
        "down-budget-paces",
        "save-replace",
        "save-headroom-nodes",
    ] {
        let mut base = Scenario::load(&folder().join(name).with_extension("yaml")).unwrap();
        let (expected, records, _) = play(&base);
        // What was expected at given times may now come later.
        base.timeline.retain(|step| matches!(step.deed, Deed::Change(_)));
        base.duration = base.duration + Span::minutes(30);
        let moments: BTreeSet<Span> = records.iter().map(|record| record.time - base.setup.start).collect();
        for (at, pause) in moments.into_iter().flat_map(|at| [(at, Span::millis(1)), (at, Span::seconds(30))]) {
            let mut scenario = base.clone();
            for (at, change) in [(at, Change::Kill), (at + pause, Change::Start)] {
                let step = Step { at, line: 0, text: format!("{change:?}"), deed: Deed::Change(vec![change]) };
                scenario.timeline.push(step);
            }
            scenario.timeline.sort_by_key(|step| step.at);
            let (ending, _, transcript) = play(&scenario);
            let gist = |Ending { snapshot, tally, failures }: &Ending| {
                let closed = snapshot.nodes.values().any(|node| node.closure.is_some() || node.cordoned);
                let counts = (snapshot.nodes.len(), snapshot.running, tally.added, tally.evictions);
                (failures.clone(), snapshot.sizes.clone(), counts, closed)
            };
            assert_eq!(gist(&ending), gist(&expected), "{name}, killed at {at} for {pause}:\n{transcript}");
        }
    }
}

#[test]
fn the_same_file_gives_the_same_records() {
    let scenario = Scenario::load(&folder().join("up-expander-random.yaml")).unwrap();
    assert_eq!(play(&scenario).1, play(&scenario).1);
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios")
}

fn compare(pattern: &str) {
    let mut failures = Vec::new();
    insta::glob!("scenarios", pattern, |path| {
        let (ending, _, transcript) = play(&Scenario::load(path).unwrap());
        if !ending.failures.is_empty() {
            // So that the transcript of a run that went wrong cannot be accepted.
            eprintln!("{}:\n{transcript}\n", path.display());
            return failures.extend(ending.failures.iter().map(ToString::to_string));
        }
        let name = path.file_stem().unwrap().to_str().unwrap();
        insta::with_settings!({
            snapshot_path => "scenarios", snapshot_suffix => "", prepend_module_to_snapshot => false, omit_expression => true,
        }, { insta::assert_snapshot!(name, transcript) });
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Also derives every decision again.
fn play(scenario: &Scenario) -> (Ending, Vec<Record>, String) {
    let most_nodes: u32 = scenario.setup.groups.iter().map(|(group, _)| group.bounds.max).max().unwrap_or(0);
    let level = if most_nodes > FEW_NODES { Level::Info } else { Level::Detail };
    let (mut transcript, mut lines, mut records) = (Transcript::new(scenario.setup.start, level), vec![], vec![]);
    let ending = scenario.play(|happening| match happening {
        Happening::Step(step) => lines.push(Transcript::step(step)),
        Happening::Commit(commit) => {
            for record in commit {
                let told = transcript.record(&record);
                lines.extend(told.into_iter().filter(|line| line.contains(" ! ") || !is_routine(&record.event)));
                records.push(record);
            }
        }
    });
    let ending = ending.unwrap();
    let transcript = format!("{}\n\n{ending}", lines.join("\n"));
    derive_again(&event::decode(&event::encode(&records)).unwrap(), &transcript);
    (ending, records, transcript)
}

/// Left out of a golden file unless it is a warning: it says nothing of the scenario, or changes with each release.
fn is_routine(event: &Event) -> bool {
    match event {
        Event::Finished { outcome, .. } => **outcome == Outcome::Done,
        Event::Started(_) | Event::PolicySet(_) | Event::SourceSynced { .. } | Event::CatalogRead(_) => true,
        Event::GroupRead(_) | Event::Inspected { .. } => true,
        _ => false,
    }
}

/// From the fold of the records before it, with caches dropped at random, and now and then through a checkpoint.
fn derive_again(records: &[Record], transcript: &str) {
    let (mut state, mut random) = (State::default(), Random::new(records.len() as u64));
    for record in records {
        if let Event::Decided(decision) = &record.event {
            match random.below(4) {
                0 => state = restated(&state),
                1 => state.drop_caches(),
                _ => {}
            }
            let derived = plan(&mut state, record.time, decision.scope).plan;
            assert_eq!(derived, decision.plan, "the decision at {} in:\n{transcript}", record.time);
        }
        state.apply(record);
    }
}

fn restated(state: &State) -> State {
    let mut copy = State::default();
    for event in [Event::SegmentOpened].into_iter().chain(state.checkpoint()).chain([Event::CheckpointEnded]) {
        copy.apply(&Record { time: state.time, event });
    }
    copy
}
