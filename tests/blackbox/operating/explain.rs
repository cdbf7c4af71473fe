//! The stored walk of a request that met a failure.

use reqwest::Method;

use super::admin::{assert_fields, steps};
use crate::renewal::world::assert_says;
use crate::support::*;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

async fn walk_of(gateway: &Gateway, answer: &Answer) -> Value {
    let path = format!("/v1/admin/requests/{}", answer.request_id());
    eventually("the walk to be stored", async || {
        let found = gateway.admin(Method::GET, &path).answer().await;
        (found.status == 200).then(|| found.json())
    })
    .await
}

#[tokio::test]
async fn a_refusal_is_explained_account_by_account_also_after_a_restart() {
    let (provider, collector) = (Provider::start(), Collector::start());
    provider.once("a", Reply::rate_limit(600));
    let setup = Setup::pool(&provider, "openai", &["a", "b", "c"]);
    let mut gateway = setup.traced(&collector).start().await;
    let since = Moment::now();
    gateway.chat("main/m").await.served_by("b");
    provider.once("b", Reply::bad_key());
    provider.once("c", Reply::rate_limit(120));

    let request = gateway.request(Chat, "main/m");
    let request = request.header("traceparent", format!("00-{TRACE}-00f067aa0ba902b7-01"));
    let answer = request.answer().await;
    let refusal = answer.refused("provider_rate_limited");

    let walk = walk_of(&gateway, &answer).await;
    assert_fields(
        &walk,
        json!({
            "request_id": answer.request_id(), "trace_id": TRACE, "client": "ci",
            "model": "main/m", "result": "provider_rate_limited", "attempts": 2,
            "message": refusal.message, "fixer": "brama",
            "recovery": answer.header("x-brama-recovery"),
        }),
    );
    since.assert_deadline(walk["at_ms"].as_i64().unwrap(), 0);
    since.assert_deadline(walk["retry_at_ms"].as_i64().unwrap(), 120);
    assert_eq!(steps(&walk), ["a skipped", "b refused", "c refused"]);
    let [a, b, c] = [0, 1, 2].map(|n| &walk["steps"][n]);
    since.assert_deadline(a["until_ms"].as_i64().unwrap(), 600);
    assert_says(&a["detail"], "Too many calls.");
    assert_fields(b, json!({"route": "main/m", "status": 401}));
    assert_says(&b["detail"], "Key not accepted.");
    assert_eq!(c["status"], 429);
    since.assert_deadline(c["until_ms"].as_i64().unwrap(), 120);

    gateway.restart().await;
    let explain = ["explain", answer.request_id(), "--json"];
    assert_fields(&gateway.printed_json(&explain).await, walk);
    let text = gateway.setup.run(&explain[..2]).await;
    text.says(TRACE).says("skipped").says("Key not accepted.");
    text.says(answer.header("x-brama-recovery").unwrap());
    assert_eq!(provider.calls().len(), 4);
}

#[tokio::test]
async fn the_trace_id_is_the_one_that_the_collector_got() {
    let (provider, collector) = (Provider::start(), Collector::start());
    provider.once("a", Reply::outage());
    let setup = Setup::pool(&provider, "openai", &["a", "b"]);
    let gateway = setup.traced(&collector).start().await;

    let answer = gateway.chat("main/m").await;
    let walk = walk_of(&gateway, answer.served_by("b")).await;
    assert_eq!(steps(&walk), ["a refused", "b served"]);
    assert_fields(&walk, json!({"result": "served", "fixer": null}));
    let trace = collector.trace(walk["trace_id"].as_str().unwrap(), 2).await;
    assert!(trace.attempts[0].failed && !trace.attempts[1].failed);
}

