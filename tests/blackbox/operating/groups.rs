//! Actions on all of a provider's accounts, at the revision they were counted at.

use super::admin::assert_fields;
use crate::{renewal::world::assert_says, support::*};

async fn two_pools(provider: &Provider) -> Gateway {
    let setup = Setup::pool(provider, "openai", &["a", "b"]);
    let setup = setup.provider("spare", provider, "openai", &["z"]);
    setup.start().await
}

/// The body of an action on `main` as it is now.
async fn counted(gateway: &Gateway) -> Value {
    let revision = &gateway.report().await.0["revisions"]["main"];
    json!({"provider": "main", "revision": revision, "reason": "moving house"})
}

async fn states(gateway: &Gateway) -> [Value; 3] {
    let report = gateway.report().await;
    ["a", "b", "z"].map(|id| report.account(id)["state"].clone())
}

#[tokio::test]
async fn a_group_is_unblocked_retired_and_reinstated_and_other_pools_are_left_alone() {
    let provider = Provider::start();
    provider.once("a", Reply::balance_spent());
    provider.once("b", Reply::rate_limit(600));
    provider.once("z", Reply::balance_spent());
    let gateway = two_pools(&provider).await;
    gateway.chat("main/m").await;
    gateway.chat("spare/m").await;
    let before = ["blocked", "partly_blocked", "blocked"];
    assert_eq!(states(&gateway).await, before);

    for (verb, state) in [
        ("unblock", "ready"),
        ("retire", "retired"),
        ("reinstate", "ready"),
    ] {
        let verdict = gateway.verdict(verb, &counted(&gateway).await).await;
        assert_eq!(verdict["ok"], true, "{verdict}");
        assert_eq!(Report(verdict).ids(), ["a", "b"]);
        assert_eq!(states(&gateway).await, [state, state, "blocked"]);
        let served = gateway.chat("main/m").await.status == 200;
        assert_eq!(served, state == "ready");
    }
    for line in gateway.journal("subscription_retire", 2).await {
        assert!(line.to_string().contains("moving house"), "{line}");
    }
}

#[tokio::test]
async fn a_group_that_changed_since_it_was_counted_is_not_touched() {
    let provider = Provider::start();
    let mut gateway = two_pools(&provider).await;
    let conflicts = async |gateway: &Gateway, body: Value| {
        let before = states(gateway).await;
        for verb in ["retire", "reinstate", "unblock"] {
            let answer = gateway.action(verb, &body).answer().await;
            answer.refused("state_conflict");
        }
        assert_eq!(states(gateway).await, before);
    };

    let body = counted(&gateway).await;
    gateway.order("retire", "b").await;
    conflicts(&gateway, body).await;

    let body = counted(&gateway).await;
    let joined = |setup: Setup| setup.provider("main", &provider, "openai", &["a", "b", "c"]);
    gateway.reconfigure(joined).await;
    conflicts(&gateway, body).await;
}

#[tokio::test]
async fn traffic_and_changes_elsewhere_leave_a_revision_good() {
    let provider = Provider::start();
    let gateway = two_pools(&provider).await;
    let (body, whole) = (counted(&gateway).await, gateway.report().await);

    provider.once("a", Reply::rate_limit(600));
    provider.once("b", Reply::bad_key());
    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");
    gateway.order("retire", "z").await;
    assert_ne!(gateway.report().await.0["revision"], whole.0["revision"]);
    assert_eq!(gateway.verdict("retire", &body).await["ok"], true);
}

#[tokio::test]
async fn of_several_operators_with_one_revision_only_one_acts() {
    let gateway = two_pools(&Provider::start()).await;
    let body = counted(&gateway).await;

    let racing = (0..6).map(|_| gateway.action("retire", &body).answer());
    let answers = futures_util::future::join_all(racing).await;
    let mut statuses: Vec<_> = answers.iter().map(|answer| answer.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409]);
}

#[tokio::test]
async fn a_group_action_needs_a_revision_and_the_command_prints_it() {
    let gateway = two_pools(&Provider::start()).await;
    let revision = counted(&gateway).await["revision"].clone();
    let revision = revision.as_str().unwrap();
    let retire = ["accounts", "retire", "--provider", "main"];

    let bare = gateway.action("retire", &json!({"provider": "main"}));
    let refusal = bare.answer().await.refused("invalid_request");
    refusal.says("revision");
    let preview = gateway.setup.run(&retire).await;
    assert!(!preview.says(revision).status.success());
    assert_eq!(states(&gateway).await, ["ready"; 3]);

    let confirmed = [&retire[..], &["--revision", revision]].concat();
    gateway.printed(&confirmed).await;
    assert_eq!(states(&gateway).await, ["retired", "retired", "ready"]);
    assert!(!gateway.setup.run(&confirmed).await.status.success());
}

#[tokio::test]
async fn an_account_retired_by_name_stays_retired_with_its_reason_through_a_groups_actions() {
    let mut gateway = two_pools(&Provider::start()).await;
    let leak = json!({"subscription_id": "a", "reason": "its key leaked"});
    gateway.verdict("retire", &leak).await;

    let verdict = gateway.verdict("retire", &counted(&gateway).await).await;
    assert_fields(&verdict, json!({"result": "retired", "changed": 1}));
    gateway.restart().await;
    let verdict = gateway.verdict("reinstate", &counted(&gateway).await).await;
    assert_fields(&verdict, json!({"result": "reinstated", "changed": 1}));
    assert_says(
        &verdict["detail"],
        "a: unchanged; not retired with this group",
    );
    assert_eq!(gateway.report().await.cause("a"), "its key leaked");
    gateway.chat("main/m").await.served_by("b");

    gateway.act("reinstate", "a", "reinstated").await;
    gateway.act("reinstate", "a", "unchanged").await;
    gateway.act("unblock", "a", "unchanged").await;
    let verdict = gateway.verdict("reinstate", &counted(&gateway).await).await;
    assert_fields(&verdict, json!({"result": "unchanged", "changed": 0}));
}
