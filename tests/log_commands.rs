//! `tidelog history` and `tidelog verify`, as a user runs them.

use std::process::{Command, Stdio};

use tempfile::TempDir;
use tidelog::{
    event::{Event, Record},
    model::{Time, Uid},
    store::{Head, Writer},
};

/// A folder whose `tidelog.db` records a gap, named by its number, in each of the first 3,000 seconds of 1970.
async fn folder() -> (TempDir, Head) {
    let folder = tempfile::tempdir().unwrap();
    let opening = [Event::SegmentOpened, Event::CheckpointEnded].map(|event| Record { time: Time(0), event });
    let gap =
        |n: i64| Record { time: Time(n * 1000), event: Event::Gap { from: Time(0), cause: n.to_string().into() } };
    let mut writer = Writer::open(folder.path().join("tidelog.db"), Uid::default()).await.unwrap();
    let head = writer.append(&opening.into_iter().chain((1..=3000).map(gap)).collect::<Vec<_>>()).await.unwrap();
    writer.close().await.unwrap();
    (folder, head)
}

fn command(folder: &TempDir, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tidelog"));
    command.args(args.split(' ')).current_dir(folder);
    command
}

fn run(folder: &TempDir, args: &str) -> (i32, String, String) {
    let output = command(folder, args).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[tokio::test]
async fn history_prints_the_last_events_oldest_first() {
    let (folder, _) = folder().await;
    let numbers = |args| -> Vec<i64> {
        run(&folder, args).1.lines().map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
    };
    assert_eq!(numbers("history"), Vec::from_iter(2951..=3000));
    assert_eq!(numbers("history -n 1500"), Vec::from_iter(1501..=3000));
    assert_eq!(numbers("history --since 1970-01-01"), Vec::from_iter(1..=3000));
    assert_eq!(numbers("history --kind gap --until 1970-01-01T00:00:03Z"), [1, 2]);
    let event: serde_json::Value = serde_json::from_str(&run(&folder, "history -n 1 --json").1).unwrap();
    assert_eq!((&event["kind"], &event["data"]["cause"]), (&"gap".into(), &"3000".into()));
}

#[tokio::test]
async fn a_mistake_gets_one_line_and_a_failing_status() {
    let (folder, _) = folder().await;
    std::fs::write(folder.path().join("notes.txt"), "somebody's notes\n".repeat(99)).unwrap();
    for (args, status, says) in [
        ("history --sinse 2h", 2, "--since"),
        ("history --since soon", 2, "is not a time"),
        ("history --kind growth", 1, "scale_up"),
        ("history --store absent.db", 1, "absent.db does not exist"),
        ("verify --store notes.txt", 1, "is not a tidelog log"),
        ("verify --store .", 1, "is not a tidelog log"),
        ("histry", 2, "history"),
    ] {
        let (code, out, error) = run(&folder, args);
        assert!(code == status && out.is_empty() && error.lines().count() == 1, "{args}: {code} {error}");
        assert!(error.contains(says), "{args}: {error}");
    }
}

#[tokio::test]
async fn a_closed_pipe_is_quiet() {
    let (folder, _) = folder().await;
    for args in ["history -n 3000", "history -n 3000 --json", "verify"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(&folder, args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args}: {output:?}");
    }
}

#[tokio::test]
async fn verify_fails_against_a_head_that_the_log_does_not_reach() {
    let (folder, head) = folder().await;
    let (code, out, _) = run(&folder, &format!("verify --head {head}"));
    assert!(code == 0 && out.contains("The chain is whole: 3002 records") && out.contains("\nmissing "), "{out}");
    let (code, _, error) = run(&folder, &format!("verify --head {}", Head { position: 4000, ..head }));
    assert!(code == 1 && error.contains("its tail was cut"), "{error}");
    assert_eq!(run(&folder, "verify --head 12").0, 2);
}
