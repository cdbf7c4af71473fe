//! `brama accounts add`. No secret is ever an argument, where `ps` and shell history would show it.

use std::{
    io::{self, IsTerminal, Read},
    num::NonZeroU32,
};

use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use crate::credentials::LARGEST_GRANT;

#[derive(Args, Serialize)]
pub struct Addition {
    #[arg(value_name = "ID")]
    subscription_id: String,
    /// A configured or built-in provider
    #[arg(long)]
    provider: String,
    /// Lower serves first [default: 100]
    #[arg(long)]
    priority: Option<u32>,
    #[arg(long, value_name = "N")]
    max_concurrent: Option<NonZeroU32>,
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

impl Addition {
    pub fn with_secret(&self) -> io::Result<Value> {
        let mut request = json!(self);
        if self.no_key || self.skarbiec.is_some() {
            return Ok(request);
        }
        let secret = match io::stdin().is_terminal() {
            true => rpassword::prompt_password("API key, or grant as one line of JSON: ")?,
            false => io::read_to_string(io::stdin().take(LARGEST_GRANT as u64))?,
        };
        match secret.trim_start_matches('\u{feff}').trim() {
            "" => {
                return Err(io::Error::other(
                    "no key or grant came on stdin; pipe one in, or pass --no-key",
                ));
            }
            document if document.starts_with('{') => {
                let not_json = |error| io::Error::other(format!("the grant is not JSON: {error}"));
                request["grant"] = serde_json::from_str(document).map_err(not_json)?;
            }
            key => request["api_key"] = key.into(),
        }
        Ok(request)
    }
}
