//! What other nodes have changed. Each change counts up its topic's revision, and every node asks
//! for the revisions four times a second.

use std::collections::HashMap;

use brama_actors::AccountId;
use sqlx::{Any, AnyExecutor, any::AnyArguments, query, query::Query, query_as};

use super::{Store, facts, totals, usage};

#[derive(Clone, Copy)]
pub enum Topic {
    Facts,
    Usage,
    Grants,
    /// Added accounts, client keys and task scores.
    Roster,
}

/// What the rest of the gateway has yet to take up.
#[derive(Default)]
pub struct News {
    /// Their records in the store are already the new ones.
    pub accounts: Vec<AccountId>,
    pub usage: bool,
    pub grants: bool,
    pub roster: bool,
}

pub(super) type Revisions = HashMap<String, i64>;

impl Topic {
    const fn name(self) -> &'static str {
        match self {
            Self::Facts => "facts",
            Self::Usage => "usage",
            Self::Grants => "grants",
            Self::Roster => "roster",
        }
    }

    /// In a transaction it comes first. Its row lock then puts the nodes' writes in one order, so
    /// that they cannot deadlock.
    pub(super) async fn announce(self, db: impl AnyExecutor<'_>) -> sqlx::Result<()> {
        query("UPDATE revisions SET revision = revision + 1 WHERE topic = $1")
            .bind(self.name())
            .execute(db)
            .await
            .map(drop)
    }
}

impl Store {
    pub async fn announce(&self, topic: Topic) -> sqlx::Result<()> {
        topic.announce(self.writable().await?).await
    }

    /// One transaction. False, and nothing is changed, if the first statement changes no row.
    pub(super) async fn change_roster(
        &self,
        first: Query<'_, Any, AnyArguments>,
        then: Option<Query<'_, Any, AnyArguments>>,
    ) -> sqlx::Result<bool> {
        let db = self.writable().await?;
        db.in_time(async {
            let mut connection = db.lend().await?;
            let mut transaction = connection.begin().await?;
            Topic::Roster.announce(&mut *transaction).await?;
            if first.execute(&mut *transaction).await?.rows_affected() == 0 {
                return transaction.rollback().await.map(|()| false);
            }
            if let Some(then) = then {
                then.execute(&mut *transaction).await?;
            }
            transaction.commit().await.map(|()| true)
        })
        .await
    }

    pub async fn next_news(&self) -> News {
        self.has_news.notified().await;
        std::mem::take(&mut self.books().news)
    }

    /// Only the writer calls this, once its batches are committed, so that all that is not in the database is
    /// among the unwritten.
    pub(super) async fn read_news(&self, known: &mut Revisions) -> sqlx::Result<()> {
        let rows: Vec<(String, i64)> = query_as("SELECT topic, revision FROM revisions")
            .fetch_all(&self.db)
            .await?;
        let current: Revisions = rows.into_iter().collect();
        if current == *known {
            return Ok(());
        }
        let changed = |topic: Topic| current.get(topic.name()) != known.get(topic.name());
        if changed(Topic::Facts) {
            let mut stored = facts::read(&self.db).await?;
            let books = &mut *self.books();
            facts::apply(&mut stored, &books.unwritten.vital.facts);
            let differing = stored
                .iter()
                .filter(|(account, facts)| books.facts.get(*account) != Some(facts));
            books
                .news
                .accounts
                .extend(differing.map(|(account, _)| account.clone()));
            books.facts = stored;
        }
        if changed(Topic::Usage) {
            let (mut totals, mut spending) = (
                totals::read(&self.db).await?,
                usage::read_spending(&self.db).await?,
            );
            let books = &mut *self.books();
            totals::merge(&mut totals, books.unwritten.totals.clone());
            usage::merge_spending(&mut spending, books.unwritten.spending.clone());
            (books.totals, books.spending) = (totals, spending);
        }
        let news = &mut self.books().news;
        news.usage |= changed(Topic::Usage);
        news.grants |= changed(Topic::Grants);
        news.roster |= changed(Topic::Roster);
        self.has_news.notify_one();
        *known = current;
        Ok(())
    }
}
