//! Kubernetes' protobuf as JSON, so that one decoder reads both.
//!
//! Protobuf costs the API server less to encode, and here what tidelog does not use is stepped over, however long it is.

mod fields;
#[cfg(test)]
mod tests;

use chrono::{DateTime, SecondsFormat};
use prost::encoding::{WireType, decode_key, decode_varint};
use serde::{
    Serialize, Serializer,
    ser::{Error, SerializeMap},
};
use serde_json::value::RawValue;

use self::fields::{Fields, Form};
use super::ManifestError;

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";
const MAGIC: &[u8] = b"k8s\0";

/// A `PodList`, or the `Status` that refuses one.
pub struct Answer {
    /// All but the list's items.
    pub json: String,
    pods: Vec<Vec<u8>>,
}

impl Answer {
    /// `None` unless it is protobuf.
    pub fn parse(answer: &[u8]) -> Option<Result<Self, ManifestError>> {
        let open = |envelope| {
            let envelope = Message::parse(envelope)?;
            let body = envelope.bytes(2)?;
            let (fields, pods) = match Message::parse(envelope.bytes(1)?)?.bytes(2)? {
                b"PodList" => (fields::LIST, Message::parse(body)?.all(2).map(|pod| Ok(pod.bytes()?.into())).collect()),
                b"Status" => (fields::STATUS, Ok(Vec::new())),
                _ => return Err(ManifestError::new("it is neither a PodList nor a Status")),
            };
            Ok(Self { json: transcode(fields, body)?.get().into(), pods: pods? })
        };
        answer.strip_prefix(MAGIC).map(open)
    }

    /// Each is transcoded only when it is taken.
    pub fn pods(self) -> impl Iterator<Item = Result<Box<RawValue>, ManifestError>> {
        self.pods.into_iter().map(|pod| transcode(fields::POD, &pod))
    }
}

fn transcode(fields: Fields, message: &[u8]) -> Result<Box<RawValue>, ManifestError> {
    serde_json::value::to_raw_value(&Typed(Form::Object(fields), Wire::Bytes(message))).map_err(ManifestError::new)
}

#[derive(Clone, Copy)]
enum Wire<'a> {
    Integer(u64),
    Bytes(&'a [u8]),
}

/// Values by field number, in the order in which they came.
struct Message<'a>(Vec<(u32, Wire<'a>)>);

impl<'a> Message<'a> {
    fn parse(mut rest: &'a [u8]) -> Result<Self, ManifestError> {
        let mut values = Vec::new();
        while !rest.is_empty() {
            let (number, kind) = decode_key(&mut rest).map_err(ManifestError::new)?;
            let length = match kind {
                WireType::Varint => {
                    values.push((number, Wire::Integer(decode_varint(&mut rest).map_err(ManifestError::new)?)));
                    continue;
                }
                WireType::LengthDelimited => prost::decode_length_delimiter(&mut rest).map_err(ManifestError::new)?,
                WireType::SixtyFourBit => 8,
                WireType::ThirtyTwoBit => 4,
                WireType::StartGroup | WireType::EndGroup => return Err(mistyped()),
            };
            let bytes = rest.split_off(..length).ok_or_else(|| ManifestError::new("the protobuf is cut short"))?;
            values.push((number, Wire::Bytes(bytes)));
        }
        Ok(Self(values))
    }

    fn all(&self, number: u32) -> impl DoubleEndedIterator<Item = Wire<'a>> {
        self.0.iter().filter(move |(held, _)| *held == number).map(|(_, value)| *value)
    }

    fn get(&self, number: u32) -> Option<Wire<'a>> {
        self.all(number).next_back()
    }

    fn bytes(&self, number: u32) -> Result<&'a [u8], ManifestError> {
        self.get(number).map_or(Ok(&[]), Wire::bytes)
    }

    fn write<M: SerializeMap>(&self, fields: Fields, object: &mut M) -> Result<(), M::Error> {
        for &(number, name, form) in fields {
            match (form, self.get(number)) {
                (Form::List(_) | Form::Map(_), _) => object.serialize_entry(name, &Repeated(form, self, number))?,
                (_, None) => {}
                (Form::Inline(fields), Some(value)) => value.message().map_err(Error::custom)?.write(fields, object)?,
                (_, Some(value)) => object.serialize_entry(name, &Typed(form, value))?,
            }
        }
        Ok(())
    }
}

impl<'a> Wire<'a> {
    fn bytes(self) -> Result<&'a [u8], ManifestError> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(mistyped()) }
    }

    fn message(self) -> Result<Message<'a>, ManifestError> {
        Message::parse(self.bytes()?)
    }
}

fn mistyped() -> ManifestError {
    ManifestError::new("a field of the protobuf has the wrong type")
}

struct Typed<'a>(Form, Wire<'a>);

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        let message = || self.1.message().map_err(S::Error::custom);
        match *self {
            Self(Form::Text, Wire::Bytes(bytes)) => json.serialize_str(&String::from_utf8_lossy(bytes)),
            Self(Form::Number, Wire::Integer(number)) => json.serialize_i64(number.cast_signed()),
            Self(Form::Flag, Wire::Integer(flag)) => json.serialize_bool(flag != 0),
            Self(Form::Quantity, _) => Typed(Form::Text, message()?.get(1).unwrap_or(Wire::Bytes(&[]))).serialize(json),
            Self(Form::Time, _) => match message()?.get(1) {
                Some(Wire::Integer(seconds)) => DateTime::from_timestamp_secs(seconds.cast_signed())
                    .map(|time| time.to_rfc3339_opts(SecondsFormat::Secs, true))
                    .serialize(json),
                _ => json.serialize_none(),
            },
            Self(Form::Object(fields), _) => {
                let mut object = json.serialize_map(None)?;
                message()?.write(fields, &mut object)?;
                object.end()
            }
            _ => Err(Error::custom(mistyped())),
        }
    }
}

/// All the values of a list or map that has this number in the message.
struct Repeated<'m, 'a>(Form, &'m Message<'a>, u32);

impl Serialize for Repeated<'_, '_> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        let values = self.1.all(self.2);
        match self.0 {
            Form::List(form) => json.collect_seq(values.map(|value| Typed(*form, value))),
            Form::Map(form) => {
                let mut object = json.serialize_map(None)?;
                for entry in values {
                    let entry = entry.message().map_err(Error::custom)?;
                    let [key, value] = [1, 2].map(|number| entry.get(number).unwrap_or(Wire::Bytes(&[])));
                    object.serialize_entry(&Typed(Form::Text, key), &Typed(*form, value))?;
                }
                object.end()
            }
            _ => Err(Error::custom(mistyped())),
        }
    }
}
