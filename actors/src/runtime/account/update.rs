//! Updates that must reach an account's record even while its actor is quarantined, because they
//! will not be sent again.

use super::Message;
use crate::{
    AccountId, Command, Fault,
    account::{Account, Call},
    runtime::system::System,
};

pub(crate) enum Update {
    Failed(Call, Fault),
    Command(Command),
}

impl Update {
    /// Once this returns the ledger has it, unless the account has been removed.
    pub async fn deliver(self, id: &AccountId, system: &System) {
        let message = |noted| match &self {
            Self::Failed(call, fault) => Message::Failed(call.clone(), fault.clone(), noted),
            Self::Command(command) => Message::Command(command.clone(), noted),
        };
        if let Some(handle) = system.handle(id)
            && handle.address.ask(message).await.is_none()
        {
            self.store(id, system);
        }
    }

    /// Applies the account's rules to the stored record, which its next actor starts from.
    fn store(self, id: &AccountId, system: &System) {
        let Some(handle) = system.handle(id) else {
            return;
        };
        let ports = &system.ports;
        let now = system.now();
        let mut account = Account::new(handle.spec(), ports.ledger.record(id));
        // The rules go by the fingerprint alone, and the record has the last one that was adopted.
        account.credential.fingerprint = account.saved.credential.fingerprint.clone();
        match self {
            Self::Failed(call, fault) => drop(account.failed(&call, &fault, now)),
            Self::Command(command) => drop(account.apply(command, now)),
        }
        ports.ledger.save(id, &account.saved, &account.view.record);
        // The next actor may have started meanwhile, from the older record.
        handle.address.tell(Message::Resync(None));
    }
}
