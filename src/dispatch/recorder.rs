//! Records how requests and their calls end: in the log, the metrics and the ledger.

use std::sync::Arc;

use brama_actors::{AccountId, Refusal, Route, Walk};
use brama_protocol::{Endpoint, Usage};
use brama_store::Store;

use crate::{
    explain,
    route_limiter::{CalledRoute, OTHER_MODEL, RouteLimiter},
    telemetry::{Metrics, RequestInfo, record},
};

const MAX_UNNAMED_MODELS_IN_USAGE: usize = 1024;

pub struct Recorder {
    pub(super) store: Arc<Store>,
    pub(super) metrics: Arc<Metrics>,
    usage_models: RouteLimiter,
}

impl Recorder {
    pub fn new(store: Arc<Store>, metrics: Arc<Metrics>) -> Self {
        Self {
            store,
            metrics,
            usage_models: RouteLimiter::new(MAX_UNNAMED_MODELS_IN_USAGE),
        }
    }

    /// The request had no key that this gateway knows.
    pub fn unauthenticated(&self, endpoint: Endpoint, refusal: &Refusal) {
        self.metrics
            .request(endpoint.path(), "unknown".into(), refusal.kind.code());
    }

    pub fn refused(&self, request: &RequestInfo, walk: Option<&Walk>, refusal: &Refusal) {
        self.metrics.request(
            request.endpoint.path(),
            request.client.clone(),
            refusal.kind.code(),
        );
        explain::store_walk(&self.store, request, walk, Err(refusal));
    }

    /// The caller left, during this call if one was running.
    pub(super) fn abandoned(
        &self,
        request: &RequestInfo,
        call: Option<(&Route, &AccountId)>,
        usage: &Usage,
    ) {
        self.metrics
            .request(request.endpoint.path(), request.client.clone(), "abandoned");
        record::abandoned(request, call, usage);
    }

    /// The `model` of the usage row that a call is counted in.
    pub(super) fn usage_model(&self, called: &CalledRoute<'_>) -> Arc<str> {
        let other = || format!("{}/{OTHER_MODEL}", called.route.provider).into();
        self.usage_models.admit(called).unwrap_or_else(other)
    }
}
