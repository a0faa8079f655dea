//! What must hold for any input, beyond the absence of a panic or an overflow.

use std::path::Path;

use futures::FutureExt;
use serde_json::json;
use tidelog::{
    audit::{Job, Moment, Progress, Upload, shadow::Review},
    config, event,
    manifest::{self, Decoder, Kind, quantity},
    model::{Source, Time},
    replay::{Change, ChangeRequest, Tune, WhatIf},
    report::scrub,
    scenario::Scenario,
    state::State,
    store::{Head, Reader},
};

use crate::seeds::{self, Seeds, texts};

pub struct Parser {
    pub name: &'static str,
    pub check: fn(&[u8]),
    pub seeds: fn() -> Seeds,
}

macro_rules! on_text {
    ($check:ident, $seeds:expr) => {
        Parser { name: stringify!($check), check: |bytes| $check(&String::from_utf8_lossy(bytes)), seeds: || $seeds }
    };
}

pub const PARSERS: &[Parser] = &[
    on_text!(quantity, texts(&["100m", "-1.5Gi", "12e-3", "+.5E"])),
    on_text!(duration, texts(&["1h30m", "-1.5s", "0", "20µs3ns"])),
    on_text!(time, texts(&["2026-03-01T03:12:00.5+01:00", "2026-03-01", "3:12 UTC", "1w2d3h", "now"])),
    on_text!(flags, texts(&[FLAGS, "-v4 --force-ds false --address=:1 --namespace a --logging-format=json -- x"])),
    on_text!(condition, texts(&["cost>5%", "wait-p99 > 30s", "any>10", "pool=1:3", "a=0.25", "1:3:a", "v=1,2+3"])),
    on_text!(pattern, texts(&[r"(?i)^\Qa.b\E[^]\d[:alpha:]a-z]{2,3}\b", r"\p{^Greek}\101\x{41}|(a\W)*?"])),
    on_text!(priorities, texts(&["10:\n  - .*\n-1: [a, 'b']\n", "{50: &a [spot], 1: *a}"])),
    on_text!(credential, texts(&["dial https://a:b@c?token=d", r#"{"secret": "a"} Bearer abcdefghijklmnop"#])),
    on_text!(document, texts(&[CHART, r#"{"kind": "PodList", "items": [{"a": [1, null]}]} {"b": 1}"#, GROUPS])),
    on_text!(object, seeds::objects()),
    on_text!(scenario, seeds::scenarios()),
    Parser { name: "events", check: events, seeds: seeds::logs },
];

const FLAGS: &str = "--expander=priority,price --cores_total 0:16 --gpu-total=t4:1:8 --drain-priority-config=1:20,-1:6 \
                     --max-total-unready-percentage=33.3 --max-nodes-total=0x1_0 --scan-interval=2s --status-taint=a";
const CHART: &str = "kind: ConfigMap\ndata: {priorities: '5: [a]'}\n---\nkind: List\nitems:\n- kind: Job\n  spec: {template: {spec: \
                     {containers: [{image: a/tidelog:1, args: [run, --cloud-provider=a, '--nodes=1:2:a']}]}}}\n";
const GROUPS: &str = "- &a {name: a, max: 2, price: 0.5, capacity: {cpu: 1, memory: 1Gi}}\n- {<<: *a, name: b}\n";

fn quantity(text: &str) {
    let (units, millis) = (quantity::units(text), quantity::millis(text));
    assert_eq!(units.is_ok(), millis.is_ok());
    if let (Ok(units), Ok(millis)) = (units, millis) {
        assert!(millis.abs() == i64::MAX || units.unsigned_abs() == millis.unsigned_abs().div_ceil(1000));
        assert_eq!(quantity::millis(&format!("{millis}m")), Ok(millis));
    }
}

fn duration(text: &str) {
    if let Ok(span) = manifest::duration(text) {
        assert_eq!(manifest::duration(&span.to_string()), Ok(span));
    }
}

fn time(text: &str) {
    if let Ok(moment) = text.parse::<Moment>() {
        assert_eq!(moment.to_string().parse(), Ok(moment));
        moment.resolve(Time(0));
    }
}

fn flags(text: &str) {
    match config::parse(text.split(' ')) {
        Ok(config) => drop(config::policy_flags(&config.policy)),
        Err(error) => assert!(!error.to_string().contains('\n')),
    }
    let flags = text.split(' ').map(str::to_owned).collect();
    Change::parse(&ChangeRequest { flags, ..ChangeRequest::default() }).map(|it| it.policy(&Default::default())).ok();
}

fn condition(text: &str) {
    let (given, none) = (|| vec![text.to_owned()], ChangeRequest::default);
    serde_json::from_value::<Review>(json!({"fail_if": [text]})).ok();
    text.parse::<Head>().ok();
    let flags = vec![format!("--nodes={text}")];
    for request in [
        ChangeRequest { limits: given(), ..none() },
        ChangeRequest { prices: given(), ..none() },
        ChangeRequest { flags, ..none() },
    ] {
        Change::parse(&request).ok();
    }
    // A job reads its arguments first, and then fails for want of a log.
    let (reader, progress) = (Reader::lazy("no-such-log").unwrap(), Progress::default());
    WhatIf { fail_if: given(), ..WhatIf::default() }.run(&reader, Time(0), &progress).now_or_never();
    Tune { vary: given(), ..Tune::default() }.run(&reader, Time(0), &progress).now_or_never();
}

fn pattern(text: &str) {
    priorities(&json!({"1": [text]}).to_string());
}

fn priorities(text: &str) {
    if let Err(error) = manifest::priorities(text) {
        assert!(error.to_string().len() <= 1024);
    }
}

fn credential(text: &str) {
    let scrubbed = scrub(text);
    assert!(scrubbed.len() <= 512 && !scrubbed.contains(char::is_control));
}

fn document(text: &str) {
    let (file, none) = (|| Some(Upload { name: "file".into(), text: text.into() }), ChangeRequest::default);
    if manifest::documents(text).is_ok() {
        for request in [ChangeRequest { helm: file(), ..none() }, ChangeRequest { add_groups: file(), ..none() }] {
            Change::parse(&request).ok();
        }
    }
}

/// Selectors, resources and the rest of an object: from a file, and from a watch.
fn object(text: &str) {
    let Ok(object) = serde_json::from_str::<serde_json::Value>(text) else { return };
    manifest::read(&object).ok();
    if let Some(source) = Source::ALL.into_iter().find(|source| object["kind"] == Kind::of(*source).name) {
        Decoder::new(source).decode(text).ok();
    }
}

fn scenario(text: &str) {
    // A file that it names is looked for in a folder that does not exist, and an absolute path could be anything.
    if !text.contains(['\\', '!'])
        && !text.split(|c: char| " \t\r\n[{,:'\"".contains(c)).any(|word| word.starts_with('/'))
    {
        Scenario::parse("file", text, Path::new("no-such-folder")).ok();
    }
}

fn events(bytes: &[u8]) {
    let Ok(records) = event::decode(bytes) else { return };
    let mut state = State::default();
    records.iter().for_each(|record| state.apply(record));
    state.census(state.time);
    state.checkpoint().for_each(drop);
    assert_eq!(event::decode(&event::encode(&records)).unwrap(), records);
}
