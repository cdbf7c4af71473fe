//! An account as others may see it: no secret, and true at whatever time it is read.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{AccountSpec, Block, CredentialState, Record};
use crate::time;

/// A key can be refused by mistake, or be allowed again, and nobody tells Brama.
const REFUSED_KEY_REST: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Debug)]
pub struct View {
    pub spec: Arc<AccountSpec>,
    pub presence: Presence,
    pub record: Record,
    /// It left a call unanswered, and goes last until then.
    pub(crate) slow_until: Option<Timestamp>,
    /// Models that it did not know, and until when it goes last for each.
    pub(crate) unknown_models: BTreeMap<Arc<str>, Timestamp>,
}

/// Whether the account's actor is there to ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Running,
    Starting,
    Quarantined { until: Timestamp },
}

/// Why an account gets no call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hindrance {
    Blocked(Block),
    AwaitingSignIn { cause: Arc<str> },
    Quarantined { until: Timestamp },
}

impl View {
    pub(crate) fn new(spec: Arc<AccountSpec>, presence: Presence, record: Record) -> Self {
        Self {
            spec,
            presence,
            record,
            slow_until: None,
            unknown_models: BTreeMap::new(),
        }
    }

    /// What keeps the account from serving `model`, or with `None` from serving at all.
    pub fn hindrance(&self, model: Option<&str>, now: Timestamp) -> Option<Hindrance> {
        // A refused credential comes before a block: no wait reaches such an account.
        if let CredentialState::NeedsReauthorization { cause, since } = &self.record.credential
            && now < time::after(*since, REFUSED_KEY_REST)
        {
            let cause = cause.clone();
            return Some(Hindrance::AwaitingSignIn { cause });
        }
        if let Some(block) = self.record.block_on(model, now) {
            return Some(Hindrance::Blocked(block.clone()));
        }
        match self.presence {
            Presence::Quarantined { until } => Some(Hindrance::Quarantined { until }),
            Presence::Running | Presence::Starting => None,
        }
    }

    /// It is asked for `model` only when no other account can be.
    pub(crate) fn goes_last(&self, model: &str, now: Timestamp) -> bool {
        self.slow_until > Some(now) || self.unknown_models.get(model) > Some(&now)
    }
}

impl Hindrance {
    /// When it ends by itself.
    pub fn ends_at(&self) -> Option<Timestamp> {
        match self {
            Self::Blocked(Block { until, .. }) | Self::Quarantined { until } => Some(*until),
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
            Self::Quarantined { until } => {
                let until = time::utc(*until);
                write!(f, "quarantined after repeated crashes until {until}")
            }
        }
    }
}
