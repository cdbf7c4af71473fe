//! Uploads wait on disk, so that they take no memory and can be sent to a second account.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufReader, Seek},
    ops::Range,
    os::unix::fs::FileExt,
    sync::Arc,
};

use brama_actors::{Kind, Refusal};
use brama_store::state_dir::StateDir;
use bytes::Bytes;
use futures_util::stream;
use tokio::{io::AsyncWriteExt, task::spawn_blocking};

use crate::admission::BufferPermit;

const CHUNK: usize = 256 * 1024;

/// An upload that is arriving.
pub struct Spool {
    file: tokio::fs::File,
    length: usize,
    permit: BufferPermit,
}

/// A whole upload. Its file is gone once the last clone is dropped.
#[derive(Clone)]
pub struct Spooled {
    file: Arc<(File, BufferPermit)>,
    pub length: u64,
}

pub enum Piece {
    Bytes(Bytes),
    Spooled(Spooled, Range<u64>),
}

impl Spool {
    pub fn new(state: &StateDir, permit: BufferPermit) -> Result<Self, Refusal> {
        let file = state.scratch_file().map_err(unusable)?;
        Ok(Self {
            file: file.into(),
            length: 0,
            permit,
        })
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), Refusal> {
        self.length += bytes.len();
        self.permit.grow_to(self.length)?;
        self.file.write_all(bytes).await.map_err(unusable)
    }

    pub async fn finish(mut self) -> Result<Spooled, Refusal> {
        self.file.flush().await.map_err(unusable)?;
        Ok(Spooled {
            file: Arc::new((self.file.into_std().await, self.permit)),
            length: self.length as u64,
        })
    }
}

impl Spooled {
    pub fn piece(&self, range: Range<u64>) -> Piece {
        Piece::Spooled(self.clone(), range)
    }

    /// Reads it from its start, on a thread that may block.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(BufReader<&File>) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let shared = self.file.clone();
        let reading = spawn_blocking(move || {
            let mut file = &shared.0;
            file.rewind().map_err(unusable)?;
            read(BufReader::with_capacity(CHUNK, file))
        });
        reading.await.map_err(|crash| unusable(crash.into()))?
    }
}

impl Piece {
    pub fn len(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Spooled(_, range) => range.end - range.start,
        }
    }
}

pub fn body(pieces: Vec<Piece>) -> reqwest::Body {
    let chunks = stream::try_unfold(VecDeque::from(pieces), async |mut pieces| {
        spawn_blocking(move || {
            let chunk = next_chunk(&mut pieces)?;
            io::Result::Ok((!chunk.is_empty()).then_some((chunk, pieces)))
        })
        .await?
    });
    reqwest::Body::wrap_stream(chunks)
}

fn next_chunk(pieces: &mut VecDeque<Piece>) -> io::Result<Vec<u8>> {
    let mut chunk = Vec::with_capacity(CHUNK);
    while chunk.len() < CHUNK
        && let Some(piece) = pieces.pop_front()
    {
        match piece {
            Piece::Bytes(bytes) => chunk.extend_from_slice(&bytes),
            Piece::Spooled(spooled, Range { start, end }) => {
                let filled = chunk.len();
                let length = (end - start).min((CHUNK - filled) as u64);
                chunk.resize(filled + length as usize, 0);
                spooled.file.0.read_exact_at(&mut chunk[filled..], start)?;
                if start + length < end {
                    pieces.push_front(Piece::Spooled(spooled, start + length..end));
                }
            }
        }
    }
    Ok(chunk)
}

pub fn unusable(error: io::Error) -> Refusal {
    let message = format!("the state folder cannot hold the upload: {error}");
    Refusal::new(Kind::DependencyUnavailable, message)
}
