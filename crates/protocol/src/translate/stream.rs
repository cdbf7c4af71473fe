//! Turns a provider's stream into what the caller asked for.

use bytes::Bytes;

use crate::{
    codec::Events,
    endpoint::Dialect,
    neutral::{
        Sequence,
        answer::{Answer, Wishes},
        read::{Fields, Misfit, Node, Path},
    },
    summary::Summary,
};

/// Something other than passing the provider's bytes on.
pub trait Render: Send {
    fn event(&mut self, data: &str, summary: &Summary) -> Result<(), Misfit>;

    /// The provider's answer is complete.
    fn finish(&mut self, summary: &Summary) -> Result<(), Misfit>;

    /// What is ready for the caller. For one that does not stream, it is all at the end.
    fn take(&mut self) -> Bytes;

    /// The events written so far.
    fn count(&self) -> u64;
}

/// Reads events' data. A garbled event may have held output, so nothing may follow it; as the last
/// one it is only what a cut left behind.
#[derive(Default)]
pub struct EventReader {
    garbled: bool,
}

impl EventReader {
    /// `None` for data that is no object, such as `[DONE]`.
    pub fn read<'a>(&mut self, data: &'a str) -> Result<Option<Fields<'a>>, Misfit> {
        if self.garbled {
            return Err(Path::default().misfit("holds an event that is not JSON"));
        }
        let fields = Node::root(data.as_bytes())?.fields().ok();
        self.garbled = fields.is_none() && data.starts_with('{');
        Ok(fields)
    }
}

pub struct Translation {
    from: Dialect,
    to: Dialect,
    streams: bool,
    wishes: Wishes,
    /// The whole answer is kept, because Responses repeats it at the end.
    most_bytes: usize,
    reader: EventReader,
    blocks: Sequence,
    answer: Answer,
    out: Events,
}

impl Translation {
    pub fn new(
        from: Dialect,
        to: Dialect,
        streams: bool,
        wishes: Wishes,
        most_bytes: usize,
    ) -> Self {
        let (reader, blocks, answer, out) = Default::default();
        Self {
            from,
            to,
            streams,
            wishes,
            most_bytes,
            reader,
            blocks,
            answer,
            out,
        }
    }

    fn write(&mut self, summary: &Summary) {
        for event in self.blocks.take() {
            self.answer.absorb(&event, summary, &self.wishes);
            if self.streams {
                self.to
                    .codec()
                    .write_event(&event, &self.answer, &self.wishes, &mut self.out);
            }
        }
    }
}

impl Render for Translation {
    fn event(&mut self, data: &str, summary: &Summary) -> Result<(), Misfit> {
        let Some(fields) = self.reader.read(data)? else {
            return Ok(());
        };
        self.from.codec().read_event(fields, &mut self.blocks)?;
        if self.blocks.bytes > self.most_bytes {
            return Err(Path::default().misfit("is larger than limits.max_body"));
        }
        self.write(summary);
        Ok(())
    }

    fn finish(&mut self, summary: &Summary) -> Result<(), Misfit> {
        self.blocks.finish();
        self.write(summary);
        if !self.streams {
            self.out.bytes = self
                .to
                .codec()
                .write_answer(&self.answer, &self.wishes)?
                .to_string()
                .into();
        }
        Ok(())
    }

    fn take(&mut self) -> Bytes {
        std::mem::take(&mut self.out.bytes).into()
    }

    fn count(&self) -> u64 {
        self.out.count
    }
}
