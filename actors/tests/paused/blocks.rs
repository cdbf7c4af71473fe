use std::time::Duration;

use brama_actors::{Class, Command, Fault, UsageReading, Window};
use tokio::time::sleep;

use crate::world::{MINUTE, SECOND, World, fault, spec, walk};

#[tokio::test(start_paused = true)]
async fn a_block_keeps_its_length_when_the_clock_is_set_back_while_running_or_stopped() {
    for restarts in [false, true] {
        let mut world = World::of(&["a"]).await;
        let limit = world.resetting_in(Class::RateLimit, 10 * SECOND);
        world.request("m", &[("a", limit)]).await;

        *world.outside.clock_set_back.lock().unwrap() = 60 * MINUTE;
        if restarts {
            world = World::over(world.outside.clone(), vec![spec("a", 1)]).await;
        }
        let refusal = world.request("m", &[]).await.refusal.unwrap();
        assert_eq!(refusal.retry_after_seconds(), Some(10));
        sleep(10 * SECOND).await;
        assert_eq!(world.request("m", &[]).await.calls, ["a"]);
    }
}

#[tokio::test(start_paused = true)]
async fn neither_a_shorter_hint_nor_an_earlier_call_ends_a_block() {
    let world = World::of(&["a"]).await;
    let hinting = world.lease("m").await;
    let mut succeeding = world.lease("m").await;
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
        Command::NoteReading(Ok(UsageReading {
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

    world.actors.notify(&"a".into(), between).await;
    assert_eq!(world.block_length("a"), Some(60 * MINUTE));
    sleep(SECOND).await;
    let after = room(world.actors.now());
    world.actors.notify(&"a".into(), after).await;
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

#[tokio::test(start_paused = true)]
async fn trying_a_balance_never_cuts_a_stated_reset_short_whichever_answer_came_first() {
    for is_stated_first in [true, false] {
        let world = World::of(&["a"]).await;

        let mut answers = [
            world.resetting_in(Class::SpentBalance, 2 * MINUTE),
            fault(Class::SpentBalance),
        ];
        answers.rotate_left(usize::from(!is_stated_first));
        let leases = [world.lease("m").await, world.lease("m").await];
        for (lease, answer) in leases.into_iter().zip(answers) {
            lease.failed(answer, &mut walk("m")).await;
        }

        for calls in [0, 1] {
            sleep(MINUTE + SECOND).await;
            world
                .actors
                .notify(&"a".into(), Command::TryBalance(SECOND))
                .await;
            assert_eq!(world.request("m", &[]).await.calls.len(), calls);
        }
    }
}
