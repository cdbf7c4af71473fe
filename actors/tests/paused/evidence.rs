use std::{num::NonZeroU32, pin::pin};

use brama_actors::{AccountSpec, Class};
use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use crate::world::{MINUTE, SECOND, World, fault, plan, settle, spec, walk, walk_of};

/// Sends a request a second while `a` answers with `class`. Returns the seconds between its calls.
async fn gaps_between_probes(class: Class, count: usize) -> Vec<u64> {
    let world = World::of(&["a", "b"]).await;
    let mut called_at = Vec::new();
    while called_at.len() <= count {
        let asked = Instant::now();
        if world.request("m", &[("a", fault(class))]).await.calls[0] == "a" {
            called_at.push(asked);
        }
        sleep(SECOND - asked.elapsed()).await;
    }
    let gaps = called_at.windows(2).map(|at| (at[1] - at[0]).as_secs());
    gaps.collect()
}

#[tokio::test(start_paused = true)]
async fn probes_come_after_two_seconds_doubling_to_a_minute() {
    for class in [
        Class::RateLimit,
        Class::Outage,
        Class::Forbidden,
        Class::Ambiguous400,
    ] {
        let gaps = gaps_between_probes(class, 7).await;
        assert_eq!(gaps, [2, 4, 8, 16, 32, 60, 60], "{class:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn after_silence_probes_come_after_thirty_seconds_doubling_to_fifteen_minutes() {
    let gaps = gaps_between_probes(Class::Silence, 6).await;
    assert_eq!(gaps, [30, 60, 120, 240, 480, 900]);
}

#[tokio::test(start_paused = true)]
async fn one_request_at_a_time_probes_and_its_success_brings_the_rest_back() {
    let world = World::of(&["a", "b"]).await;
    world.request("m", &[("a", fault(Class::Outage))]).await;
    sleep(2 * SECOND).await;

    let mut probe = world.lease("m").await;
    assert_eq!(&**probe.account(), "a");
    assert_eq!(world.request("m", &[]).await.calls, ["b"]);
    probe.served(&walk("m"));
    settle().await;
    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
}

#[tokio::test(start_paused = true)]
async fn an_offer_that_never_becomes_a_lease_does_not_starve_its_account() {
    let world = World::of(&["a", "b"]).await;
    let limit = world.resetting_in(Class::RateLimit, SECOND);
    world.request("m", &[("a", limit)]).await;
    sleep(SECOND).await;

    // The offer dies in the mailbox of an account that crashes.
    let mut lost = walk("m");
    let mut asking = pin!(world.actors.next(&mut lost));
    world.actors.crash(brama_actors::Child::Account("a".into()));
    assert!((&mut asking).now_or_never().is_none());
    sleep(SECOND).await;
    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
}

#[tokio::test(start_paused = true)]
async fn an_account_that_hangs_goes_last_for_every_model_and_behind_one_that_fails_quickly() {
    let world = World::of(&["a", "b", "c"]).await;
    world.request("m", &[("a", fault(Class::Silence))]).await;
    let down = [("b", fault(Class::Outage)), ("c", fault(Class::Outage))];
    assert_eq!(world.request("n", &down).await.calls, ["b", "c", "a"]);
    assert_eq!(world.request("m", &down).await.calls, ["b", "c", "a"]);
}

#[tokio::test(start_paused = true)]
async fn a_request_would_rather_queue_than_call_a_silent_account_but_is_not_refused() {
    let full_at_one = AccountSpec {
        max_concurrent: NonZeroU32::new(1),
        ..spec("b", 2)
    };
    let world = World::with(vec![spec("a", 1), full_at_one]).await;
    world.request("m", &[("a", fault(Class::Silence))]).await;
    let _running = world.lease("m").await;

    let asked = Instant::now();
    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
    assert_eq!(asked.elapsed().as_secs(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_route_of_many_silent_accounts_gets_one_probe_at_a_time() {
    let mut accounts: Vec<_> = ["a", "b", "c", "d"].map(|id| spec(id, 1)).into();
    accounts.push(AccountSpec {
        provider: "q".into(),
        ..spec("z", 1)
    });
    let world = World::with(accounts).await;
    let alias = || walk_of(plan(&["p/m", "q/m"]));
    for id in ["a", "b"] {
        let result = world
            .run_walk(alias(), &[(id, fault(Class::Silence))])
            .await;
        assert_eq!(result.calls, [id]);
    }
    sleep(29 * SECOND).await;
    assert_eq!(world.run_walk(alias(), &[]).await.calls, ["z"]);

    sleep(2 * SECOND).await;
    let mut probe = world.actors.next(&mut alias()).await.unwrap();
    assert_eq!(&**probe.account(), "c");
    assert_eq!(world.run_walk(alias(), &[]).await.calls, ["z"]);
    probe.served(&alias());
    assert_ne!(world.run_walk(alias(), &[]).await.calls, ["z"]);
}

#[tokio::test(start_paused = true)]
async fn callers_who_all_leave_at_once_count_as_one() {
    let world = World::of(&["a", "b"]).await;
    for expected in ["a", "b"] {
        let mut leases = Vec::new();
        for _ in 0..20 {
            leases.push(world.lease("m").await);
        }
        sleep(10 * MINUTE).await;
        leases.into_iter().for_each(|lease| lease.abandoned());
        settle().await;
        assert_eq!(&**world.lease("m").await.account(), expected);
    }
}
