//! `brama accounts update`.

use std::num::NonZeroU32;

use brama_protocol::Usd;
use brama_store::Period;
use clap::{ArgGroup, Args, ValueEnum};
use serde::Serialize;
use serde_json::{Value, json};

use super::{AccountArgs, add::read_secret_into};
use crate::cli::{CliError, input};

#[derive(Args, Serialize)]
#[command(group(ArgGroup::new("change").required(true).multiple(true)))]
pub struct Update {
    #[command(flatten)]
    #[serde(flatten)]
    account: AccountArgs,
    /// Replace its key or grant with the one on stdin, or ask for it
    #[arg(long, group = "change", visible_aliases = ["key", "grant"])]
    #[serde(skip)]
    credential: bool,
    /// Lower serves first
    #[arg(long, group = "change")]
    priority: Option<u32>,
    /// The most calls that it carries at once
    #[arg(long, group = "change", value_name = "N")]
    max_concurrent: Option<NonZeroU32>,
    /// Pass it over once it has spent this in a period
    #[arg(long, group = "change", value_name = "USD")]
    budget_usd: Option<Usd>,
    /// When its budget starts again, in UTC
    #[arg(long, group = "change", value_name = "PERIOD", value_parser = input::period())]
    budget_period: Option<Period>,
    /// Remove these limits
    #[arg(long, group = "change", value_name = "LIMIT", value_delimiter = ',')]
    #[serde(skip)]
    unset: Vec<Limit>,
}

#[derive(Clone, ValueEnum)]
enum Limit {
    MaxConcurrent,
    BudgetUsd,
}

impl Update {
    pub fn request(&self) -> Result<Value, CliError> {
        let mut fields = json!(self).as_object().cloned().unwrap_or_default();
        fields.retain(|_, value| !value.is_null());
        for limit in &self.unset {
            let field = match limit {
                Limit::MaxConcurrent => "max_concurrent",
                Limit::BudgetUsd => "budget_usd",
            };
            if fields
                .insert(field.into(), Value::Null)
                .is_some_and(|given| !given.is_null())
            {
                return Err(CliError::BadFlag(format!(
                    "{} is both set and unset",
                    field.replace('_', "-")
                )));
            }
        }
        let mut request = fields.into();
        if self.credential {
            read_secret_into(&mut request)?;
        }
        Ok(request)
    }
}
