//! State that only one account can read, when its conversation moves.

use super::issuer::*;
use super::{ACCOUNTS, equals, server};
use crate::support::*;

const DROPPED: &str = "x-brama-dropped";

/// The accounts `a` and `b` of `main`, tried in that order.
async fn pair(provider: &Provider, refusal: &Reply) -> Gateway {
    for id in ["a", "b"] {
        issue(provider, Responses, id, refusal.clone());
    }
    Setup::pool(provider, "openai", &["a", "b"]).start().await
}

async fn send(gateway: &Gateway, dialect: Dialect, request: &Value) -> Answer {
    gateway.post(dialect.path()).json(request).answer().await
}

/// Turn one is served by `a`, which then runs out. `b` must serve the rest, with one repair.
async fn assert_moves(provider: &Provider, gateway: &Gateway, dialect: Dialect, stream: bool) {
    let written = |model, issuers: &[&str]| {
        let mut request = transcript(dialect, model, issuers);
        request["stream"] = json!(stream);
        request
    };
    let turn = async |issuers: &[&str]| send(gateway, dialect, &written("best", issuers)).await;
    let assert_received = |issuers: &[&str]| {
        let expected = written("m", issuers).to_string();
        assert_eq!(provider.last_call().text(), expected);
    };

    turn(&[]).await.served_by("a");
    let answer = turn(&["a"]).await;
    assert_eq!(answer.served_by("a").header(DROPPED), None);
    assert_received(&["a"]);

    provider.once("a", Reply::rate_limit(600));
    let answer = turn(&["a", "a"]).await;
    answer.served_by("b").after_attempts(3);
    assert_eq!(answer.header(DROPPED), Some("foreign_reasoning"));
    assert_received(&["", ""]);
    let line = gateway.line("reasoning_dropped", &answer).await;
    assert_absent("blob-of", "the log", &line.to_string());

    gateway.order("unblock", "a").await;
    let answer = turn(&["a", "a", "b"]).await;
    answer.served_by("b").after_attempts(1);
    assert_eq!(answer.header(DROPPED), Some("foreign_reasoning"));
    assert_received(&["", "", "b"]);
    gateway.report().await.assert_all_healthy();
}

#[tokio::test]
async fn encrypted_reasoning_that_the_next_account_cannot_read_is_left_out() {
    let error = json!({"message": "Bad item.", "type": "invalid_request_error", "code": null});
    let without_a_code = Reply::json(400, &json!({"error": error}));
    for (refusal, stream) in [(unreadable(), false), (without_a_code, true)] {
        let provider = Provider::start();
        for id in ["a", "b"] {
            issue(&provider, Responses, id, refusal.clone());
        }
        let setup = Setup::pool(&provider, "openai", &["a", "b"]);
        let gateway = setup.set("aliases.best", json!(["main/m"])).start().await;
        assert_moves(&provider, &gateway, Responses, stream).await;
    }
}

#[tokio::test]
async fn thinking_signed_by_one_provider_is_left_out_for_the_next() {
    for stream in [false, true] {
        let provider = Provider::start();
        for id in ["a", "b"] {
            issue(
                &provider,
                Messages,
                id,
                Reply::bad_request("Invalid signature."),
            );
        }
        let gateway = Setup::pool(&provider, "anthropic", &["a"])
            .provider("second", &provider, "anthropic", &["b"])
            .set("aliases.best", json!(["main/m", "second/m"]))
            .start()
            .await;
        assert_moves(&provider, &gateway, Messages, stream).await;
    }
}

#[tokio::test]
async fn a_repair_keeps_the_accounts_own_reasoning_also_after_a_restart() {
    let provider = Provider::start();
    let mut gateway = pair(&provider, &unreadable()).await;
    gateway.ask(Responses, "main/m").await.served_by("a");
    gateway.order("retire", "a").await;
    gateway.ask(Responses, "main/m").await.served_by("b");
    gateway.stop().await;
    gateway.restart().await;

    let request = transcript(Responses, "main/m", &["a", "b"]);
    send(&gateway, Responses, &request).await.served_by("b");
    assert_eq!(
        provider.last_call().json(),
        transcript(Responses, "m", &["", "b"])
    );
}

#[tokio::test]
async fn each_account_that_a_request_moves_to_gets_its_own_repair() {
    let provider = Provider::start();
    let gateway = pair(&provider, &unreadable()).await;
    provider.once("a", unreadable());
    provider.once("a", Reply::outage());

    let answer = send(
        &gateway,
        Responses,
        &transcript(Responses, "main/m", &["c"]),
    )
    .await;

    answer.served_by("b").after_attempts(4);
}

