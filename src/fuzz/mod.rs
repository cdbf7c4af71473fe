//! Seeded mutation fuzzing of the parsers written here. `BRAMA_FUZZ_ROUNDS` sets how long.

mod answers;
mod corpus;
mod credentials;
mod mutate;
mod requests;

use serde::de::IgnoredAny;

use crate::dialects::Dialect;

const DIALECTS: [Dialect; 3] = [Dialect::Chat, Dialect::Messages, Dialect::Responses];

fn assert_json(bytes: &[u8]) {
    assert!(
        serde_json::from_slice::<IgnoredAny>(bytes).is_ok(),
        "{}",
        String::from_utf8_lossy(bytes)
    );
}
