//! What a call costs, and where that shows.

use super::*;
use crate::renewal::world::World;

/// The cost of an answer with these fields in place of the scripted ones.
async fn cost_of(
    gateway: &Gateway,
    provider: &Provider,
    dialect: Dialect,
    fields: Value,
) -> Option<String> {
    let mut answer = dialect.answer("id", "Hello");
    answer
        .as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    provider.once("a", Reply::json(200, &answer));
    let answer = gateway.ask(dialect, "main/m").await;
    answer
        .served_by("a")
        .header("x-brama-cost-usd")
        .map(Into::into)
}

async fn priced_at(provider: &Provider, dialect: Dialect, price: Value) -> Gateway {
    Setup::pool(provider, dialect.profile(), &["a"])
        .set("models.main/m.price", price)
        .start()
        .await
}

#[tokio::test]
async fn a_cost_shows_in_the_header_the_log_the_span_the_metrics_and_the_reports() {
    let (provider, collector) = (Provider::start(), Collector::start());
    let gateway = one_account(&provider).traced(&collector).start().await;
    let answer = gateway.chat("main/m").await;
    assert_eq!(answer.header("x-brama-cost-usd"), Some("0.01"));
    assert_eq!(
        gateway.line("request_served", &answer).await["cost_usd"],
        0.01
    );
    collector.span("chat m", 1).await;
    assert!(collector.dump().contains("brama.cost_usd"));
    let labels = [("client", "ci"), ("model", "m")];
    gateway
        .scrape()
        .await
        .assert("brama_cost_usd_total", &labels, 0.01);
    let walk = format!("/v1/admin/requests/{}", answer.request_id());
    assert_eq!(gateway.admin_json(&walk).await["cost_usd"], 0.01);

    for dialect in Dialect::ALL {
        gateway
            .stream(dialect, "main/m")
            .answer()
            .await
            .served_by("a");
    }
    assert_eq!(gateway.usage_by("client", 4).await[0]["cost_usd"], 0.04);
    assert_eq!(gateway.own_key(&secret(CLIENT)).await["spent_usd"], 0.04);
}

