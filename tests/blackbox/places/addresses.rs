//! Accounts with addresses of their own form one pool, and each address fails by itself.

use reqwest::Method;

use super::{in_session, tally};
use crate::support::*;

/// An account's id begins with `e` or `w`, for the region that it is in.
struct Regions {
    east: Provider,
    west: Provider,
}

impl Regions {
    fn start() -> Self {
        Self {
            east: Provider::start(),
            west: Provider::start(),
        }
    }

    fn of(&self, account: &str) -> &Provider {
        if account.starts_with('e') {
            &self.east
        } else {
            &self.west
        }
    }

    /// The provider `main`, which has no address itself. Its accounts serve in the order given.
    fn pool(&self, profile: &str, accounts: &[&str]) -> Setup {
        let mut setup = Setup::new().set("providers.main.profile", profile);
        for (id, priority) in accounts.iter().zip(1..) {
            let url = self.of(id).base_url(profile);
            let table = json!({"provider": "main", "base_url": url, "priority": priority});
            setup = (setup.set(&format!("accounts.{id}"), table))
                .secret(&format!("accounts.{id}.api_key"), id);
        }
        setup
    }

    fn azure(&self, accounts: &[&str]) -> Setup {
        self.pool("azure-openai", accounts)
    }

    #[track_caller]
    fn assert_no_key_strayed(&self) {
        for (region, letter) in [(&self.east, 'e'), (&self.west, 'w')] {
            for call in region.calls().iter().chain(&region.reads()) {
                assert!(call.account.starts_with(letter), "{call:?}");
            }
        }
    }
}

#[tokio::test]
async fn two_regions_share_the_load_with_or_without_an_address_for_the_provider() {
    let regions = Regions::start();
    let inheriting = Setup::pool(&regions.east, "azure-openai", &["e", "w"])
        .set("accounts.w.base_url", regions.west.base_url("azure-openai"));
    for setup in [regions.azure(&["e", "w"]), inheriting] {
        let gateway = setup.set("accounts.w.priority", 1).start().await;
        assert_eq!(tally(&gateway, "main/m", 4).await, "e=2 w=2");
        for account in ["e", "w", "e", "w"] {
            in_session(&gateway, account, "main/m")
                .await
                .served_by(account);
        }
    }
    regions.assert_no_key_strayed();
}

#[tokio::test]
async fn model_lists_usage_reports_and_checks_go_to_the_accounts_own_address() {
    let regions = Regions::start();
    regions.east.offers(&["m"]);
    regions.west.offers(&["m", "only-west"]);
    let setup = regions.pool("openai-compatible", &["e", "w"]).set(
        "providers.main.usage_url",
        format!("{}/usage", regions.east.url),
    );
    let gateway = setup.start().await;

    assert_eq!(gateway.routes().await, ["main/m", "main/only-west"]);
    gateway
        .chat("only-west")
        .await
        .served_by("w")
        .after_attempts(1);
    gateway.admin(Method::POST, "/v1/plan-usage").answer().await;
    assert!(!regions.east.readers("/usage").is_empty());
    assert!(!regions.west.readers("/usage").is_empty());

    let listed = regions.west.readers(Provider::MODELS).len();
    regions.west.once("w", Reply::bad_key());
    gateway.chat("only-west").await.served_by("e");
    until("the key's check", async || {
        regions.west.readers(Provider::MODELS).len() > listed
    })
    .await;
    regions.assert_no_key_strayed();
}

#[tokio::test]
async fn a_usage_report_elsewhere_gets_no_key_of_another_address() {
    let (regions, elsewhere) = (Regions::start(), Provider::start());
    let setup = Setup::pool(&regions.east, "azure-openai", &["e", "w"])
        .set("accounts.w.base_url", regions.west.base_url("azure-openai"))
        .set(
            "providers.main.usage_url",
            format!("{}/usage", elsewhere.url),
        );
    let gateway = setup.start().await;

    gateway.admin(Method::POST, "/v1/plan-usage").answer().await;
    let mut readers = elsewhere.readers("/usage");
    readers.dedup();
    assert_eq!(readers, ["e"]);
}

