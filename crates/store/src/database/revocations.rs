//! Keeps a restored backup from reviving client keys that have ended since it was taken.

use sqlx::{AnyPool, query, query_as, query_scalar};

use super::{Location, StoreError, format};

/// The first format that remembers secrets which have ended.
const HAS_FORMER_KEYS: i64 = 3;

/// Revokes each key in `restored` whose secret `present` has revoked or rotated out. Returns their names.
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
    let format_of = async |db| query_scalar::<_, i64>(format::QUERY).fetch_one(db).await;
    let keys = "SELECT name, COALESCE(hash, '') FROM client_keys ORDER BY name";
    let before: Vec<(String, String)> = query_as(keys).fetch_all(restored).await?;
    let now: Vec<(String, String)> = query_as(keys).fetch_all(present).await?;
    let former: Option<Vec<(String, i64)>> = match format_of(present).await? {
        HAS_FORMER_KEYS.. => Some(
            query_as("SELECT hash, ends_at FROM former_keys")
                .fetch_all(present)
                .await?,
        ),
        _ => None,
    };
    let mut names = Vec::new();
    for (name, hash) in now {
        let has_ended = match before.iter().find(|(known, _)| *known == name) {
            // The generated key has no row until it is revoked.
            None => hash.is_empty(),
            Some((_, old)) if old.is_empty() || *old == hash => false,
            Some((_, old)) => former
                .as_ref()
                .is_none_or(|former| former.iter().any(|(ended, _)| ended == old)),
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
    if format_of(restored).await? >= HAS_FORMER_KEYS {
        for (hash, ends_at) in former.into_iter().flatten() {
            let shorten =
                query("UPDATE former_keys SET ends_at = $2 WHERE hash = $1 AND ends_at > $2");
            shorten.bind(hash).bind(ends_at).execute(restored).await?;
        }
    }
    Ok(names)
}
