//! Authenticates callers. A presented key is hashed, compared in constant time, and never echoed.

use std::{collections::HashMap, sync::Arc};

use axum::http::{HeaderMap, header};
use brama_actors::{Kind, Refusal};
use brama_credentials::{SecretError, generated_secret};
use brama_store::{
    StoredKey,
    state_dir::{self, StateDir},
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use utoipa::ToSchema;

use super::{Client, ClientLimits};

const GENERATED_CLIENT: &str = "default";

type Hash = [u8; 32];

/// The keys that the config points to.
pub struct ConfiguredKeys {
    pub admin: Option<Hash>,
    pub clients: Vec<(Arc<Client>, Hash)>,
}

pub struct Keys {
    admin: Hash,
    clients: Vec<Key>,
    /// By the first bytes of the hash, which say nothing about the key.
    index: HashMap<u64, usize>,
}

pub struct Key {
    pub client: Arc<Client>,
    pub origin: Origin,
    hash: Option<Hash>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Config,
    Generated,
    Created,
}

impl Key {
    pub const fn is_revoked(&self) -> bool {
        self.hash.is_none()
    }
}

impl Keys {
    /// If the config has no admin token or no client, one is generated in the state folder.
    pub fn new(
        configured: &ConfiguredKeys,
        stored: Vec<StoredKey<ClientLimits>>,
        state: &StateDir,
    ) -> Result<Self, SecretError> {
        let hashed = |key: &SecretString| hash(key.expose_secret());
        let admin = match configured.admin {
            Some(hash) => hash,
            None => hashed(&generated_secret(
                state,
                state_dir::ADMIN_TOKEN,
                "brama-admin-",
            )?),
        };
        let mut clients: Vec<_> = configured
            .clients
            .iter()
            .map(|(client, hash)| Key {
                client: client.clone(),
                origin: Origin::Config,
                hash: Some(*hash),
            })
            .collect();
        if clients.is_empty() && !stored.iter().any(|key| key.name == GENERATED_CLIENT) {
            let client = Arc::new(Client {
                name: GENERATED_CLIENT.into(),
                ..Client::default()
            });
            let hash = Some(hashed(&generated_secret(
                state,
                state_dir::CLIENT_KEY,
                "brama-",
            )?));
            clients.push(Key {
                client,
                origin: Origin::Generated,
                hash,
            });
        }
        clients.extend(stored.into_iter().map(|key| Key {
            hash: key.hash.and_then(|hash| hex::FromHex::from_hex(hash).ok()),
            client: Arc::new(Client {
                name: key.name.into(),
                limits: key.limits,
            }),
            origin: Origin::Created,
        }));
        let index = clients
            .iter()
            .enumerate()
            .filter_map(|(at, key)| Some((prefix(key.hash?), at)))
            .collect();
        Ok(Self {
            admin,
            clients,
            index,
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Key> {
        self.clients.iter()
    }

    pub fn named(&self, name: &str) -> Option<Arc<Client>> {
        Some(
            self.all()
                .find(|key| *key.client.name == *name && !key.is_revoked())?
                .client
                .clone(),
        )
    }

    pub fn client(&self, headers: &HeaderMap) -> Result<Arc<Client>, Refusal> {
        let holder = |presented: Hash| {
            let key = self.clients.get(*self.index.get(&prefix(presented))?)?;
            bool::from(key.hash?.ct_eq(&presented)).then(|| key.client.clone())
        };
        presented(headers)
            .find_map(holder)
            .ok_or_else(|| unauthenticated(headers, "client key"))
    }

    pub fn admin(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        if presented(headers).any(|key| self.admin.ct_eq(&key).into()) {
            return Ok(());
        }
        Err(match self.client(headers) {
            Ok(_) => Refusal::forbidden(
                "admin_token_required",
                "this route takes the admin token, not a client key",
            ),
            Err(_) => unauthenticated(headers, "admin token"),
        })
    }
}

const fn prefix([a, b, c, d, e, f, g, h, ..]: Hash) -> u64 {
    u64::from_le_bytes([a, b, c, d, e, f, g, h])
}

pub fn hash(key: &str) -> Hash {
    Sha256::digest(key).into()
}

/// Both headers are tried, because some clients fill one of them with a placeholder.
fn presented(headers: &HeaderMap) -> impl Iterator<Item = Hash> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let bearer = text(header::AUTHORIZATION.as_str())
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, key)| key.trim());
    bearer.into_iter().chain(text("x-api-key")).map(hash)
}

fn unauthenticated(headers: &HeaderMap, what: &str) -> Refusal {
    let message = match presented(headers).next() {
        Some(_) => format!("the {what} is not one that this gateway knows"),
        None => format!("no {what} was sent, as `Authorization: Bearer` or `x-api-key`"),
    };
    Refusal::new(Kind::Unauthenticated, message)
}
