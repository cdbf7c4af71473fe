//! Finds the running gateway and calls its admin routes.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use brama_credentials::{SecretError, SecretSource};
use brama_protocol::Problem;
use brama_providers::client;
use brama_store::state_dir;
use reqwest::{Client, RequestBuilder, Response, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use url::Url;

use super::{CliError, Options, output};
use crate::{
    Config,
    report::{ActionReport, PoolReport},
};

const TIMEOUT: Duration = Duration::from_mins(3);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_hours(1);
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
    #[error("the report could not be written whole: {0}")]
    Unwritten(#[from] std::io::Error),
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
        Self::find_with(options, |folder| admin_token(options, folder))
    }

    /// `token` gets the state folder.
    pub fn find_with(
        options: &Options,
        token: impl FnOnce(&Path) -> Result<SecretString, CliError>,
    ) -> Result<Self, CliError> {
        let folder = state_dir::locate()?;
        let url = options
            .url
            .clone()
            .or_else(|| state_dir::running_gateway(&folder));
        let url = url.ok_or_else(|| RemoteError::NotRunning(folder.clone()))?;
        // The state folder's gateway is on this machine, whichever of its addresses it listens on.
        let parsed = Url::parse(&url)
            .ok()
            .filter(|url| options.url.is_none() || client::is_safe(url))
            .ok_or(RemoteError::BadUrl)?;
        Ok(Self {
            http: client::build(&parsed, Vec::new(), TIMEOUT)
                .map_err(|error| RemoteError::Unreachable(error.to_string()))?,
            url: url.trim_end_matches('/').to_owned(),
            token: token(&folder)?,
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub const fn token(&self) -> &SecretString {
        &self.token
    }

    pub async fn pool(&self) -> Result<PoolReport, RemoteError> {
        self.get("/v1/subscription-pool").await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, RemoteError> {
        self.send(self.http.get(format!("{}{path}", self.url)))
            .await
    }

    /// With each field of `query` that is set as a parameter.
    pub async fn search<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
    ) -> Result<T, RemoteError> {
        self.get(&with_query(path, query)).await
    }

    /// Copies a report of any length to stdout, and fails if it is cut.
    pub async fn download(&self, path: &str, query: &impl Serialize) -> Result<(), RemoteError> {
        let request = self
            .http
            .get(format!("{}{}", self.url, with_query(path, query)));
        let mut response = self.respond(request.timeout(DOWNLOAD_TIMEOUT)).await?;
        while let Some(piece) = response.chunk().await? {
            output::write(&piece)?;
        }
        Ok(())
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
        let response = self.respond(request.timeout(TIMEOUT)).await?;
        serde_json::from_slice(&response.bytes().await?).map_err(|_| RemoteError::NotAReport)
    }

    async fn respond(&self, request: RequestBuilder) -> Result<Response, RemoteError> {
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
        let body = client::body(response, MAX_PROBLEM).await;
        let problem = body
            .ok()
            .and_then(|body| serde_json::from_slice(&body).ok());
        Err(problem.map_or(RemoteError::Status(status), RemoteError::Problem))
    }
}

fn with_query(path: &str, query: &impl Serialize) -> String {
    let mut pairs = url::form_urlencoded::Serializer::new(String::new());
    for (name, value) in json!(query).as_object().into_iter().flatten() {
        match value {
            Value::Null => continue,
            Value::String(text) => pairs.append_pair(name, text),
            other => pairs.append_pair(name, &other.to_string()),
        };
    }
    format!("{path}?{}", pairs.finish())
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
