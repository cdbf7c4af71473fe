//! The hash under which conversations, response ids and reasoning are remembered.

/// It is stored in the ledger, so it must be the same in every release.
pub fn stable_hash(parts: &[&[u8]]) -> u64 {
    parts.iter().fold(0, |seed, part| {
        xxhash_rust::xxh3::xxh3_64_with_seed(part, seed)
    })
}
