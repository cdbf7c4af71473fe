//! A database that refuses every write, and a kill before it takes them again.

use crate::renewal::world::*;
use crate::support::*;

#[tokio::test]
async fn every_reported_block_and_order_outlives_kills_while_nothing_can_be_committed() {
    let provider = Provider::start();
    provider.always("a", Reply::rate_limit(3600));
    let mut gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    let mut ledger = gateway.setup.ledger().await;
    ledger.set_writable(false).await;

    let retired = json!({"subscription_id": "b"});
    assert_says(
        &gateway.verdict("retire", &retired).await["detail"],
        "reserve",
    );
    for round in 1..=3 {
        for nth in 0..3 {
            let model = format!("main/m{round}-{nth}");
            gateway.chat(&model).await.refused("provider_rate_limited");
        }
        gateway.restart().await;
        assert_eq!(gateway.report().await.blocks("a").len(), round * 3);
        until_ledger([&gateway], "failing").await;
    }
    assert_eq!(provider.count("b"), 0);

    ledger.set_writable(true).await;
    until_ledger([&gateway], "ok").await;
    gateway.kill();
    std::fs::remove_file(gateway.setup.path("state/ledger.reserve")).unwrap();
    gateway.restart().await;
    let report = gateway.report().await;
    assert_eq!(
        (report.blocks("a").len(), report.state("b")),
        (9, "disabled")
    );
}

#[tokio::test]
async fn a_block_that_was_lifted_after_the_recovery_does_not_come_back_from_the_reserve() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(3600));
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let mut ledger = gateway.setup.ledger().await;
    ledger.set_writable(false).await;
    (gateway.chat("main/m").await).refused("provider_rate_limited");

    ledger.set_writable(true).await;
    until_ledger([&gateway], "ok").await;
    gateway.order("unblock", "a").await;
    gateway.restart().await;
    gateway.chat("main/m").await.served_by("a");
}

#[tokio::test]
async fn a_grant_that_arrives_as_the_disk_fills_outlives_a_kill_and_no_further_refresh_begins() {
    for in_vault in [false, true] {
        let (world, grant) = (World::new(), Grant::expired("a").flat());
        let setup = match in_vault {
            true => world.with_vault(&[("a", grant)]),
            false => world.with_file(&grant),
        };
        let gate = world.tokens.hold_once();
        let mut gateway = setup.on_sqlite().start().await;
        world.tokens.until_presented(1).await;
        let mut ledger = gateway.setup.ledger().await;
        ledger.set_writable(false).await;
        gate.open();
        assert_eq!(world.token_used(&gateway, "a").await, "a-T2");

        gateway.restart().await;
        assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
        gateway.until_unsaved_grants(1).await;
        gateway.act("refresh", "a", "failed").await;
        assert_eq!(world.tokens.presented(), ["a-R1"]);
        let reserve = gateway.setup.read("state/ledger.reserve");
        assert_absent(SECRET_MARK, "the reserve", &reserve);

        ledger.set_writable(true).await;
        gateway.until_unsaved_grants(0).await;
        gateway.act("refresh", "a", "refreshed").await;
        assert_eq!(world.tokens.presented(), ["a-R1", "a-R2"]);
        if in_vault {
            assert_eq!(world.vault.grant("a")["refresh_token"], secret("a-R3"));
        }
    }
}
