//! One set of instruments, read by Prometheus and pushed by OTLP alike. Callers choose model
//! names, so only known ones and a few others become labels.

use std::time::Duration;

use brama_actors::{AccountId, Route};
use brama_protocol::{Endpoint, Usage, Usd};
use brama_store::Tally;
use opentelemetry::metrics::{Counter, Histogram, Meter, MeterProvider};
use opentelemetry_sdk::metrics::SdkMeterProvider;
use prometheus::{Registry, TextEncoder};

use super::{RequestInfo, TelemetryError, export, gen_ai::GenAi, otlp, series::Series};
use crate::route_limiter::{CalledRoute, OTHER_MODEL, RouteLimiter};

const SECONDS: [f64; 12] = [
    0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 180.0, 600.0,
];
const MAX_UNNAMED_MODELS: usize = 32;

/// A provider call that has ended.
pub struct Call<'a> {
    pub route: CalledRoute<'a>,
    pub account: &'a AccountId,
    pub endpoint: Endpoint,
    /// The provider's name in the GenAI conventions.
    pub system: &'static str,
    pub outcome: &'static str,
    pub failed: bool,
    pub took: Duration,
    pub first_output: Option<Duration>,
    pub usage: &'a Usage,
}

pub struct Metrics {
    gen_ai: GenAi,
    provider: SdkMeterProvider,
    registry: Registry,
    requests: Series<Counter<u64>>,
    duration: Series<Histogram<f64>>,
    calls: Series<Counter<u64>>,
    first_output: Series<Histogram<f64>>,
    tokens: Series<Counter<u64>>,
    cost: Series<Counter<f64>>,
    plan_value: Series<Counter<f64>>,
    unpriced: Series<Counter<u64>>,
    models: RouteLimiter,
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
        let counter =
            |name, about| Series::new(meter.u64_counter(name).with_description(about).build());
        let seconds = |name, about| {
            let histogram = meter
                .f64_histogram(name)
                .with_unit("s")
                .with_description(about);
            Series::new(histogram.with_boundaries(SECONDS.into()).build())
        };
        let dollars =
            |name, about| Series::new(meter.f64_counter(name).with_description(about).build());
        export::count_failures(&meter);
        Ok(Self {
            gen_ai: GenAi::new(&meter),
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
                "Tokens; `cached` and `cache_write` are part of `input`, and `reasoning` of `output`",
            ),
            cost: dollars("brama_cost_usd", "What calls with a known price have cost"),
            plan_value: dollars(
                "brama_plan_value_usd",
                "What calls on plans would have cost by the token",
            ),
            unpriced: counter("brama_unpriced_calls", "Calls whose cost is unknown"),
            models: RouteLimiter::new(MAX_UNNAMED_MODELS),
            provider,
            registry,
        })
    }

    pub fn meter(&self) -> Meter {
        self.provider.meter("brama")
    }

    pub fn text(&self) -> String {
        TextEncoder::new()
            .encode_to_string(&self.registry.gather())
            .unwrap_or_default()
    }

    /// Exports the metrics that are still pending.
    pub fn finish(&self) {
        let _ = self.provider.shutdown_with_timeout(Duration::from_secs(2));
    }

    pub fn request(&self, endpoint: &'static str, client: &str, result: &'static str) {
        self.requests.record(
            1,
            &[
                ("client", client),
                ("endpoint", endpoint),
                ("result", result),
            ],
        );
    }

    pub fn served(&self, request: &RequestInfo) {
        let endpoint = request.endpoint.path();
        self.request(endpoint, &request.client, "served");
        self.duration.record(
            request.arrived.elapsed().as_secs_f64(),
            &[("endpoint", endpoint)],
        );
    }

    pub fn first_output(&self, route: &Route, after: Duration) {
        self.first_output
            .record(after.as_secs_f64(), &[("provider", &route.provider)]);
    }

    pub fn cost(&self, client: &str, team: &str, called: &CalledRoute<'_>, tally: &Tally) {
        let labels = [
            ("client", client),
            ("model", self.model_label(called)),
            ("provider", &*called.route.provider),
            ("team", team),
        ];
        let dollars = |nanos| Usd::from_nanos(nanos).dollars();
        if tally.unpriced_calls > 0 {
            self.unpriced.record(tally.unpriced_calls, &labels);
        }
        if tally.plan_value > 0 {
            self.plan_value.record(dollars(tally.plan_value), &labels);
        } else if tally.cost > 0 {
            self.cost.record(dollars(tally.cost), &labels);
        }
    }

    fn model_label<'a>(&self, called: &CalledRoute<'a>) -> &'a str {
        match self.models.admit(called) {
            Some(_) => &called.route.model,
            None => OTHER_MODEL,
        }
    }

    pub fn call(&self, call: &Call<'_>) {
        let &Call {
            route: ref called,
            account,
            outcome,
            usage,
            ..
        } = call;
        let provider = ("provider", &*called.route.provider);
        let model = self.model_label(called);
        self.gen_ai.record(call, model);
        self.calls
            .record(1, &[("account", account), ("outcome", outcome), provider]);
        self.count_tokens(model, called, usage);
    }

    /// For a job's calls, which Brama did not make.
    pub fn tokens(&self, called: &CalledRoute<'_>, tally: &Tally) {
        let count = |tokens: u64| tokens.try_into().ok();
        let usage = Usage {
            input: count(tally.input_tokens),
            cache_read: count(tally.cached_tokens),
            cache_write: count(tally.cache_write_tokens),
            output: count(tally.output_tokens),
            ..Usage::default()
        };
        self.count_tokens(self.model_label(called), called, &usage);
    }

    fn count_tokens(&self, model: &str, called: &CalledRoute<'_>, usage: &Usage) {
        let mut labels = [
            ("model", model),
            ("provider", &*called.route.provider),
            ("type", ""),
        ];
        for (kind, tokens) in [
            ("input", usage.input),
            ("cached", usage.cache_read),
            ("cache_write", usage.cache_write),
            ("output", usage.output),
            ("reasoning", usage.reasoning),
        ] {
            if let Some(tokens) = tokens.filter(|tokens| *tokens > 0) {
                labels[2].1 = kind;
                self.tokens.record(tokens.into(), &labels);
            }
        }
    }
}
