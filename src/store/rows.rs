//! The ledger's entries as SQL rows.

use brama_actors::{AccountId, Block, BlockCause, CredentialState, Record};
use jiff::Timestamp;
use sqlx::{Connection, Row, SqliteConnection, query};

use super::{Entries, Measured};

const CAUSES: [(BlockCause, &str); 3] = [
    (BlockCause::RateLimit, "rate_limit"),
    (BlockCause::SpentBalance, "spent_balance"),
    (BlockCause::Suspect, "suspect"),
];

pub(super) async fn read(db: &mut SqliteConnection) -> sqlx::Result<Entries> {
    let mut entries = Entries::default();
    for row in query("SELECT * FROM accounts").fetch_all(&mut *db).await? {
        let credential = match row.try_get::<Option<&str>, _>("refused_cause")? {
            None => CredentialState::Active,
            Some(cause) => CredentialState::NeedsReauthorization {
                cause: cause.into(),
                since: instant(row.try_get("refused_at")?)?,
            },
        };
        let record = Record {
            fingerprint: row.try_get::<&str, _>("fingerprint")?.into(),
            credential,
            blocks: Vec::new(),
        };
        entries
            .records
            .insert(row.try_get::<&str, _>("id")?.into(), record);
    }
    for row in query("SELECT * FROM blocks").fetch_all(&mut *db).await? {
        let (model, cause): (&str, &str) = (row.try_get("model")?, row.try_get("cause")?);
        let known = CAUSES.iter().find(|(_, name)| *name == cause);
        let unknown = || sqlx::Error::Decode("a block has an unknown cause".into());
        let block = Block {
            model: (!model.is_empty()).then(|| model.into()),
            cause: known.ok_or_else(unknown)?.0,
            reason: row.try_get::<&str, _>("reason")?.into(),
            since: instant(row.try_get("since")?)?,
            until: instant(row.try_get("until")?)?,
        };
        let account = row.try_get::<&str, _>("account")?.into();
        entries
            .records
            .entry(account)
            .or_default()
            .blocks
            .push(block);
    }
    for row in query("SELECT * FROM usage_totals")
        .fetch_all(&mut *db)
        .await?
    {
        let count = |column| row.try_get(column).map(i64::unsigned_abs);
        let measured = Measured {
            requests: count("requests")?,
            failures: count("failures")?,
            input_tokens: count("input_tokens")?,
            output_tokens: count("output_tokens")?,
            unmeasured_calls: count("unmeasured_calls")?,
        };
        entries
            .usage
            .insert(row.try_get::<&str, _>("account")?.into(), measured);
    }
    Ok(entries)
}

/// All or nothing, so that a failed write can be repeated without counting usage twice.
pub(super) async fn write(db: &mut SqliteConnection, entries: &Entries) -> sqlx::Result<()> {
    let mut transaction = db.begin().await?;
    for (account, record) in &entries.records {
        write_record(&mut transaction, account, record).await?;
    }
    for (account, added) in &entries.usage {
        add_usage(&mut transaction, account, added).await?;
    }
    transaction.commit().await
}

async fn write_record(
    db: &mut SqliteConnection,
    account: &AccountId,
    record: &Record,
) -> sqlx::Result<()> {
    let refused = match &record.credential {
        CredentialState::Active => None,
        CredentialState::NeedsReauthorization { cause, since } => Some((&**cause, since)),
    };
    query(
        "INSERT INTO accounts (id, fingerprint, refused_cause, refused_at) VALUES ($1, $2, $3, $4)
         ON CONFLICT (id) DO UPDATE SET fingerprint = $2, refused_cause = $3, refused_at = $4",
    )
    .bind(&**account)
    .bind(&*record.fingerprint)
    .bind(refused.map(|(cause, _)| cause))
    .bind(refused.map(|(_, since)| since.as_millisecond()))
    .execute(&mut *db)
    .await?;

    let clear = query("DELETE FROM blocks WHERE account = $1").bind(&**account);
    clear.execute(&mut *db).await?;
    for block in &record.blocks {
        let cause = CAUSES.iter().find(|(cause, _)| *cause == block.cause);
        query(
            "INSERT INTO blocks (account, model, cause, reason, since, until)
             VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind(&**account)
        .bind(block.model.as_deref().unwrap_or_default())
        .bind(cause.map(|(_, name)| *name))
        .bind(&*block.reason)
        .bind(block.since.as_millisecond())
        .bind(block.until.as_millisecond())
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

async fn add_usage(
    db: &mut SqliteConnection,
    account: &AccountId,
    added: &Measured,
) -> sqlx::Result<()> {
    query(
        "INSERT INTO usage_totals AS total
             (account, requests, failures, input_tokens, output_tokens, unmeasured_calls)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (account) DO UPDATE SET
             requests = total.requests + $2,
             failures = total.failures + $3,
             input_tokens = total.input_tokens + $4,
             output_tokens = total.output_tokens + $5,
             unmeasured_calls = total.unmeasured_calls + $6",
    )
    .bind(&**account)
    .bind(added.requests.cast_signed())
    .bind(added.failures.cast_signed())
    .bind(added.input_tokens.cast_signed())
    .bind(added.output_tokens.cast_signed())
    .bind(added.unmeasured_calls.cast_signed())
    .execute(db)
    .await
    .map(drop)
}

fn instant(milliseconds: i64) -> sqlx::Result<Timestamp> {
    Timestamp::from_millisecond(milliseconds).map_err(|error| sqlx::Error::Decode(error.into()))
}
