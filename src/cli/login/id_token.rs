//! Checks that an OpenID id token belongs to this sign-in. The signature is not verified: OpenID
//! Connect allows that for a token received directly from the token endpoint.

use brama_credentials::claims;
use serde_json::Value;
use url::Url;

use super::{LoginError, authority::names_issuer};

pub fn check(
    token: &str,
    issuer: Option<&Url>,
    client_id: &str,
    nonce: &str,
) -> Result<(), LoginError> {
    let claims = claims(token).unwrap_or_default();
    let for_this_client = match &claims["aud"] {
        Value::Array(audience) => audience.iter().any(|client| client == client_id),
        client => client == client_id,
    };
    let from_issuer = issuer.is_none_or(|issuer| names_issuer(&claims["iss"], issuer));
    let fault = if claims["nonce"] != nonce {
        "its id token belongs to another sign-in"
    } else if !for_this_client {
        "its id token is meant for another client"
    } else if !from_issuer {
        "its id token comes from another issuer"
    } else {
        return Ok(());
    };
    Err(LoginError::Unusable(fault))
}
