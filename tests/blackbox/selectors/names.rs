//! What selectors, aliases and bare names stand for.

use super::two_routes;
use crate::renewal::world::{Accounts, World};
use crate::support::*;

#[tokio::test]
async fn an_alias_falls_back_in_its_own_order_and_changes_only_the_model() {
    let provider = Provider::start();
    let setup = two_routes(&provider).set("aliases.fast", json!(["two/unlisted", "one/m"]));
    let gateway = setup.start().await;

    for request in [
        Chat.request("fast", "Hi"),
        Chat.stream_request("fast", "Hi"),
    ] {
        let ask = || gateway.post(Chat.path()).json(&request).answer();
        provider.once("b", Reply::outage());
        (ask().await.routed_to("one/m"))
            .served_by("a")
            .after_attempts(2);
        let mut expected = request.clone();
        expected["model"] = json!("m");
        assert_eq!(provider.last_call().text(), expected.to_string());

        gateway.forgive("b").await;
        ask().await.routed_to("two/unlisted").after_attempts(1);
    }
}

#[tokio::test]
async fn best_is_its_alias_which_also_leads_any() {
    let provider = Provider::start();
    let setup = two_routes(&provider).set("aliases.best", json!(["two/n"]));
    let gateway = setup.start().await;

    for selector in ["best", "any"] {
        gateway.chat(selector).await.routed_to("two/n");
    }
    provider.once("b", Reply::rate_limit(600));
    gateway.chat("best").await.refused("provider_rate_limited");
    assert_eq!(provider.count("a"), 0);
    (gateway.chat("any").await.routed_to("one/m")).after_attempts(1);
}

#[tokio::test]
async fn without_its_alias_best_is_any() {
    let provider = Provider::start();
    let gateway = two_routes(&provider).start().await;

    for (down, route) in [("a", "two/n"), ("b", "one/m")] {
        for account in ["a", "b"] {
            provider.decide(account, move |call| {
                if account == down {
                    Reply::outage()
                } else {
                    call.served()
                }
            });
        }
        gateway.chat("best").await.routed_to(route);
        gateway.chat("any").await.routed_to(route);
    }
}

#[tokio::test]
async fn selectors_serve_each_dialect() {
    for dialect in Dialect::ALL {
        let provider = Provider::start();
        let setup = Setup::pool(&provider, dialect.profile(), &["a"]);
        let gateway = setup.set("providers.main.models", json!(["m"]));
        let gateway = gateway.start().await;

        gateway.ask(dialect, "best").await.routed_to("main/m");
        let stream = gateway.stream(dialect, "best").answer().await;
        assert_eq!(
            stream.routed_to("main/m").events(),
            events(&dialect.stream("id-of-a", "Hello"))
        );
    }
}

#[tokio::test]
async fn a_selector_never_picks_a_paid_model_that_the_config_does_not_name() {
    let provider = Provider::start();
    provider.offers(&["costly"]);
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    assert_eq!(gateway.routes().await, ["main/costly"]);

    for selector in ["best", "any", "any-vision-capable"] {
        let refusal = gateway.chat(selector).await.refused("invalid_request");
        refusal.before_dispatch().says("models");
    }
    assert_eq!(provider.calls().len(), 0);
    gateway.chat("costly").await.routed_to("main/costly");
}

#[tokio::test]
async fn discovered_models_count_for_plans_and_local_servers() {
    let world = World::new();
    world.provider.offers(&["found"]);
    for setup in [
        world.with_file(&Grant::fresh("a").flat()),
        Setup::pool(&world.provider, "ollama", &["a"]),
        Setup::pool(&world.provider, "openai-compatible", &["a"]),
    ] {
        let gateway = setup.start().await;
        gateway.chat("any").await.routed_to("main/found");
    }
}

#[tokio::test]
async fn a_compatible_host_at_a_public_address_is_not_taken_for_a_free_server() {
    let (provider, proxy) = (Provider::start(), ClosedPort::new());
    let gateway = Setup::pool(&provider, "openai-compatible", &["a"])
        .set("providers.main.base_url", "https://paid.invalid/v1")
        .env("HTTPS_PROXY", &proxy.url)
        .start()
        .await;

    let answer = gateway.chat("any").await;

    answer.refused("invalid_request").says("'any' has no model");
}

#[tokio::test]
async fn a_plans_discovered_model_is_not_billed_to_a_key_of_the_same_provider() {
    let world = World::new();
    world.provider.offers(&["found"]);
    world.provider.always("a-T1", Reply::rate_limit(600));
    let setup = world.with_file(&Grant::fresh("a").flat()).spare_key("paid");
    let gateway = setup.start().await;

    gateway.chat("any").await.refused("provider_rate_limited");
    assert_eq!(world.provider.count("paid"), 0);
    gateway.chat("main/found").await.served_by("paid");
}

