//! Sends one webhook alert when a problem needs a person, and one when the problem ends.
//!
//! It compares the current problems with the alerts that the ledger records as sent. So no event is
//! missed, and neither a restart nor a second node repeats one.

mod conditions;

use std::{sync::Arc, time::Duration};

use brama_actors::Actors;
use brama_credentials::Claim;
use brama_providers::client;
use brama_store::{DbError, Store};
use serde_json::json;
use tokio::sync::Mutex;

use self::conditions::{Condition, PREFIX};
use crate::{registry::Registry, resources::Webhook};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(60);
const DEADLINE: Duration = Duration::from_secs(10);
/// The claim that serialises alerts across nodes. It is not a valid account id, so cannot clash.
const CLAIM: &str = "(alerts)";

pub async fn watch(registry: Arc<Registry>, actors: Actors, store: Arc<Store>) {
    let mut last_sent = None;
    let mut pause = POLL_INTERVAL;
    let local_lock = Arc::default();
    loop {
        tokio::time::sleep(pause).await;
        let Some(webhook) = registry.snapshot().resources.webhook.clone() else {
            continue;
        };
        if last_sent == Some(Vec::from_iter(conditions::now(&actors).into_keys())) {
            continue;
        }
        (last_sent, pause) = match reconcile(&actors, &store, &webhook, &local_lock).await {
            Ok(names) => (Some(names), POLL_INTERVAL),
            Err(error) => {
                tracing::warn!(%error, "alert_failed");
                (None, MAX_PAUSE.min(pause * 2))
            }
        };
    }
}

#[derive(Debug, thiserror::Error)]
enum AlertError {
    #[error("the webhook did not take the alert: {0}")]
    Webhook(String),
    #[error("the ledger is unavailable: {0}")]
    Store(#[from] DbError),
}

/// Runs on one node at a time. An alert is recorded only after delivery, so a crash repeats it at
/// worst. Returns the names of the conditions that it handled, which may have changed while it
/// waited for the claim.
async fn reconcile(
    actors: &Actors,
    store: &Arc<Store>,
    webhook: &Webhook,
    local_lock: &Arc<Mutex<()>>,
) -> Result<Vec<String>, AlertError> {
    let _claim = Claim::take(&(store.clone() as _), &CLAIM.into(), local_lock).await?;
    store.flush().await;
    let mut unsent = conditions::now(actors);
    let names = unsent.keys().cloned().collect();
    for (name, stored) in store.settings(PREFIX).await? {
        if unsent.remove(&name).is_none() {
            if let Ok(ended) = serde_json::from_str::<Condition>(&stored)
                && let Some(recovery) = &ended.recovery
            {
                send(webhook, "recovered", &ended, recovery).await?;
            }
            store.unset(&name).await?;
        }
    }
    for (name, condition) in unsent {
        send(webhook, &condition.event, &condition, &condition.text).await?;
        store.set(&name, &json!(condition).to_string()).await?;
    }
    Ok(names)
}

async fn send(
    webhook: &Webhook,
    event: &str,
    about: &Condition,
    text: &str,
) -> Result<(), AlertError> {
    // Slack reads these three as markup, which would let a provider mention a channel.
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    let body = json!({
        "text": format!("Brama: {text}"),
        "mrkdwn": false,
        "event": event,
        "account": about.account,
        "provider": about.provider,
    });
    let sent = webhook
        .http
        .post(webhook.url.clone())
        .timeout(DEADLINE)
        .json(&body)
        .send()
        .await;
    let status = sent
        .map_err(|error| AlertError::Webhook(client::cause(error)))?
        .status();
    status
        .is_success()
        .then_some(())
        .ok_or_else(|| AlertError::Webhook(format!("HTTP {}", status.as_u16())))
}
