//! One account's API key, and the file that it may be read from again.

use std::{path::PathBuf, sync::Arc};

use brama_actors::{Credential, ports::Job};
use secrecy::{ExposeSecret, SecretString};

use crate::{AccountSetup, SecretSource, Source, feed::Feed, fingerprint, ports::KeyFile};

pub struct ApiKey {
    /// The version of the config that the key came from.
    pub setup: Arc<AccountSetup>,
    pub feed: Feed,
}

impl ApiKey {
    pub fn new(setup: Arc<AccountSetup>) -> Arc<Self> {
        let feed = Feed::default();
        feed.send(match &setup.source {
            Source::Key { value, .. } => credential(Some(value.clone())),
            _ => credential(None),
        });
        Arc::new(Self { setup, feed })
    }

    /// A file that is missing or half written for a moment leaves the last key in place.
    pub async fn reread(&self) {
        if let Source::Key {
            file: Some(file), ..
        } = &self.setup.source
            && let Some(secret) = file.read().await
        {
            self.feed.send(credential(Some(secret)));
        }
    }
}

impl KeyFile for PathBuf {
    fn read(&self) -> Job<'_, Option<SecretString>> {
        let file = SecretSource::File(self.clone());
        Box::pin(async {
            tokio::task::spawn_blocking(move || file.read())
                .await
                .ok()?
                .ok()
        })
    }
}

fn credential(secret: Option<SecretString>) -> Credential {
    Credential {
        fingerprint: fingerprint(secret.as_ref().map_or("", ExposeSecret::expose_secret)),
        secret: secret.map(Arc::new),
        ..Credential::default()
    }
}
