//! Finds the running gateway and calls its admin routes.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use brama_credentials::{SecretError, SecretSource};
use brama_protocol::Problem;
use brama_providers::client;
use brama_store::state_dir;
use reqwest::{Client, RequestBuilder, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use url::Url;

use super::{CliError, Options, output};
use crate::{
    Config,
    report::{ActionReport, PoolReport},
};

const TIMEOUT: Duration = Duration::from_mins(3);
const MAX_PROBLEM: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("no gateway is running on the state folder {0}; start `brama serve`, or pass --url")]
    NotRunning(PathBuf),
    #[error(
        "--url must be a whole URL, such as http://127.0.0.1:8080, and https unless its host is \
         loopback or private"
    )]
    BadUrl,
    #[error("there is no admin token: {0}; set BRAMA_ADMIN_TOKEN, or use the gateway's config")]
    NoToken(SecretError),
    #[error("the gateway did not answer: {0}; check that it is running, and --url if you gave one")]
    Unreachable(String),
    #[error("the answer is not a report of this version of Brama; check --url if you gave one")]
    NotAReport,
    #[error("the gateway refused: {}", output::sanitized(&.0.detail))]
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
        Ok(Self {
            http: client::build(&parsed, Vec::new(), TIMEOUT).map_err(RemoteError::from)?,
            url: url.trim_end_matches('/').to_owned(),
            token: admin_token(options, &folder)?,
        })
    }

    pub async fn pool(&self) -> Result<PoolReport, RemoteError> {
        self.get("/v1/subscription-pool").await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, RemoteError> {
        self.send(self.http.get(format!("{}{path}", self.url)))
            .await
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
        let request = self.http.post(format!("{}{path}", self.url));
        self.send(request.json(body)).await
    }

    pub async fn act(
        &self,
        action: &str,
        body: &impl Serialize,
    ) -> Result<ActionReport, RemoteError> {
        self.post(&format!("/v1/admin/subscription-pool/{action}"), body)
            .await
    }

    async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, RemoteError> {
        let response = request
            .timeout(TIMEOUT)
            .bearer_auth(self.token.expose_secret())
            .header(
                header::ACCEPT,
                format!("application/json, {}", Problem::MEDIA_TYPE),
            )
            .send()
            .await?;
        let status = response.status();
        if status.is_success() {
            let report = serde_json::from_slice(&response.bytes().await?);
            return report.map_err(|_| RemoteError::NotAReport);
        }
        let body = client::body(response, MAX_PROBLEM).await;
        let problem = body
            .ok()
            .and_then(|body| serde_json::from_slice(&body).ok());
        Err(problem.map_or(RemoteError::Status(status), RemoteError::Problem))
    }
}

/// With `--url`, `BRAMA_ADMIN_TOKEN` wins, since the local config may be another gateway's.
fn admin_token(options: &Options, state_dir: &Path) -> Result<SecretString, CliError> {
    let exported = match SecretSource::Env("BRAMA_ADMIN_TOKEN".into()).read() {
        Ok(token) if options.url.is_some() => return Ok(token),
        exported => exported.ok(),
    };
    let configured = match options.config_file() {
        Some(path) => Config::admin_token(&path)?
            .map(|token| token.read())
            .transpose()?,
        None => None,
    };
    let generated = || SecretSource::File(state_dir.join(state_dir::ADMIN_TOKEN)).read();
    let token = configured.or(exported).map_or_else(generated, Ok);
    Ok(token.map_err(RemoteError::NoToken)?)
}
