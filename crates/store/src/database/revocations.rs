//! Keeps a restored backup from reviving client keys that have ended since it was taken.

use std::collections::BTreeMap;

use sqlx::{AnyPool, query, query_as, query_scalar};

use super::{Location, StoreError, format};

/// The first format that remembers secrets which have ended.
const HAS_FORMER_KEYS: i64 = 3;

/// Revokes each key in `restored` that is revoked in `present`, or has another secret there. Returns their names.
pub async fn keep_revocations(
    present: &Location,
    restored: &Location,
) -> Result<Vec<String>, StoreError> {
    present.check().await?;
    let (present, restored) = (present.connect().await?, restored.connect().await?);
    let revoked = revoke(&present, &restored).await;
    present.close().await;
    restored.close().await;
    Ok(revoked?)
}

async fn revoke(present: &AnyPool, restored: &AnyPool) -> sqlx::Result<Vec<String>> {
    let former: Vec<(String, String, String, i64)> = match has_former_keys(present).await? {
        true => {
            query_as("SELECT hash, name, spender, ends_at FROM former_keys")
                .fetch_all(present)
                .await?
        }
        false => Vec::new(),
    };
    let before = hashes(restored).await?;
    let mut names = Vec::new();
    for (name, now) in hashes(present).await? {
        let has_ended = match before.get(&name) {
            // The generated key has no row until it is revoked.
            None => now.is_none(),
            Some(old) => old.is_some() && *old != now,
        };
        if has_ended {
            let revoke = query(
                "INSERT INTO client_keys (name, terms) VALUES ($1, '{}')
                 ON CONFLICT (name) DO UPDATE SET hash = NULL",
            );
            revoke.bind(&name).execute(restored).await?;
            names.push(name);
        }
    }
    if has_former_keys(restored).await? {
        for (hash, name, spender, ends_at) in former {
            let keep = query(
                "INSERT INTO former_keys AS held (hash, name, spender, ends_at) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (hash) DO UPDATE SET ends_at = $4 WHERE held.ends_at > $4",
            );
            keep.bind(hash)
                .bind(name)
                .bind(spender)
                .bind(ends_at)
                .execute(restored)
                .await?;
        }
    }
    Ok(names)
}

/// By name; `None` for a key that is revoked.
async fn hashes(db: &AnyPool) -> sqlx::Result<BTreeMap<String, Option<String>>> {
    let keys = query_as("SELECT name, hash FROM client_keys")
        .fetch_all(db)
        .await?;
    Ok(keys.into_iter().collect())
}

async fn has_former_keys(db: &AnyPool) -> sqlx::Result<bool> {
    let format: i64 = query_scalar(format::QUERY).fetch_one(db).await?;
    Ok(format >= HAS_FORMER_KEYS)
}
