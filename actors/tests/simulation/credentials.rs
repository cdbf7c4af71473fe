//! Keys, grants and sign-ins in memory, behind a token endpoint that takes each refresh token once.

use std::sync::Arc;

use brama_actors::{
    AccountId, CheckResult, Credential, Progress, Renewal, Revisions, SignInFailure, TraceLink,
    Trouble,
    ports::{Credentials, Job, SignIn},
    time,
};
use jiff::Timestamp;
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::world::{Account, MINUTE, SECOND, State, World};

#[derive(Clone, Default)]
struct Secret {
    /// Names both the access token and the refresh token.
    generation: u32,
    expires_at: Option<Timestamp>,
    disowned: bool,
}

#[derive(Default)]
pub struct Source {
    is_grant: bool,
    held: Secret,
    on_disk: Secret,
    is_read: bool,
    issued: u32,
    /// The newest refresh token that the endpoint has taken.
    spent: u32,
    /// The refresh token that this process has presented and is owed an outcome for.
    presented: u32,
    claim: Arc<Mutex<()>>,
    exchanging: bool,
    signing_in: bool,
    password: u32,
    password_is_wrong: bool,
    rejected: Option<Rejected>,
}

/// A run that met the wrong password.
struct Rejected {
    at: Timestamp,
    on_disk: bool,
}

impl Source {
    pub fn new(is_grant: bool, password_is_wrong: bool) -> Self {
        let mut source = Self {
            is_grant,
            password_is_wrong,
            ..Self::default()
        };
        source.issue(Timestamp::UNIX_EPOCH);
        source.flush();
        source.is_read = false;
        source
    }

    pub fn fingerprint(&self) -> Arc<str> {
        self.held.generation.to_string().into()
    }

    pub fn issue(&mut self, now: Timestamp) {
        self.issued += 1;
        self.is_read = true;
        self.held = Secret {
            generation: self.issued,
            expires_at: self.is_grant.then(|| time::after(now, 3 * MINUTE)),
            disowned: false,
        };
        if !self.is_grant {
            self.flush();
        }
    }

    pub fn change_password(&mut self, is_wrong: bool) {
        self.password += 1;
        (self.password_is_wrong, self.rejected) = (is_wrong, None);
    }

    pub fn flush(&mut self) {
        self.on_disk = self.held.clone();
    }

    pub fn disk_fails(&mut self, now: Timestamp) {
        if let Some(rejected) = &mut self.rejected {
            rejected.on_disk &= rejected.had_time(now);
        }
    }

    /// An outcome that never reached the disk is unknown from here on.
    pub fn restart(&mut self, now: Timestamp) {
        self.held = self.on_disk.clone();
        (self.is_read, self.exchanging, self.signing_in) = (false, false, false);
        self.presented = 0;
        self.rejected
            .take_if(|rejected| !(rejected.on_disk && rejected.had_time(now)));
    }
}

impl Rejected {
    fn had_time(&self, now: Timestamp) -> bool {
        time::until(now, self.at) > 10 * SECOND
    }
}

impl State {
    pub fn source(&mut self, account: &AccountId) -> &mut Source {
        &mut self.account(account).source
    }

    fn commit(&mut self, account: &AccountId, change: impl FnOnce(&mut Source, Timestamp)) {
        let (now, disk_fails) = (self.now(), self.disk_fails);
        let source = self.source(account);
        change(source, now);
        if !disk_fails {
            source.flush();
        }
    }

    /// Says whether the endpoint accepts the refresh token.
    fn present(&mut self, account: &AccountId) -> bool {
        let revoked = self.mishap(25);
        let source = self.source(account);
        let token = source.held.generation;
        let replayed = std::mem::replace(&mut source.presented, token) == token;
        let fresh = std::mem::replace(&mut source.spent, token) < token;
        source.exchanging = true;
        if source.signing_in {
            self.breaks("a refresh and a sign-in never overlap", account);
        }
        if replayed {
            self.breaks("no refresh token is replayed", account);
        }
        fresh && !revoked
    }
}

impl World {
    async fn rotate(&self, account: &AccountId, renewal: Renewal) -> Result<(), Trouble> {
        let claim = self.state().source(account).claim.clone();
        let _claim = claim.lock().await;
        let accepted = {
            let mut state = self.state();
            if state.disk_fails || state.mishap(15) {
                state.log("refresh fails", account);
                return Err(Trouble::passing("the request was not sent"));
            }
            let now = state.now();
            let source = state.source(account);
            source.is_read = true;
            let replaced = renewal.stale != Some(source.fingerprint());
            if source.held.disowned || replaced && source.held.expires_at > Some(now) {
                return Ok(());
            }
            state.log("token presented", account);
            state.present(account)
        };
        self.pause(12 * SECOND).await;
        let mut state = self.state();
        state.source(account).exchanging = false;
        if accepted {
            state.log("token exchanged", account);
            state.commit(account, Source::issue);
        } else {
            state.log("grant disowned", account);
            state.commit(account, |source, _| source.held.disowned = true);
        }
        Ok(())
    }
}

