//! Degrades a whole route when several of its accounts fail together; one failing account says
//! nothing about the rest. Without this, a hung provider would time out one request for each of its
//! accounts. Pure.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use jiff::Timestamp;

use super::position::Position;
use crate::{
    AccountId, Class, Target, View,
    account::{Call, ProbeWatch},
};

const ACCOUNTS_TO_DEGRADE: usize = 2;
/// Bounded, because callers choose model names.
const MAX_TARGETS: usize = 256;

#[derive(Default)]
pub(super) struct RouteHealth {
    /// The accounts that have any evidence against them.
    failing: BTreeMap<AccountId, Arc<View>>,
    /// When each endpoint and model was last served. It is kept only while an account fails.
    served_at: HashMap<(&'static str, Arc<str>), Timestamp>,
    pub probe: ProbeWatch,
}

#[derive(Clone, Copy)]
pub(super) enum RouteState {
    Healthy,
    /// This request may probe whether the route works again.
    DueForProbe,
    Degraded(Position),
}

impl RouteState {
    /// On a degraded route, every account is at least as far back as the route.
    pub fn demote(self, position: Position) -> Position {
        match self {
            Self::Degraded(behind) => position.max(behind),
            Self::Healthy | Self::DueForProbe => position,
        }
    }
}

impl RouteHealth {
    pub fn update(&mut self, view: &Arc<View>) {
        if view.health.is_clean() {
            self.leave(&view.spec.id);
        } else {
            self.failing.insert(view.spec.id.clone(), view.clone());
        }
    }

    pub fn leave(&mut self, account: &AccountId) {
        self.failing.remove(account);
    }

    pub fn note_served(&mut self, call: &Call, now: Timestamp) {
        if self.failing.is_empty() || self.served_at.len() >= MAX_TARGETS {
            self.served_at.clear();
        }
        if !self.failing.is_empty() {
            self.served_at
                .insert((call.endpoint, call.model.clone()), now);
        }
    }

    pub fn state(&self, endpoint: &'static str, model: &Arc<str>, now: Timestamp) -> RouteState {
        if self.failing.len() < ACCOUNTS_TO_DEGRADE {
            return RouteState::Healthy;
        }
        let served_at = self.served_at.get(&(endpoint, model.clone())).copied();
        let evidence = self
            .failing
            .values()
            .filter_map(|view| view.health.against(Target { endpoint, model }, now));
        let unanswered: Vec<_> = evidence
            .filter(|it| hides_other_accounts(it.class) && Some(it.last_at) > served_at)
            .collect();
        let latest = unanswered.iter().max_by_key(|it| it.last_at);
        let Some(latest) = latest.filter(|_| unanswered.len() >= ACCOUNTS_TO_DEGRADE) else {
            return RouteState::Healthy;
        };
        let since = unanswered.iter().map(|it| it.since).min().max(served_at);
        if self.probe.is_running() || now < latest.probe_at_since(since.unwrap_or(now)) {
            return RouteState::Degraded(Position::behind(latest));
        }
        RouteState::DueForProbe
    }
}

/// Whether this failure can end a walk before it has tried the route's other accounts.
const fn hides_other_accounts(class: Class) -> bool {
    matches!(
        class,
        Class::Silence | Class::Outage | Class::Forbidden | Class::Unreadable
    )
}
