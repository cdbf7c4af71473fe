//! One provider's accounts in the order in which they are asked. Pure.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;

use super::{
    Candidate, Walk,
    walk::{Course, MOST_NOTED_SKIPS},
};
use crate::{AccountId, AccountSpec, Hindrance, Presence, View, time};

/// Callers choose model names, so the fronts remembered for them are bounded.
const MOST_FRONTS: usize = 64;
/// Not every hindrance states its end, so a front is never trusted for long.
const FRONT_LIFE: Duration = Duration::from_secs(1);

/// Lower is asked sooner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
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

struct Member {
    view: Arc<View>,
    asked: bool,
    last_served: Option<u64>,
    /// It is fresh from a block, and one request is finding out whether it works again.
    on_trial: bool,
}

/// Hindered accounts gather at the front, since they get no turn. Remembering where they end
/// keeps a request's cost the same however many there are.
struct Front {
    skips: Vec<(AccountId, Hindrance)>,
    ends_before: Rank,
    holds_until: Timestamp,
}

#[derive(Default)]
pub(super) struct Rota {
    members: BTreeMap<Rank, Member>,
    ranks: HashMap<AccountId, Rank>,
    fronts: HashMap<Arc<str>, Front>,
    turns: u64,
    slots: usize,
}

pub(super) enum Choice {
    Offer(AccountId),
    /// An account could serve, but is full or restarting.
    Wait,
    Exhausted,
}

impl Rank {
    const FIRST: Self = Self {
        priority: 0,
        quota: Quota::Unasked,
        turn: 0,
    };
    const LAST: Self = Self {
        priority: u32::MAX,
        quota: Quota::Unknown,
        turn: u64::MAX,
    };
}

impl Rota {
    pub fn update(&mut self, view: Arc<View>, now: Timestamp) {
        self.slots += slots(&view);
        let (turn, member) = match self.remove(&view.spec.id) {
            Some((turn, member)) => (turn, Member { view, ..member }),
            None => (
                self.next_turn(),
                Member {
                    view,
                    asked: false,
                    last_served: None,
                    on_trial: false,
                },
            ),
        };
        self.place(member, turn, now);
    }

    pub fn leave(&mut self, account: &AccountId) {
        self.remove(account);
    }

    pub fn note_returned(&mut self, account: &AccountId, served: bool) {
        let turn = self.next_turn();
        if let Some(member) = self
            .ranks
            .get(account)
            .and_then(|rank| self.members.get_mut(rank))
        {
            member.on_trial = false;
            member.last_served = served.then_some(turn).or(member.last_served);
        }
    }

    /// Calls that the accounts with a `max_concurrent` can carry together.
    pub fn slots(&self) -> usize {
        self.slots
    }

    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.members.values().map(|member| &*member.view)
    }

    pub fn choose(
        &mut self,
        walk: &mut Walk,
        leg: usize,
        candidate: &Candidate,
        has_room: impl Fn(&AccountSpec) -> bool,
        now: Timestamp,
    ) -> Choice {
        let (course, model) = (walk.course(leg), &candidate.route.model);
        if course == Course::Ended {
            return Choice::Exhausted;
        }
        let (start, mut skips) = self.past_front(model, now);
        let favourite = walk
            .favourite(leg)
            .and_then(|account| self.members.get_key_value(self.ranks.get(account)?));
        let mut best: Option<(_, Rank)> = None;
        let mut worth_waiting = false;
        for (rank, member) in favourite.into_iter().chain(self.members.range(start..)) {
            let (view, account) = (&member.view, &member.view.spec.id);
            if walk.is_done_with(leg, account) || !walk.admits(candidate, view) {
                continue;
            }
            if let Some(hindrance) = view.hindrance(Some(model), now) {
                if skips.len() < MOST_NOTED_SKIPS
                    && !skips.iter().any(|(skipped, _)| skipped == account)
                {
                    skips.push((account.clone(), hindrance));
                }
                continue;
            }
            if view.presence != Presence::Running || !has_room(&view.spec) {
                worth_waiting = true;
                continue;
            }
            let goes_last =
                view.goes_last(model, now) || member.on_trial && view.is_fresh_from_block(model);
            let merit = (
                !goes_last,
                member
                    .last_served
                    .filter(|_| course == Course::SecondOpinion),
            );
            if best.is_none_or(|(best, _)| merit > best) {
                best = Some((merit, *rank));
            }
            if !goes_last && course == Course::Onward {
                break;
            }
        }
        // A favourite that serves has passed nobody over.
        if favourite.is_none() || best.map(|(_, rank)| rank) != favourite.map(|(rank, _)| *rank) {
            skips.retain(|(account, _)| {
                walk.plan
                    .accounts
                    .as_ref()
                    .is_none_or(|allowed| allowed.contains(account))
            });
            walk.record_skips(leg, &candidate.route, &skips);
        }
        match best.and_then(|(_, rank)| self.members.remove(&rank)) {
            Some(member) => {
                let (account, turn) = (member.view.spec.id.clone(), self.next_turn());
                let on_trial = member.on_trial || member.view.is_fresh_from_block(model);
                self.place(
                    Member {
                        asked: true,
                        on_trial,
                        ..member
                    },
                    turn,
                    now,
                );
                Choice::Offer(account)
            }
            None if worth_waiting => Choice::Wait,
            None => Choice::Exhausted,
        }
    }

    /// Where the accounts that may serve `model` begin, and some of those before them.
    fn past_front(
        &mut self,
        model: &Arc<str>,
        now: Timestamp,
    ) -> (Rank, Vec<(AccountId, Hindrance)>) {
        let known = self
            .fronts
            .remove(model)
            .filter(|front| now < front.holds_until);
        let mut front = known.unwrap_or(Front {
            skips: Vec::new(),
            ends_before: Rank::FIRST,
            holds_until: time::after(now, FRONT_LIFE),
        });
        let rest = self
            .members
            .range(std::mem::replace(&mut front.ends_before, Rank::LAST)..);
        for (rank, Member { view, .. }) in rest {
            let Some(hindrance) = view.hindrance(Some(model), now) else {
                front.ends_before = *rank;
                break;
            };
            front.holds_until = hindrance
                .ends_at()
                .unwrap_or(Timestamp::MAX)
                .min(front.holds_until);
            if front.skips.len() < MOST_NOTED_SKIPS {
                front.skips.push((view.spec.id.clone(), hindrance));
            }
        }
        let past = (front.ends_before, front.skips.clone());
        if !front.skips.is_empty() {
            if self.fronts.len() >= MOST_FRONTS {
                self.fronts.clear();
            }
            self.fronts.insert(model.clone(), front);
        }
        past
    }

    fn place(&mut self, member: Member, turn: u64, now: Timestamp) {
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
        self.fronts.retain(|_, front| front.ends_before <= rank);
        self.ranks.insert(member.view.spec.id.clone(), rank);
        self.members.insert(rank, member);
    }

    fn remove(&mut self, account: &AccountId) -> Option<(u64, Member)> {
        let rank = self.ranks.remove(account)?;
        let member = self.members.remove(&rank)?;
        self.fronts.retain(|_, front| front.ends_before <= rank);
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
