//! Starts every actor, and restarts a crashed one from stored state while the rest keep serving.
//!
//! Accounts sit beside the pool, not under it: in ractor a dying parent takes its children along.

mod rules;

use std::{collections::HashMap, fmt, sync::Arc};

use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};

use self::rules::Crashes;
use crate::{
    AccountId, Presence, View, account::AccountActor, maintenance::MaintenanceActor,
    pool::PoolActor, ports::Event, system::System, time,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Child {
    Account(AccountId),
    Pool,
    Maintenance,
}

impl fmt::Display for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account(id) => write!(f, "account {id}"),
            Self::Pool => f.write_str("pool"),
            Self::Maintenance => f.write_str("maintenance"),
        }
    }
}

pub(crate) enum Message {
    Restart(Child),
}

pub(crate) struct Supervisor(pub Arc<System>);

#[derive(Default)]
pub(crate) struct Children {
    running: HashMap<ActorId, Child>,
    crashes: HashMap<Child, Crashes>,
}

impl Actor for Supervisor {
    type Msg = Message;
    type State = Children;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<Children, ActorProcessingErr> {
        let mut children = Children::default();
        let accounts = self.0.seats.keys().cloned().map(Child::Account);
        for child in accounts.chain([Child::Pool, Child::Maintenance]) {
            self.start(child, &myself, &mut children).await?;
        }
        Ok(children)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        Message::Restart(child): Message,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        if self.start(child.clone(), &myself, children).await.is_err() {
            self.crashed(child, &myself, children);
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        if let SupervisionEvent::ActorFailed(actor, _)
        | SupervisionEvent::ActorTerminated(actor, ..) = event
            && let Some(child) = children.running.remove(&actor.get_id())
        {
            self.crashed(child, &myself, children);
        }
        Ok(())
    }
}

impl Supervisor {
    async fn start(
        &self,
        child: Child,
        myself: &ActorRef<Message>,
        children: &mut Children,
    ) -> Result<(), SpawnErr> {
        let system = self.0.clone();
        let id = match &child {
            Child::Pool => link(PoolActor(system), myself).await?,
            Child::Maintenance => link(MaintenanceActor(system), myself).await?,
            Child::Account(id) => match self.0.seats.get(id).cloned() {
                Some(seat) => link(AccountActor { seat, system }, myself).await?,
                None => return Ok(()),
            },
        };
        children.running.insert(id, child);
        Ok(())
    }

    fn crashed(&self, child: Child, myself: &ActorRef<Message>, children: &mut Children) {
        let now = self.0.now();
        let seat = match &child {
            Child::Account(id) => self.0.seats.get(id),
            Child::Pool | Child::Maintenance => None,
        };
        let crashes = children.crashes.entry(child.clone()).or_default();
        let restart = crashes.record(seat.is_some(), fastrand::f64(), now);
        if let Some(seat) = seat {
            let until = time::after(now, restart.after);
            let presence = match restart.quarantined {
                true => Presence::Quarantined { until },
                false => Presence::Starting,
            };
            let last = (*seat.view()).clone();
            seat.publish(View { presence, ..last }, &self.0);
        }
        self.0.ports.observer.observe(Event::Crashed {
            child: &child,
            restart_in: restart.after,
            quarantined: restart.quarantined,
        });
        myself.send_after(restart.after, move || Message::Restart(child));
    }
}

async fn link<A: Actor<Arguments = ()>>(
    actor: A,
    supervisor: &ActorRef<Message>,
) -> Result<ActorId, SpawnErr> {
    let (child, _) = Actor::spawn_linked(None, actor, (), supervisor.get_cell()).await?;
    Ok(child.get_id())
}

#[cfg(feature = "fault-injection")]
#[expect(clippy::panic, reason = "the injected fault")]
pub(crate) fn injected_panic() -> ! {
    panic!("injected fault")
}
