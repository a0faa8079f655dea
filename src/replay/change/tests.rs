use super::*;
use crate::{
    audit::Upload,
    config,
    event::{Record, Run},
    state::{State, World},
};

const CHART: &str = "\u{feff}---\r
kind: ConfigMap\r
metadata: {name: cluster-autoscaler-priority-expander}\r
data: {priorities: \"50: [spot]\"}\r
---\r
kind: Deployment\r
spec:\r
  template:\r
    spec:\r
      containers:\r
        - {image: example/provider:1, args: [--cloud-provider=aws]}\r
        - image: example/cluster-autoscaler:v1.36.1\r
          command: [./cluster-autoscaler, --cloud-provider=aws, '--namespace=$(NAMESPACE)', '--nodes=2:4:spot']\r
          args: [--expander=priority, --v=4]\r
";

fn texts(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| item.to_string()).collect()
}

fn file(text: &str) -> Option<Upload> {
    Some(Upload { name: "file.yaml".into(), text: text.into() })
}

fn world(change: &Change) -> World {
    let policy = config::parse(["--scale-down-unneeded-time=5m", "--startup-taint=old"]).unwrap().policy;
    let groups = ["pool", "spot"].map(|name| (name.into(), Bounds { min: 0, max: 10 })).into();
    let details = GroupDetails { price: Some(Price(200_000)), ..GroupDetails::default() };
    let events = [
        Event::SegmentOpened,
        Event::CatalogRead(Box::new(Catalog { groups, ..Catalog::default() })),
        Event::Started(Box::<Run>::default()),
        Event::PolicySet(Box::new(policy)),
        Event::GroupDescribed { group: "pool".into(), details: Box::new(details) },
        Event::ObjectGone { id: ObjectId::new(Source::Priorities, "kube-system", PRIORITY_CONFIG_MAP) },
    ];
    let mut state = State::default();
    events.into_iter().for_each(|it| change.rewrite(it, |event| state.apply(&Record { time: Time(0), event })));
    state.world
}

fn opening(request: &ChangeRequest) -> Result<String, ChangeError> {
    Ok(Change::parse(request)?.opening(&world(&Change::default()))?.to_string())
}

#[test]
fn a_charts_policy_file_outranks_its_flags() {
    let command = "[tidelog, --cloud-provider=externalgrpc, --startup-taint=flag, --max-nodes-total=7, --policy-file=/etc/policy.yaml]";
    let deployment =
        format!("{{kind: Deployment, spec: {{template: {{spec: {{containers: [{{command: {command}}}]}}}}}}}}");
    let map = "{kind: ConfigMap, metadata: {name: policy}, data: {policy.yaml: 'startup-taint: file'}}";
    let change = |text: &str| Change::parse(&ChangeRequest { helm: file(text), ..ChangeRequest::default() });
    let policy = world(&change(&format!("{deployment}\n---\n{map}")).unwrap()).policy;
    assert_eq!((policy.templates.startup_taints, policy.limits.max_nodes), (vec!["file".into()], Some(7)));
    assert!(change(&deployment).is_err_and(|error| error.to_string().contains("no ConfigMap has the key policy.yaml")));
}

#[test]
fn every_part_of_a_change_is_told_and_reaches_the_fold() {
    let request = ChangeRequest {
        flags: texts(&["--expander=price,random", "--startup-taint=new", "--v=4"]),
        limits: texts(&["pool=1:3"]),
        prices: texts(&["pool=0.125", "big=2"]),
        remove_groups: texts(&["spot"]),
        add_groups: file("{name: big, max: 5, capacity: {cpu: 16, memory: 64Gi}}"),
        priorities: file("10: [big]"),
        helm: None,
    };
    insta::assert_snapshot!(opening(&request).unwrap(), @r"
    The change:
      --expander: price,random (recorded: none)
      --startup-taint: new (recorded: old)
      limits of pool: 1 to 3 nodes (recorded: 0 to 10 nodes)
      price of pool: 0.125 an hour (recorded: 0.2 an hour)
      group spot: none (recorded: 0 to 10 nodes)
      group big: 0 to 5 nodes of 16 cores and 64 GiB (recorded: none)
      price of big: 2 an hour (recorded: none)
      priorities: 10: big (recorded: none)
    The priorities have no effect without --expander=priority.
    --v changes no decision.
    ");
    let world = world(&Change::parse(&request).unwrap());
    assert_eq!(world.policy.groups.unneeded_time, Span::minutes(5));
    assert_eq!(world.policy.templates.startup_taints, ["new"]);
    assert_eq!(Vec::from_iter(world.catalog.groups.values().map(|bounds| bounds.max)), [5, 3]);
    assert_eq!(world.groups["pool"].details.as_ref().unwrap().price, Some(Price(125_000)));
    assert!(world.groups["big"].readable() && world.priorities.is_some());
}

#[test]
fn a_chart_replaces_the_recorded_flags() {
    let request = ChangeRequest { helm: file(CHART), ..ChangeRequest::default() };
    insta::assert_snapshot!(opening(&request).unwrap(), @r"
    The change:
      --expander: priority (recorded: none)
      --startup-taint: none (recorded: old)
      --scale-down-unneeded-time: 10m (recorded: 5m)
      limits of spot: 2 to 4 nodes (recorded: 0 to 10 nodes)
      priorities: 50: spot (recorded: none)
    ");
}

#[test]
fn a_bad_change_is_refused_in_one_line() {
    let none = ChangeRequest::default;
    for (request, cause) in [
        (ChangeRequest { flags: texts(&["--scale-down-uneeded-time=1m"]), ..none() }, "did you mean"),
        (ChangeRequest { flags: texts(&["--scale-down-enabled", "false"]), ..none() }, "\"false\" is not a flag"),
        (ChangeRequest { limits: texts(&["pool=3:1"]), ..none() }, "MIN at most MAX"),
        (ChangeRequest { limits: texts(&["pol=1:3"]), ..none() }, "no group \"pol\"; it has pool, spot"),
        (ChangeRequest { limits: texts(&["pool=99999:99999"]), ..none() }, "over 15000 nodes"),
        (ChangeRequest { prices: texts(&["pool=NaN"]), ..none() }, "expected GROUP=PRICE"),
        (ChangeRequest { priorities: file("kind: ConfigMap"), ..none() }, "no key `priorities`"),
        (ChangeRequest { add_groups: file("name: big"), ..none() }, "needs a `max`"),
        (ChangeRequest { helm: file("kind: Service"), ..none() }, "and found 0"),
    ] {
        let error = opening(&request).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains('\n'), "{error}");
    }
}
