//! The simulator with no autoscaler running. The tests make the calls that one would.

use super::*;

type Sim = Simulator<fn(Vec<Record>)>;

/// Nodes of four cores, at 0.5 an hour.
fn cluster(nodes: u32) -> Sim {
    let capacity = Resources::new(4000, 16 << 30, 110);
    let group = GroupSpec {
        name: "pool".into(),
        bounds: Bounds { min: 0, max: 10 },
        machine: Machine { allocatable: capacity.clone(), capacity, ..Machine::default() },
        details: GroupDetails { price: Some(Price(500_000)), ..GroupDetails::default() },
        attach_limits: AttachLimits::new(),
        boot: Span::minutes(1),
        shutdown: Span::ZERO,
        ready_after: Span::ZERO,
        gpus_after: Span::ZERO,
        startup_taint: None,
        managed: true,
    };
    let cloud = CloudSpec { latency: Span::ZERO, gpu_label: None, pod_prices: None };
    Simulator::new(
        Setup { start: Time(0), seed: 0, policy: Policy::default(), cloud, groups: vec![(group, nodes)] },
        drop,
    )
}

fn wait(sim: &mut Sim, span: Span) {
    sim.run_until(sim.now() + span);
}

/// Pods of one core, unless `edit` says otherwise.
fn deploy(sim: &mut Sim, name: &str, replicas: u32, edit: impl FnOnce(&mut PodTemplate)) {
    let mut template = PodTemplate { requests: Resources::new(1000, 0, 1), ..PodTemplate::default() };
    template.labels.insert("app".into(), name.into());
    template.eviction.grace = Span::seconds(30);
    edit(&mut template);
    let (key, kind) = (Key::new("", name), WorkloadKind::ReplicaSet);
    let workload = WorkloadSpec { key, kind, replicas, controller: None, pod: template.into() };
    sim.change(Change::Workload(Box::new(workload))).unwrap();
    wait(sim, Span::seconds(10));
}

fn allow_unavailable(sim: &mut Sim, app: &str, pods: u32) {
    let selector = Some(Selector(vec![Requirement::equals("app", app)]));
    let budget = Budget { selector, max_unavailable: Some(Portion::Count(pods)), ..Budget::default() };
    sim.change(Change::Object(ObjectId::new(Source::Budgets, "", app), Object::Budget(Box::new(budget)))).unwrap();
}

fn act(sim: &mut Sim, action: Action) -> Outcome {
    let Input::Finished(_, outcome) =
        sim.answer(Command::Act(Intent { id: Uid::default(), decision: None, action }), Span::ZERO)
    else {
        panic!("an action has an outcome");
    };
    sim.cluster.settle();
    outcome
}

fn evict(sim: &mut Sim, name: &str) -> Outcome {
    let key = Key::new("", name);
    let pod = PodRef { uid: sim.cluster.pod_named(&key).unwrap(), key };
    act(sim, Action::Evict { node: Str::default(), pod, grace: Span::seconds(30) })
}

fn delete_first_node(sim: &mut Sim) {
    let member = Member {
        instance: "sim://pool-1".into(),
        node: None,
        labels: Labels::default(),
        failed: false,
        decision: None,
    };
    let resize = Resize { group: "pool".into(), from: 1, to: 0 };
    assert_eq!(act(sim, Action::Delete { resize, members: vec![member] }), Outcome::Done);
}

fn pods_on(sim: &Sim, node: &str) -> Vec<String> {
    sim.cluster.pods_on(node).iter().map(|live| live.pod.name.to_string()).collect()
}

fn violations(sim: &Sim) -> Vec<Violation> {
    sim.tally().violations.into_iter().map(|(_, violation)| violation).collect()
}

#[test]
fn replicas_spread_and_shun_a_deletion_candidate() {
    let mut sim = cluster(3);
    act(&mut sim, Action::Mark { node: "pool-1".into(), candidate: true });
    deploy(&mut sim, "web", 4, |_| {});
    assert_eq!(["pool-1", "pool-2", "pool-3"].map(|node| pods_on(&sim, node).len()), [0, 2, 2]);
}

