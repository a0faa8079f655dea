use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::{
    engine::{Input, SeenPod},
    model::*,
};

fn from_file(yaml: &str) -> Input {
    read(&documents(yaml).unwrap()[0]).unwrap().unwrap()
}

fn as_pod(input: Input) -> SeenPod {
    let Input::Pod(seen) = input else { panic!("not a pod: {input:?}") };
    assert_eq!(seen.pod.template, Digest::of(&*seen.template));
    seen
}

fn pod(fields: &str) -> SeenPod {
    as_pod(from_file(&format!("{{kind: Pod, metadata: {{name: web}}, {fields}}}")))
}

fn from_watch(source: Source, object: Value) -> Decoded {
    Decoder::new(source).decode(&object.to_string()).unwrap()
}

macro_rules! object {
    ($variant:ident, $input:expr) => {
        match $input {
            Input::Object(_, Object::$variant(object)) => object,
            other => panic!("not a {}: {other:?}", stringify!($variant)),
        }
    };
}

#[test]
fn requests_are_totalled_as_the_scheduler_does() {
    let asks = |name: &str, cpu: u32| format!("name: {name}, resources: {{requests: {{cpu: {cpu}}}}}");
    let (main, init) = (asks("main", 2), asks("init", 5));
    let sidecar = format!("{}, restartPolicy: Always", asks("side", 1));
    let granted = |cpu: u32| format!("containerStatuses: [{{{}}}]", asks("main", cpu));
    let infeasible = "conditions: [{type: PodResizePending, status: 'True', reason: Infeasible}]";
    for (spec, status, millis) in [
        (format!("containers: [{{{main}}}, {{{}}}]", asks("other", 1)), String::new(), 3000),
        (format!("containers: [{{{main}}}], initContainers: [{{{sidecar}}}]"), String::new(), 3000),
        (format!("containers: [{{{main}}}], initContainers: [{{{init}}}, {{{sidecar}}}]"), String::new(), 5000),
        (format!("containers: [{{{main}}}], initContainers: [{{{sidecar}}}, {{{init}}}]"), String::new(), 6000),
        (format!("containers: [{{{main}}}], overhead: {{cpu: 250m}}"), String::new(), 2250),
        (
            format!("containers: [{{{main}}}], resources: {{requests: {{cpu: 4}}}}, overhead: {{cpu: 1}}"),
            String::new(),
            5000,
        ),
        (format!("containers: [{{{main}}}], resources: {{limits: {{cpu: 4}}}}"), String::new(), 2000),
        ("containers: [{}], resources: {limits: {cpu: 4}}".into(), String::new(), 4000),
        ("containers: [{resources: {limits: {cpu: 0.5}}}]".into(), String::new(), 500),
        ("containers: [{resources: {requests: {cpu: 0}, limits: {cpu: 1}}}]".into(), String::new(), 0),
        (format!("containers: [{{{main}}}]"), granted(3), 3000),
        (format!("containers: [{{{main}}}]"), granted(1), 2000),
        (format!("containers: [{{{main}}}]"), format!("{}, {infeasible}", granted(1)), 1000),
    ] {
        let seen = pod(&format!("spec: {{{spec}}}, status: {{{status}}}"));
        assert_eq!(seen.template.requests, Resources::new(millis, 0, 1), "{spec} {status}");
    }
}

#[test]
fn a_daemon_sets_pods_share_a_template_and_keep_their_pins() {
    let mut decoder = Decoder::new(Source::Pods);
    let [a, b] = ["a", "b"].map(|node| {
        let pin = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
        let object = json!({
            "metadata": {
                "name": node,
                "labels": {"app": "agent", "apps.kubernetes.io/pod-index": node},
                "ownerReferences": [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "controller": true}],
            },
            "spec": {
                "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [pin]}}},
                "volumes": [{"name": "scratch", "ephemeral": {}}],
            },
        });
        as_pod(decoder.decode(&object.to_string()).unwrap().input)
    });
    assert!(Arc::ptr_eq(&a.template, &b.template));
    assert_eq!((a.template.role, &a.template.node_affinity), (Role::Daemon, &None));
    assert_eq!((b.pod.pinned_to, b.pod.claims), (Some("b".into()), vec!["b-scratch".into()]));
    assert_eq!(b.pod.own_labels, Labels::from_iter([("apps.kubernetes.io/pod-index", "b")]));
    assert_ne!(a.pod.uid, b.pod.uid);
}

