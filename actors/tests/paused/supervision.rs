use std::num::NonZeroU32;

use brama_actors::{AccountSpec, Child, Class, Kind, Presence};
use tokio::time::sleep;

use crate::world::{MINUTE, SECOND, World, spec, walk};

#[tokio::test(start_paused = true)]
async fn a_block_reported_to_a_crashing_account_is_not_lost() {
    let world = World::of(&["a", "b"]).await;
    let lease = world.lease("m").await;
    world.actors.crash(Child::Account("a".into()));
    lease
        .failed(
            world.resetting_in(Class::RateLimit, 60 * MINUTE),
            &mut walk("m"),
        )
        .await;
    assert!(world.block_length("a") > Some(59 * MINUTE));
    assert_eq!(world.request("m", &[]).await.calls, ["b"]);
}

#[tokio::test(start_paused = true)]
async fn a_request_outlives_the_crash_of_the_pool_and_of_its_only_account() {
    let world = World::of(&["a"]).await;
    for child in [Child::Pool, Child::Account("a".into())] {
        world.actors.crash(child);
        let trip = world.request("m", &[]).await;
        assert_eq!((trip.calls, trip.refusal), (vec!["a".into()], None));
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_neither_forgets_nor_leaks_a_running_call() {
    let world = World::with(vec![AccountSpec {
        max_concurrent: NonZeroU32::new(1),
        ..spec("a", 1)
    }])
    .await;
    let running = world.lease("m").await;
    world.actors.crash(Child::Account("a".into()));
    world.actors.crash(Child::Pool);
    assert_eq!(
        world.request("m", &[]).await.refusal.unwrap().kind,
        Kind::GatewayOverloaded
    );
    drop(running);
    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
}

#[tokio::test(start_paused = true)]
async fn an_account_that_keeps_crashing_is_quarantined_and_later_tried_again() {
    let world = World::of(&["a", "b"]).await;
    for _ in 0..6 {
        world.actors.crash(Child::Account("a".into()));
        sleep(2 * SECOND).await;
    }
    assert!(matches!(
        world.actors.accounts()[0].presence,
        Presence::Quarantined { .. }
    ));
    assert_eq!(world.request("m", &[]).await.calls, ["b"]);
    sleep(5 * MINUTE).await;
    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
}
