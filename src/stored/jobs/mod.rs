//! Follows background responses and batches until they end, and then replaces their estimates by what
//! they used. It does not matter whether their callers ever come back.

mod results;

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::http::Method;

use brama_actors::{Kind, Refusal, RequestId, Route};
use brama_protocol::{Endpoint, segment, stored::Progress};
use brama_store::{CallUsage, Figures, HOUR_MS, Job, LogEntry, StoredId, Tally, Texts};
use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, Shared},
    stream,
};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{
    sync::Semaphore,
    time::{sleep, timeout},
};

use super::Stored;
use crate::{
    dispatch::SETTLED,
    ownership::{Origin, mark, unreadable},
    route_limiter::CalledRoute,
};

/// A job is checked each time that its age has grown by a tenth, within these bounds. Providers that
/// store nothing keep a background response for ten minutes.
const MIN_PAUSE_MS: i64 = 1000;
const MAX_PAUSE_MS: i64 = 60 * 1000;
/// A batch takes a day at most, so an older job is probably stuck.
const OVERDUE_MS: i64 = 2 * 24 * HOUR_MS;
const OVERDUE_PAUSE_MS: i64 = HOUR_MS;
/// A provider's 404 ends a job only at this age, since a new id may take a moment to be known.
const MIN_AGE_OF_GONE_MS: i64 = 10 * 60 * 1000;
/// No provider keeps results for longer.
const MAX_AGE_MS: i64 = 30 * 24 * HOUR_MS;
const JOBS_A_ROUND: u16 = 256;
const CHECKS_AT_ONCE: usize = 8;
const MAX_TURN: Duration = Duration::from_secs(2);
const DOWNLOADS_AT_ONCE: usize = 4;

type Check = Shared<BoxFuture<'static, Result<(), Refusal>>>;

/// This node's checks of jobs.
pub struct Checks {
    /// By request id.
    running: Mutex<HashMap<String, Check>>,
    downloads: Semaphore,
}

impl Default for Checks {
    fn default() -> Self {
        Self {
            running: Mutex::default(),
            downloads: Semaphore::new(DOWNLOADS_AT_ONCE),
        }
    }
}

impl Stored {
    pub async fn follow_jobs(self: Arc<Self>) {
        loop {
            let now = Timestamp::now().as_millisecond();
            let jobs = self.store.next_jobs(JOBS_A_ROUND).await.unwrap_or_default();
            let pause = jobs
                .first()
                .map_or(MAX_PAUSE_MS, |(at, _)| (at - now).clamp(0, MAX_PAUSE_MS));
            if pause > 0 {
                let _ = timeout(
                    Duration::from_millis(pause.unsigned_abs()),
                    self.store.job_opened(),
                )
                .await;
                continue;
            }
            let due = stream::iter(jobs.into_iter().filter(|(at, _)| *at <= now));
            due.for_each_concurrent(CHECKS_AT_ONCE, |(at, job)| self.take_turn(job, at))
                .await;
            // A ledger that takes no write must not be asked in a tight loop.
            sleep(Duration::from_millis(MIN_PAUSE_MS.unsigned_abs() / 4)).await;
        }
    }

    async fn take_turn(self: &Arc<Self>, job: Job, due_ms: i64) {
        let now = Timestamp::now().as_millisecond();
        let age = now - job.began_at_ms;
        let longest = if age > OVERDUE_MS {
            OVERDUE_PAUSE_MS
        } else {
            MAX_PAUSE_MS
        };
        let next = now + (age / 10).clamp(MIN_PAUSE_MS, longest);
        if matches!(self.store.take_check(&job, due_ms, next).await, Ok(true)) {
            // A long download goes on by itself, and holds up no other job.
            let _ = timeout(MAX_TURN, self.join_check(job)).await;
        }
    }

    /// What has been deleted can no longer be counted, so a response that still runs is cancelled first.
    pub(super) async fn settle_before_deleting(
        self: &Arc<Self>,
        own: &StoredId,
    ) -> Result<(), Refusal> {
        self.store.flush().await;
        // A batch's result file has that batch's mark as its notes.
        let mark = own.notes.parse().unwrap_or(own.mark);
        let settling = async {
            self.check_all(mark).await?;
            let running = self.store.jobs_for(mark).await.map_err(unreadable)?;
            let Some(job) = running
                .first()
                .filter(|job| job.kind == Endpoint::Responses.path())
            else {
                return Ok(());
            };
            let snapshot = self.registry.snapshot();
            let holder = self.holder(&snapshot, &job.account).await?;
            // It may have ended meanwhile, which the next check shows.
            let _ = holder
                .ask(
                    Method::POST,
                    Endpoint::Responses,
                    &format!("/{}/cancel", segment(&job.id)),
                )
                .await;
            self.check_all(mark).await?;
            match self
                .store
                .jobs_for(mark)
                .await
                .map_err(unreadable)?
                .is_empty()
            {
                true => Ok(()),
                false => Err(Refusal::new(
                    Kind::DependencyUnavailable,
                    "the provider has yet to cancel it",
                )),
            }
        };
        match settling.await {
            Err(refusal) if refusal.kind != Kind::UnknownRecord => Err(refusal
                .reworded(|why| format!("its tokens must be counted before it is deleted: {why}"))),
            _ => Ok(()),
        }
    }

