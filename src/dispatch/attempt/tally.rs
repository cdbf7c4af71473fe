//! What an attempt adds to the metrics, the usage, its client's budget and the log, however it ended.

use super::{Attempt, Ending};
use crate::{
    store::{Bucket, HOUR_MS, Measured},
    telemetry::{record, spans},
};

impl Drop for Attempt {
    fn drop(&mut self) {
        self.count_usage();
        self.charge_budget();
        let (errand, route, account, summary) =
            (&self.errand, &self.route, &self.account, &self.summary);
        errand
            .app
            .conversations
            .remember(summary.reasoning.iter().copied(), account, route);
        spans::answered(&self.span, summary);
        match self.ending {
            Ending::Completed => {
                record::served(errand, route, account, self.number, &summary.usage)
            }
            Ending::Abandoned => record::abandoned(errand, Some((route, account)), &summary.usage),
            Ending::Refused(_) | Ending::Broken(_) => {}
        }
    }
}

impl Attempt {
    /// A refused call spent nothing, so that too is known in full.
    fn is_measured(&self) -> bool {
        matches!(self.ending, Ending::Refused(_))
            || self.errand.endpoint.is_measured_by(&self.summary.usage)
    }

    fn count_usage(&self) {
        let (errand, app, usage) = (&self.errand, &self.errand.app, &self.summary.usage);
        let (outcome, failed) = match self.ending {
            Ending::Completed => ("served", false),
            Ending::Abandoned => ("abandoned", false),
            Ending::Refused(kind) | Ending::Broken(kind) => (kind.code(), true),
        };
        let model_exists = self.ending == Ending::Completed || usage.input.is_some();
        let label = app.metrics.label(errand, &self.route, model_exists);
        app.metrics.call(&label, &self.account, outcome, usage);

        let bucket = Bucket {
            hour: app.actors.now().as_millisecond() / HOUR_MS * HOUR_MS,
            client: errand.client.name.clone(),
            model: label.route,
            account: self.account.clone(),
        };
        let call = Measured {
            requests: 1,
            failures: failed.into(),
            input_tokens: usage.input.map_or(0, u64::from),
            output_tokens: usage.output.map_or(0, u64::from),
            unmeasured_calls: (!self.is_measured()).into(),
        };
        app.store
            .count(bucket, call, usage.cache_read.map_or(0, u64::from));
    }

    /// A budget fails closed: what is not measured is estimated, so leaving early saves nothing.
    fn charge_budget(&self) {
        let (errand, usage) = (&self.errand, &self.summary.usage);
        let Some(reservation) = &errand.reservation else {
            return;
        };
        let (input, output) = match self.is_measured() {
            true => (0, 0),
            false => (reservation.tokens, self.estimated_output),
        };
        let spent = usage.input.map_or(input, u64::from) + usage.output.map_or(output, u64::from);
        errand.client.charge(&errand.app.store, spent);
    }
}
