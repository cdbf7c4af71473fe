//! Who is calling. A presented key is hashed, compared in constant time, and never repeated.

use std::{sync::Arc, time::Duration};

use axum::http::{HeaderMap, header};
use brama_actors::{Kind, ProviderId, Refusal, Route};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{
    Config,
    state_dir::{self, StateDir, StateError},
};

type Hash = [u8; 32];
type Pattern = wildmatch::WildMatchPattern<'*', '\0'>;

pub struct Keys {
    admin: Hash,
    clients: Vec<(Hash, Arc<Client>)>,
}

#[derive(Debug, Default)]
pub struct Client {
    pub name: Arc<str>,
    /// Routes and names, in which `*` stands for anything; `None` allows every model.
    pub models: Option<Vec<String>>,
    /// How long its requests wait for a cure unless they say less.
    pub max_wait: Option<Duration>,
}

impl Keys {
    /// What the config lacks is generated into the state folder.
    pub fn new(config: &Config, state: &StateDir) -> Result<Self, StateError> {
        let hashed = |key: &SecretString| hash(key.expose_secret());
        let admin = match &config.admin_token {
            Some(token) => hashed(token),
            None => hashed(&state.secret(state_dir::ADMIN_TOKEN, "brama-admin-")?),
        };
        let mut clients: Vec<_> = config
            .clients
            .iter()
            .map(|entry| (hashed(&entry.key.value), entry.client.clone()))
            .collect();
        if clients.is_empty() {
            let client = Client {
                name: "default".into(),
                ..Client::default()
            };
            clients.push((
                hashed(&state.secret(state_dir::CLIENT_KEY, "brama-")?),
                Arc::new(client),
            ));
        }
        Ok(Self { admin, clients })
    }

    pub fn client(&self, headers: &HeaderMap) -> Result<Arc<Client>, Refusal> {
        let holder = |key: Hash| {
            // No early exit, so that timing does not tell which key came close.
            let holders = self
                .clients
                .iter()
                .filter(|(known, _)| known.ct_eq(&key).into());
            holders.fold(None, |_, (_, client)| Some(client.clone()))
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

impl Client {
    /// For what the admin token asks.
    pub fn operator() -> Self {
        Self {
            name: "operator".into(),
            ..Self::default()
        }
    }

    pub fn may_use(&self, name: &str) -> bool {
        self.models.as_ref().is_none_or(|models| {
            models
                .iter()
                .any(|pattern| Pattern::new(pattern).matches(name))
        })
    }

    pub fn may_use_route(&self, route: &Route) -> bool {
        self.models.is_none() || self.may_use(&route.to_string())
    }

    /// Whether `name` may resolve to `route`.
    pub fn may_select(&self, route: &Route, name: &str) -> bool {
        self.may_use_route(route) || self.has_only_names() && self.may_use(name)
    }

    /// Whether `name` could resolve to any route of `provider`.
    pub fn may_reach(&self, provider: &ProviderId, name: &str) -> bool {
        let reaches = |pattern: &String| match pattern.split_once('/') {
            Some((providers, _)) => Pattern::new(providers).matches(provider),
            None => pattern.contains('*'),
        };
        self.models
            .as_ref()
            .is_none_or(|models| models.iter().any(reaches))
            || self.has_only_names() && self.may_use(name)
    }

    /// An allowlist without a route restricts what is asked for, and not what that resolves to.
    fn has_only_names(&self) -> bool {
        self.models
            .iter()
            .flatten()
            .all(|pattern| !pattern.contains('/'))
    }
}

fn hash(key: &str) -> Hash {
    Sha256::digest(key).into()
}

/// Both places count, because some clients fill one of them with a placeholder.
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
