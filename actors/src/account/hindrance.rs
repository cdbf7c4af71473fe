//! Why an account gets no call, and how that is told.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Block, Trouble};
use crate::{Kind, time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hindrance {
    Blocked(Block),
    AwaitingSignIn { cause: Arc<str> },
    Unreadable(Trouble),
    Quarantined { until: Timestamp },
}

impl Hindrance {
    /// What a caller is told when this is all that stands in the way.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Blocked(block) => block.kind(),
            Self::AwaitingSignIn { .. } => Kind::ReauthorizationRequired,
            Self::Unreadable(trouble) => trouble.kind(),
            Self::Quarantined { .. } => Kind::InternalError,
        }
    }

    /// When it ends by itself.
    pub fn ends_at(&self) -> Option<Timestamp> {
        match self {
            Self::Blocked(Block { until, .. }) | Self::Quarantined { until } => Some(*until),
            Self::Unreadable(trouble) => (!trouble.needs_person).then_some(trouble.retry_at),
            Self::AwaitingSignIn { .. } => None,
        }
    }
}

impl std::fmt::Display for Hindrance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        use super::BlockCause::{RateLimit, SpentBalance, Suspect};
        match self {
            Self::Blocked(block) => {
                let state = match block.cause {
                    RateLimit => "rate limited, the block lifts at",
                    SpentBalance => "paid balance spent, recorded until",
                    Suspect => "refusing what other accounts serve, the block lifts at",
                };
                write!(f, "{state} {}: {}", time::utc(block.until), block.reason)
            }
            Self::AwaitingSignIn { cause } => write!(f, "awaiting sign-in: {cause}"),
            Self::Unreadable(trouble) => f.write_str(&trouble.cause),
            Self::Quarantined { until } => {
                let until = time::utc(*until);
                write!(f, "quarantined after repeated crashes until {until}")
            }
        }
    }
}
