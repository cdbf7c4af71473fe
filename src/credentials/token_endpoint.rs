//! One exchange of a refresh token, and what its answer means: by status and code, never by words.

use std::collections::BTreeMap;

use brama_providers::{
    Provider, Redactor,
    oauth::{self, OAuth, OAuthAnswer, OAuthError},
};
use jiff::Timestamp;
use serde_json::Value;

use super::Grant;

const FINAL_CODES: [&str; 4] = [
    "invalid_grant",
    "refresh_token_expired",
    "refresh_token_reused",
    "refresh_token_invalidated",
];

pub enum Exchange {
    Granted(Value),
    /// The grant is dead; this is the provider's sentence.
    Refused(String),
    /// The refresh token was not spent.
    Failed {
        cause: String,
        status: Option<u16>,
        retry_at: Option<Timestamp>,
    },
    /// The request left, and no readable answer came: the token may be spent.
    Unknown(String),
}

pub async fn exchange(provider: &Provider, oauth: &OAuth, grant: &Grant) -> Exchange {
    let Some(refresh_token) = grant.refresh_token() else {
        return Exchange::Refused("the grant holds no refresh token".into());
    };
    let client_id = grant.client_id().unwrap_or(&oauth.client_id);
    if provider.profile.oauth.client_id == Some(client_id) {
        // The profile's id only starts a first sign-in; presenting it could get the grant refused.
        let cause = "the grant lacks the `client_id` issued with it; log in again".into();
        return Exchange::Failed {
            cause,
            status: None,
            retry_at: None,
        };
    }
    let mut fields = BTreeMap::from([
        ("grant_type", "refresh_token"),
        ("refresh_token", refresh_token),
        ("client_id", client_id),
    ]);
    fields.extend(
        oauth
            .resource
            .as_deref()
            .map(|resource| ("resource", resource)),
    );
    let url = oauth.token_url.clone();
    match oauth::post(&provider.oauth_http, url, oauth.encoding, &fields).await {
        Ok(answer) => read(answer, provider, grant),
        Err(OAuthError::NotSent(cause)) => Exchange::Failed {
            cause: format!("the token endpoint could not be reached: {cause}"),
            status: None,
            retry_at: None,
        },
        Err(OAuthError::NoAnswer(cause)) => {
            Exchange::Unknown(format!("the token endpoint did not answer: {cause}"))
        }
        Err(OAuthError::TimedOut) => {
            let waited = humantime::format_duration(oauth::DEADLINE);
            Exchange::Unknown(format!("the token endpoint did not answer within {waited}"))
        }
    }
}

fn read(answer: OAuthAnswer, provider: &Provider, grant: &Grant) -> Exchange {
    let (status, json) = (answer.status, &answer.json);
    if status.is_success()
        && (json["access_token"].is_string() || json["refresh_token"].is_string())
    {
        return Exchange::Granted(answer.json);
    }
    let cause = match answer.description().or(answer.codes().next()) {
        Some(sentence) => Redactor::of(grant.secrets()).clean(sentence),
        None => format!(
            "the token endpoint answered HTTP {} with no OAuth error",
            status.as_u16()
        ),
    };
    if is_final(&answer, provider) {
        Exchange::Refused(cause)
    } else if status.is_success() {
        Exchange::Unknown(cause)
    } else {
        Exchange::Failed {
            cause,
            status: Some(status.as_u16()),
            retry_at: answer.retry_at,
        }
    }
}

fn is_final(answer: &OAuthAnswer, provider: &Provider) -> bool {
    match answer.status.as_u16() {
        429 | 500.. => false,
        _ if answer.codes().any(|code| FINAL_CODES.contains(&code)) => true,
        // That is the operator's client id; the grant will work once it is corrected.
        _ if answer.codes().any(|code| code == "invalid_client") => false,
        401 => true,
        403 => provider.profile.oauth.forbidden_is_final,
        _ => false,
    }
}
