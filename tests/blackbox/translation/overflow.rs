//! A context overflow reaches each client in the form that makes it compact.

use super::harness::*;

const OVERFLOW: &str = "context_length_exceeded";

#[tokio::test]
async fn a_context_overflow_is_a_400_in_the_words_that_a_messages_client_compacts_on() {
    let bench = Bench::start().await;
    for caller in Dialect::ALL {
        for way in Dialect::ALL.map(|provider| Direction::new(caller, provider)) {
            let inside = way.provider.opening("id")
                + &way.provider.error_event(OVERFLOW, "Input does not fit.");
            let stream = streamed(caller, &way.request());
            for (reply, request) in [
                (Reply::too_long(), &way.request()),
                (Reply::too_long(), &stream),
                (Reply::stream(inside), &stream),
            ] {
                bench.provider.once(way.name, reply);
                let refusal = bench
                    .send(caller, request)
                    .await
                    .refused(OVERFLOW)
                    .after_attempts(1)
                    .says("Input does not fit.");
                assert_eq!(
                    refusal.message.starts_with("prompt is too long"),
                    caller == Messages,
                    "{way}: {refusal:?}"
                );
            }
        }
    }
}

#[tokio::test]
async fn a_streaming_codex_client_gets_a_context_overflow_as_a_failed_response() {
    let bench = Bench::start().await;
    for way in Dialect::ALL.map(|provider| Direction::new(Responses, provider)) {
        bench.provider.always(way.name, Reply::too_long());
        for (name, value) in [
            ("originator", "codex_exec"),
            ("user-agent", "codex_cli_rs/0.1.0"),
        ] {
            let answer = bench
                .gateway
                .stream(Responses, &way.route())
                .header(name, value)
                .answer()
                .await;
            assert_eq!(
                (answer.status, answer.header("content-type")),
                (200, Some("text/event-stream"))
            );
            let last = answer.events().pop().unwrap();
            assert_eq!(last.name.as_deref(), Some("response.failed"));
            let response = &last.json()["response"];
            assert!(
                response["status"] == "failed" && response["error"]["code"] == OVERFLOW,
                "{response}"
            );

            let buffered = bench
                .gateway
                .request(Responses, &way.route())
                .header(name, value);
            buffered.answer().await.refused(OVERFLOW);
        }
        bench.provider.always(
            way.name,
            Reply::error(400, "invalid_prompt", "Not allowed."),
        );
        bench.provider.always(
            &way.spare(),
            Reply::error(400, "invalid_prompt", "Not allowed."),
        );
        let other = bench
            .gateway
            .stream(Responses, &way.route())
            .header("originator", "codex_exec");
        other.answer().await.refused("invalid_request");
    }
}

#[tokio::test]
async fn a_context_overflow_after_keep_alives_still_makes_the_client_compact() {
    let bench = Bench::start_with(|setup| setup.set("limits.stream_hold", "20ms")).await;
    for way in Direction::to(Chat) {
        let gate = Gate::default();
        bench
            .provider
            .once(way.name, Reply::too_long().after(&gate));
        let stream = bench
            .gateway
            .stream(way.caller, &way.route())
            .header("originator", "codex_exec")
            .open()
            .await;
        gate.open();
        let answer = stream.finish().await;
        if way.caller == Messages {
            answer
                .broke_off(Messages, OVERFLOW)
                .says("prompt is too long");
        } else {
            let last = answer.events().pop().unwrap().json();
            assert!(
                last["type"] == "response.failed" && last["response"]["error"]["code"] == OVERFLOW,
                "{last}"
            );
        }
    }
}
