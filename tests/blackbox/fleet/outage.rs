//! PostgreSQL goes away, and comes back.

use std::time::Duration;

use super::{cluster::Cluster, load::Load, start, until_all_use};
use crate::renewal::world::*;
use crate::support::*;

/// A claim runs out this long after it was last extended.
const CLAIM: Duration = Duration::from_secs(9);

async fn serving(world: &World) -> (Cluster, [Gateway; 3]) {
    let mut cluster = Cluster::new();
    cluster.start().await;
    let setup = || {
        let setup = world.with_file(&Grant::fresh("a").flat());
        setup.provider("side", &world.provider, "openai", &["k"])
    };
    let nodes = start(&Database::on(&cluster.url()), setup).await;
    until_all_use(&nodes, "a-T1").await;
    (cluster, nodes)
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn nodes_serve_through_an_outage_start_no_refresh_and_lose_no_block_or_usage() {
    let world = World::new();
    let (mut cluster, mut nodes) = serving(&world).await;
    let load = Load::on(&nodes);
    load.goes_on().await;

    cluster.crash();
    until_ledger(&nodes, "failing").await;
    world.provider.always("k", Reply::rate_limit(3600));
    for (node, model) in nodes.iter().zip(["side/m0", "side/m1", "side/m2"]) {
        assert_eq!(node.probe("/readyz").await.status, 200);
        node.chat(model).await.refused("provider_rate_limited");
        node.chat(model).await.refused("subscription_unavailable");
    }
    nodes[0].act("refresh", "a", "failed").await;
    until_all_use(&nodes, "a-T1").await;
    assert!(world.tokens.presented().is_empty());

    cluster.start().await;
    until_ledger(&nodes, "ok").await;
    nodes[1].act("refresh", "a", "refreshed").await;
    until_all_use(&nodes, "a-T2").await;
    load.all_served().await;
    assert_eq!(world.tokens.presented(), ["a-R1"]);

    let calls = world.provider.count("a-T1") + world.provider.count("a-T2");
    for node in &mut nodes {
        until("every block", async || {
            node.report().await.blocks("k").len() == 3
        })
        .await;
        node.measured("a", "requests", calls as u64).await;
        node.stop_and_assert_nowhere(&[SECRET_MARK]).await;
    }
    nodes[0].restart().await;
    assert_eq!(nodes[0].report().await.blocks("k").len(), 3);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_token_refused_during_an_outage_is_refreshed_once_when_it_ends() {
    let world = World::new();
    let (mut cluster, nodes) = serving(&world).await;
    let load = Load::on(&nodes);

    cluster.crash();
    world.provider.always("a-T1", Reply::bad_key());
    for node in &nodes {
        node.until_logged("credential_refresh_failed", 1).await;
    }
    assert!(world.tokens.presented().is_empty());

    cluster.start().await;
    until_all_use(&nodes, "a-T2").await;
    load.none_given_up().await;
    assert_eq!(world.tokens.presented(), ["a-R1"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_grant_that_arrives_during_a_long_outage_is_saved_before_another_node_replays_its_token()
{
    let world = World::new();
    let (mut cluster, nodes) = serving(&world).await;
    let [holder, others @ ..] = &nodes;
    let gate = world.tokens.hold_once();
    let refresh = holder.action("refresh", &json!({"subscription_id": "a"}));
    let refresh = refresh.in_background();
    world.tokens.until_presented(1).await;

    cluster.crash();
    gate.open();
    refresh.await.unwrap();
    holder.until_unsaved_grants(1).await;
    world.provider.always("a-T1", Reply::bad_key());
    let load = Load::on(others);
    until_all_use([holder], "a-T2").await;
    tokio::time::sleep(CLAIM).await;

    // The node that holds the grant is the last to reach the database again.
    holder.pause();
    cluster.start().await;
    let rival = others[0].action("refresh", &json!({"subscription_id": "a"}));
    let rival = rival.in_background();
    until_ledger(others, "ok").await;
    others[0].round_trips().await;
    holder.resume();

    holder.until_unsaved_grants(0).await;
    let verdict = rival.await.unwrap().json();
    assert_eq!(verdict["result"], "refreshed", "{verdict}");
    // The rival's order either joined its callers' renewal, or spent the next token itself.
    holder.act("refresh", "a", "refreshed").await;
    let presented = world.tokens.presented();
    assert!(
        presented == ["a-R1", "a-R2"] || presented == ["a-R1", "a-R2", "a-R3"],
        "{presented:?}"
    );
    until_all_use(&nodes, &format!("a-T{}", presented.len() + 1)).await;
    load.none_given_up().await;
}