#[tokio::test]
async fn a_selector_never_picks_a_model_that_cannot_chat() {
    let offered = [
        "dall-e-3",
        "nomic-embed-text:latest",
        "omni-moderation-latest",
        "text-embedding-3-small",
        "tts-1",
        "whisper-1",
        "zephyr",
    ];
    let provider = Provider::start();
    provider.offers(&offered);
    provider.always("a", Reply::unknown_model());
    provider.always("b", Reply::unknown_model());
    let gateway = Setup::pool(&provider, "ollama", &["a"])
        .provider("named", &provider, "openai", &["b"])
        .set("providers.named.models", json!(offered))
        .start()
        .await;

    gateway.chat("any").await.refused("invalid_request");
    assert_eq!(provider.models_called(), ["zephyr", "zephyr"]);
}

#[tokio::test]
async fn vision_is_known_from_metadata_a_well_known_name_or_the_config() {
    let modalities = |input| json!({"input_modalities": input, "output_modalities": ["text"]});
    let rows = json!([
        {"id": "blind", "architecture": modalities(json!(["text"]))},
        {"id": "described", "architecture": modalities(json!(["text", "image"]))},
        {"id": "gpt-4o"}, {"id": "named"}, {"id": "unknown"},
    ]);
    let provider = Provider::start();
    provider.lists(Reply::json(200, &json!({"data": rows})));
    provider.always("a", Reply::unknown_model());
    let setup = Setup::pool(&provider, "openai-compatible", &["a"]);
    let setup = setup.set("providers.main.vision_models", json!(["named"]));
    let gateway = setup.start().await;

    (gateway.chat("any-vision-capable").await).refused("invalid_request");
    let mut tried = provider.models_called();
    tried.sort();
    assert_eq!(tried, ["described", "gpt-4o", "named"]);
}

#[tokio::test]
async fn a_task_walks_its_own_list_and_no_further() {
    let provider = Provider::start();
    provider.once("b", Reply::outage());
    let setup = two_routes(&provider).set("tasks.review", json!(["two/n", "two/other"]));
    let gateway = setup.start().await;

    gateway.chat("task:review").await.routed_to("two/other");
    gateway.forgive("b").await;
    gateway.chat("task:review").await.routed_to("two/n");
    provider.always("b", Reply::balance_spent());
    (gateway.chat("task:review").await).refused("provider_quota_exhausted");
    assert_eq!(provider.count("a"), 0);
}

#[tokio::test]
async fn a_selector_with_no_candidate_says_what_to_configure() {
    let provider = Provider::start();
    let gateway = two_routes(&provider).start().await;

    for (selector, key) in [
        ("task:review", "tasks"),
        ("any-vision-capable", "images = true"),
    ] {
        let answer = gateway.chat(selector).await;
        let refusal = answer.refused("invalid_request").before_dispatch();
        refusal.says(key);
        let envelope = &gateway.line("dispatch_refused", &answer).await["envelope"];
        assert_eq!(envelope["failure_point"], "brama.dispatch.model-selection");
        assert_eq!(envelope["error_code"], "not_found");
    }
    assert_eq!(provider.calls().len(), 0);
}

#[tokio::test]
async fn a_bare_name_needs_exactly_one_provider_that_offers_it() {
    let provider = Provider::start();
    provider.offers(&["found", "m"]);
    let setup = two_routes(&provider).provider("three", &provider, "openai", &["c"]);
    let gateway = setup.start().await;

    let refused = async |name| {
        let answer = gateway.chat(name).await;
        answer.refused("invalid_request").before_dispatch()
    };
    refused("m").await.says("one/m").says("three/m");
    refused("nowhere").await.says("nowhere");
    assert_eq!(provider.calls().len(), 0);

    gateway.chat("n").await.routed_to("two/n");
    gateway.chat("found").await.routed_to("three/found");
}

#[tokio::test]
async fn an_alias_or_a_bare_name_may_stand_for_an_embedding_model() {
    let provider = Provider::start();
    provider.always(
        "a",
        Reply::json(200, &json!({"object": "list", "data": []})),
    );
    let gateway = two_routes(&provider)
        .set("providers.one.models", json!(["text-embedding-3-small"]))
        .set("aliases.vectors", json!(["one/text-embedding-3-small"]))
        .start()
        .await;

    for name in ["vectors", "text-embedding-3-small"] {
        let request = gateway.post("/v1/embeddings");
        let answer = request
            .json(&json!({"model": name, "input": "Hi"}))
            .answer();
        answer.await.routed_to("one/text-embedding-3-small");
    }
}

#[tokio::test]
async fn a_retired_alias_is_refused_with_the_name_of_its_replacement() {
    let provider = Provider::start();
    let gateway = two_routes(&provider)
        .set("aliases.swift", json!(["one/m"]))
        .set("aliases.old", json!({"replaced_by": "swift"}))
        .start()
        .await;

    let refusal = gateway.chat("old").await.refused("invalid_request");
    refusal.before_dispatch().says("swift");
    assert_eq!(provider.calls().len(), 0);
}

#[tokio::test]
async fn a_dangling_name_in_an_alias_or_a_task_stops_the_start() {
    let provider = Provider::start();
    for (key, value) in [
        ("aliases.fast", json!(["one/m", "absent/m"])),
        ("aliases.old", json!({"replaced_by": "absent"})),
        ("tasks.review", json!(["absent/m"])),
    ] {
        let setup = two_routes(&provider).set(key, value);
        let output = setup.refuses_to_start().await;
        output.says("brama.toml:").says("absent");
    }
}