impl Credentials for World {
    fn current(&self, account: &AccountId) -> Option<Credential> {
        let mut state = self.state();
        let source = state.source(account);
        (source.is_read || !source.is_grant).then(|| Credential {
            secret: Some(Arc::new("secret".into())),
            is_grant: source.is_grant,
            fingerprint: source.fingerprint(),
            tenant: None,
            expires_at: source.held.expires_at,
            renew_at: source.held.expires_at.map(|expiry| expiry - MINUTE),
            disowned: source.held.disowned.then(|| "invalid_grant".into()),
        })
    }

    fn reread(&self, account: &AccountId, thorough: bool) -> Job<'_, ()> {
        self.state().source(account).is_read |= thorough;
        Box::pin(async {})
    }

    fn check(&self, account: &AccountId, _: Credential) -> Job<'_, CheckResult> {
        use CheckResult::{Accepted, Inconclusive, Refused, Unauthorized};
        self.state().log("key checked", account);
        Box::pin(async {
            self.pause(SECOND).await;
            let mut state = self.state();
            match state.mishap(70) {
                true => state
                    .rng
                    .choice([Refused, Unauthorized, Inconclusive])
                    .unwrap(),
                false => Accepted,
            }
        })
    }

    fn renew(&self, account: &AccountId, renewal: Renewal) -> Job<'_, Result<(), Trouble>> {
        let account = account.clone();
        Box::pin(async move { self.rotate(&account, renewal).await })
    }

    fn prepare_sign_in(
        &self,
        account: &AccountId,
        _: Option<TraceLink>,
    ) -> Job<'_, Result<Option<Box<dyn SignIn>>, SignInFailure>> {
        let account = account.clone();
        Box::pin(async move {
            let claim = self.state().source(&account).claim.clone();
            let claim = claim.lock_owned().await;
            let mut state = self.state();
            if state.mishap(10) {
                return Err(SignInFailure::new("weles_unreachable", "admission", ""));
            }
            let source = state.source(&account);
            let session = Session {
                password: source.password,
                is_wrong: source.password_is_wrong,
                world: self.clone(),
                account,
                _claim: claim,
            };
            Ok(Some(Box::new(session) as Box<dyn SignIn>))
        })
    }
}

struct Session {
    world: World,
    account: AccountId,
    password: u32,
    is_wrong: bool,
    _claim: OwnedMutexGuard<()>,
}

impl Session {
    fn begin(&self) {
        let (mut state, account) = (self.world.state(), &self.account);
        state.log("sign-in runs", account);
        if state.accounts.values().any(|one| one.source.signing_in) {
            state.breaks("one sign-in runs at a time", account);
        }
        if state.source(account).exchanging {
            state.breaks("a refresh and a sign-in never overlap", account);
        }
        if state.source(account).rejected.is_some() {
            state.breaks("a wrong password is tried once", account);
        }
        state.source(account).signing_in = true;
    }

    fn end(&self) -> Result<(), SignInFailure> {
        let (mut state, account) = (self.world.state(), &self.account);
        let (at, on_disk) = (state.now(), !state.disk_fails);
        // Nothing is recorded for an account that has been removed.
        let Account {
            configured, source, ..
        } = state.account(account);
        source.signing_in = false;
        if self.is_wrong {
            let stands = *configured && source.password == self.password;
            source.rejected = stands.then_some(Rejected { at, on_disk });
            state.log("wrong password", account);
            return Err(SignInFailure {
                is_final: true,
                ..SignInFailure::new("GOOGLE_PASSWORD_REJECTED", "password", "")
            });
        }
        if state.mishap(20) {
            return Err(SignInFailure::new("page_timeout", "consent", ""));
        }
        state.log("signed in", account);
        state.commit(account, Source::issue);
        Ok(())
    }
}

impl SignIn for Session {
    fn revisions(&self) -> Revisions {
        Revisions {
            account: self.password.to_string().into(),
            source: "build".into(),
        }
    }

    fn reread(&mut self) -> Job<'_, ()> {
        self.world.reread(&self.account, true)
    }

    fn run<'a>(
        &'a mut self,
        report: &'a (dyn Fn(&Progress) + Sync),
    ) -> Job<'a, Result<(), SignInFailure>> {
        Box::pin(async move {
            self.begin();
            report(&Progress::default());
            self.world.pause(20 * SECOND).await;
            self.end()
        })
    }
}
