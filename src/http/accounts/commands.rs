//! Retiring, reinstating and unblocking: one account, or all of a provider's at a given revision.

use std::collections::BTreeMap;

use axum::Json;
use brama_actors::{AccountId, Actors, Command, Kind, Presence, ProviderId, Refusal, View};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Accounts, AuditEntry, reason};
use crate::{
    http::{body::AdminJson, refusal::Refused},
    report::{self, ActionReport, GroupReport},
};

const UNCHANGED: &str = "unchanged";
const MAX_NAMED: usize = 3;

/// Either `subscription_id`, or `provider` with the `revision` that the pool report gave for it.
#[derive(Deserialize, ToSchema)]
pub struct Targets {
    #[schema(value_type = Option<String>)]
    subscription_id: Option<AccountId>,
    #[schema(value_type = Option<String>)]
    provider: Option<ProviderId>,
    revision: Option<String>,
    reason: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = Obeyed)]
pub enum CommandReport {
    One(Box<ActionReport>),
    Group(GroupReport),
}

impl Targets {
    const fn is_group(&self) -> bool {
        self.subscription_id.is_none()
    }
}

type CommandResult = Result<Json<CommandReport>, Refused>;

/// Take accounts out of service, keeping their credentials
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/retire",
    request_body = Targets,
    responses((status = OK, body = CommandReport)),
)]
pub async fn retire(accounts: Accounts, AdminJson(targets): AdminJson<Targets>) -> CommandResult {
    let entry = AuditEntry::new("subscription_retire", "retired", reason(&targets.reason));
    let command = Command::Retire {
        reason: entry.reason.clone(),
        with_group: targets.is_group(),
    };
    apply(&accounts, targets, command, entry).await
}

/// Put retired accounts back in service
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/reinstate",
    request_body = Targets,
    responses((status = OK, body = CommandReport)),
)]
pub async fn reinstate(
    accounts: Accounts,
    AdminJson(targets): AdminJson<Targets>,
) -> CommandResult {
    let entry = AuditEntry::new(
        "subscription_reinstate",
        "reinstated",
        reason(&targets.reason),
    );
    apply(&accounts, targets, Command::Reinstate, entry).await
}

/// Lift accounts' blocks, and give refused keys another try
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/unblock",
    request_body = Targets,
    responses((status = OK, body = CommandReport)),
)]
pub async fn unblock(accounts: Accounts, AdminJson(targets): AdminJson<Targets>) -> CommandResult {
    let entry = AuditEntry::new("subscription_unblock", "unblocked", reason(&targets.reason));
    apply(&accounts, targets, Command::Unblock, entry).await
}

async fn apply(
    accounts: &Accounts,
    targets: Targets,
    command: Command,
    entry: AuditEntry,
) -> CommandResult {
    // If two operators send the same revision, only the first may act on the group.
    let _guard = accounts.registry.changing.lock().await;
    let to_one = async |id: &AccountId| {
        apply_to_one(accounts, id, &command, &entry, targets.is_group()).await
    };
    match (&targets.subscription_id, &targets.provider) {
        (Some(id), _) => Ok(Json(CommandReport::One(Box::new(to_one(id).await?)))),
        (None, Some(provider)) => {
            let group = group_at_revision(&accounts.actors, provider, targets.revision.as_deref())?;
            // A failure on one account must not cancel the command for the others.
            let reports = futures_util::future::join_all(group.iter().map(&to_one)).await;
            let reports = reports.into_iter().collect::<Result<Vec<_>, _>>()?;
            Ok(Json(CommandReport::Group(summarise(reports, entry.result))))
        }
        (None, None) => {
            let message = "give `subscription_id`, or `provider` and `revision`";
            Err(Refusal::bad_field("subscription_id", message).into())
        }
    }
}

