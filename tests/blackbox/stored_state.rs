//! Backing the ledger up, moving it to PostgreSQL, and opening every format that was released.

mod full_disk;
mod long_history;
mod restore;
mod sample;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use self::sample::{Sample, setup};
use crate::renewal::world::World;
use crate::support::*;

const LEDGER: &str = "state/ledger.sqlite";
const BACKUP: &str = "backup.sqlite";
/// A fixture for each released format.
const FORMATS: [&str; 4] = ["ledger-1", "ledger-2", "ledger-3", "ledger-4"];

fn fixture(name: &str) -> (Vec<u8>, Sample) {
    let stem = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/blackbox/fixtures")
        .join(name);
    let read = |extension| fs::read(stem.with_extension(extension)).unwrap();
    (
        read("sqlite"),
        serde_json::from_slice(&read("json")).unwrap(),
    )
}

async fn filled(setup_of: impl Fn(&World) -> Setup) -> (World, Gateway, Sample) {
    let world = World::new();
    let gateway = setup_of(&world).start().await;
    let sample = Sample::make(&world, &gateway).await;
    (world, gateway, sample)
}

async fn back_up(gateway: &Gateway) -> Vec<u8> {
    gateway
        .setup
        .run(&["state", "backup", BACKUP])
        .await
        .succeeded();
    fs::read(gateway.setup.path(BACKUP)).unwrap()
}

async fn assert_opens_whole(ledger: &[u8], sample: &Sample) {
    let world = World::new();
    let setup = setup(&world).on_sqlite().master_key(&sample.master_key);
    setup.write(LEDGER, ledger);
    sample.assert_whole(&world, &setup.start().await).await;
}

async fn assert_moves_whole(ledger: &[u8], sample: &Sample) {
    let world = World::new();
    let setup = setup(&world)
        .on(&Database::new())
        .master_key(&sample.master_key);
    setup.write(BACKUP, ledger);
    setup.run(&["state", "restore", BACKUP]).await.succeeded();
    assert!(setup.path(BACKUP).exists());
    sample.assert_whole(&world, &setup.start().await).await;
}

async fn assert_refused(setup: &Setup, args: &[&str], words: &str) {
    let output = setup.run(args).await;
    assert_eq!(output.says(words).status.code(), Some(1), "{output:?}");
}

#[tokio::test]
async fn a_backup_of_a_running_gateway_is_a_private_ledger_that_holds_everything() {
    let (_world, gateway, sample) = filled(setup).await;
    let (backup, file) = (back_up(&gateway).await, gateway.setup.path(BACKUP));

    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o077, 0);
    for needle in [SECRET_MARK, MASTER_KEY] {
        assert_absent(needle, "the backup", &gateway.setup.read(BACKUP));
    }
    let contents = Ledger::in_file(&file).await.contents().await;
    assert_eq!(contents, gateway.setup.ledger().await.contents().await);
    for (table, rows) in contents {
        // Only format 2 wrote to this one, and its fixture has rows there.
        assert_eq!(rows.is_empty(), table == "usage_hours", "{table}");
    }
    gateway.chat("main/m").await.served_by("a");
    assert_opens_whole(&backup, &sample).await;

    if let Some(stem) = std::env::var_os("BRAMA_KEEP_LEDGER") {
        sample.keep(&file, Path::new(&stem)).await;
    }
}

#[tokio::test]
async fn a_backup_overwrites_no_file_and_leaves_none_when_it_fails() {
    let setup = Setup::pool(&Provider::start(), "openai", &["a"]);
    assert_refused(&setup, &["state", "backup", BACKUP], "database").await;
    assert!(!setup.path(BACKUP).exists());

    let gateway = setup.start().await;
    gateway.setup.write(BACKUP, "precious");
    for file in [BACKUP, "missing/backup.sqlite"] {
        assert_refused(&gateway.setup, &["state", "backup", file], file).await;
    }
    assert_eq!(gateway.setup.read(BACKUP), "precious");
}

