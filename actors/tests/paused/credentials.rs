use brama_actors::Class;
use tokio::time::sleep;

use crate::world::{MINUTE, World, fault, walk};

#[tokio::test(start_paused = true)]
async fn a_refused_key_is_tried_again_after_fifteen_minutes() {
    let world = World::of(&["a", "b"]).await;
    world
        .request("m", &[("a", fault(Class::CredentialRefused))])
        .await;
    sleep(14 * MINUTE).await;
    assert_eq!(world.request("m", &[]).await.calls, ["b"]);
    sleep(MINUTE).await;
    assert_eq!(world.request("m", &[]).await.calls, ["a"]);
    assert_eq!(world.actors.accounts()[0].record.credential.rejection, None);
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
