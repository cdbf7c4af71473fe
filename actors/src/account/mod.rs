//! One credential at one provider, with its blocks.

mod actor;
mod lease;
mod record;
mod rules;
mod seat;
mod view;

use std::{num::NonZeroU32, sync::Arc};

use secrecy::SecretString;

pub(crate) use self::{
    actor::{AccountActor, Message},
    rules::Call,
    seat::{Seat, Slot},
};
pub use self::{
    lease::Lease,
    record::{Block, BlockCause, CredentialState, Record},
    view::{Hindrance, Presence, View},
};
use crate::{AccountId, ProviderId};

/// What the operator said about an account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccountSpec {
    pub id: AccountId,
    pub provider: ProviderId,
    /// Lower serves first; equals share the load.
    pub priority: u32,
    pub max_concurrent: Option<NonZeroU32>,
}

/// What a provider call presents.
#[derive(Clone, Debug, Default)]
pub struct Credential {
    /// `None` for a local server that takes no key.
    pub secret: Option<Arc<SecretString>>,
    /// Tells one value from another without revealing either.
    pub fingerprint: Arc<str>,
}
