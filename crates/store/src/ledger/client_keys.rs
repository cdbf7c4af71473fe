//! Client keys made with `brama keys create`. Only their hashes are kept.

use serde::{Serialize, de::DeserializeOwned};
use sqlx::{query, query_as};

use super::Store;
use crate::database::undecodable;

pub struct StoredKey<Limits> {
    pub name: String,
    /// `None` once revoked.
    pub hash: Option<String>,
    pub limits: Limits,
}

impl Store {
    pub async fn client_keys<L: DeserializeOwned>(&self) -> sqlx::Result<Vec<StoredKey<L>>> {
        let rows =
            query_as("SELECT name, hash, terms FROM client_keys ORDER BY name").fetch_all(&self.db);
        let read = |(name, hash, limits): (String, Option<String>, String)| {
            Ok(StoredKey {
                name,
                hash,
                limits: serde_json::from_str(&limits).map_err(undecodable)?,
            })
        };
        rows.await?.into_iter().map(read).collect()
    }

    /// False if the name belongs to a key that is not revoked.
    pub async fn create_key(
        &self,
        name: &str,
        hash: &str,
        limits: &impl Serialize,
    ) -> sqlx::Result<bool> {
        let create = query(
            "INSERT INTO client_keys AS held (name, hash, terms) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET hash = $2, terms = $3 WHERE held.hash IS NULL",
        );
        let limits = serde_json::to_string(limits).map_err(undecodable)?;
        let create = create.bind(name).bind(hash).bind(limits);
        self.change_registry(create, None).await
    }

    pub async fn revoke_key(&self, name: &str) -> sqlx::Result<()> {
        let revoke = query(
            "INSERT INTO client_keys (name, terms) VALUES ($1, '{}') ON CONFLICT (name) DO UPDATE SET hash = NULL",
        );
        self.change_registry(revoke.bind(name), None)
            .await
            .map(drop)
    }
}
