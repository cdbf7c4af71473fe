//! The token endpoint's answer, kept whole.

use std::{fmt, time::Duration};

use jiff::Timestamp;
use oauth2::{AccessToken, RefreshToken, Scope, TokenResponse, basic::BasicTokenType};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// oauth2's own type would rewrite some fields, and insists on others that providers leave out.
#[derive(Deserialize, Serialize)]
pub struct Tokens {
    access_token: AccessToken,
    #[serde(skip_serializing_if = "Option::is_none")]
    refresh_token: Option<RefreshToken>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Tokens {
    pub fn text(&self, field: &str) -> Option<&str> {
        self.rest.get(field)?.as_str()
    }

    pub fn is_renewable(&self) -> bool {
        self.refresh_token.is_some()
    }

    /// The gateway refreshes the grant as this client.
    pub fn bind_to_client(&mut self, id: &str) {
        self.rest.insert("client_id".into(), id.into());
    }

    pub fn into_document(mut self, now: Timestamp) -> Value {
        let expiry = self.expires_in().map(|left| now.checked_add(left));
        if let Some(Ok(expiry)) = expiry {
            let seconds = expiry.as_second();
            self.rest.insert("expires_at".into(), seconds.into());
        }
        json!(self)
    }
}

impl TokenResponse for Tokens {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    /// The gateway always sends a token as a bearer token.
    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        let seconds = self.rest.get("expires_in")?;
        let seconds = seconds.as_f64().or_else(|| seconds.as_str()?.parse().ok());
        Duration::try_from_secs_f64(seconds?).ok()
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        self.refresh_token.as_ref()
    }

    /// The scopes stay unparsed in the `scope` field.
    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Tokens").finish_non_exhaustive()
    }
}