    /// A batch's result files belong to whoever the batch does.
    pub(super) async fn note_results(
        &self,
        batch: &StoredId,
        progress: &Progress<'_>,
    ) -> Result<(), Refusal> {
        let origin = Origin {
            owner: &batch.owner,
            endpoint: Endpoint::Files,
            account: &batch.account,
            model: &batch.model,
        };
        for id in progress
            .output_file_id
            .iter()
            .chain(&progress.error_file_id)
        {
            if self.ownership.own(&batch.owner, mark(id)).await?.is_none() {
                self.ownership.record(StoredId {
                    notes: batch.mark.to_string(),
                    ..origin.of(id)
                });
            }
        }
        Ok(())
    }

    pub(super) async fn check_all(self: &Arc<Self>, mark: u64) -> Result<(), Refusal> {
        for job in self.store.jobs_for(mark).await.map_err(unreadable)? {
            self.join_check(job).await?;
        }
        Ok(())
    }

    /// Starts a check of the job, unless one is running. It goes on if nobody waits for it.
    fn join_check(self: &Arc<Self>, job: Job) -> Check {
        let stored = self.clone();
        let mut running = self.checks.running.lock();
        let check = running.entry(job.request_id.clone()).or_insert_with(|| {
            let task = tokio::spawn(async move {
                let checked = stored.check(&job).await;
                stored.checks.running.lock().remove(&job.request_id);
                checked.inspect_err(|refusal| {
                    let (request_id, account, code) = (&*job.request_id, &*job.account, refusal.kind.code());
                    tracing::warn!(parent: None, request_id, account, code, detail = refusal.message, "job_check_failed");
                })
            });
            let crashed = |_| Err(Refusal::new(Kind::InternalError, "the check crashed"));
            task.map(move |ended| ended.unwrap_or_else(crashed)).boxed().shared()
        });
        check.clone()
    }

    /// Settles the job if it has ended. One that can never be read keeps its estimate.
    async fn check(&self, job: &Job) -> Result<(), Refusal> {
        let age = Timestamp::now().as_millisecond() - job.began_at_ms;
        let used = match self.used_by(job).await {
            Ok(Some(used)) => used,
            Err(refusal) if refusal.kind == Kind::UnknownRecord && age > MIN_AGE_OF_GONE_MS => {
                as_estimated(job)
            }
            _ if age > MAX_AGE_MS => as_estimated(job),
            unsettled => return unsettled.map(drop),
        };
        if self
            .store
            .settle_job(job, &used)
            .await
            .map_err(unreadable)?
        {
            for (used, (model, _)) in used.iter().zip(&job.estimates) {
                self.report(job, model, used, age);
            }
        }
        Ok(())
    }

    fn report(&self, job: &Job, model: &Arc<str>, used: &CallUsage, age_ms: i64) {
        let CallUsage { bucket, tally, .. } = used;
        let snapshot = self.registry.snapshot();
        let provider = bucket.model.split('/').next().unwrap_or_default().into();
        let route = Route {
            provider,
            model: model.clone(),
        };
        let called = CalledRoute {
            route: &route,
            exists: true,
            named: &snapshot.config.named_routes,
        };
        self.metrics
            .cost(&bucket.client, &bucket.team, &called, tally);
        self.metrics.tokens(&called, tally);
        let route = route.to_string();
        self.store.log_request(&LogEntry {
            texts: Texts {
                client: &bucket.client,
                team: &bucket.team,
                tags: &bucket.tags,
                endpoint: &job.kind,
                model: &route,
                route: &route,
                account: &job.account,
                result: SETTLED,
                ..Texts::default()
            },
            figures: Figures {
                id: RequestId::parse(&job.request_id)
                    .map(RequestId::to_bytes)
                    .unwrap_or_default(),
                duration: age_ms.max(0).unsigned_abs() * 1000,
                attempts: 1,
                ..tally.into()
            },
        });
        tracing::info!(
            parent: None,
            request_id = job.request_id,
            client = &*bucket.client,
            model = route,
            account = &*job.account,
            requests = tally.requests,
            input_tokens = tally.input_tokens,
            output_tokens = tally.output_tokens,
            estimated = tally.unmeasured_calls,
            "job_settled"
        );
    }
}

fn as_estimated(job: &Job) -> Vec<CallUsage> {
    let ended = |it: &CallUsage| CallUsage {
        tally: Tally {
            unfinished: 0,
            ..it.tally
        },
        ..it.clone()
    };
    job.estimates
        .iter()
        .map(|(_, estimate)| ended(estimate))
        .collect()
}
