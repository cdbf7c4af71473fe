//! Sealed reasoning returns to the dialect that issued it, and goes to no other.

use super::harness::*;

const SEAL: &str = "U0VBTA+/==";

fn thoughtful_call() -> Turn {
    Turn::of([
        Part::thought("Look it up.", Some(SEAL)),
        Part::call("call_1", "weather", r#"{"city":"Oslo"}"#),
    ])
}

#[tokio::test]
async fn a_seal_returns_unchanged_before_its_tool_call_streamed_or_not() {
    let bench = Bench::start().await;
    for way in Direction::all().filter(|way| way.provider != Chat) {
        let request = way.request_with_reasoning();
        bench.says(way, &thoughtful_call());
        for first in bench.trips(way, &request).await {
            let second = bench.greet(way, &first.next(&request)).await;
            assert_eq!(second.dropped(), first.dropped(), "{way}");
            let sent = second.sent;
            if way.provider == Messages {
                let said = Messages.wire().answer(&thoughtful_call());
                assert_eq!(sent["messages"][1]["content"], said["content"], "{way}");
                assert!(sent["thinking"].is_object(), "{sent}");
            } else {
                assert_eq!(sent["input"][1]["encrypted_content"], SEAL, "{sent}");
                assert_eq!(sent["input"][2]["call_id"], "call_1", "{sent}");
                assert_eq!(sent["include"], json!(["reasoning.encrypted_content"]));
            }
        }
    }
}

#[tokio::test]
async fn several_thinking_blocks_and_a_redacted_one_return_as_they_were() {
    let bench = Bench::start().await;
    let redacted = json!({"type": "redacted_thinking", "data": "UkVEQUNURUQ="});
    let mut said = thoughtful_call();
    said.parts.splice(
        0..0,
        [
            Part::thought("", None),
            Part::thought("First.", Some("RklSU1Q=")),
        ],
    );
    let mut answer = Messages.wire().answer(&said);
    answer["content"][0] = redacted.clone();
    let mut events = Messages.wire().events(&said, &mut whole);
    events[2]["content_block"] = redacted;
    events.remove(3);

    for way in Direction::to(Messages) {
        let request = way.request_with_reasoning();
        bench.replies(way, &answer, &events);
        for first in bench.trips(way, &request).await {
            let sent = bench.greet(way, &first.next(&request)).await.sent;
            assert_eq!(sent["messages"][1]["content"], answer["content"], "{way}");
        }
    }
}

#[tokio::test]
async fn a_thought_signature_returns_on_the_call_that_carried_it() {
    let bench = Bench::start().await;
    let signed = json!({"google": {"thought_signature": SEAL}});
    let said = Turn::of([
        Part::call("call_1", "weather", "{}"),
        Part::call("call_2", "clock", "{}"),
    ]);
    let mut answer = Chat.wire().answer(&said);
    answer["choices"][0]["message"]["tool_calls"][0]["extra_content"] = signed.clone();
    let mut events = Chat.wire().events(&said, &mut whole);
    events[1]["choices"][0]["delta"]["tool_calls"][0]["extra_content"] = signed;

    for way in Direction::to(Chat).map(|way| way.named("gemini")) {
        let request = way.request_with_tools();
        bench.replies(way, &answer, &events);
        for first in bench.trips(way, &request).await {
            let sent = bench.greet(way, &first.next(&request)).await.sent;
            assert_eq!(
                sent["messages"][1]["tool_calls"], answer["choices"][0]["message"]["tool_calls"],
                "{way}"
            );

            let other = Direction::from(way.caller)
                .find(|other| other.provider != Chat)
                .unwrap();
            let moved = with(first.next(&request), json!({"model": other.route()}));
            assert!(
                !bench
                    .greet(other, &moved)
                    .await
                    .sent
                    .to_string()
                    .contains(SEAL)
            );
        }
    }
}

/// A conversation after one turn in which a provider of `issuer`'s dialect thought and called a tool.
async fn history(bench: &Bench, caller: Dialect, issuer: Dialect) -> Value {
    let way = Direction::new(caller, issuer);
    let mut request = way.request_with_reasoning();
    if caller == issuer {
        caller
            .wire()
            .echo(&mut request, &issuer.wire().answer(&thoughtful_call()));
        return request;
    }
    bench.says(way, &thoughtful_call());
    bench.trip(way, &request).await.next(&request)
}

#[tokio::test]
async fn reasoning_from_one_dialect_is_withheld_from_the_others_and_named() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        for issuer in Dialect::ALL
            .into_iter()
            .filter(|issuer| *issuer != way.provider)
        {
            let request = with(
                history(&bench, way.caller, issuer).await,
                json!({"model": way.route()}),
            );
            let trip = bench.greet(way, &request).await;
            let sent = trip.sent.to_string();
            assert!(
                !sent.contains(SEAL) && !sent.contains("Look it up."),
                "{way}: {sent}"
            );
            assert_eq!(sent.matches("call_1").count(), 2, "{sent}");
            assert!(
                trip.dropped().split(", ").any(|name| name == "reasoning"),
                "{trip:?}"
            );
        }
    }
}

