//! Setting and removing teams' budgets while the gateway runs.

use brama_actors::{Kind, Refusal};

use super::{Registry, Stored, conflict};
use crate::{budgets::Budget, config};

impl Registry {
    pub async fn set_team(&self, name: &str, budget: Budget) -> Result<Stored, Refusal> {
        let _guard = self.changing.lock().await;
        self.ensure_unconfigured_team(name)?;
        self.write(self.store.set_team(name, &budget)).await?;
        Ok(self.apply_stored().await)
    }

    /// Its keys stay in the team, and its usage is still counted.
    pub async fn remove_team(&self, name: &str) -> Result<Stored, Refusal> {
        let _guard = self.changing.lock().await;
        self.ensure_unconfigured_team(name)?;
        if !self.write(self.store.remove_team(name)).await? {
            return Err(Refusal::new(
                Kind::UnknownRecord,
                format!("no budget is set for a team '{name}'"),
            ));
        }
        Ok(self.apply_stored().await)
    }

    fn ensure_unconfigured_team(&self, name: &str) -> Result<(), Refusal> {
        if !config::is_name(name) {
            return Err(Refusal::bad_field("name", config::NAME_RULE));
        }
        if self.snapshot().config.teams.contains_key(name) {
            return Err(conflict(format!(
                "team '{name}' comes from the config; change or remove [teams.{name}] there"
            )));
        }
        Ok(())
    }
}
