use brama_actors::{CheckResult, Class};
use tokio::time::sleep;

use crate::world::{MINUTE, SECOND, World, fault, walk};

#[tokio::test(start_paused = true)]
async fn a_refused_key_is_checked_after_two_seconds_doubling_to_fifteen_minutes() {
    let world = World::of(&["a", "b"]).await;
    let refused = [("a", fault(Class::CredentialRefused))];
    world.request("m", &refused).await;
    sleep(48 * MINUTE).await;
    assert_eq!(world.request("m", &[]).await.calls, ["b"]);
    let made = world.outside.checks.lock().unwrap().1.clone();
    let gaps: Vec<_> = made
        .windows(2)
        .map(|at| (at[1] - at[0]).as_secs())
        .collect();
    assert_eq!(made[0].as_secs(), 2);
    assert_eq!(gaps, [4, 8, 16, 32, 64, 128, 256, 512, 900, 900]);

    world.outside.checks.lock().unwrap().0 = CheckResult::Accepted;
    sleep(15 * MINUTE).await;
    assert_eq!(world.actors.accounts()[0].record.credential.rejection, None);
}

#[tokio::test(start_paused = true)]
async fn where_the_free_call_tells_nothing_or_misleads_real_requests_are_the_check() {
    for result in [CheckResult::Inconclusive, CheckResult::Accepted] {
        let world = World::of(&["a", "b"]).await;
        world.outside.checks.lock().unwrap().0 = result;
        let refused = [("a", fault(Class::CredentialRefused))];
        let mut tries = 0;
        for _ in 0..120 {
            tries += world.request("m", &refused).await.calls.len() - 1;
            sleep(SECOND).await;
        }
        assert_eq!(tries, 6, "{result:?}");

        sleep(2 * MINUTE).await;
        assert_eq!(world.request("m", &[]).await.calls, ["a"]);
        assert_eq!(world.actors.accounts()[0].record.credential.rejection, None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_401_does_not_condemn_the_key_that_replaced_its_own() {
    let world = World::of(&["a"]).await;
    let with_old_key = world.lease("m").await;
    world.replace_key("a", "new");
    world.actors.maintain().await;

    with_old_key
        .failed(fault(Class::CredentialRefused), &mut walk("m"))
        .await;
    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
}
