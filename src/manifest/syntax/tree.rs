//! One object as a tree of bounded size, in which no key is given twice.

use std::{cell::Cell, fmt};

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

pub const MAX_DEPTH: usize = 64;
/// The API server stores no object over 1.5 MiB.
pub const MAX_VALUES: usize = 500_000;

pub struct Tree(pub Value);

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Branch::root(&Cell::default()).deserialize(from).map(Self)
    }
}

pub fn too_deep() -> String {
    format!("it is nested over the limit of {MAX_DEPTH} levels")
}

pub fn too_many_values() -> String {
    format!("it is over the limit of {MAX_VALUES} values")
}

pub fn repeated(key: &str) -> String {
    format!("the key `{key}` is given twice; keep one")
}

#[derive(Clone, Copy)]
pub struct Branch<'a> {
    depth: usize,
    /// In the whole tree, so far.
    values: &'a Cell<usize>,
}

impl<'a> Branch<'a> {
    pub fn root(values: &'a Cell<usize>) -> Self {
        Self { depth: 0, values }
    }

    fn inner<E: Error>(self) -> Result<Self, E> {
        if self.depth < MAX_DEPTH { Ok(Self { depth: self.depth + 1, ..self }) } else { Err(E::custom(too_deep())) }
    }
}

impl<'de> DeserializeSeed<'de> for Branch<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        if self.values.replace(self.values.get() + 1) >= MAX_VALUES {
            return Err(Error::custom(too_many_values()));
        }
        from.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $scalar:ty),*) => {
        $(fn $visit<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        })*
    };
}

impl<'de> Visitor<'de> for Branch<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let inner = self.inner()?;
        std::iter::from_fn(|| from.next_element_seed(inner).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Value, A::Error> {
        let (inner, mut fields) = (self.inner()?, Map::new());
        while let Some(key) = from.next_key::<String>()? {
            if fields.contains_key(&key) {
                return Err(Error::custom(repeated(&key)));
            }
            fields.insert(key, from.next_value_seed(inner)?);
        }
        Ok(fields.into())
    }
}
