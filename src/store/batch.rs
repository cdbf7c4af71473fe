//! Changes that are committed together, and exactly once.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::query;

use super::{Connection, Db, Topic, facts, grants, history, pins, totals, usage};

#[derive(Default)]
pub(super) struct Batch {
    /// Counts up within a run of the gateway.
    pub number: i64,
    pub vital: Vital,
    pub totals: totals::Totals,
    pub hours: usage::Hours,
    pub spending: usage::Spending,
    pub pins: pins::Changes,
    pub walks: history::Walks,
    pub entries: history::Entries,
}

/// What no crash may lose once it has been reported. It is stored in the reserve in this form.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Vital {
    pub facts: facts::Changes,
    pub grants: grants::Successors,
}

impl Vital {
    pub fn is_empty(&self) -> bool {
        self.facts.is_empty() && self.grants.is_empty()
    }
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.vital.is_empty()
            && !self.has_usage()
            && self.walks.is_empty()
            && self.entries.is_empty()
    }

    fn has_usage(&self) -> bool {
        !(self.totals.is_empty() && self.spending.is_empty() && self.pins.is_empty())
    }

    /// May be repeated after an error, even one that hid a commit.
    pub async fn commit(&self, db: &Db, run: &str) -> sqlx::Result<()> {
        let mut connection = db.lend().await?;
        let mut transaction = connection.begin().await?;
        for (topic, changed) in [
            (Topic::Facts, !self.vital.facts.is_empty()),
            (Topic::Usage, self.has_usage()),
            (Topic::Grants, !self.vital.grants.is_empty()),
        ] {
            if changed {
                topic.announce(&mut *transaction).await?;
            }
        }
        if !self.sign_receipt(&mut transaction, run).await? {
            return transaction.rollback().await;
        }
        facts::write(&mut transaction, &self.vital.facts).await?;
        grants::write(&mut transaction, &self.vital.grants).await?;
        totals::add(&mut transaction, &self.totals).await?;
        usage::add(&mut transaction, &self.hours, &self.spending).await?;
        pins::write(&mut transaction, &self.pins).await?;
        history::write(&mut transaction, &self.walks, &self.entries).await?;
        transaction.commit().await
    }

    /// False if the database has this batch already.
    async fn sign_receipt(&self, db: &mut Connection, run: &str) -> sqlx::Result<bool> {
        let sign = query(
            "INSERT INTO receipts AS held (run, batch, written_at) VALUES ($1, $2, $3)
             ON CONFLICT (run) DO UPDATE SET batch = $2, written_at = $3 WHERE held.batch < $2",
        );
        let now = Timestamp::now().as_millisecond();
        let signed = sign.bind(run).bind(self.number).bind(now).execute(db);
        Ok(signed.await?.rows_affected() == 1)
    }
}
