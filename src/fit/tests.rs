//! The index against a checker that keeps no counters and tries every pod, and the volume rules case by case.

mod corners;

use std::{collections::BTreeMap, sync::Arc};

use proptest::{
    prelude::*,
    sample::{select, subsequence},
    test_runner::{Config, RngSeed, TestRunner},
};

use super::*;
use crate::model::*;

const NODES: usize = 6;
const INDEX_LABEL: &str = PER_POD_LABELS[1];

#[derive(Clone, Debug)]
struct Resident {
    pod: Pod,
    template: PodTemplate,
}

#[derive(Clone, Default)]
struct Naive {
    nodes: BTreeMap<usize, Node>,
    pods: Vec<(usize, Resident)>,
}

impl Resident {
    fn label(&self, key: &str) -> Option<&Str> {
        self.template.labels.get(key).or(self.pod.own_labels.get(key))
    }

    fn matches(&self, selector: &Option<Selector>) -> bool {
        selector.as_ref().is_some_and(|selector| selector.matches_with(|key| self.label(key)))
    }

    fn is_selected_by(&self, term: &PodTerm) -> bool {
        let namespace = &self.template.namespace;
        let by_labels = term.namespace_selector.as_ref().is_some_and(|it| it.matches(&namespace_labels(namespace)));
        (term.namespaces.contains(namespace) || by_labels) && self.matches(&term.selector)
    }

    fn tolerates(&self, node: &Node) -> bool {
        let cordon = node.cordoned.then(|| Taint::no_schedule(UNSCHEDULABLE_TAINT));
        !node.machine.taints.iter().chain(&cordon).any(|taint| taint.repels(&self.template.tolerations))
    }
}

impl Naive {
    fn placed(&self) -> impl Iterator<Item = (&Node, &Resident)> {
        self.pods.iter().filter_map(|(at, pod)| Some((self.nodes.get(at)?, pod)))
    }

    fn fits(&self, new: &Resident, at: usize) -> bool {
        let Some(node) = self.nodes.get(&at) else { return false };
        let template = &new.template;
        let neighbours = || self.pods.iter().filter(|(on, _)| *on == at).map(|(_, pod)| &pod.template);
        let cpu: i64 = neighbours().chain([template]).map(|pod| pod.requests.cpu).sum();
        let near = |other: &Node, key: &Str| {
            node.machine.labels.get(key).is_some_and(|value| other.machine.labels.get(key) == Some(value))
        };
        let repels = |holder: &Resident, other: &Resident, place: &Node| {
            holder
                .template
                .anti_affinity
                .iter()
                .any(|term| other.is_selected_by(term) && near(place, &term.topology_key))
        };
        let is_wanted = |pod: &Resident| template.affinity.iter().all(|term| pod.is_selected_by(term));
        let has_key = |node: &Node, term: &PodTerm| node.machine.labels.get(&term.topology_key).is_some();
        let friends: Vec<_> = self.placed().filter(|(_, pod)| is_wanted(pod)).map(|(node, _)| node).collect();
        let is_first =
            is_wanted(new) && !friends.iter().any(|it| template.affinity.iter().any(|term| has_key(it, term)));
        let is_accompanied =
            |term: &PodTerm| has_key(node, term) && (is_first || friends.iter().any(|it| near(it, &term.topology_key)));
        template.selects(&node.name, &node.machine.labels)
            && new.tolerates(node)
            && (template.requests.cpu == 0 || cpu <= node.machine.allocatable.cpu)
            && neighbours().count() < node.machine.allocatable.pods as usize
            && !neighbours().any(|pod| !pod.host_ports.is_empty() && pod.host_ports == template.host_ports)
            && !self.placed().any(|(place, pod)| repels(new, pod, place) || repels(pod, new, place))
            && template.affinity.iter().all(is_accompanied)
            && template.spread.iter().all(|spread| self.spreads(new, spread, node))
    }

    fn spreads(&self, new: &Resident, spread: &Spread, node: &Node) -> bool {
        let domain = |node: &Node| {
            let counts = new.template.spread.iter().all(|it| node.machine.labels.get(&it.topology_key).is_some())
                && (!spread.honours_node_affinity || new.template.selects(&node.name, &node.machine.labels))
                && (!spread.honours_taints || new.tolerates(node));
            node.machine.labels.get(&spread.topology_key).filter(|_| counts).cloned()
        };
        let mut counts: BTreeMap<_, u32> = self.nodes.values().filter_map(domain).map(|it| (it, 0)).collect();
        for (place, pod) in self.placed() {
            let counted = pod.template.namespace == new.template.namespace
                && pod.pod.status.deleted.is_none()
                && spread.selector != Some(Selector::default())
                && pod.matches(&spread.selector);
            domain(place).map(|it| counts.entry(it).and_modify(|count| *count += u32::from(counted)));
        }
        let least = counts.values().min().copied().filter(|_| counts.len() >= spread.min_domains as usize).unwrap_or(0);
        let Some(own) = node.machine.labels.get(&spread.topology_key) else { return false };
        counts.get(own).unwrap_or(&0) + u32::from(new.matches(&spread.selector)) <= least + spread.max_skew
    }
}

