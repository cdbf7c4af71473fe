//! The plan windows that an answer's headers describe.

use brama_actors::Window;
use http::HeaderMap;
use jiff::Timestamp;

use super::{after, epoch, fraction, window_name};

pub fn windows_in_headers(headers: &HeaderMap, now: Timestamp) -> Vec<Window> {
    let has_any = |name: &str| {
        name.starts_with("x-codex-") || name.starts_with("anthropic-ratelimit-unified-")
    };
    if !headers.keys().any(|name| has_any(name.as_str())) {
        return Vec::new();
    }
    let number = |name: String| headers.get(name)?.to_str().ok()?.parse::<f64>().ok();
    let codex = ["primary", "secondary"].into_iter().filter_map(|which| {
        let part = |part| number(format!("x-codex-{which}-{part}"));
        let minutes = part("window-minutes");
        (minutes != Some(0.0)).then_some(Window {
            id: window_name(minutes.map(|minutes| minutes * 60.0), which).into(),
            used: fraction(part("used-percent")?, 100.0),
            resets_at: part("reset-at")
                .and_then(epoch)
                .or_else(|| after(part("reset-after-seconds")?, now)),
            recorded_at: now,
            shared: true,
        })
    });
    let unified = ["5h", "7d"].into_iter().map(|which| {
        let part = |part| number(format!("anthropic-ratelimit-unified-{which}-{part}"));
        let used = part("utilization").and_then(|used| fraction(used, 1.0));
        let resets_at = part("reset").and_then(epoch);
        Window {
            id: which.into(),
            used,
            resets_at,
            recorded_at: now,
            shared: true,
        }
    });
    // A window with no data must not overwrite an earlier reading.
    codex
        .chain(unified)
        .filter(|window| window.used.is_some() || window.resets_at.is_some())
        .collect()
}
