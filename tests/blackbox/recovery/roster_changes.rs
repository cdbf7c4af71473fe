//! A change of the roster leaves alone what it does not concern.

use crate::support::*;

#[tokio::test]
async fn a_replaced_key_and_its_block_outlive_other_changes() {
    let provider = Provider::start();
    provider.once("new", Reply::rate_limit(3600));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    gateway.setup.write("a.key", secret("new"));
    gateway.maintain().await;
    (gateway.chat("main/m").await).refused("provider_rate_limited");

    gateway.create_key(json!({"name": "app"})).await;
    (gateway.chat("main/m").await).refused("subscription_unavailable");
    assert_eq!(gateway.reload().await.status, 200);
    (gateway.chat("main/m").await).refused("subscription_unavailable");
    assert_eq!(provider.callers(), ["new"]);
}

#[tokio::test]
async fn a_reload_takes_up_a_key_that_was_changed_back_and_a_new_path() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    gateway.setup.write("a.key", secret("new"));
    gateway.maintain().await;
    gateway.chat("main/m").await.served_by("a");

    gateway.setup.write("a.key", secret("a"));
    assert_eq!(gateway.reload().await.status, 200);
    gateway.chat("main/m").await.served_by("a");
    let moved = |setup: Setup| setup.secret("accounts.a.api_key", "moved");
    gateway.reconfigure(moved).await;
    gateway.chat("main/m").await.served_by("a");
    assert_eq!(provider.callers(), ["new", "a", "moved"]);
}

/// Its model list cannot be read, so each upkeep asks for it again.
async fn unlisted(provider: &Provider, interval: &str) -> Gateway {
    provider.lists(Reply::outage());
    let setup = Setup::pool(provider, "openai", &["a"]);
    let gateway = setup.set("maintenance.interval", interval).start().await;
    gateway.models().await;
    gateway
}

#[tokio::test]
async fn frequent_changes_do_not_put_the_upkeep_off() {
    let provider = Provider::start();
    let gateway = unlisted(&provider, "1s").await;
    let reads = provider.readers(Provider::MODELS).len();
    until("two more reads", async || {
        assert_eq!(gateway.reload().await.status, 200);
        provider.readers(Provider::MODELS).len() >= reads + 2
    })
    .await;
}

#[tokio::test]
async fn a_shorter_interval_takes_effect_at_once() {
    let provider = Provider::start();
    let mut gateway = unlisted(&provider, "1h").await;
    let often = |setup: Setup| setup.set("maintenance.interval", "50ms");
    gateway.reconfigure(often).await;
    until("more reads", async || {
        provider.readers(Provider::MODELS).len() >= 3
    })
    .await;
}
