//! With `TIDELOG_TEST_POSTGRES` set to a URL, every `Log` but a `Log::file` is a schema of that database.

mod keeping;

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use futures::FutureExt;
use sqlx::sqlite::SqliteConnectOptions;

use super::*;
use crate::{
    event::{Event, Record},
    model::*,
};

pub fn uid(n: u32) -> Uid {
    Uid::derive(&[&n.to_be_bytes()])
}

pub fn at(time: i64, events: impl IntoIterator<Item = Event>) -> Vec<Record> {
    events.into_iter().map(|event| Record { time: Time(time), event }).collect()
}

pub fn pod_seen(n: u32) -> Event {
    Event::PodSeen(Box::new(Pod { uid: uid(n), name: format!("web-{n}").into(), ..Pod::default() }))
}

/// A decision `uid(n)` to grow `group` for the pod `shop/web-n`, its intent and the outcome.
pub fn scale_up(n: u32, group: &str) -> [Event; 3] {
    let resize = Resize { group: group.into(), from: 1, to: 2 };
    let plan = Plan {
        purchases: vec![Purchase { resize: resize.clone(), max: 5, first_seat: 0 }],
        pods: vec![PodFinding {
            verdict: PodVerdict::Awaiting { group: group.into(), seat: 0 },
            pods: vec![PodRef { key: Key::new("shop", format!("web-{n}")), uid: uid(n) }],
        }],
        ..Plan::default()
    };
    let decision =
        Decision { id: uid(n), build: "0.0.0".into(), policy: Digest(1), scope: Scope::Growth, plan, proposal: false };
    [
        Event::Decided(Box::new(decision)),
        Event::Intended(Box::new(Intent { id: uid(!n), decision: Some(uid(n)), action: Action::Grow(resize) })),
        Event::Finished { action: uid(!n), outcome: Box::new(Outcome::Done) },
    ]
}

/// Two segments in four commits, whose batches start at positions 1, 4, 7 and 10.
fn story() -> [Vec<Record>; 4] {
    [
        at(1000, [Event::SegmentOpened, Event::CheckpointEnded, pod_seen(1)]),
        at(2000, scale_up(1, "a")),
        at(3000, [Event::SegmentOpened, pod_seen(1), Event::CheckpointEnded]),
        at(4000, scale_up(2, "b'; --")),
    ]
}

pub struct Log {
    folder: tempfile::TempDir,
    pub path: PathBuf,
}

impl Log {
    pub fn absent() -> Self {
        let Ok(url) = std::env::var("TIDELOG_TEST_POSTGRES") else { return Self::file() };
        let schema = format!("log_{}", uuid::Uuid::new_v4().simple());
        let log = Self { path: format!("{url}?options[search_path]={schema}").into(), ..Self::file() };
        let create = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(log.edit(&format!("CREATE SCHEMA {schema}")));
        };
        std::thread::scope(|scope| scope.spawn(create).join().unwrap());
        log
    }

    pub fn file() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("log?mode=ro#.db"), folder }
    }

    pub async fn of(commits: &[Vec<Record>]) -> Self {
        Self::absent().holding(commits).await
    }

    async fn holding(self, commits: &[Vec<Record>]) -> Self {
        let mut writer = self.writer().await.unwrap();
        for records in commits {
            writer.append(records).await.unwrap();
        }
        writer.close().await.unwrap();
        self
    }

    pub async fn writer(&self) -> Result<Writer, Trouble> {
        Writer::open(&self.path, uid(0)).await.map_err(|error| error.trouble)
    }

    pub fn reader(&self) -> Reader {
        Reader::lazy(&self.path).unwrap()
    }

    pub async fn edit(&self, sql: &str) {
        let mut connection = self.connect().await;
        let sql = if connection.is_sqlite() { sql.into() } else { sql.replace(" x'", r" '\x") };
        connection.script(&sql).await.unwrap();
        connection.close().await.unwrap();
    }

    pub async fn destroy(&self) {
        match Location::at(&self.path).unwrap() {
            Location::File(_) => std::fs::remove_file(&self.path).unwrap(),
            Location::Database(_) => {
                self.edit("DO $$ BEGIN EXECUTE format('DROP SCHEMA %I CASCADE', current_schema()); END $$").await
            }
        }
    }

    async fn connect(&self) -> Connection {
        match Location::at(&self.path).unwrap() {
            Location::File(_) => {
                sqlite::connect(SqliteConnectOptions::new().filename(&self.path).create_if_missing(true)).await.unwrap()
            }
            Location::Database(database) => database.connect().await.unwrap(),
        }
    }

    async fn walk(&self) -> Result<Vec<Record>, Trouble> {
        let walk = async |view: &mut View| {
            let (mut walk, mut all) = (view.walk(), Vec::new());
            while let Some((_, records)) = walk.next().await? {
                all.extend(records.unwrap_or_default());
            }
            Ok(all)
        };
        self.reader().read(walk).await.map_err(|error| error.trouble)
    }

    async fn find(&self, search: Search<'_>) -> Vec<Position> {
        let mut found = Vec::new();
        let take = |entry: Entry| {
            found.push(entry.position);
            true
        };
        self.reader().read(async |view| view.events(&search, take).await).await.unwrap();
        found
    }

    fn files(&self) -> std::collections::BTreeMap<PathBuf, blake3::Hash> {
        let paths = fs::read_dir(self.folder.path()).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), blake3::hash(&fs::read(path).unwrap()))).collect()
    }

    /// Why a writer refuses the log, which it must leave as it was.
    async fn refusal(&self) -> Trouble {
        let before = self.files();
        let trouble = self.writer().await.err().expect("the log is refused");
        assert_eq!(self.files(), before, "{trouble}");
        trouble
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    format!("{}{suffix}", path.display()).into()
}

