//! The short expressions of other commands: `--fail-if`, `--limit`, `--price`, `--nodes` and `--head`.

use std::process::Command;

use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};
use tidelog::{
    audit::shadow::Review,
    event::Event,
    model::*,
    replay::{Change, ChangeRequest},
    store::Head,
};

const SCENARIO: &str = "
duration: 30m
groups: [{name: pool, max: 9, price: 3, capacity: {cpu: 4, memory: 16Gi}}]
objects:
- {kind: Deployment, metadata: {name: web}, spec: {replicas: 0, template: {spec: {containers: [{resources: {requests: {cpu: 3}}}]}}}}
timeline: [{at: 1m, scale: {deployment/web: 5}}, {at: 8m, scale: {deployment/web: 1}}]
";
const FIGURES: &[&str] = &["cost", "node-hours", "core-hours", "wait-median", "wait-p99", "wait-total", "churn"];

fn what_if(conditions: impl Iterator<Item = String>) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let tidelog = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tidelog"));
        command.current_dir(folder.path());
        command
    };
    std::fs::write(folder.path().join("s.yaml"), SCENARIO).unwrap();
    assert!(tidelog().args(["simulate", "s.yaml", "--store=tidelog.db"]).output().unwrap().status.success());
    let conditions = conditions.map(|condition| format!("--fail-if={condition}"));
    let change = ["--", "--scale-down-unneeded-time=1h", "--new-pod-scale-up-delay=40s"];
    let output = tidelog().args(["replay", "what-if", "-ojson"]).args(conditions).args(change).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

fn rewritten(request: &ChangeRequest, event: Event) -> Event {
    let mut events = Vec::new();
    Change::parse(request).unwrap().rewrite(event, |event| events.push(event));
    events.remove(0)
}

proptest! {
    #![proptest_config(crate::seeded(1))]

    #[test]
    fn a_threshold_is_crossed_when_its_figure_rises_by_more(
        conditions in vec((select(FIGURES), " ?", 0_u32..2000, any::<bool>()), 300).no_shrink(),
    ) {
        let report = what_if(conditions.iter().map(|(figure, space, tenths, is_percent)| {
            let rise = match (is_percent, figure.starts_with("wait")) {
                (false, true) => format!("{}m{}ms", tenths / 600, tenths % 600 * 100),
                _ => format!("{}.{}{}", tenths / 10, tenths % 10, if *is_percent { "%" } else { "" }),
            };
            format!("{figure}{space}>{space}{rise}")
        }));
        let rulings = conditions.iter().map(|(figure, _, tenths, is_percent)| {
            let is_it = |it: &&Value| it["metric"].as_str().unwrap().replace('_', "-") == *figure;
            let found = report["comparisons"].as_array().unwrap().iter().find(is_it).unwrap();
            let [baseline, change, margin] = ["baseline", "change", "margin"].map(|it| found[it].as_f64().unwrap());
            let rise = f64::from(*tenths) / 10.0;
            let limit = if *is_percent { baseline * rise / 100.0 } else { rise };
            if change - margin > limit { "failed" } else if change + margin > limit { "inconclusive" } else { "passed" }
        });
        let rulings: Vec<&str> = rulings.collect();
        prop_assert!(rulings.contains(&"failed") && rulings.contains(&"passed"));
        let checks = report["checks"].as_array().unwrap().iter();
        prop_assert_eq!(checks.map(|check| check["result"].as_str().unwrap()).collect::<Vec<_>>(), rulings);
    }
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn an_episode_limit_is_a_kind_and_a_count(
        kind in "any|(extra|missed|earlier|later)-removal|(refused|more|less)-growth|other-node|(unknown)?",
        (space, count) in (" ?", "0|[1-9][0-9]{0,5}|-1|[0-9]%"),
    ) {
        let review = serde_json::from_value::<Review>(json!({"fail_if": [format!("{kind}{space}>{space}{count}")]}));
        let is_valid = !["", "unknown"].contains(&&*kind) && !count.contains(['-', '%']);
        prop_assert_eq!(review.ok().map(|it| String::from(it.fail_if[0])), is_valid.then(|| format!("{kind}>{count}")));
    }

    #[test]
    fn limits_and_prices_reach_a_group_of_any_name(name in "[a-z:=/.0-9]{1,12}", min in 0_u32..99, more in 0_u32..99, micros in 0_i64..99_000_000) {
        let catalog = |bounds| Event::CatalogRead(Box::new(Catalog { groups: [(Str::from(&*name), bounds)].into(), ..Catalog::default() }));
        let max = min + more;
        let by_limit = ChangeRequest { limits: vec![format!("{name}={min}:{max}")], ..ChangeRequest::default() };
        let by_flag = ChangeRequest { flags: vec![format!("--nodes={min}:{max}:{name}")], ..ChangeRequest::default() };
        for request in [by_limit, by_flag] {
            prop_assert_eq!(rewritten(&request, catalog(Bounds { min: 0, max: 999 })), catalog(Bounds { min, max }));
        }
        let described = |price| Event::GroupDescribed { group: Str::from(&*name), details: Box::new(GroupDetails { price, ..GroupDetails::default() }) };
        let prices = vec![format!("{name}={}.{:06}", micros / 1_000_000, micros % 1_000_000)];
        prop_assert_eq!(rewritten(&ChangeRequest { prices, ..ChangeRequest::default() }, described(None)), described(Some(Price(micros))));
    }

    #[test]
    fn a_head_is_a_position_and_a_whole_hash(position in -9_i64..99, hash in "[0-9a-f]{63,65}") {
        let text = format!("{position}:{hash}");
        let is_valid = position >= 0 && hash.len() == 64;
        prop_assert_eq!(text.parse::<Head>().ok().map(|head| head.to_string()), is_valid.then_some(text));
    }
}
