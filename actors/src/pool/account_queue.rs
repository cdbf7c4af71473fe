//! One provider's accounts in the order in which they are asked. Pure.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{
    Candidate, Walk,
    position::{Position, PositionInput},
    route_health::{RouteHealth, RouteState},
    skip_cache::SkipCache,
    walk::{Continuation, MAX_NOTED_SKIPS},
};
use crate::{
    AccountId, AccountSpec, Addresses, Presence, View,
    account::{Call, Probe, ProbeWatch},
};

/// Lower is asked sooner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    priority: u32,
    quota: Quota,
    turn: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Quota {
    /// Not called yet. It goes first, because one response reveals its quota.
    Unasked,
    /// When its unused quota expires. In minutes, so that near ties share the load.
    ExpiresAt(i64),
    Unknown,
}

struct QueuedAccount {
    view: Arc<View>,
    asked: bool,
    last_served: Option<u64>,
    probe: ProbeWatch,
}

#[derive(Default)]
pub(crate) struct AccountQueue {
    accounts: BTreeMap<Rank, QueuedAccount>,
    ranks: HashMap<AccountId, Rank>,
    skips: SkipCache,
    routes: RouteHealth,
    turns: u64,
    slots: usize,
}

/// The accounts that one route can offer a request.
#[derive(Default)]
pub(super) struct RouteOptions {
    pub best: Option<Pick>,
    /// The best position of an account that could serve, but is full or restarting.
    pub full: Option<Position>,
    /// The conversation's pinned account could serve, but is full or restarting.
    pub pinned_is_full: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Pick {
    rank: Rank,
    pub position: Position,
    probes_account: bool,
    probes_route: bool,
}

impl Rank {
    pub const FIRST: Self = Self {
        priority: 0,
        quota: Quota::Unasked,
        turn: 0,
    };
    pub const LAST: Self = Self {
        priority: u32::MAX,
        quota: Quota::Unknown,
        turn: u64::MAX,
    };
}

impl AccountQueue {
    pub fn update(&mut self, view: Arc<View>, now: Timestamp) {
        self.slots += slots(&view);
        self.routes.update(&view);
        let (turn, queued) = match self.remove(&view.spec.id) {
            Some((turn, queued)) => (turn, QueuedAccount { view, ..queued }),
            None => (
                self.next_turn(),
                QueuedAccount {
                    view,
                    asked: false,
                    last_served: None,
                    probe: ProbeWatch::default(),
                },
            ),
        };
        self.insert(queued, turn, now);
    }

    pub fn leave(&mut self, account: &AccountId) {
        self.routes.leave(account);
        self.remove(account);
    }

    pub fn note_route_served(&mut self, call: &Call, now: Timestamp) {
        self.routes.note_served(call, now);
    }

    pub fn note_served(&mut self, account: &AccountId, call: &Call, now: Timestamp) {
        self.note_route_served(call, now);
        let turn = self.next_turn();
        let rank = self.ranks.get(account);
        if let Some(queued) = rank.and_then(|rank| self.accounts.get_mut(rank)) {
            queued.last_served = Some(turn);
        }
    }

    /// Calls that the accounts with a `max_concurrent` can carry together.
    pub fn slots(&self) -> usize {
        self.slots
    }

    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.accounts.values().map(|queued| &*queued.view)
    }

