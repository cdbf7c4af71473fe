use std::time::Duration;

use brama_actors::{Class, Fault, Order, Reading, Window};
use tokio::time::sleep;

use crate::world::{MINUTE, SECOND, World, fault, walk};

/// Lets `a` answer with `class` each time its block has lifted, and returns the blocks' seconds.
async fn blocks_in_turn(world: &World, class: Class, turns: usize) -> Vec<u64> {
    let mut lengths = Vec::new();
    for _ in 0..turns {
        world.request("m", &[("a", fault(class))]).await;
        let length = world.block_length("a").unwrap_or_default();
        lengths.push(length.as_secs());
        sleep(length).await;
    }
    lengths
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_with_no_reset_doubles_to_five_minutes_until_a_success() {
    let world = World::of(&["a", "b"]).await;
    let lengths = blocks_in_turn(&world, Class::RateLimit, 11).await;
    assert_eq!(lengths, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);

    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
    assert_eq!(blocks_in_turn(&world, Class::RateLimit, 1).await, [1]);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_every_account_refuses_raises_no_doubling() {
    let world = World::of(&["a"]).await;
    assert_eq!(blocks_in_turn(&world, Class::RateLimit, 4).await, [1; 4]);
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_refusals_raises_the_doubling_once() {
    let world = World::of(&["a", "b"]).await;
    let mut burst = Vec::new();
    for _ in 0..8 {
        burst.push(world.lease("m").await);
    }
    for lease in burst {
        let mut walk = walk("m");
        lease.failed(fault(Class::RateLimit), &mut walk).await;
        world.actors.next(&mut walk).await.unwrap().served(&walk);
    }
    sleep(2 * SECOND).await;
    assert_eq!(blocks_in_turn(&world, Class::RateLimit, 1).await, [2]);
}

#[tokio::test(start_paused = true)]
async fn an_account_that_keeps_refusing_what_another_serves_is_blocked_ever_longer() {
    for class in [Class::Doubtful, Class::Forbidden] {
        let world = World::of(&["a", "b"]).await;
        let lengths = blocks_in_turn(&world, class, 8).await;
        assert_eq!(lengths, [0, 0, 60, 120, 240, 480, 900, 900]);
    }
}

#[tokio::test(start_paused = true)]
async fn neither_a_shorter_hint_nor_an_earlier_call_ends_a_block() {
    let world = World::of(&["a"]).await;
    let (hinting, mut succeeding) = (world.lease("m").await, world.lease("m").await);
    world
        .request(
            "m",
            &[("a", world.resetting_in(Class::RateLimit, 60 * MINUTE))],
        )
        .await;

    hinting
        .failed(world.resetting_in(Class::RateLimit, SECOND), &mut walk("m"))
        .await;
    succeeding.served(&walk("m"));
    sleep(59 * MINUTE).await;
    assert!(world.request("m", &[]).await.calls.is_empty());
    sleep(MINUTE).await;
    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
}

#[tokio::test(start_paused = true)]
async fn a_reading_from_between_two_refusals_lifts_nothing_though_the_second_was_shorter() {
    let world = World::of(&["a"]).await;
    let room = |asked_at| {
        let window = Window {
            id: "5h".into(),
            used: Some(0.0),
            resets_at: None,
            recorded_at: asked_at,
            shared: true,
        };
        Order::NoteReading(Ok(Reading {
            asked_at,
            windows: vec![window],
            funds: None,
        }))
    };
    let late = world.lease("m").await;
    let long = world.resetting_in(Class::RateLimit, 60 * MINUTE);
    world.request("m", &[("a", long)]).await;
    sleep(SECOND).await;
    let between = room(world.actors.now());
    sleep(SECOND).await;
    let short = world.resetting_in(Class::RateLimit, MINUTE);
    late.failed(short, &mut walk("m")).await;

    world.actors.inform(&"a".into(), between).await;
    assert_eq!(world.block_length("a"), Some(60 * MINUTE));
    sleep(SECOND).await;
    let after = room(world.actors.now());
    world.actors.inform(&"a".into(), after).await;
    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
}

#[tokio::test(start_paused = true)]
async fn a_stated_reset_counts_up_to_35_days_and_a_past_one_as_none() {
    let day = 24 * 60 * MINUTE;
    for (stated, blocked) in [(400 * day, 35 * day), (Duration::ZERO, 15 * MINUTE)] {
        let world = World::of(&["a"]).await;
        world
            .request(
                "m",
                &[("a", world.resetting_in(Class::SpentBalance, stated))],
            )
            .await;
        assert_eq!(world.block_length("a"), Some(blocked));
    }
}

#[tokio::test(start_paused = true)]
async fn made_up_model_names_never_push_out_a_long_block() {
    let world = World::of(&["a"]).await;
    world
        .request(
            "m",
            &[("a", world.resetting_in(Class::RateLimit, 60 * MINUTE))],
        )
        .await;
    for nth in 0..1000 {
        let brief: Fault = world.resetting_in(Class::RateLimit, MINUTE);
        world
            .request(&format!("model-{nth}"), &[("a", brief)])
            .await;
    }
    assert_eq!(world.actors.accounts()[0].record.blocks.len(), 256);
    assert_eq!(world.block_length("a"), Some(60 * MINUTE));
}
