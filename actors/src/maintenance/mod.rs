//! Background work on accounts: refreshing grants, and signing in when that fails.

pub(crate) mod gate;
mod history;
mod rules;

pub use self::history::{Progress, Revisions, Run, SignInAttempt, SignInFailure, SignIns};
pub(crate) use self::rules::{Passes, WakeReason};

/// Why a maintenance pass runs, from the lightest pass to the most thorough.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wake {
    /// An account's credential was refused, or an operator changed something.
    StateChange,
    /// A caller was told that reauthorization is required.
    Refusal,
    Timer,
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
