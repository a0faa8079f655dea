//! The stored encoding, whole and damaged.

use std::{path::Path, sync::LazyLock};

use proptest::{collection::vec, prelude::*, sample::Index};
use tidelog::{
    event::{Record, decode, encode},
    scenario::{Happening, Scenario},
    state::State,
};

static RECORDS: LazyLock<Vec<Record>> = LazyLock::new(|| {
    let (scenario, mut records) =
        (Scenario::load(Path::new("tests/scenarios/health-stock-out.yaml")).unwrap(), Vec::new());
    let keep = |happening: Happening| {
        if let Happening::Commit(commit) = happening {
            records.extend(commit);
        }
    };
    scenario.play(keep).unwrap();
    records
});

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn bytes_that_are_cut_short_give_an_error_or_the_records_before_the_cut(first in any::<Index>(), cut in any::<Index>()) {
        let records = &RECORDS[first.index(RECORDS.len())..];
        let bytes = encode(records);
        prop_assert_eq!(&decode(&bytes)?[..], records);
        let kept = &bytes[..cut.index(bytes.len())];
        if let Ok(read) = decode(kept) {
            prop_assert!(records.starts_with(&read) && encode(&read) == kept);
        }
    }

    #[test]
    fn damaged_bytes_give_an_error_or_records_that_fold(flips in vec((any::<Index>(), 0_u8..8), 1..3)) {
        let mut bytes = encode(&RECORDS);
        flips.into_iter().for_each(|(at, bit): (Index, u8)| *at.get_mut(&mut bytes) ^= 1 << bit);
        let (records, mut state) = (decode(&bytes).unwrap_or_default(), State::default());
        records.iter().for_each(|record| state.apply(record));
        prop_assert_eq!(decode(&encode(&records))?, records);
    }
}
