//! How models did at a task when the operator measured them.

use std::{collections::HashMap, sync::Arc};

use arc_swap::ArcSwap;
use brama_actors::Route;
use brama_store::{DbResult, Store, Topic};

const PREFIX: &str = "score ";

/// By `task route`: whether the answer met the expectation.
pub struct Scores(ArcSwap<HashMap<String, bool>>);

impl Scores {
    pub async fn load(store: &Store) -> DbResult<Self> {
        let scores = Self(ArcSwap::default());
        scores.catch_up(store).await.map(|()| scores)
    }

    pub async fn catch_up(&self, store: &Store) -> DbResult<()> {
        let stored = store
            .settings(PREFIX)
            .await?
            .into_iter()
            .map(|(name, score)| (name, score == "1"));
        self.0.store(Arc::new(stored.collect()));
        Ok(())
    }

    pub fn passed(&self, task: &str, route: &Route) -> Option<bool> {
        self.0.load().get(&setting(task, route)).copied()
    }

    pub async fn record(
        &self,
        store: &Store,
        task: &str,
        route: &Route,
        passed: bool,
    ) -> DbResult<()> {
        let name = setting(task, route);
        store.set(&name, if passed { "1" } else { "0" }).await?;
        self.0.rcu(|scores| {
            let mut scores = HashMap::clone(scores);
            scores.insert(name.clone(), passed);
            scores
        });
        store.announce(Topic::Registry).await
    }
}

fn setting(task: &str, route: &Route) -> String {
    format!("{PREFIX}{task} {route}")
}
