//! The device code flow.

use std::time::Duration;

use super::authority::USER_CODE;
use super::*;

#[tokio::test]
async fn polling_outlasts_a_pending_answer_and_an_outage_and_the_grant_serves() {
    let world = World::start().await;
    world.authority.refuse_once(400, "authorization_pending");
    world.authority.refuse_once(503, "server_error");
    let output = world.login(&["work"]).succeeds().await;
    output
        .says(&format!("{}/activate", world.authority.url))
        .says(USER_CODE)
        .says("(HTTP 503); still trying");
    assert_eq!(world.authority.script().posts.len(), 3);
    world.assert_serves_with("work", "access-1").await;
}

#[tokio::test]
async fn slow_down_adds_five_seconds_between_polls() {
    let world = World::start().await;
    world.authority.refuse_once(429, "slow_down");
    world.login(&[]).succeeds().await;
    let posts = &world.authority.script().posts;
    assert!(posts[1].at - posts[0].at >= Duration::from_secs(6));
}

#[tokio::test]
async fn an_interval_of_zero_does_not_flood_the_provider() {
    let world = World::start().await;
    world.authority.script().offer = json!({"interval": 0});
    world.authority.refuse_once(400, "authorization_pending");
    world.login(&[]).succeeds().await;
    let posts = &world.authority.script().posts;
    assert!(posts[1].at - posts[0].at >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_denial_or_an_expired_code_stops_the_polling() {
    let world = World::start().await;
    for (code, words) in [("access_denied", "declined"), ("expired_token", "expired")] {
        world.authority.refuse_once(400, code);
        world.login(&[]).fails().await.says(words);
    }
    assert_eq!(world.authority.script().posts.len(), 2);
    world.assert_no_account().await;
}

#[tokio::test]
async fn the_code_expires_on_time_and_a_strange_offer_stays_inert() {
    let world = World::start().await;
    let complete = format!("{}/go?code=", world.authority.url);
    world.authority.script().offer = json!({
        "expires_in": 1,
        "interval": u64::MAX,
        "user_code": "AB\u{1b}[2J",
        "verification_uri_complete": format!("{complete}\u{1b}[2J"),
    });
    let output = world.login(&[]).fails().await;
    output.says(&complete).says("the code expired");
    assert_eq!(world.authority.script().posts.len(), 0);
}
