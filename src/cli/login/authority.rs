//! The provider's authorization server: its addresses, and the transport that oauth2 uses.

use std::sync::Arc;

use brama_providers::{
    Redactor,
    client::{self, BodyError},
    oauth::{self, Encoding, OAuth, OAuthAnswer, OAuthError, names_issuer},
};
use oauth2::{
    ClientId, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, StandardRevocableToken,
    TokenUrl,
    basic::{BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse},
};
use reqwest::StatusCode;
use serde_json::{Map, Value, json};
use url::{Url, form_urlencoded};

use super::{LoginError, tokens::Tokens};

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
    pub roots: Vec<client::Certificate>,
}

impl Authority {
    pub fn client(&self, id: &str) -> Client {
        oauth2::Client::new(ClientId::new(id.to_owned()))
            .set_token_uri(TokenUrl::from_url(self.oauth.token_url.clone()))
    }

    pub fn asks_for(&self, scope: &str) -> bool {
        self.oauth.scopes.iter().any(|asked| asked == scope)
    }

    pub async fn authorize_url(&self) -> Result<Url, LoginError> {
        let found = self.endpoint(&self.oauth.authorize_url, "authorization_endpoint");
        found.await?.ok_or(LoginError::NoEndpoint("authorize_url"))
    }

    pub async fn device_url(&self) -> Result<Url, LoginError> {
        let found = self.endpoint(&self.oauth.device_url, "device_authorization_endpoint");
        found.await?.ok_or(LoginError::NoEndpoint("device_url"))
    }

    /// The keys that sign id tokens. `None` if the issuer is unknown, or publishes none.
    pub async fn keys(&self) -> Result<Option<Value>, LoginError> {
        let url = match self.endpoint(&None, "jwks_uri").await {
            Ok(Some(url)) => url,
            Ok(None) | Err(LoginError::Unavailable(404)) => return Ok(None),
            Err(error) => return Err(error),
        };
        self.document(url).await.map(Some)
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
        let is_token_request = url == self.oauth.token_url;
        let encoding = if is_token_request {
            self.oauth.encoding
        } else {
            Encoding::Form
        };
        let answer = whole(oauth::post(&self.http(&url)?, url, encoding, &fields).await)?;

        let status = answer.status;
        let code = answer.codes().next();
        let busy = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        if busy && code != Some("slow_down") {
            return Err(LoginError::Unavailable(status.as_u16()));
        }
        // Some servers refuse with a 200.
        if status.is_success() && answer.json["error"].is_null() {
            return Ok(HttpResponse::new(answer.json.to_string().into_bytes()));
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
        let published = self.document(oauth::discovery_url(issuer)).await?;
        if !names_issuer(&published["issuer"], issuer) {
            return Err(LoginError::Unusable(
                "its discovery document is not that of oauth.issuer",
            ));
        }
        Ok(published)
    }

    async fn document(&self, url: Url) -> Result<Value, LoginError> {
        let answer = whole(oauth::get(&self.http(&url)?, url).await)?;
        if !answer.status.is_success() {
            return Err(LoginError::Unavailable(answer.status.as_u16()));
        }
        Ok(answer.json)
    }

    fn http(&self, url: &Url) -> Result<reqwest::Client, LoginError> {
        safe(url)?;
        client::build(url, self.roots.clone(), oauth::DEADLINE)
            .map_err(|error| LoginError::Unreachable(client::cause(error)))
    }
}

/// The provider's error message, with the request's secrets redacted.
fn description(answer: &OAuthAnswer, sent: &Map<String, Value>) -> Option<String> {
    let message = answer.description()?;
    let secrets = SECRET_FIELDS
        .into_iter()
        .filter_map(|name| Some(Arc::new(sent.get(name)?.as_str()?.into())));
    Some(Redactor::of(secrets.collect()).clean(message))
}

pub fn safe(url: &Url) -> Result<(), LoginError> {
    client::is_safe(url)
        .then_some(())
        .ok_or(LoginError::UnsafeUrl)
}

/// The answer, if its whole body arrived.
fn whole(answer: Result<OAuthAnswer, OAuthError>) -> Result<OAuthAnswer, LoginError> {
    let mut answer = answer.map_err(|error| LoginError::Unreachable(error.to_string()))?;
    match answer.body_error.take() {
        None => Ok(answer),
        Some(BodyError::TooLarge) => Err(LoginError::Unusable("it is larger than 256 KiB")),
        Some(BodyError::Cut(cause)) => Err(LoginError::Unreachable(cause)),
    }
}
