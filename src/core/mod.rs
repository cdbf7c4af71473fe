//! A failure's two readings: the client's error body, and the operator's envelope.

pub mod error_body;
pub mod failure;
