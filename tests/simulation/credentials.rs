//! The credential store's outside world: key files, and a provider whose token endpoint takes each
//! refresh token once.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use brama_actors::{AccountId, CheckResult, Credential, ports::Job};
use brama_credentials::{
    AccountSetup, Grant, Source,
    ports::{Issuer, KeyFile, RefreshOutcome},
};
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use crate::{
    grant_ledger::Grants,
    sign_in::Login,
    world::{Account, SECOND, State, World},
};

const TOKEN_LIFE_SECONDS: i64 = 180;

/// Keys and tokens are numbers, which count up for each account.
#[derive(Default)]
pub struct Secrets {
    /// For an API key, this is the one in its file.
    issued: u32,
    /// The account as the config was last read.
    setup: Option<Arc<AccountSetup>>,
    /// The newest key that a provider call has used.
    used: u32,
    /// The refresh tokens that the endpoint has taken.
    spent: BTreeSet<u32>,
    /// The spent tokens for which this process received a new grant.
    answered: BTreeSet<u32>,
    pub exchanging: bool,
    pub grants: Grants,
    pub login: Login,
}

/// One account's provider, key file and sign-in.
#[derive(Clone)]
pub struct Outside {
    pub world: World,
    pub account: AccountId,
}

impl Secrets {
    pub fn issue_key(&mut self) {
        self.issued += 1;
    }

    pub fn issue_grant(&mut self, now: Timestamp) -> Grant {
        self.issued += 1;
        let document = json!({
            "access_token": self.issued.to_string(),
            "refresh_token": self.issued.to_string(),
            "expires_at": now.as_second() + TOKEN_LIFE_SECONDS,
        });
        Grant::parse(&document.to_string()).unwrap()
    }

    pub fn is_current_key(&self, credential: &Credential) -> bool {
        number(credential) == self.issued
    }

    pub fn restart(&mut self, now: Timestamp) {
        self.setup = None;
        self.answered.clear();
        self.exchanging = false;
        self.grants.restart();
        self.login.restart(now);
    }
}

impl State {
    pub fn secrets(&mut self, account: &AccountId) -> &mut Secrets {
        &mut self.account(account).secrets
    }

    /// `used_before` is the newest key that had been used when the request asked.
    pub fn check_credential(
        &mut self,
        account: &AccountId,
        credential: &Credential,
        used_before: u32,
    ) {
        let secrets = self.secrets(account);
        let presented = number(credential);
        if !credential.is_grant {
            secrets.used = secrets.used.max(presented);
            if presented < used_before {
                self.violates("a replaced key never comes back", account);
            }
        } else if !secrets.grants.has_stored(presented) {
            self.violates("a grant is stored before it is used", account);
        }
    }

    pub fn used_keys(&self) -> BTreeMap<AccountId, u32> {
        let accounts = self.accounts.iter();
        accounts
            .map(|(id, one)| (id.clone(), one.secrets.used))
            .collect()
    }
}

impl World {
    /// The configured accounts. Each setup is cached until [`Self::edit_config`].
    pub fn setups(&self) -> Vec<Arc<AccountSetup>> {
        let mut state = self.state();
        let configured = state.accounts.values_mut().filter(|one| one.configured);
        configured.map(|one| self.setup(one)).collect()
    }

    /// The next [`Self::setups`] reads the account's part of the config again.
    pub fn edit_config(&self, account: &AccountId) {
        self.state().secrets(account).setup = None;
    }

    fn setup(&self, Account { spec, secrets, .. }: &mut Account) -> Arc<AccountSetup> {
        let read = || {
            let outside = Arc::new(Outside {
                world: self.clone(),
                account: spec.id.clone(),
            });
            let source = if spec.holds_grant {
                Source::Own
            } else {
                Source::Key {
                    value: secrets.issued.to_string().into(),
                    file: Some(outside.clone()),
                }
            };
            let sign_in = spec.signs_in.then(|| outside.clone() as _);
            AccountSetup::new(spec.clone(), outside, source, sign_in)
        };
        secrets.setup.get_or_insert_with(read).clone()
    }
}

impl KeyFile for Outside {
    fn read(&self) -> Job<'_, Option<SecretString>> {
        Box::pin(async {
            Some(
                self.world
                    .state()
                    .secrets(&self.account)
                    .issued
                    .to_string()
                    .into(),
            )
        })
    }
}

impl Issuer for Outside {
    fn check<'a>(&'a self, _: &'a Credential) -> Job<'a, CheckResult> {
        use CheckResult::{Accepted, Inconclusive, Refused, Unauthorized};
        self.world.state().log("key checked", &self.account);
        Box::pin(async {
            self.world.pause(SECOND).await;
            let mut state = self.world.state();
            if !state.fault_occurs(70) {
                return Accepted;
            }
            state
                .rng
                .choice([Refused, Unauthorized, Inconclusive])
                .unwrap()
        })
    }

    fn has_token_endpoint(&self) -> bool {
        true
    }

    fn refresh<'a>(&'a self, grant: &'a Grant) -> Job<'a, RefreshOutcome> {
        Box::pin(async {
            if self.world.state().fault_occurs(15) {
                let cause = "the request was not sent".into();
                return RefreshOutcome::Failed {
                    cause,
                    status: None,
                    retry_at: None,
                };
            }
            let token = grant.refresh_token().unwrap().parse().unwrap();
            let is_accepted = self.present(token);
            self.world.pause(12 * SECOND).await;
            self.answer(token, is_accepted)
        })
    }
}

impl Outside {
    /// Says whether the endpoint accepts the refresh token.
    fn present(&self, token: u32) -> bool {
        let mut state = self.world.state();
        let account = &self.account;
        state.log("token presented", account);
        if state.secrets(account).login.is_running {
            state.violates("a refresh and a sign-in never overlap", account);
        }
        if std::mem::replace(&mut state.secrets(account).exchanging, true) {
            state.violates("two refreshes never overlap", account);
        }
        if state.secrets(account).answered.contains(&token) {
            state.violates("no refresh token is replayed", account);
        }
        state.secrets(account).spent.insert(token) && !state.fault_occurs(25)
    }

    fn answer(&self, token: u32, is_accepted: bool) -> RefreshOutcome {
        let mut state = self.world.state();
        let account = &self.account;
        state.secrets(account).exchanging = false;
        if !is_accepted {
            state.log("grant disowned", account);
            return RefreshOutcome::Refused("invalid_grant".into());
        }
        if state.fault_occurs(10) {
            state.log("answer lost", account);
            return RefreshOutcome::Unknown("no answer came".into());
        }
        state.log("token exchanged", account);
        let secrets = state.secrets(account);
        secrets.answered.insert(token);
        secrets.issued += 1;
        RefreshOutcome::Granted(json!({
            "access_token": secrets.issued.to_string(),
            "refresh_token": secrets.issued.to_string(),
            "expires_in": TOKEN_LIFE_SECONDS,
        }))
    }
}

fn number(credential: &Credential) -> u32 {
    credential
        .secret
        .as_ref()
        .unwrap()
        .expose_secret()
        .parse()
        .unwrap()
}