#[tokio::test]
async fn only_walks_of_known_callers_that_met_a_failure_are_kept_newest_first() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let smooth = gateway.chat("main/m").await;
    let stranger = gateway.chat_as("not-a-key", "main/m").await;
    let first = gateway.chat("nowhere/m").await;
    walk_of(&gateway, &first).await;
    provider.once("a", Reply::outage());
    let second = gateway.chat("main/m").await;
    walk_of(&gateway, &second).await;

    let newest_first = [second.request_id(), first.request_id()];
    for limit in [50, 1] {
        let path = format!("/v1/admin/requests?limit={limit}");
        let list = gateway.admin_json(&path).await;
        let walks = list["requests"].as_array().unwrap().iter();
        let ids: Vec<_> = walks.map(|walk| walk["request_id"].clone()).collect();
        assert_eq!(ids, newest_first[..limit.min(2)]);
    }
    for (answer, result) in [(smooth, "served"), (stranger, "unauthenticated")] {
        let output = gateway.setup.run(&["explain", answer.request_id()]).await;
        output.succeeded().says(result);
    }
    let path = format!("/v1/admin/requests/{}", first.request_id());
    gateway.get(&path).answer().await.refused("forbidden");
}

#[tokio::test]
async fn a_stream_that_broke_after_its_first_output_is_explained() {
    let provider = Provider::start();
    let start = Chat.opening("id") + &Chat.text("Hello");
    provider.once("a", Reply::stream(start).send(Chat.overload_event()));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let answer = gateway.stream(Chat, "main/m").answer().await;
    answer.broke_off(Chat, "dependency_unavailable");
    let walk = walk_of(&gateway, &answer).await;
    assert_eq!(walk["result"], "dependency_unavailable", "{walk}");
    assert_says(&walk["steps"][0]["detail"], "Busy right now.");
}

#[tokio::test]
async fn a_walk_through_an_alias_names_each_route() {
    let provider = Provider::start();
    provider.once("a", Reply::balance_spent());
    let setup = Setup::pool(&provider, "openai", &["a"])
        .provider("spare", &provider, "openai", &["b"])
        .set("aliases.smart", json!(["main/m", "spare/n"]));
    let gateway = setup.start().await;

    let answer = gateway.chat("smart").await;
    let walk = walk_of(&gateway, answer.served_by("b")).await;
    assert_eq!(walk["model"], "smart");
    assert_eq!(steps(&walk), ["a refused", "b served"]);
    let routes = [0, 1].map(|n| walk["steps"][n]["route"].clone());
    assert_eq!(routes, ["main/m", "spare/n"]);
}

#[tokio::test]
async fn a_walk_keeps_neither_the_prompt_nor_a_key_that_the_provider_echoed() {
    let prompt = "The merger closes on Friday and nobody outside may know of it.";
    let provider = Provider::start();
    let echo = format!("Refused {} for `{prompt}`", secret("a"));
    provider.once("a", Reply::bad_request(&echo));
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let answer = gateway.prompt(Chat, "main/m", prompt).answer().await;
    let walk = walk_of(&gateway, &answer).await;
    assert_says(&walk["steps"][0]["detail"], "Refused");
    let text = gateway.setup.run(&["explain", answer.request_id()]).await;
    let needles = [SECRET_MARK, "merger closes"];
    for needle in needles {
        assert_absent(needle, "the walk", &format!("{walk}{}", text.text()));
    }
    gateway.stop_and_assert_nowhere(&needles).await;
}

#[tokio::test]
async fn provider_text_cannot_steer_the_terminal() {
    let provider = Provider::start();
    provider.once("a", Reply::bad_request("No \u{1b}[2J way."));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let answer = gateway.chat("main/m").await;
    walk_of(&gateway, &answer).await;
    let text = gateway.setup.run(&["explain", answer.request_id()]).await;
    assert!(!text.says("way.").text().contains('\u{1b}'), "{text:?}");
}

