//! Where an account that could serve stands in line for one request. Pure.

use jiff::Timestamp;

use crate::{Class, Evidence, Target, View};

/// Lower is asked sooner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Position {
    Front,
    /// Another account is likelier to serve.
    Spare,
    /// Failed recently but is not degraded, so only retries avoid it. The oldest failure comes
    /// first.
    JustFailed(Timestamp),
    /// Degraded.
    Back(Timestamp),
    /// Degraded by silence. It comes last, because a call to it may time out.
    Silent(Timestamp),
}

/// The part of a position that is compared between routes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    Healthy,
    Degraded,
    Silent,
}

/// The facts about a request that affect an account's position.
#[derive(Clone, Copy)]
pub(super) struct PositionInput<'a> {
    pub target: Target<'a>,
    /// No account has failed the request on this route yet.
    pub is_first_try: bool,
    /// The request's conversation is pinned to this account.
    pub is_pinned: bool,
    pub may_probe: bool,
}

impl Position {
    pub const fn tier(self) -> Tier {
        match self {
            Self::Front | Self::Spare | Self::JustFailed(_) => Tier::Healthy,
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

    /// The account's position, and whether the call would be its probe.
    pub fn of(view: &View, input: PositionInput<'_>, now: Timestamp) -> (Self, bool) {
        let target = input.target;
        let evidence = view.health.against(target, now);
        let evidence = evidence.filter(|it| !input.is_pinned || it.moves_conversations());
        if let Some(evidence) = evidence {
            let is_due = input.may_probe && input.is_first_try && evidence.probe_at() <= now;
            return if is_due {
                (Self::Front, true)
            } else {
                (Self::behind(evidence), false)
            };
        }
        let is_on_trial = view.is_on_trial(target);
        if view.is_spare(target.model, now) || is_on_trial && !input.may_probe {
            return (Self::Spare, false);
        }
        match view.health.failed_at(target, now) {
            Some(at) if !input.is_first_try && !input.is_pinned => (Self::JustFailed(at), false),
            _ => (Self::Front, is_on_trial),
        }
    }
}
