//! The grammar of a failure point: dotted segments of lower-case words joined by `-` or `_`.

const SEPARATORS: [char; 2] = ['-', '_'];

/// The fleet's id for the first flaw of a failure point, if it has one.
pub(crate) fn flaw(point: &str) -> Option<&'static str> {
    point.split('.').find_map(segment_flaw)
}

fn segment_flaw(segment: &str) -> Option<&'static str> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || SEPARATORS.contains(&c);
    if segment.is_empty() {
        Some("failure-point-segment-empty")
    } else if !segment.starts_with(|c: char| c.is_ascii_lowercase()) {
        Some("failure-point-segment-start")
    } else if !segment.chars().all(allowed) {
        Some("failure-point-character")
    } else if segment.split(SEPARATORS).any(str::is_empty) {
        Some("failure-point-separator")
    } else {
        None
    }
}
