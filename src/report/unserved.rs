//! The providers, and the models, that no account serves now.

use std::sync::Arc;

use brama_actors::{ProviderId, Target, Unavailable, View};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Callers choose model names, so the entries that they can cause are bounded.
const MAX_MODELS_A_PROVIDER: usize = 16;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Unserved {
    pub provider: String,
    /// Null covers every model, and likewise every endpoint.
    pub model: Option<String>,
    pub endpoint: Option<String>,
    /// An account is still asked, but its last calls have failed.
    pub is_failing: bool,
    pub detail: String,
    pub returns_at_ms: Option<i64>,
}

impl Unserved {
    /// `accounts` are every provider's.
    pub fn at(provider: &ProviderId, accounts: &[Arc<View>], now: Timestamp) -> Vec<Self> {
        let pool = accounts
            .iter()
            .filter(|view| view.spec.provider == *provider);
        let pool = Vec::from_iter(pool.map(Arc::as_ref));
        if let Some(whole) = Self::new(provider, &pool, None, now) {
            return vec![whole];
        }
        // A model that no account serves has held this one back too.
        let Some(working) = pool.iter().find(|view| setback(view, None, now).is_none()) else {
            return Vec::new();
        };
        let blocked = working.record.blocks_in_force(now).filter_map(|block| {
            Some(Target {
                model: block.model.as_deref()?,
                endpoint: block.endpoint.as_deref().unwrap_or_default(),
            })
        });
        let failing = working
            .health
            .degraded(now)
            .filter_map(|evidence| evidence.target());
        let mut targets = Vec::from_iter(blocked.chain(failing));
        targets.sort_by_key(|target| (target.model, target.endpoint));
        targets.dedup();
        let unserved = targets
            .into_iter()
            .filter_map(|target| Self::new(provider, &pool, Some(target), now));
        unserved.take(MAX_MODELS_A_PROVIDER).collect()
    }

    fn new(
        provider: &ProviderId,
        pool: &[&View],
        target: Option<Target<'_>>,
        now: Timestamp,
    ) -> Option<Self> {
        let setbacks: Option<Vec<_>> = pool
            .iter()
            .map(|view| Some((view, setback(view, target, now)?)))
            .collect();
        // The account that is nearest to serving says the most.
        let nearest = setbacks?.into_iter().min_by_key(|(view, it)| {
            (
                !it.is_failing,
                it.ends_at.is_none(),
                it.ends_at,
                view.record.retirement.is_some(),
            )
        });
        let others = match pool.len() {
            0 | 1 => String::new(),
            count => format!("none of its {count} accounts serves; "),
        };
        Some(Self {
            provider: provider.to_string(),
            model: target.map(|it| it.model.into()),
            endpoint: target.map(|it| it.endpoint.into()),
            is_failing: nearest.as_ref().is_some_and(|(_, it)| it.is_failing),
            returns_at_ms: nearest
                .as_ref()
                .and_then(|(_, it)| it.ends_at)
                .map(Timestamp::as_millisecond),
            detail: nearest.map_or("it has no account".into(), |(view, it)| {
                format!("{others}{}: {}", view.spec.id, it.cause)
            }),
        })
    }

    /// Such as `openai/gpt-5 at /responses`.
    pub fn subject(&self) -> String {
        match self.model.as_ref().zip(self.endpoint.as_ref()) {
            Some((model, endpoint)) => format!("{}/{model} at {endpoint}", self.provider),
            None => self.provider.clone(),
        }
    }
}

struct Setback {
    cause: String,
    ends_at: Option<Timestamp>,
    is_failing: bool,
}

fn setback(view: &View, target: Option<Target<'_>>, now: Timestamp) -> Option<Setback> {
    let unread = || view.why_no_token(now).cloned().map(Unavailable::Unreadable);
    if let Some(retirement) = &view.record.retirement {
        return Some(Setback {
            cause: format!("retired: {}", retirement.reason),
            ends_at: None,
            is_failing: false,
        });
    }
    if let Some(why) = view.unavailable(target, now).or_else(unread) {
        // Another try at reading a credential is no promise of its return.
        let ends_at = why
            .ends_at()
            .filter(|_| !matches!(why, Unavailable::Unreadable(_)));
        let repair = view
            .needs_repair()
            .filter(|_| matches!(why, Unavailable::AwaitingSignIn { .. }));
        return Some(Setback {
            cause: repair.unwrap_or_else(|| why.to_string()),
            ends_at,
            is_failing: false,
        });
    }
    let mut degraded = view.health.degraded(now);
    let evidence = degraded.find(|it| it.target().is_none() || it.target() == target)?;
    Some(Setback {
        cause: evidence.cause.to_string(),
        ends_at: None,
        is_failing: true,
    })
}
