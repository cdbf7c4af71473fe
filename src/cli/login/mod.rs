//! `brama accounts login`: a person signs in at the provider, and the gateway gets the grant.

mod authority;
mod browser;
mod chatgpt;
mod device;
mod error;
mod id_token;
mod redirect;
mod tokens;

use std::{path::PathBuf, time::Duration};

use brama_providers::oauth::OAuth;
use serde_json::json;
use url::form_urlencoded::byte_serialize;

pub use self::error::LoginError;
use self::{authority::Authority, tokens::Tokens};
use super::{CliError, Options, remote::Remote};
use crate::{
    config,
    report::{ActionReport, PoolReport},
    resources::ca_file,
};

#[derive(clap::Args)]
pub struct Args {
    /// The account to renew, or the name for a new one [default: the account of whoever signs in]
    id: Option<String>,
    /// The provider to sign in at [default: that of the account]
    #[arg(long, required_unless_present = "id")]
    provider: Option<String>,
    /// Enter a code on any device [default where the provider has a device URL]
    #[arg(long, conflicts_with = "browser")]
    device: bool,
    /// Open a URL and be redirected back
    #[arg(long)]
    browser: bool,
    /// How long to wait for you
    #[arg(
        long,
        default_value = "15m",
        value_name = "DURATION",
        value_parser = humantime::parse_duration
    )]
    timeout: Duration,
    /// A private CA to trust [default: the provider's `ca_file` in the config]
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

pub(super) async fn run(
    options: &Options,
    remote: &Remote,
    args: Args,
) -> Result<ActionReport, CliError> {
    let provider = provider_of(remote, &args).await?;
    let oauth: OAuth = remote
        .get(&oauth_path(&provider, args.id.as_deref()))
        .await?;
    let configured = || config::ca_file_of(&options.config_file()?, &provider);
    let file = args.ca_file.clone().or_else(configured);
    let roots = file
        .map(ca_file::read)
        .transpose()
        .map_err(LoginError::from)?
        .unwrap_or_default();
    let tokens = sign_in(&Authority { oauth, roots }, &args).await?;
    if !tokens.is_renewable() {
        eprintln!(
            "warning: the provider gave no refresh token, so this grant ends with its access \
             token; many providers want `offline_access` in oauth.scopes"
        );
    }

    let login = json!({
        "subscription_id": args.id,
        "provider": provider,
        "grant": tokens.into_document(jiff::Timestamp::now()),
    });
    Ok(remote.act("login", &login).await?)
}

/// Validates the arguments before the sign-in, so that a typo does not waste one.
async fn provider_of(remote: &Remote, args: &Args) -> Result<String, CliError> {
    if args.id.as_ref().is_some_and(|id| !config::is_name(id)) {
        return Err(LoginError::BadName.into());
    }
    let pool: PoolReport = remote.get("/v1/subscription-pool").await?;
    let mut accounts = pool.subscriptions.into_iter();
    let account = accounts.find(|account| Some(&account.id) == args.id.as_ref());
    Ok(match (account, &args.provider) {
        (Some(account), Some(given)) if account.provider != *given => {
            Err(LoginError::OtherProvider {
                id: account.id,
                provider: account.provider,
            })
        }
        (Some(account), _) if !account.holds_grant => Err(LoginError::HoldsKey(account.id)),
        (Some(account), _) if account.automatic_sign_in.state == "running" => {
            Err(LoginError::SigningIn(account.id))
        }
        (Some(account), _) => Ok(account.provider),
        (None, Some(given)) => Ok(given.clone()),
        (None, None) => Err(LoginError::NoAccount(args.id.clone().unwrap_or_default())),
    }?)
}

/// An account may have a client id of its own.
fn oauth_path(provider: &str, account: Option<&str>) -> String {
    let provider: String = byte_serialize(provider.as_bytes()).collect();
    let account = account.map(|id| format!("/{id}")).unwrap_or_default();
    format!("/v1/admin/providers/{provider}/oauth{account}")
}

async fn sign_in(authority: &Authority, args: &Args) -> Result<Tokens, LoginError> {
    let tokens = if args.device || (!args.browser && authority.oauth.device_url.is_some()) {
        device::sign_in(authority, args.timeout).await?
    } else {
        browser::sign_in(authority, args.timeout).await?
    };
    chatgpt::require_plan(&authority.oauth, &tokens)?;
    Ok(tokens)
}
