use std::num::NonZeroU32;

use brama_actors::{AccountSpec, Child, Class, Command, Kind, Presence};
use tokio::time::{sleep, timeout};

use crate::world::{MINUTE, SECOND, World, settle, spec, walk};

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
        let result = world.request("m", &[]).await;
        assert_eq!((result.calls, result.refusal), (vec!["a".into()], None));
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
    quarantine(&world, "a").await;
    settle().await;
    assert!(matches!(
        world.actors.accounts()[0].presence,
        Presence::Quarantined { .. }
    ));
    assert_eq!(world.request("m", &[]).await.calls, ["b"]);
    sleep(5 * MINUTE).await;
    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
}

async fn quarantine(world: &World, account: &str) {
    for _ in 0..6 {
        sleep(SECOND).await;
        world.actors.crash(Child::Account(account.into()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_block_reported_to_a_quarantined_account_is_stored_at_once() {
    let world = World::of(&["a"]).await;
    let lease = world.lease("m").await;
    quarantine(&world, "a").await;
    settle().await;
    let limit = world.resetting_in(Class::RateLimit, 60 * MINUTE);
    lease.failed(limit, &mut walk("m")).await;
    assert_eq!(world.block_length("a"), Some(60 * MINUTE));
}

#[tokio::test(start_paused = true)]
async fn a_command_that_meets_the_last_crash_does_not_wait_out_the_quarantine() {
    let world = World::of(&["a"]).await;
    quarantine(&world, "a").await;
    let answer = timeout(SECOND, world.actors.command(&"a".into(), Command::Unblock)).await;
    assert_eq!(answer.unwrap().unwrap_err().kind, Kind::StateConflict);
}
