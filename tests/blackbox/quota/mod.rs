//! What is left of each plan: how it is read, reported and spent.

mod blocks;
mod command_line;
mod headers;
mod order;
mod partial;
pub mod plans;
mod reports;
