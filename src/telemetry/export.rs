//! Makes a failed OTLP export known, which the OpenTelemetry SDK tells only its own log.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant},
};

use brama_actors::Kind;
use brama_providers::client;
use bytes::Bytes;
use opentelemetry::{KeyValue, metrics::Meter};
use opentelemetry_http::{HttpClient, HttpError, Request, Response};
use opentelemetry_sdk::{
    Resource,
    error::{OTelSdkError, OTelSdkResult},
    metrics::{Temporality, data::ResourceMetrics, exporter::PushMetricExporter},
    trace::{SpanData, SpanExporter},
};
use parking_lot::Mutex;

use crate::core::failure::{self, FailurePoint};

const LOG_EVERY: Duration = Duration::from_secs(60);

/// Traces are set up before there is a meter, so the counts live here.
pub static TRACES: Signal = Signal::new("traces");
pub static METRICS: Signal = Signal::new("metrics");

#[derive(Debug)]
pub struct Signal {
    pub name: &'static str,
    failures: AtomicU64,
    logged_at: Mutex<Option<Instant>>,
    /// The HTTP exporter calls every such cause a "network error".
    network_error: Mutex<Option<String>>,
}

/// An exporter, or its HTTP client, whose failures are noted.
#[derive(Debug)]
pub struct Watched<T>(pub T, pub &'static Signal);

impl Signal {
    const fn new(name: &'static str) -> Self {
        Self {
            name,
            failures: AtomicU64::new(0),
            logged_at: Mutex::new(None),
            network_error: Mutex::new(None),
        }
    }

    fn note(&self, result: OTelSdkResult) -> OTelSdkResult {
        let network_error = self.network_error.lock().take();
        let cause = match &result {
            Ok(()) | Err(OTelSdkError::AlreadyShutdown) => return result,
            Err(OTelSdkError::InternalFailure(cause)) => {
                network_error.unwrap_or_else(|| cause.clone())
            }
            Err(error) => error.to_string(),
        };
        let failures = self.failures.fetch_add(1, Ordering::Relaxed) + 1;
        let mut logged_at = self.logged_at.lock();
        if logged_at.is_none_or(|at| at.elapsed() >= LOG_EVERY) {
            *logged_at = Some(Instant::now());
            let kind = Kind::DependencyUnavailable;
            let envelope = failure::of_kind(FailurePoint::TelemetryExport, kind, &cause).to_json();
            tracing::warn!(parent: None, signal = self.name, cause, failures, code = kind.code(), envelope, "telemetry_export_failed");
        }
        result
    }
}

pub fn count_failures(meter: &Meter) {
    meter
        .u64_observable_counter("brama_telemetry_export_failures")
        .with_description("OTLP exports that did not arrive")
        .with_callback(|counter| {
            for signal in [&TRACES, &METRICS] {
                counter.observe(
                    signal.failures.load(Ordering::Relaxed),
                    &[KeyValue::new("signal", signal.name)],
                );
            }
        })
        .build();
}

impl<T: SpanExporter> SpanExporter for Watched<T> {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.1.note(self.0.export(batch).await)
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.0.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

impl<T: PushMetricExporter> PushMetricExporter for Watched<T> {
    async fn export(&self, metrics: &ResourceMetrics) -> OTelSdkResult {
        self.1.note(self.0.export(metrics).await)
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.0.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.0.shutdown_with_timeout(timeout)
    }

    fn temporality(&self) -> Temporality {
        self.0.temporality()
    }
}

#[async_trait::async_trait]
impl<T: HttpClient> HttpClient for Watched<T> {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        self.0
            .send_bytes(request)
            .await
            .map_err(|error| match error.downcast::<reqwest::Error>() {
                Ok(error) => {
                    let cause = client::cause(*error);
                    *self.1.network_error.lock() = Some(cause.clone());
                    cause.into()
                }
                Err(other) => other,
            })
    }
}
