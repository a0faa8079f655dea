//! Random workloads, and how their load changes.

use tidelog::{
    model::*,
    sim::{Behaviour, Call, Change, PodSpec, Setup, WorkloadKind, WorkloadSpec},
};

use super::{
    Dice, Step,
    setup::{DEDICATED_TAINT, DISK_DRIVER, GPU, POOL_LABEL},
};

/// The workload that others have affinity to.
const COMPANION: &str = "app0";
const DISK_CLASS: &str = "disks";

pub(super) fn generate(dice: &mut Dice, setup: &Setup) -> Vec<Step> {
    let class = StorageClass { provisioner: Some(DISK_DRIVER.into()), waits_for_consumer: true, ..Default::default() };
    let class_id = ObjectId::new(Source::StorageClasses, "", DISK_CLASS);
    let mut steps = vec![Step::at(Span::ZERO, Change::Object(class_id, Object::StorageClass(Box::new(class))))];
    if dice.percent(40) {
        let at = if dice.percent(80) { Span::ZERO } else { dice.moment() };
        steps.push(Step::at(at, daemon_set(dice)));
    }
    for number in 0..dice.between(2, 6) {
        steps.extend(app(dice, setup, &format!("app{number}")));
    }
    steps
}

pub(super) fn plain_pod(name: &str, millicores: i64) -> PodTemplate {
    PodTemplate {
        namespace: "default".into(),
        labels: [("app", name)].into_iter().collect(),
        requests: Resources::new(millicores, millicores << 20, 1),
        priority: Some(0),
        eviction: EvictionTerms { grace: Span::seconds(30), ..EvictionTerms::default() },
        ..PodTemplate::default()
    }
}

fn daemon_set(dice: &mut Dice) -> Change {
    let mut pod = plain_pod("agent", dice.pick(&[100, 400]));
    (pod.role, pod.priority, pod.tolerations) = (Role::Daemon, Some(1000), vec![Toleration::default()]);
    Change::Workload(Box::new(workload("agent", WorkloadKind::DaemonSet, 0, pod, Behaviour::default())))
}

fn workload(name: &str, kind: WorkloadKind, replicas: u32, mut pod: PodTemplate, behaviour: Behaviour) -> WorkloadSpec {
    let (api_group, owner) = match kind {
        WorkloadKind::ReplicaSet => ("apps", "ReplicaSet"),
        WorkloadKind::StatefulSet { .. } => ("apps", "StatefulSet"),
        WorkloadKind::DaemonSet => ("apps", "DaemonSet"),
        WorkloadKind::Job { .. } => ("batch", "Job"),
    };
    pod.controller = Some(Owner { api_group: api_group.into(), kind: owner.into(), name: name.into() });
    let key = Key::new(pod.namespace.clone(), name);
    WorkloadSpec { key, kind, replicas, controller: None, pod: PodSpec { behaviour, ..pod.into() } }
}

fn app(dice: &mut Dice, setup: &Setup, name: &str) -> Vec<Step> {
    let mut pod = plain_pod(name, dice.pick(&[200, 500, 500, 900, 900, 900, 1500, 1500, 1500, 3000, 3000, 5000]));
    // An expendable pod is not counted on to stay, so no node is bought for a pod that must be near one.
    let lowest = if name == COMPANION { 0 } else { -100 };
    pod.priority = Some(dice.pick(&[0, 0, 0, 0, 0, 0, 100, lowest]));
    constrain(dice, setup, name, &mut pod);
    let mut behaviour = Behaviour {
        start: dice.seconds_of(&[1, 2, 20]),
        stop: dice.seconds_of(&[1, 2, 10, 30]),
        linger: dice.seconds_of(&[0, 0, 0, 0, 0, 0, 0, 70]),
        ..Behaviour::default()
    };
    protect(dice, &mut pod);
    let born = if dice.percent(60) { Span::ZERO } else { dice.moment() };
    let kind = match dice.between(0, 9) {
        0 => return vec![Step::at(born, Change::Pod(name.into(), Box::new(pod.into())))],
        1 | 2 => {
            let modes = AccessModes::READ_WRITE_ONCE;
            let claim = Claim { class: DISK_CLASS.into(), bytes: 1 << 30, modes, ..Claim::default() };
            WorkloadKind::StatefulSet { ordered: dice.percent(50), claim_templates: vec![("data".into(), claim)] }
        }
        3 => {
            behaviour.run = Some(dice.seconds(10, 120));
            pod.eviction.safe_to_evict = dice.pick(&[None, Some(SafeToEvict::OnCompletion), Some(SafeToEvict::No)]);
            WorkloadKind::Job { completions: Some(dice.between(1, 5)) }
        }
        _ => WorkloadKind::ReplicaSet,
    };
    let budgets = if matches!(kind, WorkloadKind::Job { .. }) { 0 } else { dice.pick(&[0, 0, 0, 0, 0, 1, 1, 1, 1, 2]) };
    let mut steps: Vec<_> = (0..budgets).map(|nth| Step::at(Span::ZERO, budget(dice, name, nth, &pod))).collect();
    let workload = workload(name, kind, dice.between(1, 5), pod, behaviour);
    let id = workload.id();
    steps.push(Step::at(born, Change::Workload(Box::new(workload))));
    for _ in 0..dice.between(1, 6) {
        let scale = Change::Scale(id.clone(), dice.pick(&[0, 1, 1, 1, 2, 2, 3, 5, 7]));
        let cue = dice.percent(20).then(|| dice.pick(&[Call::Grow, Call::Close, Call::Evict, Call::Delete]));
        steps.push(Step { cue, ..Step::at(born.max(dice.moment()), scale) });
    }
    steps
}

