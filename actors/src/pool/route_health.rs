//! Degrades a whole route when several of its accounts fail together; one failing account says
//! nothing about the rest. Without this, a hung provider would time out one request for each of its
//! accounts. A provider with several addresses is judged at each of them apart. Pure.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Candidate, Plan, position::Position};
use crate::{
    AccountId, Address, Addresses, Class, View,
    account::{Call, Probe, ProbeWatch},
};

const ACCOUNTS_TO_DEGRADE: usize = 2;
/// Bounded, because callers choose model names.
const MAX_TARGETS: usize = 256;

#[derive(Default)]
pub(super) struct RouteHealth {
    /// The accounts that have any evidence against them.
    failing: BTreeMap<AccountId, Arc<View>>,
    /// When each endpoint and model was last served. It is kept only while an account fails.
    served_at: HashMap<(&'static str, Arc<str>, Address), Timestamp>,
    probes: HashMap<Address, ProbeWatch>,
}

#[derive(Clone, Copy)]
pub(super) enum RouteState {
    Healthy,
    /// This request may probe whether the route works again.
    DueForProbe(Position),
    Degraded(Position),
}

impl RouteState {
    /// On a degraded route, every account is at least as far back as the route.
    pub fn demote(self, position: Position) -> Position {
        match self {
            Self::Degraded(behind) => position.max(behind),
            Self::Healthy | Self::DueForProbe(_) => position,
        }
    }

    /// For a request that must not be the probe.
    pub const fn without_probe(self) -> Self {
        match self {
            Self::DueForProbe(behind) => Self::Degraded(behind),
            other => other,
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
            self.served_at.insert(
                (call.endpoint, call.model.clone(), call.address.clone()),
                now,
            );
        }
    }

    pub fn watch(&mut self, address: Address, probe: &Probe) {
        self.probes.retain(|_, probe| probe.is_running());
        self.probes.insert(address, probe.watch());
    }

    /// Gives the route's state at an address, and works each one out only once.
    pub fn states(
        &self,
        plan: &Plan,
        candidate: &Candidate,
        now: Timestamp,
    ) -> impl FnMut(&Address) -> RouteState {
        let mut known = BTreeMap::new();
        move |address| {
            // It counts as degraded only if there is another route or address to prefer.
            let has_choice = plan.candidates.len() > 1 || address.is_some();
            if !has_choice || self.failing.len() < ACCOUNTS_TO_DEGRADE {
                return RouteState::Healthy;
            }
            let state = || self.state(candidate, address, &plan.addresses, now);
            *known.entry(address.clone()).or_insert_with(state)
        }
    }

    fn state(
        &self,
        candidate: &Candidate,
        address: &Address,
        addresses: &Addresses,
        now: Timestamp,
    ) -> RouteState {
        let key = (
            candidate.endpoint,
            candidate.route.model.clone(),
            address.clone(),
        );
        let served_at = self.served_at.get(&key).copied();
        let evidence = self
            .failing
            .values()
            .filter(|view| addresses.of(&view.spec.id) == *address)
            .filter_map(|view| view.health.against(candidate.target(), now));
        let unanswered: Vec<_> = evidence
            .filter(|it| hides_other_accounts(it.class) && Some(it.last_at) > served_at)
            .collect();
        let latest = unanswered.iter().max_by_key(|it| it.last_at);
        let Some(latest) = latest.filter(|_| unanswered.len() >= ACCOUNTS_TO_DEGRADE) else {
            return RouteState::Healthy;
        };
        let since = unanswered.iter().map(|it| it.since).min().max(served_at);
        let is_probed = self.probes.get(address).is_some_and(ProbeWatch::is_running);
        if is_probed || now < latest.probe_at_since(since.unwrap_or(now)) {
            return RouteState::Degraded(Position::behind(latest));
        }
        RouteState::DueForProbe(Position::behind(latest))
    }
}

/// Whether this failure can end a walk before it has tried the route's other accounts.
const fn hides_other_accounts(class: Class) -> bool {
    matches!(
        class,
        Class::Silence | Class::Outage | Class::Forbidden | Class::Unreadable
    )
}
