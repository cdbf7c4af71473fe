//! `brama state`: backing the ledger up, restoring it, and moving it to PostgreSQL.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use brama_credentials::{SealError, Sealer, SecretSource};
use brama_store::{
    self, Location,
    state_dir::{self, StateDir},
};
use clap::Subcommand;
use rustix::process::geteuid;
use serde_json::json;

use super::{CliError, Options, Outcome, output};
use crate::{Config, StartError, resources::LedgerAccess};

const REVOKE_AGAIN: &str =
    "No ledger says which keys have ended since the backup. Revoke those again.";

#[derive(Subcommand)]
pub enum Command {
    /// Copy the ledger into a new SQLite file, while the gateway runs
    Backup {
        /// It must not exist yet
        file: PathBuf,
    },
    /// Make a backup the ledger of a stopped gateway
    Restore {
        file: PathBuf,
        /// Set the state folder's present ledger aside, if it has one
        #[arg(long)]
        replace: bool,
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
    #[error("there is no backup at {0}")]
    NoBackup(PathBuf),
    #[error(
        "{0} exists, and may hold newer grants than the backup; pass --replace to set it aside"
    )]
    InUse(PathBuf),
    #[error(
        "{0} belongs to another user, who could not open the files that root makes there; run this as that user"
    )]
    NotRoots(PathBuf),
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
        Command::Restore { file, .. } if !file.is_file() => {
            return Err(LedgerError::NoBackup(file).into());
        }
        Command::Restore { file, .. } if ledger.database.is_some() => {
            let rows = relocate(&ledger, Some(file)).await?;
            eprintln!("{REVOKE_AGAIN}");
            (rows, "PostgreSQL.".into())
        }
        Command::Restore { file, replace } => restore(&ledger, file, replace).await?,
        Command::Move { from } => (relocate(&ledger, from).await?, "PostgreSQL.".into()),
    };
    options.show(&json!({ "ok": true, "rows": rows }), |_| {
        output::print(format!("Copied {rows} rows to {destination}"));
    });

    Ok(true)
}

/// The state folder, for a command that writes there in the gateway's stead.
pub fn own_folder() -> Result<PathBuf, CliError> {
    let folder = state_dir::locate()?;
    if geteuid().is_root() && fs::metadata(&folder).is_ok_and(|it| it.uid() != 0) {
        return Err(LedgerError::NotRoots(folder).into());
    }
    Ok(folder)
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

/// Nothing is touched until the backup has been copied whole, and its secrets are known to open.
async fn restore(
    ledger: &LedgerAccess,
    file: PathBuf,
    replace: bool,
) -> Result<(u64, String), CliError> {
    let (state, _stopped) = StateDir::claim(&own_folder()?)?;
    let own = state.file(state_dir::LEDGER);
    if own.exists() && !replace {
        return Err(LedgerError::InUse(own).into());
    }
    let draft = tempfile::NamedTempFile::new_in(state.file(""))?;
    let copy = Location::Sqlite(draft.path().into());
    let rows = brama_store::copy(&Location::Sqlite(file), &copy)
        .await
        .map_err(StartError::from)?;
    if copy
        .holds_sealed_secrets()
        .await
        .map_err(StartError::from)?
    {
        let generated = || {
            SecretSource::File(state.file(state_dir::MASTER_KEY))
                .read()
                .ok()
        };
        let key = ledger.master_key.clone().or_else(generated);
        let key = key.ok_or(StartError::Seal(SealError::Missing))?;
        Sealer::verify(&key, &copy)
            .await
            .map_err(StartError::from)?;
    }
    // A damaged ledger is the usual reason to restore, and must not prevent it.
    let present = Location::Sqlite(own.clone());
    if own.exists()
        && let Ok(names) = brama_store::keep_revocations(&present, &copy).await
    {
        report_revoked(&names);
    } else {
        eprintln!("{REVOKE_AGAIN}");
    }
    let former = state
        .set_ledger_aside()?
        .map(|folder| format!(" The former ledger is in {}.", folder.display()));
    draft
        .persist_noclobber(&own)
        .map_err(|failed| LedgerError::Unwritable(own.clone(), failed.error))?;
    Ok((
        rows,
        format!("{}.{}", own.display(), former.unwrap_or_default()),
    ))
}

fn report_revoked(names: &[String]) {
    if !names.is_empty() {
        let names = names.join(", ");
        eprintln!(
            "These keys were revoked or rotated after the backup, and are now revoked: {names}."
        );
    }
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
