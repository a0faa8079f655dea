//! A busy cluster, made in the simulator.

use std::{cell::RefCell, path::Path};

use tidelog::{
    event::{Event, Record},
    model::*,
    scenario::Scenario,
    sim::{Change, PodSpec, Setup, Simulator, WorkloadKind, WorkloadSpec},
    state::State,
};

const PODS_PER_NODE: u32 = 30;
const REPLICAS: u32 = 100;
const GROUPS: u32 = 10;

/// The records of an autoscaler that starts beside full nodes.
pub fn running(nodes: u32) -> Vec<Record> {
    with_groups(nodes, GROUPS)
}

/// The same with more groups, of many sizes. The others are empty.
pub fn with_groups(nodes: u32, groups: u32) -> Vec<Record> {
    play(nodes, groups, [apps(nodes).flat_map(|app| place(app, nodes)).collect(), vec![Change::Start]])
}

/// The records of a cluster in which nothing happens for a day, after those of its first hour.
pub fn idle_day(nodes: u32) -> (Vec<Record>, Vec<Record>) {
    let mut records = Vec::new();
    let log = RefCell::new(&mut records);
    let mut simulator = Simulator::new(setup(nodes, GROUPS), |commit| log.borrow_mut().extend(commit));
    apps(nodes).flat_map(|app| place(app, nodes)).chain([Change::Start]).for_each(|it| simulator.change(it).unwrap());
    let settled = simulator.now() + Span::hours(1);
    simulator.run_until(settled + Span::hours(24));
    drop(simulator);
    let day = records.split_off(records.partition_point(|record| record.time < settled));
    (records, day)
}

/// As `running`, with nodes that are a third full, up to the first decision about them.
pub fn slack(nodes: u32) -> Vec<Record> {
    let mut records =
        play(nodes, GROUPS, [apps(nodes / 3).flat_map(|app| place(app, nodes)).collect(), vec![Change::Start]]);
    let judges = |record: &Record| matches!(&record.event, Event::Decided(decision) if !decision.plan.nodes.is_empty());
    records.truncate(records.iter().position(judges).unwrap());
    records
}

/// Pods fill the nodes, become ready and are deleted again.
pub fn lifetimes(nodes: u32) -> Vec<Record> {
    let ends = apps(nodes).map(|app| Change::Scale(id(app), 0));
    play(nodes, GROUPS, [vec![Change::Start], apps(nodes).map(deploy).collect(), ends.collect()])
}

fn apps(nodes: u32) -> std::ops::Range<u32> {
    0..nodes * PODS_PER_NODE / REPLICAS
}

/// The nodes have 32 cores, and are in ten groups and three zones.
fn setup(nodes: u32, groups: u32) -> Setup {
    let group = |number: u32| {
        format!(
            "- {{name: pool{number}, size: {}, max: 100000, capacity: {{cpu: {}, memory: {}Gi}}, \
             labels: {{topology.kubernetes.io/zone: zone{}}}}}\n",
            if number < GROUPS { nodes / GROUPS } else { 0 },
            if number < GROUPS { 32 } else { 8 << (number % 5) },
            128 + 16 * (number % 32),
            number % 3
        )
    };
    let groups: String = (0..groups).map(group).collect();
    let flags = "flags: ['--cores-total=0:10000000', '--memory-total=0:100000000', --max-nodes-per-scaleup=0]";
    Scenario::parse("bench", &format!("duration: 1h\n{flags}\ngroups:\n{groups}"), Path::new("")).unwrap().setup
}

/// Each phase gets five seconds.
fn play(nodes: u32, groups: u32, phases: impl IntoIterator<Item = Vec<Change>>) -> Vec<Record> {
    let log = RefCell::new(Vec::new());
    let mut simulator = Simulator::new(setup(nodes, groups), |commit| log.borrow_mut().extend(commit));
    for changes in phases {
        changes.into_iter().for_each(|change| simulator.change(change).unwrap());
        simulator.run_until(simulator.now() + Span::seconds(5));
    }
    log.take()
}

