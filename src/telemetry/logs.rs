//! One log line per event: JSON for machines, `name=value` for a terminal.
//!
//! An event's message is its name, and its `envelope` field is already JSON, which is nested as it
//! is. Every other value is escaped in both forms, so no text can forge a line or move a cursor.

use std::{fmt, io::Write, sync::Arc};

use serde::Serialize;
use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
    level_filters::LevelFilter,
};

use tracing_subscriber::{Layer, layer::Context};

use super::stderr::Stderr;

pub(super) struct Lines {
    pub stderr: Arc<Stderr>,
    pub level: LevelFilter,
    pub json: bool,
}

struct Line {
    text: Vec<u8>,
    json: bool,
    /// The event's name, which is kept only for a warning.
    warning: Option<String>,
    /// Where a value is formatted before it is escaped.
    scratch: String,
}

impl<S: Subscriber> Layer<S> for Lines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = *event.metadata().level();
        if level > self.level {
            return;
        }
        let mut text = Vec::with_capacity(512);
        let now = jiff::Timestamp::now();
        let _ = if self.json {
            write!(text, r#"{{"timestamp":"{now:.3}","level":"{level}""#)
        } else {
            write!(text, "{now:.0} {level:5}")
        };
        let mut line = Line {
            text,
            json: self.json,
            warning: (level == Level::WARN).then(String::new),
            scratch: String::with_capacity(64),
        };
        event.record(&mut line);
        line.text
            .extend_from_slice(if self.json { b"}\n" } else { b"\n" });
        match &line.warning {
            Some(event) => self.stderr.push_warning(event, &line.text),
            None => self.stderr.push(&line.text),
        }
    }
}

impl Line {
    fn name(&mut self, field: &Field) {
        let parts = match (self.json, field.name()) {
            (true, "message") => [",\"", "event", "\":"],
            (true, name) => [",\"", name, "\":"],
            (false, "message") => [" ", "", ""],
            (false, name) => [" ", name, "="],
        };
        for part in parts {
            self.text.extend_from_slice(part.as_bytes());
        }
    }

    fn field(&mut self, field: &Field, value: impl Serialize) {
        self.name(field);
        let _ = serde_json::to_writer(&mut self.text, &value);
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        if let Some(event) = self.warning.as_mut().filter(|_| field.name() == "message") {
            event.push_str(value);
        }
        let plain = |byte: u8| byte.is_ascii_graphic() && byte != b'"';
        if field.name() == "envelope" || !self.json && value.bytes().all(plain) {
            self.name(field);
            self.text.extend_from_slice(value.as_bytes());
        } else {
            self.field(field, value);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        let _ = fmt::write(&mut text, format_args!("{value:?}"));
        self.record_str(field, &text);
        self.scratch = text;
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.field(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.field(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.field(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.field(field, value);
    }
}
