//! Applies the changes that other nodes make in the shared database.

use std::sync::Arc;

use brama_actors::Actors;
use brama_store::Store;

use crate::{conversation::Conversations, registry::Registry};

/// Reads of pins overlap, because nodes' clocks differ and a pin is written with a delay.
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
            registry.mark_stale();
        }
        // Spawned, because it may wait for a vault or the database, and must not delay a block.
        if changes.grants || changes.registry {
            let credentials = registry.credentials.clone();
            tokio::spawn(async move { credentials.catch_up().await });
        }
    }
}