/// Turn 1 is translated, and turn 2 goes to a provider of the caller's dialect that refuses it.
async fn moves_to_the_callers_own_dialect(caller: Dialect) {
    for way in Direction::from(caller) {
        let (bench, own) = (Bench::start().await, Direction::new(caller, caller));
        let request = with(
            history(&bench, caller, way.provider).await,
            json!({"model": own.route()}),
        );
        for account in [own.name, &own.spare()] {
            bench
                .provider
                .decide(account, |call| match call.text().contains("Look it up.") {
                    true => Reply::bad_request("Reasoning that was not issued here."),
                    false => call.served(),
                });
        }
        let answer = bench.send(caller, &request).await;
        let dropped = answer.served_by(own.name).header("x-brama-dropped");
        assert_eq!(dropped, Some("foreign_reasoning"), "{way}");
        assert!(bench.provider.count(own.name) <= 2, "{way}");
        assert_eq!(
            bench.provider.last_call().text().matches("call_1").count(),
            2
        );
    }
}

#[tokio::test]
async fn translated_reasoning_is_left_out_for_a_provider_of_the_callers_dialect() {
    moves_to_the_callers_own_dialect(Messages).await;
    moves_to_the_callers_own_dialect(Responses).await;
}

#[tokio::test]
async fn translated_reasoning_is_left_out_for_a_chat_provider_that_refuses_it() {
    moves_to_the_callers_own_dialect(Chat).await;
}

#[tokio::test]
async fn unsealed_reasoning_is_shown_and_returns_to_a_provider_that_wants_it() {
    let bench = Bench::start().await;
    for way in Direction::to(Chat) {
        let request = way.request_with_reasoning();
        bench.says(way, &thoughtful_call());
        for first in bench.trips(way, &request).await {
            assert_eq!(first.turn().thinking(), "Look it up.");
            let sent = bench.greet(way, &first.next(&request)).await.sent;
            assert_eq!(
                sent["messages"][1]["reasoning_content"], "Look it up.",
                "{sent}"
            );
        }
    }
}

#[tokio::test]
async fn a_seal_that_another_account_refuses_is_left_out_after_one_repair() {
    for way in Direction::all().filter(|way| way.provider != Chat) {
        let bench = Bench::start().await;
        let request = way.request_with_reasoning();
        bench.says(way, &thoughtful_call());
        let first = bench.trip(way, &request).await;

        bench.provider.always(way.name, Reply::rate_limit(3600));
        bench
            .provider
            .decide(&way.spare(), |call| match call.text().contains(SEAL) {
                true => Reply::error(400, "invalid_encrypted_content", "Not issued here."),
                false => call.served(),
            });
        let answer = bench.send(way.caller, &first.next(&request)).await;
        answer.served_by(&way.spare());
        assert!(bench.provider.count(&way.spare()) <= 2, "{way}");
        assert!(bench.provider.last_call().text().contains("Sunny"));
        let dropped = answer.header("x-brama-dropped").unwrap_or_default();
        assert!(dropped.contains("foreign_reasoning"), "{way}: `{dropped}`");
        assert!(bench.gateway.report().await.blocks(&way.spare()).is_empty());
    }
}