fn namespace_labels(name: &str) -> Labels {
    [("team", name)].into_iter().collect()
}

fn equals(key: &str, value: &str) -> Selector {
    Selector(vec![Requirement::equals(key, value)])
}

fn selectors() -> impl Strategy<Value = Option<Selector>> {
    let some = [equals("app", "x"), equals("app", "y"), equals(INDEX_LABEL, "0"), Selector::default()];
    select(some.into_iter().map(Some).chain([None]).collect::<Vec<_>>())
}

fn topology_keys() -> impl Strategy<Value = Str> {
    select(vec![HOSTNAME_LABEL.into(), ZONE_LABEL.into()])
}

fn rarely<T: Clone + std::fmt::Debug>(items: impl Strategy<Value = T>) -> impl Strategy<Value = Vec<T>> {
    prop_oneof![2 => Just(Vec::new()), 1 => prop::collection::vec(items, 1..3)]
}

fn terms() -> impl Strategy<Value = Vec<PodTerm>> {
    let scopes = select(vec![
        (vec!["a".into()], None),
        (vec![], Some(equals("team", "b"))),
        (vec![], Some(Selector::default())),
    ]);
    rarely((topology_keys(), selectors(), scopes).prop_map(
        |(topology_key, selector, (namespaces, namespace_selector))| PodTerm {
            topology_key,
            selector,
            namespaces,
            namespace_selector,
        },
    ))
}

prop_compose! {
    fn spreads()(topology_key in topology_keys(), selector in selectors(), max_skew in 1..3u32, min_domains in 1..4u32,
                 honours_node_affinity: bool, honours_taints: bool) -> Spread {
        Spread { topology_key, selector, max_skew, min_domains, honours_node_affinity, honours_taints }
    }
}

prop_compose! {
    fn templates()(namespace in select(vec!["a", "b"]), app in select(vec!["x", "y"]), cpu in 0..3i64,
                   zone in prop::option::weighted(0.2, select(vec!["1", "2"])), tolerant: bool,
                   port in prop::bool::weighted(0.1), affinity in terms(), anti_affinity in terms(),
                   spread in rarely(spreads())) -> PodTemplate {
        PodTemplate {
            namespace: namespace.into(),
            labels: [("app", app)].into_iter().collect(),
            requests: Resources::new(cpu, 0, 1),
            node_selector: zone.map(|zone| equals(ZONE_LABEL, zone)).unwrap_or_default(),
            tolerations: tolerant.then(Toleration::default).into_iter().collect(),
            host_ports: port.then(|| HostPort { port: 80, protocol: "TCP".into(), ip: None }).into_iter().collect(),
            affinity,
            anti_affinity,
            spread,
            ..PodTemplate::default()
        }
    }
}

prop_compose! {
    fn nodes()(zone in subsequence(vec!["1", "2", "3"], 0..3), cpu in 2..9i64, tainted in prop::bool::weighted(0.15),
               cordoned in prop::bool::weighted(0.1)) -> Node {
        let labels = zone.last().map(|zone| (ZONE_LABEL, *zone)).into_iter().collect();
        let taints = tainted.then(|| Taint::no_schedule("dedicated")).into_iter().collect();
        let machine = Machine { labels, taints, allocatable: Resources::new(cpu, 0, 5), ..Machine::default() };
        Node { machine, cordoned, ..Node::default() }
    }
}

#[derive(Clone, Debug)]
enum Step {
    Describe(usize, Option<Box<Node>>),
    Place(usize, usize, bool),
    Unplace(usize),
    Fork,
    Revert,
    Ask(usize),
}

fn steps() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (0..NODES, prop::option::weighted(0.9, nodes().prop_map(Box::new))).prop_map(|(at, it)| Step::Describe(at, it)),
        4 => (0..NODES, 0..5usize, prop::bool::weighted(0.2)).prop_map(|(at, of, ends)| Step::Place(at, of, ends)),
        1 => any::<usize>().prop_map(Step::Unplace),
        1 => Just(Step::Fork),
        1 => Just(Step::Revert),
        3 => (0..5usize).prop_map(Step::Ask),
    ]
}

