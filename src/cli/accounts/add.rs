//! `brama accounts add`.

use std::{io, num::NonZeroU32};

use brama_credentials::{SECRET_RULE, well_formed_secret};
use brama_protocol::Usd;
use brama_store::Period;
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::input;

#[derive(Args, Serialize)]
pub struct Addition {
    /// A name for the account
    #[arg(value_name = "ID")]
    subscription_id: String,
    /// A configured or built-in provider
    #[arg(long)]
    provider: String,
    /// Lower serves first [default: 100]
    #[arg(long)]
    priority: Option<u32>,
    /// The most calls that it carries at once
    #[arg(long, value_name = "N")]
    max_concurrent: Option<NonZeroU32>,
    /// Pass it over once it has spent this in a period
    #[arg(long, value_name = "USD")]
    budget_usd: Option<Usd>,
    /// When its budget starts again, in UTC
    #[arg(long, value_name = "PERIOD", default_value = "total", value_parser = input::period())]
    budget_period: Period,
    /// Use the grant in this vault item
    #[arg(long, value_name = "ITEM")]
    skarbiec: Option<String>,
    /// For a local server that takes no key
    #[arg(long, conflicts_with = "skarbiec")]
    #[serde(skip)]
    no_key: bool,
    /// Kept in the journal
    #[arg(long)]
    reason: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum SecretInputError {
    #[error("the key or grant cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("no key or grant came on stdin; pipe one in, or add a local server with --no-key")]
    Empty,
    #[error("the grant is not JSON: {0}")]
    NotJson(#[from] serde_json::Error),
    #[error("give the key alone: {SECRET_RULE}")]
    Malformed,
}

impl Addition {
    pub fn with_secret(&self) -> Result<Value, SecretInputError> {
        let mut request = json!(self);
        if !self.no_key && self.skarbiec.is_none() {
            read_secret_into(&mut request)?;
        }
        Ok(request)
    }
}

pub fn read_secret_into(request: &mut Value) -> Result<(), SecretInputError> {
    match &*input::secret("API key, or grant as one line of JSON: ")? {
        "" => return Err(SecretInputError::Empty),
        grant if grant.starts_with('{') => request["grant"] = serde_json::from_str(grant)?,
        key if well_formed_secret(key).is_none() => return Err(SecretInputError::Malformed),
        key => request["api_key"] = key.into(),
    }
    Ok(())
}
