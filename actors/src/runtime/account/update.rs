//! What must reach an account's record even while its actor is quarantined, because it has
//! happened and nobody will say it again.

use super::Message;
use crate::{
    AccountId, Fault, Order,
    account::{Account, Call},
    runtime::system::System,
};

pub(crate) enum Update {
    Failed(Call, Fault),
    Order(Order),
}

impl Update {
    /// Once this returns the ledger has it, unless the account has been removed.
    pub async fn deliver(self, id: &AccountId, system: &System) {
        let message = |noted| match &self {
            Self::Failed(call, fault) => Message::Failed(call.clone(), fault.clone(), noted),
            Self::Order(order) => Message::Order(order.clone(), noted),
        };
        if let Some(seat) = system.seat(id)
            && seat.address.ask(message).await.is_none()
        {
            self.store(id, system);
        }
    }

    /// Applies the account's rules to the stored record, which its next actor starts from.
    fn store(self, id: &AccountId, system: &System) {
        let Some(seat) = system.seat(id) else { return };
        let (ports, now) = (&system.ports, system.now());
        let mut account = Account::new(seat.spec(), ports.ledger.record(id));
        // The rules go by the fingerprint alone, and the record has the last one that was adopted.
        account.credential.fingerprint = account.saved.credential.fingerprint.clone();
        match self {
            Self::Failed(call, fault) => drop(account.failed(&call, &fault, now)),
            Self::Order(order) => drop(account.obey(order, now)),
        }
        ports.ledger.save(id, &account.saved, &account.view.record);
        // That actor may have started meanwhile.
        seat.address.tell(Message::Look(None));
    }
}
