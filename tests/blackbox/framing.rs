//! Compression, event framing and size.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use crate::support::*;

fn compress(encoding: &str, bytes: &[u8]) -> Vec<u8> {
    if encoding == "zstd" {
        return zstd::encode_all(bytes, 1).unwrap();
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn a_compressed_request_is_read_and_a_corrupt_or_oversized_one_refused() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("limits.max_body", "64KiB").start().await;
    let send = async |encoding, body: Vec<u8>| {
        gateway
            .post(Responses.path())
            .header("content-encoding", encoding)
            .body(body)
            .answer()
            .await
    };
    let body = |prompt: &str| Responses.request("main/m", prompt).to_string().into_bytes();

    for encoding in ["gzip", "zstd"] {
        let valid = compress(encoding, &body("Hi"));
        send(encoding, valid.clone()).await.served_by("a");
        assert_eq!(provider.last_call().json(), Responses.request("m", "Hi"));
        assert_eq!(provider.last_call().header("content-encoding"), None);

        for corrupt in [valid[..valid.len() / 2].to_vec(), body("Hi")] {
            send(encoding, corrupt)
                .await
                .refused("invalid_request")
                .before_dispatch();
        }
        let expanding = compress(encoding, &body(&"x".repeat(65 << 10)));
        send(encoding, expanding)
            .await
            .refused("request_too_large")
            .before_dispatch();
    }
    send("compress", body("Hi"))
        .await
        .refused("invalid_request")
        .before_dispatch();
    assert_eq!(provider.calls().len(), 2);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_body_that_would_expand_to_a_gibibyte_is_refused_in_bounded_memory() {
    let setup = Setup::pool(&Provider::start(), "openai", &["a"]);
    let gateway = setup.set("limits.max_body", "2MiB").start().await;
    let before = gateway.peak_mib();

    let frames = compress("zstd", &vec![b' '; 1 << 20]).repeat(1024);
    let request = gateway
        .post(Responses.path())
        .header("content-encoding", "zstd")
        .body(frames);
    request.answer().await.refused("request_too_large");
    assert!(gateway.peak_mib() - before < 48);
}

#[tokio::test]
async fn a_gzipped_stream_arrives_event_by_event_and_is_counted() {
    let (provider, gate) = (Provider::start(), Gate::default());
    let begun = Reply::stream(Messages.opening("id")).send(Messages.text("Hello"));
    provider.once("a", begun.wait(&gate).send(Messages.closing()).gzip());
    let gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;

    let mut stream = gateway.stream(Messages, "main/m").open().await;
    stream.read_until("Hello").await;
    gate.open();
    assert_eq!(stream.finish().await.body, Messages.stream("id", "Hello"));
    assert_eq!(
        gateway.measured("a", "requests", 1).await["output_tokens"],
        40
    );
}

#[tokio::test]
async fn gzipped_answers_and_refusals_are_read() {
    let provider = Provider::start();
    provider.once("a", Reply::balance_spent().gzip());
    provider.decide("b", |call| call.served().gzip());
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    let answer = gateway.chat("main/m").await;
    assert_eq!(
        answer.served_by("b").json(),
        Chat.answer("id-of-b", "Hello")
    );
    assert!(gateway.report().await.block("a").quota_exhausted);
}

#[tokio::test]
async fn events_are_understood_however_they_are_framed_and_split() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "anthropic", &["a", "b"])
        .start()
        .await;
    let reframe = |stream: String| {
        let stream = format!(": a comment\n\n{stream}")
            .replace("data: {", "data:{\ndata: ")
            .replace('\n', "\r\n");
        (stream.as_bytes().chunks(3))
            .fold(Reply::stream(""), |reply, bytes| reply.send(bytes.to_vec()))
    };
    provider.once(
        "a",
        reframe(Messages.opening("id") + &Messages.overload_event()),
    );
    provider.once("b", reframe(Messages.stream("id", "Żółć 🦬")));

    let answer = gateway.stream(Messages, "main/m").answer().await;
    let parsed = |stream: &str| {
        events(stream)
            .iter()
            .map(|event| event.json())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        parsed(&answer.served_by("b").body),
        parsed(&Messages.stream("id", "Żółć 🦬"))
    );
    assert_eq!(
        gateway.measured("b", "requests", 1).await["output_tokens"],
        40
    );
}

#[tokio::test]
async fn a_20_mb_request_and_a_2_mb_event_pass_by_default() {
    let provider = Provider::start();
    let sent = Responses.stream("id", &"y".repeat(2_000_000));
    provider.once("a", Reply::stream(sent.clone()));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let input = "x".repeat(20_000_000);
    let body = |model| format!(r#"{{"model":"{model}","stream":true,"input":"{input}"}}"#);

    let answer = gateway
        .post(Responses.path())
        .body(body("main/m"))
        .answer()
        .await;
    assert!(answer.served_by("a").body == sent);
    assert!(provider.last_call().body == body("m"));
}
