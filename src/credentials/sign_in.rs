//! A sign-in by Weles or by the operator's command, and taking up the grant that it brings.

use std::{path::PathBuf, sync::Arc, time::Duration};

use brama_actors::{
    Progress, Revisions, SignInFailure, TraceLink,
    ports::{Job, SignIn},
};
use brama_store::Decider;
use tokio::process::Command;
use tracing::{Instrument, Span};

use super::{
    Grant, GrantError, child,
    claim::Claim,
    keeper::Keeper,
    weles::{Resolved, Weles},
};
use crate::telemetry::renewal as record;

#[derive(Clone, Debug)]
pub enum Method {
    Weles(Arc<Weles>),
    Command(SignInCommand),
}

/// A program that prints a new grant.
#[derive(Clone, Debug)]
pub struct SignInCommand {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    pub timeout: Duration,
}

enum Prepared {
    Weles(Resolved),
    Command(SignInCommand),
}

struct Session {
    keeper: Arc<Keeper>,
    claim: Arc<Claim>,
    prepared: Prepared,
    link: Option<TraceLink>,
}

impl Keeper {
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
        // The gate must know how the claim's last holder fared, and be able to store this run.
        if let Err(trouble) = self.services.store.try_flush().await {
            return Err(SignInFailure::new(
                "account_claim_unavailable",
                "admission",
                trouble,
            ));
        }
        let member = self.member.load_full();
        let prepared = match &member.sign_in {
            Some(Method::Weles(weles)) => {
                let resolved = weles.resolve(&member.provider.weles_name, &self.id).await;
                Prepared::Weles(resolved.inspect_err(|failure| {
                    record::sign_in_span_failed(&record::sign_in_span(&member.spec, link), failure)
                })?)
            }
            Some(Method::Command(command)) => Prepared::Command(command.clone()),
            None => return Err(unclaimed(GrantError::Absent)),
        };
        Ok(Some(Box::new(Session {
            keeper: self,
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
        let held = self.load().await?;
        if held
            .grant
            .as_ref()
            .is_some_and(|old| old.identity().contradicts(&grant.identity()))
        {
            return Err(GrantError::OtherIdentity);
        }
        if held.row.notes.disowned(&grant).is_some() {
            return Err(GrantError::AlreadySpent);
        }
        self.replace(claim, held, grant, None).await
    }
}

impl SignIn for Session {
    fn revisions(&self) -> Revisions {
        match &self.prepared {
            Prepared::Weles(resolved) => resolved.revisions(),
            Prepared::Command(_) => Revisions::default(),
        }
    }

    fn reread(&mut self) -> Job<'_, ()> {
        Box::pin(async {
            if let Ok(held) = self.keeper.load().await {
                self.keeper.publish(&held);
            }
        })
    }

    fn run<'a>(
        &'a mut self,
        report: &'a (dyn Fn(&Progress) + Sync),
    ) -> Job<'a, Result<(), SignInFailure>> {
        let span = record::sign_in_span(&self.keeper.member.load().spec, self.link);
        let run = async move {
            let ended = match &self.prepared {
                Prepared::Weles(resolved) => match resolved.run(report).await {
                    Ok(()) => {
                        self.keeper
                            .services
                            .rotations
                            .track_future(self.prove())
                            .await
                    }
                    Err(failure) => Err(failure),
                },
                Prepared::Command(command) => self.run_command(command).await,
            };
            ended.inspect_err(|failure| record::sign_in_span_failed(&Span::current(), failure))
        };
        Box::pin(run.instrument(span))
    }
}

impl Session {
    /// Weles has put a grant in the vault. Only a refresh shows that it is a live one.
    async fn prove(&self) -> Result<(), SignInFailure> {
        let unproved = |cause: &dyn std::fmt::Display| SignInFailure {
            is_final: true,
            ..SignInFailure::new(
                "persisted_credential_refresh_failed",
                "refresh_verification",
                format!(
                    "Weles signed in, but the grant in the vault could not be refreshed: {cause}"
                ),
            )
        };
        let keeper = &self.keeper;
        let held = keeper.load().await.map_err(|error| unproved(&error))?;
        if held
            .credential()
            .is_some_and(|credential| credential.disowned.is_none())
        {
            let by = Decider::Brama("proving the grant from a sign-in");
            let span = record::refresh_span(&keeper.member.load().spec, None);
            let rotated = keeper
                .rotate(self.claim.clone(), held, by)
                .instrument(span)
                .await;
            rotated.map_err(|error| unproved(&error))?;
        } else {
            keeper.publish(&held);
        }
        let disowned = keeper
            .current
            .load_full()
            .and_then(|current| current.disowned.clone());
        disowned.map_or(Ok(()), |cause| Err(unproved(&cause)))
    }

    async fn run_command(&self, command: &SignInCommand) -> Result<(), SignInFailure> {
        let failed = |code, why: &dyn std::fmt::Display| {
            SignInFailure::new(code, "command", format!("the sign-in command {why}"))
        };
        let mut program = Command::new(&command.program);
        program
            .args(&command.arguments)
            .current_dir(&command.folder)
            .env("BRAMA_ACCOUNT", &*self.keeper.id)
            .env("BRAMA_PROVIDER", &*self.keeper.member.load().spec.provider);
        let output = child::run(&mut program, "", command.timeout).await;
        let output = output.map_err(|error| failed("sign_in_command_failed", &error))?;
        let grant = Grant::parse(&output).map_err(|why| {
            failed(
                "sign_in_command_output_invalid",
                &format!("printed text that {why}"),
            )
        })?;
        let install = self.keeper.install(self.claim.clone(), grant);
        self.keeper
            .services
            .rotations
            .track_future(install)
            .await
            .map_err(|error| {
                let code = match error {
                    GrantError::OtherIdentity => "oauth_identity_mismatch",
                    _ => "sign_in_command_output_invalid",
                };
                failed(
                    code,
                    &format!("printed a grant that was not taken: {error}"),
                )
            })
    }
}
