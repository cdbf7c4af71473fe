//! Reads what is left of a plan, from an answer's headers and from usage reports.

mod headers;
pub(crate) mod report;

use std::time::Duration;

use brama_actors::time;
use jiff::Timestamp;

pub use self::headers::windows_in_headers;

/// Names a window by its length, since a provider's "primary" may be the short or the long one.
fn window_name(seconds: Option<f64>, otherwise: &str) -> String {
    match seconds.map(|seconds| seconds as u64) {
        None | Some(0) => otherwise.into(),
        Some(seconds) if seconds % 86_400 == 0 => format!("{}d", seconds / 86_400),
        Some(seconds) if seconds % 3600 == 0 => format!("{}h", seconds / 3600),
        Some(seconds) => format!("{}m", seconds / 60),
    }
}

fn epoch(seconds: f64) -> Option<Timestamp> {
    Timestamp::from_millisecond((seconds * 1000.0) as i64)
        .ok()
        .filter(|_| seconds > 0.0)
}

fn after(seconds: f64, now: Timestamp) -> Option<Timestamp> {
    Some(time::after(now, Duration::try_from_secs_f64(seconds).ok()?))
}

fn fraction(used: f64, of: f64) -> Option<f64> {
    Some(used / of)
        .filter(|fraction| fraction.is_finite() && *fraction >= 0.0)
        .map(|fraction| fraction.min(1.0))
}
