//! The pool's ractor shell, and the queues for accounts that are full.

mod queue;
mod ticket;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::time::Instant;

use self::queue::WaitQueue;
pub(crate) use self::ticket::Ticket;
use super::{
    account::{self, AccountHandle, Slot},
    address::Reply,
    system::System,
};
use crate::{
    AccountId, AccountSpec, Forecast, Kind, Presence, ProviderId, Refusal, View, Wake, Walk,
    account::{Call, Probe},
    pool::{AccountQueues, NextStep, WaitPolicy},
};

const QUEUED_PER_SLOT: usize = 8;
/// How often the wait queues are checked for ended blocks, disconnected callers and deadlines.
const SWEEP_EVERY: Duration = Duration::from_millis(100);

pub(crate) enum Message {
    Route(Ticket),
    Forecast(Walk, Reply<Forecast>),
    /// The account published a new view.
    Changed(Arc<AccountHandle>),
    /// The account has left this provider's pool.
    Left(ProviderId, AccountId),
    Returned {
        handle: Arc<AccountHandle>,
        slot: Slot,
        served: Option<Call>,
    },
    /// A probe succeeded. Sent at once, because a stream returns its slot only when it ends.
    ProbeServed(ProviderId, Call),
    Sweep,
    #[cfg(feature = "fault-injection")]
    Panic,
}

pub(crate) struct PoolActor(pub Arc<System>);

#[derive(Default)]
pub(crate) struct Pool {
    account_queues: AccountQueues,
    /// Only the wait queues that are not empty.
    queues: BTreeMap<ProviderId, WaitQueue>,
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
        for handle in self.0.handles() {
            pool.account_queues.update(handle.view(), self.0.now());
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
            Message::Changed(handle) if self.0.handle(&handle.id).is_some() => {
                pool.account_queues.update(handle.view(), self.0.now())
            }
            Message::Changed(_) => {}
            Message::Forecast(walk, reply) => {
                let has_room = |spec: &AccountSpec| self.has_room(spec);
                drop(reply.send(pool.account_queues.forecast(&walk, has_room, self.0.now())))
            }
            Message::Left(provider, account) => pool.account_queues.of(&provider).leave(&account),
            Message::Returned {
                handle,
                slot,
                served,
            } => {
                drop(slot);
                let spec = handle.spec();
                if let Some(call) = served {
                    let account_queue = pool.account_queues.of(&spec.provider);
                    account_queue.note_served(&handle.id, &call, self.0.now());
                }
                self.serve_queue(&spec.provider, pool, || handle.has_room(&spec));
            }
            Message::ProbeServed(provider, call) => {
                let account_queue = pool.account_queues.of(&provider);
                account_queue.note_route_served(&call, self.0.now());
            }
            Message::Sweep => {
                pool.sweep_due = false;
                for provider in pool.queues.keys().cloned().collect::<Vec<_>>() {
                    self.serve_queue(&provider, pool, || true);
                }
            }
            #[cfg(feature = "fault-injection")]
            Message::Panic => crate::runtime::supervisor::injected_panic(),
        }
        if !pool.queues.is_empty() && !pool.sweep_due {
            pool.sweep_due = true;
            myself.send_after(SWEEP_EVERY, || Message::Sweep);
        }
        Ok(())
    }
}

impl PoolActor {
    fn has_room(&self, spec: &AccountSpec) -> bool {
        spec.max_concurrent.is_none()
            || (self.0.handle(&spec.id)).is_some_and(|handle| handle.has_room(spec))
    }

    /// Offers the ticket to an account, refuses it, or queues it.
    fn route(&self, ticket: Ticket, pool: &mut Pool) {
        let wait_policy = wait_policy(&ticket);
        if let Some((ticket, provider)) =
            self.try_route(ticket, wait_policy, &mut pool.account_queues)
        {
            self.enqueue(ticket, provider, pool);
        }
    }

