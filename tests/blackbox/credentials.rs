//! A refused API key is set aside until its value changes.

use reqwest::Method;

use crate::support::*;

const REAUTHORIZE: &str = "subscription_reauthorization_required";

#[tokio::test]
async fn a_refused_key_is_rotated_past_and_not_called_again_even_after_a_kill() {
    let provider = Provider::start();
    provider.always("a", Reply::bad_key());
    let mut gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    gateway.assert_moves_on_to("b", ["main/m", "main/n"]).await;
    provider.once("b", Reply::outage());
    gateway
        .chat("main/m")
        .await
        .refused("dependency_unavailable")
        .after_attempts(1);
    gateway.restart().await;
    gateway
        .chat("main/m")
        .await
        .served_by("b")
        .after_attempts(1);

    let report = gateway.report().await;
    assert_eq!(report.state("a"), "needs_reauthorization");
    let cause = report.account("a")["credential"]["cause"].as_str().unwrap();
    assert!(cause.contains("Key not accepted."), "{cause}");
    assert_eq!(provider.count("a"), 1);
}

#[tokio::test]
async fn a_key_that_changed_between_runs_starts_clean() {
    let provider = Provider::start();
    provider.always("a", Reply::bad_key());
    provider.always("b", Reply::balance_spent());
    let mut gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    gateway
        .chat("main/m")
        .await
        .refused("provider_quota_exhausted");

    gateway.setup.write("a.key", secret("new-a"));
    gateway.setup.write("b.key", secret("new-b"));
    gateway.restart().await;
    gateway.report().await.assert_all_healthy();
    gateway.chat("main/m").await.served_by("a");
    assert_eq!(provider.last_call().account, "new-a");
}

#[tokio::test]
async fn the_reauthorization_refusal_wakes_maintenance_which_finds_a_replaced_key() {
    let provider = Provider::start();
    provider.always("a", Reply::bad_key());
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("maintenance.interval", "1h").start().await;
    gateway
        .chat("main/m")
        .await
        .refused(REAUTHORIZE)
        .after_attempts(1);
    gateway
        .chat("main/m")
        .await
        .refused(REAUTHORIZE)
        .after_attempts(0);

    gateway.setup.write("a.key", secret("new"));
    gateway.until_served_by("a", Chat, "main/m").await;
    assert_eq!(provider.callers(), ["a", "new"]);
}

#[tokio::test]
async fn maintenance_finds_a_replaced_key_on_its_timer_or_when_asked() {
    for interval in ["100ms", "1h"] {
        let provider = Provider::start();
        provider.always("a", Reply::bad_key());
        let setup = Setup::pool(&provider, "openai", &["a", "b"]);
        let gateway = setup.set("maintenance.interval", interval).start().await;
        gateway.chat("main/m").await.served_by("b");

        gateway.setup.write("a.key", secret("new"));
        if interval == "1h" {
            let answer = gateway
                .admin(Method::POST, "/v1/admin/maintain")
                .answer()
                .await;
            assert_eq!(answer.status, 200);
        }
        gateway.until_served_by("a", Chat, "main/m").await;
        assert_eq!(provider.count("a"), 1);
    }
}

#[tokio::test]
async fn a_late_401_for_the_old_key_does_not_condemn_the_new_one() {
    let (provider, gate) = (Provider::start(), Gate::default());
    provider.once("a", Reply::bad_key().after(&gate));
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("maintenance.interval", "100ms").start().await;
    let late = gateway.request(Chat, "main/m").in_background();
    provider.call(1).await;

    gateway.setup.write("a.key", secret("new"));
    eventually("the new key", async || {
        gateway.chat("main/m").await.served_by("a");
        (provider.last_call().account == "new").then_some(())
    })
    .await;
    gate.open();
    late.await.unwrap();

    gateway.chat("main/m").await.served_by("a");
    gateway.report().await.assert_all_healthy();
}
