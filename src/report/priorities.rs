//! Priority patterns that rank nothing.

use regex::Regex;

use super::printable;
use crate::model::*;

/// A warning for each pattern that matches no group, while the priority expander is in use.
pub fn idle_patterns(policy: &Policy, table: &Priorities, catalog: &Catalog) -> Vec<String> {
    let mut warnings = Vec::new();
    if !policy.scale_up.expanders.contains(&Expander::Priority) || catalog.groups.is_empty() {
        return warnings;
    }
    for (priority, text) in table.0.iter().flat_map(|(priority, texts)| texts.iter().map(move |text| (priority, text)))
    {
        let Ok(pattern) = Regex::new(text) else { continue };
        let first = |by_name| catalog.matching(&pattern, by_name).next();
        let advice = match (first(policy.scale_up.priority_by_name), first(true)) {
            (Some(_), _) => continue,
            (None, Some(id)) => {
                format!("it matches the display name {}, so add --priority-match-display-names", catalog.names[id])
            }
            (None, None) => "correct it, or take it out".into(),
        };
        warnings.push(printable(&format!("The pattern {text} of priority {priority} matches no group: {advice}")));
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_that_fits_only_a_display_name_is_told_of_the_flag() {
        let table = Priorities([(1, vec!["ocid1".into(), "typo".into()]), (2, vec![".*flex.*".into()])].into());
        let (groups, names) =
            ([("ocid1.a".into(), Bounds::default())].into(), [("ocid1.a".into(), "a-flex".into())].into());
        let (catalog, mut policy) = (Catalog { groups, names, ..Catalog::default() }, Policy::default());
        assert_eq!(idle_patterns(&policy, &table, &catalog), [""; 0]);
        policy.scale_up.expanders = vec![Expander::Priority];
        let typo = "The pattern typo of priority 1 matches no group: correct it, or take it out";
        let flex = "The pattern .*flex.* of priority 2 matches no group: it matches the display name a-flex, so add \
                    --priority-match-display-names";
        assert_eq!(idle_patterns(&policy, &table, &catalog), [typo, flex]);
        policy.scale_up.priority_by_name = true;
        assert_eq!(idle_patterns(&policy, &table, &catalog), [typo]);
    }
}