    /// Gives back a ticket that is to wait, with the provider that it waits for.
    fn try_route(
        &self,
        mut ticket: Ticket,
        wait_policy: WaitPolicy,
        account_queues: &mut AccountQueues,
    ) -> Option<(Ticket, ProviderId)> {
        let system = &self.0;
        let has_room = |spec: &AccountSpec| self.has_room(spec);
        while !ticket.abandoned() {
            match account_queues.decide(&mut ticket.walk, wait_policy, has_room, system.now()) {
                NextStep::Offer(account, probe) => {
                    ticket = self.offer(ticket, &account, probe, account_queues)?;
                }
                NextStep::Refuse(refusal) => {
                    self.refuse(ticket, refusal);
                    break;
                }
                NextStep::Wait(provider) if has_waited_enough(&ticket) => {
                    let why = format!("none came free within {:?}", ticket.walk.plan.queue_wait);
                    self.give_up(ticket, &provider, &why, account_queues);
                    break;
                }
                NextStep::Wait(provider) => return Some((ticket, provider)),
            }
        }
        None
    }

    /// Gives the ticket back when the account's actor is down or gone.
    fn offer(
        &self,
        ticket: Ticket,
        account: &AccountId,
        probe: Option<Probe>,
        account_queues: &mut AccountQueues,
    ) -> Option<Ticket> {
        let Some(handle) = self.0.handle(account) else {
            let provider = &ticket.walk.candidate()?.route.provider;
            account_queues.of(provider).leave(account);
            return Some(ticket);
        };
        let offer = account::Message::Offer(ticket, handle.take_slot(probe));
        let account::Message::Offer(ticket, _) = handle.address.try_send(offer).err()?? else {
            return None;
        };
        let down = View {
            presence: Presence::Starting,
            ..(*handle.view()).clone()
        };
        account_queues.update(Arc::new(down), self.0.now());
        Some(ticket)
    }

    fn enqueue(&self, mut ticket: Ticket, provider: ProviderId, pool: &mut Pool) {
        // Without any `max_concurrent` a request waits only for a restart, bounded by admission.
        let capacity = match pool.account_queues.of(&provider).slots() {
            0 => usize::MAX,
            slots => slots * QUEUED_PER_SLOT,
        };
        ticket.queued_at.get_or_insert_with(Instant::now);
        let queue = pool.queues.entry(provider).or_default();
        if let Some(surplus) = queue.push(ticket, capacity)
            && let Some((surplus, provider)) =
                self.try_route(surplus, WaitPolicy::None, &mut pool.account_queues)
        {
            let why = format!("{capacity} requests are already waiting");
            self.give_up(surplus, &provider, &why, &pool.account_queues);
        }
    }

    /// Routes waiting tickets while `keep_going` returns true.
    fn serve_queue(&self, provider: &ProviderId, pool: &mut Pool, keep_going: impl Fn() -> bool) {
        let Some(queue) = pool.queues.get_mut(provider) else {
            return;
        };
        let mut moved = Vec::new();
        queue.serve(keep_going, |ticket| {
            let wait_policy = wait_policy(&ticket);
            let (ticket, waits_for) =
                self.try_route(ticket, wait_policy, &mut pool.account_queues)?;
            if waits_for == *provider {
                return Some(ticket);
            }
            moved.push((ticket, waits_for));
            None
        });
        if queue.is_empty() {
            pool.queues.remove(provider);
        }
        for (ticket, provider) in moved {
            self.enqueue(ticket, provider, pool);
        }
    }

    fn give_up(
        &self,
        ticket: Ticket,
        provider: &ProviderId,
        why: &str,
        account_queues: &AccountQueues,
    ) {
        let message = format!("every '{provider}' account that could serve is full, and {why}");
        let refusal = account_queues.give_up(&ticket.walk, message, self.0.now());
        self.refuse(ticket, refusal);
    }

    fn refuse(&self, ticket: Ticket, refusal: Refusal) {
        if refusal.kind == Kind::ReauthorizationRequired {
            self.0.wake(Wake::Refusal, ticket.walk.link);
        }
        ticket.answer(Err(refusal));
    }
}

/// A request waits for its pinned account for half of `queue_wait`, which leaves time to find
/// another.
fn wait_policy(ticket: &Ticket) -> WaitPolicy {
    let waited = ticket.queued_at.map_or(Duration::ZERO, |at| at.elapsed());
    match ticket.walk.plan.queue_wait {
        limit if waited < limit / 2 => WaitPolicy::ForPinnedAccount,
        limit if waited < limit => WaitPolicy::ForResponsiveAccount,
        _ => WaitPolicy::None,
    }
}

fn has_waited_enough(ticket: &Ticket) -> bool {
    ticket.queued_at.is_some() && wait_policy(ticket) == WaitPolicy::None
}