#[tokio::test]
async fn messages_are_priced_by_cache_lifetime_region_search_and_iteration() {
    let provider = Provider::start();
    let price = json!({"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75, "web_search": 10, "multipliers": {"us": 1.1}});
    let setup = Setup::pool(&provider, "anthropic", &["a"]).set("models.main/m.price", price);
    let advisor = json!({"input": 10, "output": 100});
    let gateway = setup.set("models.main/wise.price", advisor).start().await;
    let with = |more: Value| {
        let mut usage = json!({"input_tokens": 1000, "output_tokens": 100});
        usage
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        json!({"usage": usage})
    };
    let own = json!({"type": "message", "input_tokens": 1000, "output_tokens": 100});
    let advice = |model| json!({"type": "advisor_message", "model": model, "input_tokens": 1000, "output_tokens": 10});
    for (more, cost) in [
        (json!({}), Some("0.0045")),
        (json!({"cache_read_input_tokens": 10_000}), Some("0.0075")),
        (
            json!({"cache_creation_input_tokens": 3000, "cache_creation": {"ephemeral_5m_input_tokens": 2000, "ephemeral_1h_input_tokens": 1000}}),
            Some("0.018"),
        ),
        (
            json!({"inference_geo": "us", "server_tool_use": {"web_search_requests": 2}}),
            Some("0.02495"),
        ),
        (
            json!({"iterations": [{"type": "compaction", "input_tokens": 50_000, "output_tokens": 1000}, own]}),
            Some("0.1695"),
        ),
        (json!({"iterations": [own, advice("wise")]}), Some("0.0155")),
        (json!({"iterations": [own, advice("unheard-of")]}), None),
    ] {
        assert_eq!(
            cost_of(&gateway, &provider, Messages, with(more.clone()))
                .await
                .as_deref(),
            cost,
            "{more}"
        );
    }
    // The part of the last call that has a price counts.
    let expected = json!({"cache_write_tokens": 3000, "input_tokens": 72_000, "unpriced_calls": 1, "cost_usd": 0.24445});
    assert_fields(&gateway.totals("").await, expected);
}

#[tokio::test]
async fn chat_is_priced_by_length_and_tier_unless_the_provider_states_its_own_figure() {
    let provider = Provider::start();
    let variants = json!([
        {"above": 200_000, "input": 4, "output": 20},
        {"tier": "flex", "input": 1, "output": 5},
        {"hours": [[168, 168]], "input": 0, "output": 0},
    ]);
    let price = json!({"input": 2, "output": 10, "audio_input": 40, "variants": variants});
    let gateway = priced_at(&provider, Chat, price).await;
    let usage = |prompt: u32| json!({"prompt_tokens": prompt, "completion_tokens": 100});
    for (fields, cost) in [
        (json!({"usage": usage(200_000)}), "0.401"),
        (json!({"usage": usage(200_001)}), "0.802004"),
        (
            json!({"usage": usage(1000), "service_tier": "flex"}),
            "0.0015",
        ),
        (
            json!({"usage": usage(1000), "service_tier": "on_demand"}),
            "0.003",
        ),
        // Reasoning that only the total counts is output.
        (
            json!({"usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 2000}}),
            "0.012",
        ),
        (
            json!({"usage": {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": {"audio_tokens": 500}}}),
            "0.021",
        ),
        (
            json!({"usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.25}}),
            "0.25",
        ),
        (
            json!({"usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.01, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.2}}}),
            "0.21",
        ),
        (
            json!({"usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost_in_usd_ticks": 37_756_000}}),
            "0.0037756",
        ),
        (
            json!({"usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": "free"}}),
            "0.000012",
        ),
    ] {
        assert_eq!(
            cost_of(&gateway, &provider, Chat, fields.clone())
                .await
                .as_deref(),
            Some(cost),
            "{fields}"
        );
    }
}

#[tokio::test]
async fn an_unknown_price_is_unknown_and_never_zero() {
    let provider = Provider::start();
    let gateway = one_account(&provider).start().await;
    provider.once(
        "a",
        Reply::json(
            200,
            &json!({"model": "new", "choices": [{"message": {"content": "Hi"}}]}),
        ),
    );
    let answer = gateway.chat("main/new").await;
    assert_eq!(answer.served_by("a").header("x-brama-cost-usd"), None);
    assert_eq!(
        gateway.line("request_served", &answer).await["cost_usd"],
        Value::Null
    );
    assert_eq!(
        gateway.logged_requests("").await[0]["cost_usd"],
        Value::Null
    );
    assert_fields(
        &gateway.totals("").await,
        json!({"cost_usd": null, "unpriced_calls": 1}),
    );
    gateway
        .setup
        .run(&["keys", "usage"])
        .await
        .says("unknown")
        .says("no known price");

    // A deployment has no price of its own, but its answer names a model that has.
    let answer = gateway.chat("main/deployment").await;
    assert_eq!(answer.header("x-brama-cost-usd"), Some("0.01"));
}

#[tokio::test]
async fn a_plan_costs_nothing_shows_its_value_and_serves_a_key_with_no_dollars_left() {
    let world = World::new();
    let setup = priced(world.with_file(&Grant::fresh("a").flat()));
    let gateway = setup.set("clients.ci.budget_usd", 0).start().await;
    let answer = gateway.chat("main/m").await;
    assert_eq!(answer.served_by("a").header("x-brama-cost-usd"), Some("0"));
    assert_eq!(answer.header("x-brama-plan-value-usd"), Some("0.01"));
    assert_fields(
        &gateway.totals("").await,
        json!({"cost_usd": 0.0, "plan_value_usd": 0.01}),
    );
    gateway.chat("main/unpriced").await.served_by("a");
}

#[tokio::test]
async fn a_grant_at_a_metered_provider_costs_dollars_and_obeys_budgets() {
    let world = World::new();
    let setup =
        priced(world.with_file(&Grant::fresh("a").flat())).set("providers.main.metered", true);
    let gateway = setup.set("clients.ci.budget_usd", 0.01).start().await;

    let answer = gateway.chat("main/m").await;
    assert_eq!(
        answer.served_by("a").header("x-brama-cost-usd"),
        Some("0.01")
    );
    gateway.chat("main/m").await.refused("budget_exhausted");
}

#[tokio::test]
async fn a_call_that_waits_for_its_answer_is_not_free_after_a_crash() {
    for stream in [false, true] {
        let provider = Provider::start();
        provider.always(
            "a",
            match stream {
                true => Reply::stream(Chat.opening("id")).stall(),
                false => Reply::silence(),
            },
        );
        let setup = Setup::pool(&provider, "openai", &["a"]);
        let price = json!({"input": 1000, "output": 0});
        let mut gateway = setup.set("models.main/m.price", price).start().await;
        let mut request = Chat.request("main/m", &"word ".repeat(700));
        request["stream"] = stream.into();
        let _running = gateway.post(Chat.path()).json(&request).in_background();
        until("the call to be counted", async || {
            gateway.totals("").await["unfinished"] == 1
        })
        .await;

        gateway.kill();
        gateway.restart().await;

        let spent = gateway.own_key(&secret(CLIENT)).await["spent_usd"].take();
        assert!((1.0..1.1).contains(&spent.as_f64().unwrap()), "{spent}");
    }
}

#[tokio::test]
async fn a_slow_call_counts_once_under_its_model_and_a_slow_refusal_costs_nothing() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    for reply in [
        Reply::json(200, &Chat.answer("id", "Hello")),
        Reply::bad_request("No."),
    ] {
        let gate = Gate::default();
        provider.once("a", reply.after(&gate));
        let running = gateway.request(Chat, "main/new").in_background();
        until("the call to be counted", async || {
            gateway.totals("").await["unfinished"] == 1
        })
        .await;
        gate.open();
        running.await.unwrap();
    }

    let [row] = &gateway.usage_by("model", 2).await[..] else {
        panic!("not one row")
    };
    assert_fields(
        row,
        json!({"model": "main/new", "answered": 1, "failures": 1, "unfinished": 0, "input_tokens": 1000}),
    );
}

#[tokio::test]
async fn openais_hosted_tools_are_priced_by_their_uses() {
    let provider = Provider::start();
    let gateway = priced_at(&provider, Responses, json!({"input": 0, "output": 250})).await;
    let code = json!({"type": "code_interpreter_call", "container_id": "cntr_1"});
    for (output, cost) in [
        (
            json!([{"type": "file_search_call"}, {"type": "file_search_call"}]),
            "0.015",
        ),
        (json!([code, code]), "0.04"),
        (
            json!([{"type": "image_generation_call", "result": "AAAA"}]),
            "0.1764",
        ),
    ] {
        let found = cost_of(&gateway, &provider, Responses, json!({"output": output})).await;
        assert_eq!(found.as_deref(), Some(cost));
    }
    assert_eq!(gateway.totals("").await["unmeasured_calls"], 2);
}

#[tokio::test]
async fn a_grant_is_no_plan_where_the_answer_states_a_cost() {
    let world = World::new();
    let gateway = priced(world.with_file(&Grant::fresh("a").flat()))
        .start()
        .await;
    let mut answer = Chat.answer("id", "Hello");
    answer["usage"]["cost"] = 0.5.into();
    world.provider.always("a-T1", Reply::json(200, &answer));

    let answer = gateway.chat("main/m").await;
    assert_eq!(answer.header("x-brama-cost-usd"), Some("0.5"), "{answer:?}");
}
