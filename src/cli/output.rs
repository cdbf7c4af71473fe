//! Printing. A closed pipe, as after `| head`, is no error.

use std::{fmt::Display, io::Write, time::Duration};

use brama_actors::time;
use comfy_table::{ContentArrangement, Table, presets};
use jiff::Timestamp;
use serde::Serialize;

pub fn print(text: impl Display) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

pub fn json(report: &impl Serialize) {
    print(serde_json::to_string_pretty(report).unwrap_or_default());
}

pub fn table(
    header: impl IntoIterator<Item = impl Display>,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header)
        .add_rows(rows.into_iter().map(|row| {
            row.into_iter()
                .map(|cell| sanitized(&cell))
                .collect::<Vec<_>>()
        }));
    print(table.trim_fmt());
}

/// Prints a report's error envelopes, one per line.
pub fn errors(envelopes: &[serde_json::Value]) {
    for envelope in envelopes {
        let account = envelope["context"]["subscription"]
            .as_str()
            .map(|id| format!("{id}: "));
        let detail = envelope["detail"].as_str().unwrap_or_default();
        eprintln!(
            "error: {}{}",
            account.unwrap_or_default(),
            sanitized(detail)
        );
    }
}

/// Replaces control characters, so that a provider's text cannot control the terminal.
pub fn sanitized(text: &str) -> String {
    text.replace(|char: char| char.is_control() && char != '\n', " ")
}

/// Such as `1 account` and `2 accounts`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `2026-01-01T00:10:00Z`.
pub fn instant(milliseconds: i64) -> String {
    time::utc(Timestamp::from_millisecond(milliseconds).unwrap_or_default())
}

/// Such as `2026-01-01T00:10:00Z (in 9m 58s)`.
pub fn upcoming(milliseconds: i64) -> String {
    let instant = Timestamp::from_millisecond(milliseconds).unwrap_or_default();
    let wait = time::until(instant, Timestamp::now());
    let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
    format!("{} (in {wait})", time::utc(instant))
}