fn constrain(dice: &mut Dice, setup: &Setup, name: &str, pod: &mut PodTemplate) {
    let term = |app: &str, key: &str| PodTerm {
        topology_key: key.into(),
        selector: Some(of_app(app)),
        namespaces: vec!["default".into(), "kube-system".into()],
        namespace_selector: None,
    };
    let spread = |key: &str| Spread {
        topology_key: key.into(),
        selector: Some(of_app(name)),
        max_skew: 1,
        min_domains: 1,
        honours_node_affinity: true,
        honours_taints: false,
    };
    let group = &setup.groups[dice.between(0, setup.groups.len() as u32 - 1) as usize].0;
    match dice.between(0, 19) {
        0 | 1 => pod.node_selector = Selector(vec![Requirement::equals(POOL_LABEL, group.name.clone())]),
        2 | 3 => pod.anti_affinity.push(term(name, HOSTNAME_LABEL)),
        4 => pod.anti_affinity.push(term(name, ZONE_LABEL)),
        5 => pod.affinity.push(term(COMPANION, dice.pick(&[ZONE_LABEL, HOSTNAME_LABEL]))),
        6 | 7 => pod.spread.push(spread(ZONE_LABEL)),
        8 => pod.spread.push(spread(HOSTNAME_LABEL)),
        9 => pod.host_ports.push(HostPort { port: 80, protocol: "TCP".into(), ip: None }),
        10..=13 => pod.requests.set(GPU, group.machine.capacity.gpus().min(1)),
        _ => {}
    }
    match dice.between(0, 29) {
        0 => pod.tolerations.push(Toleration { effect: Some(Effect::NoSchedule), ..Toleration::default() }),
        1..=12 => pod.tolerations.push(Toleration { key: DEDICATED_TAINT.into(), ..Toleration::default() }),
        _ => {}
    }
}

fn protect(dice: &mut Dice, pod: &mut PodTemplate) {
    match dice.between(0, 19) {
        0 | 1 => pod.eviction.safe_to_evict = Some(SafeToEvict::No),
        2 => pod.eviction.local_volume = Some("scratch".into()),
        3 => pod.namespace = "kube-system".into(),
        4 => (pod.eviction.local_volume, pod.eviction.safe_to_evict) = (Some("cache".into()), Some(SafeToEvict::Yes)),
        _ => {}
    }
}

fn budget(dice: &mut Dice, app: &str, nth: u32, pod: &PodTemplate) -> Change {
    let mut budget = Budget { selector: Some(of_app(app)), ..Budget::default() };
    match dice.percent(60) {
        true => budget.max_unavailable = Some(Portion::Count(dice.pick(&[0, 1, 1, 1, 2]))),
        false => budget.min_available = Some(Portion::Count(dice.between(1, 3))),
    }
    let id = ObjectId::new(Source::Budgets, pod.namespace.clone(), format!("{app}-{nth}"));
    Change::Object(id, Object::Budget(Box::new(budget)))
}

fn of_app(name: &str) -> Selector {
    Selector(vec![Requirement::equals("app", name)])
}
