//! Client keys: made, listed, limited and revoked.

use reqwest::Method;

use super::admin::assert_fields;
use crate::support::*;

#[tokio::test]
async fn a_key_is_shown_once_and_every_record_names_it_by_name_only() {
    let (provider, collector) = (Provider::start(), Collector::start());
    let setup = Setup::pool(&provider, "openai", &["a"]).traced(&collector);
    let mut gateway = setup.start().await;

    let printed = gateway.printed(&["keys", "create", "app"]).await;
    let key = printed.trim_end();
    assert!(key.len() >= 32 && !key.contains(char::is_whitespace));
    gateway.chat_as(key, "main/m").await.served_by("a");
    let (stem, _) = key.split_at(key.len() - 1);
    let mistyped = gateway.chat_as(&format!("{stem}!"), "main/m").await;
    mistyped.refused("unauthenticated");

    let shown = [
        format!("{mistyped:?}"),
        gateway.printed(&["keys", "list"]).await,
        gateway.printed(&["keys", "list", "--json"]).await,
        gateway.printed(&["keys", "revoke", "app"]).await,
        gateway.admin_json("/v1/admin/requests").await.to_string(),
        gateway.scrape().await.text,
        format!("{:?}", provider.last_call()),
    ];
    assert!(shown[1].contains("app") && shown[1].contains("ci"));
    for kind in ["key_create", "key_revoke"] {
        let line = gateway.journal(kind, 1).await.remove(0).to_string();
        assert!(line.contains("\"app\""), "{line}");
    }
    let (_, tail) = stem.split_at(stem.len() - 16);
    gateway.stop_and_assert_nowhere(&[tail]).await;
    assert_absent(tail, "what was shown", &shown.join("\n"));
    assert_absent(tail, "the telemetry", &collector.dump());
}

#[tokio::test]
async fn a_key_and_its_revocation_bind_at_once_and_outlive_a_crash_and_a_reload() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let kept = gateway.create_key(json!({"name": "kept"})).await;
    let lost = gateway.create_key(json!({"name": "lost"})).await;
    gateway.chat_as(&lost, "main/m").await.served_by("a");
    let check = async |gateway: &Gateway| {
        (gateway.chat_as(&lost, "main/m").await).refused("unauthenticated");
        gateway.chat_as(&kept, "main/m").await.served_by("a");
    };

    let revoke = gateway.admin(Method::POST, "/v1/admin/keys/revoke");
    let revoked = revoke.json(&json!({"name": "lost"})).answer().await;
    assert_eq!(revoked.status, 200, "{revoked:?}");
    check(&gateway).await;
    gateway.restart().await;
    check(&gateway).await;
    gateway.reconfigure(|setup| setup).await;
    check(&gateway).await;
    let expected = json!({"source": "created", "revoked": true});
    assert_fields(&gateway.listed_key("lost").await, expected);
}

#[tokio::test]
async fn a_name_in_use_is_not_taken_over_and_a_client_key_opens_no_admin_route() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let key = gateway.create_key(json!({"name": "app"})).await;

    for name in ["app", "ci"] {
        let again = gateway.new_key(&json!({"name": name})).answer().await;
        again.refused("state_conflict");
    }
    for name in ["nobody", "ci"] {
        let output = gateway.setup.run(&["keys", "revoke", name]).await;
        assert!(!output.status.success(), "{output:?}");
    }
    for path in ["keys", "keys/revoke"] {
        let request = gateway.post_as(&key, &format!("/v1/admin/{path}"), &json!({"name": "app"}));
        request.answer().await.refused("forbidden");
    }
    for path in ["keys", "usage", "requests", "providers", "explain?model=m"] {
        let path = format!("/v1/admin/{path}");
        gateway.get(&path).answer().await.refused("forbidden");
        gateway.probe(&path).await.refused("unauthenticated");
    }
    gateway.chat_as(&key, "main/m").await.served_by("a");
    gateway.chat("main/m").await.served_by("a");
}

#[tokio::test]
async fn a_key_reaches_only_its_models_and_accounts_even_when_those_fail() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a", "b"])
        .provider("spare", &provider, "openai", &["z"])
        .set("aliases.smart", json!(["spare/m1", "main/m1"]));
    let gateway = setup.start().await;
    let create = "keys create app --model main/m* --model smart --account b";
    let key = gateway.printed(&Vec::from_iter(create.split(' '))).await;
    let key = key.trim_end();
    let expected = json!({"models": ["main/m*", "smart"], "accounts": ["b"]});
    assert_fields(&gateway.listed_key("app").await, expected);

    // The same words from another client must not draw this one to that client's account.
    gateway.chat("main/m1").await.served_by("a");
    gateway.chat_as(key, "main/m1").await.served_by("b");
    gateway.chat_as(key, "smart").await.served_by("b");
    gateway.chat_as(key, "main/n").await.refused("forbidden");
    provider.once("b", Reply::rate_limit(600));
    for code in ["provider_rate_limited", "subscription_unavailable"] {
        gateway.chat_as(key, "main/m1").await.refused(code);
    }
    assert_eq!(provider.callers(), ["a", "b", "b", "b"]);
}

#[tokio::test]
async fn a_second_opinion_and_a_token_count_stay_within_the_keys_accounts() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "anthropic", &["a", "b"]);
    let gateway = setup.set("clients.ci.accounts", json!(["b"])).start().await;
    provider.always("b", Reply::bad_request("No."));

    (gateway.ask(Messages, "main/m").await).refused("invalid_request");
    let count = gateway.post("/v1/messages/count_tokens");
    count.json(&Messages.request("main/m", "Hi")).answer().await;
    assert_eq!(provider.callers(), ["b", "b"]);
}

#[tokio::test]
async fn a_burst_gets_the_keys_rate_and_no_more_and_slows_no_other_client() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let key = json!({"name": "app", "requests_per_minute": 2});
    let key = gateway.create_key(key).await;

    let burst = (0..8).map(|_| gateway.chat_as(&key, "main/m"));
    let answers = futures_util::future::join_all(burst).await;
    let refused: Vec<_> = answers.iter().filter(|found| found.status != 200).collect();
    assert_eq!((refused.len(), provider.calls().len()), (6, 2));
    for answer in refused {
        let refusal = answer.refused("client_rate_limited").before_dispatch();
        assert!(matches!(refusal.retry_after, Some(1..=60)), "{refusal:?}");
    }
    gateway.chat("main/m").await.served_by("a");
    gateway.report().await.assert_all_healthy();

    gateway.reconfigure(|setup| setup).await;
    (gateway.chat_as(&key, "main/m").await).refused("client_rate_limited");
}

#[tokio::test]
async fn an_edited_key_leaves_neither_its_old_value_nor_its_new_one_in_any_record() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let mut gateway = setup.env("BRAMA_LOG", "trace").start().await;
    let edit = |setup: Setup| {
        (setup.secret("clients.ci.key", "next")).set("clients.ci.models", json!(["main/m"]))
    };
    gateway.reconfigure(edit).await;

    let stale = gateway.chat("main/m").await;
    stale.refused("unauthenticated");
    (gateway.chat_as(&secret("next"), "main/m").await).served_by("a");
    let listed = gateway.listed_key("ci").await;
    assert_eq!(listed["models"], json!(["main/m"]));
    assert_absent(SECRET_MARK, "what was shown", &format!("{stale:?}{listed}"));
    gateway.stop_and_assert_nowhere(&[SECRET_MARK]).await;
}
