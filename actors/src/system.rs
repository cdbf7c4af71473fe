//! The running actors, as the rest of Brama sees them.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use ractor::{Actor, ActorRef};

use crate::{
    AccountId, AccountSpec, Kind, Lease, Refusal, View, Wake, Walk,
    account::Seat,
    address::Address,
    maintenance, pool,
    ports::Ports,
    supervisor::{self, Supervisor},
};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Provider calls that one request may make.
    pub max_attempts: u32,
    /// How long a request waits when every account that could serve it is full.
    pub queue_wait: Duration,
    pub maintenance_interval: Duration,
}

#[derive(Debug, thiserror::Error)]
#[error("the actors could not start: {0}")]
pub struct StartError(#[from] ractor::SpawnErr);

/// What every actor knows: the outside world and where the others are. It outlives their crashes.
pub(crate) struct System {
    pub ports: Ports,
    pub settings: Settings,
    pub seats: BTreeMap<AccountId, Arc<Seat>>,
    pub pool: Address<pool::Message>,
    pub maintenance: Address<maintenance::Message>,
}

impl System {
    pub fn now(&self) -> Timestamp {
        self.ports.clock.now()
    }
}

#[derive(Clone)]
pub struct Actors {
    system: Arc<System>,
    supervisor: ActorRef<supervisor::Message>,
}

impl Actors {
    pub async fn start(
        accounts: impl IntoIterator<Item = AccountSpec>,
        settings: Settings,
        ports: Ports,
    ) -> Result<Self, StartError> {
        let seats = accounts
            .into_iter()
            .map(|spec| (spec.id.clone(), Arc::new(Seat::new(spec))))
            .collect();
        let system = Arc::new(System {
            ports,
            settings,
            seats,
            pool: Address::new(),
            maintenance: Address::new(),
        });
        let (supervisor, _) = Actor::spawn(None, Supervisor(system.clone()), ()).await?;
        Ok(Self { system, supervisor })
    }

    /// The next account to call, or the most telling refusal that the walk met.
    pub async fn next(&self, walk: &mut Walk) -> Result<Lease, Refusal> {
        let ticket = |reply| pool::Message::Route(pool::Ticket::new(walk.clone(), reply));
        let Some((further, answer)) = self.system.pool.ask(ticket).await else {
            let message = "the pool crashed on this request each time it was asked";
            return Err(walk.sign(Refusal::new(Kind::InternalError, message)));
        };
        *walk = further;
        if answer.is_err() {
            // A refusal may report a block, which a restart must not forget.
            self.system.ports.ledger.durable().await;
        }
        answer
    }

    /// Every account as it last published itself, in order of id.
    pub fn accounts(&self) -> Vec<Arc<View>> {
        self.system.seats.values().map(|seat| seat.view()).collect()
    }

    pub fn now(&self) -> Timestamp {
        self.system.now()
    }

    /// Runs a maintenance pass and waits for its end.
    pub async fn maintain(&self) {
        let wake = |done| maintenance::Message::Wake(Wake::Operator, Some(done));
        self.system.maintenance.ask(wake).await;
    }

    pub async fn stop(&self) {
        // An error means that it has stopped already.
        let _ = self.supervisor.stop_and_wait(None, None).await;
    }

    /// Makes an actor panic in its handler.
    #[cfg(feature = "fault-injection")]
    pub fn crash(&self, child: crate::Child) {
        use crate::{Child, account};
        match child {
            Child::Pool => self.system.pool.tell(pool::Message::Panic),
            Child::Maintenance => self.system.maintenance.tell(maintenance::Message::Panic),
            Child::Account(id) => {
                if let Some(seat) = self.system.seats.get(&id) {
                    seat.address.tell(account::Message::Panic);
                }
            }
        }
    }
}
