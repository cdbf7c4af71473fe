//! One node at a time spends a refresh token or signs in, also when that node dies or stalls.

use super::{load::Load, start, until_all_use};
use crate::renewal::world::*;
use crate::support::*;

/// Nodes that serve `a` from the vault, and can sign it in.
async fn serving(world: &World) -> [Gateway; 3] {
    let nodes = start(&Database::new(), || world.with_weles(&["a"], Grant::fresh)).await;
    until_all_use(&nodes, "a-T1").await;
    nodes
}

/// Returns when `node` has presented the first refresh token.
async fn begin_refresh(world: &World, node: &Gateway) {
    let refresh = node.action("refresh", &json!({"subscription_id": "a"}));
    tokio::spawn(refresh.send());
    world.tokens.until_presented(1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn nodes_that_start_together_on_an_expired_grant_refresh_it_once() {
    for in_vault in [false, true] {
        let world = World::new();
        let setup = || match in_vault {
            true => world.with_weles(&["a"], Grant::expired),
            false => world.with_file(&Grant::expired("a").flat()),
        };
        let nodes = start(&Database::new(), setup).await;
        Load::on(&nodes).all_served().await;
        until_all_use(&nodes, "a-T2").await;
        assert_eq!(world.tokens.presented(), ["a-R1"]);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_late_nodes_word_that_an_older_token_has_expired_forces_no_refresh() {
    let world = World::new();
    let setup = world.with_file(&Grant::fresh("a").flat());
    let node = world.settled(setup.on(&Database::new())).await;
    node.journal_kinds().await;

    let older = json!({"fingerprint": "older", "expires_at": "2020-01-01T00:00:00Z"});
    let word = format!(
        "UPDATE revisions SET revision = revision + 1 WHERE topic = 'facts';
         UPDATE facts SET value = '{older}' WHERE name = 'credential'"
    );
    node.setup.ledger().await.run(&word).await;
    node.journal_kinds().await;
    node.maintain().await;

    assert_eq!(world.token_used(&node, "a").await, "a-T1");
    assert!(world.tokens.presented().is_empty());
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn each_token_that_the_provider_refuses_under_load_is_refreshed_once_and_no_caller_notices() {
    let world = World::new();
    let nodes = start(&Database::new(), || {
        world.with_file(&Grant::fresh("a").flat())
    })
    .await;
    let load = Load::on(&nodes);

    for number in 1..=5 {
        load.goes_on().await;
        world
            .provider
            .always(&format!("a-T{number}"), Reply::bad_key());
        until_all_use(&nodes, &format!("a-T{}", number + 1)).await;
    }
    load.all_served().await;
    assert_eq!(
        world.tokens.presented(),
        ["a-R1", "a-R2", "a-R3", "a-R4", "a-R5"]
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_dead_grant_is_signed_in_once_for_the_whole_fleet() {
    let (world, gate) = (World::new(), Gate::default());
    world.weles.once("a", Run::started().wait(&gate).signs_in());
    let nodes = serving(&world).await;
    let load = Load::on(&nodes);

    world.disown("a");
    world.weles.until_runs("a", 1).await;
    for node in &nodes {
        node.until_credential("a", DISOWNED).await;
    }
    load.goes_on().await;
    gate.open();

    until_all_use(&nodes, "a.1-T2").await;
    load.none_given_up().await;
    for node in &nodes {
        node.until_sign_in("a", "signed_in").await;
    }
    assert_eq!(world.weles.runs("a"), 1);
    assert_eq!(world.tokens.presented(), ["a-R1", "a.1-R1"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_sign_in_that_failed_on_one_node_is_shown_by_all_and_repeated_by_none() {
    let world = World::new();
    world.weles.always("a", Run::wrong_password());
    let nodes = start(&Database::new(), || world.with_dead(&["a"])).await;
    let load = Load::on(&nodes);

    for node in &nodes {
        node.until_sign_in("a", "failed").await;
        node.maintain().await;
    }
    load.finish().await;
    for node in &nodes {
        let answer = node.chat("main/m").await;
        answer.refused(REAUTHORIZE);
        assert_eq!(answer.header("x-brama-fixer"), Some("person"));
    }
    assert_eq!(world.weles.runs("a"), 1);
    assert_eq!(world.tokens.presented(), ["a-R1"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_node_killed_before_its_token_was_spent_is_succeeded_with_no_sign_in() {
    let world = World::new();
    let [mut victim, others @ ..] = serving(&world).await;
    let load = Load::on(&others);
    world.tokens.once(Reply::silence());
    begin_refresh(&world, &victim).await;

    victim.kill();
    world.provider.always("a-T1", Reply::bad_key());
    until_all_use(&others, "a-T2").await;
    load.none_given_up().await;

    victim.restart().await;
    until_all_use([&victim], "a-T2").await;
    assert_eq!(world.tokens.presented(), ["a-R1", "a-R1"]);
    assert_eq!(world.weles.runs("a"), 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_node_killed_after_its_token_was_spent_costs_one_more_try_and_one_sign_in() {
    let world = World::new();
    let [mut victim, others @ ..] = serving(&world).await;
    let load = Load::on(&others);
    world.tokens.hold_once();
    begin_refresh(&world, &victim).await;

    victim.kill();
    world.provider.always("a-T1", Reply::bad_key());
    until_all_use(&others, "a.1-T2").await;
    load.none_given_up().await;

    victim.restart().await;
    until_all_use([&victim], "a.1-T2").await;
    assert_eq!(world.tokens.presented(), ["a-R1", "a-R1", "a.1-R1"]);
    assert_eq!(world.weles.runs("a"), 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_node_paused_past_its_claim_still_delivers_its_grant_if_the_old_token_lasted() {
    let (world, database) = (World::new(), Database::new());
    let setup = || world.with_file(&Grant::due("a").flat()).on(&database);
    let gate = world.tokens.hold_once();
    let sleeper = setup().start().await;
    world.tokens.until_presented(1).await;
    let others = [setup().start().await, setup().start().await];
    let load = Load::on(&others);

    sleeper.pause();
    gate.open();
    // Each gets the claim in its turn, and finds the exchange in doubt.
    for node in &others {
        node.until_logged("credential_refresh_failed", 1).await;
    }
    until_all_use(&others, "a-T1").await;

    sleeper.resume();
    until_all_use(others.iter().chain([&sleeper]), "a-T2").await;
    others[0].act("refresh", "a", "refreshed").await;
    load.all_served().await;
    assert_eq!(world.tokens.presented(), ["a-R1", "a-R2"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_node_paused_past_its_claim_never_overwrites_or_uses_a_grant_behind_its_successors() {
    let world = World::new();
    let nodes = serving(&world).await;
    let [sleeper, others @ ..] = &nodes;
    let (load, gate) = (Load::on(others), world.tokens.hold_once());
    begin_refresh(&world, sleeper).await;

    sleeper.pause();
    gate.open();
    world.provider.always("a-T1", Reply::bad_key());
    until_all_use(others, "a.1-T2").await;

    sleeper.resume();
    sleeper.journal("subscription_refresh", 1).await;
    until_all_use(&nodes, "a.1-T2").await;
    load.none_given_up().await;
    assert_eq!(world.provider.count("a-T2"), 0);
    assert_eq!(world.vault.grant("a")["refresh_token"], secret("a.1-R2"));

    sleeper.act("refresh", "a", "refreshed").await;
    until_all_use(&nodes, "a.1-T3").await;
    assert_eq!(
        world.tokens.presented(),
        ["a-R1", "a-R1", "a.1-R1", "a.1-R2"]
    );
    assert_eq!(world.weles.runs("a"), 1);
}
