//! What tidelog does with one flag.

use super::{
    Config, ConfigError,
    field::{Field, integer, number, span, switch},
};
use crate::report::{printable, scrub};

#[derive(Debug)]
pub struct Flag {
    pub name: &'static str,
    pub treatment: Treatment,
    /// The path in `Config` of what an honoured flag sets.
    pub setting: &'static str,
    /// What an honoured flag means, or why another is not honoured.
    pub text: &'static str,
}

#[derive(Debug)]
pub enum Treatment {
    Honoured(fn(&mut Config) -> Field<'_>),
    /// It would change nothing that a user relies on.
    Inert(Syntax),
    /// It is refused, unless it has the value that describes what tidelog does anyway.
    Fixed(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Switch,
    Integer,
    Number,
    Duration,
    Text,
}

impl Flag {
    /// Whether it stands alone, without a value.
    pub fn is_switch(&self) -> bool {
        match self.treatment {
            Treatment::Honoured(field) => matches!(field(&mut Config::default()), Field::Switch(_)),
            Treatment::Inert(syntax) => syntax == Syntax::Switch,
            Treatment::Fixed(only) => switch(only).is_ok(),
        }
    }

    /// Whether each use adds an item, where another flag would take its items between commas.
    pub fn repeats(&self) -> bool {
        let Treatment::Honoured(field) = self.treatment else { return false };
        matches!(
            field(&mut Config::default()),
            Field::Each(_) | Field::Gpus(_) | Field::Headrooms(_) | Field::Budgets(_)
        )
    }

    pub fn shapes_policy(&self) -> bool {
        self.setting.starts_with("policy")
    }

    pub fn apply(&self, value: &str, config: &mut Config) -> Result<(), ConfigError> {
        let applied = match self.treatment {
            Treatment::Honoured(field) => field(config).set(value),
            _ if self.is_switch() => switch(value).map(drop),
            Treatment::Inert(Syntax::Integer) => integer::<i64>(value).map(drop),
            Treatment::Inert(Syntax::Number) => number(value).map(drop),
            Treatment::Inert(Syntax::Duration) => span(value).map(drop),
            _ => Ok(()),
        };
        applied.map_err(|cause| self.error(value, &cause))
    }

    /// The line to log if this value has no effect, or the refusal if tidelog cannot do what it asks.
    pub fn note(&self, value: &str) -> Result<Option<String>, ConfigError> {
        match self.treatment {
            Treatment::Honoured(_) => Ok(None),
            Treatment::Fixed(only) if value != only && !(self.is_switch() && switch(value) == switch(only)) => {
                Err(self.error(value, &format!("not supported, since {}; remove the flag", self.text)))
            }
            _ => Ok(Some(format!("--{} has no effect: {}", self.name, self.text))),
        }
    }

    fn error(&self, value: &str, cause: &str) -> ConfigError {
        ConfigError(format!("--{}={}: {cause}", self.name, scrub(&printable(value))))
    }
}
