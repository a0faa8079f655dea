//! Selectors against what Kubernetes says that they match, and objects with a field of the wrong type.

use std::collections::BTreeMap;

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
};
use serde_json::{Value, json};
use tidelog::{
    engine::Input,
    manifest::{self, Decoder},
    model::*,
};

type Pairs = BTreeMap<String, String>;
/// A key, an operator and values.
type Expression = (String, &'static str, Vec<String>);

const OPERATORS: &[&str] = &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];

fn pairs(most: usize) -> impl Strategy<Value = Pairs> {
    btree_map("[abc]", "[12x]", 0..=most)
}

fn expressions() -> impl Strategy<Value = Vec<Expression>> {
    vec(("[abc]", select(OPERATORS), prop_oneof![vec("[12x]", 0..2), vec("[12x]", 0..3)]), 0..3)
}

fn written(expressions: &[Expression]) -> Value {
    expressions
        .iter()
        .map(|(key, operator, values)| json!({"key": key, "operator": operator, "values": values}))
        .collect()
}

/// `None` if one of them is malformed.
fn all_hold(expressions: &[Expression], labels: &Pairs) -> Option<bool> {
    let holds = |(key, operator, values): &Expression| {
        let label = labels.get(key);
        let (listed, number) =
            (label.is_some_and(|it| values.contains(it)), label.and_then(|it| it.parse::<i64>().ok()));
        match (*operator, values.len()) {
            ("In", 1..) => Some(listed),
            ("NotIn", 1..) => Some(!listed),
            ("Exists", 0) => Some(label.is_some()),
            ("DoesNotExist", 0) => Some(label.is_none()),
            ("Gt", 1) => values[0].parse().ok().map(|bound: i64| number.is_some_and(|it| it > bound)),
            ("Lt", 1) => values[0].parse().ok().map(|bound: i64| number.is_some_and(|it| it < bound)),
            _ => None,
        }
    };
    expressions.iter().try_fold(true, |all, it| Some(holds(it)? && all))
}

fn labels(pairs: &Pairs) -> Labels {
    pairs.iter().map(|(key, value)| (&**key, &**value)).collect()
}

fn pod() -> Value {
    json!({
        "metadata": {"name": "web", "namespace": "shop", "labels": {"app": "web"}, "ownerReferences": [{"kind": "Job"}]},
        "spec": {
            "nodeName": "a", "priority": 1, "tolerations": [{"key": "k", "effect": "NoSchedule"}],
            "containers": [{"resources": {"requests": {"cpu": "1"}}, "ports": [{"hostPort": 80}]}],
        },
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

/// The pointer of every value that is inside this one.
fn pointers(value: &Value) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(at, value)| (at.to_string(), value)).collect(),
        _ => Vec::new(),
    };
    let under = |(key, value): (String, &Value)| {
        pointers(value).into_iter().chain([String::new()]).map(move |rest| format!("/{key}{rest}"))
    };
    inner.into_iter().flat_map(under).collect()
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn a_label_selector_needs_all_of_its_parts(equal in pairs(1), expressions in expressions(), held in pairs(3)) {
        let selector = json!({"matchLabels": equal, "matchExpressions": written(&expressions)});
        let budget = json!({"kind": "PodDisruptionBudget", "metadata": {"name": "a"}, "spec": {"selector": selector}});
        let matches = manifest::read(&budget).ok().map(|input| match input {
            Some(Input::Object(_, Object::Budget(budget))) => budget.selector.unwrap().matches(&labels(&held)),
            other => panic!("{other:?}"),
        });
        let compares = expressions.iter().any(|(_, operator, _)| ["Gt", "Lt"].contains(operator));
        let has_equal = equal.iter().all(|(key, value)| held.get(key) == Some(value));
        prop_assert_eq!(matches, all_hold(&expressions, &held).filter(|_| !compares).map(|holds| holds && has_equal));
    }

    #[test]
    fn node_affinity_needs_one_of_its_terms(
        terms in vec((expressions(), vec((select(&OPERATORS[..2]), "[pq]"), 0..3)), 0..3),
        (name, held) in ("[pq]", pairs(3)),
    ) {
        let term = |(on_labels, on_name): &(Vec<Expression>, Vec<(&'static str, String)>)| {
            let on_name: Vec<Expression> = on_name.iter().map(|(operator, name)| ("metadata.name".into(), *operator, vec![name.clone()])).collect();
            let holds = [all_hold(on_labels, &held), all_hold(&on_name, &[("metadata.name".into(), name.clone())].into())];
            let written = json!({"matchExpressions": written(on_labels), "matchFields": written(&on_name)});
            (written, holds == [Some(true); 2] && on_labels.len() + on_name.len() > 0)
        };
        let (terms, holding): (Vec<Value>, Vec<bool>) = terms.iter().map(term).unzip();
        let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
        let pod = json!({"kind": "Pod", "metadata": {"name": "a"}, "spec": {"affinity": affinity}});
        let Ok(Some(Input::Pod(seen))) = manifest::read(&pod) else { panic!("{pod}") };
        let name = Str::from(&*name);
        let admitted = seen.template.node_affinity.as_ref().is_none_or(|it| it.matches(&name, &labels(&held)));
        prop_assert_eq!(admitted && seen.pod.pinned_to.is_none_or(|pin| pin == name), holding.contains(&true));
    }

    #[test]
    fn a_pod_with_broken_fields_is_still_seen_and_is_not_moved(
        broken in vec((select(pointers(&pod())), select(vec![json!(true), json!(-0.5), json!([[[1]]])])), 1..3),
    ) {
        let mut pod = pod();
        for (pointer, junk) in broken {
            pod.pointer_mut(&pointer).into_iter().for_each(|value| *value = junk.clone());
        }
        match Decoder::new(Source::Pods).decode(&pod.to_string()).map(|decoded| decoded.input) {
            Ok(Input::Pod(seen)) => {
                prop_assert_eq!(seen.template.opaque, Some(Opaque::Undecodable));
                prop_assert_eq!(seen.pod.status.node.as_deref(), pod["spec"]["nodeName"].as_str());
            }
            other => prop_assert!(other.is_err() && pod["metadata"]["name"] != "web"),
        }
    }
}
