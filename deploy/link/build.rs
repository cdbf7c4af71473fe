//! Orders the functions of the `dist` build for x86-64 Linux: first those that serve a request, then those
//! that a gateway starts with.
//!
//! Scattered, a request's functions lie on more pages than the CPU keeps addresses for. And Linux maps code
//! 64 KiB at a time, so scattered ones bring most of the rest into memory with them.
//! `benches/link_order.py` makes the lists; a name that is out of date is ignored.

use std::{env, fs, io, path::Path};

const FOR_REQUESTS: &str = include_str!("request-functions.txt");
const FOR_STARTUP: &str = include_str!("startup-functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=deploy/link");
    let var = |name| env::var(name).unwrap_or_default();
    // Not every linker takes such a script.
    let has_own_linker = !(var("RUSTC_LINKER") + &var("MOLD_PATH")).is_empty()
        || var("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if var("OPT_LEVEL") != "3" || var("TARGET") != "x86_64-unknown-linux-gnu" || has_own_linker {
        return Ok(());
    }
    // Another compiler gives the names other hashes. All the copies of each function then come next.
    let with_any_hash = FOR_REQUESTS
        .lines()
        .filter_map(|name| Some(format!("{}17h*", name.rsplit_once("17h")?.0)));
    let sections: String = (FOR_REQUESTS.lines().map(String::from))
        .chain(with_any_hash)
        .chain(FOR_STARTUP.lines().map(String::from))
        .map(|name| format!("*(.text.{name} .text.unlikely.{name})\n"))
        .collect();
    let script = Path::new(&var("OUT_DIR")).join("order.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.ordered : {{\n{sections}}} }} INSERT BEFORE .text;\n"),
    )?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
