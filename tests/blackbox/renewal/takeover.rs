//! A grant file is taken over once. Only a really new grant in it replaces Brama's own.

use super::world::*;
use crate::support::*;

#[tokio::test]
async fn the_file_is_left_as_it_was_and_no_copy_of_it_replaces_the_rotated_grant() {
    let (world, grant) = (World::new(), Grant::expired("a"));
    let mut gateway = world.with_file(&grant.flat()).start().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    assert_eq!(gateway.setup.read("a.json"), grant.flat().to_string());

    let later_expiry = Grant::fresh("a").claude();
    for copy in [
        grant.flat().to_string(),
        format!("{:#}\n", grant.flat()),
        later_expiry.to_string(),
    ] {
        gateway.setup.write("a.json", copy);
        gateway.maintain().await;
        gateway.restart().await;
        assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    }
    assert_eq!(world.tokens.presented(), ["a-R1"]);
}

#[tokio::test]
async fn the_file_may_be_deleted_once_it_is_taken_over() {
    let world = World::new();
    let mut gateway = world.with_file(&Grant::fresh("a").flat()).start().await;
    gateway.chat("main/m").await.served_by("a");

    std::fs::remove_file(gateway.setup.path("a.json")).unwrap();
    gateway.restart().await;
    gateway.maintain().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T1");
}

#[tokio::test]
async fn a_new_grant_replaces_the_rotated_one_and_the_first_file_never_comes_back() {
    let (world, first) = (World::new(), Grant::expired("a").flat());
    let mut gateway = world.with_file(&first).start().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");

    for document in [Grant::fresh("new").flat(), first] {
        gateway.setup.write("a.json", document.to_string());
        gateway.restart().await;
        assert_eq!(world.token_used(&gateway, "a").await, "new-T1");
    }
    assert_eq!(world.tokens.presented(), ["a-R1"]);
}

#[tokio::test]
async fn a_new_file_heals_a_dead_account_without_a_restart() {
    let world = World::new();
    world.disown("a");
    let gateway = world.with_file(&Grant::fresh("a").flat()).start().await;
    let answer = gateway.chat("main/m").await;
    answer.refused(REAUTHORIZE).after_attempts(1);
    assert_eq!(answer.header("x-brama-fixer"), Some("person"));

    (gateway.setup).write("a.json", Grant::fresh("new").flat().to_string());
    gateway.until_served_by("a", Chat, "main/m").await;
    assert_eq!(world.provider.callers(), ["a-T1", "new-T1"]);
    gateway.report().await.assert_healthy("a");
}

#[tokio::test]
async fn a_half_written_file_harms_nothing_and_is_never_quoted() {
    let world = World::new();
    let mut gateway = world.with_file(&Grant::fresh("a").flat()).start().await;
    gateway.chat("main/m").await.served_by("a");

    let torn = format!(r#"{{"access_token": "{}", "refr"#, secret("new-T1"));
    gateway.setup.write("a.json", torn);
    gateway.restart().await;
    gateway.maintain().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T1");
    gateway.stop_and_assert_nowhere(&[SECRET_MARK]).await;
}

#[tokio::test]
async fn a_file_that_holds_no_grant_stops_the_first_start_without_being_quoted() {
    let setup = World::new().with_file(&json!({"mcpOAuth": secret("a")}));
    let output = setup.refuses_to_start().await;
    assert_absent(SECRET_MARK, "the error", &output.says("a.json").text());
}
