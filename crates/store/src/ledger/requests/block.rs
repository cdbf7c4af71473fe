//! Packs the log's entries into blocks, in which each text is written once. A row and its indexes
//! for each request would cost a good part of the CPU that serving it does.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{LogEntry, Texts};
use crate::HOUR_MS;

const MAX_ENTRIES: u32 = 512;
/// A block is removed whole, so this bounds how long an entry outlives its time.
const MAX_SPAN: i64 = HOUR_MS * 1000;
/// While the ledger cannot be written, the oldest blocks past this are lost.
const MAX_UNWRITTEN_BLOCKS: usize = 200;
/// A clock that goes back by more than this has been set, and the log follows it.
const MAX_LEAD: i64 = 1_000_000;

/// A row of `request_blocks`. The reserve stores it too.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::ledger) struct Block {
    pub id: String,
    pub first_at: i64,
    pub last_at: i64,
    pub requests: u32,
    /// Each text follows a line break, so that the empty one has index 0.
    pub texts: String,
    /// One `LogEntry<u16>` after another, in postcard's encoding.
    #[serde(with = "hex")]
    pub entries: Vec<u8>,
}

/// This node's blocks that the ledger lacks. The open one is written again each time it has grown.
#[derive(Default)]
pub(in crate::ledger) struct Packer {
    open: Block,
    indexes: HashMap<Box<str>, u16>,
    has_grown: bool,
    full: Vec<Block>,
    opened: u64,
}

impl Packer {
    /// Returns how many entries it had to give up.
    pub fn push(&mut self, run: &str, entry: &LogEntry<&str>, now: i64) -> u32 {
        let last = self.open.last_at;
        let ended_at = if (last - MAX_LEAD..=last).contains(&now) {
            last + 1
        } else {
            now
        };
        let fits = (last..self.open.first_at + MAX_SPAN).contains(&ended_at);
        let mut lost = 0;
        if !fits || self.open.requests == MAX_ENTRIES {
            lost = self.open_next(run, ended_at);
        }
        let mut packed = LogEntry {
            texts: entry.texts.map(|text| self.index(text)),
            figures: entry.figures,
        };
        packed.figures.ended_at = ended_at;
        let open = &mut self.open;
        // Writing to a vector cannot fail.
        let _ = postcard::to_io(&packed, &mut open.entries);
        open.last_at = ended_at;
        open.requests += 1;
        self.has_grown = true;
        lost
    }

    pub fn has_unwritten(&self) -> bool {
        self.has_grown
    }

    pub fn take_unwritten(&mut self) -> Vec<Block> {
        let mut blocks = std::mem::take(&mut self.full);
        blocks.extend(std::mem::take(&mut self.has_grown).then(|| self.open.clone()));
        blocks
    }

    fn open_next(&mut self, run: &str, first_at: i64) -> u32 {
        self.opened += 1;
        self.indexes.clear();
        let next = Block {
            id: format!("{run} {}", self.opened),
            first_at,
            ..Block::default()
        };
        let full = std::mem::replace(&mut self.open, next);
        self.full.extend(self.has_grown.then_some(full));
        if self.full.len() > MAX_UNWRITTEN_BLOCKS {
            self.full.remove(0).requests
        } else {
            0
        }
    }

    fn index(&mut self, text: &str) -> u16 {
        if text.is_empty() {
            return 0;
        }
        if let Some(index) = self.indexes.get(text) {
            return *index;
        }
        let index = self.indexes.len() as u16 + 1;
        self.indexes.insert(text.into(), index);
        self.open.texts.push('\n');
        self.open
            .texts
            .extend(text.chars().filter(|char| !char.is_control()));
        index
    }
}

/// Calls `visit` for each entry of a stored block, oldest first.
pub(super) fn unpack<'a>(
    texts: &'a str,
    mut entries: &[u8],
    mut visit: impl FnMut(&LogEntry<&'a str>),
) -> postcard::Result<()> {
    let texts: Vec<_> = texts.split('\n').collect();
    while !entries.is_empty() {
        let (packed, rest) = postcard::take_from_bytes::<LogEntry<u16>>(entries)?;
        let text = |index: u16| texts.get(usize::from(index)).copied().unwrap_or_default();
        visit(&LogEntry {
            texts: Texts::map(packed.texts, text),
            figures: packed.figures,
        });
        entries = rest;
    }
    Ok(())
}