fn resident(template: &PodTemplate, serial: usize, terminating: bool) -> Resident {
    let pod = Pod {
        uid: Uid::derive(&[&serial.to_le_bytes()]),
        template: Digest::of(template),
        own_labels: [(INDEX_LABEL, (serial % 2).to_string())].into_iter().collect(),
        status: PodStatus {
            deleted: terminating.then_some(Time(0)),
            node: (!serial.is_multiple_of(3)).then(|| "bound".into()),
            ..PodStatus::default()
        },
        ..Pod::default()
    };
    Resident { pod, template: template.clone() }
}

fn tenant(index: &mut Index, resident: &Resident) -> Tenant {
    index.tenant(Arc::new(resident.pod.clone()), &Arc::new(resident.template.clone()))
}

#[test]
fn the_index_agrees_with_a_naive_checker() {
    let answers = std::cell::RefCell::new([0; 2]);
    let config = Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let cases = (prop::collection::vec(templates(), 5), prop::collection::vec(steps(), 20..80));
    let result = TestRunner::new(config).run(&cases, |(templates, steps)| {
        let (mut index, mut naive, mut forks) = (Index::default(), Naive::default(), Vec::new());
        let names: Vec<Str> = (0..NODES).map(|at| format!("node-{at}").into()).collect();
        let ids: Vec<_> = names.iter().map(|name| index.node_id(name)).collect();
        assert!(["a", "b"].into_iter().all(|name| index.set_namespace(&name.into(), namespace_labels(name))));
        for (serial, step) in steps.into_iter().enumerate() {
            match step {
                Step::Describe(at, Some(mut node)) => {
                    node.name = names[at].clone();
                    node.machine.labels.insert(HOSTNAME_LABEL.into(), names[at].clone());
                    index.set_node(&node);
                    naive.nodes.insert(at, *node);
                }
                Step::Describe(at, None) => {
                    index.remove_node(ids[at]);
                    naive.nodes.remove(&at);
                }
                Step::Place(at, template, terminating) => {
                    let resident = resident(&templates[template], serial, terminating);
                    let tenant = tenant(&mut index, &resident);
                    index.place(ids[at], tenant);
                    naive.pods.push((at, resident));
                }
                Step::Unplace(nth) if !naive.pods.is_empty() => {
                    let (at, resident) = naive.pods.remove(nth % naive.pods.len());
                    prop_assert!(index.unplace(ids[at], resident.pod.uid).is_some());
                }
                Step::Unplace(_) => {}
                Step::Fork => forks.push((index.fork(), naive.clone())),
                Step::Revert => {
                    if let Some((fork, before)) = forks.pop() {
                        index.revert(fork);
                        naive = before;
                    }
                }
                Step::Ask(template) => {
                    let (new, storage) = (resident(&templates[template], serial, false), Storage::default());
                    let tenant = tenant(&mut index, &new);
                    let shape = index.shape(&storage, &tenant);
                    for at in naive.nodes.keys().copied() {
                        let verdict = index.check(&storage, &shape, &new.pod, ids[at]);
                        prop_assert_eq!(verdict.is_ok(), naive.fits(&new, at), "node {}: {:?}", at, verdict);
                        answers.borrow_mut()[usize::from(verdict.is_ok())] += 1;

                        let bound = || naive.pods.iter().filter(|(on, it)| *on == at && it.pod.status.node.is_some());
                        for (role, usage) in index.usage(ids[at]) {
                            let mut sum = Resources::default();
                            bound()
                                .filter(|(_, it)| it.template.role == role)
                                .for_each(|(_, it)| sum.add(&it.template.requests, 1));
                            prop_assert_eq!(usage, Usage::of(&sum));
                        }
                        let ending = bound().filter(|(_, it)| it.pod.status.deleted.is_some());
                        prop_assert_eq!(index.terminating(ids[at]).count(), ending.count());
                    }
                }
            }
        }
        Ok(())
    });
    result.unwrap();
    assert!(answers.borrow().iter().all(|count| *count > 2000), "both answers must be common: {answers:?}");
}

/// Two nodes, `a` and `b`, in zones of the same names, and pods that mount claims.
#[derive(Default)]
struct Disks {
    index: Index,
    storage: Storage,
}

impl Disks {
    fn new() -> Self {
        let mut disks = Self::default();
        for name in ["a", "b"] {
            let labels = [(ZONE_LABEL, name)].into_iter().collect();
            let machine = Machine { labels, allocatable: Resources::new(1, 1, 9), ..Machine::default() };
            disks.index.set_node(&Node { name: name.into(), machine, ..Node::default() });
        }
        disks
    }

