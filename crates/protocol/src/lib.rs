//! The wire dialects that Brama speaks, and translation between them. Nothing here does I/O.
//!
//! A caller's body is read into a [`ScannedRequest`]. An [`Exchange`] turns that into the
//! [`UpstreamRequest`] for one provider, and turns the provider's answer back. Everything specific
//! to a dialect is in its [`Codec`], in a folder of its own under `dialects`.
//! What differs between providers and models is data: [`Quirks`] and [`ModelFacts`].

mod codec;
mod dialects;
mod endpoint;
mod error_body;
pub mod estimate;
mod exchange;
mod facts;
mod fit;
pub mod form;
pub mod frames;
mod hash;
mod hints;
mod hosted;
pub mod items;
pub mod json;
mod media;
mod money;
mod neutral;
mod opening;
mod parameters;
mod price;
mod quirks;
pub mod reasoning;
mod request;
pub mod stored;
mod stream_reader;
mod summary;
mod translate;
mod upstream;
pub mod websocket;

pub use self::{
    codec::{CallerCodec, Codec, Destination, SESSION_HEADERS},
    endpoint::{Dialect, Endpoint, Medium},
    error_body::{ErrorBody, Problem},
    exchange::{CallerRequest, Exchange, Storage},
    facts::{Effort, ModelFacts, Sampling, ThinkingMode},
    hash::stable_hash,
    hints::SentHint,
    money::Usd,
    neutral::read::TranslateError,
    opening::Opening,
    parameters::Parameters,
    price::{Cost, Price, PricedCall},
    quirks::{
        CacheMarkers, CallIds, Documents, Host, OwnReasoning, PlainReasoning, Quirks, Strict,
        Subset, SystemRole, Wrapping,
    },
    reasoning::NO_THOUGHT,
    request::{MAX_MODEL, ScannedRequest, without_model},
    stream_reader::{Interruption, StreamReader, StreamStart},
    summary::{Billing, Expected, Iteration, Summary, Units, Usage},
    upstream::{Body, UpstreamRequest, segment, url_below},
};
