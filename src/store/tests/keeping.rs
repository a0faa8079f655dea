//! Retention, holds and copies.

use super::*;
use crate::{config::Retention, store::facts::Topic};

const DAY: Span = Span::hours(24);
const AMPLE: i64 = 1 << 40;

fn day(n: u32) -> Time {
    Time(0) + DAY * n.into()
}

/// A segment for each day, with a decision for pod `web-<day>` and so many other pods that come and go.
fn days(count: u32, pods: u32) -> Vec<Vec<Record>> {
    let segment = |n: u32| {
        let policy = Event::PolicySet(Box::default());
        let churn = (0..pods).map(move |pod| 1000 + n * pods + pod);
        let churn = churn.flat_map(|pod| [pod_seen(pod), Event::PodGone { uid: uid(pod) }]);
        [
            at(day(n).0, [Event::SegmentOpened, policy, Event::CheckpointEnded]),
            at(day(n).0 + 1, churn),
            at(day(n).0 + 2, scale_up(n, "a")),
        ]
    };
    (0..count).flat_map(segment).filter(|records| !records.is_empty()).collect()
}

async fn tidy(writer: &mut Writer, detail: i64, decisions: i64, max_bytes: i64) -> Occupancy {
    loop {
        let retention = Retention { detail: DAY * detail, decisions: DAY * decisions, max_bytes };
        if let Some(occupancy) = writer.tidy(&retention).await.unwrap() {
            return occupancy;
        }
    }
}

impl Log {
    /// The days of which it has a decision, and those of which it has observations. It must be whole.
    async fn days_left(&self) -> (Vec<i64>, Vec<i64>) {
        let mut detailed: Vec<_> = self.walk().await.unwrap().iter().map(|record| record.time.0 / DAY.0).collect();
        detailed.dedup();
        let (search, mut decided) = (
            Search { subjects: vec![vec![Subject::Kind("decided")]], order: Order::Oldest, ..Search::default() },
            Vec::new(),
        );
        let take = |entry: Entry| {
            decided.push(entry.record.time.0 / DAY.0);
            true
        };
        self.reader().read(async |view| view.events(&search, take).await).await.unwrap();
        (decided, detailed)
    }
}

#[tokio::test]
async fn observations_go_first_and_decisions_later_and_the_log_goes_on() {
    let log = Log::of(&days(8, 3000)).await;
    let mut writer = log.writer().await.unwrap();
    let head = writer.head();
    assert!(!tidy(&mut writer, 2, 5, AMPLE).await.is_cramped);
    assert_eq!(log.days_left().await, (vec![2, 3, 4, 5, 6, 7], vec![5, 6, 7]));
    assert_eq!(writer.check_head(head).await, Ok(HeadCheck::OnChain));
    assert_eq!(writer.check_head(Head { position: 3, ..head }).await, Ok(HeadCheck::Expired));

    let look = async |view: &mut View| {
        assert_eq!((view.first_moment().await?, view.replayable_from().await?), (Some(day(2)), Some(day(5))));
        for gone in [day(1), day(4)] {
            assert_eq!(view.segment_until(gone, |_, _| {}).await, Err(Trouble::Dropped(Some(day(5)))));
        }
        view.segment_until(day(5), |_, _| {}).await?;
        // It was noted on the first day, and still holds.
        Ok(view.last_facts(Topic::Policy, "", day(7), 9).await?.len())
    };
    assert_eq!(log.reader().read(look).await, Ok(1));
    let about = |pod| Search { subjects: vec![vec![Subject::Pod(uid(pod))]], ..Search::default() };
    assert_eq!([log.find(about(1)).await.len(), log.find(about(3)).await.len()], [0, 1]);

    drop(writer);
    let mut writer = log.writer().await.unwrap();
    writer.append(&days(10, 3000)[24..].concat()).await.unwrap();
    tidy(&mut writer, 2, 5, AMPLE).await;
    assert_eq!(log.days_left().await, (vec![4, 5, 6, 7, 8, 9], vec![7, 8, 9]));
    log.edit("UPDATE outcomes SET kind = 'failed' WHERE time < 400000000").await;
    assert!(log.walk().await.is_err());
}

#[tokio::test]
async fn the_log_is_whole_after_every_step_and_the_last_segment_stays() {
    let log = Log::of(&days(3, 4200)).await;
    let retention = Retention { detail: Span(1), decisions: Span(1), max_bytes: AMPLE };
    let mut steps = 0;
    while log.writer().await.unwrap().tidy(&retention).await.unwrap().is_none() {
        log.walk().await.unwrap();
        steps += 1;
    }
    assert!(steps > 6, "{steps}");
    assert_eq!(log.days_left().await, (vec![2], vec![2]));
}

