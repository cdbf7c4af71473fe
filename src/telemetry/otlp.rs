//! The OTLP exporters, as the standard `OTEL_*` variables ask for them.

use opentelemetry_otlp::{
    ExporterBuildError, MetricExporter, Protocol, SpanExporter, WithExportConfig,
};
use opentelemetry_sdk::Resource;

pub(super) fn traces() -> Result<Option<SpanExporter>, ExporterBuildError> {
    let builder = SpanExporter::builder();
    let exporter = wanted("TRACES").map(|protocol_is_set| {
        if protocol_is_set {
            builder.build()
        } else {
            builder
                .with_http()
                .with_protocol(Protocol::HttpBinary)
                .build()
        }
    });
    exporter.transpose()
}

pub(super) fn metrics() -> Result<Option<MetricExporter>, ExporterBuildError> {
    let builder = MetricExporter::builder();
    let exporter = wanted("METRICS").map(|protocol_is_set| {
        if protocol_is_set {
            builder.build()
        } else {
            builder
                .with_http()
                .with_protocol(Protocol::HttpBinary)
                .build()
        }
    });
    exporter.transpose()
}

pub(super) fn resource() -> Resource {
    let in_attributes =
        variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|all| all.contains("service.name="));
    if in_attributes || variable("OTEL_SERVICE_NAME").is_some() {
        Resource::builder().build()
    } else {
        Resource::builder().with_service_name("brama").build()
    }
}

/// `None` if the signal is not exported; else whether its protocol is chosen.
fn wanted(signal: &str) -> Option<bool> {
    let setting = |name| {
        variable(&format!("OTEL_EXPORTER_OTLP_{signal}_{name}"))
            .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let asked = match variable(&format!("OTEL_{signal}_EXPORTER")) {
        Some(exporters) => exporters.split(',').any(|name| name.trim() == "otlp"),
        None => setting("ENDPOINT").is_some(),
    };
    let disabled =
        variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    (asked && !disabled).then(|| setting("PROTOCOL").is_some())
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
