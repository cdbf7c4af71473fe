//! What has become of a request so far, and its entry in the request log.

use std::time::Duration;

use brama_actors::{AccountId, Route};
use brama_protocol::Usd;
use brama_store::{Figures, LogEntry, Tally, Texts};
use jiff::Timestamp;

use super::RequestContext;

pub const SERVED: &str = "served";
pub const ABANDONED: &str = "abandoned";
pub const RUNNING: &str = "running";
/// A second entry for a request that began a job, with what the job used.
pub const SETTLED: &str = "settled";

#[derive(Default)]
pub(super) struct Outcome {
    pub last_call: Option<(Route, AccountId)>,
    pub attempts: u32,
    /// The provider's own id for the last call.
    pub providers_request_id: Option<String>,
    /// Both are from the request's arrival.
    pub first_output: Option<Duration>,
    pub last_call_began: Option<Duration>,
    /// All of its calls together.
    pub tally: Tally,
    is_logged: bool,
}

impl RequestContext {
    /// What its calls have cost, and what they would have cost without a plan. `None` if unknown.
    pub fn cost(&self) -> Option<(Usd, Usd)> {
        let tally = self.outcome.lock().tally;
        Some((
            Usd::from_nanos(tally.known_cost()?),
            Usd::from_nanos(tally.plan_value),
        ))
    }

    pub fn note_call(&self, route: &Route, account: &AccountId, number: u32) {
        let mut outcome = self.outcome.lock();
        outcome.last_call = Some((route.clone(), account.clone()));
        outcome.attempts = number;
        outcome.providers_request_id = None;
        outcome.last_call_began = Some(self.info.arrived.elapsed());
    }

    pub fn note_providers_request_id(&self, id: Option<&str>) {
        self.outcome.lock().providers_request_id = id.map(Into::into);
    }

    /// It has begun a job, whose cost is logged when that ends.
    pub fn note_cost_unknown(&self) {
        self.outcome.lock().tally = Tally {
            unpriced_calls: 1,
            ..Tally::default()
        };
    }

    pub fn providers_request_id(&self) -> Option<String> {
        self.outcome.lock().providers_request_id.clone()
    }

    /// Writes it to the request log, unless it is there already.
    pub(super) fn log(&self, result: &str) {
        if !std::mem::replace(&mut self.outcome.lock().is_logged, true) {
            self.with_entry(result, |entry| self.recorder.store.log_request(entry));
            self.recorder.ended(self.info.id);
        }
    }

    /// `None` once it has ended.
    pub(super) fn running_entry(
        &self,
        is_wanted: impl Fn(&LogEntry<&str>) -> bool,
    ) -> Option<LogEntry<String>> {
        let is_running = !self.outcome.lock().is_logged;
        self.with_entry(RUNNING, |entry| {
            let figures = Figures {
                ended_at: Timestamp::now().as_microsecond(),
                ..entry.figures
            };
            let entry = LogEntry { figures, ..*entry };
            (is_running && is_wanted(&entry)).then(|| entry.owned())
        })
    }

    fn with_entry<T>(&self, result: &str, read: impl FnOnce(&LogEntry<&str>) -> T) -> T {
        let request = &self.info;
        let outcome = self.outcome.lock();
        let tally = &outcome.tally;
        let call = outcome.last_call.as_ref();
        let route = call.map(|(route, _)| [&route.provider, "/", &route.model].concat());
        let duration = request.arrived.elapsed();
        let micros = |time: Duration| time.as_micros() as u64;
        read(&LogEntry {
            texts: Texts {
                client: &request.client,
                team: request.team.as_deref().unwrap_or_default(),
                tags: &request.tags,
                user: self.user.as_deref().unwrap_or_default(),
                conversation: request.conversation_id.as_deref().unwrap_or_default(),
                endpoint: request.endpoint.path(),
                model: &request.model,
                route: route.as_deref().unwrap_or_default(),
                account: call.map_or("", |(_, account)| account),
                result,
            },
            figures: Figures {
                id: request.id.to_bytes(),
                duration: micros(duration),
                waited: micros(outcome.last_call_began.unwrap_or(duration)),
                first_output: outcome.first_output.map(micros),
                is_stream: request.stream,
                attempts: outcome.attempts,
                ..Figures::from(tally)
            },
        })
    }
}

/// A request that has no other ending was left by its caller, perhaps in the middle of its upload.
impl Drop for RequestContext {
    fn drop(&mut self) {
        self.log(ABANDONED);
    }
}
