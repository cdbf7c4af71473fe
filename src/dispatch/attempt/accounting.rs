//! What an attempt adds to the metrics, the usage, its client's budget and the log, however it ended.
//!
//! A running stream is counted as it goes, by estimate, so that a crash does not make it free. Its
//! last entry replaces the earlier ones.

use std::time::{Duration, Instant};

use brama_store::{Bucket, CallUsage, HOUR_MS, Measured};

use super::{Attempt, Ending};
use crate::telemetry::{Label, record, spans};

const COUNT_STREAMS_EVERY: Duration = Duration::from_millis(400);

/// What the ledger holds for an attempt so far.
pub(super) struct Counted {
    at: Instant,
    usage: CallUsage,
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let outcome = match self.ending {
            Ending::Completed => "served",
            Ending::Abandoned => "abandoned",
            Ending::Refused(kind) | Ending::Broken(kind) => kind.code(),
        };
        let label = self.label();
        self.count(&label, false);
        let (errand, route, account) = (&self.errand, &self.route, &self.account);
        let (app, summary) = (&errand.app, &self.summary);
        app.metrics.call(&label, account, outcome, &summary.usage);
        app.conversations
            .remember(summary.reasoning.iter().copied(), account, route);
        self.note_stored(&summary.item_ids);
        spans::answered(&self.span, summary);
        match self.ending {
            Ending::Completed => {
                record::served(errand, route, account, self.number, &summary.usage)
            }
            Ending::Abandoned => {
                record::abandoned(errand, Some((route, account)), &summary.usage);
                if let Some(lease) = self.lease.take() {
                    lease.abandoned();
                }
            }
            Ending::Refused(_) | Ending::Broken(_) => {}
        }
    }
}

impl Attempt {
    /// For a stream that is still running.
    pub fn count_progress(&mut self) {
        let is_due = |counted: &Counted| counted.at.elapsed() >= COUNT_STREAMS_EVERY;
        if self.counted.as_ref().is_none_or(is_due) {
            self.count(&self.label(), true);
        }
    }

    fn label(&self) -> Label {
        let has_served = self.lease.as_ref().is_some_and(|lease| lease.has_served());
        let model_exists = has_served || self.summary.usage.input.is_some();
        let errand = &self.errand;
        errand.app.metrics.label(errand, &self.route, model_exists)
    }

    /// What is not measured is estimated, so that leaving early saves nothing.
    fn count(&mut self, label: &Label, is_running: bool) {
        let (errand, app, stated) = (&self.errand, &self.errand.app, &self.summary.usage);
        // A refused call spent nothing, so that too is known in full.
        let is_measured =
            matches!(self.ending, Ending::Refused(_)) || errand.endpoint.is_measured_by(stated);
        let estimate = |stated: Option<u32>, estimate| match stated {
            None if !is_measured => estimate,
            _ => 0,
        };
        let earlier = self.counted.take().map(|counted| counted.usage);
        let bucket = || Bucket {
            hour: app.actors.now().as_millisecond() / HOUR_MS * HOUR_MS,
            client: errand.client.name.clone(),
            model: label.route.clone(),
            account: self.account.clone(),
        };
        let (bucket, budget_period) = match &earlier {
            Some(earlier) => (earlier.bucket.clone(), earlier.budget_period.clone()),
            None => (bucket(), errand.client.budget_period()),
        };
        let usage = CallUsage {
            bucket,
            budget_period,
            measured: Measured {
                requests: 1,
                failures: matches!(self.ending, Ending::Refused(_) | Ending::Broken(_)).into(),
                input_tokens: stated.input.map_or(0, u64::from),
                output_tokens: stated.output.map_or(0, u64::from),
                unmeasured_calls: (!is_measured).into(),
            },
            cached_tokens: stated.cache_read.map_or(0, u64::from),
            estimated_input: estimate(stated.input, errand.input_estimate),
            estimated_output: estimate(stated.output, self.summary.estimated_output),
            is_running,
        };
        app.store.count(&usage, earlier.as_ref());
        let at = Instant::now();
        self.counted = Some(Counted { at, usage });
    }
}
