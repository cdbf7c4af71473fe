//! Uploading, listing and using files.

use super::*;

fn with_files(ids: &[&str]) -> Value {
    let content = Vec::from_iter(
        ids.iter()
            .map(|id| json!({"type": "input_file", "file_id": id})),
    );
    json!({"input": [{"role": "user", "content": content}]})
}

async fn note(gateway: &Gateway, client: &str) -> Answer {
    gateway.upload(client, "user_data", "A note").answer().await
}

#[tokio::test]
async fn a_clients_files_stay_together_and_each_request_that_names_one_follows_it() {
    let (vendor, gateway) = start().await;
    vendor.once("a", Reply::outage());
    let first = note(&gateway, CLIENT).await.served_by("b").id();
    gateway.forgive("a").await;
    let second = note(&gateway, CLIENT).await.served_by("b").id();

    let chat = json!({"model": "main/m", "messages": [{"role": "user", "content": [{"type": "file", "file": {"file_id": first}}]}]});
    for _ in 0..2 {
        gateway
            .respond(CLIENT, with_files(&[&first, &second]))
            .answer()
            .await
            .served_by("b")
            .after_attempts(1);
        gateway
            .post(Chat.path())
            .json(&chat)
            .answer()
            .await
            .served_by("b");
    }
    assert_eq!(
        gateway
            .call(&format!("GET /v1/files/{first}/content"))
            .await
            .served_by("b")
            .body,
        "A note"
    );

    gateway
        .call_as(OTHER, "POST /v1/chat/completions")
        .json(&chat)
        .answer()
        .await
        .not_found();
    gateway
        .call_as(OTHER, &format!("GET /v1/files/{first}/content"))
        .answer()
        .await
        .not_found();
    vendor.once("b", Reply::rate_limit(600));
    gateway
        .respond(CLIENT, with_files(&[&first]))
        .answer()
        .await
        .refused("provider_rate_limited");
}

#[tokio::test]
async fn files_at_two_accounts_are_explained_and_blame_neither() {
    let (_vendor, gateway) = start().await;
    let first = note(&gateway, CLIENT).await.served_by("a").id();
    let second = gateway
        .upload(CLIENT, "user_data", "More")
        .header("x-brama-account", "b")
        .answer()
        .await;

    let answer = gateway
        .respond(CLIENT, with_files(&[&first, &second.served_by("b").id()]))
        .answer()
        .await;

    answer
        .refused("invalid_request")
        .says("two accounts store, 'a' and 'b'");
    gateway.report().await.assert_all_healthy();
}

#[tokio::test]
async fn a_file_at_another_provider_is_only_a_value_in_a_tool_call() {
    let (_vendor, gateway) = start().await;
    let id = note(&gateway, CLIENT).await.id();
    let mut request = Messages.request("claude/m", "Hi");
    request["messages"][0]["content"] =
        json!([{"type": "tool_use", "id": "t", "name": "read", "input": {"file_id": id}}]);

    gateway
        .post(Messages.path())
        .json(&request)
        .answer()
        .await
        .served_by("c");
}

#[tokio::test]
async fn a_file_that_anthropics_code_made_is_its_callers_and_one_that_a_model_names_is_not() {
    let (vendor, gateway) = start().await;
    let mut message = Messages.answer("msg_1", "Done");
    message["content"] = json!([
        {"type": "bash_code_execution_tool_result", "content": {"content": [{"file_id": "file_made"}]}},
        {"type": "tool_use", "input": {"file_id": "file_named"}, "content": {"content": [{"file_id": "file_named"}]}},
    ]);
    vendor.once("c", Reply::json(200, &message));
    gateway.ask(Messages, "claude/m").await.served_by("c");
    vendor.once("c", Reply::status(200).send("A chart"));

    assert_eq!(
        gateway
            .call("GET /v1/files/file_made/content")
            .await
            .served_by("c")
            .body,
        "A chart"
    );
    assert_eq!(
        vendor.provider.last_call().header(ANTHROPIC.0),
        Some(ANTHROPIC.1)
    );
    gateway
        .call("GET /v1/files/file_named/content")
        .await
        .not_found();
}

#[tokio::test]
async fn a_list_has_only_the_clients_own_from_all_accounts_and_pages_past_deleted_ones() {
    let (_vendor, gateway) = start().await;
    let mut own = Vec::new();
    for account in ["a", "b", "a", "a", "b"] {
        own.insert(
            0,
            gateway
                .upload(CLIENT, "user_data", "Mine")
                .header("x-brama-account", account)
                .answer()
                .await
                .id(),
        );
        for _ in 0..2 {
            note(&gateway, OTHER).await.id();
        }
    }
    let list = |query: String| gateway.listed(gateway.get(&format!("/v1/files?{query}")));

    assert_eq!(list("".into()).await, own);
    assert_eq!(list("purpose=batch".into()).await, [""; 0]);
    assert_eq!(list("order=asc&limit=2".into()).await, [&*own[4], &*own[3]]);
    assert_fields(
        &gateway.call("GET /v1/files?limit=2").await.json(),
        json!({"has_more": true, "last_id": own[1]}),
    );
    gateway
        .call(&format!("DELETE /v1/files/{}", own[1]))
        .await
        .id();
    assert_eq!(list(format!("after={}", own[1])).await, own[2..]);
    assert_eq!(list("".into()).await.len(), 4);
    gateway.order("retire", "a").await;
    assert_eq!(list("".into()).await, [&*own[0], &*own[3]]);
}

