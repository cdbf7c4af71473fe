//! Where an account that could serve stands in line for one request. Pure.

use jiff::Timestamp;

use crate::{Class, Evidence, Target, View};

/// Lower is asked sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Position {
    Front,
    /// Another account is likelier to serve.
    Spare,
    /// Not degraded, but no choice for a second try. The one that failed longest ago comes first.
    JustFailed(Timestamp),
    /// Degraded.
    Back(Timestamp),
    /// The same after silence, where a call may cost its caller the answer.
    Silent(Timestamp),
}

/// The part of a place that counts between routes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    Sound,
    Degraded,
    Silent,
}

/// What the request has to do with the account.
#[derive(Clone, Copy)]
pub(super) struct Asking<'a> {
    pub target: Target<'a>,
    /// No account has failed it on this route yet.
    pub is_first_try: bool,
    /// Its conversation is on this account.
    pub is_home: bool,
    pub may_probe: bool,
}

impl Position {
    pub const fn tier(self) -> Tier {
        match self {
            Self::Front | Self::Spare | Self::JustFailed(_) => Tier::Sound,
            Self::Back(_) => Tier::Degraded,
            Self::Silent(_) => Tier::Silent,
        }
    }

    pub fn behind(evidence: &Evidence) -> Self {
        match evidence.class {
            Class::Silence => Self::Silent(evidence.last_at),
            _ => Self::Back(evidence.last_at),
        }
    }

    /// The account's place, and whether the call would be its probe.
    pub fn of(view: &View, asking: Asking<'_>, now: Timestamp) -> (Self, bool) {
        let target = asking.target;
        let evidence = view.health.against(target, now);
        let evidence = evidence.filter(|it| !asking.is_home || it.moves_conversations());
        if let Some(evidence) = evidence {
            let is_due = asking.may_probe && asking.is_first_try && evidence.probe_at() <= now;
            return if is_due {
                (Self::Front, true)
            } else {
                (Self::behind(evidence), false)
            };
        }
        let is_on_trial = view.is_on_trial(target);
        if view.is_spare(target.model, now) || is_on_trial && !asking.may_probe {
            return (Self::Spare, false);
        }
        match view.health.failed_at(target, now) {
            Some(at) if !asking.is_first_try && !asking.is_home => (Self::JustFailed(at), false),
            _ => (Self::Front, is_on_trial),
        }
    }
}
