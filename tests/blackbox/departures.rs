//! Callers that leave or stop reading cost nothing lasting.

use crate::support::*;

#[tokio::test]
async fn a_caller_that_leaves_cancels_the_provider_call_and_counts_against_no_account() {
    let provider = Provider::start();
    provider.always("a", Reply::silence());
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    for (request, nth) in [
        (gateway.request(Chat, "main/m"), 1),
        (gateway.stream(Chat, "main/m"), 2),
    ] {
        let caller = request.in_background();
        let call = provider.call(nth).await;
        caller.abort();
        call.closed().await;
    }

    provider.once("a", Reply::stream(Chat.text("Hello")).stall());
    gateway
        .stream(Chat, "main/m")
        .open()
        .await
        .read_until("Hello")
        .await;
    provider.call(3).await.closed().await;

    provider.decide("a", Call::served);
    gateway.chat("main/m").await.served_by("a");
    assert_eq!(provider.count("b"), 0);
    assert_eq!(
        gateway.measured("a", "output_tokens", 40).await["failures"],
        0
    );
}

#[tokio::test]
async fn a_caller_that_leaves_during_keep_alives_cancels_the_walk() {
    let provider = Provider::start();
    provider.once("a", Reply::stream(Chat.opening("id")).stall());
    let setup = Setup::pool(&provider, "openai", &["a", "b"]);
    let gateway = setup.set("limits.stream_hold", "50ms").start().await;

    let stream = gateway.stream(Chat, "main/m").open().await;
    let call = provider.call(1).await;
    drop(stream);
    call.closed().await;
    gateway.chat("main/m").await.served_by("a");
    assert_eq!(provider.count("b"), 0);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_caller_that_stops_reading_stalls_the_provider_and_is_dropped() {
    let event = bytes::Bytes::from(Chat.text(&"x".repeat(50_000)));
    let flood = (0..4000).fold(Reply::stream(""), |reply, _| reply.send(event.clone()));
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("limits.slow_reader", "700ms").start().await;
    gateway.chat("main/m").await.served_by("a");
    let before = gateway.peak_mib();

    provider.once("a", flood);
    let _unread = gateway.stream(Chat, "main/m").open().await;
    let call = provider.last_call();
    gateway.stream(Chat, "main/m").answer().await.served_by("a");

    call.closed().await;
    // Of the 200 MB, only what fits in socket buffers has left the provider.
    assert!(call.sent() < 60_000_000, "{} bytes were taken", call.sent());
    assert!(
        gateway.peak_mib() - before < 24,
        "{before} to {} MiB",
        gateway.peak_mib()
    );
    assert_eq!(
        gateway.report().await.account("a")["measured"]["failures"],
        0
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn memory_and_descriptors_level_off_under_churn_while_the_collector_is_down() {
    use futures_util::{StreamExt, stream};

    const PARALLEL: usize = 8;
    let (provider, collector) = (Provider::start(), ClosedPort::new());
    provider.decide("a", |call| match call.body.ends_with(b"\"leave\":true}") {
        true => Reply::stream(Chat.text("Hello")).stall(),
        false => Reply::stream(Chat.stream("id", "Hello")),
    });
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .export_to(&collector.url)
        .env("OTEL_BSP_MAX_QUEUE_SIZE", "128")
        .start()
        .await;

    // Bodies are large enough that keeping them would show.
    let prompt = "x".repeat(32_000);
    let session = async |n: usize| {
        let leave = n.is_multiple_of(10);
        let body =
            format!(r#"{{"model":"main/m","stream":true,"user":"{prompt}","leave":{leave}}}"#);
        let request = gateway
            .post(Chat.path())
            .header("x-claude-code-session-id", n)
            .body(body);
        let mut stream = request.open().await;
        stream.read_until("Hello").await;
        if !leave {
            stream.finish().await.served_by("a");
        }
    };
    stream::iter(0..200)
        .for_each_concurrent(PARALLEL, &session)
        .await;
    let (memory, descriptors) = (gateway.peak_mib(), gateway.open_descriptors());

    stream::iter(200..800)
        .for_each_concurrent(PARALLEL, &session)
        .await;
    eventually("descriptors to close", async || {
        (gateway.open_descriptors() <= descriptors + 2 * PARALLEL).then_some(())
    })
    .await;
    assert!(
        gateway.peak_mib() - memory < 8,
        "{memory} to {} MiB",
        gateway.peak_mib()
    );
}