    fn add(&mut self, source: Source, name: &str, object: Object) {
        self.storage.insert(&ObjectId::new(source, "", name), &object);
    }

    fn bind(&mut self, name: &str, zone: &str, claim: Claim) {
        let volume = Volume { driver: Some("csi".into()), topology: vec![in_zone(zone)], ..Volume::default() };
        self.add(Source::Volumes, name, Object::Volume(Box::new(volume)));
        self.add(Source::Claims, name, Object::Claim(Box::new(Claim { volume: Some(name.into()), ..claim })));
    }

    fn user(&mut self, claim: &str) -> Tenant {
        let pod = Pod { name: "pod".into(), claims: vec![claim.into()], ..Pod::default() };
        self.index.tenant(Arc::new(pod), &Arc::default())
    }

    fn mount(&mut self, claim: &str, node: &str) {
        let (tenant, node) = (self.user(claim), self.index.node_id(&node.into()));
        self.index.place(node, tenant);
    }

    fn verdicts(&mut self, claim: &str) -> [Result<(), Misfit>; 2] {
        let tenant = self.user(claim);
        let shape = self.index.shape(&self.storage, &tenant);
        ["a", "b"].map(|name| {
            let node = self.index.node_id(&name.into());
            self.index.check(&self.storage, &shape, &tenant.pod, node)
        })
    }
}

fn in_zone(zone: &str) -> NodeSelector {
    NodeSelector(vec![equals(ZONE_LABEL, zone).into()])
}

#[test]
fn a_pod_follows_its_bound_volume_and_needs_a_usable_claim() {
    let mut disks = Disks::new();
    disks.bind("data", "b", Claim::default());
    assert_eq!(disks.verdicts("data"), [Err(Misfit::VolumeTopology), Ok(())]);
    disks.bind("lost", "b", Claim { unusable: true, ..Claim::default() });
    disks.bind("pod-scratch", "b", Claim { owner: Some(Uid::derive(&[b"an earlier pod"])), ..Claim::default() });
    for claim in ["lost", "missing", "pod-scratch"] {
        assert_eq!(disks.verdicts(claim)[1], Err(Misfit::ClaimUnusable { claim: claim.into() }));
    }
}

#[test]
fn an_unbound_claim_goes_where_it_can_be_provisioned() {
    let mut disks = Disks::new();
    let class = StorageClass { provisioner: Some("csi".into()), waits_for_consumer: true, allowed_topologies: None };
    disks.add(Source::StorageClasses, "fast", Object::StorageClass(Box::new(class)));
    disks.add(
        Source::Claims,
        "new",
        Object::Claim(Box::new(Claim { class: "fast".into(), bytes: 10, ..Claim::default() })),
    );
    assert_eq!(disks.verdicts("new"), [Ok(()), Ok(())]);
    disks.add(Source::CsiDrivers, "csi", Object::CsiDriver { tracks_capacity: true });
    for (zone, largest_volume) in [("a", 10), ("b", 9)] {
        let pool = StorageCapacity { class: "fast".into(), nodes: Some(equals(ZONE_LABEL, zone)), largest_volume };
        disks.add(Source::StorageCapacities, zone, Object::StorageCapacity(Box::new(pool)));
    }
    assert_eq!(disks.verdicts("new"), [Ok(()), Err(Misfit::VolumeTopology)]);
}

#[test]
fn attach_limits_count_each_volume_once_and_leftover_attachments_too() {
    let mut disks = Disks::new();
    ["one", "two", "old"].into_iter().for_each(|name| disks.bind(name, "a", Claim::default()));
    disks.add(Source::CsiNodes, "a", Object::CsiNode([("csi".into(), 2)].into()));
    disks.mount("one", "a");
    assert_eq!(disks.verdicts("two")[0], Ok(()));
    let leftover = Attachment { node: "a".into(), driver: "csi".into(), volume: Some("old".into()) };
    disks.add(Source::Attachments, "old", Object::Attachment(Box::new(leftover)));
    assert_eq!(disks.verdicts("two")[0], Err(Misfit::AttachLimit { driver: "csi".into(), limit: 2 }));
    assert_eq!(disks.verdicts("one")[0], Ok(()));
}

#[test]
fn an_exclusive_claim_in_use_keeps_a_second_pod_off_every_node() {
    let mut disks = Disks::new();
    disks.bind("only", "a", Claim { modes: AccessModes::READ_WRITE_ONCE_POD, ..Claim::default() });
    assert_eq!(disks.verdicts("only")[0], Ok(()));
    disks.mount("only", "b");
    assert_eq!(disks.verdicts("only")[0], Err(Misfit::ClaimInUse { claim: "only".into() }));
}