#[tokio::test]
async fn a_reload_moves_an_account_with_its_list_and_its_checks() {
    let (regions, moved) = (Regions::start(), Provider::start());
    regions.west.offers(&["old"]);
    moved.offers(&["new"]);
    let mut gateway = regions.pool("openai-compatible", &["w", "e"]).start().await;
    assert_eq!(gateway.routes().await, ["main/old"]);

    let url = moved.base_url("openai-compatible");
    (gateway.reconfigure(|setup| setup.set("accounts.w.base_url", url))).await;
    let reads = regions.west.reads().len();
    assert_eq!(gateway.routes().await, ["main/new"]);
    moved.once("w", Reply::bad_key());
    gateway.chat("main/new").await.served_by("e");
    gateway.until_served_by("w", Chat, "main/new").await;

    assert_eq!(
        (regions.west.calls().len(), regions.west.reads().len()),
        (0, reads)
    );
    regions.assert_no_key_strayed();
}

#[tokio::test]
async fn an_added_key_never_goes_to_the_address_of_another_account() {
    let regions = Regions::start();
    let mut gateway = regions.azure(&["e", "w"]).start().await;
    let body = json!({"subscription_id": "w2", "provider": "main", "api_key": secret("w2"), "priority": 0});
    let add = async |gateway: &Gateway| gateway.action("add", &body).answer().await;
    (add(&gateway).await.refused("state_conflict")).says("add it to the config with its base_url");

    let url = regions.west.base_url("azure-openai");
    (gateway.reconfigure(|setup| setup.set("providers.main.base_url", url))).await;
    assert!(add(&gateway).await.status < 300);
    gateway.chat("main/m").await.served_by("w2");

    let without = json!({"profile": "azure-openai"});
    (gateway.reconfigure(|setup| setup.set("providers.main", without))).await;
    gateway.chat("main/m").await.served_by("e");
    regions.assert_no_key_strayed();
}

#[tokio::test]
async fn a_region_that_is_down_costs_one_call_and_then_none_and_gets_its_traffic_back() {
    let regions = Regions::start();
    let east = ["e1", "e2", "e3", "e4"];
    for account in east {
        regions.east.always(account, Reply::outage());
    }
    let setup = regions.azure(&[&east[..], &["w"]].concat());
    let setup = setup.provider("spare", &Provider::start(), "openai", &["z"]);
    let gateway = setup
        .set("aliases.smart", json!(["main/m", "spare/m"]))
        .start()
        .await;

    for _ in 0..2 {
        gateway.chat("smart").await.served_by("w").after_attempts(2);
    }
    // A slow machine may reach the time of a probe.
    for name in ["smart", "main/m"] {
        until("a request that skips the region", async || {
            let answer = gateway.chat(name).await;
            answer.served_by("w").header("x-brama-attempts") == Some("1")
        })
        .await;
    }
    assert_eq!(regions.east.count("e4"), 0);
    gateway.report().await.assert_healthy("w");

    regions.east.decide("e3", Call::served);
    regions.east.decide("e4", Call::served);
    until("the region to serve again", async || {
        super::server(&gateway.chat("main/m").await).starts_with('e')
    })
    .await;
}

#[tokio::test]
async fn a_region_whose_every_account_has_failed_is_still_probed() {
    let regions = Regions::start();
    regions.east.once("e1", Reply::outage());
    regions.east.once("e2", Reply::outage());
    let gateway = regions.azure(&["e1", "e2", "w"]).start().await;

    assert_eq!(tally(&gateway, "main/m", 2).await, "w=2");
    gateway.until_served_by("e1", Chat, "main/m").await;
}

#[tokio::test]
async fn three_failures_end_the_walk_at_an_address_and_not_at_the_others() {
    let regions = Regions::start();
    let accounts = ["e1", "e2", "e3", "e4", "w1", "w2", "w3", "w4"];
    let fail_all_but = |spared: &str| {
        for id in accounts.into_iter().filter(|id| *id != spared) {
            regions.of(id).always(id, Reply::outage());
        }
    };
    fail_all_but("w3");
    let gateway = regions.azure(&accounts).start().await;
    gateway
        .chat("main/m")
        .await
        .served_by("w3")
        .after_attempts(6);

    fail_all_but("");
    let refusal = gateway
        .chat("main/m")
        .await
        .refused("dependency_unavailable");
    refusal.after_attempts(6);
}

