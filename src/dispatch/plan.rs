//! The routes that a request may take, in order, and the account that its conversation is on.

use std::sync::Arc;

use brama_actors::{AccountId, Candidate, Plan, Refusal};
use brama_protocol::ScannedRequest;

use super::references::References;
use crate::{
    budgets::Budgets,
    catalog::{Selector, Turn},
    conversation::{ConversationKey, Conversations},
    registry::ConfigSnapshot,
};

pub(super) async fn plan(
    selector: &Selector<'_>,
    budgets: &Budgets,
    conversations: &Conversations,
    conversation: ConversationKey,
    references: &References,
    body: &ScannedRequest,
) -> Result<Arc<Plan>, Refusal> {
    let snapshot = selector.snapshot;
    let mut plan = selector.plan(&body.model).await?;
    selector.keep_affordable(&mut plan, budgets)?;
    references.keep_to_holder(&mut plan, snapshot, selector.client);
    let mut pinned = None;
    if let Some(conversation) = to_pin(snapshot, conversation, &body.model) {
        let provider_of = |account: &AccountId| snapshot.provider_of(account).cloned();
        (plan.affinity, pinned) = conversations
            .affinity(
                conversation,
                references.history(),
                body,
                &plan.candidates,
                provider_of,
            )
            .await;
    }
    let turn = match &pinned {
        Some(route) => Turn::Pinned(route),
        None if selector.endpoint.counts() => Turn::Peek,
        None => Turn::New,
    };
    selector.share_out(&body.model, &mut plan, turn)?;
    let is_pinned = |candidate: &Candidate| Some(&candidate.route) == pinned.as_ref();
    if let Some(at) = plan.candidates.iter().position(is_pinned) {
        plan.candidates[..=at].rotate_right(1);
    }
    if selector.endpoint.counts() {
        // Only the model that would answer can count for it; with none, the count is estimated.
        let counts = |candidate: &Candidate| {
            snapshot
                .providers
                .get(&candidate.route.provider)
                .is_none_or(|provider| {
                    provider.counts(selector.endpoint, &selector.facts(&candidate.route))
                })
        };
        let first_counts = plan.candidates.first().is_some_and(counts);
        plan.candidates
            .retain(|candidate| first_counts && counts(candidate));
    }
    Ok(Arc::new(plan))
}

/// The key under which a request for `model` is pinned; `None` if there is no choice to remember.
pub(super) fn to_pin(
    snapshot: &ConfigSnapshot,
    conversation: ConversationKey,
    model: &str,
) -> Option<ConversationKey> {
    match snapshot.config.shared_alias(model) {
        Some(_) => Some(conversation.within(model)),
        None => (snapshot.account_count() > 1).then_some(conversation),
    }
}
