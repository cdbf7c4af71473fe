//! The real actors on paused time, with the outside world in memory.

#![expect(clippy::unwrap_used, reason = "a test stops at the first surprise")]

mod blocks;
mod credentials;
mod evidence;
mod precedence;
mod routing;
mod supervision;
mod world;
