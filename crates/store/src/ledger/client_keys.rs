//! Client keys made with `brama keys create`. Only their hashes are kept.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use sqlx::{Any, any::AnyArguments, query, query::Query, query_as};

use super::Store;
use crate::database::undecodable;

/// All that a node of format 2 can read in `terms`.
const FORMAT_2_TERMS: [&str; 6] = [
    "models",
    "accounts",
    "requests_per_minute",
    "token_budget",
    "budget_period",
    "max_wait",
];

pub struct StoredKey<Limits> {
    pub name: String,
    /// `None` once revoked.
    pub hash: Option<String>,
    /// The name that its spending is counted under.
    pub spender: String,
    pub limits: Limits,
}

/// A secret that was rotated out or revoked.
pub struct FormerKey {
    pub hash: String,
    pub name: String,
    pub spender: String,
    pub ends_at_ms: i64,
}

impl Store {
    pub async fn client_keys<L: DeserializeOwned>(&self) -> sqlx::Result<Vec<StoredKey<L>>> {
        let rows = query_as(
            "SELECT name, hash, COALESCE(spender, name), terms, more_terms FROM client_keys ORDER BY name",
        );
        let read = |(name, hash, spender, terms, more): (_, _, _, String, String)| {
            let mut terms: Map<_, _> = serde_json::from_str(&terms)?;
            terms.extend(serde_json::from_str::<Map<_, _>>(&more)?);
            let limits = serde_json::from_value(terms.into())?;
            Ok(StoredKey {
                name,
                hash,
                spender,
                limits,
            })
        };
        let keys = rows.fetch_all(&self.db).await?.into_iter().map(read);
        keys.collect::<Result<_, _>>().map_err(undecodable)
    }

    pub async fn former_keys(&self) -> sqlx::Result<Vec<FormerKey>> {
        let rows = query_as("SELECT hash, name, spender, ends_at FROM former_keys");
        let read = |(hash, name, spender, ends_at_ms)| FormerKey {
            hash,
            name,
            spender,
            ends_at_ms,
        };
        Ok(rows
            .fetch_all(&self.db)
            .await?
            .into_iter()
            .map(read)
            .collect())
    }

    /// False if the name belongs to a key that is not revoked.
    pub async fn create_key(&self, key: &StoredKey<impl Serialize>) -> sqlx::Result<bool> {
        let create = query(
            "INSERT INTO client_keys AS held (name, hash, terms, more_terms, spender)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (name) DO UPDATE SET hash = $2, terms = $3, more_terms = $4, spender = $5
             WHERE held.hash IS NULL",
        );
        self.change_registry(key.bind(create)?.bind(&key.spender), None)
            .await
    }

    /// False if the key has been revoked or rotated since it was read.
    pub async fn update_key(&self, key: &StoredKey<impl Serialize>) -> sqlx::Result<bool> {
        let update = query(
            "UPDATE client_keys SET terms = $3, more_terms = $4 WHERE name = $1 AND hash = $2",
        );
        self.change_registry(key.bind(update)?, None).await
    }

    /// No earlier secret outlasts `former`. False if that is no longer the key's secret.
    pub async fn rotate_key(&self, former: &FormerKey, hash: &str) -> sqlx::Result<bool> {
        let rotate = query("UPDATE client_keys SET hash = $3 WHERE name = $1 AND hash = $2");
        let rotate = rotate.bind(&former.name).bind(&former.hash).bind(hash);
        self.change_registry(rotate, [former.insert(), former.shorten_earlier()])
            .await
    }

    pub async fn revoke_key(&self, former: &FormerKey) -> sqlx::Result<()> {
        let revoke = query(
            "INSERT INTO client_keys (name, terms) VALUES ($1, '{}')
             ON CONFLICT (name) DO UPDATE SET hash = NULL",
        );
        self.change_registry(
            revoke.bind(&former.name),
            [former.insert(), former.shorten_earlier()],
        )
        .await
        .map(drop)
    }
}

impl<Limits: Serialize> StoredKey<Limits> {
    /// Binds the name, the hash, `terms` and `more_terms`.
    fn bind<'q>(
        &self,
        query: Query<'q, Any, AnyArguments>,
    ) -> sqlx::Result<Query<'q, Any, AnyArguments>> {
        let all = serde_json::to_value(&self.limits).and_then(serde_json::from_value::<Map<_, _>>);
        let given = all
            .map_err(undecodable)?
            .into_iter()
            .filter(|(_, value)| !value.is_null());
        let (terms, more): (Map<_, _>, Map<_, _>) = given
            .partition(|(name, value)| FORMAT_2_TERMS.contains(&name.as_str()) && value != "week");
        Ok(query
            .bind(&self.name)
            .bind(&self.hash)
            .bind(Value::from(terms).to_string())
            .bind(Value::from(more).to_string()))
    }
}

impl FormerKey {
    fn shorten_earlier(&self) -> Query<'_, Any, AnyArguments> {
        let shorten =
            query("UPDATE former_keys SET ends_at = $2 WHERE spender = $1 AND ends_at > $2");
        shorten.bind(&self.spender).bind(self.ends_at_ms)
    }

    fn insert(&self) -> Query<'static, Any, AnyArguments> {
        let upsert = query(
            "INSERT INTO former_keys (hash, name, spender, ends_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (hash) DO UPDATE SET name = $2, spender = $3, ends_at = $4",
        );
        upsert
            .bind(&self.hash)
            .bind(&self.name)
            .bind(&self.spender)
            .bind(self.ends_at_ms)
    }
}
