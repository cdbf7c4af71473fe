//! Takes up what other nodes on the same database have changed.

use std::sync::Arc;

use brama_actors::Actors;
use brama_store::Store;

use crate::{conversation::Conversations, roster::Roster};

/// Nodes' clocks differ, and a pin is written a moment after it is made.
const PIN_OVERLAP_MS: i64 = 3000;

pub async fn follow(
    roster: Arc<Roster>,
    actors: Actors,
    store: Arc<Store>,
    conversations: Arc<Conversations>,
) {
    let mut pins_read_at = actors.now().as_millisecond();
    loop {
        let news = store.next_news().await;
        for account in &news.accounts {
            actors.look_again(account);
        }
        if news.usage {
            let now = actors.now().as_millisecond();
            if conversations
                .catch_up(pins_read_at - PIN_OVERLAP_MS)
                .await
                .is_ok()
            {
                pins_read_at = now;
            }
        }
        if news.roster {
            roster.fall_behind();
        }
        // This may wait for a vault or for the database, which a block must never wait behind.
        if news.grants || news.roster {
            let keyring = roster.keyring.clone();
            tokio::spawn(async move { keyring.catch_up().await });
        }
    }
}
