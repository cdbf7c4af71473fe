//! What one node learns or is told, the others soon know.

use reqwest::Method;

use super::{load::Load, start, until_all_use};
use crate::renewal::world::*;
use crate::support::*;

/// The promise is a second; the rest is for a loaded machine.
const SOON_MS: i64 = 2500;

/// The provider `main` takes the load, and `side` is for the test's own requests.
async fn busy_fleet(provider: &Provider) -> ([Gateway; 3], Load) {
    let setup = || {
        Setup::pool(provider, "openai", &["busy"]).provider("side", provider, "openai", &["a", "b"])
    };
    let nodes = start(&Database::new(), setup).await;
    let load = Load::on(&nodes);
    load.goes_on().await;
    (nodes, load)
}

async fn reaches(nodes: &[Gateway], what: &str, knows: impl AsyncFn(&Gateway) -> bool) {
    let moment = Moment::now();
    for node in nodes {
        until(what, async || knows(node).await).await;
    }
    let taken = moment.elapsed_ms();
    assert!(taken < SOON_MS, "{what} took {taken} ms");
}

async fn all_served_by(nodes: &[Gateway], account: &str) {
    for node in nodes {
        let answer = node.chat("side/m").await;
        answer.served_by(account).after_attempts(1);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_block_spares_the_other_nodes_the_call_until_any_of_them_lifts_it() {
    let provider = Provider::start();
    let (nodes, load) = busy_fleet(&provider).await;
    provider.once("a", Reply::rate_limit(3600));

    nodes[0].chat("side/m").await.served_by("b");
    let block = nodes[0].report().await.blocks("a");
    assert_eq!(block.len(), 1);
    reaches(&nodes, "the block", async |node| {
        node.report().await.blocks("a") == block
    })
    .await;
    all_served_by(&nodes, "b").await;
    assert_eq!(provider.count("a"), 1);

    nodes[1].order("unblock", "a").await;
    reaches(&nodes, "the lifting", async |node| {
        node.report().await.blocks("a").is_empty()
    })
    .await;
    for node in &nodes {
        node.chat("side/other").await.served_by("a");
    }
    load.all_served().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn blocks_that_nodes_learn_at_the_same_time_are_all_kept() {
    let (provider, gate) = (Provider::start(), Gate::default());
    let nodes = start(&Database::new(), || {
        Setup::pool(&provider, "openai", &["a"])
    })
    .await;
    provider.always("a", Reply::rate_limit(3600).after(&gate));

    let ask = |nth: usize| {
        nodes[nth]
            .request(Chat, &format!("main/m{nth}"))
            .in_background()
    };
    let asked = [0, 1, 2].map(ask);
    provider.call(3).await;
    gate.open();
    for answer in asked {
        answer.await.unwrap().refused("provider_rate_limited");
    }
    reaches(&nodes, "every block", async |node| {
        node.report().await.blocks("a").len() == 3
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_retirement_and_its_end_hold_on_every_node_and_are_in_every_nodes_journal() {
    let (nodes, load) = busy_fleet(&Provider::start()).await;

    nodes[0].order("retire", "a").await;
    reaches(&nodes, "the retirement", async |node| {
        node.report().await.state("a") != "active"
    })
    .await;
    all_served_by(&nodes, "b").await;

    nodes[1].order("reinstate", "a").await;
    reaches(&nodes, "its end", async |node| {
        node.report().await.state("a") == "active"
    })
    .await;
    let kinds = ["subscription_reinstate", "subscription_retire"];
    reaches(&nodes, "the journal", async |node| {
        node.journal_kinds().await == kinds
    })
    .await;
    let newest = nodes[2].admin_json("/v1/admin/journal?limit=1").await;
    assert_eq!(newest["entries"].as_array().unwrap().len(), 1);
    assert_eq!(newest["entries"][0], nodes[1].journal(kinds[0], 1).await[0]);
    load.all_served().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_refused_key_is_not_tried_again_by_the_other_nodes() {
    let provider = Provider::start();
    let (nodes, load) = busy_fleet(&provider).await;
    provider.always("a", Reply::bad_key());

    nodes[0].chat("side/m").await.served_by("b");
    reaches(&nodes, "the refusal", async |node| {
        node.report().await.state("a") == DISOWNED
    })
    .await;
    all_served_by(&nodes, "b").await;
    assert_eq!(provider.count("a"), 1);
    load.all_served().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn an_added_account_serves_on_every_node_until_any_of_them_removes_it() {
    let world = World::new();
    let nodes = start(&Database::new(), || world.setup("openai").spare_key("old")).await;
    let load = Load::on(&nodes);
    let holds = async |node: &Gateway| node.report().await.ids().contains(&"a");

    for (field, value, token) in [
        ("api_key", json!(secret("key")), "key"),
        ("grant", Grant::expired("own").flat(), "own-T2"),
    ] {
        let account =
            json!({"subscription_id": "a", "provider": "main", "priority": 1, field: value});
        assert_eq!(nodes[0].verdict("add", &account).await["ok"], true);
        reaches(&nodes, "the account", holds).await;
        until_all_use(&nodes, token).await;

        nodes[1].order("remove", "a").await;
        reaches(&nodes, "the removal", async |node| !holds(node).await).await;
        for node in &nodes {
            node.chat("main/m").await.served_by("old");
        }
    }
    assert_eq!(world.tokens.presented(), ["own-R1"]);
    load.all_served().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_client_key_opens_every_node_until_any_of_them_revokes_it() {
    let (nodes, load) = busy_fleet(&Provider::start()).await;
    let key = nodes[0].create_key(json!({"name": "app"})).await;
    let status = async |node: &Gateway| node.chat_as(&key, "side/m").await.status;
    reaches(&nodes, "the key", async |node| status(node).await == 200).await;

    assert!(
        nodes[1]
            .setup
            .run(&["keys", "revoke", "app"])
            .await
            .status
            .success()
    );
    reaches(&nodes, "the revocation", async |node| {
        status(node).await == 401
    })
    .await;
    load.all_served().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_budget_is_one_for_the_whole_fleet() {
    let (nodes, load) = busy_fleet(&Provider::start()).await;
    let key = nodes[0]
        .create_key(json!({"name": "app", "token_budget": 3000}))
        .await;

    for (node, spent) in nodes.iter().zip([0, 1040, 2080]) {
        reaches(&nodes, "the spending", async |node| {
            node.tokens_spent("app").await == spent
        })
        .await;
        node.chat_as(&key, "side/m").await.served_by("a");
    }
    reaches(&nodes, "the spending", async |node| {
        node.tokens_spent("app").await == 3120
    })
    .await;
    for node in &nodes {
        let answer = node.chat_as(&key, "side/m").await;
        assert_eq!(answer.json()["error"]["code"], "budget_exhausted");
    }
    load.all_served().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn every_node_counts_the_whole_fleets_usage_exactly_once() {
    let (nodes, load) = busy_fleet(&Provider::start()).await;
    for _ in 0..3 {
        load.goes_on().await;
    }
    let served = load.all_served().await;

    reaches(&nodes, "the usage", async |node| {
        let (report, usage) = (
            node.report().await,
            node.admin_json("/v1/admin/usage").await,
        );
        [&report.account("busy")["measured"], &usage["rows"][0]]
            .iter()
            .all(|sums| sums["requests"] == served && sums["output_tokens"] == served * 40)
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn any_node_explains_a_request_and_keeps_its_conversation_where_another_put_it() {
    let provider = Provider::start();
    let (nodes, load) = busy_fleet(&provider).await;
    let turn = |node: &Gateway| {
        node.request(Chat, "side/m")
            .header("session_id", "s")
            .answer()
    };
    nodes[0].order("retire", "a").await;
    turn(&nodes[0]).await.served_by("b");
    nodes[0].order("reinstate", "a").await;
    provider.once("a", Reply::too_long());
    let refused = nodes[0].chat("side/other").await;
    refused.refused("context_length_exceeded");

    let path = format!("/v1/admin/requests/{}", refused.request_id());
    reaches(&nodes[1..], "the walk", async |node| {
        let walk = node.admin(Method::GET, &path).answer().await.json();
        walk["result"] == "context_length_exceeded"
    })
    .await;
    assert_eq!(
        nodes[2].admin_json(&path).await,
        nodes[0].admin_json(&path).await
    );

    // A turn that came too early would move the conversation, so this cannot be polled for.
    tokio::time::sleep(std::time::Duration::from_millis(SOON_MS.unsigned_abs())).await;
    for node in &nodes[1..] {
        turn(node).await.served_by("b");
        node.chat("side/other").await.served_by("a");
    }
    load.all_served().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn what_one_node_stored_is_its_clients_on_all_and_a_job_is_counted_once() {
    let vendor = crate::stored::vendor::Vendor::start();
    let setup = || crate::stored::setup(&vendor).set("clients.ci.budget_usd", 5);
    let [mut first, second, third] = super::start(&Database::new(), setup).await;
    // With no limit it would hold the whole budget, and the next request would wait and lose its turn.
    let stored = first
        .respond(CLIENT, json!({"max_output_tokens": 100}))
        .answer()
        .await
        .served_by("a")
        .id();
    second
        .call(&format!("GET /v1/responses/{stored}"))
        .await
        .served_by("a");
    third
        .respond("other", json!({"previous_response_id": stored}))
        .answer()
        .await
        .not_found();

    let job = first
        .respond(CLIENT, json!({"background": true}))
        .answer()
        .await
        .served_by("b")
        .id();
    first.kill();
    vendor.finish(&job);
    let line = format!("GET /v1/responses/{job}");
    futures_util::future::join_all([&second, &third, &second, &third].map(|node| node.call(&line)))
        .await;

    assert_eq!(second.settled().await["output_tokens"], 80);
    for node in [&second, &third] {
        until("a node to know the cost", async || {
            node.own_key(&secret(CLIENT)).await["spent_usd"] == 0.02
        })
        .await;
    }
}
