//! Images, speech and transcriptions. The answers have the shapes of the types in OpenAI's SDK.

use reqwest::RequestBuilder;

use crate::operating::admin::assert_fields;
use crate::support::*;

const IMAGES: &str = "/v1/images/generations";
const SPEECH: &str = "/v1/audio/speech";
const TRANSCRIPTIONS: &str = "/v1/audio/transcriptions";
/// No UTF-8, and with what a lenient parser would take for a second model.
const SOUND: &[u8] =
    b"RIFF\xff\x00\n--edge\nContent-Disposition: form-data; name=\"model\"\n\nother\n";

async fn start(price: Value) -> (Provider, Gateway) {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a", "b"]).set("models.main/m.price", price);
    (provider, setup.start().await)
}

fn transcribe(gateway: &Gateway, more: &[Part]) -> RequestBuilder {
    let parts = [
        Part::file("file", "żółw 1.wav", SOUND),
        Part::text("model", "main/m"),
    ];
    gateway.post(TRANSCRIPTIONS).parts(&[&parts, more].concat())
}

fn speak(gateway: &Gateway, more: Value) -> RequestBuilder {
    let mut request = json!({"model": "main/m", "voice": "alloy", "input": "é".repeat(150)});
    request
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    gateway.post(SPEECH).json(&request)
}

fn event(data: &Value) -> String {
    format!("data: {data}\n\n")
}

fn sound() -> Reply {
    Reply::status(200).header("content-type", "audio/mpeg")
}

#[tokio::test]
async fn a_form_reaches_the_second_account_with_only_its_model_changed() {
    let (provider, gateway) = start(json!({"per_minute": 0.006})).await;
    provider.once("a", Reply::throttled());
    let transcript = json!({"text": "Hi", "usage": {"type": "duration", "seconds": 90}});
    provider.once("b", Reply::json(200, &transcript));
    let more = [
        Part::text("timestamp_granularities[]", "word"),
        Part::text("timestamp_granularities[]", "segment"),
    ];

    let answer = transcribe(&gateway, &more).answer().await;

    assert_eq!(answer.served_by("b").after_attempts(2).json(), transcript);
    assert_eq!(answer.header("x-brama-cost-usd"), Some("0.009"));
    let call = provider.last_call();
    let sent = [
        Part::file("file", "żółw 1.wav", SOUND),
        Part::text("model", "m"),
    ];
    assert_eq!(
        (&*call.path, call.parts()),
        (TRANSCRIPTIONS, [sent, more].concat())
    );
    assert!(!call.header("content-type").unwrap().contains("=edge"));
    assert!(String::from_utf8_lossy(&call.body).contains("Content-Type: audio/wav\r\n"));
}

#[tokio::test]
async fn a_form_cannot_name_a_model_that_its_client_may_not_use() {
    let provider = Provider::start();
    let setup =
        Setup::pool(&provider, "openai", &["a"]).set("clients.ci.models", json!(["main/m"]));
    let gateway = setup.start().await;

    let other = gateway
        .post(TRANSCRIPTIONS)
        .parts(&[Part::text("model", "main/other")]);
    other.answer().await.refused("forbidden");
    for (name, words) in [
        ("model", "more than once"),
        ("Model", "more than once"),
        ("mo%64el", "needs a name"),
    ] {
        let answer = transcribe(&gateway, &[Part::text(name, "other")])
            .answer()
            .await;
        answer.refused("invalid_request").says(words);
    }
    let cut = transcribe(&gateway, &[])
        .body("--edge\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\nmain/m");
    cut.answer()
        .await
        .refused("invalid_request")
        .says("not a whole multipart form");
    assert!(provider.calls().is_empty());
}

#[tokio::test]
async fn an_azure_path_gives_a_form_its_model() {
    let (provider, gateway) = start(json!({"per_minute": 0.006})).await;
    provider.once("a", Reply::json(200, &json!({"text": ""})));
    let path = "/openai/deployments/main/m/audio/translations?api-version=1";

    gateway
        .post(path)
        .parts(&[Part::file("file", "a.wav", SOUND)])
        .answer()
        .await
        .served_by("a");

    assert_eq!(provider.last_call().parts()[0], Part::text("model", "m"));
}

