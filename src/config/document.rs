//! A config file's text, and errors that point into it.

use std::{
    fmt::Display,
    io::{self, Read},
    ops::Range,
    path::{Path, PathBuf},
};

use toml::Spanned;

use super::{ConfigError, Secret, SecretSource, schema};

const LARGEST_FILE: u64 = 16 * 1024 * 1024;
pub const NAME_RULE: &str = "a name is 1 to 128 ASCII letters, digits and any of - _ . @ + :";

pub struct Document {
    path: PathBuf,
    text: String,
}

/// A text file, without the byte order mark that some editors add.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut file = std::fs::File::open(path)?.take(LARGEST_FILE);
    let text = io::read_to_string(&mut file)?;
    if file.limit() == 0 {
        return Err(io::Error::other("it is larger than 16 MiB"));
    }
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let path = path.to_owned();
        match read_text(&path) {
            Ok(text) => Ok(Self { path, text }),
            Err(source) => Err(ConfigError::Unreadable { path, source }),
        }
    }

    pub fn parse(&self) -> Result<schema::File, ConfigError> {
        toml::from_str(&self.text).map_err(|error| {
            self.error(error.span().unwrap_or_default(), unquoted(error.message()))
        })
    }

    pub fn error(&self, at: Range<usize>, problem: impl Display) -> ConfigError {
        ConfigError::Invalid {
            place: self.place(at),
            problem: problem.to_string(),
        }
    }

    /// `file:line`.
    pub fn place(&self, at: Range<usize>) -> String {
        let before = self.text.bytes().take(at.start);
        format!(
            "{}:{}",
            self.path.display(),
            1 + before.filter(|byte| *byte == b'\n').count()
        )
    }

    /// A bare name is left to `PATH`.
    pub fn program(&self, program: &Path) -> PathBuf {
        match program.parent() == Some(Path::new("")) {
            true => program.to_owned(),
            false => self.locate(program),
        }
    }

    /// Relative paths start at the config file.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let path = self.path.with_file_name("").join(path);
        std::path::absolute(&path).unwrap_or(path)
    }

    pub fn secret(&self, written: &Spanned<SecretSource>) -> Result<Secret, ConfigError> {
        let source = match written.get_ref() {
            SecretSource::File(path) => SecretSource::File(self.locate(path)),
            variable => variable.clone(),
        };
        match source.read() {
            Ok(value) => Ok(Secret { source, value }),
            Err(error) => Err(self.error(written.span(), error)),
        }
    }

    /// A table's name, which travels in routes, headers and logs.
    pub fn name<'a>(&self, written: &'a Spanned<String>) -> Result<&'a str, ConfigError> {
        let name = written.get_ref();
        is_name(name)
            .then_some(&**name)
            .ok_or_else(|| self.error(written.span(), NAME_RULE))
    }
}

pub fn is_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.@+:".contains(&byte);
    (1..=128).contains(&name.len()) && name.bytes().all(allowed)
}

/// serde's type errors quote the value, which may be a secret in the wrong place.
pub fn unquoted(message: &str) -> String {
    match message
        .split_once("string \"")
        .zip(message.rsplit_once(", expected"))
    {
        Some(((before, _), (_, after))) => format!("{before}a string, expected{after}"),
        None => message.to_owned(),
    }
}
