//! Label selectors and node selector terms.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::*;

/// Its requirements are sorted, so that equal selectors give equal templates.
#[derive(Deserialize)]
#[serde(try_from = "SelectorFields")]
pub struct LabelSelector(pub Selector);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SelectorFields {
    match_labels: BTreeMap<Str, Str>,
    match_expressions: Vec<Expression>,
}

impl TryFrom<SelectorFields> for LabelSelector {
    type Error = String;

    fn try_from(fields: SelectorFields) -> Result<Self, String> {
        let mut requirements = equalities(fields.match_labels).0;
        for expression in &fields.match_expressions {
            let parsed = expression.requirement().filter(|it| !matches!(it.operator, Operator::Gt | Operator::Lt));
            requirements.push(parsed.ok_or_else(|| {
                format!("{}: expected In or NotIn with values, or Exists or DoesNotExist without", expression.key)
            })?);
        }
        requirements.sort();
        Ok(Self(Selector(requirements)))
    }
}

pub fn equalities(labels: BTreeMap<Str, Str>) -> Selector {
    Selector(labels.into_iter().map(|(key, value)| Requirement::equals(key, value)).collect())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expression {
    key: Str,
    operator: String,
    values: Vec<Str>,
}

impl Expression {
    fn requirement(&self) -> Option<Requirement> {
        let operator = match (&*self.operator, &self.values[..]) {
            ("In", [_, ..]) => Operator::In,
            ("NotIn", [_, ..]) => Operator::NotIn,
            ("Exists", []) => Operator::Exists,
            ("DoesNotExist", []) => Operator::DoesNotExist,
            ("Gt", [bound]) if bound.parse::<i64>().is_ok() => Operator::Gt,
            ("Lt", [bound]) if bound.parse::<i64>().is_ok() => Operator::Lt,
            _ => return None,
        };
        Some(Requirement { key: self.key.clone(), operator, values: self.values.clone() })
    }

    fn on_label(&self) -> Option<Requirement> {
        self.requirement().filter(|_| self.values.iter().all(|value| is_label_value(value)))
    }

    fn on_name(&self) -> Option<Requirement> {
        let named = self.key == "metadata.name" && self.values.len() == 1;
        self.requirement().filter(|it| named && matches!(it.operator, Operator::In | Operator::NotIn))
    }
}

fn is_label_value(value: &str) -> bool {
    const INNER: [char; 3] = ['-', '_', '.'];
    value.len() <= 63
        && value.trim_matches(INNER) == value
        && value.chars().all(|c| c.is_ascii_alphanumeric() || INNER.contains(&c))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTerms {
    node_selector_terms: Option<Vec<Term>>,
}

impl NodeTerms {
    pub fn selector(&self) -> NodeSelector {
        NodeSelector(self.node_selector_terms.iter().flatten().filter_map(Term::parsed).collect())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Term {
    match_expressions: Vec<Expression>,
    match_fields: Vec<Expression>,
}

impl Term {
    /// `None` if it is empty or the scheduler cannot parse it: either way it matches no node.
    pub fn parsed(&self) -> Option<NodeTerm> {
        let term = NodeTerm {
            labels: Selector(self.match_expressions.iter().map(Expression::on_label).collect::<Option<_>>()?),
            name: self.match_fields.iter().map(Expression::on_name).collect::<Option<_>>()?,
        };
        (term != NodeTerm::default()).then_some(term)
    }
}

/// Takes out the name that every term demands, so that a DaemonSet's pods share a template.
pub fn take_pin(affinity: &mut Option<NodeSelector>) -> Option<Str> {
    let terms = &mut affinity.as_mut()?.0;
    let pin = terms.first()?.name.iter().find(|requirement| requirement.operator == Operator::In)?.clone();
    if !terms.iter().all(|term| term.name.contains(&pin)) {
        return None;
    }
    terms.iter_mut().for_each(|term| term.name.retain(|requirement| *requirement != pin));
    if terms.contains(&NodeTerm::default()) {
        *affinity = None;
    }
    pin.values.into_iter().next()
}