#[tokio::test]
async fn anthropics_clients_get_anthropics_files() {
    let (_vendor, gateway) = start().await;
    let openais = note(&gateway, CLIENT).await.id();
    let mut own = Vec::new();
    for _ in 0..5 {
        let upload = gateway
            .post("/v1/files?beta=true")
            .header(ANTHROPIC.0, ANTHROPIC.1);
        own.insert(
            0,
            upload
                .parts(&[Part::file("file", "a.pdf", "%PDF")])
                .answer()
                .await
                .served_by("c")
                .id(),
        );
    }
    let list = |query: &str| {
        gateway
            .get(&format!("/v1/files?{query}"))
            .header(ANTHROPIC.0, ANTHROPIC.1)
    };

    let next = list("limit=4").answer().await.json()["next_page"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(
        gateway.listed(list(&format!("page={next}"))).await,
        own[4..]
    );
    assert_eq!(
        gateway
            .listed(list(&format!("limit=2&before_id={}", own[3])))
            .await,
        own[1..3]
    );
    assert_eq!(
        gateway
            .listed(list(&format!("ids[]={}&ids[]={openais}", own[2])))
            .await,
        [&*own[2]]
    );
    assert_eq!(gateway.listed(gateway.get("/v1/files")).await, [openais]);
}

#[tokio::test]
async fn a_file_goes_to_no_provider_that_is_a_guess_or_that_its_client_may_not_use() {
    let vendor = Vendor::start();
    let gateway = setup(&vendor)
        .provider("groq", &vendor.provider, "groq", &["e"])
        .provider("second", &vendor.provider, "openai", &["f"])
        .set("aliases.fast", json!(["groq/m"]))
        .set("clients.other.models", json!(["fast"]))
        .start()
        .await;
    let at = |client, provider| {
        gateway
            .upload(client, "user_data", "A note")
            .header("x-brama-provider", provider)
            .answer()
    };

    note(&gateway, CLIENT)
        .await
        .refused("invalid_request")
        .says("x-brama-provider; it may be groq, main, second");
    at(CLIENT, "second").await.served_by("f");
    note(&gateway, OTHER).await.served_by("e");
    at(OTHER, "main").await.refused("invalid_request");
    assert_eq!(vendor.posts().len(), 2);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_large_upload_takes_no_memory_and_survives_a_failover() {
    let vendor = Vendor::start();
    let gateway = setup(&vendor).set("limits.max_body", "1MiB").start().await;
    note(&gateway, CLIENT).await.id();
    let before = gateway.peak_mib();
    let content = bytes::Bytes::from(b"\r\n--edg\xff0123456".repeat(6 << 20));
    vendor.once("a", Reply::outage());

    let id = gateway
        .upload(CLIENT, "user_data", content.clone())
        .answer()
        .await
        .served_by("b")
        .id();

    assert!(vendor.content(&id) == content);
    assert!(
        gateway.peak_mib() - before < 30,
        "{before} MiB grew to {}",
        gateway.peak_mib()
    );
}

#[tokio::test]
async fn an_upload_past_a_limit_or_of_no_use_is_refused_by_name() {
    let vendor = Vendor::start();
    let gateway = setup(&vendor)
        .set("limits.max_upload", "64KiB")
        .set("limits.max_spooled", "64KiB")
        .start()
        .await;
    let held = Gate::default();
    vendor.once("a", Reply::outage().after(&held));
    let upload = |kib: usize| gateway.upload(CLIENT, "user_data", vec![0; kib << 10]);

    upload(65)
        .answer()
        .await
        .refused("request_too_large")
        .says("limits.max_upload");
    let first = upload(60).in_background();
    vendor.provider.call(1).await;
    upload(8)
        .answer()
        .await
        .refused("gateway_overloaded")
        .says("limits.max_spooled");
    held.open();
    first.await.unwrap().served_by("b");
    upload(60).answer().await.id();

    gateway
        .post("/v1/files")
        .parts(&[Part::text("purpose", "batch")])
        .answer()
        .await
        .refused("invalid_request")
        .says("no `file`");
    gateway
        .post("/v1/files")
        .body("{}")
        .answer()
        .await
        .refused("invalid_request")
        .says("multipart/form-data");
}

#[tokio::test]
async fn nothing_is_stored_while_its_owner_could_not_be_recorded() {
    let (vendor, gateway) = start().await;
    gateway.setup.ledger().await.set_writable(false).await;
    gateway.chat("main/m").await.served_by("a");

    note(&gateway, CLIENT)
        .await
        .refused("dependency_unavailable")
        .says("nothing can be stored now");

    assert_eq!(vendor.posts().len(), 1);
}

#[tokio::test]
async fn what_a_provider_quotes_of_a_file_reaches_only_its_caller() {
    let (vendor, mut gateway) = start().await;
    let message = "Invalid file format: the first line has the word tuliptree in it.";
    vendor.once("a", Reply::bad_request(message));

    gateway
        .upload(CLIENT, "user_data", "tuliptree")
        .answer()
        .await
        .refused("invalid_request")
        .says(message);

    gateway.stop_and_assert_nowhere(&["tuliptree"]).await;
}
