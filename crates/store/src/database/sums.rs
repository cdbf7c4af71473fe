//! Adds to rows of counts, many rows to a statement.

use sqlx::{AssertSqlSafe, query};

use super::Connection;

pub(crate) const ROWS_PER_STATEMENT: usize = 16;

pub(crate) enum Key<'a> {
    Number(i64),
    Text(&'a str),
}

/// A table whose rows are `KEYS` key columns and `COUNTS` counts.
pub(crate) struct Sums<const KEYS: usize, const COUNTS: usize> {
    pub table: &'static str,
    pub keys: [&'static str; KEYS],
    pub counts: [&'static str; COUNTS],
}

impl<const KEYS: usize, const COUNTS: usize> Sums<KEYS, COUNTS> {
    /// A count that has wrapped below zero is subtracted.
    pub async fn add(
        &self,
        db: &mut Connection,
        rows: Vec<([Key<'_>; KEYS], [u64; COUNTS])>,
    ) -> sqlx::Result<()> {
        for rows in rows.chunks(ROWS_PER_STATEMENT) {
            let mut upsert = query(AssertSqlSafe(self.upsert(rows.len())));
            for (keys, counts) in rows {
                for key in keys {
                    upsert = match key {
                        Key::Number(number) => upsert.bind(number),
                        Key::Text(text) => upsert.bind(*text),
                    };
                }
                for count in counts {
                    upsert = upsert.bind(count.cast_signed());
                }
            }
            upsert.execute(&mut *db).await?;
        }
        Ok(())
    }

    fn upsert(&self, rows: usize) -> String {
        let table = self.table;
        let keys = self.keys.join(", ");
        let counts = self.counts.join(", ");
        let values = placeholders(rows, KEYS + COUNTS);
        let sums = self
            .counts
            .map(|count| format!("{count} = total.{count} + excluded.{count}"))
            .join(", ");
        format!(
            "INSERT INTO {table} AS total ({keys}, {counts}) VALUES {values}
             ON CONFLICT ({keys}) DO UPDATE SET {sums}"
        )
    }
}

/// `($1, $2), ($3, $4)` for two rows of two columns.
pub(crate) fn placeholders(rows: usize, width: usize) -> String {
    let row = |nth| {
        let places = Vec::from_iter((1..=width).map(|column| format!("${}", nth * width + column)));
        format!("({})", places.join(", "))
    };
    Vec::from_iter((0..rows).map(row)).join(", ")
}
