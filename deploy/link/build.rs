//! Links the functions that a gateway starts with side by side, in the `dist` build for x86-64 Linux.
//!
//! Linux maps a program's code 64 KiB at a time. Scattered, those functions bring most of the rest into
//! memory with them. `benches/startup_functions.py` makes the list; a name that is out of date is ignored.

use std::{env, fs, io, path::Path};

const FUNCTIONS: &str = include_str!("startup-functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=deploy/link");
    let var = |name| env::var(name).unwrap_or_default();
    // Not every linker takes such a script.
    let has_own_linker = !(var("RUSTC_LINKER") + &var("MOLD_PATH")).is_empty()
        || var("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if var("OPT_LEVEL") != "3" || var("TARGET") != "x86_64-unknown-linux-gnu" || has_own_linker {
        return Ok(());
    }
    let section = |name| format!("*(.text.{name} .text.unlikely.{name})\n");
    let sections: String = FUNCTIONS.lines().map(section).collect();
    let script = Path::new(&var("OUT_DIR")).join("startup.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.startup : {{\n{sections}}} }} INSERT BEFORE .text;\n"),
    )?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
