//! The maintenance actor's ractor shell, and the pass that it starts.

use std::{sync::Arc, time::Duration};

use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::{Wake, rules::Passes};
use crate::{account, address::Reply, ports::Event, system::System};

/// Callers who retry a 503 in a loop must not keep maintenance spinning.
const REST_AFTER_PASS: Duration = Duration::from_millis(250);

pub(crate) enum Message {
    /// The reply, if any, comes when a pass that began after this wake has ended.
    Wake(Wake, Option<Reply<()>>),
    Finished,
    #[cfg(feature = "fault-injection")]
    Panic,
}

pub(crate) struct MaintenanceActor(pub Arc<System>);

#[derive(Default)]
pub(crate) struct Maintenance {
    passes: Passes,
    waiting: Vec<Reply<()>>,
}

impl Actor for MaintenanceActor {
    type Msg = Message;
    type State = Maintenance;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<Maintenance, ActorProcessingErr> {
        let timer = || Message::Wake(Wake::Timer, None);
        myself.send_interval(self.0.settings.maintenance_interval, timer);
        // A crash loses pending wakes, so every start scans.
        myself.send_message(timer())?;
        self.0.maintenance.bind(myself);
        Ok(Maintenance::default())
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut Maintenance,
    ) -> Result<(), ActorProcessingErr> {
        let due = match message {
            Message::Wake(wake, done) => {
                state.waiting.extend(done);
                state.passes.wake(wake)
            }
            Message::Finished => state.passes.finished(),
            #[cfg(feature = "fault-injection")]
            Message::Panic => crate::supervisor::injected_panic(),
        };
        if let Some(woken_by) = due {
            let (system, waiting) = (self.0.clone(), std::mem::take(&mut state.waiting));
            tokio::spawn(async move {
                pass(&system, woken_by).await;
                for done in waiting {
                    let _ = done.send(());
                }
                myself.send_after(REST_AFTER_PASS, || Message::Finished);
            });
        }
        Ok(())
    }
}

async fn pass(system: &System, woken_by: Wake) {
    let ports = &system.ports;
    ports.observer.observe(Event::MaintenancePass { woken_by });
    for (id, seat) in &system.seats {
        // An account that is down takes the new value when it restarts.
        if ports.credentials.reread(id).await {
            let (adopted, wait) = tokio::sync::oneshot::channel();
            let changed = account::Message::CredentialChanged(adopted);
            seat.address.tell(changed);
            let _ = wait.await;
        }
    }
}
