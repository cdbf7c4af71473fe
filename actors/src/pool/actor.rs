//! The pool's ractor shell, and the queue for accounts that are full.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::time::Instant;

use super::{
    Ticket,
    rota::{Choice, Rota},
};
use crate::{
    AccountId, AccountSpec, Kind, Presence, ProviderId, Refusal, View, Wake,
    account::{self, Seat, Slot},
    system::System,
};

const QUEUED_PER_SLOT: usize = 8;
/// How often a queue is looked over for lifted blocks, callers who left, and deadlines.
const SWEEP_EVERY: Duration = Duration::from_millis(100);

pub(crate) enum Message {
    Route(Ticket),
    /// The account published a new view.
    Changed(Arc<Seat>),
    /// The account has left this provider's pool.
    Left(ProviderId, AccountId),
    Returned {
        seat: Arc<Seat>,
        slot: Slot,
        served: bool,
    },
    Sweep,
    #[cfg(feature = "fault-injection")]
    Panic,
}

pub(crate) struct PoolActor(pub Arc<System>);

#[derive(Default)]
pub(crate) struct Pools {
    by_provider: HashMap<ProviderId, Pool>,
    sweep_due: bool,
}

#[derive(Default)]
struct Pool {
    rota: Rota,
    queue: VecDeque<Ticket>,
}

impl Pools {
    fn update(&mut self, view: Arc<View>) {
        self.of(&view.spec.provider).rota.update(view);
    }

    fn of(&mut self, provider: &ProviderId) -> &mut Pool {
        self.by_provider.entry(provider.clone()).or_default()
    }
}

impl Actor for PoolActor {
    type Msg = Message;
    type State = Pools;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<Pools, ActorProcessingErr> {
        // Bound first: a view published from here on also arrives as a message.
        self.0.pool.bind(myself);
        let mut pools = Pools::default();
        for seat in self.0.seats() {
            pools.update(seat.view());
        }
        Ok(pools)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        pools: &mut Pools,
    ) -> Result<(), ActorProcessingErr> {
        let mut anyone_waits = false;
        match message {
            Message::Route(ticket) => {
                let pool = pools.of(&ticket.walk.route.provider);
                self.route(ticket, pool);
                anyone_waits = !pool.queue.is_empty();
            }
            Message::Changed(seat) if self.0.seat(&seat.id).is_some() => pools.update(seat.view()),
            Message::Changed(_) => {}
            Message::Left(provider, account) => pools.of(&provider).rota.remove(&account),
            Message::Returned { seat, slot, served } => {
                drop(slot);
                let spec = seat.spec();
                let pool = pools.of(&spec.provider);
                if served {
                    pool.rota.note_served(&seat.id);
                }
                self.serve_queue(pool, || seat.has_room(&spec));
            }
            Message::Sweep => {
                pools.sweep_due = false;
                for pool in pools.by_provider.values_mut() {
                    self.serve_queue(pool, || true);
                    anyone_waits |= !pool.queue.is_empty();
                }
            }
            #[cfg(feature = "fault-injection")]
            Message::Panic => crate::supervisor::injected_panic(),
        }
        if anyone_waits && !pools.sweep_due {
            pools.sweep_due = true;
            myself.send_after(SWEEP_EVERY, || Message::Sweep);
        }
        Ok(())
    }
}

impl PoolActor {
    /// Offers the ticket to an account, refuses it, or puts it at the back of the queue.
    fn route(&self, mut ticket: Ticket, pool: &mut Pool) {
        let (system, now) = (&self.0, self.0.now());
        let has_room = |spec: &AccountSpec| {
            spec.max_concurrent.is_none()
                || system
                    .seat(&spec.id)
                    .is_some_and(|seat| seat.has_room(spec))
        };
        while !ticket.abandoned() {
            let most = system.settings.max_attempts;
            match pool.rota.choose(&mut ticket.walk, most, has_room, now) {
                Choice::Refuse(refusal) => return self.refuse(ticket, refusal),
                Choice::Wait => return self.enqueue(ticket, pool),
                Choice::Offer(account) => match self.offer(ticket, &account, pool) {
                    Some(returned) => ticket = returned,
                    None => return,
                },
            }
        }
    }

    /// Gives the ticket back when the account's actor is down.
    fn offer(&self, ticket: Ticket, account: &AccountId, pool: &mut Pool) -> Option<Ticket> {
        let Some(seat) = self.0.seat(account) else {
            pool.rota.remove(account);
            return Some(ticket);
        };
        let offer = account::Message::Offer(ticket, seat.take_slot());
        let account::Message::Offer(ticket, _) = seat.address.try_send(offer).err()?? else {
            return None;
        };
        pool.rota.update(Arc::new(View {
            presence: Presence::Starting,
            ..(*seat.view()).clone()
        }));
        Some(ticket)
    }

    fn enqueue(&self, mut ticket: Ticket, pool: &mut Pool) {
        let (wait, now) = (self.0.settings.queue_wait, Instant::now());
        // Without any `max_concurrent` a request waits only for a restart, bounded by admission.
        let room = match pool.rota.slots() {
            0 => usize::MAX,
            slots => slots * QUEUED_PER_SLOT,
        };
        let why = match ticket.deadline {
            None if pool.queue.len() >= room => format!("{room} requests are already waiting"),
            Some(deadline) if deadline <= now => format!("none came free within {wait:?}"),
            _ => {
                ticket.deadline.get_or_insert(now + wait);
                return pool.queue.push_back(ticket);
            }
        };
        let provider = &ticket.walk.route.provider;
        let message = format!("every '{provider}' account that could serve is full, and {why}");
        let refusal = pool.rota.give_up(&ticket.walk, message, self.0.now());
        self.refuse(ticket, refusal);
    }

    /// Routes waiting tickets, oldest first, for as long as that is `worthwhile`.
    fn serve_queue(&self, pool: &mut Pool, worthwhile: impl Fn() -> bool) {
        let mut waiting = std::mem::take(&mut pool.queue);
        while worthwhile()
            && let Some(ticket) = waiting.pop_front()
        {
            self.route(ticket, pool);
        }
        pool.queue.append(&mut waiting);
    }

    fn refuse(&self, ticket: Ticket, refusal: Refusal) {
        if refusal.kind == Kind::ReauthorizationRequired {
            self.0.wake(Wake::Refusal, ticket.walk.link);
        }
        ticket.answer(Err(refusal));
    }
}
