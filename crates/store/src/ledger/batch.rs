//! Changes that are committed together, and exactly once.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{query, query_scalar};

use super::{
    Topic, facts, grants, history, jobs, pins, requests, spending, stored_ids, totals, usage,
};
use crate::database::{Connection, Db};

#[derive(Default)]
pub(super) struct Batch {
    pub id: BatchId,
    pub critical: CriticalWrites,
    pub totals: totals::Totals,
    pub hours: usage::Hours,
    pub spending: spending::Spending,
    pub requests: Vec<requests::Block>,
    pub pins: pins::Changes,
    pub stored_ids: stored_ids::Changes,
    pub jobs: Vec<jobs::Job>,
    pub walks: history::Walks,
    pub entries: history::Entries,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct BatchId {
    pub run: String,
    /// Counts up within that run of the gateway.
    pub number: i64,
}

/// Changes that must survive a crash once they are reported. The reserve stores them in this form.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct CriticalWrites {
    pub facts: facts::Changes,
    pub grants: grants::PendingGrants,
}

impl BatchId {
    pub async fn is_committed(&self, db: &Db) -> sqlx::Result<bool> {
        let last = query_scalar("SELECT batch FROM receipts WHERE run = $1").bind(&self.run);
        let last: Option<i64> = last.fetch_optional(db).await?;
        Ok(last >= Some(self.number))
    }
}

impl CriticalWrites {
    pub fn is_empty(&self) -> bool {
        self.facts.is_empty() && self.grants.is_empty()
    }
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.critical.is_empty()
            && !self.has_usage()
            && self.walks.is_empty()
            && self.requests.is_empty()
            && self.entries.is_empty()
            && self.jobs.is_empty()
    }

    fn has_usage(&self) -> bool {
        !(self.totals.is_empty()
            && self.spending.spenders() == 0
            && self.pins.is_empty()
            && self.stored_ids.is_empty())
    }

    /// Idempotent, so it may be retried after any error, even one that hid a successful commit.
    pub async fn commit(&self, db: &Db) -> sqlx::Result<()> {
        let mut connection = db.acquire().await?;
        let mut transaction = connection.begin().await?;
        for (topic, changed) in [
            (Topic::Facts, !self.critical.facts.is_empty()),
            (Topic::Usage, self.has_usage()),
            (Topic::Grants, !self.critical.grants.is_empty()),
        ] {
            if changed {
                topic.announce(&mut *transaction).await?;
            }
        }
        if !self.write_receipt(&mut transaction).await? {
            return transaction.rollback().await;
        }
        facts::write(&mut transaction, &self.critical.facts).await?;
        grants::write(&mut transaction, &self.critical.grants).await?;
        totals::add(&mut transaction, &self.totals).await?;
        usage::add(&mut transaction, &self.hours).await?;
        spending::add(&mut transaction, &self.spending).await?;
        requests::write(&mut transaction, &self.requests).await?;
        pins::write(&mut transaction, &self.pins).await?;
        stored_ids::write(&mut transaction, &self.stored_ids).await?;
        jobs::write(&mut transaction, &self.jobs).await?;
        history::write(&mut transaction, &self.walks, &self.entries).await?;
        transaction.commit().await
    }

    /// False if the database has this batch already.
    async fn write_receipt(&self, db: &mut Connection) -> sqlx::Result<bool> {
        let upsert = query(
            "INSERT INTO receipts AS held (run, batch, written_at) VALUES ($1, $2, $3)
             ON CONFLICT (run) DO UPDATE SET batch = $2, written_at = $3 WHERE held.batch < $2",
        );
        let now = Timestamp::now().as_millisecond();
        let upsert = upsert.bind(&self.id.run).bind(self.id.number).bind(now);
        Ok(upsert.execute(db).await?.rows_affected() == 1)
    }
}
