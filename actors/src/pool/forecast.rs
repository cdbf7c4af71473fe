//! What a request would meet now. Pure, and it changes nothing.

use jiff::Timestamp;

use super::RouteStanding;
use crate::{AccountId, Evidence, Refusal, Route, Target, Unavailable, View};

#[derive(Default)]
pub struct Forecast {
    /// The order in which accounts would be tried.
    pub order: Vec<(Route, AccountId, Outlook)>,
    /// For each of the plan's candidates.
    pub routes: Vec<RouteStanding>,
    pub refusal: Option<Refusal>,
}

/// What one account would do with the request.
pub enum Outlook {
    Ready,
    /// It is healthy, but carries all the calls that it may.
    Full,
    /// Its last calls like this one failed.
    Failing(Evidence),
    Unavailable(Unavailable),
}

impl Outlook {
    pub(super) fn of(view: &View, target: Target<'_>, has_room: bool, now: Timestamp) -> Self {
        match (
            view.unavailable(Some(target), now),
            view.health.against(target, now),
        ) {
            (Some(why), _) => Self::Unavailable(why),
            (None, Some(evidence)) => Self::Failing(evidence.clone()),
            (None, None) if has_room => Self::Ready,
            (None, None) => Self::Full,
        }
    }
}
