//! The master key, under which Brama's own secrets are sealed at rest.

use base64::{Engine, prelude::BASE64_STANDARD};
use brama_store::{
    Location, Store, StoreError,
    state_dir::{self, StateDir},
};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use secrecy::{ExposeSecret, SecretString};

use crate::{SecretError, generated_secret};

const NONCE_BYTES: usize = 24;
/// The setting that tells whether a key is the one that this ledger was sealed under.
const KEY_CHECK: &str = "master_key_check";

#[derive(Clone)]
pub struct Sealer(XChaCha20Poly1305);

#[derive(Debug, thiserror::Error)]
pub enum SealError {
    #[error("the master key must be 64 hex digits")]
    Malformed,
    #[error(
        "the ledger holds sealed credentials, but the master key is missing; restore master.key in \
         the state folder, or set server.master_key. Nothing was changed"
    )]
    Missing,
    #[error(
        "the master key is not the one that the ledger's credentials are sealed under; supply that \
         one. Nothing was changed"
    )]
    Wrong,
    #[error("a credential cannot be sealed or opened under the master key")]
    Cipher,
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Sealer {
    pub fn new(key: &SecretString) -> Result<Self, SealError> {
        let key = hex::decode(key.expose_secret()).map_err(|_| SealError::Malformed)?;
        XChaCha20Poly1305::new_from_slice(&key)
            .map(Self)
            .map_err(|_| SealError::Malformed)
    }

    /// Uses the configured key, or else the state folder's, after checking it against the ledger.
    pub async fn for_ledger(
        configured: Option<&SecretString>,
        state: &StateDir,
        store: &Store,
    ) -> Result<Self, SealError> {
        let in_use = store
            .holds_sealed_secrets()
            .await
            .map_err(StoreError::from)?;
        let sealer = match configured {
            Some(key) => Self::new(key)?,
            None if in_use && !state.file(state_dir::MASTER_KEY).exists() => {
                return Err(SealError::Missing);
            }
            None => Self::new(&generated_secret(state, state_dir::MASTER_KEY, "")?)?,
        };
        let own = sealer.seal(KEY_CHECK, "")?;
        let check = async {
            match store.setting(KEY_CHECK).await? {
                // Of nodes that start together, the first one's key is the ledger's.
                None if !in_use => {
                    store.set_if_absent(KEY_CHECK, &own).await?;
                    store.setting(KEY_CHECK).await
                }
                check => Ok(check),
            }
        };
        if !sealer.opens_check(check.await.map_err(StoreError::from)?) {
            if in_use || store.is_shared {
                return Err(SealError::Wrong);
            }
            store.set(KEY_CHECK, &own).await.map_err(StoreError::from)?;
        }
        Ok(sealer)
    }

    /// Whether the ledger at `location` is sealed under `key`.
    pub async fn verify(key: &SecretString, location: &Location) -> Result<(), SealError> {
        Self::new(key)?
            .opens_check(location.setting(KEY_CHECK).await?)
            .then_some(())
            .ok_or(SealError::Wrong)
    }

    fn opens_check(&self, check: Option<String>) -> bool {
        check.is_some_and(|check| self.open(KEY_CHECK, &check).is_ok())
    }

    /// `owner` is the associated data, so one account's secret cannot be passed off as another's.
    pub fn seal(&self, owner: &str, secret: &str) -> Result<String, SealError> {
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(|_| SealError::Cipher)?;
        let payload = Payload {
            msg: secret.as_bytes(),
            aad: owner.as_bytes(),
        };
        let sealed = self
            .0
            .encrypt(&nonce.into(), payload)
            .map_err(|_| SealError::Cipher)?;
        Ok(BASE64_STANDARD.encode([&nonce, &*sealed].concat()))
    }

    pub fn open(&self, owner: &str, sealed: &str) -> Result<SecretString, SealError> {
        let open = || {
            let bytes = BASE64_STANDARD.decode(sealed).ok()?;
            let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
            let secret = self.0.decrypt(
                nonce.into(),
                Payload {
                    msg,
                    aad: owner.as_bytes(),
                },
            );
            String::from_utf8(secret.ok()?).ok()
        };
        open().map(SecretString::from).ok_or(SealError::Cipher)
    }
}
