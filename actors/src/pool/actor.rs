//! The pool's ractor shell, and the queues for accounts that are full.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::time::Instant;

use super::{
    Forecast, Ticket, Walk,
    rules::{Decision, Rotas},
};
use crate::{
    AccountId, AccountSpec, Kind, Presence, ProviderId, Refusal, View, Wake,
    account::{self, Seat, Slot},
    address::Reply,
    system::System,
};

const QUEUED_PER_SLOT: usize = 8;
/// How often a queue is looked over for lifted blocks, callers who left, and deadlines.
const SWEEP_EVERY: Duration = Duration::from_millis(100);

pub(crate) enum Message {
    Route(Ticket),
    Forecast(Walk, Reply<Forecast>),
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
pub(crate) struct Pool {
    rotas: Rotas,
    /// Only those in which someone waits.
    queues: BTreeMap<ProviderId, VecDeque<Ticket>>,
    sweep_due: bool,
}

impl Actor for PoolActor {
    type Msg = Message;
    type State = Pool;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<Pool, ActorProcessingErr> {
        // Bound first: a view published from here on also arrives as a message.
        self.0.pool.bind(myself);
        let mut pool = Pool::default();
        for seat in self.0.seats() {
            pool.rotas.update(seat.view(), self.0.now());
        }
        Ok(pool)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        pool: &mut Pool,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Route(ticket) => self.route(ticket, pool),
            Message::Changed(seat) if self.0.seat(&seat.id).is_some() => {
                pool.rotas.update(seat.view(), self.0.now())
            }
            Message::Changed(_) => {}
            Message::Forecast(walk, reply) => {
                drop(reply.send(pool.rotas.forecast(&walk, self.0.now())))
            }
            Message::Left(provider, account) => pool.rotas.of(&provider).leave(&account),
            Message::Returned { seat, slot, served } => {
                drop(slot);
                let spec = seat.spec();
                pool.rotas
                    .of(&spec.provider)
                    .note_returned(&seat.id, served);
                self.serve_queue(&spec.provider, pool, || seat.has_room(&spec));
            }
            Message::Sweep => {
                pool.sweep_due = false;
                for provider in pool.queues.keys().cloned().collect::<Vec<_>>() {
                    self.serve_queue(&provider, pool, || true);
                }
            }
            #[cfg(feature = "fault-injection")]
            Message::Panic => crate::supervisor::injected_panic(),
        }
        if !pool.queues.is_empty() && !pool.sweep_due {
            pool.sweep_due = true;
            myself.send_after(SWEEP_EVERY, || Message::Sweep);
        }
        Ok(())
    }
}

impl PoolActor {
    /// Offers the ticket to an account, refuses it, or puts it at the back of a queue.
    fn route(&self, mut ticket: Ticket, pool: &mut Pool) {
        let system = &self.0;
        let has_room = |spec: &AccountSpec| {
            spec.max_concurrent.is_none()
                || system
                    .seat(&spec.id)
                    .is_some_and(|seat| seat.has_room(spec))
        };
        while !ticket.abandoned() {
            match pool.rotas.decide(&mut ticket.walk, has_room, system.now()) {
                Decision::Refuse(refusal) => return self.refuse(ticket, refusal),
                Decision::Wait(provider) => return self.enqueue(ticket, provider, pool),
                Decision::Offer(account) => match self.offer(ticket, &account, pool) {
                    Some(returned) => ticket = returned,
                    None => return,
                },
            }
        }
    }

    /// Gives the ticket back when the account's actor is down or gone.
    fn offer(&self, ticket: Ticket, account: &AccountId, pool: &mut Pool) -> Option<Ticket> {
        let Some(seat) = self.0.seat(account) else {
            pool.rotas.of(&ticket.walk.route()?.provider).leave(account);
            return Some(ticket);
        };
        let offer = account::Message::Offer(ticket, seat.take_slot());
        let account::Message::Offer(ticket, _) = seat.address.try_send(offer).err()?? else {
            return None;
        };
        let down = View {
            presence: Presence::Starting,
            ..(*seat.view()).clone()
        };
        pool.rotas.update(Arc::new(down), self.0.now());
        Some(ticket)
    }

    fn enqueue(&self, mut ticket: Ticket, provider: ProviderId, pool: &mut Pool) {
        let (wait, now) = (ticket.walk.plan.queue_wait, Instant::now());
        // Without any `max_concurrent` a request waits only for a restart, bounded by admission.
        let room = match pool.rotas.of(&provider).slots() {
            0 => usize::MAX,
            slots => slots * QUEUED_PER_SLOT,
        };
        let why = match ticket.deadline {
            None if pool
                .queues
                .get(&provider)
                .is_some_and(|queue| queue.len() >= room) =>
            {
                format!("{room} requests are already waiting")
            }
            Some(deadline) if deadline <= now => format!("none came free within {wait:?}"),
            _ => {
                ticket.deadline.get_or_insert(now + wait);
                return pool.queues.entry(provider).or_default().push_back(ticket);
            }
        };
        let message = format!("every '{provider}' account that could serve is full, and {why}");
        let refusal = pool.rotas.give_up(&ticket.walk, message, self.0.now());
        self.refuse(ticket, refusal);
    }

    /// Routes waiting tickets, oldest first, for as long as that is `worthwhile`.
    fn serve_queue(&self, provider: &ProviderId, pool: &mut Pool, worthwhile: impl Fn() -> bool) {
        let Some(mut waiting) = pool.queues.remove(provider) else {
            return;
        };
        while worthwhile()
            && let Some(ticket) = waiting.pop_front()
        {
            self.route(ticket, pool);
        }
        if !waiting.is_empty() {
            pool.queues
                .entry(provider.clone())
                .or_default()
                .append(&mut waiting);
        }
    }

    fn refuse(&self, ticket: Ticket, refusal: Refusal) {
        if refusal.kind == Kind::ReauthorizationRequired {
            self.0.wake(Wake::Refusal, ticket.walk.link);
        }
        ticket.answer(Err(refusal));
    }
}
