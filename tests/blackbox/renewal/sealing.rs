//! Brama's own grants rest sealed under the master key.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::world::*;
use crate::support::*;

const KEY_FILE: &str = "state/master.key";

#[tokio::test]
async fn no_token_or_added_key_rests_in_the_clear() {
    let world = World::new();
    let mut document = Grant::expired("a").flat();
    document["note"] = json!("a-private-field");
    let mut gateway = world.with_file(&document).start().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    let key = json!({"subscription_id": "k", "provider": "main", "api_key": secret("k")});
    assert_eq!(gateway.verdict("add", &key).await["ok"], true);

    let needles = [SECRET_MARK, &hex::encode(SECRET_MARK), "a-private-field"];
    gateway.stop_and_assert_nowhere(&needles).await;
    let generated = (!Database::is_default()).then_some(KEY_FILE);
    for name in generated.into_iter().chain([Gateway::JOURNAL]) {
        let permissions = fs::metadata(gateway.setup.path(name))
            .unwrap()
            .permissions();
        assert_eq!(permissions.mode() & 0o077, 0, "{name}");
    }
}

#[tokio::test]
async fn a_wrong_or_missing_master_key_stops_the_start_and_destroys_nothing() {
    let world = World::new();
    let mut gateway = world
        .with_file(&Grant::expired("a").flat())
        .on_sqlite()
        .start()
        .await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    gateway.stop().await;
    let (setup, right) = (&gateway.setup, gateway.setup.read(KEY_FILE));

    for wrong in ["5a".repeat(32), "5a".repeat(20), "zy".repeat(32)] {
        setup.write(KEY_FILE, &wrong);
        let output = setup.refuses_to_start().await;
        assert_absent(&wrong, "the error", &output.says("master").text());
        assert_eq!(setup.read(KEY_FILE), wrong);
    }
    fs::remove_file(setup.path(KEY_FILE)).unwrap();
    setup.refuses_to_start().await.says("master");
    assert!(!setup.path(KEY_FILE).exists(), "a new key was generated");

    setup.write(KEY_FILE, right);
    gateway.restart().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    gateway.act("refresh", "a", "refreshed").await;
    assert_eq!(world.tokens.presented(), ["a-R1", "a-R2"]);
}

#[tokio::test]
async fn a_configured_master_key_is_the_one_used_and_is_never_copied() {
    let (world, key) = (World::new(), "c4".repeat(32));
    let setup = world.with_file(&Grant::expired("a").flat());
    let mut gateway = setup.master_key(&key).start().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");

    gateway.restart().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    gateway.stop_and_assert_nowhere(&[&key]).await;
    assert!(!gateway.setup.path(KEY_FILE).exists());
    gateway.setup.write("master", "c5".repeat(32));
    gateway.setup.refuses_to_start().await.says("master");
}
