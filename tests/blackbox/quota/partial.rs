//! A report that could not be read in full is still a report.

use super::plans::*;
use crate::renewal::world::assert_says;
use crate::support::*;

#[track_caller]
fn usage_error(report: &Report, since: Moment) -> &Value {
    let impact = "one subscription usage report";
    report.only_error("brama.subscriptions.usage", impact, "a", since)
}

#[tokio::test]
async fn a_failed_read_keeps_the_old_reading_marked_stale_beside_an_envelope() {
    let provider = Provider::start();
    let (old, new) = (Window::new(40, DAY), Window::new(55, DAY));
    provider.reports([("a", old.report()), ("b", old.report())]);
    let gateway = metered(&provider, "openai", &["a", "b"]).start().await;
    let before = gateway.plan_usage().await;

    for (failure, fleet_code) in [
        (Reply::outage(), Some("infra_down")),
        (Reply::throttled(), Some("rate_limit")),
        (Reply::hang_up(), Some("infra_down")),
        (Reply::html(200, "RAW-PAGE"), None),
        (Reply::json(200, &json!({"greeting": "RAW-PAGE"})), None),
        (Reply::forbidden(), None),
    ] {
        let since = Moment::now();
        provider.reports([("a", failure), ("b", new.report())]);
        for report in [gateway.plan_usage().await, gateway.report().await] {
            let error = usage_error(&report, since);
            assert!(
                fleet_code.is_none_or(|code| error["error_code"] == code),
                "{error}"
            );
            assert_absent("RAW-PAGE", "the error", &error.to_string());
            assert_eq!(report.limits("a"), before.limits("a"));
            assert!(report.stale("a") && !report.stale("b"));
            report.assert_window("b", "7d", new);
            report.assert_all_healthy();
        }
        gateway.chat("main/m").await.served_by("a");
    }

    provider.reports([("a", new.report()), ("b", new.report())]);
    let report = gateway.plan_usage().await;
    assert_eq!((&report.0["ok"], report.stale("a")), (&json!(true), false));
    report.assert_window("a", "7d", new);
}

#[tokio::test]
async fn an_account_that_was_never_read_has_an_error_and_no_figures() {
    let (provider, since) = (Provider::start(), Moment::now());
    let echo = Reply::error(500, "api_error", &format!("Lost {}.", secret("a")));
    provider.reports([("a", echo)]);
    let mut gateway = metered(&provider, "openai", &["a"]).start().await;

    let report = gateway.plan_usage().await;
    assert_says(&usage_error(&report, since)["detail"], "Lost");
    assert!(report.limits("a").is_empty());
    gateway.stop_and_assert_nowhere(&[SECRET_MARK]).await;
}

#[tokio::test]
async fn the_reading_and_the_reason_remain_in_the_ledger() {
    let provider = Provider::start();
    provider.reports([("a", Window::new(40, DAY).report())]);
    let mut gateway = metered(&provider, "openai", &["a"]).start().await;
    gateway.plan_usage().await;
    provider.reports([("a", Reply::outage())]);
    let before = gateway.plan_usage().await;
    gateway.stop().await;

    provider.reports([("a", Reply::silence())]);
    gateway.restart().await;
    let after = gateway.report().await;
    assert_eq!(after.limits("a"), before.limits("a"));
    assert!(after.stale("a"));
    assert_eq!(after.0["errors"], before.0["errors"]);
    assert_says(&after.0["errors"][0]["detail"], "Busy right now.");
}
