//! The sole right to refresh or sign in one account, in this process and in the database.

use std::{sync::Arc, time::Duration};

use brama_actors::AccountId;
use brama_store::DbResult;
use tokio::{
    sync::{Mutex, oneshot, watch},
    time::{Instant, sleep, timeout_at},
};

use crate::ports::GrantLedger;

/// A claim expires this long after its last extension, so a dead holder can be replaced.
const TERM: Duration = Duration::from_secs(9);
const EXTEND_EVERY: Duration = Duration::from_secs(2);
const ASK_AGAIN_EVERY: Duration = Duration::from_millis(100);

/// Extended for as long as it lives, and released when it is dropped.
pub struct Claim {
    extended: watch::Receiver<Instant>,
    _release: oneshot::Sender<()>,
}

impl Claim {
    /// Waits for the current holder, here or elsewhere.
    pub async fn take(
        ledger: &Arc<dyn GrantLedger>,
        account: &AccountId,
        local: &Arc<Mutex<()>>,
    ) -> DbResult<Self> {
        let local = local.clone().lock_owned().await;
        let holder = ledger.new_holder();
        let mut asked = Instant::now();
        while !ledger.claim(account, &holder, TERM).await? {
            sleep(ASK_AGAIN_EVERY).await;
            asked = Instant::now();
        }
        let (extension, extended) = watch::channel(asked);
        let (_release, mut released) = oneshot::channel::<()>();
        let ledger = ledger.clone();
        let account = account.clone();
        tokio::spawn(async move {
            // Timed from when the last query was sent, so that one which hung is retried at once.
            while timeout_at(asked + EXTEND_EVERY, &mut released)
                .await
                .is_err()
            {
                asked = Instant::now();
                if ledger.claim(&account, &holder, TERM).await.unwrap_or(false) {
                    extension.send_replace(asked);
                }
            }
            // If this fails, the claim runs out by itself.
            let _ = ledger.release(&account, &holder).await;
            drop(local);
        });
        Ok(Self { extended, _release })
    }

    /// False after a stall long enough for someone else to have taken over.
    pub fn is_held(&self) -> bool {
        self.extended.borrow().elapsed() < TERM - EXTEND_EVERY
    }
}
