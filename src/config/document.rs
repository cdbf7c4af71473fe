//! A config file's text, and errors that point into it.

use std::{
    fmt::Display,
    ops::Range,
    path::{Path, PathBuf},
};

use brama_credentials::{SecretSource, read_text};
use toml::{Spanned, de::DeTable};

use super::{
    ConfigError, NAME_RULE, Place, SecretRef, error::Errors, is_name, quoting, salvage, schema,
    wording::in_toml_terms,
};

pub struct Document {
    path: PathBuf,
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let path = path.to_owned();
        match read_text(&path) {
            Ok(text) => Ok(Self { path, text }),
            Err(source) => Err(ConfigError::Unreadable { path, source }),
        }
    }

    /// A config that is not saved yet.
    pub fn of_text(text: &str) -> Self {
        Self {
            path: "brama.toml".into(),
            text: text.into(),
        }
    }

    pub fn parse(&self) -> Result<schema::File, ConfigError> {
        let mut errors = Errors::default();
        let file = self.salvage(&mut errors)?;
        errors.or(file)
    }

    /// The file without the entries that are wrong, whose errors go to `errors`. Bad syntax ends the
    /// reading, since what follows it could mean anything.
    pub fn salvage(&self, errors: &mut Errors) -> Result<schema::File, ConfigError> {
        let table = DeTable::parse(&self.text).map_err(|error| {
            let at = error.span().unwrap_or_default();
            let cure = quoting::for_syntax_error(&self.text, at.start);
            let cure = cure.map(|cure| format!("; {cure}")).unwrap_or_default();
            self.error(at, in_toml_terms(error.message()) + &cure)
        })?;
        if let Some((at, cure)) = quoting::split_name(&self.text, table.get_ref()) {
            return Err(self.error(at, cure));
        }
        let salvaged = salvage::read(table);
        for (at, problem) in salvaged.mistakes {
            errors.add(self.error(at, problem));
        }
        for name in salvaged.incomplete {
            errors.excuse(self.place(name));
        }
        salvaged
            .file
            .ok_or_else(|| std::mem::take(errors).into_error())
    }

    pub fn error(&self, at: Range<usize>, problem: impl Display) -> ConfigError {
        self.place(at).error(problem)
    }

    pub fn place(&self, at: Range<usize>) -> Place {
        let before = self.text.bytes().take(at.start);
        let line = 1 + before.filter(|byte| *byte == b'\n').count();
        Place(format!("{}:{line}", self.path.display()))
    }

    /// Resolves a program's path. A bare name is kept as it is, to be looked up in `PATH`.
    pub fn program(&self, program: &Path) -> PathBuf {
        if program.parent() == Some(Path::new("")) {
            program.to_owned()
        } else {
            self.locate(program)
        }
    }

    pub fn locate(&self, path: &Path) -> PathBuf {
        locate(&self.path, path)
    }

    /// The variables that hold secrets, wherever the file names one.
    pub fn variables(&self) -> Vec<String> {
        let mut names = Vec::new();
        let mut tables = Vec::from_iter(self.text.parse::<toml::Table>());
        while let Some(table) = tables.pop() {
            for (key, value) in table {
                match value {
                    toml::Value::String(name) if key == "env" => names.push(name),
                    toml::Value::Table(inner) => tables.push(inner),
                    _ => {}
                }
            }
        }
        names
    }

    pub fn secret(&self, written: &Spanned<SecretSource>) -> SecretRef {
        let source = match written.get_ref() {
            SecretSource::File(path) => SecretSource::File(self.locate(path)),
            variable => variable.clone(),
        };
        SecretRef {
            source,
            place: self.place(written.span()),
        }
    }

    /// Validates a table's name, which appears in routes, headers and logs.
    pub fn name<'a>(&self, written: &'a Spanned<String>) -> Result<&'a str, ConfigError> {
        let name = written.get_ref();
        is_name(name)
            .then_some(&**name)
            .ok_or_else(|| self.error(written.span(), NAME_RULE))
    }
}

/// Relative paths start at the config file, and `~/` at the home folder.
pub fn locate(config: &Path, path: &Path) -> PathBuf {
    let path = match path.strip_prefix("~").ok().zip(dirs::home_dir()) {
        Some((below, home)) => home.join(below),
        None => config.with_file_name("").join(path),
    };
    std::path::absolute(&path).unwrap_or(path)
}
