//! A run of records as bytes: for each, the time since the one before and the event, in CBOR.

use minicbor::{Decoder, Encoder};

use super::Record;
use crate::model::{Span, Time};

/// Raised when a build writes something that earlier ones would misread.
pub const FORMAT_VERSION: u32 = 1;

/// The kinds that make up most of a log, by their numbers in `Event`.
const POD_KINDS: [(u32, &str); 3] = [(11, "pod_seen"), (12, "pod_changed"), (13, "pod_gone")];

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
    let mut records = Vec::new();
    decode_each(bytes, |_| true, |_, record| records.push(record))?;
    Ok(records)
}

/// Hands `take` each record with its index, and returns how many there are. A pod's event is passed over,
/// unless its kind `is_wanted`.
pub fn decode_each(
    bytes: &[u8],
    is_wanted: impl Fn(&str) -> bool,
    mut take: impl FnMut(usize, Record),
) -> Result<usize, DecodeError> {
    let unwanted: Vec<_> = POD_KINDS.iter().filter(|(_, kind)| !is_wanted(kind)).map(|(number, _)| *number).collect();
    let (mut decoder, mut time, mut index) = (Decoder::new(bytes), Time(0), 0);
    while decoder.position() < bytes.len() {
        let failed = |source| DecodeError { index, source };
        time = time + decoder.decode::<Span>().map_err(failed)?;
        if !unwanted.is_empty() && unwanted.contains(&variant(decoder.clone()).map_err(failed)?) {
            decoder.skip().map_err(failed)?;
        } else {
            take(index, Record { time, event: decoder.decode().map_err(failed)? });
        }
        index += 1;
    }
    Ok(index)
}

fn variant(mut event: Decoder) -> Result<u32, minicbor::decode::Error> {
    event.array()?;
    event.u32()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{event::Event, model::Uid};

    #[test]
    fn only_the_unwanted_kind_is_passed_over() {
        let uid = Uid::default();
        let events = [
            Event::PodSeen(Box::default()),
            Event::PodChanged { uid, status: Box::default() },
            Event::PodGone { uid },
            Event::Stopped,
        ];
        let records: Vec<_> = (5..).zip(events).map(|(time, event)| Record { time: Time(time), event }).collect();
        for (_, unwanted) in POD_KINDS {
            let (mut taken, mut expected) = (Vec::new(), Vec::from_iter(records.iter().cloned().enumerate()));
            let count = decode_each(&encode(&records), |kind| kind != unwanted, |at, record| taken.push((at, record)));
            expected.retain(|(_, record)| record.event.kind() != unwanted);
            assert_eq!((count.unwrap(), taken.len(), taken), (4, 3, expected));
        }
    }
}
