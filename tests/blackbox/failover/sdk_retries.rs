//! An agent on an official SDK gets at least the retries that it would have made by itself.

use reqwest::RequestBuilder;

use crate::support::*;

fn as_sdk(request: RequestBuilder, retries_made: u32) -> RequestBuilder {
    request.header("x-stainless-retry-count", retries_made)
}

async fn impatient(provider: &Provider, accounts: &[&str]) -> Gateway {
    let limits = json!({"stream_hold": "100ms", "stream_idle": "1s"});
    Setup::pool(provider, "openai", accounts)
        .set("limits", limits)
        .start()
        .await
}

#[tokio::test]
async fn a_stream_that_gets_no_status_is_repeated_as_its_sdk_would() {
    let provider = Provider::start();
    provider.always("a", Reply::silence());
    let gateway = impatient(&provider, &["a", "b"]).await;

    let answer = as_sdk(gateway.stream(Chat, "main/m"), 0).answer().await;

    assert_eq!(answer.events(), events(&Chat.stream("id-of-b", "Hello")));
    assert_eq!(provider.callers(), ["a", "b"]);
}

#[tokio::test]
async fn silence_is_repeated_twice_at_most_and_only_where_an_sdk_would() {
    let begun = Reply::stream(Chat.opening("id")).stall();
    for (sdks_retries, silence, calls) in [
        (Some(0), Reply::silence(), 3),
        (Some(2), Reply::silence(), 1),
        (Some(0), begun, 1),
        (None, Reply::silence(), 1),
    ] {
        let provider = Provider::start();
        provider.always("a", silence);
        let gateway = impatient(&provider, &["a"]).await;
        let request = gateway.stream(Chat, "main/m");

        let answer = sdks_retries
            .into_iter()
            .fold(request, as_sdk)
            .answer()
            .await;

        answer
            .broke_off(Chat, "dependency_timeout")
            .after_attempts(calls);
        assert_eq!(provider.count("a"), calls as usize);
    }
}

#[tokio::test]
async fn an_sdks_last_try_outlasts_a_passing_failure_and_an_earlier_one_is_left_to_it() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let ask = |retries_made| as_sdk(gateway.request(Chat, "main/m"), retries_made).answer();
    for _ in 0..3 {
        provider.once("a", Reply::outage());
    }

    let earlier = ask(1).await;
    assert!(
        earlier
            .refused("dependency_unavailable")
            .after_attempts(1)
            .should_retry
    );
    ask(2).await.served_by("a").after_attempts(3);
}

#[tokio::test]
async fn a_last_try_is_refused_before_its_sdk_times_out_and_at_once_if_waiting_is_no_use() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let ask = || {
        as_sdk(gateway.request(Chat, "main/m"), 2)
            .header("x-stainless-read-timeout", "2.0")
            .answer()
    };

    provider.always("a", Reply::outage());
    ask()
        .await
        .refused("dependency_unavailable")
        .after_attempts(2);
    provider.always("a", Reply::bad_request("No."));
    ask().await.refused("invalid_request").after_attempts(1);
    provider.always("a", Reply::rate_limit(45));
    let limited = ask().await;
    limited.refused("provider_rate_limited").after_attempts(1);
    let millis: u64 = limited.header("retry-after-ms").unwrap().parse().unwrap();
    assert!((40_000..=45_001).contains(&millis), "{millis}");
}

#[tokio::test]
async fn an_sdk_may_sleep_through_a_reset_for_as_long_as_it_would_at_the_provider() {
    for (seconds, for_sdk) in [(80, "true"), (600, "false")] {
        let provider = Provider::start();
        provider.always("a", Reply::rate_limit(seconds));
        let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

        let sdks = as_sdk(gateway.request(Chat, "main/m"), 0).answer().await;
        let others = gateway.chat("main/m").await;

        assert_eq!(sdks.header("x-should-retry"), Some(for_sdk));
        assert_eq!(others.header("x-should-retry"), Some("false"));
    }
}
