//! The private certificate authority that a sign-in trusts beside the system's.

use std::path::{Path, PathBuf};

use reqwest::Certificate;

use super::LoginError;
use crate::config::read_text;

/// The provider's `ca_file`, read by itself, since this shell may lack the config's secrets.
pub fn configured(config: &Path, provider: &str) -> Option<PathBuf> {
    let document: toml::Table = read_text(config).ok()?.parse().ok()?;
    let file = document.get("providers")?.get(provider)?.get("ca_file")?;
    Some(config.with_file_name("").join(file.as_str()?))
}

pub fn roots(path: PathBuf) -> Result<Vec<Certificate>, LoginError> {
    let pem = match read_text(&path) {
        Ok(pem) => pem,
        Err(source) => return Err(LoginError::CaFile { path, source }),
    };
    let roots = Certificate::from_pem_bundle(pem.as_bytes()).ok();
    let roots = roots.filter(|roots| !roots.is_empty());
    roots.ok_or(LoginError::NoCertificate(path))
}
