//! The rig's `pods_read_alike_as_protobuf` checks the field numbers against a real API server.

use std::cell::Cell;

use serde::de::{self, Deserialize, IntoDeserializer, Visitor, value};
use serde_json::{Value, json};

use super::*;
use crate::manifest::{meta::Manifest, pod, pod_spec::PodSpec};

fn field(number: u32, bytes: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    prost::encoding::bytes::encode(number, &bytes.to_vec(), &mut encoded);
    encoded
}

fn answer(kind: &str, body: &[u8]) -> Vec<u8> {
    [MAGIC, &field(1, &field(2, kind.as_bytes())), &field(2, body)].concat()
}

fn list(pods: &[Vec<u8>]) -> Vec<u8> {
    let items: Vec<_> = pods.iter().flat_map(|pod| field(2, pod)).collect();
    answer("PodList", &[field(1, &field(2, b"7")), items].concat())
}

fn transcoded(answer: &[u8]) -> Result<(Value, Vec<Value>), ManifestError> {
    let answer = Answer::parse(answer).unwrap()?;
    let head = serde_json::from_str(&answer.json).unwrap();
    Ok((head, answer.pods().map(|pod| Ok(serde_json::from_str(pod?.get()).unwrap())).collect::<Result<_, _>>()?))
}

#[test]
fn text_stays_text_and_unknown_fields_are_stepped_over() {
    let label = |key: &[u8], value: &[u8]| field(11, &[field(1, key), field(2, value)].concat());
    let fixed_width = [0xfd, 0x01, 1, 2, 3, 4];
    let metadata =
        [&label(b"a\"}", b"\xff\n"), &field(99, b"new"), &fixed_width[..], &field(8, b""), &label(b"b", b"")];
    let read = &transcoded(&list(&[field(1, &metadata.concat())])).unwrap().1[0]["metadata"];
    assert_eq!(read["labels"], json!({"a\"}": "\u{fffd}\n", "b": ""}));
    assert_eq!(read.get("creationTimestamp"), Some(&Value::Null));
}

#[test]
fn an_empty_list_has_its_version_and_a_refusal_its_reason() {
    assert_eq!(transcoded(&list(&[])), Ok((json!({"metadata": {"resourceVersion": "7"}}), vec![])));
    assert_eq!(transcoded(&answer("Status", &field(4, b"Expired"))), Ok((json!({"reason": "Expired"}), vec![])));
    assert!(Answer::parse(b"{}").is_none());
}

#[test]
fn a_cut_or_foreign_answer_is_never_a_shorter_list() {
    let whole = list(&[field(1, &field(1, b"a")), field(1, &field(1, b"b"))]);
    for length in MAGIC.len()..whole.len() {
        let read = transcoded(&whole[..length]);
        assert!(!read.as_ref().is_ok_and(|(head, _)| head.get("metadata").is_some()), "{length}: {read:?}");
    }
    assert!(transcoded(&answer("NodeList", b"")).is_err());
    assert!(transcoded(&list(&[vec![0x08, 1]])).is_err());
}

/// Leads a deserializer down a path, and notes the fields of the struct at its end.
#[derive(Clone, Copy)]
struct Probe<'a>(&'a [&'static str], &'a Cell<&'static [&'static str]>);

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, value::Error> {
        Err(de::Error::custom("the path ends here"))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, value::Error> {
        visitor.visit_seq(value::SeqDeserializer::new([self].into_iter()))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, value::Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, value::Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, value::Error> {
        let next = self.0.split_first().map(|(name, rest)| (*name, Probe(rest, self.1)));
        if next.is_none() {
            self.1.set(fields);
        }
        visitor.visit_map(value::MapDeserializer::new(next.into_iter()))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct
        map enum identifier ignored_any
    }
}

impl IntoDeserializer<'_> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn members(form: Form) -> Vec<(&'static str, Form)> {
    let member = |&(_, name, form): &(u32, _, Form)| match form {
        Form::Inline(_) => members(form),
        _ => vec![(name, form)],
    };
    match form {
        Form::List(form) => members(*form),
        Form::Object(fields) | Form::Inline(fields) => fields.iter().flat_map(member).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn the_table_has_just_the_fields_that_the_decoder_reads() {
    let mut open = vec![(Vec::new(), Form::Object(fields::POD))];
    while let Some((path, form)) = open.pop() {
        let read = Cell::new(&[][..]);
        Manifest::<PodSpec, pod::Status>::deserialize(Probe(&path, &read)).ok();
        let (mut read, mut listed) = (read.get().to_vec(), Vec::from_iter(members(form).into_iter().map(|it| it.0)));
        // One struct reads all four kinds of disk, each of which has only some of its fields.
        if read.contains(&"iqn") {
            read.retain(|name| listed.contains(name) || !["volumeID", "pdName", "iqn", "image", "pool"].contains(name));
        }
        read.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, read, "at {path:?}");
        open.extend(members(form).into_iter().map(|(name, form)| ([&path[..], &[name]].concat(), form)));
    }
}
