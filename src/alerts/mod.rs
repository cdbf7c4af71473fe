//! Tells a webhook, once for each change, when a person is needed and when that is over.
//!
//! It compares what is wrong now with what the ledger says was last told, so no event can be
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

const LOOK_EVERY: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(60);
const DEADLINE: Duration = Duration::from_secs(10);
/// No account can have this name.
const CLAIM: &str = "(alerts)";

pub async fn watch(registry: Arc<Registry>, actors: Actors, store: Arc<Store>) {
    let mut told = None;
    let mut pause = LOOK_EVERY;
    let alone = Arc::default();
    loop {
        tokio::time::sleep(pause).await;
        let Some(webhook) = registry.snapshot().resources.webhook.clone() else {
            continue;
        };
        if told == Some(Vec::from_iter(conditions::now(&actors).into_keys())) {
            continue;
        }
        (told, pause) = match reconcile(&actors, &store, &webhook, &alone).await {
            Ok(names) => (Some(names), LOOK_EVERY),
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

/// One node at a time. An alert is stored only once it is delivered, so a crash repeats it at worst.
/// Returns the names that it told, which may have changed while it waited for its turn.
async fn reconcile(
    actors: &Actors,
    store: &Arc<Store>,
    webhook: &Webhook,
    alone: &Arc<Mutex<()>>,
) -> Result<Vec<String>, AlertError> {
    let _claim = Claim::take(&(store.clone() as _), &CLAIM.into(), alone).await?;
    store.flush().await;
    let mut untold = conditions::now(actors);
    let names = untold.keys().cloned().collect();
    for (name, stored) in store.settings(PREFIX).await? {
        if untold.remove(&name).is_none() {
            if let Ok(ended) = serde_json::from_str::<Condition>(&stored)
                && let Some(recovery) = &ended.recovery
            {
                send(webhook, "recovered", &ended, recovery).await?;
            }
            store.unset(&name).await?;
        }
    }
    for (name, condition) in untold {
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
