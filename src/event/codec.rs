//! A run of records as bytes: for each, the time since the one before and the event, in CBOR.

use minicbor::{Decoder, Encoder};

use super::Record;
use crate::model::{Span, Time};

/// Raised when a build writes something that earlier ones would misread.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
#[error("record {index} of the batch cannot be decoded: {source}")]
pub struct DecodeError {
    index: usize,
    source: minicbor::decode::Error,
}

pub fn encode(records: &[Record]) -> Vec<u8> {
    let mut encoder = Encoder::new(Vec::new());
    let mut previous = Time(0);
    for Record { time, event } in records {
        encoder.encode(*time - previous).and_then(|e| e.encode(event)).expect("writing to memory cannot fail");
        previous = *time;
    }
    encoder.into_writer()
}

pub fn decode(bytes: &[u8]) -> Result<Vec<Record>, DecodeError> {
    let mut decoder = Decoder::new(bytes);
    let mut records = Vec::new();
    let mut time = Time(0);
    while decoder.position() < bytes.len() {
        let failed = |source| DecodeError { index: records.len(), source };
        time = time + decoder.decode::<Span>().map_err(failed)?;
        let event = decoder.decode().map_err(failed)?;
        records.push(Record { time, event });
    }
    Ok(records)
}
