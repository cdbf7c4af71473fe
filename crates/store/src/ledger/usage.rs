//! Counts calls: by the hour and by who made them, in their accounts' totals, and against budgets.

use std::sync::Arc;

use brama_actors::AccountId;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Amount, Measured, PeriodLabels, Store, batch::Batch};
use crate::database::{
    Connection,
    sums::{Key, Sums},
};

pub const HOUR_MS: i64 = 60 * 60 * 1000;
/// While the ledger cannot be written, further rows are lost; the totals are not.
const MAX_UNWRITTEN_ROWS: usize = 100_000;
const TABLE: Sums<6, 12> = Sums {
    table: "call_hours",
    keys: ["hour", "client", "team", "tags", "model", "account"],
    counts: Tally::COLUMNS,
};

pub(super) type Hours = HashMap<Bucket, Tally>;

/// A text that does not apply is empty.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bucket {
    pub hour: i64,
    pub client: Arc<str>,
    #[serde(default)]
    pub team: Arc<str>,
    /// Sorted, with commas between.
    #[serde(default)]
    pub tags: Arc<str>,
    pub model: Arc<str>,
    pub account: AccountId,
}

macro_rules! tally {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What some provider calls have used. The tokens include the estimates for unmeasured calls.
        #[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
        pub struct Tally {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl Tally {
            pub(super) const COLUMNS: [&str; 12] = [$(stringify!($name)),*];

            pub(super) const fn from_columns([$($name),*]: [u64; 12]) -> Self {
                Self { $($name),* }
            }

            const fn columns(self) -> [u64; 12] {
                [$(self.$name),*]
            }

            /// A correction may be negative, so sums wrap, and come out right once it is added.
            pub const fn add(&mut self, more: Self) {
                $(self.$name = self.$name.wrapping_add(more.$name);)*
            }

            pub const fn minus(self, less: Self) -> Self {
                Self { $($name: self.$name.wrapping_sub(less.$name)),* }
            }
        }
    };
}

tally! {
    requests,
    failures,
    /// The caller left before the answer ended.
    abandoned,
    input_tokens,
    cached_tokens,
    cache_write_tokens,
    output_tokens,
    unmeasured_calls,
    /// Some or all of their cost is unknown, and so is not in `cost`.
    unpriced_calls,
    /// In billionths of a US dollar.
    cost,
    /// What the calls on plans would have cost by the token.
    plan_value,
    /// Streams that still run, or that a crash cut.
    unfinished,
}

/// What one provider call has used, or the calls of one batch to one model.
#[derive(Clone, Serialize, Deserialize)]
pub struct CallUsage {
    pub bucket: Bucket,
    pub periods: PeriodLabels,
    pub tally: Tally,
    /// What the provider stated. An account's totals hold only this.
    pub measured: Measured,
}

impl Tally {
    /// `None` if any of it has no price.
    pub fn known_cost(&self) -> Option<u64> {
        (self.unpriced_calls == 0).then_some(self.cost)
    }

    pub const fn amount(&self) -> Amount {
        Amount {
            tokens: self.input_tokens.wrapping_add(self.output_tokens),
            cost: self.cost,
        }
    }
}

impl From<Measured> for Tally {
    fn from(measured: Measured) -> Self {
        Self {
            requests: measured.requests,
            failures: measured.failures,
            input_tokens: measured.input_tokens,
            output_tokens: measured.output_tokens,
            unmeasured_calls: measured.unmeasured_calls,
            ..Self::default()
        }
    }
}

impl CallUsage {
    /// What it adds to an `earlier` count of the same call.
    fn beyond(&self, earlier: Option<&Self>) -> (Measured, Tally) {
        let (measured, tally) = earlier
            .map(|it| (it.measured, it.tally))
            .unwrap_or_default();
        (self.measured.minus(measured), self.tally.minus(tally))
    }
}

impl Store {
    /// Counts a call against `spenders`, in place of what was counted for it `earlier` in the same
    /// bucket and periods.
    pub fn count<'a>(
        &self,
        call: &CallUsage,
        earlier: Option<&CallUsage>,
        spenders: impl IntoIterator<Item = &'a Arc<str>> + Clone,
    ) {
        let (measured, more) = call.beyond(earlier);
        let cache = &mut *self.cache();
        cache.unwritten.count(call, earlier, spenders.clone());
        cache
            .totals
            .entry(call.bucket.account.clone())
            .or_default()
            .add(measured);
        cache
            .spending
            .charge(spenders, &*call.periods, more.amount());
    }
}

impl Batch {
    pub fn count<'a>(
        &mut self,
        call: &CallUsage,
        earlier: Option<&CallUsage>,
        spenders: impl IntoIterator<Item = &'a Arc<str>>,
    ) {
        let (measured, more) = call.beyond(earlier);
        let bucket = &call.bucket;
        self.totals
            .entry(bucket.account.clone())
            .or_default()
            .add(measured);
        if let Some(row) = self.hours.get_mut(bucket) {
            row.add(more);
        } else if self.hours.len() < MAX_UNWRITTEN_ROWS {
            self.hours.insert(bucket.clone(), more);
        }
        self.spending
            .charge(spenders, &*call.periods, more.amount());
    }
}

pub(super) async fn add(db: &mut Connection, hours: &Hours) -> sqlx::Result<()> {
    let rows = hours.iter().map(|(bucket, tally)| {
        let keys = [
            Key::Number(bucket.hour),
            Key::Text(&bucket.client),
            Key::Text(&bucket.team),
            Key::Text(&bucket.tags),
            Key::Text(&bucket.model),
            Key::Text(&bucket.account),
        ];
        (keys, tally.columns())
    });
    TABLE.add(db, rows.collect()).await
}
