//! Bad input gets a specific refusal, reaches no provider and changes no account.

use crate::support::*;

async fn assert_untouched(provider: &Provider, gateway: &Gateway) {
    assert_eq!(provider.calls().len(), 0);
    gateway.report().await.assert_all_healthy();
    gateway
        .chat("main/m")
        .await
        .served_by("a")
        .after_attempts(1);
}

#[tokio::test]
async fn a_malformed_body_is_refused_in_every_dialect() {
    let provider = Provider::start();
    let gateway = Setup::both_vendors(&provider).start().await;

    for (dialect, route) in [
        (Chat, "main/m"),
        (Messages, "claude/m"),
        (Responses, "main/m"),
    ] {
        let texts = [
            String::new(),
            "not json".to_owned(),
            format!(r#"{{"model":"{route}","messages":["#),
            format!(r#"{{"model":"{route}"}} trailing"#),
            format!(r#"["{route}",false]"#),
            format!(r#"{{"model":"{route}","stream":"yes"}}"#),
            format!(r#"{{"model":"{route}","x":{}"#, "[".repeat(100_000)),
        ];
        let not_utf8 = [br#"{"model":""#, route.as_bytes(), b"\",\"x\":\"\xff\"}"].concat();
        for body in texts.map(String::into_bytes).into_iter().chain([not_utf8]) {
            let answer = gateway.post(dialect.path()).body(body).answer().await;
            answer.refused("invalid_request").before_dispatch();
            assert_eq!(answer.status, 400);
        }
    }
    assert_untouched(&provider, &gateway).await;
}

#[tokio::test]
async fn a_missing_doubled_or_misshapen_model_is_named() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    for body in [
        r#"{"messages":[]}"#,
        r#"{"model":null}"#,
        r#"{"model":7}"#,
        r#"{"model":""}"#,
        r#"{"model":"main/"}"#,
        r#"{"model":"main/m","model":"main/n"}"#,
        r#"{"model":"main/m","mod\u0065l":"main/n"}"#,
    ] {
        let answer = gateway.post(Chat.path()).body(body).answer().await;
        answer
            .refused("invalid_request")
            .before_dispatch()
            .says("model");
    }
    assert_untouched(&provider, &gateway).await;
}

#[tokio::test]
async fn an_unknown_provider_is_refused_with_the_known_ones() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup
        .provider("spare", &provider, "groq", &["b"])
        .start()
        .await;

    let answer = gateway.chat("mian/m").await;
    answer
        .refused("invalid_request")
        .before_dispatch()
        .says("mian")
        .says("main")
        .says("spare");

    let long = gateway.chat(&format!("{}/m", "x".repeat(100_000))).await;
    assert!(long.refused("invalid_request").message.len() < 4000);
    assert_untouched(&provider, &gateway).await;
}

#[tokio::test]
async fn a_wrong_path_or_method_gets_the_usual_error_body() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    for _ in 0..20 {
        let request = gateway
            .post("/v1/chat/completion")
            .json(&Chat.request("main/m", "Hi"));
        let answer = request.answer().await;
        answer.refused("invalid_request").before_dispatch();
        assert_eq!(answer.status, 404);
    }
    let answer = gateway.get(Chat.path()).answer().await;
    answer.refused("invalid_request").before_dispatch();
    assert_eq!(answer.status, 405);
    assert_untouched(&provider, &gateway).await;
}

#[tokio::test]
async fn a_body_is_refused_one_byte_past_max_body_whether_or_not_it_states_its_length() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("limits.max_body", "4KiB").start().await;
    let body = |length: usize| format!("{:<length$}", Chat.request("main/m", "Hi").to_string());

    let chunks = futures_util::stream::iter([Ok::<_, std::io::Error>(body(4097))]);
    for too_large in [body(4097).into(), reqwest::Body::wrap_stream(chunks)] {
        let answer = gateway.post(Chat.path()).body(too_large).answer().await;
        answer.refused("request_too_large").before_dispatch();
    }
    assert_untouched(&provider, &gateway).await;
    gateway
        .post(Chat.path())
        .body(body(4096))
        .answer()
        .await
        .served_by("a");
}

fn head(content_length: usize) -> String {
    let key = secret(CLIENT);
    format!(
        "POST /v1/chat/completions HTTP/1.1\r\nhost: brama\r\nauthorization: Bearer {key}\r\n\
         content-type: application/json\r\ncontent-length: {content_length}\r\n\r\n"
    )
}

#[tokio::test]
async fn a_stated_length_past_max_body_is_refused_before_the_body_is_sent() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let mut connection = RawConnection::open(&gateway.url).await;
    connection.write(&head(65 << 20)).await;
    let response = connection.read_until("}}").await;
    assert!(response.starts_with("HTTP/1.1 413"), "{response}");
    assert_untouched(&provider, &gateway).await;
}

#[tokio::test]
async fn a_client_that_trickles_its_request_is_cut_off() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("limits.request_read", "700ms").start().await;

    let mut slow_headers = RawConnection::open(&gateway.url).await;
    slow_headers
        .write("POST /v1/chat/completions HTTP/1.1\r\nhost: br")
        .await;

    let mut slow_body = RawConnection::open(&gateway.url).await;
    slow_body.write(&head(10_000)).await;
    // A byte now and then must not renew the deadline.
    let response = slow_body.trickle_until("}}").await;
    assert!(response.starts_with("HTTP/1.1 400"), "{response}");
    assert!(
        response.contains(r#""code":"invalid_request""#),
        "{response}"
    );

    let response = slow_headers.read_until("}}").await;
    assert!(
        response.is_empty() || response.starts_with("HTTP/1.1 4"),
        "{response}"
    );
    assert_untouched(&provider, &gateway).await;
}
