//! Secrets, which a config only points to.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use brama_store::state_dir::{StateDir, StateError};
use secrecy::SecretString;
use serde::{Deserialize, Deserializer, de::Error};
use sha2::{Digest, Sha256};

use crate::read_text;

pub const SECRET_RULE: &str = "one line of plain ASCII, without `Bearer`, quotes or NAME=";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SecretSource {
    Env(String),
    File(PathBuf),
}

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("{0} is not set; export it before starting Brama")]
    Unset(SecretSource),
    #[error("{0} cannot be read: {1}")]
    Unreadable(SecretSource, io::Error),
    #[error("the file named here does not exist (`file` takes a path, not the secret)")]
    NotAPath,
    #[error("{0} is empty; put the secret in it")]
    Empty(SecretSource),
    #[error("{0} must hold the secret alone: {SECRET_RULE}")]
    Malformed(SecretSource),
    #[error(transparent)]
    State(#[from] StateError),
}

impl SecretSource {
    pub fn read(&self) -> Result<SecretString, SecretError> {
        let text = match self {
            Self::Env(name) => std::env::var(name).map_err(|_| SecretError::Unset(self.clone()))?,
            Self::File(path) => read_text(path).map_err(|error| {
                if looks_pasted(path)
                    && matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename
                    )
                {
                    SecretError::NotAPath
                } else {
                    SecretError::Unreadable(self.clone(), error)
                }
            })?,
        };
        match text.trim() {
            "" => Err(SecretError::Empty(self.clone())),
            text => well_formed_secret(text).ok_or_else(|| SecretError::Malformed(self.clone())),
        }
    }
}

/// People paste the secret where its file's name belongs.
fn looks_pasted(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let mut words = name.split(|byte| !byte.is_ascii_alphanumeric());
    words.any(|word| word.len() > 16)
}

/// The secret in the state folder's file `name`, generated on first use.
pub fn generated_secret(
    state: &StateDir,
    name: &str,
    prefix: &str,
) -> Result<SecretString, SecretError> {
    SecretSource::File(state.secret_file(name, prefix)?).read()
}

/// Accepts one line that an HTTP header can carry.
pub fn well_formed_secret(text: &str) -> Option<SecretString> {
    let secret = text.trim();
    let printable = secret.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    (printable && (1..=16 * 1024).contains(&secret.len()) && !is_shell_text(secret))
        .then(|| secret.into())
}

/// Copied from a script, a header or a `.env` file. Sent as it is, it would look like a revoked key.
fn is_shell_text(secret: &str) -> bool {
    let quoted = |quote| secret.starts_with(quote) && secret.ends_with(quote);
    let assigned = secret
        .split_once('=')
        .is_some_and(|(name, value)| name.ends_with("_KEY") && !value.trim_matches('=').is_empty());
    let is_header = secret
        .split(' ')
        .rev()
        .skip(1)
        .any(|word| word.eq_ignore_ascii_case("bearer"));
    quoted('"') || quoted('\'') || assigned || is_header
}

impl std::fmt::Display for SecretSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // People paste the secret where its variable's name belongs.
        let is_name = |name: &str| {
            let letter = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
            name.bytes().all(letter) && name.split('_').all(|word| word.len() <= 16)
        };
        match self {
            Self::Env(name) if is_name(name) => write!(f, "the variable {name}"),
            Self::Env(_) => f.write_str(
                "the variable named here (`env` takes a bare name, not $NAME or a secret)",
            ),
            Self::File(path) => write!(f, "the file {}", path.display()),
        }
    }
}

impl<'de> Deserialize<'de> for SecretSource {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "lowercase")]
        enum Written {
            Env(String),
            File(PathBuf),
        }

        // serde's own message would quote what was written.
        match Written::deserialize(input) {
            Ok(Written::Env(name)) => Ok(Self::Env(name)),
            Ok(Written::File(path)) => Ok(Self::File(path)),
            Err(_) => Err(Error::custom(
                r#"write a secret as { env = "NAME" } or { file = "PATH" }, never in this file"#,
            )),
        }
    }
}

/// A short hash that tells secrets apart without revealing them.
pub fn fingerprint(secret: &str) -> Arc<str> {
    hex::encode(&Sha256::digest(secret)[..8]).into()
}
