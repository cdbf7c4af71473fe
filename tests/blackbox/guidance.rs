//! What travels beside a refusal: when to retry, and the problem document.

use crate::support::*;

const PROBLEM: &str = "application/problem+json";

#[tokio::test]
async fn sdks_are_told_to_retry_only_when_the_wait_is_at_most_a_minute() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    for (seconds, should_retry) in [(60, true), (90, false), (7200, false)] {
        provider.once(
            "a",
            Reply::rate_limit(seconds).header("x-should-retry", !should_retry),
        );
        let answer = gateway.chat(&format!("main/m{seconds}")).await;
        assert_eq!(
            answer.refused("provider_rate_limited").should_retry,
            should_retry
        );
    }
}

#[tokio::test]
async fn retry_after_is_sent_whenever_an_account_has_a_known_return() {
    let provider = Provider::start();
    provider.once("a", Reply::outage());
    provider.once("a", Reply::balance_spent());
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    assert_eq!(
        gateway
            .chat("main/m")
            .await
            .refused("dependency_unavailable")
            .retry_after,
        None
    );
    let moment = Moment::now();
    for attempts in [1, 0] {
        let refusal = gateway
            .chat("main/m")
            .await
            .refused("provider_quota_exhausted");
        moment.assert_remaining(refusal.after_attempts(attempts).retry_after, 900);
    }
}

#[tokio::test]
async fn a_refusal_is_the_same_in_every_dialect_streamed_or_not() {
    for dialect in Dialect::ALL {
        let provider = Provider::start();
        provider.always("a", Reply::rate_limit(600));
        let gateway = Setup::pool(&provider, dialect.profile(), &["a"])
            .start()
            .await;

        for request in [
            gateway.request(dialect, "main/m"),
            gateway.stream(dialect, "main/n"),
        ] {
            let answer = request.answer().await;
            let refusal = answer.refused("provider_rate_limited").after_attempts(1);
            assert_eq!(refusal.message, "Too many calls.");
        }
    }
}

#[tokio::test]
async fn a_problem_document_carries_the_guidance_in_its_body() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(30));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let answer = gateway
        .request(Chat, "main/m")
        .header("accept", PROBLEM)
        .answer()
        .await;
    assert_eq!(
        (answer.status, answer.header("content-type")),
        (429, Some(PROBLEM))
    );
    assert!(answer.header("retry-after").is_some());
    let problem = answer.json();
    for (field, expected) in [
        ("status", json!(429)),
        ("code", json!("provider_rate_limited")),
        ("detail", json!("Too many calls.")),
        ("request_id", json!(answer.request_id())),
        ("retryable", json!(true)),
        ("attempts", json!(1)),
        ("fixer", json!("brama")),
        (
            "recovery",
            json!(answer.header("x-brama-recovery").unwrap()),
        ),
        ("endpoint", json!("POST /v1/chat/completions")),
        ("error", Value::Null),
    ] {
        assert_eq!(problem[field], expected, "{field} in {problem}");
    }
}

#[tokio::test]
async fn a_problem_document_names_the_bad_field_or_the_reason_for_a_403() {
    let setup = Setup::pool(&Provider::start(), "openai", &["a"]);
    let gateway = setup
        .set("clients.ci.models", json!(["main/m"]))
        .start()
        .await;
    let accept = format!("{PROBLEM}, application/json;q=0.5");

    let request = gateway
        .post(Chat.path())
        .body(r#"{"model":7}"#)
        .header("accept", &accept);
    let problem = request.answer().await.json();
    assert_eq!(problem["code"], "invalid_request", "{problem}");
    assert!(
        problem["errors"][0]["path"]
            .as_str()
            .unwrap()
            .ends_with("model"),
        "{problem}"
    );
    assert!(problem["errors"][0]["message"].is_string(), "{problem}");
    assert_eq!(problem.get("attempts"), None);

    let problem = gateway
        .request(Chat, "main/n")
        .header("accept", &accept)
        .answer()
        .await
        .json();
    assert_eq!(problem["code"], "forbidden", "{problem}");
    assert!(problem["reason"].is_string(), "{problem}");
}
