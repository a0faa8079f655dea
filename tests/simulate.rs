//! `tidelog simulate` and `tidelog demo`, as a user runs them.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
};

const STOCK_OUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scenarios/health-stock-out.yaml");

/// Standard output, or else standard error if it failed.
fn tidelog(folder: &Path, args: &[&str]) -> Result<String, String> {
    let output = Command::new(env!("CARGO_BIN_EXE_tidelog")).current_dir(folder).args(args).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn a_simulation_leaves_a_log_that_verifies_and_the_next_replaces_it() {
    let folder = tempfile::tempdir().unwrap();
    let run = || {
        let told = tidelog(folder.path(), &["simulate", STOCK_OUT]).unwrap();
        (told, tidelog(folder.path(), &["verify", "--store", "simulation.db"]).unwrap())
    };
    let first = run();
    assert!(first.0.contains("Scale-up: setting group on-demand size to 2"), "{}", first.0);
    assert_eq!(run(), first);
}

#[test]
fn a_simulation_replaces_no_other_file() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("real.db");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        tidelog::store::Writer::open(&log, tidelog::model::Uid::derive(&[b"real"]))
            .await
            .unwrap()
            .close()
            .await
            .unwrap();
    });
    std::fs::write(folder.path().join("notes.txt"), "keep me").unwrap();
    for name in ["real.db", "notes.txt"] {
        let before = std::fs::read(folder.path().join(name)).unwrap();
        let error = tidelog(folder.path(), &["simulate", STOCK_OUT, "--store", name]).unwrap_err();
        assert!(error.contains("is not the log of a simulation"), "{error}");
        assert_eq!(std::fs::read(folder.path().join(name)).unwrap(), before);
    }
}

#[test]
fn an_unmet_expectation_fails_the_command() {
    let folder = tempfile::tempdir().unwrap();
    let text = "duration: 1m\ngroups: []\ntimeline:\n- {at: 1m, expect: {running: 1}}\n";
    std::fs::write(folder.path().join("s.yaml"), text).unwrap();
    let error = tidelog(folder.path(), &["simulate", "s.yaml"]).unwrap_err();
    assert_eq!(error, "tidelog: s.yaml:4: at 1m, expected running 1, found 0\n");
}

#[test]
fn the_demo_tells_of_its_incident_from_a_log_that_verifies() {
    let folder = tempfile::tempdir().unwrap();
    let told = tidelog(folder.path(), &["demo", "--no-serve", "--store", "demo.db"]).unwrap();
    for part in ["Group spot is in backoff", "Scale-up: setting group on-demand", "Scale-down: removing node"] {
        assert!(told.contains(part), "{part} is not in:\n{told}");
    }
    tidelog(folder.path(), &["verify", "--store", "demo.db"]).unwrap();
}

#[test]
fn a_demo_that_is_terminated_removes_its_log() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tidelog"));
    command.args(["demo", "--api-address=127.0.0.1:0", "-ojson"]).env("TMPDIR", folder.path()).stdout(Stdio::piped());
    let mut demo = command.spawn().unwrap();
    BufReader::new(demo.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let held = folder.path().read_dir().unwrap().count();
    Command::new("sh").args(["-c", &format!("kill {}", demo.id())]).status().unwrap();
    assert!(demo.wait().unwrap().success());
    assert_eq!((held, folder.path().read_dir().unwrap().count()), (1, 0));
}
