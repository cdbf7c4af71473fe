//! How one provider call went wrong.

use std::sync::Arc;

use jiff::Timestamp;

use crate::Kind;

/// What a provider's answer means, read from its status, codes and headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A rate limit or a plan window.
    RateLimit,
    SpentBalance,
    CredentialRefused,
    /// Overload, a 5xx, or a broken connection.
    Outage,
    /// Nothing came back after the request was sent.
    Silence,
    UnknownModel,
    /// A 403 that says no more: region, permission, or credit.
    Forbidden,
    /// A CDN page, a redirect, or anything else that is not the provider's API.
    Unreadable,
    ContextTooLong,
    BadRequest,
    /// A plain 400 from a provider that answers a spent or bad key the same way.
    Doubtful,
}

impl Class {
    /// What the caller is told when the walk met nothing else.
    pub const fn kind(self) -> Kind {
        match self {
            Self::RateLimit => Kind::ProviderRateLimited,
            Self::SpentBalance => Kind::ProviderQuotaExhausted,
            Self::CredentialRefused => Kind::ReauthorizationRequired,
            Self::Outage => Kind::DependencyUnavailable,
            Self::Silence => Kind::DependencyTimeout,
            Self::Forbidden | Self::Unreadable => Kind::ProviderFailure,
            Self::ContextTooLong => Kind::ContextLengthExceeded,
            Self::UnknownModel | Self::BadRequest | Self::Doubtful => Kind::InvalidRequest,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub class: Class,
    /// The provider's sentence, already redacted, or Brama's description of what happened.
    pub message: Arc<str>,
    /// The HTTP status that carried the refusal; `None` inside a 200 or with no answer.
    pub status: Option<u16>,
    /// When the provider says to come back.
    pub reset: Option<Timestamp>,
    /// The answer names a window that all of the account's models share.
    pub account_wide: bool,
    /// The request's field that cannot be put to this provider.
    pub field: Option<Arc<str>>,
}

impl Fault {
    pub fn new(class: Class, message: impl Into<Arc<str>>) -> Self {
        Self {
            class,
            message: message.into(),
            status: None,
            reset: None,
            account_wide: false,
            field: None,
        }
    }
}
