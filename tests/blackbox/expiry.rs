//! A grant that cannot be refreshed serves for as long as its access token lasts.

use crate::renewal::world::{Accounts, DISOWNED, OFTEN, World};
use crate::support::*;

#[tokio::test]
async fn an_account_whose_refresh_fails_serves_until_its_token_expires_and_no_longer() {
    let cases = [
        (Reply::outage(), "active"),
        (Reply::error(400, "invalid_grant", "Withdrawn."), DISOWNED),
    ];
    let runs = cases.map(async |(failure, state)| {
        let (world, grant) = (World::new(), Grant::lasting("a", 4));
        world.tokens.server.always("", failure);
        let setup = world.with_file(&grant.flat()).spare_key("b");
        let gateway = setup.start().await;
        gateway.until_logged("credential_refresh_failed", 1).await;

        until("`b` to take over", async || {
            let sent_at = now_ms();
            let answer = gateway.chat("main/m").await;
            let taken_over = answer.header("x-brama-account") == Some("b");
            if taken_over {
                assert!(now_ms() >= grant.expires_at_ms, "`a` was dropped early");
                answer.after_attempts(1);
            } else {
                assert!(sent_at < grant.expires_at_ms, "an expired token was used");
                answer.served_by("a");
            }
            taken_over
        })
        .await;
        assert_eq!(gateway.report().await.state("a"), state);
    });
    futures_util::future::join_all(runs).await;
}

#[tokio::test]
async fn the_pause_between_failed_refreshes_grows_however_many_requests_come() {
    let (world, moment) = (World::new(), Moment::now());
    world.tokens.once(Reply::outage());
    world.tokens.once(Reply::outage());
    let setup = world.with_file(&Grant::due("a").flat());
    let gateway = setup.set("maintenance.interval", OFTEN).start().await;

    until("the new token", async || {
        world.token_used(&gateway, "a").await == "a-T2"
    })
    .await;
    assert!(moment.elapsed_ms() >= 1000 + 2000);
    assert_eq!(world.tokens.presented(), ["a-R1"; 3]);
}
