//! A caller that prefers to wait is held through a refusal that time or a sign-in will cure.

use reqwest::RequestBuilder;

use crate::renewal::world::{REAUTHORIZE, World};
use crate::support::*;

const BLOCKED: &str = "subscription_unavailable";

fn waiting(request: RequestBuilder, seconds: u64) -> RequestBuilder {
    request.header("prefer", format!("wait={seconds}"))
}

/// The only account is blocked for ten minutes, and a held stream soon gets its status.
async fn blocked(provider: &Provider, change: impl FnOnce(Setup) -> Setup) -> Gateway {
    let resets_at = Moment::now().epoch_seconds() + 600;
    provider.once("a", Reply::window_spent(resets_at));
    let setup = Setup::pool(provider, "openrouter", &["a"]).set("limits.stream_hold", "100ms");
    let gateway = change(setup).start().await;
    let first = waiting(gateway.request(Chat, "main/m"), 0).answer().await;
    first.refused("provider_rate_limited");
    gateway
}

/// Returns once the stream is known to be held.
async fn held(gateway: &Gateway, dialect: Dialect, prompt: &str) -> OpenResponse {
    let request = gateway.post(dialect.path());
    let request = request.json(&dialect.stream_request("main/m", prompt));
    let mut stream = waiting(request, 900).open().await;
    assert!(stream.read().await);
    assert_absent("error", "a held stream", &stream.text());
    stream
}

#[tokio::test]
async fn a_request_sleeps_through_a_spent_window() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(1));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let moment = Moment::now();
    let request = gateway.request(Chat, "main/m");
    let answer = request
        .header("prefer", "handling=lenient, wait=15")
        .answer();
    answer.await.served_by("a").after_attempts(2);
    assert!(moment.elapsed_ms() >= 1000);
    assert_eq!(provider.last_call().header("prefer"), None);
}

#[tokio::test]
async fn a_selector_waits_for_its_soonest_candidate_even_if_another_needs_a_person() {
    let provider = Provider::start();
    provider.once("a", Reply::balance_spent());
    provider.once("b", Reply::rate_limit(1));
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .provider("other", &provider, "openai", &["b"])
        .set("aliases.best", json!(["main/m", "other/m"]))
        .start()
        .await;

    let answer = waiting(gateway.request(Chat, "best"), 15).answer().await;
    answer.served_by("b").after_attempts(3);
}

#[tokio::test]
async fn a_refusal_that_the_wait_would_not_cure_comes_at_once() {
    let provider = Provider::start();
    let cases = [
        ("late", Reply::rate_limit(600), "provider_rate_limited"),
        ("spent", Reply::balance_spent(), "provider_quota_exhausted"),
        ("refused", Reply::bad_key(), REAUTHORIZE),
        ("long", Reply::too_long(), "context_length_exceeded"),
        ("barred", Reply::forbidden(), "provider_failure"),
    ];
    let setup = cases.iter().fold(Setup::new(), |setup, (id, reply, _)| {
        provider.always(id, reply.clone());
        setup.provider(id, &provider, "openai", &[id])
    });
    let gateway = setup.start().await;

    for (id, _, code) in cases {
        let request = waiting(gateway.request(Chat, &format!("{id}/m")), 300);
        request.answer().await.refused(code).after_attempts(1);
    }
}

#[tokio::test]
async fn an_unreadable_preference_is_ignored() {
    let provider = Provider::start();
    let gateway = blocked(&provider, |setup| setup).await;

    for preference in [
        "wait",
        "wait=soon",
        "wait=-900",
        "await=900",
        "respond-async",
    ] {
        let request = gateway.request(Chat, "main/m").header("prefer", preference);
        request.answer().await.refused(BLOCKED);
    }
}

#[tokio::test]
async fn the_longest_wait_that_can_be_written_is_still_a_wait() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(1));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let request = waiting(gateway.request(Chat, "main/m"), u64::MAX);
    request.answer().await.served_by("a");
}

#[tokio::test]
async fn max_wait_is_a_clients_default_and_its_ceiling() {
    let provider = Provider::start();
    let gateway = blocked(&provider, |setup| setup.set("clients.ci.max_wait", "5m")).await;

    let beyond = waiting(gateway.request(Chat, "main/m"), 900).answer().await;
    beyond.refused(BLOCKED);
    gateway.order("unblock", "a").await;

    provider.once("a", Reply::rate_limit(60));
    let less = waiting(gateway.request(Chat, "main/n"), 0).answer().await;
    less.refused("provider_rate_limited");

    provider.once("a", Reply::rate_limit(1));
    gateway
        .chat("main/o")
        .await
        .served_by("a")
        .after_attempts(2);
}

#[tokio::test]
async fn a_held_stream_is_kept_alive_and_then_is_one_clean_stream() {
    let provider = Provider::start();
    let gateway = blocked(&provider, |setup| setup).await;

    let mut streams = Vec::new();
    for dialect in Dialect::ALL {
        streams.push((dialect, held(&gateway, dialect, "Hi").await));
    }
    for (_, stream) in &mut streams {
        assert!(stream.read().await);
        assert_eq!(events(&stream.text()), []);
    }
    assert_eq!(provider.calls().len(), 1);

    gateway.order("unblock", "a").await;
    for (dialect, stream) in streams {
        let expected = events(&dialect.stream("id-of-a", "Hello"));
        assert_eq!(stream.finish().await.events(), expected);
    }
}

