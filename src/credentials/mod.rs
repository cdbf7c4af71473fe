//! The accounts' secrets: API keys, and OAuth grants with their rotation and their sign-ins.

mod child;
mod claim;
mod document;
mod identity;
mod keeper;
mod keyring;
mod notes;
mod rotation;
mod seal;
mod sign_in;
mod token_endpoint;
mod vault;
mod weles;
mod write_back;

use std::{io, path::PathBuf, sync::Arc};

use brama_actors::AccountSpec;
use brama_providers::Provider;
use brama_store::{DbError, Store};
use jiff::Timestamp;
use secrecy::SecretString;
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

pub use self::{
    claim::Claim,
    document::{Grant, LARGEST_GRANT, NotAGrant, claims},
    keyring::Keyring,
    seal::{Seal, SealError},
    sign_in::{Method, SignInCommand},
    vault::Vault,
    weles::Weles,
};

/// An account with everything that it takes to call and to renew it.
#[derive(Debug)]
pub struct Member {
    pub spec: AccountSpec,
    pub provider: Arc<Provider>,
    pub source: Source,
    pub sign_in: Option<Method>,
}

/// Where an account's secret comes from.
#[derive(Clone, Debug)]
pub enum Source {
    /// A local server that takes no key.
    Nothing,
    Key {
        value: SecretString,
        file: Option<PathBuf>,
    },
    /// A grant sealed in the ledger.
    Own,
    /// The same, taken over from a file.
    File(PathBuf),
    /// A grant that stays in this vault item.
    Vault(Vault, String),
}

/// What all grants share.
pub struct Services {
    store: Arc<Store>,
    seal: Seal,
    /// Work that a shutdown must wait for, or a grant would be lost.
    rotations: TaskTracker,
    /// Bounds the vault programs and token calls that run together.
    at_once: Semaphore,
}

#[derive(Debug, thiserror::Error)]
pub enum GrantError {
    #[error("the grant could not be refreshed: {cause}")]
    Refresh {
        cause: String,
        status: Option<u16>,
        retry_at: Option<Timestamp>,
    },
    #[error("an earlier refresh got no answer, so the access token is used until it expires")]
    InDoubt(Option<Timestamp>),
    #[error("the account's source holds no grant")]
    Absent,
    #[error("the provider has no `oauth` settings to refresh a grant with")]
    NoOAuth,
    #[error("another refresh or sign-in holds the account")]
    Busy,
    #[error("the last refreshed grant has not been stored yet")]
    Unsaved,
    #[error("it belongs to another person or organisation than the account's")]
    OtherIdentity,
    #[error("its refresh token is already spent or refused")]
    AlreadySpent,
    #[error("{0} cannot be read: {1}")]
    File(String, io::Error),
    #[error("{0} {1}")]
    NotAGrant(String, NotAGrant),
    #[error(transparent)]
    Vault(#[from] vault::VaultError),
    #[error(transparent)]
    Seal(#[from] SealError),
    #[error("the ledger is unavailable: {0}")]
    Store(#[from] DbError),
}

impl Member {
    pub fn new(
        spec: AccountSpec,
        provider: Arc<Provider>,
        source: Source,
        sign_in: Option<Method>,
    ) -> Arc<Self> {
        let spec = AccountSpec {
            holds_grant: source.is_grant(),
            signs_in: sign_in.is_some(),
            ..spec
        };
        Arc::new(Self {
            spec,
            provider,
            source,
            sign_in,
        })
    }
}

impl Source {
    pub fn is_same_grant(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Own, Self::Own) => true,
            (Self::File(ours), Self::File(theirs)) => ours == theirs,
            (Self::Vault(_, ours), Self::Vault(_, theirs)) => ours == theirs,
            _ => false,
        }
    }

    pub const fn is_grant(&self) -> bool {
        !matches!(self, Self::Nothing | Self::Key { .. })
    }
}

impl GrantError {
    const fn retry_at(&self) -> Option<Timestamp> {
        match self {
            Self::Refresh { retry_at, .. } | Self::InDoubt(retry_at) => *retry_at,
            _ => None,
        }
    }
}

pub fn fingerprint(secret: &str) -> Arc<str> {
    hex::encode(&Sha256::digest(secret)[..8]).into()
}
