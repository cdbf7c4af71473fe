//! Accounts added through the admin routes.

use std::num::NonZeroU32;

use brama_actors::{AccountId, ProviderId};
use serde::{Deserialize, Serialize};
use sqlx::{query, query_as, query_scalar};

use super::{Period, Store};
use crate::database::{Db, Location, StoreError, undecodable};

/// The stored format of an added account.
#[derive(Clone, Serialize, Deserialize)]
pub struct AccountDefinition {
    pub provider: ProviderId,
    pub priority: u32,
    pub max_concurrent: Option<NonZeroU32>,
    pub holds: StoredCredential,
    /// In billionths of a US dollar.
    #[serde(default)]
    pub budget: Option<u64>,
    #[serde(default)]
    pub budget_period: Period,
    /// What its spending is counted under, so that a namesake starts at zero. Older accounts have none.
    #[serde(default)]
    pub spender: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredCredential {
    Nothing,
    SealedKey(String),
    Grant,
    VaultItem(String),
}

impl Store {
    pub async fn added_accounts(&self) -> sqlx::Result<Vec<(AccountId, AccountDefinition)>> {
        added(&self.db).await
    }

    /// Adds the account together with its grant, if it has one; false if the id is taken.
    pub async fn add_account(
        &self,
        id: &AccountId,
        definition: &AccountDefinition,
        sealed_grant: Option<&str>,
    ) -> sqlx::Result<bool> {
        let definition = serde_json::to_string(definition).map_err(undecodable)?;
        let add =
            query("INSERT INTO accounts (id, definition) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        let grant = query(
            "INSERT INTO grants AS held (account, sealed) VALUES ($1, $2)
             ON CONFLICT (account) DO UPDATE SET sealed = $2, generation = held.generation + 1",
        );
        let add = add.bind(&**id).bind(definition);
        let grant = grant.bind(&**id).bind(sealed_grant);
        self.change_registry(add, Some(grant)).await
    }

    /// False if the account is gone, or another node has changed it meanwhile.
    pub async fn update_account(
        &self,
        id: &AccountId,
        change: impl FnOnce(&mut AccountDefinition),
    ) -> sqlx::Result<bool> {
        let read = query_scalar("SELECT definition FROM accounts WHERE id = $1").bind(&**id);
        let Some(before): Option<String> = read.fetch_optional(&self.db).await? else {
            return Ok(false);
        };
        let mut definition = serde_json::from_str(&before).map_err(undecodable)?;
        change(&mut definition);
        let after = serde_json::to_string(&definition).map_err(undecodable)?;
        let update = query("UPDATE accounts SET definition = $3 WHERE id = $1 AND definition = $2");
        self.change_registry(update.bind(&**id).bind(before).bind(after), None)
            .await
    }

    /// Removes the account and its key, and keeps its usage. A grant is stored by id alone, so it
    /// may be that of a configured account.
    pub async fn remove_account(&self, id: &AccountId, with_grant: bool) -> sqlx::Result<()> {
        let remove = query("DELETE FROM accounts WHERE id = $1").bind(&**id);
        let erase = query(
            "UPDATE grants SET sealed = NULL, generation = generation + 1 WHERE account = $1",
        );
        let erase = erase.bind(&**id);
        self.change_registry(remove, with_grant.then_some(erase))
            .await
            .map(drop)
    }

    pub async fn holds_sealed_secrets(&self) -> sqlx::Result<bool> {
        holds_sealed_secrets(&self.db).await
    }
}

impl Location {
    /// Without opening the ledger for use.
    pub async fn holds_sealed_secrets(&self) -> Result<bool, StoreError> {
        let db = Db::new(self.connect().await?, self.is_shared());
        let holds = holds_sealed_secrets(&db).await;
        db.close().await;
        holds.map_err(|error| self.unusable(error))
    }
}

async fn added(db: &Db) -> sqlx::Result<Vec<(AccountId, AccountDefinition)>> {
    let rows = query_as("SELECT id, definition FROM accounts ORDER BY id").fetch_all(db);
    let read = |(id, definition): (String, String)| {
        Ok((
            id.as_str().into(),
            serde_json::from_str(&definition).map_err(undecodable)?,
        ))
    };
    rows.await?.into_iter().map(read).collect()
}

async fn holds_sealed_secrets(db: &Db) -> sqlx::Result<bool> {
    let grants = query_scalar("SELECT COUNT(sealed) FROM grants").fetch_one(db);
    let grants: i64 = grants.await?;
    let sealed =
        |(_, added): &(_, AccountDefinition)| matches!(added.holds, StoredCredential::SealedKey(_));
    Ok(grants > 0 || added(db).await?.iter().any(sealed))
}
