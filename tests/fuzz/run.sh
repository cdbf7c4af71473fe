#!/usr/bin/env bash
# Usage: run.sh SECONDS TARGET... Needs cargo-fuzz and a C++ compiler. It prints where a find is saved.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
seconds=$1
shift

work=$PWD/target/fuzz
mkdir -p "$work/crate"
cp tests/fuzz/manifest.toml "$work/crate/Cargo.toml"
cp Cargo.lock "$work/crate"
# The words that the parsers look for.
git grep -hoE '"[A-Za-z_.$][A-Za-z0-9_.]{1,40}"' crates/protocol/src src/import | sort -u |
    sed 'p; s/"/\\"/g; s/.*/"&"/' >"$work/words"

for target in "$@"; do
    mkdir -p "$work/corpus/$target"
    # Brama has no unsafe code for a sanitizer to check, and without one this builds on stable Rust.
    BRAMA_FUZZ_TARGET=$target BRAMA_FUZZ_CORPUS=$work/corpus/$target \
        cargo fuzz run --fuzz-dir "$work/crate" --target-dir "$work" --sanitizer none --codegen-units 16 \
        guided "$work/corpus/$target" -- -max_total_time="$seconds" -timeout=10 -dict="$work/words"
done
