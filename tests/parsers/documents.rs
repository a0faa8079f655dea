//! Objects, however a file arranges them.

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
};
use serde_json::{Value, json};
use tidelog::manifest::{ManifestError, documents, each_object};

fn value() -> impl Strategy<Value = Value> {
    let text = "[-a-z:#&*\"\\\\ é\n]{0,6}|no|null|1e3|010";
    let scalar = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text.prop_map(Value::from)
    ];
    scalar.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            btree_map("[a-c]|items", inner, 0..3).prop_map(|it| json!(it))
        ]
    })
}

fn objects() -> impl Strategy<Value = Vec<Value>> {
    vec(value().prop_map(|spec| json!({"kind": "Pod", "spec": spec})), 1..4)
}

fn arrangements(objects: &[Value]) -> Vec<String> {
    let (pretty, yaml) = (|it: &Value| format!("{it:#}\n"), |it: &Value| serde_saphyr::to_string(it).unwrap());
    let kindless: Vec<_> = objects.iter().map(|it| json!({"spec": it["spec"]})).collect();
    let lists =
        [json!(objects), json!({"kind": "List", "items": objects}), json!({"kind": "PodList", "items": kindless})];
    let mut texts: Vec<String> = lists.iter().flat_map(|list| [pretty(list), yaml(list)]).collect();
    texts.push(objects.iter().map(pretty).collect());
    texts.push(objects.iter().map(|it| format!("{}---\n", pretty(it))).collect());
    texts.push(objects.iter().map(|it| format!("---\n# Source\n{}", yaml(it))).collect());
    texts
}

proptest! {
    #![proptest_config(crate::seeded(150))]

    #[test]
    fn every_arrangement_gives_the_same_objects(objects in objects()) {
        for text in arrangements(&objects) {
            prop_assert_eq!(documents(&text), Ok(objects.clone()), "{}", text);
            prop_assert_eq!(documents(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), Ok(objects.clone()), "{}", text);
        }
    }

    #[test]
    fn each_object_comes_with_its_line(objects in objects(), gap in 1_u64..4, is_json in any::<bool>()) {
        let (start, bullet, comma, end) = if is_json { ("[", "", ",", "]") } else { ("", "- ", "", "") };
        let items: Vec<_> = objects.iter().map(|it| format!("{}{bullet}{it}", "\n".repeat(gap as usize))).collect();
        let mut lines = Vec::new();
        each_object(&format!("{start}{}{end}", items.join(comma)), |_, line| {
            lines.push(line);
            Ok::<_, ManifestError>(())
        })?;
        prop_assert_eq!(lines, (1..=objects.len() as u64).map(|nth| 1 + nth * gap).collect::<Vec<_>>());
    }
}
