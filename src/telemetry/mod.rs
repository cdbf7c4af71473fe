//! Logs, traces and metrics. Libraries' events are dropped at every level, since they could quote a
//! header.

mod export;
mod gen_ai;
pub mod links;
mod logs;
mod metrics;
mod observer;
mod otlp;
pub mod record;
mod renewal;
mod request;
mod series;
pub mod spans;
mod stderr;
mod throttle;

use std::{io::IsTerminal, sync::Arc, time::Duration};

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::ExporterBuildError;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Level, level_filters::LevelFilter};

use tracing_subscriber::{filter::filter_fn, layer::SubscriberExt};

use self::stderr::Stderr;
pub use self::{
    metrics::{Call, Metrics},
    observer::LogObserver,
    renewal::RenewalLog,
    request::RequestInfo,
};

const LAST_EXPORT_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum TelemetryError {
    #[error("BRAMA_LOG must be off, error, warn, info, debug or trace")]
    Level,
    #[error("the OTEL_* variables make no exporter: {0}")]
    Exporter(#[from] ExporterBuildError),
    #[error("the file in OTEL_EXPORTER_OTLP_{0} cannot be used: {1}")]
    Certificate(&'static str, String),
    #[error("the OTEL_* variables make no HTTP client: {0}")]
    Client(String),
    #[error("the metrics cannot be set up: {0}")]
    Metrics(String),
    #[error("the log cannot be started: {0}")]
    LogThread(std::io::Error),
    #[error("telemetry is already set up")]
    Twice(#[from] tracing::subscriber::SetGlobalDefaultError),
}

/// Flushes pending spans and log lines on drop.
pub struct Telemetry {
    traces: Option<SdkTracerProvider>,
    stderr: Arc<Stderr>,
}

impl Telemetry {
    pub fn start() -> Result<Self, TelemetryError> {
        let level =
            otlp::variable("BRAMA_LOG").map_or(Ok(LevelFilter::INFO), |level| level.parse());
        let level = level.map_err(|_| TelemetryError::Level)?;
        let stderr = Stderr::start().map_err(TelemetryError::LogThread)?;
        let json = !std::io::stderr().is_terminal();
        // A separate thread exports spans from a bounded queue, which drops them when it is full.
        let provider = |exporter| {
            SdkTracerProvider::builder()
                .with_resource(otlp::resource())
                .with_batch_exporter(exporter)
                .build()
        };
        let traces = otlp::traces()?.map(provider);

        let tracing = traces.is_some();
        let ours = filter_fn(move |site| {
            let traced = tracing && *site.level() <= Level::DEBUG;
            site.target().starts_with("brama")
                && (traced || site.is_event() && *site.level() <= level)
        });
        let spans = traces.as_ref().map(|provider| {
            tracing_opentelemetry::layer()
                .with_tracer(provider.tracer("brama"))
                .with_location(false)
                .with_threads(false)
                .with_target(false)
                .with_tracked_inactivity(false)
                .with_context_activation(false)
        });
        let logs = logs::Lines {
            stderr: stderr.clone(),
            level,
            json,
        };
        let subscriber = tracing_subscriber::registry()
            .with(spans)
            .with(logs)
            .with(ours);
        tracing::subscriber::set_global_default(subscriber)?;

        // A panic's message may quote the text that caused it, so only its place is logged.
        std::panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(ToString::to_string);
            tracing::error!(place, "panicked");
        }));
        Ok(Self { traces, stderr })
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(traces) = &self.traces {
            let _ = traces.shutdown_with_timeout(LAST_EXPORT_WAIT);
        }
        self.stderr.flush();
    }
}
