//! Mostly swaps whole JSON tokens, so that an input gets past the syntax and into the logic.

use std::{ops::Range, panic};

use fastrand::Rng;
use regex::bytes::Regex;

const DEFAULT_ROUNDS: u64 = 1000;
const ODD_VALUES: [&str; 16] = [
    "null",
    "true",
    "0",
    "-1",
    "1e999",
    "4294967296",
    "0.5",
    "[]",
    "{}",
    "[null]",
    r#""""#,
    r#""\ud83d""#,
    r#""é\n\"\\""#,
    r#""data:;base64,""#,
    r#""brama.signature.""#,
    "[[[[{}]]]]",
];

/// Gives `check` each input with the index of the seed that it came from.
pub fn fuzz(seeds: &[&str], check: impl Fn(usize, &[u8])) {
    let rounds =
        std::env::var("BRAMA_FUZZ_ROUNDS").map_or(DEFAULT_ROUNDS, |rounds| rounds.parse().unwrap());
    let token = Regex::new(r#"(?-u)"(?:[^"\\]|\\.)*"|[\w.]+|\{[^{}]*\}|\[[^\[\]]*\]"#).unwrap();
    let plain = Regex::new(r#"(?-u)"(?:[^"\\]|\\.)*"|[\w.]+"#).unwrap();
    let places = |seed: &&str| {
        let nested = (0..seed.len()).filter_map(|at| {
            token
                .find_at(seed.as_bytes(), at)
                .filter(|found| found.start() == at && b"{[".contains(&found.as_bytes()[0]))
        });
        plain
            .find_iter(seed.as_bytes())
            .chain(nested)
            .map(|found| found.range())
            .collect()
    };
    let places: Vec<Vec<Range<usize>>> = seeds.iter().map(places).collect();
    for round in 0..rounds {
        let mut rng = Rng::with_seed(round);
        let seed = rng.usize(..seeds.len());
        let input = mutate(seeds[seed].as_bytes(), &places[seed], &mut rng);
        let checked = panic::catch_unwind(panic::AssertUnwindSafe(|| check(seed, &input)));
        assert!(
            checked.is_ok(),
            "round {round}: {}",
            String::from_utf8_lossy(&input)
        );
    }
}

fn mutate(seed: &[u8], places: &[Range<usize>], rng: &mut Rng) -> Vec<u8> {
    let mut chosen: Vec<_> = (0..rng.usize(1..4))
        .map(|_| places[rng.usize(..places.len())].clone())
        .collect();
    chosen.sort_by_key(|place| std::cmp::Reverse(place.start));
    let mut input = seed.to_vec();
    for place in chosen {
        let replacement = match rng.u8(..10) {
            0 => vec![rng.u8(..)],
            1 => Vec::new(),
            2..6 => ODD_VALUES[rng.usize(..ODD_VALUES.len())].into(),
            _ => seed[places[rng.usize(..places.len())].clone()].into(),
        };
        input.splice(
            place.start.min(input.len())..place.end.min(input.len()),
            replacement,
        );
    }
    input
}
