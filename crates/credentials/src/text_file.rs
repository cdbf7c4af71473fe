//! Reading the files that people write: the config, keys, grants and certificates.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

const MAX_FILE: u64 = 16 * 1024 * 1024;

/// Strips the BOM that some editors add.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?.take(MAX_FILE);
    let text = io::read_to_string(&mut file)?;
    if file.limit() == 0 {
        return Err(io::Error::other("it is larger than 16 MiB"));
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