#[test]
fn a_daemon_set_gives_the_pod_that_its_controller_would_make() {
    let workload = object!(
        Workload,
        from_file(
            "{kind: DaemonSet, metadata: {name: agent, namespace: ops}, spec: {template: {spec: {hostNetwork: true,
              containers: [{ports: [{containerPort: 9100}], resources: {limits: {memory: 1Ki}}}]}}}}"
        )
    );
    let daemon = workload.daemon.unwrap();
    assert_eq!((&*daemon.namespace, daemon.role, daemon.requests), ("ops", Role::Daemon, Resources::new(0, 1024, 1)));
    assert_eq!(daemon.host_ports, [HostPort { port: 9100, protocol: "TCP".into(), ip: None }]);
    assert!(!Taint::no_schedule("node.kubernetes.io/network-unavailable").repels(&daemon.tolerations));
    assert!(Taint::no_schedule("dedicated").repels(&daemon.tolerations));
}

#[test]
fn only_the_schedulers_refusal_makes_a_pod_refused() {
    let unscheduled = |spec: &str, reason: &str| {
        let condition = format!("{{type: PodScheduled, status: 'False', reason: {reason}, message: full}}");
        pod(&format!("spec: {{{spec}}}, status: {{conditions: [{condition}]}}")).pod.status.unscheduled
    };
    assert_eq!(unscheduled("", "Unschedulable"), Some(Unscheduled::Refused { message: "full".into() }));
    assert_eq!(unscheduled("", "SchedulerError"), None);
    assert_eq!(unscheduled("nodeName: a", "Unschedulable"), None);
    assert_eq!(unscheduled("schedulingGates: [{name: g}]", "SchedulingGated"), Some(Unscheduled::Gated));
}

#[test]
fn placement_rules_take_kubernetes_defaults() {
    let seen = as_pod(from_file(
        "kind: Pod
metadata: {name: web, namespace: shop, labels: {rev: r1}}
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{}, {matchExpressions: [{key: size, operator: Gt, values: [big]}]}]
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]
  topologySpreadConstraints:
  - {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  - {topologyKey: zone, maxSkew: 2, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [rev, absent]}",
    ));
    assert_eq!(seen.template.node_affinity, Some(NodeSelector(vec![])));
    let term = PodTerm { topology_key: "zone".into(), namespaces: vec!["shop".into()], ..PodTerm::default() };
    assert_eq!(seen.template.anti_affinity, [term]);
    let spread = Spread {
        topology_key: "zone".into(),
        selector: Some(Selector(vec![Requirement::equals("rev", "r1")])),
        max_skew: 2,
        min_domains: 1,
        honours_node_affinity: true,
        honours_taints: false,
    };
    assert_eq!(seen.template.spread, [spread]);
}

#[test]
fn eviction_terms_are_kept_and_secrets_are_not() {
    let seen = as_pod(from_file(
        "kind: Pod
metadata:
  name: web
  annotations:
    token: hunter2
    cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'
    cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: logs,tmp
spec:
  containers: [{image: hunter2, args: [hunter2], env: [{name: KEY, value: hunter2}]}]
  volumes:
  - {name: keys, secret: {secretName: hunter2}}
  - {name: ram, emptyDir: {medium: Memory}}
  - {name: logs, hostPath: {path: /hunter2}}
  - {name: cache, emptyDir: {}}",
    ));
    let terms = EvictionTerms {
        grace: Span::seconds(30),
        safe_to_evict: Some(SafeToEvict::No),
        local_volume: Some("cache".into()),
        evict_daemon: None,
    };
    assert_eq!(seen.template.eviction, terms);
    assert!(!format!("{seen:?}").contains("hunter2"));
}

#[test]
fn a_nodes_marks_become_fields() {
    let node = object!(
        Node,
        from_file(
            "kind: Node
metadata: {name: a, annotations: {tidelog/cordoned: 'true', tidelog/deleting-since: '1970-01-01T00:00:09Z'}}
spec:
  unschedulable: true
  taints:
  - {key: ToBeDeletedByClusterAutoscaler, value: '5', effect: NoSchedule}
  - {key: DeletionCandidateOfClusterAutoscaler, value: '3', effect: PreferNoSchedule}
  - {key: node.kubernetes.io/unschedulable, effect: NoSchedule}
  - {key: gpu, effect: NoSchedule}
status:
  capacity: {cpu: 4, pods: 110}
  conditions:
  - {type: Ready, status: 'True', lastTransitionTime: '1970-01-01T00:00:01Z'}
  - {type: DiskPressure, status: 'True', lastTransitionTime: '1970-01-01T00:00:02Z'}"
        )
    );
    assert_eq!(
        node.closure,
        Some(Closure { owns_cordon: Some(true), deleting_since: Some(Time(9000)), lifted: false })
    );
    assert_eq!((node.candidate_since, node.cordoned), (Some(Time(3000)), true));
    assert_eq!((node.healthy, node.health_changed), (false, Time(2000)));
    assert_eq!(node.machine.taints, [Taint::no_schedule("gpu")]);
    assert_eq!(node.machine.allocatable, Resources::new(4000, 0, 110));
}

