//! A grant is refreshed ahead of its expiry and once on a 401, by one exchange at a time.

use futures_util::future::join_all;

use super::world::*;
use crate::support::*;

#[tokio::test]
async fn callers_the_timer_and_an_operator_share_one_exchange_that_outlives_its_first_caller() {
    let world = World::new();
    let gate = world.tokens.hold_once();
    let setup = world.with_file(&Grant::expired("a").flat());
    let gateway = setup.set("maintenance.interval", OFTEN).start().await;

    let ask = || gateway.request(Chat, "main/m").in_background();
    let first = ask();
    world.tokens.until_presented(1).await;
    let manual = gateway.action("refresh", &json!({"subscription_id": "a"}));
    let manual = manual.in_background();
    let others: Vec<_> = (0..49).map(|_| ask()).collect();
    gateway.round_trips().await;
    first.abort();
    assert!(world.provider.calls().is_empty());
    gate.open();

    for answer in join_all(others).await {
        answer.unwrap().served_by("a").after_attempts(1);
    }
    assert_eq!(manual.await.unwrap().json()["result"], "refreshed");
    assert_eq!(world.tokens.presented(), ["a-R1"]);
    assert_eq!(world.provider.count("a-T2"), world.provider.calls().len());

    gateway.act("refresh", "a", "refreshed").await;
    assert_eq!(world.tokens.presented(), ["a-R1", "a-R2"]);
}

#[tokio::test]
async fn an_idle_grant_is_refreshed_within_five_minutes_of_its_expiry_and_no_sooner() {
    let world = World::new();
    let (moment, later) = (Moment::whole_second(), Grant::lasting("b", 400));
    let setup = world.with_file(&Grant::due("a").flat());
    let gateway = setup.file_grant("b", &later.flat()).start().await;

    gateway.until_logged("credential_refreshed", 1).await;
    gateway.maintain().await;
    let report = gateway.report().await;
    let expiry = |id| report.account(id)["credential"]["expires_at_ms"].as_i64();
    moment.assert_deadline(expiry("a").unwrap(), 3600);
    assert_eq!(expiry("b"), Some(later.expires_at_ms));
    assert_eq!(world.tokens.presented(), ["a-R1"]);
    assert!(world.provider.calls().is_empty());
}

#[tokio::test]
async fn the_old_token_serves_while_an_early_refresh_is_under_way() {
    let world = World::new();
    let gate = world.tokens.hold_once();
    let gateway = world.with_file(&Grant::due("a").flat()).start().await;
    world.tokens.until_presented(1).await;

    assert_eq!(world.token_used(&gateway, "a").await, "a-T1");
    gate.open();
    gateway.until_logged("credential_refreshed", 1).await;
    // The line is logged a moment before the account hears that its refresh has ended.
    gateway.maintain().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    assert_eq!(world.tokens.presented(), ["a-R1"]);
}

#[tokio::test]
async fn a_short_lived_token_is_refreshed_at_half_its_life_and_not_in_a_loop() {
    let world = World::new();
    world.tokens.amend_once(json!({"expires_in": 2}));
    let setup = world.with_file(&Grant::fresh("a").flat());
    let gateway = setup.set("maintenance.interval", OFTEN).start().await;

    let moment = Moment::whole_second();
    gateway.act("refresh", "a", "refreshed").await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    world.tokens.until_presented(2).await;
    assert!(moment.elapsed_ms() >= 1000);
    assert_eq!(world.tokens.presented(), ["a-R1", "a-R2"]);
}

#[tokio::test]
async fn a_401_is_cured_by_one_refresh_and_one_repeat() {
    for streamed in [false, true] {
        let world = World::new();
        world.provider.always("a-T1", Reply::bad_key());
        let setup = world.with_file(&Grant::fresh("a").flat());
        let gateway = setup.spare_key("b").start().await;

        let request = match streamed {
            true => gateway.stream(Chat, "main/m"),
            false => gateway.request(Chat, "main/m"),
        };
        request.answer().await.served_by("a").after_attempts(2);
        assert_eq!(world.provider.callers(), ["a-T1", "a-T2"]);
        assert_eq!(world.tokens.presented(), ["a-R1"]);
        gateway.report().await.assert_all_healthy();
    }
}

