//! The routes that a request may take, in order, and the account that its conversation is on.

use std::sync::Arc;

use brama_actors::{AccountId, Candidate, Plan, Refusal};
use brama_protocol::Endpoint;

use super::{Errand, Payload};
use crate::{catalog::Selector, clients::Client};

pub(super) async fn plan(
    errand: &Errand,
    client: &Client,
    payload: &Payload,
) -> Result<Arc<Plan>, Refusal> {
    let (app, live) = (&errand.app, errand.app.live());
    let selector = Selector {
        app,
        live: &live,
        client,
        endpoint: errand.endpoint,
        discovers: true,
    };
    let mut plan = selector.plan(&errand.model).await?;
    if live.accounts > 1 {
        let provider_of =
            |account: &AccountId| Some(app.actors.account(account).ok()?.spec.provider.clone());
        plan.affinity = app
            .conversations
            .affinity(
                errand.thread,
                &payload.body,
                &mut plan.candidates,
                provider_of,
            )
            .await;
    }
    if errand.endpoint == Endpoint::CountTokens {
        // Only the model that would answer can count for it; with none, the count is estimated.
        let counts = |candidate: &Candidate| {
            live.providers
                .get(&candidate.route.provider)
                .is_none_or(|provider| provider.profile.endpoints.contains(&errand.endpoint))
        };
        let first_counts = plan.candidates.first().is_some_and(counts);
        plan.candidates
            .retain(|candidate| first_counts && counts(candidate));
    }
    Ok(Arc::new(plan))
}
