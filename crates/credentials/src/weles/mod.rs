//! The client of Weles, which signs an account in with a browser and puts the grant in the vault.

mod failure;
mod run;

use std::{sync::Arc, time::Duration};

use brama_actors::{AccountId, AccountSpec, Progress, Revisions, SignInFailure, ports::Job};
use brama_providers::{Redactor, client};
use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::ports::{Delivered, PreparedSignIn, SignInMethod};

const RESOLVE_DEADLINE: Duration = Duration::from_secs(30);
const MAX_ANSWER: usize = 1024 * 1024;

#[derive(Debug)]
pub struct Weles {
    pub url: Url,
    pub token: Arc<SecretString>,
    pub http: Client,
    /// For a whole run, waits for a person included.
    pub timeout: Duration,
}

#[derive(Deserialize)]
struct WelesAccount {
    subscription_id: String,
    subscription_item: String,
    login_item: String,
    provider: String,
    account_ref: String,
    #[serde(rename = "login_method")]
    _login_method: String,
    account_revision: String,
    source_revision: String,
}

/// An account that Weles has found in the vault.
struct Resolved {
    weles: Arc<Weles>,
    identity: WelesAccount,
}

/// Weles, for the accounts of one provider.
struct ForProvider {
    weles: Arc<Weles>,
    /// The name that Weles knows the provider by.
    provider: String,
}

impl SignInMethod for ForProvider {
    fn prepare<'a>(
        &'a self,
        account: &'a AccountSpec,
    ) -> Job<'a, Result<Box<dyn PreparedSignIn>, SignInFailure>> {
        Box::pin(async {
            let resolved = self.weles.resolve(&self.provider, &account.id).await?;
            Ok(Box::new(resolved) as _)
        })
    }
}

impl Weles {
    pub fn for_provider(self: &Arc<Self>, provider: &str) -> Arc<dyn SignInMethod> {
        Arc::new(ForProvider {
            weles: self.clone(),
            provider: provider.into(),
        })
    }

    /// Looks the account up in Weles, which starts no browser.
    async fn resolve(
        self: &Arc<Self>,
        provider: &str,
        account: &AccountId,
    ) -> Result<Resolved, SignInFailure> {
        let refused = |code, detail: String| SignInFailure::new(code, "identity", detail);
        let body = json!({ "provider": provider, "subscription_id": account, "login_item": null });
        let response = self
            .post("reauth/resolve", &body)
            .timeout(RESOLVE_DEADLINE)
            .send()
            .await;
        let response = response.map_err(|error| failure::unreachable("identity", error))?;
        let status = response.status();
        let identity = match client::json(response, MAX_ANSWER).await {
            None if status.is_server_error() => {
                let failure = refused(
                    "weles_unreachable",
                    format!("Weles answered HTTP {}", status.as_u16()),
                );
                return Err(SignInFailure {
                    status: Some(status.as_u16()),
                    ..failure
                });
            }
            Some(answer)
                if answer.is_object() && (!status.is_success() || answer["ok"] == false) =>
            {
                return Err(failure::of_resolve(self, status, &answer));
            }
            answer => answer.and_then(|answer| WelesAccount::deserialize(answer).ok()),
        };
        let Some(identity) = identity.filter(WelesAccount::is_complete) else {
            let detail = format!(
                "Weles answered HTTP {} without a whole identity",
                status.as_u16()
            );
            return Err(refused("account_resolution_response_invalid", detail));
        };
        if identity.subscription_id != **account
            || !identity.provider.eq_ignore_ascii_case(provider)
        {
            let detail = "Weles resolved another account than the one asked for".into();
            return Err(refused("subscription_identity_mismatch", detail));
        }
        Ok(Resolved {
            weles: self.clone(),
            identity,
        })
    }

    fn post(&self, route: &str, body: &Value) -> RequestBuilder {
        let url = format!("{}/{route}", self.url.as_str().trim_end_matches('/'));
        self.http
            .post(url)
            .bearer_auth(self.token.expose_secret())
            .json(body)
    }

    /// A message from Weles, redacted so that it can be stored and shown.
    fn message(&self, reported: &Value) -> Option<String> {
        let reported = reported
            .as_str()
            .filter(|reported| !reported.trim().is_empty())?;
        Some(Redactor::of(vec![self.token.clone()]).clean(reported))
    }

    /// Accepts a code or a stage name, and rejects free text or an echo of the bearer token.
    fn slug<'a>(&self, value: &'a Value) -> Option<&'a str> {
        let letter = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
        let is_slug = |text: &&str| (1..=64).contains(&text.len()) && text.bytes().all(letter);
        let slug = value.as_str().filter(is_slug)?;
        (!slug.contains(self.token.expose_secret())).then_some(slug)
    }
}

impl WelesAccount {
    fn is_complete(&self) -> bool {
        let parts = [
            &self.subscription_item,
            &self.login_item,
            &self.account_ref,
            &self.account_revision,
            &self.source_revision,
        ];
        parts.iter().all(|part| (1..=1024).contains(&part.len()))
    }
}

impl PreparedSignIn for Resolved {
    fn revisions(&self) -> Revisions {
        Revisions {
            account: self.identity.account_revision.as_str().into(),
            source: self.identity.source_revision.as_str().into(),
        }
    }

    fn run<'a>(
        &'a self,
        report: &'a (dyn Fn(&Progress) + Sync),
    ) -> Job<'a, Result<Delivered, SignInFailure>> {
        Box::pin(async { self.sign_in(report).await.map(|()| Delivered::InVault) })
    }
}

impl Resolved {
    /// A login that lacks its authenticator seed is enrolled once, and then signed in once more.
    async fn sign_in(&self, report: &(dyn Fn(&Progress) + Sync)) -> Result<(), SignInFailure> {
        match run::follow(self, report).await {
            Err(failure) if &*failure.code == "google_2fa_material_missing" => {
                self.enrol_authenticator(&failure).await?;
                let provider = &self.identity.provider;
                let account = self.identity.subscription_id.as_str();
                run::follow(
                    &self.weles.resolve(provider, &account.into()).await?,
                    report,
                )
                .await
            }
            ended => ended,
        }
    }

    async fn enrol_authenticator(&self, after: &SignInFailure) -> Result<(), SignInFailure> {
        let answer = async {
            let request = self
                .request("reauth/enrol-authenticator")
                .timeout(self.weles.timeout);
            let response = request.send().await.ok()?;
            Some((response.status(), client::json(response, MAX_ANSWER).await?))
        };
        let (code, what) = match answer.await {
            Some((status, answer)) if status.is_success() && answer["ok"] == true => return Ok(()),
            Some(_) => ("authenticator_enrolment_failed", "refused"),
            None => ("authenticator_enrolment_unconfirmed", "did not confirm"),
        };
        let detail = format!("Weles {what} an authenticator's enrolment after {after}");
        Err(SignInFailure {
            is_final: true,
            ..SignInFailure::new(code, "authenticator_enrolment", detail)
        })
    }

    fn request(&self, route: &str) -> RequestBuilder {
        let identity = &self.identity;
        let body = json!({
            "provider": identity.provider,
            "subscription_id": identity.subscription_id,
            "login_item": identity.login_item,
            "account_revision": identity.account_revision,
        });
        self.weles.post(route, &body)
    }
}
