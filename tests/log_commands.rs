//! The commands that read a log, as a user runs them.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use sqlx::Connection;
use tempfile::TempDir;
use tidelog::{
    event::{Event, Record},
    model::{Time, Uid},
    store::{Head, Reader, View, Writer},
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
    let event: serde_json::Value = serde_json::from_str(&run(&folder, "history -n 1 -o json").1).unwrap();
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
        ("history --server ftp://localhost", 2, "http://localhost:8086"),
        ("history --workload a/b/c", 1, "deploy/web"),
        ("export --anonymize", 2, "--to"),
        ("export --to notes.txt", 1, "notes.txt exists"),
        ("export --to absent/part.db", 1, "cannot be written"),
        ("export --to part.db --since 1971-01-01", 1, "nothing in that window"),
        ("export -o csv --kind growth", 1, "scale_up"),
        ("serve --store absent.db", 1, "absent.db does not exist"),
        ("backup notes.txt", 1, "notes.txt exists already"),
        ("backup absent/copy.db", 1, "absent/copy.db cannot be written"),
        ("hold 1h", 2, "<TO>"),
        ("hold 1h 2h", 1, "is after"),
        ("hold --release 7", 1, "no hold 7"),
        ("pause --for soon --reason x", 2, "duration"),
        ("pause --for 1h --reason x --kubeconfig absent", 1, "--kubeconfig"),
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
    for args in ["history -n 3000", "history -n 3000 -o json", "export -o csv", "completions bash", "verify"] {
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

/// Every name in it holds `acme`, but for a group and a namespace that are named like words of Kubernetes.
const SCENARIO: &str = r#"
duration: 50m
flags: [--expander=priority, --startup-taint-prefix=acme.io/boot]
groups:
- {name: acme-steady, max: 2, capacity: {cpu: 4, memory: 16Gi}, price: 0.4, labels: {acme.io/rack: "4711471147"}}
- {name: acme-spot, max: 4, capacity: {cpu: 4, memory: 16Gi}, price: 0.1, labels: {acme.io/rack: "4711471148"}}
- {name: memory, max: 1, capacity: {cpu: 1, memory: 64Gi}, taints: ["acme.io/big=acme:NoSchedule"]}
objects:
- kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data: {priorities: '{50: [".*me-sp.*"], 10: [".*"]}'}
- kind: Deployment
  metadata: {name: acme-web, namespace: apps}
  spec:
    replicas: 2
    template:
      metadata: {labels: {acme-app: acme-web}}
      spec:
        containers: [{resources: {requests: {cpu: 1500m}}}]
        affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
          {matchExpressions: [{key: acme.io/rack, operator: Gt, values: ["999"]}]}]}}}
- kind: Deployment
  metadata: {name: acme-giant}
  spec: {replicas: 0, template: {spec: {containers: [{resources: {requests: {cpu: 64}}}]}}}
- kind: Deployment
  metadata: {name: acme-side}
  spec: {replicas: 0, template: {spec: {containers: [{resources: {requests: {cpu: 600m}}}]}}}
timeline:
- {at: 10m, scale: {deployment/acme-giant: 1}}
- {at: 11m, fail: {acme-spot: stock-out}}
- {at: 12m, scale: {deployment/apps/acme-web: 4}}
- {at: 20m, scale: {deployment/acme-side: 2}}
- {at: 25m, scale: {deployment/apps/acme-web: 0}}
"#;

/// A folder whose `tidelog.db` is the log of that scenario.
fn simulated() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("acme.yaml"), SCENARIO).unwrap();
    assert_eq!(
        json(&folder, "simulate acme.yaml --store tidelog.db -o json")["removed"].as_u64().map(|n| n > 0),
        Some(true)
    );
    folder
}

fn output(folder: &TempDir, args: &str) -> String {
    let (code, out, error) = run(folder, args);
    assert_eq!(code, 0, "{args}: {error}");
    out
}

fn json(folder: &TempDir, args: &str) -> Value {
    serde_json::from_str(&output(folder, args)).unwrap()
}

struct Served(Child, String);

