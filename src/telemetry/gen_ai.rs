//! The metrics of the OpenTelemetry GenAI conventions, which stock dashboards read.

use opentelemetry::metrics::{Counter, Histogram, Meter};

use super::{Call, series::Series};

pub struct GenAi {
    duration: Series<Histogram<f64>>,
    first_chunk: Series<Histogram<f64>>,
    input: Series<Counter<u64>>,
    output: Series<Counter<u64>>,
    cache_read: Series<Counter<u64>>,
    cache_write: Series<Counter<u64>>,
    reasoning: Series<Counter<u64>>,
    embeddings_duration: Series<Histogram<f64>>,
    embeddings_input: Series<Histogram<f64>>,
}

impl GenAi {
    pub fn new(meter: &Meter) -> Self {
        // The conventions advise 14 buckets, each a multiple of the one before.
        let histogram = |name: &str, unit: &'static str, first: f64, factor: f64| {
            let boundaries = (0..14).map(|step| first * factor.powi(step)).collect();
            let histogram = meter.f64_histogram(format!("gen_ai.client.{name}"));
            Series::new(
                histogram
                    .with_unit(unit)
                    .with_boundaries(boundaries)
                    .build(),
            )
        };
        let seconds = |name| histogram(name, "s", 0.01, 2.0);
        let counter = |name: &str| {
            let counter = meter.u64_counter(format!("gen_ai.client.inference.usage.{name}"));
            Series::new(counter.with_unit("{token}").build())
        };
        Self {
            duration: seconds("inference.duration"),
            first_chunk: seconds("inference.time_to_first_chunk"),
            input: counter("input_tokens"),
            output: counter("output_tokens"),
            cache_read: counter("cache_read.input_tokens"),
            cache_write: counter("cache_write.input_tokens"),
            reasoning: counter("reasoning.output_tokens"),
            embeddings_duration: seconds("embeddings.duration"),
            embeddings_input: histogram("embeddings.operation.input_tokens", "{token}", 1.0, 4.0),
        }
    }

    pub fn record(&self, call: &Call<'_>, model: &str) {
        let usage = call.usage;
        let labels = [
            ("error.type", call.outcome),
            ("gen_ai.operation.name", call.endpoint.operation()),
            ("gen_ai.provider.name", call.system),
            ("gen_ai.request.model", model),
            ("gen_ai.token.modality", "unknown"),
        ];
        let (of_model, of_tokens) = (&labels[1..4], &labels[1..]);
        let of_call = if call.failed { &labels[..4] } else { of_model };
        let took = call.took.as_secs_f64();
        if call.endpoint.embeds() {
            self.embeddings_duration.record(took, of_call);
            self.embeddings_input
                .record(usage.input.unwrap_or(0).into(), of_call);
        }
        if !call.endpoint.generates() {
            return;
        }
        self.duration.record(took, of_call);
        if let Some(after) = call.first_output {
            self.first_chunk.record(after.as_secs_f64(), of_model);
        }
        for (counter, tokens, labels) in [
            (&self.input, usage.input, of_tokens),
            (&self.output, usage.output, of_tokens),
            (&self.cache_read, usage.cache_read, of_tokens),
            (&self.cache_write, usage.cache_write, of_tokens),
            (&self.reasoning, usage.reasoning, of_model),
        ] {
            if let Some(tokens) = tokens.filter(|tokens| *tokens > 0) {
                counter.record(tokens.into(), labels);
            }
        }
    }
}
