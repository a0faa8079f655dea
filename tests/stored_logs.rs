//! Logs as released builds wrote them, which every later build must open whole. Never write one of them again.

use std::{fs, process::Command};

use serde_json::Value;
use tempfile::TempDir;
use tidelog::{
    event::{Event, Record},
    sim,
    state::State,
    store::Writer,
};

/// The demo's day.
const FORMAT_1: &str = "tests/stored_logs/format-1.sqlite";
const FORMAT_1_HEAD: &str = "458:4b168b70a0a10a23531845d107b6b91701e22cbbf2fa7d2f40331b64c48fda97";

/// An hour with consolidation, headroom, a slow launch and a pause.
const SAVINGS: &str = "tests/stored_logs/format-1-savings.sqlite";
const SAVINGS_HEAD: &str = "214:8542e8a45fee5177674554108cffb1c43788a53e4ba655997c58f7efb9c6becc";

fn copy(log: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(log, folder.path().join("tidelog.db")).unwrap();
    folder
}

fn tidelog(folder: &TempDir, args: &str) -> String {
    let output =
        Command::new(env!("CARGO_BIN_EXE_tidelog")).args(args.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{args}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn format_1_is_read_whole() {
    let folder = copy(FORMAT_1);
    tidelog(&folder, &format!("verify --head {FORMAT_1_HEAD}"));
    let events: Vec<Value> = tidelog(&folder, "export").lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let mut kinds = std::collections::BTreeMap::<&str, u32>::new();
    events.iter().for_each(|event| *kinds.entry(event["kind"].as_str().unwrap()).or_default() += 1);
    let answers = ["state --at 12:02", "explain deploy/web --at 12:02"].map(|question| tidelog(&folder, question));
    insta::with_settings!({snapshot_path => "stored_logs", prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!("format-1", format!("{kinds:#?}\n\n{}", answers.join("\n")));
    });
}

#[test]
fn format_1_with_savings_is_read_whole() {
    let folder = copy(SAVINGS);
    tidelog(&folder, &format!("verify --head {SAVINGS_HEAD}"));
    let history = tidelog(&folder, "history --kind headroom,replacement,retraction,slow_launch,braked");
    for told in
        ["for --headroom=1xcpu=1:small", "the replacement of large-1", "Gave up replacing", "is slow", "upgrade"]
    {
        assert!(history.contains(told), "no {told:?} in:\n{history}");
    }
}

#[tokio::test]
async fn format_1_is_carried_on() {
    let (folder, mut state) = (copy(FORMAT_1), State::default());
    let mut writer = Writer::open(folder.path().join("tidelog.db"), sim::cluster_id()).await.unwrap();
    assert_eq!(writer.head().to_string(), FORMAT_1_HEAD);
    writer.restore(|record| state.apply(record)).await.unwrap();
    let gap = Record { time: state.time, event: Event::Gap { from: state.time, cause: "a test".into() } };
    let head = writer.append(&[gap]).await.unwrap();
    writer.close().await.unwrap();
    for head in [FORMAT_1_HEAD, &head.to_string()] {
        tidelog(&folder, &format!("verify --head {head}"));
    }
}
