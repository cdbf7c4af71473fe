//! Sealed grants. Unlike the rest of the ledger they are written at once, since a rotation waits
//! for each step. Only a new grant that the database has refused is written behind.

use std::collections::BTreeMap;

use brama_actors::{AccountId, ports::Ledger};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sqlx::{AnyExecutor, query, query_as};
use tokio::time::timeout;

use super::{MAX_WAIT_FOR_RESERVE, Store, Topic};
use crate::database::{Connection, undecodable};

/// New grants that wait for the writer. Each may replace only the generation just before its own.
pub(super) type PendingGrants = BTreeMap<AccountId, GrantRow<String>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GrantRow<Notes> {
    /// Counts the grants that this account has had.
    pub generation: i64,
    pub sealed: Option<String>,
    pub notes: Notes,
}

impl<Notes: Serialize> GrantRow<Notes> {
    fn encoded(&self) -> sqlx::Result<GrantRow<String>> {
        Ok(GrantRow {
            generation: self.generation,
            sealed: self.sealed.clone(),
            notes: serde_json::to_string(&self.notes).map_err(undecodable)?,
        })
    }
}

impl Store {
    pub async fn grant<N: DeserializeOwned + Default>(
        &self,
        account: &AccountId,
    ) -> sqlx::Result<GrantRow<N>> {
        // Read before the database, so that a commit between the two reads cannot hide the grant.
        let pending = self.uncommitted_grant(account);
        let row = query_as("SELECT generation, sealed, notes FROM grants WHERE account = $1");
        let row: Option<(i64, Option<String>, String)> =
            row.bind(&**account).fetch_optional(&self.db).await?;
        let (generation, sealed, notes) = match (row, pending) {
            (None, _) => return Ok(GrantRow::default()),
            (Some((stored, ..)), Some(next)) if next.generation == stored + 1 => {
                (next.generation, next.sealed, next.notes)
            }
            (Some(row), _) => row,
        };
        Ok(GrantRow {
            generation,
            sealed,
            notes: serde_json::from_str(&notes).map_err(undecodable)?,
        })
    }

    /// Compare-and-swap: writes `row` only if the stored generation is `expected`, and says whether
    /// it did.
    pub async fn put_grant(
        &self,
        account: &AccountId,
        expected: i64,
        row: &GrantRow<impl Serialize>,
    ) -> sqlx::Result<bool> {
        let stored = put(self.writable().await?, account, expected, &row.encoded()?).await?;
        if self.is_shared && row.generation != expected {
            // Only a hint: a node that misses it reads the row under the claim before it refreshes.
            let _ = self.announce(Topic::Grants).await;
        }
        Ok(stored)
    }

    /// Queues the account's next grant for the writer, and returns once it is in the reserve. True
    /// if the gateway may now stop safely; never with a shared database, because other nodes cannot
    /// read this node's reserve.
    pub async fn put_grant_later(
        &self,
        account: &AccountId,
        row: &GrantRow<impl Serialize>,
    ) -> sqlx::Result<bool> {
        {
            let row = row.encoded()?;
            let mut cache = self.cache();
            cache.change_critical().grants.insert(account.clone(), row);
            self.request_write(&mut cache);
        }
        // The reserve first: the database has just failed, and may take seconds to do so again.
        let reserved = timeout(MAX_WAIT_FOR_RESERVE, self.fill_reserve()).await;
        let is_reserved = matches!(reserved, Ok(Ok(())));
        if !is_reserved {
            self.durable().await;
        }
        Ok(is_reserved && !self.is_shared)
    }

    pub fn has_uncommitted_grant(&self, account: &AccountId) -> bool {
        self.uncommitted_grant(account).is_some()
    }

    pub async fn until_grant_committed(&self, account: &AccountId) {
        let mut rounds = self.status.subscribe();
        while self.has_uncommitted_grant(account) && rounds.changed().await.is_ok() {}
    }

    pub async fn generations(&self) -> sqlx::Result<Vec<(String, i64)>> {
        query_as("SELECT account, generation FROM grants")
            .fetch_all(&self.db)
            .await
    }

    fn uncommitted_grant(&self, account: &AccountId) -> Option<GrantRow<String>> {
        let cache = self.cache();
        let rows = cache
            .uncommitted()
            .filter_map(|critical| critical.grants.get(account));
        rows.last().cloned()
    }
}

pub(super) async fn write(db: &mut Connection, pending: &PendingGrants) -> sqlx::Result<()> {
    for (account, row) in pending {
        if put(&mut *db, account, row.generation - 1, row).await? {
            continue;
        }
        // The write that seemed to fail may have stored it.
        let same = query("SELECT account FROM grants WHERE account = $1 AND sealed = $2");
        let same = same.bind(&**account).bind(&row.sealed);
        if same.fetch_optional(&mut *db).await?.is_none() {
            tracing::warn!(account = &**account, "waiting_grant_dropped");
        }
    }
    Ok(())
}

async fn put(
    db: impl AnyExecutor<'_>,
    account: &AccountId,
    expected: i64,
    row: &GrantRow<String>,
) -> sqlx::Result<bool> {
    let put = query(
        "UPDATE grants SET generation = $3, sealed = $4, notes = $5 WHERE account = $1 AND generation = $2",
    );
    let put = put.bind(&**account).bind(expected).bind(row.generation);
    let put = put.bind(&row.sealed).bind(&row.notes);
    Ok(put.execute(db).await?.rows_affected() == 1)
}
