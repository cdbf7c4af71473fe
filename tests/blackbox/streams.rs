//! A stream fails over until its first real output, and after that fails honestly.

use std::time::Duration;

use crate::support::*;

async fn pair(dialect: Dialect, limits: Value) -> (Provider, Gateway) {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, dialect.profile(), &["a", "b"]);
    (provider, setup.set("limits", limits).start().await)
}

#[tokio::test]
async fn a_failure_before_any_output_leaves_one_clean_stream_from_the_next_account() {
    for dialect in Dialect::ALL {
        let (provider, gateway) = pair(dialect, json!({})).await;
        let opened = || Reply::stream(dialect.opening("id-of-a"));
        let throttled = if dialect == Messages {
            "rate_limit_error"
        } else {
            "insufficient_quota"
        };

        for failure in [
            opened().send(dialect.overload_event()),
            opened().cut(),
            opened(),
            opened()
                .send(dialect.error_event(throttled, "No more."))
                .stall(),
        ] {
            gateway.forgive("a").await;
            provider.once("a", failure);
            let answer = gateway.stream(dialect, "main/m").answer().await;
            answer.served_by("b").after_attempts(2);
            assert_eq!(answer.body, dialect.stream("id-of-b", "Hello"));
        }
    }
}

#[tokio::test]
async fn when_every_account_fails_before_output_the_caller_gets_an_ordinary_error() {
    for dialect in Dialect::ALL {
        let (provider, gateway) = pair(dialect, json!({})).await;
        let failure = Reply::stream(dialect.opening("id")).send(dialect.overload_event());
        provider.once("a", failure.clone());
        provider.once("b", failure);

        let answer = gateway.stream(dialect, "main/m").answer().await;
        answer.refused("dependency_unavailable").after_attempts(2);
    }
}

#[tokio::test]
async fn a_context_overflow_inside_a_200_is_a_400_after_one_call() {
    let (provider, gateway) = pair(Responses, json!({})).await;
    let overflow = Responses.error_event("context_length_exceeded", "Input does not fit.");
    provider.once("a", Reply::stream(Responses.opening("id")).send(overflow));

    let answer = gateway.stream(Responses, "main/m").answer().await;
    answer
        .refused("context_length_exceeded")
        .after_attempts(1)
        .says("Input does not fit.");
    assert_eq!(provider.callers(), ["a"]);
}

