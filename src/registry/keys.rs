//! Creating and revoking client keys while the gateway runs.

use brama_actors::{Kind, Refusal};
use brama_store::state_dir::random_secret;

use super::{Registry, Stored, conflict};
use crate::{
    clients::{self, ClientLimits, Origin},
    config,
};

impl Registry {
    /// Returns the new key. Only its hash is stored, so it cannot be shown again.
    pub async fn create_key(
        &self,
        name: &str,
        limits: &ClientLimits,
    ) -> Result<(String, Stored), Refusal> {
        let _guard = self.changing.lock().await;
        let snapshot = self.snapshot();
        if !config::is_name(name) {
            return Err(Refusal::bad_field("name", config::NAME_RULE));
        }
        if let Some(unknown) = limits
            .accounts
            .iter()
            .flat_map(|all| all.iter())
            .find(|id| self.actors.account(id).is_err())
        {
            return Err(Refusal::bad_field(
                "accounts",
                format!("there is no account '{unknown:.128}'"),
            ));
        }
        let key = random_secret("brama-")
            .map_err(|error| Refusal::new(Kind::InternalError, error.to_string()))?;
        let hash = hex::encode(clients::hash(&key));
        let create = self.store.create_key(name, &hash, limits);
        if snapshot.keys.named(name).is_some() || !self.write(create).await? {
            return Err(conflict(format!(
                "there already is a client '{name}'; revoke it first"
            )));
        }
        Ok((key, self.apply_stored().await))
    }

    pub async fn revoke_key(&self, name: &str) -> Result<Stored, Refusal> {
        let _guard = self.changing.lock().await;
        let snapshot = self.snapshot();
        let Some(key) = snapshot.keys.all().find(|key| *key.client.name == *name) else {
            // The name is not repeated: it may be the key itself, given by mistake.
            let message = "there is no client of this name; `brama keys list` has them";
            return Err(Refusal::new(Kind::UnknownRecord, message));
        };
        if key.origin == Origin::Config {
            return Err(conflict(format!(
                "client '{name}' comes from the config; remove it there"
            )));
        }
        self.write(self.store.revoke_key(name)).await?;
        Ok(self.apply_stored().await)
    }
}
