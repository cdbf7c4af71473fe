//! The part of an account that the ledger stores.

use std::sync::Arc;

use jiff::Timestamp;

/// Callers choose model names, so the blocks that they can cause are bounded.
const MOST_BLOCKS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// The credential that the rest of this record is about.
    pub fingerprint: Arc<str>,
    pub credential: CredentialState,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum CredentialState {
    #[default]
    Active,
    NeedsReauthorization {
        cause: Arc<str>,
        since: Timestamp,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// `None` covers every model.
    pub model: Option<Arc<str>>,
    pub cause: BlockCause,
    /// The provider's answer.
    pub reason: Arc<str>,
    pub since: Timestamp,
    pub until: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockCause {
    RateLimit,
    SpentBalance,
    /// It keeps refusing requests that other accounts serve, without saying why in a code.
    Suspect,
}

impl Record {
    pub fn blocks_in_force(&self, now: Timestamp) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.until > now)
    }

    /// The block that keeps `model` away longest. With no model, only account-wide blocks count.
    pub fn block_on(&self, model: Option<&str>, now: Timestamp) -> Option<&Block> {
        self.blocks_in_force(now)
            .filter(|block| block.model.is_none() || block.model.as_deref() == model)
            .max_by_key(|block| block.until)
    }

    /// Adds the block unless a like one already lasts as long; says whether it did.
    pub(super) fn impose(&mut self, block: Block) -> bool {
        let alike = |other: &Block| other.model == block.model && other.cause == block.cause;
        let outlasts = |other: &Block| alike(other) && other.until >= block.until;
        if self.blocks.iter().any(outlasts) {
            return false;
        }
        self.blocks
            .retain(|other| other.until > block.since && !alike(other));
        if self.blocks.len() >= MOST_BLOCKS {
            self.blocks
                .sort_by_key(|block| (block.model.is_none(), block.until));
            self.blocks.remove(0);
        }
        self.blocks.push(block);
        true
    }
}
