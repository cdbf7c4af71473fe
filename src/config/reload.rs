//! Reading the config again, for a gateway that is running.

use secrecy::{ExposeSecret, SecretString};

use super::{Config, ConfigError, Limits};

impl Config {
    /// The same source read again, and its changed keys that only a restart applies.
    pub(crate) fn reloaded(
        &self,
        started_with: &Limits,
    ) -> Result<(Self, Vec<&'static str>), ConfigError> {
        let read = Self::read(self.file.as_deref())?;
        let changes = [
            (read.listen != self.listen && !self.listen_is_overridden).then_some("server.listen"),
            differ(&read.database, &self.database).then_some("server.database"),
            differ(&read.master_key, &self.master_key).then_some("server.master_key"),
        ];
        let needs_restart = changes
            .into_iter()
            .flatten()
            .chain(read.limits.needing_restart(started_with))
            .collect();
        let next = Self {
            listen: self.listen,
            listen_is_overridden: self.listen_is_overridden,
            database: self.database.clone(),
            master_key: self.master_key.clone(),
            ..read
        };
        next.refuse_loop()?;
        Ok((next, needs_restart))
    }
}

fn differ(one: &Option<SecretString>, other: &Option<SecretString>) -> bool {
    one.as_ref().map(ExposeSecret::expose_secret) != other.as_ref().map(ExposeSecret::expose_secret)
}
