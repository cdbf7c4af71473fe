//! How models did at a task when the operator measured them.

use std::{collections::HashMap, sync::Arc};

use arc_swap::ArcSwap;
use brama_actors::Route;

use crate::store::{Store, Topic};

const PREFIX: &str = "score ";

/// By `task route`: whether the answer met the expectation.
pub struct Scores(ArcSwap<HashMap<String, bool>>);

impl Scores {
    pub async fn load(store: &Store) -> sqlx::Result<Self> {
        let scores = Self(ArcSwap::default());
        scores.catch_up(store).await.map(|()| scores)
    }

    pub async fn catch_up(&self, store: &Store) -> sqlx::Result<()> {
        let stored = store
            .settings(PREFIX)
            .await?
            .into_iter()
            .map(|(name, score)| (name, score == "1"));
        self.0.store(Arc::new(stored.collect()));
        Ok(())
    }

    pub fn passed(&self, task: &str, route: &Route) -> Option<bool> {
        self.0
            .load()
            .get(&format!("{PREFIX}{task} {route}"))
            .copied()
    }

    pub async fn record(
        &self,
        store: &Store,
        task: &str,
        route: &Route,
        passed: bool,
    ) -> sqlx::Result<()> {
        let name = format!("{PREFIX}{task} {route}");
        store.set(&name, if passed { "1" } else { "0" }).await?;
        self.0.rcu(|scores| {
            Arc::new(
                HashMap::clone(scores)
                    .into_iter()
                    .chain([(name.clone(), passed)])
                    .collect(),
            )
        });
        store.announce(Topic::Roster).await
    }
}
