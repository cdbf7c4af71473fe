//! The accounts' and pools' problems that an operator should be alerted to.

use std::{collections::HashMap, iter, time::Duration};

use brama_actors::{Actors, BlockCause, ProviderId, Target, Unavailable, View, time};
use brama_protocol::Endpoint;
use jiff::Timestamp;

use super::condition::Condition;

/// A one-second block is not worth an alert.
const MIN_OUTAGE: Duration = Duration::from_millis(1500);
const TRIAL: Duration = Duration::from_secs(10);

pub fn conditions(actors: &Actors) -> Vec<Condition> {
    let accounts = actors.accounts();
    let now = actors.now();
    let mut pools = HashMap::<_, Vec<&View>>::new();
    for view in accounts.iter() {
        pools.entry(&view.spec.provider).or_default().push(view);
    }
    let of_accounts = accounts
        .iter()
        .flat_map(|view| [needs_person(view), sign_in_waits(view), degraded(view, now)]);
    let of_pools = pools
        .iter()
        .map(|(provider, pool)| pool_empty(provider, pool, now));
    of_accounts.chain(of_pools).flatten().collect()
}

fn needs_person(view: &View) -> Option<Condition> {
    let id = &view.spec.id;
    let why = view.needs_repair()?;
    Some(Condition {
        event: "needs_person".into(),
        account: Some(id.to_string()),
        provider: Some(view.spec.provider.to_string()),
        text: format!("account '{id}' needs a person: {why}"),
        recovery: Some(format!("account '{id}' no longer needs a person")),
        ..Condition::default()
    })
}

fn degraded(view: &View, now: Timestamp) -> Option<Condition> {
    let id = &view.spec.id;
    let mut all = view.health.degraded(now);
    let evidence = all.find(|evidence| evidence.is_lasting())?;
    let what = evidence.target().map_or("every model", |it| it.model);
    let since = time::utc(evidence.since);
    let cause = &evidence.cause;
    view.record.retirement.is_none().then(|| Condition {
        event: "degraded".into(),
        account: Some(id.to_string()),
        provider: Some(view.spec.provider.to_string()),
        text: format!(
            "account '{id}' is degraded: it has failed for {what} since {since}: {cause}"
        ),
        recovery: Some(format!("account '{id}' is no longer degraded")),
        ..Condition::default()
    })
}

fn sign_in_waits(view: &View) -> Option<Condition> {
    let id = &view.spec.id;
    let what = view.signing_in.as_ref()?.request()?;
    Some(Condition {
        event: "sign_in_waits".into(),
        account: Some(id.to_string()),
        provider: Some(view.spec.provider.to_string()),
        text: format!("the sign-in of account '{id}' waits for a person: {what}"),
        recovery: None,
        ..Condition::default()
    })
}

/// No account can serve at all, or none can serve a model that was asked for.
fn pool_empty(provider: &ProviderId, pool: &[&View], now: Timestamp) -> Option<Condition> {
    // A model that is blocked everywhere is blocked on this account too, so one is enough to check.
    let available = pool
        .iter()
        .find(|view| view.unavailable(None, now).is_none());
    let blocks = available
        .into_iter()
        .flat_map(|view| view.record.blocks_in_force(now));
    let targets = blocks.filter_map(|block| {
        let endpoint = block.endpoint.as_deref();
        let model = block.model.as_deref()?;
        let endpoint = endpoint.unwrap_or_default();
        // Clients keep working without token counts, so that block is no outage.
        let counts = [
            Endpoint::CountTokens,
            Endpoint::InputTokens,
            Endpoint::CountContent,
        ]
        .map(Endpoint::path);
        (!counts.contains(&endpoint)).then_some(Target { endpoint, model })
    });
    let outage = iter::once(None)
        .chain(targets.map(Some))
        .find_map(|target| outage(pool, target, now))?;
    Some(Condition {
        event: "pool_empty".into(),
        account: None,
        provider: Some(provider.to_string()),
        text: format!("the '{provider}' pool is empty: {outage}"),
        recovery: Some(format!(
            "the '{provider}' pool has recovered and can serve again"
        )),
        ..Condition::default()
    })
}

fn outage(pool: &[&View], target: Option<Target<'_>>, now: Timestamp) -> Option<String> {
    let causes: Vec<_> = pool
        .iter()
        .map(|view| {
            view.unavailable(target, now)
                .filter(is_lasting)
                .or_else(|| unproven_balance(view, now))
        })
        .collect::<Option<_>>()?;
    let what = target.map_or(String::new(), |it| format!(" {}", it.model));
    let back = match causes.iter().filter_map(Unavailable::ends_at).min() {
        Some(at) => format!("the first returns at {}", time::utc(at)),
        None => "none returns by itself".into(),
    };
    Some(format!("no account can serve{what}; {back}"))
}

/// A spent balance whose block has just ended is probably being asked, and is no recovery until it serves.
fn unproven_balance(view: &View, now: Timestamp) -> Option<Unavailable> {
    let mut blocks = view.record.blocks.iter();
    let ended = blocks.find(|it| {
        it.cause == BlockCause::SpentBalance
            && it.model.is_none()
            && now < time::after(it.until, TRIAL)
    })?;
    Some(Unavailable::Blocked(ended.clone()))
}

fn is_lasting(unavailable: &Unavailable) -> bool {
    match unavailable {
        Unavailable::Blocked(block) => time::until(block.until, block.since) >= MIN_OUTAGE,
        _ => true,
    }
}
