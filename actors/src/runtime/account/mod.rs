//! The account's ractor shell: messages in, rules applied, effects carried out.

mod handle;
mod lease;
mod update;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use ractor::{Actor, ActorProcessingErr, ActorRef};

pub use self::lease::Lease;
pub(crate) use self::{
    handle::{AccountHandle, Slot},
    update::Update,
};
use super::{
    address::Reply,
    pool::{self, Ticket},
    system::System,
};
use crate::{
    CheckResult, Class, Command, Credential, Fault, Progress, RefreshError, TraceLink, Wake,
    Window,
    account::{Account, Call, Effect, Probe},
    ports::ActorEvent,
    time,
};

/// How long requests wait for a refresh before another account is offered them.
const MAX_WAIT_FOR_TOKEN: Duration = Duration::from_secs(5);

pub(crate) enum Message {
    /// The pool's choice; the account has the last word.
    Offer(Ticket, Slot),
    Served(Call),
    /// From the headers of an answer.
    Windows(Vec<Window>),
    Failed(Call, Fault, Reply<()>),
    Abandoned(Call, Option<Probe>),
    FaultConfirmed(Call),
    Command(Command, Reply<()>),
    /// Another node may have changed its stored record, or time may have made something due.
    Resync(Option<Reply<()>>),
    /// The operator's accounts have changed, and perhaps this one's spec or its credential's source.
    Reconfigure(Option<Reply<()>>),
    /// A credential that was read, refreshed or signed in, with the subscription that sent it.
    Credential(u64, Credential),
    /// Asks for the credential, for a call that spends nothing.
    Lend(Reply<Credential>),
    /// How far its sign-in has come; `None` when that has ended.
    SignIn(Option<Progress>),
    /// Answered when no renewal is running. With an operator's reason, one is started first.
    Renew(Option<Arc<str>>, Reply<Result<(), Arc<str>>>),
    Renewed(Result<(), RefreshError>),
    RenewalDrags,
    CheckDue,
    /// With the fingerprint of the credential that was checked.
    Checked(Arc<str>, CheckResult),
    #[cfg(feature = "fault-injection")]
    Panic,
}

pub(crate) struct AccountActor {
    pub handle: Arc<AccountHandle>,
    pub system: Arc<System>,
}

pub(crate) struct State {
    account: Account,
    /// Requests that the next token will serve. Admission bounds them.
    waiting: Vec<(Ticket, Slot)>,
    watching: Vec<Reply<Result<(), Arc<str>>>>,
    /// Requests whose 401 a check is about to explain.
    doubting: Vec<Reply<()>>,
    /// When the next [`Message::CheckDue`] comes.
    check_timer: Option<Timestamp>,
    /// How far the clock had been set back, in all, when the account last allowed for that.
    set_back: Duration,
    was_degraded: bool,
    /// Counts its subscriptions to credentials. What an earlier one still sends is out of date.
    subscription: u64,
}

