//! An answer ends at the caller's stop sequence, even if its provider could not be sent it.

use super::harness::*;

const STOP: &str = "\nObservation:";
const WHOLE: &str = "Obs: é\nObserve\nObservation: invented";
const KEPT: &str = "Obs: é\nObserve";

fn stopping(dialect: Dialect, model: &str, stream: bool) -> Value {
    let field = if dialect == Chat {
        "stop"
    } else {
        "stop_sequences"
    };
    with(
        dialect.request(model, "Hi"),
        json!({field: ["never", STOP], "stream": stream}),
    )
}

/// The text in pieces of `size` characters, up to the output limit.
fn in_pieces(dialect: Dialect, size: usize) -> Reply {
    let chars = Vec::from_iter(WHOLE.chars());
    let pieces = chars
        .chunks(size)
        .map(|piece| dialect.text(&String::from_iter(piece)));
    let text: String = pieces.collect();
    Reply::stream(dialect.opening("id") + &text + &dialect.closing_at_the_output_limit())
}

fn streamed_text(answer: &Answer) -> String {
    let data = answer
        .body
        .lines()
        .filter_map(|line| line.strip_prefix("data: "));
    let events = data.filter_map(|data| serde_json::from_str::<Value>(data).ok());
    let texts = events.filter_map(|event| {
        let text = event["delta"]["text"].as_str();
        text.or(event["choices"][0]["delta"]["content"].as_str())
            .map(str::to_owned)
    });
    texts.collect()
}

#[tokio::test]
async fn a_provider_without_stop_sequences_is_stopped_however_its_text_is_cut() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai-compatible", &["a"]);
    let gateway = setup
        .set("providers.main.speaks", json!(["responses"]))
        .start()
        .await;
    for size in [1, 2, 5, 100] {
        for (caller, reason) in [
            (Chat, r#""finish_reason":"stop""#),
            (Messages, r#""stop_reason":"stop_sequence""#),
        ] {
            provider.once("a", in_pieces(Responses, size));

            let answer = gateway
                .post(caller.path())
                .json(&stopping(caller, "main/m", true))
                .answer()
                .await;

            assert_eq!(streamed_text(&answer), KEPT, "{size}");
            assert!(
                answer.body.contains(reason) && answer.body.contains(caller.terminator()),
                "{answer:?}"
            );
        }
    }
    provider.once("a", Reply::json(200, &Responses.answer("id", WHOLE)));
    let request = stopping(Messages, "main/m", false);
    let answer = gateway
        .post(Messages.path())
        .json(&request)
        .answer()
        .await
        .json();
    assert_eq!(
        (&answer["content"][0]["text"], &answer["stop_sequence"]),
        (&json!(KEPT), &json!(STOP))
    );
}

#[tokio::test]
async fn a_model_that_refuses_stop_sequences_is_stopped_in_the_callers_own_dialect() {
    let provider = Provider::start();
    provider.decide("a", |call| match call.json() {
        sent if sent.get("stop").is_some() => Reply::bad_request("No."),
        sent if sent["stream"] == true => in_pieces(Chat, 3),
        _ => Reply::json(200, &Chat.answer("id", WHOLE)),
    });
    let setup = Setup::pool(&provider, "openai-compatible", &["a"]);
    let gateway = setup.set("aliases.chosen", json!(["main/m"])).start().await;
    let ask = |stream| {
        gateway
            .post(Chat.path())
            .json(&stopping(Chat, "chosen", stream))
            .answer()
    };

    assert_eq!(
        ask(false).await.json()["choices"][0]["message"]["content"],
        KEPT
    );
    assert_eq!(streamed_text(&ask(true).await), KEPT);
}

#[tokio::test]
async fn text_that_only_begins_like_a_stop_sequence_arrives_whole() {
    let provider = Provider::start();
    provider.always("a", Reply::stream(Messages.stream("id", "So\nObserv")));
    let gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;

    let answer = gateway
        .post(Chat.path())
        .json(&stopping(Chat, "main/m", true))
        .answer()
        .await;

    assert_eq!(streamed_text(&answer), "So\nObserv");
}

#[tokio::test]
async fn what_the_provider_said_is_kept_where_brama_meets_no_stop() {
    let provider = Provider::start();
    let met = json!({"stop_reason": "stop_sequence", "stop_sequence": "END"});
    let mut whole = with(Messages.answer("id", "Hello"), met);
    whole["content"][0]["citations"] = json!([{"type": "char_location"}]);
    let stream = Messages
        .stream("id", "Hello")
        .replace(r#""end_turn""#, r#""stop_sequence","stop_sequence":"END""#);
    provider.once("a", Reply::json(200, &whole));
    provider.once("a", Reply::stream(stream));
    let setup = Setup::pool(&provider, "anthropic", &["a"]);
    let gateway = setup.set("aliases.chosen", json!(["main/m"])).start().await;
    let ask = |stream| {
        let fields = json!({"stop_sequences": ["END", "\n\n"], "stream": stream});
        gateway
            .post(Messages.path())
            .json(&with(Messages.request("chosen", "Hi"), fields))
            .answer()
    };

    assert_eq!(ask(false).await.json(), whole);
    let streamed = ask(true).await.body;
    assert!(
        streamed.contains(r#""stop_reason":"stop_sequence","stop_sequence":"END""#),
        "{streamed}"
    );
}

#[tokio::test]
async fn several_choices_are_refused_rather_than_run_past_their_stop() {
    let provider = Provider::start();
    let setup =
        Setup::pool(&provider, "openai-compatible", &["a"]).set("models.main/m.stops", false);
    let gateway = setup.set("aliases.chosen", json!(["main/m"])).start().await;
    let request = with(stopping(Chat, "chosen", false), json!({"n": 2}));

    let answer = gateway.post(Chat.path()).json(&request).answer().await;

    answer
        .refused("invalid_request")
        .says("`stop` cannot be sent");
}