#[tokio::test]
async fn a_deployment_that_one_region_lacks_is_served_by_the_other() {
    let regions = Regions::start();
    let missing = || Reply::error(404, "DeploymentNotFound", "No such deployment.");
    for account in ["e1", "e2"] {
        regions
            .east
            .decide(account, move |call| match call.json()["model"] == "m" {
                true => call.served(),
                false => missing(),
            });
    }
    let gateway = regions.azure(&["e1", "e2", "w"]).start().await;

    gateway
        .chat("main/new")
        .await
        .served_by("w")
        .after_attempts(2);
    gateway
        .chat("main/m")
        .await
        .served_by("e1")
        .after_attempts(1);
    gateway.report().await.assert_all_healthy();

    // The model exists, so the caller must not be told that it does not.
    regions.west.always("w", Reply::outage());
    gateway
        .chat("main/new")
        .await
        .refused("dependency_unavailable");
}

#[tokio::test]
async fn a_hint_that_one_address_refuses_still_reaches_the_other() {
    let regions = Regions::start();
    regions
        .east
        .decide("e", |call| match call.json().get("seed") {
            Some(_) => Reply::bad_request("Not at this version."),
            None => call.served(),
        });
    let setup = regions.azure(&["e", "w"]).set("accounts.w.priority", 1);
    let mut gateway = setup.set("aliases.smart", json!(["main/m"])).start().await;
    let mut body = Chat.request("smart", "Hi");
    body["seed"] = 7.into();

    for (account, attempts) in [("e", 2), ("w", 1), ("e", 1), ("w", 1)] {
        let answer = gateway.post(Chat.path()).json(&body).answer().await;
        answer.served_by(account).after_attempts(attempts);
    }
    assert!(
        regions
            .west
            .calls()
            .iter()
            .all(|call| call.json()["seed"] == 7)
    );

    let lesson = "refuses seed at the address of 'e'";
    gateway.setup.run(&["explain", "smart"]).await.says(lesson);
    gateway.stop().await;
    gateway.restart().await;
    gateway.setup.run(&["models"]).await.says(lesson);
}

#[tokio::test]
async fn a_plain_400_is_the_requests_fault_only_once_every_bedrock_region_has_given_it() {
    let provider = Provider::start();
    let mut setup = Setup::pool(&provider, "bedrock", &["a1", "a2", "b", "c"]);
    for (id, region) in [
        ("a1", "us-east-1"),
        ("a2", "us-east-1"),
        ("b", "eu-west-1"),
        ("c", "us-west-2"),
    ] {
        setup = setup.set(&format!("accounts.{id}.region"), region);
        provider.always(
            id,
            Reply::json(400, &json!({"message": "No such model here."})),
        );
    }
    let gateway = setup.start().await;

    let refusal = gateway
        .chat("main/amazon.nova-a")
        .await
        .refused("invalid_request");
    refusal.after_attempts(3);
    assert_eq!(provider.callers(), ["a1", "b", "c"]);

    let message = json!({"role": "assistant", "content": [{"text": "Hello"}]});
    let answer = json!({"output": {"message": message}, "stopReason": "end_turn",
        "usage": {"inputTokens": 1, "outputTokens": 1}});
    provider.always("c", Reply::json(200, &answer));
    gateway
        .chat("main/amazon.nova-b")
        .await
        .served_by("c")
        .after_attempts(3);
}

#[tokio::test]
async fn spent_accounts_at_two_addresses_do_not_end_a_running_conversation() {
    let regions = Regions::start();
    let setup = regions.pool("anthropic", &["e1", "w1", "e2"]);
    let gateway = setup.start().await;
    let turn = || in_session(&gateway, "one", "main/m");
    turn().await.served_by("e1");
    for spent in ["e1", "w1"] {
        let reply = Reply::bad_request("The balance is too low.");
        regions.of(spent).always(spent, reply);
    }

    turn().await.served_by("e2").after_attempts(3);
}
