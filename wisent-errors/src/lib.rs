//! The failure envelope of the Wisent fleet: one JSON line that says where something failed, what
//! kind of failure it was and what it cost.
//!
//! ```
//! use wisent_errors::{Code, Failure};
//!
//! let failure = Failure::or_fallback("brama.providers.provider-call", Code::RateLimit, "brama")
//!     .impact("one model request")
//!     .with_context("status", "429");
//! assert!(failure.retryable());
//! assert!(failure.to_json().ends_with(r#""context":{"status":"429"}}"#));
//! ```

mod code;
mod failure;
mod point;

pub use code::{Code, Severity};
pub use failure::{Context, Failure};