    /// Each account with its position for a new conversation, in rank order.
    pub(super) fn positions<'a>(
        &'a self,
        walk: &'a Walk,
        candidate: &'a Candidate,
        may_probe: bool,
        now: Timestamp,
    ) -> impl Iterator<Item = (Position, &'a View)> {
        let mut route_at = self.routes.states(&walk.plan, candidate, now);
        let accounts = self.accounts.values();
        let usable = accounts.filter(|queued| walk.admits(candidate, &queued.view));
        usable.map(move |queued| {
            let input = PositionInput {
                target: candidate.target(),
                is_first_try: true,
                is_pinned: false,
                may_probe: may_probe && !queued.probe.is_running(),
            };
            let (position, _) = Position::of(&queued.view, input, now);
            let route = route_at(&walk.plan.addresses.of(&queued.view.spec.id));
            let route = if may_probe {
                route
            } else {
                route.without_probe()
            };
            (route.demote(position), &*queued.view)
        })
    }

    /// Looks for the account to ask next, and notes in the walk those that it has to skip.
    pub(super) fn options(
        &mut self,
        walk: &mut Walk,
        route_index: usize,
        candidate: &Candidate,
        has_room: impl Fn(&AccountSpec) -> bool,
        now: Timestamp,
    ) -> RouteOptions {
        let continuation = walk.continuation(route_index);
        let mut options = RouteOptions::default();
        if continuation == Continuation::Ended {
            return options;
        }
        let is_first_try = walk.failed_on(route_index).next().is_none();
        let plan = walk.plan.clone();
        let mut route_at = self.routes.states(&plan, candidate, now);
        let accounts = &self.accounts;
        let from = |start| accounts.range(start..).map(|(rank, it)| (*rank, &*it.view));
        let (start, mut skips) = self.skips.skip(candidate, from, now);
        let repeat_on = walk.account_to_repeat(route_index);
        let pinned = walk.pinned_account();
        let preferred = repeat_on.or(pinned);
        let preferred = preferred.and_then(|id| accounts.get_key_value(self.ranks.get(id)?));

        let mut best_key = None;
        let mut probed_address = None;
        for (rank, queued) in preferred.into_iter().chain(accounts.range(start..)) {
            let view = &queued.view;
            let account = &queued.view.spec.id;
            if walk.is_done_with(route_index, account) || !walk.admits(candidate, view) {
                continue;
            }
            if let Some(unavailable) = view.unavailable(Some(candidate.target()), now) {
                if skips.len() < MAX_NOTED_SKIPS && !skips.iter().any(|(id, _)| id == account) {
                    skips.push((account.clone(), unavailable));
                }
                continue;
            }
            let input = PositionInput {
                target: candidate.target(),
                is_first_try,
                is_pinned: pinned == Some(account),
                may_probe: !queued.probe.is_running(),
            };
            let address = plan.addresses.of(account);
            if probed_address.as_ref().is_some_and(|it| *it != address) {
                continue;
            }
            let is_repeat = repeat_on == Some(account);
            let (mut own_position, probes_account) = if is_repeat {
                (Position::Front, false)
            } else {
                Position::of(view, input, now)
            };
            if !is_repeat && walk.doubts(route_index, &address) {
                own_position = own_position.max(Position::JustFailed(now));
            }
            let route = match address {
                _ if is_first_try => route_at(&address),
                Some(_) if !is_repeat => route_at(&address).without_probe(),
                _ => RouteState::Healthy,
            };
            let position = route.demote(own_position);
            if view.presence != Presence::Running || !has_room(&view.spec) {
                options.full = Some(options.full.map_or(position, |best| best.min(position)));
                options.pinned_is_full |= input.is_pinned && position == Position::Front;
                continue;
            }
            let is_due = matches!(route, RouteState::DueForProbe(_));
            // The second opinion comes from the account that served last, and a route is probed
            // through one that has not failed.
            let served = queued
                .last_served
                .filter(|_| continuation != Continuation::NextAccount);
            let is_poor_probe = is_due && probes_account;
            let sort_key = (
                position,
                own_position,
                is_poor_probe,
                std::cmp::Reverse(served),
            );
            if best_key.is_none_or(|best| sort_key < best) {
                best_key = Some(sort_key);
                options.best = Some(Pick {
                    rank: *rank,
                    position,
                    probes_account,
                    probes_route: is_due,
                });
            }
            // Behind a degraded address there may be a healthy one.
            let is_front = own_position == Position::Front
                && (address.is_none() || position == Position::Front);
            if is_front && is_poor_probe {
                // Only a better probe of the same address may take its place, or none would be sent.
                probed_address = Some(address);
            } else if is_front && continuation == Continuation::NextAccount {
                break;
            }
        }
        // If the preferred account is picked, no other was skipped.
        let picked = options.best.map(|pick| pick.rank);
        if preferred.is_none_or(|(rank, _)| picked != Some(*rank)) {
            skips.retain(|(account, _)| walk.plan.allows(account));
            walk.record_skips(route_index, &candidate.route, &skips);
        }
        options
    }

    /// Moves the picked account behind its equals, and starts its probe if the call is one.
    pub(super) fn take(
        &mut self,
        pick: Pick,
        addresses: &Addresses,
        now: Timestamp,
    ) -> Option<(AccountId, Option<Probe>)> {
        let mut queued = self.accounts.remove(&pick.rank)?;
        let probe = (pick.probes_account || pick.probes_route).then(Probe::default);
        if let Some(probe) = &probe {
            queued.probe = probe.watch();
            if pick.probes_route {
                self.routes.watch(addresses.of(&queued.view.spec.id), probe);
            }
        }
        queued.asked = true;
        let account = queued.view.spec.id.clone();
        let turn = self.next_turn();
        self.insert(queued, turn, now);
        Some((account, probe))
    }

    fn insert(&mut self, queued: QueuedAccount, turn: u64, now: Timestamp) {
        let quota = match queued.view.record.next_reset(now) {
            Some(reset) => Quota::ExpiresAt(reset.as_second() / 60),
            None if queued.asked => Quota::Unknown,
            None => Quota::Unasked,
        };
        let rank = Rank {
            priority: queued.view.spec.priority,
            quota,
            turn,
        };
        self.skips.invalidate(rank);
        self.ranks.insert(queued.view.spec.id.clone(), rank);
        self.accounts.insert(rank, queued);
    }

    fn remove(&mut self, account: &AccountId) -> Option<(u64, QueuedAccount)> {
        let rank = self.ranks.remove(account)?;
        let queued = self.accounts.remove(&rank)?;
        self.skips.invalidate(rank);
        self.slots -= slots(&queued.view);
        Some((rank.turn, queued))
    }

    fn next_turn(&mut self) -> u64 {
        self.turns += 1;
        self.turns
    }
}

fn slots(view: &View) -> usize {
    view.spec.max_concurrent.map_or(0, |max| max.get() as usize)
}