#[tokio::test]
async fn a_move_needs_a_database_to_move_to() {
    let setup = Setup::new().on_sqlite();
    assert_refused(&setup, &["state", "move"], "server.database").await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_move_carries_every_row_even_of_a_killed_gateway_and_sets_its_file_aside() {
    let (_world, mut gateway, sample) =
        filled(|world| setup(world).on_sqlite().master_key(MASTER_KEY)).await;
    let before = gateway.setup.ledger().await.contents().await;
    let database = Database::new();
    gateway.kill();
    gateway.edit(|setup| setup.on(&database));

    gateway.setup.run(&["state", "move"]).await.succeeded();
    assert_eq!(gateway.setup.ledger().await.contents().await, before);
    assert!(!gateway.setup.path(LEDGER).exists());
    let aside = gateway.setup.path("state/ledger.sqlite.moved");
    assert_eq!(Ledger::in_file(&aside).await.contents().await, before);

    let world = World::new();
    let node = setup(&world).on(&database).start().await;
    sample.assert_whole(&world, &node).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_backup_of_postgresql_is_restored_into_an_empty_database() {
    let (_world, gateway, sample) = filled(|world| setup(world).on(&Database::new())).await;
    assert_moves_whole(&back_up(&gateway).await, &sample).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_refused_move_changes_neither_side() {
    let (_world, mut gateway, _) =
        filled(|world| setup(world).on_sqlite().master_key(MASTER_KEY)).await;
    let (empty, used) = (Database::new(), Database::new());
    Setup::new().on(&used).start().await.stop().await;
    let held = Ledger::at(&used.url).await.contents().await;
    let command = ["state", "move"];

    gateway.edit(|setup| setup.on(&empty));
    assert_refused(&gateway.setup, &command, "already running").await;
    gateway.stop().await;
    let mut ledger = Ledger::in_file(&gateway.setup.path(LEDGER)).await;
    let before = ledger.contents().await;
    ledger.close().await;

    gateway.edit(|setup| setup.on(&used));
    assert_refused(&gateway.setup, &command, "already holds a ledger").await;
    assert_eq!(Ledger::at(&used.url).await.contents().await, held);

    gateway.edit(|setup| setup.on(&empty).master_key(&"5a".repeat(32)));
    assert_refused(&gateway.setup, &command, "master key").await;
    gateway.edit(|setup| setup.master_key(MASTER_KEY));
    gateway
        .setup
        .write("notes.txt", "not a ledger\n".repeat(500));
    for file in ["notes.txt", "missing.sqlite"] {
        assert_refused(&gateway.setup, &["state", "move", "--from", file], file).await;
    }

    gateway.setup.run(&command).await.succeeded();
    assert_eq!(gateway.setup.ledger().await.contents().await, before);
}

#[tokio::test]
async fn a_ledger_of_each_released_format_opens_whole() {
    for (ledger, sample) in FORMATS.map(fixture) {
        assert_opens_whole(&ledger, &sample).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: see .ci/with-postgres.sh"]
async fn a_ledger_of_each_released_format_moves_whole() {
    for (ledger, sample) in FORMATS.map(fixture) {
        assert_moves_whole(&ledger, &sample).await;
    }
}

#[tokio::test]
async fn a_backup_of_each_released_format_is_whole_and_migrates_nothing() {
    for (ledger, sample) in FORMATS.map(fixture) {
        let setup = Setup::new().on_sqlite();
        setup.write(LEDGER, ledger);
        let state_of = async |file| {
            let mut ledger = Ledger::in_file(&setup.path(file)).await;
            let migrations = ledger.texts("SELECT description FROM _sqlx_migrations");
            (migrations.await, ledger.contents().await)
        };
        let before = state_of(LEDGER).await;

        setup.run(&["state", "backup", BACKUP]).await.succeeded();
        assert_opens_whole(&fs::read(setup.path(BACKUP)).unwrap(), &sample).await;
        assert_eq!(state_of(LEDGER).await, before);
        assert_eq!(state_of(BACKUP).await, before);
    }
}

#[tokio::test]
async fn a_ledger_from_a_newer_brama_is_neither_copied_in_part_nor_opened() {
    let mut gateway = Setup::new().on_sqlite().start().await;
    gateway.stop().await;
    let next =
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                SELECT MAX(version) + 1, 'next', TRUE, x'00', 0 FROM _sqlx_migrations";
    gateway.setup.ledger().await.run(next).await;

    assert_refused(&gateway.setup, &["state", "backup", BACKUP], "newer Brama").await;
    assert!(!gateway.setup.path(BACKUP).exists());
    gateway.setup.refuses_to_start().await.says("newer Brama");
}
