//! Decompresses a request's body within the limits of size and memory.

use std::io::{self, Read};

use axum::http::{HeaderMap, header};
use brama_actors::Refusal;

use super::body::{invalid, too_large};
use crate::{
    admission::BufferPermit,
    compute::{Compute, LARGE_BODY, aside},
};

const STEP: u64 = 256 * 1024;

#[derive(Clone, Copy)]
pub enum ContentEncoding {
    Gzip,
    Zstd,
}

impl ContentEncoding {
    pub fn of(headers: &HeaderMap) -> Result<Option<Self>, Refusal> {
        let name = headers.get(header::CONTENT_ENCODING);
        match name
            .map(|name| name.as_bytes().to_ascii_lowercase())
            .as_deref()
        {
            None | Some(b"identity") => Ok(None),
            Some(b"gzip" | b"x-gzip") => Ok(Some(Self::Gzip)),
            Some(b"zstd") => Ok(Some(Self::Zstd)),
            Some(_) => Err(invalid("Content-Encoding must be gzip, zstd or absent")),
        }
    }

    fn decoder(self, sent: &[u8]) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(sent)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(sent)?),
        })
    }

    fn corrupt(self, error: &io::Error) -> Refusal {
        let name = match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
        };
        invalid(format!("the body is not valid {name}: {error}"))
    }
}

/// A body that turns out large waits for a turn, since its decoder keeps a copy of what it has written.
pub async fn inflate(
    encoding: ContentEncoding,
    sent: &[u8],
    max_body: usize,
    compute: &Compute,
    buffer_permit: &mut BufferPermit,
) -> Result<Vec<u8>, Refusal> {
    let corrupt = |error| encoding.corrupt(&error);
    let mut decoder = encoding.decoder(sent).map_err(corrupt)?;
    let mut plain = Vec::new();
    // Says whether the body ended before that length.
    let mut read_to = |length: usize, plain: &mut Vec<u8>| {
        while plain.len() < length {
            if (&mut decoder)
                .take(STEP)
                .read_to_end(plain)
                .map_err(corrupt)?
                == 0
            {
                return Ok(true);
            }
            if plain.len() > max_body {
                return Err(too_large(max_body, " once decompressed"));
            }
            buffer_permit.grow_to(plain.len())?;
        }
        Ok(false)
    };
    // Even a small body may be slow to decode.
    if !aside(|| read_to(LARGE_BODY, &mut plain))? {
        compute.turn(LARGE_BODY).await.run(|| {
            // Pages take memory only once they are written, whereas growing would leave copies behind.
            let _ = plain.try_reserve_exact(max_body.saturating_add(STEP as usize));
            read_to(usize::MAX, &mut plain).map(|_| plain.shrink_to_fit())
        })?;
    }
    Ok(plain)
}
