//! Authenticates callers. A presented key is hashed, compared in constant time, and never echoed.

use std::sync::Arc;

use axum::http::{HeaderMap, header};
use brama_actors::{Kind, Refusal, time};
use brama_credentials::{SecretError, generated_secret};
use brama_store::{
    FormerKey, StoredKey,
    state_dir::{self, StateDir},
};
use foldhash::HashMap;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use utoipa::ToSchema;

use super::{Admin, Client, ClientLimits, Teams, key_ended};

const GENERATED_CLIENT: &str = "default";
/// Where Anthropic's, Google's and Azure's clients put a key.
const KEY_HEADERS: [&str; 3] = ["x-api-key", "x-goog-api-key", "api-key"];

pub type Hash = [u8; 32];

/// The keys that the config points to.
pub struct ConfiguredKeys {
    pub admin: Option<Hash>,
    pub named_admins: Vec<(Admin, Hash)>,
    pub clients: Vec<(Arc<Client>, Hash)>,
}

pub struct Keys {
    admins: Vec<(Admin, Hash)>,
    clients: Vec<Key>,
    /// By the first bytes of the hash, which say nothing about the key.
    secrets: HashMap<u64, Secret>,
}

pub struct Key {
    pub client: Arc<Client>,
    pub origin: Origin,
    /// `None` once revoked.
    pub hash: Option<Hash>,
}

/// A secret that is a client's, or was.
struct Secret {
    hash: Hash,
    name: Arc<str>,
    /// `None` once the key is revoked.
    client: Option<Arc<Client>>,
    /// Set once it has been rotated out.
    ends_at: Option<Timestamp>,
}

/// A refused key, with its client's name if it ever had one.
pub struct Rejected {
    pub client: Option<Arc<str>>,
    pub refusal: Box<Refusal>,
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
        teams: &Teams,
        stored: Vec<StoredKey<ClientLimits>>,
        former: Vec<FormerKey>,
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
        let mut admins = configured.named_admins.clone();
        admins.push((Admin::default(), admin));

