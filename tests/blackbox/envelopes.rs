//! The operator's record of each failure, in the fleet's vocabulary.

use crate::renewal::world::{World, assert_says};
use crate::support::*;

const REQUEST_POINTS: [&str; 5] = [
    "brama.dispatch.model-selection",
    "brama.dispatch.credential-selection",
    "brama.dispatch.bounded-rotation",
    "brama.providers.provider-call",
    "brama.core.model-request",
];

#[track_caller]
fn assert_envelope(line: &Value, fleet_code: &str, impact: &str) {
    let (severity, retryable, outage) = match fleet_code {
        "auth" | "not_found" | "refused" => ("warning", false, false),
        "rate_limit" => ("warning", true, false),
        "config" => ("critical", false, true),
        "infra_down" => ("critical", true, true),
        "timeout" => ("error", true, true),
        _ => ("error", false, false),
    };
    let envelope = &line["envelope"];
    let expected = json!({
        "failure_point": envelope["failure_point"], "error_code": fleet_code, "service": "brama",
        "impact": impact, "severity": severity, "retryable": retryable, "outage": outage,
        "detail": envelope["detail"].as_str().unwrap(),
    });
    let mut found = envelope.clone();
    found.as_object_mut().unwrap().shift_remove("context");
    // As text, because the order of keys is part of the format.
    assert_eq!(found.to_string(), expected.to_string(), "{line}");
}

async fn assert_refusal_logged(gateway: &Gateway, answer: &Answer, code: &str, fleet_code: &str) {
    answer.refused(code);
    let line = gateway.line("dispatch_refused", answer).await;
    assert_envelope(&line, fleet_code, "one model request");
    assert_eq!(line["code"], code);
    assert!(
        REQUEST_POINTS
            .iter()
            .any(|point| line["envelope"]["failure_point"] == *point),
        "{line}"
    );
}

#[tokio::test]
async fn a_providers_refusal_is_coded_by_its_status_and_the_requests_by_its_kind() {
    let in_stream = Reply::stream(Chat.error_event("rate_limit_exceeded", "Too many calls."));
    // The provider's reply, its fleet code and words, then the client's code and its fleet code.
    #[rustfmt::skip]
    let cases = [
        (Reply::rate_limit(600), "rate_limit", "Too many calls.", "provider_rate_limited", "rate_limit"),
        (in_stream, "rate_limit", "Too many calls.", "provider_rate_limited", "rate_limit"),
        (Reply::balance_spent(), "rate_limit", "Nothing left to spend.", "provider_quota_exhausted", "config"),
        (Reply::bad_key(), "auth", "Key not accepted.", "subscription_reauthorization_required", "auth"),
        (Reply::outage(), "infra_down", "Busy right now.", "dependency_unavailable", "infra_down"),
        (Reply::error(504, "timeout_error", "Late."), "timeout", "Late.", "dependency_unavailable", "infra_down"),
        (Reply::forbidden(), "auth", "Not from here.", "provider_failure", "unknown"),
        (Reply::too_long(), "unknown", "Input does not fit.", "context_length_exceeded", "refused"),
        (Reply::unknown_model(), "not_found", "No such model.", "invalid_request", "not_found"),
    ];
    let provider = Provider::start();
    let names: Vec<_> = (0..cases.len()).map(|n| format!("p{n}")).collect();
    let setup = (names.iter()).fold(Setup::new(), |setup, name| {
        setup.provider(name, &provider, "openai", &[name])
    });
    let gateway = setup.start().await;

    for (name, (reply, by_status, words, code, by_kind)) in names.iter().zip(cases) {
        provider.once(name, reply);
        let answer = gateway.stream(Chat, &format!("{name}/m")).answer().await;
        assert_refusal_logged(&gateway, &answer, code, by_kind).await;

        let line = gateway.line("provider_rejected", &answer).await;
        assert_envelope(&line, by_status, "one model request");
        assert_eq!(
            line["envelope"]["failure_point"],
            "brama.providers.provider-call"
        );
        assert_eq!(line["code"], code, "{line}");
        let kind = if by_kind == "auth" {
            "provider_authentication"
        } else {
            code
        };
        let detail = line["envelope"]["detail"].as_str().unwrap();
        assert!(
            detail.starts_with(&format!("{kind}: ")) && detail.ends_with(words),
            "{line}"
        );
    }
}

