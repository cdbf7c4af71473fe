//! Takes up what other nodes on the same database have changed.

use std::sync::Arc;

use brama_actors::Actors;
use brama_store::Store;

use crate::{conversation::Conversations, registry::Registry};

/// Nodes' clocks differ, and a pin is written a moment after it is made.
const PIN_OVERLAP_MS: i64 = 3000;

pub async fn follow(
    registry: Arc<Registry>,
    actors: Actors,
    store: Arc<Store>,
    conversations: Arc<Conversations>,
) {
    let mut pins_read_at = actors.now().as_millisecond();
    loop {
        let changes = store.next_remote_changes().await;
        for account in &changes.accounts {
            actors.resync(account);
        }
        if changes.usage {
            let now = actors.now().as_millisecond();
            if conversations
                .catch_up(pins_read_at - PIN_OVERLAP_MS)
                .await
                .is_ok()
            {
                pins_read_at = now;
            }
        }
        if changes.registry {
            registry.fall_behind();
        }
        // This may wait for a vault or for the database, which a block must never wait behind.
        if changes.grants || changes.registry {
            let credentials = registry.credentials.clone();
            tokio::spawn(async move { credentials.catch_up().await });
        }
    }
}
