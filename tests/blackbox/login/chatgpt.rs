//! Sign in with ChatGPT.

use super::authority::{query, redirect};
use super::*;

const PLAN: &str = "chatgpt.tokens.use.direct";

async fn world() -> World {
    World::with("chatgpt", |_, setup| setup).await
}

#[tokio::test]
async fn the_first_sign_in_registers_a_client_that_then_refreshes_the_grant() {
    let world = world().await;
    let mut terminal = world.login(&["plan"]);
    let address = terminal.address().await;
    assert_eq!(address.path(), "/discovered");
    let asked = query(&address);
    assert_eq!(asked["client_id"], "dynamic_agent_client");
    assert_eq!(asked["agent_name_hint"], "Brama");
    assert_eq!(asked["resource"], "https://api.openai.com/v1");
    assert!(asked["scope"].ends_with(PLAN), "{asked:?}");
    assert!(asked["redirect_uri"].ends_with("/auth/callback"));
    visit(&world.authority.approve(&address)).await;
    terminal.succeeds().await;
    world.assert_serves_with("plan", "access-1").await;

    let expired = Reply::error(401, "token_expired", "Expired.");
    world.provider.once("access-1", expired);
    world.assert_serves_with("plan", "access-2").await;
    let refresh = &world.authority.script().posts[1].fields;
    assert_eq!(refresh["client_id"], "issued-to-one");
}

#[tokio::test]
async fn the_host_id_is_a_uuid_that_stays_the_same() {
    let world = world().await;
    let mut hosts = Vec::new();
    for _ in 0..2 {
        let address = world.login(&[]).address().await;
        hosts.push(query(&address)["ext_agent_host_id"].clone());
    }
    assert_eq!(hosts[0], hosts[1]);
    assert_eq!(hosts[0], world.gateway.setup.read("state/host.id").trim());
    let id = uuid::Uuid::parse_str(hosts[0].strip_prefix("urn:uuid:").unwrap());
    assert_eq!(id.unwrap().get_version_num(), 4);
}

#[tokio::test]
async fn a_sign_in_that_withholds_the_plan_adds_no_account() {
    let world = world().await;
    world.authority.script().tokens = json!({"scope": "openid email offline_access"});
    world.approved(&[]).await.0.fails().await.says(PLAN);
    world.assert_no_account().await;
}

#[tokio::test]
async fn a_registration_that_issues_no_client_is_not_exchanged() {
    let world = world().await;
    let mut terminal = world.login(&[]);
    visit(&redirect(&terminal.address().await, &[("code", "code")])).await;
    terminal.fails().await.says("no issued client");
    assert_eq!(world.authority.script().posts.len(), 0);
}

#[tokio::test]
async fn renewing_an_account_uses_its_client_and_registers_no_other() {
    let world = world().await;
    world.sign_in("one", &["plan"]).await;
    let (terminal, address) = world.approved(&["plan"]).await;
    let asked = query(&address);
    assert_eq!(asked["client_id"], "issued-to-one");
    assert!(asked.contains_key("ext_agent_host_id") && !asked.contains_key("agent_name_hint"));
    terminal.succeeds().await;
    world.assert_serves_with("plan", "access-2").await;

    let mut terminal = world.login(&["plan"]);
    let other = [("code", "code"), ("client_id", "issued-to-two")];
    visit(&redirect(&terminal.address().await, &other)).await;
    terminal.fails().await.says("another client");
}

#[tokio::test]
async fn a_flow_that_the_provider_lacks_names_the_missing_key() {
    let output = world().await.login(&["--device"]).fails().await;
    output.says("oauth.device_url");
}
