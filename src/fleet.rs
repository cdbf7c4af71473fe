//! Takes up what other nodes on the same database have changed.

use std::sync::Arc;

use crate::app::App;

/// Nodes' clocks differ, and a pin is written a moment after it is made.
const PIN_OVERLAP_MS: i64 = 3000;

pub async fn follow(app: Arc<App>) {
    let mut pins_read_at = app.actors.now().as_millisecond();
    loop {
        let news = app.store.next_news().await;
        for account in &news.accounts {
            app.actors.look_again(account);
        }
        if news.usage {
            let now = app.actors.now().as_millisecond();
            if app
                .conversations
                .catch_up(pins_read_at - PIN_OVERLAP_MS)
                .await
                .is_ok()
            {
                pins_read_at = now;
            }
        }
        if news.roster {
            app.roster.fall_behind();
        }
        // This may wait for a vault or for the database, which a block must never wait behind.
        if news.grants || news.roster {
            let app = app.clone();
            tokio::spawn(async move { app.roster.keyring.catch_up().await });
        }
    }
}
