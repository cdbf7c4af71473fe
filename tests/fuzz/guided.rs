//! Runs the target that `BRAMA_FUZZ_TARGET` names. An input's first byte says which seed's dialect it is in.
#![no_main]

use std::{env, fs, sync::LazyLock};

use brama::fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("BRAMA_FUZZ_TARGET").unwrap_or_default();
    let names = Vec::from_iter(TARGETS.iter().map(|target| target.name));
    let target = TARGETS.iter().find(|target| target.name == name);
    target.unwrap_or_else(|| panic!("the targets are {names:?}"))
});

fn write_seeds() {
    let Ok(folder) = env::var("BRAMA_FUZZ_CORPUS") else {
        return;
    };
    for (nth, seed) in TARGET.seeds.iter().enumerate() {
        let input = [&[nth as u8], seed.as_bytes()].concat();
        fs::write(format!("{folder}/seed-{nth}"), input).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    if let Some((seed, input)) = input.split_first() {
        (TARGET.check)(usize::from(*seed) % TARGET.seeds.len(), input);
    }
});
