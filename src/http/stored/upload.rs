//! Writes an upload to disk as it arrives.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use axum::http::HeaderMap;
use brama_actors::{Kind, Refusal};
use futures_util::stream;

use crate::{
    http::{body::Incoming, form},
    stored::{FileUpload, Spool, Spooled},
};

/// All of a form but its file's content. The parser keeps that in memory.
const MAX_BESIDE_FILE: usize = 4 * 1024 * 1024;

pub async fn whole(mut body: Incoming, mut spool: Spool) -> Result<Spooled, Refusal> {
    while let Some(chunk) = body.next().await? {
        spool.write(&chunk).await?;
    }
    spool.finish().await
}

pub async fn file(
    headers: &HeaderMap,
    body: Incoming,
    mut spool: Spool,
) -> Result<FileUpload, Refusal> {
    let unspooled = Arc::new(AtomicUsize::new(0));
    let chunks = stream::try_unfold((body, unspooled.clone()), async |(mut body, unspooled)| {
        // The parser takes all that is ready, so it is given one chunk at a time.
        tokio::task::yield_now().await;
        if unspooled.load(Relaxed) > MAX_BESIDE_FILE {
            return Err(Refusal::new(
                Kind::RequestTooLarge,
                "the form has more than 4 MiB beside its file",
            ));
        }
        let chunk = body.next().await?;
        unspooled.fetch_add(chunk.as_ref().map_or(0, |chunk| chunk.len()), Relaxed);
        Ok(chunk.map(|chunk| (chunk, (body, unspooled))))
    });
    let mut parts = form::Parts::new(headers, chunks)?;
    let mut fields = Vec::new();
    let mut file = None;
    while let Some((head, mut part)) = parts.next().await? {
        if !head.name().eq_ignore_ascii_case("file") {
            fields.push((head, part.bytes().await.map_err(form::refusal)?));
        } else if head.file_name().is_none() {
            return Err(Refusal::bad_field(
                "file",
                "`file` is a text with no file name; with curl, write file=@PATH",
            ));
        } else if file.replace(head).is_some() {
            return Err(Refusal::bad_field("file", "`file` appears more than once"));
        } else {
            while let Some(chunk) = part.chunk().await.map_err(form::refusal)? {
                spool.write(&chunk).await?;
                unspooled.fetch_sub(chunk.len(), Relaxed);
            }
        }
    }
    Ok(FileUpload {
        boundary: form::new_boundary()?,
        fields,
        head: file.ok_or_else(|| Refusal::bad_field("file", "the form has no `file`"))?,
        content: spool.finish().await?,
    })
}
