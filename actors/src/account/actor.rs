//! The account's ractor shell: messages in, rules applied, effects carried out.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::{
    Lease, Seat, Slot,
    rules::{Account, Call, Effect},
};
use crate::{
    Fault, Wake,
    address::Reply,
    maintenance,
    pool::{self, Ticket},
    ports::Event,
    system::System,
};

pub(crate) enum Message {
    /// The pool's choice; the account has the last word.
    Offer(Ticket, Slot),
    Served(Call),
    Failed(Call, Fault, Reply<()>),
    Outdone(Call, Fault),
    /// The credential's source holds another value.
    CredentialChanged(Reply<()>),
    #[cfg(feature = "fault-injection")]
    Panic,
}

pub(crate) struct AccountActor {
    pub seat: Arc<Seat>,
    pub system: Arc<System>,
}

impl Actor for AccountActor {
    type Msg = Message;
    type State = Account;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<Account, ActorProcessingErr> {
        let spec = &self.seat.spec;
        let mut account = Account::new(spec.clone(), self.system.ports.ledger.record(&spec.id));
        self.seat.address.bind(myself);
        self.adopt_credential(&mut account);
        self.seat.publish(account.view.clone(), &self.system);
        Ok(account)
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        account: &mut Account,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Offer(ticket, slot) => self.consider(ticket, slot, account),
            Message::Served(call) => self.carry_out(account.served(&call), account),
            Message::Failed(call, fault, noted) => {
                self.carry_out(account.failed(&call, &fault, self.system.now()), account);
                let _ = noted.send(());
            }
            Message::Outdone(call, fault) => {
                self.carry_out(account.outdone(&call, &fault, self.system.now()), account);
            }
            Message::CredentialChanged(adopted) => {
                self.adopt_credential(account);
                let _ = adopted.send(());
            }
            #[cfg(feature = "fault-injection")]
            Message::Panic => crate::supervisor::injected_panic(),
        }
        Ok(())
    }
}

impl AccountActor {
    fn consider(&self, ticket: Ticket, slot: Slot, account: &Account) {
        let now = self.system.now();
        let model = &ticket.walk.route.model;
        if account.view.hindrance(Some(model), now).is_some() {
            // The pool chose from an older view; the newer one is ahead of this in its mailbox.
            self.system.pool.tell(pool::Message::Route(ticket));
            return;
        }
        let call = Call {
            request: ticket.walk.request,
            model: model.clone(),
            fingerprint: account.credential.fingerprint.clone(),
            began: now,
        };
        let lease = Lease {
            system: self.system.clone(),
            seat: self.seat.clone(),
            credential: account.credential.clone(),
            call,
            slot: Some(slot),
            served: false,
        };
        ticket.answer(Ok(lease));
    }

    fn adopt_credential(&self, account: &mut Account) {
        let credential = self.system.ports.credentials.current(&self.seat.spec.id);
        self.carry_out(account.adopt(credential), account);
    }

    fn carry_out(&self, effect: Option<Effect>, state: &Account) {
        let Some(effect) = effect else { return };
        let (account, ports) = (&*self.seat.spec, &self.system.ports);
        if effect != Effect::Demoted {
            ports.ledger.save(&account.id, &state.view.record);
        }
        self.seat.publish(state.view.clone(), &self.system);
        match &effect {
            Effect::Blocked(block, request) => ports.observer.observe(Event::Blocked {
                account,
                block,
                request: *request,
            }),
            Effect::CredentialRefused(cause) => {
                let refused = Event::CredentialRefused { account, cause };
                ports.observer.observe(refused);
                // A healthy sibling would otherwise hide this account from maintenance.
                let wake = maintenance::Message::Wake(Wake::StateChange, None);
                self.system.maintenance.tell(wake);
            }
            Effect::CredentialRestored => {
                let restored = Event::CredentialRestored { account };
                ports.observer.observe(restored);
            }
            Effect::Recorded | Effect::Demoted => {}
        }
    }
}
