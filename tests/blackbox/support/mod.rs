//! The harness. A test scripts a [`Provider`], describes a gateway with [`Setup`], starts it, and
//! reads [`Answer`]s, the [`Report`], the log and the [`Collector`]'s spans.

mod answer;
mod catalog;
mod certificate;
mod client;
mod collector;
mod database;
mod dialect;
mod form;
mod gateway;
mod grant;
mod operator;
mod provider;
mod reload;
mod reply;
mod report;
mod secrets;
mod setup;
mod sockets;
mod sse;
mod tokens;
mod vault;
mod wait;
mod weles;
mod weles_run;

pub use answer::{Answer, Refusal};
pub use catalog::ids;
pub use client::{Client, Exchange, OpenResponse};
pub use collector::{Collector, Span};
pub use database::{Database, Ledger};
pub use dialect::Dialect::{self, Chat, Messages, Responses};
pub use form::{Part, WithForm};
pub use gateway::{Gateway, Output};
pub use grant::{Grant, jwt};
pub use provider::{Call, Provider};
pub use reply::{Gate, Reply};
pub use report::Report;
pub use secrets::{ADMIN, CLIENT, MASTER_KEY, SECRET_MARK, assert_absent, secret};
pub use setup::Setup;
pub use sockets::{ClosedPort, RawConnection, SilentPort, listen};
pub use sse::events;
pub use tokens::TokenEndpoint;
pub use vault::Vault;
pub use wait::{Moment, eventually, now_ms, until, within};
pub use weles::Weles;
pub use weles_run::{RAW_OUTPUT, Run};

pub use serde_json::{Value, json};