#[tokio::test]
async fn nothing_is_removed_for_an_account_that_can_read_it() {
    let provider = Provider::start();
    let gateway = pair(&provider, &unreadable()).await;
    provider.decide("b", Call::served);
    send(&gateway, Responses, &transcript(Responses, "main/m", &[])).await;
    provider.once("a", Reply::rate_limit(600));

    let answer = send(
        &gateway,
        Responses,
        &transcript(Responses, "main/m", &["a"]),
    )
    .await;
    assert_eq!(answer.served_by("b").header(DROPPED), None);
    assert_eq!(
        provider.last_call().json(),
        transcript(Responses, "m", &["a"])
    );
}

#[tokio::test]
async fn a_request_that_is_bad_for_another_reason_is_repaired_at_most_once() {
    let provider = Provider::start();
    let gateway = pair(&provider, &unreadable()).await;
    send(&gateway, Responses, &transcript(Responses, "main/m", &[])).await;
    provider.always("a", Reply::bad_request("No such tool."));

    for (issuer, attempts) in [("a", 1), ("elsewhere", 2)] {
        let request = transcript(Responses, "main/m", &[issuer]);
        let answer = send(&gateway, Responses, &request).await;
        let refusal = answer.refused("invalid_request").after_attempts(attempts);
        assert_eq!(refusal.message, "No such tool.");
    }
    assert_eq!(provider.count("b"), 0);
    gateway.report().await.assert_all_healthy();
}

#[tokio::test]
async fn compacted_history_that_the_next_account_cannot_read_is_refused_and_never_dropped() {
    let provider = Provider::start();
    let gateway = pair(&provider, &unreadable()).await;
    let item = json!({"type": "compaction", "encrypted_content": "blob-of-a-compacted"});
    provider.once("a", Reply::json(200, &json!({"id": "c", "output": [item]})));
    let compact = gateway.post("/v1/responses/compact");
    server(compact.json(&transcript(Responses, "main/m", &[]))).await;
    let input = json!([item, {"role": "user", "content": "Go on."}]);
    let request = json!({"model": "main/m", "input": input});
    send(&gateway, Responses, &request).await.served_by("a");

    provider.once("a", Reply::rate_limit(600));
    let answer = send(&gateway, Responses, &request).await;
    answer.refused("invalid_request").says("full history");
    for call in &provider.calls()[1..] {
        assert_eq!(call.json()["input"], input);
    }
    gateway.report().await.assert_healthy("b");
}

fn following(id: &str) -> Value {
    let mut request = Responses.request("main/m", "Go on.");
    request["previous_response_id"] = json!(id);
    request
}

#[tokio::test]
async fn a_response_id_leads_to_the_account_that_issued_it_also_after_a_restart() {
    let provider = Provider::start();
    for id in ACCOUNTS {
        issue(&provider, Responses, id, unreadable());
    }
    let mut gateway = equals(&provider, "openai").start().await;
    server(gateway.request(Responses, "main/m")).await;
    server(gateway.stream(Responses, "main/m")).await;
    server(gateway.request(Responses, "main/m")).await;

    for _ in 0..2 {
        for id in ["c", "c", "b", "b", "a", "a"] {
            let answer = send(&gateway, Responses, &following(&format!("id-of-{id}"))).await;
            answer.served_by(id).after_attempts(1);
        }
        gateway.stop().await;
        gateway.restart().await;
    }
}

#[tokio::test]
async fn a_thread_whose_account_is_gone_is_told_to_resend_and_the_resend_is_served() {
    let provider = Provider::start();
    let gateway = pair(&provider, &unreadable()).await;
    gateway.ask(Responses, "main/m").await.served_by("a");
    provider.always("a", Reply::bad_key());

    // The account dies during the first of these, and is known to be dead at the second.
    for _ in 0..2 {
        let answer = send(&gateway, Responses, &following("id-of-a")).await;
        answer.refused("invalid_request").says("full history");
    }
    let resend = transcript(Responses, "main/m", &[""]);
    send(&gateway, Responses, &resend).await.served_by("b");
    gateway.report().await.assert_healthy("b");
}

#[tokio::test]
async fn a_response_id_that_the_provider_forgot_is_never_added_to_the_retry() {
    let provider = Provider::start();
    let gateway = pair(&provider, &unreadable()).await;
    let turn = async |request: &Value| {
        let post = gateway.post(Responses.path()).header("session_id", "s");
        post.json(request).answer().await
    };
    turn(&transcript(Responses, "main/m", &[])).await;

    provider.once("a", forgotten());
    let answer = turn(&following("id-of-a")).await;
    answer.refused("invalid_request").after_attempts(1);

    (turn(&transcript(Responses, "main/m", &["a"])).await).served_by("a");
    assert_eq!(
        provider.last_call().json(),
        transcript(Responses, "m", &["a"])
    );
    gateway.report().await.assert_all_healthy();
}