#[tokio::test]
async fn bramas_own_refusals_are_logged_with_their_fleet_codes() {
    let provider = Provider::start();
    provider.once("a", Reply::silence());
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .provider("empty", &provider, "openai", &[""; 0])
        .set("clients.ci.models", json!(["main/m", "empty/m"]))
        .set(
            "limits",
            json!({"max_body": "1KiB", "buffered_answer": "200ms"}),
        )
        .start()
        .await;

    for (request, code, fleet_code) in [
        (
            gateway.anonymous(reqwest::Method::POST, Chat.path()),
            "unauthenticated",
            "auth",
        ),
        (
            gateway.post(Chat.path()).body("{"),
            "invalid_request",
            "not_found",
        ),
        (gateway.request(Chat, "main/n"), "forbidden", "refused"),
        (
            gateway.prompt(Chat, "main/m", &"x".repeat(2000)),
            "request_too_large",
            "refused",
        ),
        (
            gateway.request(Chat, "empty/m"),
            "credential_unauthorized",
            "auth",
        ),
        (
            gateway.request(Chat, "main/m"),
            "dependency_timeout",
            "timeout",
        ),
    ] {
        assert_refusal_logged(&gateway, &request.answer().await, code, fleet_code).await;
    }
}

#[tokio::test]
async fn a_block_is_logged_once_and_the_whole_log_is_json_lines() {
    let provider = Provider::start();
    let message = "Slow down.\n{\"event\":\"request_served\"}";
    provider.once(
        "a",
        Reply::error(429, "rate_limit_exceeded", message).header("retry-after", 600),
    );
    let mut gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    gateway.chat("main/m").await.served_by("b");
    gateway.chat("main/m").await.served_by("b");
    provider.once("b", Reply::outage());
    let answer = gateway.chat("main/m").await;
    assert_refusal_logged(&gateway, &answer, "subscription_unavailable", "rate_limit").await;
    gateway.stop().await;

    for line in gateway.stderr().lines() {
        assert!(serde_json::from_str::<Value>(line).expect(line).is_object());
    }
    let events = [
        "request_served",
        "provider_rejected",
        "dispatch_refused",
        "credential_blocked",
    ];
    assert_eq!(
        events.map(|event| gateway.logged(event).len()),
        [2, 2, 1, 1]
    );

    let line = &gateway.logged("credential_blocked")[0];
    assert_envelope(
        line,
        "rate_limit",
        "this subscription until its block expires",
    );
    assert_eq!(
        line["envelope"]["failure_point"],
        "brama.dispatch.credential-block"
    );
}

#[tokio::test]
async fn a_limit_that_passes_is_a_rate_limit_to_the_fleet_and_a_spent_budget_a_refusal() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("limits.max_requests", 1).start().await;

    for (limit, code, fleet_code) in [
        ("requests_per_minute", "client_rate_limited", "rate_limit"),
        ("token_budget", "budget_exhausted", "refused"),
    ] {
        let key = gateway.create_key(json!({"name": limit, limit: 1})).await;
        gateway.chat_as(&key, "main/m").await.served_by("a");
        let answer = gateway.chat_as(&key, "main/m").await;
        assert_refusal_logged(&gateway, &answer, code, fleet_code).await;
    }

    provider.once("a", Reply::silence());
    let _running = gateway.request(Chat, "main/m").in_background();
    provider.call(3).await;
    let answer = gateway.chat("main/m").await;
    assert_refusal_logged(&gateway, &answer, "gateway_overloaded", "rate_limit").await;
}

#[tokio::test]
async fn a_refusals_line_holds_both_readings_and_names_its_seam_and_model() {
    let provider = Provider::start();
    provider.once("a", Reply::bad_key());
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    for seam in ["bounded-rotation", "credential-selection"] {
        let answer = gateway.chat("main/m").await;
        let refusal = answer.refused("subscription_reauthorization_required");
        let line = gateway.line("dispatch_refused", &answer).await;
        let envelope = &line["envelope"];
        assert_eq!(envelope["failure_point"], format!("brama.dispatch.{seam}"));
        assert_eq!(envelope["detail"], refusal.message);
        assert_eq!(envelope["context"], json!({"model": "main/m"}));
        assert_eq!(line["model"], "main/m");
        assert_eq!([&line["retryable"], &envelope["retryable"]], [true, false]);
    }
}

#[tokio::test]
async fn a_grant_that_cannot_be_read_is_logged_at_its_own_seam() {
    let world = World::new();
    world.vault.refuse("get");
    let setup = world.with_vault(&[("a", Grant::fresh("a").flat())]);
    let gateway = setup.start().await;

    let line = &gateway.until_logged("credential_refresh_failed", 1).await[0];
    assert_envelope(line, "infra_down", "one credential refresh");
    let envelope = &line["envelope"];
    assert_eq!(envelope["failure_point"], "brama.gateway.credential-redeem");
    assert_says(&envelope["detail"], "the vault is sealed");
}
