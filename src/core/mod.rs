//! How failures are reported to operators.

pub mod failure;
