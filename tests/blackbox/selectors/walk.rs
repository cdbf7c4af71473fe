//! A walk over several candidates is answered with the most telling class that it met.

use super::two_routes;
use crate::support::*;

/// Its place in [`classes`].
const OUTAGE: usize = 4;

/// From the most telling to the least.
fn classes() -> [(Reply, &'static str); 6] {
    [
        (Reply::balance_spent(), "provider_quota_exhausted"),
        (Reply::rate_limit(600), "provider_rate_limited"),
        (Reply::bad_key(), "subscription_reauthorization_required"),
        (Reply::too_long(), "context_length_exceeded"),
        (Reply::outage(), "subscription_unavailable"),
        (Reply::forbidden(), "subscription_unavailable"),
    ]
}

#[tokio::test]
async fn of_any_two_classes_the_more_telling_wins_in_either_order_streamed_or_not() {
    let (provider, classes) = (Provider::start(), classes());
    let (mut setup, mut cases) = (Setup::new(), Vec::new());
    for first in 0..classes.len() {
        for second in 0..classes.len() {
            let alias = format!("case-{first}-{second}");
            let routes = [("x", first), ("y", second)].map(|(side, class)| {
                let name = format!("{alias}-{side}");
                provider.always(&name, classes[class].0.clone());
                name
            });
            for name in &routes {
                setup = setup.provider(name, &provider, "openai", &[name]);
            }
            let routes = routes.map(|name| format!("{name}/m"));
            setup = setup.set(&format!("aliases.{alias}"), json!(routes));
            let met_outage = first == OUTAGE || second == OUTAGE;
            cases.push((
                alias,
                classes[first.min(second)].1,
                first < second,
                met_outage,
            ));
        }
    }
    let gateway = setup.start().await;

    for (alias, code, streamed, met_outage) in cases {
        let request = if streamed {
            gateway.stream(Chat, &alias)
        } else {
            gateway.request(Chat, &alias)
        };
        let answer = request.answer().await;
        assert_eq!(answer.json()["error"]["code"], code, "{alias}");
        let refusal = match met_outage {
            true => answer.refused_with_retry(code, true),
            false => answer.refused(code),
        };
        refusal.after_attempts(2);
    }
}

async fn both(provider: &Provider) -> Gateway {
    let setup = two_routes(provider).set("aliases.both", json!(["one/m", "two/n"]));
    setup.start().await
}

#[tokio::test]
async fn an_observed_rate_limit_beside_a_refused_key_keeps_the_providers_message() {
    let provider = Provider::start();
    provider.always("a", Reply::bad_key());
    provider.always("b", Reply::rate_limit(600));
    let (gateway, moment) = (both(&provider).await, Moment::now());

    let refusal = gateway.chat("any").await.refused("provider_rate_limited");
    assert_eq!(refusal.message, "Too many calls.");
    moment.assert_remaining(refusal.retry_after, 600);
}

#[tokio::test]
async fn a_recorded_block_outranks_a_key_refused_during_the_walk() {
    let provider = Provider::start();
    provider.always("a", Reply::rate_limit(600));
    provider.always("b", Reply::bad_key());
    let (gateway, moment) = (both(&provider).await, Moment::now());
    gateway.chat("one/m").await.refused("provider_rate_limited");

    let answer = gateway.chat("both").await;
    let refusal = answer.refused("subscription_unavailable").after_attempts(1);
    moment.assert_remaining(refusal.retry_after, 600);
    assert_eq!(provider.callers(), ["a", "b"]);
}

#[tokio::test]
async fn retry_after_is_the_soonest_return_among_the_candidates() {
    let provider = Provider::start();
    provider.always("a", Reply::rate_limit(40));
    provider.always("b", Reply::rate_limit(600));
    let (gateway, moment) = (both(&provider).await, Moment::now());

    for attempts in [2, 0] {
        let refusal = gateway.chat("both").await.refused("provider_rate_limited");
        moment.assert_remaining(refusal.after_attempts(attempts).retry_after, 40);
    }
}

#[tokio::test]
async fn a_prompt_too_long_for_one_candidate_goes_on_to_the_next() {
    let provider = Provider::start();
    provider.always("a", Reply::too_long());
    let gateway = both(&provider).await;

    (gateway.chat("both").await.routed_to("two/n")).after_attempts(2);
    gateway.report().await.assert_all_healthy();
}

#[tokio::test]
async fn a_refusal_inside_a_stream_moves_on_unseen_and_a_cut_after_output_does_not() {
    let provider = Provider::start();
    let opening = Chat.opening("id-of-a");
    provider.once("a", Reply::stream(opening.clone() + &Chat.overload_event()));
    provider.once("a", Reply::stream(opening + &Chat.text("Hel")).cut());
    let gateway = both(&provider).await;

    let answer = gateway.stream(Chat, "both").answer().await;
    assert_eq!(answer.events(), events(&Chat.stream("id-of-b", "Hello")));
    gateway.forgive("a").await;
    let answer = gateway.stream(Chat, "both").answer().await;
    answer.broke_off(Chat, "dependency_unavailable");
    assert_eq!(provider.callers(), ["a", "b", "a"]);
}

#[tokio::test]
async fn a_call_that_may_have_been_billed_is_not_replayed_on_another_candidate() {
    let provider = Provider::start();
    provider.always("a", Reply::rate_limit(50));
    provider.always("b", Reply::silence());
    let gateway = two_routes(&provider)
        .set("aliases.all", json!(["one/m", "two/n", "one/other"]))
        .set("limits.buffered_answer", "700ms")
        .start()
        .await;

    let answer = gateway.chat("all").await;
    assert_eq!(answer.json()["error"]["code"], "provider_rate_limited");
    assert_eq!(answer.header("x-should-retry"), Some("false"));
    assert_eq!(provider.callers(), ["a", "b"]);
}

#[tokio::test]
async fn max_attempts_bounds_the_whole_walk_and_not_each_candidate() {
    let provider = Provider::start();
    provider.always("a", Reply::rate_limit(600));
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .set("providers.main.models", json!(["k", "l", "m", "n", "o"]))
        .set("limits.max_attempts", 3)
        .start()
        .await;

    for attempts in [3, 2, 0] {
        let refusal = gateway.chat("any").await.refused("provider_rate_limited");
        assert_eq!(refusal.after_attempts(attempts).should_retry, attempts == 3);
    }
    assert_eq!(provider.models_called(), ["k", "l", "m", "n", "o"]);
}

#[tokio::test]
async fn one_models_overage_refusal_sends_a_selector_to_the_accounts_other_model() {
    let provider = Provider::start();
    provider.once("a", Reply::overage_spent());
    let setup = Setup::pool(&provider, "anthropic", &["a"]);
    let setup = setup.set("aliases.best", json!(["main/m", "main/n"]));
    let gateway = setup.start().await;

    for attempts in [2, 1] {
        let answer = gateway.ask(Messages, "best").await;
        answer.routed_to("main/n").after_attempts(attempts);
    }
    let block = gateway.report().await.block("a");
    assert_eq!(block.model.as_deref(), Some("m"));
}
