//! Where kube-scheduler's answer is not the obvious one. `tests/cluster/scheduler.py` asks the real one.

use crate::{engine::Input, fit::*, manifest, model::*};

const NODES: &str = "
- {kind: Node, metadata: {name: a, labels: {topology.kubernetes.io/zone: a}}, status: {capacity: {pods: 9}}}
- {kind: Node, metadata: {name: b, labels: {topology.kubernetes.io/zone: b}}, status: {capacity: {pods: 9}}}
- {kind: StorageClass, metadata: {name: local}, volumeBindingMode: WaitForFirstConsumer}
";

/// Whether the unbound pod among these objects fits the nodes `a` and `b`.
fn fits(objects: &[String]) -> [bool; 2] {
    let (mut index, mut storage, mut applicant) = (Index::default(), Storage::default(), None);
    let list = format!("kind: List\nitems:{NODES}- {}", objects.join("\n- "));
    for document in manifest::documents(&list).unwrap() {
        match manifest::read(&document).unwrap().unwrap() {
            Input::Object(_, Object::Node(node)) => _ = index.set_node(&node),
            Input::Object(id, Object::Namespace(labels)) => _ = index.set_namespace(&id.key.name, labels),
            Input::Object(id, object) => storage.insert(&id, &object),
            Input::Pod(seen) => {
                let node = seen.pod.status.node.as_ref().map(|name| index.node_id(name));
                let tenant = index.tenant(seen.pod.into(), &seen.template);
                match node {
                    Some(node) => index.place(node, tenant),
                    None => applicant = Some(tenant),
                }
            }
            other => panic!("{other:?}"),
        }
    }
    let applicant = applicant.unwrap();
    let shape = index.shape(&storage, &applicant);
    ["a", "b"].map(|name| {
        let node = index.node_id(&name.into());
        index.fits(&storage, &shape, &applicant.pod, node)
    })
}

fn pod(spec: &str) -> String {
    format!("{{kind: Pod, metadata: {{name: pod, labels: {{app: web}}}}, spec: {{{spec}}}}}")
}

fn mounts(claims: &[&str]) -> String {
    let volumes: Vec<_> = claims.iter().map(|it| format!("{{persistentVolumeClaim: {{claimName: {it}}}}}")).collect();
    format!("volumes: [{}]", volumes.join(", "))
}

fn claim(name: &str, spec: &str) -> String {
    format!("{{kind: PersistentVolumeClaim, metadata: {{name: {name}}}, spec: {{storageClassName: local, {spec}}}}}")
}

fn volume(metadata: &str, spec: &str) -> String {
    format!("{{kind: PersistentVolume, metadata: {{name: {metadata}}}, spec: {{storageClassName: local, {spec}}}}}")
}

fn in_zone(zone: &str) -> String {
    let term = format!("{{matchExpressions: [{{key: {ZONE_LABEL}, operator: In, values: [{zone}]}}]}}");
    format!("nodeAffinity: {{required: {{nodeSelectorTerms: [{term}]}}}}")
}

#[test]
fn two_claims_need_two_volumes() {
    let volumes = [("a1", "a"), ("b1", "b"), ("b2", "b")].map(|(name, zone)| volume(name, &in_zone(zone)));
    let rest = [claim("one", ""), claim("two", ""), pod(&mounts(&["one", "two"]))];
    assert_eq!(fits(&[volumes, rest].concat()), [false, true]);
}

#[test]
fn a_claim_takes_only_the_volume_that_is_reserved_for_it_whatever_its_access_modes() {
    let reserved = volume("reserved", &format!("claimRef: {{namespace: default, name: data}}, {}", in_zone("b")));
    let modes = "accessModes: [ReadWriteMany]";
    assert_eq!(fits(&[reserved, volume("free", modes), claim("data", modes), pod(&mounts(&["data"]))]), [false, true]);
}

#[test]
fn a_volumes_zone_label_counts_only_once_it_is_bound() {
    let labelled = volume(&format!("disk, labels: {{{ZONE_LABEL}: b}}"), "");
    let fits = |spec| fits(&[labelled.clone(), claim("data", spec), pod(&mounts(&["data"]))]);
    assert_eq!([fits(""), fits("volumeName: disk")], [[true, true], [false, true]]);
}

#[test]
fn a_leftover_attachment_counts_even_against_its_own_disk_unless_that_is_missing_or_in_tree() {
    let fits_beside = |attached: &str| {
        let attachment =
            format!("attacher: ebs.csi.aws.com, nodeName: a, source: {{persistentVolumeName: {attached}}}");
        fits(&[
            "{kind: CSINode, metadata: {name: a}, spec: {drivers: [{name: ebs.csi.aws.com, allocatable: {count: 1}}]}}"
                .into(),
            format!("{{kind: VolumeAttachment, metadata: {{name: left}}, spec: {{{attachment}}}}}"),
            volume("own", "csi: {driver: ebs.csi.aws.com}"),
            volume("in-tree", "awsElasticBlockStore: {}"),
            claim("data", "volumeName: own"),
            pod(&mounts(&["data"])),
        ])[0]
    };
    assert_eq!(["own", "missing", "in-tree"].map(fits_beside), [false, true, true]);
}

#[test]
fn a_pod_whose_node_is_gone_holds_no_exclusive_claim() {
    let fits_with_holder_on = |node: &str| {
        let holder = pod(&format!("nodeName: {node}, {}", mounts(&["data"])));
        let claim = claim("data", "volumeName: disk, accessModes: [ReadWriteOncePod]");
        fits(&[volume("disk", ""), claim, holder, pod(&mounts(&["data"]))])
    };
    assert_eq!(["a", "gone"].map(fits_with_holder_on), [[false, false], [true, true]]);
}

#[test]
fn a_pinned_pod_spreads_over_its_own_node_alone() {
    let fits_with = |more: &str| {
        let term = "{matchFields: [{key: metadata.name, operator: In, values: [a]}]}";
        let pin = format!("requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}");
        let spread = format!("topologyKey: {ZONE_LABEL}, labelSelector: {{matchLabels: {{app: web}}}}, {more}");
        let pinned = pod(&format!("affinity: {{nodeAffinity: {{{pin}}}}}, topologySpreadConstraints: [{{{spread}}}]"));
        fits(&[pod("nodeName: a"), pinned])[0]
    };
    assert_eq!(["", "minDomains: 2", "nodeAffinityPolicy: Ignore"].map(fits_with), [true, false, false]);
}

#[test]
fn a_namespace_selector_that_only_excludes_selects_all_in_an_applicants_own_term() {
    let others = "{matchExpressions: [{key: team, operator: NotIn, values: [red]}]}";
    let term = format!("{{topologyKey: {ZONE_LABEL}, labelSelector: {{}}, namespaceSelector: {others}}}");
    let apart = format!("affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}");
    let red = || "{kind: Namespace, metadata: {name: default, labels: {team: red}}}".to_owned();
    assert_eq!(fits(&[red(), pod("nodeName: a"), pod(&apart)]), [false, true]);
    assert_eq!(fits(&[red(), pod(&format!("nodeName: a, {apart}")), pod("")]), [true, true]);
}
