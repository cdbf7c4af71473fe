//! `brama state`: backing the ledger up, and moving it to PostgreSQL.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use brama_credentials::Sealer;
use brama_store::{
    self, Location,
    state_dir::{self, StateDir},
};
use clap::Subcommand;
use serde_json::json;

use super::{CliError, Options, Outcome, output};
use crate::{Config, StartError, resources::LedgerAccess};

#[derive(Subcommand)]
pub enum Command {
    /// Copy the ledger into a new SQLite file, while the gateway runs
    Backup {
        /// It must not exist yet
        file: PathBuf,
    },
    /// Copy a stopped gateway's ledger into the config's empty PostgreSQL database
    Move {
        /// A backup [default: the state folder's ledger]
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    #[error("there is no database at {0}; use the gateway's config and BRAMA_STATE_DIR")]
    Missing(PathBuf),
    #[error("{0} already exists; name a new file")]
    Exists(PathBuf),
    #[error("{0} cannot be written: {1}")]
    Unwritable(PathBuf, io::Error),
    #[error("set server.database and server.master_key in the config first")]
    NoDatabase,
}

pub async fn run(options: &Options, command: Command) -> Outcome {
    let config = options
        .config_file()
        .map(|path| Config::ledger(&path))
        .transpose()?
        .unwrap_or_default();
    let ledger = LedgerAccess::read(&config)?;
    let (rows, destination) = match command {
        Command::Backup { file } => (
            backup(&ledger, &file).await?,
            format!("{}. Keep the master key with it.", file.display()),
        ),
        Command::Move { from } => (relocate(&ledger, from).await?, "PostgreSQL.".into()),
    };
    options.show(&json!({ "ok": true, "rows": rows }), |_| {
        output::print(format!("Copied {rows} rows to {destination}"));
    });
    Ok(true)
}

/// Through a temporary file, so that no half-written backup can be taken for a whole one.
async fn backup(ledger: &LedgerAccess, file: &Path) -> Result<u64, CliError> {
    let file = std::path::absolute(file)?;
    if file.exists() {
        return Err(LedgerError::Exists(file).into());
    }
    let source = ledger.location(&state_dir::locate()?);
    if let Location::Sqlite(ledger) = &source
        && let Ok(false) = ledger.try_exists()
    {
        return Err(LedgerError::Missing(ledger.clone()).into());
    }
    let unwritable = |error: io::Error| LedgerError::Unwritable(file.clone(), error);
    let folder = fs::canonicalize(file.with_file_name("")).map_err(unwritable)?;
    let draft = tempfile::NamedTempFile::new_in(folder).map_err(unwritable)?;
    let rows = brama_store::copy(&source, &Location::Sqlite(draft.path().into()))
        .await
        .map_err(StartError::from)?;
    draft
        .persist_noclobber(&file)
        .map_err(|failed| unwritable(failed.error))?;
    Ok(rows)
}

async fn relocate(ledger: &LedgerAccess, from: Option<PathBuf>) -> Result<u64, CliError> {
    let Some((database, key)) = ledger.database.clone().zip(ledger.master_key.as_ref()) else {
        return Err(LedgerError::NoDatabase.into());
    };
    let (state, _stopped) = StateDir::claim(&state_dir::locate()?)?;
    let own = state.file(state_dir::LEDGER);
    let source = Location::Sqlite(from.clone().unwrap_or(own.clone()));
    if from.is_none() {
        brama_store::ensure_reserve_is_empty(&state).map_err(StartError::from)?;
    }
    Sealer::verify(key, &source)
        .await
        .map_err(StartError::from)?;
    let rows = brama_store::copy(&source, &Location::Postgres(database))
        .await
        .map_err(StartError::from)?;
    if from.is_none() {
        // A gateway started on the old file would present refresh tokens that are spent by then.
        fs::rename(&own, own.with_extension("sqlite.moved"))?;
    }
    Ok(rows)
}