#[tokio::test]
async fn waiters_are_released_in_order() {
    let provider = Provider::start();
    let gateway = blocked(&provider, |setup| setup).await;
    let prompts = ["first", "second", "third", "fourth", "fifth"];
    let mut streams = Vec::new();
    for prompt in prompts {
        streams.push(held(&gateway, Responses, prompt).await);
    }

    gateway.order("unblock", "a").await;
    for stream in streams {
        assert!(stream.finish().await.body.contains(Responses.terminator()));
    }
    let calls = provider.calls().split_off(1);
    let served: Vec<_> = calls
        .iter()
        .map(|call| call.json()["input"].clone())
        .collect();
    assert_eq!(served, prompts);
}

#[tokio::test]
async fn a_window_that_is_still_spent_is_not_met_by_the_whole_crowd() {
    let provider = Provider::start();
    let gateway = blocked(&provider, |setup| setup).await;
    let crowd = (0..12).map(|_| held(&gateway, Chat, "Hi"));
    let streams = futures_util::future::join_all(crowd).await;

    provider.always("a", Reply::rate_limit(600));
    gateway.order("unblock", "a").await;
    provider.call(2).await;
    gateway.round_trips().await;
    assert!(provider.calls().len() <= 5, "{:?}", provider.callers());

    provider.decide("a", Call::served);
    gateway.order("unblock", "a").await;
    for stream in streams {
        assert!(stream.finish().await.body.contains(Chat.terminator()));
    }
}

#[tokio::test]
async fn past_max_waiting_the_refusal_comes_at_once_and_a_caller_that_leaves_makes_room() {
    let provider = Provider::start();
    let gateway = blocked(&provider, |setup| setup.set("limits.max_waiting", 2)).await;
    let leaver = held(&gateway, Chat, "leaver").await;
    let stayer = held(&gateway, Chat, "stayer").await;

    let third = waiting(gateway.request(Chat, "main/m"), 900).answer().await;
    assert!(third.refused(BLOCKED).retry_after > Some(500));

    drop(leaver);
    let newcomer = eventually("room to wait", async || {
        let mut stream = waiting(gateway.stream(Chat, "main/m"), 900).open().await;
        stream.read().await;
        (!stream.text().contains(BLOCKED)).then_some(stream)
    })
    .await;
    gateway.order("unblock", "a").await;
    for stream in [stayer, newcomer] {
        assert!(stream.finish().await.body.contains(Chat.terminator()));
    }
    assert_eq!(provider.calls().len(), 3);
}

#[tokio::test]
async fn max_attempts_bounds_each_walk_and_not_a_whole_wait() {
    let provider = Provider::start();
    for _ in 0..5 {
        provider.once("a", Reply::throttled().header("retry-after-ms", 50));
    }
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("limits.max_attempts", 2).start().await;

    let answer = waiting(gateway.request(Chat, "main/m"), 900).answer().await;
    answer.served_by("a").after_attempts(6);
}

#[tokio::test]
async fn shutdown_gives_waiters_their_refusal() {
    let provider = Provider::start();
    let mut gateway = blocked(&provider, |setup| setup).await;
    let stream = held(&gateway, Messages, "Hi").await;

    gateway.stop().await;
    stream.finish().await.broke_off(Messages, BLOCKED);
}

/// The only account's sign-in has begun, and goes on as `run`.
async fn signing_in(world: &World, run: Run) -> Gateway {
    world.weles.always("a", run);
    let setup = world.with_dead(&["a"]).set("limits.stream_hold", "100ms");
    let gateway = setup.start().await;
    world.weles.until_runs("a", 1).await;
    gateway
}

#[tokio::test]
async fn a_request_waits_for_a_sign_in_but_no_longer_than_it_said() {
    let (world, gate) = (World::new(), Gate::default());
    world.provider.offers(&["m"]);
    let gateway = signing_in(&world, Run::started().wait(&gate).signs_in()).await;
    let selector = waiting(gateway.request(Chat, "best"), 900).in_background();
    let stream = held(&gateway, Chat, "Hi").await;

    let moment = Moment::now();
    let brief = waiting(gateway.request(Chat, "main/m"), 1).answer().await;
    brief.refused(REAUTHORIZE).after_attempts(0);
    assert!(moment.elapsed_ms() >= 900);

    gate.open();
    assert!(stream.finish().await.body.contains(Chat.terminator()));
    selector.await.unwrap().served_by("a");
}

#[tokio::test]
async fn a_sign_in_that_fails_ends_the_wait_with_its_cause() {
    let (world, gate) = (World::new(), Gate::default());
    let failure = json!({"code": "GOOGLE_PASSWORD_REJECTED", "stage": "google_password",
                         "message": "Wrong password.", "browser_started": true, "retryable": false});
    let gateway = signing_in(&world, Run::started().wait(&gate).fails(failure)).await;
    let stream = held(&gateway, Chat, "Hi").await;

    gate.open();
    let refusal = stream.finish().await.broke_off(Chat, REAUTHORIZE);
    refusal.says("Wrong password.");
}

#[tokio::test]
async fn a_waiter_that_hangs_up_is_logged_once_as_abandoned() {
    let provider = Provider::start();
    let mut gateway = blocked(&provider, |setup| setup).await;

    drop(held(&gateway, Chat, "Hi").await);
    gateway.until_logged("request_abandoned", 1).await;
    gateway.stop().await;
    let lines = gateway.logged("request_abandoned");
    assert_eq!(lines.len(), 1);
    assert_eq!(lines[0]["model"], "main/m");
    assert_eq!(lines[0].get("account"), None);
}
