//! What a caller is told when Brama does not serve it.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::time;

/// Past this, an SDK that sleeps through `retry-after` looks hung.
pub(crate) const MAX_AUTOMATIC_WAIT: Duration = Duration::from_secs(60);

/// The reasons for which reauthorization is required.
pub(crate) const API_KEY_REFUSED: &str = "api_key_refused";
pub(crate) const GRANT_REFUSED: &str = "grant_refused";
pub(crate) const IDENTITY_REFUSED: &str = "identity_refused";
pub(crate) const ACCOUNT_RETIRED: &str = "account_retired";

/// A refusal's class: stated where the refusal is built, and never read from its message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    InvalidRequest,
    UnknownPath,
    WrongMethod,
    /// A stored walk, a client or a stored id that is not there.
    UnknownRecord,
    BudgetExhausted,
    ClientRateLimited,
    ContextLengthExceeded,
    Unauthenticated,
    Forbidden,
    SubscriptionNotFound,
    StateConflict,
    RequestTooLarge,
    SecureTransportRequired,
    ProviderRateLimited,
    SubscriptionUnavailable,
    InternalError,
    ProviderQuotaExhausted,
    ProviderFailure,
    ReauthorizationRequired,
    CredentialUnauthorized,
    DependencyUnavailable,
    GatewayOverloaded,
    DependencyTimeout,
}

/// Who has to act before the same request can succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixer {
    Caller,
    Person,
    Brama,
}

struct KindInfo {
    code: &'static str,
    status: u16,
    family: &'static str,
    retryable: bool,
    fixer: Fixer,
}

impl Kind {
    pub const ALL: [Self; 23] = [
        Self::InvalidRequest,
        Self::UnknownPath,
        Self::UnknownRecord,
        Self::WrongMethod,
        Self::ContextLengthExceeded,
        Self::Unauthenticated,
        Self::BudgetExhausted,
        Self::Forbidden,
        Self::SubscriptionNotFound,
        Self::StateConflict,
        Self::RequestTooLarge,
        Self::SecureTransportRequired,
        Self::ProviderRateLimited,
        Self::SubscriptionUnavailable,
        Self::ClientRateLimited,
        Self::InternalError,
        Self::ProviderQuotaExhausted,
        Self::ProviderFailure,
        Self::ReauthorizationRequired,
        Self::CredentialUnauthorized,
        Self::DependencyUnavailable,
        Self::GatewayOverloaded,
        Self::DependencyTimeout,
    ];

    #[rustfmt::skip]
    const fn info(self) -> KindInfo {
        use Fixer::{Brama, Caller, Person};
        let (code, status, family, retryable, fixer) = match self {
            Self::InvalidRequest          => ("invalid_request",                       400, "request_error",        false, Caller),
            Self::UnknownPath             => ("invalid_request",                       404, "request_error",        false, Caller),
            Self::UnknownRecord           => ("invalid_request",                       404, "request_error",        false, Caller),
            Self::WrongMethod             => ("invalid_request",                       405, "request_error",        false, Caller),
            Self::ContextLengthExceeded   => ("context_length_exceeded",               400, "request_error",        false, Caller),
            Self::Unauthenticated         => ("unauthenticated",                       401, "authentication_error", false, Caller),
            Self::BudgetExhausted         => ("budget_exhausted",                      402, "capacity_error",       false, Person),
            Self::Forbidden               => ("forbidden",                             403, "authorization_error",  false, Person),
            Self::SubscriptionNotFound    => ("subscription_not_found",                404, "state_error",          false, Caller),
            Self::StateConflict           => ("state_conflict",                        409, "state_error",          false, Caller),
            Self::RequestTooLarge         => ("request_too_large",                     413, "request_error",        false, Caller),
            Self::SecureTransportRequired => ("secure_transport_required",             426, "transport_error",      false, Caller),
            Self::ProviderRateLimited     => ("provider_rate_limited",                 429, "capacity_error",       true,  Brama),
            Self::SubscriptionUnavailable => ("subscription_unavailable",              429, "capacity_error",       true,  Brama),
            Self::ClientRateLimited       => ("client_rate_limited",                   429, "capacity_error",       true,  Caller),
            Self::InternalError           => ("internal_error",                        500, "internal_error",       false, Brama),
            Self::ProviderQuotaExhausted  => ("provider_quota_exhausted",              502, "provider_error",       false, Person),
            Self::ProviderFailure         => ("provider_failure",                      502, "provider_error",       false, Person),
            Self::ReauthorizationRequired => ("subscription_reauthorization_required", 503, "authorization_error",  true,  Person),
            Self::CredentialUnauthorized  => ("credential_unauthorized",               503, "authorization_error",  false, Person),
            Self::DependencyUnavailable   => ("dependency_unavailable",                503, "dependency_error",     true,  Brama),
            Self::GatewayOverloaded       => ("gateway_overloaded",                    503, "dependency_error",     true,  Brama),
            Self::DependencyTimeout       => ("dependency_timeout",                    504, "dependency_error",     true,  Brama),
        };
        KindInfo { code, status, family, retryable, fixer }
    }

