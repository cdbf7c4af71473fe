//! LiteLLM's configs.

use std::io::Write;

use crate::import::{ImportError, Notes, litellm};

pub fn an_imported_config_is_one_that_brama_takes(_: usize, yaml: &[u8]) {
    // It would read whichever files the fuzzer comes to name.
    if memchr::memmem::find(yaml, b"include").is_some() {
        return;
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(yaml).unwrap();
    if let Err(ImportError::Refused(error)) = litellm(file.path(), &mut Notes::default()) {
        panic!("{error}");
    }
}
