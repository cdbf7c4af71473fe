//! A stream that has begun with keep-alives loses nothing that a direct call would have had.

use crate::support::*;

async fn impatient(provider: &Provider, dialect: Dialect) -> Gateway {
    let setup = Setup::pool(provider, dialect.profile(), &["a"]);
    let limits = json!({"stream_hold": "300ms", "drain": "100ms"});
    setup.set("limits", limits).start().await
}

/// The first call fails only once the caller has its 200.
async fn failing_late(provider: &Provider, gateway: &Gateway, failure: Reply) -> Answer {
    let gate = Gate::default();
    provider.once("a", failure.after(&gate));
    let stream = gateway.stream(Chat, "main/m").open().await;
    gate.open();
    stream.finish().await
}

#[tokio::test]
async fn brama_makes_the_two_retries_that_the_sdk_no_longer_can() {
    let provider = Provider::start();
    let gateway = impatient(&provider, Chat).await;

    for failure in [Reply::outage(), Reply::rate_limit(1)] {
        let answer = failing_late(&provider, &gateway, failure).await;
        assert_eq!(answer.events(), events(&Chat.stream("id-of-a", "Hello")));
    }
    provider.always("a", Reply::outage());
    let answer = failing_late(&provider, &gateway, Reply::outage()).await;
    let refusal = answer.broke_off(Chat, "dependency_unavailable");
    refusal.after_attempts(3);
}

#[tokio::test]
async fn what_the_sdk_would_not_retry_is_not_retried() {
    let provider = Provider::start();
    let gateway = impatient(&provider, Chat).await;

    for (failure, code) in [
        (Reply::bad_request("No."), "invalid_request"),
        (Reply::rate_limit(600), "provider_rate_limited"),
    ] {
        let answer = failing_late(&provider, &gateway, failure).await;
        answer.broke_off(Chat, code).after_attempts(1);
    }
}

#[tokio::test]
async fn a_stream_that_is_slow_to_begin_keeps_its_turn_state() {
    let (provider, gate) = (Provider::start(), Gate::default());
    let opened = Reply::stream(Responses.opening("id")).header("x-codex-turn-state", "turn-7");
    let rest = Responses.text("Hello") + &Responses.closing();
    provider.once("a", opened.wait(&gate).send(rest));
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("limits.stream_hold", "2s").start().await;

    let stream = gateway.stream(Responses, "main/m").open().await;
    gate.open();
    let answer = stream.finish().await;
    assert!(answer.body.starts_with(": keep-alive"));
    assert_eq!(answer.header("x-codex-turn-state"), Some("turn-7"));
}

#[tokio::test]
async fn whatever_the_drain_cuts_is_told_so() {
    for dialect in Dialect::ALL {
        let provider = Provider::start();
        let opened = || Reply::stream(dialect.opening("id"));
        provider.once("a", opened().send(dialect.text("Hel")).stall());
        provider.once("a", opened().stall());
        provider.once("a", Reply::silence());
        let mut gateway = impatient(&provider, dialect).await;
        let answering = gateway.stream(dialect, "main/m").open().await;
        provider.call(1).await;
        let thinking = gateway.stream(dialect, "main/m").open().await;
        provider.call(2).await;
        let buffered = gateway.request(dialect, "main/m").in_background();
        provider.call(3).await;

        gateway.stop().await;
        for stream in [answering, thinking] {
            let refusal = stream
                .finish()
                .await
                .broke_off(dialect, "gateway_overloaded");
            refusal.after_attempts(1).says("shut down");
        }
        assert!(
            buffered
                .await
                .unwrap()
                .refused("gateway_overloaded")
                .should_retry
        );
    }
}
