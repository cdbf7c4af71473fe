//! Work that a provider goes on with after its call has ended. A job is counted by estimate until it
//! is settled, which happens once, whichever nodes try.

use std::sync::Arc;

use brama_actors::AccountId;
use serde::{Deserialize, Serialize};
use sqlx::{query, query_as, query_scalar};

use super::{CallUsage, Store, Topic, batch::Batch, spending, totals, usage};
use crate::database::{Connection, undecodable};

/// A stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    /// Of the request that began it.
    pub request_id: String,
    pub began_at_ms: i64,
    /// The provider's id for it, and that id's hash.
    pub id: String,
    pub mark: u64,
    /// The paths of the endpoint that began it, and of the one that its model calls are for.
    pub kind: String,
    pub endpoint: String,
    pub account: AccountId,
    pub owner: Arc<str>,
    pub spenders: Vec<Arc<str>>,
    /// By model, what has been counted for it.
    pub estimates: Vec<(Arc<str>, CallUsage)>,
}

impl Store {
    /// Its estimates must have been counted.
    pub fn open_job(&self, job: Job) {
        let cache = &mut *self.cache();
        cache.unwritten.jobs.push(job);
        self.request_write(cache);
        self.job_opened.notify_one();
    }

    /// Ends when this node has opened a job, and the ledger has it.
    pub async fn job_opened(&self) {
        self.job_opened.notified().await;
        self.flush().await;
    }

    /// The jobs whose checks come next, each with its time.
    pub async fn next_jobs(&self, limit: u16) -> sqlx::Result<Vec<(i64, Job)>> {
        let rows = query_as("SELECT check_at, job FROM jobs ORDER BY check_at LIMIT $1");
        let rows: Vec<(i64, String)> = rows.bind(i64::from(limit)).fetch_all(&self.db).await?;
        rows.iter()
            .map(|(at, job)| Ok((*at, decode(job)?)))
            .collect()
    }

    pub async fn jobs_for(&self, mark: u64) -> sqlx::Result<Vec<Job>> {
        let rows = query_scalar("SELECT job FROM jobs WHERE mark = $1").bind(mark.cast_signed());
        let rows: Vec<String> = rows.fetch_all(&self.db).await?;
        rows.iter().map(|job| decode(job)).collect()
    }

    /// Takes the check that is due, by setting the next. False if another node has taken it.
    pub async fn take_check(&self, job: &Job, due_ms: i64, next_ms: i64) -> sqlx::Result<bool> {
        let update = query("UPDATE jobs SET check_at = $3 WHERE request_id = $1 AND check_at = $2");
        let update = update.bind(&job.request_id).bind(due_ms).bind(next_ms);
        Ok(update
            .execute(self.writable().await?)
            .await?
            .rows_affected()
            == 1)
    }

    /// Replaces each of its estimates by what was `used`. False if it was settled already.
    pub async fn settle_job(&self, job: &Job, used: &[CallUsage]) -> sqlx::Result<bool> {
        let mut correction = Batch::default();
        for (used, (_, estimate)) in used.iter().zip(&job.estimates) {
            correction.count(used, Some(estimate), &job.spenders);
        }
        let db = self.writable().await?;
        let settling = db.with_timeout(async {
            let mut connection = db.acquire().await?;
            let mut transaction = connection.begin().await?;
            Topic::Usage.announce(&mut *transaction).await?;
            let removal = query("DELETE FROM jobs WHERE request_id = $1").bind(&job.request_id);
            if removal.execute(&mut *transaction).await?.rows_affected() == 0 {
                return transaction.rollback().await.map(|()| false);
            }
            totals::add(&mut transaction, &correction.totals).await?;
            usage::add(&mut transaction, &correction.hours).await?;
            spending::add(&mut transaction, &correction.spending).await?;
            transaction.commit().await.map(|()| true)
        });
        let is_settled = settling.await?;
        if self.is_shared {
            // The writer reads the new sums, as it reads any other node's.
            self.flush().await;
        } else if is_settled {
            let cache = &mut *self.cache();
            totals::merge(&mut cache.totals, correction.totals);
            cache.spending.merge(&correction.spending);
        }
        Ok(is_settled)
    }
}

fn decode(job: &str) -> sqlx::Result<Job> {
    serde_json::from_str(job).map_err(undecodable)
}

pub(super) async fn write(db: &mut Connection, jobs: &[Job]) -> sqlx::Result<()> {
    for job in jobs {
        let insert = query(
            "INSERT INTO jobs (request_id, mark, check_at, job) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        let insert = insert
            .bind(&job.request_id)
            .bind(job.mark.cast_signed())
            .bind(job.began_at_ms);
        insert
            .bind(serde_json::to_string(job).map_err(undecodable)?)
            .execute(&mut *db)
            .await?;
    }
    Ok(())
}
