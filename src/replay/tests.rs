use super::*;
use crate::{
    BUILD,
    audit::Progress,
    event::{Event, Record, Run},
    model::*,
    plan,
    state::State,
    store::tests::{Log, at, uid},
};

/// Writes a log as the engine would, a commit for each step.
#[derive(Default)]
struct Author {
    state: State,
    commits: Vec<Vec<Record>>,
}

impl Author {
    /// Two segments with a decision in each. The commits are: open, pod, decide, open, pod, decide.
    fn story() -> Vec<Vec<Record>> {
        let mut author = Self::default();
        let run = Event::Started(Box::new(Run { build: BUILD.into(), ..Run::default() }));
        let synced = Source::ALL.map(|source| Event::SourceSynced { source });
        let start = [Event::SegmentOpened, Event::CheckpointEnded, run, Event::CatalogRead(Box::default())];
        author.commit(start.into_iter().chain(synced));
        author.decide_on_pod(1);
        let checkpoint: Vec<_> = author.state.checkpoint().collect();
        author.commit([vec![Event::SegmentOpened], checkpoint, vec![Event::CheckpointEnded]].concat());
        author.decide_on_pod(2);
        author.commits
    }

    fn decide_on_pod(&mut self, n: u32) {
        let template = Box::new(PodTemplate { namespace: format!("shop-{n}").into(), ..PodTemplate::default() });
        let id = Digest::of(&template);
        let status =
            PodStatus { unscheduled: Some(Unscheduled::Refused { message: "full".into() }), ..PodStatus::default() };
        let pod = Pod { uid: uid(n), name: "web".into(), template: id, status, ..Pod::default() };
        self.commit([Event::TemplateSeen { id, template }, Event::PodSeen(Box::new(pod))]);
        let now = self.now();
        let plan = plan::plan(&mut self.state, now, Scope::Full).plan;
        assert!(!plan.is_empty());
        let policy = self.state.world.policy_digest;
        let decision = Decision { id: uid(n), build: BUILD.into(), policy, scope: Scope::Full, plan, proposal: false };
        self.commit([Event::Decided(Box::new(decision))]);
    }

    fn now(&self) -> Time {
        Time(0) + Span::minutes(self.commits.len() as i64 + 1)
    }

    fn commit(&mut self, events: impl IntoIterator<Item = Event>) {
        let records = at(self.now().0, events);
        records.iter().for_each(|record| self.state.apply(record));
        self.commits.push(records);
    }
}

fn last_decision(commits: &mut [Vec<Record>]) -> &mut Decision {
    let Event::Decided(decision) = &mut commits[5][0].event else { panic!("the story ends with a decision") };
    decision
}

async fn verified(commits: &[Vec<Record>]) -> Verification {
    verify(&Log::of(commits).await.reader(), None, &Progress::default()).await.unwrap()
}

fn coverage(verification: &Verification) -> Vec<(Coverage, u64)> {
    assert_eq!(verification.fault, None);
    verification.ranges.iter().map(|range| (range.coverage.clone(), range.decisions)).collect()
}

#[tokio::test]
async fn a_true_log_is_rederived() {
    let verification = verified(&Author::story()).await;
    assert_eq!((coverage(&verification), verification.checkpoints), (vec![(Coverage::Rederived, 2)], 1));
}

#[tokio::test]
async fn a_differing_decision_is_a_fault_unless_another_build_made_it() {
    let mut commits = Author::story();
    last_decision(&mut commits).plan.pods[0].verdict = PodVerdict::Daemon;
    let fault = verified(&commits).await.fault.unwrap();
    assert!(fault.starts_with(&format!("decision {} ", uid(2))) && fault.contains("DaemonSet's pod"), "{fault}");

    last_decision(&mut commits).build = "old".into();
    let expected = [(Coverage::Rederived, 1), (Coverage::OtherBuild { build: "old".into() }, 1)];
    assert_eq!(coverage(&verified(&commits).await), expected);
}

#[tokio::test]
async fn a_decision_must_name_the_policy_in_force() {
    let mut commits = Author::story();
    last_decision(&mut commits).policy = Digest(7);
    assert!(verified(&commits).await.fault.unwrap().contains("names policy 0000000000000007"));
}

#[tokio::test]
async fn a_checkpoint_may_differ_from_the_fold_only_after_a_gap() {
    let mut commits = Author::story();
    commits.truncate(4);
    commits[3].retain(|record| !matches!(record.event, Event::Recalled(_)));
    assert!(verified(&commits).await.fault.unwrap().starts_with("the checkpoint at position "));

    let until = commits[3][0].time;
    commits[3].extend(at(until.0, [Event::Gap { from: Time(5), cause: "the disk was full".into() }]));
    let verification = verified(&commits).await;
    assert_eq!(verification.fault, None);
    assert_eq!(verification.gaps, [Gap { from: Time(5), until, cause: "the disk was full".into() }]);
}

#[tokio::test]
async fn a_segment_without_its_payloads_is_chain_only() {
    let log = Log::of(&Author::story()).await;
    log.edit("UPDATE batches SET payload = NULL WHERE position = 1").await;
    let verification = verify(&log.reader(), None, &Progress::default()).await.unwrap();
    assert_eq!(coverage(&verification), [(Coverage::Dropped, 1), (Coverage::Rederived, 1)]);
}

#[tokio::test]
async fn a_bad_batch_and_a_cut_tail_are_faults() {
    let commits = Author::story();
    let head = verified(&commits).await.head;
    let log = Log::of(&commits).await;
    assert_eq!(verify(&log.reader(), head, &Progress::default()).await.unwrap().fault, None);
    let cut = verify(&Log::of(&commits[..5]).await.reader(), head, &Progress::default()).await.unwrap();
    assert!(cut.fault.unwrap().contains("its tail was cut"));

    log.edit("UPDATE batches SET payload = x'00' WHERE position > 1").await;
    let expected = format!("the batch at position {} cannot be decompressed", commits[0].len() + 1);
    assert_eq!(verify(&log.reader(), None, &Progress::default()).await.unwrap().fault, Some(expected));
}

#[tokio::test]
async fn a_log_that_retention_has_thinned_still_verifies() {
    let log = Log::of(&Author::story()).await;
    let retention =
        crate::config::Retention { detail: Span::millis(1), decisions: Span::hours(9), max_bytes: i64::MAX };
    let mut writer = log.writer().await.unwrap();
    while writer.tidy(&retention).await.unwrap().is_none() {}
    let verification = verify(&log.reader(), None, &Progress::default()).await.unwrap();
    assert_eq!(coverage(&verification), [(Coverage::Dropped, 0), (Coverage::Rederived, 1)]);
    assert_eq!(verification.fault, None);
}