#[tokio::test]
async fn a_refusal_of_the_body_is_explained_and_keeps_none_of_it() {
    let gateway = Setup::new().set("limits.max_body", "200KiB").start().await;
    let with_model = |bytes| Chat.request(&"x".repeat(bytes), "Hi").to_string();

    for (body, code) in [
        ("{".to_owned(), "invalid_request"),
        (with_model(100_000), "invalid_request"),
        (with_model(210_000), "request_too_large"),
    ] {
        let answer = gateway.post(Chat.path()).body(body).answer().await;
        let expected = json!({"client": "ci", "result": code, "steps": [],
                              "message": answer.refused(code).message});
        let walk = walk_of(&gateway, &answer).await;
        assert_fields(&walk, expected);
        assert!(walk.to_string().len() < 2000, "{walk}");
    }
}

#[tokio::test]
async fn a_long_walk_counts_every_account_and_names_everyone_who_must_act() {
    let provider = Provider::start();
    let names = Vec::from_iter((0..40).map(|n| format!("k{n:02}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    for name in &names[..38] {
        provider.once(name, Reply::rate_limit(600));
    }
    provider.once("k38", Reply::balance_spent());
    provider.always("k39", Reply::bad_key());
    let gateway = Setup::pool(&provider, "openai", &names).start().await;
    let since = Moment::now();
    while provider.calls().len() < names.len() {
        gateway.chat("main/m").await;
    }

    let answer = gateway.chat("main/m").await;
    let walk = walk_of(&gateway, &answer).await;
    let forecast = gateway.admin_json("/v1/admin/explain?model=main/m").await;
    for causes in [&walk["causes"], &forecast["causes"]] {
        assert_fields(
            &causes[0],
            json!({"code": "provider_quota_exhausted", "fixer": "person", "accounts": ["k38"]}),
        );
        assert_fields(
            &causes[1],
            json!({"fixer": "person", "accounts": ["k39"], "until_ms": null}),
        );
        assert_says(&causes[1]["recovery"], "replace the refused API key");
        assert_fields(&causes[2], json!({"fixer": "brama", "count": 38}));
        since.assert_deadline(causes[2]["until_ms"].as_i64().unwrap(), 600);
    }
    let id = answer.request_id();
    for pasted in [
        format!("\"{id}\","),
        format!("{id}."),
        format!("x-request-id: {id}"),
    ] {
        let text = gateway.setup.run(&["explain", &pasted]).await;
        text.says(id).says("and 30 more").says("k39");
    }
}

#[tokio::test]
async fn the_walk_of_a_spent_daily_budget_says_when_it_ends() {
    for (owner, limit, amount) in [
        ("clients.ci", "token_budget", json!(1)),
        ("teams.red", "budget_usd", json!(0.001)),
        ("accounts.a", "budget_usd", json!(0.001)),
    ] {
        let provider = Provider::start();
        let setup = crate::money::one_account(&provider).set("clients.ci.team", "red");
        let setup = setup
            .set(&format!("{owner}.{limit}"), amount)
            .set(&format!("{owner}.budget_period"), "day");
        let gateway = setup.start().await;
        gateway.chat("main/m").await.served_by("a");

        for _ in 0..2 {
            let answer = gateway.chat("main/m").await;
            answer.refused("budget_exhausted");
            let walk = walk_of(&gateway, &answer).await;
            let end = walk["retry_at_ms"]
                .as_i64()
                .unwrap_or_else(|| panic!("{owner}: {walk}"));
            assert!(
                (end + 500) % 86_400_000 < 1500,
                "{owner}: {end} is no midnight"
            );
        }
    }
}

#[tokio::test]
async fn an_account_that_served_on_a_later_route_is_no_cause() {
    let provider = Provider::start();
    provider.once("a", Reply::outage());
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup
        .set("aliases.both", json!(["main/m", "main/n"]))
        .start()
        .await;

    let walk = walk_of(&gateway, &gateway.chat("both").await).await;
    assert_eq!(steps(&walk), ["a refused", "a served"]);
    assert_eq!(walk["causes"], json!([]));
}