impl Served {
    fn of(folder: &TempDir) -> Self {
        let mut child =
            command(folder, "serve --api-address 127.0.0.1:0 -o json").stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let mut served = Self(child, String::new());
        served.1 = serde_json::from_str::<Value>(&line.unwrap().unwrap()).unwrap()["url"].as_str().unwrap().into();
        served
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn a_server_answers_as_its_file_does() {
    let folder = simulated();
    let served = Served::of(&folder);
    let page = json(&folder, "decisions --kind setback -o json");
    let decision = format!("decision {}", page["items"][0]["id"].as_str().unwrap());
    let foreign_head = format!("verify --head 1:{}", "0".repeat(64));
    for (args, status, says) in [
        ("history --since 00:11 --until 00:20 --workload deploy/acme-web", 0, "acme-steady grows"),
        ("history --until 00:15 -n 1 --namespace default --kind pod_seen -o json", 0, "acme-giant"),
        ("export -o csv --group acme-spot", 0, "position,time,kind"),
        (&decision, 0, "acme-spot"),
        ("decision ffffffff", 1, "no decision"),
        ("verify -o markdown", 0, "re-derived"),
        (&foreign_head, 1, "does not verify"),
    ] {
        let local = run(&folder, args);
        assert!(local.0 == status && (local.1.contains(says) || local.2.contains(says)), "{args}: {local:?}");
        assert_eq!(run(&folder, &format!("{args} --server {}", served.1)), local, "{args}");
    }
    let remote = json(&folder, &format!("export --since 00:11 --to remote.db -o json --server {}", served.1));
    assert_eq!(remote, json(&folder, "export --since 00:11 --to local.db -o json"));
}

#[test]
fn a_window_is_a_log_that_verifies_wherever_it_is_cut() {
    let folder = simulated();
    for (n, window) in
        ["--until 00:30", "--since 00:12:01", "--since 00:12 --until 00:36", "--since 1m"].iter().enumerate()
    {
        let excerpt = json(&folder, &format!("export {window} --to {n}.db -o json"));
        let found = json(&folder, &format!("verify --store {n}.db -o json"));
        let [range] = &found["ranges"].as_array().unwrap()[..] else { panic!("{found}") };
        assert_eq!((&range["coverage"], &range["decisions"]), (&"rederived".into(), &excerpt["decisions"]));
        let told = |args: &str| output(&folder, &format!("history -n 9999 --kind decided,intended,pod_gone {args}"));
        assert_eq!(told(&format!("--store {n}.db")), told(window), "{window}");
    }
}

/// Every record in full, checkpoints too.
async fn dump(folder: &TempDir, store: &str) -> String {
    let read = async |view: &mut View| {
        let mut text = view.cluster().to_string();
        let mut walk = view.walk();
        while let Some((_, records)) = walk.next().await? {
            text += &serde_json::to_string(&records).unwrap();
        }
        Ok(text)
    };
    Reader::open(folder.path().join(store)).await.unwrap().read(read).await.unwrap()
}

#[tokio::test]
async fn an_anonymized_log_keeps_no_name_and_gives_the_same_decisions() {
    let folder = simulated();
    let excerpt = json(&folder, "export --since 00:05 --to shared.db --anonymize -o json");
    assert!(excerpt["chain_only"] == 0 && excerpt["decisions"].as_u64() > Some(5), "{excerpt}");
    let found = json(&folder, "verify --store shared.db -o json");
    assert_eq!(found["ranges"][0]["decisions"], excerpt["decisions"]);

    let (original, shared) = (dump(&folder, "tidelog.db").await, dump(&folder, "shared.db").await);
    let messages = ["no machine of this type", "InsufficientCapacity"];
    for secret in ["acme", "me-sp", "4711471", r#""namespace":"apps""#, r#""group":"memory""#].iter().chain(&messages) {
        assert!(original.contains(secret) && !shared.contains(secret), "{secret}");
    }
    let id = regex::Regex::new(r#"[0-9a-f-]{36}|"[0-9a-f]{16}""#).unwrap();
    let [before, after] =
        [&original, &shared].map(|text| BTreeSet::from_iter(id.find_iter(text).map(|id| id.as_str())));
    assert!(before.len() > 20 && before.is_disjoint(&after), "{:?}", before.intersection(&after));
}

#[test]
fn a_decision_that_rested_on_a_name_is_chain_only_once_anonymized() {
    let folder = tempfile::tempdir().unwrap();
    let groups = (0..9).map(|n| format!("- {{name: g{n}, max: 1, capacity: {{cpu: 2, memory: 4Gi}}}}\n"));
    let scenario = "duration: 5m\nflags: [--expander=random]\nobjects:\n- {kind: Deployment, metadata: {name: web}, \
                    spec: {replicas: 4, template: {spec: {containers: [{resources: {requests: {cpu: 1500m}}}]}}}}\ngroups:\n";
    std::fs::write(folder.path().join("dice.yaml"), groups.fold(scenario.to_owned(), |all, one| all + &one)).unwrap();
    output(&folder, "simulate dice.yaml --store tidelog.db");
    assert_eq!(json(&folder, "export --to shared.db --anonymize -o json")["chain_only"], 1);
    let told = output(&folder, "verify --store shared.db");
    assert!(
        told.contains("chain-only") && told.contains(".anonymized") && told.contains("The chain is whole"),
        "{told}"
    );
}

#[tokio::test]
async fn the_sql_views_tell_the_scenario() {
    let folder = simulated();
    let options = sqlx::sqlite::SqliteConnectOptions::new().filename(folder.path().join("tidelog.db"));
    let mut connection = sqlx::SqliteConnection::connect_with(&options).await.unwrap();
    for (query, expected) in [
        ("SELECT group_concat(node_group || ' ' || to_size) FROM scale_ups", "acme-spot 1,acme-spot 2,acme-steady 1"),
        (
            "SELECT node_group || ' ' || code || ' ' || substr(at, 12, 5) FROM setbacks",
            "acme-spot InsufficientCapacity 00:12",
        ),
        ("SELECT group_concat(DISTINCT reason || ' ' || result) FROM scale_downs", "underutilised removed"),
        ("SELECT group_concat(DISTINCT namespace) FROM pod_verdicts WHERE verdict = 'blocked'", "default"),
        ("SELECT DISTINCT detail ->> '$.hold.type' FROM node_verdicts WHERE verdict = 'unneeded' LIMIT 1", "timer"),
        ("SELECT group_concat(outcome) FROM calls WHERE kind = 'grow' AND millis >= 0", "done,done,done"),
        (
            "SELECT group_concat(namespace || ' ' || substr(pod, 1, 9) || ' ' || outcome) FROM evictions",
            "default acme-side done",
        ),
    ] {
        assert_eq!(
            sqlx::query_scalar::<_, String>(query).fetch_one(&mut connection).await.unwrap(),
            expected,
            "{query}"
        );
    }
}
