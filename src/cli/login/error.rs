//! Why a sign-in ended without a grant.

use std::{io, path::PathBuf, time::Duration};

use brama_providers::Redactor;
use brama_store::state_dir::StateError;
use oauth2::{ErrorResponseType, RequestTokenError, StandardErrorResponse};

use crate::{cli::output, resources::ca_file::CaFileError};

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("account '{0}' does not hold a grant; log in under a new id instead")]
    HoldsKey(String),
    #[error("account '{0}' is being signed in right now; wait for that to end")]
    SigningIn(String),
    #[error("that cannot be an account's id: {}", crate::config::NAME_RULE)]
    BadName,
    #[error("there is no account '{0}'; to add one of that name, pass --provider")]
    NoAccount(String),
    #[error("account '{id}' belongs to provider '{provider}'; leave --provider out")]
    OtherProvider { id: String, provider: String },
    #[error("the provider has no address for this way of signing in; set oauth.{0} in its config")]
    NoEndpoint(&'static str),
    #[error("a sign-in address is neither https nor on a loopback or private host")]
    UnsafeUrl,
    #[error(
        "cannot listen for the redirect on 127.0.0.1:{port}: {source}; end the other sign-in, or \
         change oauth.redirect_port"
    )]
    Listen { port: u16, source: io::Error },
    #[error("the authorization server did not answer: {0}")]
    Unreachable(String),
    #[error("the authorization server is unavailable (HTTP {0})")]
    Unavailable(u16),
    #[error("the authorization server's answer cannot be used: {0}")]
    Unusable(&'static str),
    #[error("the sign-in was declined ({0})")]
    Declined(String),
    #[error("the provider refused the sign-in ({0})")]
    Refused(String),
    #[error("the code expired before it was entered; run the command again")]
    Expired,
    #[error("nobody signed in within {}; run the command again", humantime::format_duration(*.0))]
    TimedOut(Duration),
    #[error("the scope {0} was not granted; sign in again and allow Brama to use the plan")]
    ScopeWithheld(&'static str),
    #[error("the host id in {path} cannot be used: {source}")]
    HostId { path: PathBuf, source: io::Error },
    #[error(transparent)]
    CaFile(#[from] CaFileError),
    #[error(transparent)]
    State(#[from] StateError),
}

impl LoginError {
    /// From an OAuth error code and its description.
    pub fn refusal(code: &str, description: Option<&str>) -> Self {
        let message = match description {
            Some(description) => one_line(&format!("{code}: {description}")),
            None => one_line(code),
        };
        match code {
            "access_denied" => Self::Declined(message),
            "expired_token" => Self::Expired,
            _ => Self::Refused(message),
        }
    }
}

/// Sanitises a provider's text, so that it cannot control the terminal or fake a line of output.
pub fn one_line(text: &str) -> String {
    output::sanitized(&Redactor::default().clean(text)).replace('\n', " ")
}

impl<Code> From<RequestTokenError<Self, StandardErrorResponse<Code>>> for LoginError
where
    Code: ErrorResponseType + AsRef<str> + std::fmt::Display + 'static,
{
    fn from(error: RequestTokenError<Self, StandardErrorResponse<Code>>) -> Self {
        match error {
            RequestTokenError::Request(error) => error,
            RequestTokenError::ServerResponse(answer) => Self::refusal(
                answer.error().as_ref(),
                answer.error_description().map(String::as_str),
            ),
            // The library's error message would quote the answer, which may hold a token.
            RequestTokenError::Parse(..) | RequestTokenError::Other(_) => {
                Self::Unusable("a field that OAuth requires is missing or malformed")
            }
        }
    }
}
