//! A private certificate authority, trusted beside the system's.

use std::{io, path::PathBuf};

use brama_credentials::read_text;
use brama_providers::client::Certificate;
use tokio_rustls::rustls::pki_types::pem::PemObject;

#[derive(Debug, thiserror::Error)]
pub enum CaFileError {
    #[error("{0} cannot be read: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} holds no PEM certificate")]
    NoCertificate(PathBuf),
}

pub fn read(path: PathBuf) -> Result<Vec<Certificate>, CaFileError> {
    let pem = read_text(&path).map_err(|error| CaFileError::Unreadable(path.clone(), error))?;
    let roots = Result::<Vec<_>, _>::from_iter(Certificate::pem_slice_iter(pem.as_bytes())).ok();
    let roots = roots.filter(|roots| !roots.is_empty());
    roots.ok_or(CaFileError::NoCertificate(path))
}
