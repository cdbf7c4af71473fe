//! Records an attempt in the metrics, usage, client budget and log, however it ended.
//!
//! A running call is counted as it goes, by estimate, so that a crash does not make it free. Its
//! last entry replaces the earlier ones.

use std::{
    pin::Pin,
    sync::Arc,
    time::{Duration, Instant},
};

use brama_actors::Lease;
use brama_store::{CallUsage, Measured, Tally};
use jiff::Timestamp;
use tokio::time::timeout_at;

use super::{Attempt, Ending};
use crate::{
    conversation::sizes::Size,
    route_limiter::CalledRoute,
    tariff::{Counter, JOB_OUTPUT},
    telemetry::{Call, record, spans},
};

const COUNT_EVERY: Duration = Duration::from_millis(400);

/// What the ledger holds for an attempt so far.
pub(super) struct Counted {
    at: Instant,
    usage: CallUsage,
    model_exists: bool,
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let outcome = match self.ending {
            Ending::Completed => "served",
            Ending::Abandoned => "abandoned",
            Ending::Refused(kind) | Ending::Broken(kind) => kind.code(),
        };
        self.note_made_by_tools();
        let job_id = self.job_id().map(str::to_owned);
        if job_id.is_some() {
            self.summary.estimated_output = self.summary.estimated_output.max(JOB_OUTPUT);
        }
        let mut tally = self.count(job_id.is_some());
        self.budgets
            .charge(&self.client.allowance, tally.amount().tokens);
        if let Some((id, counted)) = job_id.zip(self.counted.take()) {
            self.open_job(id, counted.usage);
            // The log and the metrics cannot be corrected, so they wait for the real figures.
            tally = Tally::default();
            self.context.note_cost_unknown();
        }
        let request = &self.context.info;
        let route = &self.route;
        let account = &self.account;
        let summary = &self.summary;
        let usage = &summary.billed_usage();
        let metrics = &self.recorder.metrics;
        metrics.call(&Call {
            route: self.called_route(),
            account,
            endpoint: self.endpoint,
            system: self.provider.profile.otel_name(),
            outcome,
            failed: matches!(self.ending, Ending::Refused(_) | Ending::Broken(_)),
            took: self.began.elapsed(),
            first_output: self.first_output,
            usage,
        });
        metrics.cost(
            &request.client,
            request.team.as_deref().unwrap_or_default(),
            &self.called_route(),
            &tally,
        );
        self.conversations
            .remember(summary.reasoning.iter().copied(), account, route);
        self.note_stored(&summary.item_ids);

        spans::answered(&self.span, summary);
        spans::cost(&self.span, &tally);
        match self.ending {
            Ending::Completed => {
                if let Some(counted) = summary.usage.input.map(u64::from) {
                    let estimated = self.context.expected.input;
                    let sizes = &self.conversations.sizes;
                    sizes.note(
                        self.context.conversation,
                        route,
                        Size { estimated, counted },
                    );
                }
                if let Some(hold) = &mut self.hold {
                    hold.output = Some(tally.output_tokens).filter(|_| tally.requests > 0);
                }
                record::served(
                    request,
                    route,
                    account,
                    self.number,
                    usage,
                    self.context.cost(),
                );
                self.recorder.served(&self.context);
            }
            Ending::Abandoned => {
                if self.context.abandon() {
                    self.recorder
                        .abandoned(&self.context, Some((route, account)), usage);
                }
                if let Some(lease) = self.lease.take() {
                    lease.abandoned();
                }
            }
            Ending::Refused(_) | Ending::Broken(_) => {}
        }
    }
}

impl Attempt {
    /// Waits for the provider, and counts the call's input if that takes long.
    ///
    /// The caller pins the future, since one that is passed by value takes its room twice.
    pub async fn waiting_for<T>(&mut self, mut provider: Pin<&mut impl Future<Output = T>>) -> T {
        if self.counted.is_none() {
            match timeout_at((self.began + COUNT_EVERY).into(), &mut provider).await {
                Ok(reply) => return reply,
                Err(_) => self.count_progress(),
            }
        }
        provider.await
    }

    /// For a call that is still running.
    pub fn count_progress(&mut self) {
        let is_due = |counted: &Counted| counted.at.elapsed() >= COUNT_EVERY;
        if self.counted.as_ref().is_none_or(is_due) {
            self.count(true);
        }
    }

    fn called_route(&self) -> CalledRoute<'_> {
        let has_served = self.lease.as_ref().is_some_and(Lease::has_served);
        CalledRoute {
            route: &self.route,
            exists: has_served || self.summary.usage.input.is_some(),
            named: &self.snapshot.config.named_routes,
        }
    }

    /// Counts the call as it stands, and returns that.
    fn count(&mut self, is_running: bool) -> Tally {
        let (measured, tally) = self.tally(is_running);
        let exists = self.called_route().exists;
        // A model gets a row of its own only once the provider has served it.
        if let Some(unproven) = self.counted.take_if(|it| exists && !it.model_exists) {
            self.uncount(&unproven.usage);
        }
        let earlier = self.counted.take().map(|counted| counted.usage);
        let store = &self.recorder.store;
        let (bucket, periods) = match &earlier {
            Some(earlier) => (earlier.bucket.clone(), earlier.periods.clone()),
            None => {
                let now = Timestamp::now();
                (
                    self.recorder.bucket(
                        &self.context.info,
                        &self.client,
                        &self.called_route(),
                        &self.account,
                        now,
                    ),
                    store.periods(now),
                )
            }
        };
        let usage = CallUsage {
            bucket,
            periods,
            tally,
            measured,
        };
        if let Some(hold) = self.hold.as_mut().filter(|_| is_running) {
            hold.note_running(tally.amount());
        }
        store.count(&usage, earlier.as_ref(), self.spenders());
        let more = tally.minus(earlier.map(|it| it.tally).unwrap_or_default());
        self.context.outcome.lock().tally.add(more);
        self.counted = Some(Counted {
            at: Instant::now(),
            usage,
            model_exists: exists,
        });
        tally
    }

    fn uncount(&self, earlier: &CallUsage) {
        let nothing = CallUsage {
            tally: Tally::default(),
            measured: Measured::default(),
            ..earlier.clone()
        };
        self.recorder
            .store
            .count(&nothing, Some(earlier), self.spenders());
        let less = nothing.tally.minus(earlier.tally);
        self.context.outcome.lock().tally.add(less);
    }

    pub(super) fn spenders(&self) -> impl Iterator<Item = &Arc<str>> + Clone {
        let allowances = self.snapshot.allowances(&self.client, &self.account);
        allowances.map(|it| &it.owner.spender)
    }

    fn tally(&self, is_running: bool) -> (Measured, Tally) {
        let counter = Counter {
            tariff: &self.tariff,
            resources: &self.snapshot.resources,
            provider: &self.provider,
            route: &self.route,
            endpoint: self.context.info.endpoint,
        };
        let is_refused = matches!(self.ending, Ending::Refused(_));
        let expected = (!is_refused).then_some(self.context.expected);
        let (measured, tally) = counter.count(&self.summary, expected);
        let failures =
            (matches!(self.ending, Ending::Refused(_) | Ending::Broken(_)) && !is_running).into();
        let tally = Tally {
            failures,
            abandoned: (self.ending == Ending::Abandoned && !is_running).into(),
            unfinished: is_running.into(),
            ..tally
        };
        (
            Measured {
                failures,
                ..measured
            },
            tally,
        )
    }
}
