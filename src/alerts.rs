//! Tells a webhook, once for each change, when a person is needed and when that is over.
//!
//! It compares what is wrong now with what the ledger says was last told, so no event can be
//! missed, and neither a restart nor a second node repeats one.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use brama_actors::{Hindrance, ProviderId, View, time};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Mutex;

use crate::{app::App, config::Webhook, credentials::Claim, providers::client};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const DEADLINE: Duration = Duration::from_secs(10);
/// A guessed one-second block is no news.
const SHORTEST_OUTAGE: Duration = Duration::from_millis(1500);
/// No account can have this name.
const CLAIM: &str = "(alerts)";
const PREFIX: &str = "alert ";

/// By the setting that each is stored under once it has been told.
type Conditions = BTreeMap<String, Condition>;

#[derive(Clone, Serialize, Deserialize)]
struct Condition {
    event: String,
    account: Option<String>,
    provider: String,
    text: String,
    /// What to say when it ends, if anything.
    recovery: Option<String>,
}

pub async fn watch(app: Arc<App>) {
    let (mut told, mut pause, alone) = (None, LOOK_EVERY, Arc::default());
    loop {
        tokio::time::sleep(pause).await;
        let Some(webhook) = app.live().config.webhook.clone() else {
            continue;
        };
        let names: Vec<_> = conditions(&app.actors.accounts(), app.actors.now())
            .into_keys()
            .collect();
        if told.as_ref() == Some(&names) {
            continue;
        }
        (told, pause) = match reconcile(&app, &webhook, &alone).await {
            Ok(()) => (Some(names), LOOK_EVERY),
            Err(error) => {
                tracing::warn!(%error, "alert_failed");
                (None, LONGEST_PAUSE.min(pause * 2))
            }
        };
    }
}

#[derive(Debug, thiserror::Error)]
enum AlertError {
    #[error("the webhook did not take the alert: {0}")]
    Webhook(String),
    #[error("the ledger is unavailable: {0}")]
    Store(#[from] sqlx::Error),
}

/// One node at a time. An alert is stored only once it is delivered, so a crash repeats it at worst.
async fn reconcile(app: &App, webhook: &Webhook, alone: &Arc<Mutex<()>>) -> Result<(), AlertError> {
    let store = &app.store;
    let _claim = Claim::take(store, &CLAIM.into(), alone).await?;
    store.flush().await;
    let (mut untold, told) = (
        conditions(&app.actors.accounts(), app.actors.now()),
        store.settings(PREFIX).await?,
    );
    for (name, stored) in told {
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
    Ok(())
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
    let body = json!({ "text": format!("Brama: {text}"), "mrkdwn": false, "event": event, "account": about.account, "provider": about.provider });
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

fn conditions(accounts: &[Arc<View>], now: Timestamp) -> Conditions {
    let mut conditions = Conditions::new();
    let mut add = |event: &str, provider: &ProviderId, account: Option<&str>, text, recovery| {
        let name = format!("{PREFIX}{event} {}", account.unwrap_or(provider));
        let (event, account, provider) = (
            event.into(),
            account.map(str::to_owned),
            provider.to_string(),
        );
        conditions.insert(
            name,
            Condition {
                event,
                account,
                provider,
                text,
                recovery,
            },
        );
    };
    let mut pools = HashMap::<_, Vec<&View>>::new();
    for view in accounts {
        let (id, provider) = (&view.spec.id, &view.spec.provider);
        pools.entry(provider).or_default().push(view);
        if let Some(why) = view.needs_person() {
            let (text, over) = (
                format!("account '{id}' needs a person: {why}"),
                format!("account '{id}' no longer needs a person"),
            );
            add("needs_person", provider, Some(id), text, Some(over));
        }
        if let Some(what) = view
            .signing_in
            .as_ref()
            .and_then(|progress| progress.waiting_for.as_ref())
        {
            add(
                "sign_in_waits",
                provider,
                Some(id),
                format!("the sign-in of account '{id}' waits for a person: {what}"),
                None,
            );
        }
    }
    for (provider, pool) in pools {
        if let Some(text) = emptiness(provider, &pool, now) {
            add(
                "pool_empty",
                provider,
                None,
                text,
                Some(format!(
                    "the '{provider}' pool has recovered and can serve again"
                )),
            );
        }
    }
    conditions
}

/// A pool is empty when no account can serve at all, or none can serve a model that was asked for.
fn emptiness(provider: &ProviderId, pool: &[&View], now: Timestamp) -> Option<String> {
    let unhindered = pool.iter().find(|view| view.hindrance(None, now).is_none());
    let blocked_models = unhindered
        .into_iter()
        .flat_map(|view| view.record.blocks_in_force(now))
        .map(|block| block.model.as_deref());
    let lasting = |why: &Hindrance| !matches!(why, Hindrance::Blocked(block) if time::until(block.until, block.since) < SHORTEST_OUTAGE);
    std::iter::once(None)
        .chain(blocked_models)
        .find_map(|model| {
            let hindrances: Vec<_> = pool
                .iter()
                .map(|view| view.hindrance(model, now).filter(lasting))
                .collect::<Option<_>>()?;
            let what = model.map(|model| format!(" {model}")).unwrap_or_default();
            let back = hindrances.iter().filter_map(Hindrance::ends_at).min();
            let back = back.map_or("none returns by itself".into(), |at| {
                format!("the first returns at {}", time::utc(at))
            });
            Some(format!(
                "the '{provider}' pool is empty: no account can serve{what}; {back}"
            ))
        })
}
