//! Stored responses and conversations.

use super::*;

#[tokio::test]
async fn each_route_of_a_response_goes_to_its_account_after_a_restart_and_while_that_is_blocked() {
    let (vendor, mut gateway) = start().await;
    gateway
        .respond(CLIENT, json!({}))
        .answer()
        .await
        .served_by("a");
    let id = gateway
        .respond(CLIENT, json!({}))
        .answer()
        .await
        .served_by("b")
        .id();
    vendor.once("b", Reply::balance_spent());
    gateway
        .respond(CLIENT, json!({"previous_response_id": id}))
        .answer()
        .await
        .refused("invalid_request");
    gateway.stop().await;
    gateway.restart().await;

    for (method, below) in [
        ("GET", "?include%5B%5D=x"),
        ("GET", "/input_items?limit=2"),
        ("POST", "/cancel"),
        ("DELETE", ""),
    ] {
        let line = format!("{method} /v1/responses/{id}{below}");
        assert_eq!(gateway.call(&line).await.served_by("b").id(), id);
        let call = vendor.provider.last_call();
        assert_eq!(
            format!("{} {}?{}", call.method, call.path, call.query).trim_end_matches('?'),
            line
        );
    }
    let gone = gateway.call(&format!("GET /v1/responses/{id}")).await;
    gone.refused("invalid_request").says("No such object");
    assert_eq!(gone.status, 404);
    assert_eq!(gateway.totals("").await["output_tokens"], 80);
}

#[tokio::test]
async fn another_client_reaches_nothing_of_a_response_or_a_conversation() {
    let (vendor, mut gateway) = start().await;
    let response = gateway.respond(CLIENT, json!({})).answer().await.json();
    let (id, item) = (
        response["id"].as_str().unwrap(),
        &response["output"][0]["id"],
    );
    let conversation = gateway.call("POST /v1/conversations").await.id();
    let others = gateway
        .call_as(OTHER, "POST /v1/conversations")
        .answer()
        .await
        .id();

    for is_restarted in [false, true] {
        if is_restarted {
            gateway.stop().await;
            gateway.restart().await;
        }
        let calls = vendor.posts().len();
        for more in [
            json!({"previous_response_id": id}),
            json!({"previous_response_id": id, "stream": true}),
            json!({"conversation": conversation}),
            json!({"conversation": {"id": conversation}}),
            json!({"input": [{"type": "item_reference", "id": item}, {"role": "user", "content": "Hi"}]}),
            json!({"input": [{"id": item}]}),
            json!({"input": [{"type": "image_generation_call", "id": item}]}),
        ] {
            gateway
                .respond(OTHER, more.clone())
                .answer()
                .await
                .not_found();
            for path in ["compact", "input_tokens"] {
                let mut request = more.clone();
                request["model"] = "main/m".into();
                gateway
                    .call_as(OTHER, &format!("POST /v1/responses/{path}"))
                    .json(&request)
                    .answer()
                    .await
                    .not_found();
            }
        }
        for line in [
            format!("GET /v1/responses/{id}"),
            format!("DELETE /openai/v1/responses/{id}"),
            format!("GET /v1/conversations/{conversation}/items"),
            format!("DELETE /v1/conversations/{conversation}/items/msg_1"),
        ] {
            gateway.call_as(OTHER, &line).answer().await.not_found();
        }
        for path in ["".into(), format!("/{others}/items")] {
            let adding = gateway.call_as(OTHER, &format!("POST /v1/conversations{path}"));
            adding
                .json(&json!({"items": [{"type": "item_reference", "id": item}]}))
                .answer()
                .await
                .not_found();
        }
        assert_eq!(vendor.posts().len(), calls);
    }
}

#[tokio::test]
async fn a_conversations_items_are_its_clients_and_nobody_can_claim_them() {
    let (vendor, gateway) = start().await;
    let items = Reply::json(200, &json!({"data": [{"id": "msg_added"}]}));
    for client in [CLIENT, OTHER] {
        let id = gateway
            .call_as(client, "POST /v1/conversations")
            .answer()
            .await
            .served_by("a")
            .id();
        vendor.once("a", items.clone());
        gateway
            .call_as(client, &format!("GET /v1/conversations/{id}/items"))
            .answer()
            .await
            .served_by("a");
    }
    let naming = json!({"input": [{"type": "item_reference", "id": "msg_added"}]});

    gateway
        .respond(OTHER, naming.clone())
        .answer()
        .await
        .not_found();
    for _ in 0..2 {
        gateway
            .respond(CLIENT, naming.clone())
            .answer()
            .await
            .served_by("a");
    }
}

#[tokio::test]
async fn an_id_in_a_path_leads_to_no_other_thing() {
    let (vendor, gateway) = start().await;
    let own = gateway.call("POST /v1/conversations").await.id();

    gateway
        .call(&format!(
            "GET /v1/conversations/{own}/items/..%2F..%2Fother%3Fa"
        ))
        .await
        .served_by("a");

    assert_eq!(
        vendor.provider.last_call().path,
        format!("/v1/conversations/{own}/items/..%2F..%2Fother%3Fa")
    );
    gateway
        .call(&format!("GET /v1/files/{own}"))
        .await
        .not_found();
}