#[tokio::test]
async fn a_401_for_the_refreshed_token_too_ends_in_reauthorization_and_not_in_a_loop() {
    let world = World::new();
    world.provider.always("a-T1", Reply::bad_key());
    world.provider.always("a-T2", Reply::bad_key());
    let gateway = world.with_file(&Grant::fresh("a").flat()).start().await;

    for attempts in [2, 0, 0] {
        let answer = gateway.chat("main/m").await;
        answer.refused(REAUTHORIZE).after_attempts(attempts);
    }
    gateway.maintain().await;
    let report = gateway.report().await;
    assert_eq!(report.state("a"), DISOWNED);
    assert!(
        report.cause("a").contains("Key not accepted."),
        "{report:?}"
    );
    assert_eq!(world.tokens.presented(), ["a-R1"]);
}

#[tokio::test]
async fn a_token_that_has_served_since_its_forced_refresh_earns_another() {
    let world = World::new();
    let gateway = world.with_file(&Grant::fresh("a").flat()).start().await;

    for (refused, next) in [("a-T1", "a-T2"), ("a-T2", "a-T3")] {
        world.provider.always(refused, Reply::bad_key());
        assert_eq!(world.token_used(&gateway, "a").await, next);
    }
}

#[tokio::test]
async fn many_401s_for_one_token_cause_one_refresh_however_late_they_come() {
    let (world, together, late) = (World::new(), Gate::default(), Gate::default());
    world.provider.once("a-T1", Reply::bad_key().after(&late));
    (world.provider).always("a-T1", Reply::bad_key().after(&together));
    let gateway = world.with_file(&Grant::fresh("a").flat()).start().await;

    let ask = || gateway.request(Chat, "main/m").in_background();
    let straggler = ask();
    world.provider.call(1).await;
    let others: Vec<_> = (0..8).map(|_| ask()).collect();
    world.provider.call(9).await;
    together.open();
    for answer in join_all(others).await {
        answer.unwrap().served_by("a").after_attempts(2);
    }
    late.open();
    straggler.await.unwrap().served_by("a").after_attempts(2);

    assert_eq!(world.tokens.presented(), ["a-R1"]);
    gateway.report().await.assert_all_healthy();
}

#[tokio::test]
async fn the_old_refresh_token_is_kept_when_none_comes_back() {
    let world = World::new();
    let answer = json!({"access_token": secret("other"), "expires_in": 3600});
    world.tokens.once(Reply::json(200, &answer));
    let gateway = world.with_file(&Grant::expired("a").flat()).start().await;

    assert_eq!(world.token_used(&gateway, "a").await, "other");
    gateway.act("refresh", "a", "refreshed").await;
    assert_eq!(world.tokens.presented(), ["a-R1", "a-R1"]);
}

#[tokio::test]
async fn an_exchange_is_a_form_unless_json_is_asked_for_and_goes_under_bramas_own_name() {
    for (encoding, content_type) in [
        (None, "application/x-www-form-urlencoded"),
        (Some("json"), "application/json"),
    ] {
        let world = World::new();
        let mut setup = world.with_file(&Grant::expired("a+&=b").flat());
        if let Some(encoding) = encoding {
            setup = setup.set("providers.main.oauth.encoding", encoding);
        }
        let gateway = setup.start().await;

        assert_eq!(world.token_used(&gateway, "a").await, "a+&=b-T2");
        let call = world.tokens.server.last_call();
        assert_eq!(call.header("content-type"), Some(content_type));
        assert!(call.header("user-agent").unwrap().starts_with("brama/"));
        assert_absent("client_secret", "the exchange", call.text());
    }
}
