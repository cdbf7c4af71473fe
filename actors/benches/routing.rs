//! What one request costs in the actors, from asking the pool to returning the lease, as the pool
//! grows. `cargo bench -p brama-actors`.

#![expect(
    clippy::unwrap_used,
    reason = "a benchmark stops at the first surprise"
)]

#[path = "../tests/paused/world.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod world;

use std::{alloc::System, time::Instant};

use brama_actors::Class;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

use self::world::{MINUTE, World, spec, walk};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const REQUESTS: u32 = 50_000;
const ROUNDS: usize = 5;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    println!(
        "| accounts | blocked | µs a request | bytes allocated a request |\n|---|---|---|---|"
    );
    for blocked_tenths in [0, 9] {
        for accounts in [10, 100, 1000] {
            let blocked = accounts * blocked_tenths / 10;
            let (micros, bytes) = measure(&pool(accounts, blocked).await).await;
            println!("| {accounts} | {blocked} | {micros:.1} | {bytes} |");
        }
    }
}

async fn pool(accounts: u32, blocked: u32) -> World {
    let world = World::with(
        (0..accounts)
            .map(|nth| spec(&format!("account-{nth:04}"), 1))
            .collect(),
    )
    .await;
    for _ in 0..blocked {
        let limited = world.resetting_in(Class::RateLimit, 60 * MINUTE);
        world.lease("m").await.failed(limited, &mut walk("m")).await;
    }
    world
}

/// The median round.
async fn measure(world: &World) -> (f64, usize) {
    let plan = walk("m");
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let region = Region::new(ALLOCATOR);
        let began = Instant::now();
        for _ in 0..REQUESTS {
            let mut walk = plan.clone();
            world.actors.next(&mut walk).await.unwrap().served(&walk);
        }
        rounds.push((
            began.elapsed() / REQUESTS,
            region.change().bytes_allocated / REQUESTS as usize,
        ));
    }
    rounds.sort();
    let (time, bytes) = rounds[ROUNDS / 2];
    (time.as_secs_f64() * 1e6, bytes)
}
