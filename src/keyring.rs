//! The accounts' API keys, and the files that they can be replaced in.

use std::{collections::HashMap, sync::Arc};

use brama_actors::{
    AccountId, Credential,
    ports::{Credentials, Job},
};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use crate::config::{Account, SecretSource};

pub struct Keyring(HashMap<AccountId, Arc<Key>>);

struct Key {
    source: SecretSource,
    current: watch::Sender<Credential>,
}

impl Keyring {
    pub fn new(accounts: &[Account]) -> Self {
        let keys = accounts.iter().filter_map(|account| {
            let secret = account.api_key.as_ref()?;
            let key = Key {
                source: secret.source.clone(),
                current: watch::Sender::new(credential(secret.value.clone())),
            };
            Some((account.spec.id.clone(), Arc::new(key)))
        });
        Self(keys.collect())
    }
}

impl Credentials for Keyring {
    fn current(&self, account: &AccountId) -> Credential {
        let key = self.0.get(account);
        key.map(|key| key.current.borrow().clone())
            .unwrap_or_default()
    }

    fn reread(&self, account: &AccountId) -> Job<bool> {
        let key = self.0.get(account).cloned();
        Box::pin(async move {
            let Some(key) = key else { return false };
            tokio::task::spawn_blocking(move || key.reread())
                .await
                .unwrap_or(false)
        })
    }
}

impl Key {
    /// A file that is missing or half written for a moment leaves the last key in place.
    fn reread(&self) -> bool {
        self.source.read().is_ok_and(|secret| {
            let read = credential(secret);
            self.current.send_replace(read.clone()).fingerprint != read.fingerprint
        })
    }
}

fn credential(secret: SecretString) -> Credential {
    Credential {
        fingerprint: hex::encode(&Sha256::digest(secret.expose_secret())[..8]).into(),
        secret: Some(Arc::new(secret)),
    }
}
