//! Runs a sign-in under the account's claim, and adopts the grant that it produces.

use std::sync::Arc;

use brama_actors::{
    Progress, Revisions, SignInFailure, TraceLink,
    ports::{Job, SignIn},
};
use brama_store::Decider;
use tracing::{Instrument, Span};

use super::GrantManager;
use crate::{
    Claim, Grant, GrantError,
    ports::{Delivered, PreparedSignIn},
};

struct Session {
    manager: Arc<GrantManager>,
    claim: Arc<Claim>,
    prepared: Box<dyn PreparedSignIn>,
    link: Option<TraceLink>,
}

impl GrantManager {
    pub async fn prepare_sign_in(
        self: Arc<Self>,
        link: Option<TraceLink>,
    ) -> Result<Option<Box<dyn SignIn>>, SignInFailure> {
        let unclaimed = |error: GrantError| {
            SignInFailure::new("account_claim_unavailable", "admission", error.to_string())
        };
        let claim = match self.claim().await {
            Err(GrantError::Busy) => return Ok(None),
            claim => Arc::new(claim.map_err(unclaimed)?),
        };
        // The gate needs the previous holder's result from the ledger, and this run must be
        // storable.
        if let Err(cause) = self.ledger().try_flush().await {
            return Err(SignInFailure::new(
                "account_claim_unavailable",
                "admission",
                cause,
            ));
        }
        let setup = self.setup.load_full();
        let method = setup
            .sign_in
            .as_ref()
            .ok_or_else(|| unclaimed(GrantError::Absent))?;
        let prepared = method.prepare(&setup.spec).await.inspect_err(|failure| {
            let span = self.observer().sign_in_span(&setup.spec, link);
            self.observer().span_failed(&span, &failure.code);
        })?;
        Ok(Some(Box::new(Session {
            manager: self,
            claim,
            prepared,
            link,
        })))
    }

    /// Puts a grant that a person or a command obtained in the place of the account's own.
    pub async fn install(
        self: &Arc<Self>,
        claim: Arc<Claim>,
        grant: Grant,
    ) -> Result<(), GrantError> {
        let stored = self.load().await?;
        if stored
            .grant
            .as_ref()
            .is_some_and(|old| old.identity().contradicts(&grant.identity()))
        {
            return Err(GrantError::OtherIdentity);
        }
        if stored.row.notes.disowned(&grant).is_some() {
            return Err(GrantError::AlreadySpent);
        }
        self.replace(claim, stored, grant, None).await
    }
}

impl SignIn for Session {
    fn revisions(&self) -> Revisions {
        self.prepared.revisions()
    }

    fn reread(&mut self) -> Job<'_, ()> {
        Box::pin(async {
            if let Ok(stored) = self.manager.load().await {
                self.manager.publish(&stored);
            }
        })
    }

    fn run<'a>(
        &'a mut self,
        report: &'a (dyn Fn(&Progress) + Sync),
    ) -> Job<'a, Result<(), SignInFailure>> {
        let span = self
            .manager
            .observer()
            .sign_in_span(&self.manager.setup.load().spec, self.link);
        let run = async move {
            let rotations = &self.manager.services.rotations;
            let ended = match self.prepared.run(report).await {
                Ok(Delivered::InVault) => rotations.track_future(self.verify_by_refresh()).await,
                Ok(Delivered::Here(grant)) => rotations.track_future(self.install(grant)).await,
                Err(failure) => Err(failure),
            };
            ended.inspect_err(|failure| {
                self.manager
                    .observer()
                    .span_failed(&Span::current(), &failure.code)
            })
        };
        Box::pin(run.instrument(span))
    }
}

impl Session {
    /// Weles has put a grant in the vault. Only a refresh shows that it is a live one.
    async fn verify_by_refresh(&self) -> Result<(), SignInFailure> {
        let unverified = |cause: &dyn std::fmt::Display| SignInFailure {
            is_final: true,
            ..SignInFailure::new(
                "persisted_credential_refresh_failed",
                "refresh_verification",
                format!(
                    "Weles signed in, but the grant in the vault could not be refreshed: {cause}"
                ),
            )
        };
        let manager = &self.manager;
        let stored = manager.load().await.map_err(|error| unverified(&error))?;
        if stored
            .credential()
            .is_some_and(|credential| credential.disowned.is_none())
        {
            let by = Decider::Brama("proving the grant from a sign-in");
            let span = manager
                .observer()
                .refresh_span(&manager.setup.load().spec, None);
            let rotated = manager
                .rotate(self.claim.clone(), stored, by)
                .instrument(span)
                .await;
            rotated.map_err(|error| unverified(&error))?;
        } else {
            manager.publish(&stored);
        }
        let disowned = manager.feed.last().and_then(|last| last.disowned);
        disowned.map_or(Ok(()), |cause| Err(unverified(&cause)))
    }

    async fn install(&self, grant: Grant) -> Result<(), SignInFailure> {
        let installed = self.manager.install(self.claim.clone(), grant).await;
        installed.map_err(|error| {
            let code = match error {
                GrantError::OtherIdentity => "oauth_identity_mismatch",
                _ => "sign_in_command_output_invalid",
            };
            let detail = format!("the sign-in command printed a grant that was not taken: {error}");
            SignInFailure::new(code, "command", detail)
        })
    }
}
