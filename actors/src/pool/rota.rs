//! One provider's accounts in the order in which they are asked. Pure.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    Walk,
    verdict::{Reach, verdict},
    walk::Course,
};
use crate::{AccountId, AccountSpec, Presence, Refusal, View};

/// Lower is asked sooner: by priority, then whoever has waited longest for a turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    priority: u32,
    turn: u64,
}

struct Member {
    view: Arc<View>,
    last_served: Option<u64>,
}

#[derive(Default)]
pub(super) struct Rota {
    members: BTreeMap<Rank, Member>,
    ranks: HashMap<AccountId, Rank>,
    turns: u64,
    slots: usize,
}

pub(super) enum Choice {
    Offer(AccountId),
    /// An account could serve, but is full or restarting.
    Wait,
    Refuse(Refusal),
}

impl Rota {
    pub fn update(&mut self, view: Arc<View>) {
        match self.member(&view.spec.id) {
            Some(member) if member.view.spec == view.spec => member.view = view,
            _ => {
                self.remove(&view.spec.id);
                self.slots += slots(&view);
                self.line_up(Member {
                    view,
                    last_served: None,
                });
            }
        }
    }

    pub fn remove(&mut self, account: &AccountId) {
        let member = self
            .ranks
            .remove(account)
            .and_then(|rank| self.members.remove(&rank));
        self.slots -= member.map_or(0, |member| slots(&member.view));
    }

    pub fn note_served(&mut self, account: &AccountId) {
        let turn = self.next_turn();
        if let Some(member) = self.member(account) {
            member.last_served = Some(turn);
        }
    }

    /// Calls that the accounts with a `max_concurrent` can carry together.
    pub fn slots(&self) -> usize {
        self.slots
    }

    pub fn choose(
        &mut self,
        walk: &mut Walk,
        max_attempts: u32,
        has_room: impl Fn(&AccountSpec) -> bool,
        now: Timestamp,
    ) -> Choice {
        let course = walk.course(max_attempts);
        if course == Course::Ended {
            return self.refuse(walk, Reach::CutShort, now);
        }
        let model = walk.route.model.clone();
        let mut best: Option<(_, Rank)> = None;
        let mut worth_waiting = false;
        let repeat = walk
            .repeat()
            .and_then(|account| self.members.get_key_value(self.ranks.get(account)?));
        for (rank, Member { view, last_served }) in repeat.into_iter().chain(&self.members) {
            let account = &view.spec.id;
            if walk.is_done_with(account) {
                continue;
            }
            if let Some(hindrance) = view.hindrance(Some(&model), now) {
                walk.record_skip(account, hindrance);
                continue;
            }
            if view.presence != Presence::Running || !has_room(&view.spec) {
                worth_waiting = true;
                continue;
            }
            let proven = last_served.filter(|_| course == Course::SecondOpinion);
            let merit = (!view.goes_last(&model, now), proven);
            if best.is_none_or(|(best, _)| merit > best) {
                best = Some((merit, *rank));
            }
            if merit.0 && course == Course::Onward {
                break;
            }
        }
        match best.and_then(|(_, rank)| self.members.remove(&rank)) {
            Some(member) => Choice::Offer(self.line_up(member)),
            None if worth_waiting => Choice::Wait,
            None => self.refuse(walk, Reach::EveryAccount, now),
        }
    }

    /// The refusal for a walk that waited in vain. It keeps a 400 that got no second opinion.
    pub fn give_up(&self, walk: &Walk, message: String, now: Timestamp) -> Refusal {
        match walk.course(u32::MAX) {
            Course::Onward => walk.sign(Refusal::overloaded(message)),
            _ => verdict(walk, Reach::CutShort, &[], now),
        }
    }

    fn refuse(&self, walk: &Walk, reach: Reach, now: Timestamp) -> Choice {
        let mut views: Vec<_> = self.members.values().map(|member| &*member.view).collect();
        views.sort_by_key(|view| &view.spec.id);
        Choice::Refuse(verdict(walk, reach, &views, now))
    }

    /// Puts a member behind the others of its priority.
    fn line_up(&mut self, member: Member) -> AccountId {
        let account = member.view.spec.id.clone();
        let rank = Rank {
            priority: member.view.spec.priority,
            turn: self.next_turn(),
        };
        self.ranks.insert(account.clone(), rank);
        self.members.insert(rank, member);
        account
    }

    fn member(&mut self, account: &AccountId) -> Option<&mut Member> {
        self.members.get_mut(self.ranks.get(account)?)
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
