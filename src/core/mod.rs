//! How a failure is told to operators.

pub mod failure;
