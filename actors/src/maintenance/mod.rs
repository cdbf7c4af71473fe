//! Looks after the accounts between requests.

mod actor;
mod rules;

pub(crate) use self::actor::{MaintenanceActor, Message};

/// Why a maintenance pass runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    Timer,
    /// A caller was told that reauthorization is required.
    Refusal,
    /// An account's credential was refused.
    StateChange,
    Operator,
}

impl Wake {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Timer => "timer",
            Self::Refusal => "refusal",
            Self::StateChange => "state_change",
            Self::Operator => "operator",
        }
    }
}
