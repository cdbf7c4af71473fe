//! Orders a provider's content blocks so that each closes before the next opens. Providers may
//! interleave blocks, which a Messages stream does not allow.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{
    answer::{AnswerEvent, BlockKind, Stop},
    read::TranslateError,
    seal::ReasoningSeal,
    write::Text,
};

/// The provider's own number for a block.
pub type Key = u64;

#[derive(Default)]
pub struct Sequence {
    /// The first block is streamed as it arrives. The others are buffered until it closes.
    pending: VecDeque<Pending>,
    /// By key, the last block that has it, counted from the first of the answer.
    latest: HashMap<Key, usize>,
    /// How many blocks have left `pending`.
    sent_blocks: usize,
    ready: Vec<AnswerEvent>,
    started: bool,
    /// For a call that has no id.
    request_id: String,
    call_ids: HashSet<Text<'static>>,
    pub calls: Vec<Call>,
    /// In a Chat stream, the last of `calls` with a number, with an id, or with both.
    pub named_calls: HashMap<(Option<u32>, Text<'static>), usize>,
    /// The hashes of the Responses items that have been read whole. Some servers repeat them.
    pub finished_items: HashSet<u64>,
    pub created: u64,
    /// `None` until the provider has given a reason that is known to be good.
    pub stop: Option<Stop>,
    /// The stop sequence that the provider says it has met.
    pub stop_sequence: Option<String>,
    /// The provider has a field for that reason, so its absence means an unfinished answer.
    pub states_reasons: bool,
    /// The caller takes no reasoning after the last text.
    pub ends_with_output: bool,
    /// Bytes received so far, so that the caller can enforce a limit.
    pub bytes: usize,
}

/// A tool call as far as it has arrived. It is announced once it has a name and some arguments.
#[derive(Default)]
pub struct Call {
    /// Its number in a Chat stream.
    pub index: Option<u32>,
    pub id: Text<'static>,
    pub name: Text<'static>,
    pub arguments: Text<'static>,
    /// Sent just before the call, as reasoning.
    pub seal: Option<ReasoningSeal>,
    /// How many bytes of the arguments have been sent.
    sent: usize,
}

struct Pending {
    key: Key,
    content: PendingContent,
    announced: bool,
    closed: bool,
}

enum PendingContent {
    Prose {
        kind: BlockKind,
        unsent: Text<'static>,
        seal: Option<ReasoningSeal>,
    },
    /// Its place in `calls`.
    Call(usize),
}

impl Call {
    pub fn is_announced(&self) -> bool {
        self.sent > 0
    }

    /// Whether the arguments are a whole JSON object.
    pub fn is_whole(&self) -> bool {
        let end = self.arguments.trim_end().trim_end_matches(r"\n");
        end.ends_with('}') && self.arguments.as_object().is_some()
    }

    /// Whether the arguments are whole, and `stated` is the same object, however it is spaced.
    pub fn has_arguments(&self, stated: &Text<'_>) -> bool {
        let value =
            |json: &Text<'_>| serde_json::from_str::<serde_json::Value>(&json.decoded()?).ok();
        stated.trim_start().starts_with('{')
            && self.is_whole()
            && value(stated).is_some_and(|stated| Some(stated) == value(&self.arguments))
    }

    fn is_cut(&self) -> bool {
        self.arguments.as_object().is_none()
    }
}

impl Sequence {
    pub fn new(request_id: &str) -> Self {
        Self {
            request_id: request_id.into(),
            ..Self::default()
        }
    }

    pub fn open(&mut self, key: Key, kind: BlockKind) {
        let unsent = Text::default();
        self.push(
            key,
            PendingContent::Prose {
                kind,
                unsent,
                seal: None,
            },
        );
    }

    pub fn open_call(&mut self, key: Key, id: &Text<'_>, name: &Text<'_>) {
        self.push(key, PendingContent::Call(self.calls.len()));
        self.bytes += id.len() + name.len();
        self.calls.push(Call {
            id: id.owned(),
            name: name.owned(),
            ..Call::default()
        });
    }

    pub fn is_open(&self, key: Key) -> bool {
        self.find(key).is_some()
    }