#[tokio::test]
async fn a_stream_that_breaks_after_output_ends_with_an_error_and_is_not_replayed() {
    for dialect in Dialect::ALL {
        let (provider, gateway) = pair(dialect, json!({})).await;
        let begun = dialect.opening("id") + &dialect.half_a_tool_call();
        let begin = || Reply::stream(begun.clone());

        for failure in [
            begin().cut(),
            begin(),
            begin().send(r#"data: {"half an ev"#).cut(),
            begin()
                .send(dialect.overload_event())
                .send(dialect.closing()),
        ] {
            gateway.forgive("a").await;
            provider.once("a", failure);
            let answer = gateway.stream(dialect, "main/m").answer().await;
            answer
                .broke_off(dialect, "dependency_unavailable")
                .after_attempts(1);
            assert_eq!(answer.events().split_last().unwrap().1, events(&begun));
        }
        assert_eq!(provider.count("b"), 0);
        assert_eq!(gateway.measured("a", "failures", 4).await["failures"], 4);
    }
}

#[tokio::test]
async fn an_answer_cut_short_by_the_output_limit_keeps_its_closing_events_and_usage() {
    for dialect in Dialect::ALL {
        let (provider, gateway) = pair(dialect, json!({})).await;
        let sent =
            dialect.opening("id") + &dialect.text("Hel") + &dialect.closing_at_the_output_limit();
        provider.once("a", Reply::stream(sent.clone()));

        assert_eq!(gateway.stream(dialect, "main/m").answer().await.body, sent);
        let measured = gateway.measured("a", "requests", 1).await;
        assert_eq!(
            (&measured["output_tokens"], &measured["failures"]),
            (&json!(40), &json!(0))
        );
    }
}

#[tokio::test]
async fn an_answer_with_no_output_at_all_is_still_an_answer() {
    for dialect in Dialect::ALL {
        let (provider, gateway) = pair(dialect, json!({})).await;
        let sent = dialect.opening("id") + &dialect.closing();
        provider.once("a", Reply::stream(sent.clone()));
        assert_eq!(
            gateway
                .stream(dialect, "main/m")
                .answer()
                .await
                .served_by("a")
                .body,
            sent
        );
    }
}

#[tokio::test]
async fn a_chat_stream_is_complete_after_its_finish_reason_even_without_done() {
    let (provider, gateway) = pair(Chat, json!({})).await;
    let sent = Chat.stream("id", "Hello").replace("data: [DONE]\n\n", "");
    provider.once("a", Reply::stream(sent.clone()));

    let answer = gateway.stream(Chat, "main/m").answer().await;
    assert_eq!(answer.body.replace("data: [DONE]\n\n", ""), sent);
    assert_eq!(gateway.measured("a", "requests", 1).await["failures"], 0);
}

#[tokio::test]
async fn a_silent_provider_times_out_without_a_replay_and_goes_last() {
    for (limit, streamed) in [("stream_idle", true), ("buffered_answer", false)] {
        let (provider, gateway) = pair(Chat, json!({limit: "700ms"})).await;
        provider.once("a", Reply::silence());

        let request = if streamed {
            Client::stream
        } else {
            Client::request
        };
        let answer = request(&gateway, Chat, "main/m").answer().await;
        assert!(
            !answer
                .refused("dependency_timeout")
                .after_attempts(1)
                .should_retry
        );
        provider.call(1).await.closed().await;
        assert_eq!(provider.callers(), ["a"]);

        gateway
            .chat("main/m")
            .await
            .served_by("b")
            .after_attempts(1);
        provider.once("b", Reply::outage());
        gateway
            .chat("main/m")
            .await
            .served_by("a")
            .after_attempts(2);
    }
}

#[tokio::test]
async fn a_provider_that_goes_silent_mid_answer_ends_the_stream_with_a_timeout() {
    let (provider, gateway) = pair(Messages, json!({"stream_idle": "700ms"})).await;
    provider.once(
        "a",
        Reply::stream(Messages.opening("id") + &Messages.text("Hel")).stall(),
    );

    let answer = gateway.stream(Messages, "main/m").answer().await;
    answer.broke_off(Messages, "dependency_timeout");
    provider.call(1).await.closed().await;
    gateway
        .ask(Messages, "main/m")
        .await
        .served_by("b")
        .after_attempts(1);
}

#[tokio::test]
async fn keep_alives_carry_a_caller_through_a_long_wait_for_the_first_output() {
    let (provider, gateway) = pair(Responses, json!({"stream_hold": "200ms"})).await;
    let (gate, rest) = (
        Gate::default(),
        Responses.text("Hello") + &Responses.closing(),
    );
    provider.once(
        "a",
        Reply::stream(Responses.opening("id"))
            .wait(&gate)
            .send(rest),
    );

    let mut stream = gateway.stream(Responses, "main/m").open().await;
    for _ in 0..3 {
        let in_time = tokio::time::timeout(Duration::from_secs(2), stream.read()).await;
        assert_eq!(in_time, Ok(true), "a front proxy would have given up");
    }
    assert_eq!(events(&stream.text()), []);

    gate.open();
    assert_eq!(
        stream.finish().await.events(),
        events(&Responses.stream("id", "Hello"))
    );
}

#[tokio::test]
async fn after_the_hold_the_walk_goes_on_and_a_refusal_comes_as_an_error_event() {
    for dialect in Dialect::ALL {
        let (provider, gateway) = pair(dialect, json!({"stream_hold": "50ms"})).await;
        let fail_after_the_hold = async || {
            let gate = Gate::default();
            let opened = Reply::stream(dialect.opening("id-of-a"));
            provider.once("a", opened.wait(&gate).send(dialect.overload_event()));
            let stream = gateway.stream(dialect, "main/m").open().await;
            gate.open();
            stream.finish().await
        };

        let answer = fail_after_the_hold().await;
        assert_eq!(answer.events(), events(&dialect.stream("id-of-b", "Hello")));

        gateway.forgive("a").await;
        provider.once("b", Reply::too_long());
        let answer = fail_after_the_hold().await;
        let error = &answer.events()[0].json()["error"];
        assert_eq!(error["code"], "context_length_exceeded");
        assert_eq!(error["attempts"], 2);
        assert_eq!(answer.events().len(), 1, "{answer:?}");
    }
}
