//! Logs and traces. Only Brama's own events pass, at any level: a library's could quote a header.

mod logs;
mod observer;
pub mod record;
pub mod renewal;
pub mod spans;

use std::{env, io::IsTerminal, time::Duration};

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{ExporterBuildError, Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};
use tracing::{Level, level_filters::LevelFilter};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{filter::filter_fn, layer::SubscriberExt};

pub use self::observer::LogObserver;

/// Lines waiting for a slow stderr; past this they are dropped rather than delay a request.
const MOST_WAITING_LINES: usize = 16_384;
const LAST_EXPORT_WAIT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum TelemetryError {
    #[error("BRAMA_LOG must be off, error, warn, info, debug or trace")]
    Level,
    #[error("the OTEL_* variables make no exporter: {0}")]
    Exporter(#[from] ExporterBuildError),
    #[error("telemetry is already set up")]
    Twice(#[from] tracing::subscriber::SetGlobalDefaultError),
}

/// Sends what is still waiting when it is dropped.
pub struct Telemetry {
    traces: Option<SdkTracerProvider>,
    _logs: WorkerGuard,
}

impl Telemetry {
    pub fn start() -> Result<Self, TelemetryError> {
        let level = variable("BRAMA_LOG").map_or(Ok(LevelFilter::INFO), |level| level.parse());
        let level = level.map_err(|_| TelemetryError::Level)?;
        let (writer, guard) = NonBlockingBuilder::default()
            .buffered_lines_limit(MOST_WAITING_LINES)
            .finish(std::io::stderr());
        let json = !std::io::stderr().is_terminal();
        let traces = traces()?;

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
            writer,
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
        Ok(Self {
            traces,
            _logs: guard,
        })
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(traces) = &self.traces {
            let _ = traces.shutdown_with_timeout(LAST_EXPORT_WAIT);
        }
    }
}

/// Spans leave from a thread of their own through a bounded queue, which drops what it cannot hold.
fn traces() -> Result<Option<SdkTracerProvider>, ExporterBuildError> {
    let otlp = |name| {
        let for_traces = variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"));
        for_traces.or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let wanted = match variable("OTEL_TRACES_EXPORTER") {
        Some(exporters) => exporters.split(',').any(|name| name.trim() == "otlp"),
        None => otlp("ENDPOINT").is_some(),
    };
    let disabled = variable("OTEL_SDK_DISABLED").is_some_and(|v| v.eq_ignore_ascii_case("true"));
    if !wanted || disabled {
        return Ok(None);
    }

    let exporter = match otlp("PROTOCOL") {
        Some(_) => SpanExporter::builder().build()?,
        // The standard's default; the crate's own would be JSON.
        None => SpanExporter::builder()
            .with_http()
            .with_protocol(Protocol::HttpBinary)
            .build()?,
    };
    let named =
        variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|all| all.contains("service.name="));
    let resource = match named || variable("OTEL_SERVICE_NAME").is_some() {
        true => Resource::builder(),
        false => Resource::builder().with_service_name("brama"),
    };
    let provider = SdkTracerProvider::builder().with_resource(resource.build());
    Ok(Some(provider.with_batch_exporter(exporter).build()))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
