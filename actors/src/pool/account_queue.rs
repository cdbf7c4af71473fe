//! One provider's accounts in the order in which they are asked. Pure.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    Candidate, Walk,
    position::{Asking, Position},
    route_health::{RouteHealth, RouteState},
    skip_cache::SkipCache,
    walk::{Course, MAX_NOTED_SKIPS},
};
use crate::{
    AccountId, AccountSpec, Presence, View,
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
    /// One request will tell.
    Unasked,
    /// What is not spent by then is lost. In minutes, so that near ties share the load.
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
    members: BTreeMap<Rank, QueuedAccount>,
    ranks: HashMap<AccountId, Rank>,
    skips: SkipCache,
    routes: RouteHealth,
    turns: u64,
    slots: usize,
}

/// What one route has for a request.
#[derive(Default)]
pub(super) struct Options {
    pub best: Option<Pick>,
    /// The best place of an account that could serve, but is full or restarting.
    pub full: Option<Position>,
    /// The conversation's own account is one of those.
    pub home_is_full: bool,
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
        let (turn, member) = match self.remove(&view.spec.id) {
            Some((turn, member)) => (turn, QueuedAccount { view, ..member }),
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
        self.position(member, turn, now);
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
        if let Some(member) = rank.and_then(|rank| self.members.get_mut(rank)) {
            member.last_served = Some(turn);
        }
    }

    /// Calls that the accounts with a `max_concurrent` can carry together.
    pub fn slots(&self) -> usize {
        self.slots
    }

    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.members.values().map(|member| &*member.view)
    }

    /// Each account with its place for a new conversation, in the order of their ranks.
    pub(super) fn positions<'a>(
        &'a self,
        walk: &Walk,
        candidate: &'a Candidate,
        now: Timestamp,
    ) -> impl Iterator<Item = (Position, &'a View)> {
        let route = self.route_state(walk, candidate, now);
        self.members.values().map(move |member| {
            let asking = Asking {
                target: candidate.target(),
                is_first_try: true,
                is_home: false,
                may_probe: !member.probe.is_running(),
            };
            let (position, _) = Position::of(&member.view, asking, now);
            (route.hold_back(position), &*member.view)
        })
    }

    /// Looks for the account to ask next, and notes in the walk those that it has to skip.
    pub(super) fn options(
        &mut self,
        walk: &mut Walk,
        leg: usize,
        candidate: &Candidate,
        has_room: impl Fn(&AccountSpec) -> bool,
        now: Timestamp,
    ) -> Options {
        let course = walk.course(leg);
        let mut options = Options::default();
        if course == Course::Ended {
            return options;
        }
        let is_first_try = walk.failed_on(leg).next().is_none();
        let route = if is_first_try {
            self.route_state(walk, candidate, now)
        } else {
            RouteState::Sound
        };
        let members = &self.members;
        let from = |start| members.range(start..).map(|(rank, it)| (*rank, &*it.view));
        let (start, mut skips) = self.skips.skip(candidate, from, now);
        let repeats = walk.repeats(leg);
        let home = walk.home();
        let favourite = repeats.or(home);
        let favourite = favourite.and_then(|id| members.get_key_value(self.ranks.get(id)?));

        let mut best_merit = None;
        for (rank, member) in favourite.into_iter().chain(members.range(start..)) {
            let view = &member.view;
            let account = &member.view.spec.id;
            if walk.is_done_with(leg, account) || !walk.admits(candidate, view) {
                continue;
            }
            if let Some(unavailable) = view.unavailable(Some(candidate.target()), now) {
                if skips.len() < MAX_NOTED_SKIPS && !skips.iter().any(|(id, _)| id == account) {
                    skips.push((account.clone(), unavailable));
                }
                continue;
            }
            let asking = Asking {
                target: candidate.target(),
                is_first_try,
                is_home: home == Some(account),
                may_probe: !member.probe.is_running(),
            };
            let (own_place, probes_account) = if repeats == Some(account) {
                (Position::Front, false)
            } else {
                Position::of(view, asking, now)
            };
            let position = route.hold_back(own_place);
            if view.presence != Presence::Running || !has_room(&view.spec) {
                options.full = Some(options.full.map_or(position, |best| best.min(position)));
                options.home_is_full |= asking.is_home && position == Position::Front;
                continue;
            }
            let is_due = matches!(route, RouteState::DueForProbe);
            // The second opinion comes from the account that served last, and a route is probed
            // through one that has not failed.
            let served = member.last_served.filter(|_| course != Course::Onward);
            let merit = (
                own_place,
                is_due && probes_account,
                std::cmp::Reverse(served),
            );
            if best_merit.is_none_or(|best| merit < best) {
                best_merit = Some(merit);
                options.best = Some(Pick {
                    rank: *rank,
                    position,
                    probes_account,
                    probes_route: is_due,
                });
            }
            if (own_place, merit.1, &course) == (Position::Front, false, &Course::Onward) {
                break;
            }
        }
        // A favourite that serves has passed nobody over.
        let picked = options.best.map(|pick| pick.rank);
        if favourite.is_none_or(|(rank, _)| picked != Some(*rank)) {
            skips.retain(|(account, _)| walk.plan.allows(account));
            walk.record_skips(leg, &candidate.route, &skips);
        }
        options
    }

    /// Gives the picked account its turn.
    pub(super) fn take(
        &mut self,
        pick: Pick,
        now: Timestamp,
    ) -> Option<(AccountId, Option<Probe>)> {
        let mut member = self.members.remove(&pick.rank)?;
        let probe = (pick.probes_account || pick.probes_route).then(Probe::default);
        if let Some(probe) = &probe {
            member.probe = probe.watch();
            if pick.probes_route {
                self.routes.probe = probe.watch();
            }
        }
        member.asked = true;
        let account = member.view.spec.id.clone();
        let turn = self.next_turn();
        self.position(member, turn, now);
        Some((account, probe))
    }

    /// A route goes to the back only where there is another.
    fn route_state(&self, walk: &Walk, candidate: &Candidate, now: Timestamp) -> RouteState {
        match walk.plan.candidates.len() {
            0 | 1 => RouteState::Sound,
            _ => (self.routes).state(candidate.endpoint, &candidate.route.model, now),
        }
    }

    fn position(&mut self, member: QueuedAccount, turn: u64, now: Timestamp) {
        let quota = match member.view.record.next_reset(now) {
            Some(reset) => Quota::ExpiresAt(reset.as_second() / 60),
            None if member.asked => Quota::Unknown,
            None => Quota::Unasked,
        };
        let rank = Rank {
            priority: member.view.spec.priority,
            quota,
            turn,
        };
        self.skips.invalidate(rank);
        self.ranks.insert(member.view.spec.id.clone(), rank);
        self.members.insert(rank, member);
    }

    fn remove(&mut self, account: &AccountId) -> Option<(u64, QueuedAccount)> {
        let rank = self.ranks.remove(account)?;
        let member = self.members.remove(&rank)?;
        self.skips.invalidate(rank);
        self.slots -= slots(&member.view);
        Some((rank.turn, member))
    }

    fn next_turn(&mut self) -> u64 {
        self.turns += 1;
        self.turns
    }
}

fn slots(view: &View) -> usize {
    view.spec
        .max_concurrent
        .map_or(0, |most| most.get() as usize)
}
