//! A token budget fails closed.

use super::admin::{ANSWER_TOKENS, assert_fields};
use crate::support::*;

const EXHAUSTED: &str = "budget_exhausted";

fn budgeted(provider: &Provider, profile: &str, tokens: u64) -> Setup {
    Setup::pool(provider, profile, &["a"]).set("clients.ci.token_budget", tokens)
}

async fn until_charged(gateway: &Gateway) -> u64 {
    eventually("the key to be charged", async || {
        let spent = gateway.listed_key("ci").await["tokens_spent"].as_u64();
        spent.filter(|tokens| *tokens > 0)
    })
    .await
}

#[tokio::test]
async fn a_spent_budget_refuses_the_very_next_request_on_every_route() {
    let provider = Provider::start();
    let setup = budgeted(&provider, "openai", 2 * ANSWER_TOKENS);
    let gateway = setup.start().await;
    let other = gateway.create_key(json!({"name": "other"})).await;

    gateway.chat("main/m").await.served_by("a");
    (gateway.stream(Chat, "main/m").answer().await).served_by("a");
    let embeddings = gateway.post("/v1/embeddings");
    let mut requests = vec![embeddings.json(&json!({"model": "main/m", "input": "Hi"}))];
    requests.extend(Dialect::ALL.map(|dialect| gateway.stream(dialect, "main/m")));
    for request in requests {
        let answer = request.answer().await;
        let refusal = answer.refused(EXHAUSTED).before_dispatch();
        assert!(!refusal.should_retry);
    }
    assert_eq!(provider.calls().len(), 2);
    let expected = json!({"source": "config", "tokens_spent": 2 * ANSWER_TOKENS});
    assert_fields(&gateway.listed_key("ci").await, expected);
    gateway.chat_as(&other, "main/m").await.served_by("a");
}

#[tokio::test]
async fn spending_outlives_a_restart_and_a_reload_until_the_budget_is_raised() {
    let provider = Provider::start();
    let mut gateway = budgeted(&provider, "openai", 1000).start().await;
    let create = "keys create app --token-budget 1000 --budget-period month";
    let key = gateway.printed(&Vec::from_iter(create.split(' '))).await;
    let keys = [key.trim_end(), &secret(CLIENT)];
    for key in keys {
        gateway.chat_as(key, "main/m").await.served_by("a");
    }

    gateway.stop().await;
    gateway.restart().await;
    for key in keys {
        gateway.chat_as(key, "main/m").await.refused(EXHAUSTED);
    }
    gateway.reconfigure(|setup| setup).await;
    for key in keys {
        gateway.chat_as(key, "main/m").await.refused(EXHAUSTED);
    }
    let raised = |setup: Setup| setup.set("clients.ci.token_budget", 2000);
    gateway.reconfigure(raised).await;
    gateway.chat("main/m").await.served_by("a");
    gateway.chat("main/m").await.refused(EXHAUSTED);
}

#[tokio::test]
async fn leaving_a_stream_before_its_usage_is_not_free_even_after_a_crash() {
    let words = "word ".repeat(400);
    for dialect in Dialect::ALL {
        let provider = Provider::start();
        let start = dialect.opening("id") + &dialect.text("Hello");
        provider.once("a", Reply::stream(start).stall());
        let mut gateway = budgeted(&provider, dialect.profile(), 200).start().await;

        let request = gateway.post(dialect.path());
        let request = request.json(&dialect.stream_request("main/m", &words));
        request.open().await.read_until("Hello").await;
        let charged = until_charged(&gateway).await;
        gateway.ask(dialect, "main/m").await.refused(EXHAUSTED);

        gateway.usage_by("client", 1).await;
        gateway.restart().await;
        gateway.ask(dialect, "main/m").await.refused(EXHAUSTED);
        assert_eq!(until_charged(&gateway).await, charged);
    }
}

#[tokio::test]
async fn the_output_of_a_stream_that_was_left_is_charged_too() {
    for dialect in [Chat, Messages] {
        let provider = Provider::start();
        let output = dialect.text(&"word ".repeat(8000)) + &dialect.text("Farewell");
        provider.once("a", Reply::stream(dialect.opening("id") + &output).stall());
        let gateway = budgeted(&provider, dialect.profile(), 4000).start().await;

        let request = gateway.stream(dialect, "main/m");
        request.open().await.read_until("Farewell").await;
        let charged = until_charged(&gateway).await;
        assert!(charged >= 4000, "{dialect:?}: {charged} for 8,000 words");
    }
}

#[tokio::test]
async fn an_answer_without_usage_is_charged_and_a_refusal_is_not() {
    let provider = Provider::start();
    let mut unmeasured = Chat.answer("id", "Hello");
    unmeasured.as_object_mut().unwrap().remove("usage");
    provider.once("a", Reply::outage());
    provider.once("a", Reply::bad_request("No."));
    provider.once("a", Reply::json(200, &unmeasured));
    let gateway = budgeted(&provider, "openai", 1).start().await;

    (gateway.chat("main/m").await).refused("dependency_unavailable");
    gateway.chat("main/m").await.refused("invalid_request");
    gateway.chat("main/m").await.served_by("a");
    gateway.chat("main/m").await.refused(EXHAUSTED);
}

#[tokio::test]
async fn a_budget_starts_afresh_when_its_period_turns() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let mut keys = Vec::new();
    for period in ["day", "month", "total"] {
        let terms = json!({"name": period, "token_budget": 1, "budget_period": period});
        let key = gateway.create_key(terms).await;
        gateway.chat_as(&key, "main/m").await.served_by("a");
        keys.push(key);
    }

    // Time passes by moving what was spent today, and then this month, to the period before.
    let today = jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC);
    let last_month = today.first_of_month().unwrap().yesterday().unwrap();
    for (turned, format, before) in [
        (0, "%F", today.yesterday().unwrap()),
        (1, "%Y-%m", last_month),
    ] {
        let (now, before) = (today.strftime(format), before.strftime(format));
        let sql = format!("UPDATE spending SET period = '{before}' WHERE period = '{now}'");
        gateway.restart_after(&sql).await;

        gateway
            .chat_as(&keys[turned], "main/m")
            .await
            .served_by("a");
        for key in &keys {
            gateway.chat_as(key, "main/m").await.refused(EXHAUSTED);
        }
    }
}
