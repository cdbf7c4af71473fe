//! A ledger so large that its history is checked only after the start.

use std::fs;

use super::{LEDGER, filled, sample::Sample, setup};
use crate::renewal::world::*;
use crate::support::*;

const PAGE: usize = 4096;

/// Also returns where the root of `table` lies in the file.
async fn large_ledger(table: &str) -> (Vec<u8>, Sample, usize) {
    let (_world, mut gateway, sample) = filled(|world| local(world, MASTER_KEY)).await;
    gateway.stop().await;
    let mut ledger = gateway.setup.ledger().await;
    let (now, numbers) = (
        now_ms(),
        "WITH RECURSIVE numbers (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM numbers LIMIT 20000)",
    );
    let history = format!(
        "{numbers} INSERT INTO usage_hours SELECT {now}, 'c' || n, 'x', 'y', 1, 0, 9, 0, 9, 0 FROM numbers;
         {numbers} INSERT INTO pins SELECT -n, 'first', 'm' || (n % 7), {now} - n FROM numbers"
    );
    ledger.run(&history).await;
    let root = format!("SELECT CAST(rootpage AS TEXT) FROM sqlite_schema WHERE name = '{table}'");
    let root: usize = ledger.texts(&root).await[0].parse().unwrap();
    ledger.close().await;
    let file = fs::read(gateway.setup.path(LEDGER)).unwrap();
    (file, sample, (root - 1) * PAGE)
}

fn local(world: &World, key: &str) -> Setup {
    setup(world).on_sqlite().master_key(key)
}

#[tokio::test]
async fn budgets_pins_and_blocks_bind_from_the_start() {
    let (ledger, sample, _) = large_ledger("facts").await;
    super::assert_opens_whole(&ledger, &sample).await;
}

#[tokio::test]
async fn damage_to_its_state_stops_the_start() {
    let (mut ledger, _, root) = large_ledger("client_keys").await;
    ledger[root..root + PAGE].fill(0xAB);
    let setup = local(&World::new(), MASTER_KEY);
    setup.write(LEDGER, &ledger);
    setup.refuses_to_start().await.says("is damaged");
    assert!(fs::read(setup.path(LEDGER)).unwrap() == ledger);
}

#[tokio::test]
async fn damage_to_its_history_is_reported_and_the_file_is_left_byte_for_byte() {
    let (mut ledger, _, root) = large_ledger("usage_hours").await;
    ledger[root..root + PAGE].fill(0xAB);
    let world = World::new();
    let setup = local(&world, MASTER_KEY);
    setup.write(LEDGER, &ledger);
    let mut gateway = setup.start().await;

    gateway.act("refresh", "a", "failed").await;
    gateway.chat("keys/m").await.served_by("added");
    let line = &gateway.until_logged("ledger_failing", 1).await[0];
    assert_says(&line["detail"], "ledger.sqlite is damaged");
    assert_eq!(gateway.probe("/readyz").await.json()["ledger"], "failing");
    gateway.stop().await;
    assert!(world.tokens.presented().is_empty());
    assert!(fs::read(gateway.setup.path(LEDGER)).unwrap() == ledger);
}
