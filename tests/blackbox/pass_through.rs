//! In the caller's own dialect, only `model` changes on the way through.

use crate::support::*;

#[tokio::test]
async fn each_dialect_gets_the_providers_answer_whole_or_streamed() {
    for dialect in Dialect::ALL {
        let provider = Provider::start();
        let gateway = Setup::pool(&provider, dialect.profile(), &["a"])
            .start()
            .await;

        let whole = gateway.ask(dialect, "main/m").await;
        whole.served_by("a").after_attempts(1);
        assert_eq!(whole.header("x-brama-route"), Some("main/m"));
        assert_eq!(whole.header("content-type"), Some("application/json"));
        assert_eq!(whole.body, dialect.answer("id-of-a", "Hello").to_string());
        assert_eq!(provider.last_call().path, dialect.path());

        let streamed = gateway.stream(dialect, "main/m").answer().await;
        streamed.served_by("a").after_attempts(1);
        assert!(
            streamed
                .header("content-type")
                .unwrap()
                .starts_with("text/event-stream")
        );
        assert_eq!(streamed.body, dialect.stream("id-of-a", "Hello"));
        assert_ne!(streamed.request_id(), whole.request_id());
    }
}

#[tokio::test]
async fn counting_compacting_embedding_and_moderating_reach_their_own_endpoints() {
    let provider = Provider::start();
    let gateway = Setup::both_vendors(&provider).start().await;

    for (path, model, account, result) in [
        (
            "/v1/messages/count_tokens",
            "claude/m",
            "b",
            json!({"input_tokens": 5000}),
        ),
        (
            "/v1/responses/compact",
            "main/m",
            "a",
            json!({"output": [{"type": "compaction"}]}),
        ),
        (
            "/v1/embeddings",
            "main/m",
            "a",
            json!({"data": [{"embedding": [0.25, -1.0]}]}),
        ),
        (
            "/v1/moderations",
            "main/m",
            "a",
            json!({"results": [{"flagged": false}]}),
        ),
    ] {
        provider.once(account, Reply::json(200, &result));
        let request = gateway
            .post(path)
            .json(&json!({"model": model, "input": "Hi"}));
        assert_eq!(request.answer().await.served_by(account).json(), result);
        let call = provider.last_call();
        assert_eq!(
            (&*call.path, call.text()),
            (path, r#"{"model":"m","input":"Hi"}"#)
        );
    }
}

#[tokio::test]
async fn every_byte_but_the_model_name_arrives_as_it_was_sent() {
    let body = |model: &str| {
        format!(
            r#" {{ "metadata":{{"model":"main/m"}},"cache_control" : {{"type":"ephemeral"}},
  "system":[{{"type":"text","text":"caf\u00e9 é \/ \"model\":\"main/m\"","cache_control":{{"type":"ephemeral"}}}}],
	"model" :  "{model}" , "seed":123456789012345678901234567890,"temperature":1.0e0,
  "made_up":null,"messages":[{{"role":"tool","content":"42"}}] }}
"#
        )
    };
    for dialect in Dialect::ALL {
        let provider = Provider::start();
        let gateway = Setup::pool(&provider, dialect.profile(), &["a"])
            .start()
            .await;
        gateway
            .post(dialect.path())
            .body(body("main/m"))
            .answer()
            .await
            .served_by("a");
        assert_eq!(provider.last_call().text(), body("m"));
    }
}

#[tokio::test]
async fn a_stream_request_gains_nothing_but_the_option_that_reports_usage() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let sent = json!({"model": "main/m", "stream": true, "messages": []});
    gateway
        .post(Chat.path())
        .json(&sent)
        .answer()
        .await
        .served_by("a");
    let mut arrived = provider.last_call().json();
    let added = arrived
        .as_object_mut()
        .unwrap()
        .shift_remove("stream_options");
    assert!(added.is_none_or(|added| added == json!({"include_usage": true})));
    assert_eq!(
        arrived.to_string(),
        r#"{"model":"m","stream":true,"messages":[]}"#
    );

    for dialect in [Chat, Responses] {
        gateway
            .stream(dialect, "main/m")
            .answer()
            .await
            .served_by("a");
        assert_eq!(
            provider.last_call().text(),
            dialect.stream_request("m", "Hi").to_string()
        );
    }
}

