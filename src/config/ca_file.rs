//! A private certificate authority, trusted beside the system's.

use std::{
    io,
    path::{Path, PathBuf},
};

use reqwest::Certificate;

use super::{document::locate, read_text};

#[derive(Debug, thiserror::Error)]
pub enum CaFileError {
    #[error("{0} cannot be read: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} holds no PEM certificate")]
    NoCertificate(PathBuf),
}

/// A provider's `ca_file`, found without the config's secrets, which a command's shell may lack.
pub fn of_provider(config: &Path, provider: &str) -> Option<PathBuf> {
    let document: toml::Table = read_text(config).ok()?.parse().ok()?;
    let file = document.get("providers")?.get(provider)?.get("ca_file")?;
    Some(locate(config, file.as_str()?.as_ref()))
}

pub fn read(path: PathBuf) -> Result<Vec<Certificate>, CaFileError> {
    let pem = read_text(&path).map_err(|error| CaFileError::Unreadable(path.clone(), error))?;
    let roots = Certificate::from_pem_bundle(pem.as_bytes()).ok();
    let roots = roots.filter(|roots| !roots.is_empty());
    roots.ok_or(CaFileError::NoCertificate(path))
}