        let mut clients: Vec<_> = configured
            .clients
            .iter()
            .map(|(client, hash)| Key {
                // Its team may have been given a budget since the config was read.
                client: Arc::new(Client::new(
                    &client.name,
                    client.spender(),
                    client.limits.clone(),
                    teams,
                )),
                origin: Origin::Config,
                hash: Some(*hash),
            })
            .collect();
        if clients.is_empty() && !stored.iter().any(|key| key.name == GENERATED_CLIENT) {
            let name = GENERATED_CLIENT;
            let secret = generated_secret(state, state_dir::CLIENT_KEY, "brama-")?;
            clients.push(Key {
                client: Arc::new(Client::new(name, name, ClientLimits::default(), teams)),
                origin: Origin::Generated,
                hash: Some(hashed(&secret)),
            });
        }
        clients.extend(stored.into_iter().map(|key| Key {
            hash: key.hash.and_then(|hash| hex::FromHex::from_hex(hash).ok()),
            client: Arc::new(Client::new(&key.name, &key.spender, key.limits, teams)),
            origin: Origin::Created,
        }));
        Ok(Self {
            admins,
            secrets: secrets(&clients, former),
            clients,
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Key> {
        self.clients.iter()
    }

    /// Revoked ones count, since what they stored is still theirs.
    pub fn has_several(&self) -> bool {
        self.clients.len() > 1
    }

    /// Those that are not revoked.
    pub fn live(&self) -> impl Iterator<Item = &Key> {
        self.all().filter(|key| !key.is_revoked())
    }

    pub fn named(&self, name: &str) -> Option<&Key> {
        self.live().find(|key| *key.client.name == *name)
    }

    /// Whether this is an admin token, or a secret that opens a key or may do so again.
    pub fn is_taken(&self, hash: &Hash) -> bool {
        let is_open = |secret: &Secret| {
            secret.client.is_some() && secret.ends_at.is_none_or(|end| end > Timestamp::now())
        };
        self.admins.iter().any(|(_, token)| token == hash)
            || self.secret(*hash).is_some_and(is_open)
    }

    /// When an earlier key of this name, which may have been someone else's, was revoked.
    pub fn namesake_revoked_at(&self, name: &str) -> Option<Timestamp> {
        let revoked = self
            .secrets
            .values()
            .filter(|secret| secret.client.is_none() && *secret.name == *name);
        revoked.filter_map(|secret| secret.ends_at).max()
    }

    pub fn has_ended(&self, hash: &Hash) -> bool {
        self.secret(*hash).is_some() && !self.is_taken(hash)
    }

    pub fn client(&self, headers: &HeaderMap) -> Result<Arc<Client>, Rejected> {
        let mut rejected = None;
        for secret in presented(headers).filter_map(|hash| self.secret(hash)) {
            match secret.holder() {
                Ok(client) => return Ok(client),
                Err(refusal) => {
                    rejected.get_or_insert(Rejected {
                        client: Some(secret.name.clone()),
                        refusal: refusal.into(),
                    });
                }
            }
        }
        Err(rejected.unwrap_or_else(|| Rejected {
            client: None,
            refusal: unauthenticated(headers, "client key").into(),
        }))
    }

    pub fn admin(&self, headers: &HeaderMap) -> Result<Admin, Refusal> {
        let holder = |presented: Hash| {
            self.admins
                .iter()
                .find(|(_, token)| token.ct_eq(&presented).into())
        };
        if let Some((admin, _)) = presented(headers).find_map(holder) {
            return Ok(admin.clone());
        }
        Err(match self.client(headers) {
            Ok(_) => Refusal::forbidden(
                "admin_token_required",
                "this route takes the admin token, not a client key",
            ),
            Err(_) => unauthenticated(headers, "admin token"),
        })
    }

    fn secret(&self, presented: Hash) -> Option<&Secret> {
        let secret = self.secrets.get(&prefix(presented));
        secret.filter(|secret| secret.hash.ct_eq(&presented).into())
    }
}

impl Secret {
    fn holder(&self) -> Result<Arc<Client>, Refusal> {
        let revoked = || key_ended(&self.name, "was revoked");
        let client = self.client.as_ref().ok_or_else(revoked)?;
        client.ensure_unexpired()?;
        match self.ends_at.filter(|end| *end <= Timestamp::now()) {
            None => Ok(client.clone()),
            Some(at) => {
                let fate = format!("was rotated, and this secret ended at {}", time::utc(at));
                Err(key_ended(&self.name, &fate))
            }
        }
    }
}

impl From<Rejected> for Refusal {
    fn from(rejected: Rejected) -> Self {
        *rejected.refusal
    }
}

/// The current secrets come last, so that one which is in use again counts as current.
fn secrets(keys: &[Key], former: Vec<FormerKey>) -> HashMap<u64, Secret> {
    let live = keys.iter().filter_map(|key| Some((key, key.hash?)));
    let created = live
        .clone()
        .filter(|(key, _)| key.origin == Origin::Created);
    let by_spender: HashMap<_, _> = created
        .map(|(key, _)| (&*key.client.allowance.owner.spender, &key.client))
        .collect();
    let former = former.into_iter().filter_map(|former| {
        Some(Secret {
            hash: hex::FromHex::from_hex(&former.hash).ok()?,
            client: by_spender.get(&*former.spender).copied().cloned(),
            name: former.name.into(),
            ends_at: Some(Timestamp::from_millisecond(former.ends_at_ms).ok()?),
        })
    });
    let current = live.map(|(key, hash)| Secret {
        hash,
        name: key.client.name.clone(),
        client: Some(key.client.clone()),
        ends_at: None,
    });
    former
        .chain(current)
        .map(|secret| (prefix(secret.hash), secret))
        .collect()
}

const fn prefix([a, b, c, d, e, f, g, h, ..]: Hash) -> u64 {
    u64::from_le_bytes([a, b, c, d, e, f, g, h])
}

pub fn hash(key: &str) -> Hash {
    Sha256::digest(key).into()
}

/// Every header is tried, because some clients fill one of them with a placeholder.
fn presented(headers: &HeaderMap) -> impl Iterator<Item = Hash> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let bearer = (headers.get(header::AUTHORIZATION))
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, key)| key.trim());
    bearer
        .into_iter()
        .chain(KEY_HEADERS.into_iter().filter_map(text))
        .map(hash)
}

pub fn has_key(headers: &HeaderMap) -> bool {
    headers.contains_key(header::AUTHORIZATION)
        || KEY_HEADERS.iter().any(|name| headers.contains_key(*name))
}

fn unauthenticated(headers: &HeaderMap, what: &str) -> Refusal {
    let message = match presented(headers).next() {
        Some(_) => format!("the {what} is not one that this gateway knows"),
        None => format!(
            "no {what} was sent, as `Authorization: Bearer`, `x-api-key`, `x-goog-api-key` or `api-key`"
        ),
    };
    Refusal::new(Kind::Unauthenticated, message)
}
