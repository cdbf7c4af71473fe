//! What operators and usage reports do to a running gateway.

use std::{num::NonZeroU32, sync::Arc};

use brama_actors::{
    AccountId, Actors, Command, OverBudget, Settings, UsageReading, Window, ports::Credentials,
    time,
};
use brama_credentials::CredentialStore;
use jiff::Timestamp;

use crate::{
    exclusions::Cause,
    world::{MINUTE, SECOND, World},
};

pub const SETTINGS: Settings = Settings {
    maintenance_interval: MINUTE.saturating_mul(2),
    sign_in_cooldown: MINUTE,
};

pub struct Operator<'a> {
    pub world: &'a World,
    pub actors: &'a Actors,
    pub credentials: &'a Arc<CredentialStore>,
    pub account: AccountId,
}

impl Operator<'_> {
    pub async fn act(&self) {
        let actors = self.actors.clone();
        let id = self.account.clone();
        let choice = self.world.state().rng.u8(..15);
        match choice {
            0 => self.retire().await,
            1 | 2 => self.reinstate().await,
            3 => self.unblock().await,
            4 => self.replace_credential().await,
            5 => self.respecify().await,
            6 => self.remove_or_add().await,
            7 => self.change_password(),
            8 | 9 => self.read_usage().await,
            14 => self.spend_budget().await,
            10 => drop(tokio::spawn(async move { actors.maintain().await })),
            11 => drop(tokio::spawn(async move {
                actors.refresh(&id, "asked".into()).await
            })),
            _ => drop(tokio::spawn(async move {
                actors.sign_in(&id, "asked".into()).await
            })),
        }
    }

    /// All that a person can do for an account.
    pub async fn repair(&self) {
        self.replace_credential().await;
        self.reinstate().await;
        self.unblock().await;
    }

    async fn spend_budget(&self) {
        self.log("budget spent");
        let over = {
            let mut state = self.world.state();
            OverBudget {
                cause: "its budget is spent".into(),
                until: Some(time::after(state.now(), state.span(4 * MINUTE))),
                is_held: state.rng.bool(),
            }
        };
        self.actors
            .notify(&self.account, Command::NoteBudget(Some(over)))
            .await;
    }

    async fn retire(&self) {
        self.log("retire");
        let reason = "unused".into();
        let command = self.actors.command(
            &self.account,
            Command::Retire {
                reason,
                with_group: false,
            },
        );
        if command.await.is_ok() {
            let mut state = self.world.state();
            let stored = !state.disk_fails;
            let exclusions = &mut state.account(&self.account).exclusions;
            let exclusion = exclusions.raise(Cause::Retirement, Timestamp::MAX);
            exclusions.tell(exclusion);
            if stored {
                exclusions.acknowledge(exclusion);
            }
        }
    }

    async fn reinstate(&self) {
        self.log("reinstate");
        self.world
            .state()
            .account(&self.account)
            .exclusions
            .reinstate();
        let _ = self.actors.command(&self.account, Command::Reinstate).await;
    }

    async fn unblock(&self) {
        self.log("unblock");
        let _ = self
            .lifting(self.actors.command(&self.account, Command::Unblock))
            .await;
    }

    async fn replace_credential(&self) {
        if self.world.state().account(&self.account).spec.holds_grant {
            return self.log_in().await;
        }
        self.world.state().secrets(&self.account).issue_key();
        if self.world.state().rng.bool() {
            self.log("key file replaced");
            self.lifting(self.credentials.reread(&self.account, false))
                .await;
            // Any change of the accounts must leave the new key in place.
            self.lifting(self.reconcile()).await;
        } else {
            self.log("config reloaded");
            self.world.edit_config(&self.account);
            self.lifting(self.reconcile()).await;
        }
    }

    async fn log_in(&self) {
        self.log("login");
        let now = self.world.state().now();
        let grant = self.world.state().secrets(&self.account).issue_grant(now);
        let _ = self
            .credentials
            .install(
                &self.account,
                grant,
                brama_credentials::GrantAge::JustIssued,
            )
            .await;
        self.reconcile().await;
    }

    async fn respecify(&self) {
        self.log("respecify");
        {
            let mut state = self.world.state();
            let priority = state.rng.u32(..2);
            let max = NonZeroU32::new(state.rng.u32(..3));
            let account = state.account(&self.account);
            account.spec.priority = priority;
            account.spec.max_concurrent = max;
            account.max_calls = account.max_calls.max(max.map_or(u32::MAX, u32::from));
        }
        self.world.edit_config(&self.account);
        self.reconcile().await;
    }

    async fn remove_or_add(&self) {
        {
            let mut state = self.world.state();
            let account = state.account(&self.account);
            account.configured ^= true;
            account.exclusions.remove();
            // Calls that outlive a removal do not count against the account that is added.
            account.max_calls = u32::MAX;
            let what = if account.configured { "add" } else { "remove" };
            state.log(what, &self.account);
        }
        self.world.edit_config(&self.account);
        self.reconcile().await;
    }

    fn change_password(&self) {
        self.log("new password");
        let mut state = self.world.state();
        let is_wrong = state.rng.bool();
        state.secrets(&self.account).login.change_password(is_wrong);
    }

    async fn read_usage(&self) {
        self.log("usage reading");
        let (reading, may_lift) = {
            let mut state = self.world.state();
            let asked_at = state.now() - state.span(30 * SECOND);
            let window = Window {
                id: "5h".into(),
                used: state.rng.choice([0.0, 0.5, 1.0]),
                resets_at: Some(time::after(asked_at, state.span(4 * MINUTE))),
                recorded_at: asked_at,
                shared: true,
            };
            let reading = UsageReading {
                asked_at,
                windows: vec![window],
                funds: state.rng.choice([None, Some(false), Some(true)]).flatten(),
            };
            let blocks = &state.account(&self.account).record.blocks;
            (
                reading,
                blocks
                    .iter()
                    .any(|block| block.last_refused_at() < asked_at),
            )
        };
        let notify = self
            .actors
            .notify(&self.account, Command::NoteReading(Ok(reading)));
        if may_lift {
            self.lifting(notify).await;
        } else {
            notify.await;
        }
    }

    async fn reconcile(&self) {
        self.credentials
            .set_accounts(&self.world.setups())
            .await
            .unwrap();
        let specs = self.world.state().specs();
        self.actors.reconcile(specs, SETTINGS).await;
    }

    async fn lifting<T>(&self, edit: impl Future<Output = T>) -> T {
        self.world
            .state()
            .account(&self.account)
            .exclusions
            .begin_lifting();
        let done = edit.await;
        self.world
            .state()
            .account(&self.account)
            .exclusions
            .end_lifting();
        done
    }

    fn log(&self, what: &'static str) {
        self.world.state().log(what, &self.account);
    }
}
