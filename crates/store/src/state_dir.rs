//! The state folder: one gateway at a time, and only its owner may read it.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

pub const ADMIN_TOKEN: &str = "admin.token";
pub const CLIENT_KEY: &str = "client.key";
pub const JOURNAL: &str = "journal.jsonl";
pub const MASTER_KEY: &str = "master.key";
pub const LEDGER: &str = "ledger.sqlite";
pub(crate) const RESERVE: &str = "ledger.reserve";
/// Locked by the running gateway, and holding its URL.
const LOCK: &str = "gateway.lock";
const LOCK_TRIES: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("this platform has no data folder; set BRAMA_STATE_DIR")]
    Nowhere,
    #[error(
        "another Brama is already running on the state folder {0}; stop it, or give this one its \
         own BRAMA_STATE_DIR"
    )]
    InUse(PathBuf),
    #[error("{path} cannot be used: {source}")]
    Io { path: PathBuf, source: io::Error },
}

#[derive(Clone)]
pub struct StateDir {
    path: PathBuf,
}

/// Held for as long as the gateway runs; the system releases it however the process ends.
pub struct Lock(File);

impl Lock {
    pub fn announce(&self, url: &str) -> io::Result<()> {
        (&self.0).write_all(url.as_bytes())
    }
}

pub fn locate() -> Result<PathBuf, StateError> {
    let chosen = std::env::var_os("BRAMA_STATE_DIR").filter(|path| !path.is_empty());
    let usual = || Some(dirs::data_dir()?.join("brama"));
    chosen
        .map(PathBuf::from)
        .or_else(usual)
        .ok_or(StateError::Nowhere)
}

/// The URL of the gateway that is running on this folder now.
pub fn running_gateway(folder: &Path) -> Option<String> {
    let lock = File::open(folder.join(LOCK)).ok()?;
    let held = matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
    io::read_to_string(lock)
        .ok()
        .filter(|url| held && !url.is_empty())
}

pub fn random_secret(prefix: &str) -> io::Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(io::Error::other)?;
    Ok(format!("{prefix}{}", hex::encode(random)))
}

pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

impl StateDir {
    pub fn claim(path: &Path) -> Result<(Self, Lock), StateError> {
        let path = std::path::absolute(path).map_err(at(path))?;
        let folder = fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&path);
        folder.map_err(at(&path))?;
        let lock = private_file()
            .create(true)
            .append(true)
            .open(path.join(LOCK));
        let lock = lock.map_err(at(&path))?;
        // A command that looks for the gateway, or a killed gateway's child, holds it for a moment.
        let mut locked = lock.try_lock();
        for _ in 0..LOCK_TRIES {
            if matches!(locked, Err(TryLockError::WouldBlock)) {
                std::thread::sleep(std::time::Duration::from_millis(20));
                locked = lock.try_lock();
            }
        }
        match locked {
            Ok(()) => lock.set_len(0).map_err(at(&path))?,
            Err(TryLockError::WouldBlock) => return Err(StateError::InUse(path)),
            Err(TryLockError::Error(error)) => return Err(at(&path)(error)),
        }
        Ok((Self { path }, Lock(lock)))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// A file with no name, which the system removes however the process ends.
    pub fn scratch_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.path)
    }

    /// Moves the ledger and the files that belong to it into a new folder. `None` if there are none.
    pub fn set_ledger_aside(&self) -> Result<Option<PathBuf>, StateError> {
        let names = [
            RESERVE,
            &format!("{LEDGER}-shm"),
            &format!("{LEDGER}-wal"),
            LEDGER,
        ];
        let present = Vec::from_iter(names.into_iter().filter(|name| self.file(name).exists()));
        if present.is_empty() {
            return Ok(None);
        }
        let folder = tempfile::TempDir::with_prefix_in("replaced-", &self.path)
            .map_err(at(&self.path))?
            .keep();
        for name in present {
            fs::rename(self.file(name), folder.join(name)).map_err(at(&folder))?;
        }
        Ok(Some(folder))
    }

    /// The file `name`, which is given a random secret on first use.
    pub fn secret_file(&self, name: &str, prefix: &str) -> Result<PathBuf, StateError> {
        let path = self.file(name);
        if !path.exists() {
            self.generate(&path, prefix).map_err(at(&path))?;
        }
        Ok(path)
    }

    /// Through a temporary file, so that a crash leaves a whole secret or none.
    fn generate(&self, path: &Path, prefix: &str) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        writeln!(file, "{}", random_secret(prefix)?)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path)?;
        File::open(&self.path)?.sync_all()
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> StateError + use<> {
    let path = path.to_owned();
    |source| StateError::Io { path, source }
}
