//! A credential's life: taken up, refreshed, refused. Pure, like the rest of the account's rules.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    Credential, Health, Rejection,
    rules::{Account, Call, Effect},
};
use crate::{
    Class, CredentialStatus, Kind, TraceLink,
    time::{self, Doubling},
};

const RETRY: Doubling = Doubling {
    first: Duration::from_secs(1),
    longest: Duration::from_secs(60),
};
/// A token that is refused this soon after a forced refresh will not be cured by another.
const PROBATION: Duration = Duration::from_secs(60);

/// A request for another access token.
#[derive(Clone, Debug)]
pub struct Renewal {
    /// The fingerprint to get away from; `None` when nothing has been read yet.
    pub stale: Option<Arc<str>>,
    pub urgency: Urgency,
    pub link: Option<TraceLink>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// The token still works, and expires soon.
    Early,
    /// No call can be made without it.
    Now,
    Ordered {
        reason: Arc<str>,
    },
}

/// A read or refresh that failed without the provider disowning the grant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefreshError {
    pub cause: Arc<str>,
    pub retry_at: Timestamp,
    /// Trying again will not help until someone supplies a grant.
    pub needs_person: bool,
}

#[derive(Default)]
pub(super) struct Renewing {
    running: bool,
    only_reading: bool,
    failures: u32,
    /// An operator's order that met a first read, which exchanges nothing, and so comes after it.
    deferred: Option<Arc<str>>,
    /// The credential that the running renewal is to replace.
    stale: Option<Arc<str>>,
    /// When a 401 last forced a refresh that no success has vindicated yet.
    pub forced_at: Option<Timestamp>,
}

impl RefreshError {
    /// One that may be gone by the next try.
    pub fn passing(cause: impl Into<Arc<str>>) -> Self {
        Self {
            cause: cause.into(),
            retry_at: Timestamp::UNIX_EPOCH,
            needs_person: false,
        }
    }

    pub const fn kind(&self) -> Kind {
        if self.needs_person {
            Kind::CredentialUnauthorized
        } else {
            Kind::DependencyUnavailable
        }
    }
}

impl Renewing {
    pub fn proved(&mut self) {
        self.forced_at = None;
    }
}

impl Account {
    pub fn is_renewing(&self) -> bool {
        self.renewing.running
    }

    /// Takes up a credential that has been read, refreshed or signed in.
    pub fn adopt(&mut self, credential: Credential, now: Timestamp) -> Option<Effect> {
        let before = self.view.record.credential.clone();
        let is_new = credential.fingerprint != self.credential.fingerprint;
        self.credential = credential;
        if is_new {
            self.view.lacks_token = false;
            // After a restart, or another node's refresh, the record knows it already.
            if !self.record_is_about_credential() {
                self.forget_former_credential(now);
            }
        }
        self.note_credential(now);
        self.change_since(&before)
            .or(is_new.then_some(Effect::Shown))
    }

    /// Writes the credential's expiry, and that it is disowned, into the record.
    pub fn note_credential(&mut self, now: Timestamp) -> Option<Effect> {
        if !self.record_is_about_credential() {
            return None;
        }
        let credential = &self.credential;
        let status = &mut self.view.record.credential;
        let before = status.clone();
        status.expires_at = credential.expires_at;
        if let Some(cause) = &credential.disowned {
            let earlier = before.rejection.as_ref();
            status.rejection = Some(Rejection {
                cause: cause.clone(),
                since: earlier.map_or(now, |earlier| earlier.since),
                disowned: true,
                token_dead: earlier.is_some_and(|earlier| earlier.token_dead)
                    || self.view.lacks_token
                    || credential.secret.is_none(),
            });
        }
        self.change_since(&before)
    }

    /// False while another node's newer grant is in the record and has not been sent here yet.
    fn record_is_about_credential(&self) -> bool {
        self.view.record.credential.fingerprint == self.credential.fingerprint
    }

    fn forget_former_credential(&mut self, now: Timestamp) {
        let view = &mut self.view;
        let status = &mut view.record.credential;
        status.fingerprint = self.credential.fingerprint.clone();
        status.rejection = None;
        if self.credential.disowned.is_none() {
            status.renewed_at = Some(now);
        }
        view.refresh_error = None;
        view.credential_works = false;
        view.was_rechecked = false;
        view.health.forget(Class::CredentialRefused);
        self.checks.reset();
        // Another key may be another customer's; a refreshed grant is the same one's.
        if !view.spec.holds_grant {
            view.record.blocks.clear();
            view.health = Health::default();
        }
    }

