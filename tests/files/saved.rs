//! However a file was saved, it gives the same result.

use serde_json::{Value, json};
use tidelog::manifest::documents;

use crate::kinds::*;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

fn assert_same(folder: &Folder, kind: &Kind, others: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let clean = folder.told(kind, kind.clean);
    assert!(clean.contains(kind.understood), "{}: {clean}", kind.file);
    for other in others {
        assert_eq!(folder.told(kind, &other), clean, "{}", String::from_utf8_lossy(other.as_ref()));
    }
}

#[test]
fn line_ends_marks_and_comments_change_nothing() {
    let folder = Folder::new();
    for kind in ALL {
        let crlf = kind.clean.replace('\n', "\r\n");
        let others: [Vec<u8>; 6] = [
            format!("\u{feff}{crlf}").into(),
            utf16(&crlf, u16::to_le_bytes),
            utf16(kind.clean, u16::to_be_bytes),
            kind.clean.trim_end().into(),
            format!("# Before\n---\n{}---\n# After\n", kind.clean).into(),
            kind.clean.replace(":\n", &format!(":\n{}", "    # A long comment\n".repeat(50))).into(),
        ];
        assert_same(&folder, kind, others);
    }
}

#[test]
fn a_list_is_the_same_as_several_documents() {
    let folder = Folder::new();
    for kind in [&MANIFESTS, &DUMP, &GROUPS, &PRICED_GROUPS, &CHART] {
        let objects = documents(kind.clean).unwrap();
        let list = json!({"apiVersion": "v1", "items": objects, "kind": "List"});
        let others = [
            format!("{list:#}"),
            serde_saphyr::to_string(&list).unwrap(),
            json!(objects).to_string(),
            objects.iter().map(|object| format!("{object}\n")).collect(),
        ];
        assert_same(&folder, kind, others);
    }
    let list = json!({"kind": "List", "items": documents(MANIFESTS.clean).unwrap()[1..]}).to_string();
    assert!(folder.told(&SCENARIO, SCENARIO.clean.replace("web.yaml", &list)).contains(SCENARIO.understood));
}

#[test]
fn priorities_are_found_among_other_config_maps() {
    let other = json!({"kind": "ConfigMap", "metadata": {"name": "other"}, "data": {"priorities": "1: [other]"}});
    let metadata = json!({"name": "cluster-autoscaler-priority-expander"});
    let wanted = json!({"kind": "ConfigMap", "metadata": metadata, "data": {"priorities": PRIORITIES.clean}});
    let table = json!({"10": [".*"], "57": ["pool"]});
    let others = [json!({"kind": "List", "items": [other, wanted]}), wanted, table];
    assert_same(&Folder::new(), &PRIORITIES, others.iter().map(Value::to_string));
}

#[test]
fn a_dump_may_overlap_itself_share_values_and_come_through_a_pipe() {
    let folder = Folder::new();
    let twice = format!("{0}---\n{0}", DUMP.clean);
    let with_commit = DUMP.clean.replace("{name: web}", "{name: web, labels: {commit: 123e4567}}");
    let with_aliases = DUMP.clean.replace("{name: web}", "{<<: &named {name: web}, labels: *named}");
    assert_same(&folder, &DUMP, [twice, with_commit, with_aliases]);

    std::fs::write(folder.path(&DUMP), utf16(DUMP.clean, u16::to_le_bytes)).unwrap();
    assert!(folder.shell("cat dump.yaml | tidelog plan - --groups groups.yaml").contains(DUMP.understood));
}