#[tokio::test]
async fn a_file_of_small_commits_gets_its_room_back() {
    let small = |commit: &Vec<Record>| commit.chunks(40).map(<[Record]>::to_vec).collect::<Vec<_>>();
    let log = Log::file().holding(&days(4, 3000).iter().flat_map(small).collect::<Vec<_>>()).await;
    let mut writer = log.writer().await.unwrap();
    let empty = tidy(&mut Log::file().writer().await.unwrap(), 14, 400, AMPLE).await.bytes;
    let whole = tidy(&mut writer, 14, 400, AMPLE).await.bytes - empty;
    let thinned = tidy(&mut writer, 0, 400, AMPLE).await.bytes - empty;
    assert!(thinned < whole * 2 / 3, "{thinned} of {whole}");
}

#[tokio::test]
async fn size_drops_the_oldest_early_and_says_so() {
    let log = Log::of(&days(8, 3000)).await;
    let mut writer = log.writer().await.unwrap();
    let whole = tidy(&mut writer, 14, 400, AMPLE).await;
    assert!(!whole.is_cramped);
    let empty = tidy(&mut Log::absent().writer().await.unwrap(), 14, 400, AMPLE).await;
    let limit = whole.bytes - (whole.bytes - empty.bytes) * 3 / 10;
    let cut = tidy(&mut writer, 14, 400, limit).await;
    assert!(cut.is_cramped && cut.bytes <= limit, "{cut:?} of {limit}");
    let (decided, detailed) = log.days_left().await;
    assert!(
        decided.len() == 8 && (2..7).contains(&detailed.len()) && detailed.contains(&7),
        "{decided:?} {detailed:?}"
    );
    writer.close().await.unwrap();
    assert!(fs::metadata(&log.path).ok().is_none_or(|file| file.len() <= limit.unsigned_abs()));

    assert!(tidy(&mut log.writer().await.unwrap(), 14, 400, 1).await.is_cramped);
    assert_eq!(log.days_left().await, (vec![7], vec![7]));
}

#[tokio::test]
async fn a_hold_outlasts_age_and_size_until_it_is_released() {
    let log = Log::of(&days(8, 10)).await;
    let mut writer = log.writer().await.unwrap();
    let id = hold(&log.path, day(2) + Span(1), day(3) + Span(1), "the outage").await.unwrap();
    tidy(&mut writer, 1, 1, 1).await;
    assert_eq!(log.days_left().await, (vec![2, 3, 7], vec![2, 3, 7]));
    let look = async |view: &mut View| {
        view.segment_until(day(3) + Span(5), |_, _| {}).await?;
        assert!(matches!(view.segment_until(day(5), |_, _| {}).await, Err(Trouble::Dropped(_))));
        Ok(view.segments().await?.into_iter().map(|it| it.times.end.min(day(9))).collect::<Vec<_>>())
    };
    assert_eq!(log.reader().read(look).await.unwrap(), [day(3) + Span(1), day(4) + Span(1), day(9)]);

    assert_eq!((release(&log.path, id).await, release(&log.path, id).await), (Ok(true), Ok(false)));
    tidy(&mut writer, 1, 1, 1).await;
    assert_eq!(log.days_left().await, (vec![7], vec![7]));
    assert_eq!(log.reader().read(async |view| Ok(view.lapses().len())).await, Ok(1));
}

#[tokio::test]
async fn a_read_that_retention_overtakes_is_not_taken_for_damage() {
    let commits: Vec<_> = days(3, 40).concat().into_iter().map(|record| vec![record]).collect();
    let log = Log::of(&commits).await;
    let mut writer = log.writer().await.unwrap();
    let overtaken = async |view: &mut View| {
        let mut walk = view.walk();
        walk.next().await?;
        tidy(&mut writer, 0, 0, AMPLE).await;
        while walk.next().await?.is_some() {}
        Ok(())
    };
    assert_eq!(log.reader().read(overtaken).await.unwrap_err().trouble, Trouble::Thinned);
}

#[tokio::test]
async fn a_copy_of_a_log_in_use_is_the_same_log_wherever_it_goes() {
    let first = Log::file().holding(&days(6, 300)).await;
    let mut writer = first.writer().await.unwrap();
    hold(&first.path, day(1) + Span(1), day(1) + Span(2), "kept").await.unwrap();
    tidy(&mut writer, 1, 3, AMPLE).await;
    let (second, third) = (Log::absent(), Log::file());
    assert_eq!(copy(&first.reader(), &second.path).await, Ok(writer.head()));
    assert_eq!(copy(&second.reader(), &third.path).await, Ok(writer.head()));
    for log in [&second, &third] {
        assert_eq!((log.walk().await, log.days_left().await), (first.walk().await, first.days_left().await));
        assert_eq!(log.reader().read(async |view| view.holds().await).await.unwrap()[0].reason, "kept");
        assert_eq!(copy(&first.reader(), &log.path).await.unwrap_err().trouble, Trouble::Occupied);
    }
    assert_eq!(third.files().len(), 1);
    let stop = at(day(6).0, [Event::Stopped]);
    assert_eq!(second.writer().await.unwrap().append(&stop).await, writer.append(&stop).await);
}
