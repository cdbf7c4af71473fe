use brama_actors::{Class, Fault, Kind};
use proptest::{prelude::*, sample::subsequence, test_runner::RngSeed};

use crate::world::{MINUTE, World, fault, spec};

/// The classes that let a walk go on, by precedence, with the code that each is answered as.
const PRECEDENCE: [(Class, Kind); 6] = [
    (Class::RateLimit, Kind::ProviderRateLimited),
    (Class::SpentBalance, Kind::ProviderQuotaExhausted),
    (Class::Outage, Kind::DependencyUnavailable),
    (Class::Unreadable, Kind::ProviderFailure),
    (Class::CredentialRefused, Kind::ReauthorizationRequired),
    (Class::NotFound, Kind::InvalidRequest),
];

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn neither_order_nor_wording_changes_the_class(
        met in subsequence(PRECEDENCE.to_vec(), 1..=6).prop_shuffle(),
        words in "(rate limit|invalid key|quota|overloaded|[ -~]){0,8}",
    ) {
        let ids = &["a", "b", "c", "d", "e", "f"][..met.len()];
        let answers = ids.iter().zip(&met).map(|(id, (class, _))| (*id, Fault::new(*class, &*words)));
        let answers: Vec<_> = answers.collect();
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().unwrap();
        let result = runtime.block_on(async { World::of(ids).await.request("m", &answers).await });

        let (_, expected) = PRECEDENCE.into_iter().find(|row| met.contains(row)).unwrap();
        let refusal = result.refusal.unwrap();
        prop_assert_eq!((refusal.kind, refusal.attempts), (expected, Some(met.len() as u32)));
    }
}

#[tokio::test(start_paused = true)]
async fn an_account_that_only_waits_is_not_read_as_one_that_needs_a_sign_in() {
    let world = World::of(&["a", "b"]).await;
    let spent = world.resetting_in(Class::SpentBalance, 10 * MINUTE);
    world
        .request("m", &[("a", spent), ("b", fault(Class::CredentialRefused))])
        .await;
    assert_eq!(
        world.request("m", &[]).await.refusal.unwrap().message,
        "all bounded 'p' credentials were rejected by the provider; automatic sign-in: a: never \
         ran, held until 2026-01-01T00:10:00Z by the provider's answer: the provider's words; b: \
         never ran"
    );
}

#[tokio::test(start_paused = true)]
async fn the_refusal_of_a_thousand_accounts_stays_short() {
    let ids: Vec<_> = (0..1000).map(|nth| format!("account-{nth:04}")).collect();
    let world = World::with(ids.iter().map(|id| spec(id, 1)).collect()).await;
    let answers: Vec<_> = ids
        .iter()
        .map(|id| (&**id, fault(Class::SpentBalance)))
        .collect();
    while !world.request("m", &answers).await.calls.is_empty() {}

    let refusal = world.request("m", &[]).await.refusal.unwrap();
    assert_eq!(refusal.kind, Kind::ProviderQuotaExhausted);
    assert!(refusal.message.len() < 4000 && refusal.message.ends_with(" more"));
}
