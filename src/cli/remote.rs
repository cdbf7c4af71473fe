//! Finds the running gateway and calls its admin routes.

use std::{path::PathBuf, time::Duration};

use reqwest::{Client, RequestBuilder, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use url::Url;

use super::{CliError, Options, output};
use crate::{
    Config,
    config::{SecretError, SecretSource},
    providers::client,
    report::{ActionReport, Problem},
    state_dir,
};

const PATIENCE: Duration = Duration::from_mins(3);
const LARGEST_PROBLEM: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("no gateway is running on the state folder {0}; start `brama serve`, or pass --url")]
    NotRunning(PathBuf),
    #[error("--url must be an https URL, or an http one whose host is loopback or private")]
    BadUrl,
    #[error("there is no admin token: {0}; set BRAMA_ADMIN_TOKEN, or use the gateway's config")]
    NoToken(SecretError),
    #[error("the gateway did not answer: {0}; check that it is running, and --url if you gave one")]
    Unreachable(String),
    #[error("the gateway refused: {0}")]
    Refused(String),
    #[error("the gateway refused: {}", output::inert(&.0.detail))]
    Problem(Box<Problem>),
    /// A refusal without a problem document, as from a proxy.
    #[error("the gateway refused: {0}")]
    Status(StatusCode),
}

impl From<reqwest::Error> for RemoteError {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(client::cause(error))
    }
}

pub struct Remote {
    http: Client,
    url: String,
    token: SecretString,
}

impl Remote {
    pub fn find(options: &Options) -> Result<Self, CliError> {
        let folder = state_dir::locate()?;
        let url = options
            .url
            .clone()
            .or_else(|| state_dir::running_gateway(&folder));
        let url = url.ok_or_else(|| RemoteError::NotRunning(folder.clone()))?;
        let parsed = Url::parse(&url)
            .ok()
            .filter(client::is_safe)
            .ok_or(RemoteError::BadUrl)?;

        let configured = options.config_file().map(|path| Config::admin_token(&path));
        let token = match configured.transpose()?.flatten() {
            Some(token) => token,
            None => SecretSource::Env("BRAMA_ADMIN_TOKEN".into())
                .read()
                .or_else(|_| SecretSource::File(folder.join(state_dir::ADMIN_TOKEN)).read())
                .map_err(RemoteError::NoToken)?,
        };
        Ok(Self {
            http: client::build(&parsed, Vec::new(), PATIENCE).map_err(RemoteError::from)?,
            url: url.trim_end_matches('/').to_owned(),
            token,
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, RemoteError> {
        let request = self
            .http
            .get(format!("{}{path}", self.url))
            .timeout(PATIENCE);
        Ok(self.send(request).await?.json().await?)
    }

    pub async fn query<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, impl AsRef<str>)],
    ) -> Result<T, RemoteError> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(query)
            .finish();
        self.get(&format!("{path}?{query}")).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, RemoteError> {
        let request = self
            .http
            .post(format!("{}{path}", self.url))
            .timeout(PATIENCE);
        Ok(self.send(request.json(body)).await?.json().await?)
    }

    pub async fn act(
        &self,
        action: &str,
        body: &impl Serialize,
    ) -> Result<ActionReport, RemoteError> {
        self.post(&format!("/v1/admin/subscription-pool/{action}"), body)
            .await
    }

    async fn send(&self, request: RequestBuilder) -> Result<reqwest::Response, RemoteError> {
        let response = request
            .bearer_auth(self.token.expose_secret())
            .header(
                header::ACCEPT,
                format!("application/json, {}", Problem::MEDIA_TYPE),
            )
            .send()
            .await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = client::body(response, LARGEST_PROBLEM).await;
        let problem = body.and_then(|body| serde_json::from_slice(&body).ok());
        Err(problem.map_or(RemoteError::Status(status), RemoteError::Problem))
    }
}