impl Actor for AccountActor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<State, ActorProcessingErr> {
        let record = self.system.ports.ledger.record(&self.handle.id);
        let mut account = Account::new(self.handle.spec(), record);
        self.handle.address.bind(myself.clone());
        self.carry_out(account.resume(self.system.now()), &mut account);
        let mut state = State {
            account,
            waiting: Vec::new(),
            watching: Vec::new(),
            doubting: Vec::new(),
            check_timer: None,
            set_back: self.system.clock_set_back(),
            was_degraded: false,
            subscription: 0,
        };
        self.subscribe(&myself, &mut state);
        self.carry_out(Effect::Shown, &mut state.account);
        self.check_if_due(&myself, &mut state);
        Ok(state)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let now = self.system.now();
        self.follow_clock(state);
        let account = &mut state.account;
        let mut ordered = None;
        let mut link = None;
        match message {
            Message::Offer(ticket, slot) => {
                link = ticket.walk.link;
                state.waiting.extend(self.consider(ticket, slot, account));
            }
            Message::Served(call) => self.carry_out(account.served(&call, now), account),
            Message::Windows(windows) => self.carry_out(account.note_windows(windows), account),
            Message::Failed(call, fault, noted) => {
                self.carry_out(account.failed(&call, &fault, now), account);
                if fault.class == Class::CredentialRefused && account.has_doubt() {
                    state.doubting.push(noted);
                } else {
                    let _ = noted.send(());
                }
            }
            Message::Abandoned(call, _probe) => {
                self.carry_out(account.abandoned(&call, now), account);
            }
            Message::FaultConfirmed(call) => {
                self.carry_out(account.confirmed_fault(&call, now), account)
            }
            Message::Command(command, done) => {
                self.carry_out(account.apply(command, now), account);
                self.reconsider(state);
                let _ = done.send(());
            }
            Message::Resync(done) => {
                self.resync(account);
                self.reconsider(state);
                let _ = done.map(|done| done.send(()));
            }
            Message::Reconfigure(done) => {
                self.resync(account);
                self.subscribe(&myself, state);
                state.account.view.spec = self.handle.spec();
                self.carry_out(Effect::Shown, &mut state.account);
                self.reconsider(state);
                let _ = done.map(|done| done.send(()));
            }
            Message::Credential(subscription, _) if subscription != state.subscription => {}
            Message::Credential(_, credential) => {
                self.resync(account);
                self.carry_out(account.adopt(credential, now), account);
                self.reconsider(state);
            }
            Message::Lend(reply) => drop(reply.send(account.credential.clone())),
            Message::SignIn(progress) => {
                account.view.signing_in = progress;
                self.carry_out(Effect::Shown, account);
                self.reconsider(state);
            }
            Message::Renew(reason, ended) => {
                ordered = reason;
                state.watching.push(ended);
            }
            Message::Renewed(outcome) => {
                self.resync(account);
                self.carry_out(account.end_renewal(outcome, now), account);
                self.reconsider(state);
            }
            Message::RenewalDrags => {
                self.carry_out(account.renewal_drags(now), account);
                for (ticket, _) in state.waiting.drain(..) {
                    self.system.pool.tell(pool::Message::Route(ticket));
                }
            }
            Message::CheckDue => state.check_timer = None,
            Message::Checked(fingerprint, result) => {
                self.carry_out(account.end_check(&fingerprint, result, now), account);
                self.reconsider(state);
            }
            #[cfg(feature = "fault-injection")]
            Message::Panic => crate::runtime::supervisor::injected_panic(),
        }
        self.report_health(state, now);
        self.check_if_due(&myself, state);
        self.renew_if_due(ordered, link, myself, state);
        Ok(())
    }
}

impl AccountActor {
    /// Answers with a lease, hands the ticket back, or returns it to wait for a token.
    fn consider(&self, ticket: Ticket, slot: Slot, account: &Account) -> Option<(Ticket, Slot)> {
        let walk = &ticket.walk;
        let view = &account.view;
        let now = self.system.now();
        let candidate = walk.candidate()?;
        let route = candidate.route.clone();
        let target = candidate.target();
        if view.spec.provider != route.provider || view.unavailable(Some(target), now).is_some() {
            // The pool chose from an older view; the newer one is ahead of this in its mailbox.
            self.system.pool.tell(pool::Message::Route(ticket));
            return None;
        }
        if view.spec.holds_grant && !view.has_token(now) {
            return (!ticket.abandoned()).then_some((ticket, slot));
        }
        let call = Call {
            request: walk.request,
            endpoint: candidate.endpoint,
            model: route.model.clone(),
            fingerprint: account.credential.fingerprint.clone(),
            began: now,
            repeatable: view.spec.holds_grant
                && !walk.was_unauthorized_at(&self.handle.id)
                && !account.is_unauthorized_for(target, now),
            is_second_opinion: walk.wants_second_opinion(),
            link: walk.link,
        };
        ticket.answer(Ok(Lease {
            system: self.system.clone(),
            handle: self.handle.clone(),
            credential: account.credential.clone(),
            call,
            route,
            slot: Some(slot),
            served: false,
        }));
        None
    }

    fn reconsider(&self, state: &mut State) {
        for (ticket, slot) in std::mem::take(&mut state.waiting) {
            state
                .waiting
                .extend(self.consider(ticket, slot, &state.account));
        }
    }

    fn resync(&self, account: &mut Account) {
        let stored = self.system.ports.ledger.record(&self.handle.id);
        self.carry_out(account.import(stored), account);
        self.carry_out(account.note_credential(self.system.now()), account);
    }

    fn subscribe(&self, myself: &ActorRef<Message>, state: &mut State) {
        state.subscription += 1;
        let myself = myself.clone();
        let subscription = state.subscription;
        let inbox = Box::new(move |credential| {
            // A successor makes a subscription of its own.
            let _ = myself.send_message(Message::Credential(subscription, credential));
        });
        if let Some(credential) = self
            .system
            .ports
            .credentials
            .subscribe(&self.handle.id, inbox)
        {
            let account = &mut state.account;
            self.carry_out(account.adopt(credential, self.system.now()), account);
        }
    }

