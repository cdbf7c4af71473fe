//! `brama accounts usage`.

use super::plans::*;
use crate::support::*;

/// The line of the table that holds `figure`.
#[track_caller]
fn row<'a>(output: &'a Output, figure: &str) -> &'a str {
    let found = output.stdout.lines().find(|line| line.contains(figure));
    found.unwrap_or_else(|| panic!("`{figure}` is missing from {output:?}"))
}

#[tokio::test]
async fn each_window_has_a_bar_and_a_reset_time() {
    let provider = Provider::start();
    let (low, high) = (
        Window::new(20, 2 * DAY + 1800),
        Window::new(85, 3 * DAY + 1800),
    );
    provider.reports([("alice", low.report()), ("bob", high.report())]);
    let gateway = metered(&provider, "openai", &["alice", "bob"])
        .start()
        .await;

    let table = gateway.setup.run(&["accounts", "usage"]).await;
    assert!(table.status.success(), "{table:?}");
    let filled = |row: &str| row.matches(['█', '#']).count();
    let (alice, bob) = (row(&table, "20%"), row(&table, "85%"));
    assert!(alice.contains("alice") && alice.contains("7d"), "{alice}");
    assert!(
        0 < filled(alice) && filled(alice) < filled(bob),
        "{table:?}"
    );
    assert!(bob.contains(&high.instant()) || bob.contains("3d"), "{bob}");

    let printed = gateway.setup.run(&["accounts", "usage", "--json"]).await;
    assert!(printed.status.success(), "{printed:?}");
    Report(serde_json::from_str(&printed.stdout).unwrap()).assert_window("bob", "7d", high);
}

#[tokio::test]
async fn a_partial_report_is_printed_with_its_stale_reading_and_fails_the_command() {
    let provider = Provider::start();
    provider.reports([("a", Window::new(40, DAY).report())]);
    let gateway = metered(&provider, "openai", &["a"]).start().await;
    gateway.plan_usage().await;
    provider.reports([("a", Reply::error(503, "api_error", "Down.\u{1b}[2J"))]);

    let table = gateway.setup.run(&["accounts", "usage"]).await;
    assert_eq!(table.status.code(), Some(1), "{table:?}");
    assert!(row(table.says("Down."), "40%").contains("stale"));
    assert_absent("\u{1b}[2J", "the table", &table.text());

    let printed = gateway.setup.run(&["accounts", "usage", "--json"]).await;
    assert_eq!(printed.status.code(), Some(1), "{printed:?}");
    assert!(Report(serde_json::from_str(&printed.stdout).unwrap()).stale("a"));
}
