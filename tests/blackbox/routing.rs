//! Which provider and account a route reaches.

use crate::support::*;

#[tokio::test]
async fn every_api_key_profile_serves_with_its_own_key() {
    let profiles = [
        "openai",
        "anthropic",
        "gemini",
        "openrouter",
        "deepseek",
        "groq",
        "mistral",
        "xai",
        "azure-openai",
        "ollama",
        "openai-compatible",
    ];
    let provider = Provider::start();
    let setup = (profiles.iter()).fold(Setup::new(), |setup, name| {
        setup.provider(name, &provider, name, &[name])
    });
    let gateway = setup.start().await;

    for name in profiles {
        let dialect = if name == "anthropic" { Messages } else { Chat };
        gateway
            .ask(dialect, &format!("{name}/m"))
            .await
            .served_by(name);
        let call = provider.last_call();
        assert_eq!(call.account, name);
        assert_eq!(
            call.header("api-key").is_some(),
            name == "azure-openai",
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_local_server_needs_no_key() {
    for profile in ["ollama", "openai-compatible"] {
        let provider = Provider::start();
        let setup = Setup::pool(&provider, profile, &[]).set("accounts.local.provider", "main");
        setup.start().await.chat("main/m").await.served_by("local");
        assert_eq!(provider.last_call().header("authorization"), None);
    }
}

#[tokio::test]
async fn a_route_splits_at_its_first_slash_and_its_model_stays_text() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openrouter", &["a"]).start().await;

    for model in ["vendor/model:free", r#"m","stream":true,"x":"\"#, "modèle"] {
        gateway.chat(&format!("main/{model}")).await.served_by("a");
        assert_eq!(provider.last_call().json(), Chat.request(model, "Hi"));
    }
}

#[tokio::test]
async fn a_route_is_never_served_by_another_provider() {
    let provider = Provider::start();
    provider.always("a", Reply::rate_limit(600));
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup
        .provider("spare", &provider, "openai", &["b"])
        .start()
        .await;

    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");
    assert_eq!(provider.callers(), ["a"]);
}

#[tokio::test]
async fn accounts_are_tried_by_priority_and_not_by_name() {
    let provider = Provider::start();
    provider.once("z", Reply::outage());
    provider.once("a", Reply::outage());
    let gateway = Setup::pool(&provider, "openai", &["z", "a", "m"])
        .start()
        .await;

    gateway
        .chat("main/m")
        .await
        .served_by("m")
        .after_attempts(3);
    assert_eq!(provider.callers(), ["z", "a", "m"]);
}

#[tokio::test]
async fn equal_priorities_share_the_load() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a", "b", "reserve"]);
    let gateway = setup.set("accounts.b.priority", 1).start().await;

    for n in 0..40 {
        let request = gateway.prompt(Chat, "main/m", &format!("Conversation {n}"));
        assert_eq!(request.answer().await.status, 200);
    }
    let counts = ["a", "b", "reserve"].map(|account| provider.count(account));
    assert!(
        counts[0] >= 8 && counts[1] >= 8 && counts[2] == 0,
        "{counts:?}"
    );
}

#[tokio::test]
async fn a_walk_stops_at_max_attempts() {
    let accounts = ["a", "b", "c", "d"];
    let provider = Provider::start();
    for account in accounts {
        provider.always(account, Reply::rate_limit(600));
    }
    let setup = Setup::pool(&provider, "openai", &accounts);
    let gateway = setup.set("limits.max_attempts", 2).start().await;

    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited")
        .after_attempts(2);
    assert_eq!(provider.callers(), ["a", "b"]);
}

#[tokio::test]
async fn the_model_list_holds_the_configured_routes_that_the_client_may_use() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .provider("private", &provider, "openai", &["b"])
        .set("providers.main.models", json!(["large", "small"]))
        .set("providers.private.models", json!(["hidden"]))
        .set("clients.ci.models", json!(["main/*"]))
        .start()
        .await;

    let list = gateway.get("/v1/models").answer().await.json();
    let ids: Vec<_> = list["data"]
        .as_array()
        .unwrap()
        .iter()
        .map(|model| &model["id"])
        .collect();
    assert_eq!(ids, ["main/large", "main/small"]);
    assert_eq!(list["object"], "list");
}
