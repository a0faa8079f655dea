use super::*;
use crate::{
    event::{Event, Record},
    model::*,
};

fn pod(name: &str) -> PodRef {
    PodRef { key: Key::new("shop", name), uid: Uid::default() }
}

fn record(event: Event) -> Record {
    Record { time: Time(0), event }
}

fn resize() -> Resize {
    Resize { group: "pool".into(), from: 1, to: 3 }
}

fn decision() -> Record {
    let bid = |group: &str, waste| Bid {
        group: group.into(),
        nodes: 2,
        pods: 2,
        scores: vec![(Expander::LeastWaste, Some(waste))],
    };
    let awaiting =
        |name, seat| PodFinding { verdict: PodVerdict::Awaiting { group: "pool".into(), seat }, pods: vec![pod(name)] };
    let misfit = Misfit::Insufficient { resource: CPU.into(), needed: 6000, free: 3100 };
    let groups = vec![
        GroupRefusal { group: "big".into(), reason: Refusal::AtMax { max: 1 } },
        GroupRefusal { group: "pool".into(), reason: Refusal::Misfit { misfit } },
    ];
    let blocked = NodeVerdict::Blocked { pod: pod("db"), by: Blocker::NotSafeToEvict };
    let plan = Plan {
        rounds: vec![Round(vec![bid("pool", 250_000), bid("spot", 500_000)])],
        purchases: vec![Purchase { resize: resize(), max: 5, first_seat: 0 }],
        pods: vec![
            awaiting("a", 0),
            awaiting("b", 1),
            PodFinding { verdict: PodVerdict::Blocked { groups }, pods: vec![pod("huge")] },
        ],
        nodes: vec![NodeFinding { node: "n1".into(), verdict: blocked }],
        removals: vec![Removal {
            node: "n2".into(),
            group: "pool".into(),
            instance: "i2".into(),
            kind: RemovalKind::Underutilised,
            utilisation: Ratio::of(1, 5),
            unneeded_for: Span::millis(600_020),
            moves: vec![Move { pod: pod("c"), to: "n1".into() }],
        }],
        ..Plan::default()
    };
    let decision = Decision {
        id: Uid::default(),
        build: "0".into(),
        policy: Digest(0),
        scope: Scope::Full,
        plan,
        proposal: false,
    };
    record(Event::Decided(Box::new(decision)))
}

fn told(record: &Record, settles: Option<&Action>, verbosity: u32) -> Vec<String> {
    let lines = narrate(record, settles, Level::of_verbosity(verbosity));
    lines.iter().map(|line| format!("{:?}: {}", line.level, line.text)).collect()
}

#[test]
fn verbosity_four_gives_each_groups_and_nodes_reason() {
    let all = told(&decision(), None, 4);
    insta::assert_snapshot!(all.join("\n"), @"
    Detail: Chose group pool with 2 nodes for 2 pods (waste 0.25)
    Detail: Passed over group spot with 2 nodes for 2 pods (waste 0.5)
    Info: Group pool grows from 1 to 3 (max: 5) for 2 pods: shop/a, shop/b
    Info: Pending shop/huge: no group can help: [big: it is at its maximum of 1 node], [pool: the pod needs 6 cpu, and the node has 3.1 free after DaemonSets]
    Detail: Group big cannot help shop/huge: it is at its maximum of 1 node
    Detail: Group pool cannot help shop/huge: the pod needs 6 cpu, and the node has 3.1 free after DaemonSets
    Detail: Pending shop/a, shop/b: it has room on a node of group pool that is on its way
    Detail: Node n1: pod shop/db cannot be evicted: it is annotated safe-to-evict=false
    Info: Scale-down: removing node n2, utilization: 20%, unneeded for 10m, pods to reschedule: shop/c
    Detail: Pod shop/c has room on node n1
    ");
    assert_eq!(told(&decision(), None, 1), all.into_iter().filter(|line| line.starts_with("Info")).collect::<Vec<_>>());
}

#[test]
fn a_decision_raises_the_events_that_runbooks_look_for() {
    let show = |Notice { about, reason, message, .. }| {
        let about = if let About::Pod(pod) = about { pod.to_string() } else { format!("{about:?}") };
        format!("{about} {reason} {}", message.replace(&Uid::default().to_string(), "ID"))
    };
    insta::assert_snapshot!(notices(&decision(), None).into_iter().map(show).collect::<Vec<_>>().join("\n"), @"
    Status ScaledUpGroup Scale-up: setting group pool size to 3 instead of 1 (max: 5) (decision ID)
    shop/a TriggeredScaleUp pod triggered scale-up: [{pool 1->3 (max: 5)}] (decision ID)
    shop/b TriggeredScaleUp pod triggered scale-up: [{pool 1->3 (max: 5)}] (decision ID)
    shop/huge NotTriggerScaleUp pod didn't trigger scale-up: 1 Insufficient cpu, 1 max node group size reached (decision ID)
    Status ScaleDown Scale-down: removing node n2, utilization: 20%, unneeded for 10m, pods to reschedule: shop/c (decision ID)
    ");
}

#[test]
fn a_failed_call_is_a_warning_that_is_safe_to_print() {
    let action = Action::Grow(resize());
    let intent = Intent { id: Uid::default(), decision: None, action: action.clone() };
    assert_eq!(
        told(&record(Event::Intended(Box::new(intent.clone()))), None, 0),
        ["Info: Scale-up: setting group pool size to 3"]
    );

    let outcome = Box::new(Outcome::Failed(Fault::other("Quota", "no\n\x1b[2Jroom")));
    let failed = record(Event::Finished { action: Uid::default(), outcome });
    let line = r"Warning: The call to grow group pool from 1 to 3: failed: no\n\u{1b}[2Jroom (Quota)";
    assert_eq!(told(&failed, Some(&action), 0), [line]);
    let message = r"Scale-up failed for group pool: no\n\u{1b}[2Jroom (Quota)".into();
    let notice = Notice { about: About::Status, warning: true, reason: "FailedToScaleUpGroup", message };
    assert_eq!(notices(&failed, Some(&intent)), [notice]);
}

#[test]
fn an_event_that_follows_from_a_decision_ends_with_its_id_however_long_it_is() {
    let decision = Uid::derive(&[b"decision"]);
    let finished = |outcome| record(Event::Finished { action: Uid::default(), outcome: Box::new(outcome) });
    for (action, outcome) in [
        (Action::Grow(resize()), Outcome::Failed(Fault::other("Quota", "é".repeat(1000)))),
        (Action::Close { node: "n1".into(), cordon: true }, Outcome::Done),
        (Action::Evict { node: "n1".into(), pod: pod("a"), grace: Span::ZERO }, Outcome::Done),
    ] {
        let intent = Intent { id: Uid::default(), decision: Some(decision), action };
        let [notice] = &notices(&finished(outcome), Some(&intent))[..] else { panic!("{intent:?}") };
        assert_eq!(notice.message, format!("{} (decision {decision})", notice.news()));
        assert!(notice.message.len() <= 1024);
    }
}