    fn change_since(&self, before: &CredentialStatus) -> Option<Effect> {
        let after = &self.view.record.credential;
        match (&before.rejection, &after.rejection) {
            _ if before == after => None,
            (None, Some(rejection)) => Some(Effect::CredentialRefused(rejection.cause.clone())),
            (Some(_), None) => Some(Effect::CredentialRestored),
            _ => Some(Effect::Recorded),
        }
    }

    /// Drops a token that was answered with a 401, unless a refresh has just failed to cure that.
    pub(super) fn force_refresh(&mut self, call: &Call, now: Timestamp) -> bool {
        let forced_at = self.renewing.forced_at;
        let on_probation = forced_at.is_some_and(|at| now < time::after(at, PROBATION));
        let is_rejected = self.view.record.credential.rejection.is_some();
        let forces = call.repeatable && !on_probation && !is_rejected;
        if forces {
            self.view.lacks_token = true;
            self.view.refresh_error = None;
            self.renewing.forced_at = Some(now);
        }
        forces
    }

    /// The renewal to start now, if one is due or `ordered`. At most one runs at a time.
    pub fn begin_renewal(&mut self, ordered: Option<Arc<str>>, now: Timestamp) -> Option<Renewal> {
        let view = &self.view;
        let renewing = &mut self.renewing;
        let ordered = ordered.or(renewing.deferred.take());
        if renewing.running && renewing.only_reading {
            renewing.deferred.clone_from(&ordered);
        }
        if !view.spec.holds_grant || self.renewing.running || view.signing_in.is_some() {
            return None;
        }
        let resting = view
            .refresh_error
            .as_ref()
            .is_some_and(|refresh_error| now < refresh_error.retry_at);
        let hopeless = self.credential.disowned.is_some() || view.awaits_sign_in(now).is_some();
        let urgency = match ordered {
            Some(reason) => Urgency::Ordered { reason },
            None if resting || hopeless => return None,
            None if !view.has_token(now) => Urgency::Now,
            None if self.credential.renew_at.is_some_and(|at| at <= now) => Urgency::Early,
            None => return None,
        };
        self.renewing.running = true;
        self.renewing.only_reading =
            self.credential.fingerprint.is_empty() && urgency == Urgency::Now;
        self.renewing.stale =
            Some(self.credential.fingerprint.clone()).filter(|read| !read.is_empty());
        Some(Renewal {
            stale: self.renewing.stale.clone(),
            link: view.refused_during.filter(|_| view.lacks_token),
            urgency,
        })
    }

    pub fn end_renewal(&mut self, outcome: Result<(), RefreshError>, now: Timestamp) -> Effect {
        self.renewing.running = false;
        self.view.slow_until = None;
        let failures = std::mem::take(&mut self.renewing.failures);
        // Without a pause, an endpoint that hands the same token back would be asked in a loop.
        let futile = self
            .renewing
            .stale
            .take()
            .is_some_and(|stale| stale == self.credential.fingerprint)
            && self.credential.disowned.is_none();
        let futile =
            futile.then(|| RefreshError::passing("the refresh brought no new access token"));
        self.view.refresh_error = outcome.err().or(futile).map(|refresh_error| {
            self.renewing.failures = failures.saturating_add(1);
            let retry_at = refresh_error
                .retry_at
                .max(time::after(now, RETRY.at(failures)));
            RefreshError {
                retry_at,
                ..refresh_error
            }
        });
        Effect::Shown
    }

    /// Requests have waited long for the token endpoint; any other account should have them.
    pub fn renewal_drags(&mut self, now: Timestamp) -> Option<Effect> {
        self.renewing.running.then(|| {
            self.view.slow_until = Some(time::after(now, RETRY.longest));
            Effect::Shown
        })
    }

    /// Why the account is not freshly renewed, for an operator who asked for that.
    pub fn renewal_verdict(&self) -> Result<(), Arc<str>> {
        let view = &self.view;
        let running = view
            .signing_in
            .as_ref()
            .map(|_| "a sign-in is running".into());
        let refresh_error = view
            .refresh_error
            .as_ref()
            .map(|refresh_error| refresh_error.cause.clone());
        running
            .or(refresh_error)
            .or(self.credential.disowned.clone())
            .map_or(Ok(()), Err)
    }
}
