//! `brama state`: backing the ledger up, and moving it to PostgreSQL.

use std::{fs, io, path::PathBuf};

use clap::Subcommand;
use serde_json::json;

use super::{CliError, Options, Outcome, output};
use crate::{
    Config, StartError,
    credentials::Seal,
    state_dir::{self, StateDir},
    store::{self, Location},
};

#[derive(Subcommand)]
pub enum Command {
    /// Copy the ledger into a new SQLite file, while the gateway runs
    Backup { file: PathBuf },
    /// Copy a stopped gateway's ledger into the config's empty PostgreSQL database
    Move {
        /// A backup [default: the state folder's ledger]
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
}

pub async fn run(options: &Options, command: Command) -> Outcome {
    let config = options
        .config_file()
        .map(|path| Config::ledger_only(&path))
        .transpose()?
        .unwrap_or_default();
    let (rows, said) = match command {
        Command::Backup { file } => (
            backup(&config, &file).await?,
            format!("{}. Keep the master key with it.", file.display()),
        ),
        Command::Move { from } => (relocate(&config, from).await?, "PostgreSQL.".into()),
    };
    match options.json {
        true => output::json(&json!({ "ok": true, "rows": rows })),
        false => output::print(format!("Copied {rows} rows to {said}")),
    }
    Ok(true)
}

/// Through a temporary file, so that no half-written backup can be taken for a whole one.
async fn backup(config: &Config, file: &std::path::Path) -> Result<u64, CliError> {
    let file = std::path::absolute(file)?;
    let unwritable = |error: io::Error| {
        io::Error::other(format!("{} cannot be written: {error}", file.display()))
    };
    if file.exists() {
        return Err(unwritable(io::ErrorKind::AlreadyExists.into()).into());
    }
    let draft = tempfile::NamedTempFile::new_in(file.with_file_name("")).map_err(unwritable)?;
    let rows = store::copy(
        &config.ledger(&state_dir::locate()?),
        &Location::Sqlite(draft.path().into()),
    )
    .await;
    let rows = rows.map_err(StartError::from)?;
    draft
        .persist_noclobber(&file)
        .map_err(|failed| unwritable(failed.error))?;
    Ok(rows)
}

async fn relocate(config: &Config, from: Option<PathBuf>) -> Result<u64, CliError> {
    let Some((database, key)) = config.database.clone().zip(config.master_key.as_ref()) else {
        return Err(io::Error::other(
            "set server.database and server.master_key in the config first",
        )
        .into());
    };
    let (state, _stopped) = StateDir::claim(&state_dir::locate()?)?;
    let own = state.file(state_dir::LEDGER);
    let source = Location::Sqlite(from.clone().unwrap_or(own.clone()));
    Seal::verify(key, &source).await.map_err(StartError::from)?;
    let rows = store::copy(&source, &Location::Postgres(database))
        .await
        .map_err(StartError::from)?;
    if from.is_none() {
        // A gateway that started on it again would present refresh tokens that the fleet has spent.
        fs::rename(&own, own.with_extension("sqlite.moved"))?;
    }
    Ok(rows)
}
