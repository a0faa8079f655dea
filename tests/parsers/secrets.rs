//! Credentials in outside text.

use proptest::{prelude::*, sample::select};
use tidelog::{config, report::scrub};

const PLACES: &[&str] = &[
    "postgres://app:§@db/log",
    "https://§@git/repo",
    "app:§@tcp(db:3306)/log",
    "https://host/x?a=1&X-Amz-Security-Token=§&b=2",
    "Authorization: Bearer §",
    r#"{"clientSecret":"§"}"#,
    "<SecretAccessKey>§</SecretAccessKey>",
    "AWS_SECRET_ACCESS_KEY=§",
    "password: §",
    "password='§ x'",
    "{'password': '§'}",
];

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn no_part_of_a_credential_is_left(
        (before, after) in ("[a-z:é\n ]{0,500}", "[a-z:é\n ]{0,30}"),
        (place, secret) in (select(PLACES), "Z[Z0-9+=_.-]{4,40}Z"),
    ) {
        let text = scrub(&format!("{before} {} {after}", place.replace('§', &secret)));
        prop_assert!(!text.contains('Z') && !text.contains('\n') && text.len() <= 512, "{text}");
    }

    #[test]
    fn no_flag_repeats_a_credential(
        flag in "(--?(v|vault|store|address|expander|scheduler-config-file|unknown)[= :])?",
        place in select(PLACES),
    ) {
        let told = config::parse([format!("{flag}{}", place.replace('§', "Z1Z"))]);
        let told = told.map_or_else(|error| error.to_string(), |config| config.notes.concat());
        prop_assert!(!told.contains('Z'), "{told}");
    }
}