    fn follow_clock(&self, state: &mut State) {
        let total = self.system.clock_set_back();
        let step = total.saturating_sub(std::mem::replace(&mut state.set_back, total));
        if !step.is_zero() {
            self.carry_out(state.account.set_back(step), &mut state.account);
        }
    }

    fn report_health(&self, state: &mut State, now: Timestamp) {
        let view = &state.account.view;
        let account = &*view.spec;
        let evidence = view.health.degraded(now).next();
        if std::mem::replace(&mut state.was_degraded, evidence.is_some()) != evidence.is_some() {
            self.system.ports.observer.observe(match evidence {
                Some(evidence) => ActorEvent::Degraded { account, evidence },
                None => ActorEvent::Recovered { account },
            });
        }
    }

    fn check_if_due(&self, myself: &ActorRef<Message>, state: &mut State) {
        let account = &mut state.account;
        if !account.has_doubt() {
            for noted in state.doubting.drain(..) {
                let _ = noted.send(());
            }
            if account.recheck_at().is_none() {
                return;
            }
        }
        let now = self.system.now();
        match account.begin_check(now) {
            Ok(true) => self.start_check(account.credential.clone(), myself.clone()),
            Ok(false) => {}
            Err(effect) => self.carry_out(effect, account),
        }
        if let Some(due) = account.recheck_at()
            && state.check_timer.is_none_or(|timer| due < timer)
        {
            state.check_timer = Some(due);
            myself.send_after(time::until(due, now), || Message::CheckDue);
        }
    }

    fn start_check(&self, credential: Credential, myself: ActorRef<Message>) {
        let ports = self.system.ports.clone();
        let id = self.handle.id.clone();
        let fingerprint = credential.fingerprint.clone();
        let job = tokio::spawn(async move { ports.credentials.check(&id, credential).await });
        tokio::spawn(async move {
            let result = job.await.unwrap_or(CheckResult::Inconclusive);
            let _ = myself.send_message(Message::Checked(fingerprint, result));
        });
    }

    fn renew_if_due(
        &self,
        ordered: Option<Arc<str>>,
        link: Option<TraceLink>,
        myself: ActorRef<Message>,
        state: &mut State,
    ) {
        let account = &mut state.account;
        let Some(mut renewal) = account.begin_renewal(ordered, self.system.now()) else {
            if !account.is_renewing() {
                for watcher in state.watching.drain(..) {
                    let _ = watcher.send(account.renewal_verdict());
                }
            }
            return;
        };
        renewal.link = renewal.link.or(link);
        account.view.refused_during = renewal.link;
        let system = self.system.clone();
        let handle = self.handle.clone();
        // Neither a caller's leaving nor this actor's crash cancels the exchange.
        let mut job =
            tokio::spawn(async move { system.ports.credentials.renew(&handle.id, renewal).await });
        let handle = self.handle.clone();
        tokio::spawn(async move {
            let outcome = match tokio::time::timeout(MAX_WAIT_FOR_TOKEN, &mut job).await {
                Ok(outcome) => outcome,
                Err(_) => {
                    let _ = myself.send_message(Message::RenewalDrags);
                    job.await
                }
            };
            let outcome =
                outcome.unwrap_or_else(|_| Err(RefreshError::passing("the refresh crashed")));
            if myself.send_message(Message::Renewed(outcome)).is_err() {
                handle.address.tell(Message::Resync(None));
            }
        });
    }

    fn carry_out(&self, effect: impl Into<Option<Effect>>, state: &mut Account) {
        let Some(effect) = effect.into() else { return };
        let account = &*state.view.spec;
        let ports = &self.system.ports;
        if effect != Effect::Shown {
            ports
                .ledger
                .save(&account.id, &state.saved, &state.view.record);
            state.saved.clone_from(&state.view.record);
        }
        self.handle.publish(state.view.clone(), &self.system);
        match &effect {
            Effect::Blocked(block, request) => {
                ports.observer.observe(ActorEvent::Blocked {
                    account,
                    block,
                    request: *request,
                });
            }
            Effect::CredentialRefused(cause) => {
                ports
                    .observer
                    .observe(ActorEvent::CredentialRefused { account, cause });
                // A healthy sibling would otherwise hide this account from maintenance.
                self.system.wake(Wake::StateChange, None);
            }
            Effect::CredentialRestored => ports
                .observer
                .observe(ActorEvent::CredentialRestored { account }),
            Effect::Recorded | Effect::Shown => {}
        }
    }
}
