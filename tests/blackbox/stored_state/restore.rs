//! `brama state restore`.

use super::*;

const RESTORE: [&str; 3] = ["state", "restore", BACKUP];
const REPLACE: [&str; 4] = ["state", "restore", BACKUP, "--replace"];

#[tokio::test]
async fn a_backup_of_each_format_is_restored_whole_but_only_with_its_master_key() {
    for format in FORMATS {
        let ((ledger, sample), world) = (fixture(format), World::new());
        let setup = setup(&world).on_sqlite().master_key(&"7".repeat(64));
        setup.write(BACKUP, ledger);
        assert_refused(&setup, &RESTORE, "master key").await;
        assert!(!setup.path(LEDGER).exists());

        let setup = setup.master_key(&sample.master_key);
        setup.run(&RESTORE).await.succeeded();
        sample.assert_whole(&world, &setup.start().await).await;
    }
}

#[tokio::test]
async fn a_present_ledger_is_set_aside_whole_and_only_when_that_is_asked_for() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a", "b"])
        .on_sqlite()
        .start()
        .await;
    let backup = back_up(&gateway).await;
    gateway.order("retire", "a").await;
    assert_refused(&gateway.setup, &REPLACE, "already running").await;
    gateway.kill();

    assert_refused(&gateway.setup, &RESTORE, "--replace").await;
    gateway.setup.write(BACKUP, &backup[..backup.len() / 2]);
    assert_refused(&gateway.setup, &REPLACE, BACKUP).await;
    gateway.setup.write(BACKUP, backup);
    let output = gateway.setup.run(&REPLACE).await;
    gateway.restart().await;
    gateway.chat("main/m").await.served_by("a");
    gateway.stop().await;

    let folder = output
        .succeeded()
        .stdout
        .trim_end_matches(['.', '\n'])
        .rsplit(' ')
        .next()
        .unwrap();
    let former = format!("{folder}/ledger.sqlite");
    gateway
        .setup
        .run(&["state", "restore", &former, "--replace"])
        .await
        .succeeded();
    gateway.restart().await;
    gateway.chat("main/m").await.served_by("b");
}

#[tokio::test]
async fn a_key_that_has_ended_since_the_backup_does_not_work_again() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]).on_sqlite();
    let mut gateway = setup.start().await;
    let mut keys = Vec::new();
    for name in ["kept", "revoked", "rotated"] {
        keys.push(gateway.create_key(json!({"name": name})).await);
    }
    back_up(&gateway).await;
    for command in [["keys", "revoke", "revoked"], ["keys", "rotate", "rotated"]] {
        gateway.setup.run(&command).await.succeeded();
    }
    gateway.stop().await;

    for _ in 0..2 {
        let output = gateway.setup.run(&REPLACE).await;
        output.succeeded().says("now revoked: revoked, rotated.");
    }

    gateway.restart().await;
    for (key, status) in keys.iter().zip([200, 401, 401]) {
        let request = gateway.post_as(key, Chat.path(), &Chat.request("main/m", "Hi"));
        assert_eq!(request.answer().await.status, status);
    }
}
