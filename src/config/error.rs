//! Errors in a config, and the places that they point to.

use std::{
    fmt::{self, Display},
    path::PathBuf,
};

use brama_actors::ProviderId;
use brama_credentials::SecretSource;
use secrecy::SecretString;

/// Names the place and the fix. It never quotes the file, where a secret may have been pasted.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{path} cannot be read: {source}")]
    Unreadable {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error("{place}: {problem}")]
    Invalid { place: Place, problem: String },
    #[error("{0}")]
    Environment(String),
    #[error(
        "provider '{0}' points at this gateway's own address; unset or correct its base URL, which \
         belongs in the clients' shell"
    )]
    Loop(ProviderId),
}

/// Where something was written, such as `file:line`.
#[derive(Clone, Debug)]
pub struct Place(pub(crate) String);

/// Where a secret is, and where the config says so.
#[derive(Clone, Debug)]
pub struct SecretRef {
    pub source: SecretSource,
    pub place: Place,
}

impl Place {
    pub(crate) fn error(&self, problem: impl Display) -> ConfigError {
        ConfigError::Invalid {
            place: self.clone(),
            problem: problem.to_string(),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl SecretRef {
    pub fn read(&self) -> Result<SecretString, ConfigError> {
        self.source.read().map_err(|error| self.place.error(error))
    }
}
