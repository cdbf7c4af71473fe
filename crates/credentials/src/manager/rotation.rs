//! Spends a single-use refresh token safely: claim, note the doubt, exchange, commit, use.

use std::sync::Arc;

use brama_actors::{Kind, RefreshError, Renewal, Urgency};
use brama_store::{Decider, Decision};
use tracing::{Instrument, Span};

use super::{GrantManager, StoredGrant};
use crate::{Claim, GrantError, ports::RefreshOutcome};

impl GrantManager {
    pub async fn renew(self: &Arc<Self>, renewal: Renewal) -> Result<(), RefreshError> {
        let _bounded = self
            .services
            .at_once
            .acquire()
            .await
            .map_err(|_| RefreshError::passing("the gateway is shutting down"))?;
        let renewed = self
            .services
            .rotations
            .track_future(self.renew_unless_done(&renewal))
            .await;
        renewed.map_err(|error| {
            self.observer().renewal_failed(&self.id, &error);
            RefreshError {
                cause: error.to_string().into(),
                retry_at: error.retry_at().unwrap_or_default(),
                needs_person: matches!(error, GrantError::Absent),
            }
        })
    }

    async fn renew_unless_done(self: &Arc<Self>, renewal: &Renewal) -> Result<(), GrantError> {
        // A first read needs no claim, so it works while another holder has one.
        if renewal.stale.is_none() && self.is_settled(&self.load().await?, renewal)? {
            return Ok(());
        }
        let claim = Arc::new(self.claim().await?);
        let held = self.load().await?;
        if self.is_settled(&held, renewal)? {
            return Ok(());
        }
        let by = match &renewal.urgency {
            Urgency::Early => Decider::Brama("the access token expires soon"),
            Urgency::Now => Decider::Brama("the access token is expired or refused"),
            Urgency::Ordered { reason } => Decider::Operator(reason),
        };
        // Presenting a token that may be spent can revoke the grant, so that waits until it must.
        let in_doubt =
            held.grant.as_ref().map(|grant| grant.token_hash()) == held.row.notes.in_doubt;
        if in_doubt && renewal.urgency == Urgency::Early {
            return Err(GrantError::InDoubt(
                held.credential().and_then(|c| c.expires_at),
            ));
        }
        let span = self
            .observer()
            .refresh_span(&self.setup.load().spec, renewal.link);
        self.rotate(claim, held, by).instrument(span).await
    }

    /// Publishes what was read, and says whether that makes an exchange needless or pointless.
    fn is_settled(&self, held: &StoredGrant, renewal: &Renewal) -> Result<bool, GrantError> {
        self.publish(held);
        let Some(credential) = held.credential() else {
            return self
                .setup
                .load()
                .spec
                .signs_in
                .then_some(true)
                .ok_or(GrantError::Absent);
        };
        let fresh = Some(&credential.fingerprint) != renewal.stale.as_ref()
            && credential
                .expires_at
                .is_none_or(|expiry| expiry > self.now());
        Ok(credential.disowned.is_some()
            || fresh && !matches!(renewal.urgency, Urgency::Ordered { .. }))
    }

    /// `Ok` also when the grant is refused for good; the published credential then says so.
    pub async fn rotate(
        self: &Arc<Self>,
        claim: Arc<Claim>,
        mut held: StoredGrant,
        by: Decider<'_>,
    ) -> Result<(), GrantError> {
        let setup = self.setup.load_full();
        let ledger = self.ledger();
        let grant = held.grant.clone().ok_or(GrantError::Absent)?;
        if !setup.issuer.has_token_endpoint() {
            return Err(GrantError::NoOAuth);
        }
        let earlier_doubt = held.row.notes.in_doubt.replace(grant.token_hash());
        if !ledger
            .put_grant(&self.id, held.row.generation, &held.row)
            .await?
            || !claim.is_held()
        {
            return Err(GrantError::Busy);
        }

        let outcome = setup.issuer.refresh(&grant).await;
        let journal = |result, detail: Option<&str>| {
            let kind = "subscription_refresh";
            let about = Decision::about(&setup.spec);
            ledger.journal(Decision {
                kind,
                about,
                by,
                result,
                detail,
            });
        };
        let failure = match outcome {
            RefreshOutcome::Granted(answer) => {
                let now = self.now();
                self.replace(claim, held, grant.refreshed(&answer, now), Some(now))
                    .await?;
                journal("refreshed", None);
                tracing::info!(account = &*self.id, "credential_refreshed");
                let cause = "the token endpoint sent no access token".into();
                let lacking = GrantError::Refresh {
                    cause,
                    status: None,
                    retry_at: None,
                };
                return answer["access_token"]
                    .is_string()
                    .then_some(())
                    .ok_or(lacking);
            }
            RefreshOutcome::Refused(cause) => {
                journal("refused", Some(&cause));
                self.observer().disowned(&self.id, &cause);
                held.row.notes.refused = Some((grant.token_hash(), cause.into()));
                held.row.notes.in_doubt = None;
                None
            }
            RefreshOutcome::Failed {
                cause,
                status,
                retry_at,
            } => {
                held.row.notes.in_doubt = earlier_doubt;
                Some(GrantError::Refresh {
                    cause,
                    status,
                    retry_at,
                })
            }
            RefreshOutcome::Unknown(cause) => Some(GrantError::Refresh {
                cause,
                status: None,
                retry_at: None,
            }),
        };
        // If this write fails the doubt stays noted, which is the safe side.
        match ledger
            .put_grant(&self.id, held.row.generation, &held.row)
            .await
        {
            Ok(false) => self.publish(&self.load().await?),
            Ok(true) | Err(_) => self.publish(&held),
        }
        let Some(failure) = failure else {
            return Ok(());
        };
        journal("failed", Some(&failure.to_string()));
        self.observer()
            .span_failed(&Span::current(), Kind::DependencyUnavailable.code());
        Err(failure)
    }
}
