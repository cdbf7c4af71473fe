//! The real actors and credential store on paused time, driven through random faults and held to
//! CORE.md's invariants.
//!
//! `BRAMA_SEEDS=n` runs the first `n` seeds, and `BRAMA_SEED=n` replays one.

#![expect(clippy::unwrap_used, reason = "a test stops at the first surprise")]

mod caller;
mod credentials;
mod exclusions;
mod grant_ledger;
mod operator;
mod order;
mod sign_in;
mod story;
mod world;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

const DEFAULT_RUN: Duration = Duration::from_secs(3);
/// However slow the machine is.
const MIN_SEEDS: u64 = 600;

/// A run in which one of these never happens has proved less than it claims.
const MUST_HAPPEN: [&str; 20] = [
    "balance tried",
    "budget spent",
    "silence repeated",
    "probe",
    "key checked",
    "served",
    "refused",
    "caller leaves",
    "crashed",
    "quarantined",
    "restart",
    "disk fails",
    "token exchanged",
    "answer lost",
    "grant reserved",
    "key file replaced",
    "grant disowned",
    "signed in",
    "wrong password",
    "usage reading",
];

fn number(variable: &str) -> Option<u64> {
    Some(std::env::var(variable).ok()?.parse().unwrap())
}

fn check(seed: u64) -> Vec<world::Line> {
    let (lines, broken) = story::play(seed);
    if let Some(broken) = &broken {
        lines.iter().for_each(|line| println!("{line}"));
        println!("replay with BRAMA_SEED={seed}: {broken}");
    }
    assert_eq!(broken, None, "seed {seed}");
    lines
}

#[test]
fn the_invariants_hold_through_random_faults() {
    if let Some(seed) = number("BRAMA_SEED") {
        return check(seed).iter().for_each(|line| println!("{line}"));
    }
    let seeds = number("BRAMA_SEEDS");
    let began = Instant::now();
    let wanted = |seed: &u64| match seeds {
        Some(seeds) => *seed < seeds,
        None => *seed < MIN_SEEDS || began.elapsed() < DEFAULT_RUN,
    };
    let mut counts = BTreeMap::<_, u64>::new();
    for seed in (0..).take_while(wanted) {
        *counts.entry("seeds").or_default() += 1;
        for line in check(seed) {
            *counts.entry(line.what).or_default() += 1;
        }
    }
    println!("{counts:#?}");
    for what in MUST_HAPPEN.iter().filter(|_| counts["seeds"] >= MIN_SEEDS) {
        assert!(counts.contains_key(what), "no seed came to '{what}'");
    }
}

#[test]
fn a_seed_plays_the_same_way_every_time() {
    for seed in 0..50 {
        assert_eq!(story::play(seed), story::play(seed), "seed {seed}");
    }
}