#[test]
fn preemption_takes_the_fewest_and_least_pods_and_spares_budgets() {
    let mut sim = cluster(1);
    for (name, priority) in [("guarded", 1), ("low", 2), ("middle", 3), ("high", 4)] {
        deploy(&mut sim, name, 1, |pod| (pod.priority, pod.never_preempts) = (Some(priority), true));
    }
    allow_unavailable(&mut sim, "guarded", 0);
    deploy(&mut sim, "urgent", 1, |pod| (pod.priority, pod.requests.cpu) = (Some(9), 2000));
    assert_eq!(pods_on(&sim, "pool-1"), ["guarded-1", "high-1", "urgent-1"]);
    deploy(&mut sim, "polite", 1, |pod| (pod.priority, pod.never_preempts) = (Some(99), true));
    assert_eq!((sim.tally().preemptions, sim.snapshot().pending), (2, 3));
}

#[test]
fn a_budget_refuses_evictions_until_the_replacement_is_ready() {
    let mut sim = cluster(1);
    deploy(&mut sim, "web", 2, |_| {});
    allow_unavailable(&mut sim, "web", 1);
    assert_eq!(evict(&mut sim, "web-1"), Outcome::Done);
    assert!(matches!(evict(&mut sim, "web-2"), Outcome::Failed(fault) if fault.code == "TooManyRequests"));
    wait(&mut sim, Span::seconds(10));
    assert_eq!(evict(&mut sim, "web-2"), Outcome::Done);
    assert_eq!((sim.tally().evictions, violations(&sim)), (2, vec![]));
}

#[test]
fn deleting_a_node_under_a_pod_is_a_violation() {
    let mut sim = cluster(1);
    deploy(&mut sim, "db", 1, |_| {});
    deploy(&mut sim, "filler", 1, |pod| pod.priority = Some(-100));
    allow_unavailable(&mut sim, "db", 0);
    delete_first_node(&mut sim);
    let killed = Violation::PodKilled { pod: Key::new("", "db-1"), node: "pool-1".into() };
    assert_eq!(violations(&sim), [killed, Violation::BudgetBroken(Key::new("", "db"))]);
}

#[test]
fn so_are_evicting_a_protected_pod_and_cutting_its_grace_short() {
    let mut sim = cluster(1);
    deploy(&mut sim, "db", 1, |pod| pod.eviction.safe_to_evict = Some(SafeToEvict::No));
    evict(&mut sim, "db-1");
    delete_first_node(&mut sim);
    let pod = Key::new("", "db-1");
    let killed = Violation::PodKilled { pod: pod.clone(), node: "pool-1".into() };
    assert_eq!(violations(&sim), [Violation::ProtectedPodEvicted(pod), killed]);
}

#[test]
fn waits_and_cost_count_from_creation_and_launch() {
    let mut sim = cluster(0);
    deploy(&mut sim, "web", 1, |_| {});
    act(&mut sim, Action::Grow(Resize { group: "pool".into(), from: 0, to: 2 }));
    wait(&mut sim, Span::hours(3));
    let tally = sim.tally();
    assert_eq!((tally.node_time(), tally.cost()), (Span::hours(6), Some(3_000_000)));
    assert_eq!(tally.waits, [Span::millis(70_010)]);
}

#[test]
fn a_newcomer_overtakes_a_pod_in_backoff_but_not_one_whose_backoff_is_over() {
    for (waited, first) in [(Span::millis(100), "late-1"), (Span::seconds(20), "early-1")] {
        let mut sim = cluster(1);
        for name in ["holder", "early"] {
            deploy(&mut sim, name, 1, |pod| (pod.requests.cpu, pod.eviction.grace) = (4000, Span::ZERO));
        }
        deploy(&mut sim, "late", 0, |pod| pod.requests.cpu = 4000);
        sim.cluster.scheduler.retry_all();
        sim.cluster.settle();
        wait(&mut sim, waited);
        for (name, replicas) in [("holder", 0), ("late", 1)] {
            sim.change(Change::Scale(ObjectId::new(Source::ReplicaSets, "", name), replicas)).unwrap();
        }
        wait(&mut sim, Span::seconds(10));
        assert_eq!(pods_on(&sim, "pool-1"), [first]);
    }
}
