use std::num::NonZeroU32;

use brama_actors::{AccountSpec, Affinity, Class, Kind, Plan};
use tokio::time::{Instant, sleep};

use crate::world::{MINUTE, SECOND, World, fault, plan, settle, spec, walk, walk_of};

async fn one_slot() -> World {
    World::with(vec![AccountSpec {
        max_concurrent: NonZeroU32::new(1),
        ..spec("a", 1)
    }])
    .await
}

#[tokio::test(start_paused = true)]
async fn equal_priorities_take_turns_and_a_higher_number_waits() {
    let world = World::with(vec![spec("a", 1), spec("b", 1), spec("spare", 2)]).await;
    let mut calls = Vec::new();
    for _ in 0..4 {
        calls.extend(world.request("m", &[]).await.calls);
    }
    assert_eq!(calls, ["a", "b", "a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn the_second_opinion_comes_from_the_account_that_served_last() {
    let world = World::of(&["a", "b", "c"]).await;
    let pinned = Plan {
        affinity: Affinity::Prefers("c".into()),
        ..plan(&["p/m"])
    };
    world.run_walk(walk_of(pinned), &[]).await;
    let result = world
        .request("m", &[("a", fault(Class::Ambiguous400))])
        .await;
    assert_eq!(result.calls, ["a", "c"]);
}

#[tokio::test(start_paused = true)]
async fn a_conversation_waits_for_its_own_full_account_for_half_of_queue_wait() {
    let full_at_one = |id| AccountSpec {
        max_concurrent: NonZeroU32::new(1),
        ..spec(id, 1)
    };
    for (busy_for, served_by, waited_ms) in [(SECOND, "a", 1000), (MINUTE, "b", 2500)] {
        let world = World::with(vec![full_at_one("a"), full_at_one("b")]).await;
        let running = world.lease("m").await;
        tokio::spawn(async move {
            sleep(busy_for).await;
            drop(running);
        });
        let pinned = Plan {
            affinity: Affinity::Prefers("a".into()),
            ..plan(&["p/m"])
        };
        let asked = Instant::now();
        assert_eq!(
            world.run_walk(walk_of(pinned), &[]).await.calls,
            [served_by]
        );
        assert_eq!(asked.elapsed().as_millis() / 100 * 100, waited_ms);
    }
}

#[tokio::test(start_paused = true)]
async fn waiting_requests_get_the_slot_in_the_order_that_they_came() {
    let world = one_slot().await;
    let running = world.lease("m").await;
    let (served, mut order) = tokio::sync::mpsc::unbounded_channel();
    for nth in 0..8 {
        let actors = world.actors.clone();
        let served = served.clone();
        tokio::spawn(async move {
            let _lease = actors.next(&mut walk("m")).await.unwrap();
            served.send(nth).unwrap();
        });
        settle().await;
    }
    let asked = Instant::now();
    let ninth = world.request("m", &[]).await.refusal.unwrap();
    assert_eq!(ninth.kind, Kind::GatewayOverloaded);
    assert!(asked.elapsed() < SECOND / 100);

    drop(running);
    for nth in 0..8 {
        assert_eq!(order.recv().await, Some(nth));
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_waits_for_a_full_account_only_so_long() {
    let world = one_slot().await;
    let _running = world.lease("m").await;
    let asked = Instant::now();
    let refusal = world.request("m", &[]).await.refusal.unwrap();
    assert_eq!(
        (refusal.kind, refusal.attempts),
        (Kind::GatewayOverloaded, Some(0))
    );
    assert_eq!(asked.elapsed().as_secs(), 5);
}
