//! The one place where Brama's kinds become the fleet's envelopes.
//!
//! Severity, retryability and outage are never decided here: `wisent-errors` derives them.

use brama_actors::{Block, BlockCause, Class, Fault, Kind, Refusal};
use wisent_errors::{Code, Failure};

/// A seam at which Brama can fail.
#[derive(Clone, Copy)]
pub enum Point {
    ModelSelection,
    CredentialSelection,
    BoundedRotation,
    ProviderCall,
    ModelRequest,
    CredentialBlock,
}

impl Point {
    const fn name_and_impact(self) -> (&'static str, &'static str) {
        const REQUEST: &str = "one model request";
        match self {
            Self::ModelSelection => ("brama.dispatch.model-selection", REQUEST),
            Self::CredentialSelection => ("brama.dispatch.credential-selection", REQUEST),
            Self::BoundedRotation => ("brama.dispatch.bounded-rotation", REQUEST),
            Self::ProviderCall => ("brama.providers.provider-call", REQUEST),
            Self::ModelRequest => ("brama.core.model-request", REQUEST),
            Self::CredentialBlock => (
                "brama.dispatch.credential-block",
                "this subscription until its block expires",
            ),
        }
    }
}

const fn fleet_code(kind: Kind) -> Code {
    match kind {
        Kind::Unauthenticated | Kind::CredentialUnauthorized | Kind::ReauthorizationRequired => {
            Code::Auth
        }
        Kind::ProviderRateLimited | Kind::SubscriptionUnavailable | Kind::GatewayOverloaded => {
            Code::RateLimit
        }
        Kind::DependencyUnavailable => Code::InfraDown,
        Kind::DependencyTimeout => Code::Timeout,
        // No wait repairs a spent balance, and the account that it names is ours.
        Kind::ProviderQuotaExhausted => Code::Config,
        Kind::InvalidRequest | Kind::UnknownPath | Kind::WrongMethod => Code::NotFound,
        Kind::ContextLengthExceeded
        | Kind::Forbidden
        | Kind::RequestTooLarge
        | Kind::SecureTransportRequired => Code::Refused,
        Kind::ProviderFailure | Kind::InternalError => Code::Unknown,
    }
}

/// A failure with no HTTP status behind it.
pub fn of_kind(point: Point, kind: Kind, detail: impl Into<String>) -> Failure {
    envelope(point, fleet_code(kind), detail)
}

/// A request that Brama refused.
pub fn of_refusal(refusal: &Refusal) -> Failure {
    let point = match (refusal.attempts, refusal.field) {
        (None, Some("model")) => Point::ModelSelection,
        (None, _) => Point::ModelRequest,
        (Some(0), _) => Point::CredentialSelection,
        (Some(_), _) => Point::BoundedRotation,
    };
    of_kind(point, refusal.kind, &refusal.message)
}

/// A call that a provider refused. Its status says more than Brama's kind, where there is one.
pub fn of_fault(fault: &Fault) -> Failure {
    let kind = match fault.class {
        Class::CredentialRefused => "provider_authentication",
        class => class.kind().code(),
    };
    let detail = format!("{kind}: {}", fault.message);
    match fault.status {
        Some(status) => envelope(
            Point::ProviderCall,
            Code::from_upstream_status(status),
            detail,
        )
        .with_context("status", status.to_string()),
        None => of_kind(Point::ProviderCall, fault.class.kind(), detail),
    }
}

/// The kind that a block is answered with.
pub const fn block_kind(block: &Block) -> Kind {
    match block.cause {
        BlockCause::RateLimit | BlockCause::Suspect => Kind::SubscriptionUnavailable,
        BlockCause::SpentBalance => Kind::ProviderQuotaExhausted,
    }
}

pub fn of_block(block: &Block) -> Failure {
    of_kind(Point::CredentialBlock, block_kind(block), &*block.reason)
}

fn envelope(point: Point, code: Code, detail: impl Into<String>) -> Failure {
    let (name, impact) = point.name_and_impact();
    Failure::or_fallback(name, code, "brama")
        .impact(impact)
        .detail(detail)
}
