//! The API of what providers store: responses, conversations, files and batches.
//!
//! `create` walks the accounts for something new. `forward` takes a request that names an id to the
//! account that has it, and `list` shows a client its own. `jobs` counts what a provider does later.

mod batches;
mod call;
mod create;
mod estimate;
mod forward;
mod jobs;
mod list;
mod manifest;
mod placement;
mod spool;

use std::sync::Arc;

use axum::http::HeaderMap;
use brama_actors::{AccountId, Actors};
use brama_store::Store;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use parking_lot::Mutex;

pub use self::{
    create::{Creation, FileUpload},
    forward::Target,
    jobs::Checks,
    spool::{Spool, Spooled},
};
use crate::{
    budgets::Budgets,
    catalog::Catalog,
    clients::Client,
    dispatch::Recorder,
    ownership::Ownership,
    registry::{ConfigSnapshot, Registry},
    telemetry::Metrics,
};

pub struct Stored {
    pub registry: Arc<Registry>,
    pub actors: Actors,
    pub catalog: Arc<Catalog>,
    pub budgets: Arc<Budgets>,
    pub store: Arc<Store>,
    pub ownership: Arc<Ownership>,
    pub recorder: Arc<Recorder>,
    pub metrics: Arc<Metrics>,
    /// Held from checking that a batch fits its budgets until it is counted.
    pub reserving: Mutex<()>,
    pub checks: Checks,
}

/// Who asks, and the parts of their request that reach the provider.
pub struct Caller {
    pub client: Arc<Client>,
    pub snapshot: Arc<ConfigSnapshot>,
    pub headers: HeaderMap,
    pub query: Vec<(String, String)>,
}

pub struct Answer {
    /// `None` for a list, which may come from several.
    pub account: Option<AccountId>,
    /// The provider's.
    pub headers: HeaderMap,
    pub content: Content,
}

pub enum Content {
    Json(Bytes),
    Relayed(Relayed),
}

/// It ends with an error if the provider breaks off.
pub type Relayed = BoxStream<'static, std::io::Result<Bytes>>;
