//! Plan windows that come with a provider's answers.

use super::plans::*;
use crate::support::*;

#[tokio::test]
async fn codex_windows_are_named_by_their_length_on_answers_streams_and_refusals() {
    let (provider, since) = (Provider::start(), Moment::now());
    let (week, hours) = (Window::new(41, 3 * DAY), Window::new(7, HOUR));
    let accounts = ["refusal", "answer", "stream"];
    for id in accounts {
        provider.decide(id, move |call| {
            let reply = match id {
                "refusal" => Reply::rate_limit(600),
                _ => call.served(),
            };
            hours.on(week.on(reply, "primary", 7 * DAY), "secondary", 5 * HOUR)
        });
    }
    let setup = Setup::pool(&provider, "openai", &accounts[..2]);
    let setup = setup.provider("other", &provider, "openai", &["stream"]);
    let gateway = setup.start().await;

    gateway.ask(Responses, "main/m").await.served_by("answer");
    let stream = gateway.stream(Responses, "other/m").answer().await;
    stream.served_by("stream");
    for id in accounts {
        let report = gateway.until_read(id).await;
        report.assert_window(id, "7d", week);
        report.assert_window(id, "5h", hours);
        since.assert_deadline(
            report.limit(id, "5h")["recorded_at_ms"].as_i64().unwrap(),
            0,
        );
        assert!(!report.stale(id));
    }
}

#[tokio::test]
async fn anthropics_fractions_are_read_and_a_rejected_overage_on_a_served_answer_means_nothing() {
    let provider = Provider::start();
    let (hours, week) = (Window::new(25, HOUR), Window::new(50, DAY));
    provider.decide("a", move |call| {
        (call.served())
            .header("anthropic-ratelimit-unified-status", "allowed")
            .header("anthropic-ratelimit-unified-overage-status", "rejected")
            .header("anthropic-ratelimit-unified-5h-utilization", "0.25")
            .header("anthropic-ratelimit-unified-5h-reset", hours.resets_at)
            .header("anthropic-ratelimit-unified-7d-utilization", "0.5")
            .header("anthropic-ratelimit-unified-7d-reset", week.resets_at)
    });
    let gateway = Setup::pool(&provider, "anthropic", &["a", "b"]);
    let gateway = gateway.start().await;

    gateway.ask(Messages, "main/m").await.served_by("a");
    let report = gateway.until_read("a").await;
    report.assert_window("a", "5h", hours);
    report.assert_window("a", "7d", week);
    report.assert_all_healthy();
    gateway.ask(Messages, "main/m").await.served_by("a");
}

#[tokio::test]
async fn what_the_headers_do_not_say_is_never_zero_and_erases_nothing() {
    let provider = Provider::start();
    let served = || Reply::json(200, &Chat.answer("id", "Hello"));
    let partial = served()
        .header("x-codex-primary-used-percent", "30")
        .header("x-codex-primary-window-minutes", "300")
        .header("x-codex-primary-reset-at", "")
        .header("x-codex-secondary-used-percent", "0")
        .header("x-codex-secondary-window-minutes", "0");
    provider.once("a", partial);
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    gateway.chat("main/m").await.served_by("a");
    let report = gateway.until_read("a").await;
    assert_eq!(report.limits("a").len(), 1);
    assert_eq!(report.limit("a", "5h")["used_fraction"], 0.3);
    assert_eq!(report.limit("a", "5h")["resets_at_ms"], Value::Null);

    for junk in ["NaN", "inf", "-5", "many", ""] {
        let reply = served().header("x-codex-primary-used-percent", junk);
        provider.once("a", reply.header("x-codex-primary-window-minutes", "300"));
        gateway.chat("main/m").await.served_by("a");
    }
    gateway.chat("main/m").await.served_by("a");
    gateway.measured("a", "requests", 7).await;
    assert_eq!(gateway.report().await.limits("a"), report.limits("a"));
}

#[tokio::test]
async fn a_reading_is_stale_once_its_window_has_reset() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let window = Window::new(80, 2);
    provider.decide("a", move |call| {
        window.on(call.served(), "primary", 5 * HOUR)
    });
    gateway.chat("main/m").await.served_by("a");

    let report = eventually("the reading to go stale", async || {
        Some(gateway.until_read("a").await).filter(|report| report.stale("a"))
    });
    report.await.assert_window("a", "5h", window);
    assert!(now_ms() >= window.resets_at * 1000);
}
