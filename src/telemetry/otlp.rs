//! The OTLP exporters, as the standard `OTEL_*` variables ask for them.

use std::{path::Path, time::Duration};

use brama_credentials::read_text;
use brama_providers::client;
use opentelemetry::KeyValue;
use opentelemetry_otlp::{
    MetricExporter, Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig,
    tonic_types::transport::{Certificate, ClientTlsConfig, Identity},
};
use opentelemetry_sdk::Resource;

use super::{
    TelemetryError,
    export::{METRICS, Signal, TRACES, Watched},
};

const DEFAULT_TIMEOUT_MS: u64 = 10_000;

enum Transport {
    Grpc(Box<ClientTlsConfig>),
    Http(Protocol, Watched<reqwest::blocking::Client>),
}

/// PEM texts.
struct Certificates {
    authority: Option<String>,
    /// A certificate and its key.
    client: Option<(String, String)>,
}

pub(super) fn traces() -> Result<Option<Watched<SpanExporter>>, TelemetryError> {
    let builder = SpanExporter::builder();
    let exporter = match transport(&TRACES)? {
        None => return Ok(None),
        Some(Transport::Grpc(tls)) => builder.with_tonic().with_tls_config(*tls).build(),
        Some(Transport::Http(protocol, http)) => builder
            .with_http()
            .with_protocol(protocol)
            .with_http_client(http)
            .build(),
    };
    Ok(Some(Watched(exporter?, &TRACES)))
}

pub(super) fn metrics() -> Result<Option<Watched<MetricExporter>>, TelemetryError> {
    let builder = MetricExporter::builder();
    let exporter = match transport(&METRICS)? {
        None => return Ok(None),
        Some(Transport::Grpc(tls)) => builder.with_tonic().with_tls_config(*tls).build(),
        Some(Transport::Http(protocol, http)) => builder
            .with_http()
            .with_protocol(protocol)
            .with_http_client(http)
            .build(),
    };
    Ok(Some(Watched(exporter?, &METRICS)))
}

pub(super) fn resource() -> Resource {
    let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let mut resource = Resource::builder();
    if !attributes.contains("service.name=") && variable("OTEL_SERVICE_NAME").is_none() {
        resource = resource.with_service_name("brama");
    }
    if !attributes.contains("service.version=") {
        resource =
            resource.with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    }
    resource.build()
}

/// `None` if the signal is not exported.
fn transport(signal: &'static Signal) -> Result<Option<Transport>, TelemetryError> {
    let asked = match variable(&format!("OTEL_{}_EXPORTER", signal.name.to_uppercase())) {
        Some(exporters) => exporters.split(',').any(|name| name.trim() == "otlp"),
        None => setting(signal, "ENDPOINT").is_some(),
    };
    if !asked
        || variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    {
        return Ok(None);
    }
    let certificates = Certificates::read(signal)?;
    let protocol = match setting(signal, "PROTOCOL")
        .map(|name| name.to_lowercase())
        .as_deref()
    {
        Some("grpc") => {
            let is_secure =
                setting(signal, "ENDPOINT").is_some_and(|url| !url.starts_with("http://"));
            return Ok(Some(Transport::Grpc(
                certificates.for_grpc(is_secure).into(),
            )));
        }
        Some("http/json") => Protocol::HttpJson,
        _ => Protocol::HttpBinary,
    };
    let timeout = setting(signal, "TIMEOUT").and_then(|ms| ms.parse().ok());
    let timeout = Duration::from_millis(timeout.unwrap_or(DEFAULT_TIMEOUT_MS));
    // A blocking client cannot be built on one of the runtime's threads.
    let http = std::thread::spawn(move || certificates.for_http(timeout)).join();
    let http = http.map_err(|_| TelemetryError::Client("its thread panicked".into()))?;
    let http = http.map_err(|error| TelemetryError::Client(client::cause(error)))?;
    Ok(Some(Transport::Http(protocol, Watched(http, signal))))
}

impl Certificates {
    fn read(signal: &Signal) -> Result<Self, TelemetryError> {
        let pem = |name| {
            let read = setting(signal, name).map(|path| match read_text(Path::new(&path)) {
                Ok(text) if text.contains("-----BEGIN") => Ok(text),
                Ok(_) => Err(TelemetryError::Certificate(
                    name,
                    "it is not a PEM file".into(),
                )),
                Err(error) => Err(TelemetryError::Certificate(name, error.to_string())),
            });
            read.transpose()
        };
        let client = match (pem("CLIENT_CERTIFICATE")?, pem("CLIENT_KEY")?) {
            (Some(_), None) | (None, Some(_)) => {
                let why = "it and CLIENT_CERTIFICATE must be set together";
                return Err(TelemetryError::Certificate("CLIENT_KEY", why.into()));
            }
            (certificate, key) => certificate.zip(key),
        };
        Ok(Self {
            authority: pem("CERTIFICATE")?,
            client,
        })
    }

    fn for_grpc(self, is_secure: bool) -> ClientTlsConfig {
        let mut tls = ClientTlsConfig::new();
        if let Some(authority) = self.authority {
            tls = tls.ca_certificate(Certificate::from_pem(authority));
        } else if is_secure {
            tls = tls.with_native_roots();
        }
        if let Some((certificate, key)) = self.client {
            tls = tls.identity(Identity::from_pem(certificate, key));
        }
        tls
    }

    fn for_http(self, timeout: Duration) -> reqwest::Result<reqwest::blocking::Client> {
        let mut http = reqwest::blocking::Client::builder()
            .http1_only()
            .timeout(timeout);
        if let Some(authority) = self.authority {
            http =
                http.tls_certs_only(reqwest::Certificate::from_pem_bundle(authority.as_bytes())?);
        }
        if let Some((certificate, key)) = self.client {
            http = http.identity(reqwest::Identity::from_pem(
                format!("{certificate}\n{key}").as_bytes(),
            )?);
        }
        http.build()
    }
}

fn setting(signal: &Signal, name: &str) -> Option<String> {
    variable(&format!(
        "OTEL_EXPORTER_OTLP_{}_{name}",
        signal.name.to_uppercase()
    ))
    .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
