//! `brama keys`.

mod create;
mod list;
mod usage;

use clap::Subcommand;
use serde_json::json;

use super::{Options, Outcome, remote::Remote};

#[derive(Subcommand)]
pub enum Command {
    /// Make a client key, and print it this once
    Create(create::NewKey),
    /// Show the clients and their limits
    List,
    /// End a key at once
    Revoke {
        /// The client's name
        name: String,
    },
    /// Show calls and tokens
    Usage(usage::Query),
}

pub async fn run(options: &Options, command: Command) -> Outcome {
    let remote = Remote::find(options)?;
    let keys = match command {
        Command::Create(new) => return create::run(options, &remote, &new).await,
        Command::Usage(query) => return usage::run(options, &remote, &query).await,
        Command::List => remote.get("/v1/admin/keys").await?,
        Command::Revoke { name } => {
            let client = json!({ "name": name });
            remote.post("/v1/admin/keys/revoke", &client).await?
        }
    };
    options.show(&keys, list::table);
    Ok(true)
}
