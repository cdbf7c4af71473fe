//! The provider's authorization server: its addresses, and the transport that oauth2 uses.

use std::{sync::Arc, time::Duration};

use oauth2::{
    ClientId, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, StandardRevocableToken,
    TokenUrl,
    basic::{BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse},
};
use reqwest::{Certificate, RequestBuilder, StatusCode, header::ACCEPT};
use serde_json::{Map, Value, json};
use url::{Url, form_urlencoded};

use super::{LoginError, tokens::Tokens};
use crate::providers::{Encoding, OAuth, Redactor, client};

const PATIENCE: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 256 * 1024;
const SECRET_FIELDS: [&str; 3] = ["code", "code_verifier", "device_code"];

/// A public client that knows its token URL.
type Client = oauth2::Client<
    BasicErrorResponse,
    Tokens,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointSet,
>;

pub struct Authority {
    pub oauth: OAuth,
    pub roots: Vec<Certificate>,
}

impl Authority {
    pub fn client(&self, id: &str) -> Client {
        oauth2::Client::new(ClientId::new(id.to_owned()))
            .set_token_uri(TokenUrl::from_url(self.oauth.token_url.clone()))
    }

    pub async fn authorize_url(&self) -> Result<Url, LoginError> {
        let found = self.endpoint(&self.oauth.authorize_url, "authorization_endpoint");
        found.await?.ok_or(LoginError::NoEndpoint("authorize_url"))
    }

    pub async fn device_url(&self) -> Result<Url, LoginError> {
        let found = self.endpoint(&self.oauth.device_url, "device_authorization_endpoint");
        found.await?.ok_or(LoginError::NoEndpoint("device_url"))
    }

    /// The configured address, else the one that the issuer publishes under `name`.
    async fn endpoint(&self, set: &Option<Url>, name: &str) -> Result<Option<Url>, LoginError> {
        let url = match (set, &self.oauth.issuer) {
            (None, Some(issuer)) => {
                let published = self.discover(issuer).await?;
                published[name].as_str().and_then(|url| url.parse().ok())
            }
            _ => set.clone(),
        };
        url.as_ref().map(safe).transpose()?;
        Ok(url)
    }

    /// Sends one of oauth2's requests, and gives any refusal the shape of RFC 6749.
    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse, LoginError> {
        let url = Url::parse(&request.uri().to_string()).map_err(|_| LoginError::UnsafeUrl)?;
        let fields: Map<_, _> = form_urlencoded::parse(request.body())
            .map(|(name, value)| (name.into_owned(), value.into()))
            .collect();
        let post = self.http(&url)?.post(url.clone());
        let (status, answer) = read(match self.oauth.encoding {
            Encoding::Json if url == self.oauth.token_url => post.json(&fields),
            _ => post.form(&fields),
        })
        .await?;

        let code = ["/error", "/error/code", "/code"]
            .into_iter()
            .find_map(|place| answer.pointer(place)?.as_str());
        let busy = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        if busy && code != Some("slow_down") {
            return Err(LoginError::Unavailable(status.as_u16()));
        }
        // Some servers refuse with a 200.
        if status.is_success() && answer["error"].is_null() {
            return Ok(HttpResponse::new(answer.to_string().into_bytes()));
        }
        let refusal = json!({
            "error": code.map_or_else(|| format!("HTTP {}", status.as_u16()), str::to_owned),
            "error_description": description(&answer, &fields),
        });
        let mut response = HttpResponse::new(refusal.to_string().into_bytes());
        *response.status_mut() = StatusCode::BAD_REQUEST;
        Ok(response)
    }

    async fn discover(&self, issuer: &Url) -> Result<Value, LoginError> {
        let mut url = issuer.clone();
        let base = issuer.path().trim_end_matches('/');
        url.set_path(&format!("{base}/.well-known/openid-configuration"));
        match read(self.http(&url)?.get(url)).await? {
            (status, _) if !status.is_success() => Err(LoginError::Unavailable(status.as_u16())),
            (_, published) if names_issuer(&published["issuer"], issuer) => Ok(published),
            _ => Err(LoginError::Unusable(
                "its discovery document is not that of oauth.issuer",
            )),
        }
    }

    fn http(&self, url: &Url) -> Result<reqwest::Client, LoginError> {
        safe(url)?;
        client::build(url, self.roots.clone(), PATIENCE).map_err(unreachable)
    }
}

/// The provider's words, without the secrets that it was sent.
fn description(answer: &Value, sent: &Map<String, Value>) -> Option<String> {
    let words = ["/error_description", "/error/message", "/message"]
        .into_iter()
        .find_map(|place| answer.pointer(place)?.as_str())?;
    let secrets = SECRET_FIELDS
        .into_iter()
        .filter_map(|name| Some(Arc::new(sent.get(name)?.as_str()?.into())));
    Some(Redactor::of(secrets.collect()).clean(words))
}

pub fn names_issuer(claim: &Value, issuer: &Url) -> bool {
    let claim = claim.as_str().map(|url| url.trim_end_matches('/'));
    claim == Some(issuer.as_str().trim_end_matches('/'))
}

pub fn safe(url: &Url) -> Result<(), LoginError> {
    client::is_safe(url)
        .then_some(())
        .ok_or(LoginError::UnsafeUrl)
}

/// An answer that is not JSON reads as null.
async fn read(request: RequestBuilder) -> Result<(StatusCode, Value), LoginError> {
    let request = request.header(ACCEPT, "application/json").timeout(PATIENCE);
    let mut response = request.send().await.map_err(unreachable)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        if body.len() + chunk.len() > MOST_BYTES {
            return Err(LoginError::Unusable("it is larger than 256 KiB"));
        }
        body.extend(chunk);
    }
    let answer = serde_json::from_slice(&body).unwrap_or_default();
    Ok((response.status(), answer))
}

fn unreachable(error: reqwest::Error) -> LoginError {
    LoginError::Unreachable(client::cause(error))
}
