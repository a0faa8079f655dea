//! A group's details, of which each part can fail alone.

use crate::model::*;

/// Stands for timers that could not be read, so that doubt removes no node.
const NEVER: Span = Span::hours(100 * 365 * 24);

/// `Ok(None)` means that the provider has no such thing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    pub template: Result<Option<Machine>, Fault>,
    pub overrides: Result<GroupOverrides, Fault>,
    pub price: Result<Option<Price>, Fault>,
}

impl Description {
    /// Each part that failed, by name.
    pub fn faults(&self) -> impl Iterator<Item = (&'static str, &Fault)> {
        let Self { template, overrides, price } = self;
        [("template", template.as_ref().err()), ("options", overrides.as_ref().err()), ("price", price.as_ref().err())]
            .into_iter()
            .filter_map(|(part, fault)| Some((part, fault?)))
    }

    /// Fills the parts that failed from what was `known`. A group whose options were never read may grow, and does
    /// not shrink. It is an error if neither the template nor the options could be read.
    pub fn or_known(self, known: Option<&GroupDetails>) -> Result<GroupDetails, Fault> {
        if let (Err(fault), Err(_)) = (&self.template, &self.overrides) {
            return Err(fault.clone());
        }
        let unread = GroupOverrides { unneeded_time: Some(NEVER), unready_time: Some(NEVER), ..Default::default() };
        Ok(GroupDetails {
            template: self.template.unwrap_or_else(|_| known?.template.clone()),
            overrides: self.overrides.unwrap_or_else(|_| known.map_or(unread, |known| known.overrides.clone())),
            price: self.price.unwrap_or_else(|_| known?.price),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failed<T>() -> Result<T, Fault> {
        Err(Fault::other("Unavailable", "try later"))
    }

    fn known() -> GroupDetails {
        let overrides = GroupOverrides { zero_or_max: Some(true), ..Default::default() };
        GroupDetails { template: Some(Machine::default()), overrides, price: Some(Price(7)) }
    }

    #[test]
    fn parts_that_fail_keep_what_was_known() {
        let only_template = Description { template: Ok(known().template), overrides: failed(), price: failed() };
        assert_eq!(only_template.or_known(Some(&known())), Ok(known()));
        let only_options = Description { template: failed(), overrides: Ok(known().overrides), price: failed() };
        assert_eq!(only_options.or_known(Some(&known())), Ok(known()));
    }

    #[test]
    fn options_never_read_keep_the_template_and_stop_removal() {
        let description = Description { template: Ok(known().template), overrides: failed(), price: Ok(None) };
        let details = description.or_known(None).unwrap();
        assert_eq!(details.template, known().template);
        assert_eq!((details.overrides.unneeded_time, details.overrides.unready_time), (Some(NEVER), Some(NEVER)));
    }

    #[test]
    fn nothing_read_is_an_error() {
        let description = Description { template: failed(), overrides: failed(), price: Ok(None) };
        assert_eq!(description.or_known(Some(&known())), failed());
    }
}
