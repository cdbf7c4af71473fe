//! When a usage reading sets a block, and when it lifts one.

use super::plans::*;
use crate::renewal::world::OFTEN;
use crate::support::*;

#[tokio::test]
async fn the_next_poll_lifts_a_block_whose_quota_has_come_back() {
    let (provider, spent) = (Provider::start(), Window::new(100, 3 * DAY));
    provider.reports([("a", Reply::outage())]);
    provider.once("a", spent.refusal());
    let setup = metered(&provider, "openai", &["a"]).set("maintenance.interval", OFTEN);
    let mut gateway = setup.start().await;
    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");

    provider.reports([("a", spent.report())]);
    let block = gateway.until_read("a").await.block("a");
    assert_eq!(block.blocked_until_ms, spent.resets_at * 1000);

    provider.reports([("a", Window::new(0, 7 * DAY).report())]);
    gateway.until_unblocked("a").await;
    assert_eq!(provider.calls().len(), 1);
    gateway.chat("main/m").await.served_by("a");

    provider.reports([("a", Reply::outage())]);
    gateway.stop().await;
    gateway.restart().await;
    gateway.chat("main/m").await.served_by("a");
}

#[tokio::test]
async fn a_reading_requested_before_the_refusal_does_not_lift_its_block() {
    let (provider, gate) = (Provider::start(), Gate::default());
    let free = Window::new(0, 7 * DAY).report();
    provider.reports([("a", free.clone())]);
    provider.once("a", Window::new(100, 3 * DAY).refusal());
    let gateway = metered(&provider, "openai", &["a"]).start().await;
    gateway.plan_usage().await;

    provider.reports([("a", free.after(&gate))]);
    let before = provider.reads().len();
    let (report, ()) = tokio::join!(gateway.plan_usage(), async {
        until("the read to begin", async || {
            provider.reads().len() > before
        })
        .await;
        gateway
            .chat("main/m")
            .await
            .refused("provider_rate_limited");
        gate.open();
    });
    assert_eq!(report.blocks("a").len(), 1);
    (gateway.chat("main/m").await).refused("subscription_unavailable");

    gateway.plan_usage().await.assert_healthy("a");
    gateway.chat("main/m").await.served_by("a");
}

#[tokio::test]
async fn a_reading_lifts_only_the_block_that_it_speaks_of() {
    let provider = Provider::start();
    let (free, spent) = (Window::new(0, 7 * DAY), Window::new(100, 3 * DAY));
    let report = |body| Reply::json(200, &body);
    let overage = Reply::error(429, "rate_limit_error", "No overage left.")
        .header("retry-after", 120_000)
        .header("anthropic-ratelimit-unified-status", "rejected")
        .header("anthropic-ratelimit-unified-overage-status", "rejected")
        .header("anthropic-ratelimit-unified-7d-status", "allowed");
    let cases = [
        ("failed", spent.refusal(), Reply::outage()),
        (
            "half-free",
            spent.refusal(),
            report(json!({"five_hour": free.claude(), "seven_day": spent.claude()})),
        ),
        (
            "no-figures",
            spent.refusal(),
            report(json!({"rate_limit": {"primary_window": null, "secondary_window": null}})),
        ),
        (
            "overage",
            overage,
            report(json!({"seven_day": Window::new(40, DAY).claude()})),
        ),
        (
            "uncapped",
            Reply::balance_spent(),
            report(json!({"data": {"limit": null, "limit_remaining": null, "usage": 3}})),
        ),
        (
            "still-empty",
            Reply::balance_spent(),
            report(json!({"is_available": false, "balance_infos": []})),
        ),
        (
            "topped-up",
            Reply::balance_spent(),
            report(json!({"is_available": true, "balance_infos": [{"total_balance": "5.00"}]})),
        ),
    ];
    let ids = cases.each_ref().map(|(id, ..)| *id);
    provider.on_read(USAGE, |_| Reply::outage());
    let gateway = metered(&provider, "openai", &ids).start().await;
    gateway.plan_usage().await;
    for (id, refusal, _) in &cases {
        provider.once(id, refusal.clone());
    }
    gateway.chat("main/m").await;
    assert_eq!(provider.callers(), ids);

    provider.reports(cases.map(|(id, _, report)| (id, report)));
    let report = gateway.plan_usage().await;
    let lifted: Vec<_> = (ids.into_iter().filter(|id| report.blocks(id).is_empty())).collect();
    assert_eq!(lifted, ["topped-up"]);
}

#[tokio::test]
async fn a_full_shared_window_blocks_the_account_unless_credits_carry_it() {
    let provider = Provider::start();
    let (hours, week) = (Window::new(100, HOUR), Window::new(100, 3 * DAY));
    let report = |body| Reply::json(200, &body);
    let with_credits = json!({"rate_limit": {"primary_window": week.codex(7 * DAY)},
                              "credits": {"has_credits": true, "balance": "12.5"}});
    let one_family = json!({"seven_day": Window::new(99, DAY).claude(),
                            "seven_day_opus": week.claude()});
    provider.reports([
        (
            "full",
            report(json!({"five_hour": hours.claude(), "seven_day": week.claude()})),
        ),
        ("credits", report(with_credits)),
        ("one-family", report(one_family)),
    ]);
    let setup = metered(&provider, "openai", &["full", "credits", "one-family"]);
    let gateway = setup.start().await;

    let report = gateway.plan_usage().await;
    let block = report.block("full");
    assert_eq!((block.model, block.quota_exhausted), (None, false));
    assert_eq!(block.blocked_until_ms, week.resets_at * 1000);
    report.assert_healthy("credits");
    report.assert_healthy("one-family");
    assert_eq!(gateway.chat("main/m").await.status, 200);
    assert_eq!(provider.count("full"), 0);
}

#[tokio::test]
async fn a_pool_of_full_windows_is_steadily_unready_with_its_earliest_reset_and_stays_alive() {
    let (provider, moment) = (Provider::start(), Moment::whole_second());
    let (late, soon) = (Window::new(100, 3 * DAY), Window::new(100, DAY));
    provider.reports([("a", late.report()), ("b", soon.report())]);
    provider.always("a", late.refusal());
    provider.always("b", soon.refusal());
    let setup = metered(&provider, "openai", &["a", "b"]).set("maintenance.interval", OFTEN);
    let gateway = setup.start().await;
    gateway.plan_usage().await;

    let polls = provider.reads().len();
    until("several more polls", async || {
        let readiness = gateway.probe("/readyz").await;
        assert_eq!(readiness.status, 503);
        assert!(readiness.body.contains(&soon.instant()), "{readiness:?}");
        assert_eq!(gateway.probe("/health").await.status, 200);
        let answer = gateway.chat("main/m").await;
        let refusal = answer.refused("subscription_unavailable");
        moment.assert_remaining(refusal.retry_after, soon.resets_at - moment.epoch_seconds());
        let report = gateway.report().await;
        assert_eq!(report.blocks("a").len() + report.blocks("b").len(), 2);
        provider.reads().len() >= polls + 10
    })
    .await;
    assert_eq!(provider.calls().len(), 0);
    assert!(gateway.logged("credential_blocked").len() <= 2);
}
