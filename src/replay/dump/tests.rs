use super::*;
use crate::{config, manifest};

const CLUSTER: &str = "
kind: List
items:
- kind: Node
  metadata: {name: a, labels: {pool: web}}
  status: &four {capacity: &size {cpu: 4, memory: 16Gi, pods: 110}, allocatable: *size}
- {kind: Node, metadata: {name: b, labels: {pool: web}}, status: *four}
- {kind: Node, metadata: {name: control}, spec: {unschedulable: true}, status: *four}
- {kind: Service, metadata: {name: web}}
- {kind: Pod, metadata: {name: db}, spec: {nodeName: a, containers: [{resources: {requests: {cpu: 1}}}]}}
";
const PENDING: &str = "
- {kind: Pod, metadata: {name: mid}, spec: {containers: [{resources: {requests: {cpu: 6}}}]}}
- {kind: Pod, metadata: {name: huge}, spec: {containers: [{resources: {requests: {cpu: 60}}}]}}
";
const GROUPS: &str = "
- {name: web, min: 1, max: 5, labels: {pool: web}}
- {name: big, max: 2, capacity: {cpu: 8, memory: 32Gi}}
";

fn decided(cluster: &str, groups: &str, flags: &[&str]) -> Result<DumpDecision, AuditError> {
    let file = |name: &str, text: &str| Upload { name: name.into(), text: text.into() };
    let (policy, now) = (config::parse(flags).unwrap().policy, Time(0) + Span::hours(24));
    decide(&[file("cluster.yaml", cluster)], &file("groups.yaml", groups), policy, now)
}

#[test]
fn every_pending_pod_and_every_node_gets_its_reason() {
    let cluster = format!("{CLUSTER}{PENDING}");
    let text = decided(&cluster, GROUPS, &[]).unwrap().to_string();
    insta::assert_snapshot!(text);

    let json = serde_json::json!({"kind": "List", "items": manifest::documents(&cluster).unwrap()}).to_string();
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(decided(&json, GROUPS, &[]).unwrap().to_string(), text);
    assert_eq!(decided(&saved(&cluster), &saved(GROUPS), &[]).unwrap().to_string(), text);
}

#[test]
fn flags_steer_it_and_a_group_without_capacity_is_like_its_nodes() {
    let removed = |flags| {
        decided(CLUSTER, GROUPS, flags).unwrap().plan.removals.into_iter().map(|it| it.node).collect::<Vec<_>>()
    };
    assert!(removed(&[]).is_empty());
    assert_eq!(removed(&["--scale-down-unneeded-time=0s"]), ["b"]);

    let two_of_four_cores = PENDING.replace("cpu: 60", "cpu: 4").replace("cpu: 6", "cpu: 4");
    let plan = decided(&format!("{CLUSTER}{two_of_four_cores}"), GROUPS, &[]).unwrap().plan;
    assert_eq!(
        plan.purchases.into_iter().map(|it| it.resize).collect::<Vec<_>>(),
        [Resize { group: "web".into(), from: 2, to: 3 }]
    );
}

#[test]
fn bad_input_gets_a_line_that_names_its_file() {
    for (cluster, groups, expected) in [
        ("", GROUPS, "cluster.yaml: it has no object"),
        ("{", GROUPS, "cluster.yaml: line 1: not valid YAML"),
        ("NAME STATUS", GROUPS, "cluster.yaml: line 1: expected an object or a list"),
        (CLUSTER, "", "groups.yaml: there is no group"),
        (CLUSTER, "- 5", "groups.yaml: "),
        (CLUSTER, "- {name: new, max: 1}", "groups.yaml: line 1: group new needs a `capacity`"),
        (
            CLUSTER,
            "- {name: x, labels: {pool: web}}\n- {name: z, labels: {pool: web}}",
            "node a matches both \"x\" and \"z\"",
        ),
    ] {
        let error = decided(cluster, groups, &[]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
