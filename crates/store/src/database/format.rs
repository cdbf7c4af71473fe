//! The stored formats. A ledger's format is the number of migrations that it has had.

use sqlx::{
    AnyPool, SqlSafeStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

/// Released migrations never change; a new format is a new entry. Each runs on both engines.
const MIGRATIONS: &[(&str, &str)] = &[
    ("ledger", include_str!("migrations/0001_ledger.sql")),
    ("receipts", include_str!("migrations/0002_receipts.sql")),
    ("money", include_str!("migrations/0003_money.sql")),
    ("stored", include_str!("migrations/0004_stored.sql")),
];
pub(crate) const CURRENT: i64 = MIGRATIONS.len() as i64;
pub(crate) const QUERY: &str = "SELECT COUNT(*) FROM _sqlx_migrations";

/// PostgreSQL's migrations run under a lock, so nodes may start together.
pub(crate) async fn migrate(db: &AnyPool, format: i64) -> Result<(), MigrateError> {
    let migrations = (1..=format).zip(MIGRATIONS).map(|(version, (name, sql))| {
        let name = (*name).into();
        let sql = sql.into_sql_str();
        Migration::new(version, name, MigrationType::Simple, sql, false)
    });
    let migrator = Migrator::with_migrations(migrations.collect());
    migrator.run(db).await
}
