use super::{decisions::decisions, events::events, *};
use crate::{
    event::Event,
    model::*,
    store::{
        Order,
        tests::{Log, at, scale_up, uid},
    },
};

fn pod(n: u32, namespace: &str, name: &str) -> [Event; 2] {
    let template = Box::new(PodTemplate { namespace: namespace.into(), ..PodTemplate::default() });
    let id = Digest::of(&template);
    let pod = Pod { uid: uid(n), name: name.into(), template: id, ..Pod::default() };
    [Event::TemplateSeen { id, template }, Event::PodSeen(Box::new(pod))]
}

fn verdicts(n: u32, nodes: impl Iterator<Item = String>) -> Event {
    let nodes = nodes.map(|node| NodeFinding { node: node.into(), verdict: NodeVerdict::Annotated }).collect();
    let plan = Plan { nodes, ..Plan::default() };
    Event::Decided(Box::new(Decision {
        id: uid(n),
        build: "0".into(),
        policy: Digest(1),
        scope: Scope::Full,
        plan,
        proposal: false,
    }))
}

async fn log() -> Log {
    Log::of(&[
        at(1000, [Event::SegmentOpened, Event::CheckpointEnded]),
        at(1000, [pod(1, "shop", "web-1"), pod(9, "test", "web-1")].concat()),
        at(2000, scale_up(1, "a")),
        at(3000, scale_up(2, "b")),
        at(4000, [verdicts(3, ["n1", "n2"].map(String::from).into_iter()), Event::PodGone { uid: uid(1) }]),
    ])
    .await
}

fn asking(query: &str) -> Query {
    serde_urlencoded::from_str(query).unwrap()
}

async fn told(log: &Log, query: Query) -> Vec<String> {
    let page = events(&log.reader(), &Query { order: Order::Oldest, ..query }, Time(5000)).await.unwrap();
    page.items.into_iter().flat_map(|item| item.lines).map(|line| line.text).collect()
}

#[tokio::test]
async fn a_pod_is_followed_by_name_to_its_end() {
    let log = log().await;
    let query = asking("pod=shop/web-1");
    assert_eq!(
        told(&log, query.clone()).await,
        [
            format!("Pod web-1 ({}) is pending", uid(1)),
            "Group a grows from 1 to 2 (max: 5) for 1 pod: shop/web-1".into(),
            "Pending shop/web-1: it has room on a node of group a that is on its way".into(),
            format!("Pod {} is gone", uid(1)),
        ]
    );
    let found = decisions(&log.reader(), &query, Time(0)).await.unwrap();
    assert_eq!(found.items.iter().map(|decision| decision.id).collect::<Vec<_>>(), [uid(1)]);
    assert_eq!(told(&log, asking("pod=web-1")).await.len(), 5);
    assert!(told(&log, asking("pod=nobody")).await.is_empty());
}

#[tokio::test]
async fn a_subject_gets_only_its_part_of_a_decision_and_its_outcomes() {
    let log = log().await;
    let lines = told(&log, asking("node=n2")).await;
    assert_eq!(lines, ["Node n2: it has the scale-down-disabled annotation"]);
    let lines = told(&log, asking("group=b&kind=intended")).await;
    assert_eq!(lines, ["Scale-up: setting group b size to 2", "The call to grow group b from 1 to 2: done"]);
}

#[tokio::test]
async fn time_kind_and_level_filter_together() {
    let log = log().await;
    let query = asking("since=2s&level=info");
    let grows = "Group b grows from 1 to 2 (max: 5) for 1 pod: shop/web-2";
    assert_eq!(told(&log, query.clone()).await, [grows, "Scale-up: setting group b size to 2"]);
    assert_eq!(told(&log, asking("since=2s&level=info&kind=scale_up,gap")).await, [grows]);
    let query = asking("kind=scale_up&until=2s");
    let found = decisions(&log.reader(), &query, Time(5000)).await.unwrap();
    assert_eq!(found.items.iter().map(|decision| decision.id).collect::<Vec<_>>(), [uid(1)]);
}

#[tokio::test]
async fn large_records_end_a_page_early() {
    let large = |n| verdicts(n, (0..600).map(|node| format!("{node:1000}")));
    let log = Log::of(&[at(1000, (0..3).map(large))]).await;
    let page = events(&log.reader(), &Query::default(), Time(0)).await.unwrap();
    assert_eq!((page.items.len(), page.next), (2, Some(2)));
}

#[test]
fn every_kind_of_event_can_be_asked_for() {
    let is_variant = |number: &u8| {
        let bytes = minicbor::to_vec((number, [0_u8; 0])).unwrap();
        !minicbor::decode::<Event>(&bytes).is_err_and(|error| error.is_unknown_variant())
    };
    assert_eq!((0..=u8::MAX).filter(is_variant).count(), events::EVENT_KINDS.len() + 1);
}

#[tokio::test]
async fn a_namespace_or_a_workload_is_followed_through_every_segment() {
    let owner = |kind: &str, name: &str| Some(Owner { api_group: "apps".into(), kind: kind.into(), name: name.into() });
    let mut web = pod(1, "shop", "web-1");
    if let Event::TemplateSeen { template, .. } = &mut web[0] {
        template.controller = owner("ReplicaSet", "web-5f");
    }
    let replica_set = Event::ObjectSeen {
        id: ObjectId::new(Source::ReplicaSets, "shop", "web-5f"),
        object: Object::Workload(Box::new(Workload { controller: owner("Deployment", "web"), ..Workload::default() })),
    };
    let live = [&[replica_set][..], &web, &pod(2, "test", "web-2")].concat();
    let checkpoint = || [&[Event::SegmentOpened][..], &live, &[Event::CheckpointEnded]].concat();
    let log = Log::of(&[
        at(1000, [&[Event::SegmentOpened, Event::CheckpointEnded][..], &live].concat()),
        at(2000, [&scale_up(1, "a")[..], &scale_up(2, "b"), &checkpoint()].concat()),
        at(3000, [checkpoint(), vec![Event::PodGone { uid: uid(2) }, Event::PodGone { uid: uid(1) }]].concat()),
    ])
    .await;
    let positions = async |filter: &str| {
        let (mut query, mut found) = (asking(filter), Vec::new());
        loop {
            let page = events(&log.reader(), &query, Time(4000)).await.unwrap();
            found.extend(page.items.iter().map(|item| item.position));
            query.cursor = page.next;
            if page.next.is_none() {
                return found;
            }
        }
    };
    assert_eq!(positions("workload=deploy/web&order=oldest").await, [3, 4, 5, 8, 29]);
    assert_eq!(positions("workload=web&namespace=shop&limit=2").await, [29, 8, 5, 4, 3]);
    assert_eq!(positions("namespace=test").await, [28, 11, 7, 6]);
    assert_eq!(positions("workload=ReplicaSets/web-5f&since=1s").await, [29]);
    for nothing in ["workload=sts/web", "workload=web&namespace=test", "namespace=shop&until=1h"] {
        assert!(positions(nothing).await.is_empty(), "{nothing}");
    }
    let found = decisions(&log.reader(), &asking("namespace=test&order=oldest"), Time(0)).await.unwrap();
    assert_eq!(found.items.iter().map(|decision| decision.id).collect::<Vec<_>>(), [uid(2)]);
}