#[tokio::test]
async fn a_plain_transcript_keeps_its_type_and_is_priced_by_its_length() {
    let (provider, gateway) = start(json!({"per_minute": 0.006})).await;
    let text = "word ".repeat(180);
    provider.once(
        "a",
        Reply::status(200)
            .header("content-type", "text/plain")
            .send(text.clone()),
    );

    let answer = transcribe(&gateway, &[Part::text("response_format", "text")])
        .answer()
        .await;

    assert_eq!(
        (answer.served_by("a").header("content-type"), &answer.body),
        (Some("text/plain"), &text)
    );
    let totals = gateway.totals("").await;
    assert_fields(&totals, json!({"unmeasured_calls": 1, "input_tokens": 0}));
    assert!(
        (totals["cost_usd"].as_f64().unwrap() - 0.006).abs() < 0.0001,
        "{totals}"
    );
}

#[tokio::test]
async fn subtitles_are_priced_by_their_last_cue_although_a_stream_was_asked_for() {
    let (provider, gateway) = start(json!({"per_minute": 0.006})).await;
    let cues = "1\n00:09:58,000 --> 00:10:00,000\nGoodbye\n\n";
    provider.once(
        "a",
        Reply::status(200)
            .header("content-type", "text/plain")
            .send(cues),
    );

    let answer = transcribe(&gateway, &[Part::text("stream", "true")])
        .answer()
        .await;

    assert_eq!(answer.served_by("a").body, cues);
    assert_fields(
        &gateway.totals("").await,
        json!({"cost_usd": 0.06, "unmeasured_calls": 0}),
    );
}

#[tokio::test]
async fn speech_is_relayed_as_it_arrives_and_priced_by_the_character() {
    let (provider, gateway) = start(json!({"characters": 20})).await;
    let rest = Gate::default();
    provider.once("a", sound());
    provider.once("b", sound().send("first").wait(&rest).send(" and last"));

    let mut open = speak(&gateway, json!({})).open().await;
    open.read_until("first").await;
    rest.open();
    let answer = open.finish().await;

    assert_eq!(
        (answer.served_by("b").header("content-type"), &*answer.body),
        (Some("audio/mpeg"), "first and last")
    );
    assert_fields(
        &gateway.totals("").await,
        json!({"cost_usd": 0.003, "unmeasured_calls": 0}),
    );
}

#[tokio::test]
async fn speech_that_is_cut_is_not_passed_off_as_whole_or_paid_twice() {
    let (provider, gateway) = start(json!({"characters": 20})).await;
    let begun = Gate::default();
    provider.once("a", sound().send("first").wait(&begun).cut());

    let response = speak(&gateway, json!({})).send().await.unwrap();
    begun.open();

    assert!(response.bytes().await.is_err());
    assert_eq!(provider.callers(), ["a"]);
    assert_fields(
        &gateway.totals("").await,
        json!({"failures": 1, "cost_usd": 0.003}),
    );
}

#[tokio::test]
async fn a_stream_is_whole_only_with_its_last_event_which_has_its_tokens() {
    let price = json!({"input": 1, "output": 2, "audio_output": 10, "per_minute": 6});
    let (provider, gateway) = start(price).await;
    let delta = event(&json!({"type": "speech.audio.delta", "audio": "AAAA"}));
    let done = event(
        &json!({"type": "speech.audio.done", "usage": {"input_tokens": 100, "output_tokens": 200}}),
    );
    provider.once("a", Reply::stream(delta.clone() + &done));
    provider.once("a", Reply::stream(delta.clone()));
    let stream = || speak(&gateway, json!({"stream_format": "sse"})).answer();

    assert_eq!(stream().await.served_by("a").body, delta + &done);
    assert_eq!(provider.last_call().json().get("stream_options"), None);
    assert_fields(
        &gateway.totals("").await,
        json!({"cost_usd": 0.0021, "output_tokens": 200}),
    );
    stream().await.broke_off(Chat, "dependency_unavailable");
}

