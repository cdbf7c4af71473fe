//! One set of instruments, read by Prometheus and pushed by OTLP alike. Callers choose model
//! names, so only known ones and a few others become labels.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use brama_actors::{AccountId, Route};
use brama_protocol::Usage;
use opentelemetry::{
    KeyValue,
    metrics::{Counter, Histogram, MeterProvider},
};
use opentelemetry_sdk::metrics::SdkMeterProvider;
use prometheus::{Registry, TextEncoder};

use super::{TelemetryError, gauges, otlp};
use crate::{app::App, dispatch::Errand};

const SECONDS: [f64; 12] = [
    0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 180.0, 600.0,
];
const UNNAMED_MODELS_IN_METRICS: usize = 32;
const UNNAMED_MODELS_IN_USAGE: usize = 1024;
const OTHER: &str = "other";

pub struct Metrics {
    provider: SdkMeterProvider,
    registry: Registry,
    requests: Counter<u64>,
    duration: Histogram<f64>,
    calls: Counter<u64>,
    first_output: Histogram<f64>,
    tokens: Counter<u64>,
    labels: Mutex<Labels>,
}

#[derive(Default)]
struct Labels {
    by_route: HashMap<Route, Label>,
    unnamed: usize,
}

/// A route's names in the metrics and in the usage report.
#[derive(Clone)]
pub struct Label {
    provider: Arc<str>,
    model: Arc<str>,
    pub route: Arc<str>,
}

impl Metrics {
    pub fn new() -> Result<Self, TelemetryError> {
        let registry = Registry::new();
        let scraped = opentelemetry_prometheus::exporter()
            .with_registry(registry.clone())
            .without_target_info()
            .scope_info_enabled(false);
        let scraped = scraped
            .build()
            .map_err(|error| TelemetryError::Metrics(error.to_string()))?;
        let mut provider = SdkMeterProvider::builder()
            .with_resource(otlp::resource())
            .with_reader(scraped);
        if let Some(pushed) = otlp::metrics()? {
            provider = provider.with_periodic_exporter(pushed);
        }
        let provider = provider.build();
        let meter = provider.meter("brama");
        let counter = |name, about| meter.u64_counter(name).with_description(about).build();
        let seconds = |name, about| {
            meter
                .f64_histogram(name)
                .with_unit("s")
                .with_description(about)
                .with_boundaries(SECONDS.into())
                .build()
        };
        Ok(Self {
            requests: counter(
                "brama_requests",
                "Requests, by `served`, `abandoned` or the refusal's code",
            ),
            duration: seconds(
                "brama_request_duration",
                "From a served request's arrival to its last byte",
            ),
            calls: counter(
                "brama_provider_calls",
                "Provider calls, by `served`, `abandoned` or the code of their failure",
            ),
            first_output: seconds(
                "brama_first_output",
                "From a streamed call to its first real output",
            ),
            tokens: counter(
                "brama_tokens",
                "Tokens; `cached` is part of `input`, and `reasoning` of `output`",
            ),
            labels: Mutex::default(),
            provider,
            registry,
        })
    }

    pub fn observe(&self, app: &Arc<App>) {
        gauges::register(self.provider.meter("brama"), app);
    }

    pub fn text(&self) -> String {
        TextEncoder::new()
            .encode_to_string(&self.registry.gather())
            .unwrap_or_default()
    }

    /// Pushes what is left.
    pub fn finish(&self) {
        let _ = self.provider.shutdown_with_timeout(Duration::from_secs(2));
    }

    /// A model that the config does not name gets a label only by being served, and only a few do.
    pub fn label(&self, errand: &Errand, route: &Route, served: bool) -> Label {
        let mut labels = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = labels.by_route.get(route) {
            return known.clone();
        }
        let named = errand.live.config.named_routes.contains(route);
        let provider = Arc::from(&*route.provider);
        if !named && (!served || labels.unnamed >= UNNAMED_MODELS_IN_USAGE) {
            return Label {
                route: format!("{provider}/{OTHER}").into(),
                provider,
                model: OTHER.into(),
            };
        }
        labels.unnamed += usize::from(!named);
        let model = if named || labels.unnamed <= UNNAMED_MODELS_IN_METRICS {
            route.model.clone()
        } else {
            OTHER.into()
        };
        let label = Label {
            provider,
            model,
            route: route.to_string().into(),
        };
        labels.by_route.insert(route.clone(), label.clone());
        label
    }

    pub fn request(&self, endpoint: &'static str, client: Arc<str>, result: &'static str) {
        self.requests.add(
            1,
            &[
                KeyValue::new("client", client),
                KeyValue::new("endpoint", endpoint),
                KeyValue::new("result", result),
            ],
        );
    }

    pub fn served(&self, errand: &Errand) {
        let endpoint = errand.endpoint.path();
        self.request(endpoint, errand.client.name.clone(), "served");
        self.duration.record(
            errand.arrived.elapsed().as_secs_f64(),
            &[KeyValue::new("endpoint", endpoint)],
        );
    }

    pub fn first_output(&self, route: &Route, after: Duration) {
        self.first_output.record(
            after.as_secs_f64(),
            &[KeyValue::new("provider", route.provider.shared())],
        );
    }

    pub fn call(&self, label: &Label, account: &AccountId, outcome: &'static str, usage: &Usage) {
        let provider = KeyValue::new("provider", label.provider.clone());
        self.calls.add(
            1,
            &[
                KeyValue::new("account", account.shared()),
                KeyValue::new("outcome", outcome),
                provider.clone(),
            ],
        );
        let mut labels = [
            KeyValue::new("model", label.model.clone()),
            provider,
            KeyValue::new("type", ""),
        ];
        for (kind, tokens) in [
            ("input", usage.input),
            ("cached", usage.cache_read),
            ("output", usage.output),
            ("reasoning", usage.reasoning),
        ] {
            if let Some(tokens) = tokens.filter(|tokens| *tokens > 0) {
                labels[2].value = kind.into();
                self.tokens.add(tokens.into(), &labels);
            }
        }
    }
}
