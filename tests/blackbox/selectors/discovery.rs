//! Learning from each account which models it has.

use crate::renewal::world::OFTEN;
use crate::support::*;

#[tokio::test]
async fn a_list_is_read_once_when_first_needed_and_never_for_configured_models() {
    let (provider, gate) = (Provider::start(), Gate::default());
    provider.lists(Reply::models(&["m"]).after(&gate));
    let gateway = Setup::pool(&provider, "ollama", &["a"])
        .provider("named", &provider, "ollama", &["b"])
        .set("providers.named.models", json!(["n"]))
        .start()
        .await;
    gateway.chat("main/m").await.served_by("a");
    assert_eq!(provider.reads().len(), 0);

    let crowd = ["m", "any", "m", "best"].map(|name| gateway.request(Chat, name).in_background());
    until("the list to be read", async || !provider.reads().is_empty()).await;
    gateway.round_trips().await;
    gate.open();
    for request in crowd {
        assert_eq!(request.await.unwrap().status, 200);
    }
    assert_eq!(gateway.routes().await, ["main/m", "named/n"]);
    assert_eq!(provider.readers(Provider::MODELS), ["a"]);
}

#[tokio::test]
async fn each_account_is_asked_with_its_own_credential_and_the_lists_are_joined() {
    let provider = Provider::start();
    provider.on_read(Provider::MODELS, |read| {
        Reply::models(&["shared", &format!("only-{}", read.account)])
    });
    provider.always("a", Reply::unknown_model());
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    assert_eq!(
        gateway.routes().await,
        ["main/only-a", "main/only-b", "main/shared"]
    );
    gateway.chat("only-b").await.served_by("b");
}

/// Anthropic's list of `total` models, seven to a page whatever the limit asked for.
fn page(read: &Call, total: usize) -> Reply {
    if read.header("anthropic-version").is_none() {
        return Reply::bad_request("anthropic-version is required.");
    }
    let after = url::form_urlencoded::parse(read.query.as_bytes())
        .find(|(name, _)| name == "after_id")
        .map(|(_, id)| id.strip_prefix("m&").unwrap().parse::<usize>().unwrap());
    let first = after.map_or(0, |after| after + 1);
    let names: Vec<_> = (first..total).take(7).map(|n| format!("m&{n}")).collect();
    let rows: Vec<_> = names.iter().map(|name| json!({"id": name})).collect();
    let more = first + names.len() < total;
    let page = json!({"data": rows, "has_more": more, "last_id": names.last()});
    Reply::json(200, &page)
}

#[tokio::test]
async fn every_page_of_a_list_is_read() {
    let provider = Provider::start();
    provider.on_read(Provider::MODELS, |read| page(read, 25));
    let gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;

    assert_eq!(gateway.routes().await.len(), 25);
    assert_eq!(provider.reads().len(), 4);
    gateway.ask(Messages, "m&24").await.routed_to("main/m&24");
}

#[tokio::test]
async fn a_list_without_end_is_given_up_and_not_passed_off_as_whole() {
    let provider = Provider::start();
    provider.on_read(Provider::MODELS, |read| page(read, usize::MAX));
    let gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;

    assert_eq!(gateway.models().await["ok"], false);
    assert!(provider.reads().len() <= 200);
}

#[tokio::test]
async fn each_providers_shape_of_list_is_understood() {
    let provider = Provider::start();
    provider.on_read(Provider::MODELS, |read| {
        let list = match &*read.account {
            "gemini" => json!({"data": [{"id": "models/flash"}]}),
            "openrouter" => json!({"data": [{"id": "vendor/model:free"}]}),
            _ => json!({"models": [{"slug": "shown", "visibility": "list"},
                                   {"slug": "internal", "visibility": "hide"}]}),
        };
        Reply::json(200, &list)
    });
    let profiles = ["chatgpt", "codex", "gemini", "openrouter"];
    let tokens = TokenEndpoint::start();
    let setup = profiles.iter().fold(Setup::new(), |setup, name| {
        (setup.provider(name, &provider, name, &[name]))
            .set(&format!("providers.{name}.oauth"), tokens.config())
    });

    assert_eq!(
        setup.start().await.routes().await,
        [
            "chatgpt/shown",
            "codex/shown",
            "gemini/flash",
            "openrouter/vendor/model:free"
        ]
    );
}

#[tokio::test]
async fn the_timer_refreshes_a_list_and_no_request_waits_for_it() {
    let provider = Provider::start();
    provider.offers(&["old"]);
    let setup = Setup::pool(&provider, "ollama", &["a"]);
    let gateway = setup.set("maintenance.interval", OFTEN).start().await;
    assert_eq!(gateway.routes().await, ["main/old"]);

    let gate = Gate::default();
    provider.lists(Reply::models(&["new"]).after(&gate));
    let before = provider.reads().len();
    until("a refresh", async || provider.reads().len() > before).await;
    gateway.chat("any").await.routed_to("main/old");
    assert_eq!(gateway.routes().await, ["main/old"]);

    gate.open();
    until("the new list", async || {
        gateway.routes().await == ["main/new"]
    })
    .await;
    gateway.chat("any").await.routed_to("main/new");
}

#[tokio::test]
async fn an_account_that_the_ledger_refuses_is_not_asked_for_its_list() {
    let provider = Provider::start();
    provider.offers(&["m"]);
    provider.once("spent", Reply::balance_spent());
    provider.once("refused", Reply::bad_key());
    let accounts = ["retired", "spent", "refused", "well"];
    let gateway = Setup::pool(&provider, "ollama", &accounts).start().await;
    gateway.order("retire", "retired").await;
    gateway.chat("main/m").await.served_by("well");

    gateway.chat("any").await.served_by("well");
    assert_eq!(gateway.routes().await, ["main/m"]);
    gateway.maintain().await;
    let mut readers = provider.readers(Provider::MODELS);
    readers.dedup();
    assert_eq!(readers, ["well"]);
}