#[test]
fn a_budget_allows_nothing_while_its_status_is_behind() {
    let allowed = |observed: i64| {
        let status = json!({"observedGeneration": observed, "disruptionsAllowed": 2});
        let budget =
            json!({"metadata": {"name": "b", "generation": 2}, "spec": {"minAvailable": "50%"}, "status": status});
        object!(Budget, from_watch(Source::Budgets, budget).input).allowed
    };
    assert_eq!((allowed(1), allowed(2)), (0, 2));
}

#[test]
fn a_volumes_zone_label_limits_its_nodes() {
    let volume = object!(
        Volume,
        from_file(
            "{kind: PersistentVolume, spec: {gcePersistentDisk: {}},
              metadata: {name: v, labels: {failure-domain.beta.kubernetes.io/zone: a__b}}}"
        )
    );
    let reaches = |key: &str, zone: &str| {
        volume.topology.iter().all(|terms| terms.matches(&"node".into(), &Labels::from_iter([(key, zone)])))
    };
    assert_eq!(volume.driver, Some("pd.csi.storage.gke.io".into()));
    assert!(reaches(ZONE_LABEL, "b") && reaches("topology.gke.io/zone", "a"));
    assert!(!reaches(ZONE_LABEL, "c") && !reaches("topology.gke.io/zone", "c"));
}

#[test]
fn what_cannot_be_decoded_stops_removal() {
    let metadata = json!({"name": "odd", "namespace": "shop", "resourceVersion": "7"});
    let containers = json!([{"resources": {"requests": {"cpu": "lots"}}}]);
    let pod =
        from_watch(Source::Pods, json!({"metadata": metadata, "spec": {"nodeName": "a", "containers": containers}}));
    assert!(pod.doubt.unwrap().to_string().starts_with("Pod shop/odd: cpu: "));
    assert_eq!(pod.resource_version, "7");
    let pod = as_pod(pod.input);
    assert_eq!((pod.template.opaque, pod.pod.status.node), (Some(Opaque::Undecodable), Some("a".into())));

    let node = json!({"metadata": metadata, "spec": {"providerID": "i-1", "taints": [{"effect": "Novel"}]}});
    let node = object!(Node, from_watch(Source::Nodes, node).input);
    assert!(node.scale_down_disabled && node.provider_id == "i-1");

    let budget = json!({"metadata": metadata, "spec": {"selector": 1}, "status": {"disruptionsAllowed": 5}});
    let budget = object!(Budget, from_watch(Source::Budgets, budget).input);
    assert_eq!((budget.selector, budget.allowed), (Some(Selector::default()), 0));

    let priorities = from_watch(Source::Priorities, json!({"metadata": metadata, "data": {"priorities": "1: ['(']"}}));
    assert!(matches!(priorities.input, Input::Object(_, Object::BadPriorities { .. })));

    assert!(Decoder::new(Source::Pods).decode(r#"{"metadata": 1}"#).is_err());
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let clean = "kind: Pod\nmetadata:\n  name: a\n  labels: {debug: no}\n---\n---\nkind: Node\nmetadata:\n  name: b\n";
    let listed = r#"{"kind": "List", "items": [{"kind": "Pod", "metadata": {"name": "a", "labels": {"debug": "no"}},
        "spec": null}, {"kind": "Node", "metadata": {"name": "b"}}]}"#;
    let inputs = |text: &str| documents(text).unwrap().iter().map(|it| read(it).unwrap().unwrap()).collect::<Vec<_>>();
    assert_eq!(inputs(clean).len(), 2);
    for text in [clean, listed] {
        assert_eq!(inputs(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), inputs(clean));
    }
}

#[test]
fn a_fault_in_a_file_is_named_with_its_place() {
    let object = json!({"kind": "Pod", "metadata": {"name": "a"}, "spec": {"overhead": {"memory": "1GB"}}});
    let error = read(&object).unwrap_err().to_string();
    assert!(error.starts_with(r#"Pod a: spec.overhead: memory: "1GB" is not a quantity"#), "{error}");
    assert!(read(&json!({"kind": "Pod", "metadata": []})).is_err());
    assert_eq!(read(&json!({"kind": "Secret", "metadata": {"name": "a"}})), Ok(None));
}

#[test]
fn durations_are_gos() {
    for (text, millis) in [("0", 0), ("1h30m", 5_400_000), ("1.5h", 5_400_000), ("0.3s", 300), ("-20ms", -20)] {
        assert_eq!(duration(text), Ok(Span(millis)), "{text}");
    }
    for text in ["", "-", "10", "1d", "s"] {
        assert!(duration(text).is_err(), "{text}");
    }
}