#[tokio::test]
async fn a_transcript_streams_when_its_form_asks() {
    let (provider, gateway) = start(json!({"input": 1, "output": 2, "audio_input": 10})).await;
    let usage = json!({"input_tokens": 110, "input_token_details": {"audio_tokens": 100}, "output_tokens": 5});
    let events = event(&json!({"type": "transcript.text.done", "text": "Hi", "usage": usage}))
        + "data: [DONE]\n\n";
    provider.once("a", Reply::stream(events.clone()));

    let answer = transcribe(&gateway, &[Part::text("stream", "true")])
        .answer()
        .await;

    assert_eq!(
        (answer.header("content-type"), &answer.body),
        (Some("text/event-stream"), &events)
    );
    assert_eq!(gateway.totals("").await["cost_usd"], 0.00102);
}

#[tokio::test]
async fn images_are_priced_by_their_tokens_or_by_their_number() {
    let usage = json!({"input_tokens": 300, "input_tokens_details": {"image_tokens": 200}, "output_tokens": 1000});
    let images = json!({"data": [{"b64_json": "AAAA"}, {"b64_json": "BBBB"}], "usage": usage});
    let by_token = json!({"input": 5, "output": 0, "image_input": 10, "image_output": 40});
    for (price, cost) in [(by_token, "0.0425"), (json!({"per_image": 0.02}), "0.04")] {
        let (provider, gateway) = start(price).await;
        provider.once("a", Reply::json(200, &json!({"data": []})));
        provider.once("b", Reply::json(200, &images));

        let answer = gateway
            .post(IMAGES)
            .json(&json!({"model": "main/m", "prompt": "A cat", "n": 3}))
            .answer()
            .await;

        assert_eq!(answer.served_by("b").header("x-brama-cost-usd"), Some(cost));
    }
}

#[tokio::test]
async fn an_image_stream_that_is_cut_counts_as_one_image_and_not_by_its_bytes() {
    let (provider, gateway) = start(json!({"input": 0, "output": 0, "image_output": 100})).await;
    let partial =
        json!({"type": "image_generation.partial_image", "b64_json": "A".repeat(500_000)});
    provider.once("a", Reply::stream(event(&partial)));

    let request = gateway
        .post(IMAGES)
        .json(&json!({"model": "main/m", "prompt": "A cat", "stream": true}));

    request
        .answer()
        .await
        .broke_off(Chat, "dependency_unavailable");
    assert_fields(
        &gateway.totals("").await,
        json!({"cost_usd": 0.416, "unmeasured_calls": 1}),
    );
}

#[tokio::test]
async fn a_budget_stops_images_and_a_provider_without_them_is_named() {
    let provider = Provider::start();
    let setup =
        Setup::both_vendors(&provider).set("models.main/m.price", json!({"per_image": 0.5}));
    let gateway = setup.set("clients.ci.budget_usd", 0.5).start().await;
    provider.always(
        "a",
        Reply::json(
            200,
            &json!({"data": [{"url": "https://example.com/a.png"}]}),
        ),
    );
    let draw = |model| {
        gateway
            .post(IMAGES)
            .json(&json!({"model": model, "prompt": "A cat"}))
            .answer()
    };

    draw("main/m").await.served_by("a");
    draw("main/m").await.refused("budget_exhausted");
    draw("claude/m")
        .await
        .refused("invalid_request")
        .says("'claude' does not serve /v1/images/generations");
}

#[tokio::test]
async fn a_forms_words_reach_only_its_caller_when_the_provider_quotes_them() {
    let (provider, mut gateway) = start(json!({"per_minute": 0.006})).await;
    provider.once("a", Reply::bad_request("Invalid file format for orchid."));

    let answer = transcribe(&gateway, &[Part::text("prompt", "orchid")])
        .answer()
        .await;

    answer
        .refused("invalid_request")
        .says("Invalid file format for orchid.");
    gateway.stop_and_assert_nowhere(&["orchid"]).await;
}