/// A workload of 100 pods of one core.
fn deploy(app: u32) -> Change {
    let (key, pod) = (id(app).key, PodSpec::from(template(app)));
    let workload = WorkloadSpec { key, kind: WorkloadKind::ReplicaSet, replicas: REPLICAS, controller: None, pod };
    Change::Workload(Box::new(workload))
}

/// The same workload with its pods dealt out to the nodes, which is far quicker than scheduling them.
fn place(app: u32, nodes: u32) -> impl Iterator<Item = Change> {
    let spec = PodSpec::from(template(app));
    let pods = (app * REPLICAS..(app + 1) * REPLICAS).map(move |pod| {
        let node = format!("pool{}-{}", pod % GROUPS, pod % nodes / GROUPS + 1);
        Change::Pod(format!("app{app}-{pod}").into(), Box::new(PodSpec { node: Some(node.into()), ..spec.clone() }))
    });
    let workload = Workload { replicas: Some(REPLICAS), ..Workload::default() };
    pods.chain([Change::Object(id(app), Object::Workload(Box::new(workload)))])
}

fn id(app: u32) -> ObjectId {
    ObjectId::new(Source::ReplicaSets, format!("team{}", app % 20), format!("app{app}"))
}

/// Every fifth workload keeps its pods on different nodes.
fn template(app: u32) -> PodTemplate {
    ruled(app, if app % 5 == 4 { Rule::Apart } else { Rule::None })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    None,
    /// One pod to a node.
    Apart,
    /// Evenly over the zones.
    Spread,
}

fn ruled(app: u32, rule: Rule) -> PodTemplate {
    let Key { namespace, name } = id(app).key;
    let apart = PodTerm {
        topology_key: HOSTNAME_LABEL.into(),
        selector: Some(Selector(vec![Requirement::equals("app", name.clone())])),
        namespaces: vec![namespace.clone()],
        namespace_selector: None,
    };
    let spread = Spread {
        topology_key: ZONE_LABEL.into(),
        selector: apart.selector.clone(),
        max_skew: 1,
        min_domains: 1,
        honours_node_affinity: true,
        honours_taints: false,
    };
    PodTemplate {
        spread: (rule == Rule::Spread).then_some(spread).into_iter().collect(),
        namespace,
        labels: [("app", name.clone())].into_iter().collect(),
        controller: Some(Owner { api_group: "apps".into(), kind: "ReplicaSet".into(), name }),
        requests: Resources::new(1000, 1 << 30, 1),
        scheduler: "default-scheduler".into(),
        anti_affinity: (rule == Rule::Apart).then_some(apart).into_iter().collect(),
        eviction: EvictionTerms { grace: Span::seconds(30), ..EvictionTerms::default() },
        ..PodTemplate::default()
    }
}

pub fn fold(records: &[Record]) -> State {
    let mut state = State::default();
    records.iter().for_each(|record| state.apply(record));
    state
}

/// Adds refused pods of `shapes` new workloads. Each asks for 3 to 5 cores, which no node has free.
/// They take the `rules` in turn.
pub fn add_pending(state: &mut State, shapes: u32, replicas: u32, rules: &[Rule]) {
    let time = state.time;
    for shape in 0..shapes {
        let requests = Resources::new(3_000 + i64::from(shape * 37 % 2_000), i64::from(1 + shape * 7 % 24) << 30, 1);
        let template = PodTemplate { requests, ..ruled(1_000_000 + shape, rules[shape as usize % rules.len()]) };
        let id = Digest::of(&template);
        state.apply(&Record { time, event: Event::TemplateSeen { id, template: Box::new(template) } });
        for replica in 0..replicas {
            let name = format!("new{shape}-{replica}");
            let unscheduled = Some(Unscheduled::Refused { message: "Insufficient cpu".into() });
            let (uid, status) = (Uid::derive(&[name.as_bytes()]), PodStatus { unscheduled, ..PodStatus::default() });
            let pod = Pod { uid, name: name.into(), template: id, created: time, status, ..Pod::default() };
            state.apply(&Record { time, event: Event::PodSeen(Box::new(pod)) });
        }
    }
}
