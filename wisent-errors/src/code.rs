//! The fleet's failure codes and what follows from each.

use std::fmt;

/// How loudly a failure should be reported.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Error,
    Critical,
}

impl Severity {
    /// The name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
            Self::Critical => "critical",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// The kind of a failure. Severity, retryability and outage follow from it alone.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    Config,
    Auth,
    NotFound,
    RateLimit,
    Timeout,
    InfraDown,
    Refused,
    Unknown,
}

impl Code {
    /// The code for an upstream's HTTP status. No status gives [`Code::Refused`].
    pub fn from_upstream_status(status: u16) -> Self {
        match status {
            401..=403 | 407 => Self::Auth,
            404 | 410 => Self::NotFound,
            408 | 504 => Self::Timeout,
            429 => Self::RateLimit,
            501 | 505 => Self::Config,
            500..=599 => Self::InfraDown,
            _ => Self::Unknown,
        }
    }

    /// The name on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Config => "config",
            Self::Auth => "auth",
            Self::NotFound => "not_found",
            Self::RateLimit => "rate_limit",
            Self::Timeout => "timeout",
            Self::InfraDown => "infra_down",
            Self::Refused => "refused",
            Self::Unknown => "unknown",
        }
    }

    pub fn severity(self) -> Severity {
        match self {
            Self::Config | Self::InfraDown => Severity::Critical,
            Self::Timeout | Self::Unknown => Severity::Error,
            Self::Auth | Self::NotFound | Self::RateLimit | Self::Refused => Severity::Warning,
        }
    }

    /// Whether waiting can cure the failure.
    pub fn retryable(self) -> bool {
        matches!(self, Self::RateLimit | Self::Timeout | Self::InfraDown)
    }

    /// Whether the service is at fault rather than its caller.
    pub fn outage(self) -> bool {
        matches!(self, Self::Config | Self::Timeout | Self::InfraDown)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
