//! Whose each thing is that a provider stores, and which account has it.

use std::{collections::HashMap, sync::Arc};

use brama_actors::AccountId;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, query, query_as, query_scalar};

use super::Store;
use crate::database::{
    Connection,
    sums::{ROWS_PER_STATEMENT, placeholders},
};

/// Enough for the largest batch's results. While the ledger cannot be written, more are lost.
const MAX_UNWRITTEN: usize = 131_072;
const MARKS_PER_QUERY: usize = 1000;
const COLUMNS: &str = "mark, owner, kind, account, model, notes, created_at, expires_at";
/// The condition of the index by owner.
const IS_LISTED: &str = "kind <> '/responses'";

pub(super) type Changes = HashMap<(u64, Arc<str>), StoredId>;
type Columns = (i64, String, String, String, String, String, i64, i64);

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredId {
    /// The hash of the id.
    pub mark: u64,
    /// The client's spender, which outlasts a rotation and which no namesake shares.
    pub owner: Arc<str>,
    /// The path of the endpoint that made it.
    pub kind: Arc<str>,
    pub account: AccountId,
    pub model: Arc<str>,
    /// What Brama must remember of it, as JSON; otherwise empty.
    pub notes: String,
    pub created_at_us: i64,
    pub expires_at_ms: i64,
}

impl StoredId {
    pub(super) fn key(&self) -> (u64, Arc<str>) {
        (self.mark, self.owner.clone())
    }

    fn of(
        (mark, owner, kind, account, model, notes, created_at_us, expires_at_ms): Columns,
    ) -> Self {
        Self {
            mark: mark.cast_unsigned(),
            owner: owner.into(),
            kind: kind.into(),
            account: account.as_str().into(),
            model: model.into(),
            notes,
            created_at_us,
            expires_at_ms,
        }
    }
}

impl Store {
    pub fn put_stored_id(&self, id: StoredId) {
        let unwritten = &mut self.cache().unwritten.stored_ids;
        if unwritten.len() < MAX_UNWRITTEN {
            unwritten.insert(id.key(), id);
        }
    }

    /// Every owner's. Two providers may well give out the same id.
    pub async fn stored_ids(&self, marks: &[u64]) -> sqlx::Result<Vec<StoredId>> {
        let mut found = Vec::new();
        for marks in marks.chunks(MARKS_PER_QUERY) {
            let list =
                Vec::from_iter(marks.iter().map(|mark| mark.cast_signed().to_string())).join(",");
            let rows = query_as(AssertSqlSafe(format!(
                "SELECT {COLUMNS} FROM stored_ids WHERE mark IN ({list})"
            )));
            found.extend(
                rows.persistent(false)
                    .fetch_all(&self.db)
                    .await?
                    .into_iter()
                    .map(StoredId::of),
            );
        }
        Ok(found)
    }

    /// The clients that a release which recorded no owners has served since `since_ms`. Only those
    /// releases write `usage_hours`.
    pub async fn clients_without_owners(&self, since_ms: i64) -> sqlx::Result<Vec<String>> {
        query_scalar("SELECT DISTINCT client FROM usage_hours WHERE hour >= $1")
            .bind(since_ms)
            .fetch_all(&self.db)
            .await
    }

    /// One client's newest of a kind, newest first. Responses cannot be listed.
    pub async fn stored_ids_of(
        &self,
        owner: &str,
        kind: &str,
        limit: u32,
    ) -> sqlx::Result<Vec<StoredId>> {
        self.flush().await;
        let rows = query_as(AssertSqlSafe(format!(
            "SELECT {COLUMNS} FROM stored_ids WHERE owner = $1 AND kind = $2 AND {IS_LISTED}
             ORDER BY created_at DESC, mark LIMIT $3"
        )));
        let rows = rows.bind(owner).bind(kind).bind(i64::from(limit));
        Ok(rows
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .map(StoredId::of)
            .collect())
    }

    /// The accounts that have a client's files, conversations and batches, the one with the most first.
    pub async fn storing_accounts(&self, owner: &str) -> sqlx::Result<Vec<AccountId>> {
        let accounts = query_scalar(AssertSqlSafe(format!(
            "SELECT account FROM stored_ids WHERE owner = $1 AND {IS_LISTED}
             GROUP BY account ORDER BY COUNT(*) DESC, account"
        )));
        let accounts: Vec<String> = accounts.bind(owner).fetch_all(&self.readers).await?;
        Ok(accounts.iter().map(|id| id.as_str().into()).collect())
    }
}

pub(super) async fn write(db: &mut Connection, changes: &Changes) -> sqlx::Result<()> {
    for ids in Vec::from_iter(changes.values()).chunks(ROWS_PER_STATEMENT) {
        let mut upsert = query(AssertSqlSafe(format!(
            "INSERT INTO stored_ids ({COLUMNS}) VALUES {} ON CONFLICT (mark, owner) DO UPDATE SET
                 kind = excluded.kind, account = excluded.account, model = excluded.model,
                 notes = excluded.notes, expires_at = excluded.expires_at",
            placeholders(ids.len(), COLUMNS.split(',').count())
        )));
        for id in ids {
            upsert = upsert.bind(id.mark.cast_signed());
            for text in [&*id.owner, &id.kind, &id.account, &id.model, &id.notes] {
                upsert = upsert.bind(text);
            }
            upsert = upsert.bind(id.created_at_us).bind(id.expires_at_ms);
        }
        upsert.execute(&mut *db).await?;
    }
    Ok(())
}