async fn apply_to_one(
    accounts: &Accounts,
    id: &AccountId,
    command: &Command,
    entry: &AuditEntry,
    is_group: bool,
) -> Result<ActionReport, Refusal> {
    let actors = &accounts.actors;
    let needless = why_needless(command, &*actors.account(id)?, is_group, actors.now());
    let is_unblock = matches!(command, Command::Unblock);
    // Unblocking also forgets evidence that is too weak to report.
    if needless.is_none() || is_unblock {
        actors.command(id, command.clone()).await?;
    }
    let account = actors.account(id)?;
    let entry = AuditEntry::new(
        entry.kind,
        needless.map_or(entry.result, |_| UNCHANGED),
        entry.reason.clone(),
    );
    if needless.is_none() || !is_group {
        entry.journal(accounts, id, &account.spec.provider).await;
    }
    let mut report = entry.report(accounts, &account);
    let obstacle = is_unblock.then(|| what_remains(&account)).flatten();
    if let Some(why) = obstacle.or(needless) {
        report.note(why);
    }
    report.ok &= obstacle.is_none() || account.record.retirement.is_some();
    Ok(report)
}

/// A group's command leaves a single account's retirement alone, since that may be for a leaked key.
fn why_needless(
    command: &Command,
    account: &View,
    is_group: bool,
    now: Timestamp,
) -> Option<&'static str> {
    match (command, &account.record.retirement) {
        (Command::Retire { .. }, Some(_)) if is_group => Some("retired already"),
        (Command::Reinstate, None) => Some("not retired"),
        (Command::Reinstate, Some(retirement)) if is_group && !retirement.with_group => {
            Some("not retired with this group, and so reinstated only by name")
        }
        (Command::Unblock, _) if !account.can_unblock(now) => Some("nothing to lift"),
        _ => None,
    }
}

/// What unblocking cannot lift.
fn what_remains(account: &View) -> Option<&'static str> {
    match &account.record {
        record if record.retirement.is_some() => Some("still retired"),
        record if record.credential.rejection.is_some() => {
            Some("the grant is refused for good, and only a new sign-in cures that")
        }
        _ if account.over_budget.is_some() => Some("still over budget"),
        _ if matches!(account.presence, Presence::Quarantined { .. }) => Some("still quarantined"),
        _ => None,
    }
}

fn summarise(reports: Vec<ActionReport>, result: &str) -> GroupReport {
    let mut details = BTreeMap::<_, Vec<_>>::new();
    for report in &reports {
        if let Some(detail) = &report.detail {
            details
                .entry(detail)
                .or_default()
                .push(&*report.subscription.id);
        }
    }
    let details = details.into_iter().map(|(detail, ids)| match ids.len() {
        ..=MAX_NAMED => format!("{}: {detail}", ids.join(", ")),
        count => format!("{count} accounts: {detail}"),
    });
    let changed = reports.iter().filter(|it| it.result != UNCHANGED).count();
    GroupReport {
        ok: reports.iter().all(|report| report.ok),
        result: if changed == 0 { UNCHANGED } else { result }.into(),
        changed,
        detail: details.reduce(|all, next| format!("{all}. {next}")),
        subscriptions: reports.into_iter().map(|it| it.subscription).collect(),
    }
}

fn group_at_revision(
    actors: &Actors,
    provider: &ProviderId,
    revision: Option<&str>,
) -> Result<Vec<AccountId>, Refusal> {
    let Some(revision) = revision else {
        let message = "an action on a group names the `revision` that the pool report gave for it";
        return Err(Refusal::bad_field("revision", message));
    };
    let all = actors.accounts();
    let group: Vec<_> = all
        .iter()
        .filter(|view| view.spec.provider == *provider)
        .collect();
    if group.is_empty() {
        return Err(Refusal::new(
            Kind::SubscriptionNotFound,
            "this provider has no account",
        ));
    }
    let unchanged =
        report::revision(group.iter().copied()) == revision || report::revision(&all) == revision;
    if !unchanged {
        let message = format!(
            "the '{provider}' accounts have changed since they were counted; there are now {}",
            group.len()
        );
        return Err(Refusal::new(Kind::StateConflict, message));
    }
    Ok(group.iter().map(|view| view.spec.id.clone()).collect())
}
