//! `/readyz`. Anyone may read it, so it names providers and verdicts, and never an account.

use std::collections::BTreeMap;

use brama_actors::{Actors, Hindrance, Kind, ProviderId, time::utc};
use serde::Serialize;

use crate::{core::failure, store::Store};

#[derive(Serialize)]
pub struct Readiness {
    pub ready: bool,
    draining: bool,
    /// `failing` while changes are kept in memory only.
    ledger: &'static str,
    providers: Vec<Verdict>,
}

#[derive(Serialize)]
struct Verdict {
    provider: String,
    /// `ready`, or the code that a request would be refused with.
    verdict: &'static str,
    returns_at: Option<String>,
}

impl Readiness {
    pub fn new<'a>(
        providers: impl Iterator<Item = &'a ProviderId>,
        actors: &Actors,
        store: &Store,
        draining: bool,
    ) -> Self {
        let now = actors.now();
        let mut pools: BTreeMap<_, Vec<_>> = providers.map(|id| (id.clone(), vec![])).collect();
        for view in actors.accounts() {
            let pool = pools.entry(view.spec.provider.clone()).or_default();
            pool.push(view.hindrance(None, now));
        }
        let providers: Vec<_> = pools
            .into_iter()
            .map(|(id, pool)| Verdict::new(&id, pool))
            .collect();
        Self {
            ready: !draining && providers.iter().any(|provider| provider.verdict == "ready"),
            draining,
            ledger: if store.trouble().is_some() {
                "failing"
            } else {
                "ok"
            },
            providers,
        }
    }
}

impl Verdict {
    fn new(provider: &ProviderId, pool: Vec<Option<Hindrance>>) -> Self {
        let hindrances: Option<Vec<_>> = pool.into_iter().collect();
        let soonest = hindrances
            .iter()
            .flatten()
            .filter_map(Hindrance::ends_at)
            .min();
        Self {
            provider: provider.to_string(),
            verdict: hindrances.map_or("ready", |all| most_telling(&all).code()),
            returns_at: soonest.map(utc),
        }
    }
}

fn most_telling(hindrances: &[Hindrance]) -> Kind {
    const ORDER: [Kind; 4] = [
        Kind::SubscriptionUnavailable,
        Kind::ReauthorizationRequired,
        Kind::ProviderQuotaExhausted,
        Kind::InternalError,
    ];
    let kind = |hindrance: &Hindrance| match hindrance {
        Hindrance::Blocked(block) => failure::block_kind(block),
        Hindrance::AwaitingSignIn { .. } => Kind::ReauthorizationRequired,
        Hindrance::Quarantined { .. } => Kind::InternalError,
    };
    let met = |wanted: &Kind| hindrances.iter().any(|why| kind(why) == *wanted);
    ORDER
        .into_iter()
        .find(met)
        .unwrap_or(Kind::CredentialUnauthorized)
}