    pub fn is_open_as(&self, key: Key, kind: &BlockKind) -> bool {
        let content = self.find(key).map(|block| &block.content);
        matches!(content, Some(PendingContent::Prose { kind: open, .. }) if open == kind)
    }

    pub fn has_blocks(&self) -> bool {
        self.started || !self.pending.is_empty()
    }

    pub fn is_empty(&self, key: Key) -> bool {
        self.find(key).is_none_or(|block| match &block.content {
            PendingContent::Prose { unsent, .. } => unsent.is_empty() && !block.announced,
            PendingContent::Call(at) => self.calls[*at].arguments.is_empty(),
        })
    }

    /// Appends to the block with this key. Opens a new one first, unless one of this kind is open.
    pub fn append_as(&mut self, key: Key, kind: BlockKind, text: Option<Text<'_>>) {
        if !self.is_open_as(key, &kind) && text.as_ref().is_some_and(|text| !text.is_empty()) {
            self.open(key, kind);
        }
        self.append(key, text);
    }

    pub fn append(&mut self, key: Key, text: Option<Text<'_>>) {
        let Some(text) = text else { return };
        self.bytes += text.len();
        match self.find_mut(key).map(|block| &mut block.content) {
            Some(PendingContent::Prose { unsent, .. }) => unsent.push(&text),
            Some(&mut PendingContent::Call(at)) => self.calls[at].arguments.push(&text),
            None => {}
        }
    }

    pub fn seal(&mut self, key: Key) -> Option<&mut Option<ReasoningSeal>> {
        match &mut self.find_mut(key)?.content {
            PendingContent::Prose { seal, .. } => Some(seal),
            PendingContent::Call(_) => None,
        }
    }

    /// Adds to a block's signature, which may arrive in pieces.
    pub fn sign(&mut self, key: Key, more: Option<Text<'_>>) {
        match more.filter(|more| !more.is_empty()).zip(self.seal(key)) {
            Some((more, Some(ReasoningSeal::Signature(signature)))) => signature.push(&more),
            Some((more, seal)) => *seal = Some(ReasoningSeal::Signature(more.owned())),
            None => {}
        }
    }

    /// Completes a call's arguments from the provider's statement of all of them.
    pub fn settle(&mut self, at: usize, stated: Option<Text<'_>>) -> Result<(), TranslateError> {
        let Some(stated) = stated.filter(|stated| !matches!(stated.trim(), "" | "{}")) else {
            return Ok(());
        };
        let call = &mut self.calls[at];
        if !call.is_announced() || stated.starts_with(&*call.arguments) {
            self.bytes += stated.len().saturating_sub(call.arguments.len());
            call.arguments = stated.owned();
        } else if !call.has_arguments(&stated) {
            let why = "a tool call's arguments changed after they were sent";
            return Err(TranslateError::Unfinished(why.into()));
        }
        Ok(())
    }

    /// The place in `calls` of the open call with this key.
    pub fn call(&self, key: Key) -> Option<usize> {
        match self.find(key)?.content {
            PendingContent::Call(at) => Some(at),
            PendingContent::Prose { .. } => None,
        }
    }

    pub fn close(&mut self, key: Key) {
        if let Some(block) = self.find_mut(key) {
            block.closed = true;
        }
    }

    /// Closes the block unless it is a call. A caller may run a call as soon as it closes.
    pub fn close_prose(&mut self, key: Key) {
        if self.seal(key).is_some() {
            self.close(key);
        }
    }

    /// Ends the answer, unless it cannot be called complete. `is_measured` says that the provider
    /// has counted its output, which is how a provider with no stop reasons shows that it is done.
    pub fn finish(
        &mut self,
        is_measured: bool,
        needs_objects: bool,
    ) -> Result<Stop, TranslateError> {
        let is_cut = self.calls.iter().any(Call::is_cut);
        let stop = match self.stop {
            Some(stop) => stop,
            None if !self.states_reasons && is_measured && !is_cut => Stop::Finished,
            None => return Err(TranslateError::unfinished("")),
        };
        let unfinished = |why: &str| Err(TranslateError::Unfinished(why.into()));
        if !stop.is_early() && self.calls.iter().any(|call| call.name.is_empty()) {
            return unfinished("a tool call has no name");
        }
        if !stop.is_early() && is_cut && needs_objects {
            return unfinished("a tool call's arguments are not a whole JSON object");
        }
        let stop = match stop {
            Stop::Finished if !self.calls.is_empty() => Stop::ToolUse,
            other => other,
        };
        self.advance(true);
        self.emit(AnswerEvent::End(stop));
        Ok(stop)
    }

