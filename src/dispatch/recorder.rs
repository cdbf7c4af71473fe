//! Records how requests and their calls end: in the log, the metrics and the ledger.

use std::sync::{Arc, Weak};

use brama_actors::{AccountId, Actors, Refusal, RequestId, Route, Walk};
use brama_protocol::{Endpoint, Usage};
use brama_store::{Bucket, Figures, HOUR_MS, LogEntry, LogFilter, Store, Texts};
use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::{
    RequestContext,
    outcome::{ABANDONED, SERVED},
    tag_limiter::TagLimiter,
};
use crate::{
    clients::{Client, Rejected},
    explain,
    route_limiter::{CalledRoute, OTHER_MODEL, RouteLimiter},
    telemetry::{Metrics, RequestInfo, record},
};

const MAX_UNNAMED_MODELS_IN_USAGE: usize = 1024;
/// So that callers without a key cannot push everyone else out of the request log.
const MAX_STRANGERS_A_MINUTE: u32 = 60;

pub struct Recorder {
    pub(super) store: Arc<Store>,
    pub(super) actors: Actors,
    pub(super) metrics: Arc<Metrics>,
    usage_tags: TagLimiter,
    usage_models: RouteLimiter,
    running: Mutex<HashMap<RequestId, Weak<RequestContext>>>,
    /// A minute, and the requests without a known key that were logged in it.
    strangers: Mutex<(i64, u32)>,
}

impl Recorder {
    pub fn new(store: Arc<Store>, actors: Actors, metrics: Arc<Metrics>) -> Self {
        Self {
            store,
            actors,
            metrics,
            usage_tags: TagLimiter::default(),
            usage_models: RouteLimiter::new(MAX_UNNAMED_MODELS_IN_USAGE),
            running: Mutex::default(),
            strangers: Mutex::default(),
        }
    }

    /// The request had no key that works.
    pub fn rejected(&self, id: RequestId, endpoint: Endpoint, rejected: &Rejected) {
        let result = rejected.refusal.kind.code();
        let client = rejected.client.clone();
        self.metrics.request(
            endpoint.path(),
            client.as_deref().unwrap_or("unknown"),
            result,
        );
        if client.is_some() || self.has_room_for_stranger() {
            self.store.log_request(&LogEntry {
                texts: Texts {
                    client: client.as_deref().unwrap_or_default(),
                    endpoint: endpoint.path(),
                    result,
                    ..Texts::default()
                },
                figures: Figures {
                    id: id.to_bytes(),
                    cost: Some(0),
                    ..Figures::default()
                },
            });
        }
    }

    pub(super) fn began(&self, context: &Arc<RequestContext>) {
        self.running
            .lock()
            .insert(context.info.id, Arc::downgrade(context));
    }

    pub(super) fn ended(&self, id: RequestId) {
        self.running.lock().remove(&id);
    }

    /// This node's requests that have not ended, newest first.
    pub fn running(&self, filter: &LogFilter) -> Vec<LogEntry<String>> {
        let all: Vec<_> = self.running.lock().values().cloned().collect();
        let entry = |context: &Weak<RequestContext>| {
            context.upgrade()?.running_entry(|it| filter.matches(it))
        };
        let mut found: Vec<_> = all.iter().filter_map(entry).collect();
        found.sort_by_key(|entry| entry.figures.duration);
        found
    }

    pub fn served(&self, context: &RequestContext) {
        self.metrics.served(&context.info);
        context.log(SERVED);
    }

    pub fn refused(&self, context: &RequestContext, walk: Option<&Walk>, refusal: &Refusal) {
        let request = &context.info;
        self.metrics.request(
            request.endpoint.path(),
            &request.client,
            refusal.kind.code(),
        );
        explain::store_walk(&self.store, &self.actors, request, walk, Err(refusal));
        context.log(refusal.kind.code());
    }

    /// The caller left, during this call if one was running.
    pub(super) fn abandoned(
        &self,
        context: &RequestContext,
        call: Option<(&Route, &AccountId)>,
        usage: &Usage,
    ) {
        let request = &context.info;
        self.metrics
            .request(request.endpoint.path(), &request.client, ABANDONED);
        record::abandoned(request, call, usage, context.cost());
        context.log(ABANDONED);
    }

    /// The usage row that a call is counted in.
    pub fn bucket(
        &self,
        request: &RequestInfo,
        client: &Client,
        called: &CalledRoute<'_>,
        account: &AccountId,
        now: Timestamp,
    ) -> Bucket {
        let hour = now.as_millisecond() / HOUR_MS * HOUR_MS;
        let team = client.team.as_ref().map(|team| team.owner.name.clone());
        let other = || format!("{}/{OTHER_MODEL}", called.route.provider).into();
        Bucket {
            hour,
            client: request.client.clone(),
            team: team.unwrap_or_default(),
            tags: self.usage_tags.admit(&request.client, &request.tags, hour),
            model: self.usage_models.admit(called).unwrap_or_else(other),
            account: account.clone(),
        }
    }

    fn has_room_for_stranger(&self) -> bool {
        let now = Timestamp::now().as_second() / 60;
        let (minute, count) = &mut *self.strangers.lock();
        *count = if *minute == now {
            count.saturating_add(1)
        } else {
            1
        };
        *minute = now;
        *count <= MAX_STRANGERS_A_MINUTE
    }
}
