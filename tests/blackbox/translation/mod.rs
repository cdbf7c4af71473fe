//! Any client can use any provider: Chat, Messages and Responses in all six directions.

mod caching;
mod call_pieces;
mod counting;
mod effort;
mod failures;
mod fidelity;
mod finishing;
mod golden;
pub mod harness;
mod hints;
mod hosted;
mod overflow;
mod properties;
mod reasoning;
mod stops;
mod stream_only;
mod tool_calls;
mod tool_choice;
mod tool_kinds;
mod uncarried;
mod usage;