    pub fn take(&mut self) -> Vec<AnswerEvent> {
        self.advance(false);
        std::mem::take(&mut self.ready)
    }

    fn advance(&mut self, is_end: bool) {
        while let Some(mut block) = self.pending.pop_front() {
            let is_done = match &mut block.content {
                PendingContent::Prose { kind, unsent, seal } => {
                    let is_done = block.closed || is_end;
                    // A block with nothing in it is never shown.
                    if !block.announced && (!unsent.is_empty() || is_done && seal.is_some()) {
                        block.announced = true;
                        self.emit(AnswerEvent::Open(kind.clone()));
                    }
                    if !unsent.is_empty() {
                        self.emit(AnswerEvent::Delta(std::mem::take(unsent)));
                    }
                    if is_done && block.announced {
                        self.emit(AnswerEvent::Close(seal.take()));
                    }
                    is_done
                }
                PendingContent::Call(at) => {
                    // A cut call stays open, since only the stop reason says what it means.
                    let is_done = is_end || block.closed && !self.calls[*at].is_cut();
                    self.send_call(*at, is_done);
                    is_done
                }
            };
            if !is_done {
                return self.pending.push_front(block);
            }
            if self.latest.get(&block.key) == Some(&self.sent_blocks) {
                self.latest.remove(&block.key);
            }
            self.sent_blocks += 1;
        }
    }

    fn send_call(&mut self, at: usize, is_done: bool) {
        let may_be_cut = self.stop.is_some_and(Stop::is_early) && at + 1 == self.calls.len();
        let call = &mut self.calls[at];
        // Some providers open a call with `{}`, and then send its real arguments.
        let has_begun = call.is_announced() || !matches!(call.arguments.trim(), "" | "{}");
        if call.name.is_empty()
            || !(has_begun || is_done)
            || may_be_cut && call.arguments.is_empty()
        {
            return;
        }
        if !has_begun {
            call.arguments = Text::escaped("{}");
        }
        let unsent = Text::escaped(call.arguments.get(call.sent..).unwrap_or_default()).owned();
        if std::mem::replace(&mut call.sent, call.arguments.len()) == 0 {
            self.announce(at);
        }
        if !unsent.is_empty() {
            self.emit(AnswerEvent::Delta(unsent));
        }
        if is_done {
            self.emit(AnswerEvent::Close(None));
        }
    }

    /// A result finds its call by the id, so each call gets one of its own.
    fn announce(&mut self, at: usize) {
        let call = &mut self.calls[at];
        let mut id = call.id.clone();
        let name = call.name.clone();
        if let Some(seal) = call.seal.take() {
            self.emit(AnswerEvent::Open(BlockKind::Reasoning));
            self.emit(AnswerEvent::Close(Some(seal)));
        }
        if id.is_empty() || !self.call_ids.insert(id.clone()) {
            id = Text::escaped(format!("call_{}_{at}", self.request_id));
        }
        self.emit(AnswerEvent::Open(BlockKind::ToolCall { id, name }));
    }

    fn emit(&mut self, event: AnswerEvent) {
        if !std::mem::replace(&mut self.started, true) {
            self.ready.push(AnswerEvent::Start {
                created: self.created,
            });
        }
        self.ready.push(event);
    }

    fn push(&mut self, key: Key, content: PendingContent) {
        self.close(key);
        self.bytes += size_of::<Pending>();
        self.latest
            .insert(key, self.sent_blocks + self.pending.len());
        self.pending.push_back(Pending {
            key,
            content,
            announced: false,
            closed: false,
        });
    }

    /// Only the last block with a key can be open.
    fn find(&self, key: Key) -> Option<&Pending> {
        let last = self.pending.get(self.latest.get(&key)? - self.sent_blocks);
        last.filter(|block| !block.closed)
    }

    fn find_mut(&mut self, key: Key) -> Option<&mut Pending> {
        let last = self
            .pending
            .get_mut(self.latest.get(&key)? - self.sent_blocks);
        last.filter(|block| !block.closed)
    }
}
