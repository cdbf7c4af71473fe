//! What Sign in with ChatGPT adds to PKCE: the first sign-in registers a client for one user and
//! workspace, and every sign-in names its host.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use brama_providers::oauth::OAuth;
use brama_store::state_dir;

use super::{LoginError, tokens::Tokens};

/// The path in OpenAI's guide. A registered client is tied to it for good.
pub const CALLBACK: &str = "/auth/callback";
/// The client id that requests a registration. It is valid for nothing else.
const REGISTRATION: &str = "dynamic_agent_client";
const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";
const AGENT_NAME: &str = "Brama";
const HOST_ID: &str = "host.id";

pub fn applies(oauth: &OAuth) -> bool {
    oauth.client_id == REGISTRATION || oauth.scopes.iter().any(|scope| scope == PLAN_SCOPE)
}

/// Extra query parameters for the authorization URL.
pub fn parameters(oauth: &OAuth) -> Result<Vec<(&'static str, String)>, LoginError> {
    let folder = state_dir::locate()?;
    let host = host_id(&folder).map_err(|source| LoginError::HostId {
        path: folder.join(HOST_ID),
        source,
    })?;
    let mut parameters = vec![("ext_agent_host_id", host)];
    if oauth.client_id == REGISTRATION {
        parameters.push(("agent_name_hint", AGENT_NAME.into()));
    }
    Ok(parameters)
}

/// The account's own client, given the one that the redirect `named`. `None` for other providers.
pub fn issued_client(oauth: &OAuth, named: Option<String>) -> Result<Option<String>, LoginError> {
    if !applies(oauth) {
        return Ok(None);
    }
    let known = Some(oauth.client_id.clone()).filter(|id| id != REGISTRATION);
    let named = named.filter(|id| !id.is_empty() && id != REGISTRATION);
    match (known, named) {
        (Some(known), Some(named)) if known != named => Err(LoginError::Unusable(
            "the redirect names another client than the account's",
        )),
        (None, None) => Err(LoginError::Unusable("the redirect names no issued client")),
        (known, named) => Ok(known.or(named)),
    }
}

/// A person can sign in and still deny access to their plan. An answer without `scope` grants all
/// that was asked for (RFC 6749, section 5.1).
pub fn require_plan(oauth: &OAuth, tokens: &Tokens) -> Result<(), LoginError> {
    match tokens.text("scope") {
        Some(granted) if applies(oauth) && !granted.split(' ').any(|s| s == PLAN_SCOPE) => {
            Err(LoginError::ScopeWithheld(PLAN_SCOPE))
        }
        _ => Ok(()),
    }
}

fn host_id(folder: &Path) -> io::Result<String> {
    let path = folder.join(HOST_ID);
    if !path.exists() {
        let mut private = fs::DirBuilder::new();
        private.recursive(true).mode(0o700).create(folder)?;
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(io::Error::other)?;
        let id = uuid::Builder::from_random_bytes(random).into_uuid();
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", id.urn())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(&path) {
            // If two first sign-ins race, the loser uses the winner's id.
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error)?,
            _ => {}
        }
    }
    Ok(fs::read_to_string(path)?.trim().to_owned())
}