#[tokio::test]
async fn a_rotated_key_keeps_its_things_and_a_namesake_gets_none() {
    let (_vendor, gateway) = start().await;
    let key = gateway.create_key(json!({"name": "app"})).await;
    let id = gateway
        .post_as(&key, "/v1/conversations", &json!({}))
        .answer()
        .await
        .id();
    let read = |key: String| {
        gateway
            .anonymous(Method::GET, &format!("/v1/conversations/{id}"))
            .bearer_auth(key)
            .answer()
    };

    let rotated = gateway
        .admin(Method::POST, "/v1/admin/keys/rotate")
        .json(&json!({"name": "app"}))
        .answer()
        .await;
    read(rotated.json()["key"].as_str().unwrap().into())
        .await
        .served_by("a");
    gateway
        .setup
        .run(&["keys", "revoke", "app"])
        .await
        .succeeded();
    read(gateway.create_key(json!({"name": "app"})).await)
        .await
        .not_found();
}

#[tokio::test]
async fn a_conversation_is_made_at_an_account_that_works_and_its_turns_follow_it() {
    let (vendor, gateway) = start().await;
    vendor.once("a", Reply::outage());

    let id = gateway
        .call("POST /v1/conversations")
        .await
        .served_by("b")
        .id();

    for _ in 0..3 {
        gateway
            .respond(CLIENT, json!({"conversation": id}))
            .answer()
            .await
            .served_by("b")
            .after_attempts(1);
    }
}

#[tokio::test]
async fn a_translated_response_says_why_it_cannot_be_read() {
    let (_vendor, gateway) = start().await;
    let id = gateway
        .respond(CLIENT, json!({"model": "claude/m"}))
        .answer()
        .await
        .id();

    gateway
        .call(&format!("GET /v1/responses/{id}"))
        .await
        .refused("invalid_request")
        .says("no provider stores a response that was translated");
}

#[tokio::test]
async fn ids_are_not_left_unchecked_when_the_ledger_cannot_be_read() {
    let (vendor, gateway) = start().await;
    let own = gateway.respond(CLIENT, json!({})).answer().await.id();
    gateway.totals("").await;
    gateway
        .setup
        .ledger()
        .await
        .run("ALTER TABLE stored_ids RENAME TO lost")
        .await;

    let unknown = gateway
        .respond(CLIENT, json!({"previous_response_id": "resp_unknown"}))
        .answer()
        .await;

    unknown
        .refused("dependency_unavailable")
        .says("whose the stored ids are");
    assert_eq!(vendor.posts().len(), 1);
    gateway
        .respond(CLIENT, json!({"previous_response_id": own}))
        .answer()
        .await
        .served_by("a");
}

/// As an earlier release counts a call. Those recorded no owners.
fn served_earlier(client: &str, days_ago: i64) -> String {
    let hour = now_ms() - days_ago * 86_400_000;
    format!("INSERT INTO usage_hours VALUES ({hour}, '{client}', 'main/m', 'a', 1, 0, 1, 0, 1, 0)")
}

#[tokio::test]
async fn an_id_without_an_owner_is_refused_while_it_may_be_another_clients_from_before_an_upgrade()
{
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]).secret("clients.other.key", OTHER);
    let mut gateway = setup.start().await;
    let continuing = json!({"previous_response_id": "resp_earlier"});
    gateway.restart_after(&served_earlier(OTHER, 32)).await;
    gateway.restart_after(&served_earlier("ci", 29)).await;

    for more in [
        continuing.clone(),
        json!({"input": [{"type": "item_reference", "id": "msg_earlier"}]}),
        json!({"input": [{"type": "reasoning", "id": "rs_earlier", "summary": []}]}),
        json!({"tools": [{"type": "code_interpreter", "container": "cntr_earlier"}]}),
    ] {
        let answer = gateway.respond(OTHER, more.clone()).answer().await;
        answer.not_found();
        answer
            .refused("invalid_request")
            .says("share_earlier_responses");
        gateway.respond(CLIENT, more).answer().await.served_by("a");
    }
    assert_eq!(provider.calls().len(), 4);

    let search = json!({"type": "web_search_call", "id": "ws_1", "status": "completed"});
    let whole_history = gateway.respond(OTHER, json!({"input": [search]}));
    let own = whole_history.answer().await.id();
    let going_on = gateway.respond(OTHER, json!({"previous_response_id": own}));
    going_on.answer().await.served_by("a");

    gateway.edit(|setup| setup.set("server.share_earlier_responses", true));
    gateway.stop().await;
    gateway.restart().await;
    gateway
        .respond(OTHER, continuing)
        .answer()
        .await
        .served_by("a");
}

#[tokio::test]
async fn a_response_has_its_owner_after_a_crash_that_follows_at_once() {
    for stream in [false, true] {
        let provider = Provider::start();
        let setup = Setup::pool(&provider, "openai", &["a"]).secret("clients.other.key", OTHER);
        let mut gateway = setup.start().await;
        let asking = gateway.respond(CLIENT, json!({"stream": stream}));
        asking.answer().await.served_by("a");

        gateway.kill();
        gateway.restart().await;

        let continuing = json!({"previous_response_id": "id-of-a"});
        gateway
            .respond(OTHER, continuing)
            .answer()
            .await
            .not_found();
    }
}
