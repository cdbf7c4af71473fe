//! Who is calling. A presented key is hashed, compared in constant time, and never repeated.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, header, request::Parts},
};
use brama_actors::{Kind, Refusal};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{App, exchange::Refused};

type Hash = [u8; 32];

pub struct Keys {
    admin: Hash,
    clients: Vec<Client>,
}

pub struct Client {
    pub name: Arc<str>,
    key: Hash,
    /// Patterns in which `*` stands for anything; `None` allows every model.
    models: Option<Vec<String>>,
}

/// Proof that the request carries the admin token.
pub struct Admin;

impl Keys {
    pub fn new(admin: &SecretString, clients: Vec<Client>) -> Self {
        let admin = hash(admin.expose_secret());
        Self { admin, clients }
    }

    pub fn client(&self, headers: &HeaderMap) -> Result<&Client, Refusal> {
        let holder = |key: Hash| {
            // No early exit, so that timing does not tell which key came close.
            let holders = self.clients.iter().filter(|c| c.key.ct_eq(&key).into());
            holders.fold(None, |_, client| Some(client))
        };
        let found = presented(headers).find_map(holder);
        found.ok_or_else(|| unauthenticated(headers, "client key"))
    }

    fn admin(&self, headers: &HeaderMap) -> Result<Admin, Refusal> {
        if presented(headers).any(|key| self.admin.ct_eq(&key).into()) {
            return Ok(Admin);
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
    pub fn new(name: &str, key: &SecretString, models: Option<Vec<String>>) -> Self {
        Self {
            name: name.into(),
            key: hash(key.expose_secret()),
            models,
        }
    }

    pub fn may_use(&self, model: &str) -> bool {
        let allows = |pattern: &String| {
            wildmatch::WildMatchPattern::<'*', '\0'>::new(pattern).matches(model)
        };
        self.models
            .as_ref()
            .is_none_or(|models| models.iter().any(allows))
    }
}

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refused> {
        Ok(app.keys.admin(&parts.headers)?)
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
