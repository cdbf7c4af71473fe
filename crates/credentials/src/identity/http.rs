//! One call to a token endpoint or a metadata service. A failure is classified by its status and
//! error code, never by its wording.

use std::{sync::Arc, time::Duration};

use brama_actors::{Deadline, time};
use brama_providers::{
    Redactor,
    client::{self, BodyError},
    oauth,
};
use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode};
use jiff::Timestamp;
use secrecy::SecretString;
use serde_json::Value;
use url::{Host, Url, form_urlencoded};

use super::{Lookup, Problem};

const MAX_ANSWER: usize = 256 * 1024;
const MAX_REASON: usize = 400;
const MAX_TIME: Duration = Duration::from_secs(15);
/// A metadata service is on the machine itself, and one that is not there often stays silent.
const MAX_LOCAL_TIME: Duration = Duration::from_secs(5);
/// A far `retry-after` must not keep an account without a token for hours.
const MAX_PAUSE: Duration = Duration::from_mins(5);
/// Codes that come with a 4xx, and yet say that the service is busy or cannot reach another.
const PASSING_CODES: [&str; 7] = [
    "Throttling",
    "ThrottlingException",
    "RequestLimitExceeded",
    "IDPCommunicationError",
    "slow_down",
    "temporarily_unavailable",
    "quota_exceeded",
];

pub fn bad_address() -> Problem {
    Problem::Setup("its address is neither HTTPS nor plain HTTP to a private host".into())
}

/// Any answer but a success is a problem.
pub async fn send(lookup: &Lookup, request: Request<Bytes>) -> Result<Response<Bytes>, Problem> {
    let url = Url::parse(&request.uri().to_string()).ok();
    let url = url.filter(is_allowed).ok_or_else(bad_address)?;
    let is_local = url.scheme() == "http";
    let host = url.authority().to_owned();
    let unreachable = |cause| Problem::Unreachable {
        host: host.clone(),
        cause,
        is_local,
    };
    let time_limit = if is_local { MAX_LOCAL_TIME } else { MAX_TIME };
    let client = client_for(lookup, &url, time_limit).await?;
    let redactor = Redactor::of(secrets(&request));
    let (head, body) = request.into_parts();
    let call = client.request(head.method, url).headers(head.headers);
    let exchange = async {
        let sent = call.body(body).send().await;
        let mut response = sent.map_err(|error| unreachable(client::cause(error)))?;
        let status = response.status();
        let headers = std::mem::take(response.headers_mut());
        match client::body(response, MAX_ANSWER).await {
            body if !status.is_success() => {
                let body = body.unwrap_or_default();
                Err(refusal(&host, status, &headers, &body, &redactor))
            }
            Ok(body) => Ok(Response::new(body)),
            Err(BodyError::Cut(cause)) => Err(unreachable(cause)),
            Err(BodyError::TooLarge) => Err(Problem::Unexpected(format!(
                "{host} answered with more than 256 KiB"
            ))),
        }
    };
    let answer = Deadline::after(time_limit).bound(exchange).await;
    let silence = || format!("no answer within {} s", time_limit.as_secs());
    answer.unwrap_or_else(|| Err(unreachable(silence())))
}

fn is_allowed(url: &Url) -> bool {
    let is_link_local = matches!(url.host(), Some(Host::Ipv4(ip)) if ip.is_link_local());
    let has_user = !url.username().is_empty() || url.password().is_some();
    !has_user && (client::is_safe(url) || is_link_local && url.scheme() == "http")
}

/// The provider's HTTPS client has the certificates loaded. A plain client uses no proxy.
async fn client_for(
    lookup: &Lookup,
    url: &Url,
    time_limit: Duration,
) -> Result<reqwest::Client, Problem> {
    let provider = &lookup.provider;
    if url.scheme() == "https" && provider.base_url.scheme() == "https" {
        return Ok(provider.http.general.clone());
    }
    let url = url.clone();
    let built = lookup.blocking(move || client::build(&url, Vec::new(), time_limit));
    built
        .await?
        .map_err(|error| Problem::Setup(error.to_string()))
}

/// What the request carries that the answer must not be allowed to repeat.
fn secrets(request: &Request<Bytes>) -> Vec<Arc<SecretString>> {
    let headers = request.headers().iter();
    let headers =
        headers.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
    let fields: Vec<(String, String)> = match serde_json::from_slice(request.body()) {
        Ok(Value::Object(fields)) => (fields.into_iter())
            .filter_map(|(name, value)| Some((name, value.as_str()?.into())))
            .collect(),
        _ => form_urlencoded::parse(request.body())
            .into_owned()
            .collect(),
    };
    let is_secret = |name: &str| {
        let name = name.to_ascii_lowercase();
        let endings = [
            "token",
            "secret",
            "assertion",
            "authorization",
            "identity-header",
        ];
        endings.iter().any(|ending| name.ends_with(ending))
    };
    (headers.chain(fields))
        .filter(|(name, _)| is_secret(name))
        .map(|(_, value)| Arc::new(value.into()))
        .collect()
}

fn refusal(
    host: &str,
    status: StatusCode,
    headers: &HeaderMap,
    body: &[u8],
    redactor: &Redactor,
) -> Problem {
    let (code, message) = code_and_message(body);
    // Azure's metadata service answers 410 while it is being updated.
    let is_passing = matches!(status.as_u16(), 408 | 410 | 429 | 500..)
        || code
            .as_deref()
            .is_some_and(|it| PASSING_CODES.contains(&it));
    let reason = code.iter().chain(&message).map(|text| {
        let clean = redactor.clean(text);
        let line = clean
            .lines()
            .next()
            .unwrap_or_default()
            .trim_end_matches('.');
        let printable = line.chars().filter(|char| !char.is_control());
        format!(": {}", String::from_iter(printable.take(MAX_REASON)))
    });
    let now = Timestamp::now();
    let retry_at = oauth::retry_after(headers, now);
    Problem::Answered {
        host: host.into(),
        status,
        reason: reason.collect(),
        is_passing,
        retry_at: retry_at.map(|at| at.min(time::after(now, MAX_PAUSE))),
    }
}

/// From an OAuth error, Google's or AWS's JSON, or the XML of AWS STS. Other bodies are not quoted.
fn code_and_message(body: &[u8]) -> (Option<String>, Option<String>) {
    let Ok(json) = serde_json::from_slice::<Value>(body) else {
        let xml = String::from_utf8_lossy(body);
        let element = |name| {
            let (_, rest) = xml.split_once(&format!("<{name}>"))?;
            Some(rest.split_once('<')?.0.to_owned())
        };
        return (element("Code"), element("Message"));
    };
    let first = |places: &[&str]| {
        let text = places.iter().find_map(|at| json.pointer(at)?.as_str());
        text.map(str::to_owned)
    };
    (
        first(&["/error", "/error/status", "/error/code", "/Code", "/code"]),
        first(&[
            "/error_description",
            "/error/message",
            "/Message",
            "/message",
        ]),
    )
}
