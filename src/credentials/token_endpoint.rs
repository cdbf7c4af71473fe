//! One exchange of a refresh token, and what its answer means: by status and code, never by words.

use std::{collections::BTreeMap, time::Duration};

use axum::http::StatusCode;
use brama_actors::Deadline;
use jiff::Timestamp;
use serde_json::Value;

use super::{Grant, document::LARGEST_GRANT};
use crate::providers::{Encoding, OAuth, Provider, Redactor, client, retry_after};

pub const DEADLINE: Duration = Duration::from_secs(30);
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
    let request = provider.oauth_http.post(oauth.token_url.clone());
    let request = match oauth.encoding {
        Encoding::Form => request.form(&fields),
        Encoding::Json => request.json(&fields),
    };
    let mut deadline = Deadline::after(DEADLINE);
    let sent = request.header("accept", "application/json").send();
    let Some(sent) = deadline.bound(sent).await else {
        let waited = humantime::format_duration(DEADLINE);
        return Exchange::Unknown(format!("the token endpoint did not answer within {waited}"));
    };
    let response = match sent {
        Ok(response) => response,
        Err(error) if error.is_connect() => {
            let cause = format!(
                "the token endpoint could not be reached: {}",
                client::cause(error)
            );
            return Exchange::Failed {
                cause,
                status: None,
                retry_at: None,
            };
        }
        Err(error) => {
            return Exchange::Unknown(format!(
                "the token endpoint did not answer: {}",
                client::cause(error)
            ));
        }
    };

    let (status, retry_at) = (
        response.status(),
        retry_after(response.headers(), Timestamp::now()),
    );
    let answer = deadline.bound(client::json(response, LARGEST_GRANT)).await;
    let answer = answer.flatten().unwrap_or_default();
    if status.is_success()
        && (answer["access_token"].is_string() || answer["refresh_token"].is_string())
    {
        return Exchange::Granted(answer);
    }
    let field = |places: &[&str]| places.iter().find_map(|at| answer.pointer(at)?.as_str());
    let code = field(&["/error/code", "/code", "/error", "/error/type"]);
    let sentence = field(&["/error_description", "/error/message", "/message"]).or(code);
    let cause = match sentence {
        Some(sentence) => Redactor::of(grant.secrets()).clean(sentence),
        None => format!(
            "the token endpoint answered HTTP {} with no OAuth error",
            status.as_u16()
        ),
    };
    if is_final(status, code, provider) {
        Exchange::Refused(cause)
    } else if status.is_success() {
        Exchange::Unknown(cause)
    } else {
        Exchange::Failed {
            cause,
            status: Some(status.as_u16()),
            retry_at,
        }
    }
}

fn is_final(status: StatusCode, code: Option<&str>, provider: &Provider) -> bool {
    match (status.as_u16(), code) {
        (429 | 500.., _) => false,
        (_, Some(code)) if FINAL_CODES.contains(&code) => true,
        // That is the operator's client id; the grant will work once it is corrected.
        (_, Some("invalid_client")) => false,
        (401, _) => true,
        (403, _) => provider.profile.oauth.forbidden_is_final,
        _ => false,
    }
}
