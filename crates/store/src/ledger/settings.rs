//! Small named values: model lists, task scores, alerts already sent, the master key's check.

use sqlx::{query, query_as, query_scalar};

use super::Store;
use crate::database::{Db, Location, StoreError};

impl Store {
    pub async fn setting(&self, name: &str) -> sqlx::Result<Option<String>> {
        read(&self.db, name).await
    }

    pub async fn settings(&self, prefix: &str) -> sqlx::Result<Vec<(String, String)>> {
        query_as("SELECT name, value FROM settings WHERE name LIKE $1")
            .bind(format!("{prefix}%"))
            .fetch_all(&self.db)
            .await
    }

    /// False if it was set already.
    pub async fn set_if_absent(&self, name: &str, value: &str) -> sqlx::Result<bool> {
        let set =
            query("INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        Ok(set
            .bind(name)
            .bind(value)
            .execute(self.writable().await?)
            .await?
            .rows_affected()
            == 1)
    }

    /// False if it was not set.
    pub async fn unset(&self, name: &str) -> sqlx::Result<bool> {
        Ok(query("DELETE FROM settings WHERE name = $1")
            .bind(name)
            .execute(self.writable().await?)
            .await?
            .rows_affected()
            == 1)
    }

    pub async fn set(&self, name: &str, value: &str) -> sqlx::Result<()> {
        let set = query(
            "INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2",
        );
        set.bind(name)
            .bind(value)
            .execute(self.writable().await?)
            .await
            .map(drop)
    }
}

impl Location {
    /// One setting, without opening the ledger for use.
    pub async fn setting(&self, name: &str) -> Result<Option<String>, StoreError> {
        self.check().await?;
        let db = Db::new(self.connect().await?, self.is_shared());
        let value = read(&db, name).await;
        db.close().await;
        value.map_err(|error| self.unusable(error))
    }
}

pub(super) async fn read(db: &Db, name: &str) -> sqlx::Result<Option<String>> {
    let value = query_scalar("SELECT value FROM settings WHERE name = $1");
    value.bind(name).fetch_optional(db).await
}
