//! Orders a provider's content blocks so that each closes before the next opens. Providers may
//! interleave blocks, which a Messages stream does not allow.

use std::collections::VecDeque;

use super::{
    answer::{AnswerEvent, BlockKind, Stop},
    seal::ReasoningSeal,
    write::Text,
};

/// The provider's own number for a block.
pub type Key = u64;

#[derive(Default)]
pub struct Sequence {
    /// The first block is streamed as it arrives. The others are buffered until it closes.
    pending: VecDeque<Pending>,
    ready: Vec<AnswerEvent>,
    started: bool,
    pub created: u64,
    pub stop: Stop,
    pub tool_calls: usize,
    /// Bytes received so far, so that the caller can enforce a limit.
    pub bytes: usize,
}

struct Pending {
    key: Key,
    kind: BlockKind,
    unsent: Text<'static>,
    seal: Option<ReasoningSeal>,
    announced: bool,
    is_empty: bool,
    closed: bool,
}

impl Sequence {
    pub fn open(&mut self, key: Key, kind: BlockKind) {
        self.close(key);
        self.tool_calls += usize::from(matches!(kind, BlockKind::ToolCall { .. }));
        self.bytes += size_of::<Pending>();
        let unsent = Text::default();
        self.pending.push_back(Pending {
            key,
            kind,
            unsent,
            seal: None,
            announced: false,
            is_empty: true,
            closed: false,
        });
    }

    /// The kind of the open block with this key.
    pub fn kind(&self, key: Key) -> Option<&BlockKind> {
        self.pending
            .iter()
            .find(|block| block.key == key && !block.closed)
            .map(|block| &block.kind)
    }

    pub fn is_empty(&mut self, key: Key) -> bool {
        self.find(key).is_none_or(|block| block.is_empty)
    }

    /// Appends to the block with this key. Opens a new one first, unless one of this kind is open.
    pub fn append_as(&mut self, key: Key, kind: BlockKind, text: Option<Text<'_>>) {
        if text.as_ref().is_some_and(|text| !text.is_empty()) && self.kind(key) != Some(&kind) {
            self.open(key, kind);
        }
        self.append(key, text);
    }

    pub fn append(&mut self, key: Key, text: Option<Text<'_>>) {
        let Some(text) = text else { return };
        self.bytes += text.len();
        if let Some(block) = self.find(key) {
            block.unsent.push(&text);
            block.is_empty &= text.is_empty();
        }
    }

    pub fn seal(&mut self, key: Key) -> Option<&mut Option<ReasoningSeal>> {
        Some(&mut self.find(key)?.seal)
    }

    pub fn close(&mut self, key: Key) {
        if let Some(block) = self.find(key) {
            block.closed = true;
        }
    }

    pub fn finish(&mut self) {
        self.pending
            .iter_mut()
            .for_each(|block| block.closed = true);
        self.advance();
        let called = self.stop == Stop::Finished && self.tool_calls > 0;
        self.emit(AnswerEvent::End(if called {
            Stop::ToolUse
        } else {
            self.stop
        }));
    }

    pub fn take(&mut self) -> Vec<AnswerEvent> {
        self.advance();
        std::mem::take(&mut self.ready)
    }

    fn advance(&mut self) {
        while let Some(mut block) = self.pending.pop_front() {
            let is_call = matches!(block.kind, BlockKind::ToolCall { .. });
            if is_call && block.closed && block.is_empty {
                block.unsent = Text::escaped("{}");
            }
            // A block with nothing in it is never shown.
            if !block.announced
                && (is_call || !block.is_empty || block.closed && block.seal.is_some())
            {
                block.announced = true;
                self.emit(AnswerEvent::Open(block.kind.clone()));
            }
            if !block.unsent.is_empty() {
                self.emit(AnswerEvent::Delta(std::mem::take(&mut block.unsent)));
            }
            if !block.closed {
                return self.pending.push_front(block);
            }
            if block.announced {
                self.emit(AnswerEvent::Close(block.seal));
            }
        }
    }

    fn emit(&mut self, event: AnswerEvent) {
        if !std::mem::replace(&mut self.started, true) {
            self.ready.push(AnswerEvent::Start {
                created: self.created,
            });
        }
        self.ready.push(event);
    }

    fn find(&mut self, key: Key) -> Option<&mut Pending> {
        self.pending
            .iter_mut()
            .find(|block| block.key == key && !block.closed)
    }
}
