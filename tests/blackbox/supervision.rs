//! An actor that panics comes back with what it knew, and the rest keep serving.

use std::cell::Cell;

use brama_actors::Child;
use futures_util::future::join_all;

use crate::support::*;

/// Runs `disturbance` while four callers keep asking, each of whom `account` must serve.
async fn under_load(client: &Client, account: &str, disturbance: impl Future<Output = ()>) {
    let (served, done) = (Cell::new(0), Cell::new(false));
    let callers = join_all([Client::request, Client::stream].repeat(2).into_iter().map(
        async |request| {
            while !done.get() {
                let answer = request(client, Chat, "main/m").answer().await;
                assert!(
                    !answer.served_by(account).body.contains("error"),
                    "{answer:?}"
                );
                served.set(served.get() + 1);
            }
        },
    ));
    let more_traffic = async || {
        let target = served.get() + 20;
        eventually("traffic", async || (served.get() >= target).then_some(())).await;
    };
    tokio::join!(callers, async {
        more_traffic().await;
        disturbance.await;
        more_traffic().await;
        done.set(true);
    });
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_panic_in_any_actor_loses_no_verdict_and_fails_no_other_accounts_request() {
    let provider = Provider::start();
    provider.once("limited", Reply::rate_limit(3600));
    provider.once("refused", Reply::bad_key());
    let (gateway, client, setup) =
        Setup::pool(&provider, "openai", &["limited", "refused", "busy"])
            .provider("side", &provider, "openai", &["idle"])
            .embed()
            .await;
    client
        .chat("main/m")
        .await
        .served_by("busy")
        .after_attempts(3);
    let block = client.report().await.block("limited");

    let accounts = ["limited", "refused", "idle"].map(|id| Child::Account(id.into()));
    for child in accounts
        .into_iter()
        .chain([Child::Pool, Child::Maintenance])
    {
        under_load(&client, "busy", async {
            gateway.actors().crash(child);
            client.until_served_by("idle", Chat, "side/m").await;
            client.until_served_by("limited", Chat, "main/n").await;
        })
        .await;
        let report = client.report().await;
        assert_eq!(report.block("limited"), block);
        assert_eq!(report.state("refused"), "needs_reauthorization");
    }
    let calls = provider.calls();
    let to_blocked = calls
        .iter()
        .filter(|call| call.account != "busy" && call.account != "idle");
    assert_eq!(
        to_blocked
            .filter(|call| call.json()["model"] == "m")
            .count(),
        2
    );
    assert_eq!(provider.count("refused"), 1);

    // Only a maintenance actor that came back can notice the new key.
    setup.write("refused.key", secret("new"));
    eventually("the new key", async || {
        client
            .admin(reqwest::Method::POST, "/v1/admin/maintain")
            .answer()
            .await;
        (client.report().await.state("refused") == "active").then_some(())
    })
    .await;
    gateway.shutdown().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn calls_in_flight_outlive_their_accounts_panic_and_their_verdicts_still_land() {
    let (provider, gate) = (Provider::start(), Gate::default());
    let begun = Reply::stream(Chat.opening("id") + &Chat.text("Hello"));
    provider.once("a", begun.wait(&gate).send(Chat.closing()));
    provider.once("a", Reply::rate_limit(3600).after(&gate));
    let (gateway, client, _folder) = Setup::pool(&provider, "openai", &["a"]).embed().await;
    let stream = client.stream(Chat, "main/m").open().await;
    let limited = client.request(Chat, "main/limited").in_background();
    provider.call(2).await;

    gateway.actors().crash(Child::Account("a".into()));
    client.until_served_by("a", Chat, "main/m").await;
    gate.open();

    assert_eq!(stream.finish().await.body, Chat.stream("id", "Hello"));
    limited.await.unwrap().refused("provider_rate_limited");
    client
        .chat("main/limited")
        .await
        .refused("subscription_unavailable")
        .after_attempts(0);
    gateway.shutdown().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_account_that_keeps_crashing_is_quarantined_in_the_report() {
    let setup = Setup::pool(&Provider::start(), "openai", &["steady", "shaky"]);
    let (gateway, client, _folder) = setup.embed().await;

    let error = eventually("the quarantine", async || {
        gateway.actors().crash(Child::Account("shaky".into()));
        client.chat("main/m").await.served_by("steady");
        let report = client.report().await.0;
        let error = report["errors"][0].clone();
        (report["ok"] == false && error.to_string().contains("quarantine")).then_some(error)
    })
    .await;
    assert_eq!(error["context"]["subscription"], "shaky");
    assert!(error["context"].get("attempted_at_ms").is_some(), "{error}");
    assert_eq!(client.report().await.ids(), ["shaky", "steady"]);
    assert_eq!(client.probe("/readyz").await.status, 200);
    gateway.shutdown().await;
}
