//! Sealed grants, and the claim that lets one holder at a time spend an account's refresh token.
//! Unlike the rest of the ledger these are written at once: a rotation waits for each step.

use std::time::Duration;

use brama_actors::AccountId;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{AssertSqlSafe, query, query_as};
use tokio::time::Instant;

use super::{Store, Topic};

/// Shorter than any outage in which a claim can run out.
const LONGEST_GAP_IN_CONTACT: Duration = Duration::from_secs(5);

/// The first and the last time that this node reached the database, with no gap between.
#[derive(Default)]
pub(super) struct Contact(Option<(Instant, Instant)>);

impl Contact {
    pub fn renew(&mut self) {
        let now = Instant::now();
        self.0 = Some((self.since().unwrap_or(now), now));
    }

    fn since(&self) -> Option<Instant> {
        let (first, last) = self.0?;
        (last.elapsed() < LONGEST_GAP_IN_CONTACT).then_some(first)
    }
}

#[derive(Clone, Default)]
pub struct GrantRow<Notes> {
    /// Counts the grants that this account has had.
    pub generation: i64,
    pub sealed: Option<String>,
    pub notes: Notes,
}

impl Store {
    pub async fn grant<N: DeserializeOwned + Default>(
        &self,
        account: &AccountId,
    ) -> sqlx::Result<GrantRow<N>> {
        let row = query_as("SELECT generation, sealed, notes FROM grants WHERE account = $1");
        let row: Option<(i64, Option<String>, String)> =
            row.bind(&**account).fetch_optional(&self.db).await?;
        let Some((generation, sealed, notes)) = row else {
            return Ok(GrantRow::default());
        };
        let notes = serde_json::from_str(&notes).map_err(super::undecodable)?;
        Ok(GrantRow {
            generation,
            sealed,
            notes,
        })
    }

    /// Writes `row` only if the stored one is still at generation `read`; says whether it was.
    pub async fn put_grant(
        &self,
        account: &AccountId,
        read: i64,
        row: &GrantRow<impl Serialize>,
    ) -> sqlx::Result<bool> {
        let notes = serde_json::to_string(&row.notes).map_err(super::undecodable)?;
        let put = query(
            "UPDATE grants SET generation = $3, sealed = $4, notes = $5 WHERE account = $1 AND generation = $2",
        );
        let put = put
            .bind(&**account)
            .bind(read)
            .bind(row.generation)
            .bind(&row.sealed)
            .bind(notes);
        let stored = put.execute(&self.db).await?.rows_affected() == 1;
        if self.is_shared && row.generation != read {
            // Only a hint: a node that misses it reads the row under the claim before it refreshes.
            let _ = self.announce(Topic::Grants).await;
        }
        Ok(stored)
    }

    pub async fn generations(&self) -> sqlx::Result<Vec<(String, i64)>> {
        query_as("SELECT account, generation FROM grants")
            .fetch_all(&self.db)
            .await
    }

    /// Takes or extends the claim, unless another holder's is still running.
    pub async fn claim(
        &self,
        account: &AccountId,
        holder: &str,
        term: Duration,
    ) -> sqlx::Result<bool> {
        // The database's clock, because the nodes' own may differ.
        let now = match self.is_shared {
            true => "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
            false => "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
        };
        // A claim that ran out in an outage says nothing about its holder, who may have a new grant
        // to store. So the holder gets a whole term from when the database answers again.
        let since = self.progress.borrow().contact.since();
        let may_take_over = !self.is_shared || since.is_some_and(|since| since.elapsed() >= term);
        let claim = query(AssertSqlSafe(format!(
            "INSERT INTO grants AS held (account, claim_holder, claim_until) VALUES ($1, $2, {now} + $3)
             ON CONFLICT (account) DO UPDATE SET claim_holder = $2, claim_until = {now} + $3
             WHERE held.claim_holder IS NULL OR held.claim_holder = $2
                 OR ({may_take_over} AND held.claim_until < {now})"
        )));
        let claim = claim
            .bind(&**account)
            .bind(holder)
            .bind(term.as_millis() as i64);
        Ok(claim.execute(&self.db).await?.rows_affected() == 1)
    }

    pub async fn release(&self, account: &AccountId, holder: &str) -> sqlx::Result<()> {
        let release =
            query("UPDATE grants SET claim_holder = NULL WHERE account = $1 AND claim_holder = $2");
        release
            .bind(&**account)
            .bind(holder)
            .execute(&self.db)
            .await
            .map(drop)
    }

    /// Only this process uses the database, so any claim in it is a dead process's.
    pub(super) async fn release_all(&self) -> sqlx::Result<()> {
        let release = query("UPDATE grants SET claim_holder = NULL WHERE claim_holder IS NOT NULL");
        release.execute(&self.db).await.map(drop)
    }
}