#[tokio::test]
async fn a_repeated_request_is_identical_upstream_across_accounts_and_restarts() {
    let request = |model: &str| {
        let mut request = Messages.request(model, "Hi");
        request["tools"] = (0..30)
            .map(|n| json!({"name": format!("tool_{}", n * 7 % 30), "input_schema": {"z": 1, "a": 2}}))
            .collect();
        request
    };
    let provider = Provider::start();
    provider.once("a", Reply::outage());
    let mut gateway = Setup::pool(&provider, "anthropic", &["a", "b"])
        .start()
        .await;

    for round in 0..20 {
        if round == 10 {
            gateway.restart().await;
        }
        let answer = gateway
            .post(Messages.path())
            .json(&request("main/m"))
            .answer()
            .await;
        assert_eq!(answer.status, 200);
    }
    assert_eq!(provider.calls().len(), 21);
    assert!(
        provider
            .calls()
            .iter()
            .all(|call| *call.text() == *request("m").to_string())
    );
}

#[tokio::test]
async fn version_and_beta_headers_go_upstream_even_when_brama_never_saw_them() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "anthropic", &["a"]);
    let gateway = setup
        .provider("gpt", &provider, "openai", &["b"])
        .start()
        .await;

    let request = gateway
        .post("/v1/messages?beta=true")
        .json(&Messages.request("main/m", "Hi"));
    let request = request.header("anthropic-version", "2026-10-21");
    request
        .header("anthropic-beta", "new-2031-01-01,newer")
        .answer()
        .await
        .served_by("a");
    assert_eq!(
        provider.last_call().header("anthropic-version"),
        Some("2026-10-21")
    );
    assert_eq!(
        provider.last_call().header("anthropic-beta"),
        Some("new-2031-01-01,newer")
    );

    gateway.ask(Messages, "main/m").await.served_by("a");
    assert_eq!(
        provider.last_call().header("anthropic-version"),
        Some("2023-06-01")
    );

    let request = gateway
        .request(Responses, "gpt/m")
        .header("openai-beta", "new=v9");
    request.answer().await.served_by("b");
    assert_eq!(provider.last_call().header("openai-beta"), Some("new=v9"));
}

#[tokio::test]
async fn the_provider_meets_brama_and_nothing_of_the_callers_identity() {
    for dialect in [Chat, Messages] {
        let provider = Provider::start();
        let gateway = Setup::pool(&provider, dialect.profile(), &["a"])
            .set("providers.main.headers", json!({"x-team": "research"}))
            .start()
            .await;

        let mut request = gateway
            .request(dialect, "main/m")
            .header("x-api-key", secret(CLIENT));
        for name in [
            "cookie",
            "openai-organization",
            "openai-project",
            "chatgpt-account-id",
            "user-agent",
            "x-stainless-os",
            "x-made-up",
        ] {
            request = request.header(name, "of-the-caller");
        }
        request.answer().await.served_by("a");

        let call = provider.last_call();
        let headers: Vec<_> = call
            .headers
            .values()
            .map(|value| value.to_str().unwrap())
            .collect();
        assert_absent("of-the-caller", "the upstream headers", &headers.join("\n"));
        assert_absent(&secret(CLIENT), "the upstream headers", &headers.join("\n"));
        assert!(
            call.header("user-agent")
                .unwrap()
                .to_lowercase()
                .starts_with("brama")
        );
        assert_eq!(call.header("x-team"), Some("research"));
    }
}

#[tokio::test]
async fn the_caller_learns_nothing_of_the_accounts_identity() {
    let provider = Provider::start();
    provider.decide("a", |call| {
        (call.served().header("set-cookie", "session=of-the-account"))
            .header("openai-organization", "of-the-account")
    });
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let answer = gateway.chat("main/m").await;
    assert_absent(
        "of-the-account",
        "the answer",
        &format!("{:?}", answer.served_by("a")),
    );
}

#[tokio::test]
async fn a_compaction_adds_nothing_to_the_turns_around_it() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let send = async |path, input: Value| {
        let body = |model| json!({"model": model, "input": input});
        let request = gateway.post(path).header("session_id", "one");
        request.json(&body("main/m")).answer().await.served_by("a");
        assert_eq!(provider.last_call().text(), body("m").to_string());
    };
    let summary = json!({"type": "compaction", "encrypted_content": "blob"});
    let turn = json!({"role": "user", "content": "Go on."});

    send(Responses.path(), json!("Hi")).await;
    provider.once("a", Reply::json(200, &json!({"output": [summary]})));
    send("/v1/responses/compact", json!([turn])).await;
    send(Responses.path(), json!([summary, turn])).await;
    send(Responses.path(), json!("Hi")).await;
}
