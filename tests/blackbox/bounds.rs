//! The stated limits that have no config key.

use crate::support::*;

#[tokio::test]
async fn a_head_may_take_128_kib_and_no_more() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let with_cookie = |kib: usize| {
        let request = gateway.request(Chat, "main/m");
        request.header("cookie", "c".repeat(kib * 1024)).answer()
    };

    with_cookie(120).await.served_by("a");
    let mut connection = RawConnection::open(&gateway.url).await;
    let endless = format!("GET /health HTTP/1.1\r\ncookie: {}", "c".repeat(128 * 1024));
    connection.write(&endless).await;
    let refusal = connection.read_until("\r\n\r\n").await;
    assert!(refusal.starts_with("HTTP/1.1 431"), "{refusal}");
}

#[tokio::test]
async fn a_list_too_long_to_translate_is_refused_by_name() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;
    let turns = vec![json!({}); 100_001];

    let request = gateway.post(Chat.path());
    let request = request.json(&json!({"model": "main/m", "messages": turns}));
    let answer = request.answer().await;
    answer.refused("invalid_request");
    assert!(
        answer
            .body
            .contains("`messages` has more than 100,000 entries"),
        "{}",
        answer.body
    );
    assert_eq!(provider.count("a"), 0);
}

#[tokio::test]
async fn a_request_of_too_many_objects_is_not_translated_but_passes_through() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;
    let filler = vec!["[]"; 500_000].join(",");
    let body = format!(r#"{{"model":"main/m","max_tokens":9,"messages":[],"x":[{filler}]}}"#);
    let send = |dialect: Dialect| gateway.post(dialect.path()).body(body.clone()).answer();

    send(Chat)
        .await
        .refused("invalid_request")
        .says("more than 500,000 objects and arrays");
    send(Messages).await.served_by("a");
}
