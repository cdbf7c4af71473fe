//! Reads the admin token and the clients' keys, and keeps only their hashes.

use secrecy::ExposeSecret;

use crate::{
    Config, ConfigError,
    clients::{ConfiguredKeys, hash},
    config::{ClientConfig, SecretRef},
};

pub fn read(config: &Config) -> Result<ConfiguredKeys, ConfigError> {
    let hashed = |key: &SecretRef| key.read().map(|key| hash(key.expose_secret()));
    let mut keys = ConfiguredKeys {
        admin: config.admin_token.as_ref().map(hashed).transpose()?,
        clients: Vec::new(),
    };
    for ClientConfig { key, client } in &config.clients {
        let hash = hashed(key)?;
        let duplicate = keys.clients.iter().find(|(_, other)| *other == hash);
        let owner = match duplicate {
            Some((duplicate, _)) => Some(format!("client '{}'", duplicate.name)),
            None => (keys.admin == Some(hash)).then(|| "the admin token".into()),
        };
        if let Some(owner) = owner {
            let problem = format!("this key is the same as that of {owner}; give each its own");
            return Err(key.place.error(problem));
        }
        keys.clients.push((client.clone(), hash));
    }
    Ok(keys)
}
