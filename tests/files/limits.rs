//! Past a limit comes a refusal, and below it a file needs little memory: every command here has 256 MiB.

use std::{fmt::Write, fs::File};

use serde_json::json;

use crate::kinds::*;

/// Where the kind of file has room for any value.
fn holding(kind: &Kind, value: &str) -> String {
    match kind.file {
        file if file == SCENARIO.file => format!("objects:\n- {value}\n"),
        _ => format!("unread: {value}\n"),
    }
}

#[test]
fn a_file_that_is_too_large_is_refused_unread() {
    let folder = Folder::new();
    for kind in ALL {
        let mib: u64 = if kind.file == DUMP.file { 4096 } else { 16 };
        File::create(folder.path(kind)).unwrap().set_len((mib << 20) + 1).unwrap();
        assert_refused(&folder.told_as_it_is(kind), kind, &format!("over the limit of {mib} MiB"));
    }
    let table = format!("1: [a]\n#{}", "-".repeat(1 << 20));
    assert_refused(&folder.told(&PRIORITIES, table), &PRIORITIES, "over the limit of 1 MiB");
}

#[test]
fn an_endless_input_is_refused() {
    let folder = Folder::new();
    assert!(folder.shell("yes | tidelog plan dump.yaml --groups -").contains("over the limit of 16 MiB"));
    assert!(folder.shell("yes | tidelog plan - --groups groups.yaml").contains("cannot be read: out of memory"));
}

#[test]
fn deep_nesting_is_refused() {
    let folder = Folder::new();
    let nested = |levels: usize| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
    for kind in ALL {
        for value in [nested(70), nested(1_000_000), format!("\n  {}a", "- ".repeat(1_000_000))] {
            assert_refused(&folder.told(kind, holding(kind, &value)), kind, "nested over the limit of 64 levels");
        }
    }
    let json = format!("{{\"kind\": \"Pod\",\n\"spec\": {}}}", nested(1_000_000));
    assert_refused(&folder.told(&DUMP, json), &DUMP, "line 2: it is nested over the limit of 64 levels");
    assert!(folder.told(&DUMP, format!("{}unread: {}", DUMP.clean, nested(63))).contains(DUMP.understood));
}

#[test]
fn aliases_cannot_multiply_a_file() {
    let folder = Folder::new();
    let mut laughs = String::from("[&a0 [x, x, x, x, x, x, x, x, x]");
    (1..20).for_each(|level| write!(laughs, ", &a{level} [{}]", format!("*a{}, ", level - 1).repeat(9)).unwrap());
    let long = format!("[&a {}{}]", "x".repeat(500_000), ", *a".repeat(10_000));
    for kind in [&SCENARIO, &DUMP, &CLOUD] {
        for value in [&format!("{laughs}]"), &long] {
            assert_refused(&folder.told(kind, holding(kind, value)), kind, "over the limit");
        }
    }
    let each_is_small = format!("---\nunread: [&a [{}]{}]\n", "x, ".repeat(300), ", *a".repeat(300)).repeat(200);
    assert_refused(&folder.told(&DUMP, each_is_small), &DUMP, "its aliases expand to over the limit");
}

#[test]
fn one_object_cannot_be_huge() {
    let (folder, values) = (Folder::new(), format!("[{}0]", "0,".repeat(7_000_000)));
    for (kind, text) in [
        (&DUMP, format!("{{\"spec\": {values}}}")),
        (&DUMP, holding(&DUMP, &values)),
        (&SCENARIO, holding(&SCENARIO, &values)),
    ] {
        assert_refused(&folder.told(kind, text), kind, "over the limit of 500000 values");
    }
}

/// As one tree, these pods would need more than these 48 MiB.
#[test]
fn a_dump_is_not_held_as_a_tree() {
    let (folder, env) = (Folder::new(), vec![json!({"a": 1}); 500]);
    let pod = |n| json!({"kind": "Pod", "metadata": {"name": format!("p{n}")}, "spec": {"containers": [{"env": env}]}});
    let pods: Vec<String> = (0..220).map(|n| pod(n).to_string()).collect();
    let json = format!("{{\"items\": [{}], \"kind\": \"List\"}}", pods.join(",\n"));
    let yaml = format!("items:\n- {}\nkind: List\n", pods.join("\n- "));
    std::fs::write(folder.path(&GROUPS), "{name: pool, max: 99, capacity: {cpu: 1, memory: 1Gi}}").unwrap();
    for text in [json, yaml] {
        std::fs::write(folder.path(&DUMP), text).unwrap();
        let told = folder.shell("ulimit -d 49152; tidelog plan dump.yaml --groups groups.yaml");
        assert!(told.contains("would grow from 0 to 2 (max: 99) for 220 pods"), "{told}");
    }
}
