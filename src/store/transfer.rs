//! Copies a whole ledger, as it was at one instant, between any two databases: a backup, or a move.

use futures_util::TryStreamExt;
use sqlx::{AssertSqlSafe, Connection as _, Executor, Row, query, query_scalar};

use super::{Connection, Location, StoreError};

/// Each table with its text columns and its integer ones. Claims are left behind with their holders.
const TABLES: &[(&str, &[&str], &[&str])] = &[
    ("facts", &["account", "name", "value"], &["weight"]),
    ("accounts", &["id", "definition"], &[]),
    ("grants", &["account", "sealed", "notes"], &["generation"]),
    ("settings", &["name", "value"], &[]),
    ("client_keys", &["name", "hash", "terms"], &[]),
    ("spending", &["client", "period"], &["tokens"]),
    (
        "usage_totals",
        &["account"],
        &[
            "requests",
            "failures",
            "input_tokens",
            "output_tokens",
            "unmeasured_calls",
        ],
    ),
    (
        "usage_hours",
        &["client", "model", "account"],
        &[
            "hour",
            "requests",
            "failures",
            "input_tokens",
            "cached_tokens",
            "output_tokens",
            "unmeasured_calls",
        ],
    ),
    ("pins", &["account", "model"], &["mark", "used_at"]),
    ("walks", &["request_id", "walk"], &["ended_at"]),
    ("journal", &["entry"], &["written_at"]),
];

/// All or nothing, into a ledger that is empty. Returns the rows copied.
pub async fn copy(from: &Location, to: &Location) -> Result<u64, StoreError> {
    let (source, target) = (from.connect().await?, to.open().await?);
    let copied = async {
        let (mut reader, mut writer) = (source.acquire().await?, target.acquire().await?);
        let (mut snapshot, mut arrival) = (reader.begin().await?, writer.begin().await?);
        if from.is_shared() {
            snapshot.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL idle_in_transaction_session_timeout = 0").await?;
        }
        let mut rows = 0;
        for (table, texts, integers) in TABLES {
            let held: i64 = query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")))
                .fetch_one(&mut *arrival)
                .await?;
            if held > 0 {
                return Err(StoreError::NotEmpty(to.to_string()));
            }
            rows += copy_table(&mut snapshot, &mut arrival, table, texts, integers).await?;
        }
        arrival.commit().await?;
        Ok(rows)
    };
    let copied = copied.await;
    source.close().await;
    target.close().await;
    copied
}

async fn copy_table(
    from: &mut Connection,
    to: &mut Connection,
    table: &str,
    texts: &[&str],
    integers: &[&str],
) -> sqlx::Result<u64> {
    let columns = [texts, integers].concat();
    let places: Vec<_> = (1..=columns.len()).map(|nth| format!("${nth}")).collect();
    let (names, places) = (columns.join(", "), places.join(", "));
    let (mut rows, mut copied) = (
        query(AssertSqlSafe(format!("SELECT {names} FROM {table}"))).fetch(from),
        0,
    );
    while let Some(row) = rows.try_next().await? {
        let mut insert = query(AssertSqlSafe(format!(
            "INSERT INTO {table} ({names}) VALUES ({places})"
        )));
        for column in texts {
            insert = insert.bind(row.try_get::<Option<String>, _>(*column)?);
        }
        for column in integers {
            insert = insert.bind(row.try_get::<i64, _>(*column)?);
        }
        copied += insert.execute(&mut *to).await?.rows_affected();
    }
    Ok(copied)
}

impl Location {
    /// One setting, without opening the ledger for use.
    pub async fn setting(&self, name: &str) -> Result<Option<String>, StoreError> {
        let db = self.connect().await?;
        let value = query_scalar("SELECT value FROM settings WHERE name = $1")
            .bind(name)
            .fetch_optional(&db)
            .await;
        db.close().await;
        value.map_err(|error| self.unusable(error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_copy_knows_every_table_and_column() {
        let folder = tempfile::tempdir().unwrap();
        let db = Location::Sqlite(folder.path().join("ledger"))
            .open()
            .await
            .unwrap();
        let stored = query_scalar(
            "SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
             WHERE t.type = 'table' AND t.name NOT IN ('_sqlx_migrations', 'revisions')
             AND c.name NOT LIKE 'claim%' ORDER BY 1",
        );
        let stored: Vec<String> = stored.fetch_all(&db).await.unwrap();
        let columns = TABLES.iter().flat_map(|(table, texts, integers)| {
            texts
                .iter()
                .chain(*integers)
                .map(move |column| format!("{table}.{column}"))
        });
        let mut copied: Vec<_> = columns.collect();
        copied.sort();
        assert_eq!(copied, stored);
    }
}