    pub const fn code(self) -> &'static str {
        self.info().code
    }

    pub const fn status(self) -> u16 {
        self.info().status
    }

    /// The error body's `type`.
    pub const fn family(self) -> &'static str {
        self.info().family
    }

    pub const fn retryable(self) -> bool {
        self.info().retryable
    }
}

impl Fixer {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Caller => "caller",
            Self::Person => "person",
            Self::Brama => "brama",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", kind.code())]
pub struct Refusal {
    pub kind: Kind,
    /// It holds nothing of the request, so it may be logged and stored.
    pub message: String,
    /// A fuller message, which the caller gets instead of `message`.
    pub for_caller: Option<Box<str>>,
    pub fixer: Fixer,
    /// Provider calls made; `None` when the refusal came before any dispatch.
    pub attempts: Option<u32>,
    /// The soonest return of an account that could serve; zero if that may be at any moment.
    pub retry_after: Option<Duration>,
    /// The provider may have charged for a call, so a repeat may be billed twice.
    pub maybe_billed: bool,
    /// The request's field that is at fault.
    pub field: Option<Arc<str>>,
    /// The exact cause behind a 403, or behind the need for reauthorization.
    pub reason: Option<&'static str>,
}

impl Refusal {
    /// The reason of a 403 for a model that a dollar budget cannot count.
    pub const NOT_PRICED: &str = "model_not_priced";

    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            for_caller: None,
            fixer: kind.info().fixer,
            attempts: None,
            retry_after: None,
            maybe_billed: false,
            field: None,
            reason: None,
        }
    }

    pub fn bad_field(field: &str, message: impl Into<String>) -> Self {
        Self {
            field: Some(field.into()),
            ..Self::new(Kind::InvalidRequest, message)
        }
    }

    pub fn forbidden(reason: &'static str, message: impl Into<String>) -> Self {
        Self {
            reason: Some(reason),
            ..Self::new(Kind::Forbidden, message)
        }
    }

    /// Brama itself is at capacity, which is usually brief.
    pub fn overloaded(message: impl Into<String>) -> Self {
        Self {
            retry_after: Some(Duration::from_secs(1)),
            ..Self::new(Kind::GatewayOverloaded, message)
        }
    }

    pub(crate) fn returning_at(self, instant: Option<Timestamp>, now: Timestamp) -> Self {
        Self {
            retry_after: instant.map(|instant| time::until(instant, now)),
            ..self
        }
    }

    pub fn callers_message(&self) -> &str {
        self.for_caller.as_deref().unwrap_or(&self.message)
    }

    /// Rewrites both forms of the message.
    pub fn reworded(self, reword: impl Fn(&str) -> String) -> Self {
        Self {
            message: reword(&self.message),
            for_caller: self.for_caller.map(|message| reword(&message).into()),
            ..self
        }
    }

    /// Rounded up, so that a caller who obeys it never comes back early. With no known time there
    /// is none, and the client keeps its own backoff.
    pub fn retry_after_seconds(&self) -> Option<u64> {
        let wait = self.retry_after.filter(|wait| !wait.is_zero())?;
        Some(wait.as_secs() + u64::from(wait.subsec_nanos() > 0))
    }

    /// Whether a client should repeat the request by itself.
    pub fn should_retry(&self) -> bool {
        let may_pass = match self.retry_after {
            Some(wait) => wait <= MAX_AUTOMATIC_WAIT,
            None => self.kind.retryable() && self.fixer != Fixer::Person,
        };
        may_pass && !self.maybe_billed
    }

    /// The next step, in one sentence.
    pub fn recovery(&self) -> &'static str {
        match self.kind {
            Kind::InvalidRequest => "Correct what the message names and send the request again.",
            Kind::UnknownPath | Kind::WrongMethod => {
                "Check the client's base URL and the method, then call a route that Brama serves."
            }
            Kind::ContextLengthExceeded => {
                "Shorten or compact the conversation, or choose a model with a longer context."
            }
            Kind::Unauthenticated => {
                "Send the key that Brama's operator issued, as a bearer token or in x-api-key."
            }
            Kind::UnknownRecord => "Check the name or id, and ask again.",
            Kind::BudgetExhausted => {
                "An operator must raise the budget that the message names, unless its period turns first."
            }
            Kind::ClientRateLimited => {
                "Slow down, and send the request again after the time in retry-after."
            }
            Kind::Forbidden if self.reason == Some(Self::NOT_PRICED) => {
                "An operator must set this model's price in the config."
            }
            Kind::Forbidden => "Ask Brama's operator to allow this for your key.",
            Kind::SubscriptionNotFound => "Take the account's id from `brama accounts list`.",
            Kind::StateConflict => "Read the accounts' current state, then decide again.",
            Kind::RequestTooLarge => {
                "Send a smaller body, or have the limit that the message names raised."
            }
            Kind::SecureTransportRequired => {
                "Connect over HTTPS, or have your address added to server.trusted_peers."
            }
            Kind::ProviderRateLimited | Kind::SubscriptionUnavailable
                if self.retry_after_seconds().is_none() =>
            {
                "Retry with backoff."
            }
            Kind::ProviderRateLimited | Kind::SubscriptionUnavailable => {
                "Wait for the time in retry-after, then send the request again."
            }
            Kind::InternalError => "Report the request id to Brama's operator.",
            Kind::ProviderQuotaExhausted => {
                "An operator must top up the provider balance or add another account."
            }
            Kind::ProviderFailure => {
                "An operator must check the provider's address and the account's permissions."
            }
            Kind::ReauthorizationRequired if self.fixer == Fixer::Brama => {
                "Brama is signing an account in again; retry in a little while."
            }
            Kind::ReauthorizationRequired if self.reason == Some(API_KEY_REFUSED) => {
                "An operator must replace the refused API key; `brama accounts list` shows which."
            }
            Kind::ReauthorizationRequired if self.reason == Some(IDENTITY_REFUSED) => {
                "An operator must repair the refused cloud identity or its role; `brama accounts list` shows which."
            }
            Kind::ReauthorizationRequired if self.reason == Some(ACCOUNT_RETIRED) => {
                "An operator has retired the account, and must reinstate it or add another."
            }
            Kind::ReauthorizationRequired => {
                "An operator must sign the refused account in again; `brama accounts list` shows which."
            }
            Kind::CredentialUnauthorized => {
                "An operator must add an account for this provider, or repair what the message names."
            }
            Kind::DependencyUnavailable => "Retry with backoff.",
            Kind::GatewayOverloaded => "Retry shortly, with fewer requests at once.",
            Kind::DependencyTimeout => {
                "The provider may have billed the call, so repeat it only if that is acceptable."
            }
        }
    }
}
