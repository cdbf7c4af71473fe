//! What a provider stores is found again, whether or not its owner is known.

use super::issuer::forgotten;
use super::{ACCOUNTS, equals, server};
use crate::support::*;

/// Makes each account store its answers, and know no other's. OpenAI answers an unknown response
/// with a 400, and an unknown item with a 404.
pub fn store_answers(provider: &Provider) {
    for account in ACCOUNTS {
        provider.decide(account, move |call| {
            let request = call.json();
            let is_foreign = |id: &Value| id.as_str().is_some_and(|id| !id.ends_with(account));
            if is_foreign(&request["previous_response_id"]) {
                return forgotten();
            }
            if is_foreign(&request["input"][0]["id"]) {
                return Reply::error(404, "invalid_request_error", "No such item.");
            }
            let mut answer = Responses.answer(&format!("resp-{account}"), "Hello");
            answer["output"][0]["id"] = json!(format!("msg-{account}"));
            Reply::json(200, &answer)
        });
    }
}

/// A request for each way of naming what `account` has stored.
fn references(account: &str) -> [Value; 2] {
    let item = json!({"type": "item_reference", "id": format!("msg-{account}")});
    [
        json!({"model": "main/m", "input": "Go on.", "previous_response_id": format!("resp-{account}")}),
        json!({"model": "main/m", "input": [item, {"role": "user", "content": "Go on."}]}),
    ]
}

async fn send(gateway: &Gateway, request: &Value) -> Answer {
    gateway.post(Responses.path()).json(request).answer().await
}

#[tokio::test]
async fn an_unknown_owner_is_found_by_asking_and_no_account_is_blamed() {
    for way in 0..2 {
        let provider = Provider::start();
        store_answers(&provider);
        let gateway = Setup::pool(&provider, "openai", &ACCOUNTS).start().await;

        for attempts in [3, 1] {
            let answer = send(&gateway, &references("c")[way]).await;
            answer.served_by("c").after_attempts(attempts);
        }
        let answer = send(&gateway, &references("nobody-z")[way]).await;
        answer.refused("invalid_request").after_attempts(3);
        gateway.ask(Responses, "main/m").await.served_by("a");
    }
}

#[tokio::test]
async fn an_owner_outlasts_a_second_account_a_restart_and_40000_newer_pins() {
    let provider = Provider::start();
    store_answers(&provider);
    let setup = Setup::pool(&provider, "openai", &["c"]);
    let mut gateway = setup.set("accounts.c.priority", 9).start().await;
    server(gateway.request(Responses, "main/m")).await;

    gateway.edit(|setup| setup.provider("main", &provider, "openai", &["a", "b"]));
    let newer = format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40000)
         INSERT INTO pins SELECT i, 'a', 'm', {} FROM n",
        now_ms() + 1
    );
    gateway.restart_after(&newer).await;
    for request in references("c") {
        send(&gateway, &request)
            .await
            .served_by("c")
            .after_attempts(1);
    }
}

#[tokio::test]
async fn an_owner_that_is_soon_back_is_waited_for_and_its_history_not_given_up() {
    let provider = Provider::start();
    store_answers(&provider);
    let gateway = equals(&provider, "openai").start().await;
    let owner = server(gateway.request(Responses, "main/m")).await;

    provider.once(&owner, Reply::rate_limit(5));
    let answer = send(&gateway, &references(&owner)[0]).await;
    assert!(answer.refused("provider_rate_limited").should_retry);
}

#[tokio::test]
async fn an_owner_at_another_provider_is_not_said_to_be_broken() {
    let provider = Provider::start();
    store_answers(&provider);
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let setup = setup.provider("other", &provider, "openai", &["b"]);
    let gateway = setup.start().await;
    server(gateway.request(Responses, "other/m")).await;

    let answer = send(&gateway, &references("b")[0]).await;
    let message = &answer.refused("invalid_request").message;
    assert!(
        message.contains("'b', which does not serve this model"),
        "{message}"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn in_a_fleet_the_very_next_turn_may_come_to_any_node() {
    let (provider, database) = (Provider::start(), Database::new());
    store_answers(&provider);
    let node = || equals(&provider, "openai").on(&database).start();
    let nodes = [node().await, node().await, node().await];

    for turn in 0..6 {
        let owner = server(nodes[turn % 3].request(Responses, "main/m")).await;
        for (further, request) in (1..).zip(references(&owner)) {
            send(&nodes[(turn + further) % 3], &request)
                .await
                .served_by(&owner);
        }
    }
}