#[tokio::test]
async fn a_restart_restores_the_last_segment() {
    let log = Log::of(&story()).await;
    log.writer().await.unwrap().set_watched_until(Time(4500)).await.unwrap();
    let restart = async move {
        let (mut writer, mut restored) = (log.writer().await.unwrap(), Vec::new());
        writer.restore(|record| restored.push(record.clone())).await.unwrap();
        assert_eq!(restored, story()[2..].concat());
        assert_eq!((writer.last_time(), writer.watched_until()), (Some(Time(4000)), Some(Time(4500))));
        assert_eq!(writer.append(&at(5000, [Event::Stopped])).await.unwrap().position, 13);
    };
    // Spawning shows that a writer can move between threads.
    tokio::spawn(restart).await.unwrap();
}

#[tokio::test]
async fn a_log_is_durable_private_and_readable_while_in_use() {
    let log = Log::file();
    let mut writer = log.writer().await.unwrap();
    writer.append(&story().concat()).await.unwrap();
    let settings = "SELECT journal_mode, synchronous, page_size \
                    FROM pragma_journal_mode, pragma_synchronous, pragma_page_size";
    let settings: (String, i64, i64) = sql(settings).one(&mut writer.connection).await.unwrap();
    assert_eq!(settings, ("wal".into(), 2, 16_384));
    for suffix in ["", "-wal", "-shm"] {
        assert_eq!(fs::metadata(beside(&log.path, suffix)).unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert_eq!(log.walk().await.unwrap(), story().concat());
}

#[tokio::test]
async fn the_files_of_a_killed_writer_hold_every_commit() {
    let live = Log::file();
    let mut writer = live.writer().await.unwrap();
    writer.append(&story().concat()).await.unwrap();
    for suffixes in [&["", "-wal"][..], &["", "-wal", "-shm"]] {
        let left = Log::file();
        for suffix in suffixes {
            fs::copy(beside(&live.path, suffix), beside(&left.path, suffix)).unwrap();
        }
        let stored = || ["", "-wal"].map(|suffix| blake3::hash(&fs::read(beside(&left.path, suffix)).unwrap()));
        let before = stored();
        assert_eq!(left.walk().await.unwrap(), story().concat());
        assert_eq!(stored(), before);
        assert_eq!(left.writer().await.unwrap().head(), writer.head());
    }
}

#[tokio::test]
async fn a_cancelled_append_is_written_once() {
    let log = Log::absent();
    let (mut writer, mut all) = (log.writer().await.unwrap(), Vec::new());
    for polls in 0..40 {
        let mut records = at(polls.into(), scale_up(polls, "a"));
        let finished = {
            let mut append = Box::pin(writer.append(&records));
            let mut left = polls;
            let poll = |context: &mut std::task::Context<'_>| match left.checked_sub(1) {
                Some(rest) => {
                    left = rest;
                    append.poll_unpin(context).map(|result| result.is_ok())
                }
                None => std::task::Poll::Ready(false),
            };
            std::future::poll_fn(poll).await
        };
        if !finished {
            records.extend(at(polls.into(), [pod_seen(polls)]));
            writer.append(&records).await.unwrap();
        }
        all.extend(records);
    }
    assert_eq!(log.walk().await.unwrap(), all);
}

#[tokio::test]
async fn a_deposed_writer_is_fenced() {
    let log = Log::of(&story()).await;
    let (mut old, mut new) = (log.writer().await.unwrap(), log.writer().await.unwrap());
    assert_eq!(old.append(&at(5000, [pod_seen(7)])).await.unwrap_err().trouble, Trouble::Fenced);
    assert_eq!(old.set_watched_until(Time(1)).await.unwrap_err().trouble, Trouble::Fenced);
    assert_eq!(new.append(&at(5000, [Event::Stopped])).await.unwrap().position, 13);
}

#[tokio::test]
async fn a_writer_that_no_longer_leads_fences_nobody() {
    let log = Log::of(&story()).await;
    let mut leader = log.writer().await.unwrap();
    assert_eq!(Writer::open_as(&log.path, uid(0), false, || false).await.err().unwrap().trouble, Trouble::Fenced);
    leader.append(&at(5000, [Event::Stopped])).await.unwrap();
}

#[tokio::test]
async fn a_log_that_has_lost_its_end_is_not_continued() {
    let log = Log::of(&story()).await;
    let mut writer = log.writer().await.unwrap();
    writer.append(&at(5000, [pod_seen(7)])).await.unwrap();
    log.edit("DELETE FROM batches WHERE position = 13").await;
    assert_eq!(writer.set_watched_until(Time(6000)).await.unwrap_err().trouble, Trouble::Rewound);
    assert!(!writer.append(&at(6000, [Event::Stopped])).await.unwrap_err().is_transient());
    assert_eq!(log.walk().await.unwrap(), story().concat());
}

#[tokio::test]
async fn foreign_and_newer_files_are_left_alone() {
    let log = Log::file();
    fs::write(&log.path, "not a database, but somebody's notes\n".repeat(50)).unwrap();
    assert_eq!(log.refusal().await, Trouble::NotALog);

    let log = Log::absent();
    log.edit("CREATE TABLE orders (id INTEGER)").await;
    assert_eq!(log.refusal().await, Trouble::NotALog);

    let log = Log::absent();
    Writer::open(&log.path, uid(9)).await.unwrap().close().await.unwrap();
    assert_eq!(log.refusal().await, Trouble::OtherCluster { found: uid(9), expected: uid(0) });

    let run = Event::Started(Box::new(crate::event::Run { cluster: uid(0), ..Default::default() }));
    let log = Log::of(&[at(1000, [run])]).await;
    log.edit(&format!("UPDATE meta SET cluster = '{}'", uid(1))).await;
    assert!(matches!(log.refusal().await, Trouble::Damaged(_) | Trouble::DamagedDatabase(_)));

    for edit in ["UPDATE meta SET format = 99", "UPDATE _sqlx_migrations SET version = version + 90"] {
        let log = Log::of(&story()).await;
        log.edit(edit).await;
        assert!(matches!(log.refusal().await, Trouble::Newer(_)));
        assert!(matches!(log.walk().await, Err(Trouble::Newer(_))));
    }
}

#[tokio::test]
async fn an_unusable_location_says_what_to_do() {
    let log = Log::file();
    let error = Writer::open(log.path.join("log.db"), uid(0)).await.err().unwrap();
    assert!(matches!(error.trouble, Trouble::Unwritable(_)) && error.to_string().contains("--store"), "{error}");
    // A port that is bound and not listened on refuses connections.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = closed.local_addr().unwrap();
    let error = Writer::open(format!("postgres://app:swordfish@{address}/log"), uid(0)).await.err().unwrap();
    assert!(error.to_string().starts_with(&format!("the log postgres://{address}/log cannot be reached")), "{error}");
    for location in ["mysql://app:swordfish@db/log", "postgres://app:sword/fish@db/log", "host=db password=swordfish"] {
        let error = Location::at(location).unwrap_err();
        assert!(error.trouble == Trouble::Url && !error.to_string().contains("sword"), "{error}");
    }
    assert_eq!(log.walk().await, Err(Trouble::Missing));
    assert!(log.files().is_empty());
}

#[tokio::test]
async fn a_read_only_log_can_be_read_and_is_written_once_that_is_mended() {
    let log = Log::file().holding(&story()).await;
    fs::set_permissions(&log.path, fs::Permissions::from_mode(0o400)).unwrap();
    assert!(matches!(log.refusal().await, Trouble::Unwritable(_)));
    assert_eq!(log.walk().await.unwrap(), story().concat());
    fs::set_permissions(&log.path, fs::Permissions::from_mode(0o600)).unwrap();
    log.writer().await.unwrap().append(&at(5000, [Event::Stopped])).await.unwrap();
}

#[tokio::test]
async fn a_full_disk_loses_nothing_once_there_is_room() {
    let log = Log::file().holding(&story()).await;
    let mut writer = log.writer().await.unwrap();
    let records = at(5000, (0..5000).map(pod_seen));
    writer.connection.script("PRAGMA max_page_count = 1").await.unwrap();
    let error = writer.append(&records).await.unwrap_err();
    assert!(error.trouble == Trouble::Full && error.is_transient(), "{error}");
    writer.connection.script("PRAGMA max_page_count = 10000").await.unwrap();
    writer.append(&records).await.unwrap();
    assert_eq!(log.walk().await.unwrap(), [story().concat(), records].concat());
}

#[tokio::test]
async fn a_log_that_was_deleted_under_its_writer_takes_no_more() {
    let log = Log::file().holding(&story()).await;
    let mut writer = log.writer().await.unwrap();
    fs::remove_file(&log.path).unwrap();
    assert!(matches!(writer.append(&at(5000, [Event::Stopped])).await.unwrap_err().trouble, Trouble::Damaged(_)));
}

#[tokio::test]
async fn a_truncated_file_is_refused() {
    let log = Log::file().holding(&story()).await;
    let whole = fs::read(&log.path).unwrap();
    for length in [10, 100, 16_384, whole.len() / 2, whole.len() - 16_384, whole.len() - 1] {
        fs::write(&log.path, &whole[..length]).unwrap();
        assert!(matches!(log.refusal().await, Trouble::Damaged(_) | Trouble::NotALog), "{length}");
        assert!(log.walk().await.is_err(), "{length}");
    }
}

#[tokio::test]
async fn a_flipped_bit_never_passes_for_another_history() {
    let log = Log::file().holding(&story()).await;
    let whole = fs::read(&log.path).unwrap();
    let used: Vec<_> = (0..whole.len()).filter(|at| whole[*at] != 0).collect();
    let mut caught = 0;
    for at in used.iter().step_by(used.len() / 150) {
        let mut flipped = whole.clone();
        flipped[*at] ^= 1 << (at % 8);
        fs::write(&log.path, flipped).unwrap();
        match log.walk().await {
            Ok(records) => assert_eq!(records, story().concat(), "byte {at}"),
            Err(_) => caught += 1,
        }
    }
    assert!(caught > 75, "{caught}");
}

#[tokio::test]
async fn an_edit_names_its_batch() {
    for (edit, position) in [
        ("UPDATE batches SET payload = (SELECT payload FROM batches WHERE position = 1) WHERE position = 4", 4),
        ("UPDATE batches SET payload = substr(payload, 1, 20) WHERE position = 10", 10),
        ("UPDATE batches SET last_time = 1 WHERE position = 4", 4),
        ("DELETE FROM batches WHERE position = 4", 7),
        ("UPDATE actions SET node_group = 'c' WHERE position = 5", 4),
        ("UPDATE decisions SET detail = '{}' WHERE position = 10", 10),
        ("DELETE FROM outcomes WHERE position = 6", 4),
        ("INSERT INTO mentions VALUES (2, 'node', 'x')", 1),
        ("INSERT INTO stretches VALUES (6, 1, 0, 0, x'')", 4),
    ] {
        let log = Log::of(&story()).await;
        log.edit(edit).await;
        let trouble = log.walk().await.unwrap_err().to_string();
        assert!(trouble.contains(&format!("the batch at position {position} ")), "{edit}: {trouble}");
    }
}

#[tokio::test]
async fn an_edit_that_a_writer_would_refuse_is_found() {
    for edit in [
        "UPDATE _sqlx_migrations SET checksum = x'00' WHERE version = 1",
        "UPDATE _sqlx_migrations SET success = false WHERE version = 2",
    ] {
        let log = Log::of(&story()).await;
        log.edit(edit).await;
        assert!(log.writer().await.is_err(), "{edit}");
        assert!(log.walk().await.unwrap_err().to_string().contains("migrations was changed"), "{edit}");
    }
    let log = Log::of(&story()).await;
    if Location::at(&log.path).unwrap().file().is_some() {
        log.edit("ALTER TABLE meta RENAME epoch TO other").await;
        assert!(log.walk().await.unwrap_err().to_string().contains("table meta was changed"));
    }
}

#[tokio::test]
async fn a_damaged_last_segment_is_not_written_to() {
    for edit in ["UPDATE batches SET payload = x'00' WHERE position = 7", "DELETE FROM batches WHERE position = 10"] {
        let log = Log::of(&story()).await;
        log.edit(edit).await;
        assert!(matches!(log.refusal().await, Trouble::Damaged(_) | Trouble::DamagedDatabase(_)), "{edit}");
    }
}

#[tokio::test]
async fn the_chain_and_the_rows_outlive_payloads() {
    let log = Log::of(&story()).await;
    log.edit("UPDATE batches SET payload = NULL WHERE position < 7").await;
    assert_eq!(log.walk().await.unwrap(), story()[2..].concat());
    assert_eq!(log.reader().read(async |view| view.consequences(uid(1)).await).await.unwrap().len(), 2);
    log.writer().await.unwrap().close().await.unwrap();
    log.edit("UPDATE outcomes SET kind = 'failed' WHERE position = 6").await;
    assert!(matches!(log.walk().await, Err(Trouble::Damaged(_) | Trouble::DamagedDatabase(_))));
}

#[tokio::test]
async fn a_published_head_shows_a_cut_or_rewritten_tail() {
    let published: Head = Log::of(&story()).await.writer().await.unwrap().head().to_string().parse().unwrap();
    let check =
        async |commits: &[Vec<Record>]| Log::of(commits).await.writer().await.unwrap().check_head(published).await;
    let mut commits = story().to_vec();
    commits.push(at(5000, [Event::Stopped]));
    assert_eq!(check(&commits).await, Ok(HeadCheck::OnChain));
    assert_eq!(check(&commits[..3]).await, Ok(HeadCheck::Cut { ends_at: 9 }));
    commits[1] = at(2000, scale_up(1, "c"));
    assert_eq!(check(&commits).await, Ok(HeadCheck::Diverged));
}

#[tokio::test]
async fn decisions_and_their_outcomes_can_be_read_with_sql() {
    let log = Log::of(&story()).await;
    let query = "SELECT v.pod, c.kind, u.node_group, c.outcome, u.to_size FROM pod_verdicts v \
                 JOIN calls c ON c.decision = v.decision JOIN scale_ups u ON u.decision = v.decision WHERE v.time = 4000";
    let row: (String, String, String, String, i64) = sql(query).one(&mut log.connect().await).await.unwrap();
    assert_eq!(row, ("web-2".into(), "grow".into(), "b'; --".into(), "done".into(), 2));
}

#[tokio::test]
async fn a_search_finds_the_same_with_and_without_the_index() {
    let mut commits = story().to_vec();
    commits.extend((0..3).map(|n| at(5000 + i64::from(n), (0..5000).map(|pod| pod_seen(100 + n * 5000 + pod)))));
    commits.push(at(6000, [Event::PodGone { uid: uid(1) }]));
    let log = Log::of(&commits).await;
    for _ in 0..2 {
        let about = |subjects: &[Subject<'static>]| Search { subjects: vec![subjects.to_vec()], ..Search::default() };
        let pod = about(&[Subject::Pod(uid(1))]);
        assert_eq!(log.find(pod.clone()).await, [15_013, 4, 3]);
        assert_eq!(log.find(Search { restated: true, order: Order::Oldest, ..pod.clone() }).await, [3, 4, 8, 15_013]);
        assert_eq!(log.find(Search { after: Some(4), ..pod.clone() }).await, [3]);
        assert_eq!(log.find(Search { times: Time(2000)..Time(6000), ..pod }).await, [4]);
        assert_eq!(log.find(about(&[Subject::PodName("web-7100"), Subject::Group("a")])).await, [7013, 5, 4]);
        log.edit("DELETE FROM stretches").await;
    }
    log.writer().await.unwrap().close().await.unwrap();
    assert!(index::end(&mut log.connect().await).await.unwrap() > 10_000);
    assert_eq!(log.walk().await.unwrap().len(), 15_013);
}

#[tokio::test]
async fn the_index_rules_out_all_but_a_subjects_stretch_however_its_fingerprints_lie() {
    // Crowded into one corner, most are far from where the database looks first.
    let is_low = |n: &u32| Subject::Pod(uid(*n)).fingerprint()[0] < 64;
    let gone = |n| Event::PodGone { uid: uid(n) };
    let (even, crowded) = (Vec::from_iter(0..4096), Vec::from_iter((4096..).filter(is_low).take(4096)));
    let last = Vec::from_iter(100_000..104_096);
    let log = Log::of(&[&even, &crowded, &last].map(|pods| at(1, pods.iter().copied().map(gone)))).await;
    let mut connection = log.connect().await;
    let mut ruled_out = async |n| {
        let search = Search { subjects: vec![vec![Subject::Pod(uid(n))]], ..Search::default() };
        index::ruled_out(&mut connection, &search, &(1..=12_288)).await.unwrap()
    };
    for (&one, &other) in even.iter().zip(&crowded).step_by(97) {
        assert_eq!(ruled_out(one).await, [(4097, 12_288)]);
        assert_eq!(ruled_out(other).await, [(1, 4096), (8193, 12_288)]);
    }
    log.edit("DELETE FROM stretches WHERE first_position = 4097").await;
    let search = Search { subjects: vec![vec![Subject::Pod(uid(crowded[0]))]], ..Search::default() };
    assert_eq!(log.find(search).await, [4097]);
}

#[tokio::test]
async fn a_read_ends_at_its_deadline() {
    let log = Log::of(&story()).await;
    let reader = log.reader().giving_up_after(std::time::Duration::ZERO);
    let read = reader.read(async |view| view.events(&Search::default(), |_| true).await).await;
    assert_eq!(read.unwrap_err().trouble, Trouble::TimedOut);
}

/// The bytes on disk for a pod that is created, bound, started, ready, deleted and gone, each in another commit.
async fn bytes_for_a_pod(pods: u32, pods_per_commit: u32) -> u64 {
    let step = |n: u32, step: u32| {
        let (uid, time) = (uid(n), Time(1_800_000_000_000 + i64::from(n) * 100));
        let status = Box::new(PodStatus {
            node: Some(format!("ip-10-0-{}-{}.ec2.internal", uid.as_bytes()[0] % 4, uid.as_bytes()[1]).into()),
            phase: if step > 1 { Phase::Running } else { Phase::Pending },
            ready: step == 3,
            deleted: (step == 4).then_some(time),
            ..PodStatus::default()
        });
        let name = format!("web-7d9f8b6c5d-{:.5}", uid.to_string()).into();
        match step {
            0 => Event::PodSeen(Box::new(Pod {
                uid,
                name,
                template: Digest::of(&(n % 50)),
                created: time,
                ..Pod::default()
            })),
            5 => Event::PodGone { uid },
            _ => Event::PodChanged { uid, status },
        }
    };
    let commit = |number: u32| {
        // A pod starts and ends within a few commits, and lives for long in between.
        let lags = (0..).zip([0, 1, 2, 3, 1000, 1001]);
        let due = lags.flat_map(|(at, lag)| {
            (0..pods_per_commit)
                .map(move |n| (number.wrapping_sub(lag).wrapping_mul(pods_per_commit).wrapping_add(n), at))
        });
        at(number.into(), due.map(|(n, at)| step(n, at)))
    };
    let size = |log: Log| fs::metadata(&log.path).unwrap().len();
    let commits: Vec<_> = (0..pods / pods_per_commit).map(commit).collect();
    (size(Log::file().holding(&commits).await) - size(Log::file().holding(&[]).await)) / u64::from(pods)
}

#[tokio::test]
async fn a_pods_life_takes_at_most_200_bytes_in_a_busy_cluster() {
    let bytes = bytes_for_a_pod(5000, 100).await;
    assert!(bytes <= 200, "{bytes}");
}
