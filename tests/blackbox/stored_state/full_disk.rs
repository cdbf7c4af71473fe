//! A database that refuses every write, and a kill before it takes them again.

use super::MASTER_KEY;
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
        let (mut gateway, mut ledger) = with_grant_in_reserve(&world, setup).await;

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

/// Its first refresh was answered when nothing could be committed any more.
async fn with_grant_in_reserve(world: &World, setup: Setup) -> (Gateway, Ledger) {
    let gate = world.tokens.hold_once();
    let gateway = setup.on_sqlite().start().await;
    world.tokens.until_presented(1).await;
    let mut ledger = gateway.setup.ledger().await;
    ledger.set_writable(false).await;
    gate.open();
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    (gateway, ledger)
}

#[tokio::test]
async fn a_grant_in_the_reserve_delays_no_stop_and_is_left_alone_by_another_ledger_and_a_move() {
    let world = World::new();
    let setup = world.with_file(&Grant::expired("a").flat());
    let (mut gateway, mut ledger) =
        with_grant_in_reserve(&world, setup.master_key(MASTER_KEY)).await;
    gateway.stop().await;
    ledger.set_writable(true).await;
    ledger.close().await;

    let [own, aside] = ["state/ledger.sqlite", "aside"].map(|name| gateway.setup.path(name));
    std::fs::rename(&own, &aside).unwrap();
    gateway
        .setup
        .refuses_to_start()
        .await
        .says("ledger.reserve");
    for side in ["wal", "shm"] {
        let _absent = std::fs::remove_file(own.with_extension(format!("sqlite-{side}")));
    }
    std::fs::rename(&aside, &own).unwrap();

    let fleet = "server = { database.file = 'url', master_key.file = 'key' }";
    gateway.setup.write("fleet.toml", fleet);
    gateway
        .setup
        .write("url", ClosedPort::new().url.replace("http", "postgres"));
    gateway.setup.write("key", MASTER_KEY);
    let moved = gateway
        .setup
        .run(&["state", "move", "--config", "fleet.toml"])
        .await;
    assert!(!moved.says("ledger.reserve").status.success());

    gateway.restart().await;
    gateway.act("refresh", "a", "refreshed").await;
    assert_eq!(world.tokens.presented(), ["a-R1", "a-R2"]);
}

#[tokio::test]
async fn a_refusal_still_waits_for_the_database_when_only_the_reserve_fails() {
    let provider = Provider::start();
    provider.always("a", Reply::rate_limit(3600));
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .on_sqlite()
        .start()
        .await;
    let reserve = gateway.setup.path("state/ledger.reserve");
    let mut ledger = gateway.setup.ledger().await;
    // A reserve that holds changes is written every round until it has been cleared.
    ledger.set_writable(false).await;
    (gateway.chat("main/first").await).refused("provider_rate_limited");
    std::fs::remove_file(&reserve).unwrap();
    std::fs::create_dir(&reserve).unwrap();
    ledger.set_writable(true).await;
    until("only the reserve to fail", async || {
        let errors = gateway.admin_json("/v1/subscription-pool").await["errors"].to_string();
        errors.contains("reserve cannot be written")
    })
    .await;

    for nth in 0..10 {
        let model = format!("model-{nth}");
        (gateway.chat(&format!("main/{model}")).await).refused("provider_rate_limited");
        assert!(
            format!("{:?}", ledger.contents().await).contains(&model),
            "{model}"
        );
    }
}
