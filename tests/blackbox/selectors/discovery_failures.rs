//! A failed discovery is an error beside the last good list, never an empty inventory.

use super::UNDISCOVERED;
use crate::renewal::world::{OFTEN, World, assert_says};
use crate::support::*;

/// The discovery error of `account`, which the model list and the pool report must both hold.
async fn error(gateway: &Gateway, account: &str, since: Moment) -> Value {
    let (point, impact) = ("brama.subscriptions.discovery", "subscription inventory");
    let listed = Report(gateway.models().await);
    let listed = listed.only_error(point, impact, account, since);
    let report = gateway.report().await;
    assert_eq!(report.only_error(point, impact, account, since), listed);
    listed.clone()
}

#[tokio::test]
async fn the_last_good_list_outlives_every_kind_of_failure() {
    let provider = Provider::start();
    provider.offers(&["m"]);
    let gateway = Setup::pool(&provider, "ollama", &["a"]).start().await;
    assert_eq!(gateway.routes().await, ["main/m"]);

    for failure in [
        Reply::outage(),
        Reply::rate_limit(600),
        Reply::hang_up(),
        Reply::html(200, "RAW-PAGE"),
        Reply::json(200, &json!({"greeting": "RAW-PAGE"})),
    ] {
        let since = Moment::now();
        provider.lists(failure);
        gateway.maintain().await;
        let error = error(&gateway, "a", since).await;
        assert_absent("RAW-PAGE", "the error", &error.to_string());
        assert_eq!(gateway.routes().await, ["main/m"]);
        gateway.chat("any").await.routed_to("main/m");
    }

    provider.offers(&["n"]);
    gateway.maintain().await;
    assert_eq!(gateway.routes().await, ["main/n"]);
    assert_eq!(gateway.models().await["errors"], json!([]));
    assert_eq!(gateway.report().await.0["ok"], true);
}

#[tokio::test]
async fn the_last_good_list_outlives_a_restart() {
    let provider = Provider::start();
    provider.offers(&["m"]);
    let mut gateway = Setup::pool(&provider, "ollama", &["a"]).start().await;
    assert_eq!(gateway.routes().await, ["main/m"]);
    gateway.stop().await;

    provider.lists(Reply::outage());
    gateway.restart().await;
    gateway.chat("any").await.routed_to("main/m");
    assert_eq!(gateway.routes().await, ["main/m"]);
}

#[tokio::test]
async fn with_no_list_at_all_a_name_is_refused_as_an_outage_until_the_timer_finds_one() {
    let provider = Provider::start();
    provider.lists(Reply::outage());
    let setup = Setup::pool(&provider, "ollama", &["a"]);
    let gateway = setup.set("maintenance.interval", OFTEN).start().await;

    for name in ["best", "any", "any-vision-capable", "m"] {
        let refusal = gateway.chat(name).await.refused("dependency_unavailable");
        assert!(refusal.message.starts_with(UNDISCOVERED), "{refusal:?}");
        assert_eq!(refusal.says("Busy right now.").attempts.unwrap_or(0), 0);
    }
    assert_eq!(provider.calls().len(), 0);
    gateway.chat("main/m").await.served_by("a");

    provider.offers(&["m"]);
    gateway.until_served_by("a", Chat, "any").await;
}

#[tokio::test]
async fn one_accounts_failure_is_reported_without_its_key_and_the_others_serve() {
    let (provider, since) = (Provider::start(), Moment::now());
    provider.on_read(Provider::MODELS, |read| match &*read.account {
        "a" => Reply::error(500, "api_error", &format!("Lost {}.", secret("a"))),
        _ => Reply::models(&["m"]),
    });
    let setup = Setup::pool(&provider, "ollama", &["a"]);
    let setup = setup.provider("other", &provider, "ollama", &["b"]);
    let mut gateway = setup.start().await;

    gateway.chat("any").await.routed_to("other/m");
    assert_says(&error(&gateway, "a", since).await["detail"], "Lost");
    gateway.report().await.assert_all_healthy();
    for _ in 0..5 {
        assert_eq!(gateway.routes().await, ["other/m"]);
    }
    assert_eq!(provider.reads().len(), 2, "requests must not repeat it");
    gateway.stop_and_assert_nowhere(&[SECRET_MARK]).await;
}

#[tokio::test]
async fn a_grant_that_cannot_be_read_is_a_failed_discovery() {
    let world = World::new();
    let setup = world.with_vault(&[("a", Grant::fresh("a").flat())]);
    world.vault.refuse("get");
    let gateway = setup.start().await;

    let refusal = gateway.chat("best").await.refused("dependency_unavailable");
    assert!(refusal.message.starts_with(UNDISCOVERED), "{refusal:?}");
    assert_eq!(world.provider.reads().len(), 0);
}
